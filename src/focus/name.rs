//! What a page is called, by its links, its URL or its title.

use serde::{Deserialize, Serialize};

use super::score::Topic;
use crate::lexicon::{self, Probe, Vector};
use crate::ontology::{ConceptId, Matcher, Mentions, Rarity, Sense};
use crate::page::Zone;
use crate::text::{Language, Passage, Word, without_accents};

const NAME_WORDS: usize = 6;
/// Further words of an anchor or title are not read.
const READ_WORDS: usize = 16;
const TITLE_BYTES: usize = 160;
const PHRASE_WORDS: usize = 3;
const NO_WORD: u32 = (1 << lexicon::Word::ID_BITS) - 1;
/// Stands alone for a name whose words are all missing from the lexicon.
const UNLISTED: u32 = NO_WORD - 1;
/// Set beside a phrase's id. It counts as two words.
const IS_PHRASE: u32 = 1 << lexicon::Word::ID_BITS;

/// A meaning of unit length. It is held as its words, which is both smaller and more exact than
/// quantising their sum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Name {
    words: [u32; NAME_WORDS],
    scale: f32,
}

impl Default for Name {
    fn default() -> Self {
        Self {
            words: [NO_WORD; NAME_WORDS],
            scale: 0.0,
        }
    }
}

impl Name {
    /// How many bits [`Name::brief`] uses.
    pub const BRIEF_BITS: u32 = 2 * lexicon::Word::ID_BITS;

    /// The name, and its meaning.
    fn new(words: impl Iterator<Item = u32>) -> (Self, Vector) {
        let mut name = Self {
            scale: 1.0,
            ..Self::default()
        };
        name.words
            .iter_mut()
            .zip(words)
            .for_each(|(slot, word)| *slot = word);
        let mut meaning = Vector::default();
        name.add_to(&mut meaning, 1.0);
        name.scale = if name.is_unknown() {
            0.0
        } else {
            meaning.length().max(0.1).recip()
        };
        meaning.scale(name.scale);
        (name, meaning)
    }

    /// Whether it has no meaning, for want of words or of listed ones.
    pub fn is_unknown(&self) -> bool {
        self.words[0] == NO_WORD || self.is_unlisted()
    }

    /// Whether it has words, and all are too rare for the lexicon.
    pub fn is_unlisted(&self) -> bool {
        self.words[0] == UNLISTED
    }

    pub fn dot(&self, direction: &Probe) -> f32 {
        self.weighted_words()
            .map(|(word, weight)| weight * word.dot(direction))
            .sum()
    }

    pub fn add_to(&self, sum: &mut Vector, share: f32) {
        self.weighted_words()
            .for_each(|(word, weight)| word.add_to(sum, share * weight));
    }

    /// The first two words.
    pub fn brief(&self) -> u64 {
        u64::from(self.words[0] & NO_WORD)
            | u64::from(self.words[1] & NO_WORD) << lexicon::Word::ID_BITS
    }

    pub fn from_brief(brief: u64) -> Self {
        let words = [brief, brief >> lexicon::Word::ID_BITS].map(|word| word as u32 & NO_WORD);
        Self::new(words.into_iter()).0
    }

    fn weighted_words(&self) -> impl Iterator<Item = (lexicon::Word, f32)> {
        self.words.iter().map_while(|&word| {
            let weight = if word & IS_PHRASE == 0 {
                self.scale
            } else {
                2.0 * self.scale
            };
            Some((lexicon::Word::from_id(word & NO_WORD)?, weight))
        })
    }
}

/// Collects the words of the few short texts that name one page.
#[derive(Default)]
pub(super) struct Naming<'a> {
    topic: Option<&'a Topic>,
    /// The current text's words, with a space after each.
    text: heapless::String<160>,
    /// Where each starts, and its place in the lexicon.
    read: heapless::Vec<(usize, Option<lexicon::Word>), READ_WORDS>,
    words: heapless::Vec<u32, NAME_WORDS>,
    /// A hash of each distinct content word, listed or not.
    pub keys: heapless::Vec<u32, READ_WORDS>,
    /// The heaviest of the topic's concepts that the texts mention, where the heaviest of all is 1.
    pub concept: f32,
}

