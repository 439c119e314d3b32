//! `haypile seeds`, against engines on loopback.

use serde_json::{Value, json};

use crate::server::{Request, Response, Server};
use crate::texts::{BIRDS, article};
use crate::user::{User, wait_until};

pub const PAPER: &str = "@article{a, title={Roosting of the grey heron}, author={Lee, Ann}, keywords={heron, roost},
    abstract={The heron is a bird whose flock will roost near the nest, with a chick or an egg under its wing.}}";

pub fn parameter(request: &Request, name: &str) -> String {
    let query = request.path.split_once('?').unwrap_or_default().1;
    let mut pairs = url::form_urlencoded::parse(query.as_bytes());
    pairs
        .find(|(other, _)| other == name)
        .unwrap_or_default()
        .1
        .into_owned()
}

pub fn json_reply(body: Value) -> Response {
    Response::ok("application/json", body.to_string())
}

/// SearXNG's reply with these URLs.
pub fn results(urls: impl IntoIterator<Item = String>) -> Response {
    let result = |url| json!({"url": url, "title": "=Birds, \"see\" http://b.test/", "content": "The bird has a nest, an egg and a feather."});
    json_reply(json!({"results": urls.into_iter().map(result).collect::<Vec<_>>()}))
}

fn urls(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|row| row["url"].as_str().unwrap())
        .collect()
}

#[test]
fn queries_can_be_seen_without_asking() {
    let (user, engine) = (User::new(), Server::start(|_| results([])));
    user.write("heron.bib", PAPER);
    user.write("terms.txt", "wading bird\negret\n");
    let arxiv = format!("arxiv={}", engine.url("/"));
    let rows = user.rows(&[
        "seeds",
        "heron.bib",
        "--ontology",
        "terms.txt",
        "--query",
        "a1 OR b2",
        "--engine",
        &arxiv,
        "--show-queries",
    ]);
    let queries: Vec<_> = rows
        .iter()
        .map(|row| row["query"].as_str().unwrap())
        .collect();
    assert_eq!(
        queries,
        [
            "all:a1 OR all:b2",
            "all:\"wading bird\" OR all:egret",
            "all:heron OR all:roost",
            "all:Roosting AND all:grey AND all:heron",
            "au:\"Ann Lee\"",
        ]
    );
    assert!(
        user.fail(&["seeds", "heron.bib"])
            .contains("unless it is named")
    );
    assert_eq!(engine.connections(), 0);
}

#[test]
fn engines_are_merged_and_a_failing_one_is_named_once() {
    let web = Server::start(|request| match parameter(request, "pageno").as_str() {
        "1" => results(["https://a.test/alone".into()]),
        _ => results(["https://archive.test/1".into()]),
    });
    let open = json!({"is_oa": true, "landing_page_url": "https://archive.test/1"});
    let openalex = Server::start(move |_| {
        json_reply(
            json!({"meta": {"count": 1}, "results": [{"doi": "10.1/a", "locations": [open]}]}),
        )
    });
    let work = |doi: &str| json!({"DOI": doi, "URL": format!("https://doi.org/{doi}")});
    let crossref = Server::start(move |_| {
        json_reply(
            json!({"message": {"total-results": 2, "items": [work("10.1/b"), work("10.1/A")]}}),
        )
    });
    let broken = Server::start(|_| Response::status(403));
    let mut words = ["seeds", "--query", "heron", "--delay-ms", "0"]
        .map(String::from)
        .to_vec();
    for (kind, server) in [
        ("searxng", &broken),
        ("searxng", &web),
        ("openalex", &openalex),
        ("crossref", &crossref),
    ] {
        words.push(format!("--engine={kind}={}", server.url("/")));
    }
    let (user, words): (_, Vec<_>) = (User::new(), words.iter().map(String::as_str).collect());

    let rows = user.rows(&words);
    assert_eq!(
        urls(&rows),
        ["https://archive.test/1", "https://a.test/alone"]
    );
    assert_eq!(rows[0]["engines"].as_array().unwrap().len(), 3);
    assert_eq!(broken.log().len(), 1);
    let output = user
        .start(&[&words[..], &["--publishers"]].concat())
        .finish();
    assert!(String::from_utf8_lossy(&output.stdout).contains("https://doi.org/10.1/b"));
    assert_eq!(
        String::from_utf8_lossy(&output.stderr)
            .matches("search.formats")
            .count(),
        1
    );
}

