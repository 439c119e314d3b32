//! One transaction on one source's mirror.

use anyhow::{Result, ensure};
use oxrdf::{NamedNode, Triple, TripleRef};
use rusqlite::{Transaction, params};
use serde::Serialize;

use super::{Changes, Mirror, blanks};
use crate::links::database::begin;
use crate::links::follow::Source;
use crate::storage::Storage;

/// The most text in the mirror of a feed that is followed for others.
const MAX_FOR_OTHERS_BYTES: i64 = 64 << 20;
/// The free space is looked at whenever so much has been written.
const UNCHECKED_BYTES: i64 = 1 << 20;

/// Subject, predicate and object, as N-Triples spells them.
pub(super) type Terms = [String; 3];

/// Changes that take effect together with a cursor, or not at all.
pub struct Step<'a> {
    pub(super) mirror: &'a Mirror,
    pub(super) transaction: Transaction<'a>,
    pub(super) source: &'a Source,
    pub(super) changes: Changes,
    /// Whether changes are news, and not the starting state.
    is_filled: bool,
    /// Whether the mirror holds only what has changed, so that it cannot tell what is new or gone.
    pub is_partial: bool,
    /// The resources that announced events are about. They get no event of ours.
    pub(super) announced: foldhash::HashSet<String>,
    bytes: i64,
    unchecked_bytes: i64,
}

impl Mirror {
    pub(in crate::links::follow) fn step<'a>(&'a self, source: &'a Source) -> Result<Step<'a>> {
        let transaction = begin(&self.connection)?;
        let select = "SELECT is_filled, bytes FROM sources WHERE id = ?";
        let (is_filled, bytes) =
            transaction.query_row(select, [source.id], |row| row.try_into())?;
        Ok(Step {
            mirror: self,
            transaction,
            source,
            changes: Changes::default(),
            is_filled,
            is_partial: false,
            announced: Default::default(),
            bytes,
            unchecked_bytes: UNCHECKED_BYTES,
        })
    }
}

