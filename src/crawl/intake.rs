//! The crawl's part in a check of links: it lends a courier its budgets and its knowledge of hosts,
//! and scores and stores what the courier brings as if it had fetched it itself.

use std::io;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use url::Url;

use super::hosts::History;
use super::pages::Arrival;
use super::recatalogue::Unplugged;
use super::replies::cut_of;
use super::{
    Clock, Courier, Crawl, Delivery, Manners, Operator, Orders, Parcel, Undelivered, World,
};
use crate::focus::Evidence;
use crate::frontier::{Lead, Shard};
use crate::net::{Head, Reach, Reply};
use crate::page::{Facts, Sink};
use crate::pile::warc::payload_digest;
use crate::pile::{Catalog, HostKey, Location, Outcome, Pause, Role, Row, Skip, Trail, UrlKey};
use crate::settings::Settings;
use crate::storage::{Folder, Spool};

/// What an [`Intake`] works with. The caller holds the pile's lock.
pub struct Premises<'a> {
    /// The pile.
    pub folder: Folder,
    /// Its settings.
    pub settings: &'a Settings,
    /// A courier with the same settings.
    pub courier: Courier,
    /// The date. Its [`Clock::elapsed`] is the system's.
    pub clock: &'a dyn Clock,
    /// The user.
    pub operator: &'a mut dyn Operator,
    /// What earlier runs in this process have left owed to hosts.
    pub manners: &'a mut Manners,
    /// The length of the turn, if a service is at work.
    pub turn: Option<Duration>,
}

/// A pile, open for pages that a courier brings.
pub struct Intake<'a> {
    crawl: Crawl<'a>,
    courier: Courier,
    manners: &'a mut Manners,
    turn_ends: Option<Duration>,
    /// The hosts that were failing for the crawl when the pile was opened.
    failing: HashMap<HostKey, History>,
}

impl<'a> Intake<'a> {
    /// Opens a pile, or starts one, and recovers from any cut.
    pub fn open(premises: Premises<'a>) -> Result<Self> {
        let world = World {
            folder: premises.folder,
            // It has no size, so nothing leaks.
            network: Box::leak(Box::new(Unplugged)),
            spools: premises.courier.spools.clone(),
            clock: premises.clock,
            sensors: "/sys".into(),
            operator: premises.operator,
        };
        let orders = Orders {
            turn: premises.turn,
            ..Orders::default()
        };
        let mut crawl = Crawl::open(world, premises.settings, orders)?;
        crawl.take_over(premises.manners);
        crawl.restore()?;
        // As in a service's turn, the harvest's phase then stays as the crawl left it.
        crawl.orders.turn = Some(Duration::MAX);
        crawl.catch_up()?;
        if !crawl.topic.awaits_examples {
            crawl.refresh_topic()?;
        }
        crawl.commit()?;
        let histories = crawl.knowledge.hosts.histories();
        Ok(Self {
            failing: histories
                .filter(|(_, history)| history.is_failing())
                .collect(),
            turn_ends: premises.turn.map(|turn| crawl.time.now() + turn),
            crawl,
            courier: premises.courier,
            manners: premises.manners,
        })
    }

    /// Saves everything, the pauses that hosts are owed included.
    pub fn close(mut self) -> io::Result<()> {
        self.with_courier(Courier::abandon);
        // The courier cannot tell a site's outage from ours, so the crawl must not hold it against the site.
        let (hosts, now) = (&mut self.crawl.knowledge.hosts, self.crawl.time.now());
        for (key, _) in Vec::from_iter(hosts.histories().filter(|(_, it)| it.is_failing())) {
            let before = self.failing.get(&key).copied().unwrap_or_default();
            let history = &mut hosts.entry(key, now).history;
            (history.setback, history.rests_until) = (before.setback, before.rests_until);
        }
        self.crawl.saving.has_news |= self.crawl.flights.started > 0;
        self.crawl.save_all()?;
        self.crawl.save_pauses()?;
        self.crawl.hand_over(self.manners);
        Ok(())
    }

    /// Makes all that was stored durable.
    pub fn commit(&mut self) -> io::Result<()> {
        self.crawl.commit()
    }

    /// Seconds since 1970, even if the device's clock is wrong.
    pub fn date(&self) -> u64 {
        self.crawl.time.date()
    }

    /// What became of each URL.
    pub fn catalog(&mut self) -> &mut Catalog {
        &mut self.crawl.pile.catalog
    }

    /// Tells the user something.
    pub fn notice(&mut self, message: &str) {
        self.crawl.operator.notice(message);
    }

    /// Shows a sign of life, and says whether to stop: for the user, or for another pile's turn.
    pub fn should_stop(&mut self) -> bool {
        let (operator, now) = (&mut self.crawl.operator, self.crawl.time.now());
        operator.progress(&self.crawl.pile.state);
        operator.should_stop()
            || self.turn_ends.is_some_and(|end| end <= now) && operator.others_wait()
    }

