//! Files behind `embedded-io`, so that tests can cut the power.
//!
//! Nothing is assumed to survive a cut until its file has been flushed, and no name until its
//! folder has been synced. As in SQLite, a write is assumed to leave the bytes around it alone.

mod disk;
mod file;
mod spool;
mod window;

use std::io;
use std::rc::Rc;

pub use disk::{Disk, Lock, stays_within};
pub use file::{File, FileReader, FileWriter};
pub use spool::{Spool, SpoolPool, SpoolReader};

/// An open file. `flush` returns once all that was written is on the medium.
pub trait Medium:
    embedded_io::Read
    + embedded_io::Write
    + embedded_io::Seek
    + embedded_io::ErrorType<Error = io::Error>
{
    /// Cuts the file to `len` bytes.
    fn truncate(&mut self, len: u64) -> io::Result<()>;

    /// Drops any cached copy of what has been flushed, so that reads come from the medium.
    fn uncache(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What a file is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading; the file must exist.
    Read,
    /// Reading and writing; a missing file is created.
    Write,
}

/// The room on a file system.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// What can still be written.
    pub free_bytes: u64,
    /// The size of the whole.
    pub total_bytes: u64,
}

/// The whole of a file, mapped into memory or read into it.
pub struct Mapped(Box<dyn AsRef<[u8]>>);

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// A tree of files, named by relative paths with `/` between the parts; `""` is the root.
pub trait Storage {
    /// Opens a file.
    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn Medium>>;
    /// Gives a file another name, replacing any file that has it.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, name: &str) -> io::Result<()>;
    /// The names within a folder, in any order.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;
    /// Makes a folder whose parent exists.
    fn create_folder(&self, folder: &str) -> io::Result<()>;
    /// Makes the names within a folder durable.
    fn sync_folder(&self, folder: &str) -> io::Result<()>;
    /// How much room there is.
    fn space(&self) -> io::Result<Space>;
    /// The name as a user would look for it.
    fn describe(&self, name: &str) -> String;
    /// The length of a file.
    fn size(&self, name: &str) -> io::Result<u64> {
        let mut medium = self.open(name, Access::Read)?;
        embedded_io::Seek::seek(&mut *medium, embedded_io::SeekFrom::End(0))
    }
    /// A file's bytes in place, if this storage can map it. Otherwise it is read, which reports any error.
    fn map(&self, _name: &str) -> Option<Mapped> {
        None
    }
}

/// A shared handle on a [`Storage`], with the steps that make a change durable. Errors name their file.
#[derive(Clone)]
pub struct Folder(Rc<dyn Storage>);

/// Ends the name of a file that is not yet whole.
pub const DRAFT_SUFFIX: &str = ".draft";

impl Folder {
    /// Wraps a storage.
    pub fn new(storage: impl Storage + 'static) -> Self {
        Self(Rc::new(storage))
    }

    /// The length of a file; 0 if there is none.
    pub fn size(&self, name: &str) -> io::Result<u64> {
        Ok(unless_missing(self.naming(name, self.0.size(name)))?.unwrap_or(0))
    }

    /// Opens a file for reading, if it exists.
    pub fn read(&self, name: &str) -> io::Result<Option<File>> {
        unless_missing(self.open(name, Access::Read))
    }

    /// The whole of a small file, if it exists.
    pub fn read_all(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let read = |file: File| {
            let mut bytes = vec![0; file.size()? as usize];
            file.read_exact_at(0, &mut bytes).map(|()| bytes)
        };
        self.read(name)?.map(read).transpose()
    }

    /// The whole of a file, if it exists, off the heap where the storage allows. Only for files that
    /// change by [`Folder::publish`] alone.
    pub fn map(&self, name: &str) -> io::Result<Option<Mapped>> {
        match self.0.map(name) {
            Some(mapped) => Ok(Some(mapped)),
            None => Ok(self.read_all(name)?.map(|bytes| Mapped(Box::new(bytes)))),
        }
    }

    /// Opens a file for writing. If that creates it, call [`Folder::sync_name`] too.
    pub fn write(&self, name: &str) -> io::Result<File> {
        self.open(name, Access::Write)
    }

    /// An empty file that [`Folder::publish`] will turn into `name`.
    pub fn draft(&self, name: &str) -> io::Result<File> {
        let file = self.write(&format!("{name}{DRAFT_SUFFIX}"))?;
        file.truncate(0)?;
        Ok(file)
    }

    /// Puts a draft in the place of `name`. After a cut, `name` is the old file or the new one.
    pub fn publish(&self, name: &str, draft: &File) -> io::Result<()> {
        draft.sync()?;
        self.rename(&format!("{name}{DRAFT_SUFFIX}"), name)
    }

    /// Replaces a file's content in one durable step.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let draft = self.draft(name)?;
        draft.write_at(0, bytes)?;
        self.publish(name, &draft)
    }

    /// Durably renames a file within its folder.
    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.naming(to, self.0.rename(from, to))?;
        self.sync_name(to)
    }

    /// Durably removes a file, if it exists.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        match unless_missing(self.naming(name, self.0.remove(name)))? {
            Some(()) => self.sync_name(name),
            None => Ok(()),
        }
    }

    /// The sorted names within a folder; none if it is missing.
    pub fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let listed = unless_missing(self.naming(folder, self.0.list(folder)))?;
        let mut names = listed.unwrap_or_default();
        names.sort_unstable();
        Ok(names)
    }

    /// Durably makes a folder, unless it exists.
    pub fn create_folder(&self, folder: &str) -> io::Result<()> {
        match self.0.create_folder(folder) {
            // A killed process may have made it, and not lived to sync it.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => self.naming(folder, created)?,
        }
        self.sync_name(folder)
    }

    /// Durably makes the folders that lead to `name`.
    pub fn create_parents(&self, name: &str) -> io::Result<()> {
        name.match_indices('/')
            .try_for_each(|(end, _)| self.create_folder(&name[..end]))
    }

    /// Makes it durable that `name` exists, or no longer does.
    pub fn sync_name(&self, name: &str) -> io::Result<()> {
        let parent = name.rsplit_once('/').map_or("", |(parent, _)| parent);
        self.naming(parent, self.0.sync_folder(parent))
    }

    /// How much room there is.
    pub fn space(&self) -> io::Result<Space> {
        self.naming("", self.0.space())
    }

    /// The name as a user would look for it.
    pub fn describe(&self, name: &str) -> String {
        self.0.describe(name)
    }

    fn open(&self, name: &str, access: Access) -> io::Result<File> {
        let medium = self.naming(name, self.0.open(name, access))?;
        Ok(File::new(medium, self.describe(name)))
    }

    fn naming<T>(&self, name: &str, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| file::named(&self.describe(name), &error))
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
