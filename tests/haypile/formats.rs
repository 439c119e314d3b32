//! A pile of each format version that has been released opens whole, and goes on.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::server::{Response, Server};
use crate::texts::{BAKING, BIRDS, article, links, number_in};
use crate::user::{Running, User};

/// The fixtures' URLs cannot change, so their site is reached through a proxy.
const SITE: &str = "http://127.0.2.9:9";
/// Raise this with any file's version. The next run writes a new fixture beside the old ones.
const CURRENT: u32 = 1;

/// The same for the files that watching, publishing and following add to a pile.
const CURRENT_WATCHED: u32 = 1;
const TRIPLE: &str = "<urn:example:tern> <urn:example:eats> \"fish\" .\n";

fn fixture(version: u32) -> PathBuf {
    named_fixture("pile", version)
}

fn named_fixture(name: &str, version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}-{version}"))
}

fn copy(from: &Path, to: &Path) {
    assert!(
        Command::new("cp")
            .arg("-R")
            .args([from, to])
            .status()
            .unwrap()
            .success()
    );
}

/// Crawls, and gives the paths that were asked for.
fn crawl(user: &User, options: &[&str]) -> Vec<String> {
    let proxy = Server::start(|request| match number_in(&request.path) {
        Some(0) => Response::html(article(BIRDS, 0, &links((1..8).map(|n| format!("/{n}"))))),
        Some(1) => Response::redirect(301, "/2"),
        Some(3) => Response::html(article(BIRDS, 2, "")),
        Some(4) => Response::html(article(BAKING, 4, "")),
        Some(number) => Response::html(article(BIRDS, number, "")),
        None => Response::status(404),
    });
    let mut command = user.command(&[&["crawl", "pile"], options].concat());
    let output = Running::new(command.env("http_proxy", proxy.url(""))).finish();
    assert!(output.status.success(), "{output:?}");
    proxy
        .paths()
        .iter()
        .map(|url| url.replace(SITE, ""))
        .collect()
}

fn write_fixture() {
    let (user, start) = (User::new(), format!("{SITE}/0"));
    crawl(
        &user,
        &[
            "--example",
            &start,
            "--strategy",
            "breadth",
            "--delay-ms",
            "0",
            "--max-pages",
            "6",
        ],
    );
    user.run(&["mark", "pile", &format!("{SITE}/5"), "relevant"]);
    user.run(&["note", "pile", &start, "Ask the map room"]);
    std::fs::create_dir_all(fixture(CURRENT).parent().unwrap()).unwrap();
    copy(&user.path("pile"), &fixture(CURRENT));
}

#[test]
fn a_pile_of_every_version_opens_whole_and_resumes() {
    if !fixture(CURRENT).exists() {
        write_fixture();
        panic!("{} was missing; commit it", fixture(CURRENT).display());
    }
    for version in 1..=CURRENT {
        let user = User::new();
        copy(&fixture(version), &user.path("pile"));
        user.run(&["verify", "pile"]);
        assert_eq!(
            user.listed("title"),
            ["bird 0", "bird 2", "bird 2", "bird 5"]
        );
        assert!(
            user.explain(&format!("{SITE}/0"))
                .contains("Ask the map room")
        );
        assert!(
            user.explain(&format!("{SITE}/5"))
                .contains("marked it relevant")
        );
        assert!(user.explain(&format!("{SITE}/1")).contains("redirects"));
        assert!(user.explain(&format!("{SITE}/4")).contains("off topic"));
        assert_eq!(crawl(&user, &[]), ["/robots.txt", "/6", "/7"]);
        assert_eq!(user.list().len(), 6);
        user.run(&["verify", "pile"]);
    }
}

/// Runs a command against the site as it is later: `/5` says more, and there is a file of triples.
fn run_later(user: &User, words: &[&str]) -> String {
    let proxy = Server::start(|request| match number_in(&request.path) {
        _ if request.path.ends_with(".nt") => Response::ok("application/n-triples", TRIPLE),
        Some(0) => Response::html(article(BIRDS, 0, &links((1..8).map(|n| format!("/{n}"))))),
        Some(3) => Response::html(article(BIRDS, 2, "")),
        Some(5) => Response::html(article(BIRDS, 5, "<p>The hide is closed in August.")),
        Some(number) => Response::html(article(BIRDS, number, "")),
        None => Response::status(404),
    });
    let output = Running::new(user.command(words).env("http_proxy", proxy.url(""))).finish();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn write_watched_fixture(to: &Path) {
    let user = User::new();
    copy(&fixture(CURRENT), &user.path("pile"));
    run_later(&user, &["links", "check", "pile"]);
    run_later(
        &user,
        &["links", "follow", "pile", &format!("{SITE}/birds.nt")],
    );
    user.run(&["cluster", "pile", "--k", "1", "--name", "1=Waders"]);
    user.run(&["links", "publish", "pile", "--title", "Birds"]);
    std::fs::remove_dir_all(user.path("pile/index")).unwrap();
    copy(&user.path("pile"), to);
}

#[test]
fn events_names_mirrors_and_publications_of_every_version_open_whole() {
    let current = named_fixture("watched", CURRENT_WATCHED);
    if !current.exists() {
        write_watched_fixture(&current);
        panic!("{} was missing; commit it", current.display());
    }
    for version in 1..=CURRENT_WATCHED {
        let user = User::new();
        copy(&named_fixture("watched", version), &user.path("pile"));
        user.run(&["verify", "pile"]);
        let events = user.rows(&["links", "events", "pile"]);
        assert_eq!(events[0]["added_text"][0], "The hide is closed in August.");
        assert_eq!(user.run(&["links", "mirror", "pile"]), TRIPLE);
        assert!(
            user.run(&["cluster", "pile", "--k", "1"])
                .contains("Waders")
        );
        run_later(&user, &["links", "check", "pile"]);
        assert_eq!(user.rows(&["links", "events", "pile"]), events);
        let latest = || std::fs::read(user.path("pile/published/feed.atom")).unwrap();
        let before = latest();
        user.run(&["links", "publish", "pile"]);
        assert_eq!(latest(), before);
    }
}
