//! `haypile links check` on a pile's own pages: changes, moves, removals, and what the pile keeps.

use std::fs;
use std::sync::{Mutex, mpsc};

use rustix::process::Signal;
use serde_json::json;

use crate::server::Response;
use crate::texts::{BIRDS, article};
use crate::user::{User, wait_until};
use crate::watched::{Site, check, check_later, events, page, prose};

fn listed(site: &Site, user: &User, pile: &str) -> Vec<String> {
    let rows = user.rows(&["list", pile]);
    assert!(
        rows.iter().all(|row| row["duplicate_of"].is_null()),
        "{rows:?}"
    );
    let path = |row: &serde_json::Value| row["url"].as_str().unwrap().replace(&site.url(""), "");
    let mut paths = Vec::from_iter(rows.iter().map(path));
    paths.sort();
    paths
}

/// Edits, redirects, silently moves, removes and adds one page each.
fn change_everything(site: &Site) {
    site.put("/p1", page(1) + "<main><p>Closed in August.</p></main>");
    site.put("/q2", page(2));
    site.remove("/p2");
    site.put("/q3", page(3));
    site.remove("/p3");
    site.remove("/p4");
    site.put("/new", page(77));
    site.list_all();
    site.redirect("/p2", 301, "/q2");
}

const EVERYTHING: [&str; 4] = ["create /new", "move /p2 /q2", "move /p3 /q3", "update /p1"];

#[test]
fn each_change_is_announced_once_and_reaches_the_pile() {
    let (site, user) = Site::crawled(5);
    assert!(check(&user, &["--fail-on-change"]).contains("no events. Links: 6 alive."));
    change_everything(&site);
    let words = ["links", "check", "pile", "--fail-on-change"];
    assert_eq!(user.start(&words).finish().status.code(), Some(3));
    check(&user, &[]);
    assert_eq!(site.events(&user), EVERYTHING);
    assert_eq!(
        site.troubles(&user),
        ["missing /p4", "moved /p2", "moved /p3"]
    );
    assert_eq!(
        listed(&site, &user, "pile"),
        ["/", "/new", "/p1", "/p4", "/p5", "/q2", "/q3"]
    );
    assert!(String::from_utf8_lossy(&user.archived()).contains("Closed in August."));
    let status = user.status();
    assert_eq!(
        [&status["links"]["alive"], &status["state"]],
        [&json!(6), &json!("out_of_links")]
    );
    assert!(
        user.run(&["status", "pile"])
            .contains("6 alive, 2 moved, 1 missing")
    );
    assert_eq!(
        user.rows(&["links", "events", "pile", "--event", "move", "--after", "0"])
            .len(),
        2
    );
    user.run(&["verify", "pile"]);
}

#[test]
fn a_removal_takes_separate_days_keeps_the_copy_and_can_be_undone() {
    let (site, user) = Site::crawled(2);
    site.remove("/p1");
    check(&user, &[]);
    site.answer("/p1", |_| Response::status(503));
    check_later(&user, 1, false);
    assert_eq!(
        (site.events(&user).len(), site.troubles(&user)),
        (0, vec!["missing /p1".into()])
    );
    site.remove("/p1");
    check_later(&user, 2, false);
    assert_eq!(site.events(&user), ["remove /p1"]);
    assert_eq!(listed(&site, &user, "pile"), ["/", "/p2"]);
    let shown = user.run(&["links", "show", "pile", &site.url("/p1")]);
    assert!(
        shown.contains("State: removed") && shown.contains("Last good copy"),
        "{shown}"
    );
    assert!(String::from_utf8_lossy(&user.archived()).contains(&prose(1)));

    site.put("/p1", page(1));
    check_later(&user, 3, false);
    assert_eq!(site.events(&user), ["create /p1", "remove /p1"]);
    assert_eq!(listed(&site, &user, "pile"), ["/", "/p1", "/p2"]);
}

#[test]
fn a_page_that_returns_in_time_or_turns_up_later_is_not_lost() {
    let (site, user) = Site::crawled(2);
    site.remove("/p1");
    site.remove("/p2");
    check(&user, &[]);
    site.put("/p1", page(1));
    check_later(&user, 1, false);
    site.put("/q2", page(2));
    site.list_all();
    check_later(&user, 20, false);
    assert_eq!(site.events(&user), ["move /p2 /q2", "remove /p2"]);
}

