//! SKOS, RDFS and OWL, in Turtle, RDF/XML and N-Triples.
//!
//! A file is parsed into a [`graph`]. [`roles`] decides what each resource is, and [`read`] makes
//! the model of that. A statement that the model has no field for becomes an attribute, so that
//! [`write`] can state it again.

mod entities;
mod graph;
mod iri;
mod read;
mod roles;
mod syntax;
mod write;

pub use entities::EntityBudget;
pub use iri::restore as restore_iri;
pub use syntax::{declared_encoding, read_turtle, read_xml, write};

/// The version of our own terms, which an export states.
const VERSION: &str = "1";
