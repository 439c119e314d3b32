//! One stored page: its text, why it was kept, and what the user has said of it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use anyhow::Result;
use maud::{Markup, PreEscaped, html};

use super::entries::{self, mark_buttons};
use super::frame::{self, address, day, hidden, legible, mistake, outside_link};
use crate::html::Readable;
use crate::net::{Head, Inflater};
use crate::page::{Kind, PageReader};
use crate::pile::{Steering, StoredText, phrases};
use crate::progress::Progress;
use crate::serve::site::BRIEF_PATIENCE;
use crate::serve::{Refusal, Request, Response, Site};
use crate::settings::parse_address;
use crate::study::search::{self, Hit};
use crate::study::{Document, Index};

/// No more of an original is unpacked.
const MAX_ORIGINAL_BYTES: u64 = 1 << 30;
const SNIFFED_BYTES: u64 = 64 * 1024;
const RELATED_PAGES: usize = 5;
const PDF: &str = "application/pdf";

fn wanted_url(request: &Request) -> Result<String> {
    let url = parse_address(request.query.required("url")?).map_err(mistake)?;
    Ok(url.into())
}

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let (url, index) = (wanted_url(request)?, site.index()?);
    let steering = Steering::read(index.folder())?;
    let Some(document) = index.document(&url)? else {
        return Ok(missing(site, &url, &steering));
    };
    let (url, title) = (
        &document.url,
        entries::title(&document.title, &document.url),
    );
    let content = html! {
        div.columns.reading {
            header {
                h1 lang=(document.language) dir="auto" { (title) }
                p.soft { "Saved on " (day(document.fetched)) " from " (outside_link(url, &legible(url))) }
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

fn missing(site: &Site, url: &str, steering: &Steering) -> Response {
    let content = html! {
        h1 { "No copy of this page is stored" }
        p.lead { (outside_link(url, &legible(url))) }
        p.soft { "Mark it as on topic, and the crawl will fetch it. " code { "haypile explain" } " says why it is not here." }
        aside.narrow { (remarks(url, steering.marks.get(url).copied().flatten(), steering)) }
    };
    frame::page(site, "", "Not stored", content).status(crate::serve::http::StatusCode::NOT_FOUND)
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

/// The body as it was fetched: a PDF as a download, and all else as plain text, which never runs.
pub fn original(site: &Site, request: &Request) -> Result<Response> {
    let document = site.index()?.document(&wanted_url(request)?)?;
    let document = document.ok_or(Refusal::not_found("No copy of this page is stored."))?;
    let scratch = || tempfile::tempfile_in(site.disk.root()).or_else(|_| tempfile::tempfile());
    let (mut sent, mut plain) = (scratch()?, scratch()?);
    let Some((_, head)) = document.copy.read(&site.folder(), &mut sent)? else {
        let file = document.copy.segment.path();
        let message = format!("Its archive, {file}, has left this device or is damaged.");
        return Err(Refusal::not_found(message).into());
    };
    sent.rewind()?;
    let mut inflater = Inflater::default();
    let mut body = inflater.decode(&head, io::BufReader::new(sent), MAX_ORIGINAL_BYTES);
    match io::copy(&mut body, &mut plain) {
        // A body that was cut off while it was fetched is given as far as it goes.
        Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error.into()),
        _ => plain.flush()?,
    }
    let encoding = encoding_of(&mut plain, &head, &document.url)?;
    let response = match document.media_type == PDF {
        true => Response::file(PDF, plain)?
            .with("content-disposition", "attachment; filename=\"paper.pdf\""),
        false => Response::file(&format!("text/plain; charset={encoding}"), plain)?,
    };
    Ok(response.with(
        "content-security-policy",
        "default-src 'none'; frame-ancestors 'none'; sandbox",
    ))
}

/// The encoding that the crawler read a body in. A browser would not look for it in plain text.
fn encoding_of(body: &mut File, head: &Head, url: &str) -> Result<&'static str> {
    body.rewind()?;
    let kind = Kind::of(head.media_type().as_deref()).unwrap_or(Kind::Html);
    let (opening, declared) = (&mut body.take(SNIFFED_BYTES), head.header("content-type"));
    let facts = PageReader::new().read(opening, kind, declared, &url.parse()?, &mut ());
    Ok(facts.encoding.name())
}
