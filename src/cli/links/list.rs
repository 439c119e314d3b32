//! `haypile links list`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};

use crate::cli::output::{Format, Listing, log};
use crate::cli::{arguments, piles};
use crate::links::watch::{Standing, State, each_standing, health};
use crate::pile::phrases::{moment, rounded};

const CSV: &[&str] = &[
    "state",
    "url",
    "title",
    "reason",
    "since",
    "checked",
    "moved_to",
    "candidates",
];

/// List the watched links that are not alive. The most pressing come first.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "list")]
pub struct List {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// only links in these states
    #[argh(
        option,
        arg_name = "undecided|missing|removed|moved|unknown|unchecked|alive",
        from_str_fn(arguments::choice)
    )]
    state: Vec<State>,
    /// the living links too
    #[argh(switch)]
    all: bool,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl List {
    pub fn run(self) -> Result<()> {
        let (disk, folder) = piles::existing(&self.pile)?;
        let health = health(&folder)?.with_context(|| super::unchecked(&self.pile))?;
        let is_wanted = |state: &State| match self.state.is_empty() {
            true => self.all || *state != State::Alive,
            false => self.state.contains(state),
        };
        let states: Vec<_> = State::ALL.into_iter().filter(is_wanted).collect();
        let mut listing = Listing::new(self.format, &["state", "url", "note"], CSV)?;
        each_standing(&disk, &states, |link| {
            Ok(listing.row(&row(&link, self.format))?)
        })?;
        listing.finish()?;
        if self.format == Format::Table {
            log(&format!("Links: {}.", health.summary()));
        }
        Ok(())
    }
}

fn row(link: &Standing, format: Format) -> Value {
    let (urls, similarities): (Vec<_>, Vec<_>) = link
        .candidates
        .iter()
        .map(|(url, similarity)| (url, rounded(*similarity)))
        .unzip();
    let mut row = json!({
        "url": link.url,
        "state": link.state,
        "title": link.title,
        "reason": link.reason,
        "since": link.since.map(moment),
        "checked": link.checked.map(moment),
        "moved_to": link.moved_to,
        "candidates": urls,
        "similarities": similarities,
    });
    if format == Format::Table {
        let maybe = urls.first().map(|url| format!("perhaps now {url}"));
        let note = link
            .moved_to
            .as_ref()
            .map(|url| format!("now {url}"))
            .or(maybe);
        row["note"] = note.as_ref().unwrap_or(&link.reason).as_str().into();
    }
    row
}
