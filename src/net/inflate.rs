//! Undoes a body's content coding (RFC 9110 section 8.4.1).

use std::io::{self, BufRead, Cursor, ErrorKind, Read};

use flate2::bufread::GzDecoder;
use flate2::read::{DeflateDecoder, ZlibDecoder};

use super::Head;

const WINDOW_BYTES: usize = 8 * 1024;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Decodes one body at a time, reusing its tables.
pub struct Inflater {
    gzip: GzDecoder<Window>,
}

impl Default for Inflater {
    fn default() -> Self {
        Self::new()
    }
}

impl Inflater {
    /// Allocates all that gzip needs.
    pub fn new() -> Self {
        let window = Window {
            bytes: Vec::with_capacity(WINDOW_BYTES),
            ..Window::default()
        };
        Self {
            gzip: GzDecoder::new(window),
        }
    }

    /// Reads `body` as `head` says it is coded: gzip, deflate (wrapped or raw), or not at all.
    ///
    /// The reader gives all that it can before an error, whose kind is `UnexpectedEof` for a
    /// cut-off stream, `FileTooLarge` past `limit_bytes`, `InvalidData` for a corrupt stream and
    /// `Unsupported` for another coding.
    pub fn decode<'a, R: Read + 'a>(
        &'a mut self,
        head: &Head,
        body: R,
        limit_bytes: u64,
    ) -> impl Read + use<'a, R> {
        let mut codings = head.list("content-encoding").filter(|it| !is_identity(it));
        let coding = codings.next().map(|coding| {
            let is = |name: &str| coding.eq_ignore_ascii_case(name.as_bytes());
            (is("gzip") || is("x-gzip"), is("deflate"))
        });
        let source = match (coding, codings.next()) {
            (None, _) => Source::Plain(body),
            (Some((true, _)), None) => {
                self.gzip.get_mut().clear();
                Source::Gzip(Gzip {
                    decoder: &mut self.gzip,
                    body,
                    members: 0,
                    is_inside_member: false,
                })
            }
            (Some((_, true)), None) => deflate(body).map_or_else(
                |error| Source::Failed(error.kind(), "the body cannot be read"),
                Source::Deflate,
            ),
            _ => Source::Failed(
                ErrorKind::Unsupported,
                "the Content-Encoding is neither gzip nor deflate",
            ),
        };
        Decoded {
            source,
            bytes_left: limit_bytes,
        }
    }
}

/// Misconfigured servers put "none" or a character set here, and browsers ignore it.
fn is_identity(coding: &[u8]) -> bool {
    coding.eq_ignore_ascii_case(b"identity")
        || coding.eq_ignore_ascii_case(b"none")
        || encoding_rs::Encoding::for_label(coding).is_some()
}

/// We never ask for deflate, so its rare bodies get a decoder of their own.
fn deflate<'a>(mut body: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    body.by_ref().take(2).read_to_end(&mut start)?;
    // RFC 1950 section 2.2: method 8, and the two bytes make a multiple of 31.
    let is_wrapped = matches!(start[..], [method, flags]
        if method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31));
    Ok(match (start.is_empty(), is_wrapped) {
        (true, _) => Box::new(io::empty()),
        (_, true) => Box::new(ZlibDecoder::new(Cursor::new(start).chain(body))),
        (_, false) => Box::new(DeflateDecoder::new(Cursor::new(start).chain(body))),
    })
}

enum Source<'a, R> {
    Plain(R),
    Gzip(Gzip<'a, R>),
    Deflate(Box<dyn Read + 'a>),
    Failed(ErrorKind, &'static str),
}

struct Decoded<'a, R> {
    source: Source<'a, R>,
    bytes_left: u64,
}

impl<R: Read> Read for Decoded<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if into.is_empty() {
            return Ok(0);
        }
        // At the limit, one more byte tells a body that is too long from one that just fits.
        let wanted = self.bytes_left.clamp(1, into.len() as u64) as usize;
        let into = &mut into[..wanted];
        let result = match &mut self.source {
            Source::Plain(body) => body.read(into),
            Source::Gzip(gzip) => gzip.read(into),
            Source::Deflate(decoder) => decoder.read(into),
            Source::Failed(kind, why) => return Err(io::Error::new(*kind, *why)),
        };
        let (kind, why) = match result {
            Ok(count) if count as u64 <= self.bytes_left => {
                self.bytes_left -= count as u64;
                return Ok(count);
            }
            Ok(_) => (
                ErrorKind::FileTooLarge,
                "it unpacks to more than the size limit",
            ),
            Err(error) => match error.kind() {
                ErrorKind::UnexpectedEof => (error.kind(), "the compressed body is cut off"),
                ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                    (ErrorKind::InvalidData, "the compressed body is corrupt")
                }
                _ => return Err(error),
            },
        };
        self.source = Source::Failed(kind, why);
        Err(io::Error::new(kind, why))
    }
}

struct Gzip<'a, R> {
    decoder: &'a mut GzDecoder<Window>,
    body: R,
    members: u64,
    is_inside_member: bool,
}

impl<R: Read> Read for Gzip<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            if !self.is_inside_member && !self.begin_member()? {
                return Ok(0);
            }
            match self.decoder.read(into) {
                Ok(0) => self.is_inside_member = false,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.decoder.get_mut().refill(&mut self.body)?;
                }
                result => return result,
            }
        }
    }
}

