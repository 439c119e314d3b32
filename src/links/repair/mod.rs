//! Rewrites moved addresses in the user's files, and changes no other byte.
//!
//! A [`History`] of events gives the [`Moves`]. Each format has a finder that says which stretches
//! of the text to replace; nothing is parsed and written out again. Repaired RDF is parsed once
//! more, and must be the old graph with the moves made.

mod bibtex;
mod copies;
mod format;
mod html;
mod json;
mod markdown;
mod moves;
mod names;
mod patch;
mod prose;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod turtle;
mod update;
mod xml;

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use url::Url;

pub use self::copies::Copies;
pub use self::format::Format;
pub use self::moves::{History, Moves};
use self::text::{Edit, Text};
pub use self::update::write_update;
use crate::thesaurus::{read_whole, replace_with};

/// How a file is to be read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// What kind of file it is.
    pub format: Format,
    /// Its own address, for relative links.
    pub base: Option<&'a Url>,
    /// Its encoding, if it does not say so itself and is not UTF-8.
    pub encoding: Option<&'static Encoding>,
}

/// One of the user's files.
pub struct Original {
    path: PathBuf,
    metadata: fs::Metadata,
    /// Unpacked.
    bytes: Vec<u8>,
    is_packed: bool,
}

/// What is to change in a file.
pub struct Repair<'a> {
    text: Text<'a>,
    edits: Vec<Edit>,
    repaired: Vec<u8>,
}

impl<'a> Repair<'a> {
    /// Finds what is to change.
    pub fn new(bytes: &'a [u8], reading: Reading<'_>, moves: &Moves) -> Result<Self> {
        let Reading {
            format,
            base,
            encoding,
        } = reading;
        let text = Text::new(bytes, format.declared_encoding(bytes).or(encoding))?;
        let graph = (format == Format::Rdf)
            .then(|| format::graph_hash(bytes, base, Some(moves)))
            .transpose()?;
        let edits = format.edits(&text, base, moves)?;
        let repaired = text.edited(&edits);
        graph.map_or(Ok(()), |expected| {
            format::check_graph(&repaired, base, expected)
        })?;
        Ok(Self {
            text,
            edits,
            repaired,
        })
    }

    /// How many stretches of the file are replaced.
    pub fn changes(&self) -> usize {
        self.edits.iter().filter(|edit| !edit.at.is_empty()).count()
    }

    /// The changes as a unified diff in UTF-8.
    pub fn diff(&self, name: &str) -> String {
        let edits = self.edits.iter().map(|edit| (edit.at.clone(), &edit.text));
        let new = text::splice(self.text.text.as_bytes(), edits);
        let new = String::from_utf8_lossy(&new);
        // Most files have no mark, and need no further copies.
        let [old, new] = [&*self.text.text, &*new].map(|text| match self.text.mark() {
            "" => Cow::Borrowed(text),
            mark => Cow::Owned(format!("{mark}{text}")),
        });
        patch::unified(name, &old, &new)
    }
}

impl Original {
    /// Reads a file, which may be gzipped.
    pub fn read(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), "it is not a plain file");
        let mut bytes = read_whole(File::open(path)?)?;
        let is_packed = bytes.starts_with(b"\x1F\x8B");
        if is_packed {
            bytes = read_whole(MultiGzDecoder::new(&bytes[..])).context("unpacking it")?;
        }
        Ok(Self {
            path: path.to_owned(),
            metadata,
            bytes,
            is_packed,
        })
    }

    /// What it holds.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Keeps a backup, whose name it gives, and then puts the repaired file in place in one step.
    pub fn apply(&self, repair: &Repair<'_>) -> Result<PathBuf> {
        let now = fs::metadata(&self.path)?;
        let stamp = |it: &fs::Metadata| (it.len(), it.modified().ok());
        ensure!(
            stamp(&now) == stamp(&self.metadata),
            "it changed while it was being read"
        );
        ensure!(!now.permissions().readonly(), "it is read-only");
        let backup = self.back_up().context("making a backup")?;
        replace_with(&self.path, |file| {
            if !self.is_packed {
                return Ok(file.write_all(&repair.repaired)?);
            }
            let mut packer = GzEncoder::new(file, flate2::Compression::default());
            packer.write_all(&repair.repaired)?;
            Ok(packer.try_finish()?)
        })?;
        Ok(backup)
    }

    /// Copies the file to `NAME.bak`, or `NAME.2.bak` and so on: no earlier backup is overwritten.
    fn back_up(&self) -> Result<PathBuf> {
        let name = |number: u32| match number {
            1 => self.path.with_added_extension("bak"),
            _ => self.path.with_added_extension(format!("{number}.bak")),
        };
        let backup = (1..)
            .map(name)
            .find(|path| path.symlink_metadata().is_err())
            .unwrap_or_default();
        // The empty file holds the name, and gives the backup the original's permissions.
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(self.metadata.mode())
            .open(&backup)?;
        let copied = replace_with(&backup, |file| {
            Ok(io::copy(&mut File::open(&self.path)?, file).map(drop)?)
        });
        copied.inspect_err(|_| drop(fs::remove_file(&backup)))?;
        Ok(backup)
    }
}