    /// The budget that forbids a request now, if any, and how long until that may change.
    pub fn pause(&mut self) -> io::Result<Option<(Pause, Duration)>> {
        self.crawl.pause()
    }

    /// Works with the courier, whose requests count against the pile's caps and budgets.
    pub fn with_courier<T>(&mut self, work: impl FnOnce(&mut Courier) -> T) -> T {
        self.with_courier_at_length(|courier, _| work(courier))
    }

    /// The same for long work, which must now and then call the second argument as a sign of life.
    pub fn with_courier_at_length<T>(
        &mut self,
        work: impl FnOnce(&mut Courier, &mut dyn FnMut()) -> T,
    ) -> T {
        let (crawl, courier) = (&mut self.crawl, &mut self.courier);
        let before = courier.traffic_bytes();
        courier.clock_error_s = crawl.time.error_s();
        std::mem::swap(&mut courier.hosts, &mut crawl.knowledge.hosts);
        let result = work(courier, &mut || {
            _ = crawl.operator.progress(&crawl.pile.state)
        });
        std::mem::swap(&mut courier.hosts, &mut crawl.knowledge.hosts);
        let bytes = courier.traffic_bytes() - before;
        crawl.flights.started += u64::from(bytes > 0);
        crawl.book_traffic(bytes);
        result
    }

    /// As [`Courier::receive`], but sleeps no longer than the operator allows.
    pub fn receive(&mut self) -> io::Result<Option<(u64, Result<Delivery, Undelivered>)>> {
        let timeout = self.longest_sleep();
        let answer = self.with_courier(|courier| courier.receive(timeout))?;
        if let Some((_, Ok(delivery))) = &answer {
            let host = HostKey::of(delivery.url.as_str());
            self.crawl.time.hear(host, delivery.reply.head.date());
        }
        Ok(answer)
    }

    /// As [`Courier::fetch`], but heeds the operator meanwhile.
    pub fn fetch(&mut self, parcel: Parcel) -> Result<Delivery, Undelivered> {
        self.courier.send_express(parcel);
        while !self.crawl.operator.should_stop() {
            let timeout = self.longest_sleep();
            if let Some(answer) = self.with_courier(|courier| courier.receive_express(timeout))? {
                return answer;
            }
        }
        Err(Undelivered::Stopped)
    }

    fn longest_sleep(&mut self) -> Option<Duration> {
        let now = self.crawl.time.now();
        let turn_left = self.turn_ends.and_then(|end| end.checked_sub(now));
        let allowed = self.crawl.operator.progress(&self.crawl.pile.state);
        super::dispatch::sooner(allowed, turn_left)
    }

    /// The sitemaps that robots.txt files have named since the last call, each with the host whose
    /// file it was and the reach that it grants.
    pub fn take_sitemaps(&mut self) -> Vec<(HostKey, Url, Reach)> {
        std::mem::take(&mut self.courier.sitemaps)
    }

    /// Whether one of the crawl's starting points is on a host.
    pub fn is_start_host(&self, host: HostKey) -> bool {
        (self.crawl.knowledge.hosts.get(host)).is_some_and(|host| host.history.is_start)
    }

    /// Whether the scope, the blocks and the user's marks let the crawl go to a URL.
    pub fn admits(&self, url: &str, trail: &Trail) -> bool {
        self.crawl.wishes.admit(url, UrlKey::of(url), trail)
    }

    /// The pile's place in a fleet.
    pub fn shard(&self) -> Option<Shard> {
        self.crawl.settings.shard
    }

    /// The number of the board that fetches a URL, if that is another.
    pub fn other_owner(&self, url: &str) -> Option<u16> {
        let shard = self.shard().filter(|shard| !shard.owns(url));
        shard.map(|shard| shard.owner(url))
    }

    /// Posts a link to the other board that owns it, unless the crawl would not follow it.
    pub fn refer(&mut self, url: &Url, trail: Trail) -> io::Result<()> {
        let lead = Lead::new(trail, self.crawl.pile.state.tally.requests);
        self.crawl.saving.has_news = true;
        self.crawl.offer_as_is(url, lead, Evidence::default())
    }

    /// Whether the crawl would follow a link, and has never dealt with its URL.
    pub fn would_follow(&self, url: &Url, trail: &Trail) -> io::Result<bool> {
        let (crawl, key) = (&self.crawl, UrlKey::of(url.as_str()));
        Ok(crawl.pile.catalog.wants(key, trail)?
            && super::refusal(url, trail, crawl.settings, &crawl.wishes.scope).is_none()
            && self.admits(url.as_str(), trail))
    }

    /// Streams a page or a PDF into a sink; `None` if it is neither.
    pub fn stream(
        &mut self,
        url: &Url,
        head: &Head,
        body: &Spool,
        sink: &mut impl Sink,
    ) -> io::Result<Option<Facts>> {
        self.crawl.reader.stream(url, head, body, sink)
    }

