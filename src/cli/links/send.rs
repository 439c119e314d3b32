//! `haypile links send`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use argh::{ArgsInfo, FromArgs};
use url::Url;

use super::node::{self, address};
use crate::cli::arguments::Mistake;
use crate::cli::phrases::{count, grouped};
use crate::links::exchange::received::{Mode, Sending};
use crate::links::follow::{Address, Client, Private};

/// Send your links to the node that holds their targets.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "send",
    note = "The file's links take the place of those that were sent before, unless an option says otherwise."
)]
pub struct Send {
    /// the folder of the harvest, made if it is missing
    #[argh(positional)]
    pile: PathBuf,
    /// the other node's `haypile serve`
    #[argh(positional, from_str_fn(address))]
    node: Url,
    /// RDF in any syntax; its links are the triples of three IRIs, other than rdf:type
    #[argh(positional)]
    file: Option<PathBuf>,
    /// only links whose targets start like this
    #[argh(option, arg_name = "IRI")]
    to: Vec<String>,
    /// add these to the links that the node has
    #[argh(switch)]
    add: bool,
    /// delete these from them
    #[argh(switch)]
    delete: bool,
    /// take all of them back
    #[argh(switch)]
    withdraw: bool,
    /// the name under which the node keeps them (PILE@MACHINE)
    #[argh(option, long = "as", arg_name = "NAME")]
    name: Option<String>,
    /// a file with the node's token for peers, which is remembered
    #[argh(option, arg_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Send {
    pub fn run(self) -> Result<()> {
        let mode = match (self.file.is_some(), self.add, self.delete, self.withdraw) {
            (true, false, false, false) => Mode::Replace,
            (true, true, false, false) => Mode::Add,
            (true, false, true, false) => Mode::Delete,
            (false, false, false, true) => Mode::Withdraw,
            _ => bail!(Mistake(
                "name a file of links, with at most one of --add and --delete; or else --withdraw"
                    .into()
            )),
        };
        let given = node::secret_in(self.token_file.as_deref())?;
        let disk = node::changeable_or_new(&self.pile)?;
        let (private, client) = (Private::open(&disk)?, &mut Client::new(&disk)?);
        client.bear(&self.node, given.clone().or(private.token(&self.node)?));
        let (name, node) = (
            &node::sender_name(&disk, self.name)?,
            Address::trusted(self.node.clone()),
        );
        let mut sending = Sending {
            client,
            node,
            name,
            mode,
        };
        let (sent, kept) = match &self.file {
            Some(file) => sending.send_file(file, &self.to)?,
            None => (0, sending.send(String::new())?),
        };
        given.map_or(Ok(()), |token| private.keep_token(&self.node, &token))?;
        let (sent, kept) = (count(sent, "link"), grouped(kept));
        Ok(writeln!(
            io::stdout(),
            "Sent {sent}; the node now has {kept} from {name}."
        )?)
    }
}
