//! The local copy of all that a pile follows.
//!
//! Triples, the events that they amount to and the source's cursor change in one transaction, a
//! [`Step`]. After a power cut the three agree, and the next pull goes on from there.

mod blanks;
mod events;
mod items;
mod news;
mod step;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::io::Write;

use anyhow::{Context, Result};
use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;

pub(super) use self::events::PAGE;
pub(super) use self::items::Acquaintance;
pub(super) use self::step::Step;
use super::{Plan, Source};
use crate::links::database::{Database, begin};
use crate::progress::Progress;
use crate::settings::Budget;
use crate::storage::Disk;

/// The file.
pub const MIRROR: Database = Database {
    name: "links/mirror.sqlite",
    kind: *b"HayM",
    tables: include_str!("tables.sql"),
    is_private: false,
};
/// The tables that have rows for each source, and their other columns.
const PARTS: [(&str, &str); 4] = [
    ("triples", "subject, predicate, object"),
    ("items", "id, time, print, pulled, seen"),
    ("waiting", "time, entry"),
    ("announced", "print"),
];

/// What steps have changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Changes {
    /// Triples that came.
    pub added: u64,
    /// Triples that went.
    pub removed: u64,
    /// Events that this amounts to, and those that were announced.
    pub events: u64,
}

/// The sources, with their triples and cursors.
pub struct Mirror {
    connection: Connection,
    disk: Disk,
    /// Says how much of the medium must stay free.
    budget: Budget,
    pub(super) changes: Cell<Changes>,
}

impl Mirror {
    /// Opens the mirror for writing. The caller holds [`super::LOCK`].
    pub(super) fn open(disk: &Disk, budget: Budget) -> Result<Self> {
        let mirror = Self::of(MIRROR.open(disk)?, disk, budget);
        blanks::register(&mirror.connection)?;
        Ok(mirror)
    }

    /// Opens a pile's mirror for reading, if it has one.
    pub fn read(disk: &Disk) -> Result<Option<Self>> {
        let of = |connection| Self::of(connection, disk, Budget::default());
        Ok(MIRROR.read(disk)?.map(of))
    }

    fn of(connection: Connection, disk: &Disk, budget: Budget) -> Self {
        Self {
            connection,
            disk: disk.clone(),
            budget,
            changes: Cell::default(),
        }
    }

    /// All sources, in the order in which they were added.
    pub fn sources(&self) -> Result<Vec<Source>> {
        let all = format!("SELECT {} FROM sources ORDER BY id", Source::COLUMNS);
        let mut all = self.connection.prepare_cached(&all)?;
        all.query_and_then([], Source::of)?.collect()
    }

    /// The source of this name, which is followed for the pile itself or for others.
    pub fn source(&self, name: &str, is_for_others: bool) -> Result<Option<Source>> {
        let is_it = |source: &Source| source.name == name && source.is_for_others == is_for_others;
        Ok(self.sources()?.into_iter().find(is_it))
    }

    pub(super) fn add(
        &self,
        name: &str,
        is_for_others: bool,
        plan: &Plan,
        interval_s: i64,
    ) -> Result<Source> {
        self.connection.execute(
            "INSERT INTO sources (name, is_for_others, plan, interval_s) VALUES (?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET plan = excluded.plan, interval_s = excluded.interval_s",
            params![
                name,
                is_for_others,
                serde_json::to_string(plan)?,
                interval_s
            ],
        )?;
        self.source(name, is_for_others)?
            .context("it was just added")
    }

    /// Drops a source with its triples.
    pub(super) fn forget(&self, source: &Source) -> Result<()> {
        let transaction = begin(&self.connection)?;
        self.empty(source.id)?;
        transaction.execute("DELETE FROM news WHERE source = ?", [source.id])?;
        transaction.execute("DELETE FROM sources WHERE id = ?", [source.id])?;
        Ok(transaction.commit()?)
    }

    fn empty(&self, id: i64) -> Result<()> {
        for (table, _) in PARTS {
            let delete = format!("DELETE FROM {table} WHERE source = ?");
            self.connection.execute(&delete, [id])?;
        }
        Ok(())
    }

