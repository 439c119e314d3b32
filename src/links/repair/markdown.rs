//! Markdown: links, images, definitions, bare addresses and HTML. Code stays as it is.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use url::Url;

use super::moves::{Moves, encode};
use super::text::{Edit, place};
use super::{html, prose};

struct Finder<'a> {
    text: &'a str,
    base: Option<&'a Url>,
    moves: &'a Moves,
    edits: Vec<Edit>,
}

pub fn edits(text: &str, base: Option<&Url>, moves: &Moves) -> Vec<Edit> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let events = Parser::new_ext(text, options).into_offset_iter();
    let mut finder = Finder {
        text,
        base,
        moves,
        edits: Vec::new(),
    };
    for (_, definition) in events.reference_definitions().iter() {
        finder.destination(definition.span.clone(), "]:");
    }
    // The parser hands over running text in pieces, which may cut an address.
    let mut running: Option<Range<usize>> = None;
    let (mut open_links, mut is_code, mut reached) = (0, false, 0);
    let mut is_in_tag = false;
    for (event, at) in events {
        if !matches!(event, Event::Text(_))
            && let Some(stretch) = running.take()
        {
            finder.bare(stretch);
        }
        let is_start = matches!(event, Event::Start(_));
        is_in_tag = match &event {
            Event::InlineHtml(tag) => opens_link_or_code(tag).unwrap_or(is_in_tag),
            Event::End(
                TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableCell,
            ) => false,
            _ => is_in_tag,
        };
        match event {
            Event::Text(_) if open_links == 0 && !is_code && !is_in_tag => {
                running = Some(running.map_or(at.start, |it| it.start)..at.end)
            }
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_code = is_start,
            Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) => {
                open_links += 1;
                if link_type == LinkType::Autolink {
                    let link = &text[at.start + 1..at.end - 1];
                    finder.edits.extend(
                        moves
                            .of_link(link)
                            .map(|to| Edit::new(place(text, link), to)),
                    );
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                open_links -= 1;
                finder.destination(reached.min(at.end)..at.end, "](");
            }
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                finder
                    .edits
                    .extend(html::edits(text, &text[at.clone()], base, moves));
            }
            _ => {}
        }
        reached = if is_start { at.start } else { at.end };
    }
    finder.edits
}

impl Finder<'_> {
    /// Looks at the destination that follows `opener` within a stretch, if there is one.
    fn destination(&mut self, stretch: Range<usize>, opener: &str) {
        let Some((_, rest)) = self.text[stretch].split_once(opener) else {
            return;
        };
        // The destination may be on the next line of a quotation.
        let rest =
            rest.trim_start_matches(|letter: char| letter.is_ascii_whitespace() || letter == '>');
        let (is_bracketed, rest) = rest
            .strip_prefix('<')
            .map_or((false, rest), |rest| (true, rest));
        let (mut depth, mut is_escaped) = (0, false);
        let ends = |byte: u8| {
            if std::mem::take(&mut is_escaped) {
                return false;
            }
            is_escaped = byte == b'\\';
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            if is_bracketed {
                byte == b'>'
            } else {
                depth < 0 || byte.is_ascii_whitespace()
            }
        };
        let link = &rest[..rest.bytes().position(ends).unwrap_or(rest.len())];
        if let Some(to) = html::moved(&unescape(link), self.base, self.moves) {
            self.edits
                .push(Edit::new(place(self.text, link), escape(&to, link)));
        }
    }

    fn bare(&mut self, stretch: Range<usize>) {
        for found in prose::addresses(&self.text[stretch]) {
            if let Some((old, to)) = prose::moved(found, self.moves, unescape) {
                self.edits
                    .push(Edit::new(place(self.text, old), escape(&to, old)));
            }
        }
    }
}

/// Whether a tag opens or closes a link's text or code; `None` for any other.
fn opens_link_or_code(tag: &str) -> Option<bool> {
    let (tag_read, _) = html::Tag::read(tag.trim_start_matches(['<', '/']));
    let is_opening = !tag.starts_with("</");
    let is_link = tag_read.is("a") && (!is_opening || tag_read.get("href").is_some());
    (is_link || tag_read.is("code")).then_some(is_opening)
}

fn unescape(link: &str) -> String {
    htmlize::unescape_attribute(prose::without_backslashes(link)).into_owned()
}

/// The address so that Markdown reads all of it, with `&` written as the old one had it.
fn escape(address: &str, old: &str) -> String {
    let step = |depth: u32, letter| match letter {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    };
    let is_balanced = address.chars().try_fold(0, step) == Some(0);
    let address = encode(address, |letter| {
        !is_balanced && matches!(letter, '(' | ')')
    });
    match old.contains("&amp;") || unescape(&address) != address {
        true => address.replace('&', "&amp;"),
        false => address,
    }
}
