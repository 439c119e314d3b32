//! Carries a pile's mirror, and the links that peers have sent, to a stick or into a merged pile.
//! Tokens and subscriptions belong to one machine, and stay there.

use std::time::Duration;

use anyhow::{Context, Result};

use super::copy;
use crate::links::exchange::received::{RECEIVED, Received};
use crate::links::follow::{Follower, MIRROR, Mirror};
use crate::storage::{Disk, Folder};

/// Where a database's committed state waits to be copied. The sync's lock guards it.
const SNAPSHOT: &str = "links/snapshot.draft";
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// Brings a stick's copies up to date. A mirror can be larger than the stick, and that must not
/// keep the pages from being handed over: what fails is only told.
pub fn sync(pile: &Folder, copy: &Folder, notices: &mut Vec<String>) {
    for database in [RECEIVED, MIRROR] {
        let carry = || -> Result<()> {
            if pile.read(database.name)?.is_none() {
                return Ok(());
            }
            pile.remove(SNAPSHOT)?;
            if database.snapshot(&disk(pile), pile.describe(SNAPSHOT).as_ref())? {
                let snapshot = pile.read(SNAPSHOT)?.context("its snapshot is gone")?;
                copy.create_folder("links")?;
                copy::mirror_file(&snapshot, copy, database.name)?;
            }
            Ok(())
        };
        if let Err(error) = carry() {
            notices.push(format!("{} is not copied: {error:#}", database.name));
        }
        pile.remove(SNAPSHOT).ok();
    }
}

/// Takes the sources and the senders of which `from` knows more.
pub fn merge(from: &Folder, into: &Folder, notices: &mut Vec<String>) {
    let merge = || -> Result<()> {
        // Opening a file by the folder first refuses a link on a stick.
        if from.read(RECEIVED.name)?.is_some()
            && let Some(theirs) = Received::read(&disk(from))?
        {
            Received::open(&disk(into))?.absorb(&theirs)?;
        }
        if from.read(MIRROR.name)?.is_some()
            && let Some(theirs) = Mirror::read(&disk(from))?
        {
            let follower = Follower::open(&disk(into), LOCK_PATIENCE)?;
            follower
                .context("another haypile is pulling; merge again later")?
                .absorb(&theirs)?;
        }
        Ok(())
    };
    if let Err(error) = merge() {
        notices.push(format!(
            "what {} follows is not merged: {error:#}",
            from.describe("")
        ));
    }
}

fn disk(folder: &Folder) -> Disk {
    Disk::new(folder.describe(""))
}
