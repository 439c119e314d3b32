//! Communities by the Leiden method (Traag, Waltman and van Eck 2019), with greedy refinement.
//!
//! Nodes move to the community that gains most modularity. Each community is then rebuilt from
//! connected parts, and those parts are the nodes of the next, smaller graph.

use std::collections::VecDeque;

use super::Link;
use crate::progress::Progress;

/// Each pass starts from the result of the one before.
const PASSES: u64 = 3;
/// A gain below this share of a node's degree may be a rounding error.
const LEAST_GAIN: f64 = 1e-9;

/// For each node, the number of its community. Every community is connected.
pub fn leiden(
    nodes: usize,
    links: &[Link],
    resolution: f64,
    progress: &mut Progress,
) -> Vec<usize> {
    let whole = Graph::new(nodes, links, resolution);
    let mut found: Vec<_> = (0..nodes).collect();
    for pass in 0..PASSES {
        let mut groups = std::mem::replace(&mut found, (0..nodes).collect());
        let mut folded = None;
        loop {
            progress.advance("passes to find communities", pass, Some(PASSES));
            let graph = folded.as_ref().unwrap_or(&whole);
            graph.move_nodes(&mut groups);
            let mut parts = graph.refine(&groups);
            let count = renumber(&mut parts);
            if count == groups.len() {
                break;
            }
            let mut next = vec![0; count];
            parts
                .iter()
                .zip(&groups)
                .for_each(|(&part, &group)| next[part] = group);
            renumber(&mut next);
            groups = next;
            found.iter_mut().for_each(|node| *node = parts[*node]);
            // From the whole graph each time, so that only one other is ever in memory.
            drop(folded.take());
            folded = Some(whole.fold(&found, count));
        }
    }
    found
}

/// Numbers the groups from 0 with no gaps, and counts them.
fn renumber(groups: &mut [usize]) -> usize {
    let mut numbers = vec![None; groups.iter().max().map_or(0, |last| last + 1)];
    let mut count = 0;
    for group in groups {
        *group = *numbers[*group].get_or_insert_with(|| {
            count += 1;
            count - 1
        });
    }
    count
}

/// Links without direction. A node's links to itself count only in its degree.
struct Graph {
    starts: Vec<usize>,
    neighbours: Vec<(u32, f32)>,
    degrees: Vec<f64>,
    /// The weight that chance would put between two nodes of degree 1, times the resolution.
    chance: f64,
}

/// The weight from one node to each of a few groups.
struct Ties {
    weights: Vec<f64>,
    groups: Vec<usize>,
}

impl Ties {
    fn new(groups: usize) -> Self {
        Self {
            weights: vec![0.0; groups],
            groups: Vec::new(),
        }
    }

    fn add(&mut self, group: usize, weight: f64) {
        if self.weights[group] == 0.0 {
            self.groups.push(group);
        }
        self.weights[group] += weight;
    }

    fn drain(&mut self) -> impl Iterator<Item = (usize, f64)> {
        let groups = self.groups.drain(..);
        groups.map(|group| (group, std::mem::take(&mut self.weights[group])))
    }
}

impl Graph {
    fn new(nodes: usize, links: &[Link], resolution: f64) -> Self {
        let both_ways = || {
            let ends = |link: &Link| {
                [
                    (link.from, link.to, link.weight),
                    (link.to, link.from, link.weight),
                ]
            };
            links.iter().flat_map(ends)
        };
        let (mut starts, mut degrees) = (vec![0; nodes + 1], vec![0.0; nodes]);
        for (node, _, weight) in both_ways() {
            starts[node as usize] += 1;
            degrees[node as usize] += f64::from(weight);
        }
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
        let mut neighbours = vec![(0, 0.0); 2 * links.len()];
        for (node, other, weight) in both_ways() {
            starts[node as usize] -= 1;
            neighbours[starts[node as usize]] = (other, weight);
        }
        let chance = resolution / degrees.iter().sum::<f64>().max(1.0e-9);
        Self {
            starts,
            neighbours,
            degrees,
            chance,
        }
    }

    fn around(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let all = self.neighbours[self.starts[node]..self.starts[node + 1]].iter();
        all.map(|&(other, weight)| (other as usize, weight.into()))
    }

    /// The nodes in an order that is shuffled, but always in the same way.
    fn shuffled(&self) -> Vec<usize> {
        let mut nodes: Vec<_> = (0..self.degrees.len()).collect();
        nodes.sort_by_cached_key(|&node| crate::text::mix(node as u64, 0));
        nodes
    }

