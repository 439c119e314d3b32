//! The whole model, compressed. Scoring never reads it.
//!
//! Text is taken out of the structure and grouped into columns, by language and by role, because
//! like compresses best next to like. Names are left out: they have a section already. The
//! compressor is PPMd, whose output for a thesaurus is nearly a third smaller than deflate's.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use foldhash::HashMap;
use ppmd_rust::{Ppmd7Decoder, Ppmd7Encoder};

use super::names::name;
use super::{Compiled, END, Section, u32_at};
use crate::ontology::{Attribute, Axiom, ConceptId, Ontology, Relation, RelationTypeId, Value};

/// Many times the largest vocabulary that fits a small machine's memory.
const MAX_PLAIN_BYTES: u32 = 1 << 30;
/// Stands for the concept's name. UTF-8 never holds this byte.
const SAME_AS_NAME: u8 = 0xFE;
/// From how many bytes the next is predicted.
const ORDER: u32 = 16;
/// The column of the concepts' IRIs.
const IRIS: &str = "iri";

type Columns = BTreeMap<String, Vec<u8>>;
/// The model without its text, the words that recur in it, and the text.
type Plain = (Ontology, Vec<String>, Columns);

/// A crawl compiles small topics itself, and must not pay for the model that a large one needs.
fn model_bytes(plain_bytes: u32) -> u32 {
    match plain_bytes {
        ..=0x2_0000 => 256 << 10,
        _ => 32 << 20,
    }
}

/// The plain length in four bytes, then the compressed bytes.
pub(super) fn write(ontology: &Ontology) -> Vec<u8> {
    let mut structure = ontology.clone();
    let mut columns = Columns::new();
    for_each_text(&mut structure, &mut |column, owner, text| {
        let text = std::mem::take(text);
        let is_name = owner
            .is_some_and(|id| text == name(&ontology.concepts[id.index()], &ontology.language));
        let column = columns.entry(column).or_default();
        if is_name {
            column.push(SAME_AS_NAME);
        } else {
            column.extend(text.bytes());
        }
        column.push(END);
    });
    let (mut words, mut numbers) = (Vec::new(), HashMap::default());
    for_each_word(&mut structure, |word| {
        let number = numbers
            .entry(std::mem::take(word))
            .or_insert_with_key(|word| {
                words.push(word.clone());
                words.len() - 1
            });
        *word = number.to_string();
    });
    // Relations come in the order of their subjects, so the steps between those are small.
    let mut previous = 0;
    for Relation { from, .. } in &mut structure.relations {
        from.0 = from
            .0
            .wrapping_sub(std::mem::replace(&mut previous, from.0));
    }
    columns
        .entry(IRIS.to_owned())
        .and_modify(|iris| *iris = share_starts(iris));
    let plain: Plain = (structure, words, columns);
    let plain = postcard::to_stdvec(&plain).expect("the model has only sized fields");
    let length = plain.len() as u32;
    let mut encoder =
        Ppmd7Encoder::new(Vec::from(length.to_le_bytes()), ORDER, model_bytes(length))
            .expect("the order and size are in range");
    encoder
        .write_all(&plain)
        .and_then(|()| encoder.finish(false))
        .expect("a vector takes any write")
}

pub(super) fn read(compiled: &Compiled) -> Option<Ontology> {
    let section = compiled.section(Section::Archive);
    let length = u32_at(section, 0).filter(|&length| length <= MAX_PLAIN_BYTES)?;
    let decoder = Ppmd7Decoder::new(&section[4..], ORDER, model_bytes(length)).ok()?;
    let mut plain = Vec::new();
    decoder.take(length.into()).read_to_end(&mut plain).ok()?;
    let (mut ontology, words, mut columns): Plain = postcard::from_bytes(&plain).ok()?;
    let mut previous = 0;
    for Relation { from, .. } in &mut ontology.relations {
        previous = from.0.wrapping_add(previous);
        from.0 = previous;
    }
    columns
        .entry(IRIS.to_owned())
        .and_modify(|iris| *iris = restore_starts(iris));
    let mut is_whole = true;
    let mut restore = |text: &mut String, stored: Option<&str>| {
        is_whole &= stored.is_some();
        *text = stored.unwrap_or_default().to_owned();
    };
    for_each_word(&mut ontology, |word| {
        let stored = word
            .parse()
            .ok()
            .and_then(|number: usize| words.get(number));
        restore(word, stored.map(String::as_str));
    });
    let mut columns: BTreeMap<_, _> = columns
        .iter()
        .map(|(name, column)| (name, column.split(|&byte| byte == END)))
        .collect();
    for_each_text(&mut ontology, &mut |column, owner, text| {
        let stored = match columns.get_mut(&column).and_then(Iterator::next) {
            Some([SAME_AS_NAME]) => owner.map(|id| compiled.name(id)),
            stored => stored.and_then(|bytes| str::from_utf8(bytes).ok()),
        };
        restore(text, stored);
    });
    is_whole.then_some(ontology)
}

