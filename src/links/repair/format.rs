//! The kinds of file that can be repaired, and the edits that each needs.

use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs::Encoding;
use oxiri::Iri;
use oxrdf::{NamedNodeRef, TermRef};
use serde::Deserialize;
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::moves::{Moves, encode};
use super::text::{Edit, Text};
use super::{bibtex, html, json, markdown, table, turtle, xml};
use crate::links::triples::{self, FILE_BASE, Syntax};
use crate::text::mix;
use crate::thesaurus::{Form, declared_encoding};

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Any syntax of RDF; the content says which.
    Rdf,
    /// HTML or XHTML.
    Html,
    /// CommonMark, with GitHub's tables and footnotes.
    Markdown,
    /// BibTeX or BibLaTeX.
    Bibtex,
    /// A table with commas, semicolons, tabs or bars.
    Csv,
}

impl Format {
    /// The format that a file's name suggests. A further `.gz` is passed over.
    pub fn of_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match (
            name.trim_end_matches(".gz").rsplit_once('.')?.1,
            Form::of_name(path),
        ) {
            (_, Some(Form::Turtle | Form::RdfXml | Form::NTriples))
            | ("nq" | "trig" | "jsonld", _) => Some(Self::Rdf),
            (_, Some(Form::Csv)) => Some(Self::Csv),
            ("html" | "htm" | "xhtml", _) => Some(Self::Html),
            ("md" | "markdown" | "rmd" | "qmd", _) => Some(Self::Markdown),
            ("bib" | "bibtex", _) => Some(Self::Bibtex),
            _ => None,
        }
    }

    pub(super) fn declared_encoding(self, bytes: &[u8]) -> Option<&'static Encoding> {
        match self {
            Self::Html => html::declared_encoding(bytes).or_else(|| declared_encoding(bytes)),
            Self::Rdf => declared_encoding(bytes),
            _ => None,
        }
    }

    /// The sorted edits of a text, in characters that its encoding has.
    pub(super) fn edits(
        self,
        file: &Text<'_>,
        base: Option<&Url>,
        moves: &Moves,
    ) -> Result<Vec<Edit>> {
        let text = &*file.text;
        let syntax = (self == Self::Rdf).then(|| Syntax::of(text.as_bytes()));
        let iri = Iri::parse_unchecked(base.map_or(FILE_BASE, Url::as_str).to_owned());
        let mut edits = match (self, syntax) {
            (Self::Html, _) => html::edits(text, text, base, moves),
            (Self::Markdown, _) => markdown::edits(text, base, moves),
            (Self::Bibtex, _) => bibtex::edits(text, moves),
            (Self::Csv, _) => table::edits(text, moves),
            (Self::Rdf, Some(Syntax::Xml)) => xml::edits(text, iri, moves)?,
            (Self::Rdf, Some(Syntax::JsonLd)) => json::edits(text, iri, moves)?,
            (Self::Rdf, _) => turtle::edits(text, iri, moves),
        };
        for edit in edits.iter_mut().filter(|_| !file.is_unicode()) {
            edit.text = edit
                .text
                .chars()
                .map(|letter| in_ascii(letter, syntax))
                .collect();
        }
        edits.sort_by_key(|edit| (edit.at.start, edit.at.end));
        let mut reached = 0;
        edits.retain(|edit| {
            let old = &text[edit.at.clone()];
            let is_kept = edit.at.start >= reached && old != edit.text && !old.contains('\n');
            reached = if is_kept { edit.at.end } else { reached };
            is_kept
        });
        Ok(edits)
    }
}

/// In RDF, percent-encoding would make another IRI.
fn in_ascii(letter: char, syntax: Option<Syntax>) -> String {
    match syntax {
        _ if letter.is_ascii() => letter.to_string(),
        Some(Syntax::Xml) => format!("&#{};", u32::from(letter)),
        Some(Syntax::Turtle) => format!("\\U{:08X}", u32::from(letter)),
        Some(Syntax::JsonLd) => letter
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("\\u{unit:04X}"))
            .collect(),
        None => encode(&letter.to_string(), |_| true),
    }
}

/// A hash of a file's triples with `moves` made, whatever their order and their blank nodes' labels.
pub(super) fn graph_hash(bytes: &[u8], base: Option<&Url>, moves: Option<&Moves>) -> Result<u64> {
    let iri = |iri: NamedNodeRef<'_>| {
        let moved = moves.and_then(|moves| moves.of_iri(iri.as_str()));
        xxh3_64(moved.unwrap_or(iri.as_str()).as_bytes())
    };
    let term = |term: TermRef<'_>| match term {
        TermRef::NamedNode(name) => iri(name),
        TermRef::BlankNode(_) => 0,
        // An XML literal takes in the namespaces declared around it, which a repair may add to.
        TermRef::Literal(literal) if literal.datatype() == oxrdf::vocab::rdf::XML_LITERAL => 1,
        TermRef::Literal(literal) => {
            mix(xxh3_64(literal.value().as_bytes()), iri(literal.datatype()))
        }
    };
    let mut sum = 0_u64;
    triples::read(bytes, base.map_or(FILE_BASE, Url::as_str), |triple| {
        sum = sum.wrapping_add(mix(
            mix(term(triple.subject.into()), iri(triple.predicate)),
            term(triple.object),
        ));
        Ok(())
    })?;
    Ok(sum)
}

/// Fails unless the repaired RDF says just what `expected` is the hash of.
pub(super) fn check_graph(repaired: &[u8], base: Option<&Url>, expected: u64) -> Result<()> {
    ensure!(
        graph_hash(repaired, base, None).is_ok_and(|found| found == expected),
        "it writes a moved IRI in a way that cannot be changed in place; convert it to Turtle, or use --sparql"
    );
    Ok(())
}
