//! The changes that a feed's entry describes in RDF: Talis Changesets and DSNotify event sets.

use std::borrow::Cow;

use anyhow::Result;
use foldhash::HashMap;
use oxrdf::vocab::rdf;
use oxrdf::{Term, Triple};

use super::record::seconds;
use crate::links::follow::Source;
use crate::links::follow::graph::{Graph, Node};
use crate::links::follow::mirror::Step;
use crate::links::follow::reasons::ANNOUNCED_BY;
use crate::links::vocabulary::{EVSET_FIRST_EDITION, cs, dcterms, evset, lode};
use crate::links::{Change, Event};

/// Applies a document's changesets, and says whether it has any.
pub fn apply_changesets(step: &mut Step<'_>, graph: &Graph, is_partial: bool) -> Result<bool> {
    let sets: HashMap<_, _> = graph
        .nodes()
        .filter(|(_, node)| node.is_a(cs::CHANGE_SET))
        .collect();
    let mut depths = HashMap::default();
    let mut order: Vec<_> = (sets.iter())
        .map(|(&name, node)| {
            let date = node.text(cs::CREATED_DATE).and_then(seconds);
            (date, depth(name, &sets, &mut depths), name)
        })
        .collect();
    order.sort_unstable();
    step.is_partial = is_partial && !sets.is_empty();
    for (_, _, name) in order {
        let triples = |property| graph.follow(sets[name], property).filter_map(stated);
        triples(cs::REMOVAL).try_for_each(|triple| step.remove(triple.as_ref()))?;
        triples(cs::ADDITION).try_for_each(|triple| step.add(triple.as_ref()))?;
    }
    Ok(!sets.is_empty())
}

/// How many changesets of the document precede one. Dates are often only days.
fn depth<'a>(
    name: &'a str,
    sets: &HashMap<&'a str, &Node>,
    known: &mut HashMap<&'a str, usize>,
) -> usize {
    let (mut chain, mut next) = (Vec::new(), Some(name));
    // Each is noted as it is passed, so that a cycle ends.
    while let Some(name) = next.filter(|name| !known.contains_key(name)) {
        known.insert(name, 0);
        chain.push(name);
        let earlier = sets[name].all(cs::PRECEDING_CHANGE_SET).next();
        next = earlier.and_then(|it| Some(*sets.get_key_value(&*it.to_string())?.0));
    }
    let first = next.map_or(0, |name| known[name] + 1);
    known.extend(chain.into_iter().rev().zip(first..));
    known[name]
}

fn stated(statement: &Node) -> Option<Triple> {
    let part =
        |property: oxrdf::NamedNodeRef<'static>| statement.all(property.as_str()).next().cloned();
    Triple::from_terms(
        part(rdf::SUBJECT)?,
        part(rdf::PREDICATE)?,
        part(rdf::OBJECT)?,
    )
    .ok()
}

/// Takes the events of a document's event sets, oldest first, and says whether it has any. `time`
/// stands in for a missing one.
pub fn announce(source: &Source, step: &mut Step<'_>, graph: &Graph, time: i64) -> Result<bool> {
    let mut events: Vec<_> = graph
        .nodes()
        .filter_map(|(_, node)| event(node, time))
        .collect();
    events.sort_by_key(|event| event.time);
    let has_events = !events.is_empty();
    for mut event in events {
        event.reason = format!("{ANNOUNCED_BY}{}", source.name);
        step.announce(event)?;
    }
    Ok(has_events)
}

/// Whether a document is haypile's event set about its own records, whose triples say it all.
pub fn is_of_records(graph: &Graph) -> bool {
    let mut data_sets = graph
        .nodes()
        .filter_map(|(_, node)| node.text(dcterms::IS_VERSION_OF));
    data_sets.any(|name| name.ends_with(":records"))
}

fn event(node: &Node, time: i64) -> Option<Event> {
    let editions = |term: &'static str| {
        let name = term.rsplit('/').next().unwrap_or(term);
        [
            Cow::from(term),
            format!("{EVSET_FIRST_EDITION}{name}").into(),
        ]
    };
    let value = |property| {
        editions(property)
            .iter()
            .find_map(|it| node.all(it).next().cloned())
    };
    let address = |property| match value(property)? {
        Term::NamedNode(node) => Some(node.into_string()),
        _ => None,
    };
    let classes = [
        (evset::CREATE_EVENT, Change::Create),
        (evset::UPDATE_EVENT, Change::Update),
        (evset::REMOVE_EVENT, Change::Remove),
        (evset::MOVE_EVENT, Change::Move),
    ];
    let (_, change) =
        (classes.into_iter()).find(|(class, _)| editions(class).iter().any(|it| node.is_a(it)))?;
    let time = node
        .text(lode::AT_TIME)
        .and_then(seconds)
        .unwrap_or(time)
        .max(0)
        .unsigned_abs();
    let (old, new) = (
        address(evset::SOURCE_RESOURCE),
        address(evset::TARGET_RESOURCE),
    );
    let mut event = match change {
        Change::Move => Event::new(time, change, Some(&old?), Some(&new?)),
        _ => Event::at(time, change, &new.or(old)?),
    };
    if let Some(Term::Literal(confidence)) = value(evset::HAS_CONFIDENCE) {
        event.confidence = confidence.value().parse().unwrap_or(0.0);
    }
    Some(event)
}
