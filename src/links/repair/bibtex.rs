//! BibTeX: addresses in any field, written plainly or with LaTeX's escapes.

use super::moves::{Moves, encode};
use super::prose;
use super::text::{Edit, place};

/// These are typeset as text, unlike the fields and commands that are made for addresses.
const TYPESET_FIELDS: [&str; 14] = [
    "addendum",
    "address",
    "annote",
    "booktitle",
    "howpublished",
    "institution",
    "journal",
    "journaltitle",
    "note",
    "organization",
    "publisher",
    "school",
    "series",
    "title",
];
const VERBATIM_COMMANDS: [&str; 3] = ["\\url", "\\href", "\\nolinkurl"];

/// Each field's name and value, the latter with its braces or quotes. Comments are passed over.
fn fields(text: &str) -> Vec<(&str, &str)> {
    let (bytes, mut fields) = (text.as_bytes(), Vec::new());
    let (mut at, mut closer, mut name) = (0, None, "");
    while let Some(&byte) = bytes.get(at) {
        at += match (byte, closer) {
            (b'%', _) => text[at..].find(['\n', '\r']).unwrap_or(text.len() - at),
            (b'@', None) => {
                let rest =
                    text[at + 1..].trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
                let is_comment =
                    text[at + 1..text.len() - rest.len()].eq_ignore_ascii_case("comment");
                let opening = text.len() - rest.trim_start().len();
                let length = match bytes.get(opening) {
                    Some(b'{') if is_comment => value_length(&bytes[opening..]),
                    Some(&mark @ (b'{' | b'(')) => {
                        closer = Some(if mark == b'{' { b'}' } else { b')' });
                        1
                    }
                    _ => 0,
                };
                opening - at + length
            }
            (b'=', Some(_)) => {
                let mut words = text[..at]
                    .trim_end()
                    .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '-');
                name = words.next().unwrap_or_default();
                1
            }
            (b'{' | b'"', Some(_)) => {
                let length = value_length(&bytes[at..]);
                fields.push((name, &text[at..at + length]));
                length
            }
            _ => {
                closer = closer.filter(|&closer| closer != byte);
                1
            }
        };
    }
    fields
}

/// The length of a value that starts with a brace or a quote, up to and with the one that ends it.
fn value_length(value: &[u8]) -> usize {
    let (mut depth, closer) = (0, if value[0] == b'"' { b'"' } else { b'}' });
    let ends = |pair: &[u8]| {
        let is_end = depth == 0 && pair[1] == closer && pair != b"\\\"";
        depth += i32::from(pair[1] == b'{') - i32::from(pair[1] == b'}');
        is_end
    };
    value
        .windows(2)
        .position(ends)
        .map_or(value.len(), |at| at + 2)
}

pub fn edits(text: &str, moves: &Moves) -> Vec<Edit> {
    let unescape = |raw: &str| prose::without_backslashes(&raw.replace("~{}", "~"));
    let mut edits = Vec::new();
    for (name, value) in fields(text) {
        for found in prose::addresses(value) {
            let at = place(value, found);
            let (before, after) = (&value[..at.start], &value[at.end..]);
            let is_enclosed = before.ends_with(['{', '"']) && after.starts_with(['}', '"']);
            let moved = match is_enclosed {
                true => moves.of_link(&unescape(found)).map(|to| (found, to)),
                false => prose::moved(found, moves, unescape),
            };
            let Some((old, to)) = moved else { continue };
            let is_typeset = TYPESET_FIELDS
                .iter()
                .any(|field| field.eq_ignore_ascii_case(name))
                && !VERBATIM_COMMANDS.iter().any(|command| {
                    before
                        .strip_suffix('{')
                        .is_some_and(|it| it.trim_end().ends_with(command))
                });
            let to = if is_typeset || old.contains('\\') {
                escape(&to)
            } else {
                to
            };
            edits.push(Edit::new(place(text, old), to));
        }
    }
    edits
}

/// The address as LaTeX's text. It is made ASCII first, so that no bare `%` is added later.
fn escape(address: &str) -> String {
    let spell = |letter: char| match letter {
        '_' | '%' | '&' | '#' | '$' => format!("\\{letter}"),
        '~' => "\\~{}".to_owned(),
        _ => letter.to_string(),
    };
    encode(address, |letter| !letter.is_ascii())
        .chars()
        .map(spell)
        .collect()
}
