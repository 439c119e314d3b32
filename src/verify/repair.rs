//! Mends a pile from what is whole in it. A repair that is cut short is finished by the next.

use std::collections::BTreeSet;
use std::io;

use anyhow::{Context, Result};

use super::files::{has_blank_settings, hole_bytes};
use super::rebuild::{Inventory, set_aside};
use super::{Findings, REPAIRING};
use crate::crawl::{Operator, TOPIC, recatalogue, unsound_checkpoints};
use crate::fleet::{LEDGER, Lesson, OUTBOX, OUTBOX_FORMAT, Outbox, Parcel, unless_damaged};
use crate::frontier::{BACKLOG, BACKLOG_FORMAT};
use crate::handover::{LAST_SYNC, MERGED, forget_merged_catalog};
use crate::links::follow::PRIVATE;
use crate::links::watch::HEALTH;
use crate::links::{DATABASES, EVENTS, EVENTS_FORMAT};
use crate::pile::{
    ADOPTED, ARCHIVE, CATALOG, CATALOG_FORMAT, Entry, FREED, Format, Log, Outcome, Pile, Role,
    STATE, STEERING, STEERING_FORMAT, Segment, View, freed_segments, note_freed,
};
use crate::settings::{Keep, SETTINGS, Settings};
use crate::storage::{Folder, SpoolPool};

const REPAIRING_FORMAT: Format = Format {
    kind: "repairing",
    version: 1,
};

/// What a repair came to.
#[derive(Clone, Copy, Debug)]
pub struct Repaired {
    /// The pages that the pile holds.
    pub stored: u64,
    /// The pages that the next crawl will fetch again.
    pub queued: u64,
}

/// Mends what [`verify`](super::verify) has found, with no network, and makes any missing
/// checkpoint; `None` if there was nothing to do. The caller holds both of the pile's locks.
pub fn repair(
    folder: &Folder,
    findings: &Findings,
    spools: SpoolPool,
    operator: &mut dyn Operator,
) -> Result<Option<Repaired>> {
    let has_lost_links =
        findings.blames(BACKLOG) || hole_bytes(folder, BACKLOG, BACKLOG_FORMAT)? > 0;
    let has_torn_outbox =
        !findings.blames(OUTBOX) && hole_bytes(folder, OUTBOX, OUTBOX_FORMAT)? > 0;
    let has_checkpoint = unsound_checkpoints(folder)?.1 > 0 && folder.read(BACKLOG)?.is_some();
    if findings.problems.is_empty() && !has_lost_links && !has_torn_outbox && has_checkpoint {
        return Ok(None);
    }
    let settings = Settings::load(folder).context("mend the settings by hand, or remove them")?;
    let blames_archives = findings
        .problems
        .iter()
        .any(|problem| problem.file.starts_with(ARCHIVE));
    let rebuilds = blames_archives
        || [CATALOG, REPAIRING, SETTINGS, FREED]
            .iter()
            .any(|name| findings.blames(name));
    if rebuilds {
        folder.replace(REPAIRING, REPAIRING_FORMAT.header().as_bytes())?;
    }
    remove_derived(folder, findings)?;
    if findings.blames(STEERING) {
        salvage(folder, STEERING, STEERING_FORMAT, |_| true)?;
    }
    if findings.blames(EVENTS) {
        salvage(folder, EVENTS, EVENTS_FORMAT, |_| true)?;
    }
    for name in DATABASES
        .iter()
        .map(|it| it.name)
        .filter(|name| findings.blames(name))
    {
        // The next check starts afresh from the stored pages, and a merge brings back a mirror.
        if name != PRIVATE.name {
            keep_aside(folder, name)?;
        }
        for ending in ["-wal", "-shm", ""] {
            folder.remove(&format!("{name}{ending}"))?;
        }
    }
    let mut records = Vec::new();
    if rebuilds {
        let inventory = Inventory::of_mended(folder)?;
        if settings.is_none() || has_blank_settings(folder)? {
            folder.remove(SETTINGS)?;
            let shard = unless_damaged(Outbox::read(folder))?.map(|outbox| outbox.shard());
            Settings {
                shard,
                ..guess_settings(&inventory)
            }
            .save(folder)?;
            operator.notice(&format!(
                "{SETTINGS} is made anew from the archives, which know only examples and seeds"
            ));
        }
        forget_merged_catalog(folder)?;
        mend_header(folder, CATALOG, CATALOG_FORMAT)?;
        drop_senseless_frames(folder)?;
        let view = View::open(folder)?.context("the catalog has vanished")?;
        records = inventory.rewrite_catalog(&view, &freed(&view)?)?;
    }
    if has_lost_links || has_torn_outbox || findings.blames(STEERING) {
        let mut pile = Pile::open(folder, 0)?;
        pile.state.applied = Default::default();
        pile.commit(pile.state.time)?;
    }
    if has_lost_links && !findings.blames(BACKLOG) {
        salvage(folder, BACKLOG, BACKLOG_FORMAT, |_| true)?;
    }
    if has_torn_outbox {
        salvage(folder, OUTBOX, OUTBOX_FORMAT, |_| true)?;
    }
    remove_mail(folder, findings, has_lost_links)?;
    let settings = Settings::load(folder)?.unwrap_or_default();
    recatalogue(folder, &settings, spools, &records, operator)?;
    folder.remove(REPAIRING)?;

    let view = View::open(folder)?.context("the catalog has vanished")?;
    let waiting = view
        .directory(|row| (row.outcome == Outcome::Waiting).then_some(()))?
        .rows;
    Ok(Some(Repaired {
        stored: view.commit.tally.stored,
        queued: waiting.len() as u64,
    }))
}

