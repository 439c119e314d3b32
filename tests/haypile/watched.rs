//! A site whose pages a test can change, and ways to check its links.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use haypile::crawl::{Clock, Courier, Operator, Premises, SystemClock};
use haypile::links::watch;
use haypile::progress::Progress;
use haypile::settings::Settings;
use haypile::storage::{Disk, Folder};
use serde_json::Value;

use crate::server::{Request, Response, Server};
use crate::user::User;

type Answer = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

pub struct Site {
    pub server: Server,
    answers: Arc<Mutex<BTreeMap<String, Answer>>>,
}

/// Sixty words that no other number gives.
pub fn prose(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    let word = |_| String::from_iter((0..7).map(|_| random.lowercase()));
    Vec::from_iter((0..60).map(word)).join(" ")
}

pub fn page(number: u64) -> String {
    format!(
        "<title>Leaflet {number}</title><main><p>{}</p></main>",
        prose(number)
    )
}

impl Site {
    pub fn on(ip: &str) -> Self {
        let answers = Arc::<Mutex<BTreeMap<String, Answer>>>::default();
        let shared = answers.clone();
        let server = Server::start_on(ip, move |request| {
            let answers = shared.lock().unwrap();
            let others = answers.get("*").filter(|_| request.path != "/robots.txt");
            let answer = answers.get(&request.path).or(others).cloned();
            drop(answers);
            answer.map_or(Response::status(404), |answer| answer(request))
        });
        Self { server, answers }
    }

    /// A site with pages `/p1` to `/pN`, and a front page that lists them.
    pub fn with_pages(count: u64) -> Self {
        let site = Self::on("127.0.0.1");
        (1..=count).for_each(|number| site.put(&format!("/p{number}"), page(number)));
        site.list_all();
        site
    }

    /// The same, and a pile that has crawled it.
    pub fn crawled(count: u64) -> (Self, User) {
        let (site, user) = (Self::with_pages(count), User::new());
        site.crawl(&user);
        (site, user)
    }

    pub fn crawl(&self, user: &User) {
        user.crawl_all(&self.url("/"), &[]);
    }

    pub fn url(&self, path: &str) -> String {
        self.server.url(path)
    }

    /// The path `*` stands for all that have no answer of their own.
    pub fn answer(
        &self,
        path: &str,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) {
        self.answers
            .lock()
            .unwrap()
            .insert(path.into(), Arc::new(answer));
    }

    pub fn put(&self, path: &str, html: impl Into<String>) {
        let html = html.into();
        self.answer(path, move |_| Response::html(html.clone()));
    }

    pub fn redirect(&self, path: &str, status: u16, to: impl Into<String>) {
        let to = to.into();
        self.answer(path, move |_| Response::redirect(status, &to));
    }

    pub fn remove(&self, path: &str) {
        self.answers.lock().unwrap().remove(path).unwrap();
    }

    /// Has the front page's menu lead to every page, so that its main text stays the same.
    pub fn list_all(&self) {
        let paths = Vec::from_iter(self.answers.lock().unwrap().keys().cloned());
        let pages = paths.iter().filter(|path| !path.contains(['*', '.']));
        let links = String::from_iter(pages.map(|path| format!("<a href={path}>Read</a> ")));
        self.put("/", format!("{}<nav>{links}</nav>", page(0)));
    }

    /// The pile's events, as `move /p1 /q1`, sorted.
    pub fn events(&self, user: &User) -> Vec<String> {
        let tell = |row: &Value| {
            let from = row["from"].as_str().filter(|_| row["from"] != row["to"]);
            let words = [row["event"].as_str(), from, row["to"].as_str()];
            Vec::from_iter(words.into_iter().flatten())
                .join(" ")
                .replace(&self.url(""), "")
        };
        let mut events = Vec::from_iter(events(user).iter().map(tell));
        events.sort();
        events
    }

    /// The links that are not alive, as `missing /p1`.
    pub fn troubles(&self, user: &User) -> Vec<String> {
        let tell = |row: &Value| format!("{} {}", row["state"], row["url"]).replace('"', "");
        let rows = user.rows(&["links", "list", "pile"]);
        Vec::from_iter(rows.iter().map(|row| tell(row).replace(&self.url(""), "")))
    }
}

pub fn check(user: &User, options: &[&str]) -> String {
    user.run(&[&["links", "check", "pile", "--delay-ms", "0"], options].concat())
}

pub fn events(user: &User) -> Vec<Value> {
    user.rows(&["links", "events", "pile"])
}

/// Checks as if so many days had passed; as a service would, if `is_scheduled`.
pub fn check_later(user: &User, days: u64, is_scheduled: bool) -> watch::Checked {
    struct Later(u64);
    impl Clock for Later {
        fn elapsed(&self) -> Duration {
            SystemClock::default().elapsed()
        }

        fn wall(&self) -> u64 {
            SystemClock::default().wall() + self.0 * 24 * 60 * 60
        }

        fn zone(&self) -> jiff::tz::TimeZone {
            jiff::tz::TimeZone::UTC
        }
    }
    impl Operator for Later {
        fn notice(&mut self, _message: &str) {}

        fn should_stop(&self) -> bool {
            false
        }
    }
    let disk = Disk::new(user.path("pile"));
    let folder = Folder::new(disk.clone());
    let settings = Settings::load(&folder).unwrap().unwrap();
    let premises = Premises {
        courier: Courier::new(&disk, &settings).unwrap(),
        folder,
        settings: &settings,
        clock: &Later(days),
        operator: &mut Later(days),
        manners: &mut Default::default(),
        turn: is_scheduled.then_some(Duration::from_secs(600)),
    };
    watch::check(&disk, premises, None, &mut Progress::silent()).unwrap()
}
