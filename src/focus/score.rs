//! A page's cosine to the topic, kept up to date as its words arrive.

use foldhash::fast::FixedState;

use super::Tuning;
use super::background::Slots;
use crate::lexicon::{Probe, Vector};
use crate::ontology::{Compiled, ConceptId, Rarity, TopicGist, Weights, blend};
use crate::text::mix;

/// Further concepts on one page add to its length but not to its fit. This many fill a hash table
/// of 4,096 slots.
const MAX_PAGE_CONCEPTS: usize = 3584;
/// How many concepts a verdict names.
pub(super) const NAMED_CONCEPTS: usize = 6;

/// An ontology, ready for scoring.
pub(super) struct Topic {
    pub compiled: Compiled,
    pub weights: Weights,
    pub gist: TopicGist,
    /// The direction of the gist, for comparing with single words.
    pub probe: Probe,
    /// The share of the score that comes from the gist.
    pub gist_weight: f32,
    pub threshold: f32,
    /// The length of the weights in each slot.
    pub slots: Slots,
    /// Differs between topics.
    pub stamp: u32,
    exclusion_strength: f32,
}

impl Topic {
    pub fn new(compiled: Compiled, tuning: &Tuning) -> Self {
        let weights = Weights::new(&compiled, tuning.credit());
        let gist = TopicGist::of(&compiled);
        // A topic with no examples is about the very words that the user gave. Its gist only
        // guides the choice of links.
        let gist_weight = compiled
            .threshold()
            .map_or(0.0, |_| tuning.meaning_weight * gist.coverage);
        let threshold = tuning.threshold.unwrap_or(weights.threshold());
        let (mut slots, mut stamp) = (Slots::default(), 0);
        for concept in (0..compiled.concept_count() as u32).map(ConceptId) {
            *slots.of(concept) += weights.of(concept).powi(2);
            stamp = mix(stamp, compiled.weight(concept).to_bits().into());
        }
        slots
            .values()
            .iter_mut()
            .for_each(|squares| *squares = squares.sqrt());
        Self {
            compiled,
            weights,
            probe: Probe::of(&gist.direction),
            gist,
            gist_weight,
            slots,
            stamp: stamp as u32,
            threshold,
            exclusion_strength: tuning.exclusion_strength,
        }
    }

    /// What a concept's first mention adds to the dot product.
    pub fn pull(&self, concept: ConceptId) -> f32 {
        self.weights.of(concept) * self.compiled.rarity(concept).value()
    }

    /// The share of a concept's part in the score that is left, given what excludes it.
    fn left_after_exclusion(&self, mentions: f32, against: f32) -> f32 {
        1.0 / (1.0 + (self.exclusion_strength * against / mentions).powi(2))
    }
}

/// How a page lies to the topic.
#[derive(Default)]
pub(super) struct Fit {
    /// The cosine of the concepts.
    pub concepts: f32,
    /// The cosine of the gists.
    pub gist: f32,
    /// The share of the score that exclusions leave.
    pub left: f32,
    /// The concepts that add most, each with its share.
    pub best: heapless::Vec<(ConceptId, f32), NAMED_CONCEPTS>,
}

impl Fit {
    pub fn score(&self, topic: &Topic) -> f32 {
        (blend(self.concepts.max(0.0), self.gist, topic.gist_weight) * self.left).min(1.0)
    }
}

/// The running dot product and length of one page's vector.
pub(super) struct Tally {
    /// Hashed the same in every run, so that sums are too.
    mentions: std::collections::HashMap<ConceptId, f32, FixedState>,
    product: f64,
    squares: f64,
}

impl Tally {
    pub fn new() -> Self {
        let mentions = std::collections::HashMap::with_capacity_and_hasher(
            MAX_PAGE_CONCEPTS,
            FixedState::default(),
        );
        Self {
            mentions,
            product: 0.0,
            squares: 0.0,
        }
    }

    pub fn clear(&mut self) {
        self.mentions.clear();
        (self.product, self.squares) = (0.0, 0.0);
    }

    /// What `weight` mentions of a word add to the square of a page's length.
    #[inline]
    pub fn square(rarity: Rarity, weight: f32) -> f64 {
        f64::from(weight * rarity.value().powi(2))
    }

    /// Counts words that name no concept, by the sum of their [squares](Self::square).
    pub fn add_squares(&mut self, squares: f64) {
        self.squares += squares;
    }

    /// Counts `weight` mentions of a concept.
    pub fn add_concept(&mut self, topic: &Topic, concept: ConceptId, weight: f32) {
        let rarity = topic.compiled.rarity(concept);
        self.squares += Self::square(rarity, weight);
        let mentions = if self.mentions.len() < MAX_PAGE_CONCEPTS {
            Some(self.mentions.entry(concept).or_default())
        } else {
            self.mentions.get_mut(&concept)
        };
        if let Some(mentions) = mentions {
            let growth = (*mentions + weight).sqrt() - mentions.sqrt();
            *mentions += weight;
            self.product += f64::from(topic.weights.of(concept) * rarity.value() * growth);
        }
    }

    /// The score if the page ended here, before any exclusions. `gist`: the cosine of the gists.
    pub fn score_so_far(&self, topic: &Topic, gist: f32) -> f32 {
        let concepts = self.product as f32 / topic.weights.page_length(self.squares as f32);
        blend(concepts.max(0.0), gist, topic.gist_weight)
    }

    /// Compares the page with the topic, and writes its vector to `slots`. Nothing may be added
    /// afterwards.
    pub fn finish(&mut self, topic: &Topic, gist: &Vector, slots: &mut Slots) -> Fit {
        let left = self.apply_exclusions(topic);
        let length = topic.weights.page_length(self.squares as f32);
        let mut best = heapless::Vec::<(ConceptId, f32), NAMED_CONCEPTS>::new();
        let mut in_favour = 0.0;
        for (&concept, mentions) in &self.mentions {
            let part = topic.pull(concept) * mentions.sqrt();
            in_favour += part.max(0.0);
            *slots.of(concept) += part / length;
            let place = best.partition_point(|&(other, more)| (more, concept) > (part, other));
            if part > 0.0 && place < NAMED_CONCEPTS {
                best.truncate(NAMED_CONCEPTS - 1);
                let _has_room = best.insert(place, (concept, part));
            }
        }
        best.iter_mut().for_each(|(_, part)| *part /= in_favour);
        slots.divide(&topic.slots);
        Fit {
            concepts: self.product as f32 / length,
            gist: gist.dot(&topic.gist.direction),
            left,
            best,
        }
    }

    /// Takes from each excluded concept, and returns the share of the whole score that is left.
    fn apply_exclusions(&mut self, topic: &Topic) -> f32 {
        let mut against_topic = 0.0;
        for (concept, by) in topic.compiled.exclusions() {
            let Some(&against) = self.mentions.get(&by) else {
                continue;
            };
            let Some(concept) = concept else {
                against_topic += against;
                continue;
            };
            if let Some(mentions) = self
                .mentions
                .get_mut(&concept)
                .filter(|mentions| **mentions > 0.0)
            {
                let left = topic.left_after_exclusion(*mentions, against);
                self.product -= f64::from(topic.pull(concept) * mentions.sqrt() * (1.0 - left));
                *mentions *= left * left;
            }
        }
        if against_topic == 0.0 {
            return 1.0;
        }
        let favoured = self
            .mentions
            .iter()
            .filter(|&(&concept, _)| topic.weights.of(concept) > 0.0);
        let most = favoured.map(|(_, &mentions)| mentions).fold(1.0, f32::max);
        topic.left_after_exclusion(most, against_topic)
    }
}
