//! Commits, and the checkpoints that spare a resumed crawl from starting its learning anew.
//!
//! A checkpoint is never needed for safety: the catalog and the backlog hold all the work. So
//! each is written only when enough has been harvested to pay for its wear on the flash.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Crawl;
use super::connection::Witness;
use super::dispatch::sooner;
use super::hosts::History;
use crate::focus::Learned;
use crate::pile::{Commit, Format, HostKey, Log, Phase, Row, UrlKey, Values};
use crate::storage::Folder;

/// A commit comes after this many pages, or [`COMMIT_INTERVAL`], whichever is first.
const COMMIT_PAGES: u64 = 64;
const COMMIT_INTERVAL: Duration = Duration::from_secs(30);
/// A new pile commits soon after it has so many pages, so that its user sees it start.
const EARLY_COMMIT_PAGES: [u64; 3] = [1, 4, 16];
const EARLY_COMMIT_DELAY: Duration = Duration::from_secs(1);
/// Traffic that is committed even if it brought no row, so that budgets hold.
const COMMIT_TRAFFIC_BYTES: u64 = 1 << 20;
/// Bytes harvested for each byte of a checkpoint.
const HARVEST_PER_CHECKPOINT: u64 = 200;
const FLASH_BLOCK_BYTES: u64 = 4096;
/// About what a link takes in the frontier's checkpoint.
const SAVED_LINK_BYTES: u64 = 60;

const FRONTIER: (&str, Format) = (
    "state/frontier",
    Format {
        kind: "frontier",
        version: 1,
    },
);
const MEMORIES: (&str, Format) = (
    "state/memories",
    Format {
        kind: "memories",
        version: 1,
    },
);
const MODEL: (&str, Format) = (
    "state/model",
    Format {
        kind: "model",
        version: 1,
    },
);
pub(super) const PAUSES: (&str, Format) = (
    "state/pauses",
    Format {
        kind: "pauses",
        version: 1,
    },
);

/// What the crawler remembers besides links.
#[derive(Default, Serialize, Deserialize)]
pub struct Memories {
    catalog_end: u64,
    hosts: Vec<(HostKey, History)>,
    witnesses: Vec<Witness>,
    watches: Vec<(UrlKey, u64)>,
    moved_starts: Vec<u64>,
}

/// Hosts in a checkpoint, which must fit one frame; with very much memory there can be more.
const MAX_SAVED_HOSTS: usize = 32 * 1024;

impl Memories {
    /// What the last checkpoint says of a host.
    pub fn of_host(folder: &Folder, host: HostKey) -> io::Result<Option<History>> {
        let hosts = load::<Self>(folder, MEMORIES)?.map(|(memories, _)| memories.hosts);
        Ok(hosts
            .into_iter()
            .flatten()
            .find(|(key, _)| *key == host)
            .map(|(_, history)| history))
    }
}

/// The checkpoints that are there but cannot be used, and how long the catalog was at the last one.
pub fn unsound_checkpoints(folder: &Folder) -> io::Result<(Vec<&'static str>, u64)> {
    let mut unsound = Vec::new();
    for checkpoint @ (name, _) in [FRONTIER, MEMORIES, MODEL, PAUSES] {
        if folder.read(name)?.is_some() && load::<()>(folder, checkpoint)?.is_none() {
            unsound.push(name);
        }
    }
    let saved = load::<Memories>(folder, MEMORIES)?;
    Ok((unsound, saved.map_or(0, |(saved, _)| saved.catalog_end)))
}

/// A checkpoint's first value and the rest; `None` if it is missing, damaged or of another version.
pub(super) fn load<T: serde::de::DeserializeOwned>(
    folder: &Folder,
    (name, format): (&str, Format),
) -> io::Result<Option<(T, Values)>> {
    let read = || {
        let Some(log) = Log::read(folder, name, format)? else {
            return Ok(None);
        };
        if log.damaged_bytes()? > 0 {
            return Ok(None);
        }
        let mut values = log.values(0);
        Ok(values
            .read::<T>()?
            .map(|(_, first)| first)
            .map(|first| (first, values)))
    };
    read().or_else(|error: io::Error| match error.kind() {
        io::ErrorKind::InvalidData | io::ErrorKind::Unsupported => Ok(None),
        _ => Err(error),
    })
}

pub fn load_model(folder: &Folder) -> io::Result<Learned> {
    Ok(load(folder, MODEL)?
        .map(|(model, _)| model)
        .unwrap_or_default())
}

