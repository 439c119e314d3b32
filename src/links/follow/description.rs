//! What a data set says about the ways to follow it: VoID, Dady, and `Link` headers.

use anyhow::{Context, Result};

use super::Address;
use super::client::{body, origin_of};
use super::graph::{Graph, Node};
use crate::links::Delivery;
use crate::links::vocabulary::{dady, foaf, haypile, void};

const SPARQL_ENDPOINT: &str = "http://rdfs.org/ns/void#sparqlEndpoint";
const CHANGE_SET_SOURCE: &str = "http://purl.org/NET/dady#ChangeSetUpdateSource";
const HOUR_S: i64 = 3600;

/// The ways into one data set.
#[derive(Default)]
pub struct Description {
    pub feed: Option<Address>,
    /// Whether the feed's entries are changes to the dumps.
    pub has_changeset_feed: bool,
    pub changesets: Option<Address>,
    pub endpoint: Option<Address>,
    pub dumps: Vec<Address>,
    /// The time between pulls that suits how often it changes.
    pub interval_s: Option<i64>,
}

impl Description {
    /// The document's own data set, or else the one that is best followed.
    pub fn read(reply: &mut Delivery) -> Result<Self> {
        let place = origin_of(reply);
        let graph = Graph::read(body(reply), place.url.as_str()).context(place.url.to_string())?;
        let topics = graph
            .nodes()
            .flat_map(|(_, node)| graph.follow(node, foaf::PRIMARY_TOPIC));
        let best = |nodes: &mut dyn Iterator<Item = &Node>| {
            let described = nodes.map(|node| Self::of(&graph, node, &place));
            described
                .filter(|it| it.rank().is_some())
                .min_by_key(Self::rank)
        };
        let found =
            best(&mut { topics }).or_else(|| best(&mut graph.nodes().map(|(_, node)| node)));
        Ok(found.unwrap_or_default())
    }

    fn of(graph: &Graph, data_set: &Node, place: &Address) -> Self {
        let addresses = |node: &Node, property| -> Vec<_> {
            node.texts(property)
                .filter_map(|it| place.join(it))
                .collect()
        };
        let first = |node: &Node, property| addresses(node, property).into_iter().next();
        let dynamics: Vec<_> = graph.follow(data_set, dady::DYNAMICS).collect();
        let mut sources = dynamics
            .iter()
            .flat_map(|node| graph.follow(node, dady::UPDATE));
        let feed = sources.find_map(|source| Some((first(source, dady::NOTIFICATION)?, source)));
        let rates = [
            (dady::HIGH_FREQUENT_UPDATES, HOUR_S),
            (dady::MID_FREQUENT_UPDATES, 24 * HOUR_S),
            (dady::LOW_FREQUENT_UPDATES, 7 * 24 * HOUR_S),
        ];
        let rate = rates
            .into_iter()
            .find(|(class, _)| dynamics.iter().any(|node| node.is_a(class)));
        Self {
            has_changeset_feed: feed
                .as_ref()
                .is_some_and(|(_, source)| source.is_a(CHANGE_SET_SOURCE)),
            feed: feed.map(|(address, _)| address),
            changesets: first(data_set, haypile::CHANGESETS),
            endpoint: first(data_set, SPARQL_ENDPOINT),
            dumps: addresses(data_set, void::DATA_DUMP),
            interval_s: rate.map(|(_, interval)| interval),
        }
    }

    /// Lower for ways that cost less; none if there is no way.
    fn rank(&self) -> Option<usize> {
        let has = [
            self.feed.is_some(),
            self.changesets.is_some(),
            !self.dumps.is_empty(),
            self.endpoint.is_some(),
        ];
        has.iter().position(|&has| has)
    }
}

/// The target of a reply's first `Link` header with a relation (RFC 8288).
pub fn header_link(reply: &Delivery, relation: &str) -> Option<Address> {
    let mut values = reply
        .reply
        .head
        .headers("link")
        .filter_map(|it| str::from_utf8(it).ok());
    origin_of(reply).join(values.find_map(|value| link_target(value, relation))?)
}

fn link_target<'a>(header: &'a str, relation: &str) -> Option<&'a str> {
    let pattern = |pattern| regex_lite::Regex::new(pattern).expect("the pattern is valid");
    let link = pattern(r#"<([^>]*)>((?:"(?:\\.|[^"\\])*"|[^",])*)"#);
    let parameter = pattern(r#";\s*([\w*-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^;\s]*))"#);
    link.captures_iter(header).find_map(|link| {
        let mut parameters = parameter.captures_iter(link.get(2)?.as_str());
        let rel = parameters.find(|it| it[1].eq_ignore_ascii_case("rel"))?;
        let mut relations = rel.get(2).or(rel.get(3))?.as_str().split_whitespace();
        relations
            .any(|own| own.eq_ignore_ascii_case(relation))
            .then_some(link.get(1)?.as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_header_is_split_outside_its_quotes_and_brackets() {
        let header = r#"</a,b>; title="x, <no>; rel=hub"; rel="alternate self", </hub>;REL=Hub"#;
        assert_eq!(link_target(header, "self"), Some("/a,b"));
        assert_eq!(link_target(header, "hub"), Some("/hub"));
        assert_eq!(link_target(header, "next"), None);
    }
}
