use proptest::prelude::*;

use super::*;
use crate::ontology::{Axiom, Concept, ConceptId, Ontology, TopicBuilder};
use crate::page::{Sink, Zone};

pub const ENGLISH: &str = "The committee met on Tuesday to discuss the budget for road repairs, and agreed to ask residents about parking. ";
const GERMAN: &str = "Der Ausschuss beriet am Dienstag über den Haushalt und will die Anwohner zu den Parkplätzen befragen. ";
const CHINESE: &str = "委员会星期二开会讨论道路维修的预算，并同意向居民征求停车方面的意见。";

fn tuned(ontology: &Ontology, tuning: &Tuning) -> Focus {
    Focus::new(
        Some(Compiled::new(ontology.compile()).unwrap()),
        tuning,
        Learned::default(),
    )
}

pub fn about(terms: &[&str], examples: &[&str]) -> Focus {
    let mut builder = TopicBuilder::new();
    terms
        .iter()
        .for_each(|term| builder.add_term(term).unwrap());
    examples
        .iter()
        .for_each(|text| builder.example(true).text(text, Zone::Body));
    tuned(&builder.build().unwrap(), &Tuning::default())
}

pub fn url(path: &str) -> Url {
    Url::parse("http://a.test/").unwrap().join(path).unwrap()
}

fn judge(focus: &mut Focus, pieces: &[(&str, Zone)]) -> Verdict {
    let mut ignore = |_: Link<'_>, _| {};
    let mut appraisal = focus.appraise(&url("/"), &mut ignore);
    pieces
        .iter()
        .for_each(|&(text, zone)| appraisal.text(text, zone));
    appraisal.finish()
}

fn body(focus: &mut Focus, text: &str) -> Verdict {
    judge(focus, &[(text, Zone::Body)])
}

#[test]
fn a_page_about_a_lone_term_passes_and_a_passing_mention_does_not() {
    let cases = [
        ("library", "Libraries lend books. ", ENGLISH),
        ("sea bird", "Sea birds dive. ", ENGLISH),
        (
            "Paketverwaltung",
            "Das sind die Paketverwaltungen, mit denen wir arbeiten. ",
            GERMAN,
        ),
        ("古籍保护", "古籍保護很重要。", CHINESE),
        ("圖書館", "图书馆出借书籍。", CHINESE),
    ];
    for (term, mention, other) in cases {
        let mut focus = about(&[term], &[]);
        for sentences in [0, 3, 100] {
            let once = body(&mut focus, &(other.repeat(sentences) + mention));
            assert!(
                once.score > 0.0 && !once.relevant,
                "{term} {sentences}: {once:?}"
            );
            let often = body(
                &mut focus,
                &(other.repeat(3) + mention).repeat(2 + sentences),
            );
            assert!(often.relevant, "{term} {sentences}: {often:?}");
        }
    }
}

#[test]
fn the_score_is_the_cosine() {
    let mut focus = about(&["qxb^3", "qxc^4"], &[]);
    // All three words are equally rare, so the page's vector is (10, 20, 20).
    let verdict = body(
        &mut focus,
        &["qxa ".repeat(400), "qxb ".repeat(100), "qxc ".repeat(400)].concat(),
    );
    let compiled = focus.topic().unwrap();
    let [a, b] = [0, 1].map(|id| compiled.rarity(ConceptId(id)).value());
    assert_eq!([a, b], [2.0, 2.0]);
    assert!(
        (verdict.score - (3.0 * 10.0 + 4.0 * 20.0) / (5.0 * 30.0)).abs() < 1e-3,
        "{verdict:?}"
    );
    assert_eq!(compiled.name(verdict.concepts[0].0), "qxc");
    assert!((verdict.concepts[0].1 - 80.0 / 110.0).abs() < 1e-3);
    assert_eq!(verdict.words, 900);
}

