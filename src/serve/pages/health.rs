//! How the watched links stand, and the moves that wait for the user's word.

use anyhow::{Result, bail};
use maud::{Markup, html};

use super::entries;
use super::frame::{
    self, PAGE_LENGTH, day, figures, hidden, legible, mistake, outside_link, sentence,
};
use crate::links::last_event;
use crate::links::watch::{self, Decision, Health, Standing, State};
use crate::pile::phrases::{self, count, grouped};
use crate::serve::{Refusal, Request, Response, Site};

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let (health, events) = (watch::health(&site.folder())?, last_event(&site.folder())?);
    let content = html! {
        div.heading {
            h1 { "Link health" }
            @if events > 0 { a href="/events" { (count(events, "event")) " →" } }
        }
        @match health {
            Some(health) => (report(request, &health)?),
            None => p.lead { "The links have not been checked yet. " code { "haypile links check" } " does it, and a service does it on a schedule." },
        }
    };
    Ok(frame::page(site, "/links", "Link health", content))
}

fn capitalised(state: State) -> String {
    sentence(state.name()).trim_end_matches('.').to_owned()
}

fn report(request: &Request, health: &Health) -> Result<Markup> {
    let states = State::ALL.into_iter().rev();
    let states = states.filter(|&state| health.count(state) > 0 || state == State::Alive);
    let counts: Vec<_> = states
        .map(|state| (capitalised(state), grouped(health.count(state))))
        .collect();
    let (skipped, troubles) = (frame::skipped(request)?, &health.troubles);
    let shown = &troubles[skipped.min(troubles.len())..(skipped + PAGE_LENGTH).min(troubles.len())];
    Ok(html! {
        p.lead {
            "As of " (phrases::date(health.time)) "."
            @if health.is_unfinished { " The check is not finished." }
            @if health.is_offline { " No site answered, so nothing was taken for gone." }
        }
        (figures(&counts))
        @for alike in shown.chunk_by(|one, other| one.state == other.state) {
            h2 { (heading(alike[0].state)) }
            ol.entries { @for link in alike { (entry(link)) } }
        }
        (frame::pager(request, skipped, troubles.len()))
    })
}

fn heading(state: State) -> String {
    match state {
        State::Undecided => "Where did these go?".into(),
        State::Missing => "Missing, and not yet confirmed".into(),
        State::Unknown => "Blocked or out of reach".into(),
        _ => capitalised(state),
    }
}

/// What a page's reader should know of its address.
pub(super) fn sentence_on(state: State) -> &'static str {
    match state {
        State::Undecided => "The page is missing from its site, and may have moved.",
        State::Missing => "The page was missing from its site at the last check.",
        State::Removed => "The page is gone from its site.",
        State::Moved => "The page has moved to",
        State::Unknown => "The page could not be reached at the last check.",
        State::Unchecked | State::Alive => "",
    }
}

fn entry(link: &Standing) -> Markup {
    html! {
        li {
            p.title { (entries::link(&link.url, &link.title, "")) }
            p.soft.facts {
                span { (outside_link(&link.url, &legible(&link.url))) }
                @if !link.reason.is_empty() { span { (link.reason) } }
                @if let Some(since) = link.since { span { "since " (day(since)) } }
            }
            @if let Some(to) = &link.moved_to { p.soft { "Now at " (outside_link(to, &legible(to))) } }
            @if matches!(link.state, State::Undecided | State::Missing) { (choices(link)) }
        }
    }
}

/// A candidate is sent by its address, since a check may have put them in another order.
fn choices(link: &Standing) -> Markup {
    let form = |class: &str, content: Markup| {
        html! {
            form class=(class) method="post" action="/links/decide" { (hidden("url", &link.url)) (content) }
        }
    };
    html! {
        div.decision {
            @for (url, likeness) in &link.candidates {
                (form("line", html! {
                    span { a href=(entries::saved(url)) { (legible(url)) } span.count { (format!("{:.0}% alike", 100.0 * likeness)) } }
                    button name="to" value=(url) { "It moved here" }
                }))
            }
            div.row {
                (form("row", html! {
                    input name="to" aria-label="Its new address" placeholder="Another address" required;
                    button { "It moved there" }
                }))
                (form("row", html! { button.alarm name="gone" value="1" { "It is gone" } }))
            }
        }
    }
}

pub fn decide(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let form = request.form()?;
    let decision = match (form.get("to"), form.get("gone")) {
        (Some(to), None) => Decision::moved_to(to).map_err(mistake)?,
        (None, Some(_)) => Decision::Removed,
        _ => bail!(Refusal::bad("Say where it has moved, or that it is gone.")),
    };
    (site.decide)(&site.disk, form.required("url")?, decision).map_err(mistake)?;
    Ok(Response::see_other("/links"))
}
