//! Brings the table of documents up to date with the catalog.

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{OptionalExtension, params};
use xxhash_rust::xxh3::xxh3_64;

use super::document::key_of;
use super::main_text::MainText;
use super::{DocumentId, Index, PAGES_PER_BATCH};
use crate::pile::{
    CATALOG, Location, Outcome, Page, Position, Row, Segment, Stored, StoredText, View,
    host_and_port,
};
use crate::progress::Progress;

/// The offset in the catalog up to which rows have been taken in.
pub const CURSOR: &str = "catalog";
/// A hash of the catalog's bytes before the cursor, which tells whether it has been rewritten.
pub const FINGERPRINT: &str = "catalog fingerprint";
const FINGERPRINT_BYTES: u64 = 4096;

/// Whether there is nothing to take in.
pub fn is_current(index: &Index) -> Result<bool> {
    let end = View::open(&index.folder)?.map_or(0, |view| view.end());
    Ok(cursor(index)? == Some(end) && returned_segments(index)?.is_empty())
}

/// Takes in the rows since the cursor. The caller holds the index's lock.
pub fn run(index: &Index, progress: &mut Progress) -> Result<()> {
    let view = View::open(&index.folder)?;
    let mut intake = Intake {
        index,
        stored: StoredText::default(),
        text: MainText::new(),
    };
    // A page whose archive is back needs its row again, as do all after a repair.
    let is_complete = returned_segments(index)?.is_empty();
    let cursor = cursor(index)?.filter(|_| is_complete);
    let start = cursor.unwrap_or(0);
    let latest = view.as_ref().map(|view| latest_stored(view, start));
    let latest = latest.transpose()?.unwrap_or_default();
    let mut batch = index.begin()?;
    if cursor.is_none() {
        forget_all_but(index, &latest)?;
    }
    let (mut done, mut batch_end, mut frame) = (0, PAGES_PER_BATCH, start);
    let mut rows = view.as_ref().map(|view| view.rows(start));
    while let Some((position, row)) = rows.as_mut().map(|rows| rows.read()).transpose()?.flatten() {
        if done >= batch_end && position.frame != frame {
            set_cursor(index, position.frame)?;
            batch.commit()?;
            (batch, batch_end) = (index.begin()?, done + PAGES_PER_BATCH);
        }
        frame = position.frame;
        if latest
            .get(&key_of(&row.url))
            .is_none_or(|&last| last <= position)
        {
            intake.take(&row)?;
            done += usize::from(row.stored_page().is_some());
            progress.advance("reading pages", done as u64, Some(latest.len() as u64));
        }
    }
    set_cursor(index, view.map_or(0, |view| view.end()))?;
    Ok(batch.commit()?)
}

/// `None` if the catalog is no longer the one that was read.
fn cursor(index: &Index) -> Result<Option<u64>> {
    let offset = index.recall::<i64>(CURSOR)? as u64;
    let is_same = offset == 0 || index.recall::<i64>(FINGERPRINT)? == fingerprint(index, offset)?;
    Ok(is_same.then_some(offset))
}

fn set_cursor(index: &Index, offset: u64) -> Result<()> {
    index.remember(CURSOR, offset as i64)?;
    index.remember(FINGERPRINT, fingerprint(index, offset)?)
}

fn fingerprint(index: &Index, offset: u64) -> Result<i64> {
    let mut bytes = vec![0; offset.min(FINGERPRINT_BYTES) as usize];
    if let Some(catalog) = index.folder.read(CATALOG)? {
        catalog.read_at(offset - bytes.len() as u64, &mut bytes)?;
    }
    Ok(xxh3_64(&bytes) as i64)
}

/// The segments that were away when their pages were taken in, and are here now.
fn returned_segments(index: &Index) -> Result<Vec<Segment>> {
    let sql = "SELECT DISTINCT segment_number, segment_tag FROM documents WHERE is_freed";
    let mut returned = Vec::new();
    for (number, tag) in index.pairs(sql, [])? {
        let segment = Segment { number, tag };
        returned.extend(index.folder.read(&segment.path())?.map(|_| segment));
    }
    Ok(returned)
}

