//! Spherical k-means (Dhillon and Modha 2001), worked out from the cosines alone.

use super::likeness::{Likeness, add, highest};
use crate::text::mix;

const STARTS: u64 = 8;
/// The pages that are tried for each next seed.
const SEED_TRIALS: u64 = 4;
const MAX_ROUNDS: usize = 50;

/// The best clusters from several starts.
pub fn k_means(likeness: &Likeness, k: usize) -> Vec<usize> {
    let attempt = |start| {
        let mut groups = vec![None; likeness.pages()];
        for (group, page) in seeds(likeness, k, start).into_iter().enumerate() {
            groups[page] = Some(group);
        }
        settle(likeness, k, groups)
    };
    let best = (0..STARTS).map(attempt).max_by(|a, b| a.1.total_cmp(&b.1));
    best.unwrap_or_default().0
}

/// `k` different pages that lie far apart, by greedy k-means++ (Arthur and Vassilvitskii 2007).
pub fn seeds(likeness: &Likeness, k: usize, start: u64) -> Vec<usize> {
    let (mut seeds, mut gaps) = (Vec::new(), vec![2.0f32; likeness.pages()]);
    let narrowed = |gap: f32, cosine: f32| gap.min((1.0 - cosine).max(f32::EPSILON));
    for number in 0..k as u64 {
        let total: f32 = gaps.iter().sum();
        let draw = |trial| {
            let chance = mix(start, number * SEED_TRIALS + trial) >> 40;
            let mut rest = total * chance as f32 / (1 << 24) as f32;
            let drawn = gaps.iter().position(|gap| {
                rest -= gap;
                rest < 0.0
            });
            drawn.unwrap_or_else(|| highest(gaps.iter().copied()))
        };
        let trials: Vec<_> = (0..SEED_TRIALS).map(draw).collect();
        let left = |&page: &usize| -> f32 {
            gaps.iter()
                .zip(likeness.row(page))
                .map(|(&gap, &cosine)| narrowed(gap, cosine))
                .sum()
        };
        let seed = trials[highest(trials.iter().map(|page| -left(page)))];
        gaps.iter_mut()
            .zip(likeness.row(seed))
            .for_each(|(gap, &cosine)| *gap = narrowed(*gap, cosine));
        gaps[seed] = 0.0;
        seeds.push(seed);
    }
    seeds
}

/// Moves pages to the nearest centre until none moves, from `k` groups that need not cover them
/// all. Also gives the sum of the pages' cosines with their centres.
pub fn settle(likeness: &Likeness, k: usize, mut groups: Vec<Option<usize>>) -> (Vec<usize>, f32) {
    // For each group, the dot product of its sum with every page.
    let (mut dots, mut sizes) = (vec![vec![0.0; groups.len()]; k], vec![0; k]);
    for (page, &group) in groups.iter().enumerate() {
        if let Some(group) = group {
            add(&mut dots[group], likeness.row(page), 1.0);
            sizes[group] += 1;
        }
    }
    let mut fit = 0.0;
    for _ in 0..MAX_ROUNDS {
        let mut squares = vec![f32::EPSILON; k];
        for (page, &group) in groups.iter().enumerate() {
            if let Some(group) = group {
                squares[group] += dots[group][page];
            }
        }
        let lengths: Vec<_> = squares
            .iter()
            .map(|square| square.max(f32::EPSILON).sqrt())
            .collect();
        fit = lengths.iter().sum();
        let nearest = |page: usize| {
            highest(
                dots.iter()
                    .zip(&lengths)
                    .map(|(dots, length)| dots[page] / length),
            )
        };
        let moves = (0..groups.len()).map(|page| (page, nearest(page)));
        let moves: Vec<_> = moves
            .filter(|&(page, to)| groups[page] != Some(to))
            .collect();
        let mut has_moved = false;
        for (page, to) in moves {
            if let Some(from) = groups[page] {
                if sizes[from] == 1 {
                    continue;
                }
                add(&mut dots[from], likeness.row(page), -1.0);
                sizes[from] -= 1;
            }
            add(&mut dots[to], likeness.row(page), 1.0);
            sizes[to] += 1;
            (groups[page], has_moved) = (Some(to), true);
        }
        if !has_moved {
            break;
        }
    }
    (groups.into_iter().flatten().collect(), fit)
}
