//! `haypile links repair`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};
use encoding_rs::Encoding;
use url::Url;

use crate::cli::arguments::Mistake;
use crate::cli::output::{self, log, printable};
use crate::cli::{arguments, piles};
use crate::links::repair::{self, Copies, Format, History, Moves, Original, Reading};
use crate::links::watch::LastCopies;
use crate::pile::phrases::count;

/// Rewrite moved addresses in RDF, HTML, Markdown, BibTeX and CSV. Shows a diff, unless told to apply it.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "repair")]
pub struct Repair {
    /// where the moves come from: a pile, or a file from `links diff --format jsonl`
    #[argh(positional)]
    moves: PathBuf,
    /// the files to repair
    #[argh(positional)]
    files: Vec<PathBuf>,
    /// change the files, and keep each original as FILE.bak
    #[argh(switch)]
    apply: bool,
    /// write the moves to standard output as SPARQL Update, and take no files
    #[argh(switch)]
    sparql: bool,
    /// point links to removed pages at the pile's copies, which are saved in this folder
    #[argh(option, arg_name = "FOLDER")]
    copies: Option<PathBuf>,
    /// the address of that folder on the web; without it, links name its files
    #[argh(option, arg_name = "URL")]
    copies_url: Option<Url>,
    /// pass over moves with less confidence (0)
    #[argh(option, default = "0.0", arg_name = "0..1")]
    min_confidence: f32,
    /// the file's own address, against which its relative links are read
    #[argh(option, arg_name = "URL")]
    base: Option<Url>,
    /// what the files are (each one's name decides)
    #[argh(
        option,
        long = "as",
        arg_name = "rdf|html|markdown|bibtex|csv",
        from_str_fn(arguments::choice)
    )]
    format: Option<Format>,
    /// the encoding of files that name none, such as gbk; it matters only for addresses outside ASCII
    #[argh(option, arg_name = "NAME", from_str_fn(arguments::encoding))]
    encoding: Option<&'static Encoding>,
}

impl Repair {
    pub fn run(self) -> Result<()> {
        self.check()?;
        let mut history = History::new(self.min_confidence);
        match self.moves.is_dir() {
            true => history.read_pile(&piles::existing(&self.moves)?.1)?,
            false => history.read_file(&self.moves)?,
        }
        let mut moves = history.finish();
        if let Some(folder) = &self.copies {
            self.use_copies(folder, &mut moves)?;
        }
        if self.sparql {
            let mut out = output::stdout();
            let [written, invalid] = repair::write_update(&moves, &mut out)?;
            if invalid > 0 {
                log(&format!(
                    "Left out, since SPARQL cannot write their addresses: {}.",
                    count(invalid as u64, "move")
                ));
            }
            log(&format!(
                "The update makes {}.",
                count(written as u64, "move")
            ));
            return Ok(out.flush()?);
        }
        let (mut changes, mut failures) = (0, 0);
        for path in &self.files {
            match self.repair(path, &moves) {
                Ok(made) => changes += made as u64,
                Err(error) if output::is_closed_pipe(&error) => return Err(error),
                Err(error) => {
                    log(&printable(&format!(
                        "haypile: cannot repair {}: {error:#}",
                        path.display()
                    )));
                    failures += 1;
                }
            }
        }
        if failures < self.files.len() as u64 {
            self.sum_up(changes, moves.take_removed());
        }
        ensure!(
            failures == 0,
            "{} could not be repaired",
            count(failures, "file")
        );
        Ok(())
    }

    fn check(&self) -> Result<()> {
        match (self.sparql, self.files.is_empty()) {
            (false, true) => bail!(Mistake(
                "name the files to repair, or ask for --sparql".into()
            )),
            (true, _) => ensure!(
                self.files.is_empty() && !self.apply,
                Mistake("--sparql only writes an update; it takes no files and no --apply".into())
            ),
            _ => {}
        }
        ensure!(
            (0.0..=1.0).contains(&self.min_confidence),
            Mistake("--min-confidence must be from 0 to 1".into())
        );
        ensure!(
            self.copies.is_some() || self.copies_url.is_none(),
            Mistake("--copies-url needs --copies".into())
        );
        ensure!(
            self.copies.is_none() || self.moves.is_dir(),
            "--copies needs a pile, since only a pile has copies"
        );
        Ok(())
    }

    /// Finds the removed pages that are linked to, and saves their copies before any link points there.
    fn use_copies(&self, folder: &Path, moves: &mut Moves) -> Result<()> {
        let stored = LastCopies::of(&piles::existing(&self.moves)?.0, piles::view(&self.moves)?)?;
        let copies = Copies::new(stored, folder, self.copies_url.clone())?;
        if self.sparql {
            moves.pairs();
        }
        for path in &self.files {
            // A file that cannot be read is reported when its turn comes.
            if let (Ok(original), Ok(reading)) = (Original::read(path), self.reading(path)) {
                repair::Repair::new(original.bytes(), reading, moves).ok();
            }
        }
        let mut substitutes = foldhash::HashMap::default();
        for url in moves.take_removed() {
            let copy = copies.provide(&url, self.apply || self.sparql)?;
            substitutes.extend(copy.map(|copy| (url, copy)));
        }
        moves.substitute(&substitutes);
        Ok(())
    }

    fn reading(&self, path: &Path) -> Result<Reading<'_>> {
        let format = self.format.or(Format::of_name(path));
        let format = format.context(
            "its name does not say what it is; add --as rdf, html, markdown, bibtex or csv",
        )?;
        Ok(Reading {
            format,
            base: self.base.as_ref(),
            encoding: self.encoding,
        })
    }

    fn repair(&self, path: &Path, moves: &Moves) -> Result<usize> {
        let original = Original::read(path)?;
        let repair = repair::Repair::new(original.bytes(), self.reading(path)?, moves)?;
        let (name, changes) = (path.to_string_lossy(), repair.changes());
        if changes > 0 && self.apply {
            let backup = original.apply(&repair)?;
            log(&printable(&format!(
                "{name}: {}; the original is {}",
                count(changes as u64, "change"),
                backup.display()
            )));
        } else if changes > 0 {
            let (diff, mut out) = (repair.diff(&printable(&name)), output::stdout());
            match io::stdout().is_terminal() {
                true => diff
                    .lines()
                    .try_for_each(|line| writeln!(out, "{}", printable(line)))?,
                false => out.write_all(diff.as_bytes())?,
            }
            out.flush()?;
        }
        Ok(changes)
    }

    fn sum_up(&self, changes: u64, removed: BTreeSet<String>) {
        let remark = if self.copies.is_some() {
            "removed, and the pile has no copy"
        } else {
            "removed"
        };
        for url in removed {
            log(&format!("Left as it is: {} ({remark})", printable(&url)));
        }
        match changes {
            0 => log("No link to a moved address was found."),
            _ if self.apply => {}
            _ => log(&format!(
                "{} to make. Nothing was written; add --apply.",
                count(changes, "change")
            )),
        }
    }
}
