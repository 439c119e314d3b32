//! `haypile sync`

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};

use super::output::{log, printable};
use super::phrases::{count, size};
use super::piles;
use crate::doctor::is_in_memory;
use crate::handover::{self, Followed, Instructions, MarkedStick, SYNC_LOCK, SyncOrders, Synced};
use crate::pile::{CATALOG, LOCK, SERVICE_LOCK};
use crate::progress::Progress;
use crate::report::{self, Options};
use crate::settings::SETTINGS;
use crate::storage::{Disk, Folder};

/// What the pile is called that instructions with no name start on a blank board.
const FIRST_PILE: &str = "harvest";

/// Copy what is new in a harvest to a USB stick or any folder. The crawl may be running.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "sync")]
pub struct Sync {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// where the stick is mounted; it must exist
    #[argh(positional)]
    folder: PathBuf,
    /// then remove from the pile the closed archives that are verified on the stick
    #[argh(switch)]
    free: bool,
    /// read back all that earlier syncs copied too, and copy again what is damaged
    #[argh(switch)]
    recheck: bool,
    /// mark the stick, so that a board syncs to it when it is plugged in
    #[argh(switch)]
    mark: bool,
    /// take each folder in PILE as a pile, and start those that a marked stick asks for
    #[argh(switch)]
    all: bool,
}

/// What is said goes to the terminal, and onto a marked stick for those who have none.
#[derive(Default)]
struct Account(String);

impl Account {
    fn tell(&mut self, line: &str) {
        writeln!(io::stdout(), "{}", self.keep(line)).ok();
    }

    fn warn(&mut self, line: &str) {
        log(&self.keep(line));
    }

    fn keep(&mut self, line: &str) -> String {
        let line = printable(line).into_owned();
        self.0 += &format!("{line}\n");
        line
    }
}

impl Sync {
    pub fn run(self) -> Result<()> {
        let shown = self.folder.display();
        ensure!(
            self.folder.is_dir(),
            "there is no folder {shown}; is the stick mounted?"
        );
        if !self.all {
            piles::existing(&self.pile)?;
        }
        let source = self
            .pile
            .canonicalize()
            .with_context(|| format!("cannot open {}", self.pile.display()))?;
        let destination = self.folder.canonicalize()?;
        ensure!(
            !destination.starts_with(&source),
            "{shown} is inside {}",
            self.pile.display()
        );
        let stick = Folder::new(Disk::foreign(&self.folder));
        if self.mark {
            MarkedStick::mark(&stick)?;
        }
        let (marked, mut account) = (MarkedStick::find(&stick)?, Account::default());
        let done = if self.all {
            self.sync_all(&source, &stick, marked.as_ref(), &mut account)
        } else {
            let instructions = marked
                .as_ref()
                .map(|marked| marked.instructions(&piles::name_of(&source), true));
            self.sync_one(
                &source,
                &stick,
                instructions.transpose()?.unwrap_or_default(),
                &mut account,
            )
        };
        if let Err(error) = &done {
            account.keep(&format!("Failed: {error:#}"));
        }
        let written = marked.map_or(Ok(()), |marked| marked.write_result(&account.0));
        done.and(written.map_err(Into::into))?;
        account.tell("All is written and read back. It is safe to remove the stick.");
        Ok(())
    }

    fn sync_all(
        &self,
        board: &Path,
        stick: &Folder,
        marked: Option<&MarkedStick>,
        account: &mut Account,
    ) -> Result<()> {
        let folder = Folder::new(Disk::new(board));
        let mut names = folder.list("")?;
        names.retain(|name| board.join(name).join(SETTINGS).is_file());
        let is_blank = names.is_empty();
        if let Some(marked) = marked {
            for name in marked.piles()? {
                let is_known = names
                    .iter()
                    .any(|known| known.to_lowercase() == name.to_lowercase());
                // The stick may be on its way to the board that has this pile.
                if !is_known
                    && (is_blank || !marked.has_harvest(&name)?)
                    && !marked.instructions(&name, false)?.is_empty()
                {
                    names.push(name);
                }
            }
            let loose = marked.instructions("", true)?;
            if names.len() > 1 && !loose.is_empty() {
                account.warn(&format!(
                    "The files in the stick's haypile folder are not used, since this board has several \
                     harvests. Move them into a folder there with one of these names: {}.",
                    names.join(", ")
                ));
            }
            if names.is_empty() && !(loose.is_empty() && loose.problems.is_empty()) {
                names.push(FIRST_PILE.to_owned());
            }
        }
        if names.is_empty() {
            account.tell("This board has no harvest. To start one, put addresses of pages on your topic in haypile/examples.txt on the stick.");
        }
        let mut failures = 0;
        for name in &names {
            let mut sync = || {
                let instructions = marked.map(|marked| marked.instructions(name, names.len() == 1));
                let mut instructions = instructions.transpose()?.unwrap_or_default();
                if !board.join(name).join(SETTINGS).is_file() {
                    instructions
                        .problems
                        .drain(..)
                        .for_each(|problem| account.warn(&problem));
                    instructions.check_start()?;
                    folder.create_folder(name)?;
                }
                self.sync_one(&board.join(name), stick, instructions, account)
            };
            if let Err(error) = sync() {
                account.warn(&format!("{name}: {error:#}"));
                failures += 1;
            }
        }
        if failures > 0 {
            bail!("{} could not be synced", count(failures, "pile"));
        }
        Ok(())
    }

