//! The paragraph and the figures that open a report.

use maud::{Markup, html};

use super::findings::Findings;
use crate::html::{day, figures};
use crate::pile::phrases::{count, grouped};

const NAMED_SITES: usize = 3;

pub fn section(found: &Findings<'_>) -> Markup {
    let (finds, read) = (found.finds.len() as u64, found.history.len() as u64);
    let subjects = found.clustering.clusters.len() as u64;
    let card = |number: u64, one, many| (if number == 1 { one } else { many }, grouped(number));
    let mut cards = vec![
        card(finds, "page found", "pages found"),
        card(found.sites.len() as u64, "site", "sites"),
        card(subjects, "subject", "subjects"),
    ];
    if found.topic.is_some() && read > 0 {
        cards.push(("were on topic", percent(finds as f64 / read as f64)));
    }
    html! {
        p.lead {
            (count(read, "page")) @if read == 1 { " was" } @else { " were" } " read" (period(found)) ". "
            @if found.topic.is_some() {
                "Of these, " (grouped(finds)) @if finds == 1 { " belongs" } @else { " belong" } " to the topic. "
            }
            @if let [largest, _, ..] = &found.clustering.clusters[..] {
                "They fall into " (count(subjects, "subject")) "; the largest is "
                a href="#clusters" { bdi { "“" (largest.heading()) "”" } } ". "
            }
            (sources(&found.sites))
        }
        @if found.textless > 0 {
            p.soft {
                "The text of " (count(found.textless, "page")) " is on a stick elsewhere. Such a page has no extract "
                "here, and is given its subject by its title alone."
            }
        }
        (figures(&cards))
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn period(found: &Findings<'_>) -> String {
    let ends = [found.history.first(), found.history.last()];
    match ends.map(|end| end.map(|&(time, _)| day(time))) {
        [Some(first), Some(last)] if first != last => format!(" from {first} to {last}"),
        [Some(only), _] => format!(" on {only}"),
        _ => String::new(),
    }
}

fn sources(sites: &[(String, usize)]) -> Markup {
    html! {
        @match sites {
            [] => {}
            [(only, _)] => { "All are from " (only) "." }
            _ => {
                "The richest sources are "
                @let named = &sites[..sites.len().min(NAMED_SITES)];
                @for (at, (site, pages)) in named.iter().enumerate() {
                    @if at + 1 == named.len() { " and " } @else if at > 0 { ", " }
                    (site) " (" (grouped(*pages as u64)) ")"
                }
                "."
            }
        }
    }
}
