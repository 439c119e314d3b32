//! What the pages show, and what their forms do.

use std::fs;

use super::harvest;
use super::visitor::{Served, encoded};
use crate::server::{Response, Server};
use crate::user::User;

fn saved(path: &str, url: &str) -> String {
    format!("{path}?{}", encoded(&[("url", url)]))
}

#[test]
fn the_status_is_that_of_the_command() {
    let (user, _site) = harvest();
    let (page, status) = (Served::start(&user, &[]).get("/"), user.status());
    assert_eq!(page.text(".state"), status["message"]);
    assert_eq!(page.texts(".figures dd")[0], status["stored"].to_string());
}

#[test]
fn a_saved_copy_is_text_and_nothing_else() {
    let (user, site) = harvest();
    let served = Served::start(&user, &[]);
    let page = served.get(&saved("/page", &site.url("/lively")));
    assert!(page.text("h1").starts_with("Heron <img src="));
    assert!(page.text(".text").contains("Written out: <img src="));
    assert!(page.text(".shares").contains("birds"));
    assert_eq!(
        page.texts("main :is(img, script, iframe, link, [style], [onerror])"),
        [""; 0]
    );

    let source = served.click(&page, "View the source");
    assert_eq!(source.body, super::lively_page(&site.url("")));
    assert_eq!(
        source.header("content-type"),
        Some("text/plain; charset=UTF-8")
    );
    assert!(
        source
            .header("content-security-policy")
            .unwrap()
            .ends_with("sandbox")
    );

    user.segments()
        .iter()
        .for_each(|path| fs::remove_file(path).unwrap());
    let from_index = served.get(&saved("/page", &site.url("/lively")));
    assert!(from_index.text(".text").contains("Written out: <img src="));
    assert_eq!(served.click(&page, "View the source").status, 404);
}

#[test]
fn marks_notes_seeds_and_blocks_are_those_of_the_commands() {
    let (user, site) = harvest();
    let (served, url) = (Served::start(&user, &[]), site.url("/birds/3"));
    let page = served.get(&saved("/page", &url));
    served.submit(&page.form("[name=mark]"), &[("mark", "irrelevant")]);
    served.submit(
        &page.form("textarea"),
        &[("text", " </textarea> 好\r\nTwo ")],
    );
    let rows = user.rows(&["list", "pile", "--all"]);
    let row = rows.iter().find(|row| row["url"] == url).unwrap();
    assert_eq!(
        (&row["mark"], &row["note"]),
        (&"irrelevant".into(), &"</textarea> 好\nTwo".into())
    );

    user.run(&["mark", "pile", "http://a.test/unseen", "relevant"]);
    served.post("/seed", &[("url", "b.test/feed")]);
    served.post("/block", &[("site", "https://c.test/any")]);
    let all = served.get("/marks");
    assert_eq!(
        all.texts(".entries .title"),
        ["http://a.test/unseen", "bird 3"]
    );
    assert_eq!(all.texts("[aria-pressed=true]"), ["On topic", "Off topic"]);
    assert_eq!(all.texts("aside bdi"), ["http://b.test/feed", "c.test"]);
    served.submit(&all.form("[name=site][type=hidden]"), &[("undo", "1")]);
    assert_eq!(
        served.get("/marks").texts("aside bdi"),
        ["http://b.test/feed"]
    );
}

#[test]
fn an_accepted_suggestion_joins_the_topic() {
    let site = Server::start(|request| {
        let text = format!(
            "Each tern has a colony. The colony of {} is loud. A colony nests on shingle.",
            request.path
        );
        Response::html(format!("<html lang=en><title>Terns</title><p>{text}"))
    });
    let user = User::new();
    user.crawl_all(
        &site.url("/a"),
        &["--seed", &site.url("/b-and-more"), "--term", "tern"],
    );
    let served = Served::start(&user, &[]);
    let page = served.get("/suggestions");
    served.submit(
        &page.form("[name=term][value=colony]"),
        &[("verdict", "accept")],
    );
    let decided = user.rows(&["ontology", "suggest", "pile", "--decided"]);
    assert_eq!(
        (&decided[0]["name"], &decided[0]["decision"]),
        (&"colony".into(), &"accepted".into())
    );
    let page = served.get("/suggestions");
    assert!(!page.texts(".entries .title").contains(&"colony".to_owned()));
    assert_eq!(page.texts("aside bdi"), ["colony"]);
    user.crawl(&[]);
    assert!(
        user.run(&["ontology", "export", "pile", "--format", "terms"])
            .contains("colony")
    );
}

