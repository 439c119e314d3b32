//! Reads one body: unpacks it, streams it through the page reader, and scores it.

use std::io::{self, BufReader, Read, Write};

use url::Url;

use crate::focus::{Cues, Focus, Verdict};
use crate::frontier::MAX_URL_BYTES;
use crate::net::{Head, Inflater};
use crate::page::{
    Facts, Kind, Link, PageReader, REDIRECT_DELAY_LIMIT_SECONDS, Sink, Zone, parse_refresh,
};
use crate::paper::{PaperError, read_pdf};
use crate::site::AGENT;
use crate::storage::{Spool, SpoolPool};

/// The most that a page may unpack to.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;
/// The most links that are taken from one page.
const MAX_LINKS: u32 = 100_000;

/// What a page turned out to be.
pub struct Reading {
    pub facts: Facts,
    pub verdict: Verdict,
    /// Where a meta tag or a header sends the reader on to.
    pub refresh: Option<Url>,
    pub link_count: u32,
    /// Links that were left out for their length.
    pub long_links: u64,
    /// The links wait here, since their worth depends on the whole page.
    links: Spool,
}

/// A link as its page has it.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Found<'a> {
    pub href: &'a str,
    pub in_navigation: bool,
    pub nofollow: bool,
    pub cues: Cues,
}

impl Reading {
    /// Links that were left out for their number.
    pub fn surplus_links(&self) -> u64 {
        self.link_count.saturating_sub(MAX_LINKS).into()
    }

    pub fn each_link(&self, mut each: impl FnMut(Found<'_>) -> io::Result<()>) -> io::Result<()> {
        let mut links = BufReader::new(self.links.reader());
        let (mut length, mut entry) = ([0; 4], Vec::new());
        while links.read(&mut length[..1])? == 1 {
            links.read_exact(&mut length[1..])?;
            entry.resize(u32::from_le_bytes(length) as usize, 0);
            links.read_exact(&mut entry)?;
            each(postcard::from_bytes(&entry).map_err(io::Error::other)?)?;
        }
        Ok(())
    }
}

/// Whether a reply's body is of a kind that can be read as a page.
pub fn is_readable(head: &Head) -> bool {
    let media_type = head.media_type();
    Kind::of(media_type.as_deref()).is_some()
        || media_type.is_some_and(|name| name.ends_with("pdf"))
}

/// Whether a URL's own name says that it is a PDF.
pub fn names_pdf(url: &Url) -> bool {
    url.path()
        .rsplit_once('.')
        .is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("pdf"))
}

/// Many servers send a PDF as a download of no particular type.
pub fn is_pdf(url: &Url, head: &Head) -> bool {
    match head.media_type() {
        Some(name) if name.ends_with("pdf") => true,
        name => {
            names_pdf(url)
                && name.is_none_or(|name| name.contains("octet") || name.contains("download"))
        }
    }
}

/// Sets a fault of this machine, which must not condemn the paper, apart from the paper's own.
pub fn unless_our_fault<T>(read: Result<T, PaperError>) -> io::Result<Result<T, PaperError>> {
    match read {
        Err(error @ PaperError::NoReader(_)) => Err(io::Error::other(error)),
        read => Ok(read),
    }
}

/// The buffers that every page passes through.
pub struct Reader {
    pub spools: SpoolPool,
    pub pages: PageReader,
    pub inflater: Inflater,
}

impl Reader {
    pub fn new(spools: SpoolPool) -> Self {
        Self {
            spools,
            pages: PageReader::new(),
            inflater: Inflater::new(),
        }
    }

    /// Streams a page or a PDF into a sink; `None` if it is neither.
    pub fn stream(
        &mut self,
        url: &Url,
        head: &Head,
        body: &Spool,
        sink: &mut impl Sink,
    ) -> io::Result<Option<Facts>> {
        let mut content = self
            .inflater
            .decode(head, body.reader(), MAX_UNPACKED_BYTES);
        if is_pdf(url, head) {
            let mut facts = Facts::new(url);
            match unless_our_fault(read_pdf(&mut content, sink))? {
                Ok(paper) => facts.title = paper.title,
                Err(error) => facts.cut_short = Some(io::Error::other(error)),
            }
            return Ok(Some(facts));
        }
        let read = |kind| {
            self.pages
                .read(&mut content, kind, head.header("content-type"), url, sink)
        };
        Ok(Kind::of(head.media_type().as_deref())
            .map(read)
            .filter(|facts| !facts.is_binary))
    }

    /// Reads and scores a page; `None` if it is not one.
    pub fn read(
        &mut self,
        focus: &mut Focus,
        url: &Url,
        head: &Head,
        body: &Spool,
    ) -> io::Result<Option<Reading>> {
        let (mut links, mut entry, mut written) = (self.spools.spool(), Vec::new(), Ok(()));
        let (mut count, mut long_links) = (0u32, 0);
        let mut keep_link = |link: Link<'_>, cues: Cues| {
            if link.href.starts_with('#') || written.is_err() {
                return;
            }
            if link.href.trim().len() > MAX_URL_BYTES {
                long_links += u64::from(!link.href.starts_with("data:"));
                return;
            }
            count += 1;
            if count <= MAX_LINKS {
                let in_navigation = link.zone == Zone::Navigation;
                let found = Found {
                    href: link.href,
                    in_navigation,
                    nofollow: link.nofollow,
                    cues,
                };
                written = write_entry(&found, &mut entry, &mut links);
            }
        };
        let mut appraisal = focus.appraise(url, &mut keep_link);
        let facts = self.stream(url, head, body, &mut appraisal);
        let verdict = appraisal.finish();
        written?;
        let Some(mut facts) = facts? else {
            return Ok(None);
        };
        for value in head.headers("x-robots-tag") {
            facts.directives.add_header(value, AGENT);
        }
        Ok(Some(Reading {
            refresh: facts.refresh.clone().or_else(|| refresh_header(url, head)),
            long_links: long_links + u64::from(facts.oversized_links),
            facts,
            verdict,
            link_count: count,

            links,
        }))
    }
}

fn write_entry(found: &Found<'_>, buffer: &mut Vec<u8>, links: &mut Spool) -> io::Result<()> {
    buffer.clear();
    postcard::to_io(found, &mut *buffer).map_err(io::Error::other)?;
    links.write_all(&(buffer.len() as u32).to_le_bytes())?;
    links.write_all(buffer)
}

fn refresh_header(url: &Url, head: &Head) -> Option<Url> {
    let value = String::from_utf8_lossy(head.header("refresh")?);
    let (seconds, target) = parse_refresh(&value)?;
    url.join(target)
        .ok()
        .filter(|target| seconds <= REDIRECT_DELAY_LIMIT_SECONDS && target != url)
}
