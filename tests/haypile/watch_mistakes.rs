//! Sites on which a check could call a live page gone, a gone one alive, or say one thing twice.

use std::fs;

use crate::paper::{block, pdf};
use crate::server::Response;
use crate::user::User;
use crate::watched::{Site, check, check_later, events, page, prose};

fn watch(site: &Site, paths: &[&str]) -> User {
    let user = User::new();
    let lines = paths.iter().map(|path| site.url(path) + "\n");
    user.write("links.txt", String::from_iter(lines));
    check(&user, &["--urls", "links.txt"]);
    user
}

/// What `links repair --copies` makes of a link.
fn repaired(user: &User, url: &str) -> String {
    user.write("links.csv", url);
    user.run(&[
        "links",
        "repair",
        "pile",
        "links.csv",
        "--copies",
        "saved",
        "--apply",
    ]);
    fs::read_to_string(user.path("links.csv")).unwrap()
}

fn saved_copy(user: &User, url: &str) -> Vec<u8> {
    fs::read(repaired(user, url).strip_prefix("file://").unwrap()).unwrap()
}

#[test]
fn short_pages_that_speak_of_errors_are_alive() {
    let site = Site::on("127.0.0.1");
    let menu = format!("<nav>{}</nav>", "<a href=/>Home</a>".repeat(8));
    site.put(
        "/ms",
        "<title>MS-404 | Catalogue</title><main>A psalter.</main>",
    );
    site.put(
        "/news",
        "<main>Our old domain has expired; mend your bookmarks.</main>",
    );
    site.put(
        "/contact",
        menu + "<main>This form is protected by reCAPTCHA.</main>",
    );
    let hidden = |hour| {
        format!(
            "<meta name=robots content=noindex><title>Hours</title><main>Open at {hour}.</main>"
        )
    };
    site.put("/hours", hidden(9));
    let user = watch(&site, &["/ms", "/news", "/contact", "/hours"]);
    site.put("/hours", hidden(10));
    assert!(check(&user, &[]).contains("1 updated. Links: 4 alive."));
}

#[test]
fn a_site_that_goes_by_a_number_and_ignores_the_name_has_not_lost_the_page() {
    let site = Site::on("127.0.0.1");
    site.put("/item/12/new", page(1));
    site.answer("*", |request| match request.path.starts_with("/item/12/") {
        true => Response::redirect(301, "/item/12/new"),
        false => Response::status(404),
    });
    let user = watch(&site, &["/item/12/old"]);
    assert_eq!(site.events(&user), ["move /item/12/old /item/12/new"]);
}

#[test]
fn a_notice_on_the_whole_site_or_a_plain_message_is_unknown_however_long_it_stays() {
    let closures: [&dyn Fn(&Site); 3] = [
        &|site| {
            site.put(
                "*",
                "<title>Geschlossen</title><main>Ab Montag wieder da.</main>",
            )
        },
        &|site| site.answer("*", |_| Response::text("Rate limit exceeded")),
        &|site| {
            site.put(
                "/",
                "<title>Library</title><main>We are down for maintenance.</main>",
            );
            site.redirect("*", 302, "/");
        },
    ];
    for close in closures {
        let (site, user) = Site::crawled(1);
        site.remove("/");
        site.remove("/p1");
        close(&site);
        let said = check(&user, &["--confirm-days", "1"]);
        assert!(said.contains("no events. Links: 2 unknown."), "{said}");
    }
}

#[test]
fn a_heavy_template_neither_hides_an_error_page_nor_condemns_a_live_one() {
    let site = Site::on("127.0.0.1");
    let template = [90, 91, 92, 93, 94, 95].map(prose).join(" ");
    let dressed = |title: &str, text: &str| format!("<title>{title}</title><p>{template}<p>{text}");
    for (path, number) in ["/", "/a", "/b", "/c"].into_iter().zip(0..) {
        site.put(path, dressed(&format!("Leaflet {number}"), &prose(number)));
    }
    site.put("*", dressed("Hmm", "We have looked everywhere."));
    let user = watch(&site, &["/a", "/b", "/c"]);
    site.redirect("/a", 301, "/");
    site.remove("/b");
    site.put("/c", dressed("Renamed", &prose(7)));
    check(&user, &[]);
    assert_eq!(site.troubles(&user), ["missing /a", "missing /b"]);
    assert_eq!(site.events(&user), ["update /c"]);
}

#[test]
fn a_link_that_was_never_there_is_not_created_by_a_new_error_page() {
    let site = Site::with_pages(0);
    let user = watch(&site, &["/dead"]);
    site.put("*", page(9));
    assert!(check(&user, &[]).contains("no events. Links: 1 missing."));
}

