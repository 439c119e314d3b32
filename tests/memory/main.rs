//! Crawls under a counting allocator. It counts each thread apart, so the servers do not disturb it.

mod allocator;
#[path = "../haypile/server.rs"]
mod server;
#[path = "../haypile/texts.rs"]
mod texts;

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use haypile::learning::{Budget, Learner};
use haypile::page::{Sink, Zone};
use haypile::pile::{Skip, Tally, View};
use haypile::storage::{Disk, Folder};
use server::{Authority, Request, Response, Server};
use texts::{BIRDS, links, number_in, prose};

const MIB: usize = 1 << 20;

/// Runs a crawl in this thread, and gives its peak heap and its totals.
fn crawl(pile: &Path, options: &[&str]) -> (usize, Tally) {
    let words = [
        &["crawl", pile.to_str().unwrap(), "--delay-ms", "0"],
        options,
    ]
    .concat();
    let peak = allocator::peak_during(|| assert_eq!(haypile::cli::run(&words), ExitCode::SUCCESS));
    (
        peak,
        View::open(&Folder::new(Disk::new(pile)))
            .unwrap()
            .unwrap()
            .commit
            .tally,
    )
}

/// Sixteen hosts on which `/n/K` links to `/n/FK+1` … `/n/FK+F` for a `fan` of F, as far as `last`.
fn wide_web(fan: u64, last: u64, padding: usize, authority: Option<&Authority>) -> Vec<Server> {
    let hosts = Arc::new(OnceLock::<Vec<String>>::new());
    let start = |index| {
        let (hosts, address) = (Arc::clone(&hosts), format!("127.0.3.{index}"));
        let answer = move |request: &Request| {
            let Some(number) = number_in(&request.path) else {
                return Response::status(404);
            };
            let url = |k: u64| {
                format!(
                    "{}/n{}/{k}",
                    hosts.wait()[k as usize % 16],
                    "x".repeat(padding)
                )
            };
            // Far down an endless path, the numbers wrap round.
            let first = number % (1 << 50) * fan + 1;
            let children = (first..=last.min(first + fan - 1)).map(url);
            Response::html(format!(
                "<title>{number}</title><p>{}<p>{}",
                prose(BIRDS, number, 60),
                links(children)
            ))
        };
        match authority {
            Some(authority) => Server::start_tls(&address, authority.certify(&[&address]), answer),
            None => Server::start_on(&address, answer),
        }
    };
    let servers: Vec<_> = (1..=16).map(start).collect();
    hosts
        .set(servers.iter().map(|server| server.url("")).collect())
        .unwrap();
    servers
}

#[test]
fn the_heap_stays_within_its_budget_and_does_not_grow_with_the_crawl() {
    let (web, scratch) = (
        wide_web(50, u64::MAX, 0, None),
        tempfile::tempdir().unwrap(),
    );
    let options = [
        "--example",
        &web[0].url("/n/0"),
        "--keep",
        "all",
        "--memory-mb",
        "4",
        "--max-pages",
    ];
    let (short, _) = crawl(
        &scratch.path().join("short"),
        &[&options[..], &["400"]].concat(),
    );
    let (long, tally) = crawl(
        &scratch.path().join("long"),
        &[&options[..], &["4000"]].concat(),
    );
    assert_eq!(tally.stored, 4000);
    assert!(
        long < 4 * MIB && long < short + short / 20,
        "{short} bytes, then {long}"
    );
}

#[test]
fn a_shard_keeps_to_the_same_budget() {
    let (web, scratch) = (
        wide_web(50, u64::MAX, 0, None),
        tempfile::tempdir().unwrap(),
    );
    let seed = web[0].url("/n/0");
    let owner = "1/3"
        .parse::<haypile::frontier::Shard>()
        .unwrap()
        .owner(&seed);
    let shard = format!("{owner}/3");
    let options = [
        "--example",
        &seed,
        "--shard",
        &shard,
        "--memory-mb",
        "4",
        "--keep",
        "all",
        "--max-pages",
        "1000",
    ];
    let (peak, tally) = crawl(&scratch.path().join("pile"), &options);
    assert_eq!(tally.stored, 1000);
    assert!(peak < 4 * MIB, "{peak} bytes");
}

