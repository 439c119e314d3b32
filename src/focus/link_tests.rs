//! The link model, on pages that are a title and a few sentences.

use proptest::prelude::*;

use super::tests::{ENGLISH, about, url};
use super::*;
use crate::page::{Sink, Zone};

const HOST: HostRecord = HostRecord {
    fetched: 0,
    relevant: 0,
};
const BIRDS: [(&str, &str); 3] = [
    (
        "Tern",
        "The tern is a seabird with long wings and grey plumage. It nests in colonies, lays three eggs and migrates south in winter.",
    ),
    (
        "Robin",
        "The robin is a small songbird with red plumage. This bird builds its nest in hedges, and feeds insects to its chicks.",
    ),
    (
        "Buzzard",
        "The buzzard is a bird of prey with broad wings and a hooked beak. It nests in trees, where the female incubates the eggs.",
    ),
];
const HERON: &str = "Herons are wading birds with long bills. They breed in treetop colonies, and both parents feed the nestlings.";
const OWL: &str =
    "Owls are birds that hunt at night. They have soft feathers and nest in hollow trees.";

fn page(focus: &mut Focus, title: &str, text: &str) -> Verdict {
    let mut ignore = |_: Link<'_>, _| {};
    let mut appraisal = focus.appraise(&url(title), &mut ignore);
    appraisal.text(title, Zone::Title);
    appraisal.text(text, Zone::Body);
    appraisal.finish()
}

fn birds() -> Focus {
    let mut focus = about(&[], &BIRDS.map(|(_, text)| text));
    for (title, text) in BIRDS {
        let example = page(&mut focus, title, text);
        focus.learn(&Evidence::default(), HOST, &example, true);
    }
    focus
}

fn link(focus: &mut Focus, parent: &Verdict, path: &str, anchor: &str) -> Evidence {
    let cues = Cues {
        anchor: anchor.try_into().unwrap(),
        ..Cues::default()
    };
    focus.sighting(url(path).as_str(), &cues, parent, true, false)
}

fn promise(focus: &mut Focus, parent: &Verdict, path: &str, anchor: &str) -> f32 {
    let evidence = link(focus, parent, path, anchor);
    focus.promise(&evidence, HOST)
}

#[test]
fn a_short_page_in_other_words_is_kept_and_an_unrelated_one_is_not() {
    let mut focus = birds();
    assert!(page(&mut focus, "Heron", HERON).relevant);
    assert!(!page(&mut focus, "Parking", ENGLISH).relevant);
    assert!(!page(&mut focus, "Index", "").relevant);
}

#[test]
fn names_that_no_example_mentions_are_told_apart_in_each_language() {
    let german = "Die Vögel bauen ihre Nester in den Hecken, und sie füttern dort die Küken, bis ihnen Federn und Flügel wachsen.";
    let chinese = "这些鸟类在树上筑巢，它们的羽毛是灰色的，翅膀很长，冬天迁徙到南方。";
    for (example, apt, dull) in [
        (HERON, "Warbler", "Mortgage"),
        (german, "Tauben", "Steuern"),
        (chinese, "麻雀", "银行"),
    ] {
        let mut focus = about(&[], &[example]);
        let parent = page(&mut focus, "", example);
        let by_anchor = [apt, dull].map(|name| promise(&mut focus, &parent, "/1", name));
        let by_url = [apt, dull].map(|name| promise(&mut focus, &parent, name, ""));
        assert!(
            by_anchor[0] > 1.5 * by_anchor[1] && by_url[0] > 1.5 * by_url[1],
            "{apt}: {by_anchor:?} {by_url:?}"
        );
    }
}

#[test]
fn vectors_of_a_language_that_the_topic_lacks_are_left_alone() {
    assert_eq!(
        page(&mut birds(), "麻雀", "这些鸟类的羽毛是灰色的。").score,
        0.0
    );
}

