//! Harvesting OAI-PMH repositories.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::{events, field, follow, follow_fails, mirror, reader, titles};
use crate::server::{Response, Server};
use crate::user::User;

/// Statuses and bodies. The body of a 503 is its `Retry-After`.
type Replies = VecDeque<(u16, Vec<u8>)>;

/// Gives its replies in order, whatever is asked.
struct Repository {
    server: Server,
    replies: Arc<Mutex<Replies>>,
}

impl Repository {
    fn new() -> Self {
        let replies = Arc::<Mutex<Replies>>::default();
        let waiting = replies.clone();
        let server = Server::start(move |_| match waiting.lock().unwrap().pop_front() {
            Some((503, pause)) if !pause.is_empty() => {
                Response::status(503).header("Retry-After", pause)
            }
            Some((status, body)) => Response::status(status)
                .header("Content-Type", "text/xml")
                .body(body),
            None => Response::status(500),
        });
        Self { server, replies }
    }

    fn will_send(&self, status: u16, body: impl Into<Vec<u8>>) {
        self.replies
            .lock()
            .unwrap()
            .push_back((status, body.into()));
    }

    fn will_say(&self, day: u32, contents: &[&str]) {
        contents
            .iter()
            .for_each(|content| self.will_send(200, reply(day, content)));
    }

    fn url(&self) -> String {
        self.server.url("/oai")
    }

    fn harvest(&self, user: &User) -> serde_json::Value {
        follow(user, &[&self.url(), "--kind", "oai"])
    }

    fn queries(&self) -> Vec<String> {
        self.server
            .paths()
            .iter()
            .map(|path| path.replace("/oai?", ""))
            .collect()
    }
}

fn reply(day: u32, content: &str) -> String {
    let date = format!("<responseDate>2031-01-{day:02}T12:00:00Z</responseDate>");
    format!(
        "<?xml version='1.0'?><OAI-PMH xmlns='http://www.openarchives.org/OAI/2.0/'>{date}{content}</OAI-PMH>"
    )
}

fn record(id: u32, title: &str, page: &str) -> String {
    format!(
        "<record><header><identifier>oai:r:{id}</identifier><datestamp>2030-01-01</datestamp></header>
        <metadata><d:dc xmlns:d='urn:oai_dc' xmlns:dc='http://purl.org/dc/elements/1.1/'><dc:title>{title}</dc:title>
        <dc:identifier>http://a.test/{page}</dc:identifier></d:dc></metadata></record>"
    )
}

fn list(records: &[(u32, &str)], end: &str) -> String {
    let records: String = records
        .iter()
        .map(|&(id, title)| record(id, title, &id.to_string()))
        .collect();
    format!("<ListRecords>{records}{end}</ListRecords>")
}

fn identify(deletions: &str, granularity: &str) -> String {
    format!(
        "<Identify><deletedRecord>{deletions}</deletedRecord><granularity>{granularity}</granularity></Identify>"
    )
}

fn let_a_month_pass(user: &User) {
    let file = rusqlite::Connection::open(user.path("pile/links/mirror.sqlite")).unwrap();
    let age =
        "UPDATE sources SET cursor = json_set(cursor, '$.whole_list_at', unixepoch() - 31 * 86400)";
    file.execute(age, []).unwrap();
}

const TOKEN: &str = "<resumptionToken>k+1/2=</resumptionToken>";
const FIRST: &str = "verb=ListRecords&metadataPrefix=oai_dc";
const NEXT: &str = "verb=ListRecords&resumptionToken=k%2B1%2F2%3D";
const SECONDS: &str = "YYYY-MM-DDThh:mm:ssZ";
const NO_RECORDS: &str = "<error code='noRecordsMatch'/>";
const BAD_TOKEN: &str = "<error code='badResumptionToken'/>";

#[test]
fn a_token_is_sent_alone_and_an_empty_one_ends_the_list() {
    let (user, repository) = (reader(), Repository::new());
    let end = "<resumptionToken cursor='1' completeListSize='2'/>";
    repository.will_say(
        5,
        &[&list(&[(1, "Ink")], TOKEN), &list(&[(2, "Vellum")], end)],
    );
    follow(&user, &[&repository.url(), "--set", "a:b"]);
    assert_eq!(repository.queries(), [&format!("{FIRST}&set=a%3Ab"), NEXT]);
    assert_eq!(titles(&user), ["Ink", "Vellum"]);
    assert!(events(&user).is_empty());
}

