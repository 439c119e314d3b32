//! Compares blank nodes by what is said of them, since their labels mean nothing.
//!
//! Triples that share blank nodes form a molecule, which is unchanged if the other graph has one of
//! the same shape. A shape is hashed by folding trees from their leaves inwards, which is exact and
//! linear, and then by colour refinement for what lies on cycles.

use std::ops::Range;

use petgraph::unionfind::UnionFind;

use super::graph::{Graph, Triple, each_in_both};
use super::terms::{Id, Kind, Terms};
use crate::text::mix;

/// Refinement visits each edge on a cycle so many times at most, and then breaks ties by the order
/// in the file. That can report an unchanged molecule as replaced, but never hides a change.
const MAX_REFINEMENTS: usize = 256;

struct Molecules {
    /// The places of the triples, each after a node that stands for its molecule; sorted.
    members: Vec<(Id, u32)>,
    /// Each molecule's shape and its stretch of `members`; sorted.
    shapes: Vec<(u64, Range<u32>)>,
}

impl Molecules {
    fn of(graph: &Graph, terms: &Terms) -> Self {
        let is_blank = |id: &Id| terms.kind(*id) == Kind::Blank;
        let first_blank =
            |(triple, at): (&Triple, u32)| Some((triple.iter().copied().find(is_blank)?, at));
        let mut members: Vec<_> = graph
            .triples
            .iter()
            .zip(0..)
            .filter_map(first_blank)
            .collect();
        let mut joined = UnionFind::new(if members.is_empty() { 0 } else { terms.len() });
        for &(node, at) in &members {
            let object = graph.triples[at as usize][2];
            if is_blank(&object) {
                joined.union(node, object);
            }
        }
        members
            .iter_mut()
            .for_each(|member| member.0 = joined.find_mut(member.0));
        members.sort_unstable();
        let (mut shapes, mut start) = (Vec::new(), 0);
        for molecule in members.chunk_by(|one, other| one.0 == other.0) {
            let triples = molecule
                .iter()
                .map(|member| graph.triples[member.1 as usize]);
            let end = start + molecule.len() as u32;
            shapes.push((Shape::of(triples, is_blank).hash(), start..end));
            start = end;
        }
        shapes.sort_unstable_by_key(|shape| (shape.0, shape.1.start));
        Self { members, shapes }
    }

    fn mark_unchanged(&self, molecule: usize, graph: &mut Graph) {
        for at in self.shapes[molecule].1.clone() {
            graph.is_changed[self.members[at as usize].1 as usize] = false;
        }
    }

    /// Files each changed molecule under the first resource that leads into it.
    fn hang(&self, graph: &mut Graph, terms: &Terms) {
        for molecule in self.members.chunk_by(|one, other| one.0 == other.0) {
            let subject = |at: u32| graph.triples[at as usize][0];
            let places = molecule.iter().map(|member| member.1);
            let owner = places
                .clone()
                .map(subject)
                .find(|&id| terms.kind(id) == Kind::Iri);
            let inner = places.filter(|&at| {
                graph.is_changed[at as usize] && terms.kind(subject(at)) == Kind::Blank
            });
            graph.hanging.extend(inner.map(|at| (owner, at)));
        }
        graph.hanging.sort_unstable();
    }
}

/// Marks the molecules that both graphs have as unchanged.
pub fn cancel(old: &mut Graph, new: &mut Graph, terms: &Terms) {
    let (before, after) = (Molecules::of(old, terms), Molecules::of(new, terms));
    each_in_both(
        &before.shapes,
        &after.shapes,
        |shape| shape.0,
        |here, there| {
            before.mark_unchanged(here, old);
            after.mark_unchanged(there, new);
        },
    );
    before.hang(old, terms);
    after.hang(new, terms);
}

/// A molecule's blank nodes, each coloured by its other terms, and the edges between them.
struct Shape {
    colours: Vec<u64>,
    /// Each edge from both of its ends: node, other node, and property with direction. Sorted.
    edges: Vec<(u32, u32, u64)>,
}

