//! The process's one compressor, whose tables are too large to have twice.

use std::cell::RefCell;
use std::io::{self, Write};

use flate2::{Compress, Compression, FlushCompress, Status};

const CHUNK_BYTES: usize = 32 * 1024;

thread_local! {
    static STATE: RefCell<(Compress, Vec<u8>)> = RefCell::new((
        Compress::new(QUICK, false),
        Vec::with_capacity(CHUNK_BYTES),
    ));
}

/// Most of the saving of the higher levels, for a third of their time.
const QUICK: Compression = Compression::new(3);

/// Writes to `out`, as one raw deflate stream, all that `fill` writes.
pub fn deflate(
    out: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    STATE.with_borrow_mut(|(compress, chunk)| {
        compress.reset();
        let mut stream = Stream {
            compress,
            chunk,
            out,
        };
        fill(&mut stream)?;
        while stream.step(&[], FlushCompress::Finish)?.1 != Status::StreamEnd {}
        Ok(())
    })
}

/// The same without compression, for a `fill` that writes `length` bytes. That spares clearing the
/// compressor's tables, which costs more than all the rest.
pub fn store(
    length: u64,
    out: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut blocks = StoredBlocks {
        out,
        left: length,
        left_in_block: 0,
    };
    fill(&mut blocks)?;
    assert!(length > 0 && blocks.left == 0, "the length was wrong");
    Ok(())
}

/// RFC 1951 section 3.2.4.
struct StoredBlocks<'a> {
    out: &'a mut dyn Write,
    left: u64,
    left_in_block: u16,
}

impl Write for StoredBlocks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.left_in_block == 0 && self.left > 0 {
            let length = u16::try_from(self.left).unwrap_or(u16::MAX);
            let (is_last, [low, high]) = (self.left == u64::from(length), length.to_le_bytes());
            self.out
                .write_all(&[is_last.into(), low, high, !low, !high])?;
            self.left_in_block = length;
        }
        let taken = bytes.len().min(self.left_in_block.into());
        self.out.write_all(&bytes[..taken])?;
        self.left_in_block -= taken as u16;
        self.left -= taken as u64;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Stream<'a> {
    compress: &'a mut Compress,
    chunk: &'a mut Vec<u8>,
    out: &'a mut dyn Write,
}

impl Stream<'_> {
    fn step(&mut self, bytes: &[u8], flush: FlushCompress) -> io::Result<(usize, Status)> {
        let before = self.compress.total_in();
        self.chunk.clear();
        let status = self.compress.compress_vec(bytes, self.chunk, flush)?;
        self.out.write_all(self.chunk)?;
        Ok(((self.compress.total_in() - before) as usize, status))
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut taken = 0;
        while taken < bytes.len() {
            taken += self.step(&bytes[taken..], FlushCompress::None)?.0;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn stored_blocks_inflate_at_every_boundary() {
        for length in [1, 65_534, 65_535, 65_536, 131_070, 200_000] {
            let bytes: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            let (mut stored, mut back) = (Vec::new(), Vec::new());
            let fill =
                |out: &mut dyn Write| bytes.chunks(7000).try_for_each(|it| out.write_all(it));
            store(length, &mut stored, fill).unwrap();
            let mut decoder = flate2::bufread::DeflateDecoder::new(&stored[..]);
            decoder.read_to_end(&mut back).unwrap();
            assert!(back == bytes && decoder.into_inner().is_empty(), "{length}");
        }
    }
}
