//! Terms and relations from the harvest, to accept or reject.

use anyhow::{Result, bail};
use maud::{Markup, html};

use super::entries;
use super::frame::{self, hidden};
use crate::learning::Suggestion;
use crate::pile::phrases::count;
use crate::pile::{Proposal, Steering, View, Wish};
use crate::serve::site::PATIENCE;
use crate::serve::{Request, Response, Site};
use crate::settings::is_url;
use crate::steward::{self, SUGGESTING_PAGES};
use crate::storage::Folder;
use crate::thesaurus::edit::typed;

/// Of terms, and of relations.
const SHOWN: usize = 15;

pub fn page(site: &Site, _: &Request) -> Result<Response> {
    let steering = Steering::read(&site.folder())?;
    // What is decided later is left out below, so only an undo needs a new reading.
    let undone = steering
        .suggestions
        .iter()
        .filter(|(.., (_, verdict))| verdict.is_none());
    let asked = undone.map(|(_, time_ms, _)| time_ms).max().unwrap_or(0);
    let known: Vec<_> = steering.decisions().map(|(it, _)| it.clone()).collect();
    let offered = site.study(
        "Reading the best pages for new terms",
        asked,
        PATIENCE,
        move |disk, _| {
            let view = View::open(&Folder::new(disk.clone()))?;
            let found = view.map(|view| steward::suggestions(&view, SUGGESTING_PAGES, &known));
            Ok(found.transpose()?.unwrap_or_default())
        },
    )?;
    let is_open = |suggestion: &&Suggestion| {
        let decision = steering.suggestions.get(&suggestion.proposal.name());
        decision.is_none_or(|(_, verdict)| verdict.is_none())
    };
    let (terms, relations): (Vec<_>, Vec<_>) = (offered.iter().filter(is_open))
        .partition(|suggestion| suggestion.proposal.relation.is_none());
    let decided: Vec<_> = steering.decisions().collect();
    let content = html! {
        h1 { "Suggestions" }
        p.lead { "What the best pages speak of, and the topic lacks. What you accept joins the topic, also of a running crawl." }
        div.columns {
            div {
                @for (heading, suggestions) in [("Terms", terms), ("Relations", relations)] {
                    h2 { (heading) }
                    @if suggestions.is_empty() { p.soft { "There is nothing to suggest." } }
                    ol.entries { @for suggestion in suggestions.iter().take(SHOWN) { (offer(suggestion)) } }
                }
            }
            aside {
                h2 { "Decided" }
                @if decided.is_empty() { p.soft { "Nothing yet." } }
                @for (proposal, is_accepted) in decided {
                    form.line method="post" action="/suggestions" {
                        span {
                            bdi { (proposal.name()) } " "
                            span.soft { @if is_accepted { "accepted" } @else { "rejected" } }
                        }
                        (fields(proposal))
                        button.quiet name="verdict" value="undo" { "Undo" }
                    }
                }
            }
        }
    };
    Ok(frame::page(site, "/suggestions", "Suggestions", content))
}

fn offer(suggestion: &Suggestion) -> Markup {
    let proposal = &suggestion.proposal;
    html! {
        li {
            p.title dir="auto" {
                (proposal.term)
                @if let Some((relation, object)) = &proposal.relation { " " i.soft { (relation) } " " (object) }
            }
            form.verdicts method="post" action="/suggestions" {
                (fields(proposal))
                button name="verdict" value="accept" { "Accept" }
                button name="verdict" value="reject" { "Reject" }
            }
            div.detail dir="auto" { q { (suggestion.extract) } }
            p.soft.facts {
                span { (count(suggestion.mentions.into(), "mention")) " on " (count(suggestion.pages.into(), "page")) }
                @if is_url(&suggestion.source) { span { a href=(entries::saved(&suggestion.source)) { "read in context" } } }
            }
        }
    }
}

fn fields(proposal: &Proposal) -> Markup {
    html! {
        (hidden("term", &proposal.term))
        @if let Some((relation, object)) = &proposal.relation {
            (hidden("relation", relation)) (hidden("object", object))
        }
    }
}

pub fn decide(site: &Site, request: &Request) -> Result<Response> {
    super::marks::wish(site, request, |form| {
        let verdict = match form.required("verdict")? {
            "accept" => Some(true),
            "reject" => Some(false),
            "undo" => None,
            _ => bail!("a verdict is accept, reject or undo"),
        };
        let relation = match form.get("relation") {
            Some(name) => Some((typed(name)?, typed(form.required("object")?)?)),
            None => None,
        };
        let term = typed(form.required("term")?)?;
        Ok(Wish::Suggestion(Proposal { term, relation }, verdict))
    })
}
