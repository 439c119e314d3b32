//! What a page says about itself, and where its links lead.

use std::borrow::Cow;
use std::io;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use url::{Position, Url};

use crate::site::Directives;

/// What reading a page found, apart from its text and links. Every field is bounded.
#[derive(Debug)]
pub struct Facts {
    /// The first `<title>`, on one line. For plain text, the first line.
    pub title: String,
    /// The first `description` among the `<meta>` elements, on one line.
    pub description: String,
    /// The declared language tag, or nothing.
    pub language: String,
    /// The address that the page prefers for itself.
    pub canonical: Option<Url>,
    /// Another address to which a `<meta>` refresh sends the reader at once.
    pub refresh: Option<Url>,
    /// The RSS and Atom feeds that the page names.
    pub feeds: Vec<Url>,
    /// What its `<meta>` elements ask of robots.
    pub directives: Directives,
    /// Whether it has a form that is neither in its navigation nor for searching.
    pub has_form: bool,
    /// Whether it asks for a password.
    pub has_password_field: bool,
    /// The body is not text at all, and was left unread.
    pub is_binary: bool,
    /// The reader failed with this error. What came before was delivered.
    pub cut_short: Option<io::Error>,
    /// Links that were left out because they exceed [`crate::site::ADDRESS_LIMIT_BYTES`].
    pub oversized_links: u32,
    /// The encoding in which the page was read.
    pub encoding: &'static Encoding,
    /// What relative links start from: the first `<base>`, or else the page's address.
    pub base: Url,
}

impl Facts {
    /// The facts of a page at `url` that says nothing about itself.
    pub fn new(url: &Url) -> Self {
        Self {
            title: String::new(),
            description: String::new(),
            language: String::new(),
            canonical: None,
            refresh: None,
            feeds: Vec::new(),
            directives: Directives::default(),
            has_form: false,
            has_password_field: false,
            is_binary: false,
            cut_short: None,
            oversized_links: 0,
            encoding: UTF_8,
            base: url.clone(),
        }
    }

    /// Where a browser would go for `href`, without the fragment, if that is an HTTP(S) address.
    pub fn resolve(&self, href: &str) -> Option<Url> {
        // The `#` stays, or the parser would trim the spaces before it.
        let href = memchr::memchr(b'#', href.as_bytes()).map_or(href, |at| &href[..=at]);
        let mut url = self.join(href)?;
        url.set_fragment(None);
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    /// Writes what [`resolve`](Self::resolve) gives for `href` if that needs no escaping, folding or
    /// dot removal, and otherwise some text that no parsed URL has. A URL that is known already
    /// can thus be recognised without parsing it.
    pub fn resolve_plainly(&self, href: &str, url: &mut String) {
        let href = memchr::memchr(b'#', href.as_bytes()).map_or(href, |at| &href[..at]);
        let to_path_end = || &self.base[..Position::AfterPath];
        url.clear();
        url.push_str(match href.as_bytes() {
            [b'/', b'/', ..] => &self.base.as_str()[..=self.base.scheme().len()],
            [] | [b'?' | b'\\', ..] => return,
            [b'/', ..] => &self.base[..Position::BeforePath],
            bytes if bytes.contains(&b':') => "",
            _ => to_path_end().trim_end_matches(|letter| letter != '/'),
        });
        url.push_str(href);
    }

    pub(super) fn join(&self, href: &str) -> Option<Url> {
        let options = Url::options().base_url(Some(&self.base));
        let encoding = self.encoding.output_encoding();
        if encoding == UTF_8 || href.is_ascii() {
            return options.parse(href).ok();
        }
        let encode: &dyn Fn(&str) -> Cow<'_, [u8]> = &|query| encode_query(query, encoding).into();
        options.encoding_override(Some(encode)).parse(href).ok()
    }
}

/// The URL standard's "percent-encode after encoding", less the escaping that `url` does itself.
fn encode_query(mut query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encoder = encoding.new_encoder();
    let (mut bytes, mut part) = (Vec::new(), [0; 64]);
    loop {
        let (result, read, written) =
            encoder.encode_from_utf8_without_replacement(query, &mut part, true);
        query = &query[read..];
        bytes.extend_from_slice(&part[..written]);
        match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(c) => {
                bytes.extend(format!("%26%23{}%3B", u32::from(c)).bytes());
            }
        }
    }
}

/// A longer title is cut.
pub(super) const TITLE_LIMIT_BYTES: usize = 1024;

/// Appends as much as fits in `limit_bytes`, with one space for each run of white space or
/// control characters. The result may end in a space, but does not begin with one.
pub(super) fn push_on_one_line(line: &mut String, text: &str, limit_bytes: usize) {
    for c in text.chars() {
        if line.len() + c.len_utf8() > limit_bytes {
            break;
        } else if c != ' ' && !c.is_control() {
            line.push(c);
        } else if !line.is_empty() && !line.ends_with(' ') {
            line.push(' ');
        }
    }
}

/// `text` as [`push_on_one_line`] gives it, trimmed.
pub(super) fn on_one_line(text: &str, limit_bytes: usize) -> String {
    let mut line = String::with_capacity(text.len().min(limit_bytes));
    push_on_one_line(&mut line, text, limit_bytes);
    line.truncate(line.trim_end().len());
    line
}
