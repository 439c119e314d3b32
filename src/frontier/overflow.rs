//! Moves links between the frontier's memory and its files.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Bookmark, Frontier, Judge, Lead, Logged, Strategy};
use crate::focus::Evidence;
use crate::pile::{Catalog, HostKey, Log, UrlKey, Values};
use crate::storage::Folder;

/// A refill reads the whole backlog, so one is earned by taking a link for each so many bytes.
const BACKLOG_BYTES_PER_TAKE: u64 = 64 * 1024;
/// A smaller backlog is not worth rewriting.
const LEAST_REWRITE_BYTES: u64 = 256 * 1024;
const RANK_SAMPLES: usize = 1024;

/// Opens the frontier's part of a checkpoint; [`Saved`] links follow.
#[derive(Serialize, Deserialize)]
struct Opening {
    backlog: Bookmark,
    strategy: Strategy,
    best_on_disk: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    url: &'a str,
    lead: Lead,
    evidence: Evidence,
}

impl Logged<'_> {
    fn rank(&self, strategy: Strategy, judge: &impl Judge) -> u64 {
        let promise = || judge.promise(&Evidence::from_brief(self.evidence), HostKey::of(self.url));
        self.lead.rank(strategy, promise)
    }
}

impl Frontier {
    /// Whether any link is on disk only.
    pub fn has_overflowed(&self) -> bool {
        self.best_on_disk.is_some()
    }

    /// Calls for a refill, because links that the last one refused may now be welcome.
    pub fn reconsider_backlog(&mut self) {
        (self.best_on_disk, self.taken_since_refill) = (Some(u64::MAX), u64::MAX);
    }

    /// Whether the disk has better links than memory, and enough has been done to pay for a look.
    pub fn is_refill_due(&self) -> bool {
        let earned =
            self.table.capacity() as u64 / 8 + self.backlog.size() / BACKLOG_BYTES_PER_TAKE;
        self.best_on_disk.is_some_and(|on_disk| {
            let top = self.heap.top();
            top.is_none_or(|(_, top)| top < on_disk && self.taken_since_refill >= earned)
        })
    }

