//! Replies and sticks that are made to do harm, under the kernel's caps on memory and time.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use flate2::{Compression, write::GzEncoder};
use haypile::pile::{Format, Log};
use haypile::storage::{Disk, Folder};

use crate::paper::swollen_pdf;
use crate::server::{Response, Server};
use crate::sticks::{chain, tree};
use crate::texts::links;
use crate::user::{Running, User};

/// Less than any of these replies would take if it were held whole.
const MEMORY_CAP_KIB: u32 = 48 << 10;
/// For a build without optimisation. It is processor time, which a busy machine does not change.
const TIME_CAP_SECONDS: u32 = 60;

/// All that a command prints, and whether it succeeded. It must not panic or be stopped at a cap.
fn capped(user: &User, words: &[&str]) -> (String, bool) {
    let script =
        format!("ulimit -d {MEMORY_CAP_KIB} && ulimit -t {TIME_CAP_SECONDS} && exec \"$@\"");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_haypile")]);
    shell.args(words).current_dir(user.path("")).env_clear();
    let output = Running::new(&mut shell).finish();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(
        matches!(output.status.code(), Some(0..=2)),
        "{words:?}: {}: {said}",
        output.status
    );
    (said, output.status.success())
}

/// Crawls a site that answers so at `path`, and must go on to the page after it. Gives what the
/// crawl, `explain` and `status` say.
fn survive(
    path: &'static str,
    reply: impl Fn() -> Response + Send + Sync + 'static,
) -> (User, String) {
    let site = Server::start(move |request| match request.path.as_str() {
        "/" => Response::html(format!("<title>heron</title>{}", links(["/next"]))),
        "/next" | "/within" => {
            Response::html(format!("<title>{0}</title>A heron, {0}.", request.path))
        }
        asked if asked == path => reply(),
        _ => Response::status(404),
    });
    let (user, url) = (User::new(), site.url(path));
    let options = [
        "--delay-ms",
        "0",
        "--term",
        "heron",
        "--threshold",
        "0",
        "--timeout-s",
        "200",
    ];
    let seeds = ["crawl", "pile", "--seed", &url, "--seed", &site.url("/")];
    let (said, has_succeeded) = capped(&user, &[&seeds[..], &options].concat());
    assert!(has_succeeded, "{said}");
    assert!(user.listed("title").contains(&"/next".into()), "{said}");
    let said = [said, user.explain(&url), user.run(&["status", "pile"])].concat();
    (user, said)
}

#[track_caller]
fn assert_names(said: &str, cause: &str) {
    assert!(said.contains(cause), "{said}");
}

/// Gzip members that unpack to `opening` and a GiB of spaces.
fn bomb(opening: &str) -> Vec<u8> {
    let pack = |bytes: &[u8]| {
        let mut packer = GzEncoder::new(Vec::new(), Compression::best());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    };
    [
        pack(opening.as_bytes()),
        pack(&vec![b' '; 1 << 20]).repeat(1024),
    ]
    .concat()
}

#[test]
fn a_compression_bomb_is_refused_as_a_page_and_as_a_sitemap() {
    let page = || Response::html(bomb("<p>heron<!--")).header("Content-Encoding", "gzip");
    assert_names(
        &survive("/bomb", page).1,
        "unpacks to more than the size limit",
    );
    let sitemap = || Response::ok("application/gzip", bomb("<urlset><!--"));
    assert_names(&survive("/sitemap.xml.gz", sitemap).1, "larger than 50 MiB");
}

#[test]
fn an_endless_body_is_cut_off_and_an_endless_head_refused() {
    let endless = |opening: &'static str| {
        Response::stream(move |wire| {
            wire.write_all(
                format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{opening}").as_bytes(),
            )?;
            loop {
                wire.write_all(&[b'x'; 1 << 16])?;
            }
        })
    };
    let body = move || endless("\r\n<title>heron</title><p>heron<!--");
    assert_names(&survive("/body", body).1, "cut off at the size limit");
    assert_names(
        &survive("/head", move || endless("X-More: ")).1,
        "headers are longer than 32 KiB",
    );
}

