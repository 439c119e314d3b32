//! Reads a pile as of its last commit, whether or not a crawler is at work on it.

use std::io;

use foldhash::HashMap;

use super::archive::Segment;
use super::catalog::{self, CATALOG, CATALOG_FORMAT, MAX_REDIRECTS, Rows};
use super::commit::Commit;
use super::key::UrlKey;
use super::log::{Frame, Log, Position};
use super::row::{Outcome, Row};
use super::steering::Steering;
use crate::storage::Folder;

/// Rows held at once while they are put in order.
const ROWS_PER_BATCH: usize = 32 * 1024;

/// A pile, open for reading.
pub struct View {
    /// The pile's files.
    pub folder: Folder,
    /// The harvest's state.
    pub commit: Commit,
    log: Log,
}

/// Where each URL's latest row is.
pub struct Directory<T> {
    /// The position of each row, and what the caller made of it.
    pub rows: HashMap<UrlKey, (Position, T)>,
    redirects: HashMap<UrlKey, UrlKey>,
    /// The size of the damaged frames that were passed over.
    pub damaged_bytes: u64,
}

impl<T> Directory<T> {
    /// The URL at the end of this one's redirects.
    pub fn follow(&self, url: UrlKey) -> UrlKey {
        let step = |url, _| self.redirects.get(&url).copied().unwrap_or(url);
        (0..MAX_REDIRECTS).fold(url, step)
    }

    /// Each URL that has a summary here or that redirects, and the URL that it leads to.
    pub fn ends(&self) -> impl Iterator<Item = (UrlKey, UrlKey)> {
        let urls = self.rows.keys().chain(self.redirects.keys());
        urls.map(|&url| (url, self.follow(url)))
    }

    /// The user's marks, by the page that each marked URL leads to.
    pub fn marks(&self, steering: &Steering) -> HashMap<UrlKey, bool> {
        let mut marks: Vec<_> = steering.marks.iter().collect();
        marks.sort_by_key(|&(_, time_ms, _)| time_ms);
        let by_page = |(url, _, mark): (&str, u64, &Option<bool>)| {
            Some((self.follow(UrlKey::of(url)), (*mark)?))
        };
        marks.into_iter().filter_map(by_page).collect()
    }
}

impl View {
    /// Opens a pile; `None` if it has no catalog.
    pub fn open(folder: &Folder) -> io::Result<Option<Self>> {
        let Some(log) = Log::read(folder, CATALOG, CATALOG_FORMAT)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            folder: folder.clone(),
            commit: catalog::last_commit(&log)?.unwrap_or_default(),
            log,
        }))
    }

    /// The offset after the last commit.
    pub fn end(&self) -> u64 {
        self.log.end()
    }

    /// The segments that are here, each with the number of its bytes that are committed.
    pub fn segments(&self) -> io::Result<Vec<(Segment, u64)>> {
        let Some(end) = self.commit.archive else {
            return Ok(Vec::new());
        };
        let mut segments = Vec::new();
        for segment in Segment::list(&self.folder)? {
            if segment == end.last.segment {
                segments.push((segment, end.offset));
            } else if segment < end.last.segment
                && let Some(file) = self.folder.read(&segment.path())?
            {
                segments.push((segment, file.size()?));
            }
        }
        Ok(segments)
    }

    /// The rows from `offset` (0 for all), replaced ones included.
    pub fn rows(&self, offset: u64) -> Rows {
        Rows(self.log.values(offset))
    }

    /// Finds each URL's latest row, and keeps what `summary` makes of it. A URL of which it makes
    /// nothing takes no memory, and most of a large catalog is such.
    pub fn directory<T>(
        &self,
        mut summary: impl FnMut(&Row) -> Option<T>,
    ) -> io::Result<Directory<T>> {
        let (mut latest, mut redirects) = (HashMap::default(), HashMap::default());
        let mut rows = self.rows(0);
        while let Some((position, row)) = rows.read()? {
            let key = row.key();
            match summary(&row) {
                Some(summary) => latest.insert(key, (position, summary)),
                None => latest.remove(&key),
            };
            match &row.outcome {
                Outcome::Redirect(target) => redirects.insert(key, UrlKey::of(target)),
                _ => redirects.remove(&key),
            };
        }
        Ok(Directory {
            rows: latest,
            redirects,
            damaged_bytes: rows.damaged_bytes(),
        })
    }

    /// The row at a position.
    pub fn row(&self, position: Position) -> io::Result<Option<Row>> {
        catalog::row_at(&self.log, position, &mut Frame::default())
    }

    /// Calls `each` with the rows at `positions`, in that order.
    pub fn each_row<E: From<io::Error>>(
        &self,
        positions: &[Position],
        mut each: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut frame = Frame::default();
        for batch in positions.chunks(ROWS_PER_BATCH) {
            // Reading in the file's order unpacks each frame once.
            let mut order: Vec<usize> = (0..batch.len()).collect();
            order.sort_unstable_by_key(|&at| batch[at]);
            let mut rows = vec![None; batch.len()];
            for at in order {
                rows[at] = catalog::row_at(&self.log, batch[at], &mut frame)?;
            }
            rows.into_iter().flatten().try_for_each(&mut each)?;
        }
        Ok(())
    }
}
