//! Single requests for other commands, by the crawl's own rules: robots.txt, a pause for each
//! host, `Retry-After`, the daily cap, blocked hosts, and the address guard at every redirect.

mod answers;
mod parcel;

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use url::Url;

pub use self::parcel::{Delivery, Parcel, Undelivered};
use super::dispatch::sooner;
use super::hosts::{Host, Hosts};
use super::robots::{MAX_ROBOTS_BYTES, RobotsCache, robots_url};
use super::{Clock, MemoryPlan, Scope, Setback, SystemClock, fetcher};
use crate::net::{Event, Fetcher, Network, Reach, Request};
use crate::pile::{HostKey, Steering};
use crate::settings::Settings;
use crate::storage::{Disk, Folder, SpoolPool};

/// Parcels that are held at once: enough to keep every connection busy on slow hosts.
const MAX_HELD_PARCELS: usize = 128;
/// A host that must be left alone for longer than this, besides its usual pause, is not waited for.
const PATIENCE: Duration = Duration::from_secs(120);
/// After so many failures in a row, a host's parcels fail at once while it rests.
const FAILURES_OF_DOWN_HOST: u8 = 2;

/// Until they are taken, no more sitemaps are noted.
const MAX_SITEMAPS: usize = 256;
/// The tag of the parcel that goes before all others.
const EXPRESS: u64 = u64::MAX;

/// Makes requests politely: one at a time with [`Courier::fetch`], or many at once with
/// [`Courier::send`] and [`Courier::receive`].
pub struct Courier {
    network: Fetcher,
    pub(super) spools: SpoolPool,
    clock: SystemClock,
    /// What must be added to the clock's reading.
    pub(super) clock_error_s: i64,
    scope: Scope,
    pub(super) hosts: Hosts,
    robots: RobotsCache,
    delay: Duration,
    daily_cap: u32,
    waiting: VecDeque<Round>,
    flights: Vec<Option<Round>>,
    done: VecDeque<(u64, Result<Delivery, Undelivered>)>,
    should_stop: Box<dyn Fn() -> bool>,
    /// Those that robots.txt files have named, each with its host and the reach that it grants.
    pub(super) sitemaps: Vec<(HostKey, Url, Reach)>,
}

/// A parcel on its way.
struct Round {
    tag: u64,
    parcel: Parcel,
    host: HostKey,
    reach_asked: Reach,
    redirects: Vec<(Url, u16)>,
    tries: u8,
    /// The request for robots.txt that must come first, and the redirects that led to it.
    robots: Option<(Request, u8)>,
    /// Whether robots.txt has just allowed it, so that a small cache cannot stall it.
    is_cleared: bool,
}

impl Round {
    fn asked_host(&self) -> HostKey {
        let of_robots = |(request, _): &(Request, u8)| HostKey::of(request.url.as_str());
        self.robots.as_ref().map_or(self.host, of_robots)
    }
}

/// What a waiting round can do.
enum Step {
    Start,
    /// Until this time, or until a reply comes.
    Wait(Option<Duration>),
    GiveUp(Undelivered),
}

impl Courier {
    /// A courier with a pile's settings and blocks. Long bodies wait in `disk`, which need not be a pile.
    pub fn new(disk: &Disk, settings: &Settings) -> anyhow::Result<Self> {
        let (folder, plan) = (Folder::new(disk.clone()), MemoryPlan::new(settings));
        let spools = SpoolPool::new(plan.spool_bytes, disk.root());
        Ok(Self {
            network: fetcher(&folder, settings, spools.clone())?,
            spools,
            clock: SystemClock::default(),
            clock_error_s: 0,
            scope: Scope::new(&folder, settings, &Steering::read(&folder)?)?,
            hosts: Hosts::new(plan.hosts_bytes),
            robots: RobotsCache::new(plan.robots_bytes),
            delay: Duration::from_millis(settings.delay_ms.into()),
            daily_cap: settings.daily_cap,
            waiting: VecDeque::new(),
            flights: (0..plan.connections).map(|_| None).collect(),
            done: VecDeque::new(),
            should_stop: Box::new(|| false),
            sitemaps: Vec::new(),
        })
    }

