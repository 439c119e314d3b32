//! Built-in knowledge of what words mean and how common they are, in English, German and Chinese.
//!
//! The tables are part of the binary and are read in place. Each language has its own, so a crawl
//! keeps resident only the languages that it meets. `generator/` makes them, and `data/NOTICE.md`
//! has their licence and sources.

pub mod dictionary;
mod table;
mod vector;

use std::num::NonZeroU32;

use table::Table;
use vector::Code;
pub use vector::{DIMENSIONS, Probe, Vector};

/// The most characters in a listed Chinese word.
pub const HAN_WORD_CHARS: usize = 4;
/// What to assume of a word that is not listed, on the scale of [`Word::zipf`].
pub const UNKNOWN_ZIPF: f32 = 1.5;

/// How many languages have a list.
pub const LISTS: usize = 3;

static TABLES: [Table; LISTS] = [
    Table::new(include_bytes!("data/english.bin")),
    Table::new(include_bytes!("data/german.bin")),
    Table::new(include_bytes!("data/chinese.bin")),
];
const ENGLISH: u32 = 0;
const GERMAN: u32 = 1;
const CHINESE: u32 = 2;
const ROW_BITS: u32 = 17;
const ROW_MASK: u32 = (1 << ROW_BITS) - 1;

/// Endings, each with what replaces it in the base form. The generator leaves out the rare forms
/// that these can find, so it has the same list.
const ENDINGS: [&[(&str, &str)]; 2] = [
    &[
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ed", "e"),
        ("ed", ""),
        ("ing", "e"),
        ("ing", ""),
        ("ly", ""),
    ],
    &[
        ("n", ""),
        ("s", ""),
        ("e", ""),
        ("en", ""),
        ("es", ""),
        ("er", ""),
        ("em", ""),
    ],
];
const SHORTEST_BASE_BYTES: usize = 3;
const SHORTEST_COMPOUND_PART_BYTES: usize = 4;
const BATCH_WORDS: usize = 32;
const LONGEST_WORD_BYTES: usize = 24;

/// The list in which a word in Latin letters is sought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Also right for languages with no list of their own: names and loans still match.
    English,
    /// Falls back to English.
    German,
}

/// A listed word. It holds the complement of its id, so that `Option<Word>` is no larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word(NonZeroU32);

impl Word {
    /// How many bits an [`id`](Self::id) takes. They are never all ones.
    pub const ID_BITS: u32 = ROW_BITS + 2;

    /// A number that no other word has. It changes when the tables are regenerated.
    pub fn id(self) -> u32 {
        !self.0.get()
    }

    /// The word with this number, if there is one.
    #[inline]
    pub fn from_id(id: u32) -> Option<Word> {
        let table = TABLES.get((id >> ROW_BITS) as usize)?;
        let is_row = ((id & ROW_MASK) as usize) < table.rows();
        NonZeroU32::new(!id).filter(|_| is_row).map(Word)
    }

    /// Adds the word's meaning, a vector of about unit length, to a sum.
    pub fn add_to(self, sum: &mut Vector, weight: f32) {
        let (table, row) = self.place();
        sum.add_code(table.code(row), weight);
    }

    /// The dot product of the word's meaning with a vector.
    pub fn dot(self, probe: &Probe) -> f32 {
        let (table, row) = self.place();
        probe.dot_code(table.code(row))
    }

    /// The base-10 logarithm of uses per billion words: 7.7 for "the", 4.6 for "bird".
    pub fn zipf(self) -> f32 {
        let (table, row) = self.place();
        table.zipf(row)
    }

    /// Which list it is in, below [`LISTS`]. English is 0.
    #[inline]
    pub fn list(self) -> usize {
        (self.id() >> ROW_BITS) as usize
    }

    fn place(self) -> (&'static Table, usize) {
        let table = &TABLES[self.list()];
        (table, (self.id() & ROW_MASK) as usize)
    }
}

/// Adds many weighted words to a sum. Their codes are fetched ahead, so that the waits for memory
/// overlap.
pub fn add_all(words: &[(Word, f32)], sum: &mut Vector) {
    for batch in words.chunks(BATCH_WORDS) {
        let mut codes = [Code::default(); BATCH_WORDS];
        for (code, (word, _)) in codes.iter_mut().zip(batch) {
            let (table, row) = word.place();
            *code = *table.code(row);
        }
        for (code, &(_, weight)) in codes.iter().zip(batch) {
            sum.add_code(code, weight);
        }
    }
}

/// Finds a folded surface form, which is in lower case, without diacritics and in simplified
/// characters. A rare inflected form gives its base.
pub fn lookup(folded: &str, language: Language) -> Option<Word> {
    if folded.starts_with(is_han) {
        return find(CHINESE, folded);
    }
    let tables: &[u32] = match language {
        Language::English => &[ENGLISH],
        Language::German => &[GERMAN, ENGLISH],
    };
    let search =
        |find: fn(u32, &str) -> Option<Word>| tables.iter().find_map(|&table| find(table, folded));
    search(find).or_else(|| search(find_base))
}

/// Finds two or three folded English words, with a space between them, that mean more together
/// than apart: "sea lion", "mark twain".
pub fn phrase(folded: &str) -> Option<Word> {
    find(ENGLISH, folded)
}

/// The more telling half of a German compound that is not listed itself.
pub fn compound_part(folded: &str) -> Option<Word> {
    let last_cut = folded.len().checked_sub(SHORTEST_COMPOUND_PART_BYTES)?;
    (SHORTEST_COMPOUND_PART_BYTES..=last_cut).find_map(|cut| {
        let (first, last) = folded.split_at_checked(cut)?;
        let part = |text| find(GERMAN, text).or_else(|| find_base(GERMAN, text));
        let (last, first) = (part(last)?, part(first)?);
        Some(if first.zipf() < last.zipf() {
            first
        } else {
            last
        })
    })
}

