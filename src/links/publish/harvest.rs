//! A pile's pages and link events, as far as they are for others to see.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use oxttl::NTriplesParser;

use super::Source;
use super::ledger::{Notice, Record};
use super::mapping::{Mapping, key_of, values};
use super::privacy::{has_secret, public_iri};
use super::settings::TEMPLATE;
use crate::crawl::Scope;
use crate::links::follow::is_followed;
use crate::links::{Change, Event, Level, read_events};
use crate::pile::phrases::{moment, rounded};
use crate::pile::{Steering, UrlKey, host_and_port};
use crate::progress::Progress;
use crate::settings::{RecordTable, Settings};
use crate::storage::Disk;
use crate::study::records::{PageRecords, Selection};
use crate::study::{Document, DocumentId, Index};

/// Starts the names of [`PAGE_FIELDS`] in a mapping.
pub const PAGE: &str = "page.";

type PageField = (&'static str, fn(&Document) -> Vec<String>);

/// What a mapping can take from any page. The user's notes are not among it.
pub const PAGE_FIELDS: [PageField; 10] = [
    ("url", |page| vec![page.url.clone()]),
    ("site", |page| vec![host_and_port(&page.url).into()]),
    ("title", |page| vec![page.title.clone()]),
    ("description", |page| vec![page.description.clone()]),
    ("language", |page| vec![page.language.clone()]),
    ("format", |page| vec![page.media_type.clone()]),
    // A harvest with no topic scores nothing.
    ("score", |page| {
        Vec::from_iter((page.score > 0.0).then(|| rounded(page.score).to_string()))
    }),
    ("concepts", |page| {
        page.concepts.iter().map(|(name, _)| name.clone()).collect()
    }),
    ("words", |page| vec![page.words.to_string()]),
    ("fetched", |page| vec![moment(page.fetched).to_string()]),
];

/// A pile as it was when this was opened, whatever a crawler adds meanwhile.
pub struct Harvest<'a> {
    index: Index,
    tables: BTreeMap<String, RecordTable>,
    mapping: &'a Mapping,
    departures: Departures,
    withheld: Withheld,
    /// The key of each page's record, in order.
    pages: Vec<(u64, DocumentId)>,
    /// What in the mapping may be a slip of the pen.
    pub doubts: Vec<String>,
}

impl<'a> Harvest<'a> {
    /// Extracts what has changed since the last time, and chooses the pages.
    pub fn open(disk: &Disk, mapping: &'a Mapping, progress: &mut Progress) -> Result<Self> {
        let index = Index::open(disk, progress)?;
        let doubts = doubts(mapping, &Selection::open(&index, None, progress)?)?;
        // One transaction, so that another process's catching up does not take pages from under us.
        index.connection().execute_batch("BEGIN")?;
        let mut departures = Departures::default();
        read_events(index.folder(), 0, |event| {
            departures.note(event);
            io::Result::Ok(())
        })?;
        let (mut pages, mut withheld) = (Vec::new(), Withheld::read(&index)?);
        index.each_document(0, |page| {
            withheld.note(page);
            let is_shown = page.duplicate_of.is_none() && !page.is_withheld();
            if let Some(iri) = departures.address(page).filter(|_| is_shown) {
                // Of two pages at one address, the one that was fetched from there is taken.
                pages.push((key_of(&iri), iri != page.url, key_of(&page.url), page.id));
            }
            Ok(())
        })?;
        pages.sort_unstable();
        pages.dedup_by_key(|page| page.0);
        Ok(Self {
            tables: Settings::load(index.folder())?.unwrap_or_default().records,
            index,
            mapping,
            departures,
            withheld,
            doubts,
            pages: pages.into_iter().map(|(key, .., id)| (key, id)).collect(),
        })
    }

    fn record(&self, id: DocumentId) -> Result<Record> {
        let mut page = self
            .index
            .document_by_id(id)?
            .context("a page has left the index")?;
        page.url = self
            .departures
            .address(&page)
            .context("a page has lost its address")?;
        let PageRecords { own, listed } = PageRecords::read(&self.index, &self.tables, id)?;
        let field = |name: &str| match name.strip_prefix(PAGE) {
            Some(name) => {
                let field = PAGE_FIELDS.iter().find(|(known, _)| *known == name);
                field.map(|(_, values)| values(&page)).unwrap_or_default()
            }
            None => {
                let row = own.iter().find(|row| row.contains_key(name));
                row.map(|row| values(row, name)).unwrap_or_default()
            }
        };
        Ok(self.mapping.record(page.url.clone(), field, &listed))
    }
}