    /// Fills memory with the best links that are still wanted and that `admit` accepts.
    pub fn refill(
        &mut self,
        catalog: &Catalog,
        judge: &impl Judge,
        mut admit: impl FnMut(&str, &Lead) -> bool,
    ) -> io::Result<()> {
        self.heap.rerank(|slot, rank| {
            // The backlog would bring a link that has stumbled back to the front.
            let link = &self.table[slot];
            let stays = admit(self.table.url(slot), &link.lead) || link.stumbles > 0;
            if !stays {
                self.table.remove(slot);
            }
            stays.then_some(rank)
        });
        (self.best_on_disk, self.taken_since_refill) = (None, 0);
        let (mut links, mut all, mut spent) = (self.backlog.links()?, 0u64, 0u64);
        while let Some((_, link)) = links.read::<Logged<'_>>()? {
            all += 1;
            let is_outranked = |limit| link.rank(self.strategy, judge) < limit;
            if self.best_on_disk.is_some_and(is_outranked) {
                continue;
            }
            if !catalog.wants(UrlKey::of(link.url), &link.lead.trail)? {
                spent += 1;
            } else if admit(link.url, &link.lead) {
                self.recall(
                    link.url,
                    link.lead,
                    Evidence::from_brief(link.evidence),
                    judge,
                );
            }
        }
        self.is_mostly_spent = spent > all / 4 * 3;
        Ok(())
    }

    fn recall(&mut self, url: &str, lead: Lead, evidence: Evidence, judge: &impl Judge) {
        let key = UrlKey::of(url);
        match self.table.find(key) {
            Some(slot) => drop(self.improve(slot, &lead, judge)),
            // A checksum does not vouch for a file that someone has forged.
            None if url::Url::parse(url).is_err() => {}
            None => self.insert(url, key, lead, evidence, judge),
        }
    }

    /// Rewrites the backlog without its spent links if that is worthwhile and, if it is past
    /// `limit_bytes`, without the least promising too. Gives the number of those.
    ///
    /// The catalog must have no uncommitted row: a cut would lose both the row and the link.
    pub fn tidy(
        &mut self,
        folder: &Folder,
        catalog: &Catalog,
        judge: &impl Judge,
        limit_bytes: u64,
    ) -> io::Result<u64> {
        let is_full = self.backlog.size() > limit_bytes;
        let is_wasteful = self.is_mostly_spent && self.backlog.size() > LEAST_REWRITE_BYTES;
        if !is_full && !is_wasteful {
            return Ok(0);
        }
        let least_rank = if is_full {
            self.rank_that_fits(catalog, judge, limit_bytes / 3 * 2)?
        } else {
            0
        };
        let mut dropped = 0;
        self.backlog.rewrite(folder, |link| {
            let key = UrlKey::of(link.url);
            let is_wanted = catalog.wants(key, &link.lead.trail)?;
            let fits = link.rank(self.strategy, judge) >= least_rank;
            let fits = fits || self.table.find(key).is_some();
            dropped += u64::from(is_wanted && !fits);
            Ok(is_wanted && fits)
        })?;
        self.is_mostly_spent = false;
        Ok(dropped)
    }

    /// The rank above which the wanted links take about `bytes`.
    fn rank_that_fits(
        &mut self,
        catalog: &Catalog,
        judge: &impl Judge,
        bytes: u64,
    ) -> io::Result<u64> {
        let mut links = self.backlog.links()?;
        let mut sample = Vec::with_capacity(RANK_SAMPLES);
        let (mut random, mut count) = (fastrand::Rng::with_seed(0), 0);
        while let Some((_, link)) = links.read::<Logged<'_>>()? {
            count += 1;
            let at = if count <= RANK_SAMPLES {
                count - 1
            } else {
                random.usize(..count)
            };
            if at < RANK_SAMPLES {
                let is_wanted = catalog.wants(UrlKey::of(link.url), &link.lead.trail)?;
                sample.resize(sample.len().max(at + 1), 0);
                sample[at] = if is_wanted {
                    link.rank(self.strategy, judge)
                } else {
                    0
                };
            }
        }
        sample.sort_unstable();
        let fitting = (sample.len() as u64 * bytes / self.backlog.size()) as usize;
        Ok(sample.iter().rev().nth(fitting).copied().unwrap_or(0))
    }

    /// Ends a checkpoint with the links in memory. The backlog must be synced.
    pub fn save(&self, checkpoint: &mut Log, some_are_set_aside: bool) -> io::Result<()> {
        checkpoint.write(&Opening {
            backlog: self.backlog.end(),
            strategy: self.strategy,
            best_on_disk: some_are_set_aside.then_some(u64::MAX).or(self.best_on_disk),
        })?;
        self.table.slots().try_for_each(|slot| {
            checkpoint.write(&Saved {
                url: self.table.url(slot),
                lead: self.table[slot].lead,
                evidence: self.table[slot].evidence,
            })
        })
    }

    /// Takes the links of a checkpoint, and those that were found after it.
    pub fn restore(
        &mut self,
        checkpoint: &mut Values,
        catalog: &Catalog,
        judge: &impl Judge,
    ) -> io::Result<()> {
        let Some((_, opening)) = checkpoint.read::<Opening>()? else {
            return Ok(());
        };
        let later = self.backlog.links_after(opening.backlog);
        if later.is_some() && opening.strategy == self.strategy {
            (self.best_on_disk, self.taken_since_refill) = (opening.best_on_disk, 0);
        }
        while let Some((_, link)) = checkpoint.read::<Saved<'_>>()? {
            if catalog.wants(UrlKey::of(link.url), &link.lead.trail)? {
                self.recall(link.url, link.lead, link.evidence, judge);
            }
        }
        if let Some(mut later) = later {
            while let Some((_, link)) = later.read::<Logged<'_>>()? {
                if catalog.wants(UrlKey::of(link.url), &link.lead.trail)? {
                    self.recall(
                        link.url,
                        link.lead,
                        Evidence::from_brief(link.evidence),
                        judge,
                    );
                }
            }
        }
        if self.best_on_disk == Some(u64::MAX) {
            self.reconsider_backlog();
        }
        Ok(())
    }
}
