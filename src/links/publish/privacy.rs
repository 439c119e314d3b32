//! What must not be published, and IRIs for what may.

use std::fmt::Write;
use std::sync::LazyLock;

use oxrdf::NamedNodeRef;
use regex_lite::Regex;

/// A user before a host, or a parameter whose name says that its value opens a door.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let user = r#"://[^/?#\s<>"]*@|%3A%2F%2F[^/?#&\s%]*%3A[^/?#&\s%]*%40"#;
    let names = "password|passwd|passwort|pwd|pass|secret|token|api[-_]?key|j?session[-_]?id|\
        phpsessid|amz-signature|goog-signature";
    Regex::new(&format!(r"(?i){user}|[?&;#](\w+[-_.])*({names})=[^&\s]")).expect("it is valid")
});

/// Whether a text is or holds a URL with a password, or something as good as one.
pub fn has_secret(text: &str) -> bool {
    // The pattern is slow, and hardly any text has one of these.
    (text.contains(['@', '=']) || text.contains("%40")) && SECRET.is_match(text)
}

/// An address as an IRI; `None` if it can be none, has a secret, or names a local file.
pub fn public_iri(address: &str) -> Option<String> {
    if has_secret(address)
        || address
            .get(..5)
            .is_some_and(|start| start.eq_ignore_ascii_case("file:"))
    {
        return None;
    }
    if NamedNodeRef::new(address).is_ok() {
        return Some(address.to_owned());
    }
    // Browsers and the URL standard leave some characters as they are that RFC 3987 forbids.
    let host_at = address.find("://")? + "://".len();
    let path_at = host_at + address[host_at..].find(['/', '?', '#'])?;
    let (mut iri, fragment_at) = (address[..path_at].to_owned(), address.find('#'));
    for (at, byte) in address.bytes().enumerate().skip(path_at) {
        let is_escape = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
        let is_allowed = match byte {
            b'%' => address
                .as_bytes()
                .get(at + 1..at + 3)
                .is_some_and(is_escape),
            b'#' => Some(at) == fragment_at,
            _ => byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/?".contains(&byte),
        };
        match is_allowed {
            true => iri.push(byte.into()),
            false => write!(iri, "%{byte:02X}").ok()?,
        }
    }
    NamedNodeRef::new(&iri).is_ok().then_some(iri)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_becomes_a_valid_iri() {
        for (url, iri) in [
            ("http://a.test/ä?q=%20", "http://a.test/ä?q=%20"),
            (
                "http://[::1]:8/a|b^?x[]=100%&y={%41}",
                "http://[::1]:8/a%7Cb%5E?x%5B%5D=100%25&y=%7B%41%7D",
            ),
            ("http://a.test/a b>#c#d", "http://a.test/a%20b%3E#c%23d"),
            (
                "https://a.test/@ann?bypass=1&passage=2",
                "https://a.test/@ann?bypass=1&passage=2",
            ),
            ("urn:isbn:0451450523", "urn:isbn:0451450523"),
        ] {
            assert_eq!(public_iri(url).as_deref(), Some(iri));
        }
    }

    #[test]
    fn secrets_and_local_files_are_not_public() {
        for url in [
            "http://ann:secret@a.test/",
            "ftp://key@a.test/",
            "http://a.test/?next=http://ann:secret@b.test/",
            "http://a.test/?next=http%3A%2F%2Fann%3Asecret%40b.test",
            "http://a.test/login?user=ann&Password=x",
            "http://a.test/#access_token=x",
            "http://a.test/a;jsessionid=1F",
            "http://a.test/a?session_id=1F",
            "http://a.test/a.pdf?X-Amz-Expires=60&X-Amz-Signature=1F",
            "FILE:///home/ann/data.ttl",
            "no address",
        ] {
            assert_eq!(public_iri(url), None, "{url}");
        }
    }
}
