//! `haypile links diff`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use flate2::write::GzEncoder;

use crate::cli::output::{self, Format, Listing};
use crate::cli::{arguments, piles};
use crate::links::Level;
use crate::links::diff::{self, Request};
use crate::progress::Progress;
use crate::thesaurus::replace_with;

/// Compare two versions of an RDF file. Lists what was created, updated, removed and moved.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "diff")]
pub struct Diff {
    /// the earlier version: Turtle, TriG, N-Triples, N-Quads, RDF/XML or JSON-LD, gzipped or not
    #[argh(positional)]
    old: PathBuf,
    /// the later version, in any of these syntaxes
    #[argh(positional)]
    new: PathBuf,
    /// what an event is about (resource)
    #[argh(
        option,
        default = "Level::Resource",
        arg_name = "dataset|resource|triple",
        from_str_fn(arguments::choice)
    )]
    level: Level,
    /// write the triples that went to this file, as N-Triples; gzipped if it ends in .gz
    #[argh(option, arg_name = "FILE")]
    removed: Option<PathBuf>,
    /// write the triples that came to this file
    #[argh(option, arg_name = "FILE")]
    added: Option<PathBuf>,
    /// exit with code 3 if the graphs differ
    #[argh(switch)]
    fail_on_change: bool,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        self.check_outputs()?;
        let mut progress = Progress::on_stderr();
        let diff = diff::Diff::of_files(&self.old, &self.new, &mut progress)?;
        if let Some(path) = &self.removed {
            write(path, |out| diff.write_removed(out))?;
        }
        if let Some(path) = &self.added {
            write(path, |out| diff.write_added(out))?;
        }
        let mut listing = match (self.format, self.level) {
            (Format::Table, Level::Triple) => Listing::new(self.format, &["event", "triple"], &[])?,
            _ => super::events::listing(self.format)?,
        };
        let request = Request {
            level: self.level,
            time: piles::now_ms() / 1000,
            lists_triples: self.format != Format::Table,
        };
        let listed = diff.events(request, &mut progress, |event| {
            let mut row = event.row();
            if self.format == Format::Table {
                row["triple"] = [event.removed, event.added].concat().join("  ->  ").into();
            }
            Ok(listing.row(&row)?)
        });
        let listed = listed.and_then(|()| Ok(listing.finish()?));
        progress.clear();
        if diff.counts() == [0, 0] {
            output::log("The two files hold the same triples.");
        } else if self.fail_on_change && listed.as_ref().err().is_none_or(output::is_closed_pipe) {
            return Ok(ExitCode::from(super::CHANGED));
        }
        listed.map(|()| ExitCode::SUCCESS)
    }

    fn check_outputs(&self) -> Result<()> {
        let place = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path));
        let mut taken = vec![place(&self.old)?, place(&self.new)?];
        for path in self.removed.iter().chain(&self.added) {
            ensure!(
                !taken.contains(&place(path)?),
                "{} is named twice, and would be overwritten",
                path.display()
            );
            taken.push(place(path)?);
        }
        Ok(())
    }
}

fn write(path: &Path, triples: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let written = replace_with(path, |file| {
        if path
            .extension()
            .is_none_or(|end| !end.eq_ignore_ascii_case("gz"))
        {
            return triples(file);
        }
        let mut packer = BufWriter::new(GzEncoder::new(file, flate2::Compression::fast()));
        triples(&mut packer)?;
        packer
            .into_inner()
            .map_err(|error| error.into_error())?
            .finish()?;
        Ok(())
    });
    written.with_context(|| format!("cannot write {}", path.display()))
}
