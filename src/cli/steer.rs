//! `haypile mark`, `note`, `block` and `add-seed`, which a running crawl takes up at once.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde::Deserialize;

use super::arguments::{Mistake, choice};
use super::piles;
use crate::pile::{Steering, Wish};
use crate::settings::{parse_address, parse_host};
use crate::steward::make_wishes;

/// `is_in_force` is given for an undo, and says whether there is anything to undo.
fn wish(
    pile: &Path,
    wish: Wish,
    is_in_force: Option<&dyn Fn(&Steering) -> bool>,
    done: &str,
) -> Result<()> {
    let (disk, folder) = piles::existing(pile)?;
    if let Some(is_in_force) = is_in_force {
        let hint = "what was given to `haypile crawl` is changed in haypile.toml";
        ensure!(
            is_in_force(&Steering::read(&folder)?),
            "there is nothing of the kind to undo; {hint}"
        );
    }
    make_wishes(&disk, vec![wish])?;
    Ok(writeln!(io::stdout(), "{done}")?)
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Judgement {
    Relevant,
    Irrelevant,
    #[serde(alias = "none", alias = "clear")]
    Undo,
}

/// Say whether a page is on topic. The topic and the choice of links learn from it.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "mark")]
pub struct Mark {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the page; one that is marked relevant is fetched if need be
    #[argh(positional)]
    url: String,
    /// whether it is on topic
    #[argh(positional, arg_name = "relevant|irrelevant", from_str_fn(choice))]
    judgement: Option<Judgement>,
    /// take the mark back
    #[argh(switch)]
    undo: bool,
}

impl Mark {
    pub fn run(self) -> Result<()> {
        let url = String::from(parse_address(&self.url)?);
        let judgement = self.undo.then_some(Judgement::Undo).or(self.judgement);
        let (mark, done) = match judgement
            .context(Mistake("say relevant or irrelevant, or give --undo".into()))?
        {
            Judgement::Relevant => (Some(true), "Marked relevant"),
            Judgement::Irrelevant => (Some(false), "Marked irrelevant"),
            Judgement::Undo => (None, "No longer marked"),
        };
        let is_marked = |steering: &Steering| steering.marks.get(&url).is_some_and(Option::is_some);
        let undo = mark.is_none().then_some(&is_marked as _);
        wish(
            &self.pile,
            Wish::Mark(url.clone(), mark),
            undo,
            &format!("{done}: {url}"),
        )
    }
}

/// Write a note on a page; an empty one removes it.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "note")]
pub struct Note {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the page
    #[argh(positional)]
    url: String,
    /// the note
    #[argh(positional)]
    text: String,
}

impl Note {
    pub fn run(self) -> Result<()> {
        let (url, text) = (String::from(parse_address(&self.url)?), self.text.trim());
        let done = format!(
            "{}: {url}",
            if text.is_empty() {
                "Note removed"
            } else {
                "Noted"
            }
        );
        wish(&self.pile, Wish::Note(url, text.to_owned()), None, &done)
    }
}

/// Stop asking a site and the hosts under it. Its stored pages stay.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "block")]
pub struct Block {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// a host's name, or any URL on it
    #[argh(positional)]
    site: String,
    /// take the block back; the site's links have waited
    #[argh(switch)]
    undo: bool,
}

impl Block {
    pub fn run(self) -> Result<()> {
        let host = parse_host(&self.site)?;
        let is_blocked = |steering: &Steering| steering.blocks.get(&host) == Some(&true);
        let done = format!(
            "{}: {host}",
            if self.undo {
                "No longer blocked"
            } else {
                "Blocked"
            }
        );
        wish(
            &self.pile,
            Wish::Block(host.clone(), !self.undo),
            self.undo.then_some(&is_blocked),
            &done,
        )
    }
}

/// Add a starting point, also while the crawl runs.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "add-seed")]
pub struct AddSeed {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the page, sitemap or feed
    #[argh(positional)]
    url: String,
    /// take the seed back
    #[argh(switch)]
    undo: bool,
}

impl AddSeed {
    pub fn run(self) -> Result<()> {
        let url = String::from(parse_address(&self.url)?);
        let is_seed = |steering: &Steering| steering.seeds.get(&url) == Some(&true);
        let done = format!(
            "{}: {url}",
            if self.undo {
                "No longer a seed"
            } else {
                "Seed added"
            }
        );
        wish(
            &self.pile,
            Wish::Seed(url.clone(), !self.undo),
            self.undo.then_some(&is_seed),
            &done,
        )
    }
}