#[test]
fn a_language_that_the_lexicon_lacks_goes_by_its_concepts() {
    let mut focus = about(
        &[],
        &[
            "Les oiseaux de mer font leur nid sur les falaises, et les poussins ont un plumage gris avec un bec jaune.",
            "Cet oiseau a un bec court et un plumage brun. Il construit son nid dans les haies pour ses poussins.",
        ],
    );
    let related = page(
        &mut focus,
        "Merle",
        "Le merle est un oiseau au plumage noir et au bec jaune, qui cache son nid et ses poussins dans le lierre.",
    );
    let other = page(
        &mut focus,
        "Budget",
        "Le conseil de la ville a voté le budget des routes, et il va consulter les habitants sur le stationnement.",
    );
    assert!(
        related.relevant && other.score == 0.0,
        "{} {}",
        related.score,
        other.score
    );
    assert!(
        promise(&mut focus, &related, "/1", "oiseaux")
            > promise(&mut focus, &related, "/1", "impôts")
    );
}

#[test]
fn with_terms_alone_a_link_that_names_one_comes_first() {
    for (term, anchors) in [
        ("bird", ["Birds", "Warbler", "Mortgage"]),
        ("asyncio", ["Using asyncio", "Mortgage", "Mortgage"]),
    ] {
        let mut focus = about(&[term], &[]);
        let parent = page(&mut focus, "Index", ENGLISH);
        let [named, akin, dull] = anchors.map(|anchor| promise(&mut focus, &parent, "/1", anchor));
        let nameless = promise(&mut focus, &parent, "/1", "");
        assert!(
            named > 5.0 * akin && akin >= dull && akin >= nameless,
            "{term}"
        );
    }
}

#[test]
fn good_parents_add_up_and_poor_ones_count_against() {
    let mut focus = birds();
    let parents = [
        page(&mut focus, "Heron", HERON),
        page(&mut focus, "Parking", ENGLISH),
    ];
    let [good, poor] = parents.map(|parent| link(&mut focus, &parent, "/1", "more"));
    let with = |other: &Evidence, same_parent| {
        let mut evidence = good;
        (0..3).for_each(|_| evidence.absorb(other, same_parent));
        focus.promise(&evidence, HOST)
    };
    let alone = focus.promise(&good, HOST);
    assert!(with(&good, false) > alone && with(&poor, false) < alone);
    assert_eq!(with(&good, true), alone);
}

#[test]
fn the_more_telling_of_two_names_holds() {
    let mut focus = birds();
    let parent = page(&mut focus, "Heron", HERON);
    let [vague, apt] =
        ["click here", "Warbler"].map(|anchor| link(&mut focus, &parent, "/1", anchor));
    for (mut first, second) in [(vague, apt), (apt, vague)] {
        first.absorb(&second, true);
        assert_eq!(first.name, apt.name);
    }
}

#[test]
fn a_hub_and_a_folder_gain_from_their_finds() {
    let mut focus = birds();
    let [hub, other] = ["Links", "Notes"].map(|title| page(&mut focus, title, ENGLISH));
    let find = page(&mut focus, "Heron", HERON);
    for number in 0..4 {
        let evidence = link(&mut focus, &hub, &format!("/species/{number}"), "");
        focus.learn(&evidence, HOST, &find, false);
    }
    let neither = promise(&mut focus, &other, "/shop/9", "");
    assert!(promise(&mut focus, &hub, "/shop/9", "") > 2.0 * neither);
    assert!(promise(&mut focus, &other, "/species/9", "") > 2.0 * neither);
}

#[test]
fn a_mark_teaches_more_than_a_fetch() {
    let after = |marked_by_user| {
        let mut focus = birds();
        let mut verdict = page(&mut focus, "Heron", HERON);
        let [heron, egret] = ["Heron", "Egret"].map(|name| link(&mut focus, &verdict, name, name));
        verdict.relevant = false;
        let before = focus.promise(&egret, HOST);
        focus.learn(&heron, HOST, &verdict, marked_by_user);
        focus.promise(&egret, HOST) / before
    };
    assert!(after(true) < after(false) && after(false) < 1.0);
}

