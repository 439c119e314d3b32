//! A harvest on disk: archives, a catalog, and the user's wishes.
//!
//! A commit syncs the archives and then adds one frame to the catalog, so the catalog never names
//! a record that a power cut could take. Whole records past the last commit are catalogued when
//! the crawl resumes, and anything torn is cut off.

mod adopted;
mod archive;
mod catalog;
mod commit;
mod deflate;
mod duplicates;
mod format;
mod freed;
mod index;
mod key;
mod log;
pub mod phrases;
mod row;
mod steering;
mod stored;
mod survey;
mod tally;
mod view;
pub mod warc;

use std::io;

pub use adopted::{ADOPTED, Adopted};
pub use archive::{ARCHIVE, Archive, ArchiveEnd, Location, SEGMENT_BYTES, Segment, next_record};
pub use catalog::{
    CATALOG, CATALOG_FORMAT, Catalog, Entry, Feature, MAX_REDIRECTS, Rows, unsound_indexes,
};
pub use commit::{Applied, Commit, Ledger, Pause, Period, Phase, Trouble};
pub use format::Format;
pub use freed::{FREED, free_segments, freed_segments, note_freed};
pub use key::{HostKey, UrlKey, host_and_port, without_scheme};
pub use log::{Log, Position, Values};
pub use row::{Cut, Edge, Likeness, Outcome, Page, Role, Row, Trail, Watch};
pub use steering::{
    Latest, Proposal, STEERING, STEERING_FORMAT, STEERING_LOCK, Steer, Steering, Wish, add_steers,
    read_steering, steer, sync_steering,
};
pub use stored::{Stored, StoredText};
pub use survey::{Survey, end_of_segment};
pub use tally::{Skip, Tally};
pub use view::{Directory, View};

use crate::net::Head;
use crate::storage::{DRAFT_SUFFIX, Folder, Spool};

/// The folder of checkpoints and indexes, all of which can be made again.
pub const STATE: &str = "state";
/// The folder that holds what study derives.
pub const INDEX: &str = "index";
/// The folder of what is known of watched and followed links.
pub const LINKS: &str = "links";
/// The lock that the one process which writes to a pile holds.
pub const LOCK: &str = "lock";
/// The lock that a service holds for as long as it looks after a pile, between its turns too.
pub const SERVICE_LOCK: &str = "service.lock";
/// The lock that a command holds while it waits for a service to give up [`LOCK`].
pub const WAITING_LOCK: &str = "waiting.lock";

/// A pile, open for writing. The caller holds [`LOCK`].
pub struct Pile {
    /// The pile's files.
    pub folder: Folder,
    /// What became of each URL.
    pub catalog: Catalog,
    /// The stored replies.
    pub archive: Archive,
    /// The state that the next commit will save.
    pub state: Commit,
    committed: Option<Commit>,
}

impl Pile {
    /// Opens a pile, or starts one in an empty folder, with `index_bytes` of memory for look-ups.
    pub fn open(folder: &Folder, index_bytes: usize) -> io::Result<Self> {
        folder.create_folder(ARCHIVE)?;
        folder.create_folder(STATE)?;
        // A killed process may have renamed a file there, and not lived to sync the name.
        folder.sync_name(&format!("{STATE}/"))?;
        for name in folder.list(STATE)? {
            if name.ends_with(DRAFT_SUFFIX) {
                folder.remove(&format!("{STATE}/{name}"))?;
            }
        }
        let (catalog, committed) = Catalog::open(folder, index_bytes)?;
        let state = committed.clone().unwrap_or_else(|| Commit {
            pile_id: uuid::Uuid::new_v4().as_fields().0,
            ..Commit::default()
        });
        Ok(Self {
            folder: folder.clone(),
            archive: Archive::open(folder, state.archive)?,
            catalog,
            state,
            committed,
        })
    }

    /// Archives a reply.
    pub fn store(
        &mut self,
        capture: &warc::Capture,
        head: &Head,
        body: &Spool,
    ) -> io::Result<Location> {
        let (location, bytes) = self.archive.append(capture, head, body)?;
        self.state.tally.archived_bytes += bytes;
        Ok(location)
    }

    /// The next reply that is archived but not catalogued, which the next commit will cover.
    /// All must be taken before anything is stored.
    pub fn next_uncatalogued(&mut self) -> io::Result<Option<Location>> {
        let found = self.archive.next_uncatalogued()?;
        self.state.tally.archived_bytes += found.map_or(0, |(_, bytes)| bytes);
        Ok(found.map(|(location, _)| location))
    }

    /// Catalogues a URL's outcome. Commit when [`Catalog::is_full`].
    pub fn record(&mut self, row: &Row) -> io::Result<()> {
        self.catalog.record(row, &mut self.state.tally)
    }

    /// Makes all that was stored and recorded durable. Writes nothing if nothing has changed.
    pub fn commit(&mut self, time: u64) -> io::Result<()> {
        let end = self.archive.sync()?;
        if self.archive.lost_from().is_none() {
            self.state.archive = end;
        }
        if self.catalog.pending_rows() > 0 || self.committed.as_ref() != Some(&self.state) {
            self.state.time = time;
            self.catalog.commit(&self.state)?;
            self.committed = Some(self.state.clone());
        }
        Ok(())
    }
}
