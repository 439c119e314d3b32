//! Pulls the plug at each step of publishing, and the stick at each step of carrying that away.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::ops::Range;

use haypile::handover::{HARVEST, SyncOrders, sync};
use haypile::links::live::{self, Counter};
use haypile::links::publish::{About, FEED, Notice, PUBLISHED, Record, Source, problems, publish};
use haypile::progress::Progress;
use haypile::storage::Folder;

use crate::card::{Card, Image};
use crate::handover::{card, copy_of, cut_through, early_and_late};
use crate::scenarios;

const START: u64 = 1_930_367_167;
const HOUR_S: u64 = 3600;

/// A record for each of these keys.
struct Records(Range<u64>);

impl Records {
    fn line(key: u64) -> String {
        format!("<http://a.test/{key}> <urn:a:number> \"{key}\" .")
    }

    fn lines(&self) -> BTreeSet<String> {
        self.0.clone().map(Self::line).collect()
    }

    fn publish_on(&self, pile: &Card, time: u64) {
        let progress = &mut Progress::silent();
        publish(&pile.folder(), self, &About::default(), || time, progress).unwrap();
    }
}

impl Source for Records {
    fn records(&self) -> impl Iterator<Item = anyhow::Result<Record>> {
        self.0.clone().map(|key| {
            Ok(Record {
                key,
                iri: format!("http://a.test/{key}"),
                triples: vec![Self::line(key)],
                sets: Vec::new(),
            })
        })
    }

    fn each_notice(&self, _: &mut dyn FnMut(Notice) -> io::Result<()>) -> io::Result<()> {
        Ok(())
    }
}

fn text(site: &Folder, name: &str) -> Option<String> {
    let bytes = site.read_all(name).unwrap()?;
    if !name.ends_with(".gz") {
        return Some(String::from_utf8(bytes).unwrap());
    }
    let mut text = String::new();
    flate2::read::GzDecoder::new(&bytes[..])
        .read_to_string(&mut text)
        .unwrap();
    Some(text)
}

/// What a mirror of DBpedia Live's kind holds when it has come to `last`.
fn replay(site: &Folder, last: Counter) -> BTreeSet<String> {
    let (mut mirror, mut at) = (BTreeSet::new(), Counter::first_at(START));
    while at <= last {
        let part = |suffix| text(site, &format!("changesets/{}", at.path(suffix)));
        let Some(removed) = part(live::REMOVED) else {
            assert!(at.hour < last.hour, "{at} is missing");
            at = at.next_hour();
            continue;
        };
        assert!(removed.lines().all(|line| mirror.remove(line)));
        assert!(
            part(live::ADDED)
                .unwrap()
                .lines()
                .all(|line| mirror.insert(line.to_owned()))
        );
        at = at.next();
    }
    mirror
}

/// Checks all that leads to other files, and gives what a follower has by the newest changeset.
fn followed(pile: &Folder) -> BTreeSet<String> {
    let site = pile.within(PUBLISHED);
    if let Some(dump) = text(&site, "dump.nt.gz") {
        let mut lines = dump.lines();
        let at = Counter::of_dump(lines.next().unwrap()).unwrap();
        assert_eq!(replay(&site, at), lines.map(str::to_owned).collect());
    }
    for rest in text(&site, FEED)
        .unwrap_or_default()
        .split("href=\"")
        .skip(1)
    {
        let name = rest.split('"').next().unwrap();
        if name.starts_with("changesets/") || name.starts_with("feed/") {
            assert!(text(&site, name).is_some(), "{name}");
        }
    }
    let last = text(&site, "changesets/lastPublishedFile.txt");
    last.map(|last| replay(&site, last.parse().unwrap()))
        .unwrap_or_default()
}

#[test]
fn a_cut_leaves_the_old_edition_or_the_new_and_no_gap() {
    let (pile, mut before) = (card(Image::default()), BTreeSet::new());
    for (hour, records) in [(0, Records(0..5)), (1, Records(3..9))] {
        let time = START + hour * HOUR_S;
        let check = |left: &Card, is_done: bool| {
            let found = followed(&left.folder());
            assert!(found == records.lines() || !is_done && found == before);
            assert_eq!(problems(&left.folder()).unwrap(), []);
            // The harvest and the hour may both have changed before the next try.
            let (later, other) = (copy_of(left), Records(4..12));
            other.publish_on(&later, time + 2 * HOUR_S);
            assert_eq!(followed(&later.folder()), other.lines());
        };
        cut_through(&pile, 1, |pile| records.publish_on(pile, time), check);
        records.publish_on(&pile, time);
        before = records.lines();
    }
    let written = |pile: &Card| pile.image_before(pile.steps()).files.len();
    let files = written(&pile);
    Records(3..9).publish_on(&pile, START + 5 * HOUR_S);
    assert_eq!(written(&pile), files);
}

#[test]
fn a_stick_that_is_pulled_has_no_gap_either() {
    let [_, pile] = early_and_late(scenarios::tangle, 0);
    let (stick, mut before) = (card(Image::default()), BTreeSet::new());
    let work =
        |stick: &Card| drop(sync(&pile.folder(), &stick.folder(), SyncOrders::default()).unwrap());
    work(&stick);
    let name = format!(
        "{HARVEST}/{}",
        stick.folder().list(HARVEST).unwrap().pop().unwrap()
    );
    for (hour, records) in [(0, Records(0..5)), (1, Records(3..9))] {
        records.publish_on(&pile, START + hour * HOUR_S);
        cut_through(&stick, 3, work, |left, is_done| {
            let copy = left.folder().within(&name);
            let found = followed(&copy);
            assert!(found == records.lines() || !is_done && found == before);
            assert_eq!(problems(&copy).unwrap(), []);
        });
        work(&stick);
        before = records.lines();
    }
}
