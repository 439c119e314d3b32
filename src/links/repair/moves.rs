//! Where each address has ended up, after all its moves.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::HashMap;
use percent_encoding::percent_encode_byte;
use serde::Deserialize;
use url::Url;

use crate::links::triples::peek;
use crate::links::watch::USERS_WORD;
use crate::links::{Change, Level, read_events};
use crate::storage::Folder;

const NOT_EVENTS: &str = "it is not a list of events; write one with `links diff --format jsonl`";

/// A stay of something at an address.
struct Stay {
    address: String,
    end: End,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Lasts,
    Removed,
    /// A move leads only to a stay that lasts at the time, so moves never form a cycle.
    Moved(usize),
}

/// Events, taken in the order in which they happened.
#[derive(Default)]
pub struct History {
    stays: Vec<Stay>,
    latest: HashMap<String, usize>,
    least_confidence: f32,
}

/// What [`History`] needs of a row of `links diff` or `links events`.
#[derive(Deserialize)]
struct Row {
    event: Change,
    level: Option<Level>,
    from: Option<String>,
    to: Option<String>,
    confidence: Option<f32>,
    reason: Option<String>,
}

fn rows(file: File) -> Result<Box<dyn Iterator<Item = Result<Row>>>> {
    let (opening, text) = peek(Box::new(
        DecodeReaderBytesBuilder::new().strip_bom(true).build(file),
    ))?;
    if matches!(opening.trim_ascii_start(), [] | [b'{', ..]) {
        let rows = serde_json::Deserializer::from_reader(BufReader::new(text)).into_iter();
        return Ok(Box::new(rows.map(|row| Ok(row?))));
    }
    let header = String::from_utf8_lossy(&opening);
    let separator = super::table::separator(header.lines().next().unwrap_or_default());
    let mut table = csv::ReaderBuilder::new()
        .delimiter(separator)
        .trim(csv::Trim::All)
        .from_reader(text);
    let names: csv::StringRecord = table.headers()?.iter().map(str::to_lowercase).collect();
    ensure!(names.iter().any(|name| name == "event"), NOT_EVENTS);
    let filled = table
        .into_records()
        .filter(|row| !row.as_ref().is_ok_and(|row| row.as_slice().is_empty()));
    Ok(Box::new(
        filled.map(move |row| Ok(row?.deserialize(Some(&names))?)),
    ))
}

impl History {
    /// An empty history that will heed only moves with at least this confidence.
    pub fn new(least_confidence: f32) -> Self {
        Self {
            least_confidence,
            ..Self::default()
        }
    }

    /// Adds a pile's events.
    pub fn read_pile(&mut self, folder: &Folder) -> Result<()> {
        read_events(folder, 0, |event| {
            let (level, confidence) = (Some(event.level), Some(event.confidence));
            // A pile's events come from the web, and one odd address must not hold up the rest.
            self.add(Row {
                event: event.change,
                level,
                from: event.from,
                to: event.to,
                confidence,
                reason: Some(event.reason),
            })
            .ok();
            anyhow::Ok(())
        })?;
        Ok(())
    }

