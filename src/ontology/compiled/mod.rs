//! The binary form of an ontology, which is used in place.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `haytopic` |
//! | 4 | Format version |
//! | 4 | CRC-32 of all that follows |
//! | 4 each | Where each [`Section`] ends, counted from the end of this table |
//! | The rest | The sections |
//!
//! Numbers are little-endian and need no alignment.

mod archive;
mod index;
mod links;
mod names;
mod phrases;
#[cfg(test)]
mod tests;

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

pub(super) use index::{Index, MAX_PHRASE_WORDS, stem_key};
pub(super) use links::Link;
pub(super) use phrases::PhraseHash;

use super::{Concept, ConceptId, Ontology, Rarity};
use crate::text::{Language, mix};

const MAGIC: &[u8; 8] = b"haytopic";
/// Also changes with anything that the index depends on: folding, stemmers and hashes.
const VERSION: u32 = 1;
/// The word cache has twenty bits for a concept.
pub(super) const MAX_CONCEPTS: usize = (1 << 20) - 1;
const CHECKED_FROM: usize = 16;
const SECTIONS: usize = Section::Archive as usize + 1;
const HEADER_BYTES: usize = CHECKED_FROM + 4 * SECTIONS;
/// Ends a string. UTF-8 never holds this byte.
const END: u8 = 0xFF;

#[derive(Clone, Copy)]
enum Section {
    /// The threshold, or NaN for none, then the main language's tag.
    Settings,
    /// A byte for each concept.
    Rarities,
    /// Four bytes for each concept. The last weight holds for any further ones.
    Weights,
    /// See [`names`].
    NameBlocks,
    Names,
    PackedNames,
    /// See [`index`].
    Words,
    Openings,
    /// See [`phrases`].
    PhraseBuckets,
    Phrases,
    /// See [`links`].
    Links,
    /// Pairs of an excluded concept, or all ones for the whole topic, and the one that excludes it.
    Exclusions,
    /// See [`archive`].
    Archive,
}

/// Why some bytes are not a compiled ontology.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// They are something else altogether.
    #[error("this is not a compiled ontology")]
    NotAnOntology,
    /// They were written by another version of the program.
    #[error(
        "the compiled ontology has format version {0}, and this program reads version {VERSION}"
    )]
    Version(u32),
    /// They were cut short or altered.
    #[error("the compiled ontology is damaged")]
    Damaged,
    /// They hold more concepts than can be matched.
    #[error("the ontology has {0} concepts, and the limit is {MAX_CONCEPTS}: use a branch of it")]
    TooManyConcepts(usize),
}

impl Ontology {
    /// The binary form. On one kind of processor, the same ontology always gives the same bytes.
    pub fn compile(&self) -> Vec<u8> {
        let mut sections: [Vec<u8>; SECTIONS] = Default::default();
        let mut put = |section: Section, bytes: Vec<u8>| sections[section as usize] = bytes;
        let threshold = self.threshold.unwrap_or(f32::NAN).to_le_bytes();
        put(
            Section::Settings,
            [&threshold, self.language.as_bytes()].concat(),
        );

        let rarity = |concept| index::rarity(concept, &self.language).0;
        put(
            Section::Rarities,
            self.concepts.iter().map(rarity).collect(),
        );
        let mut weights: Vec<_> = self
            .concepts
            .iter()
            .map(|concept| scoring_weight(concept).to_le_bytes())
            .collect();
        while matches!(weights[..], [.., before, last] if before == last) {
            weights.pop();
        }
        put(Section::Weights, weights.concat());
        let (blocks, section, names) = names::write(self);
        put(Section::NameBlocks, blocks);
        put(section, names);

        let index = index::build(self);
        put(Section::Words, index.words);
        put(Section::Openings, index.openings);
        put(Section::PhraseBuckets, index.phrase_buckets);
        put(Section::Phrases, index.phrases);
        put(Section::Links, links::write_links(self));
        put(Section::Exclusions, links::write_exclusions(self));
        put(Section::Archive, archive::write(self));
        seal(&sections)
    }
}