#[test]
fn a_huge_attribute_costs_only_its_link() {
    let (user, said) = survive("/attribute", || {
        let huge = "x".repeat(12 << 20);
        Response::html(format!(
            "<p class='{huge}'>heron <a href='/{huge}'>a</a> <a href=/within>heron</a>"
        ))
    });
    assert_names(&said, "the URL is too long");
    assert!(user.listed("title").contains(&"/within".into()));
}

#[test]
fn deep_nesting_hides_no_link() {
    let (user, _) = survive("/deep", || {
        let opening = "<div><b><table><td><svg><ul><li>".repeat(30_000);
        Response::html(format!(
            "<p>heron{opening}<a href=/within>heron</a>{}",
            "</i>".repeat(30_000)
        ))
    });
    assert!(user.listed("title").contains(&"/within".into()));
    for command in [&["search", "pile", "heron"][..], &["records", "pile"]] {
        assert!(capped(&user, command).1, "{command:?}");
    }
    let sitemap = || Response::ok("text/xml", format!("<urlset>{}", "<a>".repeat(1 << 20)));
    assert_names(&survive("/deep.xml", sitemap).1, "the XML ends early");
}

/// A document type in which `&e9;` stands for two billion bytes.
fn swelling_entities() -> String {
    let entity = |level| {
        format!(
            "<!ENTITY e{level} \"{}\">",
            format!("&e{};", level - 1).repeat(10)
        )
    };
    let entities: String = (1..10).map(entity).collect();
    format!("<?xml version=\"1.0\"?><!DOCTYPE r [<!ENTITY e0 \"ha\">{entities}]>")
}

#[test]
fn xml_entities_do_not_swell() {
    let (user, _) = survive("/sitemap.xml", || {
        let entries = "<url><loc>/&e9;</loc></url><url><loc>/within</loc></url>";
        Response::ok(
            "text/xml",
            format!("{}<urlset>{entries}</urlset>", swelling_entities()),
        )
    });
    assert!(user.listed("title").contains(&"/within".into()));

    let rdf = "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>\
        <rdf:Description rdf:about='urn:a'><rdf:value>&e9;</rdf:value></rdf:Description></rdf:RDF>";
    user.write("a.rdf", swelling_entities() + rdf);
    for command in [
        &["ontology", "check", "a.rdf"][..],
        &["links", "diff", "a.rdf", "a.rdf"],
    ] {
        assert_names(&capped(&user, command).0, "entities");
    }
}

#[test]
fn a_hostile_pdf_stops_only_its_reader() {
    let serve = |pdf: Vec<u8>| move || Response::ok("application/pdf", pdf.clone());
    assert_names(
        &survive("/swollen.pdf", serve(swollen_pdf())).1,
        "MiB of memory",
    );
    let catalog = "%PDF-1.4\n1 0 obj << /Type /Catalog /Pages 2 0 R >> endobj\n2 0 obj";
    for (pages, cause) in [
        (
            "<< /Type /Pages /Kids [2 0 R 2 0 R] /Count 2 >>".into(),
            "it has no text",
        ),
        ("[".repeat(1 << 20), "damaged"),
    ] {
        let pdf = format!("{catalog} {pages} endobj\ntrailer << /Root 1 0 R >>\n%%EOF\n");
        assert_names(&survive("/tangled.pdf", serve(pdf.into())).1, cause);
    }
}

/// A user with a pile, its copy on a stick, and a file that is none of the stick's business.
fn synced() -> (User, std::path::PathBuf) {
    let (user, site) = (User::new(), chain(2, 0));
    user.crawl_all(&site.url("/1"), &[]);
    user.sync("stick", &["--mark"]);
    user.write("secret", "heron");
    let copy = user.copies("stick").remove(0);
    (user, copy)
}

fn make_pipe(path: &std::path::Path) {
    rustix::fs::mkfifoat(rustix::fs::CWD, path, rustix::fs::Mode::RWXU).unwrap();
}

