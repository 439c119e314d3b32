//! Turtle, TriG, N-Triples and N-Quads: full, relative and prefixed IRIs. Literals, comments and
//! the declarations of prefixes and the base stay as they are.

use std::borrow::Cow;
use std::collections::BTreeMap;

use oxiri::Iri;

use super::moves::Moves;
use super::text::{Edit, place};
use super::{names, prose};

enum Token<'a> {
    /// What is between the angle brackets.
    Reference(&'a str),
    /// A prefixed name, a keyword, a blank node's label or a language tag.
    Word(&'a str),
}

fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let (token, length) = match rest.chars().next()? {
                '#' => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
                '"' | '\'' => (None, string_length(rest.as_bytes())),
                '<' => {
                    let end = rest.find('>')?;
                    (Some(Token::Reference(&rest[1..end])), end + 1)
                }
                first if first.is_alphabetic() || matches!(first, ':' | '_' | '@') => {
                    let length = word_length(rest);
                    (Some(Token::Word(&rest[..length])), length)
                }
                other => (None, other.len_utf8()),
            };
            rest = &rest[length..];
            if token.is_some() {
                return token;
            }
        }
    })
}

fn string_length(bytes: &[u8]) -> usize {
    let quotes = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) {
        3
    } else {
        1
    }];
    let mut at = quotes.len();
    while at < bytes.len() && !bytes[at..].starts_with(quotes) {
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    bytes.len().min(at + quotes.len())
}

/// A dot may be within a name, but one at its end ends the statement.
fn word_length(text: &str) -> usize {
    let (mut length, mut is_escaped) = (0, false);
    for (at, letter) in text.char_indices() {
        let is_inner =
            !letter.is_ascii() || letter.is_ascii_alphanumeric() || "_-:%\\".contains(letter);
        match letter {
            ':' if text.starts_with('@') => break,
            _ if at == 0 || is_escaped || is_inner => length = at + letter.len_utf8(),
            '.' if !text.starts_with('@') && !text[..at].ends_with(':') => {}
            _ => break,
        }
        is_escaped = !is_escaped && letter == '\\';
    }
    length
}

fn unescape(reference: &str) -> Cow<'_, str> {
    if !reference.contains('\\') {
        return reference.into();
    }
    let mut parts = reference.split('\\');
    let first = parts.next().unwrap_or_default().to_owned();
    let read = |part: &str| {
        let (digits, rest) =
            part.get(1..)?
                .split_at_checked(if part.starts_with('U') { 8 } else { 4 })?;
        Some(format!(
            "{}{rest}",
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
        ))
    };
    parts
        .fold(first, |whole, part| whole + &read(part).unwrap_or_default())
        .into()
}

pub fn edits(text: &str, mut base: Iri<String>, moves: &Moves) -> Vec<Edit> {
    let (mut prefixes, mut edits) = (BTreeMap::new(), Vec::new());
    let mut tokens = tokens(text);
    let is_keyword = |word: &str, keyword: &str| {
        // After a string, `@base` would be its language.
        let is_language = || text[..place(text, word).start].ends_with(['"', '\'']);
        word.trim_start_matches('@').eq_ignore_ascii_case(keyword) && !is_language()
    };
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) if is_keyword(word, "prefix") => {
                if let (Some(Token::Word(name)), Some(Token::Reference(namespace))) =
                    (tokens.next(), tokens.next())
                {
                    let namespace = base.resolve_unchecked(&unescape(namespace)).into_inner();
                    prefixes.insert(name.trim_end_matches(':').to_owned(), namespace);
                }
            }
            Token::Word(word) if is_keyword(word, "base") => {
                if let Some(Token::Reference(reference)) = tokens.next() {
                    base = base.resolve_unchecked(&unescape(reference));
                }
            }
            Token::Word(word) => edits
                .extend(rename(word, &prefixes, moves).map(|to| Edit::new(place(text, word), to))),
            Token::Reference(written) => {
                let reference = unescape(written);
                if let Some(to) = moves.of_iri(base.resolve_unchecked(&reference).as_str()) {
                    edits.push(Edit::new(
                        place(text, written),
                        names::refer(&base, &reference, to),
                    ));
                }
            }
        }
    }
    edits
}

fn rename(word: &str, prefixes: &BTreeMap<String, String>, moves: &Moves) -> Option<String> {
    let (prefix, local) = word.split_once(':')?;
    let to = moves.of_iri(&format!(
        "{}{}",
        prefixes.get(prefix)?,
        prose::without_backslashes(local)
    ))?;
    Some(
        match names::shorten(prefixes, prefix, to, names::is_plain_name) {
            Some((prefix, local)) => format!("{prefix}:{local}"),
            None => format!("<{to}>"),
        },
    )
}