/// Where each URL's last row with a stored page is, so that no older body is read.
fn latest_stored(view: &View, offset: u64) -> Result<HashMap<i64, Position>> {
    let (mut latest, mut rows) = (HashMap::default(), view.rows(offset));
    while let Some((position, row)) = rows.read()? {
        if row.stored_page().is_some() {
            latest.insert(key_of(&row.url), position);
        }
    }
    Ok(latest)
}

/// Keeps the texts that a rewritten catalog still names: their archives may be gone by now.
fn forget_all_but(index: &Index, kept: &HashMap<i64, Position>) -> Result<()> {
    for key in index.column::<i64>("SELECT key FROM documents", [])? {
        if !kept.contains_key(&key) {
            index.execute("DELETE FROM documents WHERE key = ?", [key])?;
        }
    }
    index.execute("DELETE FROM redirects", [])
}

struct Intake<'a> {
    index: &'a Index,
    stored: StoredText,
    text: MainText,
}

impl Intake<'_> {
    fn take(&mut self, row: &Row) -> Result<()> {
        let key = key_of(&row.url);
        match &row.outcome {
            Outcome::Redirect(target) => {
                let sql = "INSERT OR REPLACE INTO redirects VALUES (?, ?)";
                self.index.execute(sql, [key, key_of(target)])?;
            }
            _ => self
                .index
                .execute("DELETE FROM redirects WHERE key = ?", [key])?,
        }
        let Some((page, copy)) = row.page().and_then(|page| Some((page, page.copy?))) else {
            return self
                .index
                .execute("DELETE FROM documents WHERE key = ?", [key]);
        };
        let id = match self.unchanged(key, page, copy)? {
            Some(id) => id,
            None => self.read(row, page, copy)?,
        };
        let original = page.duplicate_of.as_ref().map(|(url, _)| url.as_str());
        self.index.execute(
            "UPDATE documents SET title = ?, language = ?, media_type = ?, score = ?, relevant = ?,
                fetched = ?, words = ?, concepts = ?, duplicate_of = ?, original_key = ?,
                segment_number = ?, segment_tag = ?, offset = ? WHERE id = ?",
            params![
                page.title,
                page.language,
                page.media_type,
                page.score,
                page.relevant,
                row.time as i64,
                page.words,
                serde_json::to_string(&page.concepts)?,
                original,
                original.map(key_of),
                copy.segment.number,
                copy.segment.tag,
                copy.offset as i64,
                id,
            ],
        )
    }

    /// The document that already has all that can be read of this body.
    fn unchanged(&self, key: i64, page: &Page, copy: Location) -> Result<Option<DocumentId>> {
        let sql = "SELECT id, is_freed FROM documents WHERE key = ? AND digest = ?";
        let mut statement = self.index.connection.prepare_cached(sql)?;
        let known = statement.query_row((key, page.digest), |row| row.try_into());
        Ok(match known.optional()? {
            Some((_, true)) if !self.is_freed(copy)? => None,
            known => known.map(|(id, _)| id),
        })
    }

    fn is_freed(&self, copy: Location) -> Result<bool> {
        Ok(self.index.folder.read(&copy.segment.path())?.is_none())
    }

    fn read(&mut self, row: &Row, page: &Page, copy: Location) -> Result<DocumentId> {
        let stored = self
            .stored
            .read(&self.index.folder, &row.url, copy, &mut self.text)?;
        let (description, is_freed) = match stored {
            Stored::Page(_, facts) => (facts.description, false),
            Stored::Paper(paper) => (paper.summary, false),
            Stored::Nothing => (String::new(), self.is_freed(copy)?),
        };
        let key = key_of(&row.url);
        self.index
            .execute("DELETE FROM documents WHERE key = ?", [key])?;
        self.index.execute(
            "INSERT INTO documents (key, is_freed, digest, description, host, url)
                VALUES (?, ?, ?, ?, ?, ?)",
            (
                key,
                is_freed,
                page.digest,
                description,
                host_and_port(&row.url),
                &row.url,
            ),
        )?;
        let id = self.index.connection.last_insert_rowid();
        let (headings, deflated) = self.text.take()?;
        self.index.execute(
            "INSERT INTO texts VALUES (?, ?, ?)",
            (id, headings, deflated),
        )?;
        Ok(id)
    }
}