#[test]
fn a_crawl_reads_back_every_form_of_the_list() {
    let site =
        Server::start(|request| Response::html(article(BIRDS, request.path.len() as u64, "")));
    let pages = ["/a,b", "/plain"].map(|path| site.url(path));
    let listed = pages.clone();
    let engine = Server::start(move |_| results(listed.clone()));
    for format in ["table", "jsonl", "csv"] {
        let (user, engine) = (User::new(), format!("searxng={}", engine.url("/")));
        user.write(
            "list",
            user.run(&[
                "seeds", "--query", "bird", "--pages", "1", "--engine", &engine, "--format", format,
            ]),
        );
        user.crawl(&["--seeds", "list", "--keep", "all", "--host", "127.0.0.1"]);
        assert_eq!(user.listed("url"), pages, "{format}");
    }
}

#[test]
fn a_strangers_name_for_a_private_address_is_not_trusted_for_being_in_the_list() {
    let site = Server::start(|_| Response::html(article(BIRDS, 0, "")));
    // Without a site that answers, a private address would be taken for a captive portal's doing.
    let sound = Server::start_on("127.0.2.1", |_| Response::html(article(BIRDS, 1, "")));
    // It has the form of a public name, and resolves to loopback with no name server.
    let cited = site.url_as("papers.localhost", "/ink");
    let engine = Server::start(|_| results([]));
    let engine = format!("searxng={}", engine.url("/"));
    let user = User::new();
    user.write(
        "a.bib",
        PAPER.replace("keywords", &format!("url={{{cited}}}, keywords")),
    );
    let is_refused = |pile| user.rows(&["status", pile])[0]["skipped"]["private_address"] == 1;
    for format in ["csv", "jsonl", "table"] {
        let words = [
            "seeds",
            "a.bib",
            "--delay-ms",
            "0",
            "--engine",
            &engine,
            "--format",
            format,
        ];
        user.write("list", user.run(&words));
        user.gather(format, &sound.url("/"), &["--seeds", "list"]);
        assert!(is_refused(format), "{format}");
    }
    user.folder("board");
    user.folder("stick/haypile");
    user.write(
        "stick/haypile/seeds.txt",
        user.read("list") + &sound.url("/"),
    );
    user.write("stick/haypile/terms.txt", "heron");
    user.run(&["sync", "--all", "board", "stick"]);
    user.run(&["crawl", "board/harvest", "--delay-ms", "0"]);
    assert!(is_refused("board/harvest"));
    assert_eq!(site.connections(), 0);

    user.gather("table", &cited, &[]);
    assert!(user.urls("table").contains(&cited));
}

#[test]
fn a_killed_search_goes_on_at_its_page() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let engine = Server::start(move |request| {
        let page = parameter(request, "pageno");
        if page == "3" {
            released.lock().unwrap().recv().ok();
        }
        results([format!("https://a.test/{page}")])
    });
    let (user, named) = (User::new(), format!("searxng={}", engine.url("/")));
    let words = [
        "seeds",
        "--query",
        "ink",
        "--engine",
        &named,
        "--pages",
        "4",
        "--delay-ms",
        "0",
        "--resume",
        "kept",
    ];
    let running = user.start(&words);
    wait_until("the third page is asked for", || engine.log().len() == 3);
    drop((running, release));
    assert_eq!(
        urls(&user.rows(&words)),
        [1, 2, 3, 4].map(|page| format!("https://a.test/{page}"))
    );
    let pages: Vec<_> = engine
        .log()
        .iter()
        .map(|request| parameter(request, "pageno"))
        .collect();
    assert_eq!(pages, ["1", "2", "3", "3", "4"]);
}
