use std::collections::BTreeSet;

use oxrdf::graph::CanonicalizationAlgorithm;
use proptest::prelude::*;

use super::*;
use crate::links::{Change, Event, Level};

fn diff(old: &str, new: &str) -> Diff {
    let scratch = tempfile::tempdir().unwrap();
    let [old, new] = [("old", old), ("new", new)].map(|(name, text)| {
        let path = scratch.path().join(name);
        std::fs::write(&path, format!("@prefix : <urn:x:> .\n{text}")).unwrap();
        path
    });
    Diff::of_files(&old, &new, &mut Progress::silent()).unwrap()
}

fn events(diff: &Diff, level: Level) -> Vec<Event> {
    let (mut events, request) = (
        Vec::new(),
        Request {
            level,
            time: 0,
            lists_triples: true,
        },
    );
    diff.events(request, &mut Progress::silent(), |event| {
        events.push(event);
        Ok(())
    })
    .unwrap();
    events
}

fn told(old: &str, new: &str, level: Level) -> Vec<String> {
    let tell = |event: Event| {
        let ends =
            [event.from, event.to].map(|end| end.unwrap_or("-".into()).replace("urn:x:", ""));
        format!("{:?} {}", event.change, ends.join(" "))
    };
    events(&diff(old, new), level)
        .into_iter()
        .map(tell)
        .collect()
}

fn moves(old: &str, new: &str) -> Vec<String> {
    let told = told(old, new, Level::Resource).into_iter();
    told.filter_map(|line| Some(line.strip_prefix("Move ")?.to_owned()))
        .collect()
}

#[test]
fn each_level_has_its_events() {
    let old = ":a :name 'Emma'; :by :b . :b :name 'Jane Austen'; :born 1775 . :c :name 'Ulysses' . :e :pages 10 .";
    let new = ":a :name 'Emma'; :by :z . :z :name 'Jane Austen'; :born 1775 . :d :name 'Beloved' . :e :pages 12 .";
    assert_eq!(
        told(old, new, Level::Resource),
        [
            "Update a a",
            "Move b z",
            "Remove c -",
            "Update e e",
            "Create - d"
        ]
    );
    assert_eq!(
        told(old, new, Level::Triple),
        [
            "Move a a",
            "Move b z",
            "Move b z",
            "Remove c -",
            "Update e e",
            "Create - d"
        ]
    );
    let change = |old, new| {
        events(&diff(old, new), Level::DataSet)
            .pop()
            .map(|event| event.change)
    };
    assert_eq!(change(old, new), Some(Change::Update));
    assert_eq!(change("", new), Some(Change::Create));
    assert_eq!(change(old, ""), Some(Change::Remove));
    assert_eq!(change(old, old), None);
    let at = |base: &str| format!("@prefix n: <{base}> . n:a :name 'Emma' . n:b :name 'Ulysses' .");
    assert_eq!(
        told(
            &at("http://a.test/id/"),
            &at("https://a.test/id/"),
            Level::DataSet
        ),
        ["Move http://a.test/ https://a.test/"]
    );
}

#[test]
fn a_change_within_blank_nodes_belongs_to_the_resource_that_leads_there() {
    let graph = |number| format!(":a :p [:q [:r {number}]], [:q 5] . :b :p [:q [:r 1]] .");
    let events = events(&diff(&graph(1), &graph(2)), Level::Resource);
    assert_eq!(events.len(), 1);
    assert_eq!(
        (
            events[0].subject(),
            events[0].removed.len(),
            events[0].added.len()
        ),
        ("urn:x:a", 3, 3)
    );
    assert_eq!(diff(":a :p [], [] .", ":a :p [] .").counts(), [1, 0]);
    assert_eq!(
        diff(":a :p _:x . :b :p _:x .", ":a :p _:x . :b :p _:y .").counts(),
        [2, 2]
    );
}

#[test]
fn long_lists_and_rings_are_the_same_in_any_order() {
    let ring = |at: usize| format!("_:r{at} :next _:r{} .\n", (at + 1) % 60);
    let list = |at: usize| format!("_:l{at} :first 0; :rest _:l{} .\n", at + 1);
    let mut lines: Vec<_> = (0..60).map(ring).chain((0..20_000).map(list)).collect();
    let old = lines.concat();
    fastrand::Rng::with_seed(1).shuffle(&mut lines);
    assert_eq!(diff(&old, &lines.concat()).counts(), [0, 0]);
}

#[test]
fn graphs_that_refinement_alone_cannot_tell_apart_differ() {
    let graph = |step: usize| {
        let node = |at: usize| format!("_:n{at} :p _:n{}, _:n{} .", (at + 1) % 8, (at + step) % 8);
        (0..8).map(node).collect::<String>()
    };
    assert_eq!(diff(&graph(2), &graph(4)).counts(), [16, 16]);
}

#[test]
fn values_may_move_into_other_nodes_and_links_may_turn_round() {
    let old = ":a :name 'Kenya'; :capital :b . :b :name 'Nairobi' .";
    let new = ":y :name :n; :capitalOf :x . :n :value 'Nairobi' . :x :naming [:value 'Kenya'] .";
    assert_eq!(moves(old, new), ["a x", "b y"]);
}

