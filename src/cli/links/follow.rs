//! `haypile links follow`

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use url::Url;

use super::node::{self, Logbook, Pulls, address};
use crate::cli::arguments::{Mistake, choice};
use crate::cli::output::{Format, Listing, log, printable};
use crate::cli::piles;
use crate::links::exchange::errands::{self, Duty};
use crate::links::exchange::leases::Receiver;
use crate::links::follow::{Follower, Kind, Mirror, Private, Source, Wishes, now};
use crate::links::live::Counter;
use crate::progress::Progress;
use crate::storage::Disk;

const MAX_QUERY_BYTES: u64 = 1 << 20;

/// Keep a mirror of a feed, a repository or a data set. Its changes are noted as events.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "follow",
    note = "Without a URL, everything that the pile follows is pulled. The first pull fills the mirror, \
            which `haypile links mirror` writes out; later ones add to `haypile links events`."
)]
pub struct Follow {
    /// the folder of the harvest, made if it is missing
    #[argh(positional)]
    pile: PathBuf,
    /// a feed, VoID description, OAI-PMH repository, folder of changesets, SPARQL endpoint or RDF file
    #[argh(positional, from_str_fn(address))]
    url: Option<Url>,
    /// what the URL is, if that is not to be found out
    #[argh(option, arg_name = "feed|oai|live|sparql|dump", from_str_fn(choice))]
    kind: Option<Kind>,
    /// harvest only this OAI-PMH set
    #[argh(option, arg_name = "SPEC")]
    set: Option<String>,
    /// harvest this OAI-PMH format (oai_dc)
    #[argh(option, arg_name = "PREFIX")]
    metadata_prefix: Option<String>,
    /// mirror what this CONSTRUCT, or SELECT ?s ?p ?o, gives
    #[argh(option, arg_name = "TEXT|FILE")]
    query: Option<String>,
    /// a dump to apply the changesets to
    #[argh(option, arg_name = "URL", from_str_fn(address))]
    dump: Vec<Url>,
    /// the last changeset that the dump holds, or that is to be passed over
    #[argh(option, arg_name = "YYYY-MM-DD-HH-NNNNNN")]
    after: Option<Counter>,
    /// how often the service pulls it, such as 30m, 6h or 7d
    #[argh(option, arg_name = "TIME", from_str_fn(crate::cli::arguments::seconds))]
    every: Option<i64>,
    /// a file with the token that the source's host asks for
    #[argh(option, arg_name = "FILE")]
    token_file: Option<PathBuf>,
    /// subscribe at the feed's WebSub hub, which reaches this pile's `serve` at this URL
    #[argh(option, arg_name = "URL", from_str_fn(address))]
    subscribe: Option<Url>,
    /// end that subscription, and go on pulling
    #[argh(switch)]
    unsubscribe: bool,
    /// read everything again, and not only what is new
    #[argh(switch)]
    refresh: bool,
    /// stop following the URL, and drop its mirror
    #[argh(switch)]
    forget: bool,
    /// list what is followed, and pull nothing
    #[argh(switch)]
    list: bool,
    /// do only what is due, as the service does
    #[argh(switch)]
    due: bool,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Follow {
    pub fn run(self) -> Result<()> {
        let Some(url) = self.source_url() else {
            return self.run_on_all();
        };
        ensure!(
            !self.list && !self.due,
            Mistake("--list and --due take no URL".into())
        );
        ensure!(
            self.subscribe.is_none() || !self.unsubscribe,
            Mistake("give --subscribe or --unsubscribe, not both".into())
        );
        if self.forget {
            return forget(&node::changeable(&self.pile)?, &url);
        }
        let wishes = Wishes {
            kind: self.kind,
            dumps: self.dump.clone(),
            after: self.after,
            query: self.query.as_deref().map(query_in).transpose()?,
            interval_s: self.every,
            token: node::secret_in(self.token_file.as_deref())?,
        };
        let disk = node::changeable_or_new(&self.pile)?;
        let mut follower = node::follower(&disk)?;
        let source = follower.add(&url, wishes)?;
        if self.unsubscribe {
            node::unsubscribe(&disk, &source.name)?;
        }
        self.pull(&disk, &mut follower, &|other| {
            other.name == source.name && !other.is_for_others
        })?;
        self.subscribe
            .map_or(Ok(()), |own| subscribe(&disk, &follower, &source, own))
    }

    /// A set and a format are part of a repository's URL, so that each is a source of its own.
    fn source_url(&self) -> Option<Url> {
        let mut url = self.url.clone()?;
        let has_format = url.query_pairs().any(|(name, _)| name == "metadataPrefix");
        let usual = self.set.as_ref().filter(|_| !has_format).map(|_| "oai_dc");
        let format = self.metadata_prefix.as_deref().or(usual);
        for (name, value) in [("metadataPrefix", format), ("set", self.set.as_deref())] {
            if let Some(value) = value {
                url.query_pairs_mut().append_pair(name, value.trim());
            }
        }
        Some(url)
    }

    fn run_on_all(&self) -> Result<()> {
        let of_one = [
            self.kind.is_some() || self.set.is_some() || self.metadata_prefix.is_some(),
            self.query.is_some() || !self.dump.is_empty() || self.after.is_some(),
            self.every.is_some() || self.token_file.is_some(),
            self.subscribe.is_some() || self.unsubscribe || self.forget,
        ];
        ensure!(
            !of_one.contains(&true),
            "those options are for one source: name its URL after the pile"
        );
        if self.list {
            return list(&piles::existing(&self.pile)?.0, self.format);
        }
        let disk = node::changeable(&self.pile)?;
        if self.due {
            return errands::run(
                &disk,
                Duty::All,
                &mut Logbook(disk.clone()),
                &mut Progress::silent(),
            );
        }
        if errands::next_due(&disk, Duty::All)?.is_none() {
            bail!(
                "{} follows nothing yet; name a URL after it",
                self.pile.display()
            );
        }
        self.pull(&disk, &mut node::follower(&disk)?, &|_| true)
    }

    fn pull(
        &self,
        disk: &Disk,
        follower: &mut Follower,
        is_wanted: &dyn Fn(&Source) -> bool,
    ) -> Result<()> {
        let mut pulls = Pulls::new(self.format)?;
        errands::pull(
            disk,
            follower,
            is_wanted,
            self.refresh,
            &mut pulls,
            &mut Progress::on_stderr(),
        )?;
        pulls.finish()
    }
}

/// A query has braces, and a file's name hardly ever.
fn query_in(argument: &str) -> Result<String> {
    if argument.contains('{') {
        return Ok(argument.to_owned());
    }
    let read = |path: &Path| {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let text = decoder.strip_bom(true).build(std::fs::File::open(path)?);
        io::read_to_string(text.take(MAX_QUERY_BYTES + 1))
    };
    let query =
        read(argument.as_ref()).with_context(|| format!("cannot read a query from {argument}"))?;
    ensure!(
        query.len() as u64 <= MAX_QUERY_BYTES,
        "{argument} is longer than the 1 MiB of a query"
    );
    ensure!(query.contains('{'), "{argument} holds no SPARQL query");
    Ok(query)
}

fn subscribe(disk: &Disk, follower: &Follower, source: &Source, own: Url) -> Result<()> {
    let hub = follower
        .hub(source)?
        .context("it names no WebSub hub, so it will only be pulled")?;
    let private = Private::open(disk)?;
    let lease = private.want(&source.name, &hub, false, Receiver::Own(own))?;
    let lease =
        node::ask_hub(disk, &private, &lease).context("the hub will be asked again later")?;
    let state = lease.map(|lease| lease.state()).unwrap_or_default();
    log(&printable(&format!(
        "Pushes from {}: {state}. `haypile serve` takes them.",
        hub.address.url
    )));
    Ok(())
}

fn forget(disk: &Disk, url: &Url) -> Result<()> {
    let follower = node::follower(disk)?;
    let source = follower.mirror.source(url.as_str(), false)?;
    let source = source.with_context(|| format!("{url} is not followed; --list shows what is"))?;
    node::unsubscribe(disk, &source.name)?;
    follower.forget(&source)
}

fn list(disk: &Disk, format: Format) -> Result<()> {
    let table = &[
        "kind", "triples", "pulled", "due", "source", "push", "problem",
    ];
    let csv = &[
        "source",
        "kind",
        "address",
        "for_others",
        "triples",
        "every_s",
        "pulled",
        "due",
        "push",
        "problem",
    ];
    let mut listing = Listing::new(format, table, csv)?;
    let leases = Private::existing(disk)?
        .map(|private| private.leases())
        .transpose()?;
    let sources = Mirror::read(disk)?
        .map(|mirror| mirror.sources())
        .transpose()?;
    for source in sources.unwrap_or_default() {
        let lease = leases
            .iter()
            .flatten()
            .find(|lease| lease.source == source.name && !source.is_for_others);
        let mut row = source.row(now());
        row["push"] = lease.map(|lease| lease.state()).into();
        listing.row(&row)?;
    }
    Ok(listing.finish()?)
}
