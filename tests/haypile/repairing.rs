//! `links diff`, and `links repair` with its moves or a pile's.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use haypile::links::{Change, Event, add_events};
use haypile::storage::Disk;

use crate::server::{Response, Server};
use crate::user::User;

const OLD: &str = "@prefix : <http://a.test/> .
:emma :title 'Emma'; :by :austen; :edition [ :year 1815 ] .
:austen :name 'Jane Austen'; :born 1775 .
:lost :title 'Cardenio' .";
const NEW: &str = "@prefix : <http://a.test/> .
:emma :title 'Emma'; :by <http://b.test/p1>; :edition _:first . _:first :year 1815 .
<http://b.test/p1> :name 'Jane Austen'; :born 1775 .
:found :title 'Ulysses' .";
const LINK: &str = "[Austen](http://a.test/austen)\r\n";
const MENDED_LINK: &str = "[Austen](http://b.test/p1)\r\n";

/// A user who has compared the two versions, and has the events in `moves.jsonl`.
fn user_with_moves() -> User {
    let user = User::new();
    user.write("old.ttl", OLD);
    user.write("new.ttl", NEW);
    user.write(
        "moves.jsonl",
        user.run(&["links", "diff", "old.ttl", "new.ttl", "--format", "jsonl"]),
    );
    user
}

fn text(user: &User, name: &str) -> String {
    let mut text = String::new();
    let file = fs::File::open(user.path(name)).unwrap();
    match name.ends_with(".gz") {
        true => flate2::read::GzDecoder::new(file).read_to_string(&mut text),
        false => (&file).read_to_string(&mut text),
    }
    .unwrap();
    text
}