#[test]
fn links_and_pipes_among_instructions_are_named_and_the_rest_followed() {
    let (user, _) = synced();
    user.folder("stick/haypile/examples");
    symlink(user.path("secret"), user.path("stick/haypile/terms.txt")).unwrap();
    symlink("../../../secret", user.path("stick/haypile/examples/a.txt")).unwrap();
    symlink("..", user.path("stick/haypile/loop")).unwrap();
    make_pipe(&user.path("stick/haypile/relevant.txt"));
    let settings = fs::File::create(user.path("stick/haypile/haypile.toml")).unwrap();
    settings.set_len(1 << 30).unwrap();
    user.write("stick/haypile/seeds.txt", "http://127.0.0.1:9/");
    assert!(capped(&user, &["sync", "pile", "stick"]).1);
    let result = user.read("stick/haypile-result.txt");
    for cause in [
        "terms.txt is a link",
        "a.txt is a link",
        "relevant.txt is a link or a device",
        "16 MiB",
        "1 seed",
    ] {
        assert_names(&result, cause);
    }
    assert!(
        !user.read("pile/haypile.toml").contains("heron") && !user.path("pile/inputs").exists()
    );
}

#[test]
fn settings_on_a_stick_cannot_name_this_machines_files() {
    let (user, site) = (User::new(), chain(1, 0));
    let secret = user.path("secret").display().to_string();
    let settings = format!(
        "keep = 'all'\nseeds = ['{}']\nexamples = ['../secret']\nseed_files = ['{secret}']\n\
        ontology = 'inputs/../../secret'\n[watch]\nlists = ['../../secret']\nrdf = ['{secret}']",
        site.url("/1")
    );
    user.gather("theirs", &site.url("/1"), &[]);
    user.write("theirs/haypile.toml", &settings);
    assert_names(
        &capped(&user, &["merge", "desk", "theirs"]).0,
        "outside the pile",
    );
    assert!(!user.read("desk/haypile.toml").contains("secret"));

    user.folder("board");
    user.folder("stick/haypile");
    user.write(
        "stick/haypile/haypile.toml",
        settings.replace("ontology", "#"),
    );
    user.run(&["sync", "--all", "board", "stick"]);
    assert!(!user.read("board/harvest/haypile.toml").contains("secret"));
}

#[test]
fn a_manifest_that_leads_out_of_its_copy_counts_as_damaged() {
    let (user, copy) = synced();
    let format = Format {
        kind: "manifest",
        version: 1,
    };
    let mut manifest = Log::append(&Folder::new(Disk::new(copy)), "manifest", format).unwrap();
    manifest
        .push(&("pile", "../../../secret", 5u64, 0u64))
        .unwrap();
    manifest.sync().unwrap();
    let (said, _) = capped(&user, &["verify", "stick"]);
    assert!(
        said.contains("manifest") && !said.contains("secret"),
        "{said}"
    );
    assert_names(
        &capped(&user, &["sync", "pile", "stick"]).0,
        "damaged manifest",
    );
    assert_eq!(user.read("secret"), "heron");
}

#[test]
fn a_link_or_pipe_in_a_copy_is_neither_written_through_nor_waited_for() {
    let (user, copy) = synced();
    let segment = tree(&copy.join("archive")).into_keys().next().unwrap();
    fs::remove_file(&segment).unwrap();
    symlink(user.path("secret"), &segment).unwrap();
    for command in [["sync", "pile", "stick"], ["merge", "desk", "stick"]] {
        assert_names(&capped(&user, &command).0, "is a link");
    }
    assert_eq!(user.read("secret"), "heron");
    fs::remove_file(&segment).unwrap();
    make_pipe(&segment);
    let (said, has_succeeded) = capped(&user, &["verify", "stick"]);
    assert!(!has_succeeded && said.contains(".warc.gz"), "{said}");
}

#[test]
fn a_forged_word_index_does_not_survive_a_merge() {
    let (user, site) = (User::new(), chain(1, 0));
    user.gather("theirs", &site.url("/1"), &["--term", "heron"]);
    let genuine = fs::read(user.path("theirs/topic.ontology")).unwrap();
    // After 16 bytes come the ends of 13 sections, of which the word index is the seventh.
    let end =
        |section: usize| u32::from_le_bytes(genuine[16..].as_chunks().0[section]) as usize + 68;
    let mut forged = genuine.clone();
    forged[end(5) + 16..end(6) - 20].fill(0x3F);
    let checksum = crc32fast::hash(&forged[16..]);
    forged[12..16].copy_from_slice(&checksum.to_le_bytes());
    assert_ne!(forged, genuine);
    user.write("theirs/topic.ontology", forged);
    user.run(&["merge", "desk", "theirs"]);
    assert_eq!(fs::read(user.path("desk/topic.ontology")).unwrap(), genuine);
}
