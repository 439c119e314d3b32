//! What has been published: each record with its last change, and the list of changesets.
//!
//! An edition is decided by putting a whole new ledger in the place of the old one. It holds all
//! that the edition's files are made from, so they can be finished after a power cut.
//!
//! The file is a log of sections, each a run of `Some(value)` that ends with `None` in a frame of
//! its own. The last frame is the [`Summary`], which says where they are. The types here are a
//! file format.

use std::collections::BTreeMap;
use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::audit::LOST;
use crate::links::Change;
use crate::links::live::Counter;
use crate::pile::{Format, Log};
use crate::storage::Folder;

/// The ledger's name in a pile.
pub const LEDGER: &str = "publish-ledger";
const FORMAT: Format = Format {
    kind: "publish-ledger",
    version: 1,
};

/// One page as RDF.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The hash of the IRI, by which records are ordered.
    pub key: u64,
    /// The subject of its triples, with or without a fragment, so that no two records share one.
    pub iri: String,
    /// Sorted lines of N-Triples, without their ends; none if it is deleted.
    pub triples: Vec<String>,
    /// The sets that it is in, each as a field and its value.
    pub sets: Vec<(String, String)>,
}

/// A record with its place in the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    /// The record as it is now.
    pub record: Record,
    /// The index of the changeset that last changed it.
    pub changeset: u32,
    /// The index of the one before that.
    pub(super) preceding: Option<u32>,
    /// Its former triples, if it changed in the newest edition.
    pub(super) before: Vec<String>,
}

/// An event, as it is told to others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Tells it from the others of its changeset.
    pub id: u64,
    /// What happened.
    pub change: Change,
    /// To what; for a move, the new IRI.
    pub resource: String,
    /// The old IRI of a move.
    pub moved_from: Option<String>,
    /// When it was seen, if that was before its edition.
    pub time: Option<u64>,
    /// From 0 to 1.
    pub confidence: f32,
    /// Lines of N-Triples.
    pub removed: Vec<String>,
    /// Lines of N-Triples.
    pub added: Vec<String>,
}

/// Where a notice is: the index of its changeset, and its id.
pub type Place = (u32, u64);

/// A notice in its changeset.
#[derive(Serialize, Deserialize)]
pub struct Filed {
    pub notice: Notice,
    pub changeset: u32,
    /// The last notice that changed triples of the same resource.
    pub preceding: Option<Place>,
}

/// What is remembered of a link event, so that it is told once.
#[derive(Serialize, Deserialize)]
pub struct Told {
    pub place: Place,
    /// The hash of its resource, if it changed triples.
    pub subject: Option<u64>,
}

/// One numbered step of the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changeset {
    /// Its name.
    pub counter: Counter,
    /// When it was published, in seconds since 1970; never before the one that it follows.
    pub time: u64,
    /// Whether its events are of watched links. Otherwise they are of the harvest's records.
    pub is_of_links: bool,
    /// The resources created, updated, removed and moved.
    pub events: [u32; 4],
    /// The triples that it takes from the data set.
    pub removed: u64,
    /// The triples that it gives to the data set.
    pub added: u64,
    /// Its first events as change, resource and old IRI, until its feed entry is archived.
    pub(super) samples: Vec<(Change, String, Option<String>)>,
}

/// The offsets of a section's first frame and of its last.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Section(u64, u64);

/// The totals of the newest edition.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    /// Chosen at random for the first edition.
    pub id: u64,
    /// The index of the edition's first changeset.
    pub(super) first_new: u32,
    /// The records that stand.
    pub records: u64,
    /// The records that are deleted.
    pub deleted: u64,
    /// How many triples have each property.
    pub properties: BTreeMap<String, u64>,
    pub(super) example: Option<String>,
    pub(super) items: Section,
    pub(super) notices: Section,
    pub(super) told: Section,
    pub(super) sets: Section,
    pub(super) history: Section,
}

/// An open ledger, which a later edition does not disturb.
pub struct Ledger {
    /// The totals.
    pub summary: Summary,
    /// Every changeset, oldest first. There is at least one.
    pub history: Vec<Changeset>,
    log: Log,
    name: String,
}

impl Ledger {
    /// A pile's ledger; `None` if it has published nothing.
    pub fn open(pile: &Folder) -> io::Result<Option<Self>> {
        let name = pile.describe(LEDGER);
        let log = Log::read(pile, LEDGER, FORMAT).map_err(|error| explain(&name, error))?;
        let Some(log) = log else {
            return Ok(None);
        };
        let mut ledger = Self {
            summary: Summary::default(),
            history: Vec::new(),
            log,
            name,
        };
        let mut last = ledger.read(ledger.log.last_frame().unwrap_or(0));
        ledger.summary = last.next().ok_or_else(|| damaged(&ledger.name))??;
        let history = ledger.read(ledger.summary.history.0);
        ledger.history = history.collect::<io::Result<_>>()?;
        if ledger.history.len() <= ledger.summary.first_new as usize {
            return Err(damaged(&ledger.name));
        }
        Ok(Some(ledger))
    }

