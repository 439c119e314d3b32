//! The Atom feed (RFC 4287), with an entry for each changeset, and its archives (RFC 5005).

use maud::{Markup, html};

use super::changes::past;
use super::{EVENTS, INDEX, TALIS, VOID, path};
use crate::links::publish::ledger::{Changeset, Ledger};
use crate::links::publish::settings::About;
use crate::links::publish::xml_document;
use crate::links::vocabulary::haypile;
use crate::links::{Change, live};
use crate::pile::phrases::{count, grouped, moment};

/// The document that followers subscribe to.
pub const FEED: &str = "feed.atom";
/// The entries in that document, and in each archive.
pub const FEED_ENTRIES: usize = 50;
/// The folder of the archives.
pub const ARCHIVES: &str = "feed";
const ATOM: &str = "application/atom+xml";

/// Archives are numbered from 1.
pub fn archive_name(number: usize) -> String {
    format!("{ARCHIVES}/{number:06}.atom")
}

/// The newest entries. Those that are archived too spare a prompt follower a request.
pub fn current(ledger: &Ledger, about: &About) -> String {
    let history = &ledger.history;
    let own = about.feed_url();
    let links = html! {
        link rel="self" type=(ATOM) href=(own.as_deref().unwrap_or(FEED)) {}
        @for hub in &about.hubs { link rel="hub" href=(hub) {} }
        link rel="alternate" type="text/html" href=(INDEX) {}
        link rel="describedby" type="text/turtle" href=(VOID) {}
        @if let newest @ 1.. = history.len() / FEED_ENTRIES {
            link rel="prev-archive" type=(ATOM) href=(archive_name(newest)) {}
        }
    };
    let entries = &history[history.len().saturating_sub(FEED_ENTRIES)..];
    // A hub hands on the document without its address.
    document(ledger, about, own.as_deref(), links, entries, "")
}

/// An archive names no address, so it holds wherever the folder is put.
pub fn archive(ledger: &Ledger, about: &About, number: usize) -> String {
    let links = html! {
        fh:archive xmlns:fh="http://purl.org/syndication/history/1.0" {}
        link rel="self" type=(ATOM) href={ "../" (archive_name(number)) } {}
        link rel="current" type=(ATOM) href={ "../" (FEED) } {}
        @if number > 1 {
            link rel="prev-archive" type=(ATOM) href={ "../" (archive_name(number - 1)) } {}
        }
    };
    let entries = &ledger.history[(number - 1) * FEED_ENTRIES..][..FEED_ENTRIES];
    document(ledger, about, None, links, entries, "../")
}

fn document(
    ledger: &Ledger,
    about: &About,
    base: Option<&str>,
    links: Markup,
    entries: &[Changeset],
    up: &str,
) -> String {
    xml_document(html! {
        feed xmlns="http://www.w3.org/2005/Atom" xml:base=[base] {
            id { (ledger.urn("feed")) }
            title { (about.title) }
            @if !about.description.is_empty() { subtitle { (about.description) } }
            updated { (moment(entries.last().map_or(0, |newest| newest.time))) }
            author { name { (about.author()) } }
            generator { "haypile" }
            (links) "\n"
            @for changeset in entries.iter().rev() { (entry(ledger, changeset, up)) "\n" }
        }
    })
}

fn entry(ledger: &Ledger, changeset: &Changeset, up: &str) -> Markup {
    let files = [
        (haypile::REMOVED, "application/gzip", live::REMOVED),
        (haypile::ADDED, "application/gzip", live::ADDED),
        (haypile::EVENTS, "text/turtle", EVENTS),
        (haypile::TALIS, "application/gzip", TALIS),
        ("alternate", "text/turtle", EVENTS),
    ];
    html! {
        entry {
            id { (ledger.urn(changeset.counter)) }
            title { (changeset.headline()) }
            updated { (moment(changeset.time)) }
            @for (relation, media_type, suffix) in files {
                link rel=(relation) type=(media_type) href={ (up) (path(changeset.counter, suffix)) } {}
            }
            content type="xhtml" {
                div xmlns="http://www.w3.org/1999/xhtml" { (samples(changeset)) }
            }
        }
    }
}

/// The first events of a changeset, for people.
pub fn samples(changeset: &Changeset) -> Markup {
    let address = |iri: &str| {
        let is_web = iri.starts_with("http://") || iri.starts_with("https://");
        html! { @if is_web { a href=(iri) { (iri) } } @else { (iri) } }
    };
    let total: u32 = changeset.events.iter().sum();
    html! {
        ul {
            @for (change, resource, moved_from) in &changeset.samples {
                li {
                    (past(*change)) ": "
                    @if let Some(old) = moved_from { (old) " → " }
                    (address(resource))
                }
            }
            @if let more @ 1.. = u64::from(total) - changeset.samples.len() as u64 {
                li { "… " (count(more, "more event")) }
            }
        }
    }
}

impl Changeset {
    /// "2 records created, 1 removed".
    pub fn headline(&self) -> String {
        let noun = if self.is_of_links {
            "watched link"
        } else {
            "record"
        };
        let changes = [Change::Create, Change::Update, Change::Remove, Change::Move];
        let counted = changes.map(|change| (u64::from(self.events[change as usize]), past(change)));
        let mut happened = counted.into_iter().filter(|&(number, _)| number > 0);
        let Some((number, verb)) = happened.next() else {
            return "No records yet".into();
        };
        let rest = happened.map(|(number, verb)| format!(", {} {verb}", grouped(number)));
        format!("{} {verb}{}", count(number, noun), rest.collect::<String>())
    }
}
