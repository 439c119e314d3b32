//! Records counted by the values of some fields, and compared by others.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use serde_json::Value as Json;

use super::selection::{Row, Selection, by_keys, direction};
use super::value::{Kind, Value};
use crate::study::QueryError;

/// A record with several lists is in a group for each combination of their values.
const MAX_GROUPS_PER_RECORD: usize = 10_000;

#[derive(Default)]
struct Group {
    /// As the first record spells them.
    values: Vec<Json>,
    records: Vec<i64>,
}

/// A summary of records: its columns, and a row for each group.
pub struct Groups {
    /// The fields that were grouped by, `records`, and `FIELD_min` and so on for each compared field.
    pub columns: Vec<String>,
    cells: Vec<Vec<Json>>,
}

impl Selection<'_> {
    /// Counts the records for each value of the fields `by`, in the order of those values, and
    /// sums up the fields `compared`. Prices in different currencies are never summed up together.
    pub fn groups(&self, by: &[String], compared: &[String]) -> Result<Groups> {
        let (mut columns, compared) = (self.resolve_all(by)?, self.resolve_all(compared)?);
        let currency = "currency".to_owned();
        if compared.iter().any(|field| field == "price")
            && !columns.contains(&currency)
            && self.has_field(&currency)?
        {
            columns.push(currency);
        }
        let groups = self.partition(&columns)?;
        let first_cells =
            |group: &Group| [&group.values[..], &[group.records.len().into()]].concat();
        let mut cells: Vec<_> = groups.iter().map(first_cells).collect();
        columns.push("records".into());
        for field in compared {
            let measures: &[&str] = match self.kind(&field) {
                Kind::Number => &["min", "median", "mean", "max"],
                Kind::Date => &["min", "max"],
                _ => {
                    return Err(QueryError(format!(
                        "only numbers and dates can be compared; group by {field} instead"
                    ))
                    .into());
                }
            };
            columns.extend(measures.iter().map(|measure| format!("{field}_{measure}")));
            let values = self.values(&field)?;
            for (group, cells) in groups.iter().zip(&mut cells) {
                let mut sorted: Vec<_> = group
                    .records
                    .iter()
                    .filter_map(|id| values.get(id))
                    .flatten()
                    .collect();
                sorted.sort_unstable();
                cells.extend(
                    measures.iter().map(|name| {
                        measure(name, &sorted).map_or(Json::Null, |value| value.json())
                    }),
                );
            }
        }
        Ok(Groups { columns, cells })
    }

    fn values(&self, field: &str) -> Result<HashMap<i64, Vec<Value>>> {
        let mut values = HashMap::<_, Vec<_>>::default();
        self.each_value(field, |id, value| {
            values
                .entry(id)
                .or_insert_with(|| Vec::with_capacity(1))
                .push(value)
        })?;
        Ok(values)
    }

    fn partition(&self, by: &[String]) -> Result<Vec<Group>> {
        let values = by
            .iter()
            .map(|field| self.values(field))
            .collect::<Result<Vec<_>>>()?;
        // An error sorts last, as a missing value should.
        let mut groups = BTreeMap::<Vec<Result<Value, ()>>, Group>::new();
        for &id in &self.ids {
            let mut combinations: Vec<Vec<Option<&Value>>> = vec![Vec::new()];
            for of_field in &values {
                let own: Vec<_> = of_field
                    .get(&id)
                    .map_or(vec![None], |own| own.iter().map(Some).collect());
                let longer = combinations
                    .iter()
                    .flat_map(|start| own.iter().map(|value| [&start[..], &[*value]].concat()));
                combinations = longer.take(MAX_GROUPS_PER_RECORD).collect();
            }
            for combination in combinations {
                let key = combination
                    .iter()
                    .zip(by)
                    .map(|(value, field)| value.map(|value| value.key(field)).ok_or(()));
                let group = groups.entry(key.collect()).or_insert_with(|| Group {
                    values: combination
                        .iter()
                        .map(|value| value.map_or(Json::Null, Value::json))
                        .collect(),
                    records: Vec::with_capacity(1),
                });
                if group.records.last() != Some(&id) {
                    group.records.push(id);
                }
            }
        }
        Ok(groups.into_values().collect())
    }
}

fn measure(name: &str, sorted: &[&Value]) -> Option<Value> {
    let mean = |values: &[&Value]| {
        let number = |value: &&Value| {
            if let Value::Number(number) = value {
                Some(*number)
            } else {
                None
            }
        };
        let numbers: Vec<_> = values.iter().filter_map(number).collect();
        let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
        // Without the digits that binary fractions add.
        format!("{mean:.11e}").parse().ok().map(Value::Number)
    };
    let (&first, &last) = (sorted.first()?, sorted.last()?);
    match name {
        "min" => Some(first.clone()),
        "max" => Some(last.clone()),
        "median" => mean(&sorted[(sorted.len() - 1) / 2..=sorted.len() / 2]),
        _ => mean(sorted),
    }
}

impl Groups {
    /// Sorts by columns, each with `-` before it for the highest first.
    pub fn sort(&mut self, order: &[String]) -> Result<()> {
        for (name, is_descending) in order.iter().rev().map(|name| direction(name)) {
            let unknown = || {
                QueryError(format!(
                    "the groups have no column `{name}`; they have {}",
                    self.columns.join(", ")
                ))
            };
            let place = self
                .columns
                .iter()
                .position(|column| column.eq_ignore_ascii_case(name))
                .ok_or_else(unknown)?;
            let key = |cell: &Json| {
                let text = || Some(Value::Text(cell.as_str()?.into()).key(name));
                cell.as_f64().map(Value::Number).or_else(text)
            };
            let mut keyed: Vec<_> = self
                .cells
                .drain(..)
                .map(|cells| (key(&cells[place]), cells))
                .collect();
            keyed.sort_by(|one, other| by_keys(one.0.as_ref(), other.0.as_ref(), is_descending));
            self.cells = keyed.into_iter().map(|(_, cells)| cells).collect();
        }
        Ok(())
    }

    /// A row for each group.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.cells.iter().map(|cells| {
            self.columns
                .iter()
                .cloned()
                .zip(cells.iter().cloned())
                .collect()
        })
    }
}
