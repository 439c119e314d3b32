//! Stemmers and stop words.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

use super::{Word, fold_words, is_han};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Latin,
    Cyrillic,
    Greek,
    Arabic,
    Tamil,
    Han,
    Other,
}

impl Script {
    fn of(word: &str) -> Script {
        match word.chars().next().unwrap_or_default() {
            '\0'..='\u{24F}' | '\u{1E00}'..='\u{1EFF}' => Script::Latin,
            '\u{370}'..='\u{3FF}' | '\u{1F00}'..='\u{1FFF}' => Script::Greek,
            '\u{400}'..='\u{52F}' => Script::Cyrillic,
            '\u{600}'..='\u{6FF}' => Script::Arabic,
            '\u{B80}'..='\u{BFF}' => Script::Tamil,
            first if is_han(first) => Script::Han,
            _ => Script::Other,
        }
    }
}

/// Compiled ontologies hold positions in this table. The first language of a script is its default.
const LANGUAGES: [(&str, Script, Option<Algorithm>); 20] = [
    ("en", Script::Latin, Some(Algorithm::English)),
    ("de", Script::Latin, Some(Algorithm::German)),
    ("zh", Script::Han, None),
    ("und", Script::Other, None),
    ("fr", Script::Latin, Some(Algorithm::French)),
    ("es", Script::Latin, Some(Algorithm::Spanish)),
    ("it", Script::Latin, Some(Algorithm::Italian)),
    ("pt", Script::Latin, Some(Algorithm::Portuguese)),
    ("ro", Script::Latin, Some(Algorithm::Romanian)),
    ("nl", Script::Latin, Some(Algorithm::Dutch)),
    ("da", Script::Latin, Some(Algorithm::Danish)),
    ("no", Script::Latin, Some(Algorithm::Norwegian)),
    ("sv", Script::Latin, Some(Algorithm::Swedish)),
    ("fi", Script::Latin, Some(Algorithm::Finnish)),
    ("hu", Script::Latin, Some(Algorithm::Hungarian)),
    ("tr", Script::Latin, Some(Algorithm::Turkish)),
    ("ru", Script::Cyrillic, Some(Algorithm::Russian)),
    ("el", Script::Greek, Some(Algorithm::Greek)),
    ("ar", Script::Arabic, Some(Algorithm::Arabic)),
    ("ta", Script::Tamil, Some(Algorithm::Tamil)),
];

/// For a word's hash, one bit for each language in which it is a stop word.
static STOP_WORDS: LazyLock<HashMap<u32, u32>> = LazyLock::new(|| {
    let mut table = HashMap::default();
    for language in Language::all() {
        for listed in stop_words::lookup(language.tag()).unwrap_or_default() {
            if let [word] = &fold_words(listed, |run| Some(run.len()))[..] {
                *table.entry(Word::new(word).hash() as u32).or_default() |= 1 << language.0;
            }
        }
    }
    table
});

/// One bit, at its code, for each language in which `word` is a stop word.
pub(super) fn stop_word_languages(word: Word<'_>) -> u32 {
    STOP_WORDS.get(&(word.hash() as u32)).copied().unwrap_or(0)
}

/// A way of reading words: one of the Snowball languages, Chinese, or any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Language(u8);

impl Language {
    /// The default.
    pub const ENGLISH: Language = Language(0);
    /// German.
    pub const GERMAN: Language = Language(1);
    /// Chinese in either script.
    pub const CHINESE: Language = Language(2);
    /// Any language with no stemmer.
    pub const OTHER: Language = Language(3);

    /// How many there are.
    pub const COUNT: usize = LANGUAGES.len();

    /// Every language.
    pub fn all() -> impl Iterator<Item = Language> {
        (0..LANGUAGES.len() as u8).map(Language)
    }

    /// Reads a BCP 47 tag such as `de-AT`, or a locale such as `zh_CN`. `None` if it names no
    /// language.
    pub fn from_tag(tag: &str) -> Option<Language> {
        let primary = tag.trim().split(['-', '_']).next()?.to_ascii_lowercase();
        let primary = match primary.as_str() {
            "und" | "mul" | "zxx" => return None,
            "nb" | "nn" => "no",
            "cmn" | "yue" => "zh",
            other if (2..=3).contains(&other.len()) => other,
            _ => return None,
        };
        Some(
            Self::all()
                .find(|language| language.tag() == primary)
                .unwrap_or(Self::OTHER),
        )
    }

    /// The language of a text, from its number of words in each, by [`code`](Self::code). English
    /// creeps into texts in other languages, and seldom the reverse, so one word in eight is enough
    /// for another language.
    pub fn of_most(words: &[u32; Self::COUNT]) -> Language {
        let of = |language: &Language| u64::from(words[usize::from(language.0)]);
        let all: u64 = Self::all().map(|language| of(&language)).sum();
        let native = Self::all()
            .filter(|&language| language != Self::ENGLISH)
            .max_by_key(of);
        native
            .filter(|language| of(language) > all / 8)
            .unwrap_or(Self::ENGLISH)
    }

