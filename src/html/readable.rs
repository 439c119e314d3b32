//! A stored page as headings and paragraphs. None of its own markup is kept.

use std::io;

use htmlize::escape_all_quotes as escape;

use crate::page::{Link, Sink, Zone};
use crate::pile::{Location, StoredText};
use crate::storage::Folder;

/// A copy ends after so much text.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The main text of a stored page.
pub struct Readable {
    /// `h2` and `p` elements, one to a line, whose text is escaped.
    pub html: String,
}

impl Readable {
    /// Reads the copy of `url`. A first heading that repeats the `title` is left out.
    pub fn of(
        folder: &Folder,
        url: &str,
        title: &str,
        copy: Location,
        stored: &mut StoredText,
    ) -> io::Result<Self> {
        let mut blocks = Blocks {
            title,
            ..Blocks::default()
        };
        stored.read(folder, url, copy, &mut blocks)?;
        Ok(Self { html: blocks.html })
    }

    /// What a reader should know if the text is not whole.
    pub fn remark(&self) -> Option<&'static str> {
        match self.html.len() {
            0 => Some("No text can be shown."),
            MAX_TEXT_BYTES.. => Some("The text is cut short here."),
            _ => None,
        }
    }
}

/// Turns a page's own text into headings and paragraphs.
#[derive(Default)]
struct Blocks<'a> {
    title: &'a str,
    html: String,
    block: String,
    is_heading: bool,
}

impl Sink for Blocks<'_> {
    fn text(&mut self, text: &str, zone: Zone) {
        if matches!(zone, Zone::Heading | Zone::Body)
            && self.html.len() + self.block.len() < MAX_TEXT_BYTES
        {
            self.is_heading |= zone == Zone::Heading;
            self.block.push_str(text);
        }
    }

    fn block_end(&mut self) {
        let tag = if std::mem::take(&mut self.is_heading) {
            "h2"
        } else {
            "p"
        };
        let text = self.block.trim();
        let repeats_title = tag == "h2" && self.html.is_empty() && self.title.contains(text);
        if !text.is_empty() && !repeats_title {
            self.html += &format!("<{tag} dir=auto>{}</{tag}>\n", escape(text));
        }
        self.block.clear();
    }

    fn link_start(&mut self, _link: Link<'_>) {}

    fn link_end(&mut self) {}
}
