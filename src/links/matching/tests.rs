use std::ops::Range;

use super::*;

const NOTHING: [Features; 0] = [];

fn page(parts: &[Range<u32>]) -> Features {
    let words = parts.iter().cloned().flatten().map(|at| format!("w{at} "));
    Features::of_page("", "", &words.collect::<String>())
}

fn clear(verdict: &Verdict) -> Option<usize> {
    match verdict {
        Verdict::Clear(found) => Some(found.index),
        _ => None,
    }
}

#[test]
fn an_edited_page_is_clear_twins_are_unclear_and_a_stranger_is_neither() {
    let missing = [0, 1000, 2000].map(|at| page(&[at..at + 400, 9000..9020]));
    let new = [1000, 5000, 60, 1000].map(|at| page(&[at..at + 400, 9000..9020]));
    let verdicts = match_up(&missing, &new, NOTHING);
    assert_eq!(clear(&verdicts[0]), Some(2));
    assert!(matches!(&verdicts[1], Verdict::Unclear(found) if found.len() == 2));
    assert_eq!(verdicts[2], Verdict::None);
}

#[test]
fn what_unmoved_pages_share_makes_no_move() {
    let templated = |at: u32| page(&[0..80, at * 100..at * 100 + 20]);
    let verdicts = match_up(&[templated(1)], &[templated(2)], (3..40).map(templated));
    assert_eq!(verdicts, [Verdict::None]);
}

#[test]
fn items_made_only_of_common_features_are_found() {
    let cell = |at: u64| {
        let mut builder = Builder::default();
        (0..12).for_each(|bit| builder.add(crate::text::mix(bit, at >> bit & 1), 1.0));
        builder.finish(MAX_FEATURES)
    };
    let cells: Vec<_> = (0..4096).map(cell).collect();
    let verdicts = match_up(&cells, &cells, NOTHING);
    assert!(verdicts.iter().map(clear).eq((0..4096).map(Some)));
}

#[test]
fn a_resource_is_known_after_its_values_move_into_neighbours() {
    let features = |iri: &str, turtle: &str| {
        let parser = oxttl::TurtleParser::new().for_slice(turtle);
        Features::of_resource(iri, &parser.collect::<Result<Vec<_>, _>>().unwrap())
    };
    let old = features(
        "urn:a",
        "<urn:a> <urn:name> 'Jane Austen'; <urn:born> '1775' .",
    );
    let new = [
        features(
            "urn:b",
            "<urn:b> <urn:name> 'Jane Goodall'; <urn:born> '1934' .",
        ),
        features(
            "urn:c",
            "<urn:c> <urn:n> [<urn:v> 'Austen, Jane'], [<urn:v> '1775'] .",
        ),
    ];
    assert_eq!(clear(&match_up(&[old], &new, NOTHING)[0]), Some(1));
}
