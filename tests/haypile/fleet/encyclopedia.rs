//! Three boards on a web of real encyclopedia articles, which is not in this repository.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use super::redis::Redis;
use super::through_server::{BOARDS, finish_all};
use super::{crawl, shard, stored};
use crate::user::{Running, User, wait_until};

/// The articles that can be reached from the one on birds.
const PAGES: usize = 4055;
/// Serves with `web.py`, and writes down the starting point and then every article that is asked for.
const SERVE: &str = r#"
import sys, threading
sys.path.insert(0, sys.argv[1])
from web import Web
out = open("requests", "w", buffering=1)
class Log(list):
    def append(self, entry):
        if entry[2].startswith("/wiki/") and entry[3] == 200:
            print(f"http://{entry[1]}:{web.port}{entry[2]}", file=out)
web = Web()
web.log = Log()
print(web.url("Bird"), file=out)
threading.Event().wait()
"#;

/// Crawls it all, with `meddle` called once a third is fetched. Gives the URLs that were asked for twice.
fn repeats(meddle: impl FnOnce(&User, &mut Redis, Running) -> Running) -> Vec<String> {
    let folder =
        std::env::var("HAYPILE_TEST_WEB").expect("HAYPILE_TEST_WEB names the folder of web.py");
    let (user, mut redis) = (User::new(), Redis::start());
    let mut command = Command::new("python3");
    let _web = Running::new(
        command
            .args(["-B", "-c", SERVE, &folder])
            .current_dir(user.path("")),
    );
    let log = || fs::read_to_string(user.path("requests")).unwrap_or_default();
    wait_until("the web is served", || log().contains('\n'));
    let (example, address) = (log().trim().to_owned(), redis.url());
    let options = ["--example", &example, "--keep", "all", "--fleet", &address];
    let [a, b, c] = BOARDS.map(|(pile, name)| user.start(&crawl(pile, name, &options)));
    wait_until("a third is fetched", || log().lines().count() > PAGES / 3);
    let b = meddle(&user, &mut redis, b);
    wait_until("most is fetched", || log().lines().count() > PAGES / 3 * 2);
    finish_all([a, b, c]);

    user.run(&["merge", "whole", "a", "b", "c"]);
    user.run(&["verify", "whole"]);
    assert_eq!(stored(&user, "whole").len(), PAGES);
    let mut counts = BTreeMap::<String, u32>::new();
    for url in log().lines().skip(1) {
        *counts.entry(url.to_owned()).or_default() += 1;
    }
    assert_eq!(counts.len(), PAGES);
    counts.retain(|_, count| *count > 1);
    counts.into_keys().collect()
}

#[test]
#[ignore = "needs redis-server, and the test web in HAYPILE_TEST_WEB"]
fn three_shards_fetch_every_article_once() {
    assert_eq!(repeats(|_, _, board| board), [""; 0]);
}

#[test]
#[ignore = "needs redis-server, and the test web in HAYPILE_TEST_WEB"]
fn a_killed_board_and_server_repeat_only_the_requests_in_flight() {
    let repeated = repeats(|user, redis, board| {
        drop(board);
        redis.kill();
        let board = user.start(&["crawl", "b"]);
        redis.restart();
        board
    });
    assert!(
        repeated.len() <= 16 && repeated.iter().all(|url| shard("2/3").owns(url)),
        "{repeated:?}"
    );
}
