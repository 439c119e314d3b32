//! What is followed, how, and when it is next due.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::links::live::Counter;
use crate::net::Reach;
use crate::pile::phrases::moment;

/// The pause after a first failure. It doubles with each further one, up to the usual interval.
const FIRST_RETRY_S: i64 = 60;

/// A URL, and the addresses that it may lead to: private ones only if the user named it, or a
/// private server did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// An `http` or `https` URL.
    pub url: Url,
    /// What a request for it may reach.
    pub reach: Reach,
}

impl Address {
    /// One that the user has named.
    pub fn trusted(url: Url) -> Self {
        let reach = Reach::Any;
        Self { url, reach }
    }

    /// Another with the same reach, if it is a web address.
    pub fn beside(&self, url: Url) -> Option<Self> {
        let (is_web, reach) = (matches!(url.scheme(), "http" | "https"), self.reach);
        (is_web && url.username().is_empty() && url.password().is_none())
            .then_some(Self { url, reach })
    }

    /// The one that a reference in this one's document stands for.
    pub fn join(&self, reference: &str) -> Option<Self> {
        self.beside(self.url.join(reference).ok()?)
    }

    /// One within this one, taken as a folder.
    pub fn within(&self, path: &str) -> Self {
        let mut inner = self.clone();
        let folder = self.url.path().trim_end_matches('/');
        inner.url.set_path(&format!("{folder}/{path}"));
        inner
    }

    /// The same without the parameters of these names.
    pub fn without(&self, names: &[&str]) -> Self {
        let pairs = self.url.query_pairs();
        let kept: Vec<_> = pairs
            .filter(|(name, _)| !names.contains(&&**name))
            .collect();
        let mut bare = self.clone();
        bare.url.set_query(None);
        bare.with(kept.iter().map(|(name, value)| (&**name, &**value)))
    }

    /// The same with more parameters.
    pub fn with<'a>(&self, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut longer = self.clone();
        for (name, value) in pairs {
            longer.url.query_pairs_mut().append_pair(name, value);
        }
        longer
    }

    /// The value of a parameter.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let found = self.url.query_pairs().find(|(known, _)| known == name);
        found.map(|(_, value)| value.into_owned())
    }
}

/// The protocols by which changes are pulled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Atom or RSS, whose entries may lead to changesets.
    #[serde(alias = "atom", alias = "rss")]
    Feed,
    /// An OAI-PMH repository.
    #[serde(alias = "oai-pmh")]
    Oai,
    /// A folder of changesets in DBpedia Live's layout.
    Live,
    /// A SPARQL endpoint.
    Sparql,
    /// Files of RDF that are replaced whole.
    Dump,
    /// Another haypile's events.
    Node,
}

/// How a source is pulled. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The protocol.
    pub kind: Kind,
    /// Where it is spoken.
    pub address: Address,
    /// Files that hold the whole data set.
    pub dumps: Vec<Address>,
    /// The last changeset that is not to be applied.
    pub after: Option<Counter>,
    /// What to mirror of an endpoint; everything, if none.
    pub query: Option<String>,
}

impl Plan {
    /// A plan without options.
    pub fn new(kind: Kind, address: Address) -> Self {
        Self {
            kind,
            address,
            dumps: Vec::new(),
            after: None,
            query: None,
        }
    }
}

/// Something that a pile follows.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) id: i64,
    /// The URL by which it was named.
    pub name: String,
    /// Whether it is followed for subscribers alone. Its events then stay out of the pile's own.
    pub is_for_others: bool,
    /// How it is pulled.
    pub plan: Plan,
    /// The time between pulls.
    pub interval_s: i64,
    /// The triples in its mirror.
    pub triples: i64,
    /// When a pull last began; 0 if none has.
    pub tried: i64,
    /// When a pull last succeeded.
    pub pulled: Option<i64>,
    /// The pulls that have failed since.
    pub failures: u32,
    /// Why the last pull failed.
    pub problem: Option<String>,
}

impl Source {
    pub(super) const COLUMNS: &str =
        "id, name, is_for_others, plan, interval_s, triples, tried, pulled, failures, problem";

    pub(super) fn of(row: &rusqlite::Row) -> Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            is_for_others: row.get(2)?,
            plan: serde_json::from_str(&row.get::<_, String>(3)?)?,
            interval_s: row.get(4)?,
            triples: row.get(5)?,
            tried: row.get(6)?,
            pulled: row.get(7)?,
            failures: row.get(8)?,
            problem: row.get(9)?,
        })
    }

    /// When it is to be pulled next.
    pub fn due(&self, now: i64) -> i64 {
        let pause = match self.failures {
            0 => self.interval_s,
            failures => backoff(FIRST_RETRY_S, failures, self.interval_s),
        };
        // A board without a clock can start up in the past.
        if self.tried > now {
            now
        } else {
            self.tried + pause
        }
    }

    /// The source as a row of a listing.
    pub fn row(&self, now: i64) -> Value {
        json!({
            "source": self.name,
            "kind": self.plan.kind,
            "address": self.plan.address.url,
            "for_others": self.is_for_others,
            "triples": self.triples,
            "every_s": self.interval_s,
            "pulled": self.pulled.map(stamp),
            "due": stamp(self.due(now).max(now)),
            "problem": self.problem,
        })
    }
}

/// The pause after so many failures in a row.
pub(in crate::links) fn backoff(first_s: i64, failures: u32, longest_s: i64) -> i64 {
    (first_s << failures.saturating_sub(1).min(30)).min(longest_s)
}

/// Seconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// A time as RFC 3339 has it.
pub(in crate::links) fn stamp(time: i64) -> String {
    moment(time.max(0).unsigned_abs()).to_string()
}
