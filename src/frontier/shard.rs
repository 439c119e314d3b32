//! Which of several boards a host belongs to.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::pile::host_and_port;

/// The most boards in a fleet.
pub const MAX_BOARDS: u16 = 1024;

/// One board's part of a harvest, written `I/K`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    number: u16,
    count: u16,
}

impl Shard {
    /// Which board this is, from 1.
    pub fn number(self) -> u16 {
        self.number
    }

    /// How many boards there are.
    pub fn count(self) -> u16 {
        self.count
    }

    /// The numbers of the other boards.
    pub fn others(self) -> impl Iterator<Item = u16> {
        (1..=self.count).filter(move |&number| number != self.number)
    }

    /// The number of the board that a name falls to. Every release must give the same.
    pub fn deal(self, name: &[u8]) -> u16 {
        (xxh3_64(name) % u64::from(self.count)) as u16 + 1
    }

    /// The number of the board that fetches a URL, which is as the `url` crate writes it.
    pub fn owner(self, url: &str) -> u16 {
        self.deal(site(url).as_bytes())
    }

    /// Whether this board fetches a URL.
    pub fn owns(self, url: &str) -> bool {
        self.owner(url) == self.number
    }
}

/// A URL's registrable domain, or its IP address: what one owner is likely to run.
fn site(url: &str) -> &str {
    let authority = host_and_port(url);
    if let Some(end) = authority.find(']') {
        return &authority[..=end];
    }
    let host = authority.split(':').next().unwrap_or_default();
    let host = host.trim_end_matches('.');
    if host.parse::<Ipv4Addr>().is_ok() {
        return host;
    }
    psl::domain_str(host).unwrap_or(host)
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |digits: &str| digits.trim().parse::<u16>().ok();
        let parts = text.split_once('/');
        parts
            .and_then(|(own, all)| number(own).zip(number(all)))
            .map(|(number, count)| Self { number, count })
            .filter(|shard| (1..=shard.count).contains(&shard.number) && shard.count <= MAX_BOARDS)
            .ok_or_else(|| {
                format!(
                    "a shard is I/K, such as 2/3: this board's number from 1 to K, \
                     and the number of boards, up to {MAX_BOARDS}"
                )
            })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_a_registrable_domain_or_an_address_on_any_port() {
        for (url, expected) in [
            ("https://www.lib.example.co.uk:8443/a", "example.co.uk"),
            ("http://example.org.:81/", "example.org"),
            ("http://ann.github.io/", "ann.github.io"),
            ("http://127.0.1.7:8800/x:y", "127.0.1.7"),
            ("http://[::1]:81/", "[::1]"),
            ("http://localhost/", "localhost"),
        ] {
            assert_eq!(site(url), expected);
        }
    }

    #[test]
    fn sites_fall_evenly() {
        let (shard, mut counts) = ("1/10".parse::<Shard>().unwrap(), [0; 10]);
        for number in 0..10_000 {
            counts[usize::from(shard.owner(&format!("http://site{number}.org/"))) - 1] += 1;
        }
        assert!(counts.iter().all(|count| (900..1100).contains(count)));
    }

    /// The values are from the reference xxHash.
    #[test]
    fn the_hash_never_changes() {
        let shard: Shard = "1/1000".parse().unwrap();
        assert_eq!(shard.owner("https://www.example.org/"), 278);
        assert_eq!(shard.owner("http://127.0.1.1:80/"), 8);
    }

    #[test]
    fn only_a_board_within_its_fleet_is_a_shard() {
        assert_eq!(" 2 / 3".parse::<Shard>().unwrap().to_string(), "2/3");
        for text in ["0/3", "4/3", "1/0", "3", "1/1025", "a/b", "-1/3", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
