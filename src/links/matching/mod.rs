//! Recognises a move without a redirect, by matching what is missing against what is new.
//!
//! Items are compared by the cosine of their [`Features`], in which rare ones count most. A pair is
//! clear if it is alike enough and neither end has a close rival. The work for each missing item is
//! bounded, however many new ones there are.

mod calibration;
mod candidates;
mod features;
#[cfg(test)]
mod tests;

use std::borrow::Borrow;
use std::cmp::Reverse;

use candidates::{Index, Measure, Rarity};
pub use features::{Builder, Features, MAX_FEATURES};

/// The similarity from which a pair without a rival is a move.
pub const CLEAR_SIMILARITY: f32 = 0.5;
/// A pair with this share of the similarity for a clear one is still worth a look.
const UNCLEAR_SHARE: f32 = 0.5;
/// A rival with this share of a pair's similarity puts it in doubt.
const RIVAL_SHARE: f32 = 0.85;
const COSINE: Measure = Measure {
    commonness: 0.5,
    containment: 0.0,
};
/// Forgives added and garbled values, which is safe only under a bar that is learned.
const LENIENT: Measure = Measure {
    commonness: 0.3,
    containment: 0.4,
};
const MAX_CANDIDATES: usize = 3;
/// Each clear pair takes rivals away from others, which are then looked at again.
const MAX_PASSES: usize = 4;

/// A new item that a missing one may have become.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// Its place among the new items.
    pub index: usize,
    /// From 0 to 1.
    pub similarity: f32,
}

/// What became of a missing item.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It moved. No other item has this candidate.
    Clear(Candidate),
    /// It may be one of these, best first.
    Unclear(Vec<Candidate>),
    /// Nothing new is like it.
    None,
}

/// One verdict for each missing item. `unmoved` holds items that are still in place, or a sample of
/// them: they show which features are mere boilerplate.
pub fn match_up(
    missing: &[Features],
    new: &[Features],
    unmoved: impl IntoIterator<Item = impl Borrow<Features>>,
) -> Vec<Verdict> {
    if missing.is_empty() || new.is_empty() {
        return vec![Verdict::None; missing.len()];
    }
    let rarity = Rarity::of(missing, new, unmoved, COSINE);
    let pairs = close_pairs(missing, Index::of(new, &rarity), CLEAR_SIMILARITY);
    judge(
        pairs,
        CLEAR_SIMILARITY,
        [missing.len(), new.len()],
        MAX_PASSES,
    )
}

/// The same for one round among the resources of a data set, which may all have been altered as
/// they moved. The least similarity for a clear pair is learned from the items, and an unmoved
/// item can be a rival too. `usual`: the similarity of the moves found so far, or 1.
pub fn match_calibrated(
    missing: &[Features],
    new: &[Features],
    unmoved: &[Features],
    usual: f32,
) -> Vec<Verdict> {
    let rarity = Rarity::of(missing, new, unmoved, LENIENT);
    let (index, least) = calibration::calibrate(missing, new, &rarity);
    let mut verdicts = judge(
        close_pairs(missing, index, least),
        least,
        [missing.len(), new.len()],
        1,
    );
    let siblings = Index::of(unmoved, &rarity);
    for (verdict, item) in verdicts.iter_mut().zip(missing) {
        if let Verdict::Clear(found) = *verdict {
            let rival = siblings
                .candidates(item, None)
                .iter()
                .map(|it| it.similarity)
                .fold(0.0, f32::max);
            if !stands_out(found.similarity, rival * usual) {
                *verdict = Verdict::Unclear(vec![found]);
            }
        }
    }
    verdicts
}

/// Similarity, missing item and new item, the most similar first.
type Pairs = Vec<(f32, u32, u32)>;

fn close_pairs(missing: &[Features], index: Index<'_>, least: f32) -> Pairs {
    let mut pairs = Vec::new();
    for (item, from) in missing.iter().zip(0..) {
        let found = index.candidates(item, None).into_iter();
        let close = found.filter(|found| found.similarity >= least * UNCLEAR_SHARE);
        pairs.extend(close.map(|found| (found.similarity, from, found.index as u32)));
    }
    pairs.sort_unstable_by_key(|&(similarity, from, to)| (Reverse(similarity.to_bits()), from, to));
    pairs
}

fn judge(mut pairs: Pairs, least: f32, [missing, new]: [usize; 2], passes: usize) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::None; missing];
    let mut is_taken = vec![false; new];
    let candidate = |similarity, to: u32| Candidate {
        index: to as usize,
        similarity,
    };
    for _ in 0..passes {
        // The two best similarities of each item.
        let (mut of_missing, mut of_new) = (vec![[0.0; 2]; missing], vec![[0.0; 2]; new]);
        for &(similarity, from, to) in pairs.iter().rev() {
            for best in [&mut of_missing[from as usize], &mut of_new[to as usize]] {
                *best = [similarity, best[0]];
            }
        }
        for &(similarity, from, to) in &pairs {
            let rival = f32::max(of_missing[from as usize][1], of_new[to as usize][1]);
            if similarity >= least && stands_out(similarity, rival) {
                verdicts[from as usize] = Verdict::Clear(candidate(similarity, to));
                is_taken[to as usize] = true;
            }
        }
        pairs.retain(|&(_, from, to)| {
            verdicts[from as usize] == Verdict::None && !is_taken[to as usize]
        });
    }
    for (similarity, from, to) in pairs {
        match &mut verdicts[from as usize] {
            Verdict::Unclear(found) if found.len() >= MAX_CANDIDATES => {}
            Verdict::Unclear(found) => found.push(candidate(similarity, to)),
            verdict => *verdict = Verdict::Unclear(vec![candidate(similarity, to)]),
        }
    }
    verdicts
}

/// Among near copies, a pair also stands out by differing less than half as much as its rival.
fn stands_out(similarity: f32, rival: f32) -> bool {
    rival < similarity * RIVAL_SHARE || 1.0 - similarity + 0.005 < (1.0 - rival) / 2.0
}