/// The longest Chinese word that `folded` starts with, and its length in bytes.
pub fn longest_han(folded: &str) -> Option<(usize, Word)> {
    let ends: heapless::Vec<usize, HAN_WORD_CHARS> = folded
        .char_indices()
        .take(HAN_WORD_CHARS)
        .take_while(|&(_, letter)| is_han(letter))
        .map(|(start, letter)| start + letter.len_utf8())
        .collect();
    ends.iter()
        .rev()
        .find_map(|&end| Some((end, find(CHINESE, &folded[..end])?)))
}

fn find(table: u32, key: &str) -> Option<Word> {
    let row = TABLES[table as usize].find(key)?;
    Word::from_id(table << ROW_BITS | row as u32)
}

fn find_base(table: u32, form: &str) -> Option<Word> {
    ENDINGS[table as usize]
        .iter()
        .filter(|(ending, _)| ending.as_bytes().last() == form.as_bytes().last())
        .find_map(|(ending, replacement)| {
            let stem = form
                .strip_suffix(ending)
                .filter(|stem| stem.len() >= SHORTEST_BASE_BYTES)?;
            let mut base = heapless::String::<LONGEST_WORD_BYTES>::try_from(stem).ok()?;
            base.push_str(replacement).ok()?;
            find(table, &base)
        })
}

/// The Chinese list holds only characters of the basic block.
fn is_han(letter: char) -> bool {
    ('\u{4E00}'..='\u{9FFF}').contains(&letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zipf(word: &str, language: Language) -> f32 {
        lookup(word, language).unwrap().zipf()
    }

    #[test]
    fn common_words_outrank_rare_ones_in_each_language() {
        for (common, middling, rare, language) in [
            ("the", "birds", "warbler", Language::English),
            ("fur", "strasse", "amsel", Language::German),
            ("的", "图书馆", "古籍", Language::English),
        ] {
            assert!(zipf(common, language) > 6.5, "{common}");
            assert!((4.0..5.8).contains(&zipf(middling, language)), "{middling}");
            assert!(zipf(rare, language) < 3.8, "{rare}");
        }
    }

    #[test]
    fn german_has_its_own_frequencies_and_falls_back_to_english() {
        assert!(zipf("die", Language::German) > zipf("die", Language::English) + 2.0);
        assert_eq!(
            lookup("warbler", Language::German),
            lookup("warbler", Language::English)
        );
    }

    fn meaning(word: Word) -> Vector {
        let mut vector = Vector::default();
        word.add_to(&mut vector, 1.0);
        vector
    }

    #[test]
    fn most_words_of_a_kind_lie_together_across_languages() {
        let kinds = [
            ["sparrow", "heron", "amsel", "麻雀"],
            ["violin", "oboe", "geige", "钢琴"],
            ["granite", "basalt", "gestein", "岩石"],
            ["cholera", "measles", "grippe", "肺炎"],
        ]
        .map(|kind| kind.map(|word| lookup(word, Language::German).unwrap()));
        let mut strays = Vec::new();
        for (kind, words) in kinds.iter().enumerate() {
            for (place, word) in words.iter().enumerate().skip(1) {
                let likeness = kinds.map(|other| word.dot(&Probe::of(&meaning(other[0]))));
                let nearest = (0..kinds.len()).max_by(|&a, &b| likeness[a].total_cmp(&likeness[b]));
                strays.extend((nearest != Some(kind)).then_some((kind, place)));
            }
        }
        // The multilingual model does not know every German word.
        assert!(
            strays.len() <= 1 && strays.iter().all(|&(_, place)| place == 2),
            "{strays:?}"
        );
    }

    #[test]
    fn a_phrase_means_more_than_its_words() {
        let [walrus, lion] = ["walrus", "lion"]
            .map(|word| Probe::of(&meaning(lookup(word, Language::English).unwrap())));
        let sea_lion = phrase("sea lion").unwrap();
        assert!(sea_lion.dot(&walrus) > sea_lion.dot(&lion));
        assert_eq!(phrase("lion sea"), None);
    }

    #[test]
    fn rare_forms_and_compounds_are_found_through_their_parts() {
        let english = |word| lookup(word, Language::English).unwrap();
        assert_eq!(english("nuthatches"), english("nuthatch"));
        assert_eq!(
            compound_part("geigenschule"),
            lookup("geigen", Language::German)
        );
        assert_eq!(compound_part("qzxqzxschule"), None);
        assert_eq!(compound_part("ééé"), None);
    }

    #[test]
    fn only_real_ids_give_a_word() {
        let word = lookup("图书馆", Language::English).unwrap();
        assert_eq!(Word::from_id(word.id()), Some(word));
        for id in [(1 << ROW_BITS) - 1, (1 << Word::ID_BITS) - 1, u32::MAX] {
            assert_eq!(Word::from_id(id), None);
        }
    }

    #[test]
    fn made_up_words_are_not_found() {
        assert_eq!(lookup("", Language::English), None);
        for number in 0..10_000 {
            assert_eq!(lookup(&format!("qzx{number}"), Language::German), None);
        }
    }

    #[test]
    fn the_longest_chinese_word_wins() {
        let (bytes, word) = longest_han("图书馆的古籍").unwrap();
        assert_eq!(bytes, "图书馆".len());
        assert_eq!(Some(word), lookup("图书馆", Language::English));
        assert_eq!(longest_han("书abc").unwrap().0, "书".len());
        assert_eq!(longest_han("abc"), None);
        assert_eq!(longest_han(""), None);
    }
}
