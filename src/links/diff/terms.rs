//! Numbers for terms. Only a hash of each stays in memory, and its text goes to a temporary file.

use std::cell::RefCell;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use oxrdf::{BlankNodeRef, LiteralRef, TermRef, vocab::xsd};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::text::mix;

/// A term's number, in the order of first appearance.
pub type Id = u32;

/// So much text stays in memory, which spares small graphs the file.
const UNWRITTEN_BYTES: usize = 2 << 20;
const BLOCK_BYTES: usize = 2048;
const CACHED_BLOCKS: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Iri,
    Blank,
    Literal,
}

/// The terms of both graphs. A literal is kept as its suffix in N-Triples, a quote and its value.
#[derive(Default)]
pub struct Terms {
    kinds: Vec<Kind>,
    ends: Vec<u64>,
    file: Option<File>,
    written_bytes: u64,
    unwritten: Vec<u8>,
    blocks: RefCell<Vec<(u64, Vec<u8>)>>,
}

impl Terms {
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn kind(&self, id: Id) -> Kind {
        self.kinds[id as usize]
    }

    /// An IRI, a blank node's label, or a literal's value.
    pub fn text(&self, id: Id) -> Result<String> {
        let mut text = self.stored(id)?;
        if self.kind(id) == Kind::Literal {
            text.drain(..text.find('"').map_or(0, |quote| quote + 1));
        }
        Ok(text)
    }

    /// A triple as a line of N-Triples, without the line break.
    pub fn line(&self, triple: [Id; 3]) -> Result<String> {
        let mut line = String::with_capacity(192);
        for id in triple {
            let text = self.stored(id)?;
            match self.kind(id) {
                Kind::Iri => push_iri(&mut line, &text),
                Kind::Blank => write!(line, "_:{text}")?,
                Kind::Literal => {
                    let (suffix, value) = text.split_once('"').unwrap_or_default();
                    write!(line, "{}{suffix}", LiteralRef::new_simple_literal(value))?;
                }
            }
            line.push(' ');
        }
        Ok(line + ".")
    }

    fn push(&mut self, kind: Kind, text: &str) -> Result<()> {
        self.unwritten.extend_from_slice(text.as_bytes());
        self.kinds.push(kind);
        self.ends
            .push(self.written_bytes + self.unwritten.len() as u64);
        if self.unwritten.len() >= UNWRITTEN_BYTES {
            let folder = std::env::temp_dir();
            self.write_blocks().with_context(|| {
                format!(
                    "cannot write a temporary file in {}; TMPDIR names another folder",
                    folder.display()
                )
            })?;
        }
        Ok(())
    }

    fn write_blocks(&mut self) -> std::io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let length = self.unwritten.len() / BLOCK_BYTES * BLOCK_BYTES;
        self.file
            .insert(file)
            .write_all(&self.unwritten[..length])?;
        self.unwritten.drain(..length);
        self.written_bytes += length as u64;
        self.blocks
            .get_mut()
            .resize(CACHED_BLOCKS, (u64::MAX, Vec::new()));
        Ok(())
    }

    fn stored(&self, id: Id) -> Result<String> {
        let mut at = id
            .checked_sub(1)
            .map_or(0, |before| self.ends[before as usize]);
        let end = self.ends[id as usize];
        let mut bytes = Vec::with_capacity((end - at) as usize);
        let mut blocks = self.blocks.borrow_mut();
        while let Some(file) = self
            .file
            .as_ref()
            .filter(|_| at < end.min(self.written_bytes))
        {
            let (number, skip) = (at / BLOCK_BYTES as u64, at as usize % BLOCK_BYTES);
            let (cached, block) = &mut blocks[number as usize % CACHED_BLOCKS];
            if *cached != number {
                block.resize(BLOCK_BYTES, 0);
                file.read_exact_at(block, at - skip as u64)
                    .context("reading a temporary file")?;
                *cached = number;
            }
            let length = (BLOCK_BYTES - skip).min((end - at) as usize);
            bytes.extend_from_slice(&block[skip..skip + length]);
            at += length as u64;
        }
        if at < end {
            let rest = &self.unwritten[(at - self.written_bytes) as usize..];
            bytes.extend_from_slice(&rest[..(end - at) as usize]);
        }
        Ok(String::from_utf8(bytes)?)
    }
}

