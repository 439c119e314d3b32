//! The folder's front page, which leads people and programs to the rest.

use maud::{DOCTYPE, html};

use super::{DUMP, EVENTS, FEED, VOID, feed, path, pointer};
use crate::links::publish::ledger::Ledger;
use crate::links::publish::settings::About;
use crate::pile::phrases::{count, date};

/// The page's name.
pub const INDEX: &str = "index.html";
const SHOWN_CHANGESETS: usize = 5;

pub fn page(ledger: &Ledger, about: &About) -> String {
    let summary = &ledger.summary;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width";
            meta name="color-scheme" content="light dark";
            title { (about.title) }
            link rel="alternate" type="application/atom+xml" href=(FEED);
            link rel="describedby" type="text/turtle" href=(VOID);
            h1 { (about.title) }
            p { (about.description) }
            p {
                (count(summary.records, "page")) " in "
                (count(summary.properties.values().sum(), "triple"))
                ", published by " (about.author()) " as of " (date(ledger.last().time)) "."
            }
            ul {
                li { a href=(FEED) { "Feed of changes" } " (Atom)" }
                li { a href=(DUMP) { "All records" } " (N-Triples)" }
                li { a href=(pointer()) { "Newest changeset" } " (DBpedia Live's layout)" }
                li { a href=(VOID) { "Description of the data set" } " (VoID)" }
                @if let Some(license) = &about.license { li { a href=(license) { "Licence" } } }
            }
            h2 { "Latest changes" }
            @for changeset in ledger.history.iter().rev().take(SHOWN_CHANGESETS) {
                h3 {
                    (date(changeset.time)) ": "
                    a href=(path(changeset.counter, EVENTS)) { (changeset.headline()) }
                }
                (feed::samples(changeset))
            }
        }
    };
    page.into_string()
}
