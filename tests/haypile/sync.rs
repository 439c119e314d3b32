//! `haypile sync`, and the pages that it writes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::server::{Response, Server};
use crate::sticks::{chain, flip, tree};
use crate::texts::{BIRDS, article, links};
use crate::user::{User, wait_until};

fn segment_in(copy: &Path) -> std::path::PathBuf {
    tree(&copy.join("archive")).into_keys().next().unwrap()
}

fn readable_text(copy: &Path) -> String {
    String::from_utf8(tree(&copy.join("pages")).into_values().flatten().collect()).unwrap()
}

#[test]
fn only_what_is_new_is_copied_and_listed_as_new() {
    let (user, site) = (User::new(), chain(12, 20_000));
    user.crawl_all(&site.url("/1"), &["--max-pages", "10"]);
    assert_eq!(user.rows(&["list", "pile", "--new"]).len(), 10);
    assert!(user.sync("stick", &[]).contains("safe to remove"));
    assert!(user.rows(&["list", "pile", "--new"]).is_empty());
    let before = tree(&user.path("stick"));
    assert!(user.sync("stick", &[]).contains("nothing new"));
    assert!(tree(&user.path("stick")) == before);

    user.crawl(&[]);
    assert_eq!(user.rows(&["list", "pile", "--new"]).len(), 2);
    let said = user.sync("stick", &[]);
    let copied: u32 = said.split(' ').nth(2).unwrap().parse().unwrap();
    assert!((40..60).contains(&copied), "two pages of 20 kB: {said}");
    let copy = &user.copies("stick")[0];
    assert_eq!(
        fs::read(segment_in(copy)).unwrap(),
        fs::read(&user.segments()[0]).unwrap()
    );
    assert_eq!(user.urls(copy.to_str().unwrap()), user.urls("pile"));
    user.run(&["verify", "stick"]);
}

#[test]
fn a_running_crawl_is_synced_as_of_its_last_commit() {
    let (user, site) = (User::new(), chain(100_000, 0));
    let _crawl = user.start(&[
        "crawl",
        "pile",
        "--keep",
        "all",
        "--delay-ms",
        "10",
        "--seed",
        &site.url("/1"),
    ]);
    wait_until("pages are committed", || site.log().len() > 90);
    for _ in 0..2 {
        user.sync("stick", &[]);
        user.run(&["verify", "stick"]);
        user.run(&["verify", "pile"]);
    }
    user.run(&["merge", "desk", "stick"]);
    assert!(user.urls("desk").len() >= 64);
    assert!(
        fs::read_to_string(user.copies("stick")[0].join("index.html"))
            .unwrap()
            .contains("Working.")
    );
}

#[test]
fn a_stick_that_was_pulled_keeps_its_last_good_state() {
    let (user, site) = (User::new(), chain(9, 0));
    user.crawl_all(&site.url("/1"), &["--max-pages", "4"]);
    user.sync("stick", &[]);
    user.crawl(&[]);
    // The files have grown, but what was being written has not all arrived.
    let copy = &user.copies("stick")[0];
    for (part, whole) in [
        (segment_in(copy), user.segments().remove(0)),
        (copy.join("catalog"), user.path("pile/catalog")),
    ] {
        let good = fs::read(&part).unwrap().len();
        fs::copy(whole, &part).unwrap();
        flip(&part, |_| good + 20);
    }
    user.run(&["verify", "stick"]);
    user.run(&["merge", "desk", "stick"]);
    assert_eq!(user.urls("desk").len(), 4);
    user.sync("stick", &[]);
    user.run(&["verify", "stick"]);
    user.run(&["merge", "desk", "stick"]);
    assert_eq!(user.urls("desk"), user.urls("pile"));
}

#[test]
fn recheck_mends_the_stick_but_never_from_a_damaged_pile() {
    let (user, site) = (User::new(), chain(5, 9000));
    user.crawl_all(&site.url("/1"), &[]);
    user.sync("stick", &[]);
    let segment = segment_in(&user.copies("stick")[0]);
    flip(&segment, |_| 1000);
    assert!(user.damage("stick").contains("--recheck"));
    user.sync("stick", &["--recheck"]);
    user.run(&["verify", "stick"]);
    flip(&user.segments()[0], |_| 1000);
    assert!(
        user.fail(&["sync", "pile", "stick", "--recheck"])
            .contains("left as it is")
    );
    user.run(&["verify", "stick"]);
}

