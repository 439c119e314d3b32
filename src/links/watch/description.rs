//! What an RDF document says of the resources that are watched in it.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use oxrdf::{NamedOrBlankNode, NamedOrBlankNodeRef, Term, TermRef, Triple, TripleRef};
use xxhash_rust::xxh3::xxh3_64;

use super::link::Snapshot;
use crate::crawl::Delivery;
use crate::links::matching::Features;
use crate::links::{MAX_DETAIL_BYTES, triples};
use crate::net::Head;

/// The most that a document may unpack to.
const MAX_DOCUMENT_BYTES: u64 = 256 << 20;
/// Past this much of a document, only triples about watched resources are held, and as much again.
const MAX_HELD_BYTES: usize = 4 << 20;
const MAX_TITLE_BYTES: usize = 256;
const LABELS: [&str; 4] = ["#prefLabel", "#label", "/title", "/name"];

/// Whether a reply says that it is RDF.
pub fn is_rdf(head: &Head) -> bool {
    let endings = [
        "turtle",
        "rdf+xml",
        "n-triples",
        "n-quads",
        "trig",
        "ld+json",
        "/n3",
    ];
    (head.media_type()).is_some_and(|name| endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether a reply may be RDF from a server that does not know the type.
pub fn may_be_rdf(head: &Head) -> bool {
    let endings = ["/plain", "/xml", "octet-stream"];
    (head.media_type()).is_none_or(|name| endings.iter().any(|ending| name.ends_with(ending)))
}

/// A triple as a line of N-Triples, with blank nodes named by `label`.
pub fn line(triple: TripleRef<'_>, label: impl Fn(&str) -> u64) -> String {
    let term = |term: TermRef<'_>| match term {
        TermRef::BlankNode(node) => format!("_:b{:x}", label(node.as_str())),
        other => other.to_string(),
    };
    let (subject, object) = (term(triple.subject.into()), term(triple.object));
    format!("{subject} {} {object} .", triple.predicate)
}

/// A document, or as much of it as is held.
#[derive(Default)]
pub struct Graph {
    by_subject: HashMap<NamedOrBlankNode, Vec<Triple>>,
    /// Parsers name blank nodes afresh each time, so each is named by what is said of it.
    labels: HashMap<String, u64>,
    /// Of all its triples, in any order.
    fingerprint: u64,
    is_whole: bool,
}

impl Graph {
    /// Reads a reply. `watched` are the IRIs whose triples are held even if it is large.
    pub fn read(delivery: &mut Delivery, watched: &HashSet<&str>) -> Result<Self> {
        let (mut graph, mut bytes) = (Self::default(), 0);
        graph.is_whole = true;
        let base = delivery.url.to_string();
        triples::read(delivery.content(MAX_DOCUMENT_BYTES), &base, |triple| {
            let line = line(triple, |_| 0);
            let hash = xxh3_64(line.as_bytes());
            graph.fingerprint = graph.fingerprint.wrapping_add(hash);
            let is_watched = matches!(triple.subject, NamedOrBlankNodeRef::NamedNode(iri) if watched.contains(iri.as_str()));
            if bytes > MAX_HELD_BYTES << u8::from(is_watched) {
                graph.is_whole = false;
                return Ok(());
            }
            bytes += line.len() + size_of::<Triple>();
            if let NamedOrBlankNodeRef::BlankNode(node) = triple.subject {
                let label = graph.labels.entry(node.as_str().to_owned()).or_default();
                *label = label.wrapping_add(hash);
            }
            let triples = graph.by_subject.entry(triple.subject.into_owned());
            triples.or_default().push(triple.into_owned());
            Ok(())
        })?;
        Ok(graph)
    }

    /// The IRIs that it says something about.
    pub fn subjects(&self) -> impl Iterator<Item = &str> {
        self.by_subject.keys().filter_map(|subject| match subject {
            NamedOrBlankNode::NamedNode(iri) => Some(iri.as_str()),
            NamedOrBlankNode::BlankNode(_) => None,
        })
    }

    fn about(&self, iri: &str) -> Option<&Vec<Triple>> {
        let subject = NamedOrBlankNode::from(oxrdf::NamedNode::new_unchecked(iri));
        self.by_subject.get(&subject)
    }

    pub fn describes(&self, iri: &str) -> bool {
        self.about(iri).is_some()
    }

    /// A resource's triples with those of its blank nodes; or, if it has none, the whole document.
    pub fn snapshot(&self, iri: &str) -> Snapshot {
        let Some(own) = self.about(iri) else {
            let all = self.by_subject.values().flatten();
            let lines = self.lines(all.filter(|_| self.is_whole));
            return Snapshot {
                fingerprint: self.fingerprint,
                triples: unless_large(lines),
                ..Snapshot::default()
            };
        };
        let (mut triples, mut at, mut reached) = (own.clone(), 0, HashSet::default());
        while let Some(triple) = triples.get(at) {
            // In a part of a document, the triples of a blank node are there only by chance.
            if let (Term::BlankNode(node), true) = (&triple.object, self.is_whole)
                && reached.insert(node.clone())
                && let Some(more) = self.by_subject.get(&NamedOrBlankNode::from(node.clone()))
            {
                triples.extend_from_slice(more);
            }
            at += 1;
        }
        let lines = self.lines(triples.iter());
        Snapshot {
            title: title_in(own),
            fingerprint: xxh3_64(lines.concat().as_bytes()),
            features: Features::of_resource(iri, &triples),
            triples: unless_large(lines),
            is_described: true,
            ..Snapshot::default()
        }
    }

    fn lines<'a>(&self, triples: impl Iterator<Item = &'a Triple>) -> Vec<String> {
        let label = |name: &str| {
            *self
                .labels
                .get(name)
                .filter(|_| self.is_whole)
                .unwrap_or(&0)
        };
        let mut lines: Vec<_> = triples.map(|triple| line(triple.as_ref(), label)).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

/// A part of the lines would make a wrong difference, so all are kept or none.
fn unless_large(lines: Vec<String>) -> Vec<String> {
    let bytes: usize = lines.iter().map(String::len).sum();
    if bytes <= 4 * MAX_DETAIL_BYTES {
        lines
    } else {
        Vec::new()
    }
}

fn title_in(triples: &[Triple]) -> String {
    let label = |ending: &&str| {
        let labels = triples
            .iter()
            .filter(|it| it.predicate.as_str().ends_with(ending));
        labels.into_iter().find_map(|triple| match &triple.object {
            Term::Literal(value) => Some(value.value()),
            _ => None,
        })
    };
    let title = LABELS.iter().find_map(label).unwrap_or_default();
    title[..title.floor_char_boundary(MAX_TITLE_BYTES)].to_owned()
}
