//! What became of an example, in a file that every board has.
//!
//! Only the board that owns an example's host fetches it. The others get the reply by letter, so
//! all compile the same ontology from the same bytes, whatever the page says later.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::letter::Piece;
use super::unless_damaged;
use crate::pile::{Format, Log, UrlKey, Values};
use crate::storage::{DRAFT_SUFFIX, Folder, Spool};

/// The folder's name.
pub const LESSONS: &str = "lessons";
const FORMAT: Format = Format {
    kind: "lesson",
    version: 1,
};
const PIECE_BYTES: u64 = 8 * 1024;

/// Opens a lesson's file; a page's body follows in parts.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Lesson {
    /// The example could not be had. This alone gives way to a later lesson.
    Failed,
    /// It leads to this URL.
    Redirect(String),
    /// It is a page.
    Page {
        /// The page's title.
        title: String,
        /// The reply's head.
        head: Vec<u8>,
    },
}

fn name(example: UrlKey) -> String {
    format!("{LESSONS}/{:016x}", example.0)
}

impl Lesson {
    fn open(folder: &Folder, name: &str) -> io::Result<Option<(Self, Values)>> {
        let Some(log) = Log::read(folder, name, FORMAT)? else {
            return Ok(None);
        };
        let mut values = log.values(0);
        let lesson = values.read()?.map(|(_, lesson)| lesson);
        let is_sound = log.damaged_bytes()? == 0;
        Ok(lesson.filter(|_| is_sound).map(|lesson| (lesson, values)))
    }

    /// The lesson in a file; `None` if that is missing or damaged.
    pub fn in_file(folder: &Folder, name: &str) -> io::Result<Option<Self>> {
        Ok(unless_damaged(Self::open(folder, name))?.map(|(lesson, _)| lesson))
    }

    /// The files of a pile's lessons.
    pub fn names(folder: &Folder) -> io::Result<Vec<String>> {
        let names = folder.list(LESSONS)?.into_iter();
        let whole = names.filter(|name| !name.contains('.'));
        Ok(whole.map(|name| format!("{LESSONS}/{name}")).collect())
    }

    /// Whether a lesson that a pile has, if any, stays when another comes.
    pub fn is_final(known: Option<&Self>) -> bool {
        known.is_some_and(|known| *known != Self::Failed)
    }

    /// An example's lesson, if it has come.
    pub fn read(folder: &Folder, example: UrlKey) -> io::Result<Option<Self>> {
        Self::in_file(folder, &name(example))
    }

    /// Writes out the body of an example's page.
    pub fn read_body(folder: &Folder, example: UrlKey, body: &mut impl Write) -> io::Result<()> {
        if let Some((_, mut parts)) = Self::open(folder, &name(example))? {
            while let Some((_, part)) = parts.read::<&[u8]>()? {
                body.write_all(part)?;
            }
        }
        Ok(())
    }

    /// Durably makes this an example's lesson.
    pub fn save(&self, folder: &Folder, example: UrlKey, body: Option<&Spool>) -> io::Result<()> {
        folder.create_folder(LESSONS)?;
        let mut log = Log::draft(folder, &name(example), FORMAT)?;
        log.write(self)?;
        body.map_or(Ok(()), |body| body.each_piece(|part| log.write(&part)))?;
        log.publish(folder, &name(example))
    }
}

/// Calls `each` with the pieces of an example's lesson.
pub(super) fn cut(
    folder: &Folder,
    example: UrlKey,
    mut each: impl FnMut(Piece) -> io::Result<()>,
) -> io::Result<()> {
    let Some(file) = folder.read(&name(example))? else {
        return Ok(());
    };
    let size = file.size()?;
    for offset in (0..size).step_by(PIECE_BYTES as usize) {
        let mut bytes = vec![0; PIECE_BYTES.min(size - offset) as usize];
        file.read_exact_at(offset, &mut bytes)?;
        each(Piece {
            example,
            offset,
            bytes,
            is_last: offset + PIECE_BYTES >= size,
        })?;
    }
    Ok(())
}

impl Piece {
    /// Durably adds the piece to its lesson. Says whether that has made a new lesson whole.
    pub fn keep(&self, folder: &Folder) -> io::Result<bool> {
        let name = name(self.example);
        let draft = format!("{name}{DRAFT_SUFFIX}");
        let present = folder.read(&draft)?.map_or(Ok(0), |file| file.size())?;
        let is_wanted = match self.offset {
            0 => !Lesson::is_final(Lesson::in_file(folder, &name)?.as_ref()),
            offset => offset <= present,
        };
        if !is_wanted {
            return Ok(false);
        }
        folder.create_folder(LESSONS)?;
        let file = folder.write(&draft)?;
        file.write_at(self.offset, &self.bytes)?;
        if self.is_last {
            file.truncate(self.offset + self.bytes.len() as u64)?;
            folder.publish(&name, &file)?;
        } else {
            file.sync()?;
            folder.sync_name(&draft)?;
        }
        Ok(self.is_last)
    }
}
