//! Small pieces of a page.

use maud::{Markup, html};

use crate::pile::phrases;

/// A link to the web, or just the text if `url` leads anywhere else.
pub fn outside_link(url: &str, text: &str) -> Markup {
    html! {
        @if url.starts_with("http://") || url.starts_with("https://") {
            a href=(url) rel="noreferrer noopener" { bdi { (text) } }
        } @else {
            bdi { (text) }
        }
    }
}

/// An address as a person reads it, with its letters decoded.
pub fn legible(url: &str) -> String {
    let decoded = percent_encoding::percent_decode_str(url).decode_utf8();
    let is_plain = |letter: char| letter.is_alphanumeric() || letter.is_ascii_graphic();
    let decoded = decoded.ok().filter(|text| text.chars().all(is_plain));
    decoded.map_or(url.to_owned(), Into::into)
}

/// `4 Mar 2031`.
pub fn day(seconds: u64) -> String {
    phrases::moment(seconds).strftime("%-d %b %Y").to_string()
}

/// Numbers in cards.
pub fn figures(figures: &[(impl AsRef<str>, String)]) -> Markup {
    html! {
        dl.figures { @for (name, value) in figures { div { dt { (name.as_ref()) } dd { (value) } } } }
    }
}
