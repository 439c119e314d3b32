//! The topic's vector: each concept's own weight, or the credit that it gets from others.

use super::compiled::Link;
use super::{Compiled, ConceptId};

/// Credit travels at least this many links. A cycle settles sooner, since credit never grows.
const MAX_ROUNDS: usize = 24;
/// The cosine of a page on which one in 240 content words is the topic's only concept.
const LONE_CONCEPT_THRESHOLD: f32 = 0.065;
/// A page counts as having at least this many typical content words, so that a few cannot decide.
pub(super) const LEAST_PAGE_WORDS: f32 = 50.0;
/// The same under [`LONE_CONCEPT_THRESHOLD`], which one mention then cannot reach.
const LEAST_PAGE_WORDS_UNCALIBRATED: f32 = 250.0;
/// Up to this many concepts, a page about any one of them is relevant. Beyond, pages meet some by
/// chance, and more is asked of them.
const FEW_CONCEPTS: f32 = 2.0;

/// The share of a concept's weight that its neighbours get, unless their own is greater.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Credit {
    /// For a narrower concept, and so on down.
    pub narrower: f32,
    /// For a concept directly above.
    pub broader: f32,
    /// For a related concept, and so on if the relation is transitive.
    pub related: f32,
}

impl Credit {
    /// What holds unless the user says otherwise.
    pub const DEFAULT: Self = Self {
        narrower: 0.5,
        broader: 0.25,
        related: 0.2,
    };
}

/// A vector of unit length with a coordinate for each concept, at two bytes each.
pub struct Weights {
    levels: Vec<i16>,
    scale: f32,
    threshold: f32,
    least_page_words: f32,
}

impl Weights {
    /// Spreads credit through the hierarchy and the relations. A negative weight stays as it is.
    pub fn new(topic: &Compiled, credit: Credit) -> Self {
        let concepts = || (0..topic.concept_count() as u32).map(ConceptId);
        let heaviest = concepts()
            .map(|id| topic.weight(id).abs())
            .fold(f32::MIN_POSITIVE, f32::max);
        let own = |id| topic.weight(id) / heaviest * f32::from(i16::MAX);
        let mut weights = Self {
            levels: concepts().map(|id| own(id) as i16).collect(),
            scale: 0.0,
            threshold: 0.0,
            least_page_words: topic
                .threshold()
                .map_or(LEAST_PAGE_WORDS_UNCALIBRATED, |_| LEAST_PAGE_WORDS),
        };
        weights.settle(topic, credit);
        for (first, link, second) in topic.links() {
            // These give only of their own weight, so that credit goes one step and no further.
            let (forward, backward) = match link {
                Link::Broader => (credit.broader, 0.0),
                Link::Related { .. } => (credit.related, 0.0),
                Link::Mutual { .. } => (credit.related, credit.related),
                Link::Same => continue,
            };
            weights.raise(second, own(first) * forward);
            weights.raise(first, own(second) * backward);
        }
        weights.settle(
            topic,
            Credit {
                narrower: 0.0,
                broader: 0.0,
                related: 0.0,
            },
        );
        let squares: f64 = weights
            .levels
            .iter()
            .map(|&level| f64::from(level).powi(2))
            .sum();
        weights.scale = 1.0 / squares.sqrt().max(1.0) as f32;
        weights.threshold = topic
            .threshold()
            .unwrap_or_else(|| weights.uncalibrated_threshold(topic));
        weights
    }

    /// The concept's coordinate.
    #[inline]
    pub fn of(&self, concept: ConceptId) -> f32 {
        self.level(concept) * self.scale
    }

    /// The concept's weight where the heaviest has 1.
    pub fn relative(&self, concept: ConceptId) -> f32 {
        self.level(concept) / f32::from(i16::MAX)
    }

    /// The least score of a relevant page: the calibrated one, or else one derived from the weights.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// The length of a page's vector, from the sum of its squared coordinates.
    pub fn page_length(&self, squares: f32) -> f32 {
        squares.max(self.least_page_words).sqrt()
    }

    /// Follows the links that chain until nothing changes.
    fn settle(&mut self, topic: &Compiled, credit: Credit) {
        for _ in 0..MAX_ROUNDS {
            let mut changed = false;
            for (first, link, second) in topic.links() {
                let (forward, backward) = match link {
                    Link::Broader => (0.0, credit.narrower),
                    Link::Same => (1.0, 1.0),
                    Link::Related { transitive: true } => (credit.related, 0.0),
                    Link::Mutual { transitive: true } => (credit.related, credit.related),
                    Link::Related { .. } | Link::Mutual { .. } => continue,
                };
                changed |= self.raise(second, self.level(first) * forward);
                changed |= self.raise(first, self.level(second) * backward);
            }
            if !changed {
                return;
            }
        }
    }

    fn level(&self, concept: ConceptId) -> f32 {
        self.levels
            .get(concept.index())
            .copied()
            .map_or(0.0, f32::from)
    }

    fn raise(&mut self, concept: ConceptId, to: f32) -> bool {
        let level = self.levels.get_mut(concept.index());
        level
            .filter(|level| (0..to as i16).contains(level))
            .map(|level| *level = to as i16)
            .is_some()
    }

    /// Scales [`LONE_CONCEPT_THRESHOLD`] to what a mention of the topic's average concept adds.
    fn uncalibrated_threshold(&self, topic: &Compiled) -> f32 {
        let concepts = (0..topic.concept_count() as u32).map(ConceptId);
        let (mut count, mut squares) = (0.0_f32, 0.0);
        for id in concepts.filter(|&id| topic.weight(id) > 0.0) {
            count += 1.0;
            squares += (self.of(id) * topic.rarity(id).value()).powi(2);
        }
        if count == 0.0 {
            return LONE_CONCEPT_THRESHOLD;
        }
        LONE_CONCEPT_THRESHOLD
            * (squares / count).sqrt()
            * libm::cbrtf((count / FEW_CONCEPTS).max(1.0))
    }
}
