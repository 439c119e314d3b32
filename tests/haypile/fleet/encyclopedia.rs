//! Three boards on a web of real encyclopedia articles, which is not in this repository.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use super::redis::Redis;
use super::through_server::{BOARDS, finish_all};
use super::{crawl, stored};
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

#[test]
#[ignore = "needs redis-server, and the test web in HAYPILE_TEST_WEB"]
fn three_shards_fetch_every_article_once() {
    let folder =
        std::env::var("HAYPILE_TEST_WEB").expect("HAYPILE_TEST_WEB names the folder of web.py");
    let (user, redis) = (User::new(), Redis::start());
    let mut command = Command::new("python3");
    let _web = Running::new(
        command
            .args(["-B", "-c", SERVE, &folder])
            .current_dir(user.path("")),
    );
    let log = || fs::read_to_string(user.path("requests")).unwrap_or_default();
    wait_until("the web is served", || log().contains('\n'));
    let (seed, address) = (log().trim().to_owned(), redis.url());
    // Scoring would take most of the time, and decide nothing.
    let options = ["--seed", &seed, "--keep", "all", "--fleet", &address];
    let boards = BOARDS.map(|(pile, name)| user.start(&crawl(pile, name, &options)));
    wait_until("a third is fetched", || log().lines().count() > PAGES / 3);
    wait_until("most is fetched", || log().lines().count() > PAGES / 3 * 2);
    finish_all(boards);

    user.run(&["merge", "whole", "a", "b", "c"]);
    user.run(&["verify", "whole"]);
    assert_eq!(stored(&user, "whole").len(), PAGES);
    let mut counts = BTreeMap::<String, u32>::new();
    for url in log().lines().skip(1) {
        *counts.entry(url.to_owned()).or_default() += 1;
    }
    assert_eq!(counts.len(), PAGES);
    counts.retain(|_, count| *count > 1);
    assert_eq!(counts, BTreeMap::new());
}
