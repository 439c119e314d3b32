//! Finds what is wrong with an ontology.
//!
//! The errors are the integrity conditions of the SKOS Reference, and what makes a hierarchy or an
//! axiom meaningless. The warnings follow the quality issues of qSKOS (Mader, Haslhofer and Isaac).

mod axioms;
mod labels;
mod structure;

use serde::Serialize;

pub use structure::warning;

use crate::ontology::{ConceptId, Ontology};

/// A kind of fault. Errors come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Concepts lie above each other.
    Cycle,
    /// A concept is broader than, or related to, itself.
    SelfReference,
    /// A concept that should be in the file is referred to, but not described.
    DanglingReference,
    /// An axiom contradicts the hierarchy, a relation or another axiom.
    BrokenAxiom,
    /// One concept is both above another and related to it (SKOS S27).
    RelationClash,
    /// Two concepts are both an exact match and a broad or related one (SKOS S46).
    MappingClash,
    /// A concept has several preferred labels in one language (SKOS S14).
    SeveralPreferredLabels,
    /// A label is more than one of preferred, alternative and hidden (SKOS S13).
    LabelClash,
    /// Several concepts have one label, which can count for only one of them.
    SharedLabel,
    /// A concept has no label to be found by.
    NoLabel,
    /// A concept has no link to any other, in an ontology that has links.
    Orphan,
    /// A broader concept is already implied by another.
    RedundantBroader,
    /// A concept is declared a top, and has a broader one.
    TopHasBroader,
    /// A relation's end is not known to be in its domain or range.
    OutsideDomain,
    /// A concept of another vocabulary is referred to.
    OutsideReference,
}

impl Fault {
    /// Whether the ontology is wrong, and not merely untidy.
    pub fn is_error(self) -> bool {
        self <= Self::LabelClash
    }

    /// Its name in words, such as "dangling reference".
    pub fn words(self) -> String {
        let name = serde_json::to_value(self).unwrap_or_default();
        name.as_str().unwrap_or_default().replace('_', " ")
    }
}

/// One fault.
#[derive(Debug)]
pub struct Finding {
    /// Its kind.
    pub fault: Fault,
    /// The concepts at fault. Those of other vocabularies are only in the message.
    pub concepts: Vec<ConceptId>,
    /// A sentence that names them.
    pub message: String,
}

/// Every fault, by kind.
pub fn check(ontology: &Ontology) -> Vec<Finding> {
    let mut findings = Vec::new();
    structure::check(ontology, &mut findings);
    axioms::check(ontology, &mut findings);
    labels::check(ontology, &mut findings);
    findings.sort_by_key(|finding| finding.fault);
    findings
}

/// A concept's name within a sentence.
fn named(ontology: &Ontology, id: ConceptId) -> String {
    match ontology.concepts.get(id.index()) {
        Some(concept) if !concept.labels.is_empty() => format!("\"{}\"", ontology.name(id)),
        Some(concept) if concept.iri.is_some() => format!("<{}>", ontology.name(id)),
        _ => format!("concept {}", u64::from(id.0) + 1),
    }
}

/// The first few items, and how many more there are.
fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const MAX_NAMED: usize = 8;
    let more = items.len().saturating_sub(MAX_NAMED);
    let mut named: Vec<_> = items.take(MAX_NAMED).collect();
    let last = if more > 0 {
        Some(format!("{more} more"))
    } else {
        named.pop()
    };
    let parts = [named.join(", "), last.unwrap_or_default()];
    parts.join(if named.is_empty() { "" } else { " and " })
}
