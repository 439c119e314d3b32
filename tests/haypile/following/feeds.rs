//! Atom and RSS, and finding the way from a page or a VoID description.

use super::{Shelf, entry, events, feed, follow, follow_fails, lines, mirror, reader, titles};
use crate::user::User;

#[test]
fn entries_that_come_change_move_and_go_are_events() {
    let (user, shelf) = (reader(), Shelf::new());
    let url = shelf.put(
        "/feed",
        &feed("", &[entry(3, "c", 3), entry(2, "b", 2), entry(1, "a", 1)]),
    );
    assert_eq!(follow(&user, &[&url])["kind"], "feed");
    assert_eq!(follow(&user, &[])["added"], 0);
    assert!(
        shelf
            .server
            .log()
            .last()
            .unwrap()
            .header("if-none-match")
            .is_some()
    );

    let gone = "<at:deleted-entry ref='urn:entry:3' when='2031-01-05T00:00:00Z'/>".to_owned();
    let entries = [
        entry(4, "zebra", 7),
        entry(2, "moved", 6),
        gone,
        entry(1, "a", 4),
        entry(3, "c", 3),
    ];
    shelf.put("/feed", &feed("", &entries));
    follow(&user, &[]);
    let expected = [
        "update http://a.test/a",
        "move http://a.test/b http://a.test/moved",
        "remove http://a.test/c",
        "create http://a.test/zebra",
    ];
    assert_eq!(events(&user), expected);
    assert_eq!(titles(&user), ["a 4", "moved 6", "zebra 7"]);

    let gone = "<at:deleted-entry ref='urn:entry:4' when='2031-01-08T00:00:00Z'/>".to_owned();
    shelf.put("/feed", &feed("", &[entry(0, "zebra", 8), gone]));
    follow(&user, &[]);
    assert_eq!(events(&user)[4..], ["update http://a.test/zebra"]);
}

#[test]
fn older_pages_are_read_as_far_as_they_are_new() {
    let (user, shelf) = (reader(), Shelf::new());
    let older = |page: &str| format!("<link rel='prev-archive' href='{page}'/>");
    shelf.put(
        "/1",
        &feed(&older("feed"), &[entry(2, "b", 2), entry(1, "a", 1)]),
    );
    let url = shelf.put("/feed", &feed(&older("1"), &[entry(1, "a", 3)]));
    follow(&user, &[&url]);
    assert_eq!(titles(&user), ["a 3", "b 2"]);

    shelf.put(
        "/2",
        &feed(&older("1"), &[entry(4, "d", 4), entry(1, "a", 3)]),
    );
    shelf.put("/feed", &feed(&older("2"), &[entry(5, "e", 5)]));
    shelf.fail("/2", 500);
    follow_fails(&user, &[]);
    shelf.put(
        "/2",
        &feed(&older("1"), &[entry(4, "d", 4), entry(1, "a", 3)]),
    );
    assert_eq!(
        shelf.asked_during(|| drop(follow(&user, &[]))),
        ["/feed", "/2"]
    );
    assert_eq!(
        events(&user),
        ["create http://a.test/d", "create http://a.test/e"]
    );
}

#[test]
fn only_a_complete_feed_removes_what_it_lacks() {
    let complete = "<complete xmlns='http://purl.org/syndication/history/1.0'/>";
    for (head, left, warnings) in [
        ("", &["a 1", "zebra 2"][..], 1),
        (complete, &["zebra 2"], 0),
    ] {
        let (user, shelf) = (reader(), Shelf::new());
        follow(
            &user,
            &[&shelf.put("/feed", &feed(head, &[entry(1, "a", 1)]))],
        );
        shelf.put("/feed", &feed(head, &[entry(2, "zebra", 2)]));
        assert_eq!(
            follow(&user, &[])["warnings"].as_array().unwrap().len(),
            warnings
        );
        assert_eq!(titles(&user), left);
    }
}

