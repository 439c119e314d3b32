//! `links publish`, and what `serve`, `sync`, `merge` and `verify` do with its files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};
use std::time::SystemTime;

use haypile::links::{Change, Event, Level, add_events};
use haypile::storage::Disk;
use serde_json::Value;

use crate::browser::visitor::Served;
use crate::server::{Response, Server};
use crate::user::User;

const PAPER: &str = r#"<html lang=de><title>Küstenseeschwalben &amp; "Zug" | Journal</title>
    <meta name=citation_title content="Der Zug der Küstenseeschwalbe">
    <meta name=citation_author content="Vogel, Anna"><meta name=citation_author content="李 明">
    <meta name=citation_publication_date content="2031/3/4"><meta name=citation_doi content="10.1000/182">
    <meta name=description content="Von Pol &amp; Pol&#11;"><p>Sie fliegt jedes Jahr sehr weit."#;
/// Far ahead of any page's fetching.
const LATER: u64 = 4_000_000_000;

/// A home page that leads to a paper, to an odd and a secret address, and to so many plain pages.
fn site(pages: usize) -> Server {
    Server::start(move |request| match request.path.as_str() {
        "/robots.txt" => Response::status(404),
        "/paper" => Response::html(PAPER),
        "/" => {
            let named =
                ["paper", "odd|name?a[]=1", "in?user=ann&password=hunter2"].map(String::from);
            let paths = named.into_iter().chain((0..pages).map(|at| at.to_string()));
            let links = paths.map(|path| format!("<a href='/{path}'>on</a> "));
            Response::html(format!("<title>Home</title>{}", links.collect::<String>()))
        }
        path => {
            let seed = xxhash_rust::xxh3::xxh3_64(path.as_bytes());
            let words = (1..40_u64).map(|at| format!("w{:x} ", seed.wrapping_mul(at) >> 40));
            Response::html(format!(
                "<title>Page {seed:x}</title><p>{}",
                words.collect::<String>()
            ))
        }
    })
}

fn harvested(pages: usize) -> (User, Server) {
    let (user, server) = (User::new(), site(pages));
    user.crawl_all(&server.url("/"), &[]);
    (user, server)
}

/// The summary of each new changeset.
fn publish(user: &User, pile: &str, options: &[&str]) -> Vec<String> {
    let rows = user.rows(&[&["links", "publish", pile], options].concat());
    rows.iter()
        .map(|row| row["summary"].as_str().unwrap().into())
        .collect()
}

/// Each file under a folder as text, with the time of its writing.
fn files(folder: &Path) -> BTreeMap<PathBuf, (String, SystemTime)> {
    let (mut found, mut waiting) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
            continue;
        }
        let (mut file, mut text) = (fs::File::open(&path).unwrap(), String::new());
        match path.extension().is_some_and(|end| end == "gz") {
            true => flate2::read::GzDecoder::new(&file).read_to_string(&mut text),
            false => file.read_to_string(&mut text),
        }
        .unwrap();
        let time = file.metadata().unwrap().modified().unwrap();
        found.insert(path.strip_prefix(folder).unwrap().to_owned(), (text, time));
    }
    found
}

fn texts(folder: &Path) -> BTreeMap<PathBuf, String> {
    let all = files(&folder.join("published")).into_iter();
    all.map(|(path, (text, _))| (path, text)).collect()
}

fn dump(user: &User) -> String {
    texts(&user.path("pile"))
        .remove(Path::new("dump.nt.gz"))
        .unwrap()
}

