//! The two layers of the index that hold records: those that pages declare, and the user's.
//!
//! They are apart so that trying out a selector costs neither the reading of every PDF again, nor
//! the records of pages whose archives have left the device.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::ToSql;
use scraper::Html;
use url::Url;

use super::defined::Definition;
use super::draft::Draft;
use super::value::Value;
use super::{declared, markup};
use crate::crawl::has_any;
use crate::page::{Kind, Link, Sink, Zone};
use crate::paper::Paper;
use crate::pile::{Stored, StoredText, host_and_port};
use crate::settings::RecordTable;
use crate::study::{Document, DocumentId, Index, Layer};

/// The values of one field lie together, since a question reads few fields of many records.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, page INTEGER, is_defined INTEGER);
    CREATE INDEX IF NOT EXISTS records_by_page ON records (page, is_defined);
    CREATE TABLE IF NOT EXISTS facts (
        field TEXT, record INTEGER, place INTEGER, value, PRIMARY KEY (field, record, place)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS facts_by_record ON facts (record, place);
    CREATE TRIGGER IF NOT EXISTS record_removal AFTER DELETE ON records BEGIN
        DELETE FROM facts WHERE record = old.id;
    END;";

/// Reads what pages declare, and the front matter of PDFs.
#[derive(Default)]
pub struct Declarations(StoredText);

/// Applies the user's selectors.
pub struct Selections<'a> {
    pub tables: &'a BTreeMap<String, RecordTable>,
    pub definitions: &'a [Definition],
    pub stored: StoredText,
}

enum Content {
    /// With what its relative addresses start from.
    Page(Html, Url),
    Paper(Box<Paper>),
    Other,
}

struct Unread;

impl Sink for Unread {
    fn text(&mut self, _: &str, _: Zone) {}
    fn block_end(&mut self) {}
    fn link_start(&mut self, _: Link<'_>) {}
    fn link_end(&mut self) {}
}

fn content(stored: &mut StoredText, index: &Index, page: &Document) -> Result<Content> {
    Ok(
        match stored.read(index.folder(), &page.url, page.copy, &mut Unread)? {
            Stored::Page(Kind::Html, facts) => {
                let body = stored.body(index.folder(), page.copy, markup::MAX_MARKUP_BYTES)?;
                Content::Page(markup::parse(&facts.encoding.decode(&body).0), facts.base)
            }
            Stored::Paper(paper) => Content::Paper(paper),
            _ => Content::Other,
        },
    )
}

fn reset(index: &Index, is_defined: bool) -> Result<()> {
    index.connection().execute_batch(SCHEMA)?;
    index.execute("DELETE FROM records WHERE is_defined = ?", [is_defined])
}

fn remove(index: &Index, page: DocumentId, is_defined: bool) -> Result<()> {
    index.execute(
        "DELETE FROM records WHERE page = ? AND is_defined = ?",
        (page, is_defined),
    )
}

fn write(index: &Index, page: &Document, mut record: Draft, is_defined: bool) -> Result<()> {
    record.fill("table", ["page"]);
    record.fill("url", [&page.url]);
    record.fill("page", [&page.url]);
    record.fill("site", [host_and_port(&page.url)]);
    let dates = record.texts("date");
    record.fill(
        "year",
        dates
            .iter()
            .filter_map(|date| date.get(..4).filter(|year| year.parse::<u16>().is_ok())),
    );
    index.execute(
        "INSERT INTO records (page, is_defined) VALUES (?, ?)",
        (page.id, is_defined),
    )?;
    let id = index.connection().last_insert_rowid();
    let facts = record
        .fields
        .iter()
        .flat_map(|(field, values)| values.iter().map(move |value| (field, value)));
    for (place, (field, value)) in (0..).zip(facts) {
        let value: &dyn ToSql = match value {
            Value::Number(number) => number,
            Value::Text(text) => text,
        };
        index.execute(
            "INSERT INTO facts VALUES (?, ?, ?, ?)",
            (field, id, place, value),
        )?;
    }
    Ok(())
}

impl Layer for Declarations {
    const NAME: &'static str = "records";

    fn recipe(&self) -> String {
        "2".into()
    }

    fn reset(&mut self, index: &Index) -> Result<()> {
        reset(index, false)
    }

    fn add(&mut self, index: &Index, page: &Document) -> Result<()> {
        match content(&mut self.0, index, page)? {
            Content::Page(html, base) => declared::records(&html, &base, &page.title)
                .into_iter()
                .try_for_each(|record| write(index, page, record, false)),
            Content::Paper(paper) => {
                let base = Url::parse(&page.url)?;
                let mut record = Draft::new(&base);
                record.describe(*paper);
                record.fill("table", ["paper"]);
                record.fill("pdf", [&page.url]);
                write(index, page, record, false)
            }
            Content::Other => Ok(()),
        }
    }

    fn remove(&mut self, index: &Index, page: DocumentId) -> Result<()> {
        remove(index, page, false)
    }
}

impl Layer for Selections<'_> {
    const NAME: &'static str = "your tables";

    fn recipe(&self) -> String {
        format!("1 {:?}", self.tables)
    }

    fn reset(&mut self, index: &Index) -> Result<()> {
        reset(index, true)
    }

    fn add(&mut self, index: &Index, page: &Document) -> Result<()> {
        let covers =
            |table: &&Definition| table.pages.is_empty() || has_any(&page.url, &table.pages);
        let tables: Vec<_> = self.definitions.iter().filter(covers).collect();
        if !tables.is_empty()
            && Kind::of(Some(&page.media_type)) == Some(Kind::Html)
            && let Content::Page(html, base) = content(&mut self.stored, index, page)?
        {
            for record in tables
                .iter()
                .flat_map(|table| table.records(&html, &base, &page.language))
            {
                write(index, page, record, true)?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, index: &Index, page: DocumentId) -> Result<()> {
        remove(index, page, true)
    }
}