/// Whether each number in it stands for a concept, relation type or node that it has.
pub(super) fn refers_within(ontology: &mut Ontology) -> bool {
    let (concepts, nodes) = (ontology.concepts.len(), ontology.nodes.len());
    let is_concept = |id: ConceptId| id.index() < concepts;
    let mut is_within = true;
    ontology.for_each_attribute_list(|attributes| {
        is_within &= attributes.iter().all(|attribute| match attribute.value {
            Value::Concept(id) => is_concept(id),
            Value::Node(node) => (node as usize) < nodes,
            Value::Text { .. } | Value::Iri(_) => true,
        });
    });
    let is_kind = |id: RelationTypeId| (id.0 as usize) < ontology.relation_types.len();
    let is_axiom = |axiom: &Axiom| match *axiom {
        Axiom::Equivalent(one, other) | Axiom::Disjoint(one, other) => {
            is_concept(one) && is_concept(other)
        }
        Axiom::Excludes { concept, by } => concept.is_none_or(is_concept) && is_concept(by),
        Axiom::Transitive(kind) | Axiom::Symmetric(kind) => is_kind(kind),
        Axiom::Inverse(one, other) | Axiom::Subtype(one, other) => is_kind(one) && is_kind(other),
        Axiom::Domain(kind, class) | Axiom::Range(kind, class) => {
            is_kind(kind) && is_concept(class)
        }
    };
    let is_relation = |it: &Relation| is_concept(it.from) && is_kind(it.kind) && is_concept(it.to);
    let mut broader = ontology
        .concepts
        .iter()
        .flat_map(|it| it.broader.iter().copied());
    is_within
        && broader.all(is_concept)
        && ontology.relations.iter().all(is_relation)
        && ontology.axioms.iter().all(is_axiom)
}

/// Puts for the start that each text shares with the one before it a byte with its length.
fn share_starts(column: &[u8]) -> Vec<u8> {
    let (mut shortened, mut previous) = (Vec::new(), &[][..]);
    for text in column.split_inclusive(|&byte| byte == END) {
        let pairs = text.iter().zip(std::mem::replace(&mut previous, text));
        let shared = pairs
            .take(usize::from(END - 1))
            .take_while(|&(&one, &other)| one == other && one != END)
            .count();
        shortened.push(shared as u8);
        shortened.extend(&text[shared..]);
    }
    shortened
}

fn restore_starts(column: &[u8]) -> Vec<u8> {
    let (mut restored, mut text) = (Vec::new(), Vec::<u8>::new());
    for entry in column.split_inclusive(|&byte| byte == END) {
        text.truncate(entry[0].into());
        text.extend(&entry[1..]);
        restored.extend(&text);
    }
    restored
}

/// Visits the attributes' names and datatypes.
fn for_each_word(ontology: &mut Ontology, mut visit: impl FnMut(&mut String)) {
    ontology.for_each_attribute_list(|attributes| {
        for Attribute { name, value } in attributes {
            visit(name);
            if let Value::Text { datatype, .. } = value {
                visit(datatype);
            }
        }
    });
}

/// Takes a text's column, the concept that it may be the name of, and the text.
type Visit<'a> = dyn FnMut(String, Option<ConceptId>, &mut String) + 'a;

fn for_each_text(ontology: &mut Ontology, visit: &mut Visit<'_>) {
    for (id, concept) in (0..).map(ConceptId).zip(&mut ontology.concepts) {
        if let Some(iri) = &mut concept.iri {
            visit(IRIS.to_owned(), None, iri);
        }
        for label in &mut concept.labels {
            visit(
                format!("{} label", label.language),
                Some(id),
                &mut label.text,
            );
        }
    }
    ontology.for_each_attribute_list(|attributes| {
        for Attribute { name, value } in attributes {
            match value {
                Value::Text { text, language, .. } => {
                    visit(format!("{language} {name}"), None, text)
                }
                Value::Iri(iri) => visit(format!("iri {name}"), None, iri),
                Value::Concept(_) | Value::Node(_) => {}
            }
        }
    });
}