impl<'a> Naming<'a> {
    pub fn new(topic: &'a Topic) -> Self {
        Self {
            topic: Some(topic),
            ..Self::default()
        }
    }

    pub fn read(&mut self, text: &str, language: Language, matcher: &mut Matcher) {
        let topic = self.topic.map(|topic| &topic.compiled);
        matcher.read_in(topic, language).read_all(text, self);
        let mut at = 0;
        while let Some(&(_, word)) = self.read.get(at) {
            let (id, length) = match self.phrase_at(at) {
                Some((phrase, length)) => (Some(phrase.id() | IS_PHRASE), length),
                None => (word.map(lexicon::Word::id), 1),
            };
            if let Some(id) = id.filter(|id| !self.words.contains(id)) {
                let _cut_when_full = self.words.push(id);
            }
            at += length;
        }
        self.text.clear();
        self.read.clear();
    }

    /// The name, and its meaning.
    pub fn finish(&self) -> (Name, Vector) {
        let is_unlisted = self.words.is_empty() && !self.keys.is_empty();
        Name::new(
            self.words
                .iter()
                .copied()
                .chain(is_unlisted.then_some(UNLISTED)),
        )
    }

    /// The longest listed phrase that starts at a word, and its number of words.
    fn phrase_at(&self, at: usize) -> Option<(lexicon::Word, usize)> {
        (2..=PHRASE_WORDS.min(self.read.len() - at))
            .rev()
            .find_map(|length| {
                let end = self
                    .read
                    .get(at + length)
                    .map_or(self.text.len(), |&(start, _)| start);
                Some((
                    lexicon::phrase(self.text[self.read[at].0..end].trim_end())?,
                    length,
                ))
            })
    }

    fn word(&mut self, word: Word<'_>, sense: Sense) {
        let (start, text) = (self.text.len(), without_accents(word.text()));
        if self.read.is_full() || self.text.push_str(&text).is_err() {
            return;
        }
        let listed = self.topic.and_then(|topic| topic.gist.heed(sense.listed()));
        let _cut_when_full = (self.text.push(' '), self.read.push((start, listed)));
        let key = word.hash() as u32;
        if sense.rarity() != Rarity::NONE && !self.keys.contains(&key) {
            let _cut_when_full = self.keys.push(key);
        }
    }
}

impl Mentions for Naming<'_> {
    fn words(&mut self, passage: Passage<'_>, senses: &[Sense]) {
        for (at, &sense) in senses.iter().enumerate().take(READ_WORDS) {
            passage.with_word(at, |word| self.word(word, sense));
        }
    }

    fn concept(&mut self, concept: ConceptId, _: usize) {
        if let Some(topic) = self.topic {
            self.concept = self.concept.max(topic.weights.relative(concept));
        }
    }
}

/// A page's title and its first heading.
#[derive(Default)]
pub(super) struct Heading {
    title: heapless::String<TITLE_BYTES>,
    first: heapless::String<TITLE_BYTES>,
    is_complete: bool,
}

impl Heading {
    pub fn text(&mut self, text: &str, zone: Zone) {
        let kept = match zone {
            Zone::Title => &mut self.title,
            Zone::Heading if !self.is_complete => &mut self.first,
            _ => return,
        };
        let _fits = kept.push_str(&text[..text.floor_char_boundary(TITLE_BYTES - kept.len())]);
    }

    pub fn block_end(&mut self) {
        self.is_complete = self.is_complete || !self.first.trim().is_empty();
    }

    /// The title, without the site's name if the heading shows which part that is.
    pub fn name(&self) -> &str {
        let first = self
            .first
            .trim_matches(|letter: char| !letter.is_alphanumeric());
        let is_in_title = !first.is_empty() && self.title.contains(first);
        if is_in_title || self.title.is_empty() {
            first
        } else {
            &self.title
        }
    }
}
