//! Listings as a table for people, as JSON Lines for programs, and as CSV for spreadsheets.

use std::borrow::Cow;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A table's widths come from so many rows, so that a long one needs no more memory.
const MEASURED_ROWS: usize = 200;
const WIDEST_CELL: usize = 56;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Table,
    Jsonl,
    Csv,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        super::arguments::choice(word)
    }
}

/// Writes a line to standard error, which may have been closed.
pub fn log(line: &str) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

/// Whether the error is only that the reader of our output has had enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Text from the web, without the characters that would command a terminal or reorder its line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |letter: char| {
        letter.is_control() || matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(is_unsafe) {
        text.replace(is_unsafe, " ").into()
    } else {
        text.into()
    }
}

/// Standard output, buffered.
pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(64 * 1024, io::stdout().lock())
}

/// Writes JSON objects as rows. JSON Lines has every key; the others have the chosen columns.
pub struct Listing {
    out: BufWriter<StdoutLock<'static>>,
    format: Format,
    columns: Vec<String>,
    unwritten: Vec<Vec<String>>,
    widths: Option<Vec<usize>>,
}

impl Listing {
    pub fn new(format: Format, table: &[&str], csv: &[&str]) -> io::Result<Self> {
        let columns = if format == Format::Csv { csv } else { table };
        let mut listing = Self {
            out: stdout(),
            format,
            columns: columns.iter().map(|name| name.to_string()).collect(),
            unwritten: vec![
                table
                    .iter()
                    .map(|name| printable(name).replace('_', " ").to_uppercase())
                    .collect(),
            ],
            widths: None,
        };
        if format == Format::Csv {
            // Without the mark, Excel reads the file in the system's legacy encoding.
            listing.out.write_all("\u{FEFF}".as_bytes())?;
            listing.write_csv(csv.iter().map(|&name| spreadsheet_cell(&name.into())))?;
        }
        Ok(listing)
    }

    pub fn row(&mut self, row: &Value) -> io::Result<()> {
        let values: Vec<_> = self.columns.iter().map(|name| &row[name]).collect();
        let values = values.into_iter();
        match self.format {
            Format::Jsonl => writeln!(self.out, "{row}"),
            Format::Csv => self.write_csv(values.map(spreadsheet_cell)),
            Format::Table => {
                self.unwritten.push(values.map(table_cell).collect());
                let is_measured = self.widths.is_some() || self.unwritten.len() > MEASURED_ROWS;
                if is_measured {
                    self.write_table()
                } else {
                    Ok(())
                }
            }
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.format == Format::Table && self.unwritten.len() > 1 {
            self.write_table()?;
        }
        self.out.flush()
    }

    fn write_csv(&mut self, cells: impl Iterator<Item = String>) -> io::Result<()> {
        let mut line = csv::WriterBuilder::new();
        let mut line = line
            .terminator(csv::Terminator::CRLF)
            .buffer_capacity(256)
            .from_writer(Vec::new());
        line.write_record(cells)?;
        self.out
            .write_all(&line.into_inner().map_err(|error| error.into_error())?)
    }

    fn write_table(&mut self) -> io::Result<()> {
        let width = |column: usize| {
            self.unwritten
                .iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
        };
        let widths = self.widths.get_or_insert_with(|| {
            (0..self.columns.len())
                .map(|at| width(at).min(WIDEST_CELL))
                .collect()
        });
        for mut row in self.unwritten.drain(..) {
            let last = row.pop().unwrap_or_default();
            for (cell, &width) in row.iter().zip(widths.iter()) {
                // A URL that is cut is of no use.
                let cell = if cell.contains("://") {
                    cell.into()
                } else {
                    shorten(cell, WIDEST_CELL)
                };
                write!(
                    self.out,
                    "{cell}{:1$}",
                    "",
                    width.saturating_sub(cell.width()) + 2
                )?;
            }
            writeln!(self.out, "{last}")?;
        }
        Ok(())
    }
}

/// The text, or as much of it as fits so many columns of a terminal with an ellipsis.
pub fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return text.into();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// A value as one text, with `; ` between the items of a list.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain_text).collect::<Vec<_>>().join("; "),
        other => other.to_string(),
    }
}

fn table_cell(value: &Value) -> String {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) => format!("{number:.3}"),
        None => printable(&plain_text(value)).into_owned(),
    }
}

/// A spreadsheet would run text that starts like a formula; a quote mark keeps it text.
fn spreadsheet_cell(value: &Value) -> String {
    let text = printable(&plain_text(value)).into_owned();
    let is_formula = !value.is_number() && text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text }
}
