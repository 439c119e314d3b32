//! Every path that is served, who may use it, and the function that answers.

use anyhow::Result;
use hyper::{Method, StatusCode};

use super::Audience::{self, Hub, Owner, Peer, Reader, Visitor};
use super::pages::{
    assets, clusters, communities, directory, events, gate, health, marks, ontology, original,
    records, report, saved, search, status, suggestions,
};
use super::{Refusal, Request, Response, Site, exchange, published};
use crate::links::exchange::{CHANGES, LINKS, MAX_BODY_BYTES, SUBSCRIPTIONS};
use crate::steward::editor::MAX_EDITED_BYTES;

/// Holds the longest note, percent-encoded.
const FORM_BYTES: usize = 256 * 1024;
const SIGN_IN_BYTES: usize = 4096;

/// A path that ends in `*` takes every path that starts so; [`Request::rest`] is what follows.
const ROUTES: &[Route] = &[
    Route::get("/assets/*", Visitor, assets::file),
    Route::get("/sign-in", Visitor, gate::signed_in),
    Route::post("/sign-in", Visitor, gate::sign_in).taking(SIGN_IN_BYTES),
    Route::get("/", Owner, status::page),
    Route::get("/status", Owner, status::part),
    Route::get("/page", Owner, saved::page),
    Route::get("/original", Owner, original::file),
    Route::get("/search", Owner, search::page),
    Route::get("/related", Owner, search::related),
    Route::get("/related.*", Reader, search::embedded),
    Route::get("/directory", Owner, directory::page),
    Route::get("/records", Owner, records::page),
    Route::get("/clusters", Owner, clusters::page),
    Route::post("/clusters", Owner, clusters::rename),
    Route::get("/communities", Owner, communities::page),
    Route::get("/report", Owner, report::page),
    Route::get("/links", Owner, health::page),
    Route::post("/links/decide", Owner, health::decide),
    Route::get("/events", Owner, events::page),
    Route::get("/marks", Owner, marks::page),
    Route::post("/mark", Owner, marks::mark),
    Route::post("/note", Owner, marks::note),
    Route::post("/seed", Owner, marks::seed),
    Route::post("/block", Owner, marks::block),
    Route::get("/suggestions", Owner, suggestions::page),
    Route::post("/suggestions", Owner, suggestions::decide),
    Route::get("/ontology", Owner, ontology::page),
    Route::get("/ontology/below", Owner, ontology::below),
    Route::get("/ontology/names", Owner, ontology::names),
    Route::get("/ontology/drawing", Owner, ontology::drawing),
    Route::get("/ontology/export/*", Owner, ontology::export),
    Route::post("/ontology/change", Owner, ontology::change),
    Route::post("/ontology/undo", Owner, ontology::undo),
    Route::post("/ontology/import", Owner, ontology::import).taking(MAX_EDITED_BYTES),
    Route::get("/published", Reader, published::folder),
    Route::get("/published/*", Reader, published::file),
    Route::get("/.well-known/void", Reader, published::void),
    Route::get("/oai", Reader, published::oai),
    Route::post("/oai", Reader, published::oai),
    Route::post(LINKS, Peer, exchange::links).taking(MAX_BODY_BYTES),
    Route::get(CHANGES, Peer, exchange::changes),
    Route::post(SUBSCRIPTIONS, Peer, exchange::subscriptions),
    Route::get("/websub/*", Hub, exchange::verify),
    Route::post("/websub/*", Hub, exchange::push).taking(MAX_BODY_BYTES),
];

/// Runs on a worker thread, and may block. An error is a 500, unless it is a [`Refusal`].
type Handler = fn(&Site, &Request) -> Result<Response>;

/// One line of the table.
pub struct Route {
    is_post: bool,
    path: &'static str,
    pub(super) audience: Audience,
    pub(super) max_body_bytes: usize,
    pub(super) handler: Handler,
}

impl Route {
    /// Answers GET and HEAD.
    const fn get(path: &'static str, audience: Audience, handler: Handler) -> Self {
        Self {
            is_post: false,
            path,
            audience,
            max_body_bytes: 0,
            handler,
        }
    }

    /// Answers POST. A route that takes more than a form says so with `taking`.
    pub const fn post(path: &'static str, audience: Audience, handler: Handler) -> Self {
        Self {
            is_post: true,
            ..Self::get(path, audience, handler).taking(FORM_BYTES)
        }
    }

    const fn taking(mut self, max_body_bytes: usize) -> Self {
        self.max_body_bytes = max_body_bytes;
        self
    }

    /// What follows the route's own part of `path`, if the route takes that path.
    fn rest<'a>(&self, path: &'a str) -> Option<&'a str> {
        match self.path.strip_suffix('*') {
            Some(start) => path.strip_prefix(start),
            None => (path == self.path).then_some(""),
        }
    }
}

/// The route for a request, and the rest of its path.
pub fn find<'a>(method: &Method, path: &'a str) -> Result<(&'static Route, &'a str), Refusal> {
    let mut allowed = Vec::new();
    for route in ROUTES {
        let Some(rest) = route.rest(path) else {
            continue;
        };
        match (route.is_post, method) {
            (true, &Method::POST) | (false, &Method::GET | &Method::HEAD) => {
                return Ok((route, rest));
            }
            (true, _) => allowed.push("POST"),
            (false, _) => allowed.push("GET, HEAD"),
        }
    }
    if allowed.is_empty() {
        return Err(Refusal::not_found("There is no such page."));
    }
    let allowed = allowed.join(", ");
    let message = format!("This address takes only {allowed}.");
    Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, message).with("allow", allowed))
}
