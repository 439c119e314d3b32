//! Fixed-size names for URLs and hosts.

use memchr::memchr;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The hash of a URL. Spellings that RFC 3986 §6.2.2 calls equivalent have the same key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UrlKey(#[serde(with = "postcard::fixint::le")] pub u64);

impl UrlKey {
    /// The key of a URL as the `url` crate writes it.
    pub fn of(url: &str) -> Self {
        if memchr(b'%', url.as_bytes()).is_none() {
            return Self(xxh3_64(url.as_bytes()));
        }
        let mut pieces = url.split('%');
        let mut plain = Vec::with_capacity(url.len());
        plain.extend(pieces.next().unwrap_or_default().bytes());
        for piece in pieces {
            let digits = piece.get(..2).filter(|two| !two.starts_with('+'));
            match digits.map(|digits| (digits, u8::from_str_radix(digits, 16))) {
                Some((_, Ok(byte))) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                    plain.push(byte);
                    plain.extend(piece[2..].bytes());
                }
                Some((digits, Ok(_))) => {
                    plain.push(b'%');
                    plain.extend(digits.bytes().map(|digit| digit.to_ascii_uppercase()));
                    plain.extend(piece[2..].bytes());
                }
                _ => plain.extend(b"%".iter().copied().chain(piece.bytes())),
            }
        }
        Self(xxh3_64(&plain))
    }
}

/// The hash of a host's name and any port that is not its scheme's own: the unit of politeness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostKey(#[serde(with = "postcard::fixint::le")] pub u64);

impl HostKey {
    /// The key of a URL's host.
    pub fn of(url: &str) -> Self {
        Self(xxh3_64_with_seed(host_and_port(url).as_bytes(), 1))
    }
}

/// `example.org:8080` of `http://example.org:8080/a`, without the cost of parsing the URL again.
pub fn host_and_port(url: &str) -> &str {
    let rest = without_scheme(url);
    let authority = memchr(b'/', rest.as_bytes()).map_or(rest, |end| &rest[..end]);
    authority.strip_suffix('.').unwrap_or(authority)
}

/// `example.org/a` of `http://example.org/a`.
pub fn without_scheme(url: &str) -> &str {
    let rest = memchr(b':', url.as_bytes()).and_then(|end| url[end..].strip_prefix("://"));
    rest.unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equivalent_escapes_share_a_key_and_reserved_ones_do_not() {
        let key = |path: &str| UrlKey::of(&format!("http://a.test/{path}"));
        assert_eq!(key("%7Eann/%c3%a4"), key("~ann/%C3%A4"));
        assert_ne!(key("a%2Fb"), key("a/b"));
        assert_ne!(key("100%"), key("100"));
    }

    #[test]
    fn both_schemes_of_a_host_are_one_host() {
        assert_eq!(
            HostKey::of("http://a.test/x"),
            HostKey::of("https://a.test./")
        );
        assert_ne!(
            HostKey::of("http://a.test/"),
            HostKey::of("http://a.test:81/")
        );
    }
}
