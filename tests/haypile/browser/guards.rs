//! Who is let in, and what a client can make the server hold.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use super::visitor::{Answer, Served, encoded};
use crate::user::{User, wait_until};

const NOTE: &str = "url=http://a.test/&text=Planted";

fn empty_pile() -> User {
    let user = User::new();
    fs::create_dir(user.path("pile")).unwrap();
    user.write("pile/haypile.toml", "terms = ['tern']");
    user
}

#[test]
fn only_the_servers_own_names_are_answered() {
    let user = empty_pile();
    let served = Served::start(&user, &[]);
    let status = |host| served.ask("GET /marks", &[("Host", host)], "").status;
    for own in ["localhost:8754", "LOCALHOST", "127.0.0.1:1", "[::1]:8754"] {
        assert_ne!(status(own), 403, "{own}");
    }
    for foreign in [
        "a.test",
        "localhost.a.test",
        "127.0.0.1.a.test:80",
        "192.0.2.1",
        "",
    ] {
        assert_eq!(status(foreign), 403, "{foreign}");
    }
    assert_eq!(status("a.test@localhost"), 400);
    let twice = [("Host", "localhost"), ("Host", "a.test")];
    assert_eq!(served.ask("GET /", &twice, "").status, 400);
    let relayed = served.ask("GET /", &[("X-Forwarded-For", "192.0.2.1")], "");
    assert!(relayed.status == 403 && relayed.body.contains("--name"));
    assert!(!user.path("pile/serve.token").exists());
}

#[test]
fn another_site_can_link_here_and_do_nothing_else() {
    let user = empty_pile();
    let served = Served::start(&user, &[]);
    let other_port = "http://127.0.0.1:1";
    for origin in ["http://a.test", "null", other_port, ""] {
        for line in ["POST /note", "POST /ontology/change", "GET /status"] {
            assert_eq!(served.ask(line, &[("Origin", origin)], "").status, 403);
        }
        assert_eq!(
            served.ask("POST /note", &[("Origin", origin)], NOTE).status,
            403
        );
    }
    assert_eq!(served.ask("POST /note", &[], NOTE).status, 403);
    assert_eq!(
        served.ask(&format!("GET /note?{NOTE}"), &[], "").status,
        405
    );
    assert!(!user.path("pile/steering").exists());

    let fetched_as = |kind| {
        let headers = [("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Dest", kind)];
        served.ask("GET /", &headers, "").status
    };
    assert_eq!(
        ["script", "image", "iframe", "empty", "document"].map(fetched_as),
        [403, 403, 403, 403, 200]
    );
    let own = [
        ("Origin", &*served.url("")),
        ("Referer", &served.url("//a.test/")),
    ];
    let sent = served.ask("POST /note", &own, NOTE);
    assert_eq!(sent.header("location"), Some("/a.test/"));
    for answer in [sent, served.get("/"), served.get("/nowhere")] {
        let policy = answer.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert!(!answer.head.contains("access-control"));
    }
}

#[test]
fn any_other_address_needs_the_token() {
    for options in [["--listen", "0.0.0.0:0"], ["--name", "pile.test"]] {
        let user = empty_pile();
        let served = Served::start(&user, &options);
        let file = user.path("pile/serve.token");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let token = fs::read_to_string(file).unwrap().trim().to_owned();
        assert!(
            !fs::read_to_string(user.path("serve.log"))
                .unwrap()
                .contains(&token)
        );

        let gate = served.get("/marks");
        assert_eq!((gate.status, &*gate.text("h1")), (401, "Sign in"));
        assert_eq!(served.post("/note", &[]).status, 401);
        assert_eq!(
            served.post("/sign-in", &[("token", "haypile1-0")]).status,
            401
        );
        let own = [("Origin", &*served.url(""))];
        let signed_in = served.ask("POST /sign-in", &own, &encoded(&[("token", &token)]));
        let cookie = signed_in.header("set-cookie").unwrap();
        assert!(cookie.contains("HttpOnly") && !cookie.contains(&token));

        let cookie = ("Cookie", cookie.split(';').next().unwrap());
        let bearer = ("Authorization", &*format!("Bearer {token}"));
        let status = |line, headers: &[(&str, &str)]| served.ask(line, headers, "").status;
        assert_eq!(status("GET /status", &[cookie]), 200);
        assert_eq!(status("GET /status", &[bearer]), 200);
        assert_eq!(status("GET /status", &[("Authorization", "Bearer ")]), 401);
        assert_eq!(status("GET /status", &[cookie, ("Host", "a.test")]), 403);
        assert_eq!(
            status("POST /note", &[cookie, ("Origin", "http://a.test")]),
            403
        );
        assert_eq!(status("POST /note", &[cookie]), 403);
        assert_eq!(served.ask("POST /note", &[bearer], NOTE).status, 303);
        let by_name = status("GET /status", &[bearer, ("Host", "pile.test")]);
        assert_eq!(by_name, if options[0] == "--name" { 200 } else { 403 });
    }
}