#[test]
fn the_default_budget_holds_sixteen_tls_connections_and_the_largest_topic() {
    let (authority, scratch) = (Authority::new(), tempfile::tempdir().unwrap());
    let web = wide_web(50, u64::MAX, 0, Some(&authority));
    let path = |name: &str| scratch.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("ours.pem"), authority.pem()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..60_000)
        .map(|_| (0..8).map(|_| random.lowercase()).collect())
        .collect();
    let book = |number: u64| {
        let name = path(&format!("{number}.html"));
        std::fs::write(&name, prose(&words.join(" "), number, 100_000)).unwrap();
        name
    };
    let (one, two, roots, seed) = (book(1), book(2), path("ours.pem"), web[0].url("/n/0"));
    let options = [
        "--example",
        &one,
        &two,
        "--seed",
        &seed,
        "--ca-file",
        &roots,
        "--keep",
        "all",
        "--max-pages",
        "600",
    ];
    let (peak, tally) = crawl(&scratch.path().join("pile"), &options);
    assert_eq!(tally.stored, 600);
    assert!(peak < 8 * MIB, "{peak}");
    let (peak, _) = crawl(
        &scratch.path().join("small"),
        &[&options[..], &["--memory-mb", "4"]].concat(),
    );
    assert!(peak < 4 * MIB, "{peak}");
}

#[test]
fn no_page_is_skipped_or_fetched_twice_because_memory_is_small() {
    for strategy in ["best", "breadth", "depth"] {
        // Long URLs fill the frontier's memory with a few hundred links.
        let (web, scratch) = (wide_web(500, 1499, 900, None), tempfile::tempdir().unwrap());
        let options = [
            "--example",
            &web[0].url("/n/0"),
            "--keep",
            "all",
            "--memory-mb",
            "4",
            "--strategy",
            strategy,
        ];
        crawl(
            scratch.path(),
            &[&options[..], &["--max-pages", "100"]].concat(),
        );
        assert!(
            View::open(&Folder::new(Disk::new(scratch.path())))
                .unwrap()
                .unwrap()
                .commit
                .more_waiting
        );
        let (_, tally) = crawl(scratch.path(), &[]);
        let asked: Vec<_> = web
            .iter()
            .flat_map(Server::paths)
            .filter_map(|path| number_in(&path))
            .collect();
        assert_eq!(
            (
                tally.stored,
                asked.len(),
                HashSet::<u64>::from_iter(asked).len()
            ),
            (1500, 1500, 1500),
            "{strategy}"
        );
    }
}

#[test]
fn a_full_backlog_drops_links_and_counts_them() {
    let server = Server::start(|request| {
        let mut random = fastrand::Rng::with_seed(number_in(&request.path).unwrap_or(0));
        let link = |_| {
            format!(
                "/{}/{}",
                (0..200).map(|_| random.alphanumeric()).collect::<String>(),
                random.u64(..)
            )
        };
        let links = links((0..100).map(link));
        Response::html(format!(
            "<p>{}<p>{links}",
            prose(BIRDS, random.u64(..), 600)
        ))
    });
    let scratch = tempfile::tempdir().unwrap();
    std::fs::write(scratch.path().join("haypile.toml"), "backlog_mb = 1").unwrap();
    let (_, tally) = crawl(
        scratch.path(),
        &[
            "--seed",
            &server.url("/0"),
            "--keep",
            "all",
            "--max-pages",
            "200",
        ],
    );
    assert!(
        (10_000..20_000).contains(&tally.skips[&Skip::BacklogFull]),
        "{tally:?}"
    );
    assert!(
        std::fs::metadata(scratch.path().join("state/backlog"))
            .unwrap()
            .len()
            <= MIB as u64
    );
}

#[test]
fn a_topic_is_learned_in_a_small_heap_however_much_the_examples_say() {
    let novel = |number: usize| format!("The w{number:x}ing of a{number:x}s, such as birds. ");
    let terse = |number: usize| format!("ab cd {} ", ["e", "f.", "g"][number % 3]);
    let chinese = |number: usize| {
        let letter = |step| char::from_u32(0x4E00 + (number * step % 20_000) as u32);
        [7, 11, 13]
            .into_iter()
            .filter_map(letter)
            .chain(['的'])
            .collect()
    };
    for sentence in [novel, terse, chinese] {
        for (examples, sentences) in [(2, 8_000), (200, 100)] {
            let peak = allocator::peak_during(|| {
                let mut learner = Learner::new(Budget::CRAWL);
                for example in 0..examples {
                    let mut document = learner.document("", true);
                    for number in example * sentences..(example + 1) * sentences {
                        document.text(&sentence(number), Zone::Body);
                    }
                }
                learner.topic(false).unwrap();
            });
            assert!(
                peak < 2_500_000,
                "{peak} for {examples} like {}",
                sentence(1)
            );
        }
    }
}
