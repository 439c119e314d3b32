//! Formats with no fixed layout. Their lines are given one, so that the same rules read them.

mod html;
mod meta;
mod plain;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use url::Url;

pub use html::read_html;
pub use meta::Declared;
pub use plain::read_plain;

use super::PaperError;
use super::line::{Line, is_han};
use crate::page::{Facts, Kind, PageReader};

const BODY_POINTS: f32 = 10.0;
const HEADING_POINTS: f32 = 12.0;
const LEADING_POINTS: f32 = 12.0;
/// Where a long line would wrap.
const MEASURE_POINTS: f32 = 400.0;

/// The file's text, in the encoding that a browser would take it to have.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, PaperError> {
    let facts = read_page(bytes, Kind::PlainText, &mut html::Blocks::default())?;
    Ok(facts.encoding.decode(bytes).0)
}

fn read_page(mut bytes: &[u8], kind: Kind, blocks: &mut html::Blocks) -> Result<Facts, PaperError> {
    let nowhere = Url::parse("file:///").expect("a valid URL");
    let facts = PageReader::new().read(&mut bytes, kind, None, &nowhere, blocks);
    if facts.is_binary {
        Err(PaperError::Unsupported)
    } else {
        Ok(facts)
    }
}

/// Sets a line of text `row` lines down the page.
fn typeset(text: &str, row: usize, size: f32) -> Line {
    let width = |text: &str| {
        text.chars()
            .map(|c| if is_han(c) { size } else { size / 2.0 })
            .sum::<f32>()
    };
    let text: String = text
        .nfkc()
        .filter(|&c| c == '\t' || !c.is_control())
        .collect();
    let left = width(&text[..text.len() - text.trim_start().len()]);
    let text = text.trim().to_owned();
    Line {
        left,
        right: left + width(&text).clamp(12.0 * size, MEASURE_POINTS),
        baseline: row as f32 * LEADING_POINTS,
        size,
        unmarked: text.clone(),
        text,
        ..Line::default()
    }
}
