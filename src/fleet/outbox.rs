//! The letters that a board has written, in a file of bounded size.
//!
//! A letter stays after its receipt until room is needed, so that the successor of a dead board
//! can be given it again.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Content, Letter};
use crate::frontier::Shard;
use crate::pile::{Format, Log, Values};
use crate::storage::Folder;

/// The file's name.
pub const OUTBOX: &str = "outbox";
/// The file's format.
pub const OUTBOX_FORMAT: Format = Format {
    kind: "outbox",
    version: 1,
};
/// Letters are sent before they are durable, so a cut must not let their numbers be used again.
/// One in so many is synced, the first of a run among them, and a run starts well past the last.
const LETTERS_PER_SYNC: u64 = 1 << 20;

/// Opens the file, in a frame of its own.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Head {
    id: u64,
    shard: Shard,
    requests_before: u64,
    /// The last number when the file was rewritten; 0 if it has every letter.
    rewritten_at: u64,
}

#[derive(Serialize, Deserialize)]
enum Entry {
    Head(Head),
    Letter(Letter),
}

/// An outbox.
pub struct Outbox {
    log: Log,
    head: Head,
    last: u64,
    has_posted: bool,
}

/// Reads letters in order.
pub struct Letters(Values);

impl Letters {
    /// The next letter, and the offset of its frame.
    pub fn read(&mut self) -> io::Result<Option<(u64, Letter)>> {
        while let Some((position, entry)) = self.0.read()? {
            if let Entry::Letter(letter) = entry {
                return Ok(Some((position.frame, letter)));
            }
        }
        Ok(None)
    }

    /// Whether damaged frames have been passed over.
    pub fn has_met_damage(&self) -> bool {
        self.0.damaged_bytes() > 0
    }
}

impl Outbox {
    /// Opens a pile's outbox for reading, if it has one.
    pub fn read(folder: &Folder) -> io::Result<Option<Self>> {
        let log = Log::read(folder, OUTBOX, OUTBOX_FORMAT)?;
        log.map(Self::over).transpose()
    }

    /// Opens the outbox that a pile has, for writing.
    pub(super) fn append(folder: &Folder) -> io::Result<Self> {
        Self::over(Log::append(folder, OUTBOX, OUTBOX_FORMAT)?)
    }

    /// Replaces any outbox with an empty one. `requests`: those that the pile has made so far.
    pub(super) fn create(folder: &Folder, shard: Shard, requests: u64) -> io::Result<Self> {
        let head = Head {
            id: fastrand::u64(..),
            shard,
            requests_before: requests,
            rewritten_at: 0,
        };
        let mut outbox = Self::draft(folder, head)?;
        outbox.log.publish(folder, OUTBOX)?;
        Ok(outbox)
    }

    fn draft(folder: &Folder, head: Head) -> io::Result<Self> {
        let mut log = Log::draft(folder, OUTBOX, OUTBOX_FORMAT)?;
        log.push(&Entry::Head(head))?;
        log.seal()?;
        Ok(Self {
            log,
            head,
            last: head.rewritten_at,
            has_posted: false,
        })
    }

    fn over(log: Log) -> io::Result<Self> {
        let Some((_, Entry::Head(head))) = log.values(0).read()? else {
            let complaint = "the outbox is damaged at its start";
            return Err(io::Error::new(io::ErrorKind::InvalidData, complaint));
        };
        let mut letters = Letters(log.values(log.last_frame().unwrap_or(0)));
        let mut last = head.rewritten_at;
        while let Some((_, letter)) = letters.read()? {
            last = last.max(letter.number);
        }
        Ok(Self {
            log,
            head,
            last,
            has_posted: false,
        })
    }

    /// Tells this outbox, and so its numbers, from every other.
    pub fn id(&self) -> u64 {
        self.head.id
    }

    /// The shard of the board that writes it.
    pub fn shard(&self) -> Shard {
        self.head.shard
    }

    /// The number of the last letter; 0 before the first.
    pub fn last(&self) -> u64 {
        self.last
    }

    /// The requests that the pile had made, or had merged, before it became this shard.
    pub(super) fn requests_before(&self) -> u64 {
        self.head.requests_before
    }

    /// Changes whenever letters are removed, and is 0 until then.
    pub(super) fn edition(&self) -> u64 {
        self.head.rewritten_at
    }

    pub(super) fn size_bytes(&self) -> u64 {
        self.log.end()
    }

    /// Adds a letter. Numbers also rise with the `date`, in case the card is restored from a backup.
    pub(super) fn post(
        &mut self,
        to: Option<u16>,
        worth: u8,
        content: Content,
        date: u64,
    ) -> io::Result<()> {
        self.last = match std::mem::replace(&mut self.has_posted, true) {
            true => self.last + 1,
            false => (self.last / LETTERS_PER_SYNC + 2).max(date) * LETTERS_PER_SYNC,
        };
        let number = self.last;
        self.log.write(&Entry::Letter(Letter {
            number,
            to,
            worth,
            content,
        }))?;
        if number.is_multiple_of(LETTERS_PER_SYNC) {
            self.log.sync()?;
        }
        Ok(())
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        self.log.sync()
    }

