//! Several boards on one harvest. This file has the web that they crawl.

mod encyclopedia;
mod redis;
mod through_server;
mod through_sticks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use haypile::frontier::Shard;

use crate::server::{Response, Server};
use crate::texts::{BIRDS, article, links, number_in};
use crate::user::{User, wait_until};

const HOSTS: u64 = 12;

/// Pages on birds, each reached from one other, on hosts that fall to every board.
struct Web {
    servers: Vec<Server>,
    pages: u64,
    /// Pages past so many are held back.
    allowance: Arc<AtomicUsize>,
}

impl Web {
    fn new(pages: u64) -> Self {
        let roots = Arc::new(OnceLock::<Vec<String>>::new());
        let allowance = Arc::new(AtomicUsize::new(usize::MAX));
        let asked = Arc::new(AtomicUsize::new(0));
        let serve = |host| {
            let (roots, allowance, asked) = (roots.clone(), allowance.clone(), asked.clone());
            Server::start_on(&format!("127.0.2.{}", host + 1), move |request| {
                let roots = roots.get().unwrap();
                let url = |page| format!("{}/page/{page}", roots[(page % HOSTS) as usize]);
                match number_in(&request.path) {
                    Some(page) if request.path.starts_with("/to/") => {
                        Response::redirect(301, url(page))
                    }
                    Some(page) => {
                        let place = asked.fetch_add(1, SeqCst);
                        while place >= allowance.load(SeqCst) {
                            std::thread::sleep(Duration::from_millis(10));
                        }
                        let children = (3 * page + 1..=3 * page + 3).filter(|&it| it < pages);
                        let targets = children.chain([0, page / 2]).map(url);
                        Response::html(article(BIRDS, page, &links(targets)))
                    }
                    None => Response::status(404),
                }
            })
        };
        let servers: Vec<_> = (0..HOSTS).map(serve).collect();
        let addresses = servers.iter().map(|server| server.url("")).collect();
        roots.set(addresses).unwrap();
        Self {
            servers,
            pages,
            allowance,
        }
    }

    fn url(&self, page: u64) -> String {
        self.servers[(page % HOSTS) as usize].url(&format!("/page/{page}"))
    }

    fn allow(&self, requests: usize) {
        self.allowance.store(requests, SeqCst);
    }

    /// How often each page has been asked for.
    fn requests(&self) -> BTreeMap<u64, usize> {
        let mut counts = BTreeMap::new();
        let paths = self.servers.iter().flat_map(Server::paths);
        for path in paths.filter(|path| path.starts_with("/page/")) {
            *counts.entry(number_in(&path).unwrap()).or_default() += 1;
        }
        counts
    }

    fn wait_for(&self, pages: usize) {
        wait_until("enough pages are asked for", || {
            self.requests().len() >= pages
        });
    }

    fn assert_fetched_once(&self) {
        let once: BTreeMap<_, _> = (0..self.pages).map(|page| (page, 1)).collect();
        assert_eq!(self.requests(), once);
    }

    /// Merges piles, and checks that the result is sound and has every page.
    fn assert_merges_whole(&self, user: &User, sources: &[&str]) {
        user.run(&[&["merge", "whole"], sources].concat());
        user.run(&["verify", "whole"]);
        let pages: BTreeSet<_> = (0..self.pages).map(|page| self.url(page)).collect();
        assert_eq!(stored(user, "whole"), pages);
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.allow(usize::MAX);
    }
}

fn shard(name: &str) -> Shard {
    name.parse().unwrap()
}

fn stored(user: &User, pile: &str) -> BTreeSet<String> {
    let rows = user.rows(&["list", pile]);
    let url = |row: &serde_json::Value| row["url"].as_str().unwrap().to_owned();
    rows.iter().map(url).collect()
}

/// The words that make `pile` a shard.
fn crawl<'a>(pile: &'a str, shard: &'a str, options: &[&'a str]) -> Vec<&'a str> {
    [
        &["crawl", pile, "--delay-ms", "0", "--shard", shard],
        options,
    ]
    .concat()
}

/// Whether any file under a folder has this text.
fn mentions(folder: &std::path::Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().any(|entry| {
        let path = entry.unwrap().path();
        match path.is_dir() {
            true => mentions(&path, text),
            false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
        }
    })
}
