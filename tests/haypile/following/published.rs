//! One node publishes, and another follows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use haypile::links::{Change, Event, add_events};
use haypile::storage::Disk;
use rustix::process::Signal;

use super::{events, follow, follow_fails, lines, mirror, reader, titles};
use crate::browser::visitor::Served;
use crate::server::{Response, Server};
use crate::user::{User, wait_until};
use crate::watched::{Site, check, page};

struct Publisher {
    user: User,
    site: Server,
    pages: Arc<AtomicU32>,
}

impl Publisher {
    fn new() -> Self {
        let site = Server::start(|request| {
            let seed = xxhash_rust::xxh3::xxh3_64(request.path.as_bytes());
            let words: String = (1..40_u64)
                .map(|at| format!("w{:x} ", seed.wrapping_mul(at) >> 40))
                .collect();
            Response::html(format!(
                "<title>Page \"{}\" 宣纸</title><meta name=description content='{words}'><p>{words}",
                request.path
            ))
        });
        let publisher = Self {
            user: User::new(),
            site,
            pages: Arc::default(),
        };
        publisher.add_page();
        publisher
    }

    /// Gives the new page's URL.
    fn add_page(&self) -> String {
        let url = self
            .site
            .url(&format!("/{}", self.pages.fetch_add(1, SeqCst)));
        self.user.crawl_all(&url, &[]);
        self.publish(&[]);
        url
    }

    fn publish(&self, options: &[&str]) {
        self.user.run(
            &[
                &["links", "publish", "pile", "--email", "desk@a.test"],
                options,
            ]
            .concat(),
        );
    }

    fn announce_move(&self, from: &str, to: &str) {
        let event = Event::new(1_900_000_000, Change::Move, Some(from), Some(to));
        add_events(&Disk::new(self.user.path("pile")), [event]).unwrap();
        self.publish(&[]);
    }

    fn dump(&self) -> BTreeSet<String> {
        dump(&self.user)
    }
}

fn dump(user: &User) -> BTreeSet<String> {
    let file = std::fs::File::open(user.path("pile/published/dump.nt.gz")).unwrap();
    lines(&std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap())
}

/// A follower of the feed, one of the changesets, and a harvester.
fn followers(served: &Served) -> [User; 3] {
    ["/published/feed.atom", "/published/changesets", "/oai"].map(|path| {
        let user = reader();
        follow(&user, &[&served.url(path)]);
        user
    })
}

