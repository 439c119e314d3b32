//! The records that a question is about: chosen, filtered, sorted and read.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use rusqlite::types::ValueRef;
use serde_json::Value as Json;

use super::Condition;
use super::defined::Definition;
use super::store::{Declarations, Selections};
use super::value::{Kind, Value};
use crate::progress::Progress;
use crate::settings::{SETTINGS, Settings};
use crate::study::shelf::Shelf;
use crate::study::{DocumentId, Index, QueryError};

/// Texts are sorted by so much of their start.
const SORT_KEY_BYTES: usize = 200;
/// The records that are read to choose a table's columns.
const SAMPLED_RECORDS: usize = 200;
/// The common fields that lead a table, in this order.
const LEADING: [&str; 12] = [
    "table",
    "title",
    "author",
    "year",
    "date",
    "journal",
    "publisher",
    "price",
    "currency",
    "brand",
    "rating",
    "place",
];

/// Fields by name. A list is an array, and a field without a value is absent.
pub type Row = serde_json::Map<String, Json>;

/// A field that some selected records have.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: Kind,
    /// How many of the records have it.
    pub records: usize,
}

/// Some records, in some order. None is from a page that is withheld or repeats another.
#[derive(Clone)]
pub struct Selection<'a> {
    index: &'a Index,
    /// The user's fields, in the order of their definition.
    defined: Vec<(String, Kind)>,
    pub(super) ids: Vec<i64>,
}

/// A field's name, and whether a `-` asks for the highest first.
pub(super) fn direction(name: &str) -> (&str, bool) {
    name.trim()
        .strip_prefix('-')
        .map_or((name.trim(), false), |name| (name, true))
}

/// Missing values come last either way.
pub(super) fn by_keys(one: Option<&Value>, other: Option<&Value>, is_descending: bool) -> Ordering {
    match (one, other) {
        (Some(one), Some(other)) if is_descending => other.cmp(one),
        (Some(one), Some(other)) => one.cmp(other),
        _ => one.is_none().cmp(&other.is_none()),
    }
}

pub(super) fn read_value(value: ValueRef) -> Result<Value> {
    Ok(match value {
        ValueRef::Real(number) => Value::Number(number),
        other => Value::Text(other.as_str()?.to_owned()),
    })
}

impl<'a> Selection<'a> {
    /// The records of one table, or of all, in the order in which their pages were stored.
    ///
    /// Here and below, a name that the records lack gives a [`QueryError`].
    pub fn open(index: &'a Index, table: Option<&str>, progress: &mut Progress) -> Result<Self> {
        let tables = Settings::load(index.folder())?.unwrap_or_default().records;
        let definitions = tables
            .iter()
            .map(|(name, table)| Definition::parse(name, table));
        let definitions: Vec<_> = definitions
            .collect::<Result<_>>()
            .with_context(|| index.folder().describe(SETTINGS))?;
        let wanted = table.map(|name| name.trim().to_lowercase());
        let own = definitions
            .iter()
            .find(|table| Some(&table.name) == wanted.as_ref());
        index.catch_up(
            &mut Selections {
                tables: &tables,
                definitions: &definitions,
                stored: Default::default(),
            },
            progress,
        )?;
        if own.is_none() {
            index.catch_up(&mut Declarations::default(), progress)?;
        }
        // A table of the user's takes the place of a built-in one of the same name.
        let sql =
            "SELECT id, page FROM records WHERE is_defined >= ? ORDER BY page, is_defined, id";
        let records: Vec<(i64, DocumentId)> = index.pairs(sql, [own.is_some()])?;
        let chosen = definitions.iter().filter(|_| wanted.is_none()).chain(own);
        let mut selection = Self {
            index,
            defined: chosen
                .flat_map(|table| &table.fields)
                .map(|field| (field.name.clone(), field.kind))
                .collect(),
            ids: records.iter().map(|&(id, _)| id).collect(),
        };
        if let Some(wanted) = &wanted {
            let tables = selection.tables()?;
            let name = [wanted, wanted.trim_end_matches('s')]
                .into_iter()
                .find(|&name| tables.contains_key(name));
            let names = tables
                .keys()
                .map(String::as_str)
                .chain(definitions.iter().map(|table| table.name.as_str()));
            let names = Vec::from_iter(std::collections::BTreeSet::from_iter(names)).join(", ");
            let known = if names.is_empty() { "none" } else { &names };
            ensure!(
                name.is_some() || own.is_some(),
                QueryError(format!(
                    "there is no table `{wanted}`; the pile has {known}"
                ))
            );
            selection.keep_table(name.unwrap_or(wanted))?;
        }
        let kept = HashSet::from_iter(selection.ids.iter().copied());
        let mut pages: Vec<_> = records
            .iter()
            .filter(|(id, _)| kept.contains(id))
            .map(|&(_, page)| (page, 0.0))
            .collect();
        pages.dedup();
        let shown = HashSet::from_iter(
            Shelf::of(index)?
                .rank(pages.into_iter())
                .into_iter()
                .map(|page| page.id),
        );
        let records = records
            .into_iter()
            .filter(|(id, page)| kept.contains(id) && shown.contains(page));
        selection.ids = records.map(|(id, _)| id).collect();
        Ok(selection)
    }

