//! The topic as concepts, and its compiled form.
//!
//! A [`TopicBuilder`] learns an [`Ontology`] from examples and terms. That is the form to edit.
//! [`Ontology::compile`] turns it into bytes, which [`Compiled`] uses in place. A [`Matcher`]
//! finds a compiled ontology's concepts in text, and [`Weights`] says what each counts for.

mod builder;
mod compiled;
mod general;
mod gist;
mod matcher;
mod model;
mod sense;
mod weights;

pub use builder::{MAX_EXAMPLES, TermError, TopicBuilder, TopicError};
pub use compiled::{Compiled, FormatError};
pub use general::{Rarity, ZoneWeights, emphasis, han_word_bytes, look_up};
pub use gist::{GIST_WEIGHT, Gist, TopicGist, blend};
pub use matcher::{Matcher, Mentions, Reading};
pub use model::{
    Attribute, Axiom, Concept, ConceptId, ConceptKind, Label, LabelKind, MAX_ANCESTORS, Ontology,
    Relation, RelationType, RelationTypeId, Value,
};
pub use sense::Sense;
pub use weights::{Credit, Weights};
