//! `haypile report`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::arguments::Mistake;
use super::list::parse_date;
use super::output::log;
use super::piles;
use crate::handover::REPORT;
use crate::progress::Progress;
use crate::report::{self, MAX_BEST_PAGES, Options};
use crate::thesaurus;

/// Write a subject report as one HTML file. It opens offline and prints well.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "report",
    example = "haypile report birds --title \"Sea birds\" -o birds.html"
)]
pub struct Report {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the file to write, or - for standard output (report.html in the pile)
    #[argh(option, short = 'o', arg_name = "FILE")]
    output: Option<PathBuf>,
    /// the heading (the pile's name)
    #[argh(option, arg_name = "TEXT")]
    title: Option<String>,
    /// how many of the best pages to show (12)
    #[argh(option, arg_name = "N")]
    limit: Option<usize>,
    /// the number of clusters (chosen from the pages)
    #[argh(option, arg_name = "N")]
    k: Option<usize>,
    /// count as new what was stored since this day, such as 2031-03-04 (since the last sync)
    #[argh(option, arg_name = "DATE", from_str_fn(parse_date))]
    since: Option<u64>,
}

impl Report {
    pub fn run(self) -> Result<()> {
        ensure!(
            self.limit
                .is_none_or(|limit| (1..=MAX_BEST_PAGES).contains(&limit)),
            Mistake(format!(
                "--limit must be from 1 to {MAX_BEST_PAGES}; `haypile list` has every page"
            ))
        );
        let (disk, _) = piles::existing(&self.pile)?;
        let usual = Options::named(&piles::name_of(&self.pile));
        let options = Options {
            title: self.title.unwrap_or(usual.title),
            best_pages: self.limit.unwrap_or(usual.best_pages),
            k: self.k,
            since: self.since,
        };
        let page = report::write(&disk, &options, &mut Progress::on_stderr())?;
        let path = self.output.unwrap_or_else(|| self.pile.join(REPORT));
        if path.as_os_str() == "-" {
            return Ok(io::stdout().write_all(page.as_bytes())?);
        }
        thesaurus::replace(&path, page.as_bytes()).with_context(|| {
            format!(
                "cannot write {}; name another file with --output",
                path.display()
            )
        })?;
        log(&format!("Wrote {}.", path.display()));
        Ok(())
    }
}
