//! The three indexes, the queue of the running check and the events that are yet to reach the log,
//! in one SQLite file, so that they change together or not at all.

use anyhow::Result;
use foldhash::HashSet;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::{Deserialize, Serialize};

use super::link::{Link, document_of};
use crate::links::database::Database;
use crate::links::{Event, MAX_DETAIL_BYTES, add_events, last_event, read_events};
use crate::pile::{HostKey, UrlKey};
use crate::storage::{Disk, Folder};

/// A link's columns repeat parts of its record, for queries.
pub const WATCH: Database = Database {
    name: "links/watch.db",
    kind: *b"hayw",
    is_private: false,
    tables: "
        CREATE TABLE links (
            id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, document INTEGER, host INTEGER,
            due INTEGER, purpose TEXT, is_watched INTEGER, shelf TEXT, since INTEGER,
            checked INTEGER, doubt TEXT, root TEXT, is_new INTEGER, is_unannounced INTEGER,
            is_undecided INTEGER, shelved_in INTEGER, refused INTEGER);
        CREATE TABLE records (id INTEGER PRIMARY KEY REFERENCES links ON DELETE CASCADE, record BLOB);
        CREATE INDEX queue ON links (due) WHERE due IS NOT NULL;
        CREATE INDEX documents ON links (document);
        CREATE INDEX hosts ON links (host, shelf);
        CREATE TABLE named (
            source TEXT, url TEXT, triple TEXT, pass INTEGER, PRIMARY KEY (source, url, triple)
        ) WITHOUT ROWID;
        CREATE TABLE sources (name TEXT PRIMARY KEY, pass INTEGER);
        CREATE TABLE sitemaps (host INTEGER, url TEXT, is_private INTEGER, PRIMARY KEY (host, url));
        CREATE TABLE seen (url INTEGER PRIMARY KEY);
        CREATE TABLE outbox (id INTEGER PRIMARY KEY, event BLOB);
        CREATE TABLE round (id INTEGER PRIMARY KEY, record BLOB);",
};
const CACHE_KIB: i32 = 2048;
/// Links and events are read from the store in batches of this size.
const BATCH: usize = 64;

/// How far the latest check has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    /// From 1.
    pub number: u64,
    pub is_open: bool,
    /// When the last whole check ended.
    pub finished: Option<u64>,
    /// Stands for the sources that have been read.
    pub sources: u64,
    /// When all of them were last read.
    pub sources_read: u64,
    pub has_scouted: bool,
    /// Whether the catalog has lost a page whose duplicates are still folded.
    pub has_retired: bool,
    /// The new pages that were put in the queue.
    pub found: u32,
    /// The last place in the queue that was given out.
    pub queue_end: i64,
    /// The requests that a server answered, and those that reached none.
    pub answers: u64,
    pub failures: u64,
    /// Whether a public host has been reached by its name.
    pub has_name_service: bool,
    /// No event of the outbox is in the log at or before this sequence number.
    pub logged: u64,
}

pub struct Store {
    disk: Disk,
    pub sql: Connection,
    pub round: Round,
    /// The events of each kind of [`crate::links::Change`] that were announced through this.
    pub announced: [u64; 4],
}

impl Store {
    /// Opens the store inside a transaction. The caller holds the pile's lock.
    pub fn open(disk: &Disk) -> Result<Self> {
        let mut store = Self::over(disk, WATCH.open(disk)?)?;
        store.sql.execute_batch("BEGIN IMMEDIATE")?;
        store.commit()?;
        Ok(store)
    }

    /// Opens the store for reading, if the pile has one.
    pub fn read(disk: &Disk) -> Result<Option<Self>> {
        let found = WATCH.read(disk)?;
        found.map(|sql| Self::over(disk, sql)).transpose()
    }

    fn over(disk: &Disk, sql: Connection) -> Result<Self> {
        sql.pragma_update(None, "cache_size", -CACHE_KIB)?;
        let record = sql.query_row("SELECT record FROM round", [], |row| row.get(0));
        let record: Option<Vec<u8>> = record.optional()?;
        let round = record.map(|bytes| postcard::from_bytes(&bytes));
        Ok(Self {
            disk: disk.clone(),
            sql,
            round: round.transpose()?.unwrap_or_default(),
            announced: [0; 4],
        })
    }

    /// Makes all changes durable, and then moves their events to the log. After a cut between the
    /// two, the events that are there already are not added again.
    pub fn commit(&mut self) -> Result<()> {
        let folder = Folder::new(self.disk.clone());
        loop {
            let round = postcard::to_stdvec(&self.round)?;
            let changed = "INSERT INTO round VALUES (1, ?1)
                ON CONFLICT DO UPDATE SET record = ?1 WHERE record != ?1";
            self.run(changed, [round])?;
            self.sql.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
            let first = "SELECT id, event FROM outbox ORDER BY id LIMIT ?";
            let batch: Vec<(i64, Vec<u8>)> = self.rows(first, [4 * BATCH as i64])?;
            let Some(&(last, _)) = batch.last() else {
                return Ok(());
            };
            let mut logged = HashSet::default();
            // A repair may have shortened the log.
            let cursor = self.round.logged.min(last_event(&folder)?);
            read_events(&folder, cursor, |event| {
                logged.insert(event.id());
                anyhow::Ok(())
            })?;
            let events = batch.iter().map(|(_, bytes)| postcard::from_bytes(bytes));
            let mut events: Vec<Event> = events.collect::<Result<_, _>>()?;
            events.retain(|event| !logged.contains(&event.id()));
            self.round.logged = add_events(&self.disk, events)?;
            self.run("DELETE FROM outbox WHERE id <= ?", [last])?;
        }
    }

