//! An append-only file of `postcard` values, in frames that are either whole or ignored.
//!
//! A frame is a mark, the packed and unpacked lengths, a CRC-32, and deflated values. The CRC
//! covers the frame's offset too, so that stale bytes from elsewhere never pass as a frame.

use std::io;

use flate2::{Decompress, FlushDecompress};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::deflate::deflate;
use super::format::Format;
use crate::storage::{File, Folder};

const MARK: [u8; 4] = *b"\xF7hay";
const HEAD_BYTES: usize = 16;
/// No frame unpacks to more, so a damaged length cannot exhaust memory.
pub const MAX_FRAME_BYTES: usize = 1 << 21;
/// The size at which pending values are worth a frame.
const FULL_FRAME_BYTES: usize = 32 * 1024;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The frame's offset in the file.
    pub frame: u64,
    /// The value's offset in the unpacked frame.
    pub within: u32,
}

/// An open log.
pub struct Log {
    file: File,
    start: u64,
    last_frame: Option<u64>,
    end: u64,
    pending: Vec<u8>,
    is_synced: bool,
}

impl Log {
    /// Opens a log for reading, if it exists. Frames that are added later are not seen.
    pub fn read(folder: &Folder, name: &str, format: Format) -> io::Result<Option<Self>> {
        let file = folder.read(name)?;
        file.map(|file| Self::over(file, format)).transpose()
    }

    /// Opens a log for appending. A missing one is created, and a torn last frame is cut off.
    pub fn append(folder: &Folder, name: &str, format: Format) -> io::Result<Self> {
        if folder.read(name)?.is_none() {
            folder.replace(name, format.header().as_bytes())?;
        }
        let log = Self::over(folder.write(name)?, format)?;
        if log.file.size()? > log.end {
            log.file.truncate(log.end)?;
        }
        // A killed process may have left whole frames, or the name itself, only in the page cache.
        log.file.sync()?;
        folder.sync_name(name)?;
        Ok(log)
    }

    /// An empty log that takes the place of `name` at [`Log::publish`].
    pub fn draft(folder: &Folder, name: &str, format: Format) -> io::Result<Self> {
        let file = folder.draft(name)?;
        file.write_at(0, format.header().as_bytes())?;
        Self::over(file, format)
    }

    /// Puts a draft in the place of `name`; it can still be appended to.
    pub fn publish(&mut self, folder: &Folder, name: &str) -> io::Result<()> {
        self.seal()?;
        folder.publish(name, &self.file)?;
        self.is_synced = true;
        Ok(())
    }

    fn over(file: File, format: Format) -> io::Result<Self> {
        let start = format.check(&file)?;
        let (mut last_frame, mut end) = (None, start);
        let mut before = file.size()?;
        let mut frame = Frame::default();
        while let Some(offset) = file.find_last(&MARK, before)? {
            if frame.load(&file, offset)? {
                (last_frame, end) = (Some(offset), frame.end);
                break;
            }
            before = offset;
        }
        Ok(Self {
            file,
            start,
            last_frame,
            end,
            pending: Vec::new(),
            is_synced: true,
        })
    }

    /// The offset of the last whole frame.
    pub fn last_frame(&self) -> Option<u64> {
        self.last_frame
    }

    /// The offset after the last whole frame.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Adds a value to the frame being filled.
    pub fn push(&mut self, value: &impl Serialize) -> io::Result<Position> {
        let position = Position {
            frame: self.end,
            within: self.pending.len() as u32,
        };
        postcard::to_io(value, &mut self.pending).map_err(io::Error::other)?;
        Ok(position)
    }

    /// Adds a value, and writes the frame if it is full.
    pub fn write(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.push(value)?;
        if self.is_full() { self.seal() } else { Ok(()) }
    }

    /// Whether the frame being filled is large enough to be written.
    pub fn is_full(&self) -> bool {
        self.pending.len() >= FULL_FRAME_BYTES
    }

    /// Writes the frame being filled.
    pub fn seal(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        if self.pending.len() > MAX_FRAME_BYTES {
            return Err(self.file.damaged("an entry is too large to write"));
        }
        let mut frame = Vec::with_capacity(HEAD_BYTES + self.pending.len());
        frame.resize(HEAD_BYTES, 0);
        deflate(&mut frame, |out| out.write_all(&self.pending))?;
        let (head, packed) = frame.split_at_mut(HEAD_BYTES);
        head[..4].copy_from_slice(&MARK);
        head[4..8].copy_from_slice(&(packed.len() as u32).to_le_bytes());
        head[8..12].copy_from_slice(&(self.pending.len() as u32).to_le_bytes());
        let checksum = checksum(self.end, &head[4..12], packed);
        head[12..].copy_from_slice(&checksum.to_le_bytes());
        self.file.write_at(self.end, &frame)?;
        self.last_frame = Some(self.end);
        self.end += frame.len() as u64;
        self.pending.clear();
        self.is_synced = false;
        Ok(())
    }

