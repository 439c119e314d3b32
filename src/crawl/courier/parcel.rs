//! What a courier is given, and what it brings back.

use std::io::{self, Read};

use url::Url;

use crate::crawl::Setback;
use crate::frontier::Shard;
use crate::net::{Ending, Failure, Inflater, Reach, Reply, Request};
use crate::pile::MAX_REDIRECTS;

/// A request, and the rules by which it is made.
#[derive(Clone, Debug)]
pub struct Parcel {
    /// Its reach limits every hop, and shrinks once a public server redirects.
    pub request: Request,
    /// Whether robots.txt has a say.
    pub obeys_robots: bool,
    /// Past so many, a redirect is [`Undelivered::RedirectLoop`]; with 0, it is the reply.
    pub max_redirects: u8,
    /// Whether a redirect past the pile's `hosts` and `exclude` is the reply, and is not followed.
    pub keeps_to_scope: bool,
    /// So is a redirect to a host that is not this shard's.
    pub shard: Option<Shard>,
}

impl Parcel {
    /// A `GET` that accepts these media types, obeys robots.txt and follows redirects.
    pub fn get(url: Url, reach: Reach, accept: &str) -> Self {
        let mut request = Request::get(url, reach);
        request.headers.push(("Accept", accept.to_owned()));
        Self {
            request,
            obeys_robots: true,
            max_redirects: MAX_REDIRECTS,
            keeps_to_scope: false,
            shard: None,
        }
    }

    /// A `POST`. It goes only to an address that was given for it, so robots.txt is not asked and
    /// no redirect is followed.
    pub fn post(url: Url, reach: Reach, media_type: &str, body: Vec<u8>) -> Self {
        let mut parcel = Self::get(url, reach, "*/*").header("Content-Type", media_type);
        parcel.request.body = Some(body);
        (parcel.obeys_robots, parcel.max_redirects) = (false, 0);
        parcel
    }

    /// Sets a header. An `Authorization` header does not follow a redirect to another origin.
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.request.headers.push((name, value.into()));
        self
    }
}

/// A server's answer, of any status.
pub struct Delivery {
    /// The URL that answered.
    pub url: Url,
    /// The redirects that led there: each URL that was left, and its status.
    pub redirects: Vec<(Url, u16)>,
    /// The reach with which the first URL was asked.
    pub reach_asked: Reach,
    /// The answer. Its `reach` is what the URLs that it names may be asked with.
    pub reply: Reply,
    pub(super) inflater: Option<Box<Inflater>>,
}

impl Delivery {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.reply.head.status()
    }

    /// Itself, if it is a success and whole.
    pub fn success(self) -> Result<Self, Undelivered> {
        match (self.status(), self.reply.ending) {
            (200..300, Ending::Whole | Ending::Unwanted) => Ok(self),
            (200..300, Ending::TooLong) => Err(Undelivered::TooLong(self.reply.body.len())),
            (200..300, _) => Err(Undelivered::Cut),
            (status, _) => Err(Undelivered::Status(status)),
        }
    }

    /// The body without its content coding. Reading fails past `limit_bytes`.
    pub fn content(&mut self, limit_bytes: u64) -> impl Read + '_ {
        let Reply { head, body, .. } = &self.reply;
        (self.inflater.get_or_insert_default()).decode(head, body.reader(), limit_bytes)
    }
}

/// Why there is no answer, or none of use.
#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    /// The request failed.
    #[error(transparent)]
    Failed(#[from] Failure),
    /// The host's robots.txt forbids the URL.
    #[error("forbidden by robots.txt")]
    Robots,
    /// The user has excluded or blocked the host.
    #[error("left out by the settings, a block or a mark")]
    Excluded,
    /// Only the board with this number may ask the host.
    #[error("its site is left to board {0} of the fleet")]
    OtherBoard(u16),
    /// The host is left alone for longer than is worth waiting.
    #[error("the site {}", .0.phrase())]
    Resting(Setback),
    /// The host has had its requests for the day.
    #[error("the site has had its daily cap of requests")]
    DailyCap,
    /// The redirects never end.
    #[error("a redirect loop")]
    RedirectLoop,
    /// A redirect leads to something other than a web address.
    #[error("it redirects to no web address")]
    BadRedirect,
    /// From [`Delivery::success`]: the status is not a success.
    #[error("status {0}")]
    Status(u16),
    /// From [`Delivery::success`]: the body passed its limit.
    #[error("the reply is longer than {0} bytes")]
    TooLong(u64),
    /// From [`Delivery::success`]: the body broke off, or took too long.
    #[error("the reply broke off")]
    Cut,
    /// [`super::Courier::stop_when`] says to stop.
    #[error("stopped")]
    Stopped,
    /// This device cannot wait for its sockets.
    #[error(transparent)]
    Device(#[from] io::Error),
}