    /// The network, for adding a source that wakes it or reading its traffic.
    pub fn network(&mut self) -> &mut Fetcher {
        &mut self.network
    }

    /// Has [`Courier::fetch`] give up when it is woken and this says so.
    pub fn stop_when(&mut self, should_stop: impl Fn() -> bool + 'static) {
        self.should_stop = Box::new(should_stop);
    }

    /// Delivers one parcel, and waits for the answer. Others that were sent go on meanwhile.
    pub fn fetch(&mut self, parcel: Parcel) -> Result<Delivery, Undelivered> {
        self.send_express(parcel);
        while !(self.should_stop)() {
            if let Some(answer) = self.receive_express(None)? {
                return answer;
            }
        }
        self.abandon();
        Err(Undelivered::Stopped)
    }

    pub(super) fn send_express(&mut self, parcel: Parcel) {
        self.send(EXPRESS, parcel);
        self.waiting.rotate_right(1);
    }

    pub(super) fn receive_express(
        &mut self,
        timeout: Option<Duration>,
    ) -> io::Result<Option<Result<Delivery, Undelivered>>> {
        let place = |courier: &Self| courier.done.iter().position(|(tag, _)| *tag == EXPRESS);
        let wake_at = self.start_rounds();
        if place(self).is_none() {
            self.wait(wake_at, timeout)?;
        }
        Ok(place(self).and_then(|at| Some(self.done.remove(at)?.1)))
    }

    /// The bytes sent and received so far.
    pub fn traffic_bytes(&self) -> u64 {
        self.network.traffic_bytes()
    }

    /// Whether another parcel should be sent before the next answer is taken.
    pub fn has_room(&self) -> bool {
        self.held() < MAX_HELD_PARCELS.max(2 * self.flights.len())
    }

    /// The parcels that were sent, and whose answers have not been taken.
    pub fn held(&self) -> usize {
        self.waiting.len() + self.flights.iter().flatten().count() + self.done.len()
    }

    /// Takes a parcel, whose answer [`Courier::receive`] will give with the same `tag`.
    pub fn send(&mut self, tag: u64, parcel: Parcel) {
        self.waiting.push_back(Round {
            tag,
            host: HostKey::of(parcel.request.url.as_str()),
            reach_asked: parcel.request.reach,
            parcel,
            redirects: Vec::new(),
            tries: 0,
            robots: None,
            is_cleared: false,
        });
    }

    /// Works until something happens or `timeout` passes, and gives an answer if there is one.
    pub fn receive(
        &mut self,
        timeout: Option<Duration>,
    ) -> io::Result<Option<(u64, Result<Delivery, Undelivered>)>> {
        let wake_at = self.start_rounds();
        if self.done.is_empty() && (self.held() > 0 || timeout.is_some()) {
            self.wait(wake_at, timeout)?;
        }
        Ok(self.done.pop_front())
    }

    /// Drops every parcel that is held.
    pub fn abandon(&mut self) {
        for ticket in 0..self.flights.len() {
            if self.flights[ticket].is_some() {
                let round = self.land(ticket);
                self.network.abandon(ticket);
                self.waiting.push_back(round);
            }
        }
        while let Some(mut round) = self.waiting.pop_front() {
            self.release_host(&mut round);
        }
        self.done.clear();
    }

    fn wait(&mut self, until: Option<Duration>, timeout: Option<Duration>) -> io::Result<()> {
        let left = until.map(|time| time.saturating_sub(self.clock.elapsed()));
        match self.network.wait(sooner(left, timeout))? {
            Event::Replied(ticket, reply) => self.on_reply(ticket, reply),
            Event::Failed(ticket, failure) => self.on_failure(ticket, failure),
            Event::Woken => {}
        }
        Ok(())
    }

    fn date(&self) -> u64 {
        self.clock.wall().saturating_add_signed(self.clock_error_s)
    }

    fn host(&mut self, key: HostKey) -> &mut Host {
        self.hosts.entry(key, self.clock.elapsed())
    }

