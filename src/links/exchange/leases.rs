//! Our subscriptions at WebSub hubs and at other nodes: asked for, verified, fed and renewed.

use anyhow::{Context, Result};
use rusqlite::{OptionalExtension, params};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{CALLBACKS, DAY_S, LONGEST_LEASE_S, USUAL_LEASE_S};
use crate::links::Parcel;
use crate::links::database::begin;
use crate::links::follow::client::opening;
use crate::links::follow::source::{backoff, stamp};
use crate::links::follow::wire::accepted;
use crate::links::follow::{Address, Client, Hub, Private, Secret, now};

/// The wait for a hub's verification before it is asked again. It doubles, up to a day.
const FIRST_RETRY_S: i64 = 60;
/// After so many tries to end a lease, it is left to run out.
const MAX_PARTING_TRIES: u32 = 3;
/// The bodies that wait for one source. Further pushes are replaced by one pull.
const MAX_WAITING_PUSHES: i64 = 8;
const MAX_REASON_CHARACTERS: usize = 200;

/// One subscription of ours.
pub struct Lease {
    id: String,
    /// The name of what it is for.
    pub source: String,
    hub: Hub,
    is_node: bool,
    callback: String,
    secret: Secret,
    is_wanted: bool,
    expires: Option<i64>,
    /// When the hub is to be asked next.
    pub due: i64,
    tries: u32,
    /// Why the last request failed.
    pub problem: Option<String>,
}

/// Where pushes are to go.
pub enum Receiver {
    /// To `serve` on this pile, which the hub knows by this URL.
    Own(Url),
    /// To any program, which checks signatures by this secret.
    Webhook(Url, Secret),
}

/// What a hub says at the callback (WebSub sections 5.2 and 5.3).
pub enum Word<'a> {
    /// Do we want this, for so many seconds?
    Subscribe(i64),
    /// Do we want it ended?
    Unsubscribe,
    /// It will not serve us, for this reason.
    Denied(&'a str),
}

impl Lease {
    fn of(row: &rusqlite::Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            source: row.get("source")?,
            hub: serde_json::from_str(&row.get::<_, String>("hub")?)?,
            is_node: row.get("is_node")?,
            callback: row.get("callback")?,
            secret: row.get::<_, String>("secret")?.into(),
            is_wanted: row.get("is_wanted")?,
            expires: row.get("expires")?,
            due: row.get("due")?,
            tries: row.get("tries")?,
            problem: row.get("problem")?,
        })
    }

    /// Its state in a few words.
    pub fn state(&self) -> String {
        match (self.expires.filter(|&end| end > now()), &self.problem) {
            _ if !self.is_wanted => "ending".into(),
            (Some(end), _) => format!("until {}", stamp(end)),
            (None, Some(problem)) => format!("failed: {problem}"),
            (None, None) => "waiting for the hub to verify".into(),
        }
    }

    fn form(&self) -> Vec<u8> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair(
            "hub.mode",
            if self.is_wanted {
                "subscribe"
            } else {
                "unsubscribe"
            },
        );
        form.append_pair("hub.topic", &self.hub.topic)
            .append_pair("hub.callback", &self.callback);
        if self.is_wanted {
            form.append_pair("hub.secret", self.secret.reveal());
            form.append_pair("hub.lease_seconds", &USUAL_LEASE_S.to_string());
        }
        form.finish().into()
    }
}

impl Private {
    /// All our subscriptions.
    pub fn leases(&self) -> Result<Vec<Lease>> {
        let mut select = self.0.prepare("SELECT * FROM leases ORDER BY source")?;
        select.query_and_then([], Lease::of)?.collect()
    }

    /// The subscription for a source.
    pub fn lease_for(&self, source: &str) -> Result<Option<Lease>> {
        Ok(self
            .leases()?
            .into_iter()
            .find(|lease| lease.source == source))
    }

    fn lease(&self, id: &str) -> Result<Option<Lease>> {
        let mut select = self.0.prepare("SELECT * FROM leases WHERE id = ?")?;
        select.query_and_then([id], Lease::of)?.next().transpose()
    }

    /// Notes that we want pushes for a source. Asking again keeps the callback and the secret,
    /// which the hub goes on using until it has verified the new request.
    pub fn want(
        &self,
        source: &str,
        hub: &Hub,
        is_node: bool,
        receiver: Receiver,
    ) -> Result<Lease> {
        let fresh = || (Secret::fresh().reveal().to_owned(), Secret::fresh());
        let (id, secret) = self
            .lease_for(source)?
            .map_or_else(fresh, |old| (old.id, old.secret));
        let (callback, secret) = match receiver {
            Receiver::Own(url) => (
                Address::trusted(url)
                    .within(&format!("{}{id}", &CALLBACKS[1..]))
                    .url,
                secret,
            ),
            Receiver::Webhook(url, secret) => (url, secret),
        };
        self.0.execute(
            "INSERT INTO leases (id, source, hub, is_node, callback, secret) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET hub = ?3, callback = ?5, secret = ?6, is_wanted = 1, due = 0, tries = 0",
            params![id, source, serde_json::to_string(hub)?, is_node, callback.as_str(), secret.reveal()],
        )?;
        self.lease(&id)?.context("it was just added")
    }

    /// Notes that we no longer want them. Gives the lease, if there is one to end.
    pub fn unwant(&self, source: &str) -> Result<Option<Lease>> {
        self.0.execute(
            "UPDATE leases SET is_wanted = 0, due = 0, tries = 0 WHERE source = ?",
            [source],
        )?;
        self.0
            .execute("DELETE FROM pushes WHERE source = ?", [source])?;
        self.lease_for(source)
    }

