//! `haypile links events`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use argh::FromArgs;

use crate::cli::output::{Format, Listing};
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
#[derive(FromArgs)]
#[argh(subcommand, name = "events", help_triggers("-h", "--help", "help"))]
pub struct Events {
    /// the pile's folder
    #[argh(positional)]
    pile: PathBuf,
    /// only events after the one with this sequence number
    #[argh(option, default = "0", arg_name = "N")]
    after: u64,
    /// only these kinds: create, update, remove or move
    #[argh(option, from_str_fn(arguments::choice), arg_name = "KIND")]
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
        let mut list =
            |event: Event| match self.event.is_empty() || self.event.contains(&event.change) {
                true => listing.row(&event.row()),
                false => Ok(()),
            };
        read_events(&folder, self.after, |event| match self.level {
            Some(Level::Triple) => event.by_triple().try_for_each(&mut list),
            Some(level) if level != event.level => Ok(()),
            _ => list(event),
        })?;
        Ok(listing.finish()?)
    }
}
