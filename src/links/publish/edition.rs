//! Compares the harvest with the ledger, and writes the next ledger if they differ.
//!
//! Both are read in the order of their keys, so one record at a time is in memory.

use std::collections::BTreeSet;
use std::io;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::ledger::{Changeset, Draft, Filed, Item, Ledger, Notice, Record, Summary, Told};
use super::site::FEED_ENTRIES;
use crate::links::Change;
use crate::links::live::Counter;
use crate::progress::Progress;
use crate::storage::Folder;

/// A changeset is closed at so many events, so that a follower can take it in one piece.
const CHANGESET_EVENTS: u32 = 1000;
/// The events that a feed entry names.
const SAMPLE_EVENTS: usize = 10;

/// What there is to publish.
pub trait Source {
    /// The records, in rising order of their keys.
    fn records(&self) -> impl Iterator<Item = Result<Record>>;
    /// Calls `each` with every link event, oldest first, those already told included.
    fn each_notice(&self, each: &mut dyn FnMut(Notice) -> io::Result<()>) -> io::Result<()>;
}

/// Whether an edition would say anything new. Nothing is written.
pub fn has_news(old: &Ledger, source: &impl Source, progress: &mut Progress) -> Result<bool> {
    for (done, pair) in pairs(Some(old), source).enumerate() {
        if is_changed(&pair?) {
            return Ok(true);
        }
        progress.advance("comparing records", done as u64, None);
    }
    let told = old.told().map(|told| told.map(|told| told.place.1));
    let (told, mut has_news) = (told.collect::<io::Result<HashSet<_>>>()?, false);
    source.each_notice(&mut |notice| {
        has_news |= !told.contains(&notice.id);
        Ok(())
    })?;
    Ok(has_news)
}

/// Writes and commits the ledger that follows `old`.
pub fn decide(
    pile: &Folder,
    old: Option<&Ledger>,
    source: &impl Source,
    now: impl Fn() -> u64,
    progress: &mut Progress,
) -> Result<()> {
    let mut history = old.map(|old| old.history.clone()).unwrap_or_default();
    let archived = history.len().saturating_sub(FEED_ENTRIES);
    for changeset in &mut history[..archived] {
        changeset.samples.clear();
    }
    let mut edition = Edition {
        draft: Draft::new(pile)?,
        summary: Summary {
            id: old.map_or_else(|| fastrand::u64(..), |old| old.summary.id),
            first_new: history.len() as u32,
            ..Summary::default()
        },
        history,
    };
    let sets = edition.write_items(old, source, progress)?;
    edition.write_notices(old, source)?;
    edition.summary.sets = edition.draft.section(sets)?;
    // A harvester asks next for what is dated after its last visit. So the edition is dated when
    // the slow work is over, and it is about to be seen.
    edition.draft.sync()?;
    edition.date(now());
    edition.summary.history = edition.draft.section(&edition.history)?;
    Ok(edition.draft.commit(pile, &edition.summary)?)
}

/// What was published under a key, and what the harvest has under it now.
type Pair = (Option<Item>, Option<Record>);

fn pairs(old: Option<&Ledger>, source: &impl Source) -> impl Iterator<Item = Result<Pair>> {
    let mut items = old.into_iter().flat_map(Ledger::items);
    let mut records = source.records();
    let (mut item, mut record) = (None::<Item>, None::<Record>);
    let mut next = move || {
        if item.is_none() {
            item = items.next().transpose()?;
        }
        if record.is_none() {
            record = records.next().transpose()?;
        }
        let item_key = item.as_ref().map(|item| item.record.key);
        let record_key = record.as_ref().map(|record| record.key);
        let least = item_key.into_iter().chain(record_key).min();
        Ok(least.map(|key| {
            let item = item.take_if(|item| item.record.key == key);
            (item, record.take_if(|record| record.key == key))
        }))
    };
    std::iter::from_fn(move || next().transpose())
}

fn is_changed((item, record): &Pair) -> bool {
    let published = item.as_ref().map(|item| &item.record);
    let stands = |record: &&Record| !record.triples.is_empty();
    published.filter(stands) != record.as_ref().filter(stands)
}

impl Item {
    /// The change that the newest edition made to it.
    pub(super) fn filed(&self) -> Filed {
        let (before, after) = (&self.before, &self.record.triples);
        let only_in = |one: &[String], other: &[String]| {
            let lacking = one.iter().filter(|line| other.binary_search(line).is_err());
            lacking.cloned().collect()
        };
        let notice = Notice {
            id: self.record.key,
            change: match (before.is_empty(), after.is_empty()) {
                (true, _) => Change::Create,
                (_, true) => Change::Remove,
                _ => Change::Update,
            },
            resource: self.record.iri.clone(),
            moved_from: None,
            time: None,
            confidence: 1.0,
            removed: only_in(before, after),
            added: only_in(after, before),
        };
        Filed {
            notice,
            changeset: self.changeset,
            preceding: self.preceding.map(|index| (index, self.record.key)),
        }
    }
}

