//! How text becomes a vector, for examples and crawled pages alike.
//!
//! A term's coordinate is its [`Rarity`] times the square root of its mentions, each weighted by
//! its zone and its place. The squared length is then a plain sum over the words, so a page needs no table of the
//! words that are not in the topic.

use crate::lexicon;
use crate::page::Zone;
use crate::text::{Language, Word, without_accents};

/// Words this frequent tell nothing.
const EMPTY_ZIPF: f32 = 6.5;
/// Words this rare tell twice as much as a typical one, and rarer ones no more.
const RAREST_ZIPF: f32 = 3.0;
/// A text says what it is about at its start. The emphasis on that has halved after this many words.
const HALF_EMPHASIS_WORDS: f32 = 60.0;
/// What is left for a word far into a text.
const LEAST_EMPHASIS: f32 = 0.04;

/// How much a word tells about a text, from how seldom the language at large uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rarity(pub(super) u8);

impl Rarity {
    /// Of stop words, numbers and lone letters.
    pub const NONE: Rarity = Rarity(0);
    /// Of a typical content word.
    pub const TYPICAL: Rarity = Rarity(100);
    /// The least that a concept has, however common its label.
    pub(super) const SLIGHT: Rarity = Rarity(40);

    /// 1 for a typical content word, and at most 2.
    #[inline]
    pub fn value(self) -> f32 {
        f32::from(self.0) * 0.01
    }

    fn from_zipf(zipf: f32) -> Self {
        let share = (EMPTY_ZIPF - zipf) / (EMPTY_ZIPF - RAREST_ZIPF);
        Rarity((200.0 * share.clamp(0.02, 1.0)) as u8)
    }
}

/// What the built-in lexicon knows of a word in a text in `language`.
pub fn look_up(word: Word<'_>, language: Language) -> (Rarity, Option<lexicon::Word>) {
    let text = word.text();
    if text.len() == 1
        || text.starts_with(|first: char| first.is_ascii_digit())
        || language.is_stop_word(word)
    {
        return (Rarity::NONE, None);
    }
    let language = language.for_word(text);
    let list = match language {
        Language::GERMAN => lexicon::Language::German,
        Language::ENGLISH | Language::CHINESE => lexicon::Language::English,
        // Its words would find false friends in the lists.
        _ => return (Rarity::TYPICAL, None),
    };
    let folded = without_accents(text);
    let listed = lexicon::lookup(&folded, list);
    let rarity = match language {
        // Most lone characters are scraps of a word that the list lacks.
        Language::CHINESE if text.chars().nth(1).is_none() => listed
            .map_or(Rarity::TYPICAL, |word| {
                Rarity::from_zipf(word.zipf()).min(Rarity::TYPICAL)
            }),
        _ => Rarity::from_zipf(listed.map_or(lexicon::UNKNOWN_ZIPF, lexicon::Word::zipf)),
    };
    // An unlisted compound is rare, but means much the same as its parts.
    let part = || lexicon::compound_part(&folded);
    (
        rarity,
        listed.or_else(|| (language == Language::GERMAN).then(part)?),
    )
}

/// The length of the longest listed word that a run of Chinese characters starts with.
pub fn han_word_bytes(run: &str) -> Option<usize> {
    lexicon::longest_han(run).map(|(bytes, _)| bytes)
}

/// The share of a mention that a word counts for after so many others.
#[inline]
pub fn emphasis(words_before: u32) -> f32 {
    LEAST_EMPHASIS
        + (1.0 - LEAST_EMPHASIS) * HALF_EMPHASIS_WORDS / (HALF_EMPHASIS_WORDS + words_before as f32)
}

/// For how many mentions a word counts in each zone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneWeights {
    /// In the title.
    pub title: f32,
    /// In a heading.
    pub heading: f32,
    /// In the main text.
    pub body: f32,
}

impl ZoneWeights {
    /// The weights with which thresholds are calibrated.
    pub const DEFAULT: Self = Self {
        title: 4.0,
        heading: 3.0,
        body: 1.0,
    };

    /// The weight of `zone`. Navigation is not the page's text.
    pub fn of(&self, zone: Zone) -> f32 {
        match zone {
            Zone::Title => self.title,
            Zone::Heading => self.heading,
            Zone::Body => self.body,
            Zone::Navigation => 0.0,
        }
    }
}
