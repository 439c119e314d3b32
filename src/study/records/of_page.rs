//! One page's records, for describing that page to others.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value as Json;

use super::Row;
use super::selection::read_value;
use crate::settings::RecordTable;
use crate::study::{DocumentId, Index};

/// Each value of these is a list.
#[derive(Default)]
pub struct PageRecords {
    /// Those about the page itself: the user's, and then the one that it declares.
    pub own: Vec<Row>,
    /// Those about the things that it lists, in its order.
    pub listed: Vec<Row>,
}

impl PageRecords {
    /// Reads what [`Selection::open`](super::Selection::open) has extracted with the user's `tables`.
    pub fn read(
        index: &Index,
        tables: &BTreeMap<String, RecordTable>,
        page: DocumentId,
    ) -> Result<Self> {
        let sql = "SELECT id, is_defined, field, value FROM records JOIN facts ON record = id
            WHERE page = ? ORDER BY is_defined DESC, id, place";
        let mut statement = index.connection().prepare_cached(sql)?;
        let (mut facts, mut rows) = (statement.query([page])?, Vec::<(i64, bool, Row)>::new());
        while let Some(fact) = facts.next()? {
            let (id, is_defined) = (fact.get(0)?, fact.get(1)?);
            let last = rows.pop_if(|(last, ..)| *last == id);
            let mut row = last.map(|(.., row)| row).unwrap_or_default();
            let field = row.entry(fact.get::<_, String>(2)?);
            if let Json::Array(values) = field.or_insert(Json::Array(Vec::new())) {
                values.push(read_value(fact.get_ref(3)?)?.json());
            }
            rows.push((id, is_defined, row));
        }
        let mut records = Self::default();
        for (_, is_defined, row) in rows {
            let repeats = |(name, table): (&String, &RecordTable)| {
                table.each.is_some() && row["table"][0] == name.trim().to_lowercase()
            };
            match row.contains_key("listed") || is_defined && tables.iter().any(repeats) {
                true => records.listed.push(row),
                false => records.own.push(row),
            }
        }
        Ok(records)
    }
}
