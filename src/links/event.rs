//! What has happened to a page, a resource or a data set.
//!
//! These types are a file format: add variants at the end, and change nothing else without
//! raising the version of the event log.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::pile::phrases::{moment, rounded};

/// The four kinds of change that DSNotify tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It is new.
    Create,
    /// It says something else.
    Update,
    /// It is gone.
    Remove,
    /// It has another address.
    Move,
}

/// What an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A whole file, endpoint or site.
    DataSet,
    /// A page, or the subject of some triples.
    Resource,
    /// One statement about a resource.
    Triple,
}

/// One change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Its place in a pile's log, from 1; 0 if it is in none.
    pub sequence: u64,
    /// When it was noticed, in seconds since 1970.
    pub time: u64,
    /// What happened.
    pub change: Change,
    /// What it happened to.
    pub level: Level,
    /// The address before; none for a create. For a triple, that of its subject.
    pub from: Option<String>,
    /// The address after; none for a remove.
    pub to: Option<String>,
    /// From 0 to 1; below 1 only for what is inferred.
    pub confidence: f32,
    /// The page's title or the resource's label; may be empty.
    pub title: String,
    /// How it is known, in a few words; may be empty.
    pub reason: String,
    /// The triples that went, as N-Triples lines without the line break.
    pub removed: Vec<String>,
    /// The triples that came.
    pub added: Vec<String>,
    /// The passages of a page that went.
    pub removed_text: Vec<String>,
    /// The passages that came.
    pub added_text: Vec<String>,
    /// Whether some triples or passages were left out for their size.
    pub is_abridged: bool,
}

impl Event {
    /// A certain event about a resource, with no details yet.
    pub fn new(time: u64, change: Change, from: Option<&str>, to: Option<&str>) -> Self {
        Self {
            sequence: 0,
            time,
            change,
            level: Level::Resource,
            from: from.map(str::to_owned),
            to: to.map(str::to_owned),
            confidence: 1.0,
            title: String::new(),
            reason: String::new(),
            removed: Vec::new(),
            added: Vec::new(),
            removed_text: Vec::new(),
            added_text: Vec::new(),
            is_abridged: false,
        }
    }

    /// A create, update or remove of the resource at one address.
    pub fn at(time: u64, change: Change, address: &str) -> Self {
        let from = (change != Change::Create).then_some(address);
        let to = (change != Change::Remove).then_some(address);
        Self::new(time, change, from, to)
    }

    /// The latest address of what it is about.
    pub fn subject(&self) -> &str {
        (self.to.as_deref().or(self.from.as_deref())).unwrap_or_default()
    }

    /// The same for the same event in any pile, whatever its place in the log.
    pub fn id(&self) -> u128 {
        let what = (self.time, self.change, self.level, &self.from, &self.to);
        let details = [
            &self.removed,
            &self.added,
            &self.removed_text,
            &self.added_text,
        ];
        xxh3_128(&postcard::to_stdvec(&(what, details)).expect("an event is plain data"))
    }

    /// Leaves out the triples and passages past so many bytes of each list.
    pub fn abridge(&mut self, limit_bytes: usize) {
        for lines in [
            &mut self.removed,
            &mut self.added,
            &mut self.removed_text,
            &mut self.added_text,
        ] {
            let mut bytes = 0;
            let fits = |line: &&String| {
                bytes += line.len() + size_of::<u32>();
                bytes <= limit_bytes
            };
            let kept = lines.iter().take_while(fits).count();
            self.is_abridged |= kept < lines.len();
            lines.truncate(kept);
        }
    }

    /// One event for each triple that went or came.
    pub fn by_triple(&self) -> impl Iterator<Item = Self> {
        let removed = self.removed.iter().map(|line| (Change::Remove, line));
        let lines = removed.chain(self.added.iter().map(|line| (Change::Create, line)));
        lines.map(|(change, line)| Self {
            sequence: self.sequence,
            reason: self.reason.clone(),
            ..Self::of_triple(self.time, change, line)
        })
    }

    /// The create or the remove of a triple, given as a line of N-Triples.
    pub fn of_triple(time: u64, change: Change, line: &str) -> Self {
        let subject = line.split(' ').next().unwrap_or_default();
        let mut event = Self::at(time, change, subject.trim_matches(['<', '>']));
        event.level = Level::Triple;
        match change {
            Change::Remove => event.removed.push(line.to_owned()),
            _ => event.added.push(line.to_owned()),
        }
        event
    }

    /// The event as a row of a listing.
    pub fn row(&self) -> Value {
        json!({
            "event": self.change,
            "from": self.from,
            "to": self.to,
            "level": self.level,
            "sequence": Some(self.sequence).filter(|&number| number > 0),
            "time": moment(self.time).to_string(),
            "confidence": rounded(self.confidence),
            "title": self.title,
            "reason": self.reason,
            "removed": self.removed,
            "added": self.added,
            "removed_text": self.removed_text,
            "added_text": self.added_text,
            "abridged": self.is_abridged,
        })
    }
}