    /// Adds the events that a listing wrote, as JSON Lines or CSV.
    pub fn read_file(&mut self, path: &Path) -> Result<()> {
        let mut read = || -> Result<()> {
            for (row, number) in rows(File::open(path)?)?.zip(1_u64..) {
                self.add(row.context(NOT_EVENTS)?)
                    .with_context(|| format!("event {number}"))?;
            }
            Ok(())
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn add(&mut self, row: Row) -> Result<()> {
        let is_sure = row.confidence.is_none_or(|it| it >= self.least_confidence);
        match (
            row.event,
            row.level.unwrap_or(Level::Resource),
            row.from,
            row.to,
        ) {
            (Change::Move, Level::Resource | Level::Triple, Some(from), Some(to)) if is_sure => {
                self.moved(&from, &to)?
            }
            (Change::Create, Level::Resource, _, Some(to)) => self.created(&to),
            // The user's word takes back a move that was a mistake.
            (Change::Remove, Level::Resource, Some(from), _)
                if row.reason.as_deref() == Some(USERS_WORD) =>
            {
                let at = self.stay(&from);
                self.stays[at].end = End::Removed;
            }
            (Change::Remove, Level::Resource, Some(from), _) => self.removed(&from),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn moved(&mut self, from: &str, to: &str) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let scheme = to
            .split_once(':')
            .map(|parts| parts.0.to_ascii_lowercase())
            .unwrap_or_default();
        let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        let is_script = ["javascript", "vbscript", "data"].contains(&scheme.as_str());
        ensure!(is_scheme && !is_script, "{to} is no address to link to");
        self.created(to);
        let (from, to) = (self.stay(from), self.stay(to));
        self.stays[from].end = End::Moved(to);
        Ok(())
    }

    /// Something is at the address again. What moved away from there is still followed.
    pub(super) fn created(&mut self, address: &str) {
        match self.latest.get(address).map(|&at| &mut self.stays[at].end) {
            Some(End::Moved(_)) => drop(self.latest.remove(address)),
            Some(end) => *end = End::Lasts,
            None => {}
        }
    }

    pub(super) fn removed(&mut self, address: &str) {
        let at = self.stay(address);
        if self.stays[at].end == End::Lasts {
            self.stays[at].end = End::Removed;
        }
    }

    fn stay(&mut self, address: &str) -> usize {
        *self.latest.entry(address.to_owned()).or_insert_with(|| {
            self.stays.push(Stay {
                address: address.to_owned(),
                end: End::Lasts,
            });
            self.stays.len() - 1
        })
    }

    /// Follows every chain to its end.
    pub fn finish(mut self) -> Moves {
        let mut fates = HashMap::default();
        for (address, start) in self.latest {
            let (mut at, mut passed) = (start, Vec::new());
            while let End::Moved(next) = self.stays[at].end {
                passed.push(std::mem::replace(&mut at, next));
            }
            passed
                .into_iter()
                .for_each(|stay| self.stays[stay].end = End::Moved(at));
            let last = &self.stays[at];
            let fate = match last.end {
                End::Removed => Fate::Removed(last.address.clone()),
                _ if at == start => Fate::Stays,
                _ => Fate::Moved(as_iri(&last.address)),
            };
            fates.insert(address, fate);
        }
        let respelt = |address: &String| {
            let spelling = Url::parse(address)
                .ok()
                .filter(|url| url.as_str() != address)?;
            Some((spelling.into(), address.clone()))
        };
        Moves {
            spellings: fates.keys().filter_map(respelt).collect(),
            fates,
            met: RefCell::default(),
        }
    }
}

/// The address with some of its characters percent-encoded.
pub(super) fn encode(address: &str, is_barred: impl Fn(char) -> bool) -> String {
    let mut encoded = String::with_capacity(address.len());
    for letter in address.chars() {
        match is_barred(letter) {
            true => encoded.extend(
                letter
                    .encode_utf8(&mut [0; 4])
                    .bytes()
                    .map(percent_encode_byte),
            ),
            false => encoded.push(letter),
        }
    }
    encoded
}

/// The address without the characters that no IRI holds, and that would end one in some syntax.
fn as_iri(address: &str) -> String {
    encode(address, |letter| {
        letter.is_control() || " <>\"{}|\\^`".contains(letter)
    })
}

enum Fate {
    Stays,
    Moved(String),
    /// With the last address that it had.
    Removed(String),
}

/// The addresses that need another in their place.
pub struct Moves {
    fates: HashMap<String, Fate>,
    /// Addresses by the way that a browser would spell them, where that differs.
    spellings: HashMap<String, String>,
    met: RefCell<BTreeSet<String>>,
}

impl Moves {
    /// The new IRI of a resource.
    pub fn of_iri(&self, iri: &str) -> Option<&str> {
        self.target(self.fate(iri)?)
    }

    /// The new address for a link, which keeps its fragment.
    pub fn of_link(&self, link: &str) -> Option<String> {
        if let Some(fate) = self.fate(link) {
            return self.target(fate).map(str::to_owned);
        }
        let (page, fragment) = link.split_once('#')?;
        let target = self.of_iri(page)?;
        Some(match target.contains('#') {
            true => target.to_owned(),
            false => format!("{target}#{}", as_iri(fragment)),
        })
    }

    fn fate(&self, address: &str) -> Option<&Fate> {
        self.fates.get(address).or_else(|| {
            let url = Url::parse(address).ok()?;
            let spelling = self.spellings.get(url.as_str());
            self.fates
                .get(url.as_str())
                .or_else(|| self.fates.get(spelling?))
        })
    }

    fn target<'a>(&self, fate: &'a Fate) -> Option<&'a str> {
        match fate {
            Fate::Stays => None,
            Fate::Moved(to) => Some(to),
            Fate::Removed(last) => {
                self.met.borrow_mut().insert(last.clone());
                None
            }
        }
    }

    /// The last addresses of the removed things that have been asked for since the last call.
    pub fn take_removed(&self) -> BTreeSet<String> {
        self.met.take()
    }

    /// Makes each removed thing that has a substitute, by its last address, count as moved there.
    pub fn substitute(&mut self, substitutes: &HashMap<String, String>) {
        for fate in self.fates.values_mut() {
            if let Fate::Removed(last) = fate
                && let Some(substitute) = substitutes.get(last)
            {
                *fate = Fate::Moved(as_iri(substitute));
            }
        }
    }

    /// Asks for every address, and gives those that have moved with their new ones, sorted. No new
    /// one is also an old one.
    pub fn pairs(&self) -> Vec<(&str, &str)> {
        let pairs = self
            .fates
            .iter()
            .filter_map(|(from, fate)| Some((from.as_str(), self.target(fate)?)));
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        pairs
    }
}
