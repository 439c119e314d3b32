//! All that scoring needs to know of a word, packed so that very many can be remembered.

use super::compiled::{Index, MAX_CONCEPTS, stem_key};
use super::general::look_up;
use super::{ConceptId, Rarity};
use crate::lexicon;
use crate::text::{Hint, Language, Word, is_han};

const NOT_LISTED: u32 = (1 << lexicon::Word::ID_BITS) - 1;
const CONFIRMS_LANGUAGE: u32 = 1 << 20;
const DOUBTS_LANGUAGE: u32 = 1 << 21;
const IN_LABEL: u32 = 1 << 22;
const IS_CONCEPT: u32 = 1 << 23;
const _: () = assert!(NOT_LISTED < CONFIRMS_LANGUAGE);

/// What is known of any word. From the top: its rarity (8 bits), four flags, and its id in the lexicon.
#[derive(Clone, Copy, Default)]
pub struct Sense(u32);

impl Sense {
    pub(super) fn work_out(word: Word<'_>, language: Language, labelled: Labelled) -> Self {
        let (rarity, listed) = look_up(word, language);
        let hint = match Hint::of(word, language) {
            Hint::Silent => 0,
            Hint::Confirms => CONFIRMS_LANGUAGE,
            Hint::Doubts => DOUBTS_LANGUAGE,
        };
        let labels = (u32::from(labelled.is_in_any()) * IN_LABEL)
            | (u32::from(labelled.concept().is_some()) * IS_CONCEPT);
        let id = listed.map_or(NOT_LISTED, lexicon::Word::id);
        Self(u32::from(rarity.0) << 24 | hint | labels | id)
    }

    /// How much the word tells about a text, whatever the topic.
    #[inline]
    pub fn rarity(self) -> Rarity {
        Rarity((self.0 >> 24) as u8)
    }

    /// The same, or nothing for a word that names a concept and so counts as that.
    #[inline]
    pub fn rarity_unless_concept(self) -> Rarity {
        Rarity(self.rarity().0 * u8::from(self.0 & IS_CONCEPT == 0))
    }

    /// The lexicon's entry for a content word.
    #[inline]
    pub fn listed(self) -> Option<lexicon::Word> {
        lexicon::Word::from_id(self.0 & NOT_LISTED)
    }

    #[inline]
    pub(super) fn is_in_label(self) -> bool {
        self.0 & IN_LABEL != 0
    }

    #[inline]
    pub(super) fn confirms_language(self) -> bool {
        self.0 & CONFIRMS_LANGUAGE != 0
    }

    #[inline]
    pub(super) fn doubts_language(self) -> bool {
        self.0 & DOUBTS_LANGUAGE != 0
    }
}

const CONCEPT_MASK: u32 = MAX_CONCEPTS as u32;
const IN_PHRASE: u32 = 1 << 30;
const ENDS_PHRASE: u32 = 1 << 31;

/// What an ontology's labels say of a word.
#[derive(Clone, Copy, Default)]
pub(super) struct Labelled {
    pub stem_key: u32,
    /// Two flags, and the number of the concept that it names, plus one.
    packed: u32,
}

impl Labelled {
    pub fn work_out(word: Word<'_>, language: Language, index: Option<&Index<'_>>) -> Self {
        let text = word.text();
        let Some(index) = index.filter(|index| index.may_hold(text, language)) else {
            return Self::default();
        };
        let stem = language.stem(text);
        let entry = index.stem(&stem, language);
        let mut packed =
            (u32::from(entry.in_phrase) * IN_PHRASE) | (u32::from(entry.ends_phrase) * ENDS_PHRASE);
        // Chinese labels are found in the run. The label "WHO" must not match every "who".
        if let Some(ConceptId(id)) = entry.concept
            && id < CONCEPT_MASK
            && !text.starts_with(is_han)
            && !language.is_stop_word(word)
        {
            packed |= id + 1;
        }
        let stem_key = stem_key(&stem);
        Self { stem_key, packed }
    }

    pub fn is_in_any(self) -> bool {
        self.packed != 0
    }

    /// The concept that this word names on its own.
    pub fn concept(self) -> Option<ConceptId> {
        (self.packed & CONCEPT_MASK).checked_sub(1).map(ConceptId)
    }

    pub fn is_in_phrase(self) -> bool {
        self.packed & IN_PHRASE != 0
    }

    pub fn ends_phrase(self) -> bool {
        self.packed & ENDS_PHRASE != 0
    }
}