fn seal(sections: &[Vec<u8>; SECTIONS]) -> Vec<u8> {
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &[0; 4]].concat();
    let mut end = 0;
    for section in sections {
        end += section.len();
        bytes.extend((end as u32).to_le_bytes());
    }
    bytes.reserve_exact(end);
    bytes.extend(sections.iter().flatten());
    let checksum = crc32fast::hash(&bytes[CHECKED_FROM..]);
    bytes[CHECKED_FROM - 4..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn scoring_weight(concept: &Concept) -> f32 {
    if concept.background || !concept.weight.is_finite() {
        0.0
    } else {
        concept.weight
    }
}

/// The number at this position in a table of 32-bit numbers.
fn u32_at(table: &[u8], position: usize) -> Option<u32> {
    table
        .as_chunks()
        .0
        .get(position)
        .copied()
        .map(u32::from_le_bytes)
}

/// A compiled ontology. It reads its bytes where they lie.
pub struct Compiled {
    bytes: Box<dyn AsRef<[u8]>>,
    sections: [Range<usize>; SECTIONS],
    unpacked_names: Box<[u8]>,
}

impl Compiled {
    /// Whether the bytes claim to be a compiled ontology, of any version.
    pub fn recognises(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Checks and wraps what [`Ontology::compile`] made, in a vector or a memory map.
    pub fn new(bytes: impl AsRef<[u8]> + 'static) -> Result<Compiled, FormatError> {
        let all = bytes.as_ref();
        let fields = all.strip_prefix(MAGIC).ok_or(FormatError::NotAnOntology)?;
        let field = |position| u32_at(fields, position).ok_or(FormatError::Damaged);
        if field(0)? != VERSION {
            return Err(FormatError::Version(field(0)?));
        }
        if field(1)? != crc32fast::hash(&all[CHECKED_FROM..]) {
            return Err(FormatError::Damaged);
        }
        let mut sections: [Range<usize>; SECTIONS] = Default::default();
        let mut start = HEADER_BYTES;
        for (position, section) in sections.iter_mut().enumerate() {
            let end = HEADER_BYTES.saturating_add(field(2 + position)? as usize);
            all.get(start..end).ok_or(FormatError::Damaged)?;
            *section = start..end;
            start = end;
        }
        let packed_names = &all[sections[Section::PackedNames as usize].clone()];
        let compiled = Compiled {
            unpacked_names: names::unpack(packed_names).ok_or(FormatError::Damaged)?,
            bytes: Box::new(bytes),
            sections,
        };
        compiled.index().ok_or(FormatError::Damaged)?;
        if compiled.concept_count() > MAX_CONCEPTS {
            return Err(FormatError::TooManyConcepts(compiled.concept_count()));
        }
        Ok(compiled)
    }

    /// The bytes as they were given.
    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Stands for the content, and is the same on every processor. The bytes are not: `fst` shares
    /// other nodes where `usize` has 32 bits. Its words follow from the labels, which are covered.
    pub fn fingerprint(&self) -> u64 {
        let sections = self.sections.iter().enumerate();
        let portable = sections.filter(|&(at, _)| at != Section::Words as usize);
        let hash = |(_, range): (_, &Range<usize>)| xxh3_64(&self.bytes()[range.clone()]);
        portable.map(hash).fold(0, mix)
    }

    /// How many concepts there are, those in the background included.
    pub fn concept_count(&self) -> usize {
        self.section(Section::Rarities).len()
    }

    /// The concept's best label in the main language. Empty if it has none.
    pub fn name(&self, concept: ConceptId) -> &str {
        names::get(self, concept).unwrap_or_default()
    }

    /// The concept's own weight, before any credit. Zero in the background.
    pub fn weight(&self, concept: ConceptId) -> f32 {
        let weights = self.section(Section::Weights).as_chunks().0;
        let shared = weights
            .last()
            .filter(|_| concept.index() < self.concept_count());
        weights
            .get(concept.index())
            .or(shared)
            .map_or(0.0, |&weight| f32::from_le_bytes(weight))
    }

    /// How much a mention of the concept tells about a text, whatever the topic.
    pub fn rarity(&self, concept: ConceptId) -> Rarity {
        self.section(Section::Rarities)
            .get(concept.index())
            .map_or(Rarity::NONE, |&rarity| Rarity(rarity))
    }

    /// The calibrated threshold, if there is one.
    pub fn threshold(&self) -> Option<f32> {
        u32_at(self.section(Section::Settings), 0)
            .map(f32::from_bits)
            .filter(|value| value.is_finite())
    }

    /// The main language.
    pub fn language(&self) -> Language {
        let tag = self
            .section(Section::Settings)
            .get(4..)
            .and_then(|tag| str::from_utf8(tag).ok());
        tag.and_then(Language::from_tag).unwrap_or_default()
    }

    /// Each concept whose sense another excludes (`None` for the whole topic), with that other.
    pub fn exclusions(&self) -> impl Iterator<Item = (Option<ConceptId>, ConceptId)> + '_ {
        links::read_exclusions(self.section(Section::Exclusions))
    }

    /// The ontology that was compiled, with nothing lost. One that refers to what it lacks is damaged.
    pub fn decompile(&self) -> Result<Ontology, FormatError> {
        let mut ontology = archive::read(self).ok_or(FormatError::Damaged)?;
        let is_sound = archive::refers_within(&mut ontology);
        is_sound.then_some(ontology).ok_or(FormatError::Damaged)
    }

    /// `None` only while [`Compiled::new`] has yet to refuse the bytes.
    pub(super) fn index(&self) -> Option<Index<'_>> {
        Index::new(self)
    }

    pub(super) fn links(&self) -> impl Iterator<Item = (ConceptId, Link, ConceptId)> + '_ {
        links::read_links(self.section(Section::Links))
    }

    fn section(&self, section: Section) -> &[u8] {
        &self.bytes()[self.sections[section as usize].clone()]
    }
}