#[test]
fn an_unclear_move_waits_for_the_user() {
    let (site, user) = Site::crawled(3);
    for number in [1, 2] {
        site.remove(&format!("/p{number}"));
        for (name, extra) in [("a", 10), ("b", 20)] {
            site.put(
                &format!("/{name}{number}"),
                page(number) + &format!("<main>{}</main>", prose(extra + number)),
            );
        }
    }
    site.list_all();
    check(&user, &[]);
    check_later(&user, 2, false);
    assert_eq!(site.troubles(&user), ["undecided /p1", "undecided /p2"]);
    assert!(
        site.events(&user)
            .iter()
            .all(|event| event.starts_with("create"))
    );
    let second = user.rows(&["links", "list", "pile"])[0]["candidates"][1].clone();

    let [one, two, three] = ["/p1", "/p2", "/p3"].map(|path| site.url(path));
    let decide = ["links", "decide", "pile"];
    assert!(
        user.fail(&[&decide[..], &[&one, "--moved-to", "7"]].concat())
            .contains("no candidate 7")
    );
    assert!(
        user.fail(&[&decide[..], &[&three, "--removed"]].concat())
            .contains("was there")
    );
    user.run(&[&decide[..], &[&one, "--moved-to", "2"]].concat());
    user.run(&[&decide[..], &[&two, "--removed"]].concat());
    check_later(&user, 3, false);
    let last = events(&user).split_off(4);
    let told = Vec::from_iter(
        last.iter()
            .map(|row| json!([row["event"], row["from"], row["to"]])),
    );
    assert_eq!(
        told,
        [json!(["move", one, second]), json!(["remove", two, null])]
    );
}

#[test]
fn a_sitemap_shows_new_pages_but_links_that_wait_for_the_crawl_are_no_news() {
    let (site, user) = (Site::with_pages(6), User::new());
    let sitemap = |paths: &[&str]| {
        let urls = paths
            .iter()
            .map(|path| format!("<url><loc>{}</loc></url>", site.url(path)));
        let text = format!("<urlset>{}</urlset>", String::from_iter(urls));
        site.answer("/map.xml", move |_| {
            Response::ok("application/xml", text.clone())
        });
    };
    site.answer("/robots.txt", |_| {
        Response::text("Sitemap: /map.xml\nUser-agent: *\nDisallow: /private")
    });
    sitemap(&["/p5", "/p6"]);
    user.crawl_all(&site.url("/"), &["--max-pages", "2", "--exclude", "/print"]);
    site.put("/n1", page(11) + "<a href=/n2>More</a> <a href=/p4>Old</a>");
    for path in ["/n2", "/private", "/print"] {
        site.put(path, page(12));
    }
    sitemap(&["/p5", "/p6", "/n1", "/private", "/print"]);
    check(&user, &["--new-pages", "1"]);
    assert_eq!(site.events(&user), ["create /n1"]);
    check(&user, &["--new-pages", "9"]);
    assert_eq!(site.events(&user), ["create /n1", "create /n2"]);
    assert!(
        !site
            .server
            .paths()
            .iter()
            .any(|path| path.starts_with("/pri"))
    );
}

#[test]
fn new_pages_are_scored_and_a_gone_example_still_teaches() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    site.put("/", article(BIRDS, 1, ""));
    site.put("/second", article(BIRDS, 2, ""));
    user.crawl(&[
        "--example",
        &site.url("/"),
        "--example",
        &site.url("/second"),
    ]);
    let threshold = user.status()["threshold"].clone();
    site.put(
        "/",
        article(BIRDS, 1, "<nav><a href=/on>a</a><a href=/off>b</a></nav>"),
    );
    site.put("/on", article(BIRDS, 3, ""));
    site.put("/off", page(5));
    check(&user, &["--confirm-days", "1"]);
    assert_eq!(site.events(&user), ["create /on"]);
    assert!(
        user.list()
            .iter()
            .all(|row| row["score"].as_f64().unwrap() > 0.1)
    );
    site.remove("/second");
    site.remove("/on");
    check(&user, &[]);
    user.crawl(&[]);
    assert_eq!(
        site.events(&user),
        ["create /on", "remove /on", "remove /second"]
    );
    assert_eq!(listed(&site, &user, "pile"), ["/", "/second"]);
    assert_eq!(user.status()["threshold"], threshold);
}

#[test]
fn a_site_that_moves_is_one_event_more_and_its_scope_holds() {
    let (site, user) = (Site::with_pages(3), User::new());
    let other = Site::on("127.0.0.2");
    user.crawl_all(&site.url("/"), &["--host", "127.0.0.1"]);
    for path in ["/", "/p1", "/p2", "/p3"] {
        site.redirect(path, 308, other.url(path));
    }
    check(&user, &[]);
    let sets = user.rows(&["links", "events", "pile", "--level", "dataset"]);
    assert_eq!(
        json!([sets.len(), sets[0]["from"], sets[0]["to"]]),
        json!([1, site.url("/"), other.url("/")])
    );
    assert_eq!((events(&user).len(), other.server.connections()), (5, 0));
}

