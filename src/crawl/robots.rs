//! Fetches and remembers robots.txt, by RFC 9309 §2.3 and §2.4.

use std::io::{self, Read};
use std::time::Duration;

use foldhash::HashMap;
use url::Url;

use super::dispatch::{Errand, Flight, Job};
use super::hosts::{Host, Setback};
use super::replies::asked_pause;
use super::{Crawl, Scope};
use crate::frontier::Slot;
use crate::net::{Ending, Head, Inflater, Reply};
use crate::pile::{Skip, UrlKey, host_and_port};
use crate::site::{AGENT, Robots};

/// The RFC asks for at least 500 KiB.
pub const MAX_ROBOTS_BYTES: u64 = 512 * 1024;
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_HOPS: u8 = 5;
const ENTRY_BYTES: usize = 3 * size_of::<(UrlKey, Cached)>();
/// A longer `Crawl-delay` is observed between pages, but not before the first.
const LONGEST_FIRST_DELAY: Duration = Duration::from_secs(60);

struct Cached {
    rules: Robots,
    fetched_at: Duration,
    used_at: Duration,
}

/// The rules of the origins that were used last.
#[derive(Default)]
pub struct RobotsCache {
    /// Keeps apart the entries of piles that share the cache.
    owner: u64,
    by_origin: HashMap<UrlKey, Cached>,
    used_bytes: usize,
    limit_bytes: usize,
}

/// The scheme, host and port of a URL, to which one robots.txt applies.
fn origin(url: &str) -> UrlKey {
    let start = url.find("://").map_or(0, |at| at + 3);
    UrlKey::of(&url[..start + host_and_port(url).len()])
}

/// Where the rules for a URL are.
pub fn robots_url(url: &Url) -> Url {
    let mut robots = url.clone();
    robots.set_path("/robots.txt");
    robots.set_query(None);
    robots
}

impl RobotsCache {
    pub fn new(limit_bytes: usize) -> Self {
        Self {
            limit_bytes,
            ..Self::default()
        }
    }

    /// Takes the entries of an earlier run's cache, of which it will see only those of `owner`.
    pub fn inherit(&mut self, earlier: Self, owner: u64) {
        *self = Self {
            owner,
            limit_bytes: self.limit_bytes,
            ..earlier
        };
    }

    fn key(&self, url: &Url) -> UrlKey {
        UrlKey(origin(url.as_str()).0 ^ self.owner)
    }

    /// The pause that a URL's robots.txt asks for, if that is at hand and asks for one.
    pub fn crawl_delay(&self, url: &Url) -> Option<Duration> {
        let delay = self.by_origin.get(&self.key(url))?.rules.crawl_delay()?;
        Some(delay.min(LIFETIME))
    }

    /// Whether a URL may be fetched; `None` if its robots.txt must be fetched first.
    pub fn allows(&mut self, url: &Url, now: Duration) -> Option<bool> {
        let cached = self.by_origin.get_mut(&self.key(url))?;
        cached.used_at = now;
        (now < cached.fetched_at + LIFETIME).then(|| cached.rules.allows(url))
    }

    pub fn insert(&mut self, url: &Url, rules: Robots, now: Duration) {
        let key = self.key(url);
        self.remove(key);
        self.used_bytes += rules.heap_bytes() + ENTRY_BYTES;
        while self.used_bytes > self.limit_bytes
            && let Some((&oldest, _)) = self
                .by_origin
                .iter()
                .min_by_key(|(_, cached)| cached.used_at)
        {
            self.remove(oldest);
        }
        let (fetched_at, used_at) = (now, now);
        self.by_origin.insert(
            key,
            Cached {
                rules,
                fetched_at,
                used_at,
            },
        );
    }

    fn remove(&mut self, key: UrlKey) {
        if let Some(cached) = self.by_origin.remove(&key) {
            self.used_bytes -= cached.rules.heap_bytes() + ENTRY_BYTES;
        }
    }
}

/// Where a request for robots.txt goes next, if it is redirected and may follow.
pub fn next_hop(url: &Url, reply: &Reply, hops: u8, scope: &Scope) -> Option<Url> {
    let target = reply.head.redirect(url)?.ok()?;
    let is_web = matches!(target.scheme(), "http" | "https") && target.username().is_empty();
    (is_web && hops < MAX_HOPS && !scope.excludes_host(target.as_str())).then_some(target)
}

