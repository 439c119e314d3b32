//! What a pile has merged, so that nothing is counted twice, by whatever way it comes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::{Deserialize, Serialize};

use crate::pile::{Format, Log, Pile, Skip, Tally, View};
use crate::storage::Folder;

/// The file's name.
pub const MERGED: &str = "merged";
const FORMAT: Format = Format {
    kind: "merged",
    version: 1,
};

/// A total that the rows do not add up to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Counter {
    Requests,
    Traffic,
    Archived,
    PassedOver(Skip),
}

impl Counter {
    fn within(self, tally: &mut Tally) -> &mut u64 {
        match self {
            Self::Requests => &mut tally.requests,
            Self::Traffic => &mut tally.traffic_bytes,
            Self::Archived => &mut tally.archived_bytes,
            Self::PassedOver(reason) => tally.skips.entry(reason).or_default(),
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The pile whose settings were taken.
    leader: Option<u32>,
    /// Stands for the topic that was last taken from it.
    topic: u64,
    /// For each source, the time and length of the latest catalog that was merged.
    states: BTreeMap<u32, (u64, u64)>,
    /// The work that is counted, by the pile that did it.
    work: BTreeMap<(u32, Counter), u64>,
    /// What is to be added to the tally by the commit at this offset of the catalog.
    owed: (u64, Vec<(Counter, u64)>),
}

/// How long a pile's catalog was at its last merge; 0 if it has had none.
pub fn merged_catalog_bytes(pile: &Folder) -> io::Result<u64> {
    Ok(History::read(pile)?.owed.0)
}

/// The piles whose work a pile has merged, by whatever way.
pub fn merged_piles(pile: &Folder) -> io::Result<BTreeSet<u32>> {
    let History { states, work, .. } = History::read(pile)?;
    Ok(states
        .into_keys()
        .chain(work.into_keys().map(|(id, _)| id))
        .collect())
}

/// Forgets that length, before the catalog is rewritten.
pub fn forget_merged_catalog(pile: &Folder) -> io::Result<()> {
    let mut history = History::read(pile)?;
    if std::mem::take(&mut history.owed).0 == 0 {
        return Ok(());
    }
    Log::save(pile, MERGED, FORMAT, &history)
}

impl History {
    pub fn read(pile: &Folder) -> io::Result<Self> {
        Log::load(pile, MERGED, FORMAT)
    }

    /// Notes that the pile has this topic from this leader.
    pub fn follow(&mut self, pile: &Folder, leader: u32, topic: u64) -> io::Result<()> {
        if self.follows(leader, topic) {
            return Ok(());
        }
        (self.leader, self.topic) = (Some(leader), topic);
        Log::save(pile, MERGED, FORMAT, self)
    }

    pub fn is_led_by(&self, source: u32) -> bool {
        self.leader == Some(source)
    }

    /// Whether the pile's `topic` is still the one that it took from this source.
    pub fn follows(&self, source: u32, topic: u64) -> bool {
        self.is_led_by(source) && self.topic == topic
    }

    /// Whether no state of this source that is as late has been merged.
    pub fn is_news(&self, source: &View) -> bool {
        let merged = self.states.get(&source.commit.pile_id);
        merged.is_none_or(|&merged| merged < (source.commit.time, source.end()))
    }

    /// Notes that a source is merged, and counts its new work. `of_rows` is the tally of its rows.
    pub fn note(&mut self, pile: &mut Pile, source: &View, of_rows: &Tally) -> io::Result<()> {
        let (before, id) = (self.clone(), source.commit.pile_id);
        if self.is_news(source) {
            self.states.insert(id, (source.commit.time, source.end()));
        }
        let (mut all, mut of_rows) = (source.commit.tally.clone(), of_rows.clone());
        let skips: Vec<_> = all.skips.keys().copied().map(Counter::PassedOver).collect();
        let mut work = Self::read(&source.folder)?.work;
        for counter in [Counter::Requests, Counter::Traffic, Counter::Archived]
            .into_iter()
            .chain(skips)
        {
            let of_others = work.iter().filter(|((_, kind), _)| *kind == counter);
            let counted =
                of_others.map(|(_, amount)| amount).sum::<u64>() + *counter.within(&mut of_rows);
            work.insert(
                (id, counter),
                counter.within(&mut all).saturating_sub(counted),
            );
        }
        let mut owed = Vec::new();
        for (key @ (origin, counter), amount) in work {
            let counted = self.work.get(&key).copied().unwrap_or(0);
            if amount > counted && origin != pile.state.pile_id {
                self.work.insert(key, amount);
                owed.push((counter, amount - counted));
            }
        }
        if *self == before {
            return Ok(());
        }
        self.owed = (pile.catalog.end(), owed);
        Log::save(&pile.folder, MERGED, FORMAT, self)?;
        self.pay(pile)
    }

    /// Adds what is owed to the tally, unless a commit has done so.
    pub fn pay(&self, pile: &mut Pile) -> io::Result<()> {
        if self.owed.0 != pile.catalog.end() {
            return Ok(());
        }
        for &(counter, amount) in &self.owed.1 {
            *counter.within(&mut pile.state.tally) += amount;
        }
        pile.commit(pile.state.time)
    }
}
