//! The report that a sync hands over, and where its index goes.
//!
//! An index keeps the text of pages whose archives were freed, so on a board it would in time
//! crowd out the harvest. Where room is short, it is made from the stick's copy, on the stick.

use std::fs;

use anyhow::Result;
use rustix::fs::Access;

use super::{OPENING, Options, compose, opening, stamp, write};
use crate::handover::REPORT;
use crate::pile::{INDEX, View};
use crate::progress::Progress;
use crate::settings::{Budget, Settings};
use crate::storage::{Disk, Folder};

/// The room that a pile's disk needs for an index that nobody has asked for, as a multiple of all
/// that was ever archived. The index then takes no more than a quarter of it.
const ROOM_IN_PILE: u64 = 12;
/// The same for the room that an index must leave on a stick, if it is to stay there.
const ROOM_ON_STICK: u64 = 4;

/// Renews the report of a pile that has just been copied, unless nothing in it has changed. Says
/// whether it is in the copy, and not in the pile. A file that is no report of ours is left alone.
pub fn renew(pile: &Disk, copy: &Disk, options: &Options, progress: &mut Progress) -> Result<bool> {
    let (own, copied) = (Folder::new(pile.clone()), Folder::new(copy.clone()));
    if !is_due(&own)? {
        return Ok(false);
    }
    let budget = Settings::load(&own)?.unwrap_or_default().budget;
    let is_writable = rustix::fs::access(pile.root(), Access::WRITE_OK).is_ok();
    if is_writable && budget.storage_mb.is_none() && has_room(&own, &budget, ROOM_IN_PILE)? {
        // A damaged index there is no reason for the stick to go without.
        if let Ok(report) = write(pile, options, progress) {
            own.replace(REPORT, report.as_bytes())?;
            return Ok(false);
        }
    }
    if is_due(&copied)? {
        let budget = Budget::default();
        let report = refuse_links(&copied)
            .and_then(|()| compose(copy, &own, Some(&budget), options, progress));
        // After a failure too: a stick that was pulled early may have a damaged index.
        if report.is_err() || !has_room(&copied, &budget, ROOM_ON_STICK)? {
            fs::remove_dir_all(copy.root().join(INDEX)).ok();
        }
        copied.replace(REPORT, report?.as_bytes())?;
    }
    Ok(true)
}

fn is_due(pile: &Folder) -> Result<bool> {
    let current = opening(stamp(pile)?);
    let is_stale =
        |old: Vec<u8>| old.starts_with(OPENING.as_bytes()) && !old.starts_with(current.as_bytes());
    Ok(pile.read_all(REPORT)?.is_none_or(is_stale))
}

fn has_room(pile: &Folder, budget: &Budget, times_archived: u64) -> Result<bool> {
    let archived = View::open(pile)?.map_or(0, |view| view.commit.tally.archived_bytes);
    Ok(archived.saturating_mul(times_archived) < budget.room_bytes(pile.space()?))
}

/// SQLite opens its files by itself, and would follow a link that leads off the stick.
fn refuse_links(copy: &Folder) -> Result<()> {
    for name in copy.list(INDEX)? {
        copy.read(&format!("{INDEX}/{name}"))?;
    }
    Ok(())
}
