//! The SQLite files under `links/` that cannot be derived again.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use crate::pile::LINKS;
use crate::storage::{Disk, Folder};

const VERSION: i32 = 1;
/// SQLite falls back to reading by itself, and only a writer tidies the log away when it closes.
const FLAGS: OpenFlags = OpenFlags::SQLITE_OPEN_READ_WRITE.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);
const PATIENCE: Duration = Duration::from_secs(30);
const CACHE_KIB: i32 = 16 * 1024;
/// After a large step, the write-ahead log shrinks to this.
const LOG_KEPT_BYTES: i32 = 4 << 20;

/// One kind of file. Its header has the kind as `application_id` and the version as `user_version`.
#[derive(Clone, Copy)]
pub struct Database {
    /// Its path within a pile.
    pub name: &'static str,
    pub(in crate::links) kind: [u8; 4],
    pub(in crate::links) tables: &'static str,
    /// Whether it is for its owner's eyes alone.
    pub(in crate::links) is_private: bool,
}

impl Database {
    /// Opens the file for writing, and makes it if it is missing.
    pub(in crate::links) fn open(self, disk: &Disk) -> Result<Connection> {
        let folder = Folder::new(disk.clone());
        let is_new = !self.path(disk).exists();
        if is_new {
            folder.create_folder(LINKS)?;
            // SQLite gives its logs the mode of the file.
            let mode = if self.is_private { 0o600 } else { 0o666 };
            // Closing the file under its own name would drop the locks of other threads.
            let mut draft = tempfile::Builder::new();
            let draft = draft.permissions(Permissions::from_mode(mode));
            let draft = draft.tempfile_in(disk.root().join(LINKS));
            let draft = draft.with_context(|| folder.describe(self.name))?;
            draft
                .into_temp_path()
                .persist_noclobber(self.path(disk))
                .ok();
        }
        let open = || -> Result<_> {
            let connection = tuned(Connection::open_with_flags(self.path(disk), FLAGS)?)?;
            // Readers must not wait for a pull, which can take hours.
            connection.pragma_update(None, "journal_mode", "wal")?;
            connection.pragma_update(None, "journal_size_limit", LOG_KEPT_BYTES)?;
            connection.pragma_update(None, "synchronous", "full")?;
            if !self.is_set_up(&connection)? {
                let transaction = begin(&connection)?;
                if !self.is_set_up(&transaction)? {
                    transaction.execute_batch(self.tables)?;
                    let kind = i32::from_be_bytes(self.kind);
                    transaction.pragma_update(None, "application_id", kind)?;
                    transaction.pragma_update(None, "user_version", VERSION)?;
                }
                transaction.commit()?;
            }
            Ok(connection)
        };
        let connection = open().with_context(|| folder.describe(self.name))?;
        if is_new {
            folder.sync_name(self.name)?;
        }
        Ok(connection)
    }

    /// Opens the file for reading, if the pile has it.
    pub(in crate::links) fn read(self, disk: &Disk) -> Result<Option<Connection>> {
        let path = self.path(disk);
        if !path.is_file() {
            return Ok(None);
        }
        let open = || -> Result<_> {
            let connection = tuned(Connection::open_with_flags(&path, FLAGS)?)?;
            Ok(self.is_set_up(&connection)?.then_some(connection))
        };
        open().with_context(|| path.display().to_string())
    }

    /// Fails if the pile has the file, and it is damaged.
    pub fn check(self, disk: &Disk) -> Result<()> {
        let Some(connection) = self.read(disk)? else {
            return Ok(());
        };
        let verdict: String =
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "it is damaged");
        Ok(())
    }

    /// Writes the committed state to an empty file, while others may go on writing. Says whether
    /// there was any.
    pub fn snapshot(self, disk: &Disk, into: &Path) -> Result<bool> {
        let Some(connection) = self.read(disk)? else {
            return Ok(false);
        };
        let into = std::path::absolute(into)?;
        let into = into.to_str().context("the folder's name is not UTF-8")?;
        connection.execute("VACUUM INTO ?", [into])?;
        Ok(true)
    }

    fn path(self, disk: &Disk) -> PathBuf {
        // SQLite would take a relative name that starts with `file:` for a URI.
        Path::new(".").join(disk.root()).join(self.name)
    }

    fn is_set_up(self, connection: &Connection) -> Result<bool> {
        let header = "SELECT * FROM pragma_application_id, pragma_user_version";
        match connection.query_row(header, [], |row| <(i32, i32)>::try_from(row))? {
            (0, 0) => Ok(false),
            (kind, _) if kind.to_be_bytes() != self.kind => bail!("it is not haypile's"),
            (_, VERSION) => Ok(true),
            (_, other) => bail!("format {other}, but this haypile reads {VERSION}: upgrade it"),
        }
    }
}

fn tuned(connection: Connection) -> Result<Connection> {
    connection.busy_timeout(PATIENCE)?;
    connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
    connection.pragma_update(None, "foreign_keys", true)?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

/// Starts a transaction that will write.
pub(in crate::links) fn begin(connection: &Connection) -> Result<Transaction<'_>> {
    let behaviour = TransactionBehavior::Immediate;
    Ok(Transaction::new_unchecked(connection, behaviour)?)
}

/// Runs `insert` in one file with each row that `select` gives in another.
pub(in crate::links) fn copy_rows(
    from: &Connection,
    select: &str,
    to: &Connection,
    insert: &str,
) -> Result<()> {
    let (mut select, mut insert) = (from.prepare(select)?, to.prepare(insert)?);
    let (columns, mut rows) = (select.column_count(), select.query([])?);
    while let Some(row) = rows.next()? {
        for column in 0..columns {
            insert.raw_bind_parameter(column + 1, row.get::<_, rusqlite::types::Value>(column)?)?;
        }
        insert.raw_execute()?;
    }
    Ok(())
}
