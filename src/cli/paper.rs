//! `haypile paper`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};

use super::arguments::Mistake;
use super::output::{Format, Listing, log, printable};
use crate::paper::{self, Paper, PaperError};

const TABLE: &[&str] = &["file", "title", "authors", "keywords", "references"];
const CSV: &[&str] = &[
    "file",
    "title",
    "authors",
    "contacts",
    "abstract",
    "keywords",
    "references",
    "warning",
    "error",
];
const SHARED: &[&str] = &["kind", "value", "files"];

/// Show the title, authors, keywords and references of papers.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "paper")]
pub struct Papers {
    /// PDF, HTML, plain text, BibTeX or RIS files
    #[argh(positional, arg_name = "FILE")]
    files: Vec<PathBuf>,
    /// the form of the output (table); the table leaves out abstracts and only counts references
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
    /// list the terms, authors and references that two or more of the papers share
    #[argh(switch)]
    shared: bool,
    /// be the process that reads one file with this extension
    #[argh(option, hidden_help)]
    as_child: Option<String>,
}

impl Papers {
    pub fn run(self) -> Result<()> {
        if let Some(extension) = &self.as_child {
            return Ok(paper::serve(extension)?);
        }
        ensure!(
            !self.files.is_empty(),
            Mistake("name a file to read, as in `haypile paper ink.pdf`".into())
        );
        let (table, csv) = if self.shared {
            (SHARED, SHARED)
        } else {
            (TABLE, CSV)
        };
        let mut listing = Listing::new(self.format, table, csv)?;
        let mut papers = Vec::new();
        let names: Vec<_> = self
            .files
            .iter()
            .map(|file| file.to_string_lossy())
            .collect();
        for (file, name) in self.files.iter().zip(&names) {
            let (paper, error) = match paper::read_file(file) {
                Ok(paper) => (paper, None),
                Err(error @ PaperError::NoReader(_)) => return Err(error.into()),
                Err(error) => (Paper::default(), Some(error.to_string())),
            };
            let is_shown_in_row = !self.shared && self.format != Format::Table;
            if let Some(trouble) = error
                .as_ref()
                .or(paper.warning.as_ref())
                .filter(|_| !is_shown_in_row)
            {
                log(&printable(&format!("{name}: {trouble}")));
            }
            if self.shared {
                papers.push(paper);
            } else {
                listing.row(&self.row(name, &paper, error))?;
            }
        }
        for shared in paper::shared(&papers) {
            let files: Vec<_> = shared.papers.iter().map(|&index| &names[index]).collect();
            listing.row(&json!({ "kind": shared.kind, "value": shared.value, "files": files }))?;
        }
        Ok(listing.finish()?)
    }

    fn row(&self, name: &str, paper: &Paper, error: Option<String>) -> Value {
        let mut row = json!(paper);
        let cited = paper
            .references
            .iter()
            .map(|cited| cited.title.as_deref().unwrap_or(&cited.text));
        match self.format {
            Format::Table if error.is_some() => row = json!({ "title": "(unreadable)" }),
            Format::Table => row["references"] = cited.len().into(),
            Format::Csv => row["references"] = cited.collect(),
            Format::Jsonl => {}
        }
        row["file"] = name.into();
        row["error"] = error.into();
        row
    }
}