    /// Makes every value so far durable.
    pub fn sync(&mut self) -> io::Result<()> {
        self.seal()?;
        if !self.is_synced {
            self.file.sync()?;
            self.is_synced = true;
        }
        Ok(())
    }

    /// The value at `position`, written or pending; `None` if its frame is damaged.
    /// `cache` spares unpacking a frame twice in a row.
    pub fn get<T: DeserializeOwned>(
        &self,
        position: Position,
        cache: &mut Frame,
    ) -> io::Result<Option<T>> {
        let values = if position.frame == self.end {
            &self.pending
        } else if cache.holds(position.frame) || cache.load(&self.file, position.frame)? {
            &cache.values
        } else {
            return Ok(None);
        };
        let bytes = values.get(position.within as usize..);
        Ok(bytes.and_then(|bytes| postcard::from_bytes(bytes).ok()))
    }

    /// How many of the file's bytes are in no whole frame, a torn tail included.
    pub fn damaged_bytes(&self) -> io::Result<u64> {
        Ok(self.each_frame(|_| Ok(()))? + self.file.size()?.saturating_sub(self.end))
    }

    /// Calls `each` with the values of every whole frame, and counts the bytes between frames.
    pub fn each_frame(&self, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<u64> {
        let mut values = self.values(0);
        while values.read::<u8>()?.is_some() {
            each(&values.frame.values)?;
            values.within = values.frame.values.len();
        }
        Ok(values.damaged_bytes)
    }

    /// Adds the whole frames of another log whose values are sound.
    pub fn salvage(&mut self, damaged: &Self, is_sound: fn(&[u8]) -> bool) -> io::Result<()> {
        let copy = |values: &[u8]| {
            if is_sound(values) {
                self.pending.extend_from_slice(values);
            }
            self.seal()
        };
        damaged.each_frame(copy).map(drop)
    }

    /// Replaces a file with a log of one value.
    pub fn save(
        folder: &Folder,
        name: &str,
        format: Format,
        value: &impl Serialize,
    ) -> io::Result<()> {
        let mut log = Self::draft(folder, name, format)?;
        log.push(value)?;
        log.publish(folder, name)
    }

    /// The value that [`Log::save`] wrote; the default if the file is missing.
    pub fn load<T: DeserializeOwned + Default>(
        folder: &Folder,
        name: &str,
        format: Format,
    ) -> io::Result<T> {
        let Some(log) = Self::read(folder, name, format)? else {
            return Ok(T::default());
        };
        let value = log.values(0).read()?.map(|(_, value)| value);
        value.ok_or_else(|| log.file.damaged("damaged; run `haypile verify --repair`"))
    }

    /// Reads the frames that are written now, from the one at `offset` (0 for all).
    pub fn values(&self, offset: u64) -> Values {
        Values {
            file: self.file.clone(),
            next_frame: offset.max(self.start),
            end: self.end,
            frame: Frame::default(),
            within: 0,
            damaged_bytes: 0,
        }
    }
}

fn checksum(offset: u64, lengths: &[u8], packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&offset.to_le_bytes());
    hasher.update(lengths);
    hasher.update(packed);
    hasher.finalize()
}

/// One unpacked frame.
#[derive(Default)]
pub struct Frame {
    offset: u64,
    end: u64,
    values: Vec<u8>,
}

impl Frame {
    fn holds(&self, offset: u64) -> bool {
        self.offset == offset && !self.values.is_empty()
    }

