//! Writes Turtle, a subject at a time.

use std::io::{self, Write};

use oxrdf::vocab::{rdf, xsd};
use oxrdf::{Literal, NamedNode, NamedNodeRef, NamedOrBlankNode, Term, TripleRef};
use oxttl::TurtleSerializer;
use oxttl::turtle::WriterTurtleSerializer;

use crate::links::vocabulary::prefixes;
use crate::pile::phrases::moment;

/// `rdf:type`.
pub const A: &str = rdf::TYPE.as_str();

/// A document of ours.
pub struct Turtle<W: Write>(WriterTurtleSerializer<W>);

impl<W: Write> Turtle<W> {
    /// Opens with the `kind` of file and its version, and declares the `used` prefixes.
    pub fn new(mut out: W, kind: &str, used: &[&str]) -> io::Result<Self> {
        writeln!(out, "# haypile {kind} 1")?;
        let turtle = prefixes()
            .filter(|(name, _)| used.contains(name))
            .try_fold(TurtleSerializer::new(), |turtle, (name, iri)| {
                turtle.with_prefix(name, iri)
            });
        Ok(Self(turtle.map_err(io::Error::other)?.for_writer(out)))
    }

    /// States properties of a subject, leaving out those with no value.
    pub fn say<'a>(
        &mut self,
        subject: impl Into<NamedOrBlankNode>,
        facts: impl IntoIterator<Item = (&'a str, Option<Term>)>,
    ) -> io::Result<()> {
        let subject = subject.into();
        for (property, value) in facts {
            if let Some(value) = value {
                let property = NamedNodeRef::new_unchecked(property);
                self.0
                    .serialize_triple(TripleRef::new(&subject, property, &value))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.finish()
    }
}

/// An IRI that is known to be valid. A relative one is written as it is.
pub fn node(iri: impl Into<String>) -> NamedNode {
    NamedNode::new_unchecked(iri)
}

pub fn link(iri: impl Into<String>) -> Option<Term> {
    Some(node(iri).into())
}

/// A literal, unless the text is empty.
pub fn text(text: &str) -> Option<Term> {
    (!text.is_empty()).then(|| Literal::from(text).into())
}

pub fn number(number: u64) -> Option<Term> {
    Some(Literal::from(number).into())
}

pub fn time(seconds: u64) -> Option<Term> {
    Some(Literal::new_typed_literal(moment(seconds).to_string(), xsd::DATE_TIME).into())
}
