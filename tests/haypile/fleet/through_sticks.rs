//! Boards with no network between them.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::{Web, crawl, mentions, shard, stored};
use crate::server::{Response, Server};
use crate::texts::{BIRDS, article, links, number_in};
use crate::user::{User, wait_until};
use crate::watched::{Site, check, page};

const FLOOD_LINKS: u64 = 8000;
const BOARDS: [(&str, &str); 3] = [("a", "1/3"), ("b", "2/3"), ("c", "3/3")];

fn user_with_stick() -> User {
    let user = User::new();
    fs::create_dir(user.path("stick")).unwrap();
    user
}

fn start(user: &User, boards: &[(&str, &str)], options: &[&str]) {
    for (pile, shard) in boards {
        user.run(&crawl(pile, shard, options));
        user.run(&["sync", pile, "stick"]);
    }
}

/// Takes the stick to each board in turn. Says whether any was given a link.
fn round(user: &User, boards: &[(&str, &str)]) -> bool {
    let visit = |(pile, _): &&(&str, &str)| {
        let said = user.run(&["sync", pile, "stick"]);
        let said = said + &user.run(&["crawl", pile]);
        user.run(&["sync", pile, "stick"]);
        !said.contains("took 0 links") || said.contains("Waiting for the other boards")
    };
    boards.iter().filter(visit).count() > 0
}

fn go_round(user: &User, boards: &[(&str, &str)]) {
    assert!((0..20).any(|_| !round(user, boards)), "the links never end");
}

/// A server on a host of this shard's.
fn server_of(
    name: &str,
    handler: impl Fn(&crate::server::Request) -> Response + Send + Sync + 'static,
) -> Server {
    Server::start_on(&host_of(name), handler)
}

fn host_of(name: &str) -> String {
    let mut hosts = (1..).map(|number| format!("127.0.3.{number}"));
    let host = hosts.find(|host| shard(name).owns(&format!("http://{host}/")));
    host.unwrap()
}

/// A page of more links to a server than an outbox of 1 MiB holds.
fn flood_to(server: &Server) -> String {
    let (root, mut random) = (server.url("/flood/"), fastrand::Rng::with_seed(1));
    let name = |_| (0..200).map(|_| random.alphanumeric()).collect::<String>();
    links(
        (0..FLOOD_LINKS)
            .map(name)
            .map(|name| format!("{root}{name}")),
    )
}

#[test]
fn boards_share_one_topic_fetch_each_page_once_and_merge_into_one_pile() {
    let (user, web) = (user_with_stick(), Web::new(60));
    // The first example redirects to another board's host.
    let owner = |url: &str| shard("1/3").owner(url);
    let mut redirects = web.servers.iter().map(|server| server.url("/to/0"));
    let moved = redirects
        .find(|url| owner(url) != owner(&web.url(0)))
        .unwrap();
    let examples = [moved, web.url(1), web.url(2)];
    for (at, board) in BOARDS.into_iter().enumerate() {
        let options = (0..3).flat_map(|step| ["--example", &examples[(at + step) % 3]]);
        start(&user, &[board], &options.collect::<Vec<_>>());
    }
    go_round(&user, &BOARDS);

    web.assert_fetched_once();
    let topic = |pile| fs::read(user.path(&format!("{pile}/topic.ontology"))).unwrap();
    for (pile, name) in BOARDS {
        let pages = stored(&user, pile);
        assert!(!pages.is_empty() && pages.iter().all(|url| shard(name).owns(url)));
        user.run(&["mark", pile, pages.last().unwrap(), "relevant"]);
        user.run(&["crawl", pile]);
        user.run(&["sync", pile, "stick"]);
        user.run(&["verify", pile]);
        assert!(topic(pile) == topic("a"));
    }
    go_round(&user, &BOARDS);
    round(&user, &BOARDS);
    let fleet = &user.rows(&["status", "a"])[0]["fleet"];
    assert_eq!(
        (&fleet["shard"], &fleet["stored"]),
        (&json!("1/3"), &json!(60))
    );
    assert_eq!(fleet["boards"][2]["outbox"], 0);
    assert!(user.run(&["status", "a"]).contains("as of the last sticks"));

    web.assert_merges_whole(&user, &["stick"]);
    let rows = user.rows(&["list", "whole"]);
    assert_eq!(
        rows.iter().filter(|row| row["mark"] == "relevant").count(),
        3
    );
    assert!(user.rows(&["status", "whole"])[0].get("fleet").is_none());
    user.run(&["crawl", "whole"]);
    web.assert_fetched_once();
}

