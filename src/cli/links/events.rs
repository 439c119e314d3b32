//! `haypile links events`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use argh::FromArgs;

use crate::cli::output::{Format, Listing};
use crate::cli::piles;
use crate::links::read_events;

/// List the changes that have been noticed, oldest first.
#[derive(FromArgs)]
#[argh(subcommand, name = "events", help_triggers("-h", "--help", "help"))]
pub struct Events {
    /// the pile's folder
    #[argh(positional)]
    pile: PathBuf,
    /// only events after the one with this sequence number
    #[argh(option, default = "0")]
    after: u64,
    /// table (the default), jsonl or csv
    #[argh(option, default = "Format::Table")]
    format: Format,
}

/// A listing whose rows are those of [`crate::links::Event::row`].
pub fn listing(format: Format) -> io::Result<Listing> {
    let csv = &[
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
    Listing::new(format, &["event", "level", "from", "to", "reason"], csv)
}

impl Events {
    pub fn run(self) -> Result<()> {
        let (_, folder) = piles::existing(&self.pile)?;
        let mut listing = listing(self.format)?;
        read_events(&folder, self.after, |event| listing.row(&event.row()))?;
        Ok(listing.finish()?)
    }
}
