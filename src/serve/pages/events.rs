//! What has happened to the watched links, the latest first.

use std::collections::VecDeque;
use std::io;

use anyhow::Result;
use maud::{Markup, html};

use super::entries;
use super::frame::{self, PAGE_LENGTH, legible, outside_link, varied};
use crate::links::{Change, Event, read_events};
use crate::pile::phrases::{self, count};
use crate::serve::{Request, Response, Site};

/// Of each of an event's lists. `haypile links events` has them whole.
const SHOWN_DETAIL_BYTES: usize = 4096;
const KINDS: [(Change, &str); 4] = [
    (Change::Create, "New"),
    (Change::Update, "Changed"),
    (Change::Move, "Moved"),
    (Change::Remove, "Removed"),
];

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let (folder, skipped) = (site.folder(), frame::skipped(request)?);
    let kind = KINDS
        .iter()
        .find(|(_, name)| Some(*name) == request.query.get("kind"));
    let is_wanted = |event: &Event| kind.is_none_or(|(change, _)| *change == event.change);
    // The log is read forwards, so the first pass finds where the stretch lies.
    let mut total = 0;
    let end = read_events(&folder, 0, |event| {
        total += usize::from(is_wanted(&event));
        io::Result::Ok(())
    })?;
    let (mut later, mut shown) = (total, VecDeque::new());
    read_events(&folder, 0, |event| {
        if event.sequence <= end && is_wanted(&event) {
            later = later.saturating_sub(1);
            if (skipped..skipped + PAGE_LENGTH).contains(&later) {
                shown.push_front(entry(event));
            }
        }
        io::Result::Ok(())
    })?;
    let content = html! {
        nav { a href="/links" { "← Link health" } }
        div.heading {
            h1 { (count(total as u64, "event")) }
            nav.choices aria-label="Kinds of event" {
                a href=(varied(request, "kind", "")) aria-current=[kind.is_none().then_some("true")] { "All" }
                @for own @ (_, name) in &KINDS {
                    a href=(varied(request, "kind", name)) aria-current=[(kind == Some(own)).then_some("true")] { (name) }
                }
            }
        }
        ol.entries { @for entry in shown { (entry) } }
        (frame::pager(request, skipped, total))
    };
    Ok(frame::page(site, "/links", "Events", content))
}

/// One event, with the passages or statements that went and came.
pub fn entry(mut event: Event) -> Markup {
    event.abridge(SHOWN_DETAIL_BYTES);
    let kind = KINDS.iter().find(|(change, _)| *change == event.change);
    let (went, came) = (
        event.removed_text.iter().chain(&event.removed),
        event.added_text.iter().chain(&event.added),
    );
    let has_details = went.clone().chain(came.clone()).next().is_some();
    let subject = event.subject();
    html! {
        li {
            p.title { (entries::link(subject, &event.title, "")) }
            span.score.alarm[event.change == Change::Remove] { (kind.map_or("", |(_, name)| name)) }
            p.soft {
                @if let Some(from) = event.from.as_ref().filter(|_| event.change == Change::Move) { bdi { (legible(from)) } " → " }
                (outside_link(subject, &legible(subject)))
            }
            p.soft.facts {
                span { (phrases::date(event.time)) }
                @if !event.reason.is_empty() { span { (event.reason) } }
                @if event.confidence < 1.0 { span { (format!("{:.0}% alike", 100.0 * event.confidence)) } }
            }
            @if has_details {
                div.changes {
                    @for line in went { del dir="auto" { (line) } }
                    @for line in came { ins dir="auto" { (line) } }
                }
            }
            @if event.is_abridged { p.soft { "There is more; " code { "haypile links events" } " lists it." } }
        }
    }
}
