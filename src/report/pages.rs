//! The sections that list pages: the best, the new, and those with notes.

use anyhow::Result;
use maud::{Markup, html};

use super::findings::{Find, Findings};
use crate::html::{day, legible, outside_link};
use crate::pile::phrases::{count, grouped};
use crate::study::Document;
use crate::study::search::extract;

const NEW_PAGES: usize = 10;
const NAMED_CONCEPTS: usize = 5;
/// An extract comes from so many paragraphs, since it should say what the page is.
const OPENING_PARAGRAPHS: usize = 3;
const LEAST_PROSE_BYTES: usize = 80;
const MAX_NOTES: usize = 500;

pub fn best(found: &Findings<'_>) -> Result<Markup> {
    // The reader knows the examples, which would always come first.
    let has_others = found.finds.iter().any(|find| !find.is_example);
    let is_shown = |find: &&Find| !(has_others && find.is_example);
    let ids = found.finds.iter().filter(is_shown).map(|find| find.id);
    let pages = found.pages(ids, found.options.best_pages)?;
    Ok(html! {
        p.intro {
            @if pages.is_empty() { "No page on the topic has been found yet." }
            @else if found.topic.is_none() { "The harvest has no topic, so these are the pages that the others cite most." }
            @else {
                "The closest to the topic"
                @if !found.finds.iter().all(|find| is_shown(&find)) { ", apart from the examples that defined it" }
                ". A score of 1 would be a perfect match."
            }
        }
        ol.entries.ranked { @for page in &pages { (entry(found, page)?) } }
    })
}

fn entry(found: &Findings<'_>, page: &Document) -> Result<Markup> {
    let concepts = &page.concepts[..page.concepts.len().min(NAMED_CONCEPTS)];
    let names: Vec<_> = concepts.iter().map(|(name, _)| name).collect();
    let passage = extract(
        &opening_prose(&found.index.text(page.id)?),
        &page.language,
        &names,
    );
    let note = found.steering.notes.get(&page.url);
    Ok(html! {
        li {
            p.title { (title(page)) }
            (score(found, page))
            p.address { bdi { (legible(&page.url)) } }
            p.extract lang=(page.language) dir="auto" { (passage) }
            p.soft.facts {
                @if !concepts.is_empty() {
                    span { "Matched on " @for (at, (name, share)) in concepts.iter().enumerate() {
                        @if at > 0 { ", " }
                        b lang=(page.language) { bdi { (name) } } "\u{a0}" (share) "%"
                    } }
                }
                @if page.mark == Some(true) { span { "marked as on topic" } }
                span { (count(page.words.into(), "word")) }
                span { "read " (day(page.fetched)) }
            }
            @if let Some(note) = note.filter(|note| !note.is_empty()) { p.note dir="auto" { (note) } }
        }
    })
}

/// The first paragraphs that are sentences, and not tables or code; or else the whole text.
fn opening_prose(text: &str) -> String {
    let is_prose = |paragraph: &&str| {
        let signs = paragraph.matches([':', '/', '=', '$', '*', '_', '|', '{', '<', '[']);
        paragraph.len() >= LEAST_PROSE_BYTES
            && paragraph
                .trim_end()
                .ends_with(['.', '?', '!', '。', '？', '！'])
            && signs.count() <= 1 + paragraph.len() / 250
    };
    let prose: Vec<_> = text
        .lines()
        .filter(is_prose)
        .take(OPENING_PARAGRAPHS)
        .collect();
    if prose.is_empty() {
        text.to_owned()
    } else {
        prose.join("\n")
    }
}

/// A link to the page itself, by its title.
pub fn title(page: &Document) -> Markup {
    html! { span lang=(page.language) { (titled(&page.url, &page.title)) } }
}

pub fn titled(url: &str, title: &str) -> Markup {
    match title.trim() {
        "" => outside_link(url, &legible(url)),
        title => outside_link(url, title),
    }
}

fn score(found: &Findings<'_>, page: &Document) -> Markup {
    html! { @if found.topic.is_some() { span.score title="Score" { (format!("{:.2}", page.score)) } } }
}

pub fn new(found: &Findings<'_>) -> Result<Option<Markup>> {
    let mut ids: Vec<_> = found
        .finds
        .iter()
        .filter(|find| find.is_new)
        .map(|find| find.id)
        .collect();
    let is_first = ids.len() == found.finds.len() && found.options.since.is_none();
    if found.finds.is_empty() {
        return Ok(None);
    }
    let intro = match (is_first, found.options.since.map(day)) {
        (true, _) => "All of it is new, since none has been handed over. These came last.".into(),
        (_, since) => {
            let since = since.unwrap_or("the harvest was last handed over".into());
            let more = if ids.len() > NEW_PAGES {
                " These are the best."
            } else {
                ""
            };
            format!(
                "{} since {since}.{more}",
                count(ids.len() as u64, "new page")
            )
        }
    };
    if is_first {
        ids.sort_unstable_by_key(|&id| std::cmp::Reverse(id));
    }
    Ok(Some(html! {
        p.intro { (intro) }
        ul.entries.brief {
            @for page in found.pages(ids.into_iter(), NEW_PAGES)? {
                li {
                    p { (title(&page)) }
                    (score(found, &page))
                    p.address { bdi { (legible(&page.url)) } " · " (day(page.fetched)) }
                }
            }
        }
    }))
}

pub fn notes(found: &Findings<'_>) -> Result<Option<Markup>> {
    let notes = found.steering.notes.iter();
    let mut notes: Vec<_> = notes.filter(|(.., text)| !text.is_empty()).collect();
    notes.sort_by_key(|&(_, time_ms, _)| std::cmp::Reverse(time_ms));
    if notes.is_empty() {
        return Ok(None);
    }
    Ok(Some(html! {
        @if notes.len() > MAX_NOTES { p.intro { "The latest " (MAX_NOTES) " of " (grouped(notes.len() as u64)) "." } }
        ul.entries.brief {
            @for &(url, time_ms, text) in notes.iter().take(MAX_NOTES) {
                @let page = found.index.document(url)?;
                li {
                    p { (page.as_ref().map_or_else(|| titled(url, ""), title)) }
                    span.score { (day(time_ms / 1000)) }
                    p.note dir="auto" { (text) }
                }
            }
        }
    }))
}
