//! Letters that `sync` or `merge` has brought, a parcel to a file, until the crawler takes them.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Card, Content, Receipt, unless_damaged};
use crate::frontier::Shard;
use crate::pile::{Format, Log, Values};
use crate::storage::{DRAFT_SUFFIX, Folder};

/// The folder's name.
pub const INBOX: &str = "inbox";
const FORMAT: Format = Format {
    kind: "parcel",
    version: 1,
};

/// Says that a parcel has all of one outbox's letters for one board, within a range of numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Postmark {
    /// The board that it is for.
    pub to: Shard,
    /// The board that it is from.
    pub from: u16,
    /// That board's outbox.
    pub outbox: u64,
    /// The number before the range.
    pub after: u64,
    /// The last number of the range.
    pub last: u64,
    /// The sender's receipt and card, unless it has a successor.
    pub news: Option<(Receipt, Card)>,
}

/// Opens a parcel. One without a postmark has links for any board, and earns no receipt.
pub type Cover = Option<Postmark>;

/// A parcel that is being read.
pub struct Parcel {
    /// Its file within the pile.
    pub name: String,
    /// Where it is from.
    pub cover: Cover,
    contents: Values,
}

impl Parcel {
    /// The files of a pile's parcels. Those from one outbox are in order.
    pub fn names(folder: &Folder) -> io::Result<Vec<String>> {
        let names = folder.list(INBOX)?.into_iter();
        let whole = names.filter(|name| !name.ends_with(DRAFT_SUFFIX) && !name.starts_with('.'));
        Ok(whole.map(|name| format!("{INBOX}/{name}")).collect())
    }

    /// The file for a parcel of an outbox's letters up to `last`.
    pub fn name(outbox: u64, last: u64, has_postmark: bool) -> String {
        let kind = if has_postmark { "letters" } else { "links" };
        // A parcel that the crawler is taking must not be replaced.
        let tag = if has_postmark { fastrand::u32(..) } else { 0 };
        format!("{INBOX}/{kind}-{outbox:016x}-{last:016x}-{tag:08x}")
    }

    /// Opens a parcel; `None` if it is gone or damaged.
    pub fn open(folder: &Folder, name: &str) -> io::Result<Option<Self>> {
        let read = || {
            let Some(log) = Log::read(folder, name, FORMAT)? else {
                return Ok(None);
            };
            if log.damaged_bytes()? > 0 {
                return Ok(None);
            }
            let (name, mut contents) = (name.to_owned(), log.values(0));
            let cover = contents.read()?.map(|(_, cover)| cover);
            Ok(cover.map(|cover| Self {
                name,
                cover,
                contents,
            }))
        };
        unless_damaged(read())
    }

    /// The next letter's content.
    pub fn read(&mut self) -> io::Result<Option<Content>> {
        Ok(self.contents.read()?.map(|(_, content)| content))
    }

    /// Durably writes a parcel of what `next` gives, and counts its links. One that would say
    /// nothing is not written.
    pub fn write(
        folder: &Folder,
        name: &str,
        cover: &Cover,
        mut next: impl FnMut() -> io::Result<Option<Content>>,
    ) -> io::Result<u64> {
        let (mut content, mut links) = (next()?, 0);
        if content.is_none() && cover.is_none() {
            return Ok(0);
        }
        folder.create_folder(INBOX)?;
        let mut log = Log::draft(folder, name, FORMAT)?;
        log.push(cover)?;
        while let Some(written) = content {
            links += u64::from(matches!(written, Content::Link(_)));
            log.write(&written)?;
            content = next()?;
        }
        log.publish(folder, name).map(|()| links)
    }
}