#[test]
fn records_are_published_once_and_nothing_private_with_them() {
    let (user, server) = harvested(2);
    user.run(&[
        "note",
        "pile",
        &server.url("/paper"),
        "ask Ann about hunter3",
    ]);
    user.run(&["mark", "pile", &server.url("/1"), "irrelevant"]);
    let secret = "http://ann:hunter4@a.test/";
    let with_secret = Event {
        added: vec![format!("<urn:a:s> <urn:a:p> <{secret}> .")],
        reason: "hunter5".into(),
        ..Event::at(1, Change::Update, "urn:a:s")
    };
    let events = [
        Event::new(1, Change::Move, Some(secret), Some("http://a.test/")),
        with_secret,
        Event::at(1, Change::Update, &server.url("/1#part")),
        Event::at(1, Change::Remove, "http://www.hunter6.test/"),
    ];
    user.run(&["block", "pile", "hunter6.test"]);
    add_events(&Disk::new(user.path("pile")), events).unwrap();
    assert_eq!(
        publish(&user, "pile", &[]),
        ["4 records created", "1 watched link updated"]
    );

    let (dump, paper) = (dump(&user), server.url("/paper"));
    for fact in [
        "terms/title> \"Der Zug der Küstenseeschwalbe\"@de",
        "elements/1.1/creator> \"李明\"",
        "terms/issued> \"2031-03-04\"^^<http://www.w3.org/2001/XMLSchema#date>",
        "terms/description> \"Von Pol & Pol\"@de",
    ] {
        assert!(
            dump.contains(&format!("<{paper}> <http://purl.org/dc/{fact} .\n")),
            "{fact}: {dump}"
        );
    }
    assert!(dump.contains("/odd%7Cname?a%5B%5D=1> "));
    let before = files(&user.path("pile/published"));
    for (path, (text, _)) in &before {
        assert!(
            !text.contains("hunter") && !text.contains(&server.url("/1")),
            "{path:?}"
        );
    }
    fs::remove_dir_all(user.path("pile/index")).unwrap();
    assert_eq!(publish(&user, "pile", &[]), [""; 0]);
    assert_eq!(files(&user.path("pile/published")), before);
}

#[test]
fn a_change_of_a_page_or_of_the_mapping_is_announced() {
    let (user, version) = (User::new(), Arc::new(AtomicU16::new(1)));
    let shown = version.clone();
    let server = Server::start(move |_| {
        let number = shown.load(SeqCst);
        Response::html(format!(
            "<title>Terns</title><meta name=citation_author content='Author {number}'><p>Count {number}"
        ))
    });
    user.crawl_all(&server.url("/"), &[]);
    publish(&user, "pile", &[]);
    version.store(2, SeqCst);
    user.crawl(&["--revisit"]);
    assert_eq!(publish(&user, "pile", &[]), ["1 record updated"]);
    assert!(dump(&user).contains("Author 2") && !dump(&user).contains("Author 1"));

    // As Notepad saves it.
    let mine = "\u{FEFF}# Mine\r\n[prefixes]\r\nex = 'urn:ex:'\r\n[properties]\r\n'ex:words' = { from = 'page.words', as = 'number' }\r\n";
    user.write("pile/publish.toml", mine);
    let row = &user.rows(&["links", "publish", "pile", "--title", "Birds"])[0];
    assert_eq!(
        (&row["updated"], &row["triples_added"]),
        (&1.into(), &1.into())
    );
    assert_eq!(dump(&user).lines().skip(1).count(), 1);
    let words = &user.list()[0]["words"];
    assert!(dump(&user).contains(&format!("<urn:ex:words> \"{words}\"^^")));
    let settings = fs::read_to_string(user.path("pile/publish.toml")).unwrap();
    assert!(settings.contains("# Mine") && settings.contains("title = \"Birds\""));

    user.write(
        "pile/publish.toml",
        "[properties]\n'ex:words' = { from = 'page.words' }",
    );
    assert!(
        user.fail(&["links", "publish", "pile"])
            .contains("prefix \"ex\"")
    );
}

