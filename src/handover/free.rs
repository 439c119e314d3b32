//! Removes from a pile the archives that are safe on a stick, and rechecks them there later.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anyhow::Result;

use super::Synced;
use super::manifest::Manifest;
use crate::pile::{Adopted, Role, Row, Segment, Steering, Survey, UrlKey, View, free_segments};
use crate::settings::Settings;
use crate::storage::Folder;

/// Frees what the pile can spare of `segments`, whose copies must have been compared with them.
pub fn free(view: &View, segments: &[(Segment, u64)], synced: &mut Synced) -> Result<()> {
    let (spare, mut safe) = (spare_segments(view, segments)?, BTreeSet::new());
    for &(segment, bytes) in segments {
        let Some(records) = spare.get(&segment) else {
            continue;
        };
        // A faithful copy of a damaged archive is damaged too.
        if is_whole(&view.folder, &segment.path(), bytes, records.clone())? {
            safe.insert(segment);
            synced.freed_bytes += bytes;
        } else {
            synced.notices.push(format!(
                "{} is damaged, and so is not freed; run `haypile verify --repair`",
                view.folder.describe(&segment.path())
            ));
        }
    }
    Ok(free_segments(&view.folder, &safe)?)
}

/// The archives that have left the pile, and that its copy has lost. `recheck`: reads them whole.
pub fn lost_archives(
    pile: &Folder,
    copy: &Folder,
    manifest: &Manifest,
    recheck: bool,
) -> io::Result<Vec<String>> {
    let mut lost = Vec::new();
    for (name, extent) in &manifest.files {
        if pile.read(name)?.is_none()
            && (!extent.is_kept(copy, name)?
                || recheck && !is_whole(copy, name, extent.bytes, BTreeSet::new())?)
        {
            lost.push(copy.describe(name));
        }
    }
    Ok(lost)
}

/// Whether an archive's first `bytes` are whole records on the medium, with one at each offset.
fn is_whole(
    folder: &Folder,
    name: &str,
    bytes: u64,
    mut offsets: BTreeSet<u64>,
) -> io::Result<bool> {
    let Some(file) = folder.read(name)? else {
        return Ok(false);
    };
    file.uncache()?;
    let survey = Survey::of(&file, 0..bytes, |offset, _| {
        offsets.remove(&offset);
        Ok(())
    })?;
    Ok(survey.gaps.is_empty() && offsets.is_empty())
}

/// The closed segments that hold no page which the topic is rebuilt from, with their pages' offsets.
fn spare_segments(
    view: &View,
    segments: &[(Segment, u64)],
) -> Result<BTreeMap<Segment, BTreeSet<u64>>> {
    let last = view.commit.archive.map(|end| end.last.segment);
    let closed = segments
        .iter()
        .filter(|&&(segment, _)| Some(segment) < last);
    let mut spare: BTreeMap<_, _> = closed
        .map(|&(segment, _)| (segment, BTreeSet::new()))
        .collect();
    let directory = view.directory(|row: &Row| Some((row.page()?.copy?, row.trail.role)))?;
    let settings = Settings::load(&view.folder)?.unwrap_or_default();
    let results = Adopted::read(&view.folder)?.urls;
    let mut taught = directory.marks(&Steering::read(&view.folder)?);
    let examples = settings
        .example_urls()
        .chain(results.iter().map(String::as_str));
    taught.extend(examples.map(|url| (directory.follow(UrlKey::of(url)), true)));
    for (key, (_, (copy, role))) in &directory.rows {
        if *role == Role::Example || taught.contains_key(key) {
            spare.remove(&copy.segment);
        } else if let Some(offsets) = spare.get_mut(&copy.segment) {
            offsets.insert(copy.offset);
        }
    }
    Ok(spare)
}
