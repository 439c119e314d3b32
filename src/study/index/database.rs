//! Where the database lives, and how it is opened.

use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode};
use rustix::fs::Access;
use xxhash_rust::xxh3::xxh3_64;

use crate::pile::INDEX;
use crate::progress::Progress;
use crate::settings::Budget;
use crate::storage::{Disk, Folder};

/// The database, and the two files that SQLite keeps beside it.
const FILES: [&str; 3] = ["pages.sqlite", "pages.sqlite-wal", "pages.sqlite-shm"];
const LOCK: &str = "lock";
/// Held for the instant in which the database is made or discarded.
const OPENING_LOCK: &str = "opening.lock";
/// An index of any other version is made again.
const VERSION: i64 = 1;
/// How long another process may keep the right to write.
const WRITE_PATIENCE: Duration = Duration::from_secs(3600);
const LOCK_PAUSE: Duration = Duration::from_millis(50);

/// With a write-ahead log, readers never wait, and a power cut loses only the last batches.
const SETUP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA cache_size = -8192;";

const SCHEMA: &str = "
    CREATE TABLE cursors (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key INTEGER NOT NULL UNIQUE,
        mark INTEGER,
        is_blocked INTEGER NOT NULL DEFAULT 0,
        is_freed INTEGER NOT NULL,
        digest BLOB NOT NULL,
        description TEXT NOT NULL,
        host TEXT NOT NULL,
        url TEXT NOT NULL,
        title TEXT, language TEXT, media_type TEXT, score REAL, relevant INTEGER, fetched INTEGER,
        words INTEGER, concepts TEXT, duplicate_of TEXT, original_key INTEGER,
        segment_number INTEGER, segment_tag INTEGER, offset INTEGER
    );
    CREATE INDEX documents_by_host ON documents (host);
    CREATE INDEX marked_documents ON documents (mark) WHERE mark IS NOT NULL;
    CREATE INDEX blocked_documents ON documents (host) WHERE is_blocked;
    CREATE INDEX duplicates ON documents (original_key) WHERE original_key IS NOT NULL;
    CREATE INDEX freed_documents ON documents (segment_number, segment_tag) WHERE is_freed;
    CREATE TABLE texts (id INTEGER PRIMARY KEY, headings TEXT NOT NULL, deflated BLOB NOT NULL);
    CREATE TABLE redirects (key INTEGER PRIMARY KEY, target INTEGER NOT NULL);
    CREATE TABLE removals (number INTEGER PRIMARY KEY, id INTEGER NOT NULL);
    CREATE TRIGGER removal AFTER DELETE ON documents BEGIN
        DELETE FROM texts WHERE id = old.id;
        INSERT INTO removals (id) VALUES (old.id);
    END;";

#[derive(Debug, thiserror::Error)]
#[error("the index is of another version")]
struct OtherVersion;

/// The connection, and the folder of its files. With no folder to write to, it is temporary.
pub fn open(pile: &Path, is_discarded: bool) -> Result<(Connection, Option<PathBuf>)> {
    let home = home(pile);
    let mut path = PathBuf::new();
    let mut _opening = None;
    if let Some(home) = &home {
        _opening
            .insert(File::create(home.join(OPENING_LOCK))?)
            .lock()?;
        path = home.join(FILES[0]);
        for name in FILES.iter().filter(|_| is_discarded) {
            fs::remove_file(home.join(name)).ok();
        }
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(WRITE_PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch(SETUP)?;
    let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    ensure!(version == 0 || version == VERSION, OtherVersion);
    if version == 0 {
        let all = format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT;");
        connection.execute_batch(&all)?;
    }
    Ok((connection, home))
}

/// Lets the database grow no further than to the disk's reserve, as that is now.
pub fn limit_growth(connection: &Connection, home: &Path, budget: &Budget) -> Result<()> {
    let space = Folder::new(Disk::new(home)).space()?;
    // Some network and FUSE file systems give no size at all.
    if space.total_bytes == 0 {
        return Ok(());
    }
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    // Each new page is in the write-ahead log too, for a time.
    let more = budget.room_bytes(space) / 2 / u64::from(pragma("page_size")?);
    let most = (u64::from(pragma("page_count")?) + more).min(i32::MAX as u64);
    Ok(connection.pragma_update(None, "max_page_count", most as i64)?)
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code)
}

/// Says what SQLite's "full" means here, and leaves other failures as they are.
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    match code_of(&error) {
        Some(ErrorCode::DiskFull) => anyhow!(
            "the index would take the disk below its reserve; make room, lower min_free_mb, or \
             ask a copy of the pile that `sync` has made"
        ),
        _ => error,
    }
}

/// Says what to do about damage that only a question has come upon.
pub fn with_cure(error: anyhow::Error) -> anyhow::Error {
    match is_unusable(&error) {
        true => {
            anyhow!("the index is damaged; delete the pile's folder {INDEX}/, and it is made again")
        }
        false => error,
    }
}

/// Whether starting afresh would cure this failure.
pub fn is_unusable(error: &anyhow::Error) -> bool {
    error.is::<OtherVersion>()
        || matches!(
            code_of(error),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
        )
}

/// The pile's own folder for the index, or else one in the user's cache.
fn home(pile: &Path) -> Option<PathBuf> {
    let is_writable = |path: &Path| rustix::fs::access(path, Access::WRITE_OK).is_ok();
    let is_usable = |home: &PathBuf| {
        let mut files = FILES
            .iter()
            .chain(&[LOCK, OPENING_LOCK])
            .map(|name| home.join(name));
        home.is_dir() && is_writable(home) && files.all(|file| !file.exists() || is_writable(&file))
    };
    let own = std::path::absolute(pile).ok()?.join(INDEX);
    fs::create_dir(&own).ok();
    Some(own).filter(is_usable).or_else(|| {
        let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = named.filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
        let name = xxh3_64(pile.canonicalize().ok()?.as_os_str().as_bytes());
        let home = cache.join(format!("haypile/{INDEX}-{name:016x}"));
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&home)
            .ok();
        Some(home).filter(is_usable)
    })
}

/// Waits until no other process is catching up.
pub fn lock(home: &Path, progress: &mut Progress) -> Result<File> {
    let (file, start) = (File::create(home.join(LOCK))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let step = "seconds waiting for another haypile to finish indexing";
        progress.advance(step, start.elapsed().as_secs(), None);
    }
}
