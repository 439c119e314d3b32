use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use flate2::read::GzDecoder;
use oxrdf::{Graph, NamedNodeRef, NamedOrBlankNodeRef, TermRef, vocab::rdf};
use oxttl::{NTriplesParser, TurtleParser};
use proptest::prelude::*;

use super::*;
use crate::links::Change;
use crate::links::live::{self, Counter};
use crate::links::vocabulary::{cs, evset};
use crate::storage::Disk;

/// 2031-03-04 05:06:07 UTC.
pub const START: u64 = 1_930_367_167;
const MAPPING: &str = r#"
    sets = "page.site"
    [properties]
    "dcterms:title" = { from = "page.title", as = "prose" }
    "dc:subject" = { from = "keywords" }
"#;

/// Pages by URL, each with a title and keywords, and link events.
#[derive(Clone, Debug, Default)]
pub struct Pages(pub BTreeMap<String, Vec<String>>, pub Vec<Notice>);

impl Pages {
    pub fn numbered(numbers: std::ops::Range<u32>, title: &str) -> Self {
        let page = |at| {
            (
                format!("http://h{}.test/{at}", at % 3),
                vec![format!("{title} {at}")],
            )
        };
        Self(numbers.map(page).collect(), Vec::new())
    }
}

impl Source for Pages {
    fn records(&self) -> impl Iterator<Item = Result<Record>> {
        let mapping = Publishing::parse(MAPPING).unwrap().mapping;
        let record = |(url, texts): (&String, &Vec<String>)| {
            mapping.record(
                url.clone(),
                |field| match field {
                    "page.title" => texts.iter().take(1).cloned().collect(),
                    "keywords" => texts.iter().skip(1).cloned().collect(),
                    "page.site" => vec![crate::pile::host_and_port(url).into()],
                    _ => vec!["en".into()],
                },
                &[],
            )
        };
        let mut records: Vec<_> = self.0.iter().map(record).collect();
        records.sort_by_key(|record| record.key);
        records.into_iter().map(Ok)
    }

    fn each_notice(&self, each: &mut dyn FnMut(Notice) -> io::Result<()>) -> io::Result<()> {
        self.1.iter().cloned().try_for_each(each)
    }
}

/// A pile that holds nothing but its publication.
pub struct Press(
    pub Folder,
    #[expect(dead_code, reason = "removed when dropped")] tempfile::TempDir,
);

impl Press {
    pub fn new() -> Self {
        // Where there is a file system in memory, it spares these tests thousands of syncs.
        let scratch = tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap();
        Self(Folder::new(Disk::new(scratch.path())), scratch)
    }

    pub fn publish(&self, pages: &Pages, time: u64) -> Published {
        publish(
            &self.0,
            pages,
            &About::default(),
            || time,
            &mut Progress::silent(),
        )
        .unwrap()
    }

    fn text(&self, name: &str) -> String {
        let bytes = self
            .0
            .within(PUBLISHED)
            .read_all(name)
            .unwrap()
            .expect(name);
        let mut text = String::new();
        match name.ends_with(".gz") {
            true => GzDecoder::new(&bytes[..]).read_to_string(&mut text),
            false => (&bytes[..]).read_to_string(&mut text),
        }
        .unwrap();
        text
    }

    fn part(&self, counter: Counter, suffix: &str) -> String {
        self.text(&format!("changesets/{}", counter.path(suffix)))
    }
}

fn triples(text: &str) -> BTreeSet<String> {
    NTriplesParser::new()
        .for_slice(text)
        .map(|triple| triple.unwrap().to_string())
        .collect()
}

fn graph(turtle: &str) -> Graph {
    TurtleParser::new()
        .for_slice(turtle)
        .map(Result::unwrap)
        .collect()
}

fn iri(text: &str) -> NamedNodeRef<'_> {
    NamedNodeRef::new(text).unwrap()
}

/// The triples that Talis Changesets name as removals or as additions.
fn reified(changesets: &Graph, property: &str) -> BTreeSet<String> {
    let spell = |statement: TermRef| {
        let TermRef::BlankNode(node) = statement else {
            panic!("{statement}")
        };
        let part = |name| {
            changesets
                .object_for_subject_predicate(node, name)
                .unwrap()
                .to_string()
        };
        [rdf::SUBJECT, rdf::PREDICATE, rdf::OBJECT]
            .map(part)
            .join(" ")
    };
    changesets
        .triples_for_predicate(iri(property))
        .map(|triple| spell(triple.object))
        .collect()
}

