//! `haypile search`, `directory` and `related`.

use std::fs;

use serde_json::{Value, json};

use crate::server::{Response, Server};
use crate::texts::{BAKING, BIRDS, ENGINES, links, prose};
use crate::user::User;

/// Serves pages by name, and at `/` a menu of them.
pub fn site(ip: &str, pages: Vec<(&'static str, String)>) -> Server {
    Server::start_on(ip, move |request| {
        let page = pages.iter().find(|(name, _)| request.path[1..] == **name);
        match page {
            Some((_, markup)) => Response::html(markup.clone()),
            None if request.path == "/" => Response::html(format!(
                "<nav>{}</nav>",
                links(pages.iter().map(|(name, _)| name))
            )),
            None => Response::status(404),
        }
    })
}

fn page(language: &str, title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html><html lang=\"{language}\"><title>{title}</title><nav>Menu</nav><main><p>{body}</main>"
    )
}

const TOPIC: &str = "@language en\nbird\n  seabird | sea fowl\n    tern | sea swallow | 燕鸥@zh\n    puffin\n  raptor\n    falcon\nengine\n";

fn library() -> (User, Server) {
    let filler = prose(BAKING, 1, 60);
    let pages = vec![
        (
            "terns",
            page(
                "en",
                "Terns",
                "The arctic tern migrates over the sea ice. Terns nested here.<h2>Diet</h2><p>Sand eels.",
            ),
        ),
        (
            "swallow",
            page(
                "en",
                "Old names",
                "Sailors watched the sea swallows as the ice broke.",
            ),
        ),
        (
            "puffin",
            page(
                "en",
                "Puffins",
                &format!("A puffin met a tern in the cold war. {filler}"),
            ),
        ),
        (
            "falcon",
            page(
                "en",
                "Falcons",
                "The falcon hunts in the cold, by the sea.<p>Ice is no obstacle. To be or not to be.",
            ),
        ),
        (
            "corn",
            page(
                "en",
                "Corn &lt;b&gt;",
                "Corn is a grain, and its migration was slow.",
            ),
        ),
        (
            "voegel",
            page(
                "de",
                "Vögel",
                "Der Corner war kalt, und die Zugvögel sind nicht da.",
            ),
        ),
        (
            "jian",
            page("zh", "图书馆", "国家图书馆收藏了很多古籍。燕鸥是一种海鸟。"),
        ),
        (
            "fan",
            page("", "檔案", "這些古籍的歷史很長，圖書和檔案都在館裡。"),
        ),
        (
            "aves",
            page("es", "Aves", "La información sobre las aves es de todos."),
        ),
    ];
    let (user, site) = (User::new(), site("127.0.0.1", pages));
    user.write("topic.txt", TOPIC);
    user.crawl_all(&site.url("/"), &["--ontology", "topic.txt"]);
    (user, site)
}

/// The last parts of the rows' URLs.
pub fn names(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|row| row["url"].as_str().unwrap().rsplit('/').next().unwrap())
        .collect()
}

