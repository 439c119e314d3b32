//! What the links say: the pages that lead, and those that belong together.

use anyhow::Result;
use maud::{Markup, html};

use super::entries;
use super::frame::{self, PAGE_LENGTH, address};
use crate::pile::phrases::count;
use crate::serve::site::PATIENCE;
use crate::serve::{Refusal, Request, Response, Site};
use crate::study::Index;
use crate::study::communities::{Analysis, Community, Options, RankedPage};

const SHOWN_COMMUNITIES: usize = 24;
const SHOWN_PAGES: usize = 4;
const SHOWN_SITES: usize = 4;
const SHOWN_LEADERS: usize = 8;

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let analysis = site.study(
        "Following the links",
        site.last_judgement()?,
        PATIENCE,
        |disk, progress| {
            let index = Index::open(disk, progress)?;
            let analysis = Analysis::of(&index, Options::default(), progress)?;
            // The links themselves are not shown, and are most of the memory.
            Ok(Analysis {
                edges: Vec::new(),
                ..analysis
            })
        },
    )?;
    if let Some(url) = request.query.get("of") {
        let id = analysis
            .pages
            .iter()
            .find(|page| page.url == url)
            .and_then(|page| page.community);
        let community = analysis.communities.iter().find(|it| Some(it.id) == id);
        let community = community.ok_or(Refusal::not_found("That page is in no community now."))?;
        return members(site, request, &analysis, community);
    }
    let communities = &analysis.communities;
    let content = html! {
        h1 { "Communities" }
        p.lead { "Pages that link to each other more than to the rest. A site’s own menus do not count." }
        @if communities.is_empty() { p.soft { "No stored pages link to each other yet." } }
        div.columns {
            div {
                div.cards { @for community in communities.iter().take(SHOWN_COMMUNITIES) { (card(&analysis, community)) } }
                @if let Some(more @ 1..) = communities.len().checked_sub(SHOWN_COMMUNITIES) {
                    p.soft { code { "haypile communities" } " lists " (count(more as u64, "smaller one")) "." }
                }
            }
            aside {
                (leaders(&analysis, "Authorities", "The pages that good lists lead to.", |page| page.authority))
                (leaders(&analysis, "Hubs", "The best lists of those.", |page| page.hub))
            }
        }
    };
    Ok(frame::page(site, "/communities", "Communities", content))
}

fn card(analysis: &Analysis, community: &Community) -> Markup {
    let pages = community.pages.iter().map(|&at| &analysis.pages[at]);
    let all = address(
        "/communities",
        &[("of", &analysis.pages[community.pages[0]].url)],
    );
    html! {
        section.card {
            h2 dir="auto" { a href=(all) { (community.description) } }
            (sites(community))
            ul.titles { @for page in pages.take(SHOWN_PAGES) { li { (entries::link(&page.url, &page.title, "")) } } }
            div.foot { a href=(all) { "All " (count(community.pages.len() as u64, "page")) " →" } }
        }
    }
}

fn sites(community: &Community) -> Markup {
    html! {
        p.soft.facts {
            @for site in community.sites.iter().take(SHOWN_SITES) { span { (site.name) } }
            @if let Some(more @ 1..) = community.sites.len().checked_sub(SHOWN_SITES) { span { (count(more as u64, "more site")) } }
        }
    }
}

fn leaders(
    analysis: &Analysis,
    heading: &str,
    meaning: &str,
    score: fn(&RankedPage) -> f64,
) -> Markup {
    let ranked = analysis
        .ranked_by(score)
        .into_iter()
        .map(|at| &analysis.pages[at]);
    let best: Vec<_> = ranked
        .take(SHOWN_LEADERS)
        .filter(|page| score(page) > 0.0)
        .collect();
    html! {
        @if let Some(first) = best.first() {
            h2 { (heading) }
            p.soft { (meaning) }
            table.shares { @for page in &best {
                tr { td { (entries::link(&page.url, &page.title, "")) } td { meter value=(format!("{:.2}", score(page) / score(first))) {} } }
            } }
        }
    }
}

fn members(
    site: &Site,
    request: &Request,
    analysis: &Analysis,
    community: &Community,
) -> Result<Response> {
    let (index, skipped, total) = (
        site.index()?,
        frame::skipped(request)?,
        community.pages.len(),
    );
    let places = community.pages.iter().skip(skipped).take(PAGE_LENGTH);
    let ids = places.map(|&at| analysis.pages[at].id);
    let content = html! {
        nav { a href="/communities" { "← All communities" } }
        h1 dir="auto" { (community.description) }
        (sites(community))
        h2 { (count(total as u64, "page")) ", by PageRank" }
        (entries::list(&index, ids)?)
        (frame::pager(request, skipped, total))
    };
    Ok(frame::page(
        site,
        "/communities",
        &community.description,
        content,
    ))
}
