//! What a harvest is doing now.

use std::io;

use crate::crawl::search_errors;
use crate::pile::{Commit, LOCK, Pause, Phase, SERVICE_LOCK, View, phrases};
use crate::settings::Settings;
use crate::storage::{Disk, Folder};

/// The last commit, and what can be seen only from outside the crawler.
pub struct Condition {
    /// The last commit.
    pub state: Commit,
    /// Whether a crawler is at work on the pile.
    pub is_running: bool,
    /// Whether a service looks after it.
    pub is_served: bool,
    /// The last error of each search engine that has one.
    pub engine_errors: Vec<(String, String)>,
}

impl Condition {
    /// Looks at a pile.
    pub fn of(disk: &Disk) -> io::Result<Self> {
        let folder = Folder::new(disk.clone());
        let (is_running, is_served) = (disk.is_locked(LOCK), disk.is_locked(SERVICE_LOCK));
        let view = View::open(&folder)?;
        let mut state = view.map(|view| view.commit).unwrap_or_default();
        let settings = Settings::load(&folder).ok().flatten().unwrap_or_default();
        // A crawler cannot write down that the disk is full.
        if (is_running || is_served) && settings.budget.room_bytes(folder.space()?) == 0 {
            state.phase = Phase::Paused(Pause::DiskFull);
        }
        Ok(Self {
            state,
            is_running,
            is_served,
            engine_errors: search_errors(&folder, &settings).unwrap_or_default(),
        })
    }

    /// The phase's name for programs, and a sentence for people.
    pub fn phrase(&self) -> (&'static str, String) {
        match self.is_served {
            true => phrases::phase_in_service(self.state.phase, self.is_running),
            false => phrases::phase(self.state.phase, self.is_running),
        }
    }
}