    /// The folder is to hold the only copy of some archives.
    fn check_refuge(&self, pile: &Path, account: &mut Account) -> Result<()> {
        let (folder, shown) = (self.folder.canonicalize()?, self.folder.display());
        ensure!(
            !is_in_memory(&folder) || is_in_memory(&pile.canonicalize()?),
            "{shown} is in memory, and is lost at a reboot, so nothing can be freed to it; is the stick mounted?"
        );
        if folder.metadata()?.dev() == pile.metadata()?.dev() {
            account.warn(&format!(
                "{shown} is on the pile's own device, so freeing makes no room there; is the stick mounted?"
            ));
        }
        Ok(())
    }

    /// The harvest is handed over with a report or without.
    fn renew_report(&self, pile: &Disk, name: &str, synced: &mut Synced) -> bool {
        let copy = Disk::foreign(self.folder.join(&synced.folder));
        let progress = &mut Progress::on_stderr();
        report::renew(pile, &copy, &Options::named(name), progress).unwrap_or_else(|error| {
            synced
                .notices
                .push(format!("its report is not renewed: {error:#}"));
            false
        })
    }

    fn sync_one(
        &self,
        path: &Path,
        stick: &Folder,
        mut instructions: Instructions,
        account: &mut Account,
    ) -> Result<()> {
        let (disk, name) = (Disk::new(path), piles::name_of(path));
        let pile = Folder::new(disk.clone());
        ensure!(
            !handover::is_copy(&pile)?,
            "{name} is a copy that sync keeps; merge it into a pile, and sync that"
        );
        let _lock = match disk.lock(SYNC_LOCK, Duration::ZERO) {
            Ok(None) => bail!("{name} is being synced by another haypile"),
            // A pile that cannot be written to can still be copied.
            lock => lock.ok(),
        };
        if !instructions.is_empty() {
            let _lock = piles::lock_steering(&disk)?;
            match instructions.follow(&pile, piles::now_ms()) {
                Ok(followed) => account.tell(&describe(&name, followed)),
                Err(error) => account.warn(&format!(
                    "{name}: the stick's instructions are not followed: {error:#}"
                )),
            }
        }
        instructions
            .problems
            .iter()
            .for_each(|problem| account.warn(problem));
        if self.all && pile.read(CATALOG)?.is_none() {
            account.tell(&format!(
                "{name}: the harvest is about to start; bring the stick back later."
            ));
            return Ok(());
        }
        let reporter = |synced: &mut Synced| self.renew_report(&disk, &name, synced);
        let orders = SyncOrders {
            reporter: Some(&reporter),
            name: &name,
            is_running: disk.is_locked(LOCK) || disk.is_locked(SERVICE_LOCK),
            recheck: self.recheck,
            free: self.free || instructions.free,
        };
        if orders.free {
            self.check_refuge(path, account)?;
        }
        if let Err(error) = super::links::publish::republish(&disk) {
            account.warn(&format!(
                "{name}: its published files are not renewed: {error:#}"
            ));
        }
        let synced = handover::sync(&pile, stick, orders)?;
        synced
            .notices
            .iter()
            .for_each(|notice| account.warn(&format!("{name}: {notice}")));
        let news = match synced.copied_bytes {
            0 => "nothing new".to_owned(),
            bytes => format!("copied {}", size(bytes.max(1000))),
        };
        account.tell(&format!(
            "{name}: {news}; {} in {}.",
            count(synced.pages, "page"),
            synced.folder
        ));
        if let Some(links) = synced.links {
            account.tell(&format!(
                "{name}: took {} from other boards.",
                count(links, "link")
            ));
        }
        if orders.free {
            account.tell(&match synced.freed_bytes {
                0 => format!("{name}: nothing to free; the last archive, and those with examples, marked pages or damage, stay."),
                bytes => format!("{name}: freed {}. Those archives are now only on the stick.", size(bytes)),
            });
        }
        Ok(())
    }
}

fn describe(name: &str, followed: Followed) -> String {
    let Followed {
        examples,
        terms,
        seeds,
        marks,
    } = followed;
    let counts = [
        (examples, "example"),
        (terms, "term"),
        (seeds, "seed"),
        (marks, "mark"),
    ];
    let taken = counts.iter().filter(|(number, _)| *number > 0);
    let taken: Vec<_> = taken.map(|&(number, noun)| count(number, noun)).collect();
    if taken.is_empty() {
        return format!("{name}: the stick has no new instructions.");
    }
    format!("{name}: took from the stick {}.", taken.join(", "))
}
