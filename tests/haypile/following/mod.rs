//! `links follow`, and what passes between nodes.

mod changesets;
mod endpoints;
mod feeds;
mod keeping;
mod nodes;
mod oai;
mod published;
mod pushes;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::server::{Response, Server};
use crate::user::User;

/// For each path, a body or the status of a failure.
type Files = BTreeMap<String, Result<Vec<u8>, u16>>;

/// Files on a web server, with an ETag each. They can change between requests.
struct Shelf {
    server: Server,
    files: Arc<Mutex<Files>>,
}

impl Shelf {
    fn new() -> Self {
        let files = Arc::<Mutex<Files>>::default();
        let served = files.clone();
        let server =
            Server::start(
                move |request| match served.lock().unwrap().get(&request.path) {
                    Some(Ok(body)) => {
                        let tag = format!("\"{:x}\"", xxhash_rust::xxh3::xxh3_64(body));
                        match request.header("if-none-match") == Some(&tag) {
                            true => Response::status(304),
                            false => Response::ok("application/octet-stream", body.clone())
                                .header("ETag", tag),
                        }
                    }
                    Some(&Err(status)) => Response::status(status),
                    None => Response::status(404),
                },
            );
        Self { server, files }
    }

    /// Gives the file's URL. One whose name says so is packed.
    fn put(&self, path: &str, text: &str) -> String {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        let body = if path.ends_with(".gz") {
            packed.finish().unwrap()
        } else {
            text.into()
        };
        self.files.lock().unwrap().insert(path.into(), Ok(body));
        self.server.url(path)
    }

    fn fail(&self, path: &str, status: u16) {
        self.files.lock().unwrap().insert(path.into(), Err(status));
    }

    /// The paths that are asked for meanwhile, besides robots.txt.
    fn asked_during(&self, work: impl FnOnce()) -> Vec<String> {
        let before = self.server.paths().len();
        work();
        let mut paths = self.server.paths().split_off(before);
        paths.retain(|path| path != "/robots.txt");
        paths
    }
}

/// A user whose pile has no harvest, and makes no pauses.
fn reader() -> User {
    let user = User::new();
    std::fs::create_dir(user.path("pile")).unwrap();
    user.write("pile/haypile.toml", "delay_ms = 0\n");
    user
}

/// The row of the last pull.
fn follow(user: &User, words: &[&str]) -> Value {
    user.rows(&[&["links", "follow", "pile"], words].concat())
        .pop()
        .unwrap()
}

fn follow_fails(user: &User, words: &[&str]) -> String {
    user.fail(&[&["links", "follow", "pile"], words].concat())
}

fn lines(text: &str) -> BTreeSet<String> {
    let triples = text.lines().filter(|line| !line.starts_with('#'));
    triples.map(|line| line.trim().to_owned()).collect()
}

fn mirror(user: &User) -> BTreeSet<String> {
    lines(&user.run(&["links", "mirror", "pile"]))
}

/// The mirror's titles, sorted.
fn titles(user: &User) -> Vec<String> {
    let title = |line: String| {
        Some(
            line.split_once("/title> \"")?
                .1
                .rsplit_once('"')?
                .0
                .to_owned(),
        )
    };
    let mut titles: Vec<_> = mirror(user).into_iter().filter_map(title).collect();
    titles.sort();
    titles
}

/// Each event as `change address`, or `move old new`.
fn events(user: &User) -> Vec<String> {
    let words = |row: &Value| {
        let mut words: Vec<_> = ["event", "from", "to"]
            .iter()
            .filter_map(|key| row[key].as_str())
            .collect();
        words.dedup();
        words.join(" ")
    };
    user.rows(&["links", "events", "pile"])
        .iter()
        .map(words)
        .collect()
}

fn feed(head: &str, entries: &[String]) -> String {
    let tombstones = "xmlns:at='http://purl.org/atompub/tombstones/1.0'";
    format!(
        "<feed xmlns='http://www.w3.org/2005/Atom' {tombstones}>{head}{}</feed>",
        entries.concat()
    )
}

/// An entry whose title is its page's name and its day.
fn entry(id: u32, page: &str, day: u32) -> String {
    format!(
        "<entry><id>urn:entry:{id}</id><title>{page} {day}</title><link href='http://a.test/{page}'/>
        <updated>2031-01-{day:02}T00:00:00Z</updated></entry>"
    )
}

/// A parameter of a path's query, or of a form.
fn field(encoded: impl AsRef<[u8]>, name: &str) -> Option<String> {
    let query = encoded.as_ref().splitn(2, |&byte| byte == b'?').last()?;
    let found = url::form_urlencoded::parse(query).find(|(known, _)| known == name);
    found.map(|(_, value)| value.into())
}
