//! `haypile related`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde::Deserialize;

use super::arguments::choice;
use super::output::{Format, Listing, log, printable, stdout};
use super::search::{SHOWN_PAGES, open_index, write_hit};
use crate::progress::Progress;
use crate::settings::parse_address;
use crate::storage::{Disk, Folder};
use crate::study::Index;
use crate::study::search::{Related as Answer, examples, related};

const CSV: &[&str] = &["paper", "url", "title", "score", "shared_words", "extract"];

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Style {
    Table,
    #[serde(alias = "json")]
    Jsonl,
    Csv,
    Html,
}

/// List the pages related to each example paper. A catalogue can embed them.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "related",
    example = "{command_name} birds terns.pdf --format html",
    example = "{command_name} birds --output /var/www/related"
)]
pub struct Related {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// an example's file name, or the URL of any stored page (every example)
    #[argh(positional)]
    paper: Vec<String>,
    /// the form of the output (table); jsonl has a line for each paper
    #[argh(
        option,
        default = "Style::Table",
        arg_name = "table|jsonl|csv|html",
        from_str_fn(choice)
    )]
    format: Style,
    /// the most pages for each paper (10)
    #[argh(option, default = "SHOWN_PAGES", arg_name = "N")]
    limit: usize,
    /// write NAME.html and NAME.json for each paper into this folder instead
    #[argh(option, short = 'o', arg_name = "FOLDER")]
    output: Option<PathBuf>,
}

impl Related {
    pub fn run(self) -> Result<()> {
        let mut progress = Progress::on_stderr();
        let index = open_index(&self.pile, &mut progress)?;
        let papers = self.papers(&index)?;
        let is_csv = self.format == Style::Csv && self.output.is_none();
        let mut rows = is_csv
            .then(|| Listing::new(Format::Csv, &[], CSV))
            .transpose()?;
        let mut out = stdout();
        for (done, paper) in (0..).zip(&papers) {
            progress.advance("relating papers", done, Some(papers.len() as u64));
            let answer = related(&index, paper, self.limit, &mut progress)?;
            progress.clear();
            if let Some(error) = &answer.error {
                log(&printable(&format!("haypile: {}: {error}", answer.paper)));
            }
            if let Some(folder) = &self.output {
                writeln!(
                    out,
                    "{}  {}",
                    save(folder, paper, &answer)?.display(),
                    printable(&answer.title)
                )?;
            } else if let Some(rows) = &mut rows {
                for page in answer.json()["pages"].as_array_mut().into_iter().flatten() {
                    page["paper"] = answer.paper.as_str().into();
                    rows.row(page)?;
                }
            } else {
                self.write(&mut out, &answer)?;
            }
            out.flush()?;
        }
        Ok(rows.map_or(Ok(()), Listing::finish)?)
    }

    fn papers(&self, index: &Index) -> Result<Vec<String>> {
        let examples = examples(index)?;
        if self.paper.is_empty() {
            ensure!(
                !examples.is_empty(),
                "the pile has no example papers; name a stored page by its URL"
            );
            return Ok(examples);
        }
        let mut papers = Vec::new();
        for typed in &self.paper {
            // The pile's copy of a file has other punctuation in its name.
            let letters = |name: &str| name.replace(|letter: char| !letter.is_alphanumeric(), "");
            let name = letters(
                &Path::new(typed)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy(),
            );
            let is_named = |example: &&String| {
                *example == typed
                    || Answer::file_name(example).is_some_and(|own| letters(own) == name)
            };
            let url = parse_address(typed).ok().map(String::from);
            let stored = url
                .as_deref()
                .map(|url| index.document(url))
                .transpose()?
                .flatten();
            let paper = stored
                .and(url)
                .or_else(|| examples.iter().find(is_named).cloned());
            papers.push(paper.with_context(|| {
                format!("{typed} is neither an example of this pile nor a stored page")
            })?);
        }
        Ok(papers)
    }

    fn write(&self, out: &mut impl Write, answer: &Answer) -> Result<()> {
        match self.format {
            Style::Jsonl => writeln!(out, "{}", answer.json())?,
            Style::Html => writeln!(out, "{}", answer.html().into_string())?,
            Style::Table | Style::Csv => {
                writeln!(out, "Related to {}\n", printable(&answer.title))?;
                for (rank, (hit, _)) in (1..).zip(&answer.pages) {
                    write_hit(out, rank, hit)?;
                }
                if answer.pages.is_empty() {
                    writeln!(out, "    No page is like it.\n")?;
                }
            }
        }
        Ok(())
    }
}

/// Replaces a paper's two files, so that a web server never sends half of one.
fn save(path: &Path, paper: &str, answer: &Answer) -> Result<PathBuf> {
    std::fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()))?;
    let words = answer
        .paper
        .rsplit("://")
        .next()
        .unwrap_or_default()
        .split(|letter: char| !letter.is_alphanumeric());
    let words = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let tag = xxhash_rust::xxh3::xxh3_64(paper.as_bytes()) as u32;
    let name = format!("{}-{tag:08x}", &words[..words.floor_char_boundary(80)]);
    let folder = Folder::new(Disk::new(path));
    folder.replace(
        &format!("{name}.json"),
        format!("{:#}\n", answer.json()).as_bytes(),
    )?;
    folder.replace(
        &format!("{name}.html"),
        (answer.html().into_string() + "\n").as_bytes(),
    )?;
    Ok(path.join(format!("{name}.html")))
}
