//! Chooses what to request next, and starts it.

use std::io;
use std::time::Duration;

use url::Url;

use super::listings::{is_page_or_listing, names_listing};
use super::pacing::Opening;
use super::reading::{is_readable, names_pdf};
use super::robots::MAX_ROBOTS_BYTES;
use super::{Crawl, links};
use crate::frontier::{Judge, Slot, Strategy, Urgency};
use crate::net::{Reach, Request, Ticket};
use crate::pile::{HostKey, Role, Skip, UrlKey};
use crate::settings::Keep;

/// Where a long page is first looked at, to see whether the rest is worth fetching.
pub const FIRST_LOOK_BYTES: u64 = 64 * 1024;
/// The sitemap protocol's limit.
pub const MAX_LISTING_BYTES: u64 = 50 << 20;
/// A host that is free within this time is worth waiting for.
pub const SHORT_WAIT: Duration = Duration::from_secs(15);

/// Why a request is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// For the taken link in this slot.
    Link(Slot),
    /// For the robots.txt that the taken link in this slot waits for.
    Robots { slot: Slot, hops: u8 },
    /// To see whether the network is sound.
    Probe,
    /// For the search engine with this number.
    Search(usize),
}

/// A request that is not for a link, and waits for its host to be free.
pub struct Errand {
    pub job: Job,
    pub url: Url,
    reach: Reach,
    /// When it was first found to have to wait.
    pub waits_since: Option<Duration>,
}

impl Errand {
    pub fn new(job: Job, url: Url, reach: Reach) -> Self {
        Self {
            job,
            url,
            reach,
            waits_since: None,
        }
    }
}

/// A request that has started.
pub struct Flight {
    pub job: Job,
    pub url: Url,
    pub host: HostKey,
    pub reach: Reach,
    /// The number of requests that started before it.
    pub serial: u64,
    pub started_at: Duration,
    /// Whether it counts against `--max-pages`.
    pub is_page: bool,
}

/// The requests that are under way.
pub struct Flights {
    by_ticket: Box<[Option<Flight>]>,
    pub errands: Vec<Errand>,
    pub started: u64,
}