fn python(user: &User, script: &str) {
    let mut python = Command::new("python3");
    let output = python
        .args(["-c", script])
        .current_dir(user.path(""))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn a_diff_lists_events_writes_triples_and_can_fail_on_change() {
    let user = user_with_moves();
    let rows = user.rows(&[
        "links",
        "diff",
        "old.ttl",
        "new.ttl",
        "--removed",
        "-.nt",
        "--added",
        "+.nt.gz",
    ]);
    let told: Vec<_> = rows
        .iter()
        .map(|row| format!("{} {} {}", row["event"], row["from"], row["to"]))
        .collect();
    assert_eq!(
        told,
        [
            r#""update" "http://a.test/emma" "http://a.test/emma""#,
            r#""move" "http://a.test/austen" "http://b.test/p1""#,
            r#""remove" "http://a.test/lost" null"#,
            r#""create" null "http://a.test/found""#,
        ]
    );
    assert_eq!(
        [text(&user, "-.nt"), text(&user, "+.nt.gz")].map(|it| it.lines().count()),
        [4, 4]
    );
    let code = |new: &str| {
        let output = user
            .start(&["links", "diff", "old.ttl", new, "--fail-on-change"])
            .finish();
        output.status.code().unwrap()
    };
    assert_eq!(["old.ttl", "new.ttl", "absent.ttl"].map(code), [0, 3, 1]);
    let error = user.fail(&[
        "links",
        "diff",
        "old.ttl",
        "new.ttl",
        "--added",
        "./new.ttl",
    ]);
    assert!(error.contains("would be overwritten"), "{error}");
}

#[test]
fn a_repair_shows_a_diff_and_applies_it_with_a_backup() {
    let user = user_with_moves();
    user.write("notes.md", LINK);
    user.write("notes.md.bak", "earlier");
    fs::set_permissions(user.path("notes.md"), PermissionsExt::from_mode(0o660)).unwrap();
    user.write(
        "moves.csv",
        user.run(&["links", "diff", "old.ttl", "new.ttl", "--format", "csv"]),
    );
    user.write(
        "typed.csv",
        "Event;From;To;Confidence\r\n;;;\r\nmove;http://a.test/austen;http://b.test/p1;\r\n",
    );
    for moves in ["moves.jsonl", "moves.csv", "typed.csv"] {
        let diff = user.run(&["links", "repair", moves, "notes.md"]);
        assert_eq!(
            diff,
            format!("--- notes.md\t\n+++ notes.md\t\n@@ -1 +1 @@\n-{LINK}+{MENDED_LINK}")
        );
    }
    assert_eq!(
        user.run(&[
            "links",
            "repair",
            "moves.jsonl",
            "notes.md",
            "--min-confidence",
            "1"
        ]),
        ""
    );
    assert_eq!(text(&user, "notes.md"), LINK);

    for _ in 0..2 {
        user.run(&["links", "repair", "moves.jsonl", "notes.md", "--apply"]);
    }
    let texts = ["notes.md", "notes.md.bak", "notes.md.2.bak"].map(|name| text(&user, name));
    assert_eq!(texts, [MENDED_LINK, "earlier", LINK]);
    assert!(!user.path("notes.md.3.bak").exists());
    assert_eq!(
        fs::metadata(user.path("notes.md"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o660
    );
}

#[test]
fn a_broken_file_stays_as_it_is_and_holds_up_no_other() {
    let user = user_with_moves();
    let broken = "<http://a.test/austen> <urn:p> .";
    user.write("broken.ttl", broken);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(LINK.as_bytes()).unwrap();
    user.write("notes.md.gz", packer.finish().unwrap());
    std::os::unix::fs::symlink("notes.md.gz", user.path("alias.md")).unwrap();
    let words = [
        "links",
        "repair",
        "moves.jsonl",
        "broken.ttl",
        "alias.md",
        "--apply",
    ];
    let output = user.start(&words).finish();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("broken.ttl: line 1"));
    assert_eq!(
        [text(&user, "broken.ttl"), text(&user, "notes.md.gz")],
        [broken, MENDED_LINK]
    );
    assert!(user.path("alias.md").is_symlink());
    let swapped = user.fail(&["links", "repair", "broken.ttl", "moves.jsonl"]);
    assert!(swapped.contains("not a list of events"), "{swapped}");
}

#[test]
fn a_piles_moves_are_followed_and_its_removed_pages_point_at_copies() {
    let server = Server::start(|request| match request.path.as_str() {
        "/gone" => Response::html(
            "<title>Pikas</title><p>Pikas gather hay &lt;script&gt;.<script>run()</script>",
        ),
        _ => Response::status(404),
    });
    let user = User::new();
    let [first, second, third, gone, unsaved] =
        ["/1", "/2", "/3", "/gone", "/unsaved"].map(|path| server.url(path));
    user.crawl_all(&gone, &[]);
    let moved = |from, to| Event::new(1, Change::Move, Some(from), Some(to));
    let removed = |url| Event::at(2, Change::Remove, url);
    let events = [
        moved(&first, &second),
        moved(&second, &third),
        removed(&gone),
        removed(&unsaved),
    ];
    add_events(&Disk::new(user.path("pile")), events).unwrap();
    user.write("links.csv", format!("{first}\n{gone}\n{unsaved}\n"));

    let words = [
        "links",
        "repair",
        "pile",
        "links.csv",
        "--copies",
        "saved",
        "--copies-url",
        "http://library.test/saved",
    ];
    user.run(&words);
    assert!(!user.path("saved").exists());
    user.run(&[&words[..], &["--apply"]].concat());
    let links = text(&user, "links.csv");
    let links: Vec<_> = links.lines().collect();
    assert_eq!([links[0], links[2]], [&third, &unsaved]);
    let copy = text(
        &user,
        links[1].strip_prefix("http://library.test/").unwrap(),
    );
    assert!(
        copy.contains("Pikas gather hay") && !copy.contains("<script"),
        "{copy}"
    );
}

#[test]
#[ignore = "needs python3 with pyoxigraph"]
fn oxigraph_applies_the_update() {
    let user = user_with_moves();
    let moves = (0..600)
        .map(|at| format!(r#"{{"event":"move","from":"urn:old:{at}","to":"urn:new:{at}"}}"#));
    user.write(
        "moves.jsonl",
        text(&user, "moves.jsonl") + &moves.collect::<Vec<_>>().join("\n"),
    );
    user.write(
        "update.ru",
        user.run(&["links", "repair", "moves.jsonl", "--sparql"]),
    );
    python(
        &user,
        r#"
from pyoxigraph import RdfFormat, Store
def store(austen, age):
    triples = f'''<{austen}> <urn:knows> <{austen}>, <http://a.test/austen2>, "http://a.test/austen" .
        <urn:{age}:0> <urn:{age}:599> <urn:{age}:7> .'''
    store = Store()
    store.load(f"{triples} <urn:graph> {{ {triples} }}", RdfFormat.TRIG)
    return store
ours = store("http://a.test/austen", "old")
for _ in range(2):
    ours.update(open("update.ru").read())
    assert set(ours) == set(store("http://b.test/p1", "new")), list(ours)
"#,
    );
}

#[test]
#[ignore = "needs python3 with rdflib"]
fn rdflib_reads_repaired_files_as_the_graph_with_its_moves_made() {
    let user = user_with_moves();
    let names =
        "{'turtle': 'ttl', 'nt': 'nt', 'xml': 'rdf', 'pretty-xml': 'owl', 'json-ld': 'jsonld'}";
    python(
        &user,
        &format!(
            "
import rdflib
for syntax, end in {names}.items():
    rdflib.Graph().parse('old.ttl').serialize('saved.' + end, format=syntax, encoding='utf-8')
"
        ),
    );
    let files = [
        "saved.ttl",
        "saved.nt",
        "saved.rdf",
        "saved.owl",
        "saved.jsonld",
    ];
    for file in files {
        assert_eq!(
            user.run(&["links", "diff", "old.ttl", file, "--fail-on-change"]),
            ""
        );
    }
    user.run(&[&["links", "repair", "moves.jsonl", "--apply"], &files[..]].concat());
    python(&user, &format!("
import rdflib.compare
expected = rdflib.Graph().parse(data=open('old.ttl').read().replace(':austen', '<http://b.test/p1>'))
for end in {names}.values():
    assert rdflib.compare.isomorphic(rdflib.Graph().parse('saved.' + end), expected), end
"));
}
