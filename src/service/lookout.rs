//! Sleeps until a folder changes or the service is told to stop.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

pub struct Lookout {
    /// Set when a folder cannot be watched.
    pub is_blind: bool,
    poll: Poll,
    changes: Option<OwnedFd>,
    _stop_bell: OwnedFd,
}

impl Lookout {
    pub fn new(stop_bell: OwnedFd) -> io::Result<Self> {
        let (poll, changes) = (Poll::new()?, kernel::open());
        for bell in changes.iter().chain([&stop_bell]) {
            let source = &mut SourceFd(&bell.as_raw_fd());
            poll.registry()
                .register(source, Token(0), Interest::READABLE)?;
        }
        Ok(Self {
            is_blind: false,
            poll,
            changes,
            _stop_bell: stop_bell,
        })
    }

    /// Watches a folder for as long as it exists. Asking again does no harm.
    pub fn watch(&mut self, folder: &Path) {
        let changes = self.changes.as_ref();
        self.is_blind |= !changes.is_some_and(|changes| kernel::watch(changes, folder));
    }

    /// Whether anything that matters to the service may have changed since the last call.
    pub fn has_seen_change(&self) -> bool {
        self.changes.as_ref().is_some_and(kernel::read)
    }

    /// What becomes readable at a change.
    pub fn bell(&self) -> io::Result<Option<OwnedFd>> {
        self.changes.as_ref().map(OwnedFd::try_clone).transpose()
    }

    pub fn sleep(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(&mut Events::with_capacity(2), timeout) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            slept => slept,
        }
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::mem::MaybeUninit;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};

    use super::{OwnedFd, Path};
    use crate::handover::SYNC_LOCK;
    use crate::links::{EVENTS, follow};
    use crate::pile::{LOCK, SERVICE_LOCK, STEERING, WAITING_LOCK};
    use crate::settings::SETTINGS;

    /// The files whose writing, or whose lock's release, can make a pile due.
    const TELLING_FILES: [&str; 8] = [
        SETTINGS,
        STEERING,
        LOCK,
        SYNC_LOCK,
        SERVICE_LOCK,
        WAITING_LOCK,
        EVENTS,
        follow::LOCK,
    ];

    pub fn open() -> Option<OwnedFd> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()
    }

    pub fn watch(changes: &OwnedFd, folder: &Path) -> bool {
        let names =
            WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
        inotify::add_watch(
            changes,
            folder,
            names | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE,
        )
        .is_ok()
    }

    pub fn read(changes: &OwnedFd) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let (mut events, mut is_news) = (Reader::new(changes, &mut buffer), false);
        while let Ok(event) = events.next() {
            let name = event.file_name().and_then(|name| name.to_str().ok());
            is_news |= !event.events().contains(ReadFlags::CLOSE_WRITE)
                || name.is_some_and(|name| TELLING_FILES.contains(&name));
        }
        is_news
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use super::{OwnedFd, Path};

    pub fn open() -> Option<OwnedFd> {
        None
    }

    pub fn watch(_changes: &OwnedFd, _folder: &Path) -> bool {
        false
    }

    pub fn read(_changes: &OwnedFd) -> bool {
        false
    }
}
