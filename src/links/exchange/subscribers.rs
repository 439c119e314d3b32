//! Those who have subscribed here, and the delivery of their events to their webhooks.
//!
//! A subscriber's outbox is its cursor, which moves only when its webhook has taken a batch. So
//! each event arrives at least once, and in order.

use anyhow::Result;
use rusqlite::params;
use serde_json::{Value, json};
use url::Url;

use super::scope::Scope;
use super::{LONGEST_LEASE_S, Rejection, USUAL_LEASE_S, malformed};
use crate::links::Parcel;
use crate::links::database::begin;
use crate::links::follow::source::{backoff, stamp};
use crate::links::follow::{Allowed, Client, Private, SIGNATURE, Secret, now};
use crate::net::{Reach, looks_private};
use crate::pile::host_and_port;
use crate::settings::parse_address;
use crate::storage::Disk;

const MAX_SUBSCRIBERS: usize = 200;
const MAX_WATCHED_FEEDS: usize = 50;
/// The upper end is WebSub's.
const SECRET_BYTES: std::ops::Range<usize> = 16..200;
const MAX_SCOPE_BYTES: usize = 16 * 1024;
/// The pause after a failed delivery doubles from the first to the longest, until the lease ends.
const FIRST_RETRY_S: i64 = 2;
const LONGEST_RETRY_S: i64 = 3600;

/// One subscription of a peer's.
pub struct Subscriber {
    /// What the operator knows it by.
    pub id: i64,
    callback: Url,
    /// What it wants to hear of.
    pub scope: Scope,
    secret: Secret,
    pub(super) expires: i64,
    cursor: u64,
    failures: u32,
    due: i64,
    problem: Option<String>,
}

/// A peer's request to subscribe or to unsubscribe.
pub struct Application<'a> {
    /// The URL of a request for changes, of which only the query counts.
    pub topic: &'a str,
    /// The webhook.
    pub callback: &'a str,
}

impl Application<'_> {
    fn read(&self) -> Result<(Url, Scope)> {
        let query = self.topic.split_once('?').map_or("", |(_, query)| query);
        if query.len() > MAX_SCOPE_BYTES {
            return Err(malformed("the topic is longer than 16 KiB"));
        }
        Ok((
            parse_address(self.callback).map_err(malformed)?,
            Scope::of_query(query)?,
        ))
    }
}

impl Subscriber {
    fn of(row: &rusqlite::Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            callback: row.get::<_, String>("callback")?.parse()?,
            scope: Scope::of_query(&row.get::<_, String>("scope")?)?,
            secret: row.get::<_, String>("secret")?.into(),
            expires: row.get("expires")?,
            cursor: row.get::<_, i64>("cursor")?.unsigned_abs(),
            failures: row.get("failures")?,
            due: row.get("due")?,
            problem: row.get("problem")?,
        })
    }

    /// The subscriber as a row of a listing. A webhook's path is often a secret, and is left out.
    pub fn row(&self) -> Value {
        let scope = match &self.scope {
            Scope::Everything => "everything".into(),
            Scope::About(resources) => format!("about {}", resources.join(" ")),
            Scope::Links(sender) => format!("the links of {sender}"),
            Scope::Feed(url) => format!("the feed {url}"),
        };
        json!({
            "id": self.id,
            "webhook": self.callback.origin().ascii_serialization(),
            "scope": scope,
            "expires": stamp(self.expires),
            "cursor": self.cursor,
            "failures": self.failures,
            "problem": self.problem,
        })
    }

    /// When it is to be sent something, if anything has happened since its cursor.
    pub(super) fn next_delivery(&self, disk: &Disk) -> Result<Option<i64>> {
        // A board without a clock can start up in the past.
        let due = if self.due > now() + LONGEST_RETRY_S {
            0
        } else {
            self.due
        };
        Ok((self.scope.end(disk)? != self.cursor).then_some(due))
    }
}

impl Private {
    /// All subscribers.
    pub fn subscribers(&self) -> Result<Vec<Subscriber>> {
        let mut select = self.0.prepare("SELECT * FROM subscribers ORDER BY id")?;
        select.query_and_then([], Subscriber::of)?.collect()
    }

    /// The feeds that are watched for them.
    pub(super) fn watched_feeds(&self) -> Result<Vec<Url>> {
        let feeds =
            self.subscribers()?
                .into_iter()
                .filter_map(|subscriber| match subscriber.scope {
                    Scope::Feed(url) => Some(url),
                    _ => None,
                });
        Ok(Vec::from_iter(std::collections::BTreeSet::from_iter(feeds)))
    }