/// When the next commit and checkpoints are due.
pub struct Saving {
    commit_by: Option<Duration>,
    is_commit_held: bool,
    pages_since_commit: u64,
    committed_traffic: u64,
    /// The harvested bytes at the frontier's last checkpoint.
    frontier_saved_at: u64,
    /// The harvested bytes at which the other checkpoints are paid for.
    lessons_at: u64,
    /// Whether anything has happened that a checkpoint would hold.
    pub has_news: bool,
    /// Whether a host has asked for a pause that a kill must not cut short.
    pub has_long_pause: bool,
}

/// A crawl that stores little still earns its checkpoints, more slowly, by what it reads.
fn harvested_bytes(state: &Commit) -> u64 {
    state
        .tally
        .archived_bytes
        .max(state.tally.traffic_bytes / 4)
}

/// The harvested bytes at which a checkpoint of this cost is paid for.
fn paid_at(state: &Commit, cost_bytes: u64) -> u64 {
    harvested_bytes(state) + cost_bytes * HARVEST_PER_CHECKPOINT
}

impl Saving {
    pub fn new(state: &Commit) -> Self {
        Self {
            commit_by: None,
            is_commit_held: false,
            pages_since_commit: 0,
            committed_traffic: state.tally.traffic_bytes,
            frontier_saved_at: 0,
            lessons_at: paid_at(state, 4 * FLASH_BLOCK_BYTES),
            has_news: false,
            has_long_pause: false,
        }
    }

    /// Has a commit come within the usual interval.
    pub fn commit_soon(&mut self, now: Duration) {
        self.commit_by.get_or_insert(now + COMMIT_INTERVAL);
    }

    /// Has a commit come by this time.
    pub fn commit_before(&mut self, time: Duration) {
        self.commit_by = sooner(self.commit_by, Some(time));
    }

    /// The time by which the rows so far must be committed.
    pub fn deadline(&self) -> Option<Duration> {
        self.commit_by
    }
}

