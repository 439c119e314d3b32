//! `haypile report`, and the report that `sync` puts on a stick.

use std::fs;
use std::path::PathBuf;

use haypile::progress::Progress;
use haypile::storage::Disk;
use haypile::study::Index;

use crate::finding::site;
use crate::server::{Response, Server};
use crate::texts::{BAKING, BIRDS, article, links, number_in, prose};
use crate::user::User;

const HOSTILE: &str = "</title></svg><script>document.title='run'</script><img src=/beacon>";

/// Three rings of eight pages on birds that cite each other, and one page on baking.
fn library() -> Server {
    Server::start(|request| match number_in(&request.path) {
        Some(99) => Response::html(article(BAKING, 99, "")),
        Some(5) => Response::html(format!(
            "<title>{}</title><p>{}{}",
            HOSTILE.replace('<', "&lt;"),
            prose(BIRDS, 5, 200),
            links(["/6"])
        )),
        Some(page) => {
            let ring = [1, 2, 3].map(|step| page / 8 * 8 + (page + step) % 8);
            let others = (page % 8 == 0).then_some([(page + 8) % 24, 99]);
            let cited = ring.into_iter().chain(others.into_iter().flatten());
            let cited = links(cited.map(|page| format!("/{page}")));
            Response::html(article(BIRDS, page, &format!("<p>{cited}")))
        }
        None => Response::status(404),
    })
}

fn harvest(user: &User, server: &Server, pages: &str) {
    user.crawl(&["--example", &server.url("/0"), "--max-pages", pages]);
}

fn section<'a>(report: &'a str, id: &str) -> &'a str {
    let (_, rest) = report
        .split_once(&format!("<section id=\"{id}\">"))
        .expect(id);
    rest.split_once("</section>").unwrap().0
}

#[test]
fn a_report_has_every_section_and_keeps_harvested_text_as_text() {
    let (user, server) = (User::new(), library());
    harvest(&user, &server, "50");
    user.run(&["note", "pile", &server.url("/3"), "Ask <b>about</b> this"]);
    user.run(&["mark", "pile", &server.url("/7"), "irrelevant"]);
    user.run(&["links", "check", "pile"]);
    let report = user.run(&["report", "pile", "--limit", "100", "-o", "-"]);

    assert!(report.contains("25 pages were read") && report.contains("23 belong to the topic"));
    let best = section(&report, "best");
    assert_eq!(best.matches("<li>").count(), 22, "all but the example");
    assert!(best.contains("<mark>") && best.contains("Matched on"));
    for left_out in ["/0", "/7", "/99"] {
        assert!(
            !best.contains(&format!("\"{}\"", server.url(left_out))),
            "{left_out}"
        );
    }
    assert_eq!(section(&report, "map").matches("class=\"disc\"").count(), 3);
    assert!(section(&report, "clusters").contains("<article>"));
    assert!(section(&report, "ontology").contains("--share:100%"));
    assert!(section(&report, "rate").contains("92% over all"));
    assert!(section(&report, "links").contains("alive"));
    assert!(section(&report, "notes").contains("Ask &lt;b&gt;about"));
    assert!(section(&report, "method").contains("1 page marked by hand"));
    assert!(best.contains("&lt;script&gt;") && report.matches("<script").count() == 1);
    assert_eq!(
        report,
        user.run(&["report", "pile", "--limit", "100", "-o", "-"])
    );
}

/// Syncs, and gives the folder of the copy.
fn sync(user: &User, options: &[&str]) -> PathBuf {
    fs::create_dir_all(user.path("stick")).unwrap();
    user.run(&[&["sync", "pile", "stick"], options].concat());
    let entries = fs::read_dir(user.path("stick/haypile-harvest")).unwrap();
    let mut paths = entries.map(|entry| entry.unwrap().path());
    paths.find(|path| path.is_dir()).unwrap()
}

fn synced_report(user: &User) -> String {
    fs::read_to_string(sync(user, &[]).join("report.html")).unwrap()
}

#[test]
fn each_sync_brings_a_report_of_what_is_new_and_a_budget_keeps_its_index_out_of_the_pile() {
    for budget in [&[][..], &["--storage-mb", "50"]] {
        let (user, server) = (User::new(), library());
        user.crawl(
            &[
                &["--example", &server.url("/0"), "--max-pages", "5"],
                budget,
            ]
            .concat(),
        );
        assert!(section(&synced_report(&user), "new").contains("All of it is new"));
        let before = user.list().len();
        harvest(&user, &server, "50");
        let second = synced_report(&user);
        let news = format!("{} new pages since", user.list().len() - before);
        assert!(section(&second, "new").contains(&news), "{budget:?}");
        assert_eq!(second, synced_report(&user));
        assert_eq!(user.path("pile/index").exists(), budget.is_empty());
        user.run(&["verify", "stick"]);
    }
}