#[test]
fn a_merged_harvest_is_searched_clustered_reported_and_checked() {
    let (user, web) = (user_with_stick(), Web::new(24));
    start(&user, &BOARDS, &["--example", &web.url(0)]);
    go_round(&user, &BOARDS);
    web.assert_merges_whole(&user, &["stick"]);

    let found = user.rows(&["search", "whole", "bird", "--limit", "100"]);
    let found = found.iter().map(|row| row["url"].as_str().unwrap().into());
    assert_eq!(BTreeSet::from_iter(found), stored(&user, "whole"));
    assert!(user.run(&["cluster", "whole"]).contains("24 pages"));
    user.run(&["report", "whole"]);
    let report = fs::read_to_string(user.path("whole/report.html")).unwrap();
    for (pile, _) in BOARDS {
        assert!(stored(&user, pile).iter().any(|url| report.contains(url)));
    }
    let said = user.run(&["links", "check", "whole"]);
    assert!(said.contains("no events. Links: 24 alive."), "{said}");
    assert!(web.requests().values().all(|&count| count == 2));
}

#[test]
fn a_check_of_links_leaves_other_boards_hosts_to_them() {
    let user = user_with_stick();
    let [near, far] = ["1/2", "2/2"].map(|name| Site::on(&host_of(name)));
    let sitemap = |urls: String| {
        near.answer("/map.xml", move |_| {
            Response::ok("text/xml", format!("<urlset>{urls}</urlset>"))
        });
    };
    let entry = |url: String| format!("<url><loc>{url}</loc></url>");
    for (number, path) in (1..).zip(["/old", "/named", "/moved", "/listed", "/linked"]) {
        far.put(path, page(number));
    }
    near.put("/moving", page(6));
    near.put("/growing", page(7));
    sitemap(entry(near.url("/moving")) + &entry(near.url("/growing")));
    // Both boards start from one pile, so each holds pages of the other's.
    user.crawl_all(&near.url("/map.xml"), &["--seed", &far.url("/old")]);
    user.run(&["merge", "second", "pile"]);
    let boards = [("pile", "1/2"), ("second", "2/2")];
    start(&user, &boards, &[]);
    let asked = far.server.paths();
    assert!(check(&user, &[]).contains("Links: 2 alive."));

    near.redirect("/moving", 301, far.url("/moved"));
    near.redirect("/via", 302, far.url("/named"));
    near.put("/growing", page(7) + &links([far.url("/linked")]));
    let refresh = format!(
        "<meta http-equiv=refresh content='0;url={}'>",
        far.url("/named")
    );
    near.put("/refresh", refresh);
    sitemap(entry(far.url("/listed")));
    let named = [far.url("/named"), near.url("/via"), near.url("/refresh")];
    user.write("named.txt", named.join("\n"));
    check(&user, &["--urls", "named.txt"]);
    assert_eq!(far.server.paths(), asked);
    assert!(
        near.events(&user)
            .contains(&format!("move /moving {}", far.url("/moved")))
    );
    let listed = user.run(&["links", "list", "pile", "--format", "jsonl"]);
    assert!(listed.contains("left to board 2"), "{listed}");

    user.run(&["sync", "pile", "stick"]);
    go_round(&user, &boards);
    let pages = stored(&user, "second");
    for path in ["/moved", "/listed", "/linked"] {
        let fate = user.run(&["explain", "second", &far.url(path)]);
        assert!(pages.contains(&far.url(path)), "{fate}");
    }
}

