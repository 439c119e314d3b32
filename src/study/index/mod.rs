//! The pile's stored pages and their main text, in SQLite, and the layers that are built on them.
//!
//! All of it is derived: [`Index::open`] reads what the catalog has gained since the last time, and
//! [`Index::catch_up`] does the same for a [`Layer`]. A page whose body changes gets a new, higher
//! id, so a layer needs to remember only the last id and the last removal that it has seen.

mod database;
mod document;
mod intake;
mod layer;
mod main_text;
mod wishes;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, ToSql, Transaction, TransactionBehavior};

pub use database::with_cure;
pub use document::{Document, DocumentId};
pub use layer::Layer;
pub(crate) use main_text::MainText;

use crate::progress::Progress;
use crate::settings::{Budget, Settings};
use crate::storage::{Disk, Folder};

/// Pages in one transaction: the most work that a power cut can undo.
const PAGES_PER_BATCH: usize = 1000;

/// A pile's index, as up to date as the catalog was when it was opened.
pub struct Index {
    connection: Connection,
    folder: Folder,
    /// Where the database is; `None` if it lasts only as long as this value.
    home: Option<PathBuf>,
    /// Says how much of its disk must stay free.
    budget: Budget,
}

impl Index {
    /// Opens the index of a pile, or makes it, and brings it up to date with the last commit.
    ///
    /// That of a pile which cannot be written to is kept in the user's cache folder.
    pub fn open(disk: &Disk, progress: &mut Progress) -> Result<Self> {
        // A slip in the settings need not keep anyone from searching.
        let settings = Settings::load(&Folder::new(disk.clone())).unwrap_or_default();
        Self::open_within(disk, &settings.unwrap_or_default().budget, progress)
    }

    /// The same, leaving as much of the disk free as `budget` asks, and not as the pile's own does.
    pub fn open_within(disk: &Disk, budget: &Budget, progress: &mut Progress) -> Result<Self> {
        let attempt = |is_discarded, progress: &mut Progress| {
            let (connection, home) = database::open(disk.root(), is_discarded)?;
            let folder = Folder::new(disk.clone());
            let index = Self {
                connection,
                folder,
                home,
                budget: budget.clone(),
            };
            index.refresh(progress).map(|()| index)
        };
        let opened = match attempt(false, progress) {
            Err(error) if database::is_unusable(&error) => attempt(true, progress),
            other => other,
        };
        opened.with_context(|| format!("cannot index {}", disk.root().display()))
    }

    /// Takes in what has been committed or wished since the index was opened.
    pub fn refresh(&self, progress: &mut Progress) -> Result<()> {
        if intake::is_current(self)? && wishes::are_current(self)? {
            return Ok(());
        }
        let _lock = self.lock(progress)?;
        intake::run(self, progress).map_err(database::explained)?;
        progress.clear();
        wishes::apply(self).map_err(database::explained)
    }

    /// The database. Its table `documents` has a column for each field of [`Document`].
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The pile's files.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Starts a transaction that will write, once no other process has one.
    pub fn begin(&self) -> Result<Transaction<'_>> {
        let behavior = TransactionBehavior::Immediate;
        let transaction = Transaction::new_unchecked(&self.connection, behavior)?;
        if let Some(home) = &self.home {
            database::limit_growth(&self.connection, home, &self.budget)?;
        }
        Ok(transaction)
    }

    /// Runs a statement that gives no rows.
    pub fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.connection.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    /// The first value of each row that a statement gives.
    pub fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(values, |row| row.get(0))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// The first two values of each row that a statement gives.
    pub fn pairs<A: FromSql, B: FromSql>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<Vec<(A, B)>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(values, |row| row.try_into())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// The right to catch up, which spares a second process doing the same work.
    fn lock(&self, progress: &mut Progress) -> Result<Option<File>> {
        let lock = |home| database::lock(home, progress);
        self.home.as_deref().map(lock).transpose()
    }

    fn recall<T: FromSql + Default>(&self, name: &str) -> Result<T> {
        let mut values = self.column("SELECT value FROM cursors WHERE name = ?", [name])?;
        Ok(values.pop().unwrap_or_default())
    }

    fn remember(&self, name: &str, value: impl ToSql) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO cursors VALUES (?, ?)",
            (name, value),
        )
    }
}
