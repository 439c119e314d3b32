//! Who may ask what.
//!
//! The Host check keeps out a site whose name has been pointed at this machine (DNS rebinding).
//! The Origin and Fetch Metadata checks keep out requests that another site makes the user's
//! browser send.

use hyper::{Method, StatusCode};
use url::{Host, Url};

use super::token::{self, Token};
use super::{Refusal, Request};

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The pile's user: anyone on this machine while it serves only loopback, else the token's holder.
    Owner,
    /// Anyone's browser, for what a user needs before signing in. It shows nothing of the pile.
    Visitor,
    /// The user and the peers, or everyone with `--public`. It changes nothing, even by POST.
    Reader,
    /// A machine that sends the peers' token as `Authorization: Bearer`, on loopback too.
    Peer,
    /// Anyone: the handler checks a secret of its own, as a WebSub callback does.
    Hub,
}

/// The rules of one server.
pub struct Guard {
    /// The user's token. Without one, only loopback is served.
    owner: Option<Token>,
    peer: Option<Token>,
    /// The names that the server answers to, besides `localhost` and numeric addresses.
    names: Vec<String>,
    is_public: bool,
    /// Stands for the token in a cookie, which servers on this host's other ports get to see too.
    session: String,
    cookie_name: String,
}

impl Guard {
    /// The rules for a server on `port`. `names` are in the form that a URL's host has.
    pub fn new(
        port: u16,
        owner: Option<Token>,
        peer: Option<Token>,
        names: Vec<String>,
        is_public: bool,
    ) -> Self {
        Self {
            owner,
            peer,
            names,
            is_public,
            session: token::fresh(),
            cookie_name: format!("haypile-{port}"),
        }
    }

    /// Whether readers need no token.
    pub fn is_public(&self) -> bool {
        self.is_public
    }

    /// The `Set-Cookie` value that signs a browser in, if `offered` is the user's token.
    pub fn sign_in(&self, offered: &str) -> Option<String> {
        let (name, session) = (&self.cookie_name, &self.session);
        let is_right = self.owner.as_ref()?.is(offered);
        is_right.then(|| format!("{name}={session}; Path=/; HttpOnly; SameSite=Lax"))
    }

    /// Lets a request in, or says why not. It looks only at the head.
    pub fn admit(&self, audience: Audience, request: &Request) -> Result<(), Refusal> {
        let bears = |token: &Option<Token>| {
            let pair = token.as_ref().zip(offered_token(request));
            pair.is_some_and(|(token, offered)| token.is(&offered))
        };
        match audience {
            Audience::Hub => return Ok(()),
            Audience::Peer if self.peer.is_none() => {
                return Err(forbidden(
                    "This node takes no peers: it was started without --peer-token-file.",
                ));
            }
            Audience::Peer if request.header("origin").is_some() => {
                return Err(forbidden("This address is not for browsers."));
            }
            Audience::Peer if bears(&self.peer) => return Ok(()),
            Audience::Peer => return Err(unauthorised("This needs the peers' token.")),
            Audience::Owner | Audience::Visitor | Audience::Reader => {}
        }
        self.check_host(request)?;
        if audience == Audience::Reader && self.is_public {
            return Ok(());
        }
        check_origin(request)?;
        let has_token = bears(&self.owner);
        let is_known = match audience {
            Audience::Visitor => true,
            Audience::Reader if bears(&self.peer) => true,
            _ => has_token || self.owner.is_none() || self.has_session(request),
        };
        if !is_known {
            return Err(unauthorised("This needs the token."));
        }
        // Browsers name the origin of every POST; only a program may leave it out.
        let is_change = request.method == Method::POST && audience != Audience::Reader;
        if is_change && !has_token && request.header("origin").is_none() {
            return Err(forbidden("A change must name its Origin."));
        }
        Ok(())
    }

    fn check_host(&self, request: &Request) -> Result<(), Refusal> {
        let is_local = self.owner.is_none();
        let is_relayed = ["forwarded", "x-forwarded-for"]
            .iter()
            .any(|name| request.header(name).is_some());
        if is_local && is_relayed {
            return Err(forbidden(
                "Behind a proxy, start haypile serve with --name, so that it asks for the token.",
            ));
        }
        let url = Url::parse(&format!("http://{}/", request.host())).ok();
        let is_ours = match url.as_ref().and_then(Url::host) {
            Some(Host::Domain(name)) => {
                let name = name.trim_end_matches('.');
                name == "localhost" || self.names.iter().any(|known| known == name)
            }
            Some(Host::Ipv4(address)) => !is_local || address.is_loopback(),
            Some(Host::Ipv6(address)) => !is_local || address.is_loopback(),
            None => false,
        };
        is_ours.then_some(()).ok_or_else(|| {
            forbidden("This server does not answer to that host name; --name adds one.")
        })
    }

    fn has_session(&self, request: &Request) -> bool {
        let cookies = request.header("cookie").unwrap_or_default().split(';');
        cookies
            .filter_map(|cookie| cookie.trim().split_once('='))
            .any(|(name, value)| name == self.cookie_name && Token::of(&self.session).is(value))
    }
}

/// Another site may link to a page, and do nothing else.
fn check_origin(request: &Request) -> Result<(), Refusal> {
    let is_foreign_origin = request.header("origin").is_some_and(|origin| {
        let host = origin.split_once("://").map(|(_, host)| host);
        !host.is_some_and(|host| host.eq_ignore_ascii_case(request.host()))
    });
    let is_foreign_site = matches!(
        request.header("sec-fetch-site"),
        Some("cross-site" | "same-site")
    );
    let is_link =
        request.method != Method::POST && request.header("sec-fetch-dest") == Some("document");
    if is_foreign_origin || (is_foreign_site && !is_link) {
        return Err(forbidden("This request came from another site."));
    }
    Ok(())
}

/// A bearer token, or the password of basic authentication, which is all that some harvesters send.
fn offered_token(request: &Request) -> Option<String> {
    let (scheme, value) = request.header("authorization")?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let pair = data_encoding::BASE64.decode(value.trim().as_bytes()).ok()?;
        return Some(str::from_utf8(&pair).ok()?.split_once(':')?.1.to_owned());
    }
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| value.to_owned())
}

fn forbidden(message: &str) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, message)
}

fn unauthorised(message: &str) -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, message).with("www-authenticate", "Bearer")
}
