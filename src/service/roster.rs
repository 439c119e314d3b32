//! The piles that there are, and whose turn it is.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Context, Result};

use super::Workplace;
use super::charge::Charge;
use super::lookout::Lookout;
use crate::crawl::Ending;
use crate::settings::SETTINGS;
use crate::storage::Disk;

/// From a sign of change to the look at it. An editor has then finished saving, and the kernel,
/// which announces a closed file before it frees the file's lock, has freed it.
const SETTLING_TIME: Duration = Duration::from_millis(200);
/// How often folders are looked at while one of them cannot be watched.
const BLIND_INTERVAL: Duration = Duration::from_secs(10);

pub struct Roster<'a> {
    pub lookout: Lookout,
    workplace: &'a dyn Workplace,
    places: Vec<PathBuf>,
    /// The places that could not be read at the last look.
    lost: BTreeSet<PathBuf>,
    /// The pile that has waited longest is first.
    queue: VecDeque<Charge<'a>>,
    /// The pile whose turn it is.
    pub current: Option<Charge<'a>>,
    /// Set at each look at the folders.
    pub has_looked: bool,
    must_make_way: bool,
    look_at: Option<Instant>,
}

impl<'a> Roster<'a> {
    pub fn new(places: &[PathBuf], lookout: Lookout, workplace: &'a dyn Workplace) -> Result<Self> {
        for place in places {
            fs::read_dir(place).with_context(|| {
                format!(
                    "{} is neither a pile nor a folder of piles",
                    place.display()
                )
            })?;
        }
        let mut roster = Self {
            lookout,
            workplace,
            places: places.to_vec(),
            lost: BTreeSet::new(),
            queue: VecDeque::new(),
            current: None,
            has_looked: false,
            must_make_way: false,
            look_at: None,
        };
        roster.look();
        if roster.queue.is_empty() {
            for place in places {
                workplace.report(
                    place,
                    "No pile yet; `haypile crawl` makes one in this folder.",
                );
            }
        }
        // A board that is never on for long must not always start with the same pile.
        fastrand::shuffle(roster.queue.make_contiguous());
        Ok(roster)
    }

    /// Takes note of changes in the folders. Gives the time until it must be called again.
    pub fn keep_up(&mut self) -> Option<Duration> {
        if self.lookout.has_seen_change() {
            self.look_soon();
        }
        if self.look_at? <= Instant::now() {
            self.look();
        }
        Some(self.look_at?.saturating_duration_since(Instant::now()))
    }

    fn look_soon(&mut self) {
        let soon = Instant::now() + SETTLING_TIME;
        self.look_at = Some(self.look_at.map_or(soon, |time| time.min(soon)));
    }

    fn look(&mut self) {
        (self.lookout.is_blind, self.has_looked) = (false, true);
        let mut found = BTreeSet::new();
        for place in &self.places {
            match piles_in(place, &mut self.lookout) {
                Ok(piles) => {
                    self.lost.remove(place);
                    found.extend(piles);
                }
                Err(error) if self.lost.insert(place.clone()) => {
                    self.workplace
                        .report(place, &format!("Cannot be read: {error}"));
                }
                Err(_) => {}
            }
        }
        if let Some(charge) = &self.current {
            self.must_make_way |= !found.remove(charge.disk.root()) || charge.is_wanted_back();
        }
        self.queue.retain(|charge| found.remove(charge.disk.root()));
        for path in found {
            self.queue
                .push_front(Charge::new(Disk::new(path), self.workplace));
        }
        self.queue.iter_mut().for_each(Charge::review);
        let is_blind = self.lookout.is_blind || !self.lost.is_empty();
        self.look_at = is_blind.then(|| Instant::now() + BLIND_INTERVAL);
    }

    /// Every pile in the service's care.
    pub fn piles(&self) -> impl Iterator<Item = &Disk> {
        let charges = self.queue.iter().chain(&self.current);
        charges.map(|charge| &charge.disk)
    }

    /// The time until a pile is due, other than the one whose turn it is.
    pub fn next_due_in(&self) -> Option<Duration> {
        self.queue.iter().filter_map(Charge::due_in).min()
    }

    /// Gives the turn to the first pile that is due and free.
    pub fn begin_turn(&mut self) -> Option<Disk> {
        let is_due = |charge: &Charge| charge.due_in() == Some(Duration::ZERO);
        let is_ready = |charge: &mut Charge| {
            is_due(charge) && {
                charge.review();
                is_due(charge)
            }
        };
        let at = self.queue.iter_mut().position(is_ready)?;
        let charge = self.queue.remove(at)?;
        let disk = charge.disk.clone();
        (self.current, self.must_make_way) = (Some(charge), false);
        Some(disk)
    }

    /// Whether the turn should end at once.
    pub fn must_make_way(&self) -> bool {
        self.must_make_way
    }

    /// Sends the current pile to the back. It has no ending if another process took its lock first.
    pub fn end_turn(&mut self, ending: Option<Result<Ending>>) {
        if let Some(mut charge) = self.current.take() {
            if let Some(ending) = ending {
                charge.schedule(ending);
            }
            self.queue.push_back(charge);
        }
        // Wishes may have come as the turn ended.
        self.look_soon();
    }

    /// What there is to say between turns.
    pub fn idle_status(&self) -> String {
        let held_up = self
            .queue
            .iter()
            .filter(|charge| charge.is_held_up())
            .count();
        format!(
            "Idle. Piles: {}; broken or in use: {held_up}.",
            self.queue.len()
        )
    }
}

/// The place itself if it is a pile, and else the piles in it, each by its one true name.
/// Folders are watched before they are read, so that no change falls between the two.
fn piles_in(place: &Path, lookout: &mut Lookout) -> io::Result<Vec<PathBuf>> {
    lookout.watch(place);
    if place.join(SETTINGS).exists() {
        return Ok(vec![place.canonicalize()?]);
    }
    let mut piles = Vec::new();
    for entry in fs::read_dir(place)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        if path.is_dir() && !name.as_encoded_bytes().starts_with(b".") && name != "lost+found" {
            lookout.watch(&path);
            // A folder that may not be entered is taken for a pile, and so gets reported.
            if path.join(SETTINGS).try_exists().unwrap_or(true) {
                piles.extend(path.canonicalize());
            }
        }
    }
    Ok(piles)
}
