//! `haypile merge`

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::arguments::Mistake;
use super::output::{log, printable};
use super::phrases::count;
use super::piles;
use crate::handover;
use crate::links::{EVENTS_LOCK, lock_events};
use crate::pile::{ARCHIVE, LOCK, STATE, STEERING_LOCK};
use crate::storage::{DRAFT_SUFFIX, Disk, Folder};

/// Gather piles and sticks into one pile. Doing it twice changes nothing.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "merge")]
pub struct Merge {
    /// the pile to add to; it is created if need be
    #[argh(positional)]
    into: PathBuf,
    /// piles, or folders that sync wrote to
    #[argh(positional)]
    from: Vec<PathBuf>,
}

impl Merge {
    pub fn run(self) -> Result<()> {
        ensure!(
            !self.from.is_empty(),
            Mistake("name the piles or sticks to merge".into())
        );
        let (disk, name) = (Disk::new(&self.into), self.into.display());
        let into = Folder::new(disk.clone());
        let mut sources = Vec::new();
        for path in &self.from {
            piles::held_in(&Disk::foreign(path))?;
            let is_itself = self.into.canonicalize().ok() == Some(path.canonicalize()?);
            ensure!(!is_itself, "{name} cannot be merged into itself");
            sources.push(Folder::new(Disk::foreign(path)));
        }
        ensure!(
            piles::existing(&self.into).is_ok() || handover::piles_in(&into)?.is_empty(),
            "{name} is no pile, but holds some; the pile to add to comes first"
        );
        ensure!(
            handover::is_pile(&into)? || into.list("")?.iter().all(|name| may_precede_pile(name)),
            "{name} is no pile, and has other files in it; merge into a new or empty folder"
        );
        fs::create_dir_all(&self.into).with_context(|| format!("cannot create {name}"))?;
        into.sync_name("../")?;
        let _locks = (
            piles::lock(&disk)?,
            piles::lock_steering(&disk)?,
            lock_events(&disk)?,
        );
        let merged = handover::merge(&into, &sources)?;
        merged
            .notices
            .iter()
            .for_each(|notice| log(&printable(notice)));
        if merged.links > 0 {
            writeln!(
                io::stdout(),
                "Delivered {} between boards, for the next crawl.",
                count(merged.links, "link")
            )?;
        }
        let tally = &merged.tally;
        Ok(writeln!(
            io::stdout(),
            "Took {} and {} from {}.\n{name} has {} from {}; {}.",
            count(merged.pages, "new page"),
            count(merged.wishes, "steering change"),
            count(merged.sources, "pile"),
            count(tally.stored, "stored page"),
            count(tally.sites, "site"),
            count(tally.duplicates, "duplicate"),
        )?)
    }
}

/// Whether a name is one that an empty drive has, or that a merge leaves if it is cut short at once.
fn may_precede_pile(name: &str) -> bool {
    [
        ARCHIVE,
        STATE,
        LOCK,
        STEERING_LOCK,
        EVENTS_LOCK,
        "lost+found",
    ]
    .contains(&name)
        || name.starts_with('.')
        || name.ends_with(DRAFT_SUFFIX)
}