/// Real dumps hold IRIs with spaces and the like, which N-Triples can only hold escaped.
fn push_iri(line: &mut String, iri: &str) {
    let is_barred = |byte: u8| matches!(byte, 0..=b' ' | b'<' | b'>' | b'"' | b'{'..=b'}' | b'^' | b'`' | b'\\');
    line.push('<');
    if iri
        .bytes()
        .fold(false, |found, byte| found | is_barred(byte))
    {
        for letter in iri.chars() {
            match u8::try_from(letter).is_ok_and(is_barred) {
                true => line.push_str(&format!("\\u{:04X}", u32::from(letter))),
                false => line.push(letter),
            }
        }
    } else {
        line.push_str(iri);
    }
    line.push('>');
}

/// Gives equal terms the same number. Terms are told apart by 64 bits of a randomly seeded hash.
pub struct Numbering {
    terms: Terms,
    table: HashTable<Id>,
    hashes: Vec<u64>,
    seed: u64,
    scratch: String,
    is_at_new_graph: bool,
    /// Made from the old graph's labels, so that no label of the new graph is one of them.
    label_salt: u64,
}

impl Numbering {
    pub fn new() -> Self {
        Self {
            terms: Terms::default(),
            table: HashTable::new(),
            hashes: Vec::new(),
            seed: fastrand::u64(..),
            scratch: String::new(),
            is_at_new_graph: false,
            label_salt: 0,
        }
    }

    pub fn into_terms(self) -> Terms {
        self.terms
    }

    /// From here on, a label means another blank node than it did before.
    pub fn start_new_graph(&mut self) {
        self.is_at_new_graph = true;
    }

    pub fn id(&mut self, term: TermRef<'_>) -> Result<Id> {
        let (kind, space, text) = match term {
            TermRef::NamedNode(iri) => (Kind::Iri, 0, iri.as_str()),
            TermRef::BlankNode(node) => (
                Kind::Blank,
                1 + u64::from(self.is_at_new_graph),
                node.as_str(),
            ),
            TermRef::Literal(literal) => (Kind::Literal, 3, spell(literal, &mut self.scratch)),
        };
        let hash = mix(xxh3_64_with_seed(text.as_bytes(), self.seed), space);
        let hash_of = |&id: &Id| self.hashes[id as usize];
        let vacancy = match self.table.entry(hash, |id| hash_of(id) == hash, hash_of) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let id = Id::try_from(self.hashes.len()).context("it has more than 2^32 terms")?;
        vacancy.insert(id);
        self.hashes.push(hash);
        match term {
            TermRef::BlankNode(_) if self.is_at_new_graph => {
                self.terms
                    .push(kind, &format!("n{:x}x{id}", self.label_salt >> 24))?;
            }
            TermRef::BlankNode(node) if is_made_up(node) => {
                self.terms.push(kind, &format!("unlabelled{id}"))?
            }
            TermRef::BlankNode(_) => {
                self.label_salt = xxh3_64_with_seed(text.as_bytes(), self.label_salt);
                self.terms.push(kind, text)?;
            }
            _ => self.terms.push(kind, text)?,
        }
        Ok(id)
    }
}

/// The parsers label `[]` with 128 random bits, which would make each run's output differ.
fn is_made_up(node: BlankNodeRef<'_>) -> bool {
    node.unique_id().is_some_and(|number| number >> 96 != 0)
}

fn spell<'a>(literal: LiteralRef<'_>, text: &'a mut String) -> &'a str {
    text.clear();
    if let Some(language) = literal.language() {
        text.push('@');
        text.push_str(language);
        text.make_ascii_lowercase();
    } else if literal.datatype() != xsd::STRING {
        text.push_str("^^");
        push_iri(text, literal.datatype().as_str());
    }
    text.push('"');
    text.push_str(literal.value());
    text
}