#[test]
fn a_record_follows_its_page_when_that_moves_goes_and_comes_back() {
    let (user, server) = harvested(1);
    publish(&user, "pile", &[]);
    let (old, new) = (server.url("/paper"), server.url("/archive/paper"));
    let after = |event: Event| {
        add_events(&Disk::new(user.path("pile")), [event]).unwrap();
        publish(&user, "pile", &[]).join("; ")
    };
    let moved = Event::new(LATER, Change::Move, Some(&old), Some(&new));
    assert_eq!(
        after(moved),
        "1 record created, 1 removed; 1 watched link moved"
    );
    assert!(dump(&user).contains(&new) && !dump(&user).contains(&old));
    let gone = Event::at(LATER + 1, Change::Remove, &new);
    assert_eq!(
        after(gone.clone()),
        "1 record removed; 1 watched link removed"
    );
    assert_eq!(
        after(Event::at(LATER + 2, Change::Create, &new)),
        "1 record created; 1 watched link created"
    );
    assert_eq!(
        after(Event {
            level: Level::Triple,
            ..gone
        }),
        "1 watched link updated"
    );
}

#[test]
fn a_hub_is_told_until_it_accepts_and_then_only_of_news() {
    let ((user, server), status) = (harvested(1), Arc::new(AtomicU16::new(400)));
    let answer = status.clone();
    let hub = Server::start(move |_| Response::status(answer.load(SeqCst)));
    assert!(
        user.fail(&["links", "publish", "pile", "--hub", &hub.url("/")])
            .contains("--url")
    );
    let folder = server.url("/data");
    publish(
        &user,
        "pile",
        &["--hub", &hub.url("/"), "--url", &folder, "--no-ping"],
    );
    assert_eq!(hub.log().len(), 0);
    for (answer, pings) in [(400, 1), (204, 2), (204, 2)] {
        status.store(answer, SeqCst);
        publish(&user, "pile", &[]);
        assert_eq!(hub.log().len(), pings);
    }
    user.run(&["mark", "pile", &server.url("/0"), "irrelevant"]);
    publish(&user, "pile", &[]);
    let form: BTreeMap<_, _> = url::form_urlencoded::parse(&hub.log()[2].body)
        .into_owned()
        .collect();
    assert_eq!(
        (&*form["hub.mode"], &form["hub.url"]),
        ("publish", &format!("{folder}/feed.atom"))
    );
    let feed = Served::start(&user, &[]).get("/published/feed.atom");
    assert!(
        feed.head
            .contains(&format!("link: <{}>; rel=\"hub\"", hub.url("/"))),
        "{feed:?}"
    );
    assert!(feed.body.contains(&format!("href=\"{folder}/feed.atom\"")));
}

#[test]
fn the_publication_travels_on_a_stick_and_goes_on_after_a_merge() {
    let (user, server) = harvested(2);
    fs::create_dir(user.path("stick")).unwrap();
    for (options, page) in [(&[][..], "/0"), (&[], "/1"), (&["--restart"], "/paper")] {
        user.run(&["mark", "pile", &server.url(page), "irrelevant"]);
        // The second time, it is the sync that publishes.
        if page != "/1" {
            publish(&user, "pile", options);
        }
        user.run(&["sync", "pile", "stick"]);
        let mut copies = fs::read_dir(user.path("stick/haypile-harvest")).unwrap();
        let copy = copies
            .find_map(|entry| Some(entry.unwrap().path()).filter(|path| path.is_dir()))
            .unwrap();
        assert_eq!(texts(&copy), texts(&user.path("pile")));
        let front = fs::read_to_string(copy.join("index.html")).unwrap();
        assert!(front.contains("href=\"published/index.html\""));
        user.run(&["verify", "stick"]);
        if options.is_empty() {
            user.run(&["merge", "desk", "stick"]);
            assert_eq!(publish(&user, "desk", &[]), [""; 0]);
            assert_eq!(texts(&user.path("desk")), texts(&user.path("pile")));
        }
    }
    user.run(&["merge", "desk", "stick"]);
    assert_eq!(publish(&user, "desk", &[]), ["1 record removed"]);
}

