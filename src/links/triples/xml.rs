//! RDF/XML, with the checks that its parser leaves out.

use std::io::{self, BufRead, Cursor, Read};

use anyhow::{Result, bail, ensure};
use oxrdfxml::{RdfXmlParseError, RdfXmlParser};
use quick_xml::events::Event;

use super::{Each, MAX_TOKEN_BYTES, RDF_NAMESPACE};
use crate::thesaurus::EntityBudget;

const MAX_DEPTH_ELEMENTS: usize = 10_000;

pub(super) fn read(text: &mut dyn BufRead, base: &str, each: Each<'_>) -> Result<()> {
    let mut checked = Checked {
        events: quick_xml::Reader::from_reader(Recorder {
            text,
            seen: Vec::new(),
        }),
        scratch: Vec::new(),
        piece: Cursor::default(),
        entities: EntityBudget::default(),
        depth: 0,
        names_rdf: false,
        line: 1,
    };
    let parser = RdfXmlParser::new().lenient().with_base_iri(base)?;
    let mut fault = None;
    for triple in parser.for_reader(&mut checked) {
        match triple {
            Ok(triple) => each(triple.as_ref())?,
            Err(error) => {
                fault = Some(error);
                break;
            }
        }
    }
    match fault {
        None => Ok(()),
        Some(RdfXmlParseError::Io(error)) => bail!("line {}: {error}", checked.line),
        Some(error) => bail!("line {} is not valid RDF/XML: {error}", checked.line),
    }
}

/// Passes XML on a tag at a time, with plain line ends and without its declaration, whose encoding
/// no longer holds.
struct Checked<'a> {
    events: quick_xml::Reader<Recorder<'a>>,
    scratch: Vec<u8>,
    piece: Cursor<String>,
    entities: EntityBudget,
    depth: usize,
    names_rdf: bool,
    line: usize,
}

impl Checked<'_> {
    /// Whether there was another piece.
    fn advance(&mut self) -> Result<bool> {
        self.scratch.clear();
        let event = self.events.read_event_into(&mut self.scratch)?;
        let seen = &mut self.events.get_mut().seen;
        let (text, piece) = (str::from_utf8(seen)?, self.piece.get_mut());
        piece.clear();
        match text.contains('\r') {
            true => piece.push_str(&text.replace("\r\n", "\n").replace('\r', "\n")),
            false => piece.push_str(text),
        }
        seen.clear();
        self.line += memchr::memchr_iter(b'\n', piece.as_bytes()).count();
        self.names_rdf = self.names_rdf || piece.contains(RDF_NAMESPACE);
        match event {
            Event::Decl(_) => piece.clear(),
            Event::DocType(_) => self.entities.declare(piece),
            Event::Start(_) | Event::Empty(_) if !self.names_rdf => {
                bail!("it is XML, but not RDF/XML")
            }
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth = self.depth.saturating_sub(1),
            Event::Eof => {
                // The parser takes a download that stopped between two elements for a whole one.
                let is_whole = self.depth == 0 && self.names_rdf;
                ensure!(
                    is_whole,
                    "it is cut short: its last elements are not closed"
                );
                return Ok(false);
            }
            _ => {}
        }
        ensure!(
            self.depth <= MAX_DEPTH_ELEMENTS,
            "its elements nest more than {MAX_DEPTH_ELEMENTS} deep"
        );
        self.entities.spend(piece)?;
        self.piece.set_position(0);
        Ok(true)
    }
}

impl Read for Checked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.piece.read(buffer)?;
            if count > 0 || buffer.is_empty() || !self.advance().map_err(io::Error::other)? {
                return Ok(count);
            }
        }
    }
}

/// Keeps the bytes that its reader has consumed.
struct Recorder<'a> {
    text: &'a mut dyn BufRead,
    seen: Vec<u8>,
}

impl Read for Recorder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Recorder<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.seen.len() > MAX_TOKEN_BYTES {
            let limit = MAX_TOKEN_BYTES >> 20;
            return Err(io::Error::other(format!(
                "a tag or text is longer than {limit} MiB"
            )));
        }
        self.text.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        if count > 0
            && let Ok(bytes) = self.text.fill_buf()
        {
            self.seen.extend_from_slice(&bytes[..count]);
        }
        self.text.consume(count);
    }
}
