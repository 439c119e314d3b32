//! Two nodes: sending links, asking for changes, subscribing, and watching feeds for others.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use haypile::links::follow::Secret;
use haypile::links::{Change, Event, add_events};
use haypile::storage::Disk;
use serde_json::Value;

use super::{Shelf, entry, events, feed, follow, mirror, reader};
use crate::browser::visitor::{Answer, Served, encoded};
use crate::server::{Request, Response, Server};
use crate::user::{User, wait_until};

const TOKEN: &str = "the-token-for-peers";
const SECRET: &str = "the-webhooks-secret";

struct Node {
    user: User,
    served: Served,
}

impl Node {
    fn new() -> Self {
        let user = reader();
        user.write("token", format!("{TOKEN}\r\n"));
        user.write("secret", SECRET);
        let served = Self::serve(&user);
        Self { user, served }
    }

    fn serve(user: &User) -> Served {
        Served::start(user, &["--peer-token-file", "token"])
    }

    fn talk(&self, verb: &str, other: &Node, options: &[&str]) -> String {
        let url = other.served.url("/");
        self.user.run(
            &[
                &["links", verb, "pile", &url, "--token-file", "token"],
                options,
            ]
            .concat(),
        )
    }

    fn notice_update(&self, name: &str) {
        let event = Event::at(
            1_900_000_000,
            Change::Update,
            &format!("http://b.test/{name}"),
        );
        add_events(&Disk::new(self.user.path("pile")), [event]).unwrap();
    }

    fn subscribers(&self, options: &[&str]) -> Vec<Value> {
        self.user
            .rows(&[&["links", "subscribers", "pile"], options].concat())
    }

    fn ask(&self, line: &str, body: &str) -> Answer {
        self.served
            .ask(line, &[("Authorization", &format!("Bearer {TOKEN}"))], body)
    }

    fn subscribe(&self, callback: &str, scope: &str) -> Answer {
        let topic = format!("/exchange/changes?{scope}");
        let form = [
            ("hub.mode", "subscribe"),
            ("hub.topic", &topic),
            ("hub.callback", callback),
            ("hub.secret", SECRET),
        ];
        self.ask("POST /exchange/subscriptions", &encoded(&form))
    }

    fn targets(&self) -> Vec<String> {
        let rows = self.user.rows(&["links", "received", "pile"]);
        rows.iter()
            .map(|row| {
                row["target"]
                    .as_str()
                    .unwrap()
                    .replace("http://b.test/", "")
            })
            .collect()
    }
}

fn links(user: &User, names: &[&str]) {
    let links = names
        .iter()
        .map(|name| format!("<urn:mine> <urn:same> <http://b.test/{name}> .\n"));
    user.write(
        "links.ttl",
        format!(
            "<urn:mine> a <urn:Class>; <urn:label> 'x' . {}",
            links.collect::<String>()
        ),
    );
}

