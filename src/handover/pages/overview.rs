//! The page that leads to every pile on a stick.

use std::io;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::html::{self, INDEX, escape};
use crate::handover::manifest::{HARVEST, Manifest, folders_in};
use crate::pile::phrases::{count, date};
use crate::pile::{Commit, View};
use crate::storage::Folder;

const TITLE: &str = "Harvests on this stick";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

/// Writes the page into the folder of copies, and at the top of the stick if the name is free.
pub fn write_overviews(stick: &Folder, notices: &mut Vec<String>) -> io::Result<()> {
    let mut piles = Vec::new();
    for folder in folders_in(stick, HARVEST)? {
        // Another board's copy may be damaged, or of a newer format.
        if let Ok(Some(pile)) = describe(&stick.within(&format!("{HARVEST}/{folder}"))) {
            piles.push((folder, pile));
        }
    }
    let body = |prefix: &str| {
        let items = piles.iter().map(|(folder, (name, commit))| {
            format!(
                "<li><p class=title><a href=\"{prefix}{}/{INDEX}\">{}</a></p>\
                 <p class=soft>{} from {} · as of {} · {}</p></li>\n",
                utf8_percent_encode(folder, ESCAPED),
                escape(name),
                count(commit.tally.stored, "stored page"),
                count(commit.tally.sites, "site"),
                date(commit.time),
                escape(folder)
            )
        });
        format!(
            "<h1>{TITLE}</h1>\n<p class=soft>Pages that haypile gathered from the web. \
             You need no network to read them.</p>\n<h2>Choose one</h2><ol class=entries>\n{}</ol>\n",
            items.collect::<String>()
        )
    };
    let inner = format!("{HARVEST}/{INDEX}");
    html::write(stick, &inner, TITLE, &body(""))?;
    if html::is_ours(stick, INDEX) {
        return html::write(stick, INDEX, TITLE, &body(&format!("{HARVEST}/")));
    }
    notices.push(format!(
        "the stick's own {INDEX} is left alone; open {inner}"
    ));
    Ok(())
}

fn describe(copy: &Folder) -> io::Result<Option<(String, Commit)>> {
    let Some(manifest) = Manifest::read(copy)?.filter(|_| matches!(copy.read(INDEX), Ok(Some(_))))
    else {
        return Ok(None);
    };
    let view = manifest
        .good_state(copy)?
        .map(|state| View::open(&state))
        .transpose()?;
    Ok(view.flatten().map(|view| (manifest.pile_name, view.commit)))
}