#[test]
fn sitemaps_moved_seeds_and_duplicates_cross_shards() {
    let user = user_with_stick();
    let twin = || Response::html(article(BIRDS, 7, ""));
    let far = server_of("2/2", move |request| match request.path.as_str() {
        "/new/" => Response::html(article(BIRDS, 1, &links(["/new/twin", "/elsewhere"]))),
        "/new/twin" => twin(),
        "/maps/listed" => Response::html(article(BIRDS, 2, "")),
        _ => Response::status(404),
    });
    let (moved, listed) = (far.url("/new/"), far.url("/maps/listed"));
    let near = server_of("1/2", move |request| match request.path.as_str() {
        "/old/" => Response::redirect(301, &moved),
        "/twin" => twin(),
        "/map.xml" => Response::ok(
            "text/xml",
            format!("<urlset><url><loc>{listed}</loc></url></urlset>"),
        ),
        _ => Response::status(404),
    });
    let boards = [("a", "1/2"), ("b", "2/2")];
    let seeds = ["/old/", "/map.xml", "/twin"].map(|path| near.url(path));
    let gone = far.url("/maps/");
    let seeds = seeds.iter().chain([&gone]).flat_map(|url| ["--seed", url]);
    let options: Vec<_> = seeds
        .chain(["--keep", "all", "--scope", "folder"])
        .collect();
    start(&user, &boards, &options);
    go_round(&user, &boards);

    let mut paths = far.paths();
    paths.retain(|path| path != "/robots.txt");
    paths.sort();
    assert_eq!(paths, ["/maps/", "/maps/listed", "/new/", "/new/twin"]);
    let said = user.run(&["merge", "whole", "stick"]);
    assert!(
        said.contains("4 stored pages from 2 sites; 1 duplicate"),
        "{said}"
    );
}

#[test]
fn merge_delivers_links_too_and_a_second_one_changes_nothing() {
    let (user, web) = (user_with_stick(), Web::new(30));
    start(&user, &BOARDS, &["--term", "bird", "--seed", &web.url(0)]);
    for _ in 0..4 {
        for (pile, _) in BOARDS {
            let others = BOARDS.iter().map(|it| it.0).filter(|&it| it != pile);
            let words: Vec<_> = ["merge", pile].into_iter().chain(others).collect();
            user.run(&words);
            assert!(!user.run(&words).contains("Delivered"));
            user.run(&["crawl", pile]);
        }
    }
    web.assert_fetched_once();
}

#[test]
fn another_topic_or_count_is_refused() {
    let (user, web) = (user_with_stick(), Web::new(10));
    let seed = web.url(0);
    let own = format!("{}/2", shard("1/2").owner(&seed));
    let other = format!("{}/2", 3 - shard("1/2").owner(&seed));
    start(&user, &[("a", &own)], &["--term", "bird", "--seed", &seed]);
    for (pile, name, term, complaint) in [
        (
            "b",
            "3/3",
            "bird",
            "it has 2 shards, but this board is shard 3/3",
        ),
        ("c", &other, "bread", "it has another topic"),
    ] {
        user.run(&crawl(pile, name, &["--term", term, "--seed", &seed]));
        assert!(user.fail(&["sync", pile, "stick"]).contains(complaint));
        assert!(user.fail(&["merge", pile, "a"]).contains(complaint));
        assert!(!user.path(&format!("{pile}/inbox")).exists());
    }
    assert!(
        user.fail(&["crawl", "a", "--shard", "1/5"])
            .contains("haypile merge")
    );
    user.run(&["crawl", "a"]);
    // A pile that has fetched nothing can still mend a slip.
    user.run(&["crawl", "c", "--shard", "1/5", "--max-pages", "0"]);
    assert!(user.fail(&crawl("d", "4/3", &[])).contains("from 1 to K"));
}

