//! How the harvest was made, for a reader who wants to judge or repeat it.

use maud::{Markup, html};

use super::findings::Findings;
use crate::frontier::Strategy;
use crate::html::legible;
use crate::pile::phrases::{count, grouped, size};
use crate::settings::Keep;
use crate::study::communities::Voters;

const NAMED_INPUTS: usize = 12;
const NAMED_SKIPS: usize = 5;

pub fn section(found: &Findings<'_>) -> Markup {
    let (settings, tally) = (&found.settings, &found.view.commit.tally);
    // An engine's address may hold a key.
    let engines = settings
        .search
        .engines
        .iter()
        .filter_map(|engine| engine.split('=').next());
    let inputs = [
        ("Examples", names(settings.examples.iter())),
        ("Terms", settings.terms.clone()),
        ("Thesaurus", names(settings.ontology.iter())),
        (
            "Starting points",
            names(settings.seeds.iter().chain(&settings.seed_files)),
        ),
        ("Search engines", engines.map(str::to_owned).collect()),
        ("Only these hosts", settings.hosts.clone()),
    ];
    let marks = found
        .steering
        .marks
        .iter()
        .filter(|(.., mark)| mark.is_some())
        .count();
    html! {
        dl.method {
            @for (name, values) in inputs.iter().filter(|(_, values)| !values.is_empty()) {
                dt { (name) }
                dd {
                    @for value in values.iter().take(NAMED_INPUTS) { bdi.input { (value) } " " }
                    @if values.len() > NAMED_INPUTS { "and " (grouped((values.len() - NAMED_INPUTS) as u64)) " more" }
                }
            }
            dt { "Crawl" }
            dd {
                (order(found)) " It obeyed robots.txt, made " (count(tally.requests, "request")) " and archived "
                (size(tally.archived_bytes)) " as WARC files."
                @if settings.keep == Keep::All { " It stored every page." }
                @if let Some(depth) = settings.max_depth { " It went no more than " (count(depth.into(), "link")) " deep." }
            }
            @if let Some(threshold) = found.view.commit.threshold.filter(|_| found.topic.is_some()) {
                dt { "Relevance" }
                dd {
                    "A page's score is the cosine between its words and the topic's concepts, with the title and opening counted extra. From "
                    (format!("{threshold:.2}")) " up it is on the topic. A program made these judgements"
                    @if marks > 0 { ", apart from " (count(marks as u64, "page")) " marked by hand" } "."
                }
            }
            dt { "Left out" }
            dd {
                (count(tally.duplicates, "duplicate"))
                @for (skip, number) in tally.commonest_skips().into_iter().take(NAMED_SKIPS) {
                    "; " (grouped(number)) " " (skip.names().1)
                }
                ". Pages that need JavaScript or a password were not read."
            }
            (analyses(found))
        }
    }
}

fn analyses(found: &Findings<'_>) -> Markup {
    html! {
        @if let Some(silhouette) = found.clustering.silhouette {
            dt { "Subjects" }
            dd {
                "Pages are compared by TF-IDF and the meanings of their words, merged by average linkage, and refined by k-means. The silhouette is "
                (format!("{silhouette:.2}")) ", where 1 would be wholly separate subjects."
            }
        }
        @if !found.analysis.communities.is_empty() {
            dt { "Communities" }
            dd {
                "Leiden's method divides the link graph, at a modularity of " (format!("{:.2}", found.analysis.modularity))
                ". Authorities and hubs come from HITS. "
                @match found.analysis.voters {
                    Voters::BetweenSites => "Only links between sites count as citations.",
                    Voters::Content => "Links in the text count as citations, and menus do not.",
                    Voters::All => "Every link counts as a citation.",
                }
            }
        }
    }
}

fn order(found: &Findings<'_>) -> &'static str {
    match (found.settings.strategy, &found.topic) {
        (Some(Strategy::Depth), _) => "The crawler followed links depth first.",
        (Some(Strategy::Breadth), _) | (_, None) => "The crawler followed links breadth first.",
        _ => {
            "The crawler followed the most promising link first, and learned from each page which links pay."
        }
    }
}

/// URLs as people read them, and files by the names that they were given.
fn names<'a>(inputs: impl Iterator<Item = &'a String>) -> Vec<String> {
    let name = |input: &'a String| match crate::study::search::Related::file_name(input) {
        Some(file) => file.to_owned(),
        None => legible(input),
    };
    inputs.map(name).collect()
}
