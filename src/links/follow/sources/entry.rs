//! One page of an Atom or RSS feed, and what each of its entries says.

use std::io::Read;

use anyhow::{Result, ensure};
use oxrdf::Literal;
use oxrdf::vocab::xsd;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::changeset::Changeset;
use super::record::{Record, seconds};
use crate::links::follow::Address;
use crate::links::follow::source::stamp;
use crate::links::follow::xml::{self, Element};
use crate::links::vocabulary::{dcterms, haypile};

const RDF_TYPES: [&str; 4] = [
    "text/turtle",
    "application/rdf+xml",
    "application/n-triples",
    "application/x-turtle",
];
const CREATOR: &str = "http://purl.org/dc/terms/creator";
const SUBJECT: &str = "http://purl.org/dc/terms/subject";
const CONTENT: &str = "http://purl.org/rss/1.0/modules/content/encoded";
const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";
const ATOM: &str = "http://www.w3.org/2005/Atom";

/// One version of an entry. It waits as JSON until those before it have been applied.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    /// 0 if it has no date.
    pub time: i64,
    /// What it says of itself, as N-Triples; nothing if it is a tombstone (RFC 6721).
    pub triples: String,
    /// RDF that it holds, which may describe changes.
    pub inline: Option<String>,
    /// RDF that it leads to, which may do so too.
    pub linked: Option<Address>,
    /// The files of a changeset that haypile has published.
    pub changeset: Option<Changeset>,
    #[serde(skip)]
    pub is_mended: bool,
}

/// What a page says besides its entries.
pub struct Page {
    head: Element,
    place: Address,
}

impl Page {
    /// Reads the page at `place`, and hands over its entries.
    pub fn read(
        body: &mut dyn Read,
        place: Address,
        each: &mut dyn FnMut(Entry) -> Result<()>,
    ) -> Result<Self> {
        let items = ["entry", "deleted-entry", "item"];
        let head = xml::read(body, &items, &mut |item| each(Entry::of(&item, &place)))?;
        ensure!(
            matches!(&*head.name, "feed" | "rss" | "RDF"),
            "it is not a feed"
        );
        Ok(Self { head, place })
    }

    pub fn link(&self, relation: &str) -> Option<Address> {
        let channel = self.head.children().find(|child| child.name == "channel");
        link(channel.unwrap_or(&self.head), &self.place, |own, _| {
            own == relation
        })
    }

    /// The page with the next older entries (RFC 5005).
    pub fn older(&self) -> Option<Address> {
        self.link("prev-archive").or_else(|| self.link("next"))
    }

    /// Whether an entry that it lacks has been deleted (RFC 5005 section 2).
    pub fn is_complete(&self) -> bool {
        let history = "http://purl.org/syndication/history/1.0";
        (self.head.children()).any(|child| child.name == "complete" && child.namespace == history)
    }
}

/// The first link whose relation and media type are wanted.
fn link(
    parent: &Element,
    place: &Address,
    is_wanted: impl Fn(&str, &str) -> bool,
) -> Option<Address> {
    let is_link = |child: &&Element| {
        child.name == "link" && (child.namespace == ATOM || child.namespace == parent.namespace)
    };
    parent.children().filter(is_link).find_map(|link| {
        let relation = link.attribute("rel").unwrap_or("alternate");
        let address = link
            .attribute("href")
            .map_or_else(|| link.text(), str::to_owned);
        (is_wanted(relation, media_type(link)) && !address.is_empty()).then_some(())?;
        place.beside(link.resolve(&place.url, &address)?)
    })
}

fn media_type(element: &Element) -> &str {
    let whole = element.attribute("type").unwrap_or_default();
    whole.split(';').next().unwrap_or(whole).trim()
}

impl Entry {
    fn of(item: &Element, place: &Address) -> Self {
        let page = link(item, place, |relation, kind| {
            relation == "alternate" && !RDF_TYPES.contains(&kind)
        });
        let page = page.map(|page| String::from(page.url));
        let named = || {
            item.attribute("ref")
                .or(item.attribute("rdf:about"))
                .map(str::to_owned)
        };
        let id = (item
            .field("id")
            .or_else(|| item.field("guid"))
            .or_else(named)
            .or(page.clone()))
        .unwrap_or_else(|| format!("{:016x}", xxh3_64(item.text().as_bytes())));
        let of_dublin_core = item
            .children()
            .find(|it| it.name == "date" && it.namespace == DUBLIN_CORE);
        let dates = ["updated", "published", "pubDate"]
            .iter()
            .filter_map(|name| item.field(name));
        let mut dates = dates
            .chain(item.attribute("when").map(str::to_owned))
            .chain(of_dublin_core.map(Element::text));
        let time = dates.find_map(|date| seconds(&date));
        let mut record = Record::new(&id);
        if item.name != "deleted-entry" {
            describe(&mut record, item, time);
            page.iter().for_each(|page| record.add_page(page));
        }
        let rdf = item
            .child("content")
            .filter(|it| RDF_TYPES.contains(&media_type(it)));
        let source = rdf.and_then(|it| place.beside(it.resolve(&place.url, it.attribute("src")?)?));
        let is_payload = |relation: &str, kind: &str| {
            matches!(relation, "alternate" | "enclosure") && RDF_TYPES.contains(&kind)
        };
        let file = |wanted| link(item, place, |relation, _| relation == wanted);
        let changeset = || {
            let [removed, added, events] =
                [haypile::REMOVED, haypile::ADDED, haypile::EVENTS].map(file);
            Some(Changeset {
                removed: removed?,
                added: added?,
                events: events?,
            })
        };
        let inline = rdf.map(|it| {
            it.children()
                .next()
                .map_or_else(|| it.text(), Element::to_xml)
        });
        Self {
            id,
            time: time.unwrap_or(0),
            triples: record
                .triples
                .iter()
                .map(|triple| format!("{triple} .\n"))
                .collect(),
            inline: inline.filter(|text| !text.is_empty()),
            linked: source.or_else(|| link(item, place, is_payload)),
            changeset: changeset(),
            is_mended: item.is_mended || item.is_cut,
        }
    }

    /// Differs between versions. A changeset never changes, wherever its files are put.
    pub fn print(&self) -> i64 {
        let content = (self.time, &self.triples, &self.inline);
        match self.changeset {
            Some(_) => self.time,
            None => xxh3_64(&postcard::to_stdvec(&content).unwrap_or_default()) as i64,
        }
    }
}

fn describe(record: &mut Record, item: &Element, time: Option<i64>) {
    if let Some(time) = time {
        record.add(
            dcterms::MODIFIED,
            Literal::new_typed_literal(stamp(time), xsd::DATE_TIME),
        );
    }
    for child in item.children() {
        let is_own = child.namespace == item.namespace;
        match &*child.name {
            "title" if is_own => record.add_text(dcterms::TITLE, child),
            "summary" | "description" if is_own => record.add_text(dcterms::DESCRIPTION, child),
            "content" if is_own => record.add_text(CONTENT, child),
            "encoded" => record.add_text(CONTENT, child),
            "author" if is_own => record.add_text(CREATOR, child.child("name").unwrap_or(child)),
            "creator" if child.namespace == DUBLIN_CORE => record.add_text(CREATOR, child),
            "category" if is_own => match child.attribute("term") {
                Some(term) => record.add(SUBJECT, Literal::from(term)),
                None => record.add_text(SUBJECT, child),
            },
            _ => {}
        }
    }
}
