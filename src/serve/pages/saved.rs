//! One stored page: its text, why it was kept, and what the user has said of it.

use anyhow::Result;
use maud::{Markup, PreEscaped, html};

use super::entries::{self, mark_buttons};
use super::frame::{self, PAGE_LENGTH, address, day, hidden, legible, mistake, outside_link};
use super::original::PDF;
use super::{events, health};
use crate::html::Readable;
use crate::links::watch::{self, State};
use crate::pile::{Steering, StoredText, View, phrases};
use crate::progress::Progress;
use crate::serve::http::StatusCode;
use crate::serve::site::BRIEF_PATIENCE;
use crate::serve::{Request, Response, Site};
use crate::settings::parse_address;
use crate::study::search::{self, Hit};
use crate::study::{Document, Index};

const RELATED_PAGES: usize = 5;

pub(super) fn wanted_url(request: &Request) -> Result<String> {
    let url = parse_address(request.query.required("url")?).map_err(mistake)?;
    Ok(url.into())
}

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let (url, index) = (wanted_url(request)?, site.index()?);
    let steering = Steering::read(index.folder())?;
    let Some(document) = index.document(&url)? else {
        return missing(site, &url, &steering);
    };
    let (url, title) = (
        &document.url,
        entries::title(&document.title, &document.url),
    );
    let fate = fate(site, url)?;
    let content = html! {
        div.columns.reading {
            header {
                h1 lang=(document.language) dir="auto" { (title) }
                p.soft { "Saved on " (day(document.fetched)) " from " (outside_link(url, &legible(url))) }
                (fate)
                a.jump href="#judgement" { "Mark it, or write a note ↓" }
                @if let Some(first) = &document.duplicate_of {
                    p.soft { "It repeats " a href=(entries::saved(first)) { (legible(first)) } }
                }
            }
            aside {
                (remarks(url, document.mark, &steering))
                (reasons(&document))
                (related(site, url))
                h2 { "The copy" }
                p.soft { (phrases::count(document.words.into(), "word")) ". Only the text is shown; nothing of the page runs or loads." }
                p { a href=(address("/original", &[("url", url)])) {
                    @if document.media_type == PDF { "Download the PDF" } @else { "View the source" }
                } }
            }
            article.text lang=(document.language) { (text(site, &index, &document)?) }
        }
    };
    Ok(frame::page(site, "", &title, content))
}

/// A page that has moved or gone still has its last good copy.
fn missing(site: &Site, url: &str, steering: &Steering) -> Result<Response> {
    let (folder, _turn) = (site.folder(), site.turn_to_unpack());
    let view = View::open(&folder)?;
    let last = view
        .map(|view| watch::LastCopies::of(&site.disk, view)?.row(url))
        .transpose()?
        .flatten();
    if let Some(row) = &last
        && let Some((page, copy)) = row.page().and_then(|page| Some((page, page.copy?)))
    {
        let text = Readable::of(&folder, url, &page.title, copy, &mut StoredText::default())?;
        let title = entries::title(&page.title, url);
        let content = html! {
            h1 lang=(page.language) dir="auto" { (title) }
            p.soft { "The last good copy, saved on " (day(row.time)) " from " (outside_link(url, &legible(url))) }
            (fate(site, url)?)
            article.text lang=(page.language) { (PreEscaped(&text.html)) p.soft lang="en" { (text.remark().unwrap_or_default()) } }
        };
        return Ok(frame::page(site, "", &title, content));
    }
    let content = html! {
        h1 { "No copy of this page is stored" }
        p.lead { (outside_link(url, &legible(url))) }
        (fate(site, url)?)
        p.soft { "Mark it as on topic, and the crawl will fetch it. " code { "haypile explain" } " says why it is not here." }
        aside.narrow { (remarks(url, steering.marks.get(url).copied().flatten(), steering)) }
    };
    Ok(frame::page(site, "", "Not stored", content).status(StatusCode::NOT_FOUND))
}

/// How the page's address stands, and what has changed on it.
fn fate(site: &Site, url: &str) -> Result<Markup> {
    let standing = watch::standing(&site.disk, url)?.filter(|it| it.state < State::Unchecked);
    let history = watch::history(&site.folder(), url)?;
    Ok(html! {
        @if let Some(link) = standing {
            p.banner {
                span { (health::sentence_on(link.state)) @if let Some(to) = &link.moved_to { " " (entries::link(to, "", "")) } }
                a href="/links" { "Link health" }
            }
        }
        @if !history.is_empty() {
            details.more {
                summary { "What has changed: " (phrases::count(history.len() as u64, "event")) }
                ol.entries { @for event in history.into_iter().rev().take(PAGE_LENGTH) { (events::entry(event)) } }
            }
        }
    })
}

fn remarks(url: &str, mark: Option<bool>, steering: &Steering) -> Markup {
    let note = steering.notes.get(url).map_or("", String::as_str);
    html! {
        h2 #judgement { "Your judgement" }
        (mark_buttons(url, mark))
        form.stack method="post" action="/note" {
            (hidden("url", url))
            textarea name="text" rows="4" dir="auto" aria-label="Note" placeholder="A note on this page" { (note) }
            button { "Save the note" }
        }
    }
}

fn reasons(document: &Document) -> Markup {
    html! {
        @if !document.concepts.is_empty() {
            h2 { "Why it matched" }
            p.soft { "Its score is " (format!("{:.2}", document.score)) ". These concepts gave most to it." }
            table.shares {
                @for (name, share) in &document.concepts {
                    tr { td dir="auto" { (name) } td { meter max="100" value=(share) {} } td.number { (share) "%" } }
                }
            }
        }
    }
}

/// The page itself does not wait for the full-text index.
fn related(site: &Site, url: &str) -> Markup {
    let index = super::search::searchable(site, BRIEF_PATIENCE);
    let found =
        index.and_then(|it| search::related(&it, url, RELATED_PAGES, &mut Progress::silent()));
    html! {
        h2 { "Related pages" }
        ul.titles {
            @for (Hit { document, .. }, _) in found.iter().flat_map(|it| &it.pages) {
                li { (entries::link(&document.url, &document.title, &document.language)) }
            }
        }
        @if found.is_ok_and(|it| it.pages.is_empty()) { p.soft { "None has been found yet." } }
        @else { p { a href=(address("/related", &[("to", url)])) { "All related pages →" } } }
    }
}

/// From the archive; from the index if the archive has left the device.
fn text(site: &Site, index: &Index, document: &Document) -> Result<Markup> {
    let _turn = site.turn_to_unpack();
    let (folder, stored) = (index.folder(), &mut StoredText::default());
    let readable = Readable::of(
        folder,
        &document.url,
        &document.title,
        document.copy,
        stored,
    )?;
    let indexed = match readable.html.is_empty() {
        true => index.text(document.id)?,
        false => String::new(),
    };
    Ok(html! {
        (PreEscaped(&readable.html))
        @for paragraph in indexed.lines() { p dir="auto" { (paragraph) } }
        @if let Some(remark) = readable.remark().filter(|_| indexed.is_empty()) { p.soft lang="en" { (remark) } }
    })
}
