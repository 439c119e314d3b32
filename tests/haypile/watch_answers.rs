//! Answers that mislead link checkers: what is unknown must not pass for changed or gone.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use crate::server::Response;
use crate::user::User;
use crate::watched::{Site, check, check_later, events, page, prose};

#[test]
fn a_short_body_is_asked_for_again_and_an_endless_one_ends_and_neither_is_a_change() {
    let (site, user) = Site::crawled(3);
    let short = || {
        let body = page(1);
        Response::raw(format!(
            "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{}",
            body.len(),
            &body[..300]
        ))
    };
    let tries = AtomicUsize::new(0);
    site.answer("/p1", move |_| {
        if tries.fetch_add(1, SeqCst) == 0 {
            short()
        } else {
            Response::html(page(1))
        }
    });
    site.answer("/p2", move |_| short());
    site.answer("/p3", |_| {
        Response::stream(|wire| {
            wire.write_all(
                b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n",
            )?;
            loop {
                wire.write_all(b"1\r\nx\r\n")?;
                std::thread::sleep(Duration::from_millis(200));
            }
        })
    });
    check(&user, &["--timeout-s", "4"]);
    assert_eq!(site.troubles(&user), ["unknown /p2", "unknown /p3"]);
    assert!(events(&user).is_empty());
}

#[test]
fn an_outage_of_days_is_offline_and_no_link_is_gone() {
    let (mut site, user) = Site::crawled(6);
    site.server.stop();
    assert!(check(&user, &["--confirm-days", "1"]).starts_with("Offline"));
    check_later(&user, 3, false);
    let links = &user.status()["links"];
    assert_eq!(
        json!([links["offline"], links["unknown"]]),
        json!([true, 7])
    );
    let host = haypile::pile::HostKey::of(&site.url("/"));
    let folder = haypile::storage::Folder::new(haypile::storage::Disk::new(user.path("pile")));
    let history = haypile::crawl::Memories::of_host(&folder, host).unwrap();
    assert_eq!(
        history.unwrap().setback,
        None,
        "the crawl's retries are not spent"
    );
    site.server.restart();
    assert_eq!(check_later(&user, 4, false).health.summary(), "7 alive");
    assert!(events(&user).is_empty());
}

#[test]
fn a_304_is_archived_as_a_revisit_that_names_its_original() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    site.answer("/", |request| match request.header("if-none-match") {
        Some("\"e1\"") => Response::status(304),
        _ => Response::html(page(1)).header("ETag", "\"e1\""),
    });
    site.crawl(&user);
    assert!(check(&user, &[]).contains("no events. Links: 1 alive."));
    let archived = String::from_utf8(user.archived()).unwrap();
    let (_, revisit) = archived.split_once("WARC-Type: revisit").unwrap();
    for name in ["WARC-Target-URI", "WARC-Refers-To-Target-URI"] {
        assert!(
            revisit.contains(&format!("{name}: {}\r\n", site.url("/"))),
            "{revisit}"
        );
    }
    assert!(revisit.contains("WARC-Refers-To-Date: ") && revisit.contains("server-not-modified"));
    user.run(&["verify", "pile"]);
}

#[test]
fn an_error_page_that_says_200_is_missing_and_not_moved() {
    let sorry = || format!("<title>Sorry</title><main>{}</main>", prose(99));
    let parked = "<title>Offer</title><main>This domain is for sale. Write to us.</main>";
    let disguises: [&dyn Fn(&Site); 6] = [
        &|site| site.redirect("*", 302, "/"),
        &|site| site.redirect("*", 301, "/"),
        &|site| site.put("*", sorry()),
        &|site| {
            site.put("/sorry.html", sorry());
            site.redirect("*", 301, "/sorry.html");
        },
        &|site| {
            site.put(
                "/p1",
                "<title>Page not found | Library</title><main>Try the search.</main>",
            )
        },
        &|site| site.put("*", parked),
    ];
    for disguise in disguises {
        let (site, user) = (Site::with_pages(2), User::new());
        site.put(
            "/p2",
            format!(
                "<title>What error 404 means</title><main>{}</main>",
                prose(2)
            ),
        );
        site.crawl(&user);
        site.remove("/p1");
        disguise(&site);
        site.put(
            "/p2",
            format!(
                "<title>What error 404 means</title><main>{}</main>",
                prose(22)
            ),
        );
        check(&user, &[]);
        assert_eq!(site.troubles(&user), ["missing /p1"]);
        assert_eq!(site.events(&user), ["update /p2"]);
        assert!(user.listed("title").contains(&"Leaflet 1".into()));
    }
}

