//! Edits keep an ontology sound, and survive being written down.

use proptest::prelude::*;

use crate::ontology::{ConceptId, Ontology};
use crate::thesaurus::edit::{self, Edit, Standing};
use crate::thesaurus::{Bond, Fault, Tie, check, outline};

const START: &str = "@language en
birds
  auks
    puffin | sea parrot
      @broader clowns
    razorbill
  terns
clowns
";

fn id(ontology: &Ontology, name: &str) -> ConceptId {
    edit::named(ontology, name).unwrap()
}

/// All that an editor shows, in an order that the file does not decide.
fn shown(ontology: &Ontology) -> Vec<String> {
    let describe = |(id, concept): (_, &crate::ontology::Concept)| {
        let ties = Tie::all_of(ontology, id);
        let ties: Vec<_> = ties.iter().map(|tie| tie.sentence(ontology)).collect();
        let labels = concept.labels.iter().map(|label| format!("{label:?}"));
        let labels: std::collections::BTreeSet<_> = labels.collect();
        let rest = (Standing::of(ontology, id), edit::definition(ontology, id));
        format!("{labels:?} {ties:?} {rest:?}")
    };
    let mut all: Vec<_> = ontology.entries().map(describe).collect();
    all.sort();
    all
}

#[test]
fn deleting_spares_what_has_another_place() {
    let start = outline::read(START).unwrap();
    let after = |with_branch| {
        let mut ontology = start.clone();
        edit::delete(&mut ontology, id(&start, "auks"), with_branch);
        ontology
    };
    let without = START.replace("  auks\n", "").replace("\n    ", "\n  ");
    assert_eq!(
        shown(&after(false)),
        shown(&outline::read(&without).unwrap())
    );
    let rest = "@language en\nbirds\n  terns\nclowns\n  puffin | sea parrot";
    assert_eq!(shown(&after(true)), shown(&outline::read(rest).unwrap()));
}

#[test]
fn a_move_leaves_a_second_parent_alone() {
    let mut ontology = outline::read(START).unwrap();
    let [puffin, auks, terns, clowns] =
        ["puffin", "auks", "terns", "clowns"].map(|it| id(&ontology, it));
    let (from, to) = (Some(clowns), Some(terns));
    Edit::Move { from, to }
        .apply(&mut ontology, puffin)
        .unwrap();
    assert_eq!(ontology.concepts[puffin.index()].broader, [terns, auks]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_edits_leave_a_hierarchy_that_reads_back_the_same(
        steps in prop::collection::vec((0..12usize, 0..99usize, 0..99usize, "[a-c鸟|@#^~\"<> -]{1,4}"), 1..20),
    ) {
        let mut ontology = outline::read(START).unwrap();
        for (kind, one, other, text) in steps {
            let mut edited = ontology.clone();
            let [id, to] = [one, other].map(|at| ConceptId((at % ontology.concepts.len()) as u32));
            let standings = [Standing::Topic(0.5), Standing::Background, Standing::Against];
            let edit = match kind {
                0 => Edit::Rename(text, other % 2 == 0),
                1 => Edit::Move { from: None, to: Some(to) },
                2 => Edit::AddLabel(text, (other % 2 == 0).then(|| "zh".into())),
                3 => Edit::RemoveLabel(1),
                4 => Edit::Tie(Bond::BUILT_IN[one % 5].clone(), to),
                5 => Edit::Tie(Bond::typed(&text).unwrap_or(Bond::Related), to),
                6 => Edit::Untie(other % 2),
                7 => Edit::Stand(standings[other % 3]),
                8 => Edit::Define(text),
                9 if ontology.concepts.len() > 1 => {
                    edit::delete(&mut ontology, id, false);
                    continue;
                }
                _ => {
                    edit::add(&mut ontology, &text, Some(id)).ok();
                    continue;
                }
            };
            if edit.apply(&mut edited, id).is_ok() {
                ontology = edited;
            }
        }
        let is_structural = |fault| matches!(fault, Fault::Cycle | Fault::SelfReference | Fault::DanglingReference | Fault::SeveralPreferredLabels | Fault::LabelClash);
        prop_assert!(!check(&ontology).iter().any(|finding| is_structural(finding.fault)));
        let text = outline::write(&ontology);
        prop_assert_eq!(shown(&outline::read(&text).unwrap()), shown(&ontology), "{}", text);
    }
}
