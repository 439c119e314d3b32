//! Adds to a pile's steering log, from outside the crawler.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use crate::pile::{self, STEERING_LOCK, Wish};
use crate::storage::{Disk, Folder, Lock};

const MAX_NOTE_BYTES: usize = 64 * 1024;

/// The right to add to a pile's wishes, and to change its settings while it is crawled.
pub fn lock_steering(disk: &Disk) -> Result<Lock> {
    let lock = disk.lock(STEERING_LOCK, Duration::from_secs(30));
    lock.with_context(|| format!("cannot write to {}", disk.root().display()))?
        .context("another haypile has been writing to the pile's marks for 30 seconds")
}

/// The time to give a wish.
pub fn now_ms() -> u64 {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_1970.as_millis() as u64
}

/// Fails if a wish is past a limit.
pub fn check_wish(wish: &Wish) -> Result<()> {
    let is_long = matches!(wish, Wish::Note(_, text) if text.len() > MAX_NOTE_BYTES);
    ensure!(!is_long, "a note can be at most 64 KiB long");
    Ok(())
}

/// Durably adds wishes to a pile.
pub fn make_wishes(disk: &Disk, wishes: Vec<Wish>) -> Result<()> {
    wishes.iter().try_for_each(check_wish)?;
    let _lock = lock_steering(disk)?;
    Ok(pile::steer(&Folder::new(disk.clone()), now_ms(), wishes)?)
}