#[test]
fn the_users_files_and_links_are_left_alone() {
    let (user, site) = (User::new(), chain(2, 0));
    user.crawl_all(&site.url("/1"), &[]);
    assert!(user.fail(&["sync", "pile", "absent"]).contains("mounted"));
    assert!(!user.path("absent").exists());
    assert!(
        user.fail(&["sync", "pile", "pile/archive"])
            .contains("inside")
    );

    user.folder("stick");
    user.write("stick/index.html", "mine");
    user.sync("stick", &[]);
    assert_eq!(user.read("stick/index.html"), "mine");
    assert_eq!(fs::read_dir(user.path("stick")).unwrap().count(), 2);
    assert!(
        user.read("stick/haypile-harvest/index.html")
            .contains("2 stored pages")
    );

    user.folder("elsewhere");
    user.folder("linked");
    symlink("../elsewhere", user.path("linked/haypile-harvest")).unwrap();
    assert!(user.fail(&["sync", "pile", "linked"]).contains("link"));
    fs::remove_file(user.path("linked/haypile-harvest")).unwrap();
    symlink("../elsewhere/page", user.path("linked/index.html")).unwrap();
    user.sync("linked", &[]);
    assert!(tree(&user.path("elsewhere")).is_empty());
}

#[test]
fn cloned_cards_share_a_stick_and_merge() {
    let (user, site) = (User::new(), chain(40, 0));
    user.crawl_all(&site.url("/1"), &["--max-pages", "3"]);
    user.copy("pile", "clone/pile");
    user.crawl(&["--max-pages", "2"]);
    user.gather("clone/pile", &site.url("/39"), &["--max-pages", "1"]);
    user.sync("stick", &[]);
    user.run(&["sync", "clone/pile", "stick"]);
    assert!(user.sync("stick", &[]).contains("nothing new"));
    assert_eq!(user.copies("stick").len(), 2);

    user.run(&["merge", "desk", "stick"]);
    user.run(&["verify", "desk"]);
    assert_eq!(user.urls("desk").len(), 6);
    let before = tree(&user.path("desk"));
    user.run(&["merge", "desk", "stick"]);
    assert!(tree(&user.path("desk")) == before);
}

#[test]
fn freeing_keeps_what_the_topic_needs_and_everything_copes() {
    let (user, site) = (User::new(), chain(11, 550_000));
    user.folder("pile");
    user.write(
        "pile/haypile.toml",
        "segment_mb = 1\nconnections = 1\nstrategy = 'breadth'",
    );
    user.crawl(&[
        "--keep",
        "all",
        "--example",
        &site.url("/1"),
        "--max-pages",
        "9",
    ]);
    user.run(&["mark", "pile", &site.url("/5"), "relevant"]);
    let before = user.segments();
    assert_eq!(before.len(), 5);
    assert!(user.sync("first", &["--free"]).contains("freed 2."));
    assert_eq!(user.segments(), [0, 2, 4].map(|at| before[at].clone()));
    assert!(user.run(&["verify", "pile"]).contains("4 pages were freed"));

    // A freed page that is marked later is fetched again, to be learnt from.
    user.run(&["mark", "pile", &site.url("/3"), "relevant"]);
    user.crawl(&[]);
    assert_eq!(site.paths().iter().filter(|path| *path == "/3").count(), 2);
    assert_eq!(user.status()["stored"], 11);
    user.sync("second", &[]);
    user.run(&["verify", "second"]);
    let index = fs::read_to_string(user.copies("second")[0].join("index.html")).unwrap();
    assert_eq!(index.matches("on another stick").count(), 3);
    user.run(&["merge", "desk", "second", "first"]);
    assert!(!user.run(&["verify", "desk"]).contains("freed"));
    assert_eq!(user.urls("desk").len(), 11);
}

#[test]
fn the_pages_show_text_and_nothing_that_runs_or_loads() {
    let site = Server::start(|request| match request.path.as_str() {
        "/" => Response::html(format!(
            "<title>&lt;script&gt;alert(1)&lt;/script&gt;</title><script>steal()</script>\
             <img src=http://a.test/x.png onerror=steal()><h2>Herons</h2><p>Fish &amp; &lt;img src=x&gt; frogs<p>{}",
            links(["/one", "/same", "/dull"])
        )),
        "/one" | "/same" => Response::html(article(BIRDS, 1, "")),
        "/dull" => Response::html(article(BIRDS, 2, "")),
        _ => Response::status(404),
    });
    let user = User::new();
    user.crawl_all(&site.url("/"), &[]);
    user.run(&["note", "pile", &site.url("/"), "<script>mine</script>"]);
    user.write("pile/report.html", "A report");
    user.sync("stick", &[]);
    let copy = &user.copies("stick")[0];
    assert!(readable_text(copy).contains("bird 2"));
    user.run(&["mark", "pile", &site.url("/dull"), "irrelevant"]);
    user.sync("stick", &[]);

    let (index, text) = (
        fs::read_to_string(copy.join("index.html")).unwrap(),
        readable_text(copy),
    );
    assert!(
        text.contains(">Herons</h2>") && text.contains(">Fish &amp; &lt;img src=x&gt; frogs</p>")
    );
    assert!(index.contains("href=\"report.html\"") && copy.join("report.html").exists());
    for page in [&index, &text] {
        assert_eq!(page.matches("bird 1<").count(), 1, "duplicates are folded");
        for absent in ["bird 2", "<script", "<img", "steal", "a.test"] {
            assert!(!page.contains(absent), "{absent}");
        }
    }
    for link in index.split("href=\"pages/").skip(1) {
        let (file, anchor) = link.split('"').next().unwrap().split_once('#').unwrap();
        let page = fs::read_to_string(copy.join("pages").join(file)).unwrap();
        assert!(page.contains(&format!("id={anchor}")));
    }
}