#[test]
fn a_page_leads_to_its_rss_and_a_new_pile_is_made() {
    let (user, shelf) = (User::new(), Shelf::new());
    let item = "<item><title>Ink &amp; paper</title><link>/ink|1</link><pubDate>Fri, 03 Jan 2031 00:00:00 GMT</pubDate></item>";
    shelf.put(
        "/rss",
        &format!("<rss><channel><title>News</title>{item}</channel></rss>"),
    );
    let page = shelf.put(
        "/",
        "<html><link rel=alternate type=application/rss+xml href=rss></html>",
    );
    follow(&user, &[&page, "--every", "2d"]);
    assert_eq!(titles(&user), ["Ink & paper"]);
    assert!(
        mirror(&user)
            .iter()
            .any(|line| line.ends_with("/ink%7C1> ."))
    );
    let row = follow(&user, &["--list"]);
    assert_eq!(
        (&row["address"], &row["every_s"]),
        (&shelf.server.url("/rss").into(), &172_800.into())
    );
    user.run(&["links", "follow", "pile", &page, "--forget"]);
    assert!(mirror(&user).is_empty());
    assert!(follow_fails(&user, &[]).contains("follows nothing"));
}

fn changeset(name: &str, preceding: &str, old: &str, new: &str) -> String {
    let statement =
        |value| format!("[ rdf:subject <urn:s>; rdf:predicate <urn:p>; rdf:object '{value}' ]");
    format!(
        "@prefix cs: <http://purl.org/vocab/changeset/schema#> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
        <urn:{name}> a cs:ChangeSet; cs:precedingChangeSet <urn:{preceding}>; cs:createdDate '2031-01-01';
            cs:removal {}; cs:addition {} .",
        statement(old),
        statement(new)
    )
}

#[test]
fn void_and_dady_lead_to_a_dump_and_a_feed_of_changesets() {
    let (user, shelf) = (reader(), Shelf::new());
    shelf.put(
        "/.well-known/void",
        "@prefix dady: <http://purl.org/NET/dady#> .
        <#it> <http://rdfs.org/ns/void#dataDump> </dump.nt.gz>; dady:dynamics [ a dady:MidFrequentUpdates;
            dady:update [ a dady:ChangeSetUpdateSource; dady:notification </feed> ] ] .",
    );
    shelf.put(
        "/dump.nt.gz",
        "<urn:s> <urn:p> \"1\" .\n<urn:old> <urn:p> \"x\" .",
    );
    shelf.put("/feed", &feed("", &[]));
    follow(&user, &[&shelf.server.url("/")]);
    assert_eq!(follow(&user, &["--list"])["every_s"], 86_400);

    let linked = |id: u32| {
        format!(
            "<entry><id>urn:{id}</id><updated>2031-01-01T00:00:00Z</updated><link type='text/turtle' href='{id}.ttl'/></entry>"
        )
    };
    // Neither their names nor their dates give the order.
    shelf.put(
        "/1.ttl",
        &(changeset("a", "b", "2", "3") + &changeset("b", "none", "1", "2")),
    );
    shelf.put("/2.ttl", &changeset("c", "a", "3", "4"));
    let inline = "<entry><id>urn:3</id><updated>2031-01-02T00:00:00Z</updated><content type='application/rdf+xml'>
        <r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns:e='http://dsnotify.org/vocab/eventset/0.1/'>
        <e:MoveEvent><e:sourceResource r:resource='urn:old'/><e:targetResource r:resource='urn:new'/></e:MoveEvent>
        </r:RDF></content></entry>";
    shelf.put("/feed", &feed("", &[inline.into(), linked(2), linked(1)]));
    follow(&user, &[]);
    assert_eq!(
        mirror(&user),
        lines("<urn:s> <urn:p> \"4\" .\n<urn:old> <urn:p> \"x\" .")
    );
    assert_eq!(
        events(&user),
        ["update urn:s", "update urn:s", "move urn:old urn:new"]
    );
}

