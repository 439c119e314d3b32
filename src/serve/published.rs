//! What `links publish` has made public: its files, their description, and OAI-PMH.

use std::fs;

use anyhow::Result;
use hyper::{Method, StatusCode};

use super::{Refusal, Request, Response, Site};
use crate::crawl::{Clock, SystemClock};
use crate::links::oai::Provider;
use crate::links::publish::{FEED, INDEX, Ledger, PUBLISHED, Publishing, VOID};

/// How the name of a published file ends, and its media type. A draft's name has none of these.
const MEDIA_TYPES: [(&str, &str); 5] = [
    (".atom", "application/atom+xml; charset=utf-8"),
    (".ttl", "text/turtle; charset=utf-8"),
    (".gz", "application/gzip"),
    (".txt", "text/plain; charset=utf-8"),
    (".html", "text/html; charset=utf-8"),
];

/// `/published/*`
pub fn file(site: &Site, request: &Request) -> Result<Response> {
    let name = if request.rest.is_empty() {
        INDEX
    } else {
        &request.rest
    };
    let folder = site
        .disk
        .root()
        .join(PUBLISHED)
        .canonicalize()
        .map_err(|_| nothing_yet())?;
    let missing = || Refusal::not_found("There is no such file.");
    let (_, media_type) = MEDIA_TYPES
        .iter()
        .find(|(end, _)| name.ends_with(end))
        .ok_or_else(missing)?;
    // A pile on a stick may hold a link that leads out of the folder.
    let path = folder.join(name).canonicalize().ok();
    let path = path.filter(|path| path.starts_with(&folder) && path.is_file());
    let file = fs::File::open(path.ok_or_else(missing)?)?;
    let facts = file.metadata()?;
    let written = facts
        .modified()?
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_default();
    let tag = format!("\"{:x}-{:x}\"", written.as_nanos(), facts.len());
    let mut response = match request.header("if-none-match") {
        Some(known) if known.contains(&tag) => Response::text("").status(StatusCode::NOT_MODIFIED),
        _ => Response::file(media_type, file)?,
    };
    // WebSub has subscribers look at these before the document.
    if name == FEED
        && let Ok(Publishing { about, .. }) = Publishing::load(&site.folder())
    {
        let hubs = about.hubs.iter().map(|hub| (hub.clone(), "hub"));
        for (url, relation) in hubs.chain(about.feed_url().map(|url| (url, "self"))) {
            response = response.with("link", &format!("<{url}>; rel=\"{relation}\""));
        }
    }
    Ok(response
        .with("etag", &tag)
        .with("cache-control", "private, no-cache"))
}

/// `/published`
pub fn folder(_: &Site, _: &Request) -> Result<Response> {
    Ok(Response::see_other(&format!("/{PUBLISHED}/")))
}

/// `/.well-known/void`, which VoID allows to redirect. The description's links are relative to its folder.
pub fn void(_: &Site, _: &Request) -> Result<Response> {
    Ok(Response::see_other(&format!("/{PUBLISHED}/{VOID}")).status(StatusCode::FOUND))
}

/// `/oai`
pub fn oai(site: &Site, request: &Request) -> Result<Response> {
    let (pile, now) = (site.folder(), SystemClock::default().wall());
    let provider = Provider {
        ledger: &Ledger::open(&pile)?.ok_or_else(nothing_yet)?,
        about: &Publishing::load(&pile)?.about,
        base_url: &format!("{}/oai", request.origin()),
        now,
    };
    let mut arguments = request.query.0.clone();
    if request.method == Method::POST {
        arguments.extend(request.form()?.0);
    }
    Ok(Response::new(
        "text/xml; charset=utf-8",
        provider.answer(&arguments)?,
    ))
}

fn nothing_yet() -> Refusal {
    Refusal::not_found("This harvest is not published; `haypile links publish` does that.")
}
