//! What the harvest is doing, kept up to date by a script.

use anyhow::Result;
use maud::{Markup, html};

use super::entries;
use super::frame::{self, figures};
use crate::fleet::Card;
use crate::pile::phrases::{self, count, grouped, size};
use crate::pile::{Commit, Phase, host_and_port};
use crate::serve::site::BRIEF_PATIENCE;
use crate::serve::{Refusal, Request, Response, Site};
use crate::steward::{Condition, Fleet};
use crate::study::Document;

const LATEST_PAGES: usize = 8;

pub fn page(site: &Site, _: &Request) -> Result<Response> {
    let content = html! {
        h1 { "Status" }
        p.banner.alarm #lost role="alert" hidden { "The server does not answer. This is the last that it said." }
        div #live data-source="/status" { (live(site)?) }
    };
    Ok(frame::page(site, "/", "Status", content))
}

/// The part that changes.
pub fn part(site: &Site, _: &Request) -> Result<Response> {
    Ok(Response::html(live(site)?))
}

fn live(site: &Site) -> Result<Markup> {
    let condition = Condition::of(&site.disk)?;
    let (state, (name, sentence)) = (&condition.state, condition.phrase());
    let is_held_up = matches!(state.phase, Phase::Trouble(_) | Phase::Paused(_));
    let (latest, skips) = (
        latest(site).map_err(Refusal::from),
        state.tally.commonest_skips(),
    );
    Ok(html! {
        p.state.working[name == "working"].alarm[is_held_up] { (sentence) }
        p.soft {
            @if condition.is_served { "A service looks after the pile. " }
            @else if is_held_up && !condition.is_running { "No crawler is at work on the pile now. " }
            @if state.time > 0 { "Last saved " (phrases::date(state.time)) "." }
        }
        (totals(state))
        @match site.fleet().map_err(Refusal::from).as_deref() {
            Err(refusal) => p.soft.message { (refusal.message) },
            Ok(Some(fleet)) => (boards(fleet)),
            Ok(None) => {},
        }
        div.columns {
            section {
                h2 { "Latest finds" }
                @match latest.as_deref() {
                    Err(refusal) => p.soft.message { (refusal.message) },
                    Ok([]) => p.soft { "No page has been kept yet." },
                    Ok(documents) => ol.entries { @for document in documents { (find(document)) } },
                }
            }
            aside {
                h2 { "Work" }
                (work(state))
                @if !skips.is_empty() {
                    h2 { "Passed over" }
                    table { @for (reason, number) in skips {
                        tr { td { (frame::sentence(reason.names().1).trim_end_matches('.')) } td.number { (grouped(number)) } }
                    } }
                }
                @if !state.tally.traps.is_empty() { h2 { "Traps" } }
                @for trap in &state.tally.traps { p.soft { (trap.as_str()) } }
                @if !condition.engine_errors.is_empty() { h2 { "Last errors of search engines" } }
                @for (engine, error) in &condition.engine_errors { p.soft { b { (engine) } ": " (error) } }
            }
        }
    })
}

fn totals(state: &Commit) -> Markup {
    let tally = &state.tally;
    let rate = format!("{:.0}%", 100.0 * tally.harvest_rate());
    let mut all = vec![
        ("Pages kept", grouped(tally.stored)),
        ("Sites", grouped(tally.sites)),
        ("Pages read", grouped(tally.pages)),
    ];
    all.extend(state.threshold.map(|_| ("On topic", rate)));
    let more = if state.more_waiting { "+" } else { "" };
    all.push(("Links to go", grouped(state.waiting) + more));
    figures(&all)
}

type Figure = fn(&Card) -> u64;

fn boards(fleet: &Fleet) -> Markup {
    let columns: [(_, Figure); 4] = [
        ("Read", |card| card.pages),
        ("On topic", |card| card.relevant),
        ("Kept", |card| card.stored),
        ("Links to go", |card| card.waiting),
    ];
    html! { section.fleet {
        h2 { "Fleet" }
        p.soft { "This board is shard " (fleet.roll.shard) "; the others " (fleet.source()) "." }
        table {
            tr {
                th { "Shard" } th { "State" }
                @for (name, _) in columns { th.number { (name) } }
                th.number { "Outbox" } th.number { "As of" }
            }
            @for (number, board) in (1u16..).zip(&fleet.roll.boards) { tr {
                td { (number) } td { (board.state().replace('_', " ")) }
                @for (_, figure) in columns {
                    td.number { @if let Some(card) = &board.card { (grouped(figure(card))) } }
                }
                td.number { (grouped(board.links_owed)) }
                td.number { @if let Some(card) = board.card { (phrases::date(card.time)) } }
            } }
            tr {
                th colspan="2" { "All" }
                @for (_, figure) in columns { td.number { (grouped(fleet.total(figure))) } }
                td colspan="2" {}
            }
        }
    } }
}

fn work(state: &Commit) -> Markup {
    let tally = &state.tally;
    let mut rows = vec![
        ("Requests", grouped(tally.requests)),
        ("Traffic", size(tally.traffic_bytes)),
        ("Archived", size(tally.archived_bytes)),
        ("Duplicates", grouped(tally.duplicates)),
    ];
    rows.extend((state.threshold).map(|least| ("Least score to keep", format!("{least:.3}"))));
    html! { table { @for (name, value) in rows { tr { td { (name) } td.number { (value) } } } } }
}

fn find(document: &Document) -> Markup {
    html! {
        li {
            p.title { (entries::link(&document.url, &document.title, &document.language)) }
            @if document.score > 0.0 { span.score title="Score" { (format!("{:.2}", document.score)) } }
            p.soft.facts {
                span { (host_and_port(&document.url)) }
                span { (count(document.words.into(), "word")) }
                span { (phrases::date(document.fetched)) }
            }
        }
    }
}

fn latest(site: &Site) -> Result<Vec<Document>> {
    let index = site.index_within(BRIEF_PATIENCE)?;
    let sql = "SELECT id FROM documents WHERE duplicate_of IS NULL AND NOT is_blocked
        AND mark IS NOT 0 ORDER BY id DESC LIMIT ?";
    entries::documents(&index, index.column(sql, [LATEST_PAGES as i64])?)
}
