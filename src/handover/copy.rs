//! Writing that counts only once it has been read back from the medium.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::storage::{DRAFT_SUFFIX, File, Folder};

const PIECE_BYTES: usize = 256 * 1024;
const TAIL_BYTES: u64 = 4096;

/// Recognises the beginning of an append-only file. Records and frames carry random ids, times
/// and checksums, so files that have parted ways do not come to the same tail.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    pub bytes: u64,
    tail: u64,
}

impl Extent {
    /// The extent of a file's first `bytes`.
    pub fn of(file: &File, bytes: u64) -> io::Result<Self> {
        let mut tail = [0; TAIL_BYTES as usize];
        let length = bytes.min(TAIL_BYTES);
        let count = file.read_at(bytes - length, &mut tail[..length as usize])?;
        let tail = xxh3_64(&tail[..count]);
        Ok(Self { bytes, tail })
    }

    pub fn begins(self, file: &File) -> io::Result<bool> {
        Ok(Self::of(file, self.bytes)? == self)
    }

    /// Whether a folder has a file of this name that begins so.
    pub fn is_kept(self, folder: &Folder, name: &str) -> io::Result<bool> {
        folder
            .read(name)?
            .map_or(Ok(false), |file| self.begins(&file))
    }
}

/// Calls `each` with the offset and content of the pieces of a stretch.
pub fn each_piece(
    file: &File,
    stretch: Range<u64>,
    mut each: impl FnMut(u64, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; (stretch.end - stretch.start).min(PIECE_BYTES as u64) as usize];
    for offset in stretch.clone().step_by(PIECE_BYTES) {
        let piece = &mut buffer[..(stretch.end - offset).min(PIECE_BYTES as u64) as usize];
        file.read_exact_at(offset, piece)?;
        each(offset, piece)?;
    }
    Ok(())
}

pub fn hash(file: &File, stretch: Range<u64>) -> io::Result<u128> {
    let mut hasher = Xxh3::new();
    each_piece(file, stretch, |_, piece| {
        hasher.update(piece);
        Ok(())
    })?;
    Ok(hasher.digest128())
}

/// Whether the medium under `copy` holds the first `bytes` of `original`.
pub fn agrees(original: &File, copy: &File, bytes: u64) -> io::Result<bool> {
    copy.uncache()?;
    Ok(copy.size()? >= bytes && hash(copy, 0..bytes)? == hash(original, 0..bytes)?)
}

/// Writes to a file from some offset on, and remembers what it should then hold.
pub struct Checked<'a> {
    folder: &'a Folder,
    name: &'a str,
    file: File,
    stretch: Range<u64>,
    hasher: Xxh3,
}

impl<'a> Checked<'a> {
    pub fn open(folder: &'a Folder, name: &'a str, offset: u64) -> io::Result<Self> {
        Ok(Self {
            folder,
            name,
            file: folder.write(name)?,
            stretch: offset..offset,
            hasher: Xxh3::new(),
        })
    }

    pub fn copy(&mut self, from: &File, stretch: Range<u64>) -> io::Result<()> {
        each_piece(from, stretch, |_, piece| self.write_all(piece))
    }

    /// Ends the file here, syncs it, and reads back what was written.
    pub fn finish(self) -> io::Result<()> {
        if self.file.size()? > self.stretch.end {
            self.file.truncate(self.stretch.end)?;
        }
        self.file.sync()?;
        drop(self.file);
        let written = reopen(self.folder, self.name)?;
        if written.size()? != self.stretch.end
            || hash(&written, self.stretch)? != self.hasher.digest128()
        {
            return Err(written.damaged(NOT_KEPT));
        }
        Ok(())
    }
}

/// Opens a file that was just synced, as another computer would find it: by name, and uncached.
pub fn reopen(folder: &Folder, name: &str) -> io::Result<File> {
    let vanished = || io::Error::other(format!("{}: {NOT_KEPT}", folder.describe(name)));
    let file = folder.read(name)?.ok_or_else(vanished)?;
    file.uncache().map(|()| file)
}

pub const NOT_KEPT: &str =
    "what was written does not read back; the medium is worn out, or smaller than it claims";

impl Write for Checked<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(self.stretch.end, bytes)?;
        self.hasher.update(bytes);
        self.stretch.end += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Replaces a file in one step with what `fill` writes, once that has been read back.
pub fn replace(
    folder: &Folder,
    name: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // No file of the user's has such a name.
    let draft = format!("{name}.haypile{DRAFT_SUFFIX}");
    let write = || {
        let file = Checked::open(folder, &draft, 0)?;
        let mut out = BufWriter::with_capacity(PIECE_BYTES, file);
        fill(&mut out)?;
        out.into_inner()
            .map_err(|error| error.into_error())?
            .finish()
    };
    // On a full stick, the draft's room is needed.
    write().inspect_err(|_| drop(folder.remove(&draft)))?;
    folder.rename(&draft, name)
}

/// Replaces a file with the first `bytes` of another.
pub fn replace_with(folder: &Folder, name: &str, from: &File, bytes: u64) -> io::Result<()> {
    replace(folder, name, |out| {
        each_piece(from, 0..bytes, |_, piece| out.write_all(piece))
    })
}

/// Makes a file the same in `to` as in `from`, if `from` has it.
pub fn mirror(from: &Folder, to: &Folder, name: &str) -> io::Result<()> {
    let original = from.read(name)?;
    original.map_or(Ok(()), |original| mirror_file(&original, to, name))
}

/// Makes a file in `to` the same as one that is open.
pub fn mirror_file(original: &File, to: &Folder, name: &str) -> io::Result<()> {
    let bytes = original.size()?;
    match to.read(name)? {
        Some(copy) if copy.size()? == bytes && agrees(original, &copy, bytes)? => Ok(()),
        _ => replace_with(to, name, original, bytes),
    }
}

/// Mirrors the whole files in a folder.
pub fn mirror_all(from: &Folder, to: &Folder, folder: &str) -> io::Result<()> {
    let mut names = from.list(folder)?;
    names.retain(|name| !name.ends_with(DRAFT_SUFFIX));
    if !names.is_empty() {
        to.create_folder(folder)?;
        // A killed process may have renamed a file there, and not lived to sync the name.
        to.sync_name(&format!("{folder}/"))?;
    }
    let mirror_one = |name| mirror(from, to, &format!("{folder}/{name}"));
    names.iter().try_for_each(mirror_one)
}
