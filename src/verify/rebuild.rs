//! Rewrites damaged segments and the catalog, keeping every whole record and row.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::archives::body_digest;
use crate::pile::{
    Applied, ArchiveEnd, CATALOG, CATALOG_FORMAT, Commit, Entry, HostKey, Location, Log, Outcome,
    Role, Row, Segment, Survey, Tally, UrlKey, View, end_of_segment,
};
use crate::storage::{File, Folder};

/// The folder that keeps the bytes which a repair takes out.
const DAMAGED: &str = "damaged";
/// Few enough for the indexes to take a frame at a time.
const ROWS_PER_FRAME: usize = 128;

/// The whole records of a pile.
#[derive(Default)]
pub struct Inventory {
    /// Each reply's place, URL and time, in the order of the archives.
    replies: Vec<(Location, UrlKey, u64)>,
    bodies: HashMap<Location, [u8; 8]>,
    places: HashMap<[u8; 8], Location>,
    segments: BTreeSet<Segment>,
    end: Option<ArchiveEnd>,
    bytes: u64,
    /// The URLs that the user named.
    pub starts: Vec<(String, Role)>,
}

fn copy_stretches(
    from: &File,
    stretches: &[Range<u64>],
    folder: &Folder,
    name: &str,
) -> io::Result<()> {
    let (draft, mut piece, mut written) = (folder.draft(name)?, vec![0; 64 * 1024], 0);
    for stretch in stretches {
        let mut reader = from.reader(stretch.start).take(stretch.end - stretch.start);
        while let count @ 1.. = reader.read(&mut piece)? {
            draft.write_at(written, &piece[..count])?;
            written += count as u64;
        }
    }
    folder.publish(name, &draft)
}

/// Keeps stretches of a file for anyone who wants to try their luck with them.
pub fn set_aside(
    folder: &Folder,
    name: &str,
    file: &File,
    stretches: &[Range<u64>],
) -> io::Result<()> {
    folder.create_folder(DAMAGED)?;
    let number = folder.list(DAMAGED)?.len() + 1;
    let name = format!("{DAMAGED}/{}.{number}", name.replace('/', "-"));
    copy_stretches(file, stretches, folder, &name)
}

impl Inventory {
    /// Takes out of each segment all that is no whole record, and lists what is left.
    pub fn of_mended(folder: &Folder) -> io::Result<Self> {
        let mut inventory = Self::default();
        for segment in Segment::list(folder)? {
            let (path, mut found) = (segment.path(), Vec::new());
            let file = folder.write(&path)?;
            let survey = Survey::of(&file, 0..file.size()?, |offset, capture| {
                found.push((
                    offset,
                    UrlKey::of(&capture.url),
                    capture.time,
                    body_digest(&capture),
                ));
                inventory.starts.extend(
                    capture
                        .role
                        .is_start()
                        .then_some((capture.url, capture.role)),
                );
                Ok(())
            })?;
            if !survey.gaps.is_empty() {
                set_aside(folder, &path, &file, &survey.gaps)?;
                copy_stretches(&file, &survey.whole, folder, &path)?;
            }
            if survey.whole.is_empty() {
                folder.remove(&path)?;
                continue;
            }
            for (offset, url, time, digest) in found {
                let earlier = survey.gaps.iter().take_while(|gap| gap.end <= offset);
                let offset = offset - earlier.map(|gap| gap.end - gap.start).sum::<u64>();
                let place = Location { segment, offset };
                inventory.replies.push((place, url, time));
                inventory
                    .bodies
                    .extend(digest.map(|digest| (place, digest)));
                inventory
                    .places
                    .extend(digest.map(|digest| (digest, place)));
            }
            let file = folder.write(&path)?;
            // A killed crawler's last records may be in the page cache only.
            file.sync()?;
            inventory.segments.insert(segment);
            inventory.bytes += file.size()?;
            inventory.end = end_of_segment(segment, &file)?;
        }
        Ok(inventory)
    }

