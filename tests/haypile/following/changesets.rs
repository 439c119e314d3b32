//! Changesets in DBpedia Live's layout, and dumps that are replaced whole.

use super::{Shelf, events, follow, follow_fails, lines, mirror, reader};

fn facts(facts: &str) -> String {
    let triple = |fact: &str| {
        let (subject, value) = fact.split_once('=').unwrap();
        format!("<urn:{subject}> <urn:p> \"{value}\" .\n")
    };
    facts.split(' ').map(triple).collect()
}

fn put(shelf: &Shelf, name: &str, content: &str) {
    shelf.put(&format!("/live/2031/01/01/{name}.nt.gz"), &facts(content));
}

fn announce(shelf: &Shelf, last: &str) {
    shelf.put(
        "/live/lastPublishedFile.txt",
        &format!("2031-01-01-{last}\n"),
    );
}

#[test]
fn the_four_files_are_applied_in_order_across_gaps_and_hours() {
    let (user, shelf) = (reader(), Shelf::new());
    let (url, dump) = (
        shelf.server.url("/live"),
        shelf.put("/all.nt", &facts("a=1 a=2 b=1 c=1")),
    );
    announce(&shelf, "03-000000");
    put(&shelf, "00/000007.added", "early=1");
    put(&shelf, "00/000008.clear", "a=any");
    put(&shelf, "00/000008.removed", "b=1 c=1");
    put(&shelf, "00/000008.added", "b=1 a=3");
    put(&shelf, "00/000008.reinserted", "a=2");
    put(&shelf, "00/000011.added", "d=1");
    put(&shelf, "03/000000.added", "e=1");
    assert!(follow_fails(&user, &[&url, "--dump", &dump]).contains("--after"));
    follow(&user, &[&url, "--after", "2031-01-01-00-000007"]);
    assert_eq!(mirror(&user), lines(&facts("a=2 a=3 b=1 d=1 e=1")));
    assert_eq!(
        events(&user),
        [
            "update urn:a",
            "remove urn:c",
            "create urn:d",
            "create urn:e"
        ]
    );
    assert_eq!(
        shelf.asked_during(|| drop(follow(&user, &[]))),
        ["/live/lastPublishedFile.txt"]
    );
}

#[test]
fn an_outage_or_an_early_pointer_skips_nothing() {
    let (user, shelf) = (reader(), Shelf::new());
    announce(&shelf, "00-000000");
    follow(&user, &[&shelf.server.url("/live/lastPublishedFile.txt")]);
    announce(&shelf, "01-000000");
    put(&shelf, "00/000001.removed", "a=1");
    let added = "/live/2031/01/01/00/000001.added.nt.gz";
    shelf.fail(added, 502);
    assert!(follow_fails(&user, &[]).contains("status 502"));
    shelf.put(added, "<html>Sign in to the network");
    assert!(follow_fails(&user, &[]).contains("not RDF"));
    assert!(events(&user).is_empty());
    put(&shelf, "00/000001.added", "b=1");
    follow(&user, &[]);
    put(&shelf, "01/000000.added", "c=1");
    follow(&user, &[]);
    assert_eq!(mirror(&user), lines(&facts("b=1 c=1")));
    // Without a dump, nothing says whether a resource is new or gone.
    assert_eq!(
        events(&user),
        ["update urn:a", "update urn:b", "update urn:c"]
    );
}

#[test]
fn a_new_dump_gives_moves_and_no_event_for_renamed_blank_nodes() {
    let (user, shelf) = (reader(), Shelf::new());
    let person = |iri: &str, name: &str, town: &str| {
        format!("<{iri}> <urn:name> '{name}'; <urn:home> [ <urn:town> '{town}' ] .\n")
    };
    let (anna, bo) = (
        person("urn:anna", "Anna Vogel", "Kiel"),
        person("urn:bo", "Bo Lind", "Lund"),
    );
    let work = |iri| {
        format!(
            "<{iri}> <urn:title> 'On the flight of terns'; <urn:year> '1931'; <urn:by> <urn:anna> .\n"
        )
    };
    let url = shelf.put(
        "/data",
        &[&*anna, &bo, &work("urn:work:1"), "<urn:stub> <urn:p> 1 ."].concat(),
    );
    assert_eq!(follow(&user, &[&url])["kind"], "dump");
    let stub = "<urn:stub> <http://www.w3.org/2002/07/owl#sameAs> <http://b.test/it> .";
    shelf.put(
        "/data",
        &[
            &*work("urn:work:2"),
            &person("urn:bo", "Bo Lind", "Oslo"),
            &anna,
            stub,
        ]
        .concat(),
    );
    follow(&user, &[]);
    assert_eq!(
        events(&user),
        [
            "update urn:bo",
            "move urn:stub http://b.test/it",
            "move urn:work:1 urn:work:2"
        ]
    );

    let held = mirror(&user);
    for (broken, complaint) in [
        ("", "no triples"),
        ("<urn:a> <urn:p> 1 . <urn:b> <urn:", "not valid"),
    ] {
        shelf.put("/data", broken);
        assert!(follow_fails(&user, &[]).contains(complaint));
        assert_eq!(mirror(&user), held);
    }
}