#[test]
fn a_cluster_is_browsed_and_named() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let page = served.get("/clusters?k=2");
    let engines = served.click(&page, "All 12 pages →");
    assert!(
        engines
            .texts(".entries .title")
            .iter()
            .all(|title| title.starts_with("engine"))
    );
    let named = served.submit(&engines.form("[name=name]"), &[("name", "<Motors> 发动机")]);
    assert_eq!(named.text("h1"), "<Motors> 发动机");
    assert!(
        user.run(&["cluster", "pile", "--k", "2"])
            .contains("<Motors> 发动机")
    );
    assert_eq!(served.get("/clusters?k=0").status, 400);
}

#[test]
fn communities_follow_the_links() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let page = served.get("/communities");
    let cards = page.texts(".card .titles");
    assert!(
        cards.len() >= 2
            && cards
                .iter()
                .all(|card| card.contains("bird") != card.contains("engine")),
        "{cards:?}"
    );
    let first = served.click(&page, &page.texts(".card h2")[0]);
    assert_eq!(first.texts(".entries .title")[..4].concat(), cards[0]);
}

#[test]
fn a_search_gives_what_the_command_gives() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let search = |query: &str| served.get(&format!("/search?{}", encoded(&[("q", query)])));
    let rows = user.rows(&["search", "pile", "pistons", "--limit", "25"]);
    let titles: Vec<_> = rows
        .iter()
        .map(|row| row["title"].as_str().unwrap())
        .collect();
    let found = search("pistons");
    assert_eq!(
        (found.texts(".entries .title"), titles.len()),
        (titles.iter().map(|it| it.to_string()).collect(), 12)
    );
    assert!(found.texts("mark").iter().all(|word| word == "piston"));
    assert!(search("fowl").text(".lead").contains("Also sought: birds"));

    let lively = search("\"written out\" OR \"><img>");
    assert!(lively.text(".detail").contains("<img src="));
    assert_eq!(lively.texts("main img"), [""; 0]);
    let senseless = search(&"a ".repeat(3000));
    assert!(senseless.status == 400 && senseless.text("[role=alert]").contains("longer than"));
    assert_eq!(
        served.get("/search?q=piston&page=9").texts(".entries li"),
        [""; 0]
    );
}

#[test]
fn the_directory_leads_down_to_pages() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let top = served.get("/directory");
    assert_eq!(top.texts(".directory .count"), ["13", "13"]);
    let heron = served.click(&served.click(&top, "birds"), "heron");
    assert_eq!(heron.texts("main nav a"), ["Directory", "birds"]);
    assert!(
        !heron.texts("mark").is_empty()
            && heron
                .texts("mark")
                .iter()
                .all(|word| word.eq_ignore_ascii_case("heron"))
    );
    assert_eq!(served.get("/directory?concept=teapot").status, 404);
}

#[test]
fn records_are_filtered_sorted_and_grouped() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let sorted = served.get("/records?where=year%3E2020;title~1&sort=-title");
    assert_eq!(sorted.texts("tbody a"), ["Bird 11", "Bird 1"]);
    assert_eq!(served.click(&sorted, "Bird 1").text("h1"), "bird 1");
    assert_eq!(
        served.get("/records?group=year").texts("td"),
        ["2020", "6", "2021", "6"]
    );
    assert_eq!(served.get("/records?where=colour=red").status, 400);
}

#[test]
fn only_an_examples_related_pages_can_be_embedded() {
    let (user, site) = harvest();
    let (example, other) = (site.url("/birds/1"), site.url("/birds/2"));
    user.crawl(&["--example", &example]);
    let served = Served::start(&user, &["--name", "pile.test", "--public"]);
    let embedded =
        |paper: &str| served.get(&format!("/related.json?{}", encoded(&[("to", paper)])));
    let answer = embedded(&example);
    assert_eq!(answer.header("access-control-allow-origin"), Some("*"));
    assert!(answer.body.contains("/birds/") && !answer.body.contains("/engines/"));
    assert_eq!(
        [&other, "serve.token"].map(|paper| embedded(paper).status),
        [404; 2]
    );

    let own = Served::start(&user, &[]);
    assert_eq!(own.get("/related?to=serve.token").status, 404);
    let related = own.click(&own.get(&saved("/page", &other)), "All related pages →");
    assert!(related.text(".entries .title").starts_with("bird"));
}
