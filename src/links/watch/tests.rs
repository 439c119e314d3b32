//! What cannot be shown against servers on loopback.

use super::link::{Shelf, Snapshot, watched_trail};
use super::*;
use crate::crawl::{Operator, SystemClock};
use crate::net::{Failure, Reach};

fn link(url: &str, title: &str) -> Link {
    let snapshot = Snapshot {
        title: title.into(),
        ..Snapshot::default()
    };
    Link {
        snapshot: Some(snapshot),
        ..Link::new(url, Purpose::Named, watched_trail(Reach::Public), 0)
    }
}

#[test]
fn a_namesake_keeps_its_words_and_its_numbers() {
    let old = link("http://a.test/care/Iron_Gall_Ink.html", "Old inks");
    for (url, title, expected) in [
        ("http://a.test/guides/iron-gall-ink/", "Corrosion", true),
        (
            "http://a.test/iron-gall-ink-damage/index.php",
            "Corrosion",
            true,
        ),
        ("http://a.test/corrosion", "Old inks today", true),
        (
            "http://a.test/care/Iron_Gall_Ink.html?part=2",
            "Old inks",
            false,
        ),
        ("http://a.test/ink", "Old inks 2031", false),
        ("http://a.test/ink", "New inks", false),
        ("http://a.test/", "", false),
    ] {
        assert_eq!(
            names::is_namesake(&old, &link(url, title)),
            expected,
            "{url}"
        );
    }
}

#[test]
fn a_host_without_a_name_is_missing_only_while_other_names_work() {
    struct Absent;
    impl Operator for Absent {
        fn notice(&mut self, _message: &str) {}

        fn should_stop(&self) -> bool {
            false
        }
    }
    let scratch = tempfile::tempdir().unwrap();
    let (disk, settings) = (Disk::new(scratch.path()), Settings::default());
    let premises = Premises {
        folder: Folder::new(disk.clone()),
        settings: &settings,
        courier: Courier::new(&disk, &settings).unwrap(),
        clock: &SystemClock::default(),
        operator: &mut Absent,
        manners: &mut Default::default(),
        turn: None,
    };
    let mut progress = Progress::silent();
    let mut check = Check::open(&disk, premises, &mut progress).unwrap();
    let url = "http://a.test/";
    let answer = Err(Failure::NoSuchHost.into());
    check
        .take_answer(url.parse().unwrap(), vec![link(url, "")], answer)
        .unwrap();
    for (has_name_service, shelf) in [(false, Shelf::Current), (true, Shelf::Missing)] {
        check.store.round.has_name_service = has_name_service;
        check.settle_vanished_hosts().unwrap();
        assert_eq!(check.store.find(url).unwrap().unwrap().shelf, shelf);
    }
}
