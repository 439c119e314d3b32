//! Each service's requests and replies.

mod arxiv;
mod brave;
mod crossref;
mod feed;
mod mediawiki;
mod openalex;
mod opensearch;
mod searxng;

use std::io::Read;
use std::time::Duration;

use anyhow::Result;
use url::Url;

pub(super) use self::opensearch::Template;
use super::keys::Key;
use super::tree::{self, Branches};
use super::{Access, Engine, Hit, Medium, Query, Service};
use crate::net::{Head, Reach, Request};

/// Further results on one page are passed over.
const MAX_HITS: usize = 100;

/// What a service allows and offers.
pub(super) struct Terms {
    /// The least time from one reply to the next request.
    pub pause: Duration,
    pub requests_per_day: u32,
    /// Besides [`Medium::Any`].
    pub media: &'static [Medium],
}

const ALL_MEDIA: &[Medium] = &[
    Medium::Pages,
    Medium::Documents,
    Medium::Images,
    Medium::Video,
];

/// One page of one query, to be asked for.
pub(super) struct Question<'a> {
    pub engine: &'a Engine,
    pub query: &'a Query,
    /// The query in the service's syntax.
    pub text: &'a str,
    pub medium: Medium,
    /// From 0.
    pub page: u32,
    /// The results on the pages before.
    pub offset: u32,
    pub publishers: bool,
    pub contact: Option<&'a str>,
    pub key: Option<&'a Key>,
}

impl Question<'_> {
    /// A request to `path` under the engine's address, which may already end in it.
    fn request(&self, path: &str, parameters: &[(&str, &str)]) -> Request {
        let mut url = self.engine.address.clone();
        let front = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches(path)
            .to_owned();
        url.set_path(&(front + path));
        url.query_pairs_mut().extend_pairs(parameters);
        let mut request = Request::get(url, Reach::Any);
        request
            .headers
            .push(("Accept", "application/json, application/atom+xml".into()));
        request
    }
}

/// Services allow more to requests that carry a key or a contact.
pub(super) fn terms(service: Service, has_key: bool, has_contact: bool) -> Terms {
    let (pause_ms, requests_per_day, media) = match service {
        Service::Searxng => (0, 2000, ALL_MEDIA),
        Service::OpenAlex => (
            200,
            if has_key { 1000 } else { 100 },
            &[Medium::Documents][..],
        ),
        Service::Crossref => (1000, 2000, &[Medium::Documents][..]),
        Service::Arxiv => (3000, 2000, &[Medium::Documents][..]),
        Service::MediaWiki => (if has_contact { 300 } else { 6000 }, 2000, ALL_MEDIA),
        // A month of this stays within the free credit of 1,000 requests.
        Service::Brave => (1000, 32, ALL_MEDIA),
        Service::OpenSearch => (0, 2000, &[Medium::Pages, Medium::Documents][..]),
    };
    Terms {
        pause: Duration::from_millis(pause_ms),
        requests_per_day,
        media,
    }
}

/// The request for a page; `None` if the service has no such page.
/// An OpenSearch engine without its `template` is asked for that first.
pub(super) fn request(question: &Question<'_>, template: Option<&Template>) -> Option<Request> {
    match question.engine.service {
        Service::Searxng => Some(searxng::request(question)),
        Service::OpenAlex => Some(openalex::request(question)),
        Service::Crossref => Some(crossref::request(question)),
        Service::Arxiv => Some(arxiv::request(question)),
        Service::MediaWiki => Some(mediawiki::request(question)),
        Service::Brave => brave::request(question),
        Service::OpenSearch => match template {
            Some(template) => template.request(question),
            None => Some(opensearch::description_request(question.engine)),
        },
    }
}

/// What a reply says.
pub(super) struct Sheet {
    pub hits: Vec<Hit>,
    /// The entries in the reply, usable or not.
    pub entries: u32,
    /// How many results the query has in all, if the service says.
    pub total: Option<u64>,
    /// The service says that this page is the last.
    pub is_last: bool,
    /// The service's own words for what went wrong.
    pub error: Option<String>,
    /// The service may only have failed to find anything for now.
    pub is_unsure: bool,
    /// The entry being read.
    hit: Hit,
    /// What was asked for.
    base: Url,
    reach: Reach,
}

