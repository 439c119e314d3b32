//! One pile in the service's care, and when its next turn is due.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};

use super::Workplace;
use crate::crawl::Ending;
use crate::fleet::INBOX;
use crate::pile::{CATALOG, Commit, LOCK, Phase, SERVICE_LOCK, STEERING, WAITING_LOCK};
use crate::settings::SETTINGS;
use crate::storage::{Disk, Lock};

/// The rest after a turn that could do nothing. It doubles with each such turn in a row.
const FIRST_REST: Duration = Duration::from_secs(15);
const LONGEST_REST: Duration = Duration::from_secs(10 * 60);
const REMEMBERED_NOTICES: usize = 32;

/// Differs after any change to a file, or to its owner; `None` if the file cannot be seen.
type Stamp = Option<(u64, u64, i64, i64)>;

/// A time by both clocks, since the date may leap forward when a board finds the network.
#[derive(Clone, Copy)]
struct Deadline(Instant, SystemTime);

impl Deadline {
    fn after(wait: Duration) -> Option<Self> {
        let (now, date) = (Instant::now(), SystemTime::now());
        Some(Self(now.checked_add(wait)?, date.checked_add(wait)?))
    }

    fn left(self) -> Duration {
        let by_date = self.1.duration_since(SystemTime::now());
        let by_count = self.0.saturating_duration_since(Instant::now());
        by_count.min(by_date.unwrap_or_default())
    }
}

pub struct Charge<'a> {
    pub disk: Disk,
    workplace: &'a dyn Workplace,
    /// Shows `status` and other services that the pile is looked after; a broken one is not.
    care: Option<Lock>,
    settings: Stamp,
    steering: Stamp,
    catalog: Stamp,
    inbox: Stamp,
    /// `None`: only when the user changes something.
    due: Option<Deadline>,
    is_in_use: bool,
    is_broken: bool,
    fruitless_turns: u32,
    /// The latest thing said of it, which is not said twice in a row.
    said: String,
    said_phase: Option<Phase>,
    /// Hashes of the last things that the crawler has said.
    notices: heapless::HistoryBuf<u64, REMEMBERED_NOTICES>,
}

impl<'a> Charge<'a> {
    pub fn new(disk: Disk, workplace: &'a dyn Workplace) -> Self {
        Self {
            disk,
            workplace,
            care: None,
            settings: None,
            steering: None,
            catalog: None,
            inbox: None,
            due: Deadline::after(Duration::ZERO),
            is_in_use: false,
            is_broken: false,
            fruitless_turns: 0,
            said: String::new(),
            said_phase: None,
            notices: Default::default(),
        }
    }

    /// The time until its turn; `None` while that is up to somebody else.
    pub fn due_in(&self) -> Option<Duration> {
        self.due.filter(|_| !self.is_in_use).map(Deadline::left)
    }

    /// Whether something keeps the service from working on it.
    pub fn is_held_up(&self) -> bool {
        self.is_broken || self.is_in_use
    }

    /// Takes note of what others have done to the pile between its turns.
    pub fn review(&mut self) {
        let known = [self.settings, self.steering, self.catalog, self.inbox];
        let found = [SETTINGS, STEERING, CATALOG, INBOX].map(|name| self.stamp(name));
        [self.settings, self.steering, self.catalog, self.inbox] = found;
        if found != known {
            (self.due, self.fruitless_turns) = (Deadline::after(Duration::ZERO), 0);
        }
        if self.is_broken && self.due_in() != Some(Duration::ZERO) {
            return;
        }
        match self.take_care() {
            Ok(has_care) => {
                let is_locked = self.disk.is_locked(LOCK) || self.disk.is_locked(WAITING_LOCK);
                self.is_in_use = is_locked || !has_care;
            }
            Err(error) => self.set_aside(&error),
        }
        if self.is_in_use {
            self.say("Another haypile is using it; its turn comes after that.".into());
        }
    }

    /// Takes the service's lock, unless another service has it.
    fn take_care(&mut self) -> Result<bool> {
        // Asked even if it was ours, since the pile may have been deleted and made again.
        if !self.disk.is_locked(SERVICE_LOCK) {
            let lock = self.disk.lock(SERVICE_LOCK, Duration::from_millis(200));
            self.care = lock.context("cannot lock it")?;
        }
        Ok(self.care.is_some())
    }

    /// Whether its turn should end now, for a command that waits or for new settings.
    pub fn is_wanted_back(&self) -> bool {
        self.disk.is_locked(WAITING_LOCK) || self.stamp(SETTINGS) != self.settings
    }

    /// Whether its turn is one more try after an error, with nothing changed since.
    fn is_retrying(&self) -> bool {
        self.is_broken && self.fruitless_turns > 0
    }

    /// Reports what the crawler says, unless it said so in the tries before.
    pub fn pass_on(&mut self, notice: &str) {
        let hash = xxhash_rust::xxh3::xxh3_64(notice.as_bytes());
        if !self.is_retrying() || !self.notices.contains(&hash) {
            self.notices.write(hash);
            self.workplace.report(self.disk.root(), notice);
        }
    }

    /// Reports a phase that is news.
    pub fn note_progress(&mut self, state: &Commit) {
        let is_current = matches!(
            state.phase,
            Phase::Working | Phase::Trouble(_) | Phase::Paused(_)
        );
        if is_current
            && !self.is_retrying()
            && self.said_phase.replace(state.phase) != Some(state.phase)
        {
            self.say(self.workplace.describe(state));
        }
    }

    /// Sets the next turn by how this one ended.
    pub fn schedule(&mut self, ending: Result<Ending>) {
        self.catalog = self.stamp(CATALOG);
        let Ending { state, resume_in } = match ending {
            Ok(ending) => ending,
            Err(error) => return self.set_aside(&error),
        };
        self.is_broken = false;
        let least_wait = if matches!(state.phase, Phase::Trouble(_) | Phase::Paused(_)) {
            self.next_rest()
        } else {
            self.fruitless_turns = 0;
            Duration::ZERO
        };
        self.due = resume_in.and_then(|wait| Deadline::after(wait.max(least_wait)));
        if matches!(state.phase, Phase::OutOfLinks | Phase::SitesResting(_)) {
            self.said_phase = Some(state.phase);
            self.say(self.workplace.describe(&state));
        }
        self.note_progress(&state);
    }

    fn set_aside(&mut self, error: &anyhow::Error) {
        (self.is_broken, self.is_in_use, self.care, self.said_phase) = (true, false, None, None);
        self.due = Deadline::after(self.next_rest());
        let mut causes = error
            .chain()
            .filter_map(|cause| cause.downcast_ref::<io::Error>());
        let hint = if causes.any(|cause| cause.kind() == io::ErrorKind::PermissionDenied) {
            "; the service's user must own all of the pile"
        } else {
            ""
        };
        self.say(format!("Set aside until this is mended: {error:#}{hint}"));
    }

    fn next_rest(&mut self) -> Duration {
        let rest = FIRST_REST.saturating_mul(2u32.saturating_pow(self.fruitless_turns));
        self.fruitless_turns = self.fruitless_turns.saturating_add(1);
        rest.min(LONGEST_REST)
    }

    fn say(&mut self, message: String) {
        if message != self.said {
            self.workplace.report(self.disk.root(), &message);
            self.said = message;
        }
    }

    fn stamp(&self, name: &str) -> Stamp {
        let file = self.disk.root().join(name).metadata().ok()?;
        Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }
}