    /// Begins or renews a subscription, and gives its length.
    pub fn enrol(
        &self,
        disk: &Disk,
        application: &Application,
        secret: &Secret,
        asked_s: Option<i64>,
    ) -> Result<i64> {
        let ((callback, scope), allowed) = (application.read()?, self.allowed()?);
        if !SECRET_BYTES.contains(&secret.reveal().len()) {
            return Err(malformed("hub.secret must have 16 to 199 bytes"));
        }
        ensure_reachable(&callback, &allowed)?;
        if let Scope::Feed(feed) = &scope {
            ensure_reachable(feed, &allowed)?;
        }
        let (seconds, cursor) = (
            asked_s.unwrap_or(USUAL_LEASE_S).clamp(1, LONGEST_LEASE_S),
            scope.end(disk)?,
        );
        let transaction = begin(&self.0)?;
        self.drop_expired()?;
        transaction.execute(
            "INSERT INTO subscribers (callback, scope, secret, expires, cursor) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET secret = ?3, expires = ?4, due = 0",
            params![callback.as_str(), scope.query(), secret.reveal(), now() + seconds, cursor as i64],
        )?;
        if self.subscribers()?.len() > MAX_SUBSCRIBERS
            || self.watched_feeds()?.len() > MAX_WATCHED_FEEDS
        {
            let limits = format!(
                "a node has at most {MAX_SUBSCRIBERS} subscribers, and watches {MAX_WATCHED_FEEDS} feeds"
            );
            return Err(Rejection::Full(limits).into());
        }
        transaction.commit()?;
        Ok(seconds)
    }

    /// Ends a subscription at its owner's request.
    pub fn release(&self, application: &Application) -> Result<()> {
        let (callback, scope) = application.read()?;
        let delete = "DELETE FROM subscribers WHERE callback = ? AND scope = ?";
        self.0
            .execute(delete, [callback.as_str(), &scope.query()])?;
        Ok(())
    }

    /// Ends a subscription, and says whether there was one.
    pub fn drop_subscriber(&self, id: i64) -> Result<bool> {
        Ok(self
            .0
            .execute("DELETE FROM subscribers WHERE id = ?", [id])?
            > 0)
    }

    pub(super) fn drop_expired(&self) -> Result<()> {
        self.0
            .execute("DELETE FROM subscribers WHERE expires <= ?", [now()])?;
        Ok(())
    }

    /// Sends a subscriber its next batch. Gives what went wrong at the webhook.
    pub(super) fn deliver(
        &self,
        disk: &Disk,
        client: &mut Client,
        subscriber: &Subscriber,
    ) -> Result<Option<String>> {
        let batch = subscriber.scope.batch(disk, subscriber.cursor)?;
        let (url, mut problem) = (&subscriber.callback, None);
        if !batch.is_empty() {
            let body = batch.json(&subscriber.scope).to_string().into_bytes();
            let signature = subscriber.secret.sign(&body);
            // The guard judges the address that is dialled, so a name cannot lead past it.
            let mut parcel = Parcel::post(
                url.clone(),
                self.allowed()?.reach(url),
                "application/json",
                body,
            );
            parcel.request.wants_body = |_| false;
            match client
                .fetch(parcel.header(SIGNATURE, signature))
                .map(|reply| reply.status())
            {
                Ok(200..300) => {}
                Ok(410) => return self.drop_subscriber(subscriber.id).map(|_| None),
                Ok(status) => problem = Some(format!("status {status}")),
                Err(error) => problem = Some(error.root_cause().to_string()),
            }
        }
        let (cursor, failures, due) = match problem {
            None => (batch.cursor, 0, 0),
            Some(_) => {
                let failures = subscriber.failures.saturating_add(1);
                (
                    subscriber.cursor,
                    failures,
                    now() + backoff(FIRST_RETRY_S, failures, LONGEST_RETRY_S),
                )
            }
        };
        let update =
            "UPDATE subscribers SET cursor = ?, failures = ?, due = ?, problem = ? WHERE id = ?";
        self.0.execute(
            update,
            params![cursor as i64, failures, due, problem, subscriber.id],
        )?;
        Ok(problem)
    }
}

/// Refuses at once what the guard would refuse at every delivery.
fn ensure_reachable(url: &Url, allowed: &Allowed) -> Result<()> {
    if looks_private(url) && allowed.reach(url) == Reach::Public {
        return Err(Rejection::Private(host_and_port(url.as_str()).into()).into());
    }
    Ok(())
}