#[test]
fn what_cannot_be_followed_is_refused_by_name() {
    let (user, shelf) = (reader(), Shelf::new());
    let (page, atom) = (
        shelf.put("/page", "<html><p>Hello"),
        shelf.put("/feed", &feed("", &[])),
    );
    shelf.put("/robots.txt", "User-agent: *\nDisallow: /hidden");
    for (words, complaint) in [
        (&[&*page][..], "nothing to follow"),
        (&[&shelf.server.url("/missing")], "status 404"),
        (&[&shelf.put("/hidden", &feed("", &[]))], "robots.txt"),
        (&[&atom, "--every", "often"], "such as 30m"),
        (&[&atom, "--query", "missing.rq"], "missing.rq"),
        (&[&atom, "--forget"], "not followed"),
        (&["--every", "1h"], "name its URL"),
    ] {
        let said = follow_fails(&user, words);
        assert!(said.contains(complaint), "{words:?}: {said}");
    }
    assert!(user.rows(&["links", "follow", "pile", "--list"]).is_empty());
    assert!(follow_fails(&user, &[&atom, "--subscribe", &page]).contains("no WebSub hub"));
    assert!(follow_fails(&user, &[&atom, "--kind", "oai"]).contains("another way"));
}

#[test]
fn a_pinned_entry_hides_no_older_page() {
    let (user, shelf) = (reader(), Shelf::new());
    follow(
        &user,
        &[&shelf.put("/feed", &feed("", &[entry(1, "a", 1)]))],
    );
    shelf.put("/2", &feed("", &[entry(2, "b", 2)]));
    let pinned = [entry(1, "a", 1), entry(3, "c", 3)];
    shelf.put("/feed", &feed("<link rel='next' href='2'/>", &pinned));
    follow(&user, &[]);
    assert_eq!(titles(&user), ["a 1", "b 2", "c 3"]);
}

#[test]
fn an_entry_whose_date_is_put_back_is_still_followed() {
    let (user, shelf) = (reader(), Shelf::new());
    for day in [31, 13] {
        follow(
            &user,
            &[&shelf.put("/feed", &feed("", &[entry(1, "a", day)]))],
        );
        assert_eq!(titles(&user), [format!("a {day}")]);
    }
}

#[test]
fn a_refresh_removes_what_a_complete_feed_has_lost() {
    let (user, shelf) = (reader(), Shelf::new());
    let complete = "<complete xmlns='http://purl.org/syndication/history/1.0'/>";
    let entries = [entry(2, "b", 2), entry(1, "a", 1)];
    follow(&user, &[&shelf.put("/feed", &feed(complete, &entries))]);
    shelf.put("/feed", &feed(complete, &entries[..1]));
    follow(&user, &["--refresh"]);
    assert_eq!(titles(&user), ["b 2"]);
    assert_eq!(events(&user), ["remove http://a.test/a"]);
}

#[test]
fn a_change_to_a_dump_is_waited_for_but_not_for_ever() {
    let (user, shelf) = (reader(), Shelf::new());
    let linked =
        |id| format!("<entry><id>urn:{id}</id><link type='text/turtle' href='{id}.ttl'/></entry>");
    let (url, dump) = (
        shelf.put("/feed", &feed("", &[linked(1)])),
        shelf.put("/dump", "<urn:s> <urn:p> '1' ."),
    );
    assert!(follow_fails(&user, &[&url, "--dump", &dump]).contains("1.ttl is missing"));
    shelf.put("/1.ttl", &changeset("a", "none", "1", "2"));
    follow(&user, &[]);
    assert_eq!(mirror(&user), lines("<urn:s> <urn:p> \"2\" ."));

    shelf.put("/feed", &feed("", &[linked(2), linked(1)]));
    for _ in 0..5 {
        follow_fails(&user, &[]);
    }
    assert!(
        follow(&user, &[])["warnings"]
            .to_string()
            .contains("left out")
    );
}
