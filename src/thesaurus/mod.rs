//! Ontologies as files: reading, writing, checking and drawing.
//!
//! [`read`] and [`write`] choose a [`Form`] by the file's name and content. Every form passes
//! through the one editable model, [`crate::ontology::Ontology`].

mod branch;
mod check;
pub mod child;
mod draw;
pub mod edit;
mod files;
mod merge;
mod names;
mod outline;
mod rdf;
mod senses;
mod sheet;
#[cfg(test)]
mod tests;
mod ties;
mod topic;
mod vocabulary;

pub use branch::{cut_to_branches, members, retain};
pub use check::{Fault, Finding, check, warning};
pub use draw::{Extent, draw};
pub(crate) use files::read_whole;
pub use files::{Form, read, read_in, replace, replace_with, write};
pub use names::{NameError, Names, fold as fold_name};
pub use outline::{comments, read_number};
pub(crate) use rdf::restore_iri;
pub(crate) use rdf::{EntityBudget, declared_encoding};
pub use sheet::records;
pub use ties::{Bond, Tie};
pub use topic::Recipe;
pub use vocabulary::related;
pub(crate) use vocabulary::{PREFIXES, namespace};
