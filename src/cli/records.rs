//! `haypile records`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};

use super::arguments::choice;
use super::list::Style;
use super::output::{Format, Listing, log, plain_text, stdout};
use super::search::open_index;
use super::{citations, piles};
use crate::progress::Progress;
use crate::settings::{RecordTable, Settings};
use crate::study::records::{Condition, Row, Selection, define};

const SCHEMA: &[&str] = &["table", "field", "type", "records"];
/// The most fields that a table for people shows unasked, besides the URL.
const SHOWN_FIELDS: usize = 7;
/// The most that a spreadsheet gets unasked: pages can make up any number of fields.
const EXPORTED_FIELDS: usize = 250;

/// Tabulate what pages say in fields, such as papers and products. Filter, sort, group and export them.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "records",
    example = "{command_name} birds paper --where 'year>=2020' --sort -year,author",
    example = "{command_name} birds paper --group year,author",
    example = "{command_name} shops product --group site --compare price",
    example = "{command_name} shops books --each li.book --define title=h3 --define price=.cost"
)]
pub struct Records {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the table, such as paper, article, product or one of your own (all)
    #[argh(positional)]
    table: Option<String>,
    /// list the tables, and their fields with types and counts
    #[argh(switch)]
    tables: bool,
    /// keep records by a field with =, !=, <, <=, >, >=, ~ (contains) or =LOW..HIGH
    #[argh(option, long = "where", arg_name = "TEST")]
    conditions: Vec<String>,
    /// sort by these fields; a - before one puts the highest first
    #[argh(option, arg_name = "FIELD,…")]
    sort: Vec<String>,
    /// count the records for each value of these fields
    #[argh(option, arg_name = "FIELD,…")]
    group: Vec<String>,
    /// give each group's least, median, mean and greatest value of these fields
    #[argh(option, arg_name = "FIELD,…")]
    compare: Vec<String>,
    /// show only these fields
    #[argh(option, arg_name = "FIELD,…")]
    fields: Vec<String>,
    /// list only the first so many
    #[argh(option, arg_name = "N")]
    limit: Option<usize>,
    /// the form of the output (table)
    #[argh(
        option,
        default = "Style::Table",
        arg_name = "table|jsonl|csv|ris|bibtex",
        from_str_fn(choice)
    )]
    format: Style,
    /// give your table a field, as NAME[:TYPE]=SELECTOR[@ATTRIBUTE]; it is remembered
    #[argh(option, arg_name = "FIELD")]
    define: Vec<String>,
    /// the CSS selector of each record in your table (one record a page)
    #[argh(option, arg_name = "SELECTOR")]
    each: Option<String>,
    /// fill your table only from URLs that contain this; * is any text
    #[argh(option, arg_name = "PATTERN")]
    include: Vec<String>,
    /// remove your table's definition
    #[argh(switch)]
    forget: bool,
}

