//! What titles and file names say about whether two addresses are one page.

use super::link::Link;
use crate::pile::UrlKey;
use crate::text::fold_words;

fn words(name: &str) -> Vec<String> {
    fold_words(name, |_| None)
}

fn has_digit(word: &str) -> bool {
    word.contains(|it: char| it.is_ascii_digit())
}

/// Stands for a title or a file's name, whatever its case and punctuation.
pub fn key_of(name: &str) -> Option<u64> {
    let words = words(name);
    (!words.is_empty()).then(|| UrlKey::of(&words.join(" ")).0)
}

/// The last telling part of an address, without any extension.
pub fn file_name(address: &str) -> String {
    let is_telling = |part: &&str| !part.is_empty() && !part.starts_with("index.");
    let name = address.split(['/', '#']).skip(3).filter(is_telling).last();
    let name = percent_encoding::percent_decode_str(name.unwrap_or_default()).decode_utf8_lossy();
    let is_extension = |(_, end): &(&str, &str)| end.chars().all(|it| it.is_ascii_alphabetic());
    let stem = name.rsplit_once('.').filter(is_extension);
    stem.map_or(&*name, |(stem, _)| stem).to_owned()
}

/// Whether a new page has kept a missing one's title or its file's name, perhaps with
/// words added or dropped. Another number makes another page: the next issue, year or record.
pub fn is_namesake(old: &Link, new: &Link) -> bool {
    let names = |link: &Link| [words(link.title()), words(&file_name(&link.url))];
    let numbers = |names: &[Vec<String>; 2]| {
        std::collections::BTreeSet::from_iter(
            names.concat().into_iter().filter(|word| has_digit(word)),
        )
    };
    let is_within = |part: &[String], whole: &[String]| {
        !part.is_empty()
            && 2 * part.len() >= whole.len()
            && part.iter().all(|word| whole.contains(word))
    };
    let (ours, theirs) = (names(old), names(new));
    numbers(&ours) == numbers(&theirs)
        && (ours.iter().zip(&theirs))
            .any(|(one, other)| is_within(one, other) || is_within(other, one))
}

/// Whether two titles differ in their numbers alone, as those of two issues or two years do.
pub fn is_next_in_series(old: &Link, new: &Link) -> bool {
    let parts = |link: &Link| -> (Vec<_>, Vec<_>) {
        words(link.title())
            .into_iter()
            .partition(|word| has_digit(word))
    };
    let ((our_numbers, ours), (their_numbers, theirs)) = (parts(old), parts(new));
    ours == theirs && our_numbers.len() == their_numbers.len() && our_numbers != their_numbers
}
