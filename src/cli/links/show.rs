//! `haypile links show`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};

use crate::cli::output::{printable, stdout};
use crate::cli::piles;
use crate::links::watch::{LastCopies, Standing, history, standing};
use crate::links::{Change, Event};
use crate::pile::View;
use crate::pile::phrases::date;

/// Say how one link stands, and what has changed there.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "show")]
pub struct Show {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the link
    #[argh(positional)]
    url: String,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let (disk, folder) = piles::existing(&self.pile)?;
        let (link, events) = (standing(&disk, &self.url)?, history(&folder, &self.url)?);
        ensure!(
            link.is_some() || !events.is_empty(),
            "no check has come across {}",
            self.url
        );
        let mut lines = link.as_ref().map(describe).unwrap_or_default();
        let view = View::open(&folder)?;
        let row = view
            .map(|view| LastCopies::of(&disk, view)?.row(&self.url))
            .transpose()?
            .flatten();
        if let Some((row, copy)) = row.as_ref().and_then(|row| Some((row, row.page()?.copy?))) {
            let (time, file) = (date(row.time), folder.describe(&copy.segment.path()));
            lines.push(format!(
                "Last good copy: {time}, in {file} at byte {}",
                copy.offset
            ));
        }
        lines.extend(events.iter().flat_map(tell));
        let mut out = stdout();
        lines
            .iter()
            .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
        Ok(out.flush()?)
    }
}

fn because(reason: &str) -> String {
    if reason.is_empty() {
        String::new()
    } else {
        format!(" ({reason})")
    }
}

fn describe(link: &Standing) -> Vec<String> {
    let since = link
        .since
        .map(|time| format!(" since {}", date(time)))
        .unwrap_or_default();
    let mut lines = vec![link.url.clone()];
    lines.extend(Some(link.title.clone()).filter(|title| !title.is_empty()));
    lines.push(format!(
        "State: {}{since}{}",
        link.state.name(),
        because(&link.reason)
    ));
    lines.extend(
        link.checked
            .map(|time| format!("Last answer: {}", date(time))),
    );
    lines.extend(link.moved_to.as_ref().map(|url| format!("Now at: {url}")));
    for (number, (url, similarity)) in (1..).zip(&link.candidates) {
        lines.push(format!(
            "Candidate {number}: {url}, {:.0}% alike",
            100.0 * similarity
        ));
    }
    lines
}

fn tell(event: &Event) -> Vec<String> {
    let what = match (event.change, &event.from) {
        (Change::Move, Some(from)) => format!("moved from {from} to {}", event.subject()),
        (Change::Create, _) => "created".into(),
        (Change::Remove, _) => "removed".into(),
        _ => "updated".into(),
    };
    let mut lines = vec![
        String::new(),
        format!("{}: {what}{}", date(event.time), because(&event.reason)),
    ];
    for (sign, parts) in [
        ('-', [&event.removed, &event.removed_text]),
        ('+', [&event.added, &event.added_text]),
    ] {
        lines.extend(
            parts
                .into_iter()
                .flatten()
                .map(|line| format!("{sign} {line}")),
        );
    }
    lines.extend(event.is_abridged.then(|| "… and more".to_owned()));
    lines
}
