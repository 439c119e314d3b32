//! PageRank (Brin and Page 1998) and HITS (Kleinberg 1999), by power iteration over the votes.

use super::Link;
use crate::progress::Progress;

const DAMPING: f64 = 0.85;
/// Scores, which sum to 1, are final once a round moves them less than this in all.
const TOLERANCE: f64 = 1e-9;
const MAX_ROUNDS: u64 = 500;

fn votes(links: &[Link]) -> impl Iterator<Item = (usize, usize, f64)> {
    let votes = links.iter().filter(|link| link.is_vote);
    votes.map(|link| (link.from as usize, link.to as usize, link.weight.into()))
}

fn settle(
    nodes: usize,
    step: &str,
    progress: &mut Progress,
    mut next: impl FnMut(&[f64]) -> Vec<f64>,
) -> Vec<f64> {
    let mut scores = vec![(nodes as f64).recip(); nodes];
    for round in 1..=MAX_ROUNDS {
        let new = next(&scores);
        let change: f64 = new
            .iter()
            .zip(&scores)
            .map(|(new, old)| (new - old).abs())
            .sum();
        scores = new;
        if change < TOLERANCE {
            break;
        }
        progress.advance(step, round, None);
    }
    scores
}

/// Each node's PageRank. A node whose votes weigh less than 1 in all passes on only that share of
/// its rank, so that a slight link stays slight when it is the only one.
pub fn pagerank(nodes: usize, links: &[Link], progress: &mut Progress) -> Vec<f64> {
    let mut given = vec![0.0; nodes];
    votes(links).for_each(|(from, _, weight)| given[from] += weight);
    settle(nodes, "rounds of PageRank", progress, |ranks| {
        let share = |(rank, given): (&f64, &f64)| DAMPING * rank / given.max(1.0);
        let shares: Vec<_> = ranks.iter().zip(&given).map(share).collect();
        let mut next = vec![0.0; nodes];
        votes(links).for_each(|(from, to, weight)| next[to] += shares[from] * weight);
        let rest = (1.0 - next.iter().sum::<f64>()) / nodes as f64;
        next.iter_mut().for_each(|rank| *rank += rest);
        next
    })
}

/// Each node's score as a hub, and as an authority. Each list sums to 1, or to 0 without votes.
///
/// A vote is crossed twice in a round, so each crossing takes the root of its weight.
pub fn hits(nodes: usize, links: &[Link], progress: &mut Progress) -> (Vec<f64>, Vec<f64>) {
    let shares = |mut scores: Vec<f64>| {
        let sum = scores.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        scores.iter_mut().for_each(|score| *score /= sum);
        scores
    };
    let mut authorities = Vec::new();
    let hubs = settle(nodes, "rounds of HITS", progress, |hubs| {
        authorities = vec![0.0; nodes];
        votes(links).for_each(|(from, to, weight)| authorities[to] += hubs[from] * weight.sqrt());
        let mut next = vec![0.0; nodes];
        votes(links).for_each(|(from, to, weight)| next[from] += authorities[to] * weight.sqrt());
        shares(next)
    });
    (hubs, shares(authorities))
}

#[cfg(test)]
mod tests {
    use super::super::votes;
    use super::*;

    fn assert_near(found: &[f64], expected: &[f64]) {
        let is_near = |(found, expected): (&f64, &f64)| (found - expected).abs() < 1e-7;
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(is_near),
            "{found:?}"
        );
    }

    #[test]
    fn rank_flows_along_a_link_by_its_weight() {
        let mut links = votes(&[(0, 1)]);
        assert_near(
            &pagerank(2, &links, &mut Progress::silent()),
            &[1.0 / 2.85, 1.85 / 2.85],
        );
        links[0].weight = 0.5;
        assert_near(
            &pagerank(2, &links, &mut Progress::silent()),
            &[1.0 / 2.425, 1.425 / 2.425],
        );
        links[0].is_vote = false;
        assert_near(&pagerank(2, &links, &mut Progress::silent()), &[0.5, 0.5]);
    }

    #[test]
    fn two_hubs_that_share_an_authority_divide_by_the_golden_ratio() {
        let (hubs, authorities) = hits(
            4,
            &votes(&[(0, 2), (0, 3), (1, 2)]),
            &mut Progress::silent(),
        );
        let major = (5f64.sqrt() - 1.0) / 2.0;
        assert_near(&hubs, &[major, 1.0 - major, 0.0, 0.0]);
        assert_near(&authorities, &[0.0, 0.0, major, 1.0 - major]);
        assert_eq!(
            hits(1, &[], &mut Progress::silent()),
            (vec![0.0], vec![0.0])
        );
    }
}