#[test]
fn what_is_lost_is_reported_and_never_papered_over() {
    let (user, server) = harvested(1);
    publish(&user, "pile", &[]);
    user.run(&["mark", "pile", &server.url("/0"), "irrelevant"]);
    publish(&user, "pile", &[]);
    let first = texts(&user.path("pile")).into_keys().next().unwrap();
    user.write(&format!("pile/published/{}", first.display()), "torn");
    let verdict = user.start(&["verify", "pile"]).finish();
    assert!(!verdict.status.success());
    assert!(String::from_utf8_lossy(&verdict.stdout).contains("000000.added.nt.gz"));

    user.write("pile/publish-ledger", "torn");
    fs::create_dir(user.path("stick")).unwrap();
    user.run(&["sync", "pile", "stick"]);
    assert!(
        user.fail(&["links", "publish", "pile"])
            .contains("--restart")
    );
    fs::remove_file(user.path("pile/publish-ledger")).unwrap();
    assert!(
        user.fail(&["links", "publish", "pile"])
            .contains("--restart")
    );
    user.write("pile/published/changesets/notes.txt", "mine");
    assert_eq!(
        publish(&user, "pile", &["--restart"]),
        ["3 records created"]
    );
    let left = texts(&user.path("pile")).into_keys();
    assert_eq!(
        left.filter(|path| path.starts_with("changesets")).count(),
        4 + 2
    );
    user.run(&["verify", "pile"]);
}

#[test]
fn serve_offers_the_published_files_and_no_others() {
    let (user, _server) = harvested(0);
    let served = Served::start(&user, &[]);
    assert!(
        served
            .get("/oai?verb=Identify")
            .body
            .contains("links publish")
    );
    publish(&user, "pile", &[]);
    assert!(
        served
            .get("/oai?verb=Identify")
            .body
            .contains("<repositoryName>pile<")
    );
    assert_eq!(
        served.get("/.well-known/void").header("location"),
        Some("/published/void.ttl")
    );
    assert!(served.get("/published/").body.contains("3 records created"));
    let feed = served.get("/published/feed.atom");
    assert!(feed.head.contains("application/atom+xml") && feed.body.ends_with("</feed>\n"));
    let known = [("If-None-Match", feed.header("etag").unwrap())];
    assert_eq!(
        served.ask("GET /published/feed.atom", &known, "").status,
        304
    );

    user.write("pile/published/feed.atom.draft", "half");
    user.write("pile/own.txt", "private");
    std::os::unix::fs::symlink("../own.txt", user.path("pile/published/link.txt")).unwrap();
    for name in [
        "feed.atom.draft",
        "../own.txt",
        "%2e%2e/own.txt",
        "link.txt",
        "changesets",
    ] {
        assert_eq!(
            served.get(&format!("/published/{name}")).status,
            404,
            "{name}"
        );
    }
}

#[test]
fn each_concept_is_a_set_and_keeps_its_deleted_records() {
    let (user, site) = (User::new(), crate::watched::Site::on("127.0.0.1"));
    user.write("topic.txt", "@language en\nbirds\n  arctic tern\n  gull\n");
    for (path, text) in [
        ("/tern", "The arctic tern flies from pole to pole. "),
        ("/gull", "A gull follows every boat into the harbour. "),
    ] {
        site.put(path, format!("<title>Notes</title><p>{}", text.repeat(8)));
    }
    site.list_all();
    user.crawl_all(&site.url("/"), &["--ontology", "topic.txt"]);
    publish(&user, "pile", &[]);
    let served = Served::start(&user, &[]);
    let sets = served.get("/oai?verb=ListSets").body;
    let tern = "<setSpec>concepts:arctic~20tern</setSpec><setName>arctic tern</setName>";
    assert!(sets.contains(tern), "{sets}");
    let records = |set: &str| {
        let query = format!("/oai?verb=ListRecords&metadataPrefix=oai_dc&set={set}");
        served.get(&query).body
    };
    let terns = records("concepts:arctic~20tern");
    assert!(
        terns.contains(&site.url("/tern")) && !terns.contains("/gull"),
        "{terns}"
    );
    assert_eq!(records("concepts").matches("<record>").count(), 2);

    user.run(&["mark", "pile", &site.url("/gull"), "irrelevant"]);
    publish(&user, "pile", &[]);
    assert!(records("concepts:gull").contains("status=\"deleted\""));
}

