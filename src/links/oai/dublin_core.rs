//! A record's triples as unqualified Dublin Core, so that one mapping serves RDF and OAI-PMH.

use maud::{Markup, PreEscaped, html};
use oxrdf::Term;
use oxttl::NTriplesParser;

use crate::links::publish::Record;

pub const NAMESPACE: &str = "http://www.openarchives.org/OAI/2.0/oai_dc/";
pub const SCHEMA: &str = "http://www.openarchives.org/OAI/2.0/oai_dc.xsd";
const DC: &str = "http://purl.org/dc/elements/1.1/";
const DCTERMS: &str = "http://purl.org/dc/terms/";

/// The fifteen elements, each followed by the DCMI terms that refine it.
const ELEMENTS: [&str; 15] = [
    "title alternative",
    "creator",
    "subject",
    "description abstract tableOfContents",
    "publisher",
    "contributor",
    "date available created dateAccepted dateCopyrighted dateSubmitted issued modified valid",
    "type",
    "format extent medium",
    "identifier bibliographicCitation",
    "source",
    "language",
    "relation conformsTo hasFormat hasPart hasVersion isFormatOf isPartOf isReferencedBy \
     isReplacedBy isRequiredBy isVersionOf references replaces requires",
    "coverage spatial temporal",
    "rights accessRights license",
];

/// The record's `oai_dc:dc`. Its first identifier is the page's address.
pub fn metadata(record: &Record) -> Markup {
    let parse = |line| NTriplesParser::new().lenient().for_slice(line);
    let mut values = vec![(element("identifier"), record.iri.clone(), None)];
    let subject = format!("<{}> ", record.iri);
    let of_page = record
        .triples
        .iter()
        .filter(|line| line.starts_with(&subject));
    for triple in of_page.flat_map(parse).flatten() {
        let property = triple.predicate.as_str();
        let term = property.strip_prefix(DCTERMS).or(property.strip_prefix(DC));
        let (text, language) = match triple.object {
            Term::Literal(text) => (text.value().to_owned(), text.language().map(str::to_owned)),
            Term::NamedNode(iri) => (iri.into_string(), None),
            _ => continue,
        };
        let value = (term.and_then(element), text, language);
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values.sort_by_key(|&(element, ..)| element);
    html! {
        oai_dc:dc xmlns:oai_dc=(NAMESPACE) xmlns:dc=(DC)
            xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
            xsi:schemaLocation={ (NAMESPACE) " " (SCHEMA) } {
            @for (element, text, language) in &values {
                @if let Some((_, name)) = element {
                    (PreEscaped("<dc:")) (name)
                    @if let Some(tag) = language { (PreEscaped(" xml:lang=\"")) (tag) (PreEscaped("\"")) }
                    (PreEscaped(">")) (text) (PreEscaped("</dc:")) (name) (PreEscaped(">"))
                }
            }
        }
    }
}

/// The place and name of the element that a term is or refines.
fn element(term: &str) -> Option<(usize, &'static str)> {
    let has_term = |terms: &&str| terms.split(' ').any(|known| known == term);
    let at = ELEMENTS.iter().position(has_term)?;
    Some((at, ELEMENTS[at].split(' ').next()?))
}
