//! A mirror through kills, on a schedule, on a stick and in a merged pile.

use std::collections::BTreeSet;
use std::time::Duration;

use rustix::process::Signal;

use super::{Shelf, entry, events, feed, follow, follow_fails, lines, mirror, reader};
use crate::server::{Response, Server};
use crate::user::{User, wait_until};

#[test]
fn however_often_a_pull_is_killed_each_change_counts_once() {
    const CHANGESETS: usize = 40;
    let (user, shelf, mut random) = (reader(), Shelf::new(), fastrand::Rng::with_seed(7));
    let state = |version: usize| -> String {
        (0..25)
            .map(|at| format!("<urn:{at}> <urn:version> \"{version}\" .\n"))
            .collect()
    };
    let (url, dump) = (
        shelf.put("/lastPublishedFile.txt", "2031-01-01-00-000000"),
        shelf.put("/all", &state(0)),
    );
    follow(
        &user,
        &[&url, "--dump", &dump, "--after", "2031-01-01-00-000000"],
    );
    for number in 1..=CHANGESETS {
        shelf.put(
            &format!("/2031/01/01/00/{number:06}.removed.nt.gz"),
            &state(number - 1),
        );
        shelf.put(
            &format!("/2031/01/01/00/{number:06}.added.nt.gz"),
            &state(number),
        );
    }
    shelf.put(
        "/lastPublishedFile.txt",
        &format!("2031-01-01-00-{CHANGESETS:06}"),
    );
    let mut versions = BTreeSet::new();
    while versions.last() != Some(&CHANGESETS) {
        let enough = shelf.server.log().len() + random.usize(3..14);
        let mut pull = user.start(&["links", "follow", "pile"]);
        while shelf.server.log().len() < enough && pull.child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(random.u64(100..3000)));
        }
        drop(pull);
        let held = mirror(&user);
        versions.insert(
            (0..=CHANGESETS)
                .find(|&version| held == lines(&state(version)))
                .expect("a whole state"),
        );
    }
    assert!(versions.len() > 3, "{versions:?}");
    follow(&user, &[]);
    let rows = user.rows(&["links", "events", "pile"]);
    let added: BTreeSet<_> = rows.iter().map(|row| row["added"].to_string()).collect();
    assert_eq!(
        (rows.len(), added.len()),
        (25 * CHANGESETS, 25 * CHANGESETS)
    );
}

#[test]
fn the_service_pulls_what_is_added_while_it_runs() {
    let (user, shelf) = (reader(), Shelf::new());
    let service = user.start(&["service", "pile"]);
    wait_until("the service has the pile", || {
        user.path("pile/service.lock").exists()
    });
    follow(
        &user,
        &[
            &shelf.put("/feed", &feed("", &[entry(1, "a", 1)])),
            "--every",
            "1s",
        ],
    );
    for id in 2..4 {
        shelf.put(
            "/feed",
            &feed("", &[entry(id, &id.to_string(), id), entry(1, "a", 1)]),
        );
        wait_until("the service has pulled", || {
            events(&user).contains(&format!("create http://a.test/{id}"))
        });
    }
    service.signal(Signal::TERM);
    assert!(service.finish().status.success());
}

#[test]
fn a_full_card_stops_a_pull_and_keeps_the_mirror() {
    let (user, shelf) = (reader(), Shelf::new());
    follow(&user, &[&shelf.put("/data", "<urn:a> <urn:p> <urn:b> .")]);
    shelf.put("/data", "<urn:a> <urn:p> <urn:c> .");
    user.write(
        "pile/haypile.toml",
        "delay_ms = 0\n[budget]\nmin_free_mb = 4000000000\n",
    );
    assert!(follow_fails(&user, &[]).contains("no room"));
    assert_eq!(mirror(&user), lines("<urn:a> <urn:p> <urn:b> ."));
}

#[test]
fn the_mirror_travels_with_its_cursor_and_without_its_token() {
    const TOKEN: &str = "a-token-that-stays-at-home";
    let (user, shelf, site) = (
        User::new(),
        Shelf::new(),
        Server::start(|_| Response::html("<p>Hello")),
    );
    user.crawl_all(&site.url("/"), &[]);
    user.write("token", TOKEN);
    follow(
        &user,
        &[
            &shelf.put("/feed", &feed("", &[entry(1, "a", 1)])),
            "--token-file",
            "token",
        ],
    );
    let sent = "<urn:a> <urn:b> <urn:c> .\n";
    let received = haypile::links::exchange::received::Received::open(
        &haypile::storage::Disk::new(user.path("pile")),
    );
    received
        .unwrap()
        .take(
            "s",
            haypile::links::exchange::received::Mode::Add,
            sent.as_bytes(),
        )
        .unwrap();
    std::fs::create_dir(user.path("stick")).unwrap();
    user.run(&["sync", "pile", "stick"]);
    let mut waiting = vec![user.path("stick")];
    while let Some(path) = waiting.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => assert!(
                !String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains(TOKEN),
                "{path:?}"
            ),
        }
    }

    let (desk, stick) = (User::new(), user.path("stick"));
    desk.run(&["merge", "pile", stick.to_str().unwrap()]);
    assert_eq!(mirror(&desk), mirror(&user));
    assert_eq!(desk.run(&["links", "received", "pile", "--rdf"]), sent);
    shelf.put("/feed", &feed("", &[entry(2, "b", 2), entry(1, "a", 1)]));
    follow(&desk, &[]);
    desk.run(&["merge", "pile", stick.to_str().unwrap()]);
    assert_eq!(
        (events(&desk), super::titles(&desk).len()),
        (vec!["create http://a.test/b".into()], 2)
    );

    desk.run(&["verify", "pile"]);
    let path = desk.path("pile/links/mirror.sqlite");
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[4096..].fill(0xFF);
    std::fs::write(&path, bytes).unwrap();
    let verdict = desk.start(&["verify", "pile"]).finish();
    assert!(
        !verdict.status.success()
            && String::from_utf8_lossy(&verdict.stdout).contains("mirror.sqlite")
    );
    desk.run(&["verify", "pile", "--repair"]);
    desk.run(&["merge", "pile", stick.to_str().unwrap()]);
    assert_eq!(mirror(&desk), mirror(&user));
}
