//! One side of a comparison, as sorted triples of numbers.

use std::cmp::Ordering;
use std::ops::Range;

use super::terms::{Id, Kind, Terms};

pub type Triple = [Id; 3];

pub struct Graph {
    pub triples: Vec<Triple>,
    /// For each triple, whether the other side lacks it.
    pub is_changed: Vec<bool>,
    /// The changed triples about blank nodes, each after the resource that leads to it, if any.
    pub hanging: Vec<(Option<Id>, u32)>,
}

impl Graph {
    pub fn new(mut triples: Vec<Triple>) -> Self {
        triples.sort_unstable_by_key(|&[subject, predicate, object]| {
            (u64::from(subject) << 32 | u64::from(predicate), object)
        });
        triples.dedup();
        triples.shrink_to_fit();
        Self {
            is_changed: vec![true; triples.len()],
            triples,
            hanging: Vec::new(),
        }
    }

    /// Marks the triples that both graphs have as unchanged.
    pub fn cancel(&mut self, other: &mut Self) {
        each_in_both(
            &self.triples,
            &other.triples,
            |&triple| triple,
            |here, there| {
                (self.is_changed[here], other.is_changed[there]) = (false, false);
            },
        );
    }

    fn places(&self, subject: Id, limit: usize) -> Range<usize> {
        let start = self.triples.partition_point(|triple| triple[0] < subject);
        let about = self.triples[start..]
            .iter()
            .take_while(|triple| triple[0] == subject);
        start..start + about.take(limit).count()
    }

    /// At most `limit` of a subject's triples.
    pub fn first_about(&self, subject: Id, limit: usize) -> &[Triple] {
        &self.triples[self.places(subject, limit)]
    }

    /// The subjects that have an IRI, in order.
    pub fn resources<'a>(&'a self, terms: &'a Terms) -> impl Iterator<Item = Id> + 'a {
        let subjects = self
            .triples
            .chunk_by(|one, other| one[0] == other[0])
            .map(|run| run[0][0]);
        subjects.filter(|&subject| terms.kind(subject) == Kind::Iri)
    }

    pub fn changed(&self) -> impl Iterator<Item = Triple> + '_ {
        let marked = self.triples.iter().zip(&self.is_changed);
        marked.filter_map(|(&triple, is_changed)| is_changed.then_some(triple))
    }

    /// The changed triples of a resource and its blank nodes, or of the blank nodes of no resource.
    pub fn changes_of(&self, owner: Option<Id>) -> Vec<Triple> {
        let own = owner.map_or(0..0, |subject| self.places(subject, usize::MAX));
        let start = self.hanging.partition_point(|entry| entry.0 < owner);
        let hanging = self.hanging[start..]
            .iter()
            .take_while(|entry| entry.0 == owner);
        let places = own
            .filter(|&at| self.is_changed[at])
            .chain(hanging.map(|entry| entry.1 as usize));
        places.map(|at| self.triples[at]).collect()
    }
}

/// Pairs off the places of items with equal keys in two lists that are sorted by them.
pub fn each_in_both<T, K: Ord>(
    ours: &[T],
    theirs: &[T],
    key: impl Fn(&T) -> K,
    mut each: impl FnMut(usize, usize),
) {
    let (mut here, mut there) = (0, 0);
    while let (Some(one), Some(other)) = (ours.get(here), theirs.get(there)) {
        let order = key(one).cmp(&key(other));
        if order == Ordering::Equal {
            each(here, there);
        }
        here += usize::from(order.is_le());
        there += usize::from(order.is_ge());
    }
}
