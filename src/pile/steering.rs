//! What the user has said about a harvest: marks, notes, blocks, seeds, suggestions and names.
//!
//! It is a log of its own, which any process can add to while the crawler runs. For each
//! subject the latest wish holds, so undoing is one more wish.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use super::format::Format;
use super::log::Log;
use crate::storage::Folder;

/// The file's name.
pub const STEERING: &str = "steering";
/// The lock that a process holds while it adds to the file.
pub const STEERING_LOCK: &str = "steering.lock";
/// The file's format.
pub const STEERING_FORMAT: Format = Format {
    kind: "steering",
    version: 1,
};

/// One thing that the user asks for. Part of the file's format: add at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Wish {
    /// A URL is on topic or is not; `None` takes the mark back.
    Mark(String, Option<bool>),
    /// A host and those under it are blocked, or are no longer.
    Block(String, bool),
    /// A URL is a starting point, or is no longer.
    Seed(String, bool),
    /// A note on a URL; an empty one takes it back.
    Note(String, String),
    /// A suggestion for the topic is accepted or rejected; `None` takes that back.
    Suggestion(Proposal, Option<bool>),
    /// A name for the cluster that holds these URLs; with none, the name is taken back.
    ClusterName(String, Vec<String>),
}

/// A term for the topic, or a relation between two terms. Part of the file's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Proposal {
    /// The term, or the relation's subject.
    pub term: String,
    /// The relation's name and its object.
    pub relation: Option<(String, String)>,
}

impl Proposal {
    /// "tern", or "tern is a bird".
    pub fn name(&self) -> String {
        match &self.relation {
            Some((relation, object)) => format!("{} {relation} {object}", self.term),
            None => self.term.clone(),
        }
    }
}

/// A wish, and when it was made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Steer {
    /// Milliseconds since 1970. Wishes from different piles are ordered by it.
    pub time_ms: u64,
    /// The wish.
    pub wish: Wish,
}

/// Calls `each` with the wishes from `offset` (0 for all), and gives the offset after them.
pub fn read_steering(
    folder: &Folder,
    offset: u64,
    mut each: impl FnMut(Steer) -> io::Result<()>,
) -> io::Result<u64> {
    let Some(log) = Log::read(folder, STEERING, STEERING_FORMAT)? else {
        return Ok(0);
    };
    let mut values = log.values(if offset > log.end() { 0 } else { offset });
    while let Some((_, steer)) = values.read()? {
        each(steer)?;
    }
    Ok(log.end())
}

/// Durably adds wishes, which override all earlier ones whatever the clock says.
/// The caller holds [`STEERING_LOCK`].
pub fn steer(folder: &Folder, now_ms: u64, wishes: Vec<Wish>) -> io::Result<()> {
    let mut first_ms = now_ms;
    read_steering(folder, 0, |earlier| {
        first_ms = first_ms.max(earlier.time_ms + 1);
        Ok(())
    })?;
    let timed = (first_ms..).zip(wishes);
    add_steers(folder, timed.map(|(time_ms, wish)| Steer { time_ms, wish }))
}

/// Durably adds wishes that have their times. The caller holds [`STEERING_LOCK`].
pub fn add_steers(folder: &Folder, steers: impl IntoIterator<Item = Steer>) -> io::Result<()> {
    let mut log = Log::append(folder, STEERING, STEERING_FORMAT)?;
    for steer in steers {
        log.push(&steer)?;
        // With one frame unsynced at a time, a cut can tear the end but leave no hole.
        if log.is_full() {
            log.sync()?;
        }
    }
    log.sync()
}

/// Makes durable the wishes that another process has written.
pub fn sync_steering(folder: &Folder) -> io::Result<()> {
    let Some(file) = folder.read(STEERING)? else {
        return Ok(());
    };
    file.sync()?;
    folder.sync_name(STEERING)
}

/// The wishes that hold now, each with its time.
#[derive(Debug, Default, PartialEq)]
pub struct Steering {
    /// Marks by URL.
    pub marks: Latest<Option<bool>>,
    /// Blocks by host.
    pub blocks: Latest<bool>,
    /// Seeds by URL.
    pub seeds: Latest<bool>,
    /// Notes by URL.
    pub notes: Latest<String>,
    /// Suggestions by name, each with whether it is accepted.
    pub suggestions: Latest<(Proposal, Option<bool>)>,
    /// The URLs of some pages of each named cluster, by its name.
    pub cluster_names: Latest<Vec<String>>,
    /// The offset after the last wish.
    pub end: u64,
}

/// For each subject, the time and value of the latest wish.
#[derive(Debug, Default, PartialEq)]
pub struct Latest<T>(BTreeMap<String, (u64, T)>);

impl<T> Latest<T> {
    fn set(&mut self, subject: String, time_ms: u64, value: T) {
        if self
            .0
            .get(&subject)
            .is_none_or(|&(known, _)| known <= time_ms)
        {
            self.0.insert(subject, (time_ms, value));
        }
    }

    /// Each subject with its time and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64, &T)> {
        let entries = self.0.iter();
        entries.map(|(subject, (time_ms, value))| (subject.as_str(), *time_ms, value))
    }

    /// A subject with its time and value.
    pub fn entry<'a>(&'a self, subject: &'a str) -> Option<(&'a str, u64, &'a T)> {
        let (time_ms, value) = self.0.get(subject)?;
        Some((subject, *time_ms, value))
    }

    /// A subject's value.
    pub fn get(&self, subject: &str) -> Option<&T> {
        self.0.get(subject).map(|(_, value)| value)
    }
}

impl Latest<bool> {
    /// The subjects for which the wish is in force.
    pub fn in_force(&self) -> impl Iterator<Item = &str> {
        let in_force = self.iter().filter(|(_, _, holds)| **holds);
        in_force.map(|(subject, ..)| subject)
    }
}

impl Steering {
    /// The suggestions that are decided, each with whether it is accepted.
    pub fn decisions(&self) -> impl Iterator<Item = (&Proposal, bool)> {
        let all = self.suggestions.iter();
        all.filter_map(|(_, _, (proposal, verdict))| Some((proposal, (*verdict)?)))
    }

    /// Reads a pile's wishes.
    pub fn read(folder: &Folder) -> io::Result<Self> {
        let mut all = Self::default();
        all.end = read_steering(folder, 0, |Steer { time_ms, wish }| {
            match wish {
                Wish::Mark(url, mark) => all.marks.set(url, time_ms, mark),
                Wish::Block(host, holds) => all.blocks.set(host, time_ms, holds),
                Wish::Seed(url, holds) => all.seeds.set(url, time_ms, holds),
                Wish::Note(url, text) => all.notes.set(url, time_ms, text),
                Wish::ClusterName(name, urls) => all.cluster_names.set(name, time_ms, urls),
                Wish::Suggestion(proposal, verdict) => {
                    all.suggestions
                        .set(proposal.name(), time_ms, (proposal, verdict))
                }
            }
            Ok(())
        })?;
        Ok(all)
    }
}