fn pages() -> impl Strategy<Value = Pages> {
    let text =
        prop_oneof![3 => "[ab]", 1 => "[\"\\\\<>&\n\r\t\u{0}\u{b}\u{2028}\u{FFFF} é鸟]{0,6}"];
    let pages = prop::collection::btree_map(
        "http://[ab]\\.test/[xy鸟]",
        prop::collection::vec(text, 0..3),
        0..6,
    );
    pages.prop_map(|pages| Pages(pages, Vec::new()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn replaying_the_changes_on_the_old_dump_gives_the_new_one(
        editions in prop::collection::vec((pages(), 0..3 * 3600_u64), 1..6),
    ) {
        let (press, mut mirror, mut cursor) = (Press::new(), BTreeSet::new(), None);
        // The clock goes back as often as forward.
        for (pages, clock) in editions {
            let ledger = press.publish(&pages, START + clock).ledger;
            for counter in ledger.history.iter().map(|changeset| changeset.counter) {
                if Some(counter) <= cursor {
                    continue;
                }
                prop_assert!(counter.number == 0 || cursor.map(Counter::next) == Some(counter));
                let [removed, added] = [live::REMOVED, live::ADDED].map(|suffix| triples(&press.part(counter, suffix)));
                prop_assert!(removed.is_subset(&mirror) && added.is_disjoint(&mirror));
                let talis = graph(&press.part(counter, ".talis.ttl.gz"));
                prop_assert_eq!(&reified(&talis, cs::REMOVAL), &removed);
                prop_assert_eq!(&reified(&talis, cs::ADDITION), &added);
                mirror = &(&mirror - &removed) | &added;
                cursor = Some(counter);
            }
            let dump = press.text("dump.nt.gz");
            prop_assert_eq!(&triples(&dump), &mirror);
            let lines = pages.records().flat_map(|record| record.unwrap().triples);
            prop_assert_eq!(&triples(&Vec::from_iter(lines).join("\n")), &mirror);
            prop_assert_eq!(Counter::of_dump(dump.lines().next().unwrap()), cursor);
            prop_assert_eq!(press.text("changesets/lastPublishedFile.txt").parse().ok(), cursor);
            prop_assert!(!press.publish(&pages, START + clock + 1).is_new);
        }
    }
}

#[test]
fn a_large_edition_is_split_and_any_record_can_be_found() {
    let ledger = Press::new()
        .publish(&Pages::numbered(0..2100, "Tern"), START)
        .ledger;
    let headlines: Vec<_> = ledger.history.iter().map(Changeset::headline).collect();
    assert_eq!(
        headlines,
        [
            "1,000 records created",
            "1,000 records created",
            "100 records created"
        ]
    );
    let keys: Vec<_> = ledger
        .items()
        .map(|item| item.unwrap().record.key)
        .collect();
    let first_from = |key| {
        ledger
            .items_from(key)
            .unwrap()
            .next()
            .map(|item| item.unwrap().record.key)
    };
    for at in (0..keys.len()).step_by(41).chain([keys.len() - 1]) {
        assert_eq!(first_from(keys[at]), Some(keys[at]));
        assert_eq!(first_from(keys[at] + 1), keys.get(at + 1).copied());
    }
    assert_eq!(first_from(0), Some(keys[0]));
}

#[test]
fn a_late_follower_finds_every_changeset_through_the_archives() {
    let (press, mut first_archive) = (Press::new(), None);
    for edition in 0..103 {
        press.publish(
            &Pages::numbered(0..1, &edition.to_string()),
            START + 1000 * edition,
        );
        if edition >= 49 {
            let archive = press.text("feed/000001.atom");
            assert_eq!(first_archive.get_or_insert(archive.clone()), &archive);
        }
    }
    let between = |text: &str, start: &str, end: char| -> Vec<String> {
        text.split(start)
            .skip(1)
            .map(|rest| rest.split(end).next().unwrap().into())
            .collect()
    };
    let (mut next, mut ids) = (Some(FEED.to_owned()), BTreeSet::new());
    while let Some(name) = next {
        let document = press.text(name.trim_start_matches("../"));
        assert_eq!(document.matches("<li>").count(), 50);
        ids.extend(between(&document, "<entry><id>", '<'));
        next = between(
            &document,
            "\"prev-archive\" type=\"application/atom+xml\" href=\"",
            '"',
        )
        .pop();
    }
    assert_eq!(ids.len(), 103);
    assert!(
        press
            .text(VOID)
            .contains("dady:HighFrequentUpdates , dady:RegularUpdates")
    );
}

#[test]
fn changesets_of_a_resource_form_a_chain() {
    let (press, mut preceding) = (Press::new(), None);
    for numbers in [0..1, 0..0, 0..1] {
        let counter = press
            .publish(&Pages::numbered(numbers, "Tern"), START)
            .ledger
            .last()
            .counter;
        let talis = graph(&press.part(counter, ".talis.ttl.gz"));
        let this = talis
            .subject_for_predicate_object(rdf::TYPE, iri(cs::CHANGE_SET))
            .unwrap();
        let named = talis.object_for_subject_predicate(this, iri(cs::PRECEDING_CHANGE_SET));
        assert_eq!(
            named.map(|term| term.to_string()),
            preceding.replace(this.to_string())
        );
    }
}

#[test]
fn link_events_are_told_once_and_stay_out_of_the_dump() {
    let line = "<http://b.test/new> <http://b.test/p> _:one .";
    let moved = Notice {
        id: 7,
        change: Change::Move,
        resource: "http://b.test/new".into(),
        moved_from: Some("http://b.test/old".into()),
        time: Some(START - 7),
        confidence: 0.5,
        removed: Vec::new(),
        added: vec![line.into()],
    };
    let (press, mut pages) = (Press::new(), Pages::numbered(0..1, "Tern"));
    pages.1.push(moved.clone());
    let counter = press.publish(&pages, START).ledger.last().counter;
    let events = graph(&press.part(counter, ".events.ttl"));
    let event: NamedOrBlankNodeRef = events
        .subject_for_predicate_object(rdf::TYPE, iri(evset::MOVE_EVENT))
        .unwrap();
    let value = |name| {
        events
            .object_for_subject_predicate(event, iri(name))
            .unwrap()
            .to_string()
    };
    assert_eq!(value(evset::SOURCE_RESOURCE), "<http://b.test/old>");
    assert_eq!(value(evset::TARGET_RESOURCE), "<http://b.test/new>");
    assert!(value(evset::HAS_CONFIDENCE).starts_with("\"0.5\""));
    assert!(value(crate::links::vocabulary::lode::AT_TIME).starts_with("\"2031-03-04T05:06:00Z\""));
    assert_eq!(
        reified(&graph(&press.part(counter, ".talis.ttl.gz")), cs::ADDITION),
        triples(line)
    );
    assert_eq!(press.part(counter, live::ADDED), "");
    assert!(!press.text("dump.nt.gz").contains("b.test"));

    // A merge can put an event before those that have been told.
    pages.1.insert(0, Notice { id: 8, ..moved });
    let last = press.publish(&pages, START).ledger.last().clone();
    assert_eq!(last.headline(), "1 watched link moved");
    let earlier = value(evset::HAS_AFFECTED_TRIPLES);
    assert!(
        press
            .part(last.counter, ".talis.ttl.gz")
            .contains(&format!("cs:precedingChangeSet {earlier}"))
    );
    assert!(!press.publish(&pages, START).is_new);
}

#[test]
fn damage_anywhere_in_the_ledger_is_never_published() {
    let (press, pages) = (Press::new(), Pages::numbered(0..3, "Tern"));
    press.publish(&pages, START);
    let sound = press.0.read_all(LEDGER).unwrap().unwrap();
    for at in (0..sound.len()).step_by(5) {
        let mut flipped = sound.clone();
        flipped[at] ^= 0x80;
        for damaged in [&flipped, &sound[..at]] {
            press.0.replace(LEDGER, damaged).unwrap();
            assert_eq!(problems(&press.0).unwrap()[0].0, LEDGER);
            let other = Pages::numbered(0..4, "Tern");
            let error = publish(
                &press.0,
                &other,
                &About::default(),
                || START,
                &mut Progress::silent(),
            )
            .err();
            assert!(error.unwrap().to_string().contains("--restart"));
        }
    }
}

#[test]
fn values_take_the_form_that_the_mapping_asks_for() {
    let long = "鸟".repeat(5000);
    for (form, value, meant) in [
        ("text", " a\n\u{b}\"b\" ", Some(r#""a \"b\"""#.to_owned())),
        ("text", "see http://ann:secret@a.test/", None),
        ("text", &long, Some(format!("\"{}\"", "鸟".repeat(2730)))),
        ("prose", "Tern", Some("\"Tern\"@en-gb".into())),
        (
            "iri",
            "http://a.test/a b",
            Some("<http://a.test/a%20b>".into()),
        ),
        ("iri", "no address", None),
        ("number", "12", Some("\"12\"^^integer".into())),
        ("number", "1.50", Some("\"1.5\"^^decimal".into())),
        ("number", "NaN", Some("\"NaN\"".into())),
        ("date", "2031", Some("\"2031\"^^gYear".into())),
        ("date", "2031-03", Some("\"2031-03\"^^gYearMonth".into())),
        ("date", "2031-03-04", Some("\"2031-03-04\"^^date".into())),
        (
            "date",
            "2031-03-04T06:00+01:00",
            Some("\"2031-03-04T05:00:00Z\"^^dateTime".into()),
        ),
        ("date", "2031-02-30", Some("\"2031-02-30\"".into())),
        ("date", "0000", Some("\"0000\"".into())),
    ] {
        let text = format!(
            "prefixes.x = 'urn:x:'\nproperties.'x:p' = {{ from = ['no', 'it'], as = '{form}' }}"
        );
        let record = Publishing::parse(&text).unwrap().mapping.record(
            "urn:s".into(),
            |field| match field {
                "it" => vec![value.into()],
                "page.language" => vec!["en_GB".into()],
                _ => vec![" ".into()],
            },
            &[],
        );
        let meant = meant.map(|object| match object.split_once("^^") {
            Some((value, name)) => format!("{value}^^<http://www.w3.org/2001/XMLSchema#{name}>"),
            None => object,
        });
        assert_eq!(
            record.triples,
            Vec::from_iter(meant.map(|object| format!("<urn:s> <urn:x:p> {object} .")))
        );
    }
}

#[test]
fn a_record_that_is_too_large_loses_only_from_its_longest_list() {
    let keywords = (0..20_000).map(|at| format!("keyword {at}"));
    let pages = Pages(
        [("http://a.test/".into(), keywords.collect())].into(),
        Vec::new(),
    );
    let triples = pages.records().next().unwrap().unwrap().triples;
    assert!((1000..20_000).contains(&triples.len()));
    assert!(triples.iter().any(|line| line.contains("terms/title")));
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    for (line, complaint) in [
        ("format = 2", "newer"),
        ("titel = 'x'", "unknown field `titel`"),
        ("hubs = 'http://hub.test/'", "give --url"),
        ("url = 'http://ann:hunter2@a.test/'", "password"),
        (
            "url = 'a.test'\nhubs = ['http://hub.test/?token=hunter2']",
            "secret",
        ),
        ("email = 'ann'", "not an e-mail address"),
        ("sets = ['page.note']", "no field \"page.note\""),
        ("properties.'foo:bar' = { from = 'x' }", "prefix \"foo\""),
        ("properties.title = { from = 'x' }", "like dcterms:title"),
        ("properties.'dc:a b' = { from = 'x' }", "not an IRI"),
        (
            "properties.'dc:date' = { form = 'x' }",
            "unknown field `form`",
        ),
        (
            "properties.'dc:date' = { from = 'x', as = 'time' }",
            "unknown variant `time`",
        ),
        ("properties.'dc:date' = { as = 'date' }", "either"),
    ] {
        let text = format!("{line}\nproperties.'dc:title' = {{ from = 'title' }}");
        let message = format!("{:#}", Publishing::parse(&text).err().expect(line));
        assert!(
            message.contains(complaint) && !message.contains("hunter2"),
            "{message}"
        );
    }
}
