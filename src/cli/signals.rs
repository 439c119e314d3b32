//! What wakes a sleeping crawler: Ctrl-C, SIGTERM, and the user's new wishes.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level::pipe};

use crate::net::Fetcher;

/// Whether the process has been asked to stop. A second request ends it at once, which is safe.
#[derive(Clone)]
pub struct Stop {
    is_asked: Arc<AtomicBool>,
    bell: Arc<UnixStream>,
    ringer: Arc<UnixStream>,
}

impl Stop {
    /// Leaves signals to end the process at once.
    pub fn never() -> io::Result<Self> {
        let (bell, ringer) = UnixStream::pair()?;
        Ok(Self {
            is_asked: Arc::default(),
            bell: Arc::new(bell),
            ringer: Arc::new(ringer),
        })
    }

    pub fn on_signals() -> io::Result<Self> {
        let stop = Self::never()?;
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&stop.is_asked))?;
            flag::register(signal, Arc::clone(&stop.is_asked))?;
            pipe::register(signal, stop.ringer.try_clone()?)?;
        }
        Ok(stop)
    }

    pub fn is_asked(&self) -> bool {
        self.is_asked.load(Ordering::Relaxed)
    }

    /// Makes a signal end the fetcher's sleep.
    pub fn wake(&self, fetcher: &mut Fetcher) -> io::Result<()> {
        fetcher.wake_on(self.bell()?)
    }

    /// What becomes readable at a signal.
    pub fn bell(&self) -> io::Result<OwnedFd> {
        Ok(self.bell.try_clone()?.into())
    }
}

/// Ends the fetcher's sleep when another process has written a file in the pile. Gives the
/// interval at which to look instead, if that cannot be arranged.
pub fn wake_on_wishes(pile: &Path, fetcher: &mut Fetcher) -> Option<Duration> {
    watch(pile, fetcher).err().map(|_| Duration::from_secs(2))
}

#[cfg(target_os = "linux")]
fn watch(pile: &Path, fetcher: &mut Fetcher) -> io::Result<()> {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    inotify::add_watch(&events, pile, WatchFlags::CLOSE_WRITE)?;
    fetcher.wake_on(events)
}

#[cfg(not(target_os = "linux"))]
fn watch(_pile: &Path, _fetcher: &mut Fetcher) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
