//! An open file, read and written by position.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use embedded_io::SeekFrom;

use super::Medium;

/// A shared handle on an open file. Errors name the file.
#[derive(Clone)]
pub struct File(Rc<Named>);

struct Named {
    medium: RefCell<Box<dyn Medium>>,
    name: String,
}

pub(super) fn named(name: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{name}: {error}"))
}

impl File {
    pub(super) fn new(medium: Box<dyn Medium>, name: String) -> Self {
        let medium = RefCell::new(medium);
        Self(Rc::new(Named { medium, name }))
    }

    /// The length in bytes.
    pub fn size(&self) -> io::Result<u64> {
        self.with(|medium| medium.seek(SeekFrom::End(0)))
    }

    /// Fills `into` from `offset`, or as much of it as the file has. Gives the count.
    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize> {
        self.with(|medium| {
            medium.seek(SeekFrom::Start(offset))?;
            let mut filled = 0;
            while filled < into.len() {
                match medium.read(&mut into[filled..])? {
                    0 => break,
                    count => filled += count,
                }
            }
            Ok(filled)
        })
    }

    /// Fills all of `into` from `offset`.
    pub fn read_exact_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        if self.read_at(offset, into)? < into.len() {
            return Err(self.damaged("it ends too soon"));
        }
        Ok(())
    }

    /// Writes all of `bytes` at `offset`.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.with(|medium| {
            medium.seek(SeekFrom::Start(offset))?;
            medium.write_all(bytes)
        })
    }

    /// Cuts the file to `len` bytes.
    pub fn truncate(&self, len: u64) -> io::Result<()> {
        self.with(|medium| medium.truncate(len))
    }

    /// Returns once all that was written would survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        self.with(|medium| medium.flush())
    }

    /// Makes further reads of what has been synced come from the medium, not from memory.
    pub fn uncache(&self) -> io::Result<()> {
        self.with(|medium| medium.uncache())
    }

    /// An unbuffered reader from `offset` on.
    pub fn reader(&self, offset: u64) -> FileReader {
        let file = self.clone();
        FileReader { file, offset }
    }

    /// An unbuffered writer from `offset` on.
    pub fn writer(&self, offset: u64) -> FileWriter {
        let file = self.clone();
        FileWriter { file, offset }
    }

    /// The offset of the first `pattern` at or after `from`.
    pub fn find(&self, pattern: &[u8], mut from: u64) -> io::Result<Option<u64>> {
        let mut window = [0; 4096];
        loop {
            let count = self.read_at(from, &mut window)?;
            if let Some(at) = memchr::memmem::find(&window[..count], pattern) {
                return Ok(Some(from + at as u64));
            }
            if count < window.len() {
                return Ok(None);
            }
            from += (count + 1 - pattern.len()) as u64;
        }
    }

    /// The offset of the last `pattern` that lies wholly before `end`.
    pub fn find_last(&self, pattern: &[u8], mut end: u64) -> io::Result<Option<u64>> {
        let mut window = [0; 4096];
        loop {
            let from = end.saturating_sub(window.len() as u64);
            let count = self.read_at(from, &mut window[..(end - from) as usize])?;
            if let Some(at) = memchr::memmem::rfind(&window[..count], pattern) {
                return Ok(Some(from + at as u64));
            }
            if from == 0 {
                return Ok(None);
            }
            end = from + pattern.len() as u64 - 1;
        }
    }

    /// An error that says what is wrong with this file's content.
    pub fn damaged(&self, what: impl std::fmt::Display) -> io::Error {
        let message = format!("{}: {what}", self.0.name);
        io::Error::new(io::ErrorKind::InvalidData, message)
    }

    fn with<T>(&self, act: impl FnOnce(&mut dyn Medium) -> io::Result<T>) -> io::Result<T> {
        act(self.0.medium.borrow_mut().as_mut()).map_err(|error| named(&self.0.name, &error))
    }
}

/// Reads a [`File`] in order.
pub struct FileReader {
    file: File,
    offset: u64,
}

impl FileReader {
    /// Where the next read starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl io::Read for FileReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(self.offset, into)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Writes a [`File`] in order. Flushing does not sync it.
pub struct FileWriter {
    file: File,
    offset: u64,
}

impl io::Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(self.offset, bytes)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
