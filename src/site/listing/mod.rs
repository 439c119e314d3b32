//! Lists of a site's pages: sitemaps and feeds, streamed in fixed memory.

mod source;
mod xml;

use std::io::{self, BufRead, Read};

use super::ADDRESS_LIMIT_BYTES;
pub(crate) use source::{decoded_listing, xml_declared_encoding};

/// The most entries in one listing, as the sitemap protocol sets it.
const ENTRY_LIMIT: usize = 50_000;
/// The largest listing once it is unpacked, as the sitemap protocol sets it.
const LISTING_LIMIT_BYTES: u64 = 50 * 1024 * 1024;

/// One entry of a sitemap or feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listed<'a> {
    /// The address as written; feeds may give relative ones.
    pub url: &'a str,
    /// The entry's title, or nothing.
    pub title: &'a str,
    /// Whether the address is of another sitemap, named by an index.
    pub is_listing: bool,
}

/// Why a listing was not read to its end.
#[derive(Debug, thiserror::Error)]
pub enum ListingError {
    /// It is something else, most often an error page.
    #[error("not a sitemap or feed")]
    NotAListing,
    /// It breaks the sitemap protocol's limit on entries.
    #[error("more than {ENTRY_LIMIT} entries")]
    TooManyEntries,
    /// It breaks the sitemap protocol's limit on size.
    #[error("larger than {} MiB when unpacked", LISTING_LIMIT_BYTES >> 20)]
    TooLarge,
    /// The XML stops before its root element closes.
    #[error("the XML ends early")]
    CutShort,
    /// The body could not be read or unpacked.
    #[error("unreadable: {0}")]
    Unreadable(io::Error),
}

impl From<io::Error> for ListingError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::QuotaExceeded => Self::TooLarge,
            _ => Self::Unreadable(error),
        }
    }
}

/// Streams a sitemap, sitemap index, text sitemap, RSS or Atom feed, gzipped or not.
///
/// Entries before an error are delivered. Ill-formed XML is read as far as it makes sense.
pub fn read_listing(
    mut body: impl Read,
    mut each: impl FnMut(Listed<'_>),
) -> Result<(), ListingError> {
    let mut count = 0;
    let mut deliver = |entry: Listed<'_>| {
        if entry.url.is_empty() || entry.url.len() > ADDRESS_LIMIT_BYTES {
            return Ok(());
        }
        count += 1;
        if count > ENTRY_LIMIT {
            return Err(ListingError::TooManyEntries);
        }
        each(entry);
        Ok(())
    };
    let mut text = decoded_listing(&mut body);
    match source::skip_space(&mut text)? {
        None => Ok(()),
        Some(b'<') => xml::read(&mut text, &mut deliver),
        Some(_) => read_lines(&mut text, &mut deliver),
    }
}

type Deliver<'a> = dyn FnMut(Listed<'_>) -> Result<(), ListingError> + 'a;

/// A text sitemap has one absolute address on each line.
fn read_lines(text: &mut dyn BufRead, deliver: &mut Deliver<'_>) -> Result<(), ListingError> {
    let mut line = Vec::new();
    let mut outcome = Err(ListingError::NotAListing);
    while source::skip_space(text)?.is_some() {
        line.clear();
        source::read_until(
            text,
            |byte| matches!(byte, b'\n' | b'\r'),
            |part| {
                let room = ADDRESS_LIMIT_BYTES + 1 - line.len();
                line.extend_from_slice(&part[..part.len().min(room)]);
            },
        )?;
        let url = String::from_utf8_lossy(line.trim_ascii());
        let scheme = url.split_once("://").unwrap_or_default().0;
        if scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https") {
            outcome = Ok(());
            deliver(Listed {
                url: &url,
                title: "",
                is_listing: false,
            })?;
        }
    }
    outcome
}
