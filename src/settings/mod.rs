//! What the user has chosen for a pile, as `haypile.toml` holds it.

mod address;
mod budget;
mod file;
mod inputs;
mod server;
mod watching;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

pub use self::address::{parse_address, parse_host};
pub use self::budget::{Budget, Hours};
pub use self::file::SETTINGS;
pub use self::inputs::{
    INPUTS, PUBLIC_ONLY, Seed, input_name, keep_input, keep_stream, read_seeds,
};
pub use self::server::{ExposedPassword, Login, SERVER_VARIABLE, Server};
pub use self::watching::Watching;
use crate::engines::{Keys, Manners, SearchSettings};
use crate::focus::Tuning;
use crate::frontier::{Shard, Strategy};
use crate::ontology::MAX_EXAMPLES;
use crate::pile::SEGMENT_BYTES;

/// The version of `haypile.toml` that this program writes.
const FORMAT: u32 = 1;
const USUAL_OUTBOX_MB: u32 = 32;
/// The least memory that a crawl can work in.
pub const LEAST_MEMORY_MB: u32 = 4;

/// Which pages are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keep {
    /// Those on topic.
    Relevant,
    /// Every page; no path is pruned.
    All,
}

/// How far from its starting points a crawl may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Range {
    /// To any host.
    Web,
    /// To the starting points' hosts.
    Site,
    /// To the starting points' folders.
    Folder,
}

/// Where on pages the records of one table are. It is checked when records are asked for, so that
/// a mistake here stops no crawl.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordTable {
    /// If any, only pages whose URL has one of these patterns.
    pub pages: Vec<String>,
    /// The CSS selector of each record's element; `None` for one record a page.
    pub each: Option<String>,
    /// Each as `NAME[:TYPE] = SELECTOR [@ATTRIBUTE]`.
    pub fields: Vec<String>,
}

/// A pile's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The file's version.
    pub format: u32,
    /// On-topic pages: URLs, or files within the pile.
    pub examples: Vec<String>,
    /// Words and phrases of the topic.
    pub terms: Vec<String>,
    /// A thesaurus, ontology or term list, within the pile.
    pub ontology: Option<String>,
    /// If any, only these of its concepts and those below them are the topic.
    pub branches: Vec<String>,
    /// Names that were deleted from the ontology, and that examples and terms do not bring back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    /// Starting points that say nothing about the topic.
    pub seeds: Vec<String>,
    /// Files of such starting points, within the pile.
    pub seed_files: Vec<String>,
    /// `None`: best first, or breadth first without a topic.
    pub strategy: Option<Strategy>,
    /// Which pages are stored.
    pub keep: Keep,
    /// The most links from a starting point.
    pub max_depth: Option<u16>,
    /// How far from its starting points the crawl may go.
    pub scope: Range,
    /// If any, links are followed only to these hosts and those under them.
    pub hosts: Vec<String>,
    /// Hosts that are never asked, with those under them.
    pub exclude_hosts: Vec<String>,
    /// If any, a link is followed only if its URL has one of these patterns.
    pub include: Vec<String>,
    /// A link is not followed if its URL has one of these patterns.
    pub exclude: Vec<String>,
    /// An address at which site owners can reach the operator.
    pub contact: Option<String>,
    /// The pause between requests to one host.
    pub delay_ms: u32,
    /// The most requests to one host in a day.
    pub daily_cap: u32,
    /// The most requests in flight.
    pub connections: u32,
    /// The deadline of each request.
    pub timeout_s: u32,
    /// A longer body is cut off.
    pub max_page_mb: u32,
    /// The crawler's heap.
    pub memory_mb: u32,
    /// The size of the file of waiting links.
    pub backlog_mb: u32,
    /// The size at which an archive file is closed and the next begun.
    pub segment_mb: u32,
    /// A file of further certificate authorities, within the pile.
    pub ca_file: Option<String>,
    /// This board's part of a harvest that several share.
    pub shard: Option<Shard>,
    /// The server through which they hand links over, without its password.
    pub fleet: Option<String>,
    /// The login that this run was given for that server.
    #[serde(skip)]
    pub login: Option<Login>,
    /// The size of the file of links for other boards.
    pub outbox_mb: Option<u32>,
    /// When the crawler pauses.
    pub budget: Budget,
    /// How pages are scored.
    pub topic: Tuning,
    /// Which search engines are asked, and for what.
    pub search: SearchSettings,
    /// The user's tables of records, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub records: BTreeMap<String, RecordTable>,
    /// Which links are checked, and how often.
    #[serde(skip_serializing_if = "Watching::is_default")]
    pub watch: Watching,
}