    /// A reply from the archives; `None` if it is no longer there.
    pub fn recall(&mut self, copy: Location) -> io::Result<Option<(Head, Spool)>> {
        let found = self.crawl.recall(copy)?;
        Ok(found.map(|(arrival, _)| (arrival.head, arrival.body)))
    }

    /// Scores and catalogues a page, and gives its row; `None` if it is no page. It is stored if it
    /// is on topic or `is_wanted`, unless it asks not to be.
    pub fn store(
        &mut self,
        url: &Url,
        trail: Trail,
        reply: Reply,
        is_wanted: bool,
    ) -> io::Result<Option<Row>> {
        let mut arrival = self.arrival(url, trail, reply);
        let (crawl, key) = (&mut self.crawl, arrival.key());
        let digest = payload_digest(&arrival.body)?;
        let known = crawl.pile.catalog.find(key)?;
        let stored = known.as_ref().and_then(Row::stored_page);
        if stored.is_some_and(|page| digest.starts_with(&page.digest)) {
            return Ok(known);
        }
        let focus = &mut crawl.knowledge.focus;
        let Some(mut reading) = crawl
            .reader
            .read(focus, url, &arrival.head, &arrival.body)?
        else {
            return Ok(None);
        };
        reading.refresh = None;
        let directives = reading.facts.directives;
        if is_wanted || stored.is_some() {
            if directives.noindex || directives.noarchive {
                return Ok(None);
            }
            arrival.copy = Some(crawl.archive(&arrival, digest, None)?);
        }
        if let Some(known) = known.filter(|known| known.trail.role.is_start()) {
            arrival.lead.trail = known.trail;
        }
        if arrival.lead.trail.role == Role::Example && crawl.topic.examples.contains(&key) {
            arrival.lead.trail.role = Role::Seed;
        }
        if let Some(slot) = crawl.frontier.find(key) {
            crawl.frontier.remove(slot);
        }
        crawl.take_page(arrival, reading)?;
        crawl.pile.catalog.find(key)
    }

    /// Archives a 304 as a revisit of the stored copy that it vouches for.
    pub fn store_revisit(
        &mut self,
        url: &Url,
        trail: Trail,
        reply: Reply,
        copy: Location,
    ) -> io::Result<()> {
        let arrival = self.arrival(url, trail, reply);
        let original = self.crawl.capture_at(Some(copy))?;
        if let Some(original) = original.filter(|original| original.url == url.as_str()) {
            self.crawl
                .archive(&arrival, original.digest, Some(original))?;
        }
        Ok(())
    }

    fn arrival(&self, url: &Url, trail: Trail, reply: Reply) -> Arrival {
        Arrival {
            url: url.clone(),
            time: self.date(),
            lead: Lead::new(trail, self.crawl.pile.state.tally.requests),
            evidence: Evidence::default(),
            cut: cut_of(reply.ending),
            head: reply.head,
            body: reply.body,
            address: reply.address,
            reach: reply.reach,
            copy: None,
        }
    }

    /// Notes in the catalog that a page has moved, or with no `to` that it is gone. Its records stay
    /// in the archives. So does the row of a gone page that the topic is learned from.
    pub fn retire(&mut self, url: &str, to: Option<&str>) -> io::Result<()> {
        let (crawl, key) = (&mut self.crawl, UrlKey::of(url));
        let is_taught =
            crawl.topic.examples.contains(&key) || crawl.wishes.marks.contains_key(&key);
        let row = crawl.pile.catalog.find(key)?;
        let Some(row) = row.filter(|_| to.is_some() || !is_taught) else {
            return Ok(());
        };
        let outcome = match to {
            Some(to) => Outcome::Redirect(to.to_owned()),
            None => Outcome::Skipped(Skip::NotFound, "it is gone".into()),
        };
        crawl.record(&Row {
            time: crawl.time.date(),
            outcome,
            watch: None,
            ..row
        })
    }

    /// Brings back into view the duplicates of pages that have been retired.
    pub fn unfold_orphans(&mut self) -> io::Result<()> {
        self.commit()?;
        let mut rows = self.catalog().rows(0);
        while let Some((position, mut row)) = rows.read()? {
            let (catalog, key) = (self.catalog(), row.key());
            let original = row
                .stored_page()
                .and_then(|page| page.duplicate_of.as_ref());
            let Some(original) = original.map(|(url, _)| UrlKey::of(url)) else {
                continue;
            };
            let is_there = (catalog.find(original)?).is_some_and(|row| row.stored_page().is_some());
            if !is_there
                && catalog.is_latest(position, &row)?
                && let Outcome::Page(page) = &mut row.outcome
            {
                page.duplicate_of = None;
                catalog.find_original(key, page, true)?;
                self.crawl.record(&row)?;
            }
        }
        Ok(())
    }
}
