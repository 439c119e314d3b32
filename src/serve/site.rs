//! What every handler is given besides its request.

use crate::storage::{Disk, Folder};

use super::Guard;

/// The pile that is served.
pub struct Site {
    /// The pile's folder.
    pub disk: Disk,
    /// The name of that folder.
    pub name: String,
    /// Who may ask what.
    pub guard: Guard,
}

impl Site {
    /// Serves the pile in `disk`.
    pub fn new(disk: Disk, guard: Guard) -> Self {
        let path = disk.root().canonicalize().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().display().to_string();
        Self { disk, name, guard }
    }

    /// The pile's files, for this thread.
    pub fn folder(&self) -> Folder {
        Folder::new(self.disk.clone())
    }
}