impl Sheet {
    pub fn new(base: Url, reach: Reach) -> Self {
        Self {
            hits: Vec::new(),
            entries: 0,
            total: None,
            is_last: false,
            error: None,
            is_unsure: false,
            hit: Hit::default(),
            base,
            reach,
        }
    }

    fn offer_copy(&mut self, address: &str, access: Access) {
        if let Some(url) = self.base.join(address).ok().filter(|_| !address.is_empty()) {
            self.hit.offer_copy(url, access, self.reach);
        }
    }

    fn end_entry(&mut self) {
        let hit = Hit {
            rank: self.entries,
            ..std::mem::take(&mut self.hit)
        };
        self.entries = self.entries.saturating_add(1);
        if !hit.url.is_empty() && self.hits.len() < MAX_HITS {
            self.hits.push(hit);
        }
    }

    fn set_error(&mut self, text: &str) {
        self.error = Some(text[..text.floor_char_boundary(300)].to_owned());
    }
}

/// Reads one service's replies.
trait Reader: Default {
    fn leaf(&mut self, sheet: &mut Sheet, path: &str, text: &str);
    fn end(&mut self, sheet: &mut Sheet, path: &str);
}

/// Keeps a key that a reply repeats from everything that comes of it.
struct Reading<'a, R> {
    reader: R,
    sheet: &'a mut Sheet,
    key: Option<&'a Key>,
}

impl<R: Reader> Branches for Reading<'_, R> {
    fn leaf(&mut self, path: &str, text: &str) {
        match self
            .key
            .map(Key::reveal)
            .filter(|key| text.contains(key) || path.contains(key))
        {
            Some(key) => self.reader.leaf(
                self.sheet,
                &path.replace(key, "KEY"),
                &text.replace(key, "KEY"),
            ),
            None => self.reader.leaf(self.sheet, path, text),
        }
    }

    fn end(&mut self, path: &str) {
        self.reader.end(self.sheet, path);
    }
}

fn charset(head: &Head) -> Option<&'static encoding_rs::Encoding> {
    let kind = String::from_utf8_lossy(head.header("content-type")?).to_lowercase();
    let label = kind.split_once("charset=")?.1.split(';').next()?;
    encoding_rs::Encoding::for_label(label.trim_matches(['"', ' ']).as_bytes())
}

/// Reads a reply, which may be an error's, into `sheet`.
pub(super) fn read(
    service: Service,
    head: &Head,
    body: &mut dyn Read,
    key: Option<&Key>,
    sheet: &mut Sheet,
) -> Result<()> {
    fn reading<'a, R: Reader>(sheet: &'a mut Sheet, key: Option<&'a Key>) -> Reading<'a, R> {
        Reading {
            reader: R::default(),
            sheet,
            key,
        }
    }
    match service {
        Service::Searxng => tree::read_json(body, &mut reading::<searxng::Results>(sheet, key)),
        Service::OpenAlex => tree::read_json(body, &mut reading::<openalex::Works>(sheet, key)),
        Service::Crossref => tree::read_json(body, &mut reading::<crossref::Works>(sheet, key)),
        Service::MediaWiki => tree::read_json(body, &mut reading::<mediawiki::Pages>(sheet, key)),
        Service::Brave => tree::read_json(body, &mut reading::<brave::Results>(sheet, key)),
        Service::Arxiv => tree::read_xml(body, None, &mut reading::<arxiv::Preprints>(sheet, key)),
        Service::OpenSearch if head.media_type().is_some_and(|kind| kind.contains("html")) => {
            opensearch::read_page(head, body, sheet);
            Ok(())
        }
        Service::OpenSearch => tree::read_xml(
            body,
            charset(head),
            &mut reading::<feed::Entries>(sheet, key),
        ),
    }
}

/// The results on a full page.
pub(super) fn page_results(service: Service) -> u32 {
    match service {
        Service::Arxiv => arxiv::PAGE_PREPRINTS,
        Service::Brave => brave::PAGE_RESULTS,
        Service::Crossref => crossref::PAGE_WORKS,
        Service::MediaWiki => mediawiki::PAGE_ARTICLES,
        Service::OpenAlex => openalex::PAGE_WORKS,
        Service::OpenSearch => opensearch::PAGE_RESULTS,
        // It has no fixed size, and this serves only to rank its results.
        Service::Searxng => 10,
    }
}