#[test]
fn a_page_behind_a_resolver_can_be_rewritten_and_keeps_its_copy() {
    let (resolver, publisher) = (Site::on("127.0.0.1"), Site::on("127.0.0.2"));
    resolver.redirect("/10.1/x", 302, publisher.url("/a"));
    publisher.put("/a", page(1));
    let user = watch(&resolver, &["/10.1/x"]);
    publisher.put("/a", page(2));
    check(&user, &[]);
    publisher.remove("/a");
    check(&user, &["--confirm-days", "1"]);
    assert_eq!(resolver.events(&user), ["remove /10.1/x", "update /10.1/x"]);
    let copy = saved_copy(&user, &resolver.url("/10.1/x"));
    assert!(String::from_utf8(copy).unwrap().contains(&prose(2)));
}

#[test]
fn a_removed_papers_copy_is_the_paper_whatever_its_server_called_it() {
    let paper = pdf(&[block(
        "R",
        12,
        72,
        700,
        "How iron gall ink eats through paper",
    )]);
    for media_type in ["application/pdf", "application/octet-stream"] {
        let (site, served) = (Site::on("127.0.0.1"), paper.clone());
        site.answer("/ink.pdf", move |_| {
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            std::io::Write::write_all(&mut packer, &served).unwrap();
            Response::ok(media_type, packer.finish().unwrap()).header("Content-Encoding", "gzip")
        });
        let user = watch(&site, &["/ink.pdf"]);
        site.remove("/ink.pdf");
        check(&user, &["--confirm-days", "1"]);
        assert_eq!(saved_copy(&user, &site.url("/ink.pdf")), paper);
    }
}

#[test]
fn a_longer_chain_or_a_new_token_is_no_new_move() {
    let site = Site::with_pages(3);
    let user = watch(&site, &["/p1", "/p2", "/p3"]);
    site.redirect("/p1", 301, "/q1");
    site.put("/q1", page(1));
    for token in ["a", "b"] {
        site.redirect("/p2", 301, format!("/q2?token={token}"));
        site.put(&format!("/q2?token={token}"), page(2));
        site.redirect("/p3", 301, format!("/p3;jsessionid={token}"));
        site.put(&format!("/p3;jsessionid={token}"), page(3));
        check(&user, &[]);
        site.redirect("/q1", 301, "/r1");
        site.put("/r1", page(1));
    }
    assert_eq!(
        site.events(&user),
        ["move /p1 /q1", "move /p2 /q2?token=a", "move /q1 /r1"]
    );
}

#[test]
fn a_redirect_of_everything_to_one_place_out_of_scope_is_no_move() {
    let (site, user) = (Site::with_pages(1), User::new());
    let other = Site::on("127.0.0.2");
    user.crawl_all(&site.url("/"), &["--host", "127.0.0.1"]);
    site.remove("/");
    site.remove("/p1");
    site.redirect("*", 301, other.url("/lander"));
    assert!(check(&user, &[]).contains("no events. Links: 2 missing."));
    assert_eq!(other.server.connections(), 0);
}

#[test]
fn next_years_report_waits_for_the_user_whose_word_a_repair_heeds() {
    let site = Site::on("127.0.0.1");
    let report = |year| {
        format!(
            "<title>Report {year}</title><main>{} {} in {year}</main>",
            prose(1),
            prose(2)
        )
    };
    site.put("/2030", report(2030));
    site.put("/old", page(5));
    site.list_all();
    let user = User::new();
    site.crawl(&user);
    site.remove("/2030");
    site.remove("/old");
    site.put("/2031", report(2031));
    site.put("/twin", page(5));
    site.list_all();
    check(&user, &[]);
    assert_eq!(site.troubles(&user), ["undecided /2030", "moved /old"]);
    let old = site.url("/old");
    assert_eq!(repaired(&user, &old), site.url("/twin"));
    user.run(&["links", "decide", "pile", &old, "--removed"]);
    assert!(repaired(&user, &old).starts_with("file:"));
}

#[test]
fn a_service_neither_pesters_a_site_that_refuses_nor_fetches_a_dump_daily() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    site.answer("/closed", |_| Response::status(403));
    let dump = "<urn:a> <http://www.w3.org/2002/07/owl#sameAs> </closed> .";
    site.answer("/dump", move |_| Response::ok("text/turtle", dump));
    check(&user, &["--rdf", &site.url("/dump"), "--every", "20d"]);
    let asked = || {
        let paths = site.server.paths();
        ["/closed", "/dump"].map(|path| paths.iter().filter(|it| *it == path).count())
    };
    for day in 1..=4 {
        check_later(&user, day, true);
    }
    assert_eq!(asked(), [3, 1]);

    site.answer("/dump", |_| Response::ok("text/turtle", ""));
    let checked = check_later(&user, 20, true);
    assert_eq!(
        (asked(), checked.health.summary()),
        ([4, 2], "1 unknown".into())
    );
    assert!(events(&user).is_empty());
}