/// The names in options that may each have several.
fn names(options: &[String]) -> Vec<String> {
    let names = options
        .iter()
        .flat_map(|option| option.split([',', '，']))
        .map(str::trim);
    names
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

impl Records {
    pub fn run(self) -> Result<()> {
        let conditions = self.conditions.iter().map(|text| Condition::parse(text));
        let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
        if self.forget || !self.define.is_empty() || self.each.is_some() || !self.include.is_empty()
        {
            self.change_definition()?;
        }
        if self.forget {
            return Ok(());
        }
        let mut progress = Progress::on_stderr();
        let index = open_index(&self.pile, &mut progress)?;
        let mut selection = Selection::open(&index, self.table.as_deref(), &mut progress)?;
        let before = selection.count();
        conditions
            .iter()
            .try_for_each(|condition| selection.filter(condition))?;
        if selection.count() == 0 && self.format == Style::Table {
            log(match (before, &self.table) {
                (0, None) => {
                    "No page has citation elements, Dublin Core, JSON-LD or OpenGraph; --define takes CSS selectors."
                }
                (0, _) => "No page has a record for this table.",
                _ => "No record meets the conditions.",
            });
        }
        if self.tables {
            self.write_tables(&selection)
        } else if self.group.is_empty() && self.compare.is_empty() {
            selection.sort(&names(&self.sort))?;
            self.write_records(&selection)
        } else {
            let mut groups = selection.groups(&names(&self.group), &names(&self.compare))?;
            groups.sort(&names(&self.sort))?;
            self.write_rows(&groups.columns, groups.rows().map(Ok))
        }
    }

    fn change_definition(&self) -> Result<()> {
        let name = self
            .table
            .as_deref()
            .context("name your table after the pile: haypile records PILE TABLE --define …")?;
        let (disk, folder) = piles::existing(&self.pile)?;
        // Unlike the pile's own lock, this one is free while a crawl runs.
        let _lock = piles::lock_steering(&disk)?;
        let mut settings = Settings::load(&folder)?.unwrap_or_default();
        if self.forget {
            ensure!(
                settings.records.remove(&name.to_lowercase()).is_some(),
                "you have defined no table `{name}`"
            );
        } else {
            let (pages, each, fields) =
                (self.include.clone(), self.each.clone(), self.define.clone());
            define(
                &mut settings,
                name,
                RecordTable {
                    pages,
                    each,
                    fields,
                },
            )?;
        }
        settings.save(&folder)
    }

    fn write_tables(&self, selection: &Selection) -> Result<()> {
        let mut rows = Vec::new();
        for table in selection.tables()?.into_keys() {
            let mut own = selection.clone();
            own.keep_table(&table)?;
            for column in own
                .columns()?
                .into_iter()
                .filter(|column| column.name != "table")
            {
                let cells = [
                    json!(table),
                    json!(column.name),
                    json!(column.kind.name()),
                    json!(column.records),
                ];
                rows.push(Ok(SCHEMA
                    .iter()
                    .map(|name| name.to_string())
                    .zip(cells)
                    .collect()));
            }
        }
        self.write_rows(SCHEMA, rows.into_iter())
    }

    fn write_records(&self, selection: &Selection) -> Result<()> {
        if let Style::Ris | Style::Bibtex = self.format {
            let mut out = stdout();
            for (number, record) in
                (1..).zip(selection.rows().take(self.limit.unwrap_or(usize::MAX)))
            {
                match self.format {
                    Style::Ris => citations::write_record_ris(&mut out, &record?),
                    _ => citations::write_record_bibtex(&mut out, &record?, number),
                }?;
            }
            return Ok(out.flush()?);
        }
        let chosen = selection.resolve_all(&names(&self.fields))?;
        let columns = match self.format {
            _ if !chosen.is_empty() => chosen.clone(),
            Style::Table => self.usual_columns(selection)?,
            Style::Csv => selection
                .columns()?
                .into_iter()
                .take(EXPORTED_FIELDS)
                .map(|column| column.name)
                .collect(),
            _ => Vec::new(),
        };
        let narrowed = |mut row: Row| {
            row.retain(|field, _| chosen.is_empty() || chosen.contains(field));
            row
        };
        self.write_rows(&columns, selection.rows().map(|row| row.map(narrowed)))
    }

    /// The fields that were sorted by, the leading ones that the shown records have, and the URL.
    fn usual_columns(&self, selection: &Selection) -> Result<Vec<String>> {
        let sorted: Vec<_> = names(&self.sort)
            .iter()
            .map(|name| name.trim_start_matches('-').to_owned())
            .collect();
        let mut columns = selection.leading_fields(self.limit.unwrap_or(usize::MAX))?;
        let has_year = columns.iter().any(|name| name == "year");
        columns.retain(|name| {
            !(name == "table" && self.table.is_some() || name == "date" && has_year)
        });
        columns.truncate(SHOWN_FIELDS);
        for name in selection.resolve_all(&sorted)? {
            if !columns.contains(&name) {
                columns.push(name);
            }
        }
        columns.retain(|name| name != "url");
        columns.push("url".into());
        Ok(columns)
    }

    fn write_rows(
        &self,
        columns: &[impl AsRef<str>],
        rows: impl Iterator<Item = Result<Row>>,
    ) -> Result<()> {
        let format = match self.format {
            Style::Table => Format::Table,
            Style::Jsonl => Format::Jsonl,
            Style::Csv => Format::Csv,
            Style::Ris | Style::Bibtex => {
                bail!("ris and bibtex are for records, and not for groups or tables")
            }
        };
        let columns: Vec<_> = columns.iter().map(AsRef::as_ref).collect();
        let mut listing = Listing::new(format, &columns, &columns)?;
        for row in rows.take(self.limit.unwrap_or(usize::MAX)) {
            let mut row = row?;
            // A price keeps its own digits, where a table would give a score three.
            for value in row
                .values_mut()
                .filter(|value| format == Format::Table && value.is_f64())
            {
                *value = plain_text(value).into();
            }
            listing.row(&Value::Object(row))?;
        }
        Ok(listing.finish()?)
    }
}