/// Removes a fleet's damaged files. Without its ledger, a board is sent everything again.
fn remove_mail(folder: &Folder, findings: &Findings, has_lost_links: bool) -> io::Result<()> {
    let mut names = [Lesson::names(folder)?, Parcel::names(folder)?].concat();
    names.retain(|name| findings.blames(name));
    if has_lost_links || findings.blames(LEDGER) || !names.is_empty() {
        folder.remove(LEDGER)?;
    }
    names.iter().try_for_each(|name| folder.remove(name))
}

/// Removes the indexes and checkpoints that are damaged or that point into a file which will
/// change, and the other files that a pile can do without.
fn remove_derived(folder: &Folder, findings: &Findings) -> io::Result<()> {
    for name in folder.list(STATE)? {
        let path = format!("{STATE}/{name}");
        let points_into_logs = ["urls-", "contents-", "frontier", "memories"]
            .iter()
            .any(|start| name.starts_with(start));
        if points_into_logs || findings.blames(&path) {
            folder.remove(&path)?;
        }
    }
    let mut dispensable = [TOPIC, ADOPTED, MERGED, LAST_SYNC, HEALTH]
        .into_iter()
        .filter(|name| findings.blames(name));
    dispensable.try_for_each(|name| folder.remove(name))
}

/// Makes a log whose first line is damaged or missing readable again.
fn mend_header(folder: &Folder, name: &str, format: Format) -> io::Result<()> {
    let file = folder.write(name)?;
    if format
        .check(&file)
        .is_err_and(|error| error.kind() == io::ErrorKind::InvalidData)
    {
        file.write_at(0, format.header().as_bytes())?;
        file.sync()?;
    }
    folder.sync_name(name)
}

fn keep_aside(folder: &Folder, name: &str) -> io::Result<()> {
    let file = folder.write(name)?;
    set_aside(
        folder,
        name,
        &file,
        std::slice::from_ref(&(0..file.size()?)),
    )
}

/// A frame can have a right checksum and yet hold nonsense, if memory failed or it was forged.
fn drop_senseless_frames(folder: &Folder) -> io::Result<()> {
    let mut is_sound = true;
    if let Some(catalog) = Log::read(folder, CATALOG, CATALOG_FORMAT)? {
        catalog.each_frame(|values| {
            is_sound &= are_entries(values);
            Ok(())
        })?;
    }
    if is_sound {
        return Ok(());
    }
    salvage(folder, CATALOG, CATALOG_FORMAT, are_entries)
}

fn are_entries(mut values: &[u8]) -> bool {
    while let Ok((_, rest)) = postcard::take_from_bytes::<Entry>(values) {
        values = rest;
    }
    values.is_empty()
}

fn salvage(
    folder: &Folder,
    name: &str,
    format: Format,
    is_sound: fn(&[u8]) -> bool,
) -> io::Result<()> {
    if name != BACKLOG {
        keep_aside(folder, name)?;
    }
    mend_header(folder, name, format)?;
    let mut whole = Log::draft(folder, name, format)?;
    if let Some(damaged) = Log::read(folder, name, format)? {
        whole.salvage(&damaged, is_sound)?;
    }
    whole.publish(folder, name)
}

/// The freed segments. If their list is damaged, every missing one is taken to have been on it.
fn freed(view: &View) -> io::Result<BTreeSet<Segment>> {
    match freed_segments(&view.folder) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
        freed => return freed,
    }
    let named = view.directory(|row| Some(row.page()?.copy?.segment))?.rows;
    let mut missing: BTreeSet<_> = named.into_values().map(|(_, segment)| segment).collect();
    for present in Segment::list(&view.folder)? {
        missing.remove(&present);
    }
    view.folder.remove(FREED)?;
    note_freed(&view.folder, &missing)?;
    Ok(missing)
}

fn guess_settings(inventory: &Inventory) -> Settings {
    let urls = |wanted: Role| {
        let starts = inventory.starts.iter().filter(|(_, role)| *role == wanted);
        starts
            .map(|(url, _)| url.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
    };
    let examples: Vec<_> = urls(Role::Example)
        .take(crate::ontology::MAX_EXAMPLES)
        .collect();
    Settings {
        // With `Keep::All` a lost topic would become a crawl of the whole web.
        keep: Keep::Relevant,
        examples,
        seeds: urls(Role::Seed).collect(),
        ..Settings::default()
    }
}