#[test]
fn an_expired_token_starts_the_list_again_from_the_same_date() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_say(5, &[&list(&[(1, "Ink")], "")]);
    repository.harvest(&user);
    // The outage comes after the first page, and the token does not outlast it.
    let (first, second) = (list(&[(2, "Quill")], TOKEN), list(&[(3, "Vellum")], ""));
    repository.will_say(6, &[&identify("persistent", SECONDS), &first]);
    assert!(follow_fails(&user, &[]).contains("status 500"));
    repository.will_say(7, &[BAD_TOKEN, &first]);
    repository.will_say(8, &[&second]);
    follow(&user, &[]);
    repository.will_say(9, &[&identify("persistent", SECONDS), NO_RECORDS]);
    follow(&user, &[]);

    let from = |day| format!("{FIRST}&from=2031-01-0{day}T11%3A59%3A59Z");
    let identify = "verb=Identify";
    assert_eq!(
        repository.queries()[1..],
        [
            identify,
            &from(5),
            NEXT,
            NEXT,
            &from(5),
            NEXT,
            identify,
            &from(7)
        ]
    );
    assert_eq!(titles(&user), ["Ink", "Quill", "Vellum"]);
    assert_eq!(
        events(&user),
        ["create http://a.test/2", "create http://a.test/3"]
    );
}

#[test]
fn tokens_that_never_work_or_never_end_stop_the_pull() {
    let page = list(&[(1, "Ink")], TOKEN);
    for (answer, requests, complaint) in [(BAD_TOKEN, 8, "keeps refusing"), (&page, 2, "circle")] {
        let (user, repository) = (reader(), Repository::new());
        repository.will_say(5, &[&*page, answer].repeat(20));
        assert!(follow_fails(&user, &[&repository.url(), "--kind", "oai"]).contains(complaint));
        assert_eq!(
            (repository.queries().len(), titles(&user)),
            (requests, vec!["Ink".into()])
        );
    }
}

#[test]
fn one_bad_character_costs_one_warning() {
    let (user, repository) = (reader(), Repository::new());
    let page = reply(
        5,
        &list(&[(1, "A"), (2, "Ink\x0B and ~paper"), (3, "Z")], TOKEN),
    );
    repository.will_send(
        200,
        Vec::from_iter(
            page.bytes()
                .map(|byte| if byte == b'~' { 0xFF } else { byte }),
        ),
    );
    repository.will_say(5, &[&list(&[(4, "宣纸")], "")]);
    let warnings = &repository.harvest(&user)["warnings"];
    assert_eq!(
        *warnings,
        serde_json::json!(["oai:r:2 is not well-formed XML, and was mended"])
    );
    assert_eq!(titles(&user), ["A", "Ink  and \u{FFFD}paper", "Z", "宣纸"]);
}

#[test]
fn changes_deletions_and_new_addresses_become_events() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_say(5, &[&list(&[(1, "A"), (2, "B"), (3, "C"), (4, "D")], "")]);
    repository.harvest(&user);
    let deleted =
        "<record><header status='deleted'><identifier>oai:r:3</identifier></header></record>";
    let rest = record(4, "D", "moved") + deleted;
    repository.will_say(
        6,
        &[
            &identify("transient", "YYYY-MM-DD"),
            &list(&[(1, "A"), (2, "B2")], &rest),
        ],
    );
    follow(&user, &[]);
    assert_eq!(repository.queries()[2], format!("{FIRST}&from=2031-01-04"));
    let expected = [
        "update http://a.test/2",
        "remove http://a.test/3",
        "move http://a.test/4 http://a.test/moved",
    ];
    assert_eq!(events(&user), expected);
    assert_eq!(titles(&user), ["A", "B2", "D"]);
}

#[test]
fn a_repository_that_hides_deletions_is_listed_whole_each_month() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_say(5, &[&list(&[(1, "A"), (2, "Skipped"), (3, "Gone")], "")]);
    repository.harvest(&user);
    let_a_month_pass(&user);
    let skipped = format!("<GetRecord>{}</GetRecord>", record(2, "Skipped", "2"));
    let replies = [
        &identify("no", SECONDS),
        &list(&[(1, "A")], ""),
        &skipped,
        "<error code='idDoesNotExist'/>",
    ];
    repository.will_say(6, &replies);
    follow(&user, &[]);
    let queries = repository.queries();
    assert_eq!(queries[2], FIRST);
    assert_eq!(field(&queries[4], "identifier").unwrap(), "oai:r:3");
    assert_eq!(
        (titles(&user), events(&user)),
        (
            vec!["A".into(), "Skipped".into()],
            vec!["remove http://a.test/3".into()]
        )
    );
}

#[test]
fn a_record_that_leaves_the_set_leaves_the_mirror_within_a_month() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_say(5, &[&list(&[(1, "A"), (2, "Elsewhere")], "")]);
    follow(&user, &[&repository.url(), "--set", "theses"]);
    let_a_month_pass(&user);
    let outside = format!("<GetRecord>{}</GetRecord>", record(2, "Elsewhere", "2"));
    repository.will_say(
        6,
        &[
            &identify("persistent", SECONDS),
            &list(&[(1, "A")], ""),
            &outside,
        ],
    );
    follow(&user, &[]);
    assert_eq!(titles(&user), ["A"]);
}

#[test]
fn a_token_that_only_ever_gets_a_bare_status_is_given_up() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_say(5, &[&list(&[(1, "A")], TOKEN)]);
    for _ in 0..3 {
        assert!(follow_fails(&user, &[&repository.url(), "--kind", "oai"]).contains("status 500"));
    }
    repository.will_send(500, "");
    repository.will_say(6, &[&list(&[(1, "A"), (2, "B")], "")]);
    follow(&user, &[]);
    assert_eq!(repository.queries(), [FIRST, NEXT, NEXT, NEXT, NEXT, FIRST]);
    assert_eq!(titles(&user), ["A", "B"]);
}