    /// The letters from the frame at this offset; 0 for all.
    pub fn letters(&mut self, frame: u64) -> io::Result<Letters> {
        self.log.seal()?;
        Ok(Letters(self.log.values(frame)))
    }

    /// The offset of a frame shortly before the letters that follow this number.
    pub fn frame_before(&mut self, number: u64) -> io::Result<u64> {
        let (mut frame, mut low, mut high) = (0, 0, self.log.end());
        while high - low > 4096 {
            let middle = low.midpoint(high);
            match self.letters(middle)?.read()? {
                Some((found, letter)) if letter.number <= number => (frame, low) = (found, middle),
                _ => high = middle,
            }
        }
        Ok(frame)
    }

    /// Rewrites the file at about `bytes`: without the letters that are delivered and, if that is
    /// not enough, without the links of least worth. Gives the number of those.
    pub(super) fn shrink(
        &mut self,
        folder: &Folder,
        bytes: u64,
        is_delivered: impl Fn(&Letter) -> bool,
    ) -> io::Result<u64> {
        let (mut letters, mut all, mut by_worth) = (self.letters(0)?, 0, [0u64; 256]);
        while let Some((_, letter)) = letters.read()? {
            all += letter.bytes() as u64;
            if !is_delivered(&letter) {
                by_worth[usize::from(letter.worth)] += letter.bytes() as u64;
            }
        }
        // From here on, the room that is granted to each worth, counted before packing.
        let mut room = (all as f64 * bytes as f64 / self.size_bytes() as f64) as u64;
        for granted in by_worth.iter_mut().rev() {
            *granted = room.min(*granted);
            room -= *granted;
        }
        let head = Head {
            rewritten_at: self.last,
            ..self.head
        };
        let (mut next, mut letters, mut dropped) =
            (Self::draft(folder, head)?, self.letters(0)?, 0);
        while let Some((_, letter)) = letters.read()? {
            if is_delivered(&letter) {
                continue;
            }
            let granted = &mut by_worth[usize::from(letter.worth)];
            if *granted > 0 || matches!(letter.content, Content::Piece(_)) {
                *granted = granted.saturating_sub(letter.bytes() as u64);
                next.log.write(&Entry::Letter(letter))?;
            } else {
                dropped += 1;
            }
        }
        next.log.publish(folder, OUTBOX)?;
        *self = next;
        Ok(dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::Disk;

    fn filled(folder: &Folder, count: u64) -> Outbox {
        let mut outbox = Outbox::create(folder, "1/2".parse().unwrap(), 0).unwrap();
        for at in 0..count {
            let content = Content::sample(at);
            outbox.post(Some(2), at as u8, content, 0).unwrap();
        }
        outbox
    }

    fn from(outbox: &mut Outbox, frame: u64) -> Vec<Letter> {
        let mut letters = outbox.letters(frame).unwrap();
        std::iter::from_fn(|| Some(letters.read().unwrap()?.1)).collect()
    }

    #[test]
    fn numbers_that_a_cut_has_lost_are_not_used_again() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(Disk::new(scratch.path()));
        let lost = filled(&folder, 50).last();
        let mut outbox = Outbox::append(&folder).unwrap();
        assert!(outbox.last() < lost);
        outbox.post(None, 0, Content::sample(0), 0).unwrap();
        assert!(outbox.last() > lost);
    }

    #[test]
    fn a_number_is_found_without_reading_from_the_start() {
        let scratch = tempfile::tempdir().unwrap();
        let mut outbox = filled(&Folder::new(Disk::new(scratch.path())), 5000);
        for rest in [0, 1, 700, 2500, 4999, 5000] {
            let number = outbox.last() - rest;
            let frame = outbox.frame_before(number).unwrap();
            let read = from(&mut outbox, frame);
            let later = read.iter().filter(|letter| letter.number > number);
            assert_eq!(later.count() as u64, rest);
            assert!(read.len() as u64 <= rest + 1000);
        }
    }

    #[test]
    fn delivered_letters_make_room_first_and_then_the_least_promising() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(Disk::new(scratch.path()));
        let mut outbox = filled(&folder, 5120);
        outbox.sync().unwrap();
        let (last, bytes) = (outbox.last(), outbox.size_bytes());
        let is_delivered = |letter: &Letter| letter.number <= last - 2560;
        assert_eq!(outbox.shrink(&folder, bytes, is_delivered).unwrap(), 0);
        assert_eq!(from(&mut outbox, 0).len(), 2560);

        let dropped = outbox.shrink(&folder, bytes / 8, is_delivered).unwrap();
        let kept = from(&mut Outbox::read(&folder).unwrap().unwrap(), 0);
        assert_eq!(kept.len() as u64 + dropped, 2560);
        assert!(kept.iter().all(|letter| letter.worth > 180) && kept.len() > 500);
        assert!(outbox.size_bytes() < bytes / 7 && outbox.last() == last);
    }
}