impl Shape {
    fn of(triples: impl Iterator<Item = Triple> + Clone, is_blank: impl Fn(&Id) -> bool) -> Self {
        let mut nodes: Vec<Id> = triples.clone().flatten().filter(is_blank).collect();
        nodes.sort_unstable();
        nodes.dedup();
        let (mut colours, mut edges) = (vec![0_u64; nodes.len()], Vec::new());
        for [subject, predicate, object] in triples {
            let [outward, inward] = [0, 1].map(|direction| mix(predicate.into(), direction));
            let (node, label, other) =
                match (nodes.binary_search(&subject), nodes.binary_search(&object)) {
                    (Ok(from), Ok(to)) => {
                        edges.extend([
                            (from as u32, to as u32, outward),
                            (to as u32, from as u32, inward),
                        ]);
                        continue;
                    }
                    (Ok(from), _) => (from, outward, object),
                    (_, Ok(to) | Err(to)) => (to, inward, subject),
                };
            colours[node] = colours[node].wrapping_add(mix(label, other.into()));
        }
        edges.sort_unstable();
        Self { colours, edges }
    }

    fn hash(mut self) -> u64 {
        let core = self.fold_trees();
        self.tell_apart(&core);
        let colour = |node: u32| self.colours[node as usize];
        let nodes = core.iter().map(|&node| mix(colour(node), 0));
        let edges = self
            .edges
            .iter()
            .map(|&(from, to, label)| mix(mix(colour(from), label), colour(to)));
        nodes.chain(edges).fold(0, u64::wrapping_add)
    }

    /// Folds leaves into their neighbours, layer by layer. Gives the nodes that are left: the one or
    /// two at a tree's centre, or those on and between cycles.
    fn fold_trees(&mut self) -> Vec<u32> {
        let mut degrees = vec![0_u32; self.colours.len()];
        self.edges
            .iter()
            .for_each(|edge| degrees[edge.0 as usize] += 1);
        let nodes = 0..degrees.len() as u32;
        let mut leaves: Vec<u32> = nodes
            .clone()
            .filter(|&node| degrees[node as usize] == 1)
            .collect();
        let (mut is_folded, mut left) = (vec![false; degrees.len()], degrees.len());
        while leaves.len() < left && !leaves.is_empty() {
            left -= leaves.len();
            for leaf in std::mem::take(&mut leaves) {
                is_folded[leaf as usize] = true;
                let start = self.edges.partition_point(|edge| edge.0 < leaf);
                let own = self.edges[start..].iter().take_while(|edge| edge.0 == leaf);
                for &(_, stem, label) in own.filter(|edge| !is_folded[edge.1 as usize]) {
                    let branch = mix(self.colours[leaf as usize], label);
                    self.colours[stem as usize] = self.colours[stem as usize].wrapping_add(branch);
                    degrees[stem as usize] -= 1;
                    leaves.extend((degrees[stem as usize] == 1).then_some(stem));
                }
            }
        }
        self.edges
            .retain(|edge| !is_folded[edge.0 as usize] && !is_folded[edge.1 as usize]);
        nodes.filter(|&node| !is_folded[node as usize]).collect()
    }

    /// Gives every node a colour of its own, so that equal hashes mean equal shapes.
    fn tell_apart(&mut self, core: &[u32]) {
        let (mut sorted, mut classes_before, mut before) = (core.to_vec(), 0, Vec::new());
        for _ in 0..MAX_REFINEMENTS {
            sorted.sort_unstable_by_key(|&node| (self.colours[node as usize], node));
            let is_tie =
                |pair: &&[u32]| self.colours[pair[0] as usize] == self.colours[pair[1] as usize];
            let mut ties = sorted.windows(2).filter(is_tie);
            let Some(&[tied, _]) = ties.next() else {
                return;
            };
            let classes = sorted.len() - 1 - ties.count();
            if std::mem::replace(&mut classes_before, classes) == classes {
                // Nothing tells these nodes apart, so any of them may go first.
                self.colours[tied as usize] = mix(self.colours[tied as usize], 1);
            }
            before.clone_from(&self.colours);
            self.colours
                .iter_mut()
                .for_each(|colour| *colour = mix(*colour, 2));
            for &(from, to, label) in &self.edges {
                let colour = &mut self.colours[from as usize];
                *colour = colour.wrapping_add(mix(before[to as usize], label));
            }
        }
        for (&node, place) in core.iter().zip(0..) {
            self.colours[node as usize] = mix(self.colours[node as usize], place);
        }
    }
}