    /// The BCP 47 tag.
    pub fn tag(self) -> &'static str {
        LANGUAGES[usize::from(self.0)].0
    }

    /// A number below 32 that stays the same between versions.
    pub fn code(self) -> u8 {
        self.0
    }

    /// The language in which to read `word` within a text in this one: "packages" in a Chinese
    /// text is English.
    #[inline]
    pub fn for_word(self, word: &str) -> Language {
        let script = Script::of(word);
        let writes = |language: &Language| LANGUAGES[usize::from(language.0)].1 == script;
        std::iter::once(self)
            .chain(Self::all())
            .find(writes)
            .unwrap_or(Self::OTHER)
    }

    /// The stem of a folded word in a text in this language.
    pub fn stem(self, word: &str) -> Cow<'_, str> {
        match LANGUAGES[usize::from(self.for_word(word).0)].2 {
            Some(algorithm) => Stemmer::create(algorithm).stem(word),
            None => Cow::Borrowed(word),
        }
    }

    /// Whether `word` is sure to start with the [opening](Self::stem_opening) of its stem. Then a
    /// look at its first letters can save stemming it.
    pub fn keeps_opening(self, word: &str) -> bool {
        // "dying" becomes "die".
        matches!(self.for_word(word), Self::ENGLISH | Self::GERMAN)
            && word.is_ascii()
            && !word.ends_with("ying")
    }

    /// A stem without the final letters that stemming may have changed, as in "happy" to "happi",
    /// "hoping" to "hope" or "usability" to "usabl".
    pub fn stem_opening(stem: &str) -> &str {
        stem.strip_suffix("le")
            .or_else(|| stem.strip_suffix(['e', 'i', 'l', 'y']))
            .unwrap_or(stem)
    }

    /// Whether `word` says nothing about the subject of a text in this language.
    pub fn is_stop_word(self, word: Word<'_>) -> bool {
        let languages = stop_word_languages(word);
        languages != 0 && languages >> self.for_word(word.text()).0 & 1 == 1
    }

    /// Whether the general word of a compound term comes first, as in "oiseau marin".
    pub fn is_head_first(self) -> bool {
        matches!(self.tag(), "fr" | "es" | "it" | "pt" | "ro" | "ar")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tagged(tag: &str) -> Language {
        Language::from_tag(tag).unwrap()
    }

    #[test]
    fn reads_tags_as_pages_write_them() {
        assert_eq!(tagged(" DE-at"), Language::GERMAN);
        assert_eq!(tagged("zh_TW"), Language::CHINESE);
        assert_eq!(tagged("nb").tag(), "no");
        assert_eq!(tagged("pl"), Language::OTHER);
        assert_eq!(Language::from_tag(""), None);
        assert_eq!(Language::from_tag("{{locale}}"), None);
    }

    #[test]
    fn stems_by_language_and_script() {
        assert_eq!(Language::ENGLISH.stem("libraries"), "librari");
        assert_eq!(Language::GERMAN.stem("paketverwaltungen"), "paketverwalt");
        assert_eq!(
            tagged("fr").stem("bibliothèques"),
            tagged("fr").stem("bibliothèque")
        );
        assert_eq!(Language::CHINESE.stem("packages"), "packag");
        assert_eq!(Language::ENGLISH.stem("библиотеками"), "библиотек");
    }

    #[test]
    fn every_language_has_its_own_stop_words() {
        for language in Language::all().filter(|&language| language != Language::OTHER) {
            assert!(
                STOP_WORDS.values().any(|bits| bits >> language.0 & 1 == 1),
                "{language:?}"
            );
        }
        assert!(Language::GERMAN.is_stop_word(Word::new("war")));
        assert!(!Language::ENGLISH.is_stop_word(Word::new("war")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn words_start_with_the_opening_of_their_stem(
            word in "[a-z]{1,7}(|s|ies|ied|ing|ed|y|ly|ily|bility|bilities|ational|ization|ancy|iveness|ungen|isse)(|s|ly|ing)|skies|dying|idly"
        ) {
            for language in [Language::ENGLISH, Language::GERMAN] {
                let stem = language.stem(&word);
                prop_assert!(!language.keeps_opening(&word) || word.starts_with(Language::stem_opening(&stem)), "{stem}");
            }
        }

        #[test]
        fn no_stemmer_panics(text in "[a-zäéıüşçőа-яα-ωء-يஂ-்\u{301}]{1,12}") {
            for word in fold_words(&text, |_| None) {
                for language in Language::all() {
                    prop_assert!(language.stem(&word).len() <= word.len() + 8);
                }
            }
        }
    }
}