#[test]
fn thousands_of_pages_that_slide_off_the_topic_do_not_take_it_along() {
    let stages = [
        (
            "Falconry",
            "Falconry is hunting with a trained bird of prey, whose wings and plumage need care. ",
        ),
        (
            "Hunting",
            "Hunting with a trained dog and a rifle needs a licence for the season. ",
        ),
        (
            "Rifle",
            "A rifle is a firearm that the army issues to its infantry, with ammunition. ",
        ),
    ];
    let mut focus = birds();
    let scores = |focus: &mut Focus| [HERON, stages[2].1].map(|text| page(focus, "", text).score);
    let (before, start) = (scores(&mut focus), page(&mut focus, "Heron", HERON));
    let mut parent = start.clone();
    for number in 0..3000 {
        let (title, text) = stages[number / 1000];
        let (title, text) = if number % 10 == 0 {
            ("Heron", HERON)
        } else {
            (title, text)
        };
        let evidence = link(&mut focus, &parent, &format!("/{number}"), title);
        parent = page(&mut focus, title, text);
        focus.learn(&evidence, HOST, &parent, false);
    }
    assert_eq!(scores(&mut focus), before);
    assert!(
        page(&mut focus, "Owl", OWL).belief() > 0.5
            && page(&mut focus, "Rifle", stages[2].1).belief() < 0.05
    );
    assert!(
        promise(&mut focus, &start, "/a", "Warbler")
            > 5.0 * promise(&mut focus, &start, "/a", "Pistol")
    );

    let saved = postcard::to_stdvec(focus.learned()).unwrap();
    assert!(saved.len() <= 16 * 1024, "{} bytes", saved.len());
    assert_eq!(
        &postcard::from_bytes::<Learned>(&saved).unwrap(),
        focus.learned()
    );
}

#[test]
fn the_brief_form_keeps_most_of_the_promise() {
    let mut focus = about(&["bird"], &[]);
    let parent = page(&mut focus, "Birds", HERON);
    for anchor in ["Sea lion", "Grey heron", "birds", "qzx", ""] {
        let evidence = link(&mut focus, &parent, "/1", anchor);
        let [whole, brief] = [evidence, Evidence::from_brief(evidence.brief())]
            .map(|each| focus.promise(&each, HOST));
        assert!(
            (whole / brief).ln().abs() < 0.3,
            "{anchor}: {whole} {brief}"
        );
    }
    assert_eq!(
        Evidence::from_brief(Evidence::default().brief()),
        Evidence::default()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_link_has_a_promise(brief: [u8; 8], title in "(\\PC|鸟|bird| ){0,300}", path in "(\\PC|%|/|\\?|=|\\.){0,300}") {
        let mut focus = about(&["bird"], &[]);
        let mut evidence = focus.listed(&url(&format!("/a{path}")), &title);
        evidence.absorb(&Evidence::from_brief(brief), false);
        let verdict = page(&mut focus, "a", &title);
        focus.learn(&evidence, HOST, &verdict, true);
        prop_assert!((0.0..=1.0).contains(&focus.promise(&evidence, HOST)));
    }
}

#[test]
fn a_page_that_turns_to_the_topic_late_is_not_lost_by_skimming() {
    let mut focus = about(&[], &[HERON]);
    let opening = format!("{ENGLISH} ").repeat(100);
    let far = page(&mut focus, "Notes", &opening);
    let late = format!("{opening} {}", format!("{HERON} ").repeat(150));
    let late_verdict = page(&mut focus, "Notes", &late);
    assert!(
        !far.relevant && late_verdict.relevant,
        "{}",
        late_verdict.score
    );
    // Every word is still counted, and in the sketch.
    let mut no_topic = Focus::new(None, &Tuning::default(), Learned::default());
    let unscored = page(&mut no_topic, "Notes", &late);
    assert_eq!(late_verdict.words, unscored.words);
    assert_eq!(late_verdict.sketch, unscored.sketch);
}

#[test]
fn one_mention_of_a_term_counts_wherever_it_is() {
    let mut focus = about(&["vellum"], &[]);
    let filler = format!("{ENGLISH} ").repeat(100);
    for words_before in (0..400).step_by(7) {
        let text = format!("{filler}{}vellum {filler}", "and ".repeat(words_before));
        assert!(page(&mut focus, "Notes", &text).score > 0.0);
    }
}
