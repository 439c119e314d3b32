//! Boards that hand links over through a real server.

use std::fs;

use rustix::process::Signal;

use super::redis::Redis;
use super::{Web, crawl, mentions, shard, stored};
use crate::browser::visitor::Served;
use crate::user::{Running, User, wait_until};

pub const BOARDS: [(&str, &str); 3] = [("a", "1/3"), ("b", "2/3"), ("c", "3/3")];

pub fn finish_all(boards: impl IntoIterator<Item = Running>) {
    for board in boards {
        finish(board);
    }
}

/// What a board has said, which must exit 0.
fn finish(board: Running) -> String {
    let output = board.finish();
    let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

fn start_all(user: &User, options: &[&str]) -> [Running; 3] {
    BOARDS.map(|(pile, shard)| user.start(&crawl(pile, shard, options)))
}

fn wait_for_lease(redis: &Redis, board: u16) {
    let key = format!("haypile:lease:{board}");
    wait_until("the board has joined", || {
        redis.ask(&["EXISTS", &key]) == "1"
    });
}

#[test]
#[ignore = "needs redis-server"]
fn boards_start_in_any_order_and_end_together() {
    let (user, web, redis) = (User::new(), Web::new(300), Redis::start());
    let (example, address) = (web.url(0), redis.url());
    let options = ["--example", &example, "--fleet", &address];
    // The board that has the example comes last, when the others have long had nothing to do.
    let mut order = BOARDS;
    order.sort_by_key(|(_, name)| shard(name).owns(&example));
    let [first, second, last] = order.map(|(pile, name)| crawl(pile, name, &options));
    let early = [user.start(&first), user.start(&second)];
    let states = || {
        let status = user.rows(&["status", order[0].0]).remove(0);
        let boards = status["fleet"]["boards"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        let mut states: Vec<_> = boards.iter().map(|it| it["state"].to_string()).collect();
        states.sort();
        states.concat()
    };
    wait_for_lease(&redis, shard(order[0].1).number());
    wait_until("two boards wait for the third", || {
        states() == r#""awaiting_boards""awaiting_boards""not_heard_from""#
    });
    let threads = fs::read_dir(format!("/proc/{}/task", early[0].child.id())).unwrap();
    assert_eq!(threads.count(), 1);
    user.run(&last);
    for board in early {
        assert!(finish(board).contains("out of links"));
    }

    web.assert_fetched_once();
    web.assert_merges_whole(&user, &["a", "b", "c"]);
    let topic = |pile| fs::read(user.path(&format!("{pile}/topic.ontology"))).unwrap();
    assert!(topic("a") == topic("b") && topic("a") == topic("c"));
    assert_eq!(user.rows(&["status", "b"])[0]["fleet"]["stored"], 300);
    fs::rename(user.path("c"), user.path("pile")).unwrap();
    let served = Served::start(&user, &[]);
    wait_until("the browser shows the fleet", || {
        let page = served.ask("GET /status", &[], "").body;
        page.contains("This board is shard 3/3; the others from redis://")
            && page.matches("<td>out of links</td>").count() == 3
            && page.contains(">All</th><td class=\"number\">300</td>")
    });
    for board in 1..=3 {
        // At most the entry that woke it is left.
        let entries = redis.ask(&["XLEN", &format!("haypile:mail:{board}")]);
        assert!(entries.parse::<u32>().unwrap() <= 1);
    }
    // Alone again, a board knows that the fleet is dry, whether or not the server does.
    user.run(&["crawl", "a"]);
    redis.ask(&["FLUSHALL"]);
    user.run(&["crawl", "b"]);
    web.assert_fetched_once();
}

#[test]
#[ignore = "needs redis-server"]
fn killing_a_board_and_the_server_loses_no_page() {
    let (user, web, mut redis) = (User::new(), Web::new(600), Redis::start());
    let (example, address) = (web.url(0), redis.url());
    web.allow(100);
    let [a, b, c] = start_all(&user, &["--example", &example, "--fleet", &address]);
    web.wait_for(100);
    drop(b);
    redis.kill();
    // The others go on with the links that they have.
    let before = web.requests().len();
    web.allow(250);
    web.wait_for(before + 1);
    let b = user.start(&["crawl", "b"]);
    redis.restart();
    web.wait_for(250);
    // This time the server comes back with a state from long before.
    redis.ask(&["SAVE"]);
    web.allow(400);
    web.wait_for(400);
    redis.kill();
    redis.restart();
    web.allow(500);
    web.wait_for(500);
    redis.ask(&["FLUSHALL"]);
    web.allow(usize::MAX);
    finish_all([a, b, c]);

    web.assert_merges_whole(&user, &["a", "b", "c"]);
    // Only the killed board's requests in flight, one to a host, are made again.
    let mut repeated = web.requests();
    repeated.retain(|_, count| *count > 1);
    let is_its_own = |&page: &u64| shard("2/3").owns(&web.url(page));
    assert!(repeated.keys().all(is_its_own), "{repeated:?}");
    assert!(repeated.len() <= web.servers.len(), "{repeated:?}");
}

/// Starts the board that has a web's only page, which is held back, and one that has nothing to do.
/// Gives them, and the second one's number, once the two have no more to say to each other.
fn busy_and_idle(user: &User, web: &Web, redis: &Redis, limits: [&str; 2]) -> ([Running; 2], u16) {
    let (seed, address) = (web.url(0), redis.url());
    let busy = shard("1/2").owner(&seed);
    let idle = 3 - busy;
    let start = |pile, number, limit, seeds: &[&str]| {
        let name = format!("{number}/2");
        let options = ["--keep", "all", "--fleet", &address, "--max-pages", limit];
        user.start(&crawl(pile, &name, &[&options, seeds].concat()))
    };
    let mut roots = web.servers.iter().map(|server| server.url("/none"));
    let own = roots.find(|url| shard("1/2").owner(url) == idle).unwrap();
    web.allow(0);
    let first = start("a", busy, limits[0], &["--seed", &seed]);
    wait_for_lease(redis, busy);
    let second = start("b", idle, limits[1], &["--seed", &own]);
    let is_idle = || redis.ask(&["SISMEMBER", "haypile:idle", &idle.to_string()]) == "1";
    wait_until("the greetings are over", || {
        is_idle() && redis.ask(&["XLEN", &format!("haypile:mail:{busy}")]) == "0" && is_idle()
    });
    ([first, second], idle)
}

#[test]
#[ignore = "needs redis-server"]
fn a_restart_just_as_the_fleet_ends_leaves_no_board_waiting() {
    let (user, web, mut redis) = (User::new(), Web::new(1), Redis::start());
    let ([first, second], idle) = busy_and_idle(&user, &web, &redis, ["9", "9"]);
    second.signal(Signal::STOP);
    redis.ask(&["PERSIST", &format!("haypile:lease:{idle}")]);
    web.allow(usize::MAX);
    wait_until("only the first knows that the fleet is dry", || {
        redis.ask(&["SCARD", "haypile:told"]) == "1"
    });
    redis.kill();
    second.signal(Signal::CONT);
    redis.restart();
    for board in [first, second] {
        assert!(finish(board).contains("out of links"));
    }
    web.assert_fetched_once();
}

#[test]
#[ignore = "needs redis-server"]
fn a_run_with_a_limit_ends_though_the_server_forgets_who_has_reached_theirs() {
    let (user, web, mut redis) = (User::new(), Web::new(1), Redis::start());
    let ([first, second], _) = busy_and_idle(&user, &web, &redis, ["1", "9"]);
    second.signal(Signal::STOP);
    web.allow(usize::MAX);
    assert!(finish(first).contains("--max-pages"));
    redis.kill();
    second.signal(Signal::CONT);
    redis.restart();
    assert!(finish(second).contains("Waiting for the other boards"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_dead_boards_shard_is_taken_over_from_its_last_sync() {
    let (user, web, redis) = (User::new(), Web::new(600), Redis::start());
    let (example, address) = (web.url(0), redis.url());
    fs::create_dir(user.path("stick")).unwrap();
    web.allow(100);
    let [a, b, c] = start_all(&user, &["--example", &example, "--fleet", &address]);
    web.wait_for(100);
    user.run(&["sync", "b", "stick"]);
    web.allow(500);
    web.wait_for(500);
    drop(b);
    web.allow(usize::MAX);
    user.run(&["merge", "spare", "stick"]);
    let spare = user.start(&crawl("spare", "2/3", &["--fleet", &address]));
    finish_all([a, spare, c]);
    web.assert_merges_whole(&user, &["a", "spare", "c"]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_rival_another_topic_and_another_count_are_refused() {
    let (user, web, redis) = (User::new(), Web::new(40), Redis::start());
    let (seed, address) = (web.url(0), redis.url());
    let words = |pile, name, term| {
        crawl(
            pile,
            name,
            &["--term", term, "--seed", &seed, "--fleet", &address],
        )
    };
    let first = user.start(&words("a", "1/2", "bird"));
    wait_for_lease(&redis, 1);
    for (words, complaint) in [
        (
            words("x", "1/2", "bird"),
            "another board is at work as shard 1/2",
        ),
        (words("y", "2/2", "bread"), "it has another topic"),
        (words("b", "2/3", "bird"), "it has 2 shards"),
    ] {
        assert!(user.fail(&words).contains(complaint), "{complaint}");
    }
    user.run(&words("b", "2/2", "bird"));
    finish(first);
    web.assert_fetched_once();

    // A fleet that has ended leaves the server to the next.
    user.run(&words("z", "1/1", "bread"));
}

#[test]
#[ignore = "needs redis-server"]
fn runs_with_a_page_limit_end_and_the_count_changes_through_a_merge() {
    let (user, web, redis) = (User::new(), Web::new(200), Redis::start());
    let (example, address) = (web.url(0), redis.url());
    let limited = |pile, name, pages| {
        let options = [
            "--example",
            &example,
            "--fleet",
            &address,
            "--max-pages",
            pages,
        ];
        user.start(&crawl(pile, name, &options))
    };
    // The second runs out of links, since the first stops early.
    finish_all([limited("x", "1/2", "10"), limited("y", "2/2", "1000")]);
    assert_eq!(stored(&user, "x").len(), 10);
    for (pile, _) in BOARDS {
        user.run(&["merge", pile, "x", "y"]);
    }
    finish_all(start_all(&user, &["--fleet", &address]));
    web.assert_fetched_once();
    web.assert_merges_whole(&user, &["a", "b", "c"]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_board_whose_only_site_is_down_does_not_keep_the_fleet_from_ending() {
    let (user, mut web, redis) = (User::new(), Web::new(2), Redis::start());
    let owner = |page| shard("1/2").owner(&web.url(page));
    let dead = (2..12).find(|&page| owner(page) != owner(0)).unwrap();
    let (live_seed, dead_seed, address) = (web.url(0), web.url(dead), redis.url());
    web.servers[dead as usize].stop();
    let options = [
        "--keep",
        "all",
        "--max-depth",
        "0",
        "--seed",
        &live_seed,
        "--seed",
        &dead_seed,
        "--fleet",
        &address,
    ];
    finish_all(
        [("a", "1/2"), ("b", "2/2")].map(|(pile, name)| user.start(&crawl(pile, name, &options))),
    );
    assert_eq!(web.requests().len(), 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_that_hangs_holds_up_neither_the_crawl_nor_a_stop() {
    let (user, web, redis) = (User::new(), Web::new(200), Redis::start());
    let (seed, address) = (web.url(0), redis.url());
    web.allow(5);
    let board = user.start(&crawl(
        "a",
        "1/1",
        &["--keep", "all", "--seed", &seed, "--fleet", &address],
    ));
    web.wait_for(5);
    redis.ask(&["CLIENT", "PAUSE", "600000"]);
    web.allow(usize::MAX);
    web.wait_for(200);
    board.signal(Signal::TERM);
    assert!(finish(board).contains("Stopped"));
}

#[test]
#[ignore = "needs redis-server"]
fn tls_and_a_password_are_checked_and_the_password_is_kept_nowhere() {
    let (user, web) = (User::new(), Web::new(40));
    let (redis, certificate) = Redis::start_secure("open@sesame");
    user.write("hub.pem", certificate);
    let address = |login| format!("rediss://{login}{}/3", redis.address);
    let (bare, wrong, right) = (address(""), address(":sesame@"), address(":open%40sesame@"));
    let seed = web.url(0);
    let words = |pile, name, address| {
        crawl(
            pile,
            name,
            &["--keep", "all", "--seed", &seed, "--fleet", address],
        )
    };
    let trusting =
        |pile, name, address| [words(pile, name, address), vec!["--ca-file", "hub.pem"]].concat();
    let mut said = user.fail(&words("a", "1/2", &right));
    assert!(said.contains("not a trusted authority"), "{said}");
    said += &user.fail(&trusting("a", "1/2", &wrong));
    assert!(
        said.contains("does not accept the name and password"),
        "{said}"
    );
    // A password in the environment goes only to the server that it is for.
    let mut command = user.command(&trusting("b", "2/2", &bare));
    let elsewhere =
        Running::new(command.env("HAYPILE_FLEET", "rediss://:open%40sesame@127.0.4.250"));
    assert!(String::from_utf8_lossy(&elsewhere.finish().stderr).contains("it wants a password"));
    assert!(web.requests().is_empty());

    let second = Running::new(command.env("HAYPILE_FLEET", &right));
    said += &finish(user.start(&trusting("a", "1/2", &right)));
    said += &finish(second);
    web.assert_fetched_once();
    said += &finish(Running::new(
        user.command(&["status", "a"]).env("HAYPILE_FLEET", &right),
    ));
    assert!(said.contains("Fleet         40 pages read"), "{said}");
    assert!(!said.contains("sesame") && !mentions(&user.path(""), "sesame"));
}
