//! Finds the few new items that are like a missing one, without comparing every pair.

use std::borrow::Borrow;

use super::{Candidate, Features};
use crate::text::mix;

/// A missing item is compared in full with so many new ones.
const MAX_COMPARED: usize = 8;
/// An item that has less of the rare features, beside the one with the most, is not compared.
const LEAST_VOTE_SHARE: f32 = 0.15;
/// The search for one item reads no more entries of the index, starting with its rarest features.
const MAX_ENTRIES_READ: usize = 512;
/// A feature with more holders is discounted no further.
const MAX_HOLDERS: u16 = 4096;
const MAX_COUNTERS: usize = 1 << 22;

/// How many items have each feature. Features that share a counter seem a little commoner.
pub(super) struct Rarity {
    counts: Vec<u16>,
    /// By the number of holders.
    discounts: Vec<f32>,
    containment: f32,
}

/// The two powers in the measure of similarity.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    /// A feature's weight falls with this power of the number of its holders.
    pub commonness: f32,
    /// From 0 for the cosine to 1 for how much of the smaller item is in the larger.
    pub containment: f32,
}

impl Rarity {
    pub fn of(
        missing: &[Features],
        new: &[Features],
        unmoved: impl IntoIterator<Item = impl Borrow<Features>>,
        measure: Measure,
    ) -> Self {
        let items = || missing.iter().chain(new);
        let total: usize = items().map(|item| item.iter().len()).sum();
        let counters = (8 * total).next_power_of_two().clamp(1 << 18, MAX_COUNTERS);
        let discount = |holders: u16| (2.0 / f32::from(holders.max(2))).powf(measure.commonness);
        let mut rarity = Self {
            counts: vec![0; counters],
            discounts: (0..MAX_HOLDERS).map(discount).collect(),
            containment: measure.containment,
        };
        items().for_each(|item| rarity.count(item, 1));
        // An unmoved item is there both before and after.
        unmoved
            .into_iter()
            .for_each(|item| rarity.count(item.borrow(), 2));
        rarity
    }

    fn count(&mut self, item: &Features, times: u16) {
        for (key, _) in item.iter() {
            let at = key as usize & (self.counts.len() - 1);
            self.counts[at] = self.counts[at].saturating_add(times);
        }
    }

    /// Makes the item a vector of length one, and gives the length it had.
    ///
    /// A feature of two items may be one thing before and after
    /// its move, and counts in full; each further holder makes it say less.
    fn weigh(&self, item: &Features, vector: &mut Vec<(u32, f32)>) -> f32 {
        vector.clear();
        vector.extend(item.iter().map(|(key, weight)| {
            let holders = self.counts[key as usize & (self.counts.len() - 1)].min(MAX_HOLDERS - 1);
            (key, weight * self.discounts[usize::from(holders)])
        }));
        let length = vector
            .iter()
            .map(|(_, weight)| weight * weight)
            .sum::<f32>()
            .sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        length
    }
}

/// The new items, filed under their features.
pub(super) struct Index<'a> {
    new: &'a [Features],
    rarity: &'a Rarity,
    /// Keys with the numbers of their items, sorted.
    entries: Vec<(u32, u32)>,
    /// Where the entries start for each value of a key's leading bits.
    starts: Vec<u32>,
}

const KEY_BITS: u32 = 28;
const LEADING_BITS: u32 = 16;

impl<'a> Index<'a> {
    pub fn of(new: &'a [Features], rarity: &'a Rarity) -> Self {
        let mut entries = Vec::with_capacity(new.iter().map(|item| item.iter().len() + 1).sum());
        for (item, at) in new.iter().zip(0..) {
            entries.extend(keys(item).map(|key| (key, at)));
        }
        entries.sort_unstable();
        let start = |lead: u32| {
            entries.partition_point(|entry| entry.0 >> (KEY_BITS - LEADING_BITS) < lead)
        };
        let starts = (0..=1 << LEADING_BITS)
            .map(|lead| start(lead) as u32)
            .collect();
        Self {
            new,
            rarity,
            entries,
            starts,
        }
    }

    fn holders(&self, key: u32) -> &[(u32, u32)] {
        let lead = (key >> (KEY_BITS - LEADING_BITS)) as usize;
        let near = &self.entries[self.starts[lead] as usize..self.starts[lead + 1] as usize];
        let rest = &near[near.partition_point(|entry| entry.0 < key)..];
        &rest[..rest.partition_point(|entry| entry.0 == key)]
    }

    /// The likeliest new items, each with its similarity.
    /// `own`: the item's own place, if it is one of them.
    pub fn candidates(&self, item: &Features, own: Option<usize>) -> Vec<Candidate> {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        let our_length = self.rarity.weigh(item, &mut ours);
        let weights = ours.iter().map(|(_, weight)| weight * weight).chain([1.0]);
        let lists = keys(item).map(|key| self.holders(key)).zip(weights);
        let mut lists: Vec<_> = lists.filter(|(list, _)| !list.is_empty()).collect();
        lists.sort_unstable_by_key(|(list, _)| list.len());
        let mut votes = Vec::new();
        for (list, weight) in lists {
            if !votes.is_empty() && votes.len() + list.len() > MAX_ENTRIES_READ {
                break;
            }
            votes.extend(
                list.iter()
                    .take(MAX_ENTRIES_READ)
                    .map(|&(_, at)| (at, weight)),
            );
        }
        votes.sort_unstable_by_key(|&(at, _)| at);
        votes.dedup_by(|vote, sum| {
            sum.1 += if vote.0 == sum.0 { vote.1 } else { 0.0 };
            vote.0 == sum.0
        });
        votes.retain(|vote| Some(vote.0 as usize) != own);
        let least = votes.iter().map(|vote| vote.1).fold(0.0, f32::max) * LEAST_VOTE_SHARE;
        votes.retain(|vote| vote.1 >= least);
        if votes.len() > MAX_COMPARED {
            votes.select_nth_unstable_by(MAX_COMPARED, |one, other| other.1.total_cmp(&one.1));
        }
        let compare = |&(at, _): &(u32, f32)| {
            let ratio = self.rarity.weigh(&self.new[at as usize], &mut theirs) / our_length;
            let allowance = ratio.max(ratio.recip()).powf(self.rarity.containment);
            Candidate {
                index: at as usize,
                similarity: (dot(&ours, &theirs) * allowance).min(1.0),
            }
        };
        votes.iter().take(MAX_COMPARED).map(compare).collect()
    }
}

/// The item's keys, and one for all of them together: that finds an unchanged item even if each of
/// its features is common.
fn keys(item: &Features) -> impl Iterator<Item = u32> + '_ {
    let whole = item.iter().fold(0, |hash, (key, _)| mix(hash, key.into()));
    let whole = (!item.is_empty()).then_some((whole >> (64 - KEY_BITS)) as u32);
    item.iter().map(|(key, _)| key).chain(whole)
}

fn dot(ours: &[(u32, f32)], theirs: &[(u32, f32)]) -> f32 {
    let (mut sum, mut here, mut there) = (0.0, 0, 0);
    while let (Some(one), Some(other)) = (ours.get(here), theirs.get(there)) {
        sum += if one.0 == other.0 {
            one.1 * other.1
        } else {
            0.0
        };
        here += usize::from(one.0 <= other.0);
        there += usize::from(other.0 <= one.0);
    }
    sum
}
