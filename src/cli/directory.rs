//! `haypile directory`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::arguments::Mistake;
use super::output::{Format, Listing, log, printable, stdout};
use super::search::{open_index, write_answers};
use crate::progress::Progress;
use crate::study::search::directory;

const TABLE: &[&str] = &["pages", "concept"];
const CSV: &[&str] = &["concept", "broader", "depth", "pages", "narrower"];

/// The branches that a person is shown unless they ask for more.
const SHOWN_BRANCHES: usize = 40;

/// Browse the pages by the topic's concepts. Each has the number of pages under it.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "directory",
    example = "{command_name} birds --depth 2",
    example = "{command_name} birds seabird"
)]
pub struct Directory {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the concept to open, by any of its labels (the top)
    #[argh(positional)]
    concept: Vec<String>,
    /// the levels of concepts to list (1)
    #[argh(option, default = "1", arg_name = "N")]
    depth: usize,
    /// list also the concepts that have no pages
    #[argh(switch)]
    empty: bool,
    /// list only the concept's pages
    #[argh(switch)]
    pages: bool,
    /// the form of the output (table); jsonl and csv have either concepts or --pages
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
    /// list only the first so many pages, or branches at the top (10 or 40 in a table, otherwise all)
    #[argh(option, arg_name = "N")]
    limit: Option<usize>,
    /// pass over the first so many pages
    #[argh(option, default = "0", arg_name = "N")]
    skip: usize,
}

impl Directory {
    pub fn run(self) -> Result<()> {
        let concept = Some(self.concept.join(" ")).filter(|name| !name.trim().is_empty());
        ensure!(
            concept.is_some() || !self.pages,
            Mistake("--pages needs a concept".into())
        );
        let mut progress = Progress::on_stderr();
        let index = open_index(&self.pile, &mut progress)?;
        let place = directory(&index, concept.as_deref(), self.depth, &mut progress)?;
        if self.pages {
            return write_answers(&place.answers, self.format, self.skip, self.limit);
        }
        let is_table = self.format == Format::Table;
        let headings = place
            .headings
            .iter()
            .filter(|heading| heading.pages > 0 || self.empty);
        let has_headings = headings.clone().next().is_some();
        if is_table && concept.is_some() {
            writeln!(stdout(), "{}\n", printable(&place.path.join(" > ")))?;
        }
        let (mut listing, mut above) = (Listing::new(self.format, TABLE, CSV)?, Vec::new());
        let usual = if is_table { SHOWN_BRANCHES } else { usize::MAX };
        let most = if concept.is_none() {
            self.limit.unwrap_or(usual)
        } else {
            usize::MAX
        };
        let mut branches = 0;
        for heading in headings {
            branches += usize::from(heading.depth == 0);
            if branches > most {
                continue;
            }
            above.truncate(heading.depth);
            let indent = "  ".repeat(if is_table { heading.depth } else { 0 });
            let more = if is_table && heading.narrower > 0 {
                "/"
            } else {
                ""
            };
            listing.row(&json!({
                "concept": format!("{indent}{}{more}", heading.name),
                "broader": above.last().copied().or(place.path.last()),
                "depth": heading.depth,
                "pages": heading.pages,
                "narrower": heading.narrower,
            }))?;
            above.push(&heading.name);
        }
        listing.finish()?;
        if is_table && concept.is_some() {
            write!(stdout(), "{}", if has_headings { "\n" } else { "" })?;
            write_answers(&place.answers, self.format, self.skip, self.limit)?;
        } else if is_table && branches > most {
            log(&format!("`--limit {branches}` shows every branch."));
        } else if is_table && !has_headings {
            log("No page names a concept of the topic; `--empty` lists the concepts.");
        }
        Ok(())
    }
}
