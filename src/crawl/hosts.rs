//! What is known of each host, and when it may next be asked.

use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::clock::DAY_S;
use super::portal::OwnLooks;
use crate::focus::HostRecord;
use crate::pile::{HostKey, Outcome, Period, Row};

/// Setbacks in a row that are retried within seconds; after more, the host rests for hours.
const QUICK_RETRIES: u8 = 4;
/// Setbacks in a row after which a host's links are given up: some days' worth.
const HOPELESS_SETBACKS: u8 = 12;
/// The pauses between server errors, after which comes a long rest and then another round.
const ERROR_PAUSES_S: [u64; 7] = [1, 1, 1, 2, 4, 8, 16];
pub const ERRORS_PER_ROUND: u8 = ERROR_PAUSES_S.len() as u8 + 1;
/// Rounds of server errors after which a host's links are given up: some days' worth.
const HOPELESS_ROUNDS: u8 = 8;
const HOUR: Duration = Duration::from_secs(60 * 60);

/// Why a host's links are waiting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Setback {
    /// No connection could be made.
    NoAnswer,
    /// The name does not exist.
    NoSuchHost,
    /// TLS failed.
    Certificate,
    /// robots.txt answers with a server error.
    RobotsError,
    /// It asks for fewer requests.
    Throttled,
    /// One page after another answers with a server error.
    ServerErrors,
}

impl Setback {
    /// Says it of "the site".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::NoAnswer => "does not answer",
            Self::NoSuchHost => "does not exist",
            Self::Certificate => "has no valid certificate",
            Self::RobotsError => "answers with an error for robots.txt, which forbids crawling",
            Self::Throttled => "has asked for a pause",
            Self::ServerErrors => "answers with server errors",
        }
    }

    /// The pause that follows it, after so many earlier setbacks.
    fn pause(self, earlier: u8) -> Duration {
        if self == Self::ServerErrors {
            let (round, step) = (earlier / ERRORS_PER_ROUND, earlier % ERRORS_PER_ROUND);
            let rest = HOUR / 4 * (1 << (2 * round.min(4))).min(4 * 24);
            let pause_s = ERROR_PAUSES_S.get(usize::from(step));
            return pause_s.copied().map_or(rest, Duration::from_secs);
        }
        match earlier.checked_sub(QUICK_RETRIES) {
            None => Duration::from_secs(1 << earlier),
            Some(slow) => HOUR * (1 << slow.min(5)).min(24),
        }
    }
}

/// What is remembered of a host between runs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// Pages read, and how many were on topic.
    pub record: HostRecord,
    /// Requests in the day, by UTC.
    pub requests: Period,
    /// The latest setback, and how many came in a row.
    pub setback: Option<(Setback, u8)>,
    /// The date before which it is not asked.
    pub rests_until: u64,
    /// Duplicates in a row that were found only on other duplicates.
    pub repeats: u8,
    /// Whether a starting point is on it.
    pub is_start: bool,
}

impl History {
    /// Whether its links should fail without another request.
    pub fn is_hopeless(&self, date: u64) -> Option<Setback> {
        let (setback, count) = self.setback?;
        let limit = match setback {
            Setback::NoSuchHost => 2,
            Setback::ServerErrors => HOPELESS_ROUNDS * ERRORS_PER_ROUND,
            _ => HOPELESS_SETBACKS,
        };
        (count >= limit && date < self.rests_until && setback != Setback::Throttled)
            .then_some(setback)
    }

    /// Whether it has had this setback, and is still being retried within seconds.
    pub fn is_quickly_retried_for(&self, setback: Setback) -> bool {
        self.setback
            .is_some_and(|(latest, count)| latest == setback && count <= QUICK_RETRIES)
    }

    /// Whether its latest setback is a fault, as opposed to a request for a pause.
    pub fn is_failing(&self) -> bool {
        self.setback
            .is_some_and(|(setback, _)| setback != Setback::Throttled)
    }

    /// The requests made on the day of `date`.
    pub fn requests_on(&self, date: u64) -> u64 {
        self.requests.spent_in((date / DAY_S) as i32)
    }
}

#[derive(Default)]
pub struct Host {
    pub history: History,
    pub is_in_flight: bool,
    /// Questions about it that must be settled before its links go on.
    pub holds: u16,
    /// When its last request in this run ended.
    pub landed_at: Option<Duration>,
    /// The end of the pause between any two requests.
    pub free_at: Duration,
    /// The end of a longer pause, which only its links observe.
    pub rests_until: Duration,
    pub crawl_delay: Duration,
    pub looks: OwnLooks,
    /// Links that have met their first server error since it last gave any other reply.
    pub new_errors: u8,
    /// Whether some of its links have been put behind the others.
    pub has_stumbled: bool,
}

impl Host {
    /// When its next link may be fetched; `None` while that depends on a reply.
    pub fn ready_at(&self) -> Option<Duration> {
        (!self.is_in_flight && self.holds == 0).then(|| self.free_at.max(self.rests_until))
    }

    /// Starts the pause after a request: our own `delay`, or the longer one of its robots.txt.
    pub fn land(&mut self, delay: Duration, now: Duration) {
        self.free_at = self.free_at.max(now + delay.max(self.crawl_delay));
        (self.is_in_flight, self.landed_at) = (false, Some(now));
    }

