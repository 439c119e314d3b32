//! `haypile report`, and the report that `sync` puts on a stick.

use std::fs;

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

#[test]
fn each_sync_brings_a_report_of_what_is_new_since_the_last() {
    let (user, server) = (User::new(), library());
    fs::create_dir(user.path("stick")).unwrap();
    let synced = || {
        user.run(&["sync", "pile", "stick"]);
        let copy = fs::read_dir(user.path("stick/haypile-harvest")).unwrap();
        let mut reports =
            copy.map(|entry| fs::read_to_string(entry.unwrap().path().join("report.html")));
        reports.find_map(Result::ok).unwrap()
    };
    harvest(&user, &server, "5");
    assert!(section(&synced(), "new").contains("All of it is new"));
    let before = user.list().len();
    harvest(&user, &server, "50");
    let second = synced();
    let news = format!("{} new pages since", user.list().len() - before);
    assert!(
        section(&second, "new").contains(&news),
        "{}",
        section(&second, "new")
    );
    assert_eq!(second, synced());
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