#[test]
fn the_users_fields_and_what_a_page_lists_can_be_mapped() {
    let user = User::new();
    let server = Server::start(|_| {
        Response::html(
            r#"<title>Shop</title><p class=shelf>B 12</p><script type="application/ld+json">
            {"@context": "https://schema.org", "@type": "ItemList", "itemListElement": [
                {"@type": "Product", "name": "Scope", "offers": {"price": "99.50"}},
                {"@type": "Product", "name": "Guide", "offers": {"price": "12"}}]}</script>"#,
        )
    });
    user.crawl_all(&server.url("/"), &[]);
    let settings = fs::read_to_string(user.path("pile/haypile.toml")).unwrap();
    user.write(
        "pile/haypile.toml",
        settings + "\n[records.place]\nfields = ['shelf = .shelf']\n",
    );
    let mapping = "[properties]\n'dc:title' = { from = ['title', 'page.title'] }\n\
        'dc:coverage' = { from = ['shelve', 'Shelf'] }\n[parts.product]\n\
        'dc:title' = { from = 'title' }\n'schema:price' = { from = 'price', as = 'number' }";
    user.write("pile/publish.toml", mapping);
    let said = user.start(&["links", "publish", "pile"]).finish().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(
        said.matches("no record").count() == 1 && said.contains("\"shelve\""),
        "{said}"
    );
    let brief = regex_lite::Regex::new(r"http:[^>]*/|\^\^<[^>]*>").unwrap();
    let dump = brief.replace_all(&dump(&user), "").into_owned();
    let meant = [
        r#"<#product-1> <title> "Scope" ."#,
        r#"<#product-1> <price> "99.5" ."#,
        r#"<#product-2> <title> "Guide" ."#,
        r#"<#product-2> <price> "12" ."#,
        r#"<> <coverage> "B 12" ."#,
        r#"<> <title> "Shop" ."#,
        "<> <topic> <#product-1> .",
        "<> <topic> <#product-2> .",
    ];
    assert_eq!(Vec::from_iter(dump.lines().skip(1)), meant);
    let reply = Served::start(&user, &[])
        .get("/oai?verb=ListRecords&metadataPrefix=oai_dc")
        .body;
    assert!(reply.contains("<dc:title>Shop<") && !reply.contains("Scope"));
}

#[test]
#[ignore = "needs Sickle, feedparser and rdflib"]
fn sickle_feedparser_and_rdflib_read_what_is_published() {
    let (user, server) = harvested(260);
    let moved = Event {
        confidence: 0.75,
        removed: vec![r#"<urn:a:old> <urn:a:p> "a\"\n鸟"@zh ."#.into()],
        added: vec!["<urn:a:new> <urn:a:p> _:b1 .".into()],
        ..Event::new(
            1_900_000_000,
            Change::Move,
            Some("urn:a:old"),
            Some("urn:a:new"),
        )
    };
    add_events(&Disk::new(user.path("pile")), [moved]).unwrap();
    publish(&user, "pile", &["--email", "ann@library.test"]);
    // Enough editions to fill an archive of the feed.
    for page in 0..52 {
        user.run(&[
            "mark",
            "pile",
            &server.url(&format!("/{page}")),
            "irrelevant",
        ]);
        publish(&user, "pile", &[]);
    }
    let served = Served::start(&user, &[]);
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/haypile/publishing_peers.py"
    );
    let mut python = Command::new("python3");
    python.args([script, &served.url("/"), &server.url("/paper")]);
    let output = python.env("no_proxy", "*").output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    let meant = serde_json::json!({
        "standing": 211, "deleted": 52, "entries": 54,
        "events": { "CreateEvent": 263, "RemoveEvent": 52, "MoveEvent": 1 },
        "title": ["Der Zug der Küstenseeschwalbe"], "creator": ["Anna Vogel", "李明"],
    });
    assert_eq!(seen, meant);
}