    /// Where a stored page's body is now; `None` if it is destroyed.
    fn find(&self, copy: Location, digest: [u8; 8], freed: &BTreeSet<Segment>) -> Option<Location> {
        let is_elsewhere = freed.contains(&copy.segment) && !self.segments.contains(&copy.segment);
        if is_elsewhere || self.bodies.get(&copy) == Some(&digest) {
            return Some(copy);
        }
        self.places.get(&digest).copied()
    }

    /// Writes a catalog of the latest rows that are left, each with its record's present place.
    /// Gives the records that no row accounts for.
    pub fn rewrite_catalog(
        &self,
        view: &View,
        freed: &BTreeSet<Segment>,
    ) -> io::Result<Vec<Location>> {
        let directory = view.directory(|row| {
            let place = row
                .page()
                .and_then(|page| self.find(page.copy?, page.digest, freed));
            let has_record = place.is_some() || matches!(row.outcome, Outcome::Redirect(_));
            Some((place, row.time + u64::from(has_record)))
        })?;
        let place_of = |url: UrlKey| directory.rows.get(&url).and_then(|(_, (place, _))| *place);
        let mut positions: Vec<_> = directory
            .rows
            .values()
            .map(|(position, _)| *position)
            .collect();
        positions.sort_unstable();

        let mut log = Log::draft(&view.folder, CATALOG, CATALOG_FORMAT)?;
        let (mut commit, mut sites) = (self.first_commit(&view.commit), HashSet::default());
        let mut rows_in_frame = 0;
        view.each_row(&positions, |mut row| {
            relocate(&mut row, place_of);
            commit.tally.count(&row, 1);
            commit.tally.sites +=
                u64::from(row.stored_page().is_some() && sites.insert(HostKey::of(&row.url)));
            log.push(&Entry::Row(Cow::Owned(row)))?;
            rows_in_frame += 1;
            if rows_in_frame == ROWS_PER_FRAME || log.is_full() {
                rows_in_frame = 0;
                log.push(&Entry::Commit(Cow::Borrowed(&commit)))?;
                log.seal()?;
            }
            io::Result::Ok(())
        })?;
        // Most links that were passed over have no row.
        for (&reason, &before) in &view.commit.tally.skips {
            let counted = commit.tally.skips.entry(reason).or_default();
            *counted = before.max(*counted);
        }
        log.push(&Entry::Commit(Cow::Owned(commit)))?;
        log.publish(&view.folder, CATALOG)?;

        let is_unaccounted = |url, time| {
            directory
                .rows
                .get(url)
                .is_none_or(|(_, (_, from))| time >= from)
        };
        let unaccounted = self
            .replies
            .iter()
            .filter(|(_, url, time)| is_unaccounted(url, time));
        Ok(unaccounted.map(|&(place, ..)| place).collect())
    }

    fn first_commit(&self, last: &Commit) -> Commit {
        let is_blank = *last == Commit::default();
        Commit {
            pile_id: if is_blank {
                uuid::Uuid::new_v4().as_fields().0
            } else {
                last.pile_id
            },
            tally: Tally {
                requests: last.tally.requests.max(self.replies.len() as u64),
                traffic_bytes: last.tally.traffic_bytes,
                archived_bytes: last.tally.archived_bytes.max(self.bytes),
                ..Tally::default()
            },
            archive: self.end,
            // The links of the stored pages are then followed again, to find the URLs of lost rows.
            applied: Applied::default(),
            ..last.clone()
        }
    }
}

/// Points a stored page's row to its record, or voids it if there is none.
fn relocate(row: &mut Row, place_of: impl Fn(UrlKey) -> Option<Location>) {
    let place = place_of(row.key());
    match &mut row.outcome {
        Outcome::Page(page) if place.is_some() => {
            page.copy = place;
            page.duplicate_of
                .take_if(|(original, _)| place_of(UrlKey::of(original)).is_none());
        }
        Outcome::Page(page) if page.copy.is_some() => {
            (row.outcome, row.watch) = (Outcome::Waiting, None)
        }
        _ => {}
    }
}
