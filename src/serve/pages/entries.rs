//! A stored page as an entry in a list, with the buttons that mark it.

use anyhow::Result;
use maud::{Markup, Render, html};

use super::frame::{address, day, hidden, legible};
use crate::pile::{Steering, host_and_port, phrases};
use crate::study::{Document, DocumentId, Index};

const SHOWN_CONCEPTS: usize = 4;
/// A shorter paragraph is taken for a heading or a caption.
const PROSE_BYTES: usize = 100;
const OPENING_BYTES: usize = 500;

/// Where a stored page is shown.
pub fn saved(url: &str) -> String {
    address("/page", &[("url", url)])
}

/// A page's title, or else its address.
pub fn title(title: &str, url: &str) -> String {
    match title.trim() {
        "" => legible(url),
        title => title.to_owned(),
    }
}

/// A link to a stored page, by its title.
pub fn link(url: &str, its_title: &str, language: &str) -> Markup {
    html! { a href=(saved(url)) lang=(language) dir="auto" { (title(its_title, url)) } }
}

/// The pages with these ids, less those that have been replaced since.
pub fn documents(
    index: &Index,
    ids: impl IntoIterator<Item = DocumentId>,
) -> Result<Vec<Document>> {
    let found = ids.into_iter().map(|id| index.document_by_id(id));
    found.filter_map(Result::transpose).collect()
}

/// Pages, each with its opening.
pub fn list(index: &Index, ids: impl IntoIterator<Item = DocumentId>) -> Result<Markup> {
    let steering = Steering::read(index.folder())?;
    Ok(html! {
        ol.entries {
            @for document in documents(index, ids)? {
                @let text = index.text(document.id)?;
                @let prose = text.lines().find(|line| line.len() >= PROSE_BYTES).unwrap_or(&text);
                (entry(&document, &steering, &prose[..prose.floor_char_boundary(OPENING_BYTES)], 0))
            }
        }
    })
}

/// `detail` goes under the title, such as an extract. `copies` other pages say the same.
pub fn entry(
    document: &Document,
    steering: &Steering,
    detail: impl Render,
    copies: usize,
) -> Markup {
    let note = steering.notes.get(&document.url);
    let concepts = document.concepts.iter().take(SHOWN_CONCEPTS);
    let concepts: Vec<_> = concepts.map(|(name, _)| name.as_str()).collect();
    html! {
        li {
            p.title { (link(&document.url, &document.title, &document.language)) }
            (mark_buttons(&document.url, document.mark))
            div.detail lang=(document.language) dir="auto" { (detail) }
            p.soft.facts {
                span { (host_and_port(&document.url)) }
                span { (day(document.fetched)) }
                span { (phrases::count(document.words.into(), "word")) }
                @if copies > 0 { span { (phrases::count(copies as u64, "duplicate")) } }
                @if !concepts.is_empty() { span { bdi { (concepts.join(", ")) } } }
            }
            @if let Some(note) = note.filter(|note| !note.is_empty()) { p.note dir="auto" { (note) } }
        }
    }
}

/// Pressing the button that is down takes the mark back.
pub fn mark_buttons(url: &str, mark: Option<bool>) -> Markup {
    html! {
        form.marks method="post" action="/mark" {
            (hidden("url", url))
            @for (meaning, name, text) in [(true, "relevant", "On topic"), (false, "irrelevant", "Off topic")] {
                @let is_down = mark == Some(meaning);
                button name="mark" value=(if is_down { "none" } else { name }) data-mark=(name)
                    aria-pressed=(is_down) { (text) }
            }
        }
    }
}
