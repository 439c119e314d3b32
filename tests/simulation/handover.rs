//! Pulls the stick at each step of a sync, and the plug at each step of a merge.

use std::collections::BTreeSet;

use fastrand::Rng;
use haypile::handover::{SyncOrders, merge, piles_in, sync};
use haypile::pile::{Phase, Wish, steer};
use haypile::storage::Folder;

use crate::audit;
use crate::card::{Card, Image};
use crate::device::Device;
use crate::network::Time;
use crate::power_cuts::Case;
use crate::scenarios::{self, Recipe};

pub fn card(image: Image) -> Card {
    Card::new(image, &Time::default())
}

pub fn copy_of(original: &Card) -> Card {
    card(original.image_before(original.steps()))
}

/// A pile after its first few pages, and at its end with a note more.
pub fn early_and_late(recipe: Recipe, seed: u64) -> [Card; 2] {
    let scenario = recipe(&mut Rng::with_seed(seed));
    let mut device = Device::new(scenario.internet);
    [Some(6), None].map(|pages_left| {
        device.orders.pages_left = pages_left;
        let phase = device.crawl(&scenario.settings);
        assert!(matches!(phase, Phase::PageLimit | Phase::OutOfLinks));
        let note = Wish::Note(format!("http://a.test/{seed}"), format!("{phase:?}"));
        steer(&device.card.folder(), 0, vec![note]).unwrap();
        copy_of(&device.card)
    })
}

fn sync_to(stick: &Card, pile: &Card, free: bool) {
    let orders = SyncOrders {
        name: "birds",
        free,
        ..SyncOrders::default()
    };
    let synced = sync(&pile.folder(), &stick.folder(), orders).unwrap();
    assert_eq!(synced.notices, [""; 0]);
}

/// The stored pages and the wishes of a pile, which must be sound.
#[derive(Debug, Default, PartialEq)]
struct Holdings(BTreeSet<String>, BTreeSet<Wish>);

impl Holdings {
    fn of(pile: &Folder) -> Self {
        audit::assert_sound(pile);
        let wishes = audit::wishes(pile).into_iter().collect();
        Self(audit::stored(&audit::rows_in(pile)), wishes)
    }

    fn on(stick: &Card) -> Self {
        match &piles_in(&stick.folder()).unwrap()[..] {
            [] => Self::default(),
            [copy] => Self::of(copy),
            _ => panic!("the stick has two copies of the pile"),
        }
    }

    fn include(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0) && self.1.is_superset(&other.1)
    }
}

/// Cuts `work` before every `stride`th step, has `check` look at what is left, and repeats the
/// work: once more cut short, and then to its end, with a cut after that too. Gives the count.
pub fn cut_through(
    start: &Card,
    stride: usize,
    work: impl Fn(&Card),
    check: impl Fn(&Card, bool),
) -> usize {
    let (whole, mut cuts) = (copy_of(start), 0);
    work(&whole);
    for step in (0..whole.steps()).step_by(stride) {
        let _case = Case(format!("step {step}"));
        let random = &mut Rng::with_seed(step as u64);
        let mut image = whole.image_before(step);
        // Otherwise the process is killed, and the page cache survives.
        if random.u8(..4) > 0 {
            image = image.after_cut(random);
            cuts += 1;
        }
        let mut left = card(image);
        check(&left, false);
        work(&left);
        if random.bool() {
            let step = random.usize(..left.steps());
            left = card(left.image_before(step).after_cut(random));
            cuts += 1;
            check(&left, false);
            work(&left);
        }
        check(
            &card(left.image_before(left.steps()).after_cut(random)),
            true,
        );
    }
    cuts
}

/// A first sync, and then one that adds to it.
fn cut_syncs(recipe: Recipe, seed: u64, stride: usize) -> usize {
    let (stick, mut cuts) = (card(Image::default()), 0);
    for pile in early_and_late(recipe, seed) {
        let (before, after) = (Holdings::on(&stick), Holdings::of(&pile.folder()));
        assert_ne!(before, after);
        let check = |stick: &Card, is_done| {
            let found = Holdings::on(stick);
            assert!(found.include(&before) && after.include(&found));
            assert!(found.0 == before.0 || found.0 == after.0);
            if is_done {
                assert_eq!(found, after);
                audit::captures(stick);
            }
        };
        cuts += cut_through(&stick, stride, |stick| sync_to(stick, &pile, false), check);
        sync_to(&stick, &pile, false);
    }
    cuts
}

/// A stick into an empty folder, and then its later state and another pile into that.
fn cut_merges(seed: u64, stride: usize) -> usize {
    let [early, late] = early_and_late(scenarios::tangle, seed).map(|pile| {
        let stick = card(Image::default());
        sync_to(&stick, &pile, false);
        stick.folder()
    });
    let [_, other] = early_and_late(scenarios::topic, seed + 1);
    let (desk, mut cuts) = (card(Image::default()), 0);
    for sources in [vec![early], vec![late, other.folder()]] {
        let work = |desk: &Card| drop(merge(&desk.folder(), &sources).unwrap());
        let (start, before) = (copy_of(&desk), Holdings::of(&desk.folder()));
        work(&desk);
        let (after, tally) = (
            Holdings::of(&desk.folder()),
            crate::device::status(&desk).tally,
        );
        assert_ne!(before, after);
        let check = |left: &Card, is_done| {
            let wishes = audit::wishes(&left.folder()).into_iter().collect();
            assert!(Holdings(audit::stored(&audit::rows(left)), wishes).include(&before));
            if is_done {
                assert_eq!(Holdings::of(&left.folder()), after);
                assert_eq!(crate::device::status(left).tally, tally);
                assert_eq!(audit::captures(left), audit::captures(&desk));
            }
        };
        cuts += cut_through(&start, stride, work, check);
    }
    cuts
}

#[test]
fn a_stick_that_is_pulled_keeps_its_last_good_state() {
    cut_syncs(scenarios::tangle, 0, 7);
}

#[test]
fn a_merge_that_is_cut_is_finished_by_the_next() {
    cut_merges(0, 5);
}

#[test]
fn a_cut_while_the_card_is_freed_leaves_a_sound_pile() {
    let [_, pile] = early_and_late(scenarios::roll_over, 0);
    let (stick, whole) = (card(Image::default()), Holdings::of(&pile.folder()));
    let check = |left: &Card, is_done: bool| {
        audit::assert_sound(&left.folder());
        let used_bytes = left.state.borrow().image.used_bytes();
        assert!(!is_done || used_bytes < 500_000, "{used_bytes}");
    };
    cut_through(&pile, 2, |pile| sync_to(&stick, pile, true), check);
    assert_eq!(Holdings::on(&stick), whole);
}

#[test]
#[ignore = "needs an optimised build"]
fn cuts_at_every_step_of_syncs() {
    let recipes = [scenarios::tangle, scenarios::topic, scenarios::roll_over];
    let cuts: usize = recipes.map(|recipe| cut_syncs(recipe, 1, 1)).iter().sum();
    println!("{cuts} cuts of syncs");
}

#[test]
#[ignore = "needs an optimised build"]
fn cuts_at_every_step_of_merges() {
    let cuts: usize = (1..4).map(|seed| cut_merges(seed, 1)).sum();
    println!("{cuts} cuts of merges");
}