#[test]
fn only_get_can_condemn_a_link() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    site.answer("/doc", |request| match request.method.as_str() {
        "GET" => Response::ok("application/zip", vec![0; 100_000]),
        _ => Response::status(404),
    });
    assert!(check(&user, &["--url", &site.url("/doc")]).contains("1 alive"));
    site.answer("/doc", |_| {
        Response::ok("application/zip", vec![0; 100_001])
    });
    check(&user, &[]);
    assert_eq!(site.events(&user), ["update /doc"]);
}

#[test]
fn a_challenge_a_login_a_portal_or_a_refusal_is_unknown_and_is_not_stored() {
    let (site, user) = Site::crawled(8);
    let portal = Site::on("127.0.0.2");
    portal.put("*", page(50));
    let challenge = "<meta name=robots content=\"noindex,nofollow\"><title>Checking your browser</title><script src=/c.js></script>";
    for path in ["/p1", "/p2", "/p3"] {
        site.put(path, challenge);
    }
    site.put(
        "/p4",
        "<title>Log in</title><form><input type=password></form>",
    );
    site.redirect("/p5", 302, portal.url("/welcome"));
    site.answer("/p6", |_| Response::status(403));
    site.answer("/p7", |_| Response::status(500));
    site.answer("/robots.txt", |_| {
        Response::text("User-agent: *\nDisallow: /p8")
    });
    let archived = user.archived();
    assert!(
        check(&user, &["--confirm-days", "1"]).contains("no events. Links: 1 alive, 8 unknown.")
    );
    assert_eq!(user.archived(), archived);
    assert!(!site.server.paths().contains(&"/c.js".into()));
    assert!(user.run(&["links", "list", "pile"]).contains("blocked"));
}

#[test]
fn a_short_pause_is_waited_for_and_a_long_one_outlasts_the_run() {
    let (site, user) = Site::crawled(3);
    let tries = AtomicUsize::new(0);
    site.answer("/p1", move |_| match tries.fetch_add(1, SeqCst) {
        0 => Response::status(429).header("Retry-After", "1"),
        _ => Response::html(page(1)),
    });
    let before = site.server.log().len();
    assert!(check(&user, &[]).contains("Links: 4 alive."));
    let log = site.server.log().split_off(before);
    let at = log
        .iter()
        .position(|request| request.path == "/p1")
        .unwrap();
    assert!(log[at + 1].time - log[at].time >= Duration::from_secs(1));

    site.answer("/p1", |_| {
        Response::status(503).header("Retry-After", "3600")
    });
    check(&user, &[]);
    let asked = site.server.log().len();
    assert!(check(&user, &[]).contains("no events. Links: 4 unknown."));
    assert_eq!(site.server.log().len(), asked);
}

#[test]
fn a_footer_is_no_change_and_a_real_one_is_shown() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    let show = |hour, year| {
        site.put("/", format!("<main>Reading room opens at {hour}.</main><footer>© {year}, visitor {year}8</footer>"))
    };
    show(9, 2030);
    site.crawl(&user);
    show(9, 2031);
    assert!(check(&user, &[]).contains("no events"));
    show(10, 2031);
    check(&user, &[]);
    let shown = user.run(&["links", "show", "pile", &site.url("/")]);
    assert!(
        shown.ends_with("updated\n- Reading room opens at 9.\n+ Reading room opens at 10.\n"),
        "{shown}"
    );
}

#[test]
fn only_a_redirect_for_good_is_a_move() {
    let (site, user) = Site::crawled(4);
    (1..=3).for_each(|number| site.put(&format!("/q{number}"), page(number)));
    site.redirect("/p1", 302, "/q1");
    site.put("/p2", "<meta http-equiv=refresh content='0; url=/q2'>");
    site.redirect("/p3", 301, "/r3");
    site.redirect("/r3", 307, "/q3");
    site.redirect("/p4", 301, "/p4");
    check(&user, &[]);
    check(&user, &[]);
    assert_eq!(site.events(&user), ["move /p2 /q2", "move /p3 /r3"]);
    assert_eq!(
        site.troubles(&user),
        ["moved /p2", "moved /p3", "unknown /p4"]
    );
}

#[test]
fn a_paper_without_text_and_a_feed_are_compared_by_their_bytes() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    let serve = |edition: u8| {
        site.answer("/scan.pdf", move |_| {
            Response::ok("application/pdf", format!("%PDF-1.4 {edition}"))
        });
        site.answer("/feed", move |_| {
            Response::ok("application/rss+xml", format!("<rss>{edition}</rss>"))
        });
    };
    serve(1);
    user.crawl_all(&site.url("/scan.pdf"), &[]);
    assert!(check(&user, &["--url", &site.url("/feed")]).contains("no events. Links: 2 alive."));
    serve(2);
    check(&user, &[]);
    assert_eq!(site.events(&user), ["update /feed", "update /scan.pdf"]);
}