struct Edition {
    draft: Draft,
    summary: Summary,
    history: Vec<Changeset>,
}

impl Edition {
    /// Gives the sets that the items are in.
    fn write_items(
        &mut self,
        old: Option<&Ledger>,
        source: &impl Source,
        progress: &mut Progress,
    ) -> Result<BTreeSet<(String, String)>> {
        // The first dump must stand at some changeset, even if it is empty.
        if old.is_none() {
            self.open_changeset(false);
        }
        let mut sets = BTreeSet::new();
        for (done, pair) in pairs(old, source).enumerate() {
            let Some(item) = self.next_state(pair?) else {
                continue;
            };
            self.count(&item.record);
            sets.extend(item.record.sets.iter().cloned());
            self.draft.write(&item)?;
            progress.advance("publishing records", done as u64, None);
        }
        self.summary.items = self.draft.end_section()?;
        Ok(sets)
    }

    fn next_state(&mut self, pair: Pair) -> Option<Item> {
        if !is_changed(&pair) {
            let before = Vec::new();
            return pair.0.map(|item| Item { before, ..item });
        }
        let (old, record) = pair;
        let preceding = old.as_ref().map(|old| old.changeset);
        let mut former = old.map(|old| old.record).unwrap_or_default();
        let before = std::mem::take(&mut former.triples);
        let item = Item {
            // A deleted record stays in its sets, so that those who harvest one hear of it.
            record: record
                .filter(|new| !new.triples.is_empty())
                .unwrap_or(former),
            changeset: self.open_changeset(false),
            preceding,
            before,
        };
        self.note(&item.filed().notice);
        Some(item)
    }

    fn count(&mut self, record: &Record) {
        let summary = &mut self.summary;
        if record.triples.is_empty() {
            summary.deleted += 1;
            return;
        }
        summary.records += 1;
        summary.example.get_or_insert_with(|| record.iri.clone());
        for line in &record.triples {
            let property = line.split(['<', '>']).nth(3).unwrap_or_default();
            *summary.properties.entry(property.to_owned()).or_default() += 1;
        }
    }

    /// Events are known by their content, since a merge gives them new places in their log.
    fn write_notices(&mut self, old: Option<&Ledger>, source: &impl Source) -> io::Result<()> {
        let told = old.into_iter().flat_map(Ledger::told);
        let mut told = told.collect::<io::Result<Vec<_>>>()?;
        let mut known: HashSet<_> = told.iter().map(|told| told.place.1).collect();
        let by_subject = |told: &Told| Some((told.subject?, told.place));
        let mut latest: HashMap<_, _> = told.iter().filter_map(by_subject).collect();
        source.each_notice(&mut |notice| {
            if !known.insert(notice.id) {
                return Ok(());
            }
            let place = (self.open_changeset(true), notice.id);
            self.note(&notice);
            let has_triples = !(notice.removed.is_empty() && notice.added.is_empty());
            let subject = has_triples.then(|| xxh3_64(notice.resource.as_bytes()));
            told.push(Told { place, subject });
            self.draft.write(&Filed {
                notice,
                changeset: place.0,
                preceding: subject.and_then(|subject| latest.insert(subject, place)),
            })
        })?;
        self.summary.notices = self.draft.end_section()?;
        self.summary.told = self.draft.section(told)?;
        Ok(())
    }

    /// The index of a changeset of this edition that has room for one more event of this kind.
    fn open_changeset(&mut self, is_of_links: bool) -> u32 {
        let has_room = |last: &Changeset| {
            last.is_of_links == is_of_links && last.events.iter().sum::<u32>() < CHANGESET_EVENTS
        };
        let new = &self.history[self.summary.first_new as usize..];
        if !new.last().is_some_and(has_room) {
            self.history.push(Changeset {
                counter: Counter::first_at(0),
                time: 0,
                is_of_links,
                events: [0; 4],
                removed: 0,
                added: 0,
                samples: Vec::new(),
            });
        }
        self.history.len() as u32 - 1
    }

    /// Counts an event in the open changeset.
    fn note(&mut self, notice: &Notice) {
        let open = self.history.last_mut().expect("a changeset is open");
        open.events[notice.change as usize] += 1;
        if !open.is_of_links {
            open.removed += notice.removed.len() as u64;
            open.added += notice.added.len() as u64;
        }
        if open.samples.len() < SAMPLE_EVENTS {
            let (resource, from) = (notice.resource.clone(), notice.moved_from.clone());
            open.samples.push((notice.change, resource, from));
        }
    }

    /// Names the new changesets. They follow the old ones even if the clock has gone back.
    fn date(&mut self, now: u64) {
        let (old, new) = self.history.split_at_mut(self.summary.first_new as usize);
        let time = old.last().map_or(now, |last| now.max(last.time));
        let mut counter = Counter::first_at(time);
        counter = old
            .last()
            .map_or(counter, |last| counter.max(last.counter.next()));
        for changeset in new {
            (changeset.counter, changeset.time) = (counter, time);
            counter = counter.next();
        }
    }
}