    /// Moves a lease to the hub that its feed names now.
    pub(super) fn change_hub(&self, source: &str, hub: &Hub) -> Result<()> {
        self.0.execute(
            "UPDATE leases SET hub = ?1, expires = NULL, due = 0, tries = 0 WHERE source = ?2 AND hub != ?1 AND is_wanted",
            [&serde_json::to_string(hub)?, source],
        )?;
        Ok(())
    }

    /// Asks the hub to begin, renew or end a lease. Gives what went wrong there.
    pub fn ask_hub(&self, client: &mut Client, lease: &Lease) -> Result<Option<String>> {
        // Written first, since the verification can come before the answer.
        let due = now() + backoff(FIRST_RETRY_S, lease.tries + 1, DAY_S);
        let update = "UPDATE leases SET due = ?, tries = tries + 1, problem = NULL WHERE id = ?";
        self.0.execute(update, params![due, lease.id])?;
        let hub = &lease.hub.address;
        let mut parcel = Parcel::post(
            hub.url.clone(),
            hub.reach,
            "application/x-www-form-urlencoded",
            lease.form(),
        );
        // Section 5.1.2: a hub may hand the request on.
        parcel.max_redirects = if lease.is_node { 0 } else { 3 };
        client.bear(&hub.url, self.token(&hub.url)?.filter(|_| lease.is_node));
        let answer = client
            .fetch(parcel)
            .and_then(accepted)
            .and_then(|mut reply| {
                // A node trusts its token, and so answers at once.
                if lease.is_node {
                    let answer: Value =
                        serde_json::from_str(&opening(&mut reply, 4096)).unwrap_or(json!({}));
                    let seconds = answer["lease_seconds"]
                        .as_i64()
                        .context("the reply is not a node's")?;
                    let word = if lease.is_wanted {
                        Word::Subscribe(seconds)
                    } else {
                        Word::Unsubscribe
                    };
                    self.hear(&lease.id, &lease.hub.topic, word)?;
                }
                Ok(())
            });
        let problem = answer.err().map(|error| format!("{error:#}"));
        if let Some(problem) = &problem {
            self.0.execute(
                "UPDATE leases SET problem = ? WHERE id = ?",
                [problem, &lease.id],
            )?;
        }
        let given_up = "DELETE FROM leases WHERE NOT is_wanted AND tries >= ?";
        self.0.execute(given_up, [MAX_PARTING_TRIES])?;
        Ok(problem)
    }

    /// Takes a hub's word at a callback, and says whether it agrees with what we want.
    pub fn hear(&self, id: &str, topic: &str, word: Word<'_>) -> Result<bool> {
        let Some(lease) = self.lease(id)?.filter(|lease| lease.hub.topic == topic) else {
            return Ok(false);
        };
        let update = "UPDATE leases SET expires = ?, due = ?, tries = 0, problem = ? WHERE id = ?";
        match (word, lease.is_wanted) {
            (Word::Subscribe(seconds), true) => {
                let seconds = seconds.clamp(1, LONGEST_LEASE_S);
                // Half of the lease is left for renewals that fail.
                let due = now() + (seconds / 2).max(1);
                self.0
                    .execute(update, params![now() + seconds, due, None::<&str>, id])?
            }
            (Word::Denied(reason), true) => {
                let problem = format!("denied by the hub: {reason:.MAX_REASON_CHARACTERS$}");
                self.0
                    .execute(update, params![None::<i64>, now() + DAY_S, problem, id])?
            }
            (Word::Unsubscribe | Word::Denied(_), false) => {
                self.0.execute("DELETE FROM leases WHERE id = ?", [id])?
            }
            (Word::Subscribe(_), false) | (Word::Unsubscribe, true) => return Ok(false),
        };
        Ok(true)
    }

    /// Durably keeps a push, if its signature is right. Says whether the callback is still in use.
    pub fn take_push(&self, id: &str, body: &[u8], signature: &str) -> Result<bool> {
        let Some(lease) = self.lease(id)?.filter(|lease| lease.is_wanted) else {
            return Ok(false);
        };
        if lease.secret.has_signed(body, signature) {
            let transaction = begin(&self.0)?;
            let count = "SELECT count(*) FROM pushes WHERE source = ?";
            let waiting: i64 = transaction.query_row(count, [&lease.source], |row| row.get(0))?;
            let is_kept = waiting < MAX_WAITING_PUSHES && !lease.is_node;
            if !is_kept {
                transaction.execute("DELETE FROM pushes WHERE source = ?", [&lease.source])?;
            }
            let insert = "INSERT INTO pushes (source, body) VALUES (?, ?)";
            transaction.execute(
                insert,
                params![lease.source, if is_kept { body } else { &[] }],
            )?;
            transaction.commit()?;
        }
        Ok(true)
    }

    /// The place, source and body of the oldest push that waits.
    pub(super) fn next_push(&self) -> Result<Option<(i64, String, Vec<u8>)>> {
        let select = "SELECT place, source, body FROM pushes ORDER BY place LIMIT 1";
        Ok(self
            .0
            .query_row(select, [], |row| row.try_into())
            .optional()?)
    }

    pub(super) fn drop_push(&self, place: i64) -> Result<()> {
        self.0
            .execute("DELETE FROM pushes WHERE place = ?", [place])?;
        Ok(())
    }
}
