//! A feed's entry or a repository's record, as triples.

use oxrdf::{Literal, NamedNode, Term, Triple};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::links::follow::mirror::PAGE;
use crate::links::follow::xml::Element;

/// The resource with an identifier, which ought to be an IRI and often is not.
pub fn subject(identifier: &str) -> NamedNode {
    NamedNode::new(identifier).unwrap_or_else(|_| {
        let spelt = utf8_percent_encode(identifier, NON_ALPHANUMERIC);
        NamedNode::new_unchecked(format!("urn:haypile:record:{spelt}"))
    })
}

/// Gathers the triples of one subject.
pub struct Record {
    pub subject: NamedNode,
    pub triples: Vec<Triple>,
}

impl Record {
    pub fn new(identifier: &str) -> Self {
        Self {
            subject: subject(identifier),
            triples: Vec::new(),
        }
    }

    pub fn add(&mut self, property: &str, value: impl Into<Term>) {
        let property = NamedNode::new_unchecked(property);
        self.triples
            .push(Triple::new(self.subject.clone(), property, value));
    }

    /// Adds an element's text, in its language.
    pub fn add_text(&mut self, property: &str, element: &Element) {
        let text = element.text();
        if !text.is_empty() {
            let tagged = Literal::new_language_tagged_literal(&text, &element.language);
            self.add(property, tagged.unwrap_or_else(|_| text.into()));
        }
    }

    /// Adds where it is on the web.
    pub fn add_page(&mut self, url: &str) {
        let is_web = url.starts_with("http://") || url.starts_with("https://");
        // URLs may hold characters that IRIs may not.
        let escaped = crate::thesaurus::restore_iri(url.to_owned());
        if let Some(page) = NamedNode::new(escaped).ok().filter(|_| is_web) {
            self.add(PAGE, page);
        }
    }
}

/// A date as Atom, RSS, OAI-PMH or RDF spell it, in seconds since 1970.
pub fn seconds(date: &str) -> Option<i64> {
    let date = date.trim();
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(date.parse().ok()?).ok();
    let of_mail = || Some(jiff::fmt::rfc2822::parse(date).ok()?.timestamp());
    let time: Option<jiff::Timestamp> = date.parse().ok();
    Some(time.or_else(in_utc).or_else(of_mail)?.as_second())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_in_each_spelling() {
        for date in [
            "1970-01-02T00:00:00Z",
            " 1970-01-02T01:00:00.25+01:00",
            "1970-01-02T00:00:00",
            "1970-01-02",
            "Fri, 02 Jan 1970 00:00:00 GMT",
        ] {
            assert_eq!(seconds(date), Some(86_400), "{date}");
        }
        assert_eq!(seconds("yesterday"), None);
    }
}