#[test]
fn a_dead_board_is_taken_over_from_its_last_sync() {
    let (user, web) = (user_with_stick(), Web::new(120));
    start(&user, &BOARDS, &["--example", &web.url(0)]);
    round(&user, &BOARDS);
    user.run(&["merge", "spare", "stick"]);
    let (saved, asked) = (stored(&user, "b"), web.requests().len());
    // What it does from here on is lost, though the others have its receipts.
    round(&user, &BOARDS);
    round(&user, &BOARDS);
    assert!(stored(&user, "b").len() > saved.len() && asked < 120);
    for entry in fs::read_dir(user.path("stick/haypile-harvest")).unwrap() {
        let entry = entry.unwrap();
        if entry.file_name().to_string_lossy().starts_with("b-") {
            fs::remove_dir_all(entry.path()).unwrap();
        }
    }
    start(&user, &[("spare", "2/3")], &[]);
    go_round(&user, &[BOARDS[0], ("spare", "2/3"), BOARDS[2]]);

    web.assert_merges_whole(&user, &["stick"]);
    let mut repeated = web.requests().into_iter().filter(|&(_, count)| count > 1);
    assert!(
        repeated
            .all(|(page, _)| shard("2/3").owns(&web.url(page)) && !saved.contains(&web.url(page)))
    );
}

#[test]
fn a_successor_gets_the_links_that_an_outbox_has_long_dropped() {
    let user = user_with_stick();
    let far = server_of("2/2", |_| Response::html(article(BIRDS, 1, "")));
    let (wanted, flood) = (far.url("/wanted"), flood_to(&far));
    let near = server_of("1/2", move |request| match request.path.as_str() {
        "/" => Response::html(links([wanted.as_str(), "/flood"])),
        "/flood" => Response::html(flood.as_str()),
        _ => Response::status(404),
    });
    fs::create_dir(user.path("a")).unwrap();
    user.write("a/haypile.toml", "outbox_mb = 1\n");
    let (boards, seed) = ([("a", "1/2"), ("b", "2/2")], near.url("/"));
    let options = ["--keep", "all", "--seed", &seed, "--max-pages", "1"];
    start(&user, &boards, &options);
    round(&user, &boards[1..]);
    round(&user, &boards[..1]);
    assert_eq!(stored(&user, "b").len(), 1);

    // The second board dies, and its successor has none of its work.
    fs::remove_dir_all(user.path("stick/haypile-harvest")).unwrap();
    let boards = [("a", "1/2"), ("spare", "2/2")];
    start(
        &user,
        &boards[1..],
        &[&options[..], &["--exclude", "/flood"]].concat(),
    );
    round(&user, &boards);
    assert_eq!(stored(&user, "spare"), stored(&user, "b"));
    user.run(&["sync", "spare", "stick"]);
    let rival = user.start(&["sync", "b", "stick"]).finish();
    assert!(String::from_utf8_lossy(&rival.stderr).contains("is shard 2/2 too"));
}

#[test]
fn one_board_grows_into_two_and_then_three_through_merges() {
    let (user, web) = (user_with_stick(), Web::new(120));
    user.crawl(&["--example", &web.url(0), "--max-pages", "10"]);
    user.run(&["merge", "second", "pile"]);
    start(
        &user,
        &[("pile", "1/2"), ("second", "2/2")],
        &["--max-pages", "12"],
    );
    assert!((20..120).contains(&web.requests().len()));
    for (pile, _) in BOARDS {
        user.run(&["merge", pile, "stick"]);
    }
    start(&user, &BOARDS, &[]);
    go_round(&user, &BOARDS);
    web.assert_fetched_once();
    web.assert_merges_whole(&user, &["stick"]);
}

