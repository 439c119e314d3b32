//! The harvest by subject, with names that the user can give.

use std::time::Duration;

use anyhow::Result;
use maud::{Markup, html};
use xxhash_rust::xxh3::xxh3_64;

use super::entries;
use super::frame::{self, PAGE_LENGTH, hidden, mistake, varied};
use crate::pile::phrases::count;
use crate::serve::site::PATIENCE;
use crate::serve::{Refusal, Request, Response, Site};
use crate::steward::make_wishes;
use crate::study::Index;
use crate::study::cluster::{Cluster, Clustering, MAX_CLUSTERS, Options};

/// A browser that was told to come again would not send the name a second time.
const NAMING_PATIENCE: Duration = Duration::from_secs(600);
const SHOWN_PAGES: usize = 4;
const SHOWN_TERMS: usize = 6;

/// The clusters that a request's query asks for, with the names that they have now.
fn clustering(site: &Site, request: &Request, patience: Duration) -> Result<(Clustering, Index)> {
    let options = Options {
        k: request.query.parsed("k")?,
        is_on_topic_only: request.query.get("relevant").is_some(),
        ..Options::default()
    };
    if options.k.is_some_and(|k| !(1..=MAX_CLUSTERS).contains(&k)) {
        let message = format!("The number of clusters must be from 1 to {MAX_CLUSTERS}.");
        return Err(Refusal::bad(message).into());
    }
    let asked = xxh3_64(format!("{options:?}").as_bytes()) ^ site.last_judgement()?;
    let found = site.study(
        "Sorting the pages into clusters",
        asked,
        patience,
        move |disk, progress| Clustering::of(&Index::open(disk, progress)?, options, progress),
    )?;
    let (mut clustering, index) = (Clustering::clone(&found), site.index()?);
    clustering.attach_names(&index)?;
    Ok((clustering, index))
}

/// A cluster goes by one of its pages, since its number changes as the pile grows.
fn holding<'a>(clustering: &'a Clustering, index: &Index, url: &str) -> Result<&'a Cluster> {
    let cluster = index
        .document(url)?
        .and_then(|page| clustering.cluster_of(page.id));
    Ok(cluster.ok_or(Refusal::not_found("That page is in no cluster now."))?)
}

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let (clustering, index) = clustering(site, request, PATIENCE)?;
    if let Some(url) = request.query.get("of") {
        return members(site, request, holding(&clustering, &index, url)?, &index);
    }
    let content = html! {
        div.heading {
            h1 { "Clusters" }
            form.row action="/clusters" {
                label.soft { input type="checkbox" name="relevant" checked[request.query.get("relevant").is_some()]; " Only pages on topic" }
                input.short type="number" name="k" min="1" max=(MAX_CLUSTERS) value=[request.query.get("k")]
                    placeholder=(clustering.clusters.len()) aria-label="Number of clusters" title="Number of clusters";
                button { "Sort again" }
            }
        }
        p.lead { "Pages that use the same words. A name that you give stays with its cluster as the harvest grows." }
        @if clustering.clusters.is_empty() { p.soft { "There are no pages to sort yet." } }
        div.cards { @for cluster in &clustering.clusters { (card(request, cluster, &index)?) } }
    };
    Ok(frame::page(site, "/clusters", "Clusters", content))
}

fn card(request: &Request, cluster: &Cluster, index: &Index) -> Result<Markup> {
    let all = varied(request, "of", &cluster.representative.url);
    let typical = entries::documents(index, cluster.members.iter().copied().take(SHOWN_PAGES))?;
    Ok(html! {
        section.card {
            h2 dir="auto" { a href=(all) { (cluster.heading()) } }
            (terms(cluster))
            ul.titles { @for page in &typical { li { (entries::link(&page.url, &page.title, &page.language)) } } }
            div.foot {
                a href=(all) { "All " (count(cluster.members.len() as u64, "page")) " →" }
                details { summary { "Rename" } (name_form(request, cluster)) }
            }
        }
    })
}

fn terms(cluster: &Cluster) -> Markup {
    let heading = cluster.heading();
    let unsaid = cluster.terms.iter().filter(|term| !heading.contains(*term));
    let shown: Vec<_> = unsaid.take(SHOWN_TERMS).map(String::as_str).collect();
    html! { p.soft dir="auto" { (shown.join(" · ")) } }
}

fn name_form(request: &Request, cluster: &Cluster) -> Markup {
    html! {
        form.row method="post" action=(request.target) {
            (hidden("url", &cluster.representative.url))
            input name="name" value=[cluster.name()] placeholder=(cluster.label) dir="auto" aria-label="Name of the cluster";
            button { "Save the name" }
        }
    }
}

fn members(site: &Site, request: &Request, cluster: &Cluster, index: &Index) -> Result<Response> {
    let (skipped, total) = (frame::skipped(request)?, cluster.members.len());
    let ids = cluster
        .members
        .iter()
        .copied()
        .skip(skipped)
        .take(PAGE_LENGTH);
    let content = html! {
        nav { a href=(varied(request, "of", "")) { "← All clusters" } }
        div.heading { h1 dir="auto" { (cluster.heading()) } (name_form(request, cluster)) }
        (terms(cluster))
        h2 { (count(total as u64, "page")) ", the most typical first" }
        (entries::list(index, ids)?)
        (frame::pager(request, skipped, total))
    };
    Ok(frame::page(site, "/clusters", &cluster.heading(), content))
}

pub fn rename(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let ((clustering, index), form) =
        (clustering(site, request, NAMING_PATIENCE)?, request.form()?);
    let cluster = holding(&clustering, &index, form.required("url")?)?;
    let wishes = cluster
        .rename(&index, form.required("name")?)
        .map_err(mistake)?;
    make_wishes(&site.disk, wishes)?;
    Ok(Response::see_other(&request.target))
}
