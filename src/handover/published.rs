//! Carries what a pile has published to its copy on a stick, or into a merged pile.

use std::io;

use super::copy;
use crate::links::publish::{
    LEDGER, Ledger, PUBLISH_SETTINGS, PUBLISHED, changing_files, is_sound, lasting_files, withdraw,
};
use crate::storage::Folder;

/// Brings a stick's copy up to date. Gives what the user should know.
pub fn sync(pile: &Folder, copy: &Folder, recheck: bool) -> io::Result<Option<String>> {
    copy::mirror(pile, copy, PUBLISH_SETTINGS)?;
    carry(pile, copy, recheck)
}

/// A merged pile goes on with the first publication that it is given.
pub fn merge(from: &Folder, into: &Folder) -> io::Result<Option<String>> {
    if into.read(PUBLISH_SETTINGS)?.is_none() {
        copy::mirror(from, into, PUBLISH_SETTINGS)?;
    }
    match (Ledger::open(from), Ledger::open(into)) {
        (Ok(None), _) => Ok(None),
        (Err(error), _) | (_, Err(error)) => notice_of(error),
        (Ok(Some(theirs)), Ok(Some(ours))) if ours.continues(&theirs) => Ok(None),
        (Ok(Some(theirs)), Ok(Some(ours))) if !theirs.continues(&ours) => Ok(Some(format!(
            "{} has published another history; the merged pile keeps its own, and its next \
             `haypile links publish` announces the new pages",
            from.describe("")
        ))),
        (Ok(Some(_)), Ok(_)) => carry(from, into, false),
    }
}

/// A damaged ledger must not keep the pages from being handed over.
fn notice_of(error: io::Error) -> io::Result<Option<String>> {
    match error.kind() {
        io::ErrorKind::InvalidData => {
            Ok(Some(format!("the published files are not copied: {error}")))
        }
        _ => Err(error),
    }
}

/// Files go before those that lead to them, so the copy has no gap at any moment.
fn carry(from: &Folder, to: &Folder, recheck: bool) -> io::Result<Option<String>> {
    // A publisher may be at work. It replaces files whole, so opening them in the reverse of its
    // order gives none that is ahead of what it leads to.
    let changing = changing_files().map(|name| format!("{PUBLISHED}/{name}"));
    let mut opened = Vec::new();
    for name in changing.iter().map(String::as_str).rev().chain([LEDGER]) {
        opened.extend(from.read(name)?.map(|file| (name, file)));
    }
    let ledger = match Ledger::open_checked(from) {
        Ok(Some(ledger)) => ledger,
        Ok(None) => return Ok(None),
        Err(error) => return notice_of(error),
    };
    if !matches!(Ledger::open(to), Ok(Some(earlier)) if ledger.continues(&earlier)) {
        withdraw(to)?;
    }
    let (mut folder, mut lost) = (String::new(), None);
    for name in lasting_files(&ledger.history).map(|name| format!("{PUBLISHED}/{name}")) {
        let (parent, _) = name.rsplit_once('/').unwrap_or_default();
        if parent != folder {
            to.create_parents(&name)?;
            // A killed process may have renamed a file there, and not lived to sync the name.
            to.sync_name(&name)?;
            folder = parent.to_owned();
        }
        if !recheck && to.read(&name)?.is_some() {
            continue;
        }
        if is_sound(from, &name)? {
            copy::mirror(from, to, &name)?;
        } else if from.read(&name)?.is_some() {
            lost = Some(format!(
                "{} is damaged, and is not copied",
                from.describe(&name)
            ));
        }
    }
    for (name, file) in opened.iter().rev() {
        copy::mirror_file(file, to, name)?;
    }
    Ok(lost)
}
