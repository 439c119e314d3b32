//! Events between the transaction that found them and those who are to hear of them.

use anyhow::Result;
use foldhash::HashSet;
use rusqlite::{OptionalExtension, params};
use xxhash_rust::xxh3::xxh3_128;

use super::{Mirror, Step};
use crate::links::database::begin;
use crate::links::follow::Source;
use crate::links::{Event, add_events, last_event, read_events};
use crate::storage::Folder;

/// The most that an event keeps of its removed, and of its added, triples.
pub(super) const DETAIL_BYTES: usize = 32 * 1024;
/// The events that are kept of a feed that is followed for others.
const KEPT_FOR_OTHERS: i64 = 10_000;
const BATCH_BYTES: usize = 4 << 20;
const MAX_ADDRESS_BYTES: usize = crate::site::ADDRESS_LIMIT_BYTES;
const MAX_REMARK_BYTES: usize = 1024;

impl Step<'_> {
    /// Takes an event that the source has announced, unless it has done so before.
    pub fn announce(&mut self, mut event: Event) -> Result<()> {
        event.abridge(DETAIL_BYTES);
        event.confidence = if event.confidence > 0.0 {
            event.confidence.min(1.0)
        } else {
            0.0
        };
        self.announced
            .extend(event.from.iter().chain(&event.to).cloned());
        let print = xxh3_128(
            &[event.id(), event.sequence.into()]
                .map(u128::to_le_bytes)
                .concat(),
        );
        // Two of the pile's sources may bring the same event, such as two scopes at one node.
        let known = "SELECT EXISTS (SELECT 1 FROM announced WHERE print = ?2 AND source IN
            (SELECT id FROM sources WHERE id = ?1 OR NOT (is_for_others OR ?3)))";
        let (id, print) = (self.source.id, print.to_le_bytes());
        let values = params![id, print, self.source.is_for_others];
        if (self.transaction.prepare_cached(known)?).query_row(values, |row| row.get(0))? {
            return Ok(());
        }
        let note = "INSERT INTO announced VALUES (?, ?)";
        (self.transaction.prepare_cached(note)?).execute(params![id, print])?;
        self.tell(&event)
    }

    pub(super) fn tell(&mut self, event: &Event) -> Result<()> {
        // No link is that long, and the log's frames have a limit.
        if event
            .from
            .iter()
            .chain(&event.to)
            .any(|it| it.len() > MAX_ADDRESS_BYTES)
        {
            return Ok(());
        }
        let mut event = event.clone();
        for remark in [&mut event.title, &mut event.reason] {
            remark.truncate(remark.floor_char_boundary(MAX_REMARK_BYTES));
        }
        let insert = "INSERT INTO news (source, event) VALUES (?, ?)";
        let json = serde_json::to_string(&event)?;
        (self.transaction.prepare_cached(insert)?).execute(params![self.source.id, json])?;
        self.changes.events += 1;
        self.use_room(json.len() as i64)
    }

    pub(super) fn prune_news(&self) -> Result<()> {
        if self.source.is_for_others && self.changes.events > 0 {
            self.transaction.execute(
                "DELETE FROM news WHERE source = ?1 AND sequence <= (SELECT sequence FROM news
                    WHERE source = ?1 ORDER BY sequence DESC LIMIT 1 OFFSET ?2)",
                [self.source.id, KEPT_FOR_OTHERS],
            )?;
        }
        Ok(())
    }
}

impl Mirror {
    /// Moves the pile's own news to its log of events. Wherever this is cut short, the next call
    /// finds what has arrived already, so that each event is logged once.
    pub(in crate::links::follow) fn hand_over_news(&self) -> Result<()> {
        let folder = Folder::new(self.disk.clone());
        let own = "source IN (SELECT id FROM sources WHERE NOT is_for_others)";
        loop {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            self.each_of(own, 0, &mut |event, size| {
                batch.push(event);
                bytes += size;
                bytes < BATCH_BYTES
            })?;
            let Some(last) = batch.last().map(|event| event.sequence as i64) else {
                return Ok(());
            };
            let begun = self
                .connection
                .query_row("SELECT log_end FROM handover", [], |row| row.get(0));
            let mut logged = HashSet::default();
            if let Some(log_end) = begun.optional()?.map(i64::unsigned_abs) {
                read_events(&folder, log_end, |event| {
                    logged.insert(event.id());
                    anyhow::Ok(())
                })?;
            } else {
                let log_end = last_event(&folder)? as i64;
                self.connection
                    .execute("INSERT INTO handover VALUES (?)", [log_end])?;
            }
            batch.retain(|event| !logged.contains(&event.id()));
            add_events(&self.disk, batch)?;
            let transaction = begin(&self.connection)?;
            transaction.execute(
                &format!("DELETE FROM news WHERE {own} AND sequence <= ?"),
                [last],
            )?;
            transaction.execute("DELETE FROM handover", [])?;
            transaction.commit()?;
        }
    }

    /// Passes on the events after `cursor` of a feed that is followed for others, while `each` says to.
    pub fn read_news(
        &self,
        source: &Source,
        cursor: u64,
        each: &mut dyn FnMut(Event) -> bool,
    ) -> Result<()> {
        let condition = format!("source = {}", source.id);
        self.each_of(&condition, cursor, &mut |event, _| each(event))
    }

    /// The sequence number of the latest news of any source.
    pub fn last_news(&self) -> Result<u64> {
        let last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'news'";
        Ok(self
            .connection
            .query_row(last, [], |row| row.get::<_, i64>(0))?
            .unsigned_abs())
    }

    fn each_of(
        &self,
        condition: &str,
        after: u64,
        each: &mut dyn FnMut(Event, usize) -> bool,
    ) -> Result<()> {
        let select = format!(
            "SELECT sequence, event FROM news NOT INDEXED WHERE {condition} AND sequence > ? ORDER BY 1"
        );
        let mut select = self.connection.prepare_cached(&select)?;
        let mut rows = select.query([after.min(i64::MAX as u64) as i64])?;
        while let Some(row) = rows.next()? {
            let json = row.get_ref(1)?.as_str()?;
            let mut event: Event = serde_json::from_str(json)?;
            event.sequence = row.get::<_, i64>(0)?.unsigned_abs();
            if !each(event, json.len()) {
                break;
            }
        }
        Ok(())
    }
}
