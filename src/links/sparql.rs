//! Asks a SPARQL endpoint for more rows than it will give at once.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use oxrdf::TripleRef;
use regex_lite::Regex;
pub use sparesults::QuerySolution as Row;
use sparesults::{QueryResultsFormat, QueryResultsParser, ReaderQueryResultsParserOutput};
use url::{Url, form_urlencoded};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Courier, Delivery, Parcel, triples};
use crate::net::Reach;

/// Virtuoso's usual cap on a reply.
const PAGE_ROWS: u64 = 10_000;
const MAX_REPLY_BYTES: u64 = 4 << 30;
/// Rows that come before their `head` must be held until it is known.
const MAX_HEADLESS_BYTES: u64 = 8 << 20;
/// A longer query is posted.
const MAX_GET_BYTES: usize = 2000;
const OPENING_BYTES: u64 = 300;
const RESULTS: &str = "application/sparql-results+json, application/sparql-results+xml;q=0.9";

/// A query service. It is named by the user and made for programs, so robots.txt is not asked.
pub struct Endpoint {
    url: Url,
    reach: Reach,
}

impl Endpoint {
    /// The service at `url`, whose own parameters, such as `default-graph-uri`, are kept.
    pub fn new(url: Url, reach: Reach) -> Self {
        Self { url, reach }
    }

    /// Passes on every row of a SELECT, page by page, and gives their number. A query with its
    /// own LIMIT or OFFSET is asked once.
    pub fn select(
        &self,
        courier: &mut Courier,
        query: &str,
        mut each: impl FnMut(&Row) -> Result<()>,
    ) -> Result<u64> {
        let (shape, mut offset, mut before) = (Shape::of(query), 0, (0, 0));
        loop {
            let mut print = Xxh3Default::new();
            let rows = self.select_once(courier, &shape.page(offset), |row| {
                let terms = row.values().iter().flatten();
                terms.for_each(|term| print.update(term.to_string().as_bytes()));
                each(row)
            })?;
            offset += rows;
            // A short first page may be the server's cap, and not the end.
            if rows == 0 || rows < before.0 || shape.has_limit {
                return Ok(offset);
            }
            let page = (rows, print.digest());
            ensure!(page != before, "the endpoint ignores OFFSET");
            before = page;
        }
    }

    /// Passes on the rows of one reply to a SELECT, and gives their number.
    pub fn select_once(
        &self,
        courier: &mut Courier,
        query: &str,
        mut each: impl FnMut(&Row) -> Result<()>,
    ) -> Result<u64> {
        let mut reply = self.ask(courier, query, RESULTS)?;
        let start = opening(&mut reply);
        let (format, limit) = match start.starts_with('{') {
            true if start.contains("\"head\"") => (QueryResultsFormat::Json, MAX_REPLY_BYTES),
            true => (QueryResultsFormat::Json, MAX_HEADLESS_BYTES),
            false => (QueryResultsFormat::Xml, MAX_REPLY_BYTES),
        };
        let parsed = QueryResultsParser::from_format(format).for_reader(reply.content(limit));
        let unreadable = "the reply is not a table of SPARQL results";
        let ReaderQueryResultsParserOutput::Solutions(rows) = parsed.context(unreadable)? else {
            bail!(unreadable);
        };
        let mut count = 0;
        for row in rows {
            each(&row.context(unreadable)?)?;
            count += 1;
        }
        Ok(count)
    }