impl<R: Read> Gzip<'_, R> {
    /// Members can follow each other (RFC 1952 section 2.2). Other bytes after one are ignored.
    fn begin_member(&mut self) -> io::Result<bool> {
        let window = self.decoder.get_mut();
        if window.unread().len() < GZIP_MAGIC.len() {
            window.refill(&mut self.body)?;
        }
        let next = window.unread();
        if next.is_empty() || (self.members > 0 && !next.starts_with(&GZIP_MAGIC)) {
            return Ok(false);
        }
        let window = std::mem::take(window);
        self.decoder.reset(window);
        self.members += 1;
        self.is_inside_member = true;
        Ok(true)
    }
}

/// The decoder's input. The decoder outlives each body and so cannot own it: when this is empty it
/// says `WouldBlock`, and is refilled from outside.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    position: usize,
    is_last: bool,
}

impl Window {
    fn unread(&self) -> &[u8] {
        &self.bytes[self.position..]
    }

    fn clear(&mut self) {
        self.bytes.clear();
        (self.position, self.is_last) = (0, false);
    }

    fn refill(&mut self, body: impl Read) -> io::Result<()> {
        self.bytes.drain(..std::mem::take(&mut self.position));
        let room = WINDOW_BYTES - self.bytes.len();
        self.is_last = body.take(room as u64).read_to_end(&mut self.bytes)? < room;
        Ok(())
    }
}

impl BufRead for Window {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.unread() {
            [] if !self.is_last => Err(ErrorKind::WouldBlock.into()),
            unread => Ok(unread),
        }
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for Window {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    fn all(mut reader: impl Read) -> (Vec<u8>, Option<ErrorKind>) {
        let mut bytes = Vec::new();
        let error = reader.read_to_end(&mut bytes).err();
        (bytes, error.map(|error| error.kind()))
    }

    fn decode(
        with: &mut Inflater,
        coding: &str,
        body: &[u8],
        limit: usize,
    ) -> (Vec<u8>, Option<ErrorKind>) {
        let head = format!("HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\n\r\n");
        all(with.decode(&Head::parse(head.as_bytes()).unwrap(), body, limit as u64))
    }

    fn codings(plain: &[u8]) -> [(&'static str, Vec<u8>); 3] {
        let level = Compression::default();
        [
            ("gzip", all(GzEncoder::new(plain, level)).0),
            ("deflate", all(ZlibEncoder::new(plain, level)).0),
            ("Deflate", all(DeflateEncoder::new(plain, level)).0),
        ]
    }

    fn page(bytes: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..bytes).map(|_| random.u8(b'a'..=b'p')).collect()
    }

    #[test]
    fn every_coding_gives_the_page_up_to_the_limit() {
        let inflater = &mut Inflater::new();
        for plain in [
            b"<title>maps</title>".to_vec(),
            page(100_000),
            vec![0; 3_000_000],
        ] {
            let unchanged = ["", "identity", "UTF-8"].map(|name| (name, plain.clone()));
            for (coding, body) in codings(&plain).into_iter().chain(unchanged) {
                let short = plain.len() - 1;
                let too_long = (plain[..short].to_vec(), Some(ErrorKind::FileTooLarge));
                assert!(decode(inflater, coding, &body, short) == too_long);
                assert!(decode(inflater, coding, &body, plain.len()) == (plain.clone(), None));
                assert_eq!(decode(inflater, coding, b"", 9), (Vec::new(), None));
            }
        }
    }

    #[test]
    fn a_cut_off_stream_gives_what_it_has() {
        let (inflater, plain) = (&mut Inflater::new(), page(40_000));
        for (coding, body) in codings(&plain) {
            let edges = [WINDOW_BYTES, WINDOW_BYTES + 1, body.len() - 1];
            for cut in (1..20).chain((20..body.len()).step_by(997)).chain(edges) {
                let (start, error) = decode(inflater, coding, &body[..cut], usize::MAX);
                assert_eq!(error, Some(ErrorKind::UnexpectedEof), "{coding} {cut}");
                assert!(plain.starts_with(&start) && start.len() + 100 > cut);
            }
        }
    }

    #[test]
    fn gzip_members_are_joined_wherever_they_meet_and_padding_is_ignored() {
        let inflater = &mut Inflater::new();
        for bytes in WINDOW_BYTES - 40..WINDOW_BYTES {
            let plain = page(bytes);
            let member = all(GzEncoder::new(&plain[..], Compression::none())).0;
            let body = [&member[..], &member, b"\r\n\0"].concat();
            assert!(decode(inflater, "X-GZIP", &body, usize::MAX) == (plain.repeat(2), None));
        }
    }

    #[test]
    fn corrupt_and_unknown_codings_are_told_apart() {
        let inflater = &mut Inflater::new();
        let [(_, mut gzip), ..] = codings(&page(1000));
        gzip[300] ^= 0x10;
        for (coding, body, expected) in [
            ("gzip", &gzip[..], ErrorKind::InvalidData),
            ("gzip", b"<html>not compressed", ErrorKind::InvalidData),
            ("deflate", b"\xff\xff\xff\xff", ErrorKind::InvalidData),
            ("br", b"x", ErrorKind::Unsupported),
            ("gzip, gzip", b"x", ErrorKind::Unsupported),
        ] {
            assert_eq!(decode(inflater, coding, body, usize::MAX).1, Some(expected));
        }
    }
}
