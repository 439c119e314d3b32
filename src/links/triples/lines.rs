//! Turtle and its relatives.
//!
//! Dumps are mostly lines of N-Triples without an escape, which are read in place. The first line
//! that is no whole statement hands the rest of the text to the parser of Turtle.

use std::io::{BufRead, Read};

use anyhow::{Result, bail};
use oxrdf::{BlankNodeRef, LiteralRef, NamedNodeRef, NamedOrBlankNodeRef, TermRef, TripleRef};
use oxttl::{NQuadsParser, TriGParser, TurtleParseError};

use super::{Each, MAX_TOKEN_BYTES};

pub(super) fn read(text: &mut dyn BufRead, base: &str, each: Each<'_>) -> Result<()> {
    let (mut line, mut lines_read) = (Vec::new(), 0);
    loop {
        line.clear();
        let length = text
            .take(MAX_TOKEN_BYTES as u64)
            .read_until(b'\n', &mut line)?;
        if length == 0 {
            return Ok(());
        }
        let plain = str::from_utf8(line.trim_ascii())
            .ok()
            .and_then(plain_triple);
        if let Some(triple) = plain {
            each(triple)?;
        } else if length == MAX_TOKEN_BYTES || !read_statement(&line, each)? {
            return read_turtle(&mut line.chain(text), base, lines_read, each);
        }
        lines_read += 1;
    }
}

/// Whether the line was N-Quads, a comment or empty.
fn read_statement(line: &[u8], each: Each<'_>) -> Result<bool> {
    let parser = NQuadsParser::new().for_slice(line);
    let Ok(quads) = parser.collect::<Result<Vec<_>, _>>() else {
        return Ok(false);
    };
    quads
        .iter()
        .try_for_each(|quad| each(quad.as_ref().into()))?;
    Ok(true)
}

fn read_turtle(text: &mut dyn Read, base: &str, lines_read: u64, each: Each<'_>) -> Result<()> {
    let parser = TriGParser::new().lenient().with_base_iri(base)?;
    for quad in parser.for_reader(text) {
        match quad {
            Ok(quad) => each(quad.as_ref().into())?,
            Err(TurtleParseError::Io(error)) => return Err(error.into()),
            Err(TurtleParseError::Syntax(error)) => {
                let line = lines_read + error.location().start.line + 1;
                bail!(
                    "line {line} is not valid Turtle or N-Triples: {}",
                    error.message()
                );
            }
        }
    }
    Ok(())
}

/// The triple of a line that needs no unescaping, resolving or change of case.
fn plain_triple(line: &str) -> Option<TripleRef<'_>> {
    if memchr::memchr2(b'\\', b'\r', line.as_bytes()).is_some() {
        return None;
    }
    let (subject, rest) = node(line)?;
    let (predicate, rest) = iri(rest.trim_ascii_start())?;
    let rest = rest.trim_ascii_start();
    let (object, rest): (TermRef<'_>, _) = match rest.strip_prefix('"') {
        Some(rest) => literal(rest).map(|(literal, rest)| (literal.into(), rest))?,
        None => node(rest).map(|(node, rest)| (node.into(), rest))?,
    };
    let rest = rest.trim_ascii_start();
    let after_graph = iri(rest).map_or(rest, |(_, rest)| rest.trim_ascii_start());
    (after_graph == ".").then(|| TripleRef::new(subject, predicate, object))
}

fn node(text: &str) -> Option<(NamedOrBlankNodeRef<'_>, &str)> {
    let Some(text) = text.strip_prefix("_:") else {
        return iri(text).map(|(iri, rest)| (iri.into(), rest));
    };
    let (label, rest) = text.split_once(' ')?;
    Some((BlankNodeRef::new(label).ok()?.into(), rest))
}

fn iri(text: &str) -> Option<(NamedNodeRef<'_>, &str)> {
    let text = text.strip_prefix('<')?;
    let end = memchr::memchr2(b'>', b'<', text.as_bytes())?;
    let (iri, rest) = (&text[..end], text[end..].strip_prefix('>')?);
    let scheme = iri.bytes().take_while(u8::is_ascii_alphabetic).count();
    let is_absolute = scheme > 0 && iri.as_bytes().get(scheme) == Some(&b':');
    is_absolute.then(|| (NamedNodeRef::new_unchecked(iri), rest))
}

fn literal(text: &str) -> Option<(LiteralRef<'_>, &str)> {
    let end = memchr::memchr(b'"', text.as_bytes())?;
    let (value, rest) = (&text[..end], &text[end + 1..]);
    if let Some(rest) = rest.strip_prefix("^^") {
        let (datatype, rest) = iri(rest)?;
        return Some((LiteralRef::new_typed_literal(value, datatype), rest));
    }
    let Some(rest) = rest.strip_prefix('@') else {
        return Some((LiteralRef::new_simple_literal(value), rest));
    };
    let is_in_tag = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    let (language, rest) = rest.split_at(rest.bytes().take_while(is_in_tag).count());
    let literal = LiteralRef::new_language_tagged_literal_unchecked(value, language);
    (!language.is_empty()).then_some((literal, rest))
}
