//! What any site can send: pages, robots.txt, sitemaps and feeds.

use std::cell::RefCell;
use std::time::Duration;

use haypile::page::{Kind, Link, PageReader, Sink, Zone};
use haypile::site::{ADDRESS_LIMIT_BYTES, AGENT, Robots, read_listing};
use url::Url;

use crate::{Target, seeds_in};

pub const CUTTER: Target = Target {
    name: "cutter",
    run: read_page,
    seeds: || seeds_in(include_bytes!("seeds/pages.txt")),
};
pub const ROBOTS: Target = Target {
    name: "robots",
    run: read_robots,
    seeds: || seeds_in(include_bytes!("seeds/robots.txt")),
};
pub const SITEMAP: Target = Target {
    name: "sitemap",
    run: read_sitemap,
    seeds: || seeds_in(include_bytes!("seeds/sitemaps.txt")),
};

/// Lets a short input cross buffers and limits: each of its first few `~` repeats what stands
/// before it, as often as the byte after it says.
fn stretch(input: &[u8]) -> Vec<u8> {
    let mut pieces = input.splitn(4, |&byte| byte == b'~');
    let mut stretched = Vec::from(pieces.next().unwrap_or_default());
    for (&times, rest) in pieces.filter_map(<[u8]>::split_first) {
        let last = &stretched[stretched.len().saturating_sub(usize::from(times % 8) + 1)..];
        stretched.extend(last.repeat(usize::from(times) * 16));
        stretched.extend(rest);
    }
    stretched
}

/// Holds a reader to what [`Sink`] promises.
#[derive(Default, Debug, PartialEq)]
struct Witness {
    text: String,
    links: Vec<String>,
    is_in_link: bool,
    is_in_block: bool,
}

impl Sink for Witness {
    fn text(&mut self, text: &str, _: Zone) {
        self.text += text;
        self.is_in_block |= !text.is_empty();
    }

    fn block_end(&mut self) {
        self.is_in_block = false;
    }

    fn link_start(&mut self, link: Link<'_>) {
        assert!(!self.is_in_link, "links nest");
        self.is_in_link = true;
        self.links.push(link.href.into());
    }

    fn link_end(&mut self) {
        assert!(self.is_in_link, "no link is open");
        self.is_in_link = false;
    }
}

fn read_page(input: &[u8]) -> bool {
    thread_local!(static USED: RefCell<PageReader> = RefCell::default());
    let (kind, content_type) = match input.first() {
        Some(b'x') => (Kind::Html, "application/xhtml+xml"),
        Some(b'u') => (Kind::Html, "text/html; charset=utf-8"),
        Some(b't') => (Kind::PlainText, "text/plain"),
        _ => (Kind::Html, "text/html"),
    };
    let page = stretch(input.get(1..).unwrap_or_default());
    let url = Url::parse("http://site.test/a/b").unwrap();
    let read = |reader: &mut PageReader| {
        let (mut witness, content_type) = (Witness::default(), Some(content_type.as_bytes()));
        reader.read(&mut &page[..], kind, content_type, &url, &mut witness);
        witness
    };
    let witness = read(&mut PageReader::new());
    assert!(!witness.is_in_link, "a link never ends");
    assert!(!witness.is_in_block, "a block never ends");
    assert_eq!(USED.with_borrow_mut(read), witness, "a page left traces");
    !witness.text.is_empty()
}

/// The first line is a path to ask about.
fn read_robots(input: &[u8]) -> bool {
    let file = stretch(input);
    let mut robots = Robots::parse(&file[..], AGENT);
    let path = file.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut url = Url::parse("http://site.test/robots.txt").unwrap();
    assert!(robots.allows(&url), "RFC 9309 always allows this");
    assert!(robots.crawl_delay() <= Some(Duration::from_secs(24 * 60 * 60)));
    assert!(robots.heap_bytes() <= 1024 + 16 * file.len());
    robots.take_sitemaps();
    url = url.join(&String::from_utf8_lossy(path)).unwrap_or(url);
    !robots.allows(&url)
}

fn read_sitemap(input: &[u8]) -> bool {
    let mut count = 0;
    let outcome = read_listing(&stretch(input)[..], |entry| {
        assert!((1..=ADDRESS_LIMIT_BYTES).contains(&entry.url.len()));
        assert!(entry.title.len() <= ADDRESS_LIMIT_BYTES);
        count += 1;
    });
    outcome.is_ok() && count > 0
}