    /// How many records there are.
    pub fn count(&self) -> usize {
        self.ids.len()
    }

    /// How many of them each table has.
    pub fn tables(&self) -> Result<BTreeMap<String, usize>> {
        let mut tables = BTreeMap::new();
        self.each_value("table", |_, table| {
            if let Value::Text(name) = table {
                *tables.entry(name).or_default() += 1;
            }
        })?;
        Ok(tables)
    }

    /// Keeps the records of one of [`Selection::tables`].
    pub fn keep_table(&mut self, name: &str) -> Result<()> {
        let name = Value::Text(name.to_owned());
        self.keep("table", false, |table| *table == name)
    }

    /// The fields that the records have: the user's, the leading ones, and then the commonest.
    pub fn columns(&self) -> Result<Vec<Column>> {
        let (chosen, mut counts) = (
            HashSet::from_iter(&self.ids),
            BTreeMap::<String, (usize, i64)>::new(),
        );
        let mut statement = self
            .index
            .connection()
            .prepare("SELECT field, record FROM facts ORDER BY field, record")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let id = row.get(1)?;
            if chosen.contains(&id) {
                let (count, last) = counts.entry(row.get(0)?).or_default();
                *count += usize::from(std::mem::replace(last, id) != id);
            }
        }
        let place = |name: &str| self.leading().position(|known| known == name);
        let column = |(name, (records, _)): (String, _)| Column {
            kind: self.kind(&name),
            records,
            name,
        };
        let mut columns: Vec<_> = counts.into_iter().map(column).collect();
        columns.sort_by_key(|column| {
            (
                place(&column.name).unwrap_or(usize::MAX),
                std::cmp::Reverse(column.records),
            )
        });
        Ok(columns)
    }

    fn leading(&self) -> impl Iterator<Item = &str> {
        let defined = self.defined.iter().map(|(name, _)| name.as_str());
        ["table"].into_iter().chain(defined).chain(LEADING)
    }

    /// The fields by which people would tell the first so many records apart.
    pub fn leading_fields(&self, records: usize) -> Result<Vec<String>> {
        let rows = self
            .rows()
            .take(records.min(SAMPLED_RECORDS))
            .collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::default();
        let is_there = |name: &&str| rows.iter().any(|row| row.contains_key(*name));
        Ok(self
            .leading()
            .filter(is_there)
            .filter(|&name| seen.insert(name))
            .map(str::to_owned)
            .collect())
    }

    /// The fields' names as the records have them, whatever the case, and without a plural's "s".
    pub fn resolve_all(&self, typed: &[String]) -> Result<Vec<String>> {
        typed.iter().map(|name| self.resolve(name)).collect()
    }

    fn resolve(&self, typed: &str) -> Result<String> {
        let typed = typed.trim().to_lowercase();
        for name in [&typed, typed.trim_end_matches('s')] {
            let is_known = self.leading().any(|known| known == name);
            if is_known
                || !self
                    .index
                    .column::<i64>("SELECT 1 FROM facts WHERE field = ? LIMIT 1", [name])?
                    .is_empty()
            {
                return Ok(name.to_owned());
            }
        }
        let names: Vec<_> = self
            .columns()?
            .into_iter()
            .take(40)
            .map(|column| column.name)
            .collect();
        let known = if names.is_empty() {
            String::new()
        } else {
            format!("; these have {}", names.join(", "))
        };
        Err(QueryError(format!("no record has a field `{typed}`{known}")).into())
    }

    /// Whether any of the records has a field.
    pub fn has_field(&self, field: &str) -> Result<bool> {
        let mut is_found = false;
        self.each_value(field, |_, _| is_found = true)?;
        Ok(is_found)
    }

    pub(super) fn kind(&self, field: &str) -> Kind {
        self.defined
            .iter()
            .find(|(name, _)| name == field)
            .map_or(Kind::of(field), |&(_, kind)| kind)
    }

    pub(super) fn each_value(&self, field: &str, mut each: impl FnMut(i64, Value)) -> Result<()> {
        let chosen = HashSet::from_iter(&self.ids);
        let mut statement = self.index.connection().prepare_cached(
            "SELECT record, value FROM facts WHERE field = ? ORDER BY record, place",
        )?;
        let mut rows = statement.query([field])?;
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            if chosen.contains(&id) {
                each(id, read_value(row.get_ref(1)?)?);
            }
        }
        Ok(())
    }

    fn keep(&mut self, field: &str, is_negated: bool, test: impl Fn(&Value) -> bool) -> Result<()> {
        let mut passed = HashSet::default();
        self.each_value(field, |id, value| passed.extend(test(&value).then_some(id)))?;
        self.ids.retain(|id| passed.contains(id) != is_negated);
        Ok(())
    }

    /// Keeps the records that meet a condition.
    pub fn filter(&mut self, condition: &Condition) -> Result<()> {
        let field = self.resolve(&condition.field)?;
        self.keep(
            &field,
            condition.is_negated,
            condition.test(self.kind(&field))?,
        )
    }

    /// Sorts by the first value of each of some fields, with `-` before one for the highest first.
    pub fn sort(&mut self, order: &[String]) -> Result<()> {
        for (name, is_descending) in order.iter().rev().map(|name| direction(name)) {
            let (field, mut keys) = (self.resolve(name)?, HashMap::default());
            self.each_value(&field, |id, value| {
                keys.entry(id).or_insert_with(|| match value.key(&field) {
                    Value::Text(text) => {
                        Value::Text(text[..text.floor_char_boundary(SORT_KEY_BYTES)].into())
                    }
                    number => number,
                });
            })?;
            let mut keyed: Vec<_> = self.ids.iter().map(|&id| (keys.remove(&id), id)).collect();
            keyed.sort_by(|one, other| by_keys(one.0.as_ref(), other.0.as_ref(), is_descending));
            self.ids = keyed.into_iter().map(|(_, id)| id).collect();
        }
        Ok(())
    }

    /// Reads the records, each with the URL of the `page` that it is from.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        self.ids.iter().map(|&id| self.row(id))
    }

    fn row(&self, id: i64) -> Result<Row> {
        let (connection, mut record) = (self.index.connection(), Row::new());
        let mut statement = connection
            .prepare_cached("SELECT field, value FROM facts WHERE record = ? ORDER BY place")?;
        let mut rows = statement.query([id])?;
        while let Some(row) = rows.next()? {
            let (field, value): (String, _) = (row.get(0)?, read_value(row.get_ref(1)?)?.json());
            let is_list = self.kind(&field) == Kind::List;
            match record.entry(field).or_insert(if is_list {
                Json::Array(Vec::new())
            } else {
                Json::Null
            }) {
                Json::Array(values) => values.push(value),
                empty @ Json::Null => *empty = value,
                first => *first = Json::Array(vec![first.take(), value]),
            }
        }
        Ok(record)
    }
}

/// The pages that have a record in which a field has a value, for the fields of a search.
pub(in crate::study) fn pages_with(
    index: &Index,
    field: &str,
    sought: &str,
    progress: &mut Progress,
) -> Result<Vec<DocumentId>> {
    let mut selection = Selection::open(index, None, progress)?;
    selection.keep(
        field,
        false,
        Condition::of_search(field, sought).test(Kind::of(field))?,
    )?;
    let (kept, records) = (
        HashSet::from_iter(selection.ids),
        index.pairs("SELECT id, page FROM records", [])?,
    );
    Ok(records
        .into_iter()
        .filter(|(id, _)| kept.contains(id))
        .map(|(_, page)| page)
        .collect())
}
