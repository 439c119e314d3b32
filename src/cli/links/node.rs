//! What the commands that follow sources and talk to nodes share.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use url::Url;

use crate::cli::arguments::Mistake;
use crate::cli::output::{Format, Listing, log, printable};
use crate::cli::piles;
use crate::links::exchange::CHANGES;
use crate::links::exchange::errands::Witness;
use crate::links::exchange::leases::Lease;
use crate::links::exchange::scope::Scope;
use crate::links::follow::{Address, Client, Follower, Private, Pulled, Secret, Source};
use crate::serve::Token;
use crate::settings::{Settings, is_url, parse_address};
use crate::storage::{Disk, Folder};

const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const PULL_COLUMNS: &[&str] = &["kind", "added", "removed", "events", "source"];

pub fn address(text: &str) -> Result<Url, String> {
    parse_address(text).map_err(|error| format!("{error:#}"))
}

/// A pile that may be changed.
pub fn changeable(path: &Path) -> Result<Disk> {
    let (disk, folder) = piles::existing(path)?;
    ensure!(
        !crate::handover::is_copy(&folder)?,
        "{} is a copy that sync keeps; use the pile itself, or merge the copy into one",
        path.display()
    );
    Ok(disk)
}

/// The same, made if there is no such folder or it is empty.
pub fn changeable_or_new(path: &Path) -> Result<Disk> {
    ensure!(
        !is_url(&path.to_string_lossy()),
        "the pile's folder comes first, and then the URL"
    );
    if path
        .read_dir()
        .map_or(!path.exists(), |mut names| names.next().is_none())
    {
        std::fs::create_dir_all(path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        let folder = Folder::new(Disk::new(path));
        folder.sync_name("../")?;
        Settings::default().save(&folder)?;
    }
    changeable(path)
}

pub fn follower(disk: &Disk) -> Result<Follower> {
    let busy = || {
        format!(
            "another haypile is pulling into {}; try again later",
            disk.root().display()
        )
    };
    Follower::open(disk, LOCK_PATIENCE)?.with_context(busy)
}

pub fn secret_in(file: Option<&Path>) -> Result<Option<Secret>> {
    file.map(|file| Ok(Token::text_in(file)?.into()))
        .transpose()
}

/// The name under which a pile's links are sent, unless the user gives one.
pub fn sender_name(disk: &Disk, given: Option<String>) -> Result<String> {
    let (path, machine) = (disk.root().canonicalize()?, rustix::system::uname());
    let pile = path.file_name().unwrap_or_default().display();
    Ok(given.unwrap_or_else(|| format!("{pile}@{}", machine.nodename().to_string_lossy())))
}

/// The URL that gives a node's events within the scope that these options name.
pub fn changes_url(
    node: Url,
    about: Vec<String>,
    sender: Option<String>,
    feed: Option<Url>,
) -> Result<Url> {
    let about = (!about.is_empty()).then_some(Scope::About(about));
    let mut scopes = [about, sender.map(Scope::Links), feed.map(Scope::Feed)]
        .into_iter()
        .flatten();
    let query = scopes.next().unwrap_or(Scope::Everything).query();
    ensure!(
        scopes.next().is_none(),
        Mistake("give only one of --about, --linked and --feed".into())
    );
    Scope::of_query(&query)?;
    let mut url = Address::trusted(node).within(&CHANGES[1..]).url;
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    Ok(url)
}

/// Asks the hub now, and gives the lease as it then stands. A refusal is an error.
pub fn ask_hub(disk: &Disk, private: &Private, lease: &Lease) -> Result<Option<Lease>> {
    match private.ask_hub(&mut Client::new(disk)?, lease)? {
        Some(problem) => Err(anyhow::anyhow!(problem)),
        None => private.lease_for(&lease.source),
    }
}

/// Ends the pushes for a source, and says whether there were any.
pub fn unsubscribe(disk: &Disk, source: &str) -> Result<bool> {
    let Some(private) = Private::existing(disk)? else {
        return Ok(false);
    };
    let Some(lease) = private.unwant(source)? else {
        return Ok(false);
    };
    if let Err(error) = ask_hub(disk, &private, &lease) {
        log(&printable(&format!(
            "haypile: the subscription ends here, but the other side was not told: {error}"
        )));
    }
    Ok(true)
}

/// Lists pulls as they end.
pub struct Pulls {
    listing: Listing,
    failures: u64,
    successes: u64,
}

impl Pulls {
    pub fn new(format: Format) -> Result<Self> {
        let csv = &[
            "source", "kind", "added", "removed", "events", "warnings", "error",
        ];
        Ok(Self {
            listing: Listing::new(format, PULL_COLUMNS, csv)?,
            failures: 0,
            successes: 0,
        })
    }

    /// One source that is down does not fail the command; having reached none does.
    pub fn finish(self) -> Result<()> {
        self.listing.finish()?;
        ensure!(
            self.failures == 0 || self.successes > 0,
            "the pull did not finish; the next goes on where it stopped"
        );
        Ok(())
    }
}

impl Witness for Pulls {
    fn pulled(&mut self, source: &Source, pulled: &Pulled) -> Result<()> {
        for remark in pulled.warnings.iter().chain(&pulled.problem) {
            self.warn(&format!("{}: {remark}", source.name));
        }
        match pulled.problem {
            Some(_) => self.failures += 1,
            None => self.successes += 1,
        }
        Ok(self.listing.row(&json!({
            "source": source.name,
            "kind": source.plan.kind,
            "added": pulled.changes.added,
            "removed": pulled.changes.removed,
            "events": pulled.changes.events,
            "warnings": pulled.warnings,
            "error": pulled.problem,
        }))?)
    }

    fn warn(&mut self, warning: &str) {
        log(&printable(&format!("haypile: {warning}")));
    }
}

/// Writes what is news about a pile's errands to the log of a server or a service.
pub struct Logbook(pub Disk);

impl Witness for Logbook {
    fn pulled(&mut self, source: &Source, pulled: &Pulled) -> Result<()> {
        let crate::links::follow::Changes {
            added,
            removed,
            events,
        } = pulled.changes;
        let summary = (added + removed + events > 0)
            .then(|| format!("triples +{added} -{removed}, events {events}"));
        let problem = pulled
            .problem
            .iter()
            .filter(|&now| source.problem.as_ref() != Some(now));
        for remark in pulled.warnings.iter().chain(problem).chain(&summary) {
            self.warn(&format!("{}: {remark}", source.name));
        }
        Ok(())
    }

    fn warn(&mut self, warning: &str) {
        log(&printable(&format!(
            "{}: {warning}",
            self.0.root().display()
        )));
    }
}
