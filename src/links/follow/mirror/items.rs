//! Which entries and records have been met, and which wait to be applied.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Mirror, Step};
use crate::links::follow::Source;

/// What was known of an entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Acquaintance {
    /// Nothing.
    Stranger,
    /// An older version.
    Revised,
    /// It came with a push, or earlier in this round.
    Repeat,
    /// An earlier round pulled it, and so all that is older.
    Pulled,
}

impl Acquaintance {
    pub fn is_news(self) -> bool {
        matches!(self, Self::Stranger | Self::Revised)
    }
}

impl Step<'_> {
    /// Notes a version of an entry. `round` is none for one that was pushed.
    pub fn meet(
        &mut self,
        id: &str,
        time: i64,
        print: i64,
        round: Option<i64>,
    ) -> Result<Acquaintance> {
        let select = "SELECT time, print, pulled, seen FROM items WHERE source = ? AND id = ?";
        let known: Option<(i64, i64, Option<i64>, i64)> =
            (self.transaction.prepare_cached(select)?)
                .query_row(params![self.source.id, id], |row| row.try_into())
                .optional()?;
        let (acquaintance, time, print, pulled) = match known {
            // Of two versions with one date, the first in a feed is the later. An earlier date is
            // a correction, unless a push may have overtaken the feed, or the feed a push.
            Some((then, was, pulled, seen))
                if was == print
                    || then >= time && Some(seen) == round
                    || then > time && pulled.zip(round).is_none() =>
            {
                let is_pulled = pulled.is_some() && pulled < round;
                let acquaintance = if is_pulled {
                    Acquaintance::Pulled
                } else {
                    Acquaintance::Repeat
                };
                (acquaintance, then, was, pulled.or(round))
            }
            Some(_) => (Acquaintance::Revised, time, print, round),
            None => (Acquaintance::Stranger, time, print, round),
        };
        let note = "REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?)";
        let seen = round.or(known.map(|known| known.3)).unwrap_or(0);
        let values = params![self.source.id, id, time, print, pulled, seen];
        self.transaction.prepare_cached(note)?.execute(values)?;
        self.use_room(id.len() as i64)?;
        Ok(acquaintance)
    }

    /// Notes that a round's list has a record.
    pub fn see(&self, id: &str, round: i64) -> Result<()> {
        let note = "REPLACE INTO items (source, id, seen) VALUES (?, ?, ?)";
        (self.transaction.prepare_cached(note)?).execute(params![self.source.id, id, round])?;
        Ok(())
    }

    pub fn forget(&self, id: &str) -> Result<()> {
        let delete = "DELETE FROM items WHERE source = ? AND id = ?";
        (self.transaction.prepare_cached(delete)?).execute(params![self.source.id, id])?;
        Ok(())
    }

    /// The next item after `after` that a round has not seen.
    pub fn unseen(&self, round: i64, after: &str) -> Result<Option<String>> {
        let select =
            "SELECT id FROM items WHERE source = ? AND id > ? AND seen < ? ORDER BY id LIMIT 1";
        let mut select = self.transaction.prepare_cached(select)?;
        let id = select.query_row(params![self.source.id, after, round], |row| row.get(0));
        Ok(id.optional()?)
    }

    pub fn put_off(&mut self, time: i64, entry: &impl Serialize) -> Result<()> {
        let insert = "INSERT INTO waiting (source, time, entry) VALUES (?, ?, ?)";
        let entry = serde_json::to_string(entry)?;
        (self.transaction.prepare_cached(insert)?).execute(params![self.source.id, time, entry])?;
        self.use_room(entry.len() as i64)
    }

    /// Takes the oldest entry that waits. Of those with one date, the last in the feed is the oldest.
    pub fn take_oldest<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let take = "DELETE FROM waiting WHERE place =
            (SELECT place FROM waiting WHERE source = ? ORDER BY time, place DESC LIMIT 1) RETURNING entry";
        let mut take = self.transaction.prepare_cached(take)?;
        let entry: Option<String> = take
            .query_row([self.source.id], |row| row.get(0))
            .optional()?;
        Ok(entry.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// Has every entry count as news. Their ids stay, to tell which a complete feed has lost.
    pub fn forget_versions(&self) -> Result<()> {
        let reset = "UPDATE items SET time = ?, print = 0, pulled = NULL WHERE source = ?";
        self.transaction
            .execute(reset, [i64::MIN, self.source.id])?;
        let delete = "DELETE FROM waiting WHERE source = ?";
        self.transaction.execute(delete, [self.source.id])?;
        Ok(())
    }
}

impl Mirror {
    /// The entries that wait.
    pub(in crate::links::follow) fn waiting(&self, source: &Source) -> Result<u64> {
        let count = "SELECT count(*) FROM waiting WHERE source = ?";
        let count: i64 = self
            .connection
            .query_row(count, [source.id], |row| row.get(0))?;
        Ok(count.unsigned_abs())
    }
}
