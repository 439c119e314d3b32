//! Parses and serialises the three syntaxes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use oxrdf::{NamedNode, Term, Triple};
use oxrdfxml::{RdfXmlParser, RdfXmlSerializer};
use oxttl::{NTriplesSerializer, TurtleParser, TurtleSerializer};
use quick_xml::events::Event;

use super::entities::EntityBudget;
use super::graph::Graph;
use super::{read, write::triples};
use crate::ontology::Ontology;
use crate::thesaurus::Form;
use crate::thesaurus::vocabulary::{PREFIXES, prefixes, rdf};

/// Relative IRIs are resolved against this, so that they do not change when a file is moved.
const BASE: &str = "file:///ontology";
/// The serialiser of RDF/XML declares this namespace, whether or not it is used.
const ALWAYS_DECLARED: &str = "http://www.w3.org/2005/11/its";

/// Reads Turtle, of which N-Triples is a part.
pub fn read_turtle(text: &str) -> Result<Ontology> {
    let mut parser = TurtleParser::new()
        .lenient()
        .with_base_iri(BASE)?
        .for_slice(text);
    let mut graph = Graph::default();
    for triple in &mut parser {
        graph.add(triple.context("it is not valid Turtle")?)?;
    }
    read::read(graph, owned(parser.prefixes()))
}

pub fn read_xml(text: &str) -> Result<Ontology> {
    // The text has been decoded, and the parser would refuse a declaration of another encoding.
    let text = text.trim_start();
    let declared = text
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split_once("?>"));
    let text = declared
        .map_or(text, |(_, rest)| rest)
        .replace("\r\n", "\n");
    let mut entities = EntityBudget::default();
    entities.declare(&text);
    entities.spend(&text)?;
    ensure!(
        text.contains(rdf::TYPE.trim_end_matches("type")),
        "it is XML, but not RDF/XML"
    );
    let mut parser = RdfXmlParser::new()
        .lenient()
        .with_base_iri(BASE)?
        .for_slice(&text);
    let (mut graph, mut prefixes) = (Graph::default(), None);
    while let Some(triple) = parser.next() {
        let line = || {
            1 + text
                .bytes()
                .take(parser.buffer_position() as usize)
                .filter(|&byte| byte == b'\n')
                .count()
        };
        graph.add(triple.with_context(|| format!("line {} is not valid RDF/XML", line()))?)?;
        prefixes.get_or_insert_with(|| owned(parser.prefixes()));
    }
    ensure!(
        is_closed(&text),
        "it is cut short: its last elements are not closed"
    );
    let mut prefixes = prefixes.unwrap_or_default();
    let is_built_in = |iri: &str| PREFIXES.iter().any(|&(_, known)| known == iri);
    prefixes.retain(|name, iri| iri != ALWAYS_DECLARED && !(name.is_empty() && is_built_in(iri)));
    read::read(graph, prefixes)
}

fn owned<'a>(prefixes: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    prefixes
        .map(|(name, iri)| (name.to_owned(), iri.to_owned()))
        .collect()
}

/// The RDF parser takes a download that stopped between two elements for a whole file.
fn is_closed(text: &str) -> bool {
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(text), 0);
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth -= 1,
            Ok(Event::Eof) | Err(_) => return depth == 0,
            Ok(_) => {}
        }
    }
}

/// The encoding that an XML declaration names.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let (declaration, _) = start.strip_prefix("<?xml")?.split_once("?>")?;
    let name = declaration
        .split_once("encoding")?
        .1
        .split(['"', '\''])
        .nth(1)?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(name.as_bytes()).map(Encoding::output_encoding)
}

/// The ontology in one of the three syntaxes.
pub fn write(ontology: &Ontology, form: Form) -> Result<Vec<u8>> {
    // XML would lose a prefix that is empty, or that is the second for its namespace.
    let can_declare = |(name, iri): (&str, &str)| {
        let is_plain = name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
            && name
                .chars()
                .next()
                .is_none_or(|first| first.is_ascii_alphabetic());
        let is_alone = || {
            prefixes(ontology)
                .filter(|&(_, other)| other == iri)
                .count()
                == 1
        };
        let suits_xml = || !name.is_empty() && !name.starts_with("xml") && is_alone();
        is_plain
            && NamedNode::new(iri).is_ok()
            && (form == Form::Turtle || form == Form::RdfXml && suits_xml())
    };
    let mut declared = prefixes(ontology).filter(|&prefix| can_declare(prefix));
    let mut triples = triples(
        ontology,
        ontology
            .prefixes
            .iter()
            .filter(|(name, iri)| !can_declare((name, iri))),
    );
    match form {
        Form::Turtle => {
            let turtle = declared.try_fold(TurtleSerializer::new(), |turtle, (name, iri)| {
                turtle.with_prefix(name, iri)
            })?;
            let mut out = turtle.for_writer(Vec::new());
            triples.try_for_each(|triple| out.serialize_triple(&triple))?;
            Ok(out.finish()?)
        }
        Form::RdfXml => {
            let xml = declared.try_fold(RdfXmlSerializer::new(), |xml, (name, iri)| {
                xml.with_prefix(name, iri)
            })?;
            let mut out = xml.for_writer(Vec::new());
            for triple in triples {
                check_for_xml(&triple)?;
                out.serialize_triple(&triple)?;
            }
            // A reader of XML turns a bare carriage return into a line feed.
            Ok((String::from_utf8(out.finish()?)?.replace('\r', "&#13;") + "\n").into_bytes())
        }
        _ => {
            let mut out = NTriplesSerializer::new().for_writer(Vec::new());
            triples.try_for_each(|triple| out.serialize_triple(&triple))?;
            Ok(out.finish())
        }
    }
}

/// Refuses what the serialiser would turn into broken XML.
fn check_for_xml(triple: &Triple) -> Result<()> {
    let is_name = |iri: &str| {
        let mut end = iri
            .chars()
            .rev()
            .take_while(|&letter| letter.is_alphanumeric() || "-_.".contains(letter));
        end.any(|letter| letter.is_alphabetic() || letter == '_')
    };
    let (subject, predicate) = (&triple.subject, &triple.predicate);
    ensure!(
        is_name(predicate.as_str()),
        "RDF/XML cannot name the property {predicate}; use Turtle"
    );
    let is_forbidden = |letter: char| letter < ' ' && !"\t\n\r".contains(letter);
    let is_unfit =
        matches!(&triple.object, Term::Literal(text) if text.value().contains(is_forbidden));
    ensure!(
        !is_unfit,
        "XML cannot hold the control character in {predicate} of {subject}; use Turtle"
    );
    Ok(())
}
