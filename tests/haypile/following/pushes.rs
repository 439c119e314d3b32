//! Subscribing at a WebSub hub.

use haypile::links::follow::Secret;

use super::{Shelf, entry, events, feed, field, follow, reader};
use crate::browser::visitor::{Answer, Served, encoded};
use crate::server::{Response, Server};
use crate::user::{User, wait_until};

const TOPIC: &str = "http://a.test/canonical";

struct Subscription {
    user: User,
    served: Served,
    hub: Server,
    shelf: Shelf,
}

impl Subscription {
    fn new() -> Self {
        let (user, shelf, hub) = (
            reader(),
            Shelf::new(),
            Server::start(|_| Response::status(202)),
        );
        let served = Served::start(&user, &[]);
        let it = Self {
            user,
            served,
            hub,
            shelf,
        };
        let url = it.publish(&[entry(1, "a", 1)]);
        follow(&it.user, &[&url, "--subscribe", &it.served.url("/")]);
        it
    }

    fn publish(&self, entries: &[String]) -> String {
        let head = format!(
            "<link rel='hub' href='{}'/><link rel='self' href='{TOPIC}'/>",
            self.hub.url("/hub")
        );
        self.shelf.put("/feed", &feed(&head, entries))
    }

    /// A field of the last request to the hub.
    fn asked(&self, name: &str) -> String {
        field(&self.hub.log().last().unwrap().body, name).unwrap()
    }

    fn callback(&self) -> String {
        self.asked("hub.callback").replace(&self.served.url(""), "")
    }

    fn verify(&self, mode: &str, topic: &str, lease: &str) -> Answer {
        let fields = [
            ("hub.mode", mode),
            ("hub.topic", topic),
            ("hub.challenge", "<b>x</b>"),
            ("hub.lease_seconds", lease),
        ];
        self.served
            .get(&format!("{}?{}", self.callback(), encoded(&fields)))
    }

    fn push(&self, body: &str, secret: &str) -> u16 {
        let signature = Secret::from(secret.to_owned()).sign(body.as_bytes());
        let line = format!("POST {}", self.callback());
        self.served
            .ask(&line, &[("X-Hub-Signature", &signature)], body)
            .status
    }

    fn state(&self) -> String {
        follow(&self.user, &["--list"])["push"]
            .as_str()
            .unwrap_or_default()
            .into()
    }
}

#[test]
fn only_what_was_asked_for_is_confirmed() {
    let it = Subscription::new();
    assert_eq!(
        [it.asked("hub.mode"), it.asked("hub.topic")],
        ["subscribe", TOPIC]
    );
    assert!(it.state().starts_with("waiting"));
    assert_eq!(
        it.verify("subscribe", "http://a.test/other", "600").status,
        404
    );
    assert_eq!(it.verify("unsubscribe", TOPIC, "600").status, 404);
    assert_eq!(it.verify("subscribe", TOPIC, "").status, 400);
    let answer = it.verify("subscribe", TOPIC, "600");
    assert_eq!((answer.status, &*answer.body), (200, "<b>x</b>"));
    assert!(
        answer
            .header("content-type")
            .unwrap()
            .starts_with("text/plain")
    );
    assert!(it.state().starts_with("until"));
    assert_eq!(it.verify("denied", TOPIC, "").status, 200);
    assert!(it.state().contains("denied"));

    let secret = it.asked("hub.secret");
    follow(&it.user, &[&it.shelf.server.url("/feed"), "--unsubscribe"]);
    assert_eq!(it.asked("hub.mode"), "unsubscribe");
    assert_eq!(it.verify("subscribe", TOPIC, "600").status, 404);
    assert_eq!(it.verify("unsubscribe", TOPIC, "").status, 200);
    assert_eq!((it.state(), it.push("", &secret)), (String::new(), 410));
}

#[test]
fn a_push_counts_only_with_the_right_signature_and_hides_no_gap() {
    let it = Subscription::new();
    let secret = it.asked("hub.secret");
    it.verify("subscribe", TOPIC, "600");
    let asked = it.shelf.asked_during(|| {
        let forged = feed("", &[entry(9, "forged", 9)]);
        assert_eq!(it.push(&forged, "another secret"), 202);
        assert_eq!(
            it.served
                .ask(&format!("POST {}", it.callback()), &[], &forged)
                .status,
            202
        );
        assert_eq!(it.push(&feed("", &[entry(3, "c", 3)]), &secret), 202);
        wait_until("the push is applied", || !events(&it.user).is_empty());
    });
    assert_eq!(
        (events(&it.user), asked),
        (vec!["create http://a.test/c".into()], vec![])
    );

    // The push of the second entry was lost, and that entry is on an older page by now.
    it.shelf
        .put("/older", &feed("", &[entry(2, "b", 2), entry(1, "a", 1)]));
    it.publish(&["<link rel='next' href='older'/>".into(), entry(3, "c", 3)]);
    it.push("", &secret);
    wait_until("an empty push has the feed pulled", || {
        events(&it.user).len() > 1
    });
    assert_eq!(
        events(&it.user),
        ["create http://a.test/c", "create http://a.test/b"]
    );
}

#[test]
fn the_lease_that_the_hub_grants_is_renewed() {
    let it = Subscription::new();
    let (callback, secret) = (it.callback(), it.asked("hub.secret"));
    for requests in [2, 3] {
        it.verify("subscribe", TOPIC, "2");
        wait_until("the hub is asked again", || it.hub.log().len() == requests);
    }
    assert_eq!((it.callback(), it.asked("hub.secret")), (callback, secret));
}

#[test]
fn link_headers_come_before_the_feeds_own_links() {
    let (user, hub) = (reader(), Server::start(|_| Response::status(202)));
    let header = format!("<{}>; rel=hub, </self>; rel=\"self\"", hub.url("/right"));
    let body = feed(
        &format!("<link rel='hub' href='{}'/>", hub.url("/wrong")),
        &[],
    );
    let site = Server::start(move |_| {
        Response::ok("application/atom+xml", body.clone()).header("Link", &header)
    });
    follow(
        &user,
        &[&site.url("/feed"), "--subscribe", &site.url("/node")],
    );
    assert_eq!(hub.paths(), ["/right"]);
    assert_eq!(
        field(&hub.log()[0].body, "hub.topic").unwrap(),
        site.url("/self")
    );
    assert!(
        field(&hub.log()[0].body, "hub.callback")
            .unwrap()
            .starts_with(&site.url("/node/websub/"))
    );
}