impl Crawl<'_> {
    /// Catalogues an outcome. Its links must be in the frontier, since this may commit.
    pub(super) fn record(&mut self, row: &Row) -> io::Result<()> {
        self.pile.record(row)?;
        self.wishes.scope.note(row);
        self.watch(row);
        self.knowledge.finds = self.pile.state.tally.relevant;
        self.saving.has_news = true;
        self.saving.pages_since_commit += u64::from(row.page().is_some());
        self.saving.commit_soon(self.time.now());
        if row.page().is_some() && EARLY_COMMIT_PAGES.contains(&self.pile.state.tally.pages) {
            let early = Some(self.time.now() + EARLY_COMMIT_DELAY);
            self.saving.commit_by = self.saving.commit_by.min(early);
        }
        self.commit_if_due()
    }

    /// Records a few rows of which a cut must leave all or none.
    pub(super) fn record_together(
        &mut self,
        record: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.saving.is_commit_held = true;
        record(self)?;
        self.saving.is_commit_held = false;
        self.commit_if_due()
    }

    pub(super) fn commit_if_due(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.saving.has_long_pause) {
            self.save_pauses()?;
        }
        let traffic = self.pile.state.tally.traffic_bytes - self.saving.committed_traffic;
        let is_due = self.saving.pages_since_commit >= COMMIT_PAGES
            || self
                .saving
                .commit_by
                .is_some_and(|time| time <= self.time.now())
            || self.pile.catalog.is_full()
            || self.saving.commit_by.is_none() && traffic >= COMMIT_TRAFFIC_BYTES;
        if is_due && !self.saving.is_commit_held {
            self.commit()
        } else {
            Ok(())
        }
    }

    pub(super) fn commit(&mut self) -> io::Result<()> {
        self.count_traffic();
        self.pile.state.waiting = self.frontier.count() as u64;
        self.pile.state.more_waiting =
            self.frontier.has_overflowed() || self.set_aside_until.is_some();
        // Rounding must not make the same error look like news.
        let error_s = self.time.error_s();
        if error_s.abs_diff(self.pile.state.clock_error_s) > 60 {
            self.pile.state.clock_error_s = error_s;
        }
        // A row may say that a page was followed only once its links are durable.
        self.sync_links()?;
        self.pile.commit(self.time.date())?;
        self.acknowledge_mail()?;
        if let Some(searching) = &mut self.searching {
            searching.save()?;
        }
        self.saving.commit_by = None;
        self.saving.pages_since_commit = 0;
        self.saving.committed_traffic = self.pile.state.tally.traffic_bytes;

        let limit_bytes = u64::from(self.settings.backlog_mb) << 20;
        let dropped = self.frontier.tidy(
            &self.pile.folder,
            &self.pile.catalog,
            &self.knowledge,
            limit_bytes,
        )?;
        if dropped > 0 {
            self.pile
                .state
                .tally
                .skip(crate::pile::Skip::BacklogFull, dropped);
            self.pile.commit(self.time.date())?;
        }
        let harvested = harvested_bytes(&self.pile.state);
        if harvested >= self.saving.lessons_at {
            self.save_lessons()?;
        }
        let frontier_cost = self.frontier.count() as u64 * SAVED_LINK_BYTES + 2 * FLASH_BLOCK_BYTES;
        if harvested >= self.saving.frontier_saved_at + frontier_cost * HARVEST_PER_CHECKPOINT {
            self.save_frontier()?;
        }
        Ok(())
    }

    /// Commits and, if anything has happened, writes the checkpoints.
    pub(super) fn save_all(&mut self) -> io::Result<()> {
        self.commit()?;
        self.save_ledger()?;
        if std::mem::take(&mut self.saving.has_news) {
            self.save_lessons()?;
            // The frontier's is by far the largest, and a service ends a turn every few minutes.
            if self.orders.turn.is_none() || self.pile.state.phase == Phase::Stopped {
                self.save_frontier()?;
            }
        }
        Ok(())
    }

    /// Saves the model and the memories.
    fn save_lessons(&mut self) -> io::Result<()> {
        let memories = Memories {
            catalog_end: self.pile.catalog.end(),
            hosts: self
                .knowledge
                .hosts
                .histories()
                .take(MAX_SAVED_HOSTS)
                .collect(),
            witnesses: self.connection.witnesses.to_vec(),
            watches: self.watches.iter().collect(),
            moved_starts: self.wishes.scope.moved_starts.iter().copied().collect(),
        };
        let learned = self.knowledge.focus.learned();
        let cost = self.save(MODEL, |log| log.write(learned))?
            + self.save(MEMORIES, |log| log.write(&memories))?;
        self.saving.lessons_at = paid_at(&self.pile.state, cost);
        Ok(())
    }

    fn save_frontier(&mut self) -> io::Result<()> {
        let harvested = harvested_bytes(&self.pile.state);
        self.save(FRONTIER, |log| {
            log.write(&harvested)?;
            self.frontier.save(log, self.set_aside_until.is_some())
        })?;
        self.saving.frontier_saved_at = harvested;
        Ok(())
    }

    /// Gives the bytes that this cost the flash.
    fn save(
        &self,
        (name, format): (&str, Format),
        fill: impl FnOnce(&mut Log) -> io::Result<()>,
    ) -> io::Result<u64> {
        let mut log = Log::draft(&self.pile.folder, name, format)?;
        fill(&mut log)?;
        log.publish(&self.pile.folder, name)?;
        Ok(log.end().next_multiple_of(FLASH_BLOCK_BYTES) + FLASH_BLOCK_BYTES)
    }

    /// Loads the checkpoints, and goes over the rows that came after them.
    pub(super) fn restore(&mut self) -> io::Result<()> {
        let now = self.time.now();
        let memories = load::<Memories>(&self.pile.folder, MEMORIES)?
            .map(|(memories, _)| memories)
            .filter(|memories| memories.catalog_end <= self.pile.catalog.end())
            .unwrap_or_default();
        for (key, history) in memories.hosts {
            self.knowledge.hosts.entry(key, now).history = history;
        }
        self.connection.witnesses.extend(memories.witnesses);
        self.watches.extend(memories.watches);
        self.wishes.scope.moved_starts.extend(memories.moved_starts);
        let mut rows = self.pile.catalog.rows(memories.catalog_end);
        while let Some((_, row)) = rows.read()? {
            self.knowledge.hosts.replay(&row, now);
            self.wishes.scope.note(&row);
            self.watches.note(&row);
        }
        if rows.damaged_bytes() > 0 {
            self.operator
                .notice("part of the catalog is damaged; `haypile verify --repair` rebuilds it");
        }
        let is_asked_by_hand = self.orders.turn.is_none();
        self.knowledge.hosts.resume(
            self.settings.daily_cap,
            is_asked_by_hand,
            now,
            self.time.date(),
        );
        self.restore_pauses()?;
        if let Some((harvested, mut links)) = load(&self.pile.folder, FRONTIER)? {
            self.saving.frontier_saved_at = harvested;
            match self
                .frontier
                .restore(&mut links, &self.pile.catalog, &self.knowledge)
            {
                // The backlog has every link, so an unreadable checkpoint costs only evidence.
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    self.frontier.reconsider_backlog()
                }
                restored => restored?,
            }
        }
        Ok(())
    }
}