/// The fields and tables that the user has added to the mapping, and that no record has.
fn doubts(mapping: &Mapping, records: &Selection) -> Result<Vec<String>> {
    let mut doubts = Vec::new();
    for field in mapping.record_fields() {
        if !TEMPLATE.contains(&format!("\"{field}\"")) && !records.has_field(field)? {
            doubts.push(format!("no record has the field {field:?}"));
        }
    }
    for table in mapping.tables() {
        if !records.tables()?.contains_key(table) {
            doubts.push(format!("no record is in the table {table:?}"));
        }
    }
    Ok(doubts)
}

impl Source for Harvest<'_> {
    fn records(&self) -> impl Iterator<Item = Result<Record>> {
        self.pages.iter().map(|&(_, id)| self.record(id))
    }

    fn each_notice(&self, each: &mut dyn FnMut(Notice) -> io::Result<()>) -> io::Result<()> {
        // What the pile follows may lie behind a token, and is for its source to announce.
        let is_ours = |event: &Event| !is_followed(event) && !self.withheld.covers(event);
        let tell = |event| {
            let ours = Some(&event).filter(|event| is_ours(event));
            ours.and_then(notice).map_or(Ok(()), &mut *each)
        };
        read_events(self.index.folder(), 0, tell).map(drop)
    }
}

/// The pages and hosts that the user keeps out of the publication.
struct Withheld {
    pages: HashSet<UrlKey>,
    /// The page that each duplicate repeats.
    originals: HashMap<UrlKey, UrlKey>,
    scope: Scope,
}

impl Withheld {
    /// A mark outlasts its page.
    fn read(index: &Index) -> Result<Self> {
        let steering = Steering::read(index.folder())?;
        let marks = steering.marks.iter();
        let refused = marks.filter(|(.., mark)| **mark == Some(false));
        Ok(Self {
            pages: refused.map(|(url, ..)| UrlKey::of(url)).collect(),
            originals: HashMap::default(),
            scope: Scope::new(index.folder(), &Settings::default(), &steering)?,
        })
    }

    fn note(&mut self, page: &Document) {
        let key = UrlKey::of(&page.url);
        if page.is_withheld() {
            self.pages.insert(key);
        } else if let Some(original) = &page.duplicate_of {
            self.originals.insert(key, UrlKey::of(original));
        }
    }

    fn covers(&self, event: &Event) -> bool {
        event.from.iter().chain(&event.to).any(|address| {
            let key = UrlKey::of(address.split('#').next().unwrap_or(address));
            let mut keys = [&key].into_iter().chain(self.originals.get(&key));
            keys.any(|key| self.pages.contains(key)) || self.scope.excludes_host(address)
        })
    }
}

/// For the key of each URL that was last seen to go: when, and where to if it moved.
#[derive(Default)]
struct Departures(HashMap<u64, (u64, Option<String>)>);

impl Departures {
    fn note(&mut self, event: Event) {
        if event.level != Level::Resource || is_followed(&event) {
            return;
        }
        if let (Change::Remove | Change::Move, Some(from)) = (event.change, &event.from) {
            self.0.insert(key_of(from), (event.time, event.to.clone()));
        }
        // This also keeps moves from forming a ring.
        if let Some(to) = &event.to {
            self.0.remove(&key_of(to));
        }
    }

    /// Where a page is now; `None` if it is gone, or its address cannot be published.
    fn address(&self, page: &Document) -> Option<String> {
        let mut url = &page.url;
        while let Some((_, to)) = self
            .0
            .get(&key_of(url))
            .filter(|(time, _)| *time >= page.fetched)
        {
            url = to.as_ref()?;
        }
        // What is behind a password stays private when it moves.
        public_iri(url).filter(|_| !has_secret(&page.url))
    }
}

/// An event for others; `None` if one of its addresses cannot be published.
fn notice(event: &Event) -> Option<Notice> {
    let triples = |lines: &[String]| {
        // Part of a change, offered as the whole, would lead a mirror astray.
        let lines = lines
            .iter()
            .filter(|line| !event.is_abridged && !has_secret(line));
        let parsed = lines
            .flat_map(|line| NTriplesParser::new().for_slice(line))
            .flatten();
        parsed.map(|triple| format!("{triple} .")).collect()
    };
    let change = match event.level {
        // DSNotify's events are of resources, which a new or lost triple only updates.
        Level::Triple => Change::Update,
        Level::Resource | Level::DataSet => event.change,
    };
    let moved_from = match event.from.as_ref().filter(|_| change == Change::Move) {
        Some(from) => Some(public_iri(from)?),
        None => None,
    };
    Some(Notice {
        id: event.id() as u64,
        change,
        resource: public_iri(event.subject())?,
        moved_from,
        time: Some(event.time),
        confidence: event.confidence,
        removed: triples(&event.removed),
        added: triples(&event.added),
    })
}
