//! One request from start to finish, written as blocking code.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::rc::Rc;

use ureq::BodyReader;
use ureq::http::header::{
    AUTHORIZATION, COOKIE, IF_MODIFIED_SINCE, IF_NONE_MATCH, PROXY_AUTHORIZATION,
};
use ureq::http::{self, HeaderName, HeaderValue, Uri};
use url::{Position, Url};

use super::client::Client;
use super::dial::{Peer, peer_behind_proxy, proxy_refusal};
use super::head::Framing;
use super::proxy::{Proxy, basic_credentials};
use super::task::Task;
use super::transport::BUFFER_BYTES;
use super::{Ending, Failure, Head, Reply, Request};

/// The request line has to fit the connection's buffer.
const MAX_URL_BYTES: usize = BUFFER_BYTES - 64;

/// An unwanted body up to this size costs less to read off than a new connection would.
const MAX_DRAINED_BYTES: u64 = 16 * 1024;

const PIECE_BYTES: usize = 8 * 1024;

/// A request, and what its transport learns on the way.
pub(super) struct Trip {
    pub client: Rc<Client>,
    pub request: Request,
    pub peer: Cell<Option<Peer>>,
    pub head: Cell<Option<Head>>,
    pub used_pooled: Cell<bool>,
    is_retry: Cell<bool>,
}

impl Trip {
    pub fn new(client: Rc<Client>, request: Request) -> Self {
        Self {
            client,
            request,
            peer: Cell::new(None),
            head: Cell::new(None),
            used_pooled: Cell::new(false),
            is_retry: Cell::new(false),
        }
    }

    /// Whether a pooled connection will do. The pool knows hosts by name, and a name that once led
    /// to a private address must not carry a public page's link there.
    pub fn accepts_pooled(&self, peer: Option<Peer>) -> bool {
        // A `POST` must not be sent twice, as one on a stale connection would have to be.
        !self.is_retry.get()
            && self.request.body.is_none()
            && peer.is_none_or(|peer| peer.needs <= self.request.reach)
    }

    pub fn make(&self, task: &Task) -> Result<Reply, Failure> {
        let url = &self.request.url;
        let proxy = self.client.routes.proxy_for(url);
        if proxy.is_some() {
            self.peer.set(Some(peer_behind_proxy(task)?));
        }
        let forwarder = proxy.filter(|_| url.scheme() == "http");
        let body = match self.ask(forwarder) {
            // The server closed an idle connection just as we used it (RFC 9112 section 9.3.1), or
            // sent more on it than its last reply announced.
            Err(Failure::Disconnected | Failure::Protocol(_)) if self.used_pooled.get() => {
                self.is_retry.set(true);
                self.ask(forwarder)
            }
            result => result,
        }?;
        let head = self.head.take().expect("the transport keeps the head");
        let peer = self.peer.get().expect("a request was sent to someone");
        if forwarder.is_some() && head.status() == 407 {
            return Err(proxy_refusal(407));
        }
        self.client.cookies.borrow_mut().store(url, &head);
        let reply = Reply {
            head,
            body: self.client.spools.spool(),
            ending: Ending::Unwanted,
            address: peer.address,
            reach: peer.grants,
        };
        if (self.request.wants_body)(&reply.head) {
            return self.collect(task, body, reply);
        }
        if is_worth_draining(&reply.head) {
            let mut rest = body.take(MAX_DRAINED_BYTES);
            // If this fails, only the connection is lost.
            let drain = || io::copy(&mut rest, &mut io::sink()).ok();
            task.within(self.client.limits.drain, drain);
        }
        Ok(reply)
    }