/// What a query finds, in alphabetical order.
pub fn found(user: &User, query: &str) -> String {
    let rows = user.rows(&["search", "pile", query]);
    let mut names = names(&rows);
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn words_phrases_and_operators_find_what_they_say() {
    let (user, site) = library();
    for (query, pages) in [
        ("NESTING", "terns"),
        ("menu", ""),
        ("sea ice", "falcon swallow terns"),
        ("\"sea ice\"", "terns"),
        ("sea-ice", "terns"),
        ("what is the diet of a tern's", "terns"),
        ("to be or not to be", "falcon"),
        ("cold war", "puffin"),
        ("corner", "voegel"),
        ("zugvogel", "voegel"),
        ("Zugvoegel", "voegel"),
        ("\"die Zugvoegel\"", "voegel"),
        ("informacion", "aves"),
        ("migrati*", "corn terns"),
        ("tern", "jian puffin swallow terns"),
        ("\"tern\"", "puffin terns"),
        ("sea swallow", "jian puffin swallow terns"),
        ("古籍", "fan jian"),
        ("圖書館", "jian"),
        ("馆", "fan jian"),
        ("历史的古籍", "fan"),
        ("\"古籍的历史\"", "fan"),
        ("燕鷗", "jian puffin swallow terns"),
        ("ice AND (falcon OR eels)", "falcon terns"),
        ("ice -tern", "falcon"),
        ("title:(tern OR corn) NOT heading:diet", "corn"),
        ("lang:zh OR lang:de", "fan jian voegel"),
        ("url:FAL OR concept:seabird cold", "falcon puffin"),
        ("NOT lang:en type:html url:a", "aves fan jian"),
        (&format!("grain site:{}", site.url("/any")), "corn"),
        ("grain site:other.test", ""),
        ("grain zeppelin", "corn"),
        ("grain \"zeppelin\"", ""),
        ("help", ""),
        ("grain* NEAR(\"'; DROP TABLE documents; -- ^{x}", ""),
    ] {
        assert_eq!(found(&user, query), pages, "{query}");
    }
    for (query, cause) in [
        ("???", "no letters"),
        ("tern AND", "missing"),
        ("concept:ternn", "nearest is \"tern\""),
        ("lang:klingon", "no language"),
        ("year:recent", "is a number"),
    ] {
        let message = user.fail(&["search", "pile", query]);
        assert!(message.contains(cause), "{query}: {message}");
    }
}

#[test]
fn titles_typed_words_and_phrases_rank_first_and_are_highlighted() {
    let (user, _site) = library();
    let rows = user.rows(&["search", "pile", "tern"]);
    assert_eq!(names(&rows)[0], "terns");
    assert!(
        rows[0]["extract"]
            .as_str()
            .unwrap()
            .starts_with("The arctic tern migrates")
    );
    assert_eq!(rows[0]["highlights"], json!([[11, 15], [43, 48]]));
    assert_eq!(
        names(&user.rows(&["search", "pile", "sea", "ice", "--limit", "1"])),
        ["terns"]
    );
    assert_eq!(
        user.rows(&["search", "pile", "tern", "--skip", "3"]),
        rows[3..]
    );
    assert_eq!(
        user.rows(&["search", "pile", "海鳥"])[0]["highlights"],
        json!([[18, 20]])
    );
}

#[test]
fn duplicates_fold_and_what_the_user_turned_down_is_not_offered() {
    let text = page("en", "Herons", &prose(BIRDS, 1, 300));
    let first = site(
        "127.0.0.1",
        vec![
            ("original", text.clone()),
            ("other", page("en", "A heron", "Grey.")),
        ],
    );
    let (user, second) = (User::new(), site("127.0.0.2", vec![("copy", text)]));
    user.crawl_all(&first.url("/"), &[]);
    assert_eq!(found(&user, "heron"), "original other");
    user.crawl_all(&second.url("/"), &[]);
    assert_eq!(found(&user, "heron"), "copy original other");
    let shown = user.run(&["search", "pile", "heron"]);
    assert!(
        shown.contains("/original (and 1 duplicate)") && !shown.contains("/copy"),
        "{shown}"
    );

    user.run(&["block", "pile", "127.0.0.1"]);
    assert_eq!(found(&user, "heron"), "copy");
    user.run(&["block", "pile", "127.0.0.1", "--undo"]);
    user.run(&["mark", "pile", &first.url("/original"), "irrelevant"]);
    assert_eq!(found(&user, "heron"), "other");
}

#[test]
fn the_directory_counts_each_page_once_and_follows_the_ontology() {
    let (user, _site) = library();
    let listed = |options: &[&str]| {
        let rows = user.rows(&[&["directory", "pile"], options].concat());
        let entry = |row: &Value| format!("{} {}", row["concept"].as_str().unwrap(), row["pages"]);
        rows.iter().map(entry).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(listed(&[]), "bird 5");
    assert_eq!(
        listed(&["--depth", "3", "--empty"]),
        "bird 5, seabird 4, tern 4, puffin 1, raptor 1, falcon 1, engine 0"
    );
    assert_eq!(listed(&["Sea", "Fowls"]), "tern 4, puffin 1");
    assert_eq!(
        names(&user.rows(&["directory", "pile", "raptor", "--pages"])),
        ["falcon"]
    );
    assert!(
        user.run(&["directory", "pile", "tern"])
            .starts_with("bird > seabird > tern\n")
    );

    user.write("topic.txt", "@language en\nfood\n  grain | maize\n  eel\n");
    user.crawl(&["--ontology", "topic.txt", "--max-pages", "0"]);
    assert_eq!(listed(&["--depth", "2"]), "food 2, eel 1, grain 1");
    assert_eq!(found(&user, "maize"), "corn");
}

#[test]
fn each_example_gets_its_related_pages_as_json_and_html() {
    let on = |subject, number| page("en", "A &lt;script&gt;", &prose(subject, number, 200));
    let pages = vec![
        ("bird1", on(BIRDS, 1)),
        ("bird2", on(BIRDS, 2)),
        ("engine", on(ENGINES, 3)),
        ("bread", on(BAKING, 4)),
    ];
    let (user, site) = (User::new(), site("127.0.0.1", pages));
    user.write(
        "my engines.txt",
        format!("On engines\n\n{}", prose(ENGINES, 9, 300)),
    );
    user.crawl_all(
        &site.url("/"),
        &[
            "--example",
            &site.url("/bird1"),
            "--example",
            "my engines.txt",
        ],
    );

    let rows = user.rows(&["related", "pile"]);
    let pages: Vec<_> = rows
        .iter()
        .map(|row| names(row["pages"].as_array().unwrap()))
        .collect();
    assert_eq!(pages, [["bird2"], ["engine"]]);
    let html = user.run(&["related", "pile", "my engines.txt", "--format", "html"]);
    let link = format!("<a href=\"{}\"", site.url("/engine"));
    assert!(
        html.contains(&link) && html.contains("&lt;script&gt;") && !html.contains("<script"),
        "{html}"
    );
    let written = user.run(&["related", "pile", "--output", "public"]);
    let path = written.lines().last().unwrap().split(' ').next().unwrap();
    assert_eq!(fs::read_to_string(user.path(path)).unwrap(), html);
    let json = fs::read_to_string(user.path(path).with_extension("json")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), rows[1]);
    assert!(
        user.fail(&["related", "pile", "other.pdf"])
            .contains("neither an example")
    );
}

#[test]
fn several_searches_can_build_the_index_at_once() {
    let (user, _site) = library();
    let searches: Vec<_> = (0..4)
        .map(|_| user.start(&["search", "pile", "grain", "--format", "jsonl"]))
        .collect();
    for search in searches {
        let output = search.finish();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).lines().count(),
            1,
            "{output:?}"
        );
    }
}

#[test]
fn a_pile_that_has_no_room_for_an_index_is_indexed_in_the_cache_or_in_passing() {
    let (user, _site) = library();
    // Permissions would not stop root.
    user.write("pile/index", "not a folder");
    for cache in ["cache", "topic.txt"] {
        let mut search = user.command(&["search", "pile", "grain"]);
        let output = search
            .env("XDG_CACHE_HOME", user.path(cache))
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("/corn"),
            "{output:?}"
        );
    }
    assert_eq!(fs::read_dir(user.path("cache/haypile")).unwrap().count(), 1);
}

#[test]
fn a_long_page_with_a_word_in_its_title_beats_a_short_mention() {
    let long = format!("{} firewall and its rules", prose(ENGINES, 1, 3000));
    let pages = vec![
        ("long", page("en", "The firewall", &long)),
        ("short", page("en", "Other", "Rules of a firewall.")),
    ];
    let (user, site) = (User::new(), site("127.0.0.1", pages));
    user.crawl_all(&site.url("/"), &[]);
    assert_eq!(
        names(&user.rows(&["search", "pile", "firewall"])),
        ["long", "short"]
    );
}