    /// Whether there is a whole frame at `offset`.
    fn load(&mut self, file: &File, offset: u64) -> io::Result<bool> {
        self.values.clear();
        let mut head = [0; HEAD_BYTES];
        if file.read_at(offset, &mut head)? < HEAD_BYTES || head[..4] != MARK {
            return Ok(false);
        }
        let field = |at: usize| u32::from_le_bytes(head.as_chunks().0[at]);
        let (packed_bytes, unpacked_bytes) = (field(1) as usize, field(2) as usize);
        if unpacked_bytes > MAX_FRAME_BYTES || packed_bytes > unpacked_bytes * 2 + 64 {
            return Ok(false);
        }
        let mut packed = vec![0; packed_bytes];
        if file.read_at(offset + HEAD_BYTES as u64, &mut packed)? < packed_bytes
            || checksum(offset, &head[4..12], &packed) != field(3)
        {
            return Ok(false);
        }
        self.values.reserve_exact(unpacked_bytes);
        let unpacked = Decompress::new(false)
            .decompress_vec(&packed, &mut self.values, FlushDecompress::Finish)
            .is_ok_and(|_| self.values.len() == unpacked_bytes);
        if !unpacked {
            self.values.clear();
        }
        (self.offset, self.end) = (offset, offset + (HEAD_BYTES + packed_bytes) as u64);
        Ok(unpacked)
    }
}

/// Reads a log's values in order, passing over damaged frames.
pub struct Values {
    file: File,
    next_frame: u64,
    end: u64,
    frame: Frame,
    within: usize,
    damaged_bytes: u64,
}

impl Values {
    /// The next value, which may borrow from the reader.
    pub fn read<'a, T: Deserialize<'a>>(&'a mut self) -> io::Result<Option<(Position, T)>> {
        while self.within >= self.frame.values.len() {
            if self.next_frame >= self.end {
                return Ok(None);
            }
            self.within = 0;
            if self.frame.load(&self.file, self.next_frame)? {
                self.next_frame = self.frame.end;
            } else {
                let next = self.file.find(&MARK, self.next_frame + 1)?;
                let next = next.unwrap_or(self.end).min(self.end);
                self.damaged_bytes += next - self.next_frame;
                self.next_frame = next;
            }
        }
        let position = Position {
            frame: self.frame.offset,
            within: self.within as u32,
        };
        let (value, rest) = postcard::take_from_bytes(&self.frame.values[self.within..])
            .map_err(|error| self.file.damaged(format!("unreadable entry: {error}")))?;
        self.within = self.frame.values.len() - rest.len();
        Ok(Some((position, value)))
    }

    /// How many bytes have been passed over.
    pub fn damaged_bytes(&self) -> u64 {
        self.damaged_bytes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::storage::Disk;

    const FORMAT: Format = Format {
        kind: "test",
        version: 1,
    };

    fn ten_frames(folder: &Folder) -> Vec<u64> {
        let mut log = Log::append(folder, "log", FORMAT).unwrap();
        let mut write = |number: u32| {
            log.push(&number).unwrap();
            log.seal().unwrap();
            log.end()
        };
        (0..10).map(&mut write).collect()
    }

    fn numbers(log: &Log) -> Vec<u32> {
        let mut values = log.values(0);
        std::iter::from_fn(|| values.read().unwrap().map(|(_, number)| number)).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn appending_after_a_torn_tail_keeps_every_whole_frame(cut in 15u64..200, zeros in 0usize..5000) {
            let scratch = tempfile::tempdir().unwrap();
            let folder = Folder::new(Disk::new(scratch.path()));
            let ends = ten_frames(&folder);
            let file = folder.write("log").unwrap();
            let whole = folder.read_all("log").unwrap().unwrap();
            file.truncate(cut).unwrap();
            file.write_at(cut, &vec![0; zeros]).unwrap();
            let torn = folder.read_all("log").unwrap().unwrap();

            let mut log = Log::append(&folder, "log", FORMAT).unwrap();
            log.push(&99u32).unwrap();
            log.sync().unwrap();
            let kept = ends.iter().filter(|&&end| torn.starts_with(&whole[..end as usize])).count();
            prop_assert_eq!(numbers(&log), (0..kept as u32).chain([99]).collect::<Vec<_>>());
        }

        #[test]
        fn a_flipped_byte_costs_only_its_frame(offset in 15u64..200) {
            let scratch = tempfile::tempdir().unwrap();
            let folder = Folder::new(Disk::new(scratch.path()));
            let ends = ten_frames(&folder);
            let byte = folder.read_all("log").unwrap().unwrap()[offset as usize];
            folder.write("log").unwrap().write_at(offset, &[!byte]).unwrap();

            let log = Log::read(&folder, "log", FORMAT).unwrap().unwrap();
            let lost = ends.iter().filter(|&&end| end <= offset).count() as u32;
            prop_assert_eq!(numbers(&log), (0..10).filter(|&n| n != lost).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(Disk::new(scratch.path()));
        folder.replace("log", b"haypile test 2\n").unwrap();
        let error = Log::append(&folder, "log", FORMAT).err().unwrap();
        assert!(error.to_string().contains("format 2"), "{error}");
    }
}
