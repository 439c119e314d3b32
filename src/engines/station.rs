//! One engine's pace, daily budget and health.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::keys::{self, Key, Keys};
use super::services::{self, Terms};
use super::{Engine, SearchSettings, Service};
use crate::frontier::Shard;
use crate::net::Head;
use crate::pile::Period;

const DAY_S: u64 = 24 * 60 * 60;
/// Faults in a row at which an engine has failed, if it has yet to answer; twice as many if it has.
const MAX_FAULTS: u8 = 3;
/// Refusals in a row, for asking too much, at which an engine is left alone for long.
const MAX_REFUSALS: u8 = 5;
const FAILED_REST_S: u64 = 60 * 60;
const LONGEST_REST_S: u64 = 31 * DAY_S;
/// The user is told of a longer rest.
const NOTABLE_REST_S: u64 = 60;

/// A time, by both of the crawler's clocks.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// Since some fixed moment; it never jumps.
    pub now: Duration,
    /// Seconds since 1970.
    pub date: u64,
}

/// How the user wants engines to be treated.
#[derive(Clone, Default)]
pub struct Manners {
    /// The least pause between requests to one engine.
    pub delay: Duration,
    /// The operator's e-mail address or URL.
    pub contact: Option<String>,
    /// The services' keys.
    pub keys: Keys,
    /// If the engines are shared with other boards, this one's place among them.
    pub shard: Option<Shard>,
}

/// What is remembered of an engine from one run to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    requests: Period,
    /// The date until which the service has asked to be left alone.
    barred_until: u64,
    /// If it has failed, the date from which it is worth trying again.
    failed_until: Option<u64>,
    /// What last went wrong, unless it has answered since.
    pub error: Option<String>,
}

pub(super) struct Station {
    pub engine: Engine,
    pub key: Option<Key>,
    pub standing: Standing,
    /// Whether it can be asked at all, with this key and for this kind of result.
    is_usable: bool,
    has_answered: bool,
    pub notices: Vec<String>,
    terms: Terms,
    free_at: Duration,
    faults: u8,
    refusals: u8,
    has_complained: bool,
    has_told_of_rest: bool,
}

impl Station {
    pub fn new(engine: Engine, settings: &SearchSettings, manners: &Manners) -> Self {
        let key = manners.keys.of(&engine);
        let mut terms = services::terms(engine.service, key.is_some(), manners.contact.is_some());
        terms.pause = terms.pause.max(manners.delay);
        terms.requests_per_day = settings.searches_per_day.unwrap_or(terms.requests_per_day);
        // Together, the boards of a fleet ask no more than one would.
        let boards = manners.shard.map_or(1, |shard| u32::from(shard.count()));
        terms.pause *= boards;
        terms.requests_per_day = terms.requests_per_day.div_ceil(boards);
        let obstacle = if !engine.offers(settings.kind) {
            Some("it does not offer this kind of result".to_owned())
        } else if engine.service == Service::Brave && engine.is_usual() && key.is_none() {
            Some(format!(
                "it needs a key in {}",
                keys::variable(engine.service)
            ))
        } else {
            None
        };
        Self {
            is_usable: obstacle.is_none(),
            notices: Vec::from_iter(
                obstacle.map(|reason| format!("{engine} is not asked: {reason}")),
            ),
            engine,
            key,
            standing: Standing::default(),
            has_answered: false,
            terms,
            free_at: Duration::ZERO,
            faults: 0,
            refusals: 0,
            has_complained: false,
            has_told_of_rest: false,
        }
    }

    /// When it may next be asked; `None` while it is not worth waiting for.
    pub fn ready_at(&self, moment: Moment) -> Option<Duration> {
        let Standing {
            requests,
            barred_until,
            failed_until,
            ..
        } = self.standing;
        let is_spent = requests.spent_in(day(moment)) >= self.terms.requests_per_day.into();
        let wait_s = barred_until.saturating_sub(moment.date).min(LONGEST_REST_S);
        let wait_s = wait_s.max(if is_spent {
            DAY_S - moment.date % DAY_S
        } else {
            0
        });
        let has_failed = failed_until
            .is_some_and(|date| (1..=FAILED_REST_S).contains(&date.saturating_sub(moment.date)));
        (self.is_usable && !has_failed)
            .then(|| self.free_at.max(moment.now + Duration::from_secs(wait_s)))
    }

    pub fn has_failed(&self) -> bool {
        self.standing.failed_until.is_some()
    }

    /// Lets it be tried at once, and its failure be reported again.
    pub fn forgive(&mut self) {
        self.standing.failed_until = None;
    }

    pub fn count_request(&mut self, moment: Moment) {
        self.standing.requests.spend(day(moment), 1);
    }

    /// Takes back a request that never left this machine's network.
    pub fn refund(&mut self, rest: Duration, moment: Moment) {
        self.standing.requests.spent = self.standing.requests.spent.saturating_sub(1);
        self.pause(self.terms.pause.max(rest), moment);
    }

