//! Starts `haypile serve`, and asks it things as a browser would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use scraper::{Html, Selector};

use crate::user::{User, wait_until};

/// A server that is stopped when this is dropped.
pub struct Served {
    child: Child,
    pub address: SocketAddr,
}

/// What the server said.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

/// A form as the page had it when it was read.
pub struct Form {
    action: String,
    fields: Vec<(String, String)>,
}

pub fn encoded(fields: &[(&str, &str)]) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(fields).finish()
}

impl Served {
    /// Serves the user's pile on a free port of loopback, unless the options say `--listen`.
    pub fn start(user: &User, options: &[&str]) -> Self {
        let usual: &[&str] = match options.contains(&"--listen") {
            true => &[],
            false => &["--listen", "127.0.0.1:0"],
        };
        let mut command = user.command(&[&["serve", "pile"], usual, options].concat());
        let log = std::fs::File::create(user.path("serve.log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut line).unwrap();
        let address = line.trim().trim_start_matches("http://");
        let address = address.trim_end_matches('/').parse().unwrap();
        Self { child, address }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        let patience = Duration::from_secs(240);
        stream.set_read_timeout(Some(patience)).unwrap();
        stream
    }

    /// `line` is such as `GET /`. `Host` and `Content-Length` are added unless they are given.
    pub fn ask(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (host, length) = (self.address.to_string(), body.len().to_string());
        let mut all = vec![("Host", &*host), ("Content-Length", &*length)];
        all.retain(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let lines = all.iter().chain(headers);
        let head: String = lines
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = self.connect();
        stream
            .write_all(format!("{line} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())
            .ok();
        Answer::read(&mut stream)
    }

    /// Asks again for as long as the server is working on the page.
    pub fn get(&self, path: &str) -> Answer {
        let mut answer = None;
        wait_until("the page is ready", || {
            let asked = self.ask(&format!("GET {path}"), &[("Accept", "text/html")], "");
            answer.insert(asked).header("refresh").is_none()
        });
        answer.unwrap()
    }

    /// Sends a form from one of the server's own pages, and follows where it leads.
    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let headers = [("Origin", &*self.url("")), ("Accept", "text/html")];
        let answer = self.ask(&format!("POST {path}"), &headers, &encoded(fields));
        match answer.header("location") {
            Some(next) => self.get(next),
            None => answer,
        }
    }

    pub fn submit(&self, form: &Form, typed: &[(&str, &str)]) -> Answer {
        let hidden = form.fields.iter().map(|(name, value)| (&**name, &**value));
        self.post(
            &form.action,
            &hidden.chain(typed.iter().copied()).collect::<Vec<_>>(),
        )
    }

    /// Follows the link that has this text.
    pub fn click(&self, page: &Answer, text: &str) -> Answer {
        let link = page.link(text);
        self.get(&link.unwrap_or_else(|| panic!("no link {text:?} in {}", page.body)))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Answer {
    /// The status is 0 if the connection ends without one.
    pub fn read(stream: &mut TcpStream) -> Self {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).ok();
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap_or_default();
        Self {
            status: head
                .split(' ')
                .nth(1)
                .map_or(0, |code| code.parse().unwrap()),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut lines = self.head.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The text of each element that a CSS selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let (page, selector) = (
            Html::parse_document(&self.body),
            Selector::parse(selector).unwrap(),
        );
        let found = page.select(&selector);
        found.map(|element| element.text().collect()).collect()
    }

    pub fn text(&self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    pub fn link(&self, text: &str) -> Option<String> {
        let (page, links) = (
            Html::parse_document(&self.body),
            Selector::parse("a").unwrap(),
        );
        let mut links = page.select(&links);
        let link = links.find(|link| link.text().collect::<String>() == text)?;
        link.attr("href").map(str::to_owned)
    }

    /// The first form that holds what a CSS selector finds, with its hidden fields.
    pub fn form(&self, holding: &str) -> Form {
        let page = Html::parse_document(&self.body);
        let [forms, wanted, hidden] =
            ["form", holding, "[type=hidden]"].map(|it| Selector::parse(it).unwrap());
        let form = page
            .select(&forms)
            .find(|form| form.select(&wanted).next().is_some());
        let form = form.unwrap_or_else(|| panic!("no form with {holding} in {}", self.body));
        let field = |input: scraper::ElementRef| {
            ["name", "value"]
                .map(|it| input.attr(it).unwrap().to_owned())
                .into()
        };
        Form {
            action: form.attr("action").unwrap().to_owned(),
            fields: form.select(&hidden).map(field).collect(),
        }
    }
}
