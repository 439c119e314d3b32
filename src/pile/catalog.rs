//! The append-only record of what became of each URL, with indexes to find rows again.

use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::commit::Commit;
use super::format::Format;
use super::index::{Audit, Index, SPARE_SLOTS};
use super::key::{HostKey, UrlKey};
use super::log::{Frame, Log, Position, Values};
use super::row::{Outcome, Page, Row, Trail};
use super::tally::{Skip, Tally};
use super::view::View;
use crate::net::Reach;
use crate::storage::Folder;

/// The file's name.
pub const CATALOG: &str = "catalog";
/// The file's format.
pub const CATALOG_FORMAT: Format = Format {
    kind: "catalog",
    version: 1,
};
const URLS: &str = "urls";
const CONTENTS: &str = "contents";
/// A row gives an index at most five keys.
const MAX_ROWS_PER_COMMIT: usize = SPARE_SLOTS / 8;
/// The most redirects in a row.
pub const MAX_REDIRECTS: u8 = 10;

/// One value in the catalog. Each frame holds rows and then one commit.
#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "entries pass one at a time")]
pub enum Entry<'a> {
    /// A URL's outcome.
    Row(Cow<'a, Row>),
    /// The state after the rows so far.
    Commit(Cow<'a, Commit>),
}

/// The last commit in a catalog.
pub(super) fn last_commit(log: &Log) -> io::Result<Option<Commit>> {
    let mut values = log.values(log.last_frame().unwrap_or(0));
    while let Some((_, entry)) = values.read()? {
        if let Entry::Commit(commit) = entry {
            return Ok(Some(commit.into_owned()));
        }
    }
    Ok(None)
}

/// The row at a position; `None` if its frame is damaged.
pub(super) fn row_at(log: &Log, position: Position, cache: &mut Frame) -> io::Result<Option<Row>> {
    Ok(match log.get(position, cache)? {
        Some(Entry::Row(row)) => Some(row.into_owned()),
        _ => None,
    })
}

/// Reads rows in the order in which they were written, replaced ones included.
pub struct Rows(pub(super) Values);

impl Rows {
    /// The next row.
    pub fn read(&mut self) -> io::Result<Option<(Position, Row)>> {
        while let Some((position, entry)) = self.0.read()? {
            if let Entry::Row(row) = entry {
                return Ok(Some((position, row.into_owned())));
            }
        }
        Ok(None)
    }

    /// How many bytes of damaged frames have been passed over.
    pub fn damaged_bytes(&self) -> u64 {
        self.0.damaged_bytes()
    }
}

/// Under what condition a URL that has a row is fetched after all. Kept in the index.
#[derive(Clone, Copy, PartialEq)]
enum Reopens {
    Never,
    Always,
    OnFreshPath,
    FromPrivatePage,
}

/// The greatest depth that the index tells apart.
const DEEPEST: u16 = 31;

/// The frame, 21 bits for the place within it, 5 of depth and 2 of [`Reopens`].
fn index_value(position: Position, row: &Row) -> u64 {
    let reopens = match row.outcome {
        Outcome::Waiting => Reopens::Always,
        Outcome::Skipped(Skip::Trap, _) => Reopens::OnFreshPath,
        Outcome::Skipped(Skip::PrivateAddress, _) => Reopens::FromPrivatePage,
        _ => Reopens::Never,
    };
    let depth = u64::from(row.trail.depth.min(DEEPEST));
    position.frame << 28 | u64::from(position.within) << 7 | depth << 2 | reopens as u64
}

fn unpack(value: u64) -> Position {
    Position {
        frame: value >> 28,
        within: (value >> 7) as u32 & 0x1F_FFFF,
    }
}

/// A feature under which a stored page can be found again.
#[derive(Clone, Copy)]
pub enum Feature {
    /// One band of its sketch.
    Band(u64),
    /// The digest of a page that is too short for a sketch.
    Digest([u8; 8]),
    /// The canonical URL that it names.
    Canonical(UrlKey),
}

impl Feature {
    /// The features that a page with the same text would share.
    pub fn of_text(page: &Page) -> impl Iterator<Item = Self> + use<> {
        let bands = page.sketch.iter().flat_map(|sketch| sketch.band_keys());
        let mut features: heapless::Vec<Self, 4> = bands.map(Self::Band).collect();
        if features.is_empty() {
            features.extend([Self::Digest(page.digest)]);
        }
        features.into_iter()
    }

    fn key(self) -> u64 {
        match self {
            Self::Band(key) => key,
            Self::Digest(digest) => u64::from_le_bytes(digest),
            Self::Canonical(url) => xxh3_64_with_seed(&url.0.to_le_bytes(), 2),
        }
    }
}

fn content_keys(row: &Row) -> impl Iterator<Item = u64> {
    let original = row.stored_page().filter(|page| page.duplicate_of.is_none());
    let features =
        |page: &Page| Feature::of_text(page).chain(page.canonical.map(Feature::Canonical));
    original.into_iter().flat_map(features).map(Feature::key)
}

/// The index files that do not say what the catalog says.
pub fn unsound_indexes(view: &View) -> io::Result<Vec<String>> {
    let (mut urls, mut contents) = (Audit::new(view, URLS)?, Audit::new(view, CONTENTS)?);
    let (mut rows, mut sites) = (view.rows(0), foldhash::HashSet::default());
    while let Some((position, row)) = rows.read()? {
        let (value, site) = (index_value(position, &row), HostKey::of(&row.url).0);
        let is_new_site = row.stored_page().is_some() && sites.insert(site);
        let url_keys = [row.key().0].into_iter().chain(is_new_site.then_some(site));
        urls.expect(position.frame, url_keys, value)?;
        contents.expect(position.frame, content_keys(&row), value)?;
    }
    Ok([urls.finish()?, contents.finish()?].concat())
}

/// The catalog, open for writing.
pub struct Catalog {
    log: Log,
    urls: Index,
    contents: Index,
    cache: Frame,
    pending_rows: usize,
}

impl Catalog {
    /// Opens or creates the catalog, and brings its indexes up to date in `memory_bytes`.
    pub(super) fn open(folder: &Folder, memory_bytes: usize) -> io::Result<(Self, Option<Commit>)> {
        let log = Log::append(folder, CATALOG, CATALOG_FORMAT)?;
        let (commit, end, third) = (last_commit(&log)?, log.end(), memory_bytes / 3);
        let mut catalog = Self {
            // Every link is looked up among the URLs, but only a few keys a page among the contents.
            urls: Index::open(folder, URLS, end, third, third)?,
            contents: Index::open(folder, CONTENTS, end, third / 4 * 3, third / 4)?,
            log,
            cache: Frame::default(),
            pending_rows: 0,
        };
        let covered = catalog.urls.covered().min(catalog.contents.covered());
        let (mut rows, mut frame) = (catalog.rows(covered), covered);
        while let Some((position, row)) = rows.read()? {
            if std::mem::replace(&mut frame, position.frame) != position.frame {
                catalog.settle(position.frame)?;
            }
            catalog.index(position, &row)?;
        }
        catalog.settle(end)?;
        Ok((catalog, commit))
    }

    /// Says whether the row is the first stored page of its host.
    fn index(&mut self, position: Position, row: &Row) -> io::Result<bool> {
        let value = index_value(position, row);
        let mut is_new_site = false;
        if position.frame >= self.urls.covered() {
            self.urls.insert(row.key().0, value);
            let site = HostKey::of(&row.url).0;
            is_new_site = row.stored_page().is_some() && self.urls.get(site)?.is_none();
            if is_new_site {
                self.urls.insert(site, value);
            }
        }
        if position.frame >= self.contents.covered() {
            content_keys(row).for_each(|key| self.contents.insert(key, value));
        }
        Ok(is_new_site)
    }

    fn settle(&mut self, end: u64) -> io::Result<()> {
        self.urls.settle(end)?;
        self.contents.settle(end)
    }

    pub(super) fn record(&mut self, row: &Row, tally: &mut Tally) -> io::Result<()> {
        if let Some(replaced) = self.find(row.key())? {
            tally.count(&replaced, -1);
        }
        tally.count(row, 1);
        let position = self.log.push(&Entry::Row(Cow::Borrowed(row)))?;
        self.pending_rows += 1;
        tally.sites += u64::from(self.index(position, row)?);
        Ok(())
    }

    pub(super) fn commit(&mut self, commit: &Commit) -> io::Result<()> {
        self.log.push(&Entry::Commit(Cow::Borrowed(commit)))?;
        self.log.sync()?;
        self.pending_rows = 0;
        self.settle(self.log.end())
    }

    /// The rows that wait for a commit.
    pub fn pending_rows(&self) -> usize {
        self.pending_rows
    }

    /// Whether a commit must come before more than a few further rows.
    pub fn is_full(&self) -> bool {
        self.pending_rows >= MAX_ROWS_PER_COMMIT || self.log.is_full()
    }

    /// The offset after the last commit.
    pub fn end(&self) -> u64 {
        self.log.end()
    }

    /// The committed rows from `offset` (0 for all).
    pub fn rows(&self, offset: u64) -> Rows {
        Rows(self.log.values(offset))
    }

    /// Whether no later row has replaced this one.
    pub fn is_latest(&self, position: Position, row: &Row) -> io::Result<bool> {
        Ok(self.urls.get(row.key().0)?.map(unpack) == Some(position))
    }

    /// Whether a URL that is reached by `trail` is still to be fetched.
    pub fn wants(&self, url: UrlKey, trail: &Trail) -> io::Result<bool> {
        Ok(self.urls.get(url.0)?.is_none_or(|value| {
            let is = |reopens: Reopens| value & 3 == reopens as u64;
            is(Reopens::Always)
                || is(Reopens::OnFreshPath) && trail.staleness == 0
                || is(Reopens::FromPrivatePage) && trail.reach == Reach::Any
        }))
    }

    /// Whether a URL has a row that puts it further from the start than `depth`.
    pub fn is_deeper(&self, url: UrlKey, depth: u16) -> io::Result<bool> {
        Ok(self
            .urls
            .get(url.0)?
            .is_some_and(|value| (value >> 2) as u16 & DEEPEST > depth))
    }

    /// A URL's latest row.
    pub fn find(&mut self, url: UrlKey) -> io::Result<Option<Row>> {
        match self.urls.get(url.0)? {
            Some(value) => row_at(&self.log, unpack(value), &mut self.cache),
            None => Ok(None),
        }
    }

    /// The row at the end of a URL's redirects; `None` if it has none yet, or they never end.
    pub fn follow(&mut self, mut url: UrlKey) -> io::Result<Option<Row>> {
        for _ in 0..=MAX_REDIRECTS {
            match self.find(url)? {
                Some(Row {
                    outcome: Outcome::Redirect(target),
                    ..
                }) => url = UrlKey::of(&target),
                row => return Ok(row),
            }
        }
        Ok(None)
    }

    /// The latest row of the last page that was stored with this feature.
    pub fn find_like(&mut self, feature: Feature) -> io::Result<Option<Row>> {
        let Some(value) = self.contents.get(feature.key())? else {
            return Ok(None);
        };
        match row_at(&self.log, unpack(value), &mut self.cache)? {
            Some(row) => self.find(row.key()),
            None => Ok(None),
        }
    }
}