    /// Sends the request and reads the reply's head.
    fn ask(&self, forwarder: Option<&Proxy>) -> Result<BodyReader<'static>, Failure> {
        let agent = &self.client.agent;
        let mut message = self.message(forwarder)?;
        if let Some(proxy) = forwarder {
            let config = agent.configure_request(message);
            message = config.proxy(Some(proxy.forwarder.clone())).build();
        }
        let response = match &self.request.body {
            Some(body) => agent.run(message.map(|()| &body[..])),
            None => agent.run(message),
        };
        let response = response.map_err(Failure::from_ureq)?;
        Ok(response.into_body().into_reader())
    }

    fn message(&self, forwarder: Option<&Proxy>) -> Result<http::Request<()>, Failure> {
        let Request {
            url, validators, ..
        } = &self.request;
        let mut message = http::Request::new(());
        *message.uri_mut() = target(url)?;
        if self.request.body.is_some() {
            *message.method_mut() = http::Method::POST;
        }
        let headers = message.headers_mut();
        for (name, value) in &self.client.default_headers {
            headers.insert(name, value.clone());
        }
        let cookies = self.client.cookies.borrow_mut().header_for(url);
        let proxy_credentials = forwarder.and_then(|proxy| basic_credentials(&proxy.url));
        let unsendable = |name: &str| Failure::Protocol(format!("cannot send this {name} header"));
        for (name, value) in [
            (IF_NONE_MATCH, &validators.etag),
            (IF_MODIFIED_SINCE, &validators.last_modified),
            (COOKIE, &cookies),
            (AUTHORIZATION, &basic_credentials(url)),
            (PROXY_AUTHORIZATION, &proxy_credentials),
        ] {
            if let Some(value) = value {
                let value = HeaderValue::from_bytes(value.as_bytes());
                let value = value.map_err(|_| unsendable(name.as_str()))?;
                headers.insert(name, value);
            }
        }
        for &(name, ref value) in &self.request.headers {
            let value = HeaderValue::from_bytes(value.as_bytes());
            let header = HeaderName::try_from(name).ok().zip(value.ok());
            let (name, value) = header.ok_or_else(|| unsendable(name))?;
            headers.insert(name, value);
        }
        Ok(message)
    }

    /// Moves the body into the reply's spool.
    // Inlined, its buffer would deepen the stack under every TLS handshake.
    #[inline(never)]
    fn collect(
        &self,
        task: &Task,
        mut body: impl Read,
        mut reply: Reply,
    ) -> Result<Reply, Failure> {
        let limit = self.request.body_limit_bytes;
        let mut pause_at = self.request.pause_at_bytes;
        let framing = reply.head.framing()?;
        let mut piece = [0; PIECE_BYTES];
        reply.ending = loop {
            let held = reply.body.len();
            if framing == Framing::Length(held) {
                break Ending::Whole;
            }
            if held < limit && pause_at.is_some_and(|at| at <= held) {
                reply.ending = Ending::Paused;
                (reply, pause_at) = task.pause(reply).ok_or(Failure::Disconnected)?;
                pause_at = pause_at.filter(|&at| at > held);
            }
            // At the limit, one more byte tells a body that is too long from one that just fits.
            let wanted = pause_at.unwrap_or(limit).min(limit) - held;
            let wanted = wanted.clamp(1, PIECE_BYTES as u64) as usize;
            let count = match body.read(&mut piece[..wanted]) {
                Ok(0) => break Ending::Whole,
                Ok(_) if held == limit => break Ending::TooLong,
                Ok(count) => count,
                Err(error) => match Failure::from_ureq(error.into()) {
                    Failure::TimedOut => break Ending::TimedOut,
                    _ => break Ending::Disconnected,
                },
            };
            let spooled = reply.body.write_all(&piece[..count]);
            spooled.map_err(|error| Failure::Spool(error.to_string()))?;
        };
        Ok(reply)
    }
}

fn is_worth_draining(head: &Head) -> bool {
    head.keeps_alive()
        && match head.framing() {
            Ok(Framing::Length(bytes)) => bytes <= MAX_DRAINED_BYTES,
            framing => framing == Ok(Framing::Chunks),
        }
}

/// The URL without its name, password and fragment.
fn target(url: &Url) -> Result<Uri, Failure> {
    let refuse = |why: String| Failure::Protocol(format!("cannot ask for this URL: {why}"));
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refuse("it is neither http nor https".into()));
    }
    let rest = &url[Position::BeforeHost..Position::AfterQuery];
    if rest.len() > MAX_URL_BYTES {
        return Err(refuse(format!("it is longer than {MAX_URL_BYTES} bytes")));
    }
    Uri::try_from([url.scheme(), "://", rest].concat()).map_err(|error| refuse(error.to_string()))
}
