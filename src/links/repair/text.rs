//! A file as text, in such a way that edits go back into its own bytes and leave the others alone.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Exports leave a NUL here and there. A file with more of them is something else.
const BYTES_PER_STRAY_NUL: usize = 32;

/// A stretch of the text, and what takes its place.
pub struct Edit {
    pub at: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(at: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            at,
            text: text.into(),
        }
    }
}

/// Where a slice of `text` lies in it.
pub fn place(text: &str, slice: &str) -> Range<usize> {
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    start..start + slice.len()
}

/// The original with sorted edits made, each given as a stretch of bytes and their replacement.
pub fn splice<B: AsRef<[u8]>>(
    original: &[u8],
    edits: impl Iterator<Item = (Range<usize>, B)>,
) -> Vec<u8> {
    let (mut edited, mut done) = (Vec::with_capacity(original.len()), 0);
    for (at, bytes) in edits {
        edited.extend_from_slice(&original[done..at.start]);
        edited.extend_from_slice(bytes.as_ref());
        done = at.end;
    }
    edited.extend_from_slice(&original[done..]);
    edited
}

pub struct Text<'a> {
    bytes: &'a [u8],
    /// The length of the byte order mark, which is no part of the text.
    mark_bytes: usize,
    encoding: &'static Encoding,
    pub text: Cow<'a, str>,
}

impl<'a> Text<'a> {
    /// Bytes that are not in the expected encoding are read one to a character. That loses none of
    /// them, and finds every link that is written in ASCII.
    pub fn new(bytes: &'a [u8], declared: Option<&'static Encoding>) -> Result<Self> {
        let declared = declared.filter(|encoding| encoding.is_ascii_compatible());
        let (mut encoding, mark_bytes) =
            Encoding::for_bom(bytes).unwrap_or((declared.unwrap_or(UTF_8), 0));
        let (mut text, is_malformed) = encoding.decode_without_bom_handling(&bytes[mark_bytes..]);
        if is_malformed && encoding.is_ascii_compatible() {
            encoding = WINDOWS_1252;
            text = encoding.decode_without_bom_handling(&bytes[mark_bytes..]).0;
        }
        ensure!(
            memchr::memchr_iter(0, text.as_bytes()).count() <= text.len() / BYTES_PER_STRAY_NUL,
            "it is not text, or is UTF-16 without a byte order mark"
        );
        Ok(Self {
            bytes,
            mark_bytes,
            encoding,
            text,
        })
    }

    /// Whether any character can be written as it is.
    pub fn is_unicode(&self) -> bool {
        [UTF_8, UTF_16LE, UTF_16BE].contains(&self.encoding)
    }

    /// The file's bytes with sorted edits made. They must be ASCII unless the text is in Unicode.
    pub fn edited(&self, edits: &[Edit]) -> Vec<u8> {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut decoded, mut read) = (0, self.mark_bytes);
        let mut byte_at = |offset: usize| {
            if self.encoding == UTF_8 {
                return self.mark_bytes + offset;
            }
            while decoded < offset && read < self.bytes.len() {
                decoded += decoder
                    .decode_to_utf8(&self.bytes[read..=read], &mut [0; 16], false)
                    .2;
                read += 1;
            }
            read
        };
        let encode = |text: &str| match self.encoding {
            encoding if encoding == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            encoding if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.as_bytes().to_vec(),
        };
        let edits = edits.iter().map(|edit| {
            (
                byte_at(edit.at.start)..byte_at(edit.at.end),
                encode(&edit.text),
            )
        });
        splice(self.bytes, edits)
    }

    /// The byte order mark as a diff shows it, so that `patch` finds the first line.
    pub fn mark(&self) -> &'static str {
        if self.mark_bytes > 0 { "\u{FEFF}" } else { "" }
    }
}