/// The settings that an edit of the ontology changes, and that a running crawl follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    /// [`Settings::ontology`].
    pub ontology: Option<String>,
    /// [`Settings::branches`].
    pub branches: Vec<String>,
    /// [`Settings::dropped`].
    pub dropped: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: FORMAT,
            examples: Vec::new(),
            terms: Vec::new(),
            ontology: None,
            branches: Vec::new(),
            dropped: Vec::new(),
            seeds: Vec::new(),
            seed_files: Vec::new(),
            strategy: None,
            keep: Keep::Relevant,
            max_depth: None,
            scope: Range::Web,
            hosts: Vec::new(),
            exclude_hosts: Vec::new(),
            include: Vec::new(),
            exclude: Vec::new(),
            contact: None,
            delay_ms: 1000,
            daily_cap: 5000,
            connections: 16,
            timeout_s: 60,
            max_page_mb: 32,
            memory_mb: 8,
            backlog_mb: 256,
            segment_mb: (SEGMENT_BYTES >> 20) as u32,
            ca_file: None,
            shard: None,
            fleet: None,
            login: None,
            outbox_mb: None,
            budget: Budget::default(),
            topic: Tuning::default(),
            search: SearchSettings::default(),
            records: BTreeMap::new(),
            watch: Watching::default(),
        }
    }
}

/// Whether an example is a URL, and not a file in the pile.
pub fn is_url(example: &str) -> bool {
    example.contains("://")
}

fn drop_repeats(list: &mut Vec<String>) {
    let mut seen = foldhash::HashSet::default();
    list.retain(|item| !item.trim().is_empty() && seen.insert(item.clone()));
}

impl Settings {
    /// Whether the pile is meant to crawl, and does not merely watch links.
    pub fn has_harvest(&self) -> bool {
        let has_seeds = !self.seeds.is_empty() || !self.seed_files.is_empty();
        has_seeds || self.has_topic() || self.keep == Keep::All || self.watch.is_default()
    }

    /// Whether anything here describes a topic.
    pub fn has_topic(&self) -> bool {
        !self.examples.is_empty() || !self.terms.is_empty() || self.ontology.is_some()
    }

    /// The ontology, and how it is used.
    pub fn vocabulary(&self) -> Vocabulary {
        Vocabulary {
            ontology: self.ontology.clone(),
            branches: self.branches.clone(),
            dropped: self.dropped.clone(),
        }
    }

    /// Replaces the ontology, and how it is used.
    pub fn set_vocabulary(&mut self, new: Vocabulary) {
        (self.ontology, self.branches, self.dropped) = (new.ontology, new.branches, new.dropped);
    }

    /// The size at which an archive closes. Only closed ones can be freed, so a storage budget
    /// must hold several.
    pub fn segment_bytes(&self) -> u64 {
        const SEGMENTS_PER_BUDGET: u64 = 8;
        let budget = self.budget.storage_mb.map_or(u64::MAX, Budget::bytes);
        (u64::from(self.segment_mb) << 20).min(budget / SEGMENTS_PER_BUDGET)
    }

    /// Forgets each file that it names, unless `is_kept` says otherwise.
    pub fn retain_files(&mut self, mut is_kept: impl FnMut(&str) -> bool) {
        for names in [&mut self.examples, &mut self.watch.rdf] {
            names.retain(|name| is_url(name) || is_kept(name));
        }
        for names in [&mut self.seed_files, &mut self.watch.lists] {
            names.retain(|name| is_kept(name));
        }
        for name in [&mut self.ca_file, &mut self.ontology] {
            name.take_if(|name| !is_kept(name));
        }
    }

    /// The examples that are URLs.
    pub fn example_urls(&self) -> impl Iterator<Item = &str> {
        self.examples
            .iter()
            .map(String::as_str)
            .filter(|example| is_url(example))
    }

