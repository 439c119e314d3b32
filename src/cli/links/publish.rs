//! `haypile links publish`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};

use crate::cli::output::{Format, Listing, log, printable};
use crate::cli::phrases::{count, moment};
use crate::cli::piles;
use crate::handover::is_copy;
use crate::links::publish::{
    self, Changeset, Harvest, LEDGER, PUBLISH_LOCK, PUBLISH_SETTINGS, PUBLISHED, Published,
    Publishing,
};
use crate::progress::Progress;
use crate::storage::{Disk, Folder, Lock};

const TABLE: &[&str] = &["changeset", "summary"];
const CSV: &[&str] = &[
    "changeset",
    "time",
    "of",
    "created",
    "updated",
    "removed",
    "moved",
    "triples_removed",
    "triples_added",
];

/// Publish records and events as a feed, changesets and a dump.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "publish",
    note = "The files go to PILE/published. Options are remembered in PILE/publish.toml, which also \
            holds the mapping from pages to RDF. The output lists the new changesets."
)]
pub struct Publish {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the name of the data set (the pile's)
    #[argh(option, arg_name = "TEXT")]
    title: Option<String>,
    /// whom OAI-PMH harvesters write to
    #[argh(option, arg_name = "ADDRESS")]
    email: Option<String>,
    /// where others will find the published folder
    #[argh(option, arg_name = "URL")]
    url: Option<String>,
    /// a WebSub hub to tell of changes; "" for none
    #[argh(option, arg_name = "URL")]
    hub: Vec<String>,
    /// leave telling the hubs to the next run, as when the files are yet to be uploaded
    #[argh(switch)]
    no_ping: bool,
    /// remove all that was published and begin a new history; followers must start again
    #[argh(switch)]
    restart: bool,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Publish {
    pub fn run(self) -> Result<()> {
        let (disk, pile) = piles::existing(&self.pile)?;
        let shown = self.pile.display();
        ensure!(
            !is_copy(&pile)?,
            "{shown} is a copy that sync keeps; merge it into a pile, and publish that"
        );
        piles::view(&self.pile)?;
        let _lock = lock(&disk)?;
        let settings = self.settings(&pile)?;
        let published = publish_pile(&disk, &settings, self.restart)?;

        let ledger = &published.ledger;
        log(&printable(&format!(
            "{} {} holds {} as of changeset {}.",
            if published.is_new {
                "Published."
            } else {
                "Nothing is new."
            },
            pile.describe(PUBLISHED),
            count(ledger.summary.records, "record"),
            ledger.last().counter
        )));
        if let Some(gap) = publish::gap(&pile, ledger)? {
            log(&printable(&format!("haypile: {gap}")));
        }
        if !self.no_ping {
            for (hub, outcome) in publish::ping_hubs(&disk, ledger, &settings.about)? {
                log(&printable(&match outcome {
                    Ok(()) => format!("Told the hub {hub}."),
                    Err(error) => format!(
                        "haypile: cannot tell the hub {hub}: {error}; the next run tries again"
                    ),
                }));
            }
        }
        let mut listing = Listing::new(self.format, TABLE, CSV)?;
        for changeset in ledger.newest().iter().filter(|_| published.is_new) {
            listing.row(&row(changeset))?;
        }
        Ok(listing.finish()?)
    }

    fn settings(&self, pile: &Folder) -> Result<Publishing> {
        let path = self.pile.canonicalize()?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let options = [
            ("title", &self.title),
            ("email", &self.email),
            ("url", &self.url),
        ];
        let texts = options
            .iter()
            .filter_map(|(key, text)| Some((*key, text.as_deref()?)));
        let hubs = Some(&self.hub[..]).filter(|hubs| !hubs.is_empty());
        Publishing::remember(pile, &name, &Vec::from_iter(texts), hubs)
    }
}

/// Brings up to date a pile that has been published before, as for handing it over.
pub fn republish(disk: &Disk) -> Result<()> {
    let pile = Folder::new(disk.clone());
    if pile.read(LEDGER)?.is_some() {
        let _lock = lock(disk)?;
        publish_pile(disk, &Publishing::load(&pile)?, false)?;
    }
    Ok(())
}

fn lock(disk: &Disk) -> Result<Lock> {
    let (lock, pile) = (
        disk.lock(PUBLISH_LOCK, Duration::ZERO),
        disk.root().display(),
    );
    let lock = lock.with_context(|| format!("cannot lock {pile}"))?;
    lock.with_context(|| format!("{pile} is being published by another haypile"))
}

fn publish_pile(disk: &Disk, settings: &Publishing, restarts: bool) -> Result<Published> {
    let (pile, progress) = (Folder::new(disk.clone()), &mut Progress::on_stderr());
    let harvest = Harvest::open(disk, &settings.mapping, progress)?;
    progress.clear();
    for doubt in &harvest.doubts {
        let file = pile.describe(PUBLISH_SETTINGS);
        log(&printable(&format!(
            "haypile: {file}: {doubt}; `haypile records` shows what there is"
        )));
    }
    if restarts {
        publish::withdraw(&pile)?;
    }
    let now = || piles::now_ms() / 1000;
    publish::publish(&pile, &harvest, &settings.about, now, progress)
}

fn row(changeset: &Changeset) -> Value {
    let [created, updated, removed, moved] = changeset.events;
    json!({
        "changeset": changeset.counter.to_string(),
        "time": moment(changeset.time),
        "of": if changeset.is_of_links { "links" } else { "records" },
        "summary": changeset.headline(),
        "created": created,
        "updated": updated,
        "removed": removed,
        "moved": moved,
        "triples_removed": changeset.removed,
        "triples_added": changeset.added,
    })
}