#[test]
fn a_long_list_is_paged() {
    let (user, site) = (User::new(), chain(205, 0));
    user.crawl_all(&site.url("/1"), &[]);
    user.sync("stick", &[]);
    let read = |name| fs::read_to_string(user.copies("stick")[0].join(name)).unwrap();
    assert_eq!(read("index.html").matches("<li>").count(), 200);
    assert!(read("index.html").contains("href=\"lists/2.html\""));
    assert_eq!(read("lists/2.html").matches("href=\"../pages/").count(), 5);
}

/// A pile of three archives, which its storage budget has kept small.
fn three_archives() -> User {
    let (user, site) = (User::new(), chain(3, 140_000));
    user.crawl_all(&site.url("/1"), &["--storage-mb", "1"]);
    assert_eq!(user.segments().len(), 3);
    user.folder("stick");
    user
}

#[test]
fn a_damaged_archive_is_not_freed() {
    let user = three_archives();
    let before = user.segments();
    flip(&before[0], |_| 9000);
    let said = user.warnings(&["sync", "pile", "stick", "--free"]);
    let name = before[0].file_name().unwrap().to_str().unwrap();
    assert!(said.contains(&format!("{name} is damaged")), "{said}");
    assert!(said.contains("own device"), "{said}");
    assert_eq!(user.segments(), [0, 2].map(|at| before[at].clone()));
    assert!(
        user.fail(&["crawl", "pile", "--storage-mb", "0"])
            .contains("storage_mb is 0")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_freed_into_memory() {
    let (user, memory) = (three_archives(), tempfile::tempdir_in("/dev/shm").unwrap());
    // The usual scratch folder may be in memory itself.
    let card = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let pile = card.path().to_str().unwrap();
    user.copy("pile", pile);
    let said = user.fail(&["sync", pile, memory.path().to_str().unwrap(), "--free"]);
    assert!(said.contains("in memory"), "{said}");
    assert_eq!(tree(&card.path().join("archive")).len(), 3);
}

#[test]
fn a_freed_archive_that_its_stick_has_lost_is_damage() {
    let harms: [fn(&Path); 2] = [
        |path| fs::remove_file(path).unwrap(),
        |path| flip(path, |_| 9000),
    ];
    for harm in harms {
        let user = three_archives();
        user.sync("stick", &["--free"]);
        user.sync("stick", &["--recheck"]);
        harm(&segment_in(&user.copies("stick")[0]));
        let said = user.damage("stick");
        assert!(said.contains("has freed what is lost"), "{said}");
        assert!(
            user.fail(&["sync", "pile", "stick", "--recheck"])
                .contains("has lost")
        );
        let said = user.warnings(&["merge", "desk", "stick"]);
        assert!(
            said.contains("damaged") && !said.contains("another stick"),
            "{said}"
        );
        user.run(&["verify", "desk", "--repair"]);
        assert_eq!(user.urls("desk").len(), 2);
    }
}

#[test]
fn a_garbled_manifest_is_damage_and_hides_no_archive() {
    let places: [fn(usize) -> usize; 3] = [|_| 2, |_| 40, |length| length - 3];
    for at in places {
        let user = three_archives();
        user.sync("stick", &[]);
        user.run(&["mark", "pile", &user.urls("pile")[0], "irrelevant"]);
        user.crawl(&[]);
        user.sync("stick", &[]);
        flip(&user.copies("stick")[0].join("manifest"), at);
        assert!(user.damage("stick").contains("manifest: "));
        user.run(&["merge", "desk", "stick"]);
        assert_eq!(user.rows(&["status", "desk"])[0]["stored"], 3);
    }
}

#[test]
fn a_stick_in_the_place_of_a_pile_has_its_piles_named() {
    let user = three_archives();
    user.sync("stick", &[]);
    for command in ["status", "list"] {
        assert!(
            user.fail(&[command, "stick"])
                .contains("stick/haypile-harvest/pile-")
        );
    }
}
