//! A harvest by a binary for another processor. `targets/check` runs this for each.

use std::env;
use std::process::Command;

use haypile::ontology::Compiled;
use rustix::process::Signal;
use serde_json::Value;

use crate::fetching::gzipped;
use crate::server::{Authority, Request, Response, Server};
use crate::texts::{BIRDS, ENGINES, article, links, number_in};
use crate::user::{Running, User, wait_until};
use crate::watched::prose;

const PAGES: u64 = 30;

fn start_emulated(user: &User, words: &[&str]) -> Running {
    let emulator = env::var("HAYPILE_EMULATOR").expect("HAYPILE_EMULATOR names no emulator");
    let binary = env::var("HAYPILE_BINARY").expect("HAYPILE_BINARY names no binary");
    let mut emulator = emulator.split_whitespace();
    let mut command = Command::new(emulator.next().unwrap());
    command.args(emulator).arg(binary).args(words);
    Running::new(command.current_dir(user.path("")).env("no_proxy", "*"))
}

fn output(running: Running) -> String {
    let output = running.finish();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// A tree of pages on birds, half of them gzipped, each with a link off the topic and a forbidden one.
fn site(request: &Request) -> Response {
    let Some(number) = number_in(&request.path) else {
        return Response::text("User-agent: *\nDisallow: /private/\n");
    };
    if !request.path.starts_with("/birds/") {
        return Response::html(article(ENGINES, number, ""));
    }
    let children = [2 * number, 2 * number + 1]
        .into_iter()
        .filter(|&child| child <= PAGES);
    let others = [format!("/engines/{number}"), format!("/private/{number}")];
    let page = article(
        BIRDS,
        number,
        &links(children.map(|child| child.to_string()).chain(others)),
    );
    match number % 2 {
        0 => Response::html(gzipped(page)).header("Content-Encoding", "gzip"),
        _ => Response::html(page),
    }
}

const LIST: [&str; 4] = ["list", "pile", "--format", "jsonl"];

/// Crawls the first part of a site under TLS, and a page without. Gives the pages on topic, sorted.
fn begin_harvest(user: &User) -> ([Server; 2], Vec<String>) {
    let authority = Authority::new();
    let secure = Server::start_tls("127.0.0.1", authority.certify(&["127.0.0.1"]), site);
    let plain = Server::start(|_| Response::html(article(BIRDS, 99, "")));
    user.write("ca.pem", authority.pem());
    let birds = (1..=PAGES).map(|number| secure.url(&format!("/birds/{number}")));
    let mut pages: Vec<_> = birds.chain([plain.url("/")]).collect();
    let options = format!(
        "--example {} --example {} --seed {}",
        pages[0],
        pages[1],
        plain.url("/")
    );
    let crawl = format!("crawl pile --delay-ms 0 --ca-file ca.pem --max-pages 12 {options}");
    output(start_emulated(user, &crawl.split(' ').collect::<Vec<_>>()));
    pages.sort();
    ([secure, plain], pages)
}

#[test]
#[ignore = "needs HAYPILE_BINARY, an absolute path, and HAYPILE_EMULATOR, the command that runs it"]
fn a_foreign_binary_harvests_over_https_and_resumes() {
    let user = User::new();
    let ([secure, _plain], pages) = begin_harvest(&user);
    output(start_emulated(&user, &["crawl", "pile"]));
    let url = |line| {
        serde_json::from_str::<Value>(line).unwrap()["url"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let list = output(start_emulated(&user, &LIST));
    let mut listed: Vec<_> = list.lines().map(url).collect();
    listed.sort();
    assert_eq!(listed, pages);
    assert!(
        secure
            .paths()
            .iter()
            .all(|path| !path.starts_with("/private/"))
    );
    assert!(String::from_utf8_lossy(&user.archived()).contains("<title>bird 29</title>"));
}

#[test]
#[ignore = "needs HAYPILE_BINARY, an absolute path, and HAYPILE_EMULATOR, the command that runs it"]
fn a_foreign_service_finishes_a_pile_that_reads_the_same_here() {
    let user = User::new();
    let (_servers, pages) = begin_harvest(&user);
    let service = start_emulated(&user, &["service", "pile"]);
    wait_until("the pile is finished", || {
        user.status()["state"] == "out_of_links"
    });
    service.signal(Signal::TERM);
    output(service);
    assert_eq!(user.listed("url"), pages);
    assert_eq!(output(start_emulated(&user, &LIST)), user.run(&LIST));
}

#[test]
#[ignore = "needs HAYPILE_BINARY, an absolute path, and HAYPILE_EMULATOR, the command that runs it"]
fn a_foreign_board_compiles_the_same_topic_as_this_one() {
    let (user, site) = (User::new(), Server::start(site));
    // So many words that their index is laid out differently with 32 bits. They are no file, since
    // that is compiled by a child process, which an emulated program cannot start.
    let terms = Vec::from_iter((0..20).map(prose)).join(" ");
    let examples = ["/birds/1", "/birds/2", "/engines/3"].map(|path| site.url(path));
    let crawl = |pile| {
        let options = "--delay-ms 0 --shard 1/1 --max-depth 0".split(' ');
        let examples = examples.iter().flat_map(|url| ["--example", url]);
        let terms = terms
            .split_whitespace()
            .take(900)
            .flat_map(|term| ["--term", term]);
        let words = ["crawl", pile].into_iter().chain(options);
        Vec::from_iter(words.chain(examples).chain(terms))
    };
    output(start_emulated(&user, &crawl("there")));
    user.run(&crawl("here"));
    let fingerprint = |pile| {
        let bytes = std::fs::read(user.path(pile).join("topic.ontology")).unwrap();
        Compiled::new(bytes).unwrap().fingerprint()
    };
    assert_eq!(fingerprint("there"), fingerprint("here"));
    user.run(&["merge", "here", "there"]);
}
