//! CSV and its relatives. The `csv` crate does not say where a cell lies, which an edit must know.

use super::moves::Moves;
use super::prose;
use super::text::{Edit, place};

/// The separator is told from so much of the start.
const SAMPLE_BYTES: usize = 64 << 10;

/// Each cell as it is written, and whether a separator follows it.
fn cells(text: &str, separator: u8) -> impl Iterator<Item = (&str, bool)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let (has_quotes, mut is_quoted) = (text.trim_start_matches(' ').starts_with('"'), false);
        let end = text.bytes().position(|byte| {
            is_quoted ^= has_quotes && byte == b'"';
            !is_quoted && [separator, b'\n', b'\r'].contains(&byte)
        });
        rest = end.map(|end| &text[end + 1..]);
        Some((
            &text[..end.unwrap_or(text.len())],
            end.is_some_and(|end| text.as_bytes()[end] == separator),
        ))
    })
}

/// The separator that gives the most rows of one width. One that leaves most rows whole is none.
pub fn separator(text: &str) -> u8 {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let evenness = |separator: &u8| {
        let (mut widths, mut width) = (Vec::new(), 0);
        for (cell, has_next) in cells(sample, *separator) {
            width += 1;
            if !has_next {
                widths.extend(
                    Some(std::mem::take(&mut width)).filter(|&width| width > 1 || !cell.is_empty()),
                );
            }
        }
        widths.sort_unstable();
        let commonest = widths.chunk_by(usize::eq).max_by_key(|rows| rows.len());
        commonest.filter(|rows| rows[0] > 1).map_or(0, <[_]>::len)
    };
    // Of equals the last wins; a tab is never part of an address, and a comma is the default.
    let best = [b'|', b';', b',', b'\t'].into_iter().max_by_key(evenness);
    best.filter(|best| evenness(best) > 0).unwrap_or(b',')
}

/// Whether a cell is one address with spaces in it, such as that of `annual report.pdf`.
fn is_spaced_file(value: &str) -> bool {
    let is_extension = |(_, end): (&str, &str)| {
        (2..=4).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    value.starts_with("http")
        && value.contains(' ')
        && value.matches("://").count() == 1
        && value.rsplit_once('.').is_some_and(is_extension)
        && !value.contains([',', ';'])
}

pub fn edits(text: &str, moves: &Moves) -> Vec<Edit> {
    let (separator, mut edits) = (separator(text), Vec::new());
    for (cell, _) in cells(text, separator) {
        let unquoted = cell
            .trim()
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        let (value, first) = (unquoted.unwrap_or(cell).trim(), edits.len());
        let is_alone = !value.contains(char::is_whitespace)
            && prose::addresses(value).all(|found| found == value);
        if is_alone || is_spaced_file(value) {
            edits.extend(
                moves
                    .of_link(value)
                    .map(|to| Edit::new(place(text, value), to)),
            );
        } else {
            let moved = prose::addresses(value)
                .filter_map(|found| prose::moved(found, moves, str::to_owned));
            edits.extend(moved.map(|(old, to)| Edit::new(place(text, old), to)));
        }
        let splits = |edit: &Edit| edit.text.contains(char::from(separator));
        if unquoted.is_none() && edits[first..].iter().any(splits) {
            let at = place(text, cell);
            let quotes = cell.match_indices('"').map(|(offset, _)| at.start + offset);
            edits.extend(
                quotes
                    .chain([at.start, at.end])
                    .map(|at| Edit::new(at..at, "\"")),
            );
        }
    }
    edits
}
