//! Which characters make words, and the one spelling to which their variants are folded.

use std::borrow::Cow;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// The part that a character plays in cutting text into words.
pub(super) enum Class {
    /// A letter, digit or combining mark.
    Letter,
    /// A Chinese character, in its unified form.
    Han(char),
    /// Leaves no trace, like a soft hyphen.
    Invisible,
    /// Stands between the words of a phrase: a space, hyphen or apostrophe.
    Gap,
    /// Any other punctuation or symbol.
    Pause,
}

pub(super) fn classify(letter: char) -> Class {
    match letter {
        'a'..='z' | 'A'..='Z' | '0'..='9' => Class::Letter,
        '\0'..='\x7F' if is_ascii_gap(letter as u8) => Class::Gap,
        '\u{2010}' | '\u{2011}' | '\u{2019}' | '\u{200B}' => Class::Gap,
        _ if is_han(letter) => Class::Han(letter),
        // The commonest letters and marks, which are slow to find in Unicode's tables.
        'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ɏ' | 'Ѐ'..='ҁ' => Class::Letter,
        '\u{2012}'..='\u{2027}' | '、' | '。' | '〈'..='】' | '！'..='／' | '：'..='？' => {
            Class::Pause
        }
        _ if letter.is_whitespace() => Class::Gap,
        // Raised digits mark footnotes far more often than they belong to a word.
        '\0'..='\x7F' | '²' | '³' | '¹' | '¼'..='¾' | '⁰' | '⁴'..='⁹' => Class::Pause,
        '\u{AD}' | '\u{200C}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}' => Class::Invisible,
        '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}' => Class::Invisible,
        // Radicals and compatibility ideographs, which PDF fonts put in place of characters.
        '\u{2F00}'..='\u{2FD5}' | '\u{F900}'..='\u{FAD9}' | '\u{2F800}'..='\u{2FA1D}' => {
            let mut unified = letter;
            decompose_compatible(letter, |part| unified = part);
            if is_han(unified) {
                Class::Han(unified)
            } else {
                Class::Letter
            }
        }
        _ if letter.is_alphanumeric() || is_combining_mark(letter) => Class::Letter,
        _ => Class::Pause,
    }
}

/// Whether this ASCII character is a [`Class::Gap`].
#[inline]
pub(super) fn is_ascii_gap(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r' | b'-' | b'\'')
}

/// Whether this character is part of a word.
pub fn is_word_letter(letter: char) -> bool {
    matches!(classify(letter), Class::Letter | Class::Han(_))
}

/// Whether this is a unified Chinese character.
pub fn is_han(letter: char) -> bool {
    matches!(letter, '\u{4E00}'..='\u{9FFF}' | '\u{3400}'..='\u{4DBF}' | '〇'
        | '\u{20000}'..='\u{2EE5F}' | '\u{30000}'..='\u{323AF}')
}

/// Passes on the characters of `word` in NFKC and lower case.
pub(super) fn fold(word: &str, mut each: impl FnMut(char)) {
    let lower = |letter: char| match letter {
        'ß' | 'ẞ' => "ss".chars().for_each(&mut each),
        'ς' => each('σ'),
        'İ' => each('i'),
        _ if letter.is_ascii() => each(letter.to_ascii_lowercase()),
        _ => letter.to_lowercase().for_each(&mut each),
    };
    if is_nfkc_quick(word.chars()) == IsNormalized::Yes {
        word.chars().for_each(lower);
    } else {
        word.nfkc().for_each(lower);
    }
}

/// A folded word without its diacritics: "vögel" becomes "vogel".
pub fn without_accents(word: &str) -> Cow<'_, str> {
    if word.is_ascii() || word.starts_with(is_han) {
        return Cow::Borrowed(word);
    }
    Cow::Owned(
        word.nfd()
            .filter(|&part| !is_combining_mark(part))
            .collect(),
    )
}
