//! A harvest with no network: serves a small site on loopback, and runs haypile's commands on it.

mod site;

use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let site = site::serve()?;
    // The pile goes when the tour ends, but its report stays beside this program.
    let report = std::env::current_exe()?.with_file_name("tour-report.html");
    let scratch = tempfile::tempdir()?;
    std::env::set_current_dir(scratch.path())?;
    // SAFETY: the site's thread never reads the environment.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var("no_proxy", "127.0.0.1");
    }
    for line in [
        "crawl birds --example SITE/heron --example SITE/tern --delay-ms 100 --verbose",
        "status birds",
        "list birds",
        "explain birds SITE/puffin",
        "explain birds SITE/bread",
        "explain birds SITE/members/nests",
        "search birds burrow chicks",
        "report birds --output REPORT",
    ] {
        let filled = |word: &str| match word {
            "REPORT" => report.display().to_string(),
            _ => word.replace("SITE", &site),
        };
        let words: Vec<_> = line.split(' ').map(filled).collect();
        println!("\n$ haypile {}", words.join(" "));
        let code = haypile::cli::run(&words);
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
    }
    Ok(ExitCode::SUCCESS)
}
