//! What other nodes and WebSub hubs ask, and the thread that runs the errands which follow.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::json;

use super::http::StatusCode;
use super::{Refusal, Request, Response, Site};
use crate::links::EVENTS;
use crate::links::exchange::Rejection;
use crate::links::exchange::errands::{self, Duty, Witness};
use crate::links::exchange::leases::Word;
use crate::links::exchange::received::{Mode, Received};
use crate::links::exchange::scope::Scope;
use crate::links::exchange::subscribers::Application;
use crate::links::follow::{MIRROR, PRIVATE, Private, SIGNATURE, now};
use crate::progress::Progress;
use crate::storage::Disk;

/// How often errands are looked for. Other processes add events and leases without a word.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// The pause after errands have failed for a fault of this device.
const REST_S: i64 = 60;
const MAX_CHALLENGE_BYTES: usize = 1024;

/// Wakes the thread of errands, if there is one.
#[derive(Default)]
pub struct Bell(Option<SyncSender<()>>);

impl Bell {
    /// Starts the thread, which ends when the bell is dropped.
    pub fn of_errands(disk: Disk, mut witness: impl Witness + Send + 'static) -> Self {
        let (bell, rung) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            let (mut seen, mut due) = (stamps(&disk), Some(0));
            loop {
                if due.is_some_and(|due| due <= now()) {
                    due = attend(&disk, &mut witness).unwrap_or_else(|error| {
                        witness.warn(&format!("{error:#}"));
                        Some(now() + REST_S)
                    });
                }
                let is_rung = match rung.recv_timeout(LOOK_INTERVAL) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    waited => waited.is_ok(),
                };
                if std::mem::replace(&mut seen, stamps(&disk)) != seen || is_rung {
                    due = Some(0);
                }
            }
        });
        Self(Some(bell))
    }

    fn ring(&self) {
        self.0.as_ref().map(|bell| bell.try_send(()));
    }
}

/// Gives the time of the next errand.
fn attend(disk: &Disk, witness: &mut dyn Witness) -> Result<Option<i64>> {
    if !disk.root().join(PRIVATE.name).exists() {
        return Ok(None);
    }
    errands::run(disk, Duty::ForOthers, witness, &mut Progress::silent())?;
    errands::next_due(disk, Duty::ForOthers)
}

/// Differs after another process has added events or leases. To open the files would wear a card.
fn stamps(disk: &Disk) -> [Option<(u64, SystemTime)>; 3] {
    [EVENTS, PRIVATE.name, MIRROR.name].map(|name| {
        let file = disk.root().join(name).metadata().ok()?;
        Some((file.len(), file.modified().ok()?))
    })
}

/// Takes a peer's links.
pub fn links(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let mode = Mode::deserialize(request.query.required("mode")?.into_deserializer());
    let mode = mode.map_err(|_: serde::de::value::Error| {
        Refusal::bad("The mode is replace, add, delete or withdraw.")
    })?;
    let links =
        Received::open(&site.disk)?.take(request.query.required("sender")?, mode, &request.body);
    Ok(Response::json(&json!({ "links": links.map_err(refusal)? })))
}

/// Gives the events after a cursor.
pub fn changes(site: &Site, request: &Request) -> Result<Response> {
    let query = request
        .target
        .split_once('?')
        .map_or("", |(_, query)| query);
    let scope = Scope::of_query(query).map_err(refusal)?;
    let mut after = request.query.parsed("after")?.unwrap_or(0);
    if let Some(mark) = request.query.get("mark")
        && scope.mark(&site.disk, after)?.as_deref() != Some(mark)
    {
        after = 0;
    }
    let batch = scope.batch(&site.disk, after)?;
    let mut json = batch.json(&scope);
    json["mark"] = scope.mark(&site.disk, batch.cursor)?.into();
    Ok(Response::json(&json))
}

/// Begins, renews or ends a peer's subscription.
pub fn subscriptions(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let (form, private) = (request.form()?, Private::open(&site.disk)?);
    let application = Application {
        topic: form.required("hub.topic")?,
        callback: form.required("hub.callback")?,
    };
    let seconds = match form.required("hub.mode")? {
        "subscribe" => {
            let secret = form.required("hub.secret")?.to_owned().into();
            private.enrol(
                &site.disk,
                &application,
                &secret,
                form.parsed("hub.lease_seconds")?,
            )
        }
        "unsubscribe" => private.release(&application).map(|()| 0),
        _ => Err(Refusal::bad("The mode is subscribe or unsubscribe.").into()),
    };
    site.bell.ring();
    Ok(Response::json(
        &json!({ "lease_seconds": seconds.map_err(refusal)? }),
    ))
}

/// Confirms to a hub what we have asked of it, and nothing else.
pub fn verify(site: &Site, request: &Request) -> Result<Response> {
    let (query, unasked) = (&request.query, || {
        Refusal::not_found("This was not asked for.")
    });
    let private = Private::existing(&site.disk)?.ok_or_else(unasked)?;
    let challenge = || {
        let challenge = query.required("hub.challenge")?;
        let too_long = || Refusal::bad("The challenge is longer than 1 KiB.");
        Some(challenge)
            .filter(|it| it.len() <= MAX_CHALLENGE_BYTES)
            .ok_or_else(too_long)
    };
    let (word, answer) = match query.required("hub.mode")? {
        "subscribe" => {
            let seconds = query.parsed("hub.lease_seconds")?;
            (
                Word::Subscribe(seconds.ok_or_else(|| Refusal::bad("The lease has no length."))?),
                challenge()?,
            )
        }
        "unsubscribe" => (Word::Unsubscribe, challenge()?),
        "denied" => (
            Word::Denied(query.get("hub.reason").unwrap_or("no reason given")),
            "",
        ),
        _ => return Err(unasked().into()),
    };
    match private.hear(&request.rest, query.required("hub.topic")?, word)? {
        true => Ok(Response::text(answer)),
        false => Err(unasked().into()),
    }
}

/// Takes a push. A wrong signature gets the same answer as a right one, so guessing learns nothing.
pub fn push(site: &Site, request: &Request) -> Result<Response> {
    let signature = request.header(SIGNATURE).unwrap_or_default();
    let private = Private::existing(&site.disk)?;
    if !private.map_or(Ok(false), |it| {
        it.take_push(&request.rest, &request.body, signature)
    })? {
        return Err(Refusal::new(StatusCode::GONE, "There is no such subscription.").into());
    }
    site.bell.ring();
    Ok(Response::text("").status(StatusCode::ACCEPTED))
}

fn refusal(error: anyhow::Error) -> anyhow::Error {
    let status = match error.downcast_ref() {
        Some(Rejection::Malformed(_)) => StatusCode::BAD_REQUEST,
        Some(Rejection::Private(_)) => StatusCode::FORBIDDEN,
        Some(Rejection::Full(_)) => StatusCode::CONFLICT,
        None => return error,
    };
    Refusal::new(status, error.to_string()).into()
}
