//! The policies that keep a crawl focused: how many requests to have in flight, when to rescore,
//! when to give up on a path, and how much room one site gets.

use crate::focus::HostRecord;

/// Off-topic pages in a row through which any path is followed.
const TUNNEL_PAGES: u8 = 3;
/// Pages that must have been read for each further request in flight.
const READ_PAGES_PER_CONNECTION: u64 = 8;
/// Pages that must be left in a limited run for each further request in flight.
const SPARE_PAGES_PER_CONNECTION: u64 = 100;
/// A link with less than this share of the best one's promise waits for the best one's host.
const WEAK_SHARE: f32 = 0.5;
/// The same in a run that has fewer than [`SMALL_BUDGET_PAGES`] left.
const WEAK_SHARE_OF_SMALL_BUDGET: f32 = 0.85;
const SMALL_BUDGET_PAGES: u64 = 1000;

/// Counts what the policies depend on.
#[derive(Default)]
pub struct Pacing {
    pages_since_rescoring: u64,
}

/// The state of a crawl when a request could start.
pub struct Opening {
    /// Page requests that are in flight.
    pub in_flight: u64,
    /// Pages that have been read in all runs.
    pub pages_read: u64,
    /// Page requests that this run may still make.
    pub pages_left: Option<u64>,
    /// The promise of the best link whose host is free.
    pub promise: f32,
    /// The promise of the best link whose host will soon be.
    pub best_promise: f32,
}

impl Opening {
    /// Whether to fetch the link now. Filling every connection would mean fetching weak links
    /// before the pages in flight have shown better ones.
    pub fn is_worth_taking(&self) -> bool {
        let pages_left = self.pages_left.unwrap_or(u64::MAX);
        let room = (self.pages_read / READ_PAGES_PER_CONNECTION)
            .min(pages_left / SPARE_PAGES_PER_CONNECTION);
        let weak_share = if pages_left < SMALL_BUDGET_PAGES {
            WEAK_SHARE_OF_SMALL_BUDGET
        } else {
            WEAK_SHARE
        };
        self.in_flight <= room && self.promise >= weak_share * self.best_promise
    }
}

impl Pacing {
    /// Counts a page that was learned from, and says whether to rescore the frontier now.
    pub fn is_rescoring_due(&mut self, pages_read: u64) -> bool {
        self.pages_since_rescoring += 1;
        // The model learns fast at first, and hardly moves after the first thousand pages.
        let interval = (pages_read / 32).max(pages_read.saturating_sub(768) / 8);
        let is_due = self.pages_since_rescoring > interval.min(256);
        if is_due {
            self.pages_since_rescoring = 0;
        }
        is_due
    }
}

/// Whether to follow a link that comes after so many off-topic pages in a row.
pub fn is_worth_following(off_topic_pages: u8, promise: impl FnOnce() -> f32) -> bool {
    off_topic_pages <= TUNNEL_PAGES || off_topic_pages <= 2 * TUNNEL_PAGES && promise() > 0.5
}

/// Scales the promise of a site's links down as the site comes to dominate the harvest.
pub fn room_for_site(site: HostRecord, finds: u64) -> f32 {
    let share = site.relevant as f32 / (finds as f32 + 20.0);
    1.0 - 0.6 * (share * share).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_taken(in_flight: u64, pages_left: Option<u64>, promise: f32) -> bool {
        Opening {
            in_flight,
            pages_read: 200,
            pages_left,
            promise,
            best_promise: 0.8,
        }
        .is_worth_taking()
    }

    #[test]
    fn a_small_budget_is_spent_on_one_strong_link_at_a_time() {
        assert!(is_taken(0, Some(50), 0.8));
        assert!(!is_taken(1, Some(50), 0.8) && !is_taken(0, Some(50), 0.5));
        assert!(is_taken(15, None, 0.5) && !is_taken(0, None, 0.3));
    }

    #[test]
    fn only_a_site_that_dominates_is_held_back() {
        let room = |relevant| {
            room_for_site(
                HostRecord {
                    fetched: relevant,
                    relevant,
                },
                1000,
            )
        };
        assert!(room(100) > 0.99 && room(900) < 0.6);
    }
}