#[test]
fn pages_of_search_results_are_divided() {
    let (user, web) = (user_with_stick(), Web::new(40));
    let urls: Vec<_> = (0..40).map(|page| web.url(page)).collect();
    let engine = Server::start(move |request| {
        let mut pairs = request.path.split(['?', '&']);
        let page = pairs
            .find(|pair| pair.starts_with("pageno="))
            .and_then(number_in);
        let hit = |url| json!({"url": url, "title": "Bird", "content": BIRDS});
        let hits = urls
            .chunks(5)
            .nth(page.unwrap_or(1) as usize - 1)
            .unwrap_or_default();
        let hits: Vec<_> = hits.iter().map(hit).collect();
        Response::ok("application/json", json!({ "results": hits }).to_string())
    });
    let address = format!("searxng={}", engine.url("/"));
    let options = [
        "--query",
        "bird",
        "--keep",
        "all",
        "--max-depth",
        "0",
        "--engine",
        &address,
    ];
    start(&user, &BOARDS, &options);
    go_round(&user, &BOARDS);

    let searches = engine.paths();
    let distinct: BTreeSet<_> = searches.iter().collect();
    assert_eq!(distinct.len(), searches.len(), "{searches:?}");
    for page in 1..=3 {
        assert!(
            searches
                .iter()
                .any(|path| path.split('&').any(|it| it == format!("pageno={page}")))
        );
    }
    let requests = web.requests();
    assert!((0..15).all(|page| requests.get(&page) == Some(&1)));
}

#[test]
fn the_outbox_keeps_to_its_size_and_counts_what_it_drops() {
    let user = user_with_stick();
    let far = server_of("2/2", |_| Response::status(404));
    let flood = flood_to(&far);
    let near = server_of("1/2", move |_| Response::html(flood.as_str()));
    fs::create_dir(user.path("a")).unwrap();
    user.write("a/haypile.toml", "outbox_mb = 1\n");
    start(
        &user,
        &[("a", "1/2")],
        &["--keep", "all", "--seed", &near.url("/")],
    );

    assert!(fs::metadata(user.path("a/outbox")).unwrap().len() < 1 << 20);
    let status = &user.rows(&["status", "a"])[0];
    let kept = status["fleet"]["boards"][1]["outbox"].as_u64().unwrap();
    let dropped = status["skipped"]["outbox_full"].as_u64().unwrap();
    assert!(kept > FLOOD_LINKS / 4 && kept + dropped == FLOOD_LINKS);
    assert!(far.paths().is_empty());
    assert!(
        user.run(&["explain", "a", &far.url("/")])
            .contains("belongs to shard 2/2")
    );
}

#[test]
fn damage_to_the_mail_is_found_and_costs_no_page() {
    for file in ["outbox", "fleet", "lessons", "state/backlog"] {
        let (user, web) = (user_with_stick(), Web::new(20));
        start(&user, &BOARDS, &["--example", &web.url(0)]);
        let (pile, _) = BOARDS[usize::from(shard("1/3").owner(&web.url(0))) - 1];
        let mut path = user.path(&format!("{pile}/{file}"));
        if path.is_dir() {
            path = fs::read_dir(path).unwrap().next().unwrap().unwrap().path();
        }
        fs::write(path, "garbled").unwrap();
        // The stick must not have the letters from before.
        fs::remove_dir_all(user.path("stick/haypile-harvest")).unwrap();
        assert!(
            !user.start(&["verify", pile]).finish().status.success(),
            "{file}"
        );
        user.run(&["verify", "--repair", pile]);
        user.run(&["verify", pile]);
        start(&user, &BOARDS, &[]);
        go_round(&user, &BOARDS);
        web.assert_merges_whole(&user, &["stick"]);
    }
}

#[test]
fn a_service_takes_up_the_links_that_a_stick_brings() {
    let (user, web) = (user_with_stick(), Web::new(4));
    let owner = |page| usize::from(shard("1/3").owner(&web.url(page))) - 1;
    let page = (1..4).find(|&page| owner(page) != owner(0)).unwrap();
    let (first, second, seed) = (BOARDS[owner(0)], BOARDS[owner(page)], web.url(0));
    start(&user, &[second, first], &["--keep", "all", "--seed", &seed]);
    let _service = user.start(&["service", second.0]);
    wait_until("the service is there", || {
        user.rows(&["status", second.0])[0]["service"] == true
    });
    user.run(&["sync", second.0, "stick"]);
    wait_until("the link is fetched", || web.requests().contains_key(&page));
}