    /// The tied group that gains most by taking `node`, if that is more than `floor`.
    fn best(&self, node: usize, ties: &mut Ties, totals: &[f64], mut floor: f64) -> Option<usize> {
        let (degree, mut best) = (self.degrees[node], None);
        for (group, weight) in ties.drain() {
            let gain = weight - self.chance * degree * totals[group];
            if gain > floor + LEAST_GAIN * degree {
                (best, floor) = (Some(group), gain);
            }
        }
        best
    }

    fn move_nodes(&self, groups: &mut [usize]) {
        let mut totals = vec![0.0; groups.len()];
        groups
            .iter()
            .zip(&self.degrees)
            .for_each(|(&group, degree)| totals[group] += degree);
        let (mut queue, mut is_queued) =
            (VecDeque::from(self.shuffled()), vec![true; groups.len()]);
        let mut ties = Ties::new(groups.len());
        while let Some(node) = queue.pop_front() {
            is_queued[node] = false;
            let (own, degree) = (groups[node], self.degrees[node]);
            self.around(node)
                .for_each(|(other, weight)| ties.add(groups[other], weight));
            totals[own] -= degree;
            let staying = ties.weights[own] - self.chance * degree * totals[own];
            let best = self.best(node, &mut ties, &totals, staying).unwrap_or(own);
            totals[best] += degree;
            groups[node] = best;
            for (other, _) in self.around(node).filter(|_| best != own) {
                if groups[other] != best && !std::mem::replace(&mut is_queued[other], true) {
                    queue.push_back(other);
                }
            }
        }
    }

    /// Joins nodes that are still alone to neighbours in their own group.
    fn refine(&self, groups: &[usize]) -> Vec<usize> {
        let mut parts: Vec<_> = (0..groups.len()).collect();
        let (mut totals, mut is_alone) = (self.degrees.clone(), vec![true; groups.len()]);
        let mut ties = Ties::new(groups.len());
        for node in self.shuffled() {
            if is_alone[node] {
                let near = self
                    .around(node)
                    .filter(|&(other, _)| groups[other] == groups[node]);
                near.for_each(|(other, weight)| ties.add(parts[other], weight));
                if let Some(part) = self.best(node, &mut ties, &totals, 0.0) {
                    (parts[node], is_alone[part]) = (part, false);
                    totals[part] += self.degrees[node];
                }
            }
        }
        parts
    }

    /// The graph that has a node for each part.
    fn fold(&self, parts: &[usize], count: usize) -> Self {
        let mut nodes: Vec<_> = (0..parts.len()).collect();
        nodes.sort_by_key(|&node| parts[node]);
        let (mut starts, mut neighbours, mut degrees) = (vec![0], Vec::new(), Vec::new());
        let mut ties = Ties::new(count);
        for members in nodes.chunk_by(|&one, &other| parts[one] == parts[other]) {
            let all = members.iter().flat_map(|&node| self.around(node));
            let outward = all.filter(|&(other, _)| parts[other] != parts[members[0]]);
            outward.for_each(|(other, weight)| ties.add(parts[other], weight));
            neighbours.extend(
                ties.drain()
                    .map(|(part, weight)| (part as u32, weight as f32)),
            );
            starts.push(neighbours.len());
            degrees.push(members.iter().map(|&node| self.degrees[node]).sum());
        }
        Self {
            starts,
            neighbours,
            degrees,
            chance: self.chance,
        }
    }
}

#[cfg(test)]
mod tests {
    use petgraph::unionfind::UnionFind;
    use proptest::prelude::*;

    use super::super::{modularity, votes};
    use super::*;

    #[test]
    fn two_triangles_with_a_bridge_are_two_communities() {
        let links = votes(&[(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)]);
        let groups = leiden(7, &links, 1.0, &mut Progress::silent());
        assert_eq!(groups, [0, 0, 0, 1, 1, 1, 2]);
        assert!((modularity(&links, &groups, 1.0) - 5.0 / 14.0).abs() < 1e-12);
        assert_eq!(leiden(6, &links, 0.1, &mut Progress::silent()), [0; 6]);
        assert!(leiden(0, &[], 1.0, &mut Progress::silent()).is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn communities_are_connected_and_no_worse_than_none(
            mut pairs in prop::collection::vec((0..40u32, 0..40u32), 0..120)
        ) {
            pairs.retain(|(from, to)| from != to);
            let links = votes(&pairs);
            let mut groups = leiden(40, &links, 1.0, &mut Progress::silent());
            prop_assert!(modularity(&links, &groups, 1.0) >= -1e-12);
            let mut joined = UnionFind::<usize>::new(40);
            for (from, to) in pairs.iter().map(|&(from, to)| (from as usize, to as usize)) {
                if groups[from] == groups[to] {
                    joined.union(from, to);
                }
            }
            prop_assert_eq!(renumber(&mut joined.into_labeling()), renumber(&mut groups));
        }
    }
}
