//! Cuts what was typed between spaces into the units that are each looked for.

use super::analysis::words;
use crate::ontology::han_word_bytes;
use crate::text::{Language, Word, fold_words, is_han};

/// A word, a Chinese word, or words that punctuation joins, as in "apt-get" or "3.11".
#[derive(Debug, PartialEq)]
pub struct Unit {
    /// Folded.
    pub words: Vec<String>,
    /// It ended in a star.
    pub is_prefix: bool,
    /// It was typed in capitals, so "WHO" and "IT" are names and no stop words.
    pub is_acronym: bool,
    /// No space came before it.
    pub is_attached: bool,
}

impl Unit {
    /// Whether it says nothing in a text in this language.
    pub fn is_stop_word(&self, language: Language) -> bool {
        let is_stop = |word: &String| language.is_stop_word(Word::new(word));
        !self.is_acronym && !self.is_prefix && matches!(&self.words[..], [word] if is_stop(word))
    }
}

/// The units of something that was typed without spaces.
pub fn units(typed: &str) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    // An apostrophe or a comma parts words that need not stand together on the page.
    for piece in typed.split(['\'', '’', ',', ';', '、', '。']) {
        let is_acronym = piece.len() > 1
            && !piece.contains(char::is_lowercase)
            && piece.contains(char::is_uppercase);
        let mut is_attached = false;
        for run in words(piece)
            .chunk_by(|one, other| !one.starts_with(is_han) && !other.starts_with(is_han))
        {
            let is_chinese = run[0].starts_with(is_han);
            let parts = match is_chinese {
                true => chinese_words(&run[0])
                    .into_iter()
                    .map(|word| vec![word])
                    .collect(),
                false => vec![run.to_vec()],
            };
            for (place, words) in parts.into_iter().enumerate() {
                is_attached &= place > 0;
                units.push(Unit {
                    words,
                    is_prefix: false,
                    is_acronym: is_acronym && !is_chinese,
                    is_attached,
                });
                is_attached = true;
            }
        }
    }
    if let Some(last) = units
        .last_mut()
        .filter(|last| !last.words[0].starts_with(is_han))
    {
        last.is_prefix = typed.ends_with('*');
    }
    units
}

/// The lexicon's words in a run. Lone characters in a row are a word that it lacks, such as a name.
fn chinese_words(run: &str) -> Vec<String> {
    if run.chars().count() <= 2 {
        return vec![run.to_owned()];
    }
    let is_scrap = |word: &String| {
        word.chars().count() == 1 && !Language::CHINESE.is_stop_word(Word::new(word))
    };
    let listed = fold_words(run, han_word_bytes);
    listed
        .chunk_by(|one, other| is_scrap(one) && is_scrap(other))
        .map(<[_]>::concat)
        .collect()
}

/// The words of some units in a row, with Chinese runs whole again.
pub fn phrase(units: &[Unit]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for unit in units {
        match words.last_mut() {
            Some(run) if unit.is_attached => run.push_str(&unit.words[0]),
            _ => words.extend_from_slice(&unit.words),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_words_that_can_stand_apart() {
        let cut = |typed| {
            units(typed)
                .iter()
                .map(|unit| unit.words.join("+"))
                .collect::<Vec<_>>()
        };
        assert_eq!(cut("apt-get,tern's"), ["apt+get", "tern", "s"]);
        assert_eq!(
            cut("圖書館的歷史Debian"),
            ["图书馆", "的", "历史", "debian"]
        );
        assert_eq!(cut("的卢"), ["的卢"]);
        assert_eq!(phrase(&units("图书馆的历史apt")), ["图书馆的历史", "apt"]);
    }
}
