//! How alike two items must be for a move, learned from the items themselves.
//!
//! Two missing items are surely not the same thing, and neither are two new ones. How alike such
//! decoys get shows how many pairs of a missing and a new item would be as alike by chance. The bar
//! goes where real pairs outnumber decoys the most: up among near twins, and down where a change
//! has altered everything that it moved.

use super::candidates::{Index, Rarity};
use super::{CLEAR_SIMILARITY, Features, stands_out};

/// The bars that may be chosen, highest first.
const BARS: [f32; 13] = [
    0.9,
    0.8,
    0.7,
    0.6,
    CLEAR_SIMILARITY,
    0.4,
    0.33,
    0.27,
    0.22,
    0.18,
    0.15,
    0.12,
    0.1,
];
/// How many standard deviations of chance are taken off a gain.
const CAUTION: f32 = 1.75;
const MAX_SAMPLED_ITEMS: usize = 1000;

/// For each bar, how many items have a best candidate that reaches it and stands out.
type Counts = [f32; BARS.len()];

/// `is_own`: the index is of these very items.
fn count(items: &[Features], index: &Index<'_>, is_own: bool) -> Counts {
    let (mut counts, step) = (Counts::default(), items.len() / MAX_SAMPLED_ITEMS + 1);
    for (at, item) in items.iter().enumerate().step_by(step) {
        let mut found = index.candidates(item, is_own.then_some(at));
        found.sort_unstable_by(|one, other| other.similarity.total_cmp(&one.similarity));
        let [best, rival] = [0, 1].map(|rank| found.get(rank).map_or(0.0, |it| it.similarity));
        for (count, bar) in counts.iter_mut().zip(BARS) {
            if best >= bar && stands_out(best, rival) {
                *count += step as f32;
            }
        }
    }
    counts
}

/// The index of the new items, and the least similarity for a clear pair.
pub(super) fn calibrate<'a>(
    missing: &[Features],
    new: &'a [Features],
    rarity: &'a Rarity,
) -> (Index<'a>, f32) {
    let among_missing = count(missing, &Index::of(missing, rarity), true);
    let index = Index::of(new, rarity);
    let (among_new, real) = (count(new, &index, true), count(missing, &index, false));
    let usual = BARS
        .iter()
        .take_while(|&&bar| bar > CLEAR_SIMILARITY)
        .count();
    let gain = |at: usize| {
        let decoys = (among_missing[at] * among_new[at]).sqrt();
        // Counts vary by about their square root. A bar below the usual one must be sure to gain.
        let doubt = decoys.sqrt()
            + if at > usual {
                (real[at] - real[usual] + 2.0).sqrt()
            } else {
                0.0
            };
        real[at] - decoys - CAUTION * doubt
    };
    let best = (0..BARS.len()).max_by(|&one, &other| gain(one).total_cmp(&gain(other)));
    (index, best.map_or(CLEAR_SIMILARITY, |at| BARS[at]))
}