    /// Counts a request, and starts a rest until tomorrow if that reaches the cap.
    pub fn count_request(&mut self, daily_cap: u32, now: Duration, date: u64) {
        self.history.requests.spend((date / DAY_S) as i32, 1);
        self.observe_cap(daily_cap, now, date);
    }

    fn observe_cap(&mut self, daily_cap: u32, now: Duration, date: u64) {
        if self.history.requests_on(date) >= daily_cap.into() {
            self.rests_until = now + Duration::from_secs(DAY_S - date % DAY_S);
        }
    }

    /// Backs off for as long as the host asked, or else for longer each time.
    pub fn set_back(
        &mut self,
        setback: Setback,
        asked: Option<Duration>,
        now: Duration,
        date: u64,
    ) {
        let earlier = match self.history.setback {
            // Server errors are counted on a longer scale.
            Some((Setback::ServerErrors, count)) if setback != Setback::ServerErrors => {
                count.min(QUICK_RETRIES)
            }
            earlier => earlier.map_or(0, |(_, count)| count),
        };
        self.history.setback = Some((setback, earlier.saturating_add(1)));
        let pause = asked.unwrap_or(setback.pause(earlier));
        self.history.rests_until = date + pause.as_secs() + 1;
        if setback == Setback::Throttled {
            self.free_at = self.free_at.max(now + pause);
        } else if self.history.is_hopeless(date + 1).is_some() {
            self.history.rests_until = date + DAY_S;
        } else {
            self.rests_until = self.rests_until.max(now + pause);
        }
    }
}

/// A table of fixed size; the hosts that matter least are forgotten.
pub struct Hosts {
    by_key: HashMap<HostKey, Host>,
    capacity: usize,
}

impl Hosts {
    pub fn new(memory_bytes: usize) -> Self {
        Self {
            by_key: HashMap::default(),
            // A map's buckets are a power of two, of which seven eighths are used.
            capacity: (1
                << (memory_bytes / size_of::<(HostKey, Host)>())
                    .max(1024)
                    .ilog2())
                / 8
                * 7,
        }
    }

    pub fn get(&self, key: HostKey) -> Option<&Host> {
        self.by_key.get(&key)
    }

    pub fn record(&self, key: HostKey) -> HostRecord {
        self.get(key)
            .map(|host| host.history.record)
            .unwrap_or_default()
    }

    pub fn ready_at(&self, key: HostKey) -> Option<Duration> {
        self.get(key).map_or(Some(Duration::ZERO), Host::ready_at)
    }

    pub fn entry(&mut self, key: HostKey, now: Duration) -> &mut Host {
        if self.by_key.len() >= self.capacity && !self.by_key.contains_key(&key) {
            self.forget_some(now);
        }
        self.by_key.entry(key).or_default()
    }

    /// Keeps three quarters: those in use, then those owed a pause, then the most asked.
    fn forget_some(&mut self, now: Duration) {
        let mut hosts: Vec<_> = self.by_key.drain().collect();
        hosts.sort_unstable_by_key(|(_, host)| {
            let History {
                requests, is_start, ..
            } = host.history;
            let is_owed_pause = host.free_at > now;
            let asked = (requests.number, requests.spent);
            std::cmp::Reverse((host.ready_at().is_none(), is_owed_pause, asked, is_start))
        });
        hosts.truncate(self.capacity / 4 * 3);
        self.by_key.extend(hosts);
    }

    pub fn iter(&self) -> impl Iterator<Item = (HostKey, &Host)> {
        self.by_key.iter().map(|(&key, host)| (key, host))
    }

    pub fn histories(&self) -> impl Iterator<Item = (HostKey, History)> {
        self.by_key.iter().map(|(&key, host)| (key, host.history))
    }

    /// Counts a row that came after the checkpoint.
    pub fn replay(&mut self, row: &Row, now: Duration) {
        let history = &mut self.entry(HostKey::of(&row.url), now).history;
        if !matches!(
            row.outcome,
            Outcome::Waiting | Outcome::Skipped(crate::pile::Skip::Robots, _)
        ) {
            history.requests.spend((row.time / DAY_S) as i32, 1);
        }
        if let Some(page) = row.page() {
            history.record.fetched += 1;
            history.record.relevant += u32::from(page.relevant);
        }
        history.is_start |= row.trail.role.is_start();
    }

    /// Starts the pauses that are still owed. With `forgive`, hosts that failed are tried at once.
    pub fn resume(&mut self, daily_cap: u32, forgive: bool, now: Duration, date: u64) {
        for host in self.by_key.values_mut() {
            let owed =
                Duration::from_secs(host.history.rests_until.saturating_sub(date).min(7 * DAY_S));
            match host.history.setback {
                Some((Setback::Throttled, _)) => host.free_at = host.free_at.max(now + owed),
                Some(_) if forgive => host.history.rests_until = 0,
                Some(_) if host.history.is_hopeless(date).is_none() => {
                    host.rests_until = now + owed
                }
                _ => {}
            }
            host.observe_cap(daily_cap, now, date);
        }
    }
}