    /// How far a source has been pulled, in its protocol's terms.
    pub(super) fn cursor<T: DeserializeOwned + Default>(&self, source: &Source) -> Result<T> {
        let select = "SELECT cursor FROM sources WHERE id = ?";
        let cursor: Option<String> =
            (self.connection).query_row(select, [source.id], |row| row.get(0))?;
        Ok(cursor.map_or_else(|| Ok(T::default()), |json| serde_json::from_str(&json))?)
    }

    /// Counts a pull as failed until it is known to have ended, so that one which is killed is
    /// soon taken up again, and one which always kills does not run in a loop.
    pub(super) fn note_start(&self, source: &Source, now: i64) -> Result<()> {
        self.connection.execute(
            "UPDATE sources SET tried = ?, failures = failures + 1,
                problem = 'the last pull has not finished' WHERE id = ?",
            [now, source.id],
        )?;
        Ok(())
    }

    pub(super) fn note_end(&self, source: &Source, now: i64, problem: Option<&str>) -> Result<()> {
        self.connection.execute(
            "UPDATE sources SET tried = ?1, problem = ?2, failures = iif(?2 IS NULL, 0, failures),
                pulled = iif(?2 IS NULL, ?1, pulled) WHERE id = ?3",
            params![now, problem, source.id],
        )?;
        Ok(())
    }

    /// Writes the triples of some sources as N-Triples, each source's in order.
    pub fn export(
        &self,
        sources: &[Source],
        out: &mut dyn Write,
        progress: &mut Progress,
    ) -> Result<()> {
        let _one_state = self.connection.unchecked_transaction()?;
        let select =
            "SELECT subject, predicate, object FROM triples WHERE source = ? ORDER BY 1, 2, 3";
        let mut select = self.connection.prepare(select)?;
        let total = sources
            .iter()
            .map(|source| source.triples.unsigned_abs())
            .sum();
        let mut done = 0;
        for source in sources {
            let mut rows = select.query([source.id])?;
            while let Some(row) = rows.next()? {
                for column in 0..3 {
                    let term = row.get_ref(column)?.as_str()?;
                    // The labels of blank nodes hold only within their source.
                    match term.strip_prefix("_:").filter(|_| sources.len() > 1) {
                        Some(label) => write!(out, "_:s{}x{label} ", source.id)?,
                        None => write!(out, "{term} ")?,
                    }
                }
                out.write_all(b".\n")?;
                done += 1;
                progress.advance("writing triples", done, Some(total));
            }
        }
        Ok(())
    }

    /// Takes from another pile's mirror each source that it has pulled more recently.
    pub(super) fn absorb(&self, other: &Self) -> Result<()> {
        for theirs in other.sources()? {
            let ours = self.source(&theirs.name, false)?;
            if theirs.is_for_others || ours.is_some_and(|ours| ours.pulled >= theirs.pulled) {
                continue;
            }
            let _one_state = other.connection.unchecked_transaction()?;
            let transaction = begin(&self.connection)?;
            let id = self
                .add(&theirs.name, false, &theirs.plan, theirs.interval_s)?
                .id;
            self.empty(id)?;
            let state = "cursor, is_filled, triples, bytes, tried, pulled, failures, problem";
            let select = format!("SELECT {state} FROM sources WHERE id = {}", theirs.id);
            let places = ["?"; 8].join(", ");
            let update = format!("UPDATE sources SET ({state}) = ({places}) WHERE id = {id}");
            self.copy(other, &select, &update)?;
            for (table, columns) in PARTS.into_iter().chain([("news", "event")]) {
                let select = format!("SELECT {columns} FROM {table} WHERE source = {}", theirs.id);
                let places = ", ?".repeat(columns.split(',').count());
                let insert =
                    format!("INSERT INTO {table} (source, {columns}) VALUES ({id}{places})");
                // Entries and events keep their order.
                let order = if matches!(table, "waiting" | "news") {
                    " ORDER BY rowid"
                } else {
                    ""
                };
                self.copy(other, &(select + order), &insert)?;
            }
            transaction.commit()?;
        }
        Ok(())
    }

    fn copy(&self, other: &Self, select: &str, insert: &str) -> Result<()> {
        crate::links::database::copy_rows(&other.connection, select, &self.connection, insert)
    }
}
