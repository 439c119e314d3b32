//! The features of a resource within its graph: its values, those that lie in nodes of their own,
//! and its links in both directions.

use anyhow::Result;
use foldhash::HashMap;

use super::graph::Graph;
use super::moves::{Move, Standing};
use super::terms::{Id, Kind, Terms};
use crate::links::matching::{Builder, Features};
use crate::text::mix;

/// No more triples are read for one resource, nor more links to it.
const MAX_TRIPLES_READ: usize = 512;
const MAX_DEPTH_NODES: u8 = 3;
const LINK_WEIGHT: f32 = 1.0;
/// A link to a resource whose fate is open matches nothing yet, and so holds a match back a little.
const OPEN_LINK_WEIGHT: f32 = 0.3;
/// A value counts again with its property, which tells apart resources with the same values.
const PROPERTY_WEIGHT: f32 = 0.4;
/// Past so many links in one direction, they share their weight.
const FULL_LINKS: f32 = 4.0;

/// One graph, and what is known so far of both.
pub struct Neighbourhood<'a> {
    pub graph: &'a Graph,
    pub terms: &'a Terms,
    /// The nodes whose values count as those of the resources that point to them; sorted.
    pub parts: &'a [Id],
    pub standings: &'a [Standing],
    /// The moves found so far, by the new resource.
    pub moves: &'a HashMap<Id, Move>,
    /// How many triples of settled resources have each term for their object.
    pub uses: &'a [u8],
    /// Each open resource with the place of a triple that points to it; sorted.
    pub incoming: &'a [(Id, u32)],
    /// The number of `rdf:type`.
    pub class_property: Id,
}

impl Neighbourhood<'_> {
    pub fn features(&self, resource: Id, builder: &mut Builder, limit: usize) -> Result<Features> {
        builder.add_name(&self.terms.text(resource)?);
        let mut allowance = MAX_TRIPLES_READ;
        self.add_node(resource, None, 0, &mut allowance, builder)?;
        let incoming = self.links_to(resource);
        let share = (FULL_LINKS / incoming.len() as f32).sqrt().min(1.0);
        for &(_, at) in incoming.iter().take(MAX_TRIPLES_READ) {
            let [subject, predicate, _] = self.graph.triples[at as usize];
            // To be one of a collection's many members says little.
            let place = |key: [Id; 2]| {
                self.graph
                    .triples
                    .partition_point(|triple| triple[..2] < key[..])
            };
            let members = place([subject, predicate + 1]) - place([subject, predicate]);
            self.add_link(subject, share / (members as f32).sqrt(), builder);
        }
        Ok(builder.finish(limit))
    }

    /// `through`: the resource's own property that led to this node.
    fn add_node(
        &self,
        node: Id,
        through: Option<Id>,
        depth: u8,
        allowance: &mut usize,
        builder: &mut Builder,
    ) -> Result<()> {
        let triples = self.graph.first_about(node, *allowance);
        *allowance -= triples.len();
        let links = triples
            .iter()
            .filter(|triple| self.terms.kind(triple[2]) == Kind::Iri);
        let share = (FULL_LINKS / links.count() as f32).sqrt().min(1.0);
        for &[_, predicate, object] in triples {
            let property = through.unwrap_or(predicate);
            let rarity = (1.0 + f32::from(self.uses[self.identity(object) as usize]))
                .sqrt()
                .recip();
            let is_part = self.terms.kind(object) == Kind::Blank
                || self.is_open(object) && self.parts.binary_search(&object).is_ok();
            if is_part && depth < MAX_DEPTH_NODES {
                self.add_node(object, Some(property), depth + 1, allowance, builder)?;
                continue;
            }
            match self.terms.kind(object) {
                Kind::Literal => builder.add_value(&self.terms.text(object)?, rarity),
                Kind::Iri if predicate == self.class_property => {}
                Kind::Iri => self.add_link(object, rarity * share, builder),
                Kind::Blank => continue,
            }
            if !self.is_open(object) {
                let statement = mix(property.into(), self.identity(object).into());
                builder.add(statement, rarity * PROPERTY_WEIGHT);
            }
        }
        Ok(())
    }

    /// Neither the property nor the direction is part of the feature, since either may change.
    fn add_link(&self, neighbour: Id, weight: f32, builder: &mut Builder) {
        let kind = if self.is_open(neighbour) {
            OPEN_LINK_WEIGHT
        } else {
            LINK_WEIGHT
        };
        builder.add(
            mix(u64::MAX, self.identity(neighbour).into()),
            weight * kind,
        );
    }

    fn links_to(&self, resource: Id) -> &[(Id, u32)] {
        let rest = &self.incoming[self.incoming.partition_point(|link| link.0 < resource)..];
        &rest[..rest.partition_point(|link| link.0 == resource)]
    }

    fn is_open(&self, term: Id) -> bool {
        self.standings[term as usize].is_open()
    }

    /// The term's number in the old graph.
    fn identity(&self, term: Id) -> Id {
        match self.standings[term as usize] {
            Standing::MovedHere => self.moves[&term].from,
            _ => term,
        }
    }
}
