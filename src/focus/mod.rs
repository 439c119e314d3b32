//! How well a page fits the topic, and how much a link promises.
//!
//! An [`Appraisal`] reads a page once. It gives a [`Verdict`] on the page and [`Cues`] for each
//! link. Those become [`Evidence`] about the link's target, from which a model that learns as the
//! crawl goes on estimates the chance of a find. `docs/focus.md` describes the method.

mod address;
mod appraisal;
mod background;
mod cues;
mod evidence;
#[cfg(test)]
mod link_tests;
mod model;
mod name;
mod results;
mod score;
mod skimming;
#[cfg(test)]
mod tests;
mod traits;
mod tuning;

pub use appraisal::{Appraisal, Impression, Verdict};
pub use cues::Cues;
pub use evidence::Evidence;
pub use model::{HostRecord, Learned};
pub use tuning::Tuning;
use url::Url;

use crate::ontology::{Compiled, Matcher};
use crate::page::Link;
use cues::PendingLinks;
use model::Aim;
use score::{Tally, Topic};

/// The topic, what the crawl has learned about links, and the fixed tables that scoring uses.
pub struct Focus {
    topic: Option<Topic>,
    tuning: Tuning,
    learned: Learned,
    aim: Aim,
    matcher: Matcher,
    tally: Tally,
    pending: PendingLinks,
}

impl Focus {
    /// With no topic, every page is relevant and scores 0.
    pub fn new(topic: Option<Compiled>, tuning: &Tuning, mut learned: Learned) -> Self {
        let topic = topic.map(|compiled| Topic::new(compiled, tuning));
        let mut aim = Aim::default();
        if let Some(topic) = &topic {
            learned.background.adopt(topic);
            aim = Aim::new(topic, &learned);
        }
        Self {
            topic,
            aim,
            tuning: tuning.clone(),
            learned,
            matcher: Matcher::default(),
            tally: Tally::new(),
            pending: PendingLinks::default(),
        }
    }

    /// The ontology that pages are scored against.
    pub fn topic(&self) -> Option<&Compiled> {
        self.topic.as_ref().map(|topic| &topic.compiled)
    }

    /// The least score of a relevant page.
    pub fn threshold(&self) -> f32 {
        self.topic.as_ref().map_or(0.0, |topic| topic.threshold)
    }

    /// What belongs in a checkpoint.
    pub fn learned(&self) -> &Learned {
        &self.learned
    }

    /// Starts on a page. `each_link` gets every link, nofollow ones too, in the page's order, once
    /// the words after it are known.
    pub fn appraise<'a>(
        &'a mut self,
        url: &Url,
        each_link: &'a mut dyn FnMut(Link<'_>, Cues),
    ) -> Appraisal<'a> {
        Appraisal::new(self, url, each_link)
    }
}
