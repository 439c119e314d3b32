//! Finds the pile that a command names.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::pile::{CATALOG, LOCK, SERVICE_LOCK, View, WAITING_LOCK};
use crate::settings::SETTINGS;
pub use crate::steward::{lock_steering, now_ms};
use crate::storage::{Disk, Folder, Lock};

/// `status` holds the lock for an instant to see whether it is free.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);
/// The time that a service gets to save its work and end its turn.
const SERVICE_PATIENCE: Duration = Duration::from_secs(30);

/// The folder of a pile that exists.
pub fn existing(path: &Path) -> Result<(Disk, Folder)> {
    ensure!(
        path.is_dir(),
        "there is no pile at {}; `haypile crawl` starts one",
        path.display()
    );
    let is_pile = [SETTINGS, CATALOG]
        .iter()
        .any(|name| path.join(name).exists());
    let folder = Folder::new(Disk::new(path));
    if !is_pile && let Ok(piles @ [_, ..]) = crate::handover::piles_in(&folder).as_deref() {
        let name = |pile: &Folder| format!("\n  {}", super::output::printable(&pile.describe("")));
        let names: String = piles.iter().map(name).collect();
        bail!(
            "{} is not a pile, but holds these; name one:{names}",
            path.display()
        );
    }
    ensure!(
        is_pile,
        "{} is not a pile: it has no {SETTINGS}",
        path.display()
    );
    Ok((Disk::new(path), folder))
}

/// A pile as of its last commit.
pub fn view(path: &Path) -> Result<View> {
    let view = View::open(&existing(path)?.1)?;
    view.with_context(|| {
        format!(
            "{} has no catalog yet; `haypile crawl` makes it",
            path.display()
        )
    })
}

/// The right to write to a pile. A service that has it is asked to make way.
pub fn lock(disk: &Disk) -> Result<Lock> {
    let pile = disk.root().display();
    let failure = || format!("cannot lock {pile}");
    let lock = disk.lock(LOCK, LOCK_PATIENCE).with_context(failure)?;
    if lock.is_none() && disk.is_locked(SERVICE_LOCK) {
        let _waiting = disk
            .lock(WAITING_LOCK, LOCK_PATIENCE)
            .with_context(failure)?;
        // Closing the file is what wakes the service.
        std::fs::File::create(disk.root().join(WAITING_LOCK)).with_context(failure)?;
        let lock = disk.lock(LOCK, SERVICE_PATIENCE).with_context(failure)?;
        return lock.with_context(|| {
            format!("{pile} is in use: its service is still busy, or another haypile is running on it; try again, or stop the service")
        });
    }
    lock.with_context(|| format!("{pile} is in use: another haypile is already running on it"))
}

/// The piles that a folder is or holds, of which there must be one.
pub fn held_in(disk: &Disk) -> Result<Vec<Folder>> {
    let path = disk.root();
    ensure!(path.is_dir(), "there is no folder {}", path.display());
    let piles = crate::handover::piles_in(&Folder::new(disk.clone()))?;
    ensure!(
        !piles.is_empty(),
        "{} is not a pile, and holds no finished sync",
        path.display()
    );
    Ok(piles)
}

/// Says so if a listing had to pass over part of the catalog.
pub fn warn_of_damage(damaged_bytes: u64) {
    if damaged_bytes > 0 {
        super::output::log(
            "haypile: part of the catalog is damaged; `haypile verify --repair` rebuilds it",
        );
    }
}

/// The name of a pile's folder, also if the path is such as `.`.
pub fn name_of(pile: &Path) -> String {
    let whole = pile.canonicalize().unwrap_or_default();
    let name = pile.file_name().or(whole.file_name());
    name.unwrap_or_default().to_string_lossy().into_owned()
}
