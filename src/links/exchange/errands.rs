//! The requests that fall due with time, or after a push or an event: pulls, renewals of leases,
//! and deliveries. `serve` runs them on a thread, and `service` in a child process.

use std::time::Duration;

use anyhow::Result;

use super::LONGEST_LEASE_S;
use super::leases::Lease;
use crate::links::follow::{Client, Follower, LOCK, Mirror, Private, Pulled, Source, now};
use crate::progress::Progress;
use crate::storage::Disk;

/// The lock that the one process which writes to hubs and webhooks holds.
const POSTING_LOCK: &str = "posting.lock";

/// Which sources are pulled when their time has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// Every one.
    All,
    /// Those that are watched for others. To look at a pile in a browser starts no harvest.
    ForOthers,
}

/// Hears how errands went.
pub trait Witness {
    /// A source was pulled.
    fn pulled(&mut self, source: &Source, pulled: &Pulled) -> Result<()>;
    /// A hub or a webhook failed.
    fn warn(&mut self, warning: &str);
}

/// When there is next something to do, unless a push or an event comes first.
pub fn next_due(disk: &Disk, duty: Duty) -> Result<Option<i64>> {
    let (mut times, private) = (vec![next_pull(disk, duty)?], Private::existing(disk)?);
    if let Some(private) = private {
        times.extend(private.leases()?.iter().map(|lease| Some(renewal(lease))));
        for subscriber in private.subscribers()? {
            times.extend([Some(subscriber.expires), subscriber.next_delivery(disk)?]);
        }
    }
    Ok(times.into_iter().flatten().min())
}

/// Does what is due, and leaves out what another process is doing.
pub fn run(
    disk: &Disk,
    duty: Duty,
    witness: &mut dyn Witness,
    progress: &mut Progress,
) -> Result<()> {
    post(disk, witness)?;
    let is_due = next_pull(disk, duty)?.is_some_and(|due| due <= now());
    if !is_due || disk.is_locked(LOCK) {
        return Ok(());
    }
    if let Some(mut follower) = Follower::open(disk, Duration::ZERO)? {
        let is_due = |source: &Source| is_ours(source, duty) && source.due(now()) <= now();
        pull(disk, &mut follower, &is_due, false, witness, progress)?;
    }
    Ok(())
}

/// Takes what has been pushed, pulls the wanted sources, and passes on what they bring.
pub fn pull(
    disk: &Disk,
    follower: &mut Follower,
    is_wanted: &dyn Fn(&Source) -> bool,
    is_refresh: bool,
    witness: &mut dyn Witness,
    progress: &mut Progress,
) -> Result<()> {
    let private = Private::existing(disk)?;
    let feeds = private.as_ref().map(Private::watched_feeds).transpose()?;
    follower.watch_for_others(&feeds.unwrap_or_default())?;
    let mut visit = |follower: &mut Follower, source: &Source, pushed: Option<&[u8]>| {
        let pulled = follower.pull(source, pushed, is_refresh && pushed.is_none(), progress)?;
        witness.pulled(source, &pulled)?;
        if let Some((private, hub)) = private
            .as_ref()
            .zip(follower.hub(source)?)
            .filter(|_| !source.is_for_others)
        {
            private.change_hub(&source.name, &hub)?;
        }
        post(disk, witness)
    };
    while let Some(private) = &private
        && let Some((place, name, body)) = private.next_push()?
    {
        if let Some(source) = follower.mirror.source(&name, false)? {
            visit(follower, &source, Some(&body))?;
        }
        private.drop_push(place)?;
    }
    for source in follower
        .mirror
        .sources()?
        .iter()
        .filter(|source| is_wanted(source))
    {
        visit(follower, source, None)?;
    }
    Ok(())
}

/// Renews leases, and delivers events. Subscribers take turns, a batch at a time.
pub fn post(disk: &Disk, witness: &mut dyn Witness) -> Result<()> {
    let Some(private) = Private::existing(disk)? else {
        return Ok(());
    };
    let mut leases = private.leases()?;
    leases.retain(|lease| renewal(lease) <= now());
    private.drop_expired()?;
    if leases.is_empty() && awaited(disk, &private)?.is_empty() {
        return Ok(());
    }
    let Some(_lock) = disk.lock(POSTING_LOCK, Duration::ZERO)? else {
        return Ok(());
    };
    for lease in &leases {
        if let Some(problem) = private.ask_hub(&mut Client::new(disk)?, lease)? {
            witness.warn(&format!("no lease for {}: {problem}", lease.source));
        }
    }
    let (mut client, mut failed) = (Client::new(disk)?, Vec::new());
    loop {
        let mut subscribers = awaited(disk, &private)?;
        subscribers.retain(|subscriber| !failed.contains(&subscriber.id));
        if subscribers.is_empty() {
            return Ok(());
        }
        for subscriber in subscribers {
            if let Some(problem) = private.deliver(disk, &mut client, &subscriber)? {
                witness.warn(&format!(
                    "subscriber {} will be tried again: {problem}",
                    subscriber.id
                ));
                failed.push(subscriber.id);
            }
        }
    }
}

/// The subscribers to whom a delivery is due.
fn awaited(disk: &Disk, private: &Private) -> Result<Vec<super::subscribers::Subscriber>> {
    let mut awaited = Vec::new();
    for subscriber in private.subscribers()? {
        if subscriber
            .next_delivery(disk)?
            .is_some_and(|due| due <= now())
        {
            awaited.push(subscriber);
        }
    }
    Ok(awaited)
}

fn next_pull(disk: &Disk, duty: Duty) -> Result<Option<i64>> {
    let sources = Mirror::read(disk)?
        .map(|mirror| mirror.sources())
        .transpose()?
        .unwrap_or_default();
    if let Some(private) = Private::existing(disk)? {
        let watched = sources.iter().filter(|source| source.is_for_others);
        let mut watched: Vec<_> = watched
            .map(|source| source.plan.address.url.clone())
            .collect();
        watched.sort();
        if private.next_push()?.is_some() || private.watched_feeds()? != watched {
            return Ok(Some(0));
        }
    }
    let ours = sources.iter().filter(|source| is_ours(source, duty));
    Ok(ours.map(|source| source.due(now())).min())
}

fn is_ours(source: &Source, duty: Duty) -> bool {
    duty == Duty::All || source.is_for_others
}

/// A board without a clock can start up in the past.
fn renewal(lease: &Lease) -> i64 {
    if lease.due > now() + LONGEST_LEASE_S {
        0
    } else {
        lease.due
    }
}