    /// As [`Ledger::open`], but reads all of it, and fails if any is damaged.
    pub fn open_checked(pile: &Folder) -> io::Result<Option<Self>> {
        match Self::open(pile)? {
            Some(ledger) if ledger.log.damaged_bytes()? > 0 => Err(damaged(&ledger.name)),
            sound => Ok(sound),
        }
    }

    /// The newest changeset.
    pub fn last(&self) -> &Changeset {
        &self.history[self.history.len() - 1]
    }

    /// The changesets of the newest edition.
    pub fn newest(&self) -> &[Changeset] {
        &self.history[self.summary.first_new as usize..]
    }

    /// Whether this is `earlier`, or has grown from it.
    pub fn continues(&self, earlier: &Self) -> bool {
        let facts = |step: &Changeset| (step.counter, step.time, step.events, step.added);
        let ours = self.history.iter().take(earlier.history.len());
        self.summary.id == earlier.summary.id
            && ours.map(facts).eq(earlier.history.iter().map(facts))
    }

    /// An IRI for a part of this publication, which holds wherever its files are put.
    pub fn urn(&self, part: impl std::fmt::Display) -> String {
        format!("urn:haypile:{:016x}:{part}", self.summary.id)
    }

    /// Every item, in the order of keys.
    pub fn items(&self) -> impl Iterator<Item = io::Result<Item>> + use<> {
        self.read(self.summary.items.0)
    }

    /// The items from a key on, which are found by bisecting the file.
    pub fn items_from(&self, key: u64) -> io::Result<impl Iterator<Item = io::Result<Item>>> {
        let Section(mut low, mut high) = self.summary.items;
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            // A reader that starts within a frame goes on to the next.
            match self.log.values(middle).read::<Option<Item>>()? {
                Some((at, Some(item))) if item.record.key <= key && at.frame < high => {
                    low = at.frame;
                }
                _ => high = middle,
            }
        }
        let is_before =
            move |item: &io::Result<Item>| item.as_ref().is_ok_and(|item| item.record.key < key);
        Ok(self.read(low).skip_while(is_before))
    }

    /// Every set as a field and its value, in order.
    pub fn sets(&self) -> impl Iterator<Item = io::Result<(String, String)>> + use<> {
        self.read(self.summary.sets.0)
    }

    /// The link events of the newest edition.
    pub(super) fn notices(&self) -> impl Iterator<Item = io::Result<Filed>> + use<> {
        self.read(self.summary.notices.0)
    }

    /// Every link event that has been told.
    pub(super) fn told(&self) -> impl Iterator<Item = io::Result<Told>> + use<> {
        self.read(self.summary.told.0)
    }

    fn read<T: DeserializeOwned>(&self, at: u64) -> impl Iterator<Item = io::Result<T>> + use<T> {
        let (mut values, name) = (self.log.values(at), self.name.clone());
        let next = move || match values.read::<Option<T>>() {
            Ok(Some((_, value))) if values.damaged_bytes() == 0 => value.map(Ok),
            Ok(_) => Some(Err(damaged(&name))),
            Err(error) => Some(Err(explain(&name, error))),
        };
        std::iter::from_fn(next).fuse()
    }
}

/// The advice of other logs, to repair the pile, would not help here.
fn explain(name: &str, error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::InvalidData => damaged(name),
        _ => error,
    }
}

fn damaged(name: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("{name} {LOST}"))
}

/// The next ledger, while it is written.
pub struct Draft {
    log: Log,
    section_start: u64,
}

impl Draft {
    pub fn new(pile: &Folder) -> io::Result<Self> {
        let log = Log::draft(pile, LEDGER, FORMAT)?;
        let section_start = log.end();
        Ok(Self { log, section_start })
    }

    pub fn write(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.log.write(&Some(value))
    }

    /// Ends the section that is being written.
    pub fn end_section(&mut self) -> io::Result<Section> {
        self.log.seal()?;
        let last = self.log.end();
        self.log.push(&None::<()>)?;
        self.log.seal()?;
        let first = std::mem::replace(&mut self.section_start, self.log.end());
        Ok(Section(first, last))
    }

    /// Writes a whole section.
    pub fn section(&mut self, all: impl IntoIterator<Item: Serialize>) -> io::Result<Section> {
        all.into_iter().try_for_each(|value| self.write(&value))?;
        self.end_section()
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.log.sync()
    }

    /// Decides the edition.
    pub fn commit(mut self, pile: &Folder, summary: &Summary) -> io::Result<()> {
        self.write(summary)?;
        self.log.publish(pile, LEDGER)
    }
}
