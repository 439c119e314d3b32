//! Help, mistakes in a command line, the manual page, and completions in real shells.

use std::path::Path;
use std::process::Command;

use crate::user::{Running, User};

/// What has been typed, and what is then offered.
const OFFERS: &[(&str, &str)] = &[
    ("haypile ont", "ontology"),
    ("haypile help ont", "ontology"),
    ("haypile links ch", "check"),
    ("haypile links check birds --f", "--fail-on-change --forget"),
    ("haypile ontology check birds --f", "--format"),
    ("haypile search list --s", "--skip"),
    ("haypile list birds --format j", "jsonl"),
    ("haypile mark birds http://a.test:80/?b=c irr", "irrelevant"),
];

/// The output of a script, with `haypile` on the path.
fn script(user: &User, shell: &str, text: &str) -> String {
    let folder = Path::new(env!("CARGO_BIN_EXE_haypile")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(shell);
    command.args(["-c", text]).current_dir(user.path(""));
    let output = Running::new(command.env("PATH", path).env("HOME", user.path(""))).finish();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{text}: {output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn sorted(lines: &str) -> String {
    let mut words: Vec<_> = lines
        .lines()
        .filter_map(|line| line.split('\t').next())
        .collect();
    words.sort_unstable();
    words.join(" ")
}

#[test]
fn help_is_the_same_however_it_is_asked_for() {
    let user = User::new();
    let help = user.run(&["links", "check", "--help"]);
    assert!(help.contains("Usage: haypile links check PILE [OPTIONS]"));
    assert!(help.contains("--rdf FILE|URL..."));
    for line in [
        "help links check",
        "links help check",
        "links check help",
        "links check birds -h",
    ] {
        assert_eq!(user.run(&line.split(' ').collect::<Vec<_>>()), help);
    }
    assert_eq!(user.run(&[]), user.run(&["help"]));
    assert_eq!(user.run(&["links"]), user.run(&["help", "links"]));
    assert!(user.run(&["-V"]).starts_with("haypile 0."));
    for command in ["crawl", "links", "-h"] {
        assert!(
            user.run(&["help", command])
                .lines()
                .all(|line| line.chars().count() <= 90)
        );
    }
}

#[test]
fn a_line_that_makes_no_sense_is_explained_and_exits_with_2() {
    let user = User::new();
    for (line, complaint) in [
        ("serch birds", "did you mean search?"),
        (
            "check birds",
            "`haypile ontology check` or `haypile links check`",
        ),
        ("crawl", "PILE is missing"),
        ("crawl birds --sed x", "did you mean --seed?"),
        ("crawl birds --max-pages", "--max-pages needs a value: N"),
        (
            "crawl birds --max-pages ten",
            "--max-pages cannot be 'ten': give a whole number",
        ),
        ("crawl birds --threshold high", "give a number"),
        ("crawl birds --verbose=1", "takes no value"),
        ("crawl --example a.pdf b.pdf birds", "put the options last"),
        (
            "note birds http://a.test/ two words",
            "\"words\" is one word too many",
        ),
        ("mark birds http://a.test/", "say relevant or irrelevant"),
        ("merge birds", "Usage: haypile merge INTO [FROM...]"),
        ("search tern", "then the words"),
        ("links check birds --every 7", "such as 30m"),
    ] {
        let output = user.start(&line.split(' ').collect::<Vec<_>>()).finish();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains(complaint), "{line}: {said}");
        assert_eq!(output.status.code(), Some(2), "{line}");
    }
}

#[test]
fn bash_completes_each_command_by_its_place() {
    let user = User::new();
    let own = [
        ("haypile list birds --format=c", "csv"),
        ("haypile completions ", "bash fish zsh"),
        ("haypile mark my\\ birds URL r", "relevant"),
        // With no offer, bash goes on to file names.
        ("haypile list ", ""),
        ("haypile crawl birds --example ", ""),
    ];
    for (typed, offered) in OFFERS.iter().chain(&own) {
        let text = format!(
            "source <(haypile completions bash); complete -p haypile | grep -q -e '-o default' &&
            COMP_LINE='{typed}' && COMP_POINT=${{#COMP_LINE}} && _haypile && printf '%s\\n' \"${{COMPREPLY[@]}}\""
        );
        assert_eq!(sorted(&script(&user, "bash", &text)), *offered, "{typed}");
    }
}

#[test]
#[ignore = "needs fish"]
fn fish_completes_commands_and_files() {
    let user = User::new();
    user.write("paper.pdf", "");
    let own = [
        ("haypile crawl birds --example pa", "paper.pdf"),
        ("haypile list birds --format=c", "--format=csv"),
    ];
    for (typed, offered) in OFFERS.iter().chain(&own) {
        let text = format!("haypile completions fish | source; complete -C '{typed}'");
        assert_eq!(sorted(&script(&user, "fish", &text)), *offered, "{typed}");
    }
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_commands_and_files() {
    let user = User::new();
    user.write("paper.pdf", "");
    // Only a terminal's shell completes. This one has a haypile that shows what it was given.
    user.write(
        ".zshrc",
        "autoload compinit; compinit -D -u; source <(haypile completions zsh); alias haypile='print -r got:'",
    );
    for (typed, whole) in [
        (
            "links ch\\t birds --fa\\t",
            "links check birds --fail-on-change",
        ),
        ("list birds --format=c\\t", "list birds --format=csv"),
        (
            "crawl birds --example pa\\t",
            "crawl birds --example paper.pdf",
        ),
    ] {
        let text = format!(
            "zmodload zsh/zpty; zpty z zsh -d -i; zpty -w z 'setopt complete_aliases'
            zpty -w z $'haypile {typed}'; zpty -r z seen '*got:*\n'; print -r -- $seen; zpty -d z"
        );
        let seen = script(&user, "zsh", &text);
        assert!(seen.contains(&format!("got: {whole}")), "{seen}");
    }
}

#[test]
#[ignore = "needs man"]
fn man_shows_every_command_without_a_warning() {
    let text = "haypile manual | LC_ALL=C.UTF-8 MANWIDTH=100 man --warnings=w -l -";
    let page = script(&User::new(), "bash", text);
    for part in [
        "haypile - Harvests a topic",
        "haypile ontology check FILE|PILE [OPTIONS]",
        "haypile links check birds",
        "--max-pages N",
        "EXIT STATUS",
    ] {
        assert!(page.contains(part), "{part}: {page}");
    }
    assert!(!page.contains("as-child") && !page.contains("{command_name}"));
}
