//! What a text or a topic is about, as a vector in the lexicon's space.
//!
//! Concepts match only the words that the topic has. A gist also matches words that mean something
//! similar.

use super::general::{han_word_bytes, look_up};
use super::{Compiled, ConceptId, Rarity};
use crate::lexicon::{self, Vector};
use crate::text::{Language, Word, fold_words, without_accents};

/// The share of the score that comes from the gist, unless the user says otherwise.
pub const GIST_WEIGHT: f32 = 0.3;
/// A text's gist is taken from this many content words. More cost time and add nothing.
const OPENING_WORDS: usize = 300;
/// The content word that counts half as much as the first.
const HALF_WEIGHT_WORDS: f32 = 50.0;
/// Beyond this rarity a word is no more telling, and its vector is less reliable.
const TELLING_RARITY: f32 = 1.3;
/// A shorter sum is not scaled up to unit length, so that a few words cannot decide.
const LEAST_LENGTH: f32 = 4.0;
/// A language with less of the topic's weight than this is there by chance.
const LEAST_LANGUAGE_SHARE: f32 = 0.08;
/// A larger ontology is sampled.
const MOST_CONCEPTS: usize = 2000;
/// Weights grow with the square root of mentions, and a gist with mentions themselves.
const CONCEPT_POWER: f32 = 1.7;

/// Sums up the opening of a text.
#[derive(Default)]
pub struct Gist {
    words: heapless::Vec<(lexicon::Word, f32), OPENING_WORDS>,
    /// The sum of so many of the words.
    sum: (Vector, usize),
}

impl Gist {
    /// Whether further words make no difference.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.words.is_full()
    }

    /// Takes the next word, which counts for `mentions` in its zone.
    #[inline]
    pub fn add(&mut self, word: Option<lexicon::Word>, rarity: Rarity, mentions: f32) {
        if !self.is_complete()
            && let Some(word) = word
        {
            let fading = HALF_WEIGHT_WORDS / (HALF_WEIGHT_WORDS + self.words.len() as f32);
            let weight = rarity.value().min(TELLING_RARITY) * mentions.sqrt() * fading;
            let _has_room = self.words.push((word, weight));
        }
    }

    /// From 0 to 1: how many of the words that it can take it has.
    pub fn fullness(&self) -> f32 {
        self.words.len() as f32 / OPENING_WORDS as f32
    }

    /// The gist so far: a vector of length 1, or less for a very short text.
    pub fn vector(&mut self) -> Vector {
        let (sum, summed) = &mut self.sum;
        lexicon::add_all(&self.words[*summed..], sum);
        *summed = self.words.len();
        let mut vector = sum.clone();
        vector.scale(sum.length().max(LEAST_LENGTH).recip());
        vector
    }
}

/// The gist of a topic. It follows from the concepts' names and weights, and so from any edit to them.
pub struct TopicGist {
    /// Of length 1, or zero if the lexicon knows none of the names.
    pub direction: Vector,
    /// From 0 to 1: how far the lexicon knows the names.
    pub coverage: f32,
    /// The lexicon's lists that the topic draws on.
    lists: [bool; lexicon::LISTS],
}

impl TopicGist {
    /// The gist of a compiled ontology.
    pub fn of(topic: &Compiled) -> Self {
        let all = (0..topic.concept_count() as u32).map(ConceptId);
        let weighted = all.filter(|&id| topic.weight(id) != 0.0);
        let stride = weighted.clone().count().div_ceil(MOST_CONCEPTS).max(1);
        let names = weighted
            .step_by(stride)
            .map(|id| (topic.name(id), topic.weight(id)));
        Self::of_names(names, topic.language())
    }

    /// The gist of some names, each with its weight.
    pub fn of_names<'a>(names: impl Iterator<Item = (&'a str, f32)>, language: Language) -> Self {
        let (mut words, mut by_list, mut all) =
            (Vec::new(), [0.0; lexicon::LISTS], f32::MIN_POSITIVE);
        for (name, weight) in names {
            let weight = weight.signum() * libm::powf(weight.abs(), CONCEPT_POWER);
            let listed = listed_words(name, language);
            let share = weight / listed.len() as f32;
            for word in listed {
                words.push((word, share));
                by_list[word.list()] += share.max(0.0);
            }
            all += weight.max(0.0);
        }
        let mut lists = by_list.map(|weight| weight / all >= LEAST_LANGUAGE_SHARE);
        // English turns up in texts of every language.
        lists[0] = true;
        words.retain(|(word, _)| lists[word.list()]);
        let mut sum = Vector::default();
        lexicon::add_all(&words, &mut sum);
        let known: f32 = words.iter().map(|(_, weight)| weight.max(0.0)).sum();
        // Any topic has some names that no dictionary lists.
        Self {
            direction: sum.unit(),
            coverage: (2.0 * known / all).min(1.0),
            lists,
        }
    }

    /// Passes a word on if it is in one of the topic's languages. Stray words of the others would
    /// soon bring their whole tables into memory.
    #[inline]
    pub fn heed(&self, word: Option<lexicon::Word>) -> Option<lexicon::Word> {
        word.filter(|word| self.lists[word.list()])
    }
}

fn listed_words(name: &str, language: Language) -> Vec<lexicon::Word> {
    let words = fold_words(name, han_word_bytes);
    // A compiled topic does not say which language each name is in.
    let may_be_german = matches!(language, Language::ENGLISH | Language::CHINESE);
    let listed = |word: &String| {
        let german = || lexicon::lookup(&without_accents(word), lexicon::Language::German);
        let (rarity, listed) = look_up(Word::new(word), language);
        listed.or_else(|| (may_be_german && rarity != Rarity::NONE).then(german)?)
    };
    match lexicon::phrase(&words.join(" ")).filter(|_| words.len() > 1) {
        Some(phrase) => vec![phrase],
        None => words.iter().filter_map(listed).collect(),
    }
}

/// A score from the cosines of the concepts and of the gists. It is itself the cosine between
/// vectors that join the two, unless the gists are opposed.
pub fn blend(concepts: f32, gist: f32, gist_weight: f32) -> f32 {
    (1.0 - gist_weight) * concepts + gist_weight * gist.max(0.0)
}
