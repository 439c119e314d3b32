//! Ontologies as users write them, and as the crawler keeps them.

use std::io::{Read, Write};
use std::sync::LazyLock;

use haypile::focus::{Focus, Learned, Tuning};
use haypile::ontology::{Compiled, ConceptId, Ontology};
use haypile::page::{Kind, PageReader};
use haypile::thesaurus::{self, Form};
use ppmd_rust::{Ppmd7Decoder, Ppmd7Encoder};

use crate::{BREAK, Target, parts, seeds_in};

pub const OUTLINE: Target = Target {
    name: "outline",
    run: read_outline,
    seeds: || seeds_in(include_bytes!("seeds/ontologies.txt")),
};
pub const COMPILED: Target = Target {
    name: "compiled",
    run: read_compiled,
    seeds: || {
        let compile = |text: &Vec<u8>| unseal(&read(text).unwrap().compile());
        (OUTLINE.seeds)().iter().map(compile).collect()
    },
};

const PAGE: &str = "<title>Big cats</title>The jaguar, Panthera onca, hunts capybara; a car has an \
    engine. <a href=/leopard>Leopards</a> play no football. Großkatzen 美洲豹 seabirds and puffins";
const SECTIONS: usize = 13;
const WORD_INDEX: usize = 6;
/// How the last section of a small ontology is compressed.
const PPMD_ORDER: u32 = 16;
const PPMD_MODEL_BYTES: u32 = 256 << 10;

fn read(text: &[u8]) -> anyhow::Result<Ontology> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(text)?;
    thesaurus::read(file.path())
}

fn read_outline(input: &[u8]) -> bool {
    let Ok(ontology) = read(input) else {
        return false;
    };
    thesaurus::check(&ontology);
    let written = read(&Form::Text.encode(&ontology).unwrap());
    let written = written.expect("what was written cannot be read");
    assert_eq!(written.concepts.len(), ontology.concepts.len());
    let compiled = Compiled::new(ontology.compile()).unwrap();
    assert_eq!(compiled.decompile().unwrap(), ontology);
    true
}

/// A compiled ontology's sections, with the last one unpacked.
fn unseal(compiled: &[u8]) -> Vec<u8> {
    let number = |bytes: &[u8]| u32::from_le_bytes(*bytes.first_chunk().unwrap()) as usize;
    let (ends, body) = compiled[16..].split_at(4 * SECTIONS);
    let (mut input, mut start) = (Vec::new(), 0);
    for end in ends.chunks(4).map(number).take(SECTIONS - 1) {
        input.extend([&body[start..end], BREAK].concat());
        start = end;
    }
    let decoder = Ppmd7Decoder::new(&body[start + 4..], PPMD_ORDER, PPMD_MODEL_BYTES).unwrap();
    let mut plain = decoder.take(number(&body[start..]) as u64);
    plain.read_to_end(&mut input).unwrap();
    input
}

fn seal(input: &[u8]) -> Vec<u8> {
    let (mut ends, mut body, mut sections) = (Vec::new(), Vec::new(), parts(input));
    for number in 1..=SECTIONS {
        let section = sections.next().unwrap_or_default();
        if number < SECTIONS {
            body.extend(section);
        } else {
            body.extend((section.len() as u32).to_le_bytes());
            let mut encoder = Ppmd7Encoder::new(&mut body, PPMD_ORDER, PPMD_MODEL_BYTES).unwrap();
            encoder.write_all(section).unwrap();
            encoder.finish(false).unwrap();
        }
        ends.extend((body.len() as u32).to_le_bytes());
    }
    let checked = [ends, body].concat();
    let checksum = crc32fast::hash(&checked).to_le_bytes();
    [&b"haytopic\x01\0\0\0"[..], &checksum, &checked].concat()
}

fn read_compiled(input: &[u8]) -> bool {
    let Ok(compiled) = Compiled::new(seal(input)) else {
        return false;
    };
    for concept in (0..=compiled.concept_count() as u32).map(ConceptId) {
        compiled.name(concept);
    }
    let ontology = compiled.decompile();
    if let Ok(ontology) = &ontology {
        thesaurus::check(ontology);
        Form::Text.encode(ontology).unwrap();
        Form::Turtle.encode(ontology).ok();
        Compiled::new(ontology.compile()).unwrap();
    }
    // The `fst` crate panics on a forged index, which is why no other machine's is ever used.
    static GENUINE: LazyLock<Vec<Vec<u8>>> = LazyLock::new(COMPILED.seeds);
    if GENUINE
        .iter()
        .all(|seed| parts(seed).nth(WORD_INDEX) != parts(input).nth(WORD_INDEX))
    {
        return false;
    }
    let mut focus = Focus::new(Some(compiled), &Tuning::default(), Learned::default());
    let (url, each_link) = ("http://site.test/".parse().unwrap(), &mut ignore_link);
    let mut appraisal = focus.appraise(&url, each_link);
    PageReader::new().read(&mut PAGE.as_bytes(), Kind::Html, None, &url, &mut appraisal);
    appraisal.finish().score > 0.0 && ontology.is_ok()
}

fn ignore_link(_: haypile::page::Link<'_>, _: haypile::focus::Cues) {}