#[test]
fn zones_weigh_as_tuned_and_navigation_is_not_text() {
    let ontology = Ontology {
        concepts: vec![Concept::new("vellum", "en", 1.0)],
        ..Ontology::default()
    };
    let verdict = |tuning: &Tuning, zone| {
        judge(
            &mut tuned(&ontology, tuning),
            &[("vellum ", zone), (ENGLISH, Zone::Body)],
        )
    };
    let usual = Tuning::default();
    let [title, heading, text, menu] = [Zone::Title, Zone::Heading, Zone::Body, Zone::Navigation]
        .map(|zone| verdict(&usual, zone));
    assert!(title.score > heading.score && heading.score > text.score && text.score > 0.0);
    assert_eq!(menu, body(&mut tuned(&ontology, &usual), ENGLISH));
    assert_eq!(
        verdict(
            &Tuning {
                title_weight: 1.0,
                ..usual.clone()
            },
            Zone::Title
        )
        .score,
        text.score
    );
    assert!(
        title.relevant
            && !verdict(
                &Tuning {
                    threshold: Some(0.9),
                    ..usual
                },
                Zone::Title
            )
            .relevant
    );
}

#[test]
fn an_excluded_term_sinks_only_pages_that_dwell_on_it() {
    let mut focus = about(&["jaguar", "-car"], &[]);
    let page = |cars: usize| {
        [
            ENGLISH.repeat(20),
            "jaguars ".repeat(12),
            "cars ".repeat(cars),
        ]
        .concat()
    };
    assert!(body(&mut focus, &page(1)).relevant);
    assert!(!body(&mut focus, &page(6)).relevant);
}

#[test]
fn a_disjoint_concept_excludes_one_sense_and_leaves_the_rest() {
    let mut ontology = Ontology::default();
    let [jaguar, ocelot, car] = [("jaguar", 1.0), ("ocelot", 1.0), ("car", 0.0)]
        .map(|(label, weight)| ontology.add(Concept::new(label, "en", weight)));
    ontology.axioms.push(Axiom::Disjoint(car, jaguar));
    let mut focus = tuned(&ontology, &Tuning::default());
    assert!(body(&mut focus, &"jaguar ".repeat(9)).relevant);
    assert!(!body(&mut focus, &"jaguar car ".repeat(9)).relevant);
    let both = body(&mut focus, &"jaguar car ocelot ".repeat(9));
    assert!(both.relevant && both.concepts[0].0 == ocelot && both.concepts[0].1 > 0.95);
}

#[test]
fn examples_in_three_languages_find_their_kind_in_each() {
    let mut focus = about(
        &[],
        &[
            "The conservator repairs torn manuscripts with starch paste, and rebinds the parchment volumes in the archive.",
            "Die Restauratorin flickt die Handschriften mit Kleister, und sie bindet das Pergament im Archiv neu ein.",
            "我们的修复师用浆糊修补这些古籍，并且把档案馆的手稿重新装订。",
        ],
    );
    for (related, other) in [
        (
            "A torn manuscript on parchment came to the archives, where conservators repaired it with paste.",
            ENGLISH,
        ),
        (
            "Eine Handschrift auf Pergament kam in das Archiv, und die Restauratorin hat sie mit Kleister geflickt.",
            GERMAN,
        ),
        (
            "檔案館收到一批古籍和手稿，修復師用漿糊修補之後重新裝訂。",
            CHINESE,
        ),
    ] {
        let verdict = body(&mut focus, related);
        assert!(verdict.relevant, "{related} {verdict:?}");
        assert!(!body(&mut focus, other).relevant, "{other}");
    }
}

#[test]
fn a_half_translated_example_teaches_no_stop_words() {
    let focus = about(&[], &[&[ENGLISH.repeat(12), GERMAN.repeat(6)].concat()]);
    let topic = focus.topic().unwrap().decompile().unwrap();
    let language = |name: &str| {
        let mut labels = topic.concepts.iter().map(|concept| &concept.labels[0]);
        labels
            .find(|label| label.text == name)
            .map(|label| label.language.as_str())
    };
    assert_eq!(
        ["budget", "anwohner", "und", "der"].map(language),
        [Some("en"), Some("de"), None, None]
    );
    assert_eq!(topic.language, "de");
}

