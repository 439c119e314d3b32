//! The pages under each concept of the topic.

use anyhow::Result;
use maud::{Markup, html};

use super::frame::{self, address, sentence};
use super::search::hits;
use crate::pile::phrases::{count, grouped};
use crate::progress::Progress;
use crate::serve::http::StatusCode;
use crate::serve::site::PATIENCE;
use crate::serve::{Request, Response, Site};
use crate::study::QueryError;
use crate::study::search::{Heading, directory};

/// Under each heading, so many of the next level are named.
const SHOWN_NARROWER: usize = 5;
const MAX_HEADINGS: usize = 600;
/// Where pages follow, further headings are folded away.
const OPEN_HEADINGS: usize = 24;

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let index = site.prepare(
        "Finding the concepts on each page",
        PATIENCE,
        |index, progress| match directory(index, None, 1, progress) {
            Err(error) if !error.is::<QueryError>() => Err(error),
            _ => Ok(()),
        },
    )?;
    let concept = request.query.get("concept");
    let place = match directory(&index, concept, 2, &mut Progress::silent()) {
        Ok(place) => place,
        Err(error) => {
            let message = sentence(&error.downcast::<QueryError>()?.0);
            let content = html! {
                h1 { "Directory" }
                p.lead { (message) }
                p { "The directory follows the " a href="/ontology" { "ontology" } ", as the crawl last took it up." }
            };
            let status = concept.map_or(StatusCode::OK, |_| StatusCode::NOT_FOUND);
            return Ok(frame::page(site, "/directory", "Directory", content).status(status));
        }
    };
    let families = place.headings.chunk_by(|_, next| next.depth > 0);
    let (full, empty): (Vec<_>, Vec<_>) = families.partition(|family| family[0].pages > 0);
    let (open, folded) = full.split_at(
        full.len()
            .min(OPEN_HEADINGS * if concept.is_some() { 1 } else { 3 }),
    );
    let title = place.path.last().map_or("Directory", String::as_str);
    let content = html! {
        @if let Some((_, above)) = place.path.split_last() {
            nav.facts aria-label="Above this concept" {
                span { a href="/directory" { "Directory" } }
                @for name in above { span { (link(name)) } }
            }
        }
        h1 dir="auto" { (title) }
        @if concept.is_none() { p.lead { "The topic’s concepts, each with the number of pages that name it or anything under it." } }
        (headings(open))
        @if !folded.is_empty() { details.more { summary { (count(folded.len() as u64, "more concept")) } (headings(folded)) } }
        @if !empty.is_empty() { details.more { summary { (count(empty.len() as u64, "concept")) " with no page yet" } (headings(&empty)) } }
        @if concept.is_some() {
            h2 { (count(place.answers.total() as u64, "page")) }
            (hits(request, &index, &place.answers)?)
        }
    };
    Ok(frame::page(site, "/directory", title, content))
}

fn link(name: &str) -> Markup {
    html! { a href=(address("/directory", &[("concept", name)])) dir="auto" { (name) } }
}

/// Each family is a heading and those directly below it.
fn headings(families: &[&[Heading]]) -> Markup {
    html! {
        ul.directory {
            @for family in families.iter().take(MAX_HEADINGS) {
                li {
                    span.title { (link(&family[0].name)) } span.count { (grouped(family[0].pages as u64)) }
                    p.soft.facts {
                        @for below in family[1..].iter().filter(|it| it.pages > 0).take(SHOWN_NARROWER) { span { (link(&below.name)) } }
                    }
                }
            }
            @if families.len() > MAX_HEADINGS { li.soft { "The rest are found by searching for " code { "concept:NAME" } "." } }
        }
    }
}
