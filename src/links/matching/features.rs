//! What a page or a resource is like, in at most a kilobyte.

use oxrdf::{NamedOrBlankNodeRef, TermRef, Triple};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::text::{Tokenizer, Word, mix};

/// No vector holds more features.
pub const MAX_FEATURES: usize = 256;
/// The low bits of a feature hold its weight, in steps of the square root of two.
const WEIGHT_BITS: u32 = 4;
const WEIGHT_MASK: u32 = (1 << WEIGHT_BITS) - 1;
const LEVEL_OF_ONE: f32 = 10.0;
/// A builder that holds so many features drops those that could not be kept anyway.
const MAX_PENDING_FEATURES: usize = 16 * MAX_FEATURES;
/// A value up to this length is taken for a name.
const MAX_SPELT_BYTES: usize = 40;
const TITLE_WEIGHT: f32 = 4.0;
const NAME_WEIGHT: f32 = 2.0;
/// A value as a whole, and its spelling, each count this much beside its words.
const ASPECT_WEIGHT: f32 = 0.7;
/// The words of a long value count up to this many times as much as those of a short one.
const MAX_TEXT_WEIGHT: f32 = 2.0;

/// A weighted sample of hashed features. Two samples keep the same features where they can, so
/// they compare much as the full sets would. The hashes are the same on every machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features(Box<[u32]>);

impl Features {
    /// The features of a page: the words and word pairs of its text, its title and its name.
    pub fn of_page(url: &str, title: &str, text: &str) -> Self {
        let mut builder = Builder::default();
        let mut previous = 0;
        each_word(text, |word| {
            builder.add(word, 1.0);
            builder.add(mix(previous, word), 1.0);
            previous = word;
        });
        each_word(title, |word| builder.add(mix(word, 1), TITLE_WEIGHT));
        each_word(last_name(url), |word| {
            builder.add(mix(word, 1), NAME_WEIGHT)
        });
        builder.finish(MAX_FEATURES)
    }

    /// The features of a resource in a document: its values and links, and more weakly the values
    /// of the nodes that it points to.
    pub fn of_resource(iri: &str, triples: &[Triple]) -> Self {
        let resource = NamedOrBlankNodeRef::from(oxrdf::NamedNodeRef::new_unchecked(iri));
        let own = triples
            .iter()
            .filter(|triple| triple.subject.as_ref() == resource);
        let neighbours: foldhash::HashSet<_> = own.map(|triple| triple.object.as_ref()).collect();
        let mut builder = Builder::default();
        builder.add_name(iri);
        for triple in triples.iter().map(Triple::as_ref) {
            let weight = match triple.subject {
                subject if subject == resource => 1.0,
                subject if neighbours.contains(&TermRef::from(subject)) => 0.7,
                NamedOrBlankNodeRef::NamedNode(other) if triple.object == resource.into() => {
                    builder.add(xxh3_64(other.as_str().as_bytes()), 0.7);
                    continue;
                }
                _ => continue,
            };
            match triple.object {
                TermRef::Literal(value) => builder.add_value(value.value(), weight),
                TermRef::NamedNode(other) if triple.object != resource.into() => {
                    builder.add(xxh3_64(other.as_str().as_bytes()), weight * 0.7);
                }
                _ => {}
            }
        }
        builder.finish(MAX_FEATURES)
    }

    /// Whether there is nothing to go by.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each feature's key and weight, in the order of the keys.
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (u32, f32)> + '_ {
        self.0
            .iter()
            .map(|&feature| (feature >> WEIGHT_BITS, weight_of(feature)))
    }
}

fn weight_of(feature: u32) -> f32 {
    let level = feature & WEIGHT_MASK;
    let half_step = if level % 2 == 1 {
        std::f32::consts::SQRT_2
    } else {
        1.0
    };
    (1 << (level / 2)) as f32 * half_step / 32.0
}

/// Gathers features.
#[derive(Default)]
pub struct Builder {
    features: Vec<u32>,
    words: Vec<u64>,
}

impl Builder {
    /// Adds a well-mixed hash with a weight, which is 1 for an ordinary feature.
    pub fn add(&mut self, hash: u64, weight: f32) {
        let level = ((2.0 * weight.log2() + LEVEL_OF_ONE + 0.5) as u32).min(WEIGHT_MASK);
        self.features
            .push((hash >> 32) as u32 & !WEIGHT_MASK | level);
        if self.features.len() >= MAX_PENDING_FEATURES {
            self.keep(MAX_FEATURES);
        }
    }

    /// Adds a literal, whole and word by word. Its property is left out, since that may change.
    pub fn add_value(&mut self, text: &str, weight: f32) {
        let mut words = std::mem::take(&mut self.words);
        each_word(text, |word| words.push(word));
        let count = words.len() as f32;
        // A sum, so that "Austen, Jane" is "Jane Austen".
        let whole = words
            .iter()
            .fold(0, |sum: u64, &word| sum.wrapping_add(word));
        if !words.is_empty() {
            self.add(mix(whole, 2), weight * ASPECT_WEIGHT);
        }
        let share = count.powf(0.2).min(MAX_TEXT_WEIGHT) / count.sqrt();
        for word in words.drain(..) {
            self.add(word, weight * share);
        }
        self.words = words;
        if text.len() <= MAX_SPELT_BYTES && text.contains(char::is_alphabetic) {
            self.add_spelling(text, weight * ASPECT_WEIGHT);
        }
    }

    /// Runs of three letters, which outlast a typing error or another way of dividing words.
    fn add_spelling(&mut self, text: &str, weight: f32) {
        let letters = || text.chars().filter(|letter| letter.is_alphanumeric());
        let share = (letters().count() as f32 - 2.0).sqrt().recip();
        let mut run = 0_u64;
        for (letter, at) in letters().zip(0..) {
            run = run << 21 | u64::from(letter.to_ascii_lowercase());
            if at >= 2 {
                self.add(mix(run << 1, 4), weight * share);
            }
        }
    }

    /// Adds the end of an IRI, which often survives a move.
    pub fn add_name(&mut self, iri: &str) {
        self.add(mix(xxh3_64(last_name(iri).as_bytes()), 3), 0.7);
    }

    /// A sample of at most `limit` features. The builder is left empty.
    pub fn finish(&mut self, limit: usize) -> Features {
        self.keep(limit.min(MAX_FEATURES));
        self.features.sort_unstable();
        Features(self.features.drain(..).collect())
    }

    /// Priority sampling: a feature's key is its lot, and its weight shortens the odds.
    fn keep(&mut self, limit: usize) {
        self.features.sort_unstable_by(|one, other| other.cmp(one));
        self.features
            .dedup_by_key(|feature| *feature >> WEIGHT_BITS);
        if self.features.len() > limit {
            let lot = |&feature: &u32| (feature as f32 / weight_of(feature).powi(2)).to_bits();
            self.features.select_nth_unstable_by_key(limit, lot);
            self.features.truncate(limit);
        }
    }
}

fn last_name(iri: &str) -> &str {
    let mut parts = iri.rsplit(['/', '#', ':']);
    parts.find(|part| !part.is_empty()).unwrap_or_default()
}

fn each_word(text: &str, each: impl FnMut(u64)) {
    struct Hashes<F>(F);
    impl<F: FnMut(u64)> crate::text::Words for Hashes<F> {
        fn word(&mut self, word: Word<'_>) {
            (self.0)(mix(word.hash(), 0));
        }
    }
    let (mut tokenizer, mut hashes) = (Tokenizer::default(), Hashes(each));
    tokenizer.feed(text, &mut hashes);
    tokenizer.flush(&mut hashes);
}
