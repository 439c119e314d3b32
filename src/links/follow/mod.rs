//! Keeps a local mirror in step with feeds, repositories, changesets and endpoints, and turns
//! their changes into link events.
//!
//! ```text
//! discover -> plan -> sources -> mirror -> the pile's events
//!                        ^
//!                      client
//! ```

pub(super) mod client;
mod description;
mod discover;
mod graph;
mod mirror;
mod private;
mod reasons;
mod secret;
pub(super) mod source;
mod sources;
pub(super) mod wire;
mod xml;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::client::{Allowed, Client};
pub use self::mirror::{Changes, MIRROR, Mirror};
pub use self::private::{PRIVATE, Private};
pub(super) use self::reasons::{TOLD_BY, is_followed};
pub use self::secret::{SIGNATURE, Secret};
pub use self::source::{Address, Kind, Plan, Source, now};
use self::sources::Pull;
use super::live::Counter;
use crate::net::Reach;
use crate::progress::Progress;
use crate::storage::{Disk, Lock};

/// The lock that the one process which changes a mirror holds.
pub const LOCK: &str = "follow.lock";
const HOUR_S: i64 = 3600;
/// How often a feed is pulled for others.
const FOR_OTHERS_INTERVAL_S: i64 = 15 * 60;

/// Where pushes for a source can be asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hub {
    /// What takes subscriptions.
    pub address: Address,
    /// What the hub calls the source.
    pub topic: String,
}

/// What the user says of a source, besides its URL.
#[derive(Default)]
pub struct Wishes {
    /// The protocol, if it is not to be found out.
    pub kind: Option<Kind>,
    /// Files to fill the mirror from, before changesets are applied.
    pub dumps: Vec<Url>,
    /// The last changeset that is not to be applied.
    pub after: Option<Counter>,
    /// What to take from an endpoint.
    pub query: Option<String>,
    /// The time between pulls.
    pub interval_s: Option<i64>,
    /// What lets us in.
    pub token: Option<Secret>,
}

/// How a pull went.
pub struct Pulled {
    /// What it did, even if it then failed.
    pub changes: Changes,
    /// What it got past.
    pub warnings: Vec<String>,
    /// What stopped it.
    pub problem: Option<String>,
}

/// The right to change a pile's mirror, and the means.
pub struct Follower {
    /// The sources.
    pub mirror: Mirror,
    client: Client,
    disk: Disk,
    _lock: Lock,
}

impl Follower {
    /// `None` if another haypile is following for longer than `patience`.
    pub fn open(disk: &Disk, patience: Duration) -> Result<Option<Self>> {
        let failure = || format!("cannot lock {}", disk.root().display());
        let Some(lock) = disk.lock(LOCK, patience).with_context(failure)? else {
            return Ok(None);
        };
        let client = Client::new(disk)?;
        let mirror = Mirror::open(disk, client.settings.budget.clone())?;
        mirror.hand_over_news()?;
        Ok(Some(Self {
            mirror,
            client,
            disk: disk.clone(),
            _lock: lock,
        }))
    }

    /// Starts to follow a URL, or changes the interval or the token of one that is followed.
    pub fn add(&mut self, url: &Url, wishes: Wishes) -> Result<Source> {
        self.act_for(url, false)?;
        if wishes.token.is_some() {
            self.client.bear(url, wishes.token.clone());
        }
        let known = self.mirror.source(url.as_str(), false)?;
        let (mut plan, usual_s) = match &known {
            Some(source) => (source.plan.clone(), Some(source.interval_s)),
            None => {
                let implied = wishes.query.as_ref().map(|_| Kind::Sparql);
                let kind = wishes.kind.or(implied).or(wishes.after.map(|_| Kind::Live));
                let found =
                    discover::discover(&mut self.client, &Address::trusted(url.clone()), kind)?;
                (found.plan, found.interval_s)
            }
        };
        wishes.apply(&mut plan)?;
        // A mirror that was never filled has nothing to lose by another plan.
        let is_settled = |source: &Source| source.triples > 0 || source.pulled.is_some();
        ensure!(
            known
                .filter(is_settled)
                .is_none_or(|source| source.plan == plan),
            "{url} is already followed in another way; --forget drops that"
        );
        if let Some(token) = &wishes.token {
            Private::open(&self.disk)?.keep_token(url, token)?;
        }
        let usual_s = usual_s.unwrap_or(match plan.kind {
            Kind::Feed | Kind::Live | Kind::Node => HOUR_S,
            Kind::Oai | Kind::Sparql | Kind::Dump => 24 * HOUR_S,
        });
        self.mirror.add(
            url.as_str(),
            false,
            &plan,
            wishes.interval_s.unwrap_or(usual_s),
        )
    }

