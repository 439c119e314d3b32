//! Spares the outbox most repeats of a link, such as one in every page's footer.

use crate::pile::{Trail, UrlKey};

const SLOTS: usize = 4096;
/// Each of a link's first so many parents adds much to its evidence.
const TELLING_SIGHTINGS: u16 = 4;

#[derive(Clone, Copy)]
struct Seen {
    url: UrlKey,
    trail: Trail,
    count: u16,
}

/// The links that were posted last. One that is forgotten is only posted again.
pub struct Sightings(Box<[Option<Seen>]>);

impl Sightings {
    pub fn new() -> Self {
        Self(vec![None; SLOTS].into())
    }

    pub fn forget(&mut self) {
        self.0.fill(None);
    }

    /// Counts a sighting, and says whether the link's owner should hear of it.
    pub fn is_news(&mut self, url: UrlKey, trail: &Trail, has_evidence: bool) -> bool {
        let slot = &mut self.0[url.0 as usize % SLOTS];
        let Some(seen) = slot.as_mut().filter(|seen| seen.url == url) else {
            let (trail, count) = (*trail, 1);
            *slot = Some(Seen { url, trail, count });
            return true;
        };
        seen.count = seen.count.saturating_add(1);
        let is_early = seen.count <= TELLING_SIGHTINGS;
        seen.trail.shorten(trail)
            || is_early && trail.hops > 0
            || has_evidence && (is_early || seen.count.is_power_of_two())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pile::Role;

    #[test]
    fn a_repeat_is_news_if_it_adds_evidence_or_a_shorter_path() {
        let mut sightings = Sightings::new();
        let at = |depth| Trail {
            depth,
            ..Trail::start(Role::Link)
        };
        let mut count = |url, has_evidence| {
            let is_news = |_: &u32| sightings.is_news(UrlKey(url), &at(5), has_evidence);
            (0..1000).filter(is_news).count()
        };
        assert_eq!((count(1, false), count(2, true)), (1, 11));
        assert!(sightings.is_news(UrlKey(1), &at(4), false));
        assert!(sightings.is_news(UrlKey(1 + SLOTS as u64), &at(9), false));
    }
}
