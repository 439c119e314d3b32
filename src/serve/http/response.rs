//! What a handler answers, and the headers that every answer carries.

use std::{fs, io};

use hyper::StatusCode;
use hyper::header::{HeaderMap, HeaderValue};

use super::body::Content;

/// Sent unless a handler sets its own.
const DEFAULT_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send `Origin: null` with our own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-dns-prefetch-control", "off"),
    ("cache-control", "no-store"),
];

/// An answer.
pub struct Response {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) content: Content,
}

/// Why a request is not served. A handler returns it as its error.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The status to answer with.
    pub status: StatusCode,
    /// A sentence for the user.
    pub message: String,
    header: Option<(&'static str, String)>,
}

impl Response {
    /// A 200 with a body.
    pub fn new(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::of(media_type, Content::Bytes(body.into()))
    }

    /// A 200 with plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new("text/plain; charset=utf-8", text.into())
    }

    /// A 200 with a page.
    pub fn html(page: maud::Markup) -> Self {
        Self::new("text/html; charset=utf-8", page.into_string())
    }

    /// A 200 with JSON.
    pub fn json(value: &serde_json::Value) -> Self {
        Self::new("application/json", value.to_string())
    }

    /// A 200 with the whole of a file, which is sent piece by piece and may be of any size.
    pub fn file(media_type: &str, file: fs::File) -> io::Result<Self> {
        let bytes = file.metadata()?.len();
        Ok(Self::of(media_type, Content::File(file, bytes)))
    }

    /// Sends a browser on to a page, as after a change.
    pub fn see_other(location: &str) -> Self {
        Self::text("")
            .status(StatusCode::SEE_OTHER)
            .with("location", location)
    }

    /// The same with another status.
    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// The same with one more header, whose name is in lower case. Control characters are escaped.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        let value = percent_encoding::utf8_percent_encode(value, percent_encoding::CONTROLS);
        if let Ok(value) = HeaderValue::try_from(value.to_string()) {
            self.headers.append(name, value);
        }
        self
    }

    fn of(media_type: &str, content: Content) -> Self {
        let response = Self {
            status: StatusCode::OK,
            headers: HeaderMap::new(),
            content,
        };
        response.with("content-type", media_type)
    }

    pub(super) fn with_defaults(mut self) -> Self {
        for (name, value) in DEFAULT_HEADERS {
            let entry = self.headers.entry(name);
            entry.or_insert(HeaderValue::from_static(value));
        }
        self
    }
}

impl Refusal {
    /// A refusal with any status.
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            header: None,
        }
    }

    /// A 400.
    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// A 404.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// A 503 that asks the client to come again shortly.
    pub fn busy(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message).with("retry-after", "5")
    }

    /// The same with a header, whose name is in lower case.
    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.header = Some((name, value.into()));
        self
    }

    /// Gives `shown` this refusal's status and header.
    pub(in crate::serve) fn shown_as(&self, shown: Response) -> Response {
        let shown = shown.status(self.status);
        match &self.header {
            Some((name, value)) => shown.with(name, value),
            None => shown,
        }
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        let failure = |error| Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"));
        error.downcast().unwrap_or_else(failure)
    }
}

impl From<Refusal> for Response {
    fn from(refusal: Refusal) -> Self {
        refusal.shown_as(Self::text(format!("{refusal}\n")))
    }
}
