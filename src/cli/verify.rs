//! `haypile verify`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::output::{Format, Listing, log, printable};
use super::phrases::count;
use super::piles;
use crate::crawl::Operator;
use crate::handover::{MANIFEST, is_copy, unfinished_in};
use crate::links::{EVENTS, lock_events};
use crate::storage::{Disk, Folder, SpoolPool};
use crate::verify::{Findings, Problem, repair, verify};

const COLUMNS: &[&str] = &["file", "problem"];
const SPOOL_BYTES: usize = 1 << 20;

/// Check every record and file of a pile or a stick. Exits with 1 if there is damage.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "verify")]
pub struct Verify {
    /// the folder of the harvest, or one that sync wrote to
    #[argh(positional)]
    pile: PathBuf,
    /// rebuild what is damaged or missing from the archives, with no network
    #[argh(switch)]
    repair: bool,
    /// the form of the output (table); the others have a row for each problem
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

struct Notices;

impl Operator for Notices {
    fn notice(&mut self, message: &str) {
        log(&printable(message));
    }

    fn should_stop(&self) -> bool {
        false
    }
}

impl Verify {
    pub fn run(self) -> Result<ExitCode> {
        let piles = piles::held_in(&Disk::new(&self.pile))?;
        if self.repair {
            self.mend()?;
        }
        let (mut listing, mut is_sound) = (Listing::new(self.format, COLUMNS, COLUMNS)?, true);
        let unfinished = unfinished_in(&Folder::new(Disk::new(&self.pile)))?;
        let unfinished = unfinished.into_iter().map(|copy| {
            let problem = Problem {
                file: MANIFEST.into(),
                what: "damaged, or else the first sync did not finish".into(),
            };
            let findings = Findings {
                problems: vec![problem],
                ..Findings::default()
            };
            (Ok(findings), copy)
        });
        for (findings, pile) in piles
            .into_iter()
            .map(|pile| (verify(&pile), pile))
            .chain(unfinished)
        {
            let findings = findings?;
            is_sound &= findings.problems.is_empty();
            if self.format == Format::Table {
                self.report(&pile, &findings)?;
                continue;
            }
            for problem in &findings.problems {
                listing.row(&serde_json::json!({"file": pile.describe(&problem.file), "problem": problem.what}))?;
            }
        }
        listing.finish()?;
        Ok(if is_sound {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn mend(&self) -> Result<()> {
        let disk = Disk::new(&self.pile);
        let pile = Folder::new(disk.clone());
        ensure!(
            crate::handover::is_pile(&pile)? && !is_copy(&pile)?,
            "--repair takes one pile. To mend a stick, run `haypile sync --recheck` from its pile, \
             or merge it into a new pile and repair that"
        );
        let _locks = (
            piles::lock(&disk)?,
            piles::lock_steering(&disk)?,
            (disk.root().join(EVENTS).exists())
                .then(|| lock_events(&disk))
                .transpose()?,
        );
        let findings = verify(&pile)?;
        for problem in &findings.problems {
            log(&printable(&format!(
                "Found {}: {}",
                pile.describe(&problem.file),
                problem.what
            )));
        }
        let spools = SpoolPool::new(SPOOL_BYTES, &self.pile);
        if let Some(repaired) = repair(&pile, &findings, spools, &mut Notices)? {
            let (stored, queued) = (
                count(repaired.stored, "page"),
                count(repaired.queued, "page"),
            );
            log(&format!(
                "Rebuilt: {stored} stored, and {queued} for the next crawl to fetch again."
            ));
        }
        Ok(())
    }

    fn report(&self, pile: &Folder, findings: &Findings) -> Result<()> {
        let (mut out, name) = (io::stdout(), pile.describe(""));
        for problem in &findings.problems {
            writeln!(
                out,
                "{}",
                printable(&format!(
                    "{}: {}",
                    pile.describe(&problem.file),
                    problem.what
                ))
            )?;
        }
        for note in &findings.notes {
            writeln!(out, "Note: {note}.")?;
        }
        let advice = match (is_copy(pile)?, self.repair) {
            (true, _) if findings.has_lost_freed => {
                "; its pile has freed what is lost. Put back a copy if you have one; otherwise merge \
                 the stick into a pile, run `haypile verify --repair` on that, and crawl it"
            }
            (false, false) if findings.blames(MANIFEST) => {
                "; merge it into a pile, and run `haypile verify --repair` on that"
            }
            (true, _) => "; `haypile sync --recheck` from its pile copies the damage again",
            (false, false) => "; `haypile verify --repair` keeps all that is whole",
            (false, true) => " that no repair can mend",
        };
        let verdict = match findings.problems.len() as u64 {
            0 => format!(
                "is sound: {}, {}",
                count(findings.records, "record"),
                count(findings.urls, "URL")
            ),
            problems => format!("is damaged: {}{advice}", count(problems, "problem")),
        };
        Ok(writeln!(
            out,
            "{} {verdict}.",
            printable(name.trim_end_matches('/'))
        )?)
    }
}