    /// The `User-Agent` of every request.
    pub fn user_agent(&self) -> String {
        let contact = self.contact.as_ref().map(|contact| format!("; +{contact}"));
        let (name, version) = (crate::site::AGENT, env!("CARGO_PKG_VERSION"));
        format!(
            "{name}/{version} (topic harvester{})",
            contact.unwrap_or_default()
        )
    }

    /// The fleet's server, with the login that this run or the environment has for it.
    pub fn server(&self) -> Result<Option<Server>> {
        let Some(address) = &self.fleet else {
            return Ok(None);
        };
        let server = Server::parse(address)?;
        let given = self.login.clone().map(|login| Ok(Some(login)));
        let login = given.unwrap_or_else(|| server.login_in_environment())?;
        Ok(Some(Server { login, ..server }))
    }

    /// The size of the file of links for other boards.
    pub fn outbox_mb(&self) -> u32 {
        self.outbox_mb.unwrap_or(USUAL_OUTBOX_MB)
    }

    fn normalise_fleet(&mut self) -> Result<()> {
        if let Some(address) = &mut self.fleet {
            ensure!(!address.contains('@'), ExposedPassword);
            *address = Server::parse(address)?.to_string();
            ensure!(
                self.shard.is_some(),
                "a fleet's board needs its shard; give --shard I/K too"
            );
        }
        Ok(())
    }

    /// How search engines are to be treated.
    pub fn manners(&self, keys: Keys) -> Manners {
        Manners {
            delay: std::time::Duration::from_millis(self.delay_ms.into()),
            contact: self.contact.clone(),
            keys,
            shard: self.shard,
        }
    }

    /// Puts addresses in one spelling, drops repeats, and refuses values out of range.
    pub fn normalise(&mut self) -> Result<()> {
        self.normalise_fleet()?;
        let urls = self.examples.iter_mut().filter(|example| is_url(example));
        for url in urls.chain(&mut self.seeds) {
            *url = parse_address(url)?.into();
        }
        for host in self.hosts.iter_mut().chain(&mut self.exclude_hosts) {
            *host = parse_host(host)?;
        }
        for list in [
            &mut self.examples,
            &mut self.terms,
            &mut self.branches,
            &mut self.dropped,
            &mut self.seeds,
            &mut self.seed_files,
            &mut self.hosts,
            &mut self.exclude_hosts,
            &mut self.include,
            &mut self.exclude,
        ] {
            drop_repeats(list);
        }
        for (name, value, range) in [
            (
                "examples",
                self.examples.len() as u32,
                0..=MAX_EXAMPLES as u32,
            ),
            ("delay_ms", self.delay_ms, 0..=86_400_000),
            ("daily_cap", self.daily_cap, 1..=u32::MAX),
            ("connections", self.connections, 1..=256),
            ("timeout_s", self.timeout_s, 1..=3600),
            ("max_page_mb", self.max_page_mb, 1..=1024),
            ("memory_mb", self.memory_mb, LEAST_MEMORY_MB..=1024),
            ("backlog_mb", self.backlog_mb, 1..=1 << 20),
            ("outbox_mb", self.outbox_mb(), 1..=2048),
            // With its last page, a segment stays under the 4 GiB that FAT32 allows.
            ("segment_mb", self.segment_mb, 1..=2048),
            (
                "storage_mb",
                self.budget.storage_mb.unwrap_or(1),
                1..=u32::MAX,
            ),
            ("billing_day", self.budget.billing_day.into(), 1..=31),
        ] {
            let (least, most) = (range.start(), range.end());
            ensure!(
                range.contains(&value),
                "{name} is {value}; it must be from {least} to {most}"
            );
        }
        let contact = self.contact.as_deref().unwrap_or_default();
        ensure!(
            contact.len() <= 200 && contact.bytes().all(|byte| matches!(byte, b' '..=b'~')),
            "contact must be an e-mail address or a URL, in at most 200 ASCII characters"
        );
        if self.shard.is_some() {
            // Their order must not make boards compile different ontologies.
            for list in [&mut self.examples, &mut self.terms, &mut self.branches] {
                list.sort();
            }
        }
        self.search.normalise()?;
        self.watch.normalise()?;
        self.topic.check().map_err(|problem| anyhow!(problem))
    }
}
