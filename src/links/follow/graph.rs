//! A small RDF document, held whole to be looked through.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Result, ensure};
use oxrdf::vocab::rdf;
use oxrdf::{Term, TermRef};

use crate::links::triples;

/// The most that a description or an announcement may take in memory.
const MAX_GRAPH_BYTES: usize = 48 << 20;
/// What a triple costs besides its text.
const TRIPLE_BYTES: usize = 300;

/// For each subject, as N-Triples spells it, its properties and values.
#[derive(Default)]
pub struct Graph(BTreeMap<String, Node>);

/// What is said of one subject.
#[derive(Default)]
pub struct Node(Vec<(String, Term)>);

impl Graph {
    pub fn read(body: impl Read, base: &str) -> Result<Self> {
        let (mut graph, mut bytes) = (Self::default(), 0);
        triples::read(body, base, |triple| {
            bytes += TRIPLE_BYTES + triple.to_string().len();
            ensure!(bytes <= MAX_GRAPH_BYTES, "it takes more than 48 MiB");
            let fact = (
                triple.predicate.as_str().to_owned(),
                triple.object.into_owned(),
            );
            graph
                .0
                .entry(triple.subject.to_string())
                .or_default()
                .0
                .push(fact);
            Ok(())
        })?;
        Ok(graph)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.iter().map(|(name, node)| (name.as_str(), node))
    }

    /// The nodes that a property of a node leads to.
    pub fn follow<'a>(
        &'a self,
        node: &'a Node,
        property: &'a str,
    ) -> impl Iterator<Item = &'a Node> {
        node.all(property)
            .filter_map(|value| self.0.get(&value.to_string()))
    }
}

impl Node {
    pub fn all<'a>(&'a self, property: &'a str) -> impl Iterator<Item = &'a Term> {
        let facts = self.0.iter().filter(move |(known, _)| known == property);
        facts.map(|(_, value)| value)
    }

    /// The IRIs and the texts that a property has.
    pub fn texts<'a>(&'a self, property: &'a str) -> impl Iterator<Item = &'a str> {
        self.all(property).filter_map(|value| match value.as_ref() {
            TermRef::NamedNode(node) => Some(node.as_str()),
            TermRef::Literal(text) => Some(text.value()),
            TermRef::BlankNode(_) => None,
        })
    }

    pub fn text<'a>(&'a self, property: &'a str) -> Option<&'a str> {
        self.texts(property).next()
    }

    pub fn is_a(&self, class: &str) -> bool {
        self.texts(rdf::TYPE.as_str()).any(|own| own == class)
    }
}
