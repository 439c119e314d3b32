//! A request, read whole, as a handler sees it.

use std::str::FromStr;

use hyper::http::request::Parts;
use hyper::{HeaderMap, Method};
use percent_encoding::percent_decode_str;

use super::Refusal;

/// More than any form has; it keeps look-ups among them quick.
const MAX_FIELDS: usize = 2000;

/// What a client asked.
pub struct Request {
    /// GET, HEAD or POST.
    pub method: Method,
    /// The path and query, as sent.
    pub target: String,
    /// What the route's `*` stood for, decoded. No part of it is `.` or `..`, or starts with a dot.
    pub rest: String,
    /// The fields of the query.
    pub query: Fields,
    /// The body, which is within the route's limit.
    pub body: Vec<u8>,
    headers: HeaderMap,
}

/// Names and values from a query or a form, in order, repeats included.
#[derive(Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Request {
    /// A request whose body is yet to be read.
    pub(in crate::serve) fn new(head: &Parts, rest: &str) -> Result<Self, Refusal> {
        let rest = percent_decode_str(rest).decode_utf8_lossy().into_owned();
        let leaves = rest.starts_with('/') || rest.split('/').any(|part| part.starts_with('.'));
        if leaves || rest.contains(['\\', '\0']) {
            return Err(Refusal::not_found("There is no such page."));
        }
        let mut hosts = head.headers.get_all("host").iter();
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(byte);
        if !matches!((hosts.next(), hosts.next()), (Some(host), None) if host.as_bytes().iter().all(is_plain))
        {
            return Err(Refusal::bad("A request must name one Host."));
        }
        let target = head.uri.path_and_query().map(ToString::to_string);
        Ok(Self {
            method: head.method.clone(),
            target: target.unwrap_or_default(),
            rest,
            query: Fields::parse(head.uri.query().unwrap_or_default().as_bytes())?,
            body: Vec::new(),
            headers: head.headers.clone(),
        })
    }

    /// A header's first value; empty if it is not text.
    pub fn header(&self, name: &str) -> Option<&str> {
        let value = self.headers.get(name)?;
        Some(str::from_utf8(value.as_bytes()).unwrap_or_default())
    }

    /// The host and port by which the client knows this server.
    pub fn host(&self) -> &str {
        self.header("host").unwrap_or_default()
    }

    /// The server's address as the client knows it, such as `http://localhost:8754`.
    pub fn origin(&self) -> String {
        let is_secure = self.header("x-forwarded-proto") == Some("https");
        let scheme = if is_secure { "https" } else { "http" };
        format!("{scheme}://{}", self.host())
    }

    /// The fields of a posted form.
    pub fn form(&self) -> Result<Fields, Refusal> {
        Fields::parse(&self.body)
    }
}

impl Fields {
    fn parse(encoded: &[u8]) -> Result<Self, Refusal> {
        let pairs = url::form_urlencoded::parse(encoded).into_owned();
        let fields: Vec<_> = pairs.take(MAX_FIELDS + 1).collect();
        if fields.len() > MAX_FIELDS {
            let message = format!("A request can have at most {MAX_FIELDS} fields.");
            return Err(Refusal::bad(message));
        }
        Ok(Self(fields))
    }

    /// Every value of a field.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let named = self.0.iter().filter(move |(known, _)| known == name);
        named.map(|(_, value)| value.as_str())
    }

    /// A field's first value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// A field that must be there.
    pub fn required(&self, name: &str) -> Result<&str, Refusal> {
        let missing = || Refusal::bad(format!("The field “{name}” is missing."));
        self.get(name).ok_or_else(missing)
    }

    /// A field as a number or the like; `None` if it is missing or empty.
    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let value = self
            .get(name)
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let wrong = |text| Refusal::bad(format!("The field “{name}” cannot be “{text}”."));
        value
            .map(|text| text.parse().map_err(|_| wrong(text)))
            .transpose()
    }
}
