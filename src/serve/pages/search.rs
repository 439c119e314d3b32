//! Pages by their words, and by likeness to a paper.

use std::time::Duration;

use anyhow::Result;
use maud::{Markup, html};

use super::entries;
use super::frame::{self, PAGE_LENGTH, address, legible, sentence};
use crate::pile::Steering;
use crate::pile::phrases::count;
use crate::progress::Progress;
use crate::serve::http::StatusCode;
use crate::serve::site::PATIENCE;
use crate::serve::{Refusal, Request, Response, Site};
use crate::study::search::{self, Answers, Related};
use crate::study::{Index, QueryError};

const EMBEDDED_PAGES: usize = 10;
const HINTS: [(&str, &str); 6] = [
    (
        "puffin burrow",
        "Both words, in any inflection, or their synonyms",
    ),
    ("\"sea bird\"", "The phrase"),
    ("tern OR gull", "Either"),
    ("crane NOT machine", "One without the other"),
    ("title:albatross", "In the title"),
    ("site:example.org", "On one site"),
];

/// The index with its full text.
pub(super) fn searchable(site: &Site, patience: Duration) -> Result<Index> {
    site.prepare("Indexing the words", patience, |index, progress| {
        search::search(index, "haypile", progress).map(drop)
    })
}

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let query = request.query.get("q").unwrap_or_default().trim();
    let show = |title, content| frame::page_for_query(site, "/search", title, query, content);
    if query.is_empty() {
        return Ok(show("Search", opening(&site.index()?)?));
    }
    let index = searchable(site, PATIENCE)?;
    let answers = match search::search(&index, query, &mut Progress::silent()) {
        Ok(answers) => answers,
        Err(error) => {
            let message = sentence(&error.downcast::<QueryError>()?.0);
            let content =
                html! { h1 { "Search" } p.banner.alarm role="alert" { (message) } (hints()) };
            return Ok(show("Search", content).status(StatusCode::BAD_REQUEST));
        }
    };
    let content = html! {
        h1 dir="auto" { (query) }
        p.lead {
            @match answers.total() {
                0 => "No stored page answers this.",
                total if answers.is_relaxed => { "No page has all of these words. Some are on " (count(total as u64, "page")) "." }
                total => { (count(total as u64, "page")) ", the best first." }
            }
            @if !answers.synonyms.is_empty() { " Also sought: " bdi { (answers.synonyms.join(", ")) } "." }
        }
        @if answers.total() == 0 { (hints()) }
        (hits(request, &index, &answers)?)
    };
    Ok(show(query, content))
}

/// The stretch of the answers that a request asks for.
pub(super) fn hits(request: &Request, index: &Index, answers: &Answers) -> Result<Markup> {
    let (skipped, steering) = (frame::skipped(request)?, Steering::read(index.folder())?);
    Ok(html! {
        ol.entries {
            @for hit in answers.hits(skipped..skipped + PAGE_LENGTH) {
                @let hit = hit?;
                (entries::entry(&hit.document, &steering, &hit.extract, hit.duplicates.len()))
            }
        }
        (frame::pager(request, skipped, answers.total()))
    })
}

fn hints() -> Markup {
    html! {
        h2 { "Ways to ask" }
        table { @for (query, meaning) in HINTS { tr { td { code { (query) } } td { (meaning) } } } }
    }
}

fn opening(index: &Index) -> Result<Markup> {
    let examples = search::examples(index)?;
    Ok(html! {
        h1 { "Search" }
        p.lead { "Type into the box above, in any language of the harvest." }
        (hints())
        @if !examples.is_empty() { h2 { "Pages related to your examples" } }
        ul.titles {
            @for example in &examples {
                @let title = index.document(example)?.map(|page| page.title).unwrap_or_default();
                li { a href=(address("/related", &[("to", example)])) dir="auto" {
                    (entries::title(&title, Related::file_name(example).unwrap_or(example)))
                } }
            }
        }
    })
}

/// Only an example or a stored page is read, whatever file a request names.
fn related_to(index: &Index, paper: &str, limit: usize) -> Result<Related> {
    let is_known = search::examples(index)?
        .iter()
        .any(|example| example == paper);
    let is_stored = crate::settings::is_url(paper) && index.document(paper)?.is_some();
    if !is_known && !is_stored {
        return Err(Refusal::not_found("That is neither an example nor a stored page.").into());
    }
    search::related(index, paper, limit, &mut Progress::silent())
}

pub fn related(site: &Site, request: &Request) -> Result<Response> {
    let (index, paper) = (searchable(site, PATIENCE)?, request.query.required("to")?);
    let (related, steering) = (
        related_to(&index, paper, PAGE_LENGTH)?,
        Steering::read(index.folder())?,
    );
    let is_example = search::examples(&index)?
        .iter()
        .any(|example| example == paper);
    let content = html! {
        p.soft { "Pages related to" }
        h1 dir="auto" { (legible(&related.title)) }
        @if let Some(error) = &related.error { p.banner.alarm { (sentence(error)) } }
        @if is_example {
            p.soft.facts {
                span { "For a catalogue" }
                @for (form, name) in [("html", "HTML"), ("json", "JSON")] {
                    span { a href=(address(&format!("/related.{form}"), &[("to", paper)])) { (name) } }
                }
            }
        }
        @if related.pages.is_empty() { p.lead { "None has been found yet." } }
        ol.entries {
            @for (hit, _) in &related.pages { (entries::entry(&hit.document, &steering, &hit.extract, hit.duplicates.len())) }
        }
    };
    Ok(frame::page(site, "/search", "Related pages", content))
}

/// An example's related pages, which with `--public` any site may fetch or frame.
pub fn embedded(site: &Site, request: &Request) -> Result<Response> {
    let (index, paper) = (searchable(site, PATIENCE)?, request.query.required("to")?);
    let examples = search::examples(&index)?;
    let is_meant =
        |example: &&String| *example == paper || Related::file_name(example) == Some(paper);
    let example = examples.iter().find(is_meant);
    let example = example.ok_or(Refusal::not_found("That is not one of the examples."))?;
    let related = related_to(&index, example, EMBEDDED_PAGES)?;
    let response = match request.rest.as_str() {
        "json" => Response::json(&related.json()),
        "html" => Response::html(related.html()),
        _ => return Err(Refusal::not_found("There is no such page.").into()),
    };
    Ok(match site.guard.is_public() {
        true => response
            .with("access-control-allow-origin", "*")
            .with("cross-origin-resource-policy", "cross-origin")
            .with("content-security-policy", "default-src 'none'"),
        false => response,
    })
}