#[test]
fn a_check_that_is_killed_at_any_request_loses_and_repeats_nothing() {
    for fatal in [1, 3, 6, 7, 8, 9] {
        let (site, user) = Site::crawled(5);
        change_everything(&site);
        let before = site.server.log().len();
        let running = user.start(&["links", "check", "pile", "--delay-ms", "20"]);
        wait_until("the request comes", || {
            site.server.log().len() > before + fatal
        });
        drop(running);
        check(&user, &[]);
        assert_eq!(site.events(&user), EVERYTHING, "killed at request {fatal}");
        assert_eq!(listed(&site, &user, "pile").len(), 7);
        user.run(&["verify", "pile"]);
    }
}

#[test]
fn a_check_in_pieces_asks_for_each_page_once_and_ctrl_c_ends_a_wait() {
    let (site, user) = Site::crawled(5);
    change_everything(&site);
    let before = site.server.log().len();
    let (_hold, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    site.answer("/robots.txt", move |_| {
        Response::status(held.lock().unwrap().recv().map_or(404, |()| 404))
    });
    let running = user.start(&["links", "check", "pile"]);
    wait_until("it asks", || site.server.log().len() > before);
    running.signal(Signal::INT);
    assert!(String::from_utf8_lossy(&running.finish().stdout).starts_with("Stopped"));
    site.remove("/robots.txt");
    while check(&user, &["--max-pages", "2"]).contains("--max-pages") {
        assert_eq!(user.status()["links"]["unfinished"], true);
    }
    assert_eq!(site.events(&user), EVERYTHING);
    assert_eq!(
        site.server.paths()[before..]
            .iter()
            .filter(|path| *path == "/p5")
            .count(),
        1
    );
}

#[test]
fn a_data_budget_and_the_daily_cap_hold() {
    let (site, user) = (Site::with_pages(4), User::new());
    user.crawl_all(
        &site.url("/"),
        &["--daily-cap", "7", "--data-mb-per-day", "1"],
    );
    assert!(check(&user, &[]).contains("2 alive, 3 unknown"));
    user.crawl(&["--daily-cap", "100", "--max-pages", "0"]);
    site.put("/p3", page(3) + &"<!-- padding -->".repeat(100_000));
    assert!(check(&user, &[]).contains("the day's data budget is spent"));
}

#[test]
fn events_health_and_gone_pages_travel_by_stick_into_a_merged_pile() {
    let (site, user) = Site::crawled(5);
    fs::create_dir(user.path("stick")).unwrap();
    let carry = || {
        user.run(&["sync", "pile", "stick"]);
        user.run(&["merge", "all", "stick"]);
    };
    carry();
    change_everything(&site);
    check(&user, &["--confirm-days", "1"]);
    carry();
    carry();
    assert_eq!(user.rows(&["links", "events", "all"]), events(&user));
    assert_eq!(
        listed(&site, &user, "all"),
        ["/", "/new", "/p1", "/p5", "/q2", "/q3"]
    );
    assert_eq!(user.rows(&["links", "list", "all"]).len(), 3);
    user.run(&["links", "check", "all"]);
    assert_eq!(user.rows(&["links", "events", "all"]), events(&user));
    user.run(&["verify", "stick"]);
}

#[test]
fn damage_is_found_and_mended_and_brings_no_false_events() {
    let (site, user) = Site::crawled(5);
    change_everything(&site);
    check(&user, &[]);
    for name in ["events", "link-health", "links/watch.db"] {
        let mut bytes = fs::read(user.path("pile").join(name)).unwrap();
        bytes[..8].fill(0);
        user.write(&format!("pile/{name}"), bytes);
        let found = user.start(&["verify", "pile"]).finish();
        assert!(
            String::from_utf8_lossy(&found.stdout).contains(name),
            "{found:?}"
        );
        user.run(&["verify", "pile", "--repair"]);
    }
    check(&user, &[]);
    assert_eq!(site.events(&user), EVERYTHING);
}

#[test]
fn a_schedule_asks_daily_for_the_missing_and_weekly_for_the_rest() {
    use haypile::storage::{Disk, Folder};
    let (site, user) = Site::crawled(3);
    let folder = Folder::new(Disk::new(user.path("pile")));
    let mut settings = haypile::settings::Settings::load(&folder).unwrap().unwrap();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let next = |settings: &_| haypile::links::watch::next_check(&folder, settings).unwrap();
    let in_days = || (next(&settings).unwrap() - now + 3600) / (24 * 3600);
    assert_eq!(in_days(), 7);
    site.remove("/p1");
    check_later(&user, 7, true);
    assert_eq!(in_days(), 8);
    let before = site.server.log().len();
    assert_eq!(check_later(&user, 8, true).events, [0, 0, 1, 0]);
    assert!(!site.server.paths()[before..].contains(&"/p2".into()));
    assert_eq!(in_days(), 14);
    settings.watch.every_hours = 0;
    assert_eq!(next(&settings), None);
}

#[test]
fn a_service_checks_a_harvest_and_a_pile_that_only_watches() {
    let (site, user) = Site::crawled(5);
    change_everything(&site);
    check(&user, &["--max-pages", "0"]);
    user.run(&[
        "links",
        "check",
        "bare",
        "--url",
        &site.url("/p4"),
        "--max-pages",
        "0",
    ]);
    let service = user.start(&["service", "pile", "bare"]);
    let links = |pile| user.rows(&["status", pile]).remove(0)["links"].clone();
    wait_until("both are checked", || {
        ["pile", "bare"]
            .iter()
            .all(|pile| links(pile)["unfinished"] == false)
    });
    service.signal(Signal::TERM);
    let log = String::from_utf8(service.finish().stderr).unwrap();
    assert!(
        log.contains("2 moved") && !log.contains("Set aside"),
        "{log}"
    );
    assert_eq!(site.events(&user), EVERYTHING);
    assert_eq!(links("bare")["missing"], 1);
}

#[test]
fn an_update_is_noticed_after_the_old_copy_has_left_on_a_stick() {
    for is_checked_before in [true, false] {
        let (site, user) = (Site::with_pages(4), User::new());
        let mut random = fastrand::Rng::with_seed(1);
        let noise = String::from_iter((0..300_000).map(|_| random.alphanumeric()));
        site.put("/p3", format!("{}<!-- {noise} -->", page(3)));
        // An eighth of the budget closes an archive.
        user.crawl_all(&site.url("/"), &["--storage-mb", "1"]);
        if is_checked_before {
            check(&user, &[]);
        }
        let first = user.segments().remove(0);
        fs::create_dir(user.path("stick")).unwrap();
        user.run(&["sync", "pile", "stick", "--free"]);
        assert!(!first.exists());
        site.put("/p1", page(1) + &format!("<main>{}</main>", prose(8)));
        check(&user, &[]);
        assert_eq!(site.events(&user), ["update /p1"]);
    }
}

#[test]
fn a_rewritten_page_is_a_move_only_if_it_has_kept_its_name() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    let text = |kept, own| {
        format!(
            "<main>{} {} {}</main>",
            prose(kept),
            prose(own),
            prose(own + 1)
        )
    };
    site.put("/ink", text(1, 10));
    site.put("/glue", text(2, 20));
    site.list_all();
    site.crawl(&user);
    site.remove("/ink");
    site.remove("/glue");
    site.put("/care/ink", text(1, 30));
    site.put("/care/paste", text(2, 40));
    site.list_all();
    check(&user, &[]);
    assert_eq!(site.troubles(&user), ["undecided /glue", "moved /ink"]);
}

