//! The plain text form: an indented outline of concepts, with `@` lines that say more about them.
//!
//! `docs/ontologies.md` describes it for those who write it.

mod read;
mod syntax;
mod write;

pub use read::{comments, read};
pub use syntax::{is_language, read_number};
pub use write::{write, write_terms};

use super::vocabulary::skos;

/// The version that the optional first line, `@haypile 1`, states.
const VERSION: &str = "1";
/// Short names of common attributes.
const NOTES: [(&str, &str); 2] = [("definition", skos::DEFINITION), ("note", skos::SCOPE_NOTE)];

/// What the mark before a concept says. Those below it inherit it.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Topic,
    Background,
    /// It counts against the whole topic.
    Against,
}

impl Sign {
    const MARKS: [(char, Self); 4] = [
        ('+', Self::Topic),
        ('~', Self::Background),
        ('-', Self::Against),
        ('−', Self::Against),
    ];

    fn usual_weight(self) -> f32 {
        if self == Self::Against { 0.0 } else { 1.0 }
    }
}
