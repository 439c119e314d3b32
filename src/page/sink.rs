//! What a page is made of, as its readers see it.

/// Where on a page some text or a link stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Zone {
    /// The document's `<title>`.
    Title,
    /// A heading of the main text.
    Heading,
    /// The main text.
    Body,
    /// Menus, banners, sidebars and footers: not the page's own text.
    Navigation,
}

/// A link as the page wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    /// The address, with entities decoded but not yet resolved against the page's own.
    pub href: &'a str,
    /// Where the link stands.
    pub zone: Zone,
    /// Whether `rel` asks crawlers not to follow it.
    pub nofollow: bool,
    /// Its `title` or `alt` attribute; often empty.
    pub label: &'a str,
}

/// Receives a page's text and links in document order, while the page is being read.
///
/// Links never nest, each `link_start` gets its `link_end`, and the last text is followed by a
/// `block_end`.
pub trait Sink {
    /// The page declares its language in `<html lang>`.
    fn language(&mut self, _tag: &str) {}

    /// Some text. It may stop in the middle of a word, which the next call continues.
    fn text(&mut self, text: &str, zone: Zone);

    /// A paragraph, cell, item or line ends, and with it a word and a link's context.
    fn block_end(&mut self);

    /// An `a`, `area`, `frame` or `iframe` begins. Its anchor text follows through `text`.
    fn link_start(&mut self, link: Link<'_>);

    /// The anchor text is complete.
    fn link_end(&mut self);
}

/// For a reader that wants only a page's facts.
impl Sink for () {
    fn text(&mut self, _: &str, _: Zone) {}

    fn block_end(&mut self) {}

    fn link_start(&mut self, _: Link<'_>) {}

    fn link_end(&mut self) {}
}
