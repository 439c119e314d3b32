//! A harvest as one HTML file, which opens offline and prints well.
//!
//! `findings` asks the questions, and each other file writes a section from the answers. The
//! report depends on the pile alone, and not on the clock.

mod chart;
mod findings;
mod health;
mod layout;
mod map;
mod method;
mod pages;
mod renewal;
mod subjects;
mod summary;

use anyhow::Result;
use data_encoding::BASE64;
use maud::{Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3;

use self::findings::Findings;
pub use self::renewal::renew;
use crate::crawl::TOPIC;
use crate::handover::LastSync;
use crate::html::{STYLE, day};
use crate::links::watch::HEALTH;
use crate::pile::{CATALOG, STEERING};
use crate::progress::Progress;
use crate::settings::{Budget, SETTINGS};
use crate::storage::{Disk, Folder};
use crate::study::Index;

/// The most pages that a list may be asked to hold.
pub const MAX_BEST_PAGES: usize = 1000;
const OPENING: &str = "<!doctype html><!-- haypile report 1 ";
const SCRIPT: &str = include_str!("map.js");

/// What the user may choose.
#[derive(Clone, Debug)]
pub struct Options {
    /// The heading.
    pub title: String,
    /// How many of the best pages to show.
    pub best_pages: usize,
    /// The number of clusters; chosen from the pages if `None`.
    pub k: Option<usize>,
    /// What is new is what came from this time on, or else since the last sync.
    pub since: Option<u64>,
}

impl Options {
    /// The usual report on a pile of this name.
    pub fn named(pile_name: &str) -> Self {
        let mut letters = pile_name.chars();
        let first = letters.next().into_iter().flat_map(char::to_uppercase);
        Self {
            title: first.chain(letters).collect(),
            best_pages: 12,
            k: None,
            since: None,
        }
    }
}

/// The content security policy of a report: it loads nothing, and runs only its own script.
pub fn policy() -> String {
    let script = BASE64.encode(&Sha256::digest(SCRIPT));
    format!(
        "default-src 'none'; style-src 'unsafe-inline'; \
         script-src 'sha256-{script}'; base-uri 'none'; form-action 'none'"
    )
}

/// The report on a pile.
pub fn write(disk: &Disk, options: &Options, progress: &mut Progress) -> Result<String> {
    compose(disk, &Folder::new(disk.clone()), None, options, progress)
}

/// The report on `disk`, which is `original` or its copy. `budget` replaces that of its settings.
fn compose(
    disk: &Disk,
    original: &Folder,
    budget: Option<&Budget>,
    options: &Options,
    progress: &mut Progress,
) -> Result<String> {
    // Taken first, so that what a running crawl adds meanwhile makes the report stale.
    let stamp = stamp(&Folder::new(disk.clone()))?;
    let index = match budget {
        Some(budget) => Index::open_within(disk, budget, progress)?,
        None => Index::open(disk, progress)?,
    };
    let last_sync = LastSync::read(original).unwrap_or_default();
    let found = Findings::gather(index, &last_sync, options, progress)?;
    let sections = [
        ("best", "The best pages", Some(pages::best(&found)?)),
        ("new", "What is new", pages::new(&found)?),
        ("clusters", "Subjects", subjects::clusters(&found)?),
        ("map", "Who cites whom", map::section(&found.analysis)),
        ("ontology", "The topic", subjects::ontology(&found)?),
        ("rate", "The harvest", chart::section(&found)),
        ("links", "Link health", health::section(&found)?),
        ("notes", "Notes", pages::notes(&found)?),
        ("method", "Method", Some(method::section(&found))),
    ];
    let present = |(id, heading, content): (_, _, Option<_>)| Some((id, heading, content?));
    let sections: Vec<_> = sections.into_iter().filter_map(present).collect();
    Ok(document(&found, stamp, &sections).into_string())
}

fn opening(stamp: u64) -> String {
    format!("{OPENING}{stamp:016x} -->\n")
}

/// Differs when anything does that a report is made from.
pub fn stamp(pile: &Folder) -> Result<u64> {
    let mut hash = Xxh3::new();
    hash.update(env!("CARGO_PKG_VERSION").as_bytes());
    for log in [CATALOG, STEERING] {
        let bytes = pile.read(log)?.map(|file| file.size()).transpose()?;
        hash.update(&bytes.unwrap_or(0).to_le_bytes());
    }
    for name in [SETTINGS, TOPIC, HEALTH] {
        hash.update(&pile.read_all(name)?.unwrap_or_default());
    }
    Ok(hash.digest())
}

fn document(found: &Findings<'_>, stamp: u64, sections: &[(&str, &str, Markup)]) -> Markup {
    let title = &found.options.title;
    html! {
        (PreEscaped(opening(stamp)))
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy());
                meta http-equiv="x-dns-prefetch-control" content="off";
                meta name="referrer" content="no-referrer";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) ": a subject report" }
                style { (PreEscaped(STYLE)) (PreEscaped(include_str!("report.css"))) }
            }
            body {
                header {
                    p.kicker { "Subject report · " (day(found.view.commit.time)) }
                    h1 { bdi { (title) } }
                    (summary::section(found))
                    nav aria-label="Contents" {
                        ol { @for (id, heading, _) in sections { li { a href={ "#" (id) } { (heading) } } } }
                    }
                }
                main {
                    @for (id, heading, content) in sections {
                        section id=(id) { h2 { (heading) } (content) }
                    }
                }
                footer { "Made with haypile " (env!("CARGO_PKG_VERSION")) ". The extracts belong to the authors of their pages." }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    }
}
