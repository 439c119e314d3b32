//! Reads a paper: its title, authors, abstract, keywords and references, and its text.
//!
//! The caller's process only passes bytes along. A short-lived `child` with limits of its own
//! does the work:
//!
//! 1. `pdf` and `text` reduce each format to `line`s in reading order.
//! 2. `study` finds the parts by general rules of layout and wording (`front`, `references`).
//! 3. `outline` turns the lines into the paragraphs and links that a [`Sink`] takes.
//!
//! A `bibliography` file names its fields, and needs no study.

#[macro_use]
mod pattern;

mod addresses;
mod bibliography;
mod child;
mod error;
mod format;
mod front;
mod labels;
mod line;
mod outline;
mod pdf;
mod prose;
mod references;
mod shared;
mod study;
mod text;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use addresses::doi;
pub use child::serve;
pub use error::PaperError;
pub use front::authors::given_name_first;
pub use front::keywords::split as split_keywords;
pub use line::tidy;
pub use shared::{Shared, SharedKind, shared};
pub use text::Declared;

use crate::page::Sink;

/// What [`read_any`] and [`read_pdf`] keep of the references, so that a crawl stays in its budget.
const CRAWL_REFERENCES_LIMIT_BYTES: usize = 96 * 1024;

/// What a paper says about itself. What it does not say is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Paper {
    /// On one line. Of a Chinese paper with an English title too, the Chinese one.
    pub title: String,
    /// In the order printed, given name first unless the paper has it otherwise.
    pub authors: Vec<String>,
    /// E-mail addresses.
    pub contacts: Vec<String>,
    /// The abstract.
    #[serde(rename = "abstract")]
    pub summary: String,
    /// The authors' own.
    pub keywords: Vec<String>,
    /// The works cited, in order.
    pub references: Vec<Reference>,
    /// Says so if part of the file could not be used.
    pub warning: Option<String>,
}

/// One cited work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// Some styles print none.
    pub title: Option<String>,
    /// Bare, as in `10.5555/ink`.
    pub doi: Option<String>,
    /// The first address that is not the DOI's.
    pub url: Option<String>,
    /// The whole entry, without its number.
    pub text: String,
}

impl Reference {
    /// Where the work may be fetched: its own address, and its DOI's.
    pub fn addresses(&self) -> impl Iterator<Item = String> {
        self.url
            .clone()
            .into_iter()
            .chain(self.doi.as_deref().map(addresses::doi_url))
    }
}

/// The metadata of a PDF, HTML, plain text, BibTeX or RIS file, with all its references.
pub fn read_file(path: impl AsRef<Path>) -> Result<Paper, PaperError> {
    let path = path.as_ref();
    child::read(&extension(path), &mut File::open(path)?, usize::MAX, None)
}

/// Like [`read_any`], for what claims to be a PDF.
pub fn read_pdf(body: &mut dyn Read, sink: &mut impl Sink) -> Result<Paper, PaperError> {
    read_any("paper.pdf", body, sink)
}

/// Streams a paper's text and links into `sink`, which gets nothing if the paper is unreadable.
///
/// The content decides the format, and `name`'s extension helps. Of a very long list of references
/// the result has only the first few hundred; the sink gets them all.
pub fn read_any(
    name: &str,
    body: &mut dyn Read,
    sink: &mut impl Sink,
) -> Result<Paper, PaperError> {
    child::read(
        &extension(Path::new(name)),
        body,
        CRAWL_REFERENCES_LIMIT_BYTES,
        Some(sink),
    )
}

fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    extension
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(8)
        .collect::<String>()
        .to_ascii_lowercase()
}
