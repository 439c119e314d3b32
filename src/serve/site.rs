//! What every handler is given besides its request.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;

use super::background::{Background, Job, locked};
use super::http::StatusCode;
use super::{Bell, Guard, Refusal};
use crate::links::watch::Decision;
use crate::pile::{CATALOG, Steering};
use crate::progress::Progress;
use crate::settings::Settings;
use crate::steward::editor::Draft;
use crate::steward::{Condition, Fleet, now_ms};
use crate::storage::{Disk, Folder};
use crate::study::Index;

/// How long a request waits for background work before it is told how far that has come.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
/// The same for a part that its page can do without.
pub(super) const BRIEF_PATIENCE: Duration = Duration::from_millis(500);
/// The catalog of some hundred pages. An index that is less behind catches up within a request.
const SMALL_GROWTH_BYTES: u64 = 128 * 1024;
/// The fleet's server is asked no more often than this, however many browsers look.
const ROLL_CALL_INTERVAL_MS: u64 = 5000;

/// Takes the user's word on a missing link. It needs the pile's lock and a crawl's surroundings,
/// which the program supplies.
pub type Decider = fn(&Disk, &str, Decision) -> Result<Option<String>>;

/// The pile that is served.
pub struct Site {
    /// The pile's folder.
    pub disk: Disk,
    /// The name of that folder.
    pub name: String,
    /// Who may ask what.
    pub guard: Guard,
    /// Starts the requests that a peer or a hub has given cause for.
    pub bell: Bell,
    pub(super) decide: Decider,
    /// The ontology as last read. Holding the lock keeps a second copy out of memory.
    pub(super) draft: Arc<Mutex<Option<Draft>>>,
    unpacking: Mutex<()>,
    background: Background,
    /// Apart from other work, which a silent server must not hold up.
    roll_call: Background,
}

impl Site {
    /// Serves the pile in `disk`.
    pub fn new(disk: Disk, guard: Guard, decide: Decider) -> Self {
        let path = disk.root().canonicalize().unwrap_or_default();
        Self {
            disk,
            name: path.file_name().unwrap_or_default().display().to_string(),
            guard,
            decide,
            draft: Arc::default(),
            bell: Bell::default(),
            unpacking: Mutex::default(),
            background: Background::default(),
            roll_call: Background::default(),
        }
    }

    /// The pile's files, for this thread.
    pub fn folder(&self) -> Folder {
        Folder::new(self.disk.clone())
    }

    /// The index, up to date. While much is to be indexed, the error asks the client to come again.
    pub fn index(&self) -> Result<Index> {
        self.index_within(PATIENCE)
    }

    pub(super) fn index_within(&self, patience: Duration) -> Result<Index> {
        self.prepare("Reading the stored pages", patience, |_, _| Ok(()))
    }

    /// As [`Site::index`], once `build` has had the time to make a layer of it.
    pub fn prepare(
        &self,
        name: &'static str,
        patience: Duration,
        build: fn(&Index, &mut Progress) -> Result<()>,
    ) -> Result<Index> {
        let job = Job {
            name,
            asked: 0,
            harvest: self.file_bytes(CATALOG) / SMALL_GROWTH_BYTES,
            patience,
        };
        self.run(job, move |disk, progress| {
            build(&Index::open(disk, progress)?, progress)
        })?;
        Index::open(&self.disk, &mut Progress::silent())
    }

    /// What `work` makes of the pile, in the background. The result is kept until `asked` differs
    /// or the harvest has grown. `name` tells the user what is being done.
    pub fn study<T: Send + Sync + 'static>(
        &self,
        name: &'static str,
        asked: u64,
        patience: Duration,
        work: impl FnOnce(&Disk, &mut Progress) -> Result<T> + Send + 'static,
    ) -> Result<Arc<T>> {
        let job = Job {
            name,
            asked,
            harvest: self.file_bytes(CATALOG),
            patience,
        };
        self.run(job, work)
    }

    fn run<T: Send + Sync + 'static>(
        &self,
        job: Job,
        work: impl FnOnce(&Disk, &mut Progress) -> Result<T> + Send + 'static,
    ) -> Result<Arc<T>> {
        let (disk, draft) = (self.disk.clone(), Arc::clone(&self.draft));
        self.background.result(job, move |progress| {
            // The job may need the memory, and the ontology is soon read again.
            *locked(&draft) = None;
            work(&disk, progress)
        })
    }

    /// The pile's fleet, as of some seconds ago.
    pub(super) fn fleet(&self) -> Result<Arc<Option<Fleet>>> {
        let settings = Settings::load(&self.folder()).ok().flatten();
        if settings.is_none_or(|settings| settings.shard.is_none()) {
            return Ok(Arc::default());
        }
        let job = Job {
            name: "Looking for the other boards",
            asked: 0,
            harvest: now_ms() / ROLL_CALL_INTERVAL_MS,
            patience: BRIEF_PATIENCE,
        };
        let disk = self.disk.clone();
        (self.roll_call).result(job, move |_| Fleet::of(&disk, &Condition::of(&disk)?))
    }

    /// Differs after each mark and block, which decide the pages that take part in a study.
    pub(super) fn last_judgement(&self) -> Result<u64> {
        let steering = Steering::read(&self.folder())?;
        let marks = steering.marks.iter().map(|(_, time_ms, _)| time_ms);
        let blocks = steering.blocks.iter().map(|(_, time_ms, _)| time_ms);
        Ok(marks.chain(blocks).fold(0, u64::wrapping_add))
    }

    /// Held while a stored body is in memory, since one can be large.
    pub(super) fn turn_to_unpack(&self) -> MutexGuard<'_, ()> {
        locked(&self.unpacking)
    }

    /// The size of one of the pile's files; 0 if it is missing.
    pub(super) fn file_bytes(&self, name: &str) -> u64 {
        let file = self.disk.root().join(name).metadata();
        file.map_or(0, |file| file.len())
    }

    /// Fails for a copy on a stick, whose manifest vouches for every file.
    pub(super) fn ensure_is_changeable(&self) -> Result<()> {
        if crate::handover::is_copy(&self.folder())? {
            let message = "This is a copy on a stick. To change it, take it into a pile with `haypile merge`.";
            return Err(Refusal::new(StatusCode::FORBIDDEN, message).into());
        }
        Ok(())
    }
}
