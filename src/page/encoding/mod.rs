//! Bytes to text, by the HTML standard's "determining the character encoding".
//!
//! A browser that meets a late `<meta charset>` loads the page again. A stream cannot, so the
//! choice is put off instead: ASCII reads the same in every encoding that could still be chosen.
//! At the first other byte, a whole block ahead is searched for a declaration, and failing that
//! the encoding is guessed.

mod block;
mod declaration;
mod guess;

use std::io::{self, Read};

use encoding_rs::{CoderResult, Decoder, Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use url::Url;

use super::Kind;
pub(super) use block::Block;
pub(crate) use declaration::meta_encoding;
use guess::Guess;

/// Begins the shifts of ISO-2022-JP, which otherwise looks like ASCII.
const ESCAPE: u8 = 0x1B;
/// How much of a body is searched for a declaration, and judged to be text or not.
const OPENING_BYTES: usize = 1024;

/// The decoding of one body.
pub(super) struct Decoding<'a> {
    block: &'a mut Block,
    body: &'a mut dyn Read,
    kind: Kind,
    url: &'a Url,
    decoder: Decoder,
    is_tentative: bool,
    /// Present once a byte outside ASCII has come with no declaration.
    guess: Option<Guess>,
    /// How many of the block's unread bytes are to be decoded as now chosen.
    cleared_bytes: usize,
    is_finished: bool,
}

impl<'a> Decoding<'a> {
    pub fn begin(
        block: &'a mut Block,
        body: &'a mut dyn Read,
        kind: Kind,
        content_type: &[u8],
        url: &'a Url,
    ) -> Self {
        block.clear();
        block.fill(body);
        let (marked, mark_bytes) = Encoding::for_bom(block.unread()).unzip();
        block.consume(mark_bytes.unwrap_or(0));
        let declared = marked
            .or_else(|| declaration::charset_parameter(content_type))
            .or_else(|| (kind == Kind::Html).then(|| declaration::prescan(opening(block)))?);
        Self {
            block,
            body,
            kind,
            url,
            decoder: declared
                .unwrap_or(WINDOWS_1252)
                .new_decoder_without_bom_handling(),
            is_tentative: declared.is_none(),
            guess: None,
            cleared_bytes: 0,
            is_finished: false,
        }
    }

    /// Whether the body is something other than text. Ask before decoding.
    pub fn is_binary(&self) -> bool {
        let opening = opening(self.block).trim_ascii_start();
        if opening.starts_with(b"<") || [UTF_16LE, UTF_16BE].contains(&self.encoding()) {
            return false;
        }
        // The MIME Sniffing standard's "binary data bytes". It allows none, but text has strays;
        // they are a tenth of compressed data.
        let is_data = |byte: &&u8| matches!(byte, 0..=8 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F);
        let data_bytes = opening.iter().filter(is_data).count();
        data_bytes > 1 + opening.len() / 32
            || opening.starts_with(b"%PDF-")
            || opening.starts_with(b"%!PS")
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    /// Whether a declaration would still be heeded.
    pub fn is_tentative(&self) -> bool {
        self.is_tentative
    }

    /// Decodes the rest as the page has declared.
    pub fn settle(&mut self, encoding: &'static Encoding) {
        self.switch_to(encoding);
        self.is_tentative = false;
    }

    /// Appends to `text`, within its capacity. Returns false, having added nothing, at the end.
    pub fn decode_more(&mut self, text: &mut String) -> bool {
        if self.is_finished {
            return false;
        }
        if self.cleared_bytes == 0 {
            self.block.fill(self.body);
            self.cleared_bytes = self.choose();
        }
        let bytes = &self.block.unread()[..self.cleared_bytes];
        let is_last = bytes.is_empty();
        let (result, read, _) = self.decoder.decode_to_string(bytes, text, is_last);
        self.block.consume(read);
        self.cleared_bytes -= read;
        self.is_finished = is_last && result == CoderResult::InputEmpty;
        true
    }

    /// The error that ended the body early.
    pub fn into_error(self) -> Option<io::Error> {
        self.block.take_error()
    }

    /// Chooses the encoding for a freshly filled block, and says for how many of its bytes.
    fn choose(&mut self) -> usize {
        let bytes = self.block.unread();
        let length = bytes.len();
        if !self.is_tentative || length == 0 {
            return length;
        }
        if self.guess.is_none() {
            let ascii = Encoding::ascii_valid_up_to(bytes);
            let ascii = memchr::memchr(ESCAPE, &bytes[..ascii]).unwrap_or(ascii);
            if ascii > 0 {
                return ascii;
            }
            if self.kind == Kind::Html
                && let Some(encoding) = declaration::scan_ahead(bytes)
            {
                self.settle(encoding);
                return length;
            }
        }
        let guess = self.guess.get_or_insert_with(Guess::new);
        if let Some(encoding) = guess.revise(self.block, self.url) {
            self.switch_to(encoding);
        }
        length
    }

    fn switch_to(&mut self, encoding: &'static Encoding) {
        if encoding != self.encoding() {
            self.decoder = encoding.new_decoder_without_bom_handling();
        }
    }
}

fn opening(block: &Block) -> &[u8] {
    let bytes = block.unread();
    &bytes[..bytes.len().min(OPENING_BYTES)]
}
