//! Streams the triples of a file or a body in any RDF syntax, gzipped or not.
//!
//! The content decides the syntax, since names and media types are so often wrong. The names of
//! graphs are dropped. Nothing is fetched, so JSON-LD must carry its own context.

mod lines;
#[cfg(test)]
mod tests;
mod xml;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use oxjsonld::JsonLdParser;
use oxrdf::TripleRef;

use crate::thesaurus::declared_encoding;

/// The `Accept` header that asks for what [`read`] reads.
pub const ACCEPT: &str = "text/turtle, application/n-triples, application/rdf+xml;q=0.9, \
    application/n-quads;q=0.8, application/trig;q=0.8, application/ld+json;q=0.5";
/// The namespace of RDF's own terms.
pub const RDF_NAMESPACE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
/// The base of a file that states none, so that its relative IRIs stay the same wherever it lies.
pub const FILE_BASE: &str = "file:///";
/// No line of N-Triples, no term and no piece of XML may be longer.
pub const MAX_TOKEN_BYTES: usize = 16 << 20;
/// The syntax is told from so much of the start.
const OPENING_BYTES: u64 = 4096;
const BUFFER_BYTES: usize = 64 << 10;

type Each<'a> = &'a mut dyn FnMut(TripleRef<'_>) -> Result<()>;

/// The families of RDF syntaxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Turtle, TriG, N-Triples and N-Quads.
    Turtle,
    /// RDF/XML.
    Xml,
    /// JSON-LD.
    JsonLd,
}

impl Syntax {
    /// The syntax of a text that starts like this.
    pub fn of(opening: &[u8]) -> Self {
        let mut marks = opening.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next()) {
            (Some(b'<'), Some(b'?' | b'!')) => Self::Xml,
            (Some(b'<'), _) => {
                // A root element declares a namespace, and an IRI holds no space.
                let mut tag = opening
                    .trim_ascii_start()
                    .iter()
                    .take_while(|&&byte| byte != b'>');
                let has_space = tag.any(u8::is_ascii_whitespace);
                match has_space && memchr::memmem::find(opening, b"xmlns").is_some() {
                    true => Self::Xml,
                    false => Self::Turtle,
                }
            }
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{')) => Self::JsonLd,
            (Some(b'['), Some(b']')) if marks.next().is_none() => Self::JsonLd,
            _ => Self::Turtle,
        }
    }
}

/// Passes on each triple of a file. Relative IRIs are resolved against [`FILE_BASE`].
pub fn read_file(path: &Path, each: impl FnMut(TripleRef<'_>) -> Result<()>) -> Result<()> {
    let read = || read(File::open(path)?, FILE_BASE, each);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Passes on each triple of a body that came from `base`. A body that is cut short or broken is an
/// error, which may come after some of its triples.
pub fn read(
    body: impl Read,
    base: &str,
    mut each: impl FnMut(TripleRef<'_>) -> Result<()>,
) -> Result<()> {
    read_any(Box::new(body), base, &mut each)
}

fn read_any(body: Box<dyn Read + '_>, base: &str, each: Each<'_>) -> Result<()> {
    let (mut opening, mut body) = peek(body)?;
    if opening.starts_with(b"\x1F\x8B") {
        (opening, body) = peek(Box::new(MultiGzDecoder::new(body))).context("unpacking it")?;
    }
    let text = DecodeReaderBytesBuilder::new()
        .encoding(declared_encoding(&opening).filter(|&named| named != encoding_rs::UTF_8))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(body);
    let (opening, text) = peek(Box::new(text))?;
    refuse_other_formats(&opening)?;
    let text: &mut dyn BufRead = &mut BufReader::with_capacity(BUFFER_BYTES, text);
    match Syntax::of(&opening) {
        Syntax::Turtle => lines::read(text, base, each),
        Syntax::Xml => xml::read(text, base, each),
        Syntax::JsonLd => read_json(text, base, each),
    }
}

/// The first bytes, and a reader that still has them.
pub(super) fn peek<'a>(mut body: Box<dyn Read + 'a>) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut opening = Vec::new();
    (&mut body).take(OPENING_BYTES).read_to_end(&mut opening)?;
    Ok((opening.clone(), Box::new(Cursor::new(opening).chain(body))))
}

fn refuse_other_formats(opening: &[u8]) -> Result<()> {
    let start = opening.trim_ascii_start().to_ascii_lowercase();
    let starts = |marks: &[&[u8]]| marks.iter().any(|mark| start.starts_with(mark));
    ensure!(
        !starts(&[b"<!doctype html", b"<html"]),
        "it is a web page, not RDF"
    );
    ensure!(
        !starts(&[b"pk\x03\x04", b"bzh9", b"\xFD7zxz", b"\x28\xB5\x2F\xFD"]),
        "it is packed, but not with gzip; unpack it first"
    );
    Ok(())
}

fn read_json(text: &mut dyn BufRead, base: &str, each: Each<'_>) -> Result<()> {
    let parser = JsonLdParser::new().with_base_iri(base)?.for_reader(text);
    let parser = parser.with_load_document_callback(|address, _| {
        Err(format!("the context {address} is not fetched; put it into the file").into())
    });
    for quad in parser {
        match quad {
            Ok(quad) => each(quad.as_ref().into())?,
            Err(error) => bail!("it is not valid JSON-LD: {error}"),
        }
    }
    Ok(())
}
