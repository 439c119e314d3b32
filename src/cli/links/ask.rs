//! `haypile links ask`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use url::Url;

use super::node::{self, Pulls, address};
use crate::cli::arguments::Mistake;
use crate::cli::output::{Format, log, printable};
use crate::links::exchange::leases::Receiver;
use crate::links::exchange::{SUBSCRIPTIONS, errands};
use crate::links::follow::{Address, Hub, Kind, Private, Source, Wishes};
use crate::progress::Progress;

/// Ask another node for its changes, or subscribe to them.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "ask",
    note = "The changes go to `haypile links events`. The node is then one of the sources of `haypile links follow`."
)]
pub struct Ask {
    /// the folder of the harvest, made if it is missing
    #[argh(positional)]
    pile: PathBuf,
    /// the other node's `haypile serve`
    #[argh(positional, from_str_fn(address))]
    node: Url,
    /// only changes to this resource
    #[argh(option, arg_name = "IRI")]
    about: Vec<String>,
    /// only changes to the targets of the links that you have sent
    #[argh(switch)]
    linked: bool,
    /// the name under which you sent them (PILE@MACHINE)
    #[argh(option, long = "as", arg_name = "NAME")]
    name: Option<String>,
    /// changes in this feed, which the node watches for you while you subscribe
    #[argh(option, arg_name = "URL", from_str_fn(address))]
    feed: Option<Url>,
    /// subscribe: the node reaches this pile's `serve` at this URL
    #[argh(option, arg_name = "URL", from_str_fn(address))]
    subscribe: Option<Url>,
    /// subscribe for another program, which takes JSON at this URL
    #[argh(option, arg_name = "URL", from_str_fn(address))]
    webhook: Option<Url>,
    /// a file with the secret by which that program checks signatures
    #[argh(option, arg_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// end the subscription
    #[argh(switch)]
    unsubscribe: bool,
    /// a file with the node's token for peers, which is remembered
    #[argh(option, arg_name = "FILE")]
    token_file: Option<PathBuf>,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Ask {
    pub fn run(self) -> Result<()> {
        let ways = [
            self.subscribe.is_some(),
            self.webhook.is_some(),
            self.unsubscribe,
        ];
        ensure!(
            ways.iter().filter(|&&way| way).count() <= 1,
            Mistake("give only one of --subscribe, --webhook and --unsubscribe".into())
        );
        ensure!(
            self.webhook.is_some() == self.secret_file.is_some(),
            Mistake("--webhook and --secret-file go together".into())
        );
        let secret = node::secret_in(self.secret_file.as_deref())?;
        let webhook = self
            .webhook
            .zip(secret)
            .map(|(url, secret)| Receiver::Webhook(url, secret));
        let token = node::secret_in(self.token_file.as_deref())?;
        let disk = node::changeable_or_new(&self.pile)?;
        let is_linked = self.linked || self.name.is_some();
        let sender = is_linked
            .then(|| node::sender_name(&disk, self.name))
            .transpose()?;
        let url = node::changes_url(self.node.clone(), self.about, sender, self.feed)?;
        if self.unsubscribe {
            ensure!(
                node::unsubscribe(&disk, url.as_str())?,
                "there is no subscription to {url}"
            );
            return Ok(());
        }
        let mut follower = node::follower(&disk)?;
        let source = follower.add(
            &url,
            Wishes {
                kind: Some(Kind::Node),
                token,
                ..Wishes::default()
            },
        )?;
        // Subscribing comes first, so that no event falls between the pull and the first push.
        if let Some(receiver) = webhook.or(self.subscribe.map(Receiver::Own)) {
            let address = Address::trusted(self.node).within(&SUBSCRIPTIONS[1..]);
            let private = Private::open(&disk)?;
            let lease = private.want(
                &source.name,
                &Hub {
                    address,
                    topic: url.into(),
                },
                true,
                receiver,
            )?;
            let lease = node::ask_hub(&disk, &private, &lease)?;
            let state = lease.map(|lease| lease.state()).unwrap_or_default();
            log(&printable(&format!(
                "Subscribed {state}; `haypile serve` or `haypile service` renews that."
            )));
        }
        let mut pulls = Pulls::new(self.format)?;
        let is_it = |other: &Source| other.name == source.name && !other.is_for_others;
        errands::pull(
            &disk,
            &mut follower,
            &is_it,
            false,
            &mut pulls,
            &mut Progress::on_stderr(),
        )?;
        pulls.finish()
    }
}