#[test]
fn a_board_crawls_without_its_server_and_keeps_the_password_to_itself() {
    let (user, web) = (user_with_stick(), Web::new(4));
    let mut hub = Server::start(|_| Response::status(404));
    hub.stop();
    let (seed, address) = (web.url(0), format!("redis://:sesame@{}", hub.address()));
    let own = format!("{}/2", shard("1/2").owner(&seed));
    let options = [
        "--keep",
        "all",
        "--seed",
        &seed,
        "--max-pages",
        "1",
        "--fleet",
        &address,
    ];
    let output = user.start(&crawl("a", &own, &options)).finish();
    let said = String::from_utf8(output.stderr).unwrap() + &user.run(&["status", "a"]);
    assert!(
        output.status.success() && said.contains("links for other boards wait"),
        "{said}"
    );
    user.run(&["sync", "a", "stick"]);
    assert!(!said.contains("sesame") && !mentions(&user.path(""), "sesame"));
    assert_eq!(stored(&user, "a").len(), 1);

    let settings = fs::read_to_string(user.path("a/haypile.toml")).unwrap();
    user.write(
        "a/haypile.toml",
        settings.replace("redis://", "redis://:sesame@") + "[slip",
    );
    for words in [&["sync", "a", "stick"][..], &["crawl", "a"]] {
        let complaint = user.fail(words);
        assert!(complaint.contains("HAYPILE_FLEET") && !complaint.contains("sesame"));
    }
    assert!(!mentions(&user.path("stick"), "sesame"));
}

#[test]
#[ignore = "needs warcio and pywb on the PATH"]
fn archive_tools_take_a_fleets_harvest_and_its_export_points_into_it() {
    let (user, web) = (user_with_stick(), Web::new(12));
    start(&user, &BOARDS, &["--example", &web.url(0)]);
    go_round(&user, &BOARDS);
    user.run(&["merge", "pile", "stick"]);
    let tool = |words: &[&str], files: &[std::path::PathBuf]| {
        let mut command = std::process::Command::new(words[0]);
        let output = command
            .args(&words[1..])
            .args(files)
            .current_dir(user.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    let checked = tool(&["warcio", "check", "-v"], &user.segments());
    assert_eq!(checked.matches("digest pass").count(), 12);
    let index = tool(&["cdx-indexer", "--cdxj", "--sort"], &user.segments());
    assert_eq!(index.lines().count(), 12);
    for row in user.list() {
        let [url, file] = ["url", "warc"].map(|key| row[key].as_str().unwrap());
        let (file, offset) = (format!("pile/{file}"), row["offset"].to_string());
        let page = tool(&["warcio", "extract", "--payload", &file, &offset], &[]);
        assert!(page.contains(&format!("<title>bird {}<", number_in(url).unwrap())));
        let place = [format!("\"{url}\""), format!("\"offset\": \"{offset}\"")];
        assert!(
            index
                .lines()
                .any(|line| place.iter().all(|part| line.contains(part)))
        );
    }
}

#[test]
fn a_server_that_is_no_redis_is_refused() {
    use std::io::Write;

    let (user, web) = (User::new(), Web::new(1));
    for answer in [
        "HTTP/1.1 400 Bad Request\r\n\r\n".to_owned(),
        "*1\r\n".repeat(10_000),
    ] {
        let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let (seed, address) = (web.url(0), format!("redis://{}", hub.local_addr().unwrap()));
        let board = user.start(&crawl(
            "a",
            "1/2",
            &["--keep", "all", "--seed", &seed, "--fleet", &address],
        ));
        let (mut connection, _) = hub.accept().unwrap();
        connection.write_all(answer.as_bytes()).unwrap();
        let output = board.finish();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("not that of a Redis"));
    }
}
