//! A listing's bytes as valid UTF-8: unpacked, limited and decoded.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::LISTING_LIMIT_BYTES;

/// Room for an XML declaration, with blank lines before it.
const OPENING_BYTES: u64 = 256;

/// The text of a sitemap, a feed or another XML document from the web.
pub(crate) fn decoded_listing(body: &mut dyn Read) -> impl BufRead {
    let mut body = Opening::of(Limited::new(body));
    if body.first().starts_with(b"\x1F\x8B") {
        body = Opening::of(Limited::new(MultiGzDecoder::new(body)));
    }
    let encoding = xml_declared_encoding(body.first().trim_ascii_start()).unwrap_or(UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true);
    BufReader::new(decoder.build(body))
}

/// The encoding named by an XML declaration at the very start of `bytes`.
pub(crate) fn xml_declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?;
    let declaration = &declaration[..memchr::memchr(b'>', declaration)?];
    let name = memchr::memmem::find(declaration, b"encoding")?;
    let rest = declaration[name + b"encoding".len()..].trim_ascii_start();
    let [quote @ (b'"' | b'\''), rest @ ..] = rest.strip_prefix(b"=")?.trim_ascii_start() else {
        return None;
    };
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(&rest[..memchr::memchr(*quote, rest)?]).map(Encoding::output_encoding)
}

/// Passes bytes to `each` until one `stops` it. That byte is returned and left unread.
pub(super) fn read_until(
    text: &mut dyn BufRead,
    mut stops: impl FnMut(u8) -> bool,
    mut each: impl FnMut(&[u8]),
) -> io::Result<Option<u8>> {
    loop {
        let bytes = text.fill_buf()?;
        let length = bytes.iter().take_while(|&&byte| !stops(byte)).count();
        let stop = bytes.get(length).copied();
        each(&bytes[..length]);
        text.consume(length);
        if stop.is_some() || length == 0 {
            return Ok(stop);
        }
    }
}

/// Skips white space and returns the next byte, unread.
pub(super) fn skip_space(text: &mut dyn BufRead) -> io::Result<Option<u8>> {
    read_until(text, |byte| !byte.is_ascii_whitespace(), |_| {})
}

/// A reader whose first bytes can be looked at. An error among them waits for its turn.
struct Opening<'a> {
    first: Cursor<Vec<u8>>,
    error: Option<io::Error>,
    rest: Box<dyn Read + 'a>,
}

impl<'a> Opening<'a> {
    fn of(mut reader: impl Read + 'a) -> Self {
        let mut first = Vec::new();
        let error = (&mut reader)
            .take(OPENING_BYTES)
            .read_to_end(&mut first)
            .err();
        Self {
            first: Cursor::new(first),
            error,
            rest: Box::new(reader),
        }
    }

    fn first(&self) -> &[u8] {
        self.first.get_ref()
    }
}

impl Read for Opening<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.first.read(buffer)? {
            0 => self
                .error
                .take()
                .map_or_else(|| self.rest.read(buffer), Err),
            count => Ok(count),
        }
    }
}

/// Fails past the size limit, where `Read::take` would feign an end. No other reader fails with
/// `QuotaExceeded`, so the error is known for ours wherever it comes out.
struct Limited<R>(io::Take<R>);

impl<R: Read> Limited<R> {
    fn new(reader: R) -> Self {
        Self(reader.take(LISTING_LIMIT_BYTES + 1))
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.limit() {
            0 => Err(io::ErrorKind::QuotaExceeded.into()),
            _ => self.0.read(buffer),
        }
    }
}
