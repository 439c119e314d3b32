//! The data set in VoID. Its files are named relatively, so that the folder can be put anywhere.

use std::collections::BTreeSet;
use std::io;

use oxrdf::BlankNode;

use super::turtle::{A, Turtle, link, node, number, text, time};
use super::{CHANGESETS, DUMP, FEED, dynamics};
use crate::links::publish::ledger::Ledger;
use crate::links::publish::settings::About;
use crate::links::vocabulary::{dady, dcterms, foaf, haypile, void};

/// The description's name.
pub const VOID: &str = "void.ttl";
const N_TRIPLES: &str = "http://www.w3.org/ns/formats/N-Triples";

pub fn describe(ledger: &Ledger, about: &About, now: u64) -> io::Result<String> {
    let used = ["dady", "dcterms", "foaf", "haypile", "void", "xsd"];
    let mut out = Turtle::new(Vec::new(), "void", &used)?;
    let (summary, data_set) = (&ledger.summary, ledger.urn("records"));
    let of_records = ledger.history.iter().filter(|step| !step.is_of_links);
    let mut times: Vec<_> = of_records.map(|step| step.time).collect();
    times.dedup();
    let [publisher, dynamics, source] =
        ["publisher", "dynamics", "feed"].map(BlankNode::new_unchecked);

    let facts = [
        (A, link(void::DATASET_DESCRIPTION)),
        (foaf::PRIMARY_TOPIC, link(&data_set)),
    ];
    out.say(node(VOID), facts)?;
    let facts = [
        (A, link(void::DATASET)),
        (dcterms::TITLE, text(&about.title)),
        (dcterms::DESCRIPTION, text(&about.description)),
        (
            dcterms::PUBLISHER,
            text(&about.publisher).map(|_| publisher.clone().into()),
        ),
        (dcterms::LICENSE, about.license.as_ref().and_then(link)),
        (dcterms::CREATED, times.first().copied().and_then(time)),
        (dcterms::MODIFIED, times.last().copied().and_then(time)),
        (void::DATA_DUMP, link(DUMP)),
        (void::FEATURE, link(N_TRIPLES)),
        (
            void::EXAMPLE_RESOURCE,
            summary.example.as_ref().and_then(link),
        ),
        (void::TRIPLES, number(summary.properties.values().sum())),
        (void::ENTITIES, number(summary.records)),
        (void::PROPERTIES, number(summary.properties.len() as u64)),
        (haypile::CHANGESETS, link(format!("{CHANGESETS}/"))),
        (dady::DYNAMICS, Some(dynamics.clone().into())),
    ];
    out.say(node(&data_set), facts)?;
    describe_properties(&mut out, ledger, &data_set)?;
    if let Some(name) = text(&about.publisher) {
        out.say(
            publisher,
            [(A, link(foaf::ORGANIZATION)), (foaf::NAME, Some(name))],
        )?;
    }
    let classes = [dady::UPDATE_DYNAMICS]
        .into_iter()
        .chain(dynamics::classes(&times, now));
    out.say(dynamics.clone(), classes.map(|class| (A, link(class))))?;
    out.say(dynamics, [(dady::UPDATE, Some(source.clone().into()))])?;
    out.say(
        source,
        [
            (A, link(dady::ATOM_UPDATE_SOURCE)),
            (dady::NOTIFICATION, link(FEED)),
        ],
    )?;
    String::from_utf8(out.finish()?).map_err(io::Error::other)
}

fn describe_properties(
    out: &mut Turtle<Vec<u8>>,
    ledger: &Ledger,
    data_set: &str,
) -> io::Result<()> {
    let properties = &ledger.summary.properties;
    // VoID names a vocabulary by what comes before a term's last slash or hash, less the hash.
    let namespaces = properties
        .keys()
        .filter_map(|iri| iri.get(..=iri.rfind(['/', '#', ':'])?));
    let vocabularies: BTreeSet<_> = namespaces.map(|iri| iri.trim_end_matches('#')).collect();
    out.say(
        node(data_set),
        vocabularies
            .into_iter()
            .map(|iri| (void::VOCABULARY, link(iri))),
    )?;
    let part = |at: usize| BlankNode::new_unchecked(format!("part-{at}"));
    let parts = (0..properties.len()).map(|at| (void::PROPERTY_PARTITION, Some(part(at).into())));
    out.say(node(data_set), parts)?;
    for (at, (property, &triples)) in properties.iter().enumerate() {
        out.say(
            part(at),
            [
                (void::PROPERTY, link(property)),
                (void::TRIPLES, number(triples)),
            ],
        )?;
    }
    Ok(())
}