/// The addresses in a delivery, whose signature must be right.
fn delivered(request: &Request) -> Vec<String> {
    let signature = request.header("x-hub-signature").unwrap();
    assert!(Secret::from(SECRET.to_owned()).has_signed(&request.body, signature));
    let batch: Value = serde_json::from_slice(&request.body).unwrap();
    batch["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["to"].as_str().unwrap().into())
        .collect()
}

#[test]
fn links_are_sent_added_deleted_and_withdrawn() {
    let (source, target) = (Node::new(), Node::new());
    for (names, option, left) in [
        (&["1", "2"][..], &[][..], &["1", "2"][..]),
        (&["2", "3"], &["--add"], &["1", "2", "3"]),
        (&["1", "9"], &["--delete"], &["2", "3"]),
        (&["4", "5"], &["--to", "http://b.test/5"], &["5"]),
        (&["6"], &["--as", "other"], &["6", "5"]),
    ] {
        links(&source.user, names);
        source.talk("send", &target, &[&["links.ttl"], option].concat());
        assert_eq!(target.targets(), left);
    }
    assert!(
        source
            .talk("send", &target, &["--withdraw"])
            .contains("now has 0")
    );
    let adopted = target.user.run(&["links", "received", "pile", "--rdf"]);
    assert_eq!(adopted, "<urn:mine> <urn:same> <http://b.test/6> .\n");
}

#[test]
fn more_links_than_one_message_holds_all_arrive() {
    let (source, target) = (Node::new(), Node::new());
    let names: Vec<_> = (0..1200).map(|at| format!("{at:04000}")).collect();
    links(
        &source.user,
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    assert!(
        source
            .talk("send", &target, &["links.ttl"])
            .contains("now has 1,200")
    );
}

#[test]
fn writes_need_the_token_and_stay_within_limits() {
    let (node, link) = (Node::new(), "<urn:a> <urn:b> <http://b.test/1> .\n");
    let add = "POST /exchange/links?sender=s&mode=add";
    for line in [add, "POST /exchange/subscriptions", "GET /exchange/changes"] {
        assert_eq!(node.served.ask(line, &[], "").status, 401, "{line}");
        assert_eq!(
            node.served
                .ask(line, &[("Authorization", "Bearer wrong")], "")
                .status,
            401
        );
    }
    assert_eq!(node.ask(add, link).status, 200);
    let replace = "POST /exchange/links?sender=s&mode=replace";
    for (line, body) in [
        (
            replace,
            "<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> \"text\" .",
        ),
        (replace, "<urn:a> <urn:b>"),
        ("POST /exchange/links?sender=&mode=add", link),
        ("POST /exchange/links?sender=s&mode=all", link),
        ("GET /exchange/changes?after=x", ""),
    ] {
        assert_eq!(node.ask(line, body).status, 400, "{line} {body}");
    }
    let too_long = [
        ("Authorization", &*format!("Bearer {TOKEN}")),
        ("Content-Length", "4194305"),
    ];
    assert_eq!(node.served.ask(replace, &too_long, "").status, 413);
    assert_eq!(node.targets(), ["1"]);

    let webhook = Server::start(|_| Response::status(204));
    node.subscribers(&["--allow", "127.0.0.1"]);
    let statuses: Vec<_> = (0..201)
        .map(|at| node.subscribe(&webhook.url(&format!("/{at}")), "").status)
        .collect();
    assert_eq!(statuses, [&[200; 200][..], &[409]].concat());
}

#[test]
fn a_node_is_asked_about_its_targets_and_nothing_echoes() {
    let (source, target) = (Node::new(), Node::new());
    links(&source.user, &["1", "2#it"]);
    source.talk("send", &target, &["links.ttl"]);
    ["1", "2", "3"]
        .iter()
        .for_each(|name| target.notice_update(name));
    source.talk("ask", &target, &["--linked"]);
    assert_eq!(
        events(&source.user),
        ["update http://b.test/1", "update http://b.test/2"]
    );
    source.talk("ask", &target, &["--about", "http://b.test/3"]);
    source.talk("ask", &target, &[]);
    follow(&source.user, &["--refresh"]);
    target.talk("ask", &source, &[]);
    assert_eq!(
        (events(&source.user).len(), events(&target.user).len()),
        (3, 3)
    );
}

#[test]
fn a_node_that_has_another_log_by_now_is_asked_from_its_beginning() {
    let (source, target) = (Node::new(), Node::new());
    target.notice_update("1");
    source.talk("ask", &target, &[]);
    std::fs::remove_file(target.user.path("pile/events")).unwrap();
    for name in ["2", "3"] {
        target.notice_update(name);
    }
    follow(&source.user, &[]);
    let all = [1, 2, 3].map(|name| format!("update http://b.test/{name}"));
    assert_eq!(events(&source.user), all);

    let first = target.ask("GET /exchange/changes?after=0", "").body;
    let mark = &serde_json::from_str::<Value>(&first).unwrap()["mark"];
    let line = format!(
        "GET /exchange/changes?after=2&mark={}",
        mark.as_str().unwrap()
    );
    assert!(target.ask(&line, "").body.contains("\"events\":[]"));
}

#[test]
fn a_peer_learns_no_password_and_no_address_of_a_source() {
    let (node, shelf) = (Node::new(), Shelf::new());
    follow(&node.user, &[&shelf.put("/hunter1", &feed("", &[]))]);
    shelf.put("/hunter1", &feed("", &[entry(1, "a", 1)]));
    follow(&node.user, &[]);
    let events = [
        Event::at(1, Change::Update, "http://b.test/?api_key=hunter2"),
        Event {
            added: vec!["<urn:s> <urn:p> <http://ann:hunter3@b.test/> .".into()],
            ..Event::at(1, Change::Update, "urn:s")
        },
    ];
    add_events(&Disk::new(node.user.path("pile")), events).unwrap();
    let reply = node.ask("GET /exchange/changes", "").body;
    assert!(!reply.contains("hunter"), "{reply}");
    let batch: Value = serde_json::from_str(&reply).unwrap();
    let [followed, abridged] = &batch["events"].as_array().unwrap()[..] else {
        panic!("{reply}");
    };
    assert!(followed["to"] == "http://a.test/a" && abridged["abridged"] == true);
}

#[test]
fn a_subscriber_hears_of_changes_until_it_leaves() {
    let (source, target) = (Node::new(), Node::new());
    target.subscribers(&["--allow", &source.served.address.to_string()]);
    source.talk(
        "ask",
        &target,
        &[
            "--about",
            "http://b.test/2",
            "--subscribe",
            &source.served.url("/"),
        ],
    );
    ["1", "2"]
        .iter()
        .for_each(|name| target.notice_update(name));
    wait_until("the change arrives", || !events(&source.user).is_empty());
    assert_eq!(events(&source.user), ["update http://b.test/2"]);
    source.talk(
        "ask",
        &target,
        &["--about", "http://b.test/2", "--unsubscribe"],
    );
    assert!(target.subscribers(&[]).is_empty());
}

#[test]
fn a_private_webhook_or_feed_must_be_allowed_by_name() {
    let node = Node::new();
    let (webhook, other) = (
        Server::start(|_| Response::status(204)),
        Server::start(|_| Response::status(204)),
    );
    for callback in [
        webhook.url("/"),
        webhook.url_as("localhost", "/"),
        webhook.url_as("0x7f.1", "/"),
    ] {
        let answer = node.subscribe(&callback, "");
        assert!(
            answer.status == 403 && answer.body.contains("--allow"),
            "{answer:?}"
        );
    }
    let host = webhook.address().to_string();
    node.subscribers(&["--allow", &host]);
    assert_eq!(node.subscribe(&other.url("/"), "").status, 403);
    assert_eq!(
        node.subscribe(&webhook.url("/"), &encoded(&[("feed", &other.url("/"))]))
            .status,
        403
    );
    assert_eq!(node.subscribe(&webhook.url("/"), "").status, 200);

    // The guard is asked again at each delivery.
    node.subscribers(&["--disallow", &host]);
    node.notice_update("1");
    wait_until("the delivery is refused", || {
        node.subscribers(&[])[0]["problem"].is_string()
    });
    assert!(
        node.subscribers(&[])[0]["problem"]
            .as_str()
            .unwrap()
            .contains("private")
    );
    assert_eq!((webhook.connections(), other.connections()), (0, 0));
}

#[test]
fn an_allowed_host_cannot_lead_on_to_another() {
    let (node, inner) = (Node::new(), Server::start(|_| Response::status(204)));
    let (target, page) = (
        inner.url("/"),
        feed(
            &format!("<link rel='next' href='{}'/>", inner.url("/")),
            &[],
        ),
    );
    let allowed = Server::start(move |request| match &*request.path {
        "/paged" => Response::ok("application/atom+xml", page.clone()),
        _ => Response::redirect(307, &target),
    });
    node.subscribers(&["--allow", &allowed.address().to_string()]);
    for scope in [
        String::new(),
        encoded(&[("feed", &allowed.url("/moved"))]),
        encoded(&[("feed", &allowed.url("/paged"))]),
    ] {
        assert_eq!(node.subscribe(&allowed.url("/hook"), &scope).status, 200);
    }
    node.notice_update("1");
    wait_until("all three have failed", || {
        let sources = node.user.rows(&["links", "follow", "pile", "--list"]);
        let has_failed = |row: &&Value| {
            row["problem"]
                .as_str()
                .is_some_and(|it| !it.contains("not finished"))
        };
        sources
            .iter()
            .chain(&node.subscribers(&[]))
            .filter(has_failed)
            .count()
            == 3
    });
    assert_eq!(inner.paths(), [""; 0]);
}

#[test]
fn a_watched_feed_reaches_the_webhook_in_spite_of_failures_and_a_restart() {
    let (client, mut watchdog, shelf) = (Node::new(), Node::new(), Shelf::new());
    let requests = AtomicUsize::new(0);
    let webhook = Server::start(move |_| {
        Response::status([500, 200, 410][requests.fetch_add(1, SeqCst).min(2)])
    });
    let url = shelf.put("/feed", &feed("", &[entry(1, "a", 1)]));
    watchdog.subscribers(&["--allow", "127.0.0.1"]);
    client.talk(
        "ask",
        &watchdog,
        &[
            "--feed",
            &url,
            "--webhook",
            &webhook.url("/hook"),
            "--secret-file",
            "secret",
        ],
    );
    let watched = |node: &Node| node.user.rows(&["links", "follow", "pile", "--list"]);
    wait_until("the feed is read", || {
        watched(&watchdog)
            .iter()
            .any(|row| row["pulled"].is_string())
    });

    shelf.put("/feed", &feed("", &[entry(2, "b", 2), entry(1, "a", 1)]));
    follow(&watchdog.user, &[]);
    wait_until("the first try", || !webhook.log().is_empty());
    watchdog.served = Node::serve(&watchdog.user);
    wait_until("the batch is taken", || {
        watchdog.subscribers(&[])[0]["cursor"] == 1
    });
    assert_eq!(
        webhook.log().iter().map(delivered).collect::<Vec<_>>(),
        [["http://a.test/b"]; 2]
    );
    // What a peer has it watch must not steer the node's own repairs.
    assert!(events(&watchdog.user).is_empty() && mirror(&watchdog.user).is_empty());

    shelf.put("/feed", &feed("", &[entry(3, "c", 3), entry(2, "b", 2)]));
    follow(&watchdog.user, &[]);
    wait_until("a 410 ends the watch", || watched(&watchdog).is_empty());
    assert_eq!(delivered(&webhook.log()[2]), ["http://a.test/c"]);
}