    /// Passes on every triple of a CONSTRUCT, page by page. Some may come more than once.
    pub fn construct(
        &self,
        courier: &mut Courier,
        query: &str,
        mut each: impl FnMut(TripleRef<'_>) -> Result<()>,
    ) -> Result<()> {
        let shape = Shape::of(query);
        let mut before = None;
        // The reply does not say how many solutions it stands for, and a server's cap on triples
        // would go unnoticed. So pages are kept well below the usual caps.
        const SOLUTIONS: u64 = PAGE_ROWS / 10;
        for offset in (0..).step_by(SOLUTIONS as usize) {
            let page = shape.limited(SOLUTIONS, offset);
            let mut reply = self.ask(courier, &page, triples::ACCEPT)?;
            let (mut print, mut is_empty) = (Xxh3Default::new(), true);
            let body = reply.content(MAX_REPLY_BYTES);
            triples::read(body, self.url.as_str(), |triple| {
                is_empty = false;
                print.update(triple.to_string().as_bytes());
                each(triple)
            })?;
            if is_empty || shape.has_limit {
                break;
            }
            let is_repeat = before.replace(print.digest()) == Some(print.digest());
            ensure!(
                !is_repeat,
                "two pages in a row are the same: the endpoint ignores OFFSET, or the query has \
                 variables that its triples do not use"
            );
        }
        Ok(())
    }

    fn ask(&self, courier: &mut Courier, query: &str, accept: &str) -> Result<Delivery> {
        let mut url = self.url.clone();
        url.query_pairs_mut().append_pair("query", query);
        let mut parcel = Parcel::get(url, self.reach, accept);
        if parcel.request.url.as_str().len() > MAX_GET_BYTES {
            let mut form = form_urlencoded::Serializer::new(String::new());
            parcel.request.url = self.url.clone();
            parcel.request.body = Some(form.append_pair("query", query).finish().into());
            parcel = parcel.header("Content-Type", "application/x-www-form-urlencoded");
        }
        (parcel.obeys_robots, parcel.request.body_limit_bytes) = (false, MAX_REPLY_BYTES);
        let mut reply = courier.fetch(parcel)?;
        if let status @ (400 | 500) = reply.status() {
            bail!("status {status}: {}", opening(&mut reply));
        }
        // Virtuoso answers 200 with whatever it had found when its time ran out.
        let is_partial = reply.reply.head.header("x-sql-state") == Some(b"S1TAT");
        ensure!(!is_partial, "the endpoint ran out of time");
        Ok(reply.success()?)
    }
}

/// Whether a query gives triples, and not rows.
pub fn is_construct(query: &str) -> bool {
    Shape::of(query).is_construct
}

fn opening(reply: &mut Delivery) -> String {
    let (mut bytes, content) = (Vec::new(), reply.content(MAX_REPLY_BYTES));
    content.take(OPENING_BYTES).read_to_end(&mut bytes).ok();
    let text = String::from_utf8_lossy(&bytes);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// As much of a query as paging must know.
#[derive(Default)]
struct Shape<'a> {
    /// The query before and after the place for ORDER BY and LIMIT.
    parts: (&'a str, &'a str),
    /// The variables that reach the result, in a fixed order.
    order: Vec<&'a str>,
    is_construct: bool,
    has_order: bool,
    has_limit: bool,
}

impl<'a> Shape<'a> {
    fn of(query: &'a str) -> Self {
        let strings = r#""""(?s:.)*?"""|'''(?s:.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
        let others = r#"<[^<>"{}\s]*>|#.*|[?$][^\x00-/:-@\[-^`{-~]+|[\w:-]+|[{}()*]"#;
        let tokens = Regex::new(&format!("{strings}|{others}")).expect("the pattern is valid");
        let mut shape = Self {
            parts: (query, ""),
            ..Self::default()
        };
        let (mut braces, mut brackets, mut previous) = (0, 0, String::new());
        let (mut is_projection, mut takes_all) = (false, true);
        for token in tokens.find_iter(query) {
            let word = token.as_str().to_ascii_lowercase();
            match (&*word, braces) {
                ("{", _) => (braces, is_projection) = (braces + 1, false),
                ("}", _) => braces -= 1,
                ("(", _) => brackets += 1,
                (")", _) => brackets -= 1,
                ("select", 0) => (is_projection, takes_all) = (true, false),
                ("*", 0) if is_projection && brackets == 0 => takes_all = true,
                ("construct" | "describe", 0) => shape.is_construct = true,
                ("order", 0) => shape.has_order = true,
                ("limit" | "offset", 0) => shape.has_limit = true,
                ("values", 0) => shape.parts = query.split_at(token.start()),
                _ if word.starts_with(['?', '$']) => {
                    let is_shown = is_projection && (brackets == 0 || previous == "as");
                    if (takes_all || is_shown) && !shape.order.contains(&token.as_str()) {
                        shape.order.push(token.as_str());
                    }
                }
                _ => {}
            }
            previous = word;
        }
        shape
    }

    fn page(&self, offset: u64) -> String {
        self.limited(PAGE_ROWS, offset)
    }

    /// Without a total order, pages may overlap and leave gaps (SPARQL 1.1 section 15.4).
    fn limited(&self, limit: u64, offset: u64) -> String {
        let (front, back) = self.parts;
        if self.has_limit {
            return [front, back].concat();
        }
        let needs_clause = !self.has_order && !self.order.is_empty();
        let clause = if needs_clause { "ORDER BY " } else { "" };
        let order = self.order.join(" ");
        format!("{front}\n{clause}{order} LIMIT {limit} OFFSET {offset} {back}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_ordered_by_what_the_query_shows() {
        for (query, order) in [
            ("SELECT * { ?s ?p ?ö } # limit", "ORDER BY ?s ?p ?ö"),
            ("select ?o { ?s <a:b#c> ?o, '} LIMIT ?x' }", "ORDER BY ?o"),
            (
                "SELECT ?s (COUNT(*) AS ?n) (MIN(?o) AS ?m) { ?s ?p ?o } GROUP BY ?s",
                "ORDER BY ?s ?n ?m",
            ),
            ("SELECT ?s ?o { ?s a ?o } ORDER BY DESC(?o)", "?s ?o"),
            (
                "SELECT ?s { { SELECT ?s { ?s a ?o } LIMIT 5 } }",
                "ORDER BY ?s",
            ),
            ("CONSTRUCT WHERE { ?s x:limit ?o }", "ORDER BY ?s ?o"),
        ] {
            let page = format!("{query}\n{order} LIMIT 10000 OFFSET 7 ");
            assert_eq!(Shape::of(query).page(7), page);
        }
    }

    #[test]
    fn a_querys_own_limit_and_values_keep_their_places() {
        let limited = "SELECT * { ?s ?p ?o } limit 3";
        assert_eq!(Shape::of(limited).page(0), limited);
        assert_eq!(
            Shape::of("SELECT ?s { ?s a ?o } VALUES ?o { 1 }").page(0),
            "SELECT ?s { ?s a ?o } \nORDER BY ?s LIMIT 10000 OFFSET 0 VALUES ?o { 1 }"
        );
    }
}
