//! One node publishes, and another follows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use haypile::links::{Change, Event, add_events};
use haypile::storage::Disk;

use super::{events, follow, follow_fails, lines, mirror, reader, titles};
use crate::browser::visitor::Served;
use crate::server::{Response, Server};
use crate::user::User;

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
        let file = std::fs::File::open(self.user.path("pile/published/dump.nt.gz")).unwrap();
        lines(&std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap())
    }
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