#[test]
fn search_and_repair_see_what_a_check_has_found() {
    let (site, user) = Site::crawled(5);
    let found = |query: &str| {
        let rows = user.rows(&["search", "pile", query]);
        Vec::from_iter(
            rows.iter()
                .map(|row| row["url"].as_str().unwrap().replace(&site.url(""), "")),
        )
    };
    let first_word = |number| prose(number)[..7].to_owned();
    assert_eq!(found(&first_word(4)), ["/p4"]);
    change_everything(&site);
    check(&user, &["--confirm-days", "1"]);
    assert_eq!(
        [
            found("August"),
            found(&first_word(3)),
            found(&first_word(77))
        ],
        [["/p1"], ["/q3"], ["/new"]]
    );
    assert!(found(&first_word(4)).is_empty());

    user.write(
        "links.csv",
        format!("{}\n{}\n", site.url("/p3"), site.url("/p4")),
    );
    user.run(&[
        "links",
        "repair",
        "pile",
        "links.csv",
        "--copies",
        "saved",
        "--apply",
    ]);
    let links = fs::read_to_string(user.path("links.csv")).unwrap();
    let (moved, saved) = links.trim().split_once('\n').unwrap();
    assert_eq!(moved, site.url("/q3"));
    let saved = fs::read_to_string(saved.strip_prefix("file://").unwrap()).unwrap();
    assert!(saved.contains(&prose(4)));
}
