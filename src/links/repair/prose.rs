//! Addresses that stand in running text, with nothing to mark their ends.

use super::moves::Moves;

/// Punctuation after an address belongs to the sentence.
const CLOSING: [char; 10] = ['.', ',', ';', ':', '!', '?', '\'', '*', '_', '~'];

/// Each address in the text. One within another, as in a web archive's, is part of the outer one.
pub fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let colon = rest.find("://")?;
        let start = rest[..colon]
            .trim_end_matches(|letter: char| letter.is_ascii_alphabetic())
            .len();
        let (mut depth, mut previous) = (0, ' ');
        let mut ends = |letter: char| {
            // LaTeX writes a tilde as `\~{}`.
            let is_opening = matches!(letter, '(' | '[') || letter == '{' && previous == '~';
            depth += i32::from(is_opening) - i32::from(matches!(letter, ')' | ']' | '}'));
            previous = letter;
            let is_foreign = !letter.is_ascii()
                && !letter.is_alphanumeric()
                && !matches!(letter, '–' | '\u{300}'..='\u{36F}');
            depth < 0
                || is_foreign
                || letter <= ' '
                || matches!(letter, '<' | '>' | '"' | '|' | '`')
        };
        let (tail, mut is_query) = (&rest[colon..], false);
        let is_end = |&(at, letter): &(usize, char)| {
            is_query |= letter == '?';
            ends(letter) || !is_query && leads_on(&tail[at..])
        };
        let end = colon
            + tail
                .char_indices()
                .find(is_end)
                .map_or(tail.len(), |(at, _)| at);
        let address = &rest[start..end];
        rest = &rest[end..];
        Some(address)
    })
}

/// Whether a comma or a semicolon starts the text, and the next address of a list follows.
fn leads_on(text: &str) -> bool {
    let next = text.strip_prefix([',', ';']);
    next.is_some_and(|next| next.starts_with("http://") || next.starts_with("https://"))
}

/// The part of a found address that has moved, and where to. `unescape` reads the file's spelling.
pub fn moved<'a>(
    found: &'a str,
    moves: &Moves,
    unescape: impl Fn(&str) -> String,
) -> Option<(&'a str, String)> {
    // An address may really end in punctuation, which shows if just that address has moved.
    let trimmed = found.trim_end_matches(CLOSING);
    let whole = (trimmed != found)
        .then(|| moves.of_iri(&unescape(found)))
        .flatten();
    whole
        .map(|to| (found, to.to_owned()))
        .or_else(|| Some((trimmed, moves.of_link(&unescape(trimmed))?)))
}

/// The text without the backslashes that stand before punctuation.
pub fn without_backslashes(text: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        plain.push(
            letters
                .next_if(|next| letter == '\\' && next.is_ascii_punctuation())
                .unwrap_or(letter),
        );
    }
    plain
}