#[test]
fn by_every_way_in_the_mirror_equals_the_dump() {
    let publisher = Publisher::new();
    let served = Served::start(&publisher.user, &[]);
    let ways = [
        ("/", "feed"),
        ("/published/", "feed"),
        ("/published/feed.atom", "feed"),
        ("/published/changesets", "live"),
        ("/published/dump.nt.gz", "dump"),
    ];
    let followers = ways.map(|(path, kind)| {
        let user = reader();
        assert_eq!(follow(&user, &[&served.url(path)])["kind"], kind, "{path}");
        assert_eq!(mirror(&user), publisher.dump(), "{path}");
        user
    });
    let harvester = reader();
    follow(&harvester, &[&served.url("/oai")]);

    let (first, second) = (publisher.site.url("/0"), publisher.add_page());
    publisher.user.run(&["mark", "pile", &first, "irrelevant"]);
    publisher.publish(&[]);
    assert!(publisher.dump().iter().all(|line| !line.contains(&first)));
    for user in followers.iter().chain([&harvester]) {
        follow(user, &[]);
        let (found, expected) = (
            BTreeSet::from_iter(events(user)),
            [format!("create {second}"), format!("remove {first}")],
        );
        assert_eq!(found, BTreeSet::from(expected));
        assert_eq!(titles(user), [r#"Page \"/1\" 宣纸"#]);
    }
    followers
        .iter()
        .for_each(|user| assert_eq!(mirror(user), publisher.dump()));
}

#[test]
fn announced_moves_arrive_once_and_a_new_history_is_taken_up() {
    let (publisher, user) = (Publisher::new(), reader());
    publisher.announce_move("http://a.test/old", "http://a.test/new");
    let served = Served::start(
        &publisher.user,
        &["--token-file", "owner", "--peer-token-file", "peer"],
    );
    let (url, token) = (
        served.url("/published/feed.atom"),
        publisher.user.path("peer"),
    );
    assert!(follow_fails(&user, &[&url]).contains("--token-file"));
    follow(&user, &[&url, "--token-file", token.to_str().unwrap()]);
    publisher.announce_move("http://a.test/new", "http://a.test/newer");
    follow(&user, &[]);
    let moves = [
        "move http://a.test/old http://a.test/new",
        "move http://a.test/new http://a.test/newer",
    ];
    assert_eq!(events(&user), moves);
    user.write("notes.md", "[Terns](http://a.test/old)");
    user.run(&["links", "repair", "pile", "notes.md", "--apply"]);
    let notes = std::fs::read_to_string(user.path("notes.md")).unwrap();
    assert_eq!(notes, "[Terns](http://a.test/newer)");

    let page = publisher.add_page();
    publisher.publish(&["--restart"]);
    for options in [&[][..], &["--refresh"]] {
        follow(&user, options);
        assert_eq!(mirror(&user), publisher.dump());
        assert_eq!(
            events(&user),
            [moves[0], moves[1], &format!("create {page}")]
        );
    }
}

#[test]
fn what_a_check_finds_reaches_every_follower_once() {
    let (site, publisher) = Site::crawled(5);
    check(&publisher, &["--confirm-days", "1"]);
    publisher.run(&["links", "publish", "pile"]);
    let served = Served::start(&publisher, &[]);
    let [of_feed, of_changesets, harvester] = followers(&served);

    site.put("/p1", page(11));
    site.put("/q2", page(2));
    site.put("/q3", page(3));
    site.put("/new", page(77));
    for path in ["/p2", "/p3", "/p4"] {
        site.remove(path);
    }
    site.list_all();
    site.redirect("/p2", 301, "/q2");
    check(&publisher, &[]);
    let found = [
        "create /new",
        "move /p2 /q2",
        "move /p3 /q3",
        "remove /p4",
        "update /p1",
    ];
    assert_eq!(site.events(&publisher), found);
    publisher.run(&["links", "publish", "pile"]);

    let left = [0, 11, 2, 3, 5, 77].map(|number| format!("Leaflet {number}"));
    for user in [&of_feed, &of_changesets] {
        follow(user, &[]);
        assert_eq!(site.events(user), found);
        assert_eq!(mirror(user), dump(&publisher));
    }
    // OAI-PMH has no word for a move.
    follow(&harvester, &[]);
    let told = [
        "create /new",
        "create /q2",
        "create /q3",
        "remove /p2",
        "remove /p3",
        "remove /p4",
        "update /p1",
    ];
    assert_eq!(site.events(&harvester), told);
    assert_eq!(titles(&harvester), left);
    let headers = served.get("/oai?verb=ListIdentifiers&metadataPrefix=oai_dc");
    assert_eq!(headers.body.matches("status=\"deleted\"").count(), 3);
}

#[test]
fn the_service_publishes_what_its_check_finds() {
    let (site, user) = Site::crawled(2);
    user.run(&["links", "publish", "pile"]);
    site.put("/p1", page(11));
    // This leaves a check for the service to finish.
    check(&user, &["--max-pages", "0"]);
    let service = user.start(&["service", "pile"]);
    wait_until("the update is announced", || {
        let feed = std::fs::read_to_string(user.path("pile/published/feed.atom"));
        feed.unwrap().contains("1 watched link updated")
    });
    assert!(dump(&user).iter().any(|line| line.contains("Leaflet 11")));
    service.signal(Signal::TERM);
    assert!(service.finish().status.success());
}

#[test]
fn a_new_history_leaves_nothing_of_the_old_in_any_mirror() {
    let publisher = Publisher::new();
    let kept = publisher.add_page();
    let served = Served::start(&publisher.user, &[]);
    let (followers, first) = (followers(&served), publisher.site.url("/0"));
    publisher.user.run(&["mark", "pile", &first, "irrelevant"]);
    publisher.publish(&["--restart"]);
    for user in &followers {
        follow(user, &[]);
        assert_eq!(titles(user), [r#"Page \"/1\" 宣纸"#]);
        // To a harvester, the page that stays has a new record.
        let mut events = events(user);
        events.retain(|event| *event != format!("update {kept}"));
        assert_eq!(events, [format!("remove {first}")]);
    }
}

#[test]
fn a_changeset_that_is_still_being_uploaded_is_waited_for() {
    let publisher = Publisher::new();
    let served = Served::start(&publisher.user, &[]);
    let [of_feed, of_changesets, _] = followers(&served);
    publisher.add_page();
    let folder = publisher.user.path("pile/published/changesets");
    let name = std::fs::read_to_string(folder.join("lastPublishedFile.txt")).unwrap();
    let added = folder.join(name.trim().replace('-', "/") + ".added.nt.gz");
    publisher.add_page();
    std::fs::rename(&added, folder.join("aside")).unwrap();
    for user in [&of_feed, &of_changesets] {
        assert!(follow_fails(user, &[]).contains("is missing"));
    }
    std::fs::rename(folder.join("aside"), &added).unwrap();
    for user in [&of_feed, &of_changesets] {
        follow(user, &[]);
        assert_eq!(mirror(user), publisher.dump());
    }
}

#[test]
fn what_a_pile_follows_is_neither_published_nor_changes_its_records() {
    let (publisher, shelf) = (Publisher::new(), super::Shelf::new());
    let (user, before) = (&publisher.user, publisher.dump());
    let about_page = format!("<{}> <urn:p> 'private' .", publisher.site.url("/0"));
    follow(user, &[&shelf.put("/data", &about_page)]);
    shelf.put("/data", "<urn:other> <urn:q> <urn:secret> .");
    follow(user, &[]);
    assert_eq!(events(user).len(), 2);
    assert!(user.rows(&["links", "publish", "pile"]).is_empty());
    assert_eq!(publisher.dump(), before);
}
