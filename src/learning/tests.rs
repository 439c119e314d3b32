use proptest::prelude::*;

use super::*;
use crate::thesaurus;

fn learner(budget: Budget, texts: &[&str]) -> Learner {
    let mut learner = Learner::new(budget);
    for text in texts {
        let mut document = learner.document("", true);
        document.text("Privacy policy", Zone::Navigation);
        document.text(text, Zone::Body);
    }
    learner
}

fn learn(text: &str) -> Ontology {
    learner(Budget::COMMAND, &[text]).ontology(100).unwrap()
}

fn topic(texts: &[&str]) -> Ontology {
    learner(Budget::CRAWL, texts).topic(false).unwrap()
}

fn find(ontology: &Ontology, name: &str) -> Option<ConceptId> {
    let is_named = |concept: &Concept| {
        concept
            .labels
            .iter()
            .any(|label| label.text.eq_ignore_ascii_case(name))
    };
    ontology
        .entries()
        .find(|(_, concept)| is_named(concept))
        .map(|(id, _)| id)
}

/// Asserts, or denies, what `claim` says: two labels with a relation's name between bars.
#[track_caller]
fn expect(ontology: &Ontology, claim: &str, holds: bool) {
    let [from, name, to] = claim.split('|').collect::<Vec<_>>()[..] else {
        panic!("{claim}");
    };
    let found = find(ontology, from)
        .zip(find(ontology, to))
        .is_some_and(|(from, to)| match name {
            SAME_AS => from == to,
            IS_A => ontology.lineage(from)[1..].contains(&to),
            _ => ontology.relations.iter().any(|relation| {
                let ends = (relation.from, relation.to);
                ontology.relation_types[relation.kind.0 as usize].name == name
                    && (ends == (from, to) || name == OCCURS_WITH && ends == (to, from))
            }),
        });
    let outline = thesaurus::Form::Text.encode(ontology).unwrap();
    assert_eq!(
        found,
        holds,
        "{claim}\n{}",
        String::from_utf8_lossy(&outline)
    );
}

#[test]
fn terms_are_noun_phrases_and_not_their_fragments() {
    let ontology = learn(
        "We trained a support vector machine. Results show that the support vector machine quickly \
         outperformed the important baseline, which uses a kernel.",
    );
    assert!(
        find(&ontology, "support vector machine").is_some() && find(&ontology, "kernel").is_some()
    );
    for absent in [
        "vector machine",
        "results",
        "quickly",
        "trained",
        "important baseline",
        "privacy policy",
    ] {
        assert_eq!(find(&ontology, absent), None, "{absent}");
    }
}

#[test]
fn each_wording_gives_its_link() {
    for (text, claims) in [
        (
            "A support vector machine (SVM) is fast.",
            &["SVM|same as|support vector machine"][..],
        ),
        (
            "We use PCR (polymerase chain reaction) here.",
            &["PCR|same as|polymerase chain reaction"],
        ),
        (
            "They grow basil, also called tulsi, in pots.",
            &["basil|same as|tulsi"],
        ),
        (
            "The colour of it fades. Its color is red.",
            &["colour|same as|color"],
        ),
        (
            "It is a food-borne pathogen, or the foodborne pathogen of old.",
            &["food-borne pathogen|same as|foodborne pathogen"],
        ),
        (
            "我们的知识图谱(knowledge graph，KG)很大。",
            &["知识图谱|same as|knowledge graph", "知识图谱|same as|KG"],
        ),
        ("马铃薯又称土豆。", &["马铃薯|same as|土豆"]),
        (
            "Die Karotte, auch Möhre genannt, ist nicht in der Suppe.",
            &["Karotte|same as|Möhre"],
        ),
        (
            "He saw birds such as terns, gulls and herons.",
            &["terns|is a|birds", "gulls|is a|birds", "herons|is a|birds"],
        ),
        (
            "They keep cattle, goats and other mammals.",
            &["cattle|is a|mammals", "goats|is a|mammals"],
        ),
        (
            "The oboe (from France) is a kind of instrument.",
            &["oboe|is a|instrument"],
        ),
        (
            "Es gibt auch Vögel wie z. B. Amseln und Spatzen in der Stadt.",
            &["Amseln|is a|Vögel"],
        ),
        (
            "这里有苹果、香蕉等水果。",
            &["苹果|is a|水果", "香蕉|is a|水果"],
        ),
        ("麻雀是一种生活在城市的鸟类。", &["麻雀|is a|鸟类"]),
        (
            "A sea bird is here. The bird is old. The bird of prey is not.",
            &["sea bird|is a|bird", "bird of prey|is a|bird"],
        ),
        (
            "Es gibt die Paketverwaltung und auch eine Verwaltung.",
            &["Paketverwaltung|is a|Verwaltung"],
        ),
        ("他的古籍保护很好，我的保护也好。", &["古籍保护|is a|保护"]),
        (
            "In Ocimum it is rare. We grew Ocimum sanctum, and dried O. sanctum.",
            &["Ocimum sanctum|is a|Ocimum"],
        ),
        (
            "The ink consists of pigment and gum.",
            &["pigment|part of|ink", "gum|part of|ink"],
        ),
        (
            "Das Buch besteht aus dem Einband und den Blättern.",
            &["Einband|part of|Buch"],
        ),
        (
            "电脑由主机和显示器组成。",
            &["主机|part of|电脑", "显示器|part of|电脑"],
        ),
        (
            "Some acid causes corrosion. We know that acid can cause corrosion.",
            &["acid|causes|corrosion"],
        ),
    ] {
        let ontology = learn(text);
        claims
            .iter()
            .for_each(|claim| expect(&ontology, claim, true));
    }
}

