//! The address of a fleet's server. Its password is never written down or shown.

use std::fmt;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

/// The variable that holds the server's address together with its password.
pub const SERVER_VARIABLE: &str = "HAYPILE_FLEET";
const USUAL_PORT: u16 = 6379;
const FORM: &str = "the fleet's server is written redis://HOST:PORT, or rediss://HOST:PORT for TLS, \
    with any :PASSWORD@ before the host (percent-encoded) and any /DATABASE after the port";

/// A user's name, which may be empty, and a password.
#[derive(Clone, PartialEq)]
pub struct Login(String, Vec<u8>);

impl Login {
    /// The name and the password, for the server alone.
    pub fn reveal(&self) -> (&str, &[u8]) {
        (&self.0, &self.1)
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Login")
    }
}

/// The settings hold a password, and so must not be copied.
#[derive(Debug, thiserror::Error)]
#[error(
    "the fleet's address there has a password, which would travel on sticks; \
     take that out, and put the whole address in the variable {SERVER_VARIABLE}"
)]
pub struct ExposedPassword;

impl ExposedPassword {
    /// Looks at a file's text, since a file with another mistake is still copied and quoted.
    pub(super) fn check(text: &str) -> Result<(), Self> {
        let has_login = |line: &str| {
            let (front, rest) = line.split_once("://").unwrap_or_default();
            let scheme = front.rsplit(|it: char| !it.is_alphabetic()).next();
            scheme.and_then(web_scheme).is_some() && rest.contains('@')
        };
        if text.lines().any(has_login) {
            Err(Self)
        } else {
            Ok(())
        }
    }
}

/// The web's scheme that has TLS just when this one of a server's does.
fn web_scheme(scheme: &str) -> Option<&'static str> {
    match scheme.to_ascii_lowercase().as_str() {
        "redis" | "valkey" => Some("http"),
        "rediss" | "valkeys" => Some("https"),
        _ => None,
    }
}

/// A Redis or Valkey server. It is displayed without its login.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// Its host and port, under `https` if it speaks TLS.
    pub origin: Url,
    /// The number of the database that the fleet uses.
    pub database: u32,
    /// What it wants to be told first.
    pub login: Option<Login>,
}

impl Server {
    /// Reads an address. An error never repeats it.
    pub fn parse(address: &str) -> Result<Self> {
        let (scheme, rest) = address.trim().split_once("://").context(FORM)?;
        let scheme = web_scheme(scheme).context(FORM)?;
        // A password is often pasted as it is, with signs that would end a URL's host.
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (name, password) = login.split_once(':').unwrap_or(("", login));
        let url = Url::parse(&format!("redis://{rest}")).ok().context(FORM)?;
        ensure!(url.query().or(url.fragment()).is_none(), FORM);
        let (host, port) = (url.host_str(), url.port().unwrap_or(USUAL_PORT));
        let origin = Url::parse(&format!("{scheme}://{}:{port}", host.context(FORM)?));
        let database = match url.path().trim_matches('/') {
            "" => 0,
            digits => digits.parse().ok().context(FORM)?,
        };
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        Ok(Self {
            origin: origin.ok().context(FORM)?,
            database,
            login: (!login.is_empty()).then(|| Login(name, percent_decode_str(password).collect())),
        })
    }

    /// The login in [`SERVER_VARIABLE`], if that names this very server: settings can come with a
    /// stranger's pile.
    pub(super) fn login_in_environment(&self) -> Result<Option<Login>> {
        let address = std::env::var(SERVER_VARIABLE).unwrap_or_default();
        if address.is_empty() {
            return Ok(None);
        }
        let named = Self::parse(&address).context(SERVER_VARIABLE)?;
        Ok(named.login.filter(|_| named.origin == self.origin))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = &self.origin;
        let tls = if origin.scheme() == "https" { "s" } else { "" };
        let host = origin.host_str().unwrap_or_default();
        let port = origin.port_or_known_default().unwrap_or(USUAL_PORT);
        write!(formatter, "redis{tls}://{host}:{port}")?;
        match self.database {
            0 => Ok(()),
            database => write!(formatter, "/{database}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_in_one_spelling_without_its_login() {
        for (typed, shown, login) in [
            ("redis://Hub.test", "redis://hub.test:6379", None),
            (" REDISS://[::1]:443/2 ", "rediss://[::1]:443/2", None),
            (
                "valkey://:a%40b@hub:80/0",
                "redis://hub:80",
                Some(("", "a@b")),
            ),
            (
                "redis://ann:p/#?@:@hub:7/",
                "redis://hub:7",
                Some(("ann", "p/#?@:")),
            ),
            (
                "redis://secret@hub:7",
                "redis://hub:7",
                Some(("", "secret")),
            ),
        ] {
            let server = Server::parse(typed).unwrap();
            assert_eq!(server.to_string(), shown);
            let login = login.map(|(name, password): (&str, &str)| (name, password.as_bytes()));
            assert_eq!(server.login.as_ref().map(Login::reveal), login);
        }
    }

    #[test]
    fn a_mistake_does_not_show_the_password() {
        for typed in [
            ":secret@hub:1",
            "http://:secret@hub",
            "redis://:secret@",
            "redis://:secret",
            "redis://:secret@hub:99999",
            "redis://hub/secret",
            "redis://hub?password=secret",
        ] {
            let error = format!("{:?}", Server::parse(typed).unwrap_err());
            assert!(error.contains("HOST:PORT") && !error.contains("secret"));
        }
    }
}