    /// Starts all that can start, and gives the time at which more can.
    fn start_rounds(&mut self) -> Option<Duration> {
        let (now, mut wake_at) = (self.clock.elapsed(), None);
        for _ in 0..self.waiting.len() {
            let mut round = self.waiting.pop_front().expect("they were counted");
            let ticket = self.flights.iter().position(Option::is_none);
            match (self.next_step(&mut round, now), ticket) {
                (Step::Start, Some(ticket)) => self.start(ticket, round),
                (Step::Start, None) => self.waiting.push_back(round),
                (Step::Wait(until), _) => {
                    wake_at = sooner(wake_at, until);
                    self.waiting.push_back(round);
                }
                (Step::GiveUp(reason), _) => {
                    // Those before it may have been waiting for its robots.txt.
                    wake_at = Some(now);
                    self.finish(round, Err(reason));
                }
            }
        }
        wake_at
    }

    fn next_step(&mut self, round: &mut Round, now: Duration) -> Step {
        let (delay, url) = (self.delay, &round.parcel.request.url);
        let host = self.hosts.entry(round.asked_host(), now);
        if host.is_in_flight || host.holds > 0 && round.robots.is_none() {
            return Step::Wait(None);
        }
        let ready_at = host.free_at.max(host.rests_until);
        if ready_at > now {
            let is_long = ready_at > now + PATIENCE + delay.max(host.crawl_delay);
            return match host.history.setback {
                Some((setback, _)) if is_long => Step::GiveUp(Undelivered::Resting(setback)),
                Some((setback, FAILURES_OF_DOWN_HOST..)) if setback != Setback::Throttled => {
                    Step::GiveUp(Undelivered::Resting(setback))
                }
                None if is_long => Step::GiveUp(Undelivered::DailyCap),
                _ => Step::Wait(Some(ready_at)),
            };
        }
        if self.scope.excludes_host(url.as_str()) {
            return Step::GiveUp(Undelivered::Excluded);
        }
        if round.robots.is_some() || round.is_cleared || !round.parcel.obeys_robots {
            return Step::Start;
        }
        match self.robots.allows(url, now) {
            Some(true) => {}
            Some(false) => return Step::GiveUp(Undelivered::Robots),
            None => {
                host.holds += 1;
                round.robots = Some((robots_request(robots_url(url), round), 0));
            }
        }
        Step::Start
    }

    fn start(&mut self, ticket: usize, round: Round) {
        let (now, date) = (self.clock.elapsed(), self.date());
        let host = self.hosts.entry(round.asked_host(), now);
        host.is_in_flight = true;
        let request = match &round.robots {
            Some((request, _)) => request,
            None => {
                // The rules may have come before the host was forgotten.
                let asked = self.robots.crawl_delay(&round.parcel.request.url);
                host.crawl_delay = host.crawl_delay.max(asked.unwrap_or_default());
                host.count_request(self.daily_cap, now, date);
                &round.parcel.request
            }
        };
        self.network.start(ticket, request.clone());
        self.flights[ticket] = Some(round);
    }

    /// Frees a ticket, and starts its host's pause.
    fn land(&mut self, ticket: usize) -> Round {
        let round = self.flights[ticket].take().expect("it started");
        let now = self.clock.elapsed();
        (self.hosts.entry(round.asked_host(), now)).land(self.delay, now);
        round
    }

    /// Ends the wait of a round's host for its robots.txt.
    fn release_host(&mut self, round: &mut Round) {
        if round.robots.take().is_some() {
            let holds = &mut self.host(round.host).holds;
            *holds = holds.saturating_sub(1);
        }
    }

    fn finish(&mut self, mut round: Round, result: Result<Delivery, Undelivered>) {
        self.release_host(&mut round);
        self.done.push_back((round.tag, result));
    }
}

fn robots_request(url: Url, round: &Round) -> Request {
    Request {
        body_limit_bytes: MAX_ROBOTS_BYTES,
        ..Request::get(url, round.parcel.request.reach)
    }
}
