//! Samples the rest of a page that has so far been far from the topic.
//!
//! Looking words up is the largest cost of a crawl, and most pages that a crawl meets are plainly
//! about something else. Such a page is read closely again as soon as a sample brings it near.

/// Below this share of the threshold, a page is skimmed.
const FAR_SHARE: f32 = 0.6;
/// How full its gist must be. Until it is full, the share is smaller in proportion to the root.
const LEAST_FULLNESS: f32 = 1.0 / 3.0;
/// The length of a sample.
const STRETCH_WORDS: u32 = 32;
/// One stretch in so many is read.
const STRETCHES_PER_SAMPLE: u32 = 16;

/// How closely the next words of a page are read.
#[derive(Default)]
pub(super) struct Skimming {
    is_far: bool,
    stretch: u32,
}

impl Skimming {
    /// For how many words the next counts: 0 if it is passed over, more than 1 in a sample.
    #[inline]
    pub fn stands_for(&self) -> f32 {
        match (self.is_far, self.stretch % STRETCHES_PER_SAMPLE) {
            (false, _) => 1.0,
            (true, 0) => STRETCHES_PER_SAMPLE as f32,
            (true, _) => 0.0,
        }
    }

    /// Notes that so many words have gone by. `share` gives the score over the threshold.
    pub fn advance(&mut self, words: u32, gist_fullness: f32, share: impl FnOnce() -> f32) {
        let stretch = words / STRETCH_WORDS;
        if std::mem::replace(&mut self.stretch, stretch) != stretch {
            self.is_far =
                gist_fullness >= LEAST_FULLNESS && share() < FAR_SHARE * gist_fullness.sqrt();
        }
    }
}
