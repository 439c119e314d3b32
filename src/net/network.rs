//! What the crawl asks of the network, and what it gets back.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use url::Url;

use super::{Answer, Call, Failure, Head, Reach, Validators};
use crate::storage::Spool;

const DEFAULT_BODY_LIMIT_BYTES: u64 = 16 << 20;

/// One `GET` or `POST`.
#[derive(Clone, Debug)]
pub struct Request {
    /// An `http` or `https` URL. A name and password in it go to its own host only.
    pub url: Url,
    /// The addresses that the request may go to.
    pub reach: Reach,
    /// Makes the request conditional.
    pub validators: Validators,
    /// Further headers. One named like a default, such as `Accept`, replaces it.
    pub headers: Vec<(&'static str, String)>,
    /// Makes the request a `POST` of these bytes.
    pub body: Option<Vec<u8>>,
    /// A longer body is cut here, with [`Ending::TooLong`].
    pub body_limit_bytes: u64,
    /// A longer body stops here for now, with [`Ending::Paused`].
    pub pause_at_bytes: Option<u64>,
    /// If this says no, the reply has no body and [`Ending::Unwanted`].
    pub wants_body: fn(&Head) -> bool,
}

impl Request {
    /// An unconditional request for the first 16 MiB of any kind of body.
    pub fn get(url: Url, reach: Reach) -> Self {
        Self {
            url,
            reach,
            validators: Validators::default(),
            headers: Vec::new(),
            body: None,
            body_limit_bytes: DEFAULT_BODY_LIMIT_BYTES,
            pause_at_bytes: None,
            wants_body: |_| true,
        }
    }
}

/// Why a body stops where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It is complete.
    Whole,
    /// It reached [`Request::pause_at_bytes`]. The ticket stays in use until it is abandoned, or
    /// resumed and ends another way.
    Paused,
    /// [`Request::wants_body`] declined it.
    Unwanted,
    /// There was more than [`Request::body_limit_bytes`].
    TooLong,
    /// The deadline passed.
    TimedOut,
    /// The connection or its framing broke.
    Disconnected,
}

/// What a server answered.
pub struct Reply {
    /// The status line and headers.
    pub head: Head,
    /// The body without chunk framing, and still in its content coding.
    pub body: Spool,
    /// Whether that is all of the body.
    pub ending: Ending,
    /// The server's address; unknown through a proxy.
    pub address: Option<IpAddr>,
    /// What this page's links may reach: [`Reach::Any`] only if the server itself is private.
    pub reach: Reach,
}

/// Names a request in flight. The caller chooses it, below the number of connections.
pub type Ticket = usize;

/// What ends a [`Network::wait`].
pub enum Event {
    /// A server answered.
    Replied(Ticket, Reply),
    /// No answer came.
    Failed(Ticket, Failure),
    /// The timeout passed, a signal arrived, or a wake source had something to read.
    Woken,
}

/// The crawl's view of the network, which tests can simulate.
pub trait Network {
    /// Begins a request on a ticket that is not in use.
    fn start(&mut self, ticket: Ticket, request: Request);

    /// Reads on after [`Ending::Paused`], adding to the body of `reply`.
    fn resume(&mut self, ticket: Ticket, reply: Reply, pause_at_bytes: Option<u64>);

    /// Frees a ticket that is paused or in flight. No further event comes of its request.
    fn abandon(&mut self, ticket: Ticket);

    /// Sleeps until something happens. Deadlines run only during this call.
    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<Event>;

    /// The bytes sent and received on sockets so far, TLS and DNS included.
    fn traffic_bytes(&self) -> u64;

    /// Begins a call to a fleet's server, in the place of any other. Its end gives [`Event::Woken`].
    fn call(&mut self, _call: Call) {}

    /// Takes the answer to the last call, if it has come.
    fn answer(&mut self) -> Option<Answer> {
        None
    }
}
