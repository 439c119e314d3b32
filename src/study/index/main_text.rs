//! A page's own text, a paragraph to a line, and the form in which it is kept.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::page::{Link, Sink, Zone};
use crate::text::is_han;

/// No more of a page's text is indexed: some 1,500 printed pages.
const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_HEADINGS_BYTES: usize = 8 * 1024;

/// Collects the text of one page after another.
pub struct MainText {
    /// Headings and body.
    pub text: String,
    /// The headings again.
    pub headings: String,
    block: String,
    is_heading: bool,
    encoder: DeflateEncoder<Vec<u8>>,
}

impl MainText {
    pub fn new() -> Self {
        Self {
            text: String::new(),
            headings: String::new(),
            block: String::new(),
            is_heading: false,
            encoder: DeflateEncoder::new(Vec::new(), Compression::fast()),
        }
    }

    /// The headings and the deflated text so far, which are then forgotten.
    pub fn take(&mut self) -> io::Result<(String, Vec<u8>)> {
        self.encoder.write_all(self.text.trim_end().as_bytes())?;
        self.text.clear();
        Ok((
            std::mem::take(&mut self.headings),
            self.encoder.reset(Vec::new())?,
        ))
    }
}

/// The text that [`MainText::take`] deflated.
pub fn inflate(deflated: &[u8]) -> io::Result<String> {
    let mut text = String::with_capacity(deflated.len() * 3);
    DeflateDecoder::new(deflated).read_to_string(&mut text)?;
    Ok(text)
}

impl Sink for MainText {
    fn text(&mut self, text: &str, zone: Zone) {
        if matches!(zone, Zone::Heading | Zone::Body) {
            let room = MAX_TEXT_BYTES.saturating_sub(self.text.len() + self.block.len());
            self.is_heading |= zone == Zone::Heading;
            self.block.push_str(&text[..text.floor_char_boundary(room)]);
        }
    }

    fn block_end(&mut self) {
        let start = self.text.len();
        for line in self
            .block
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            // Chinese wraps anywhere, even within a word.
            let is_joined = self.text.ends_with(is_han) && line.starts_with(is_han);
            if self.text.len() > start && !is_joined {
                self.text.push(' ');
            }
            push_with_single_spaces(&mut self.text, line);
        }
        if self.text.len() > start {
            self.text.push('\n');
            let paragraph = &self.text[start..];
            if self.is_heading && self.headings.len() + paragraph.len() <= MAX_HEADINGS_BYTES {
                self.headings.push_str(paragraph);
            }
        }
        self.block.clear();
        self.is_heading = false;
    }

    fn link_start(&mut self, _link: Link<'_>) {}

    fn link_end(&mut self) {}
}

fn push_with_single_spaces(text: &mut String, line: &str) {
    let has_controls = line
        .bytes()
        .fold(false, |found, byte| found | (byte < b' '));
    if !has_controls && !line.contains("  ") {
        return text.push_str(line);
    }
    let words = line
        .split(|letter| letter <= ' ')
        .filter(|word| !word.is_empty());
    text.push_str(&words.collect::<Vec<_>>().join(" "));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_is_one_line_and_navigation_is_left_out() {
        let mut page = MainText::new();
        for (text, zone) in [
            ("Home", Zone::Navigation),
            (" Sea\tbirds ", Zone::Heading),
            ("  \n", Zone::Body),
            ("Terns\n   dive.  图书\r\n  馆 古籍", Zone::Body),
        ] {
            page.text(text, zone);
            page.block_end();
        }
        let (headings, deflated) = page.take().unwrap();
        assert_eq!(headings, "Sea birds\n");
        assert_eq!(
            inflate(&deflated).unwrap(),
            "Sea birds\nTerns dive. 图书馆 古籍"
        );
        assert_eq!(inflate(&page.take().unwrap().1).unwrap(), "");
    }
}