#[test]
fn twins_are_told_apart_by_neighbours_that_moved_and_else_left_unclear() {
    let old = ":a :name 'Springfield'; :in :c . :b :name 'Springfield'; :in :d . :c :name 'Ohio' . :d :name 'Oregon' .";
    let new = ":w :name 'Springfield'; :in :z . :x :name 'Springfield'; :in :y . :y :name 'Ohio' . :z :name 'Oregon' .";
    assert_eq!(moves(old, new), ["a x", "c y", "b w", "d z"]);
    let twins = diff(
        ":a :name 'Springfield' .",
        ":w :name 'Springfield' . :x :name 'Springfield' .",
    );
    let first = events(&twins, Level::Resource).remove(0);
    assert!(first.change == Change::Remove && first.reason.starts_with("unclear"));
}

#[test]
fn siblings_that_come_and_go_are_no_moves_even_when_all_else_moves() {
    let book = |prefix: &str, at: u32| {
        let (author, year) = (at % 20, 1990 + at % 5);
        format!(
            ":{prefix}{at} a :Book; :title 'A history of t{at}'; :by :author{author}; :year {year}; :language 'en' .\n"
        )
    };
    let old: String = (0..100).map(|at| book("b", at)).collect();
    for (prefix, moved) in [("b", 0), ("moved", 80)] {
        let new: String = (20..120).map(|at| book(prefix, at)).collect();
        let expected: Vec<_> = (20..20 + moved)
            .map(|at| format!("b{at} moved{at}"))
            .collect();
        assert_eq!(moves(&old, &new), expected);
    }
}

#[test]
fn another_name_makes_another_resource_and_another_description_does_not() {
    let pair = |old: &str, new: &str| {
        let rest = ":at :library; :city 'Vienna'";
        moves(
            &format!(":a {old}; {rest} ."),
            &format!(":b {new}; {rest} ."),
        )
        .len()
    };
    assert_eq!(pair(":name 'Alice Smith'", ":name 'Bob Smith'"), 0);
    assert_eq!(
        pair(":title 'Annual report 2019'", ":title 'Annual report 2024'"),
        0
    );
    assert_eq!(
        pair(
            ":name 'Alice Smith'; :job 'clerk'",
            ":name 'Smith, Alice B.'; :job 'head'"
        ),
        1
    );
}

#[test]
fn text_comes_back_whole_from_the_temporary_file() {
    let line = |at: usize| {
        format!(
            "<urn:x:s{at}> <urn:x:p> \"{}\"@de .\n",
            format!("ö{at}\\n").repeat(at)
        )
    };
    let text: String = (0..1200).map(line).collect();
    let mut added = Vec::new();
    diff("", &text).write_added(&mut added).unwrap();
    assert!(added == text.as_bytes());
}

fn any_graph() -> impl Strategy<Value = BTreeSet<String>> {
    let object = r#"<urn:x:[a-d]>|_:b[0-4]|"[xy]( é\\n)?"(@en|\^\^<urn:x:t>)?"#;
    let triple = ("<urn:x:[a-d]>|_:b[0-4]", "<urn:x:[pq]>", object);
    prop::collection::btree_set(triple.prop_map(|(s, p, o)| format!("{s} {p} {o} .")), 0..14)
}

fn joined(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines
        .into_iter()
        .map(|line| format!("{}\n", line.as_ref()))
        .collect()
}

fn canonical(text: &str) -> oxrdf::Graph {
    let mut graph: oxrdf::Graph = oxttl::NTriplesParser::new()
        .for_slice(text)
        .map(Result::unwrap)
        .collect();
    graph.canonicalize(CanonicalizationAlgorithm::Unstable);
    graph
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn replaying_the_changes_on_the_old_graph_gives_the_new(both in any_graph(), went in any_graph(), came in any_graph()) {
        let (old, new) = (&both | &went, joined(&both | &came));
        let diff = diff(&joined(&old), &new);
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        diff.write_removed(&mut removed).unwrap();
        diff.write_added(&mut added).unwrap();
        let written = [removed, added].map(|bytes| String::from_utf8(bytes).unwrap().lines().map(String::from).collect());
        let listed = [Level::Resource, Level::Triple].map(|level| -> [Vec<String>; 2] {
            let events = events(&diff, level);
            [events.iter().flat_map(|it| it.removed.clone()).collect(), events.into_iter().flat_map(|it| it.added).collect()]
        });
        for [removed, added] in listed.into_iter().chain([written]) {
            let mut graph = old.clone();
            prop_assert!(removed.iter().all(|line| graph.remove(line)));
            prop_assert!(added.into_iter().all(|line| graph.insert(line)));
            prop_assert_eq!(canonical(&joined(graph)), canonical(&new));
        }
    }

    #[test]
    fn labels_and_order_make_no_difference(graph in any_graph(), seed: u64) {
        let mut lines: Vec<_> = graph.iter().map(|line| line.replace("_:b0", "_:t").replace("_:b3", "_:b0")).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut lines);
        prop_assert_eq!(diff(&joined(graph), &joined(lines)).counts(), [0, 0]);
    }
}
