use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index as Pick, select};

use super::*;
use crate::ontology::{
    Attribute, Axiom, ConceptKind, Credit, Label, LabelKind, Matcher, Mentions, Relation,
    RelationType, RelationTypeId, Sense, Value, Weights,
};
use crate::text::Passage;

#[derive(Default)]
struct Found(Vec<u32>);

impl Mentions for Found {
    fn words(&mut self, _: Passage<'_>, _: &[Sense]) {}
    fn concept(&mut self, concept: ConceptId, _: usize) {
        self.0.push(concept.0);
    }
}

fn find(topic: &Compiled, language: &str, text: &str) -> Vec<u32> {
    let (mut matcher, mut found) = (Matcher::default(), Found::default());
    let mut reading = matcher.read(Some(topic));
    reading.declare_language(language);
    reading.feed(text, &mut found);
    reading.end_block(&mut found);
    found.0
}

fn ontology(labels: &[(&str, &str)]) -> Ontology {
    let concepts = labels
        .iter()
        .map(|(text, language)| Concept::new(text, language, 1.0));
    Ontology {
        concepts: concepts.collect(),
        ..Ontology::default()
    }
}

fn compile(ontology: &Ontology) -> Compiled {
    Compiled::new(ontology.compile()).unwrap()
}

#[test]
fn the_fingerprint_tells_content_and_not_the_layout_of_the_words() {
    let mut model = ontology(&[("heron", "en"), ("sea gull", "en")]);
    let topic = compile(&model);
    let bytes = |range: &Range<usize>| topic.bytes()[range.clone()].to_vec();
    let mut sections = topic.sections.each_ref().map(bytes);
    sections[Section::Words as usize] = fst::Map::default().into_fst().into_inner();
    let relaid = Compiled::new(seal(&sections)).unwrap();
    assert_eq!(relaid.fingerprint(), topic.fingerprint());

    model.concepts[1].weight = 1.0_f32.next_up();
    let others = [model, ontology(&[("egret", "en"), ("sea gull", "en")])];
    for other in &others {
        assert_ne!(compile(other).fingerprint(), topic.fingerprint());
    }
}

/// Each concept's weight after credit, in hundredths of the first one's.
fn percentages(ontology: &Ontology) -> Vec<i32> {
    let weights = Weights::new(&compile(ontology), Credit::DEFAULT);
    let share = |id| (100.0 * weights.of(ConceptId(id)) / weights.of(ConceptId(0))).round() as i32;
    (0..ontology.concepts.len() as u32).map(share).collect()
}

/// Concepts of which only the first has weight.
fn one_of(count: usize) -> Ontology {
    let concept = |at| Concept::new(&format!("c{at}"), "en", if at == 0 { 1.0 } else { 0.0 });
    Ontology {
        concepts: (0..count).map(concept).collect(),
        ..Ontology::default()
    }
}

#[test]
fn a_label_without_language_matches_its_inflections_in_each() {
    let topic = compile(&ontology(&[
        ("Paketverwaltung", ""),
        ("library", ""),
        ("digitale Bibliothek", ""),
        ("Paris", ""),
    ]));
    assert_eq!(
        find(&topic, "de", "Paketverwaltungen digitaler Bibliotheken"),
        [0, 2]
    );
    assert_eq!(find(&topic, "en", "Libraries on par with Paris"), [1, 3]);
    assert_eq!(find(&topic, "zh", "这些libraries"), [1]);
}

#[test]
fn phrases_match_through_stop_words_and_overlap() {
    let topic = compile(&ontology(&[
        ("bird of prey", "en"),
        ("Birds", "en"),
        ("sea bird", "en"),
        ("Cranes (birds)", "en"),
    ]));
    assert_eq!(find(&topic, "en", "sea-birds of prey"), [1, 2, 0]);
    assert_eq!(find(&topic, "en", "prey of sea and bird, a crane"), [1, 3]);
}

#[test]
fn a_translation_does_not_match_its_false_friend() {
    let mut ontology = ontology(&[("bread", "en")]);
    ontology.concepts[0]
        .labels
        .push(Label::new("pain", "fr", LabelKind::Preferred));
    let topic = compile(&ontology);
    assert_eq!(find(&topic, "en", "pain and bread"), [0]);
    assert_eq!(find(&topic, "fr", "le pain"), [0]);
}

#[test]
fn an_acronym_does_not_match_a_stop_word() {
    let topic = compile(&ontology(&[("WHO", "en"), ("IT policy", "en")]));
    assert_eq!(find(&topic, "en", "who wrote the IT policy"), [1]);
}

#[test]
fn chinese_labels_match_in_both_scripts_and_inside_longer_words() {
    let topic = compile(&ontology(&[
        ("圖書", "zh-Hant"),
        ("古籍保护", "zh"),
        ("Debian 软件", ""),
    ]));
    assert_eq!(find(&topic, "zh", "图书馆重视古籍保护。"), [0, 1]);
    assert_eq!(
        find(&topic, "zh-TW", "圖書館重視古籍保護。Debian軟件"),
        [0, 1, 2]
    );
}

#[test]
fn a_background_concept_lends_its_synonyms() {
    let mut ontology = ontology(&[("Vellum", "en"), ("vellum", ""), ("papyrus", "en")]);
    ontology.concepts[0].background = true;
    ontology.concepts[0]
        .labels
        .push(Label::new("Pergament", "de", LabelKind::Alternative));
    ontology.concepts[2].background = true;
    ontology.concepts[2].broader.push(ConceptId(1));
    let topic = compile(&ontology);
    assert_eq!(find(&topic, "de", "Pergamente"), [1]);
    assert_eq!(Weights::new(&topic, Credit::DEFAULT).of(ConceptId(2)), 0.0);
}

#[test]
fn credit_runs_down_but_only_one_step_up() {
    let mut ontology = one_of(6);
    for (below, above) in [(1, 2), (2, 0), (0, 3), (3, 4), (5, 3)] {
        ontology.concepts[below].broader.push(ConceptId(above));
    }
    assert_eq!(percentages(&ontology), [100, 25, 50, 25, 0, 0]);
}

#[test]
fn a_cycle_with_no_top_settles() {
    let mut ontology = one_of(3);
    for below in 0..3 {
        ontology.concepts[below]
            .broader
            .push(ConceptId((below as u32 + 1) % 3));
    }
    assert_eq!(percentages(&ontology), [100, 25, 50]);
}

#[test]
fn axioms_steer_credit_along_relations() {
    let mut ontology = one_of(5);
    let kind = ontology.add_relation_type("part of");
    for (from, to) in [(0, 1), (1, 2), (3, 0)] {
        ontology.relations.push(Relation {
            from: ConceptId(from),
            kind,
            to: ConceptId(to),
            attributes: Vec::new(),
        });
    }
    assert_eq!(percentages(&ontology), [100, 20, 0, 0, 0]);
    ontology.axioms.push(Axiom::Transitive(kind));
    assert_eq!(percentages(&ontology), [100, 20, 4, 0, 0]);
    let inverse = ontology.add_relation_type("has part");
    ontology.axioms.extend([
        Axiom::Inverse(inverse, kind),
        Axiom::Equivalent(ConceptId(4), ConceptId(0)),
    ]);
    assert_eq!(percentages(&ontology), [100, 20, 4, 20, 100]);
}

#[test]
fn fifty_thousand_concepts_are_found_and_named() {
    let label = |id: u32| format!("k{} m{}", id / 250, id % 250);
    let concepts = (0..50_000).map(|id| Concept::new(&label(id), "en", 1.0));
    let topic = compile(&Ontology {
        concepts: concepts.collect(),
        ..Ontology::default()
    });
    let some: Vec<u32> = (0..50_000).step_by(37).collect();
    assert_eq!(
        find(
            &topic,
            "en",
            &some
                .iter()
                .map(|&id| label(id) + " and ")
                .collect::<String>()
        ),
        some
    );
    assert_eq!(topic.name(ConceptId(49_999)), "k199 m249");
    assert_eq!(topic.name(ConceptId(50_000)), "");
}

#[test]
fn other_files_and_versions_are_told_from_damage() {
    let mut bytes = one_of(1).compile();
    bytes[MAGIC.len()] = 9;
    assert_eq!(Compiled::new(bytes).err(), Some(FormatError::Version(9)));
    assert_eq!(
        Compiled::new("@prefix s: <x> .").err(),
        Some(FormatError::NotAnOntology)
    );
}

fn text() -> impl Strategy<Value = String> {
    "[a-cä图書 (),]{0,9}|\\PC{0,6}"
}

fn language() -> impl Strategy<Value = String> {
    select(&["", "en", "de-AT", "zh", "pl"][..]).prop_map(str::to_owned)
}

/// Some of these dangle.
fn id() -> impl Strategy<Value = ConceptId> {
    (0..8_u32).prop_map(ConceptId)
}

fn kind() -> impl Strategy<Value = RelationTypeId> {
    (0..3_u32).prop_map(RelationTypeId)
}

fn attributes() -> impl Strategy<Value = Vec<Attribute>> {
    let value = prop_oneof![
        (text(), language(), text()).prop_map(|(text, language, datatype)| Value::Text {
            text,
            language,
            datatype
        }),
        text().prop_map(Value::Iri),
        id().prop_map(Value::Concept),
        (0..3_u32).prop_map(Value::Node),
    ];
    vec(
        (text(), value).prop_map(|(name, value)| Attribute { name, value }),
        0..2,
    )
    .boxed()
}

prop_compose! {
    fn concept()(
        iri in option::of(text()),
        kind in select(&[ConceptKind::Concept, ConceptKind::Class][..]),
        labels in vec((text(), language(), select(&[LabelKind::Preferred, LabelKind::Hidden][..]), attributes()), 0..3),
        weight in -2.0..5.0_f32, background: bool, broader in vec(id(), 0..3), attributes in attributes(),
    ) -> Concept {
        let labels = labels.into_iter().map(|(text, language, kind, attributes)| Label { text, language, kind, attributes });
        Concept { iri, kind, labels: labels.collect(), weight, background, broader, attributes }
    }
}

prop_compose! {
    fn any_ontology()(
        (iri, language, threshold) in (option::of(text()), language(), option::of(0.0..1.0_f32)),
        (attributes, prefixes, nodes) in (attributes(), vec((text(), text()), 0..2), vec(attributes(), 0..2)),
        concepts in vec(concept(), 0..7),
        relation_types in vec((option::of(text()), text(), attributes()).prop_map(|(iri, name, attributes)| RelationType { iri, name, attributes }), 0..3),
        relations in vec((id(), kind(), id(), attributes()).prop_map(|(from, kind, to, attributes)| Relation { from, kind, to, attributes }), 0..5),
        axioms in vec(prop_oneof![
            (id(), id()).prop_map(|(a, b)| Axiom::Equivalent(a, b)),
            (id(), id()).prop_map(|(a, b)| Axiom::Disjoint(a, b)),
            (option::of(id()), id()).prop_map(|(concept, by)| Axiom::Excludes { concept, by }),
            kind().prop_map(Axiom::Transitive),
        ], 0..4),
    ) -> Ontology {
        Ontology { iri, language, threshold, attributes, prefixes, concepts, relation_types, relations, axioms, nodes }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn decompiling_loses_nothing(ontology in any_ontology(), page in text()) {
        let topic = compile(&ontology);
        // Unlike `decompile`, this takes the dangling references that are generated too.
        prop_assert_eq!(&super::archive::read(&topic).unwrap(), &ontology);
        prop_assert!(Weights::new(&topic, Credit::DEFAULT).threshold().is_finite());
        prop_assert!(find(&topic, "", &page).iter().all(|&id| (id as usize) < topic.concept_count()));
    }

    #[test]
    fn any_damage_is_refused(ontology in any_ontology(), damages in vec((any::<Pick>(), 1..=255_u8), 40)) {
        let bytes = ontology.compile();
        for (place, flip) in damages {
            let place = place.index(bytes.len());
            let mut altered = bytes.clone();
            altered[place] ^= flip;
            prop_assert!(Compiled::new(altered).is_err());
            prop_assert!(Compiled::new(Vec::from(&bytes[..place])).is_err());
        }
    }
}

#[test]
fn a_reference_to_no_concept_is_damage() {
    let mut ontology = crate::ontology::Ontology::default();
    let mut tern = crate::ontology::Concept::new("tern", "en", 1.0);
    tern.broader.push(ConceptId(7));
    ontology.add(tern);
    let compiled = Compiled::new(ontology.compile()).unwrap();
    assert_eq!(compiled.decompile(), Err(FormatError::Damaged));
}