#[test]
fn a_busy_repository_is_waited_for() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_send(503, "1");
    repository.will_send(503, "");
    repository.will_say(5, &[&list(&[(1, "Ink")], "")]);
    repository.harvest(&user);
    let log = repository.server.log();
    assert!(
        log.windows(2)
            .all(|pair| (pair[1].time - pair[0].time).as_secs() >= 1)
    );
    assert_eq!((log.len(), titles(&user)), (3, vec!["Ink".into()]));
}

#[test]
fn errors_are_read_whatever_the_status_and_seconds_may_be_refused() {
    let (user, repository) = (reader(), Repository::new());
    repository.will_send(
        422,
        reply(5, "<error code='cannotDisseminateFormat'>No such</error>"),
    );
    assert!(
        follow_fails(&user, &[&repository.url(), "--kind", "oai"])
            .contains("cannotDisseminateFormat: No such")
    );
    repository.will_send(422, reply(5, NO_RECORDS));
    follow(&user, &[]);
    repository.will_say(
        6,
        &[
            &identify("persistent", SECONDS),
            "<error code='badArgument'/>",
            &list(&[(1, "A")], ""),
        ],
    );
    follow(&user, &[]);
    assert_eq!(repository.queries()[4], format!("{FIRST}&from=2031-01-05"));
    assert_eq!(events(&user), ["create http://a.test/1"]);
}

#[test]
fn a_repository_is_recognised_and_another_format_is_kept_whole() {
    let (user, repository) = (reader(), Repository::new());
    let marc = "<record xmlns='urn:marc'><field tag='245'>Ink</field></record>";
    let page = format!(
        "<ListRecords><record><header><identifier>17</identifier></header><metadata>{marc}</metadata></record></ListRecords>"
    );
    repository.will_send(404, "");
    repository.will_say(5, &["<error code='badVerb'/>", &page]);
    assert_eq!(follow(&user, &[&repository.url()])["kind"], "oai");
    let triple = mirror(&user).pop_first().unwrap();
    assert!(triple.starts_with("<urn:haypile:record:17> "), "{triple}");
    assert!(triple.contains(&marc.replace('\'', "\\\"")), "{triple}");
}

mod recorded {
    use super::*;

    fn will_replay(repository: &Repository, replies: &[(u16, &str)]) {
        let folder = std::path::PathBuf::from(std::env::var_os("HAYPILE_REPLIES").unwrap());
        for &(status, name) in replies {
            repository.will_send(
                status,
                std::fs::read(folder.join(format!("oai-pmh/{name}.xml"))).unwrap(),
            );
        }
    }

    #[test]
    #[ignore = "needs recorded replies in HAYPILE_REPLIES"]
    fn zenodo_is_harvested_past_an_expired_token() {
        let (user, repository) = (reader(), Repository::new());
        let pages = [
            "zenodo-listrecords-page1",
            "zenodo-listrecords-page2",
            "zenodo-listrecords-page3",
        ]
        .map(|name| (200, name));
        will_replay(&repository, &[pages[0], (422, "zenodo-error-bad-token")]);
        will_replay(&repository, &pages);
        assert_eq!(repository.harvest(&user)["warnings"], serde_json::json!([]));
        // The ninth is marked as deleted, though it still has its metadata.
        assert_eq!(titles(&user).len(), 8);
        assert!(titles(&user).contains(&"FIShBOT Archive 2026-06-06".into()));

        will_replay(
            &repository,
            &[
                (200, "zenodo-identify"),
                (422, "zenodo-error-norecordsmatch"),
            ],
        );
        assert_eq!(follow(&user, &[])["events"], 0);
        assert_eq!(
            field(&repository.queries()[6], "from").unwrap(),
            "2026-08-13T17:56:47Z"
        );
        will_replay(&repository, &[(422, "zenodo-error-bad-format")]);
        assert!(follow_fails(&user, &["--refresh"]).contains("metadataPrefix does not exist"));
    }

    #[test]
    #[ignore = "needs recorded replies in HAYPILE_REPLIES"]
    fn dspace_deletes_a_record() {
        let (user, repository) = (reader(), Repository::new());
        repository.will_say(
            5,
            &[&list(&[(1, "Ink")], "").replace("oai:r:1", "oai:dspace.mit.edu:1721.1/112746")],
        );
        repository.harvest(&user);
        for (list, left) in [
            ("dspace-error-norecordsmatch", 1),
            ("dspace-listrecords-deleted", 0),
        ] {
            will_replay(&repository, &[(200, "zenodo-identify"), (200, list)]);
            follow(&user, &[]);
            assert_eq!(titles(&user).len(), left);
        }
        assert_eq!(events(&user), ["remove http://a.test/1"]);
    }
}
