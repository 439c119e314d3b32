//! What pages say of themselves in fields, as a table to filter, sort and group.

use anyhow::Result;
use maud::{Markup, html};
use serde_json::Value;

use super::entries;
use super::frame::{self, PAGE_LENGTH, hidden, sentence, varied};
use crate::pile::phrases::{count, grouped};
use crate::progress::Progress;
use crate::serve::http::StatusCode;
use crate::serve::site::PATIENCE;
use crate::serve::{Request, Response, Site};
use crate::study::QueryError;
use crate::study::records::{Column, Condition, Kind, Row, Selection};

const SHOWN_FIELDS: usize = 6;
const OFFERED_FIELDS: usize = 60;
/// Of a list, such as a paper's authors.
const SHOWN_ITEMS: usize = 4;

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let index = site.prepare(
        "Reading the pages’ fields",
        PATIENCE,
        |index, progress| Selection::open(index, None, progress).map(drop),
    )?;
    let mut selection = Selection::open(&index, None, &mut Progress::silent())?;
    let tables = selection.tables()?;
    let fullest = tables
        .iter()
        .max_by_key(|&(_, count)| count)
        .map(|(name, _)| name.as_str());
    let Some(table) = request.query.get("table").or(fullest) else {
        let content = html! {
            h1 { "Records" }
            p.lead {
                "No stored page has citation elements, Dublin Core, JSON-LD or OpenGraph. "
                code { "haypile records --define" } " takes fields of your own, by CSS selectors."
            }
        };
        return Ok(frame::page(site, "/records", "Records", content));
    };
    selection.keep_table(table)?;
    let mut columns = selection.columns()?;
    columns.retain(|column| column.name != "table");
    columns.truncate(OFFERED_FIELDS);
    let (status, answer) = match answer(request, selection) {
        Ok(answer) => (StatusCode::OK, answer),
        Err(error) => {
            let message = sentence(&error.downcast::<QueryError>()?.0);
            (
                StatusCode::BAD_REQUEST,
                html! { p.banner.alarm role="alert" { (message) } },
            )
        }
    };
    let content = html! {
        div.heading {
            h1 { "Records" }
            nav.choices aria-label="Tables" {
                @for (name, records) in &tables {
                    a href=(frame::address("/records", &[("table", name)])) aria-current=[(name == table).then_some("true")] {
                        (name) span.count { (grouped(*records as u64)) }
                    }
                }
            }
        }
        (question(request, table, &columns))
        (answer)
    };
    Ok(frame::page(site, "/records", "Records", content).status(status))
}

/// The values of a field of the query that are not empty.
fn given(request: &Request, name: &str) -> Vec<String> {
    let values = request
        .query
        .all(name)
        .filter(|value| !value.trim().is_empty());
    values.map(str::to_owned).collect()
}

fn question(request: &Request, table: &str, columns: &[Column]) -> Markup {
    let choice = |name: &str, label: &str, is_offered: fn(Kind) -> bool| {
        html! {
            select name=(name) aria-label=(label) {
                option value="" { (label) "…" }
                @for column in columns.iter().filter(|column| is_offered(column.kind)) {
                    option value=(column.name) selected[request.query.get(name) == Some(&column.name)] { (label) " " (column.name) }
                }
            }
        }
    };
    html! {
        form.row.question action="/records" {
            (hidden("table", table))
            input name="where" value=[request.query.get("where")] dir="auto" aria-label="Conditions"
                placeholder="Conditions, such as year>=2020; author~ruiz";
            (choice("group", "Group by", |_| true))
            (choice("compare", "Compare", |kind| matches!(kind, Kind::Number | Kind::Date)))
            button { "Show" }
        }
    }
}

fn answer(request: &Request, mut selection: Selection) -> Result<Markup> {
    for conditions in given(request, "where") {
        for condition in conditions
            .split([';', '；'])
            .filter(|it| !it.trim().is_empty())
        {
            selection.filter(&Condition::parse(condition)?)?;
        }
    }
    let [by, compared, order] = ["group", "compare", "sort"].map(|name| given(request, name));
    let skipped = frame::skipped(request)?;
    let (columns, rows, total, noun): (_, Vec<_>, _, _) = if by.is_empty() && compared.is_empty() {
        selection.sort(&order)?;
        let mut columns = selection.leading_fields(usize::MAX)?;
        let has_year = columns.iter().any(|name| name == "year");
        columns.retain(|name| name != "table" && name != "url" && !(name == "date" && has_year));
        columns.truncate(SHOWN_FIELDS);
        let rows = selection.rows().skip(skipped).take(PAGE_LENGTH);
        (
            columns,
            rows.collect::<Result<_>>()?,
            selection.count(),
            "record",
        )
    } else {
        let mut groups = selection.groups(&by, &compared)?;
        groups.sort(&order)?;
        let rows = groups.rows().skip(skipped).take(PAGE_LENGTH).collect();
        (groups.columns.clone(), rows, groups.rows().count(), "group")
    };
    Ok(html! {
        p.soft { (count(total as u64, noun)) }
        @if !rows.is_empty() { (table(request, &columns, &rows)) }
        (frame::pager(request, skipped, total))
    })
}

fn table(request: &Request, columns: &[String], rows: &[Row]) -> Markup {
    let is_number = |name: &String| {
        rows.iter()
            .any(|row| row.get(name).is_some_and(Value::is_number))
    };
    let order = request.query.get("sort").unwrap_or_default();
    html! {
        div.wide { table.records {
            thead { tr { @for name in columns {
                @let (next, arrow) = match order.strip_suffix(name.as_str()) {
                    Some("") => (format!("-{name}"), " ↑"),
                    Some("-") => (name.clone(), " ↓"),
                    _ => (name.clone(), ""),
                };
                th.number[is_number(name)] scope="col" { a href=(varied(request, "sort", &next)) { (name.replace('_', " ")) (arrow) } }
            } } }
            tbody { @for row in rows { tr { @for (at, name) in columns.iter().enumerate() {
                @let text = row.get(name).map(cell).filter(|text| !text.is_empty()).unwrap_or("–".into());
                td.number[is_number(name)] dir="auto" {
                    @match row.get("page").and_then(Value::as_str).filter(|_| at == 0) {
                        Some(url) => a href=(entries::saved(url)) { (text) },
                        None => (text),
                    }
                }
            } } } }
        } }
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let more = (items.len() > SHOWN_ITEMS).then(|| "…".to_owned());
            let shown = items.iter().take(SHOWN_ITEMS).map(cell).chain(more);
            shown.collect::<Vec<_>>().join("; ")
        }
        other => other.to_string(),
    }
}
