//! `haypile links received`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use crate::cli::output::{self, Format, Listing};
use crate::cli::piles;
use crate::links::exchange::received::{self, Link};

const COLUMNS: &[&str] = &["sender", "subject", "predicate", "target"];

/// List the links that other nodes have sent.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "received")]
pub struct Received {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// only those of this sender
    #[argh(option, arg_name = "NAME")]
    from: Option<String>,
    /// write them as N-Triples, to adopt them in your own data
    #[argh(switch)]
    rdf: bool,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Received {
    pub fn run(self) -> Result<()> {
        if self.rdf {
            let mut out = output::stdout();
            self.each(|_, link| Ok(out.write_all(received::line(link).as_bytes())?))?;
            return Ok(out.flush()?);
        }
        let mut listing = Listing::new(self.format, COLUMNS, COLUMNS)?;
        self.each(|sender, [subject, predicate, target]| {
            let row = json!({ "sender": sender, "subject": subject, "predicate": predicate, "target": target });
            Ok(listing.row(&row)?)
        })?;
        Ok(listing.finish()?)
    }

    fn each(&self, mut each: impl FnMut(&str, Link<'_>) -> Result<()>) -> Result<()> {
        let Some(links) = received::Received::read(&piles::existing(&self.pile)?.0)? else {
            return Ok(());
        };
        links.each(
            |sender, link| match self.from.as_ref().is_none_or(|from| from == sender) {
                true => each(sender, link),
                false => Ok(()),
            },
        )
    }
}