impl Flights {
    pub fn new(connections: usize) -> Self {
        Self {
            by_ticket: std::iter::repeat_with(|| None).take(connections).collect(),
            errands: Vec::new(),
            started: 0,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Flight> {
        self.by_ticket.iter().flatten()
    }

    pub fn get(&self, ticket: Ticket) -> &Flight {
        self.by_ticket[ticket]
            .as_ref()
            .expect("an event is for a request that started")
    }

    pub fn is_idle(&self) -> bool {
        self.errands.is_empty() && self.iter().next().is_none()
    }

    pub fn has_probe(&self) -> bool {
        let jobs = self.iter().map(|flight| flight.job);
        jobs.chain(self.errands.iter().map(|errand| errand.job))
            .any(|job| job == Job::Probe)
    }

    pub fn free_ticket(&self) -> Option<Ticket> {
        self.by_ticket.iter().position(Option::is_none)
    }

    pub fn has_room(&self) -> bool {
        self.iter().count() + self.errands.len() < self.by_ticket.len()
    }
}

/// The earlier of two times, either of which may be never.
pub fn sooner(one: Option<Duration>, other: Option<Duration>) -> Option<Duration> {
    one.into_iter().chain(other).min()
}

impl Crawl<'_> {
    /// Starts the errands whose hosts are free, and gives the time at which another will be.
    pub(super) fn start_errands(&mut self) -> Option<Duration> {
        let (now, mut next, mut at) = (self.time.now(), None, 0);
        while let Some(errand) = self.flights.errands.get(at)
            && let Some(ticket) = self.flights.free_ticket()
        {
            let host = self
                .knowledge
                .hosts
                .entry(HostKey::of(errand.url.as_str()), now);
            if host.is_in_flight || host.free_at > now {
                next = sooner(next, (!host.is_in_flight).then_some(host.free_at));
                self.flights.errands[at].waits_since.get_or_insert(now);
                at += 1;
                continue;
            }
            let Errand {
                job, url, reach, ..
            } = self.flights.errands.remove(at);
            let mut request = Request::get(url, reach);
            request.body_limit_bytes = MAX_ROBOTS_BYTES;
            self.start(ticket, job, request, false);
        }
        next
    }

    /// Starts links while that is polite and worthwhile. Gives the time at which a host with a
    /// waiting link will be free, unless only a reply can change anything.
    pub(super) fn start_links(&mut self) -> io::Result<Option<Duration>> {
        while self.orders.pages_left != Some(0)
            && self.flights.has_room()
            && self.connection.has_room()
            && !self.operator.should_stop()
        {
            if self.frontier.is_refill_due() {
                self.refill()?;
            }
            let (now, mut next) = (self.time.now(), None);
            let least = if self.topic.awaits_examples {
                Urgency::Example
            } else {
                Urgency::Idle
            };
            let best = self.frontier.best(|link| {
                let ready_at = self.knowledge.hosts.ready_at(link.host);
                let is_ready = ready_at.is_some_and(|time| time <= now);
                if link.lead.urgency >= least && !is_ready {
                    next = sooner(next, ready_at);
                }
                is_ready || link.lead.urgency < least
            });
            let best = best.filter(|&slot| self.frontier.get(slot).lead.urgency >= least);
            let Some(slot) = best.filter(|&slot| self.is_worth_starting(slot, now)) else {
                return Ok(sooner(next, best.and_then(|_| self.next_laggard_at())));
            };
            self.frontier.take(slot);
            self.start_link(slot)?;
        }
        Ok(None)
    }

    fn is_worth_starting(&self, slot: Slot, now: Duration) -> bool {
        let link = self.frontier.get(slot);
        let is_choosy =
            self.frontier.strategy() == Strategy::Best && self.settings.keep == Keep::Relevant;
        if link.lead.urgency > Urgency::Normal || !is_choosy {
            return true;
        }
        let best = self.frontier.best(self.is_free_soon(now));
        let best = best.map_or(link, |slot| self.frontier.get(slot));
        let in_flight = self.prompt_jobs(now).filter(|&job| job != Job::Probe);
        let opening = Opening {
            in_flight: in_flight.count() as u64,
            pages_read: self.pile.state.tally.pages,
            pages_left: self.orders.pages_left,
            promise: self.knowledge.promise(&link.evidence, link.host),
            best_promise: self.knowledge.promise(&best.evidence, best.host),
        };
        // A host that is on hold waits for proof of the network, which any request can bring.
        opening.is_worth_taking() || opening.in_flight == 0 && self.connection.is_in_doubt()
    }

    fn start_link(&mut self, slot: Slot) -> io::Result<()> {
        let (now, date, link) = (self.time.now(), self.time.date(), self.frontier.get(slot));
        let (key, lead, is_cleared) = (link.key, link.lead, link.is_cleared);
        if !self.wishes.admit(self.frontier.url(slot), key, &lead.trail) {
            self.frontier.remove(slot);
            return Ok(());
        }
        let history = self.knowledge.hosts.entry(link.host, now).history;
        if links::is_trapped(&lead.trail, &history) {
            return self.skip(slot, Skip::Trap, String::new());
        }
        if let Some(setback) = history.is_hopeless(date) {
            return self.skip(
                slot,
                Skip::Unreachable,
                format!("the site {}", setback.phrase()),
            );
        }
        let url = self.url_in(slot);
        match self.robots.allows(&url, now).or(is_cleared.then_some(true)) {
            Some(true) => self.request_link(slot, url),
            Some(false) => self.skip(slot, Skip::Robots, String::new()),
            None => {
                self.ask_for_robots(slot, &url);
                Ok(())
            }
        }
    }

    fn request_link(&mut self, slot: Slot, url: Url) -> io::Result<()> {
        let link = self.frontier.get(slot);
        let (trail, host) = (link.lead.trail, link.host);
        // The rules may have been fetched in an earlier turn, or before the host was forgotten.
        if let Some(delay) = self.robots.crawl_delay(&url) {
            let host = self.knowledge.hosts.entry(host, self.time.now());
            host.crawl_delay = host.crawl_delay.max(delay);
        }
        let mut request = Request::get(url, trail.reach);
        request.body_limit_bytes = u64::from(self.settings.max_page_mb) << 20;
        match trail.role {
            Role::Listing => request.body_limit_bytes = MAX_LISTING_BYTES,
            _ if names_pdf(&request.url) => {}
            Role::Link if self.settings.keep == Keep::Relevant => {
                request.pause_at_bytes = Some(FIRST_LOOK_BYTES);
                request.wants_body = is_readable;
            }
            Role::Link => request.wants_body = is_readable,
            Role::Seed if names_listing(&request.url) => {}
            Role::Example | Role::Seed => request.wants_body = is_page_or_listing,
        }
        if self.watches.contains(link.key) {
            request.validators = self.validators_for(link.key)?;
        }
        let is_page = trail.role != Role::Listing;
        if is_page {
            self.orders.pages_left = self.orders.pages_left.map(|left| left - 1);
            self.pile.state.tally.requests += 1;
        }
        let (now, date) = (self.time.now(), self.time.date());
        self.knowledge
            .hosts
            .entry(host, now)
            .count_request(self.settings.daily_cap, now, date);
        let ticket = self.flights.free_ticket().expect("there was room");
        self.start(ticket, Job::Link(slot), request, is_page);
        Ok(())
    }

    /// Takes back the count of a request that turned out not to be for a page.
    pub(super) fn refund_page(&mut self) {
        self.orders.pages_left = self.orders.pages_left.map(|left| left + 1);
        self.pile.state.tally.requests -= 1;
    }

    pub(super) fn start(&mut self, ticket: Ticket, job: Job, request: Request, is_page: bool) {
        let host = HostKey::of(request.url.as_str());
        self.knowledge
            .hosts
            .entry(host, self.time.now())
            .is_in_flight = true;
        let mut url = request.url.clone();
        if matches!(job, Job::Search(_)) {
            // A flight's URL may be shown, and a search's may hold a key.
            url.set_query(None);
        }
        self.flights.by_ticket[ticket] = Some(Flight {
            job,
            url,
            host,
            reach: request.reach,
            serial: self.flights.started,
            started_at: self.time.now(),
            is_page,
        });
        self.flights.started += 1;
        self.network.start(ticket, request);
    }

    /// Frees a ticket, and starts its host's pause.
    pub(super) fn land(&mut self, ticket: Ticket) -> Flight {
        let flight = self.flights.by_ticket[ticket].take().expect("it started");
        let now = self.time.now();
        let host = self.knowledge.hosts.entry(flight.host, now);
        host.land(Duration::from_millis(self.settings.delay_ms.into()), now);
        flight
    }

    /// Returns a job's link to the frontier, to be tried again.
    pub(super) fn release(&mut self, job: Job) {
        let (Job::Link(slot) | Job::Robots { slot, .. }) = job else {
            return;
        };
        if job != Job::Link(slot) {
            self.knowledge
                .hosts
                .entry(self.frontier.get(slot).host, self.time.now())
                .holds -= 1;
        }
        self.frontier.put_back(slot, &self.knowledge);
    }

    pub(super) fn abandon_flights(&mut self) {
        for ticket in 0..self.flights.by_ticket.len() {
            if self.flights.by_ticket[ticket].is_some() {
                self.land(ticket);
                self.network.abandon(ticket);
            }
        }
    }

    pub(super) fn url_in(&self, slot: Slot) -> Url {
        Url::parse(self.frontier.url(slot)).expect("only parsed URLs join the frontier")
    }

    /// Fills the frontier's memory from the backlog, leaving out hosts that must rest for long.
    pub(super) fn refill(&mut self) -> io::Result<()> {
        let (soon, mut until) = (self.time.now() + SHORT_WAIT, None);
        self.frontier
            .refill(&self.pile.catalog, &self.knowledge, |url, lead| {
                let is_admitted = self.wishes.admit(url, UrlKey::of(url), &lead.trail);
                let late = self
                    .knowledge
                    .hosts
                    .ready_at(HostKey::of(url))
                    .filter(|&time| time > soon);
                let late = late.filter(|_| is_admitted && lead.urgency <= Urgency::Normal);
                until = sooner(until, late);
                is_admitted && late.is_none()
            })?;
        self.set_aside_until = until;
        Ok(())
    }
}
