//! Whether two resources go by different names. In a small graph, that is all that tells one
//! colleague or one annual report from the next.

use std::collections::BTreeSet;

use anyhow::Result;

use super::graph::Graph;
use super::terms::{Id, Kind, Terms};
use crate::text::fold_words;

/// How naming properties end, in RDFS, SKOS, Dublin Core, FOAF, schema.org and most others.
const ENDINGS: [&str; 3] = ["label", "title", "name"];
const MAX_TRIPLES_READ: usize = 64;

/// The words of each of a resource's names.
pub struct Labels(Vec<BTreeSet<String>>);

impl Labels {
    pub fn of(resource: Id, graph: &Graph, terms: &Terms) -> Result<Self> {
        let mut labels = Vec::new();
        for &[_, predicate, object] in graph.first_about(resource, MAX_TRIPLES_READ) {
            let property = terms.text(predicate)?.to_lowercase();
            if terms.kind(object) == Kind::Literal
                && ENDINGS.iter().any(|end| property.ends_with(end))
            {
                labels.push(
                    fold_words(&terms.text(object)?, |_| None)
                        .into_iter()
                        .collect(),
                );
            }
        }
        Ok(Self(labels))
    }

    /// Whether both have names, and each two of them differ in a number or in half of their words.
    pub fn contradict(&self, other: &Self) -> bool {
        let has_own_number = |one: &BTreeSet<String>, other| {
            one.difference(other)
                .any(|word| word.contains(|letter: char| letter.is_ascii_digit()))
        };
        let mut pairs = self
            .0
            .iter()
            .flat_map(|ours| other.0.iter().map(move |theirs| (ours, theirs)));
        !self.0.is_empty()
            && !other.0.is_empty()
            && pairs.all(|(ours, theirs)| {
                2 * ours.intersection(theirs).count() <= ours.len().min(theirs.len())
                    || has_own_number(ours, theirs) && has_own_number(theirs, ours)
            })
    }
}