/// The rules that a reply gives; `None` if it leaves them unknown, which forbids everything.
pub fn rules_in(reply: &Reply, inflater: &mut Inflater) -> Option<Robots> {
    match reply.head.status() {
        200..300 if matches!(reply.ending, Ending::Whole | Ending::TooLong) => {
            let mut text = Vec::new();
            let body = inflater.decode(&reply.head, reply.body.reader(), MAX_ROBOTS_BYTES + 1);
            let read = body.take(MAX_ROBOTS_BYTES).read_to_end(&mut text);
            (read.is_ok() || reply.ending == Ending::TooLong)
                .then(|| Robots::parse(&text[..], AGENT))
        }
        200..300 | 429 | 500.. => None,
        _ => Some(Robots::allow_all()),
    }
}

/// What it means that a reply, which asks for this pause, gives no rules.
pub fn setback_of(head: &Head, asked: Option<Duration>) -> Setback {
    if asked.is_some() || head.status() == 429 {
        Setback::Throttled
    } else {
        Setback::RobotsError
    }
}

impl Host {
    /// Takes up the rules that have just come.
    pub fn obey(&mut self, rules: &Robots, now: Duration) {
        // A site whose pages fail often still serves its robots.txt.
        (self.history.setback).take_if(|(setback, _)| *setback != Setback::ServerErrors);
        self.crawl_delay = rules.crawl_delay().unwrap_or_default().min(LIFETIME);
        self.free_at = (self.free_at).max(now + self.crawl_delay.min(LONGEST_FIRST_DELAY));
    }
}

impl Crawl<'_> {
    /// Holds the host of the taken link in `slot` until its robots.txt is known.
    pub(super) fn ask_for_robots(&mut self, slot: Slot, url: &Url) {
        let link = self.frontier.get(slot);
        self.knowledge.hosts.entry(link.host, self.time.now()).holds += 1;
        let (robots, reach) = (robots_url(url), link.lead.trail.reach);
        self.flights
            .errands
            .push(Errand::new(Job::Robots { slot, hops: 0 }, robots, reach));
    }

    pub(super) fn take_robots(
        &mut self,
        flight: &Flight,
        slot: Slot,
        hops: u8,
        reply: &Reply,
    ) -> io::Result<()> {
        if let Some(url) = next_hop(&flight.url, reply, hops, &self.wishes.scope) {
            let job = Job::Robots {
                slot,
                hops: hops + 1,
            };
            self.flights
                .errands
                .push(Errand::new(job, url, reply.reach.min(flight.reach)));
            return Ok(());
        }
        if let Some(rules) = rules_in(reply, &mut self.reader.inflater) {
            return self.apply_robots(slot, rules, reply);
        }
        let asked = asked_pause(&reply.head, self.time.date());
        let setback = setback_of(&reply.head, asked);
        self.set_back(
            slot,
            setback,
            asked,
            &format!("status {}", reply.head.status()),
        );
        self.release(flight.job);
        Ok(())
    }

    fn apply_robots(&mut self, slot: Slot, mut rules: Robots, reply: &Reply) -> io::Result<()> {
        let (now, url) = (self.time.now(), self.url_in(slot));
        let link = self.frontier.get(slot);
        let host = self.knowledge.hosts.entry(link.host, now);
        host.holds -= 1;
        host.obey(&rules, now);
        host.history.is_start |= link.lead.trail.role.is_start();
        let sitemaps = rules.take_sitemaps();
        if host.history.is_start {
            self.offer_sitemaps(&url, &sitemaps, reply.reach)?;
            // A cut can spare the starting page, and then nothing would ask for robots.txt again.
            if !sitemaps.is_empty() {
                self.sync_links()?;
            }
        }
        // Deciding now, and not from the cache, means progress however small the cache is.
        let is_allowed = rules.allows(&url);
        self.robots.insert(&url, rules, now);
        if !is_allowed {
            return self.skip(slot, Skip::Robots, String::new());
        }
        self.frontier.get_mut(slot).is_cleared = true;
        self.frontier.put_back(slot, &self.knowledge);
        Ok(())
    }
}