    /// Has an event reach the log with the next commit.
    pub fn announce(&mut self, mut event: Event) -> Result<()> {
        event.abridge(MAX_DETAIL_BYTES);
        self.announced[event.change as usize] += 1;
        let event = postcard::to_stdvec(&event)?;
        self.run("INSERT INTO outbox (event) VALUES (?)", [event])?;
        Ok(())
    }

    /// Runs a statement, and counts the rows that it changed.
    pub fn run(&self, statement: &str, values: impl Params) -> Result<usize> {
        Ok(self.sql.prepare_cached(statement)?.execute(values)?)
    }

    /// The rows of a query, as tuples.
    pub fn rows<T>(&self, query: &str, values: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>,
    {
        let mut query = self.sql.prepare_cached(query)?;
        let rows = query.query_map(values, |row| T::try_from(row))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// The number of links that meet a condition.
    pub fn count(&self, condition: &str) -> Result<u64> {
        let query = format!("SELECT count(*) FROM links WHERE {condition}");
        Ok(self.rows::<(i64,)>(&query, [])?[0].0 as u64)
    }

    /// Whether the running check has asked for all that it is to.
    pub fn is_queue_empty(&self) -> Result<bool> {
        Ok(self
            .select("due IS NOT NULL ORDER BY due LIMIT 1", [])?
            .is_empty())
    }

    /// The numbers of the links that meet a condition, which may go on to order and limit them.
    pub fn select(&self, condition: &str, values: impl Params) -> Result<Vec<i64>> {
        let rows = self.rows(&format!("SELECT id FROM links WHERE {condition}"), values)?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// The link with a number that [`Store::select`] gave.
    pub fn link(&self, id: i64) -> Result<Link> {
        let query = "SELECT url, due, record FROM links JOIN records USING (id) WHERE id = ?";
        let mut query = self.sql.prepare_cached(query)?;
        let (url, due, record): (_, _, Vec<u8>) = query.query_row([id], |row| row.try_into())?;
        Ok(Link {
            url,
            due,
            ..postcard::from_bytes(&record)?
        })
    }

    pub fn find(&self, url: &str) -> Result<Option<Link>> {
        let found = self.select("url = ?", [url])?.pop();
        found.map(|id| self.link(id)).transpose()
    }

    /// Adds a link, or replaces the one with its address.
    pub fn save(&self, link: &Link) -> Result<()> {
        let document = document_of(&link.url).map_or_else(String::new, String::from);
        let columns = "due, purpose, is_watched, shelf, since, checked, doubt, root, is_new, \
                       is_unannounced, is_undecided, shelved_in, refused";
        let values = "?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16";
        let statement = format!(
            "INSERT INTO links (url, document, host, {columns}) VALUES (?1, ?2, ?3, {values})
             ON CONFLICT (url) DO UPDATE SET ({columns}) = ({values}) RETURNING id"
        );
        let values = params![
            link.url,
            UrlKey::of(&document).0 as i64,
            HostKey::of(&document).0 as i64,
            link.due,
            format!("{:?}", link.purpose),
            link.purpose.is_watched(),
            format!("{:?}", link.shelf),
            link.since as i64,
            link.checked as i64,
            link.doubt,
            link.root,
            link.is_new,
            link.is_unannounced,
            !link.candidates.is_empty(),
            link.shelved_in as i64,
            link.refused() as i64,
        ];
        let (id,): (i64,) = self.rows(&statement, values)?[0];
        let record = postcard::to_stdvec(link)?;
        self.run("REPLACE INTO records VALUES (?, ?)", params![id, record])?;
        Ok(())
    }

    pub fn remove(&self, url: &str) -> Result<()> {
        self.run("DELETE FROM links WHERE url = ?", [url]).map(drop)
    }

    /// Saves a link at the end of the running check's queue.
    pub fn enqueue(&mut self, link: &mut Link) -> Result<()> {
        self.round.queue_end += 1;
        link.due = Some(self.round.queue_end);
        self.save(link)
    }

    /// Notes that an address is no news. Says whether it was until now.
    pub fn note_seen(&self, url: &str) -> Result<bool> {
        let key = UrlKey::of(url).0 as i64;
        Ok(self.run("INSERT OR IGNORE INTO seen VALUES (?)", [key])? > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::links::Change;

    #[test]
    fn a_cut_on_either_side_of_the_log_leaves_each_event_there_once() {
        for reached_log in 0..=3 {
            let scratch = tempfile::tempdir().unwrap();
            let disk = Disk::new(scratch.path());
            let events = || (1..=3).map(|time| Event::at(time, Change::Update, "http://a.test/"));
            let mut store = Store::open(&disk).unwrap();
            events().for_each(|event| store.announce(event).unwrap());
            store.sql.execute_batch("COMMIT; BEGIN").unwrap();
            add_events(&disk, events().take(reached_log)).unwrap();
            store
                .announce(Event::at(9, Change::Create, "uncommitted"))
                .unwrap();
            drop(store);

            Store::open(&disk).unwrap();
            let mut times = Vec::new();
            read_events(&Folder::new(disk), 0, |event| {
                times.push(event.time);
                anyhow::Ok(())
            })
            .unwrap();
            assert_eq!(times, [1, 2, 3]);
        }
    }
}
