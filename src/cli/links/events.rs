//! `haypile links events`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use crate::cli::output::{Format, Listing, log};
use crate::cli::{arguments, piles};
use crate::links::{Change, Event, Level, read_events};

const TABLE: &[&str] = &["time", "event", "level", "from", "to", "reason"];
const CSV: &[&str] = &[
    "sequence",
    "time",
    "event",
    "level",
    "from",
    "to",
    "confidence",
    "title",
    "reason",
    "removed",
    "added",
    "removed_text",
    "added_text",
];

/// List the changes that have been noticed, oldest first.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "events")]
pub struct Events {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// only events after the one with this sequence number
    #[argh(option, default = "0", arg_name = "N")]
    after: u64,
    /// only events of these kinds
    #[argh(
        option,
        from_str_fn(arguments::choice),
        arg_name = "create|update|remove|move"
    )]
    event: Vec<Change>,
    /// only events about a dataset or a resource, or one event for each triple
    #[argh(
        option,
        from_str_fn(arguments::choice),
        arg_name = "dataset|resource|triple"
    )]
    level: Option<Level>,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

/// A listing whose rows are those of [`Event::row`], whose table leaves out the time.
pub fn listing(format: Format) -> io::Result<Listing> {
    Listing::new(format, &TABLE[1..], CSV)
}

impl Events {
    pub fn run(self) -> Result<()> {
        let (_, folder) = piles::existing(&self.pile)?;
        let mut listing = match self.format {
            Format::Table => Listing::new(Format::Table, TABLE, CSV)?,
            format => listing(format)?,
        };
        let mut is_empty = true;
        let mut list = |event: Event| {
            if !self.event.is_empty() && !self.event.contains(&event.change) {
                return Ok(());
            }
            is_empty = false;
            listing.row(&event.row())
        };
        read_events(&folder, self.after, |event| match self.level {
            Some(Level::Triple) => event.by_triple().try_for_each(&mut list),
            Some(level) if level != event.level => Ok(()),
            _ => list(event),
        })?;
        if is_empty && self.format == Format::Table {
            log("No such change has been noticed; `haypile links check` looks for changes.");
        }
        Ok(listing.finish()?)
    }
}
