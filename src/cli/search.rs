//! `haypile search`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};

use super::arguments::Mistake;
use super::output::{Format, Listing, log, printable, stdout};
use super::{phrases, piles};
use crate::progress::Progress;
use crate::study::search::{Answers, Extract, Hit, search};
use crate::study::{Document, Index};

const CSV: &[&str] = &[
    "rank", "url", "title", "score", "extract", "fetched", "language",
];
/// The pages that a person is shown unless they ask for more.
pub const SHOWN_PAGES: usize = 10;

/// Find stored pages by their words.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "search",
    example = "{command_name} birds tern migration",
    example = "{command_name} birds '\"sea ice\" (title:tern OR puffin*) NOT site:example.org'",
    note = "A page must have every word, in any inflection, or a synonym from the topic.
Operators: AND, OR, NOT, -word, \"a phrase\", prefix*, (brackets).
Fields: title, heading, description, text, site, url, lang, type, concept, author, year, journal, keyword, doi."
)]
pub struct Search {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// what to look for
    #[argh(positional)]
    query: Vec<String>,
    /// the form of the output (table); only jsonl has a row for each duplicate
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
    /// list only the best so many (10 in a table, otherwise all)
    #[argh(option, arg_name = "N")]
    limit: Option<usize>,
    /// pass over the first so many
    #[argh(option, default = "0", arg_name = "N")]
    skip: usize,
}

/// A pile's index, up to date.
pub fn open_index(pile: &Path, progress: &mut Progress) -> Result<Index> {
    Index::open(&piles::existing(pile)?.0, progress)
}

impl Search {
    pub fn run(self) -> Result<()> {
        ensure!(
            !self.query.is_empty(),
            Mistake("name a pile, and then the words to look for".into())
        );
        let mut progress = Progress::on_stderr();
        let index = open_index(&self.pile, &mut progress)?;
        let answers = search(&index, &self.query.join(" "), &mut progress)?;
        if answers.is_relaxed {
            log("No page has all the words; these have some.");
        }
        if !answers.synonyms.is_empty() {
            log(&printable(&format!(
                "Also sought: {}.",
                answers.synonyms.join(", ")
            )));
        }
        write_answers(&answers, self.format, self.skip, self.limit)
    }
}

/// Lists pages with their extracts.
pub fn write_answers(
    answers: &Answers,
    format: Format,
    skip: usize,
    limit: Option<usize>,
) -> Result<()> {
    let usual = if format == Format::Table {
        SHOWN_PAGES
    } else {
        usize::MAX
    };
    let end = skip
        .saturating_add(limit.unwrap_or(usual))
        .min(answers.total());
    let hits = (skip.min(end) + 1..).zip(answers.hits(skip..end));
    if format != Format::Table {
        let mut listing = Listing::new(format, &[], CSV)?;
        for (rank, hit) in hits {
            let hit = hit?;
            listing.row(&row(rank, &hit, &hit.document))?;
            for copy in hit.duplicates.iter().filter(|_| format == Format::Jsonl) {
                listing.row(&row(rank, &hit, copy))?;
            }
        }
        return Ok(listing.finish()?);
    }
    let mut out = stdout();
    for (rank, hit) in hits {
        write_hit(&mut out, rank, &hit?)?;
    }
    out.flush()?;
    let total = phrases::count(answers.total() as u64, "page");
    log(&match answers.total() {
        0 => "No page matches.".into(),
        all if end < all => format!("{total} in all; `--skip {end}` shows the next."),
        _ => format!("{total} in all."),
    });
    Ok(())
}

/// A page as a person reads it.
pub fn write_hit(out: &mut impl Write, rank: usize, hit: &Hit) -> io::Result<()> {
    writeln!(out, "{rank:>2}. {}", printable(hit.document.name()))?;
    let copies = match hit.duplicates.len() {
        0 => String::new(),
        copies => format!(" (and {})", phrases::count(copies as u64, "duplicate")),
    };
    writeln!(out, "    {}{copies}", hit.document.url)?;
    if !hit.extract.text.is_empty() {
        writeln!(out, "    {}", emphasised(&hit.extract))?;
    }
    writeln!(out)
}

fn emphasised(extract: &Extract) -> String {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let has_bold = io::stdout().is_terminal() && !is_plain;
    let piece = |(piece, is_highlighted)| match is_highlighted && has_bold {
        true => format!("\x1b[1m{}\x1b[0m", printable(piece)),
        false => printable(piece).into_owned(),
    };
    extract.pieces().map(piece).collect()
}

fn row(rank: usize, hit: &Hit, page: &Document) -> Value {
    let characters = |at: usize| hit.extract.text[..at].chars().count();
    let highlights = hit
        .extract
        .highlights
        .iter()
        .map(|range| [range.start, range.end].map(characters));
    json!({
        "rank": rank,
        "url": page.url,
        "title": page.title,
        "score": phrases::rounded(hit.score),
        "extract": hit.extract.text,
        "highlights": highlights.collect::<Vec<_>>(),
        "duplicate_of": page.duplicate_of,
        "fetched": phrases::moment(page.fetched),
        "language": Some(&page.language).filter(|tag| !tag.is_empty()),
    })
}
