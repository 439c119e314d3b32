//! OpenSearch 1.1: a description gives a template, whose results are Atom, RSS or a web page.

use std::io::Read;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use url::Url;

use super::{
    Access, Branches, Engine, Head, MAX_HITS, Question, Reach, Request, Sheet, charset, tree,
};
use crate::page::{Kind, Link, PageReader, Sink, Zone};

pub(super) const PAGE_RESULTS: u32 = 20;
const MAX_TEMPLATE_BYTES: usize = 4096;
/// The kinds of results that can be read, from the least to the most exact.
const READABLE: [&str; 4] = [
    "text/html",
    "application/xhtml+xml",
    "application/rss+xml",
    "application/atom+xml",
];

pub fn description_request(engine: &Engine) -> Request {
    let mut request = Request::get(engine.address.clone(), Reach::Any);
    request.headers.push((
        "Accept",
        "application/opensearchdescription+xml, */*;q=0.5".into(),
    ));
    request
}

/// One `Url` element of a description.
#[derive(Clone, Default)]
struct Offer {
    pattern: String,
    kind: String,
    /// It is for suggestions, or must be posted.
    is_unusable: bool,
    first_index: Option<u32>,
    first_page: Option<u32>,
}

impl Offer {
    fn merit(&self) -> Option<usize> {
        let merit = READABLE.iter().position(|kind| self.kind.starts_with(kind));
        merit.filter(|_| {
            !self.is_unusable
                && self.pattern.len() <= MAX_TEMPLATE_BYTES
                && self.pattern.contains("{searchTerms")
        })
    }
}

#[derive(Default)]
struct Description {
    offer: Offer,
    best: Option<Offer>,
    encodings: Vec<&'static encoding_rs::Encoding>,
}

impl Branches for Description {
    fn leaf(&mut self, path: &str, text: &str) {
        let offer = &mut self.offer;
        match path
            .strip_prefix("/OpenSearchDescription/")
            .unwrap_or_default()
        {
            "Url@template" => offer.pattern.insert_str(0, text),
            "Url@type" => offer.kind = text.to_lowercase(),
            "Url@rel" => {
                offer.is_unusable |=
                    !text.is_empty() && !text.split(' ').any(|rel| rel == "results")
            }
            "Url@method" => offer.is_unusable |= !text.eq_ignore_ascii_case("get"),
            "Url@indexOffset" => offer.first_index = text.parse().ok(),
            "Url@pageOffset" => offer.first_page = text.parse().ok(),
            // Browsers' descriptions list their parameters apart.
            "Url/Param@name" if offer.pattern.len() <= MAX_TEMPLATE_BYTES => {
                let joint = if offer.pattern.contains('?') {
                    "&"
                } else {
                    "?"
                };
                offer.pattern.extend([joint, text, "="]);
            }
            "Url/Param@value" if offer.pattern.len() <= MAX_TEMPLATE_BYTES => {
                offer.pattern.push_str(text)
            }
            "InputEncoding" if self.encodings.len() < 8 => self
                .encodings
                .extend(encoding_rs::Encoding::for_label(text.as_bytes())),
            _ => {}
        }
    }

    fn end(&mut self, path: &str) {
        if path == "/OpenSearchDescription/Url" {
            let offer = std::mem::take(&mut self.offer);
            if offer.merit() > self.best.as_ref().and_then(Offer::merit) {
                self.best = Some(offer);
            }
        }
    }
}

/// How to ask a described engine.
pub struct Template {
    offer: Offer,
    encoding: &'static encoding_rs::Encoding,
    base: Url,
    /// A description from a public server may not lead to a private one.
    reach: Reach,
}

impl Template {
    pub fn read(head: &Head, body: &mut dyn Read, base: Url, reach: Reach) -> Result<Self> {
        let mut description = Description::default();
        tree::read_xml(body, charset(head), &mut description)
            .context("this is no OpenSearch description")?;
        let other = description
            .encodings
            .first()
            .filter(|_| !description.encodings.contains(&encoding_rs::UTF_8));
        Ok(Self {
            offer: description
                .best
                .context("this is no OpenSearch description with results in Atom, RSS or HTML")?,
            encoding: other.map_or(encoding_rs::UTF_8, |encoding| encoding.output_encoding()),
            base,
            reach,
        })
    }

    pub(super) fn request(&self, question: &Question<'_>) -> Option<Request> {
        let mut pieces = self.offer.pattern.split('{');
        let (mut address, mut has_pages) = (pieces.next()?.to_owned(), false);
        for piece in pieces {
            let (name, rest) = piece.split_once('}')?;
            let counted =
                |first: Option<u32>, more: u32| first.unwrap_or(1).saturating_add(more).to_string();
            has_pages |= name.starts_with("start");
            address += &match name.trim_end_matches('?') {
                "searchTerms" => {
                    percent_encode(&self.encoding.encode(question.text).0, NON_ALPHANUMERIC)
                        .to_string()
                }
                "count" => PAGE_RESULTS.to_string(),
                "startIndex" => counted(self.offer.first_index, question.offset),
                "startPage" => counted(self.offer.first_page, question.page),
                "inputEncoding" => self.encoding.name().to_owned(),
                "outputEncoding" => "UTF-8".to_owned(),
                "language" if name == "language" => "*".to_owned(),
                _ => String::new(),
            };
            address += rest;
        }
        let mut request = Request::get(self.base.join(&address).ok()?, self.reach);
        request
            .headers
            .push(("Accept", READABLE[self.offer.merit()?].into()));
        (has_pages || question.page == 0).then_some(request)
    }
}

/// Collects the links in a page's main text.
#[derive(Default)]
struct Links {
    found: Vec<(String, String)>,
    is_in_link: bool,
}

impl Sink for Links {
    fn text(&mut self, text: &str, _: Zone) {
        if let Some((_, title)) = self
            .found
            .last_mut()
            .filter(|(_, title)| self.is_in_link && title.len() < 300)
        {
            title.push_str(text);
        }
    }

    fn block_end(&mut self) {}

    fn link_start(&mut self, link: Link<'_>) {
        self.is_in_link = link.zone != Zone::Navigation && self.found.len() < MAX_HITS;
        self.found.extend(
            self.is_in_link
                .then(|| (link.href.to_owned(), String::new())),
        );
    }

    fn link_end(&mut self) {
        self.is_in_link = false;
    }
}

/// Takes a page's links for results, but for those that lead to more searching.
pub fn read_page(head: &Head, body: &mut dyn Read, sheet: &mut Sheet) {
    let mut links = Links::default();
    let facts = PageReader::new().read(
        body,
        Kind::Html,
        head.header("content-type"),
        &sheet.base,
        &mut links,
    );
    let first_parameter = |url: &Url| url.query_pairs().next().map(|(name, _)| name.into_owned());
    let search = (
        sheet.base.origin(),
        sheet.base.path().to_owned(),
        first_parameter(&sheet.base),
    );
    for (href, title) in links.found {
        let is_result =
            |url: &Url| (url.origin(), url.path().to_owned(), first_parameter(url)) != search;
        if let Some(url) = facts
            .resolve(&href)
            .filter(|url| is_result(url) && !title.trim().is_empty())
        {
            sheet.offer_copy(url.as_str(), Access::Web);
            sheet.hit.set_title(&title);
            sheet.end_entry();
        }
    }
}