#[test]
fn a_disk_at_its_reserve_gets_no_index_and_the_stick_still_gets_a_report() {
    let (user, server) = (User::new(), library());
    harvest(&user, &server, "50");
    user.write("pile/haypile.toml", "[budget]\nmin_free_mb = 4000000000\n");
    assert!(synced_report(&user).contains("24 belong to the topic"));
    assert!(!user.path("pile/index").exists());
    let refusal = user.fail(&["search", "pile", "bird"]);
    assert!(refusal.contains("below its reserve"), "{refusal}");
    user.write("pile/haypile.toml", "");
    assert!(!user.rows(&["search", "pile", "bird"]).is_empty());
}

#[test]
fn damage_deep_in_the_index_is_explained_and_does_not_cost_the_stick_its_report() {
    let (user, server) = (User::new(), library());
    harvest(&user, &server, "50");
    let index = Index::open(&Disk::new(user.path("pile")), &mut Progress::silent()).unwrap();
    let sql =
        "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'texts'";
    let (page, bytes) = index.pairs::<u32, u32>(sql, []).unwrap()[0];
    drop(index);
    let mut database = fs::read(user.path("pile/index/pages.sqlite")).unwrap();
    database[((page - 1) * bytes) as usize] = 0xFF;
    user.write("pile/index/pages.sqlite", database);
    let refusal = user.fail(&["search", "pile", "bird"]);
    assert!(
        refusal.contains("the index is damaged; delete"),
        "{refusal}"
    );
    assert!(synced_report(&user).contains("24 belong to the topic"));
}

#[test]
fn a_link_in_the_stick_s_index_is_not_followed() {
    let (user, server) = (User::new(), library());
    user.crawl_all(
        &server.url("/0"),
        &["--storage-mb", "50", "--max-pages", "2"],
    );
    let lock = sync(&user, &[]).join("index/lock");
    user.write("own", "mine");
    fs::remove_file(&lock).unwrap();
    std::os::unix::fs::symlink(user.path("own"), &lock).unwrap();
    user.crawl(&["--max-pages", "1"]);
    assert!(synced_report(&user).contains("2 pages were read"));
    assert_eq!(fs::read_to_string(user.path("own")).unwrap(), "mine");
    assert!(synced_report(&user).contains("3 pages were read"));
}

#[test]
fn freed_pages_have_their_text_on_the_stick_and_are_owned_up_to_elsewhere() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..200_000).map(|_| random.alphanumeric()));
    let early = article(BIRDS, 1, &format!("{}<!-- {noise} -->", links(["late"])));
    let pages = vec![("early", early), ("late", article(BAKING, 2, ""))];
    let (user, server) = (User::new(), site("127.0.0.1", pages));
    user.crawl_all(&server.url("/early"), &["--storage-mb", "1"]);
    let copy = sync(&user, &["--free"]);
    let report = |pile: &str| user.run(&["report", pile, "-o", "-"]);
    assert!(report("pile").contains("The text of 1 page is on a stick"));
    user.run(&["merge", "merged", "stick"]);
    for whole in [report(copy.to_str().unwrap()), report("merged")] {
        assert!(whole.contains("2 pages were read") && !whole.contains("The text of"));
    }
}

#[test]
fn copies_are_left_out_and_let_in_as_in_a_search() {
    let twins = || vec![("twin", article(BIRDS, 1, ""))];
    let (one, other) = (site("127.0.0.1", twins()), site("127.0.0.2", twins()));
    let user = User::new();
    user.crawl_all(&one.url("/twin"), &[]);
    user.crawl_all(&other.url("/twin"), &[]);
    let shown = || {
        let report = user.run(&["report", "pile", "-o", "-"]);
        [&one, &other].map(|server| section(&report, "best").contains(&server.url("/twin")))
    };
    assert_eq!(shown(), [true, false]);
    user.run(&["block", "pile", "127.0.0.1"]);
    assert_eq!(shown(), [false, true]);
    user.run(&["mark", "pile", &one.url("/twin"), "irrelevant"]);
    assert_eq!(shown(), [false, false]);
}

#[test]
fn a_pile_with_no_topic_or_no_pages_has_a_report() {
    let (user, server) = (User::new(), library());
    user.crawl_all(&server.url("/missing"), &[]);
    user.run(&["report", "pile"]);
    let report = || fs::read_to_string(user.path("pile/report.html")).unwrap();
    assert!(report().contains("0 pages were read"));
    user.crawl_all(&server.url("/0"), &[]);
    user.run(&["report", "pile"]);
    assert!(report().contains("has no topic"));
    assert!(
        user.fail(&["report", "pile", "--limit", "0"])
            .contains("from 1 to 1000")
    );
}

#[test]
#[ignore = "needs chromium and Python's playwright"]
fn in_chromium_it_loads_nothing_fits_a_phone_and_its_map_answers() {
    let (user, server) = (User::new(), library());
    harvest(&user, &server, "50");
    user.run(&["report", "pile", "--limit", "100"]);
    let seen = user.python(include_str!("report_in_chromium.py"));
    assert_eq!(
        seen,
        serde_json::json!({
            "requests": 1, "complaints": [], "title": "Pile: a subject report", "width": 360,
            "caption": true, "lines": true, "resized": true,
        })
    );
}