    /// Starts the pause after a request, and obeys what its reply says of limits.
    pub fn land(&mut self, head: Option<&Head>, moment: Moment) {
        if let Some(head) = head {
            let numbers = |name| -> Vec<u64> {
                let value = String::from_utf8_lossy(head.header(name).unwrap_or_default());
                value
                    .split(',')
                    .map_while(|part| part.trim().trim_end_matches('s').parse().ok())
                    .collect()
            };
            // Crossref's form.
            if let ([limit @ 1..=10_000], [interval_s @ ..=3600]) = (
                &numbers("x-rate-limit-limit")[..],
                &numbers("x-rate-limit-interval")[..],
            ) {
                self.terms.pause = self
                    .terms
                    .pause
                    .max(Duration::from_secs(*interval_s) / *limit as u32);
            }
            // OpenAlex's, and Brave's with one number for each window. A window of size 0 has no limit.
            let (limits, left) = (
                numbers("x-ratelimit-limit"),
                numbers("x-ratelimit-remaining"),
            );
            for (window, (left, reset)) in left
                .into_iter()
                .zip(numbers("x-ratelimit-reset"))
                .enumerate()
            {
                if left == 0 && limits.get(window) != Some(&0) {
                    // Some services give a date, and no window is that long.
                    let wait_s = if reset > 12 * LONGEST_REST_S {
                        reset.saturating_sub(moment.date)
                    } else {
                        reset
                    };
                    self.rest(wait_s, "its allowance is used up", moment);
                }
            }
        }
        self.pause(self.terms.pause, moment);
        let budget = self.terms.requests_per_day;
        if self.standing.requests.spent_in(day(moment)) == u64::from(budget) {
            self.notices.push(format!(
                "{} has had its {budget} requests for today (UTC); --searches-per-day changes that",
                self.engine
            ));
        }
    }

    pub fn succeed(&mut self) {
        (self.faults, self.refusals, self.has_answered) = (0, 0, true);
        self.standing.error = None;
        self.standing.failed_until = None;
    }

    /// It says that it is asked too much.
    pub fn back_off(&mut self, head: &Head, moment: Moment) {
        self.refusals = self.refusals.saturating_add(1);
        let asked = head.retry_after(SystemTime::UNIX_EPOCH + Duration::from_secs(moment.date));
        let own_s = if self.refusals >= MAX_REFUSALS {
            FAILED_REST_S
        } else {
            1 << (self.refusals - 1)
        };
        self.rest(
            asked.map_or(0, |asked| asked.as_secs()).max(own_s),
            "it says that it is asked too often",
            moment,
        );
    }

    /// Something went wrong that may not happen again.
    pub fn stumble(&mut self, reason: &str, moment: Moment) {
        self.standing.error = Some(self.without_key(reason));
        self.faults = self.faults.saturating_add(1);
        if self.faults >= MAX_FAULTS << u8::from(self.has_answered) || self.has_failed() {
            self.fail(reason, moment);
        } else {
            self.pause(Duration::from_secs(1 << (self.faults - 1)), moment);
        }
    }

    /// Asking again soon would not help.
    pub fn fail(&mut self, reason: &str, moment: Moment) {
        self.standing.error = Some(self.without_key(reason));
        if self
            .standing
            .failed_until
            .replace(moment.date + FAILED_REST_S)
            .is_none()
        {
            self.complain("is left out for now", reason);
        }
    }

    /// Tells the user of an engine's first trouble with a single query.
    pub fn give_up_query(&mut self, reason: &str) {
        self.standing.error = Some(self.without_key(reason));
        if !self.has_failed() && !std::mem::replace(&mut self.has_complained, true) {
            self.complain("could not answer a query", reason);
        }
    }

    fn without_key(&self, reason: &str) -> String {
        let key = self.key.as_ref();
        key.map_or(reason.to_owned(), |key| reason.replace(key.reveal(), "KEY"))
    }

    fn complain(&mut self, what: &str, reason: &str) {
        let reason = self.without_key(reason);
        self.notices
            .push(format!("{} {what}: {reason}", self.engine));
    }

    fn pause(&mut self, pause: Duration, moment: Moment) {
        self.free_at = self.free_at.max(moment.now + pause);
    }

    fn rest(&mut self, seconds: u64, reason: &str, moment: Moment) {
        self.standing.error = Some(self.without_key(reason));
        let seconds = seconds.min(LONGEST_REST_S);
        self.pause(Duration::from_secs(seconds), moment);
        self.standing.barred_until = self.standing.barred_until.max(moment.date + seconds);
        if seconds > NOTABLE_REST_S && !std::mem::replace(&mut self.has_told_of_rest, true) {
            self.complain(
                &format!("rests for {} minutes", seconds.div_ceil(60)),
                reason,
            );
        }
    }
}

fn day(moment: Moment) -> i32 {
    (moment.date / DAY_S) as i32
}
