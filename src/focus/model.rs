//! An online logistic model of a link's chance to lead to a find.
//!
//! Its log-odds are a sum of three parts: weighted features that mean the same on every topic, the
//! name's dot product with a direction in the lexicon's space, and the record of the link's traits.

use serde::{Deserialize, Serialize};

use super::background::Background;
use super::evidence::{SIGNS, Sign};
use super::results::Returns;
use super::score::Topic;
use super::traits::TraitRecord;
use super::{Evidence, Focus, Verdict};
use crate::lexicon::{Probe, Vector};

const FEATURES: usize = SIGNS + 8 + Returns::FEATURES;
/// The features' weights before anything is learned. They were fitted on crawls of an encyclopedia
/// and of software manuals together, then kept from counting against signs that are plainly good.
const PRIOR: [f32; FEATURES] = [
    0.4,  // Sign::Parent
    1.2,  // Sign::Context
    0.4,  // Sign::ContextConcepts
    0.8,  // Sign::Alone
    0.4,  // Sign::Main
    4.0,  // Sign::Sequel
    0.3,  // Sign::Near
    0.3,  // the best parent
    1.0,  // support from good parents
    -0.9, // poor parents
    0.3,  // a concept in the name
    3.0,  // a concept in the name or context, where the topic has no more to go by
    2.6,  // a name that the lexicon lacks
    0.4,  // the host's harvest rate
    -7.3, // a constant
    -0.3, // a search returned it
    2.0,  // the votes of searches
    3.5,  // the fit of its snippets
];
/// The log-odds of a name that lies exactly in the wanted direction.
const NAME_WEIGHT: f32 = 5.2;
/// The wanted direction is the examples' mean name, plus this much of the topic's gist...
const TOPIC_SHARE: f32 = 0.2;
/// ...less this much of the mean name of the pages that were not finds.
const MISS_SHARE: f32 = 0.4;
const FEATURE_STEP: f32 = 0.09;
const DIRECTION_STEP: f32 = 1.8;
/// After this many pages the direction's steps are half as long.
const SETTLING_PAGES: f32 = 200.0;
/// The direction forgets a lesson over about this many pages.
const MEMORY_PAGES: f32 = 2000.0;
/// A user's mark counts for this many fetches.
const MARK_WEIGHT: f32 = 3.0;
/// What an example tells of its traits, as a surprise.
const EXAMPLE_SURPRISE: f32 = 0.6;

/// How a host's pages have turned out so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostRecord {
    /// Pages fetched.
    pub fetched: u32,
    /// How many of them were relevant.
    pub relevant: u32,
}

/// What the crawl has learned. Its size is fixed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    /// What experience adds to [`PRIOR`].
    weights: [f32; FEATURES],
    /// What it adds to the direction of names.
    direction: Vector,
    traits: TraitRecord,
    /// The sum of the names of the examples and of pages marked relevant, and their number.
    example_names: (Vector, f32),
    pub(super) background: Background,
    pages: u32,
}

/// What follows from [`Learned`] and the topic, worked out once for all links.
#[derive(Default)]
pub(super) struct Aim {
    /// The direction of good names, of unit length.
    pub names: Vector,
    /// The same in log-odds, with what experience adds.
    odds: Probe,
}

impl Aim {
    pub fn new(topic: &Topic, learned: &Learned) -> Self {
        let (examples, count) = &learned.example_names;
        let mut names = Vector::default();
        names.add(examples, 1.0 / (count + 1.0));
        names.add(&topic.gist.direction, TOPIC_SHARE);
        // With no examples there is less to take from.
        let length = names.length();
        names.add(learned.background.names(), -MISS_SHARE * length);
        let (names, mut odds) = (names.unit(), learned.direction.clone());
        odds.add(&names, NAME_WEIGHT * topic.gist.coverage);
        let odds = Probe::of(&odds);
        Self { names, odds }
    }
}

pub(super) fn logistic(odds: f32) -> f32 {
    1.0 / (1.0 + (-odds).exp())
}

impl Focus {
    /// The chance, from 0 to 1, that the URL leads to a relevant page.
    pub fn promise(&self, evidence: &Evidence, host: HostRecord) -> f32 {
        let weights = PRIOR
            .iter()
            .zip(&self.learned.weights)
            .map(|(prior, learned)| prior + learned);
        let general: f32 = weights
            .zip(self.features(evidence, host))
            .map(|(weight, value)| weight * value)
            .sum();
        logistic(
            general
                + evidence.name.dot(&self.aim.odds)
                + self.learned.traits.weight(&evidence.traits),
        )
    }

    /// Learns from what a URL with this evidence turned out to be. An example counts as marked.
    pub fn learn(
        &mut self,
        evidence: &Evidence,
        host: HostRecord,
        verdict: &Verdict,
        marked_by_user: bool,
    ) {
        let (label, weight) = match marked_by_user {
            true => (f32::from(verdict.relevant), MARK_WEIGHT),
            false => (verdict.belief(), 1.0),
        };
        let surprise = weight * (label - self.promise(evidence, host));
        let features = self.features(evidence, host);
        let (Some(topic), learned) = (&self.topic, &mut self.learned) else {
            return;
        };
        let own = &verdict.impression.own;
        // Starting points were chosen by the user, and say nothing about links.
        if evidence.parents > 0 {
            for (weight, value) in learned.weights.iter_mut().zip(features) {
                *weight += FEATURE_STEP * surprise * value;
            }
            let settling =
                SETTLING_PAGES / (SETTLING_PAGES + (learned.pages as f32).min(MEMORY_PAGES));
            learned.direction.scale(1.0 - 1.0 / MEMORY_PAGES);
            evidence
                .name
                .add_to(&mut learned.direction, DIRECTION_STEP * settling * surprise);
            learned.traits.learn(&evidence.traits, surprise);
            learned.pages = learned.pages.saturating_add(1);
        }
        if marked_by_user {
            learned
                .traits
                .learn(&own.traits, EXAMPLE_SURPRISE * (2.0 * label - 1.0));
        }
        if marked_by_user && verdict.relevant {
            own.name.add_to(&mut learned.example_names.0, 1.0);
            learned.example_names.1 += 1.0;
        } else if verdict.words > 0 {
            let name = if evidence.name.is_unknown() {
                &own.name
            } else {
                &evidence.name
            };
            learned
                .background
                .add(&verdict.impression, name, label, weight);
        }
        self.aim = Aim::new(topic, learned);
    }

    fn features(&self, evidence: &Evidence, host: HostRecord) -> [f32; FEATURES] {
        let coverage = self.topic.as_ref().map_or(0.0, |topic| topic.gist.coverage);
        // Terms alone have no examples' names to go by, and some topics have no vectors.
        let by_meaning = coverage * self.learned.example_names.1.min(1.0);
        let signs = evidence.signs();
        let concepts = evidence.name_concept() + signs[Sign::ContextConcepts as usize] / 2.0;
        let [returned, votes, snippet] = evidence.returns.features();
        let others = [
            evidence.best_parent(),
            evidence.support.ln_1p(),
            evidence.poor_parents().ln_1p(),
            evidence.name_concept(),
            concepts * (1.0 - by_meaning),
            if evidence.name.is_unlisted() {
                1.0
            } else {
                1.0 - coverage
            },
            (host.relevant as f32 + 4.0) / (host.fetched as f32 + 8.0),
            1.0,
            returned,
            votes,
            snippet,
        ];
        std::array::from_fn(|at| {
            if at < SIGNS {
                signs[at]
            } else {
                others[at - SIGNS]
            }
        })
    }
}