#[test]
fn only_much_text_is_clearly_off_topic() {
    let mut focus = about(&["vellum"], &[]);
    assert!(!body(&mut focus, &ENGLISH.repeat(10)).clearly_off_topic);
    assert!(body(&mut focus, &ENGLISH.repeat(100)).clearly_off_topic);
    assert!(!body(&mut focus, &(ENGLISH.repeat(100) + &"vellum ".repeat(4))).clearly_off_topic);
}

#[test]
fn with_no_topic_every_page_is_relevant_and_sketched_alike() {
    let text = [ENGLISH.repeat(100), CHINESE.to_owned()].concat();
    let verdict = body(
        &mut Focus::new(None, &Tuning::default(), Learned::default()),
        &text,
    );
    assert!(
        verdict.relevant
            && verdict.score == 0.0
            && !verdict.clearly_off_topic
            && verdict.sketch.is_some()
    );
    assert_eq!(
        verdict.sketch,
        body(&mut about(&["budget", "路维"], &[]), &text).sketch
    );
}

#[test]
fn tuning_names_what_is_wrong() {
    let check = |settings: &str| toml_edit::de::from_str::<Tuning>(settings).unwrap().check();
    assert_eq!(check("threshold = 0.2\ntitle_weight = 3"), Ok(()));
    assert_eq!(
        check("threshold = 20").unwrap_err(),
        "topic.threshold is 20, but must be from 0 to 1"
    );
    assert!(
        check("related_credit = nan")
            .unwrap_err()
            .contains("related_credit")
    );
}

/// The links of one block, in which `[` and `]` enclose anchors.
fn cues(focus: &mut Focus, block: &str) -> Vec<(String, Cues)> {
    let mut links = Vec::new();
    let mut collect = |link: Link<'_>, cues| links.push((link.href.to_owned(), cues));
    let mut appraisal = focus.appraise(&url("/"), &mut collect);
    for (position, text) in block.split(['[', ']']).enumerate() {
        if position % 2 == 1 {
            appraisal.link_start(Link {
                href: text,
                zone: Zone::Body,
                nofollow: false,
                label: "",
            });
        }
        appraisal.text(text, Zone::Body);
        appraisal.link_end();
    }
    appraisal.finish();
    links
}

#[test]
fn cues_tell_anchor_from_context_and_context_from_the_distance() {
    let text =
        format!("[one] vellum [ two\n words ] {ENGLISH} [vellum] {ENGLISH} parchment [Next »]");
    let mut focus = about(&["vellum"], &[]);
    let links = cues(&mut focus, &text);
    let signs: Vec<_> = links
        .iter()
        .map(|(_, cues)| {
            (
                cues.anchor.trim(),
                cues.context_concepts.round(),
                cues.is_sequel,
            )
        })
        .collect();
    assert_eq!(
        signs,
        [
            ("one", 1.0, false),
            ("two words", 1.0, false),
            ("vellum", 0.0, false),
            ("Next »", 0.0, true)
        ]
    );
    let likeness = |link: usize| links[link].1.likeness(&focus.topic.as_ref().unwrap().probe);
    assert!(likeness(3) > likeness(2) + 0.1, "{links:?}");
}

#[test]
fn crowded_links_all_arrive_in_order() {
    let names: Vec<_> = (0..50).map(|number| format!("l{number}")).collect();
    let links = cues(
        &mut about(&["vellum"], &[]),
        &format!("[{}]", names.join("][")),
    );
    assert!(links.iter().map(|(href, _)| href).eq(&names));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn where_text_is_cut_never_changes_the_verdict(
        text in "((sea|Birds|Vögel|und|die|the|古籍|保護|car|2031)[ ,\n]?){0,80}",
        lengths in proptest::collection::vec(1..30_usize, 1..9),
    ) {
        let mut focus = about(&["sea bird", "Vogel^2", "古籍保护", "-car"], &[]);
        let (mut rest, mut pieces) = (text.as_str(), Vec::new());
        for &length in lengths.iter().cycle().take(text.len()) {
            let piece;
            (piece, rest) = rest.split_at(rest.ceil_char_boundary(length));
            pieces.push((piece, Zone::Body));
        }
        prop_assert_eq!(judge(&mut focus, &pieces), body(&mut focus, &text));
    }
}