    /// Follows exactly these feeds for others.
    pub fn watch_for_others(&self, feeds: &[Url]) -> Result<()> {
        let sources = self.mirror.sources()?;
        let watched: Vec<_> = sources
            .iter()
            .filter(|source| source.is_for_others)
            .collect();
        for source in watched
            .iter()
            .filter(|source| !feeds.contains(&source.plan.address.url))
        {
            self.mirror.forget(source)?;
        }
        for url in feeds
            .iter()
            .filter(|url| watched.iter().all(|source| source.name != url.as_str()))
        {
            let address = Address {
                url: url.clone(),
                reach: Reach::Public,
            };
            self.mirror.add(
                url.as_str(),
                true,
                &Plan::new(Kind::Feed, address),
                FOR_OTHERS_INTERVAL_S,
            )?;
        }
        Ok(())
    }

    /// Stops following a source, and drops its triples. Its events stay in the pile's log.
    pub fn forget(&self, source: &Source) -> Result<()> {
        self.mirror.forget(source)
    }

    /// Brings a source's mirror up to date: from what a hub has pushed if that will do, and from
    /// the beginning with `is_refresh`. An error is this device's, and not the source's.
    pub fn pull(
        &mut self,
        source: &Source,
        pushed: Option<&[u8]>,
        is_refresh: bool,
        progress: &mut Progress,
    ) -> Result<Pulled> {
        self.act_for(&source.name.parse()?, source.is_for_others)?;
        let (client, mirror, warnings) = (&mut self.client, &self.mirror, Default::default());
        let mut pull = Pull {
            client,
            mirror,
            source,
            progress,
            is_refresh,
            warnings,
        };
        let pushed = pushed.filter(|_| source.plan.kind == Kind::Feed);
        let mut problem = None;
        if !pushed.is_some_and(|body| sources::take_push(&mut pull, body).unwrap_or(false)) {
            mirror.note_start(source, now())?;
            problem = pull.run().err().map(|error| format!("{error:#}"));
            mirror.note_end(source, now(), problem.as_deref())?;
        }
        pull.progress.clear();
        mirror.hand_over_news()?;
        Ok(Pulled {
            changes: mirror.changes.take(),
            warnings: pull.warnings.into_lines(),
            problem,
        })
    }

    /// The WebSub hub that a source named when it was last pulled.
    pub fn hub(&self, source: &Source) -> Result<Option<Hub>> {
        match source.plan.kind {
            Kind::Feed => sources::hub_of(&self.mirror, source),
            _ => Ok(None),
        }
    }

    /// Takes from another pile each source that it has pulled more recently.
    pub fn absorb(&self, other: &Mirror) -> Result<()> {
        self.mirror.absorb(other)?;
        self.mirror.hand_over_news()
    }

    /// The user's requests bear the user's token. Those for peers bear none, and are guarded.
    fn act_for(&mut self, url: &Url, is_for_others: bool) -> Result<()> {
        let (mut token, mut allowed) = (None, Allowed::default());
        if let Some(private) = Private::existing(&self.disk)? {
            (token, allowed) = (private.token(url)?, private.allowed()?);
        }
        self.client.bear(url, token.filter(|_| !is_for_others));
        self.client.allowed = is_for_others.then_some(allowed);
        Ok(())
    }
}

impl Wishes {
    fn apply(&self, plan: &mut Plan) -> Result<()> {
        plan.kind = self.kind.unwrap_or(plan.kind);
        ensure!(
            self.query.is_none() || plan.kind == Kind::Sparql,
            "--query is for a SPARQL endpoint"
        );
        ensure!(
            self.after.is_none() || plan.kind == Kind::Live,
            "--after is for a folder of changesets"
        );
        if !self.dumps.is_empty() {
            ensure!(
                matches!(plan.kind, Kind::Live | Kind::Feed),
                "--dump is for changesets, in a folder or a feed"
            );
            plan.dumps = self.dumps.iter().cloned().map(Address::trusted).collect();
        }
        plan.after = self.after.or(plan.after);
        plan.query = self.query.clone().or(plan.query.take());
        Ok(())
    }
}