#[test]
fn likenesses_of_wording_give_no_link() {
    for (text, claim) in [
        ("We met the curator (BBC) there.", "curator|same as|BBC"),
        (
            "A computer aided translation (CAT) is quick.",
            "CAT|same as|computer aided translation",
        ),
        ("The nest of a tern is a scrape.", "tern|is a|scrape"),
        (
            "He fears the debts of birds such as mortgages.",
            "mortgages|is a|birds",
        ),
        (
            "Its antifungal activity is in the activation.",
            "antifungal activity|is a|activation",
        ),
        (
            "He maps asteroids, sometimes called planets.",
            "asteroids|same as|planets",
        ),
        ("Some acid causes corrosion.", "acid|causes|corrosion"),
    ] {
        expect(&learn(text), claim, false);
    }
}

#[test]
fn the_built_in_knowledge_adds_links_that_the_text_does_not_state() {
    let ontology = learn("He saw birds. A cormorant was on the quay by the tractor.");
    expect(&ontology, "cormorant|is a|birds", true);
    expect(&ontology, "tractor|is a|birds", false);
}

#[test]
fn a_crawl_gets_the_same_stages_and_keeps_its_weights() {
    let texts = [
        "The gull is a sea bird. Every sea bird has feathers, like each bird.",
        "Birds such as terns lay eggs, and their colour, or color, varies.",
        "Die Paketverwaltung ist ein Teil der Verwaltung, und sie wird auch von einem Werkzeug erledigt.",
        "我们的古籍保护是重要的。保护需要人才，古籍保護也需要經費。",
    ];
    let arranged = topic(&texts);
    for claim in [
        "sea bird|is a|bird",
        "colour|same as|color",
        "paketverwaltung|is a|verwaltung",
        "古籍保护|is a|保护",
    ] {
        expect(&arranged, claim, true);
    }
    expect(
        &topic(&["He saw birds such as terns."]),
        "terns|is a|birds",
        true,
    );
    let plain = learner(Budget::CRAWL, &texts).weigher.build().unwrap();
    let weight =
        |ontology: &Ontology, name| ontology.concepts[find(ontology, name).unwrap().index()].weight;
    assert_eq!(weight(&arranged, "feathers"), weight(&plain, "feathers"));
    assert_eq!(
        weight(&arranged, "color"),
        libm::hypotf(weight(&plain, "color"), weight(&plain, "colour"))
    );
    assert_eq!(arranged.threshold, plain.threshold);
}

#[test]
fn terms_that_keep_company_are_related() {
    let passage = |number: usize| {
        let pair = ["ink, quill", "glue, spine", "dye, loom"][number % 3];
        let filler: String = (0..28)
            .map(|word| format!(", filler{number}x{word}"))
            .collect();
        format!("With {pair}{filler}. ")
    };
    let ontology = topic(&[&(0..12).map(passage).collect::<String>()]);
    assert_eq!(ontology.relations.len(), 3);
    for claim in [
        "ink|occurs with|quill",
        "glue|occurs with|spine",
        "dye|occurs with|loom",
    ] {
        expect(&ontology, claim, true);
    }
}

#[test]
fn the_users_terms_keep_their_names_and_weights_and_their_links_win() {
    let mut learner = learner(
        Budget::CRAWL,
        &["A support vector machine (SVM) sorts birds such as terns."],
    );
    learner.add_term("SVM^3").unwrap();
    learner.accept(Proposal {
        term: "birds".into(),
        relation: Some((IS_A.into(), "terns".into())),
    });
    let ontology = learner.topic(false).unwrap();
    let given = find(&ontology, "support vector machine").unwrap();
    assert_eq!(
        (
            ontology.name(given),
            ontology.concepts[given.index()].weight
        ),
        ("SVM", 3.0)
    );
    expect(&ontology, "birds|is a|terns", true);
    expect(&ontology, "terns|is a|birds", false);
}

const PIECES: [&str; 40] = [
    "birds",
    "bird",
    "terns",
    "sea",
    "gull",
    "colour",
    "color",
    "such as",
    "is a",
    "and other",
    "also called",
    "consists of",
    "causes",
    "(",
    ")",
    ",",
    ".",
    "-",
    "SB",
    "O.",
    "Ocimum",
    "sanctum",
    "the",
    "of",
    "und die",
    "Vögel",
    "Seevögel",
    "wie",
    "鸟类",
    "麻雀",
    "等",
    "是一种",
    "又称",
    "、",
    "。",
    "[",
    "\u{301}",
    "ǅ",
    "㍿",
    "\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_the_text_says_the_result_is_sound_and_repeatable(
        pieces in prop::collection::vec((prop::sample::select(&PIECES[..]), prop::bool::weighted(0.85)), 0..120),
        terms in 1..12usize,
    ) {
        let text: String = pieces.iter().flat_map(|&(piece, is_spaced)| [piece, if is_spaced { " " } else { "" }]).collect();
        let learned = || learner(Budget::COMMAND, &[&text]).ontology(terms);
        prop_assert_eq!(learned(), learned());
        for ontology in learned().into_iter().chain(learner(Budget::CRAWL, &[&text]).topic(false)) {
            let errors: Vec<_> = thesaurus::check(&ontology).into_iter().filter(|finding| finding.fault.is_error()).collect();
            prop_assert!(errors.is_empty(), "{errors:?}");
        }
    }
}
