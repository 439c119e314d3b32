//! What goes out.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use url::Position;

use super::*;

#[test]
fn headers_are_the_defaults_the_validators_and_the_callers() {
    let server = Server::start(|_| Response::status(304));
    let mut fetcher = fetcher_with(Options {
        user_agent: "haypile (Bücherei)".into(),
        ..options()
    });
    let mut request = get(server.url_as("古籍.private.test", "/a b#part"));
    request.validators.etag = Some("W/\"é1\"".into());
    request.validators.last_modified = Some("Sun, 06 Nov 1994 08:49:37 GMT".into());
    request.headers.push(("Accept", "application/json".into()));
    let host = request.url[Position::BeforeHost..Position::AfterPort].to_owned();
    assert_eq!(text(&mut fetcher, request).unwrap(), "");
    let mut seen = server.log().remove(0);
    seen.headers.sort();
    let expected = [
        ("accept", "application/json"),
        ("accept-encoding", "gzip"),
        ("host", &host),
        ("if-modified-since", "Sun, 06 Nov 1994 08:49:37 GMT"),
        ("if-none-match", "W/\"é1\""),
        ("user-agent", "haypile (Bücherei)"),
    ];
    assert_eq!(seen.headers, expected.map(|(a, b)| (a.into(), b.into())));
    assert!(host.starts_with("xn--") && seen.path == "/a%20b");
}

#[test]
fn what_cannot_be_sent_is_refused_by_name() {
    let (server, mut fetcher) = (Server::start(echo_path), fetcher());
    let mut injecting = get(server.url("/"));
    injecting.headers.push(("From", "a\r\nCookie: b".into()));
    for (request, expected) in [
        (injecting, "From header"),
        (get(server.url(&"/long".repeat(4000))), "longer than"),
        (get(server.url("/").replace("http", "ftp")), "neither http"),
    ] {
        let failure = text(&mut fetcher, request).unwrap_err().to_string();
        assert!(failure.contains(expected), "{failure}");
    }
    assert_eq!(server.connections(), 0);
    let longest = "/long".repeat(3250);
    assert!(text(&mut fetcher, get(server.url(&longest))).unwrap() == longest);
}

#[test]
fn any_path_and_query_that_a_browser_would_send_goes_out_unchanged() {
    let server = Server::start(echo_path);
    let fetcher = std::cell::RefCell::new(fetcher());
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    });
    let outcome = runner.run(&r"/[\x00-\x7fé古]{0,30}\?[\x00-\x7fé古]{0,30}", |path| {
        let request = get(server.url(&path));
        let expected = request.url[Position::BeforePath..Position::AfterQuery].to_owned();
        prop_assert_eq!(text(&mut fetcher.borrow_mut(), request), Ok(expected));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_password_and_a_cookie_go_to_their_own_host_only() {
    let server = Server::start(|_| Response::status(302).header("Set-Cookie", "s=7; HttpOnly"));
    let mut fetcher = fetcher();
    for host in [
        "me:p%20w@a.private.test",
        "a.private.test",
        "b.private.test",
    ] {
        text(&mut fetcher, get(server.url_as(host, "/"))).unwrap();
    }
    let log = server.log();
    let sent = |name| Vec::from_iter(log.iter().map(|request| request.header(name)));
    assert_eq!(sent("authorization"), [Some("Basic bWU6cCB3"), None, None]);
    assert_eq!(sent("cookie"), [None, Some("s=7"), None]);
    assert!(
        log[0]
            .header("host")
            .unwrap()
            .starts_with("a.private.test:")
    );
}

#[test]
fn a_post_goes_out_whole_on_a_connection_of_its_own() {
    let (server, mut fetcher) = (Server::start(echo_path), fetcher());
    text(&mut fetcher, get(server.url("/"))).unwrap();
    let mut request = get(server.url("/hub"));
    let body: Vec<u8> = (0..100_000u32).map(|at| (at % 251) as u8).collect();
    request.body = Some(body.clone());
    assert_eq!(text(&mut fetcher, request).unwrap(), "/hub");
    let seen = server.log().remove(1);
    assert!(seen.method == "POST" && seen.body == body && seen.connection == 1);
}