#[test]
fn a_token_file_is_read_as_editors_save_it() {
    let user = empty_pile();
    user.write("mine", "\u{FEFF}a-long-word-of-my-own\r\n");
    let served = Served::start(&user, &["--token-file", "mine"]);
    let bearer = ("Authorization", "Bearer a-long-word-of-my-own");
    assert_eq!(served.ask("GET /status", &[], "").status, 401);
    assert_eq!(served.ask("GET /status", &[bearer], "").status, 200);
    user.write("mine", "short\n");
    let complaint = user.fail(&["serve", "pile", "--listen", "0", "--token-file", "mine"]);
    assert!(complaint.contains("16 to 1024"), "{complaint}");
}

#[test]
fn the_token_stays_off_the_stick() {
    let (user, _site) = super::harvest();
    drop(Served::start(&user, &["--name", "pile.test"]));
    fs::create_dir(user.path("stick")).unwrap();
    user.run(&["sync", "pile", "stick"]);
    user.run(&["verify", "pile"]);
    let copies = fs::read_dir(user.path("stick/haypile-harvest")).unwrap();
    let copy = copies
        .map(|entry| entry.unwrap().path())
        .find(|path| path.is_dir())
        .unwrap();
    assert!(copy.join("catalog").exists() && !copy.join("serve.token").exists());
    let words = [
        "serve",
        copy.to_str().unwrap(),
        "--listen",
        "0",
        "--name",
        "pile.test",
    ];
    assert!(user.fail(&words).contains("--token-file"));
}

#[test]
fn large_and_malformed_requests_are_refused() {
    let user = empty_pile();
    let served = Served::start(&user, &[]);
    let own = ("Origin", &*served.url(""));
    let long = "x".repeat(40 * 1024);
    assert_eq!(served.ask("GET /", &[("Cookie", &long)], "").status, 431);
    let announced = [own, ("Content-Length", "1000000000000")];
    assert_eq!(served.ask("POST /note", &announced, "").status, 413);
    let mut stream = served.connect();
    let head = "POST /sign-in HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\n";
    let chunks = format!(
        "Transfer-Encoding: chunked\r\n\r\n1400\r\n{}\r\n",
        &long[..0x1400]
    );
    stream
        .write_all(format!("{head}{chunks}").as_bytes())
        .unwrap();
    assert_eq!(Answer::read(&mut stream).status, 413);

    let too_long = served.post("/note", &[("url", "a.test"), ("text", &long.repeat(2))]);
    assert!(too_long.status == 400 && too_long.body.contains("64 KiB"));
    for path in [
        "/assets/../haypile.toml",
        "/assets/%2e%2e/steering",
        "/assets//etc",
    ] {
        assert_eq!(served.get(path).status, 404, "{path}");
    }
    for path in [
        "/page",
        "/page?url=javascript:x",
        "/ontology?concept=-1",
        "/marks?page=x",
    ] {
        assert_eq!(served.get(path).status, 400, "{path}");
    }
}

#[test]
fn idle_connections_are_limited_and_then_closed() {
    let user = empty_pile();
    let served = Served::start(&user, &[]);
    let mut idle: Vec<_> = (0..32).map(|_| served.connect()).collect();
    idle[0].write_all(b"GET / HTTP/1.1\r\nHost: loc").unwrap();
    assert_eq!(Answer::read(&mut served.connect()).status, 503);
    for stream in &mut idle {
        assert!(matches!(Answer::read(stream).status, 0 | 408));
    }
    wait_until("there is room again", || served.get("/").status == 200);
}

#[test]
fn a_peers_token_and_public_open_only_what_is_published() {
    let user = empty_pile();
    user.write("peers", "the-word-of-the-peers");
    let peer = [("Authorization", "Bearer the-word-of-the-peers")];
    // As `me:the-word-of-the-peers`.
    let basic = [("Authorization", "Basic bWU6dGhlLXdvcmQtb2YtdGhlLXBlZXJz")];
    let closed = Served::start(
        &user,
        &["--name", "pile.test", "--peer-token-file", "peers"],
    );
    let open = Served::start(&user, &["--name", "pile.test", "--public"]);
    // Nothing is published yet, so whoever is let in gets a 404.
    for (served, headers, status) in [
        (&closed, &[][..], 401),
        (&closed, &peer, 404),
        (&closed, &basic, 404),
        (&open, &[], 404),
    ] {
        assert_eq!(served.ask("GET /published/", headers, "").status, status);
        assert_eq!(served.ask("GET /marks", headers, "").status, 401);
    }
}
