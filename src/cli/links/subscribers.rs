//! `haypile links subscribers`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::node;
use crate::cli::output::{Format, Listing, log};
use crate::links::follow::Private;
use crate::settings::parse_host;

const TABLE: &[&str] = &["id", "webhook", "expires", "scope", "problem"];
const CSV: &[&str] = &[
    "id", "webhook", "scope", "expires", "cursor", "failures", "problem",
];

/// List who has subscribed to this node. Also say which private hosts they may name.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "subscribers")]
pub struct Subscribers {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// let webhooks and watched feeds be on this private host
    #[argh(option, arg_name = "HOST[:PORT]")]
    allow: Vec<String>,
    /// no longer let them
    #[argh(option, arg_name = "HOST[:PORT]")]
    disallow: Vec<String>,
    /// end this subscription
    #[argh(option, arg_name = "ID")]
    forget: Vec<i64>,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Subscribers {
    pub fn run(self) -> Result<()> {
        let private = Private::open(&node::changeable(&self.pile)?)?;
        for host in &self.allow {
            private.allow(&parse_host(host)?, true)?;
        }
        for host in &self.disallow {
            ensure!(
                private.allow(&parse_host(host)?, false)?,
                "{host} was not allowed"
            );
        }
        for &id in &self.forget {
            ensure!(private.drop_subscriber(id)?, "there is no subscriber {id}");
        }
        if let hosts @ [_, ..] = &*private.allowed()?.0 {
            log(&format!(
                "Private hosts that are allowed: {}",
                hosts.join(", ")
            ));
        }
        let mut listing = Listing::new(self.format, TABLE, CSV)?;
        for subscriber in private.subscribers()? {
            listing.row(&subscriber.row())?;
        }
        Ok(listing.finish()?)
    }
}
