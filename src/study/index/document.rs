//! The stored pages, as the index gives them.

use anyhow::Result;
use rusqlite::{OptionalExtension, Row};

use super::{Index, main_text};
use crate::pile::{Location, MAX_REDIRECTS, Segment, UrlKey};

/// Names one version of one page. Later versions and later pages have higher ids, from 1.
pub type DocumentId = i64;

const SELECT: &str = "SELECT id, url, title, description, language, media_type, score, relevant,
    mark, is_blocked, fetched, words, concepts, duplicate_of, segment_number, segment_tag, offset
    FROM documents";
/// Documents read at once, so that no statement is open while the caller works.
const DOCUMENTS_PER_READ: usize = 256;

/// A stored page.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Changes when its body does, and when the index is made again.
    pub id: DocumentId,
    /// Its address.
    pub url: String,
    /// Empty if it has none.
    pub title: String,
    /// Its own description, or a paper's abstract; may be empty.
    pub description: String,
    /// The language tag that it declares; may be empty.
    pub language: String,
    /// Its media type.
    pub media_type: String,
    /// Its cosine to the topic.
    pub score: f32,
    /// Whether it is on topic: by the user's mark, or else by its score.
    pub relevant: bool,
    /// The user's mark.
    pub mark: Option<bool>,
    /// Whether the user has blocked its host.
    pub is_blocked: bool,
    /// Seconds since 1970.
    pub fetched: u64,
    /// The words of its main text.
    pub words: u32,
    /// The concepts that gave most to the score, each with its share in percent.
    pub concepts: Vec<(String, u8)>,
    /// The URL of the page that it repeats.
    pub duplicate_of: Option<String>,
    /// The record that holds its body.
    pub copy: Location,
}

impl Document {
    /// Its title, or else its address.
    pub fn name(&self) -> &str {
        if self.title.is_empty() {
            &self.url
        } else {
            &self.title
        }
    }

    /// Whether the user has marked it irrelevant or blocked its host.
    pub fn is_withheld(&self) -> bool {
        self.is_blocked || self.mark == Some(false)
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let mark: Option<bool> = row.get(8)?;
        let segment = Segment {
            number: row.get(14)?,
            tag: row.get(15)?,
        };
        Ok(Self {
            id: row.get(0)?,
            url: row.get(1)?,
            title: row.get(2)?,
            description: row.get(3)?,
            language: row.get(4)?,
            media_type: row.get(5)?,
            score: row.get(6)?,
            relevant: mark.unwrap_or(row.get(7)?),
            mark,
            is_blocked: row.get(9)?,
            fetched: row.get::<_, i64>(10)? as u64,
            words: row.get(11)?,
            concepts: serde_json::from_str(row.get_ref(12)?.as_str()?).unwrap_or_default(),
            duplicate_of: row.get(13)?,
            copy: Location {
                segment,
                offset: row.get::<_, i64>(16)? as u64,
            },
        })
    }
}

/// A URL's key as the column `key` has it.
pub(super) fn key_of(url: &str) -> i64 {
    UrlKey::of(url).0 as i64
}

impl Index {
    /// Every stored page, in the order of their ids. [`Index::each_document`] needs less memory.
    pub fn documents(&self) -> Result<Vec<Document>> {
        self.documents_after(0, usize::MAX >> 1)
    }

    /// How many documents have a higher id than `after` (0 for all).
    pub fn count(&self, after: DocumentId) -> Result<u64> {
        let sql = "SELECT count(*) FROM documents WHERE id > ?";
        let count: i64 = self.connection.query_row(sql, [after], |row| row.get(0))?;
        Ok(count as u64)
    }

    /// The pages that have no text, since their archives were gone before they were indexed.
    pub fn freed(&self) -> Result<Vec<DocumentId>> {
        self.column("SELECT id FROM documents WHERE is_freed", [])
    }

    /// The page that a URL leads to.
    pub fn document(&self, url: &str) -> Result<Option<Document>> {
        self.document_where("key", self.follow(key_of(url))?)
    }

    /// The page with this id, unless it has been replaced.
    pub fn document_by_id(&self, id: DocumentId) -> Result<Option<Document>> {
        self.document_where("id", id)
    }

    /// A page's headings and body, a paragraph to a line, without its title and navigation.
    /// Empty if its archive left the device before it was indexed.
    pub fn text(&self, id: DocumentId) -> Result<String> {
        let sql = "SELECT deflated FROM texts WHERE id = ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        let deflated: Option<Vec<u8>> = statement.query_row([id], |row| row.get(0)).optional()?;
        Ok(deflated
            .map(|bytes| main_text::inflate(&bytes))
            .transpose()?
            .unwrap_or_default())
    }

    /// A page's headings, one to a line.
    pub fn headings(&self, id: DocumentId) -> Result<String> {
        let sql = "SELECT headings FROM texts WHERE id = ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement
            .query_row([id], |row| row.get(0))
            .optional()?
            .unwrap_or_default())
    }

    /// Calls `each` with the documents whose id is higher than `after` (0 for all), in order.
    pub fn each_document(
        &self,
        mut after: DocumentId,
        mut each: impl FnMut(&Document) -> Result<()>,
    ) -> Result<()> {
        while let documents @ [.., last] = &self.documents_after(after, DOCUMENTS_PER_READ)?[..] {
            after = last.id;
            documents.iter().try_for_each(&mut each)?;
        }
        Ok(())
    }

    /// As [`Index::each_document`], with each one's [text](Index::text).
    pub fn each_text(
        &self,
        after: DocumentId,
        mut each: impl FnMut(&Document, &str) -> Result<()>,
    ) -> Result<()> {
        self.each_document(after, |document| each(document, &self.text(document.id)?))
    }

    pub(super) fn documents_after(&self, after: DocumentId, most: usize) -> Result<Vec<Document>> {
        let sql = format!("{SELECT} WHERE id > ? ORDER BY id LIMIT ?");
        let mut statement = self.connection.prepare_cached(&sql)?;
        let documents = statement.query_map([after, most as i64], Document::read)?;
        Ok(documents.collect::<rusqlite::Result<_>>()?)
    }

    fn document_where(&self, column: &str, value: i64) -> Result<Option<Document>> {
        let sql = format!("{SELECT} WHERE {column} = ?");
        let mut statement = self.connection.prepare_cached(&sql)?;
        Ok(statement.query_row([value], Document::read).optional()?)
    }

    /// The key at the end of this one's redirects.
    pub(super) fn follow(&self, mut key: i64) -> Result<i64> {
        let sql = "SELECT target FROM redirects WHERE key = ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        for _ in 0..MAX_REDIRECTS {
            match statement.query_row([key], |row| row.get(0)).optional()? {
                Some(target) => key = target,
                None => break,
            }
        }
        Ok(key)
    }
}