impl Step<'_> {
    pub fn add(&mut self, triple: TripleRef<'_>) -> Result<()> {
        self.change(&spelt(triple), 1)
    }

    pub fn remove(&mut self, triple: TripleRef<'_>) -> Result<()> {
        self.change(&spelt(triple), -1)
    }

    /// Removes every triple of a subject, which is spelt as in N-Triples.
    pub fn clear(&mut self, subject: &str) -> Result<()> {
        let select = "SELECT subject, predicate, object FROM triples
            WHERE source = ?1 AND subject = ?2 AND (predicate, object) > (?3, ?4) ORDER BY 2, 3 LIMIT 16";
        let mut last = Terms::default();
        loop {
            let some = self.select(select, params![self.source.id, subject, last[1], last[2]])?;
            let Some(next) = some.last().cloned() else {
                return Ok(());
            };
            some.iter().try_for_each(|terms| self.change(terms, -1))?;
            last = next;
        }
    }

    /// Makes these the only triples of a subject.
    pub fn replace(&mut self, subject: &NamedNode, triples: &[Triple]) -> Result<()> {
        let select =
            "SELECT subject, predicate, object FROM triples WHERE source = ? AND subject = ?";
        let old = self.select(select, params![self.source.id, subject.to_string()])?;
        let mut new: std::collections::BTreeSet<_> =
            triples.iter().map(|it| spelt(it.as_ref())).collect();
        for terms in &old {
            if !new.remove(terms) {
                self.change(terms, -1)?;
            }
        }
        new.iter().try_for_each(|terms| self.change(terms, 1))
    }

    /// Takes a triple of the whole new state, which [`Step::settle`] compares with the old.
    pub fn stage(&mut self, triple: TripleRef<'_>) -> Result<()> {
        let has_blank = triple.subject.is_blank_node() || triple.object.is_blank_node();
        let table = if has_blank { "staged_blanks" } else { "staged" };
        self.stage_in(table, &spelt(triple))
    }

    /// The same for a state whose blank nodes keep their labels, since changesets will name them.
    pub fn stage_as_it_is(&mut self, triple: TripleRef<'_>) -> Result<()> {
        self.stage_in("staged", &spelt(triple))
    }

    fn stage_in(&mut self, table: &str, terms: &Terms) -> Result<()> {
        if table == "staged" && !self.is_filled {
            return self.change(terms, 1);
        }
        let insert = format!("INSERT INTO {table} VALUES (?, ?, ?) ON CONFLICT DO NOTHING");
        let [subject, predicate, object] = terms;
        (self.transaction.prepare_cached(&insert)?).execute([subject, predicate, object])?;
        self.use_room(size(terms))
    }

    /// Brings the mirror to the staged state. If that may have gaps, nothing is removed.
    pub fn settle(&mut self, is_whole: bool) -> Result<()> {
        blanks::relabel(&self.transaction)?;
        if is_whole && self.is_filled {
            self.transaction.execute(
                "INSERT INTO delta SELECT subject, predicate, object, -1 FROM triples AS old
                 WHERE source = ? AND NOT EXISTS (SELECT 1 FROM staged
                    WHERE (subject, predicate, object) = (old.subject, old.predicate, old.object))",
                [self.source.id],
            )?;
        }
        self.transaction.execute(
            "INSERT INTO delta SELECT subject, predicate, object, 1 FROM staged AS new
             WHERE NOT EXISTS (SELECT 1 FROM triples WHERE source = ?
                AND (subject, predicate, object) = (new.subject, new.predicate, new.object))",
            [self.source.id],
        )?;
        self.transaction.execute("DELETE FROM staged", [])?;
        let removed = self.transaction.execute(
            "DELETE FROM triples WHERE source = ? AND (subject, predicate, object) IN
                (SELECT subject, predicate, object FROM delta WHERE sign < 0)",
            [self.source.id],
        )?;
        let added = self.transaction.execute(
            "INSERT INTO triples SELECT ?, subject, predicate, object FROM delta WHERE sign > 0",
            [self.source.id],
        )?;
        self.changes.removed += removed as u64;
        self.changes.added += added as u64;
        let growth = "SELECT coalesce(sum(sign * octet_length(subject || predicate || object)), 0) FROM delta";
        self.bytes += self
            .transaction
            .query_row(growth, [], |row| row.get::<_, i64>(0))?;
        if !self.is_filled {
            self.transaction.execute("DELETE FROM delta", [])?;
        }
        self.use_room(0)
    }

    /// From the next step on, changes are news.
    pub fn declare_filled(&self) -> Result<()> {
        let update = "UPDATE sources SET is_filled = 1 WHERE id = ?";
        self.transaction.execute(update, [self.source.id])?;
        Ok(())
    }

    /// Turns the changes into events, and makes all of it durable together with the cursor.
    pub fn commit(mut self, cursor: &impl Serialize) -> Result<()> {
        self.describe_delta()?;
        self.prune_news()?;
        let (changes, before) = (self.changes, self.mirror.changes.get());
        let growth = changes.added as i64 - changes.removed as i64;
        self.transaction.execute(
            "UPDATE sources SET cursor = ?, triples = triples + ?, bytes = ? WHERE id = ?",
            params![
                serde_json::to_string(cursor)?,
                growth,
                self.bytes,
                self.source.id
            ],
        )?;
        self.transaction.commit()?;
        self.mirror.changes.set(Changes {
            added: before.added + changes.added,
            removed: before.removed + changes.removed,
            events: before.events + changes.events,
        });
        Ok(())
    }

    fn change(&mut self, terms: &Terms, sign: i64) -> Result<()> {
        let [subject, predicate, object] = terms;
        let statement = match sign {
            1 => "INSERT INTO triples VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            _ => "DELETE FROM triples WHERE (source, subject, predicate, object) = (?, ?, ?, ?)",
        };
        let values = params![self.source.id, subject, predicate, object];
        let count = self
            .transaction
            .prepare_cached(statement)?
            .execute(values)?;
        match sign {
            1 => self.changes.added += count as u64,
            _ => self.changes.removed += count as u64,
        }
        self.bytes += sign * count as i64 * size(terms);
        let was_never_held = self.is_partial && sign < 0;
        if self.is_filled && (count > 0 || was_never_held) {
            let note = "INSERT INTO delta VALUES (?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET sign = max(-1, sign + excluded.sign)";
            let values = params![subject, predicate, object, sign];
            self.transaction.prepare_cached(note)?.execute(values)?;
        }
        self.use_room(size(terms))
    }

    pub(super) fn select(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<Terms>> {
        let mut select = self.transaction.prepare_cached(query)?;
        let rows = select.query_map(values, |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Fails before the medium is full, since the harvest needs it too.
    pub(super) fn use_room(&mut self, bytes: i64) -> Result<()> {
        self.unchecked_bytes += bytes;
        ensure!(
            !self.source.is_for_others || self.bytes <= MAX_FOR_OTHERS_BYTES,
            "it holds more than the 64 MiB that a feed followed for others may"
        );
        if self.unchecked_bytes >= UNCHECKED_BYTES {
            self.unchecked_bytes = 0;
            let room = self.mirror.budget.room_bytes(self.mirror.disk.space()?);
            ensure!(room > 0, "there is no room left for the mirror");
        }
        Ok(())
    }
}

fn spelt(triple: TripleRef<'_>) -> Terms {
    [
        triple.subject.to_string(),
        triple.predicate.to_string(),
        triple.object.to_string(),
    ]
}

fn size(terms: &Terms) -> i64 {
    terms.iter().map(|term| term.len() as i64).sum()
}
