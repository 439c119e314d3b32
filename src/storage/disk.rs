//! The real file system.

use std::fs::{self, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use embedded_io::SeekFrom;

use super::{Access, Mapped, Medium, Space, Storage};

/// A folder on disk.
#[derive(Clone)]
pub struct Disk {
    root: PathBuf,
    is_foreign: bool,
}

/// Held until it is dropped or the process ends, however it ends.
pub struct Lock {
    _file: fs::File,
}

impl Disk {
    /// The tree under `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            is_foreign: false,
        }
    }

    /// A tree that anyone may have prepared, as on a stick: links, pipes, devices and names that
    /// lead out of it are refused.
    pub fn foreign(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            is_foreign: true,
        }
    }

    fn path(&self, name: &str) -> io::Result<PathBuf> {
        if self.is_foreign && !stays_within(name) {
            let message = "the name leads out of its folder, and is not followed";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let path = self.root.join(name);
        let steps = Path::new(name).components().count();
        for step in path
            .ancestors()
            .take(if self.is_foreign { steps } else { 0 })
        {
            if fs::symlink_metadata(step).is_ok_and(|kind| !kind.is_file() && !kind.is_dir()) {
                let name = step.file_name().unwrap_or_default().display();
                let message = format!("{name} is a link or a device, which is not followed");
                return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
            }
        }
        Ok(path)
    }

    /// The folder's path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Takes the lock `name`, unless another process holds it for longer than `patience`.
    pub fn lock(&self, name: &str, patience: Duration) -> io::Result<Option<Lock>> {
        const PAUSE: Duration = Duration::from_millis(10);
        let file = writable(&self.root.join(name))?;
        for _ in 0..=patience.as_millis() / PAUSE.as_millis() {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock { _file: file })),
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Whether some process holds the lock `name`.
    pub fn is_locked(&self, name: &str) -> bool {
        fs::File::open(self.root.join(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// Whether a name is relative, and never climbs.
pub fn stays_within(name: &str) -> bool {
    let descends = |step| matches!(step, Component::Normal(_) | Component::CurDir);
    Path::new(name).components().all(descends)
}

/// Opening a pipe would otherwise wait for a writer, for ever.
fn readable(path: &Path) -> io::Result<fs::File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

fn writable(path: &Path) -> io::Result<fs::File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false);
    options.open(path)
}

impl Storage for Disk {
    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn Medium>> {
        let path = self.path(name)?;
        let file = match access {
            Access::Read => readable(&path)?,
            Access::Write => writable(&path)?,
        };
        Ok(Box::new(DiskFile { file, position: 0 }))
    }

    /// Closing a database's file would drop the locks that SQLite holds on it, so it is not opened.
    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(fs::metadata(self.path(name)?)?.len())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path(from)?, self.path(to)?)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path(name)?)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        fs::read_dir(self.path(folder)?)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn create_folder(&self, folder: &str) -> io::Result<()> {
        fs::create_dir(self.path(folder)?)
    }

    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        match fs::File::open(self.path(folder)?)?.sync_all() {
            // fsync(2): some file systems cannot sync a folder.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            synced => synced,
        }
    }

    fn space(&self) -> io::Result<Space> {
        let room = rustix::fs::statvfs(&self.root)?;
        Ok(Space {
            free_bytes: room.f_bavail.saturating_mul(room.f_frsize),
            total_bytes: room.f_blocks.saturating_mul(room.f_frsize),
        })
    }

    fn describe(&self, name: &str) -> String {
        self.root.join(name).display().to_string()
    }

    #[allow(unsafe_code)]
    fn map(&self, name: &str) -> Option<Mapped> {
        let file = fs::File::open(self.root.join(name)).ok()?;
        // SAFETY: `Folder::map` is only for files that are replaced by renaming, never written in
        // place, so the mapped bytes do not change.
        let map = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        Some(Mapped(Box::new(map)))
    }
}

/// Keeps its own position, so that seeking costs no system call.
struct DiskFile {
    file: fs::File,
    position: u64,
}

impl embedded_io::ErrorType for DiskFile {
    type Error = io::Error;
}

impl embedded_io::Read for DiskFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(into, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl embedded_io::Write for DiskFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all_at(bytes, self.position)?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }
}

impl embedded_io::Seek for DiskFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.file.metadata()?.len().checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Medium for DiskFile {
    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.file.set_len(len)
    }

    #[cfg(target_os = "linux")]
    fn uncache(&mut self) -> io::Result<()> {
        use rustix::fs::{Advice, fadvise};
        Ok(fadvise(&self.file, 0, None, Advice::DontNeed)?)
    }
}
