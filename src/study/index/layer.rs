//! Further tables that are derived from the documents, each built when it is first needed.

use anyhow::Result;

use super::{Document, DocumentId, Index, PAGES_PER_BATCH, database};
use crate::progress::Progress;

/// Tables with rows for each document. All calls come within a transaction.
pub trait Layer {
    /// Names the layer, in the index and in progress lines: "full text".
    const NAME: &'static str;

    /// A version, and any settings that shape the rows. When it changes, the layer starts again.
    fn recipe(&self) -> String;

    /// Drops the layer's tables if they exist, and makes them empty.
    fn reset(&mut self, index: &Index) -> Result<()>;

    /// Adds a document's rows.
    fn add(&mut self, index: &Index, document: &Document) -> Result<()>;

    /// Removes the rows of a document that is gone or replaced. It may have none.
    fn remove(&mut self, index: &Index, id: DocumentId) -> Result<()>;
}

impl Index {
    /// The highest id that any document has had; 0 if there has been none.
    pub fn last_id(&self) -> Result<DocumentId> {
        self.number("SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'documents'")
    }

    fn last_removal(&self) -> Result<i64> {
        self.number("SELECT ifnull(max(number), 0) FROM removals")
    }

    fn number(&self, sql: &str) -> Result<i64> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_row([], |row| row.get(0))?)
    }

    /// Brings a layer up to date with the documents.
    pub fn catch_up<L: Layer>(&self, layer: &mut L, progress: &mut Progress) -> Result<()> {
        self.feed(layer, progress).map_err(database::explained)
    }

    fn feed<L: Layer>(&self, layer: &mut L, progress: &mut Progress) -> Result<()> {
        let [recipe, added, removed] =
            ["recipe", "added", "removed"].map(|cursor| format!("{} {cursor}", L::NAME));
        if self.recall::<String>(&recipe)? == layer.recipe()
            && self.recall::<i64>(&added)? == self.last_id()?
            && self.recall::<i64>(&removed)? == self.last_removal()?
        {
            return Ok(());
        }
        let _lock = self.lock(progress)?;
        let mut batch = self.begin()?;
        if self.recall::<String>(&recipe)? != layer.recipe() {
            layer.reset(self)?;
            self.remember(&recipe, layer.recipe())?;
            self.remember(&added, 0)?;
        }
        let after = self.recall(&added)?;
        let sql = "SELECT id FROM removals WHERE number > ? AND id <= ? ORDER BY id";
        for id in self
            .connection
            .prepare(sql)?
            .query_map([self.recall(&removed)?, after], |row| row.get(0))?
        {
            layer.remove(self, id?)?;
        }
        self.remember(&removed, self.last_removal()?)?;

        let (step, total) = (format!("indexing {}", L::NAME), self.count(after)?);
        let mut done = 0;
        while let documents @ [.., last] =
            &self.documents_after(self.recall(&added)?, PAGES_PER_BATCH)?[..]
        {
            for document in documents {
                layer.add(self, document)?;
                done += 1;
                progress.advance(&step, done, Some(total));
            }
            self.remember(&added, last.id)?;
            batch.commit()?;
            batch = self.begin()?;
        }
        self.remember(&added, self.last_id()?)?;
        progress.clear();
        Ok(batch.commit()?)
    }
}
