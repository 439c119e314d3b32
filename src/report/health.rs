//! How the harvest's links stand, and what has changed lately.

use std::collections::VecDeque;
use std::io;

use anyhow::Result;
use maud::{Markup, html};

use super::findings::Findings;
use super::pages::titled;
use crate::html::{day, legible, outside_link};
use crate::links::watch::{self, State};
use crate::links::{Change, Event, read_events};
use crate::pile::phrases::grouped;

const SHOWN_TROUBLES: usize = 25;
const SHOWN_UPDATES: usize = 8;
const SHOWN_CHANGE_BYTES: usize = 600;

pub fn section(found: &Findings<'_>) -> Result<Option<Markup>> {
    let Some(health) = watch::health(found.index.folder())? else {
        return Ok(None);
    };
    let troubles = health.troubles.iter();
    let troubles: Vec<_> = troubles
        .filter(|link| link.state != State::Unchecked)
        .collect();
    let updates = latest_updates(found)?;
    Ok(Some(html! {
        p.intro {
            "At the check of " (day(health.time)) ": " (health.summary()) "."
            @if troubles.len() > SHOWN_TROUBLES { " The " (grouped(SHOWN_TROUBLES as u64)) " most pressing are listed." }
        }
        ul.entries.brief {
            @for link in troubles.iter().take(SHOWN_TROUBLES) {
                li {
                    p { (titled(&link.url, &link.title)) }
                    span.score { (link.state.name()) }
                    p.address {
                        bdi { (legible(&link.url)) }
                        @if let Some(to) = &link.moved_to { " → " (outside_link(to, &legible(to))) }
                        @else if !link.reason.is_empty() { " · " (link.reason) }
                    }
                }
            }
        }
        @if !updates.is_empty() { h3 { "Changed lately" } }
        ul.entries.brief {
            @for event in &updates {
                li {
                    p { (titled(event.subject(), &event.title)) }
                    span.score { (day(event.time)) }
                    div.changes {
                        @for passage in &event.removed_text { del dir="auto" { (passage) } }
                        @for passage in &event.added_text { ins dir="auto" { (passage) } }
                        @if event.is_abridged { p.soft { "There is more." } }
                    }
                }
            }
        }
    }))
}

fn latest_updates(found: &Findings<'_>) -> io::Result<VecDeque<Event>> {
    let mut latest = VecDeque::new();
    read_events(found.index.folder(), 0, |mut event| {
        let has_text = !event.removed_text.is_empty() || !event.added_text.is_empty();
        if event.change == Change::Update && has_text {
            event.abridge(SHOWN_CHANGE_BYTES);
            latest.push_front(event);
            latest.truncate(SHOWN_UPDATES);
        }
        io::Result::Ok(())
    })?;
    Ok(latest)
}
