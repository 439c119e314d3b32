//! Pulls what piles follow and publishes them again, in one child process at a time.
//!
//! Neither needs a pile's crawl state, so both go on beside the turns. They take more memory than
//! a crawl, which ends with the process, and they lose nothing by being killed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Workplace;
use crate::links::exchange::errands::{Duty, next_due};
use crate::links::follow::{LOCK, now};
use crate::links::last_event;
use crate::links::publish::LEDGER;
use crate::settings::Settings;
use crate::storage::{Disk, Folder};

/// How often a child is asked whether it has ended.
const CHILD_INTERVAL: Duration = Duration::from_millis(500);
/// The least time between two children for one pile, and the time after one that failed.
const SHORT_REST: Duration = Duration::from_secs(2);
const LONG_REST: Duration = Duration::from_secs(10 * 60);
/// The date may leap forward when a board finds the network.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);
/// An edition writes the whole ledger and dump, so only new events get one sooner than this.
const EDITION_INTERVAL: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Errand {
    Publish,
    Follow,
}

/// When a pile was published, or is to be.
struct Edition {
    time: Instant,
    is_begun: bool,
    /// The last of the events that it is for.
    event: u64,
}

#[derive(Default)]
pub struct Errands {
    editions: BTreeMap<PathBuf, Edition>,
    child: Option<(PathBuf, Child)>,
    /// When each pile may have its next child. The one that has waited longest goes first.
    rests: BTreeMap<PathBuf, Instant>,
    look_at: Option<Instant>,
}

impl Errands {
    /// Starts what is due; `is_news` says that the piles may have changed. Gives the time until
    /// it must be called again.
    pub fn keep_up<'a>(
        &mut self,
        piles: impl Iterator<Item = &'a Disk>,
        is_news: bool,
        workplace: &dyn Workplace,
    ) -> Option<Duration> {
        if is_news || self.look_at? <= Instant::now() {
            let wait = if self.is_busy() {
                Some(CHILD_INTERVAL)
            } else {
                self.look(piles, workplace)
            };
            self.look_at = wait.map(|wait| Instant::now() + wait.min(LONGEST_WAIT));
        }
        Some(self.look_at?.saturating_duration_since(Instant::now()))
    }

    /// Has a pile that was published before published again, since it has had a turn.
    pub fn note_turn(&mut self, disk: &Disk) {
        if !disk.root().join(LEDGER).is_file() {
            return;
        }
        // The child will meet the same fault, and report it.
        let event = last_event(&Folder::new(disk.clone())).unwrap_or_default();
        let time = match self.editions.get(disk.root()) {
            Some(last) if last.event == event && last.is_begun => last.time + EDITION_INTERVAL,
            Some(next) if next.event == event => next.time,
            _ => Instant::now(),
        };
        let edition = Edition {
            time,
            is_begun: false,
            event,
        };
        self.editions.insert(disk.root().to_owned(), edition);
        self.look_at = Some(Instant::now());
    }

    fn is_busy(&mut self) -> bool {
        let Some((pile, child)) = &mut self.child else {
            return false;
        };
        let rest = match child.try_wait() {
            Ok(None) => return true,
            Ok(Some(status)) if status.success() => SHORT_REST,
            _ => LONG_REST,
        };
        self.rests.insert(pile.clone(), Instant::now() + rest);
        self.child = None;
        false
    }

    fn look<'a>(
        &mut self,
        piles: impl Iterator<Item = &'a Disk>,
        workplace: &dyn Workplace,
    ) -> Option<Duration> {
        let until = |time: Instant| time.saturating_duration_since(Instant::now());
        let waits = piles.filter_map(|disk| {
            let rest = self.rests.get(disk.root()).copied();
            // The child will meet the same fault, and report it.
            let pull = wait_of(disk).unwrap_or(Some(Duration::ZERO));
            let edition = self.editions.get(disk.root()).filter(|it| !it.is_begun);
            let edition = edition.map(|it| (until(it.time), Errand::Publish));
            let pull = pull.map(|wait| (wait, Errand::Follow));
            let (wait, errand) = edition.into_iter().chain(pull).min()?;
            let resting = rest.map(until).unwrap_or_default();
            Some((wait.max(resting), rest, disk.root(), errand))
        });
        let (wait, _, pile, errand) = waits.min()?;
        if !wait.is_zero() {
            return Some(wait);
        }
        let mut command = Command::new(crate::thesaurus::child::own_program());
        match (errand, self.editions.get_mut(pile)) {
            (Errand::Publish, Some(edition)) => {
                (edition.time, edition.is_begun) = (Instant::now(), true);
                command.args(["links", "publish"]).stdout(Stdio::null())
            }
            _ => command.args(["links", "follow", "--due"]),
        };
        let started = command.arg(pile).stdin(Stdio::null()).spawn();
        match started.context("cannot start to follow its sources, or to publish it") {
            Ok(child) => self.child = Some((pile.to_owned(), child)),
            Err(error) => {
                workplace.report(pile, &format!("{error:#}"));
                self.rests
                    .insert(pile.to_owned(), Instant::now() + LONG_REST);
            }
        }
        Some(CHILD_INTERVAL)
    }
}

/// The time until a pile has an errand, within the hours that its budget allows.
fn wait_of(disk: &Disk) -> Result<Option<Duration>> {
    // Whoever is following there wakes the service by letting go of the lock.
    let Some(due) = next_due(disk, Duty::All)?.filter(|_| !disk.is_locked(LOCK)) else {
        return Ok(None);
    };
    let hours =
        Settings::load(&Folder::new(disk.clone()))?.and_then(|settings| settings.budget.hours);
    let time = jiff::ZonedDateTime::now().time();
    let minute = time.hour() as u32 * 60 + time.minute() as u32;
    let closed_s = hours.map_or(0, |hours| i64::from(hours.minutes_until_start(minute)) * 60);
    Ok(Some(Duration::from_secs(
        (due - now()).max(closed_s).unsigned_abs(),
    )))
}

impl Drop for Errands {
    fn drop(&mut self) {
        if let Some((_, child)) = &mut self.child {
            child.kill().ok();
            child.wait().ok();
        }
    }
}
