//! HTML: the attributes that hold addresses. Text, comments, scripts and styles stay as they are.

use encoding_rs::Encoding;
use url::Url;

use super::moves::Moves;
use super::prose;
use super::text::{Edit, place};

const LINK_ATTRIBUTES: [&str; 13] = [
    "href",
    "src",
    "cite",
    "action",
    "formaction",
    "poster",
    "data",
    "longdesc",
    "background",
    "xlink:href",
    "about",
    "resource",
    "itemid",
];
/// What is within these is not markup.
const RAW_TEXT_ELEMENTS: [&str; 8] = [
    "script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes",
];
/// A declaration of the encoding is looked for in so much of the start.
const HEAD_BYTES: usize = 8192;

/// A start tag, in slices of the text.
pub struct Tag<'a> {
    pub name: &'a str,
    /// Names with their values, which are without quotes and still escaped.
    pub attributes: Vec<(&'a str, &'a str)>,
}

impl<'a> Tag<'a> {
    /// Reads the tag whose name starts the text, as the HTML standard's tokenizer does, and gives
    /// the text from its `>` on. A well-formed tag of XML reads the same.
    pub fn read(text: &'a str) -> (Self, &'a str) {
        let until = |text: &'a str, skip: usize, stops: &str| {
            let ends = |byte: u8| byte.is_ascii_whitespace() || stops.as_bytes().contains(&byte);
            text.split_at(
                text.bytes()
                    .skip(skip)
                    .position(ends)
                    .map_or(text.len(), |at| at + skip),
            )
        };
        let (name, mut rest) = until(text, 0, "/>");
        let mut attributes = Vec::new();
        loop {
            rest = rest
                .trim_start_matches(|letter: char| letter.is_ascii_whitespace() || letter == '/');
            if rest.is_empty() || rest.starts_with('>') {
                return (Self { name, attributes }, rest);
            }
            let (key, after) = until(rest, 1, "/>=");
            rest = after;
            if let Some(start) = after
                .trim_ascii_start()
                .strip_prefix('=')
                .map(str::trim_ascii_start)
            {
                let value;
                (value, rest) = match start.chars().next() {
                    Some(quote @ ('"' | '\'')) => {
                        start[1..].split_once(quote).unwrap_or(start.split_at(0))
                    }
                    _ => until(start, 0, ">"),
                };
                attributes.push((key, value));
            }
        }
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.attributes
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|found| found.1)
    }
}

fn tags(text: &str) -> impl Iterator<Item = Tag<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.split_once('<')?.1;
            if rest.starts_with("!--") {
                rest = rest[1..].split_once("-->")?.1;
            } else if rest.starts_with(|first: char| first.is_ascii_alphabetic()) {
                let tag;
                (tag, rest) = Tag::read(rest);
                // XHTML may close such an element in its start tag.
                let is_closed = text[..text.len() - rest.len()].ends_with('/');
                if !is_closed && RAW_TEXT_ELEMENTS.iter().any(|name| tag.is(name)) {
                    let closes = |&(at, _): &(usize, _)| {
                        rest.get(at + 2..at + 2 + tag.name.len())
                            .is_some_and(|name| tag.is(name))
                    };
                    rest = &rest[rest
                        .match_indices("</")
                        .find(closes)
                        .map_or(rest.len(), |found| found.0)..];
                }
                return Some(tag);
            }
        }
    })
}

/// The encoding that a `<meta>` element declares.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]);
    tags(&head).filter(|tag| tag.is("meta")).find_map(|tag| {
        let [charset, equivalent, content] =
            ["charset", "http-equiv", "content"].map(|name| tag.get(name).map(str::as_bytes));
        crate::page::meta_encoding(charset, equivalent, content)
    })
}

/// The new address for a link as a page writes it, which may be relative to `base`.
pub fn moved(link: &str, base: Option<&Url>, moves: &Moves) -> Option<String> {
    if link.is_empty() || link.starts_with('#') {
        return None;
    }
    match base {
        _ if Url::parse(link).is_ok() => moves.of_link(link),
        Some(base) => moves.of_link(base.join(link).ok()?.as_str()),
        None if link.starts_with("//") => ["https:", "http:"]
            .iter()
            .find_map(|scheme| moves.of_link(&format!("{scheme}{link}"))),
        None => None,
    }
}

/// The edits for `part`, which is `text` or a slice of it.
pub fn edits(text: &str, part: &str, base: Option<&Url>, moves: &Moves) -> Vec<Edit> {
    let stated = tags(part)
        .filter(|tag| tag.is("base"))
        .find_map(|tag| tag.get("href"));
    let stated = stated.and_then(|href| {
        Url::options()
            .base_url(base)
            .parse(&htmlize::unescape_attribute(href))
            .ok()
    });
    let mut edits = Vec::new();
    for tag in tags(part).filter(|tag| !tag.is("base")) {
        for &(name, value) in &tag.attributes {
            let quote = text[..place(text, value).start].chars().next_back();
            for link in links(&tag, &name.to_ascii_lowercase(), value) {
                if let Some(to) = moved(
                    &htmlize::unescape_attribute(link),
                    stated.as_ref().or(base),
                    moves,
                ) {
                    let to = to.replace('&', "&amp;");
                    let to = if quote == Some('"') {
                        to
                    } else {
                        to.replace('\'', "&#39;")
                    };
                    edits.push(Edit::new(place(text, link), to));
                }
            }
        }
    }
    edits
}

fn links<'a>(tag: &Tag<'a>, attribute: &str, value: &'a str) -> Vec<&'a str> {
    let is_refresh = || {
        tag.get("http-equiv")
            .is_some_and(|it| it.eq_ignore_ascii_case("refresh"))
    };
    match attribute {
        "srcset" | "imagesrcset" => {
            let candidates =
                value
                    .split_ascii_whitespace()
                    .map(|word| match word.split_once(',') {
                        Some((size, link))
                            if size.starts_with(|first: char| first.is_ascii_digit())
                                && size.ends_with(['x', 'w']) =>
                        {
                            link
                        }
                        _ => word,
                    });
            candidates.map(|link| link.trim_matches(',')).collect()
        }
        "content" if is_refresh() => prose::addresses(value)
            .map(|found| found.trim_end_matches('\''))
            .collect(),
        "content" if tag.is("meta") && value.contains("://") => vec![value.trim_ascii()],
        _ if LINK_ATTRIBUTES.contains(&attribute) => vec![value.trim_ascii()],
        _ => Vec::new(),
    }
}
