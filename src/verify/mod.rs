//! Finds damage in a pile, and mends it.
//!
//! Only what has been committed is held to account: whatever a power cut or a running crawler
//! has left after that is the crawl's to tidy.

mod archives;
mod files;
mod rebuild;
mod repair;

use std::io;

pub use self::repair::{Repaired, repair};
use crate::crawl::unsound_checkpoints;
use crate::handover::{MERGED, is_copy, manifest_problems, merged_catalog_bytes};
use crate::pile::{CATALOG, STATE, Segment, Tally, View, freed_segments, unsound_indexes};
use crate::storage::Folder;

/// The file that is in a pile while it is being repaired.
const REPAIRING: &str = "repairing";

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The file, within the pile.
    pub file: String,
    /// What is wrong with it.
    pub what: String,
}

/// What a check found.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The damage; none in a sound pile.
    pub problems: Vec<Problem>,
    /// What is no damage, but worth knowing.
    pub notes: Vec<String>,
    /// The whole replies in the archives.
    pub records: u64,
    /// The URLs in the catalog.
    pub urls: u64,
    /// Whether there is damage to an archive that has been freed, and so cannot be synced again.
    pub has_lost_freed: bool,
}

impl Findings {
    fn add(&mut self, file: &str, what: impl Into<String>) {
        let (file, what) = (file.to_owned(), what.into());
        self.problems.push(Problem { file, what });
    }

    /// Whether a file has a problem.
    pub fn blames(&self, file: &str) -> bool {
        self.problems.iter().any(|problem| problem.file == file)
    }

    /// Turns a file's unreadable content into a problem. A failure of the medium stays an error.
    fn read<T>(&mut self, file: &str, result: io::Result<T>) -> io::Result<Option<T>> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                self.add(file, "damaged, and cannot be read");
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

/// Checks a pile, which a crawler may be at work on. For a copy on a stick, pass what
/// [`piles_in`](crate::handover::piles_in) gives.
pub fn verify(folder: &Folder) -> io::Result<Findings> {
    let mut findings = Findings::default();
    // Before the catalog, which a running crawler keeps ahead of its checkpoints.
    let (checkpoints, mut least_catalog_bytes) = unsound_checkpoints(folder)?;
    for name in checkpoints {
        findings.add(name, "the checkpoint is damaged");
    }
    let merged_bytes = findings.read(MERGED, merged_catalog_bytes(folder))?;
    // A stick that was pulled early has that file from a later state than its catalog.
    if !is_copy(folder)? {
        least_catalog_bytes = least_catalog_bytes.max(merged_bytes.unwrap_or(0));
    }
    let has_archives = !Segment::list(folder)?.is_empty();
    match findings.read(CATALOG, View::open(folder))? {
        Some(Some(view)) => {
            if view.end() < least_catalog_bytes {
                let lost = least_catalog_bytes - view.end();
                findings.add(
                    CATALOG,
                    format!("at least {lost} bytes at its end are damaged or gone"),
                );
            }
            let checked = check_catalog(&view, &mut findings);
            findings.read(CATALOG, checked)?;
        }
        Some(None) if has_archives => findings.add(CATALOG, "missing"),
        _ => {}
    }
    files::check(folder, &mut findings)?;
    if folder.read(REPAIRING)?.is_some() {
        findings.add(REPAIRING, "a repair was cut short");
    }
    for (file, what) in manifest_problems(folder)? {
        if !findings.blames(&file) {
            findings.add(&file, what);
        }
    }
    let freed = freed_segments(folder).unwrap_or_default();
    findings.has_lost_freed = freed.iter().any(|segment| findings.blames(&segment.path()));
    Ok(findings)
}

fn check_catalog(view: &View, findings: &mut Findings) -> io::Result<()> {
    let directory = view.directory(|_| Some(()))?;
    findings.urls = directory.rows.len() as u64;
    if directory.damaged_bytes > 0 {
        findings.add(
            CATALOG,
            format!("{} bytes are damaged", directory.damaged_bytes),
        );
    }
    let mut positions: Vec<_> = directory
        .rows
        .into_values()
        .map(|(position, ())| position)
        .collect();
    positions.sort_unstable();
    let (mut archives, mut counted) =
        (archives::Archives::check(view, findings)?, Tally::default());
    view.each_row(&positions, |row| {
        counted.count(&row, 1);
        archives.check_row(&row);
        io::Result::Ok(())
    })?;
    archives.report(findings);
    if findings.blames(CATALOG) {
        return Ok(());
    }
    let totals = |tally: &Tally| {
        [
            tally.pages,
            tally.relevant,
            tally.stored,
            tally.duplicates,
            tally.redirects,
        ]
    };
    if totals(&counted) != totals(&view.commit.tally) {
        findings.add(CATALOG, "its totals are not those of its rows");
    }
    if !view.folder.list(STATE)?.is_empty() {
        for name in unsound_indexes(view)? {
            findings.add(&name, "the index does not agree with the catalog");
        }
    }
    Ok(())
}
