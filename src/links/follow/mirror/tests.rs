use std::collections::BTreeSet;

use oxrdf::graph::CanonicalizationAlgorithm;
use oxrdf::{BlankNode, Graph, NamedNode, NamedOrBlankNode, Triple};
use proptest::prelude::*;

use super::*;
use crate::links::follow::{Address, Kind};
use crate::links::{Change, Event, add_events, read_events};
use crate::storage::Folder;

fn filled_mirror() -> (tempfile::TempDir, Mirror, Source) {
    let folder = tempfile::tempdir().unwrap();
    let mirror = Mirror::open(&Disk::new(folder.path()), Budget::default()).unwrap();
    mirror
        .connection
        .pragma_update(None, "synchronous", "off")
        .unwrap();
    let plan = Plan::new(
        Kind::Dump,
        Address::trusted("http://a.test/".parse().unwrap()),
    );
    let source = mirror.add("it", false, &plan, 1).unwrap();
    let step = mirror.step(&source).unwrap();
    step.declare_filled().unwrap();
    step.commit(&()).unwrap();
    (folder, mirror, source)
}

/// Nodes from 10 on are blank, and their labels start with `labels`.
fn triple((subject, object): (u8, u8), labels: &str) -> Triple {
    let node = |number| match number {
        ..10 => NamedOrBlankNode::from(NamedNode::new_unchecked(format!("urn:{number}"))),
        _ => BlankNode::new_unchecked(format!("{labels}{number}")).into(),
    };
    Triple::new(
        node(subject),
        NamedNode::new_unchecked("urn:p"),
        node(object),
    )
}

fn exported(mirror: &Mirror) -> String {
    let mut text = Vec::new();
    mirror
        .export(
            &mirror.sources().unwrap(),
            &mut text,
            &mut Progress::silent(),
        )
        .unwrap();
    String::from_utf8(text).unwrap()
}

fn logged(mirror: &Mirror) -> Vec<Event> {
    mirror.hand_over_news().unwrap();
    let mut events = Vec::new();
    let gather = |event| {
        events.push(event);
        anyhow::Ok(())
    };
    read_events(&Folder::new(mirror.disk.clone()), 0, gather).unwrap();
    events
}

fn settle(mirror: &Mirror, source: &Source, triples: impl Iterator<Item = Triple>) {
    let mut step = mirror.step(source).unwrap();
    triples.for_each(|triple| step.stage(triple.as_ref()).unwrap());
    step.settle(true).unwrap();
    step.commit(&()).unwrap();
}

#[test]
fn a_handover_that_was_cut_anywhere_logs_each_event_once() {
    for arrived in 0..=3 {
        let (_folder, mirror, source) = filled_mirror();
        settle(&mirror, &source, (0..3).map(|at| triple((at, 9), "")));
        let mut news = Vec::new();
        let mut gather = |event| {
            news.push(event);
            true
        };
        mirror.read_news(&source, 0, &mut gather).unwrap();
        mirror
            .connection
            .execute("INSERT INTO handover VALUES (0)", [])
            .unwrap();
        let of_a_check = Event::at(1, Change::Update, "urn:other");
        add_events(&mirror.disk, news.drain(..arrived).chain([of_a_check])).unwrap();
        let mut subjects: Vec<_> = logged(&mirror)
            .iter()
            .map(|it| it.subject().to_owned())
            .collect();
        subjects.sort();
        assert_eq!(subjects, ["urn:0", "urn:1", "urn:2", "urn:other"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_events_replayed_give_the_mirror(
        steps in prop::collection::vec(prop::collection::vec((0..8_u8, 0..4_u8, 0..4_u8), 0..12), 1..5),
    ) {
        let (_folder, mirror, source) = filled_mirror();
        let mut model = BTreeSet::new();
        for changes in steps {
            let mut step = mirror.step(&source).unwrap();
            for (kind, subject, object) in changes {
                let it = triple((subject, object), "");
                match kind {
                    0 => model.retain(|&(own, _)| own != subject),
                    1..4 => drop(model.remove(&(subject, object))),
                    _ => drop(model.insert((subject, object))),
                }
                match kind {
                    0 => step.clear(&it.subject.to_string()),
                    1..4 => step.remove(it.as_ref()),
                    _ => step.add(it.as_ref()),
                }
                .unwrap();
            }
            step.commit(&()).unwrap();
        }
        let mut replayed = BTreeSet::new();
        for event in logged(&mirror) {
            prop_assert!(event.removed.iter().all(|line| replayed.remove(line)));
            prop_assert!(event.added.into_iter().all(|line| replayed.insert(line)));
        }
        let model: Vec<_> = model.into_iter().map(|it| format!("{} .", triple(it, ""))).collect();
        prop_assert_eq!(mirror.sources().unwrap()[0].triples, model.len() as i64);
        prop_assert_eq!(Vec::from_iter(exported(&mirror).lines().map(String::from)), &*model);
        prop_assert_eq!(Vec::from_iter(replayed), model);
    }

    #[test]
    fn blank_nodes_keep_the_graphs_shape_and_their_names(edges in prop::collection::vec((7..15_u8, 7..15_u8), 0..14)) {
        let (_folder, mirror, source) = filled_mirror();
        settle(&mirror, &source, edges.iter().map(|&edge| triple(edge, "a")));
        let text = exported(&mirror);
        let parsed = oxttl::NTriplesParser::new().for_slice(&text).map(Result::unwrap);
        let mut graphs = [Graph::from_iter(parsed), edges.iter().map(|&edge| triple(edge, "a")).collect()];
        graphs.iter_mut().for_each(|graph| graph.canonicalize(CanonicalizationAlgorithm::Unstable));
        prop_assert_eq!(&graphs[0], &graphs[1]);
        settle(&mirror, &source, edges.iter().rev().map(|&edge| triple(edge, "b")));
        prop_assert_eq!(exported(&mirror), text);
    }
}
