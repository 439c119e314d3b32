//! Tells WebSub hubs that the feed has changed.
//!
//! WebSub leaves the form of that open. Hubs take PubSubHubbub's `hub.mode=publish`, some with the
//! feed in `hub.url` and some in `hub.topic`, so both are sent.

use std::collections::BTreeMap;

use anyhow::Result;
use url::{Url, form_urlencoded};

use super::{About, Ledger};
use crate::links::{Courier, Delivery, Parcel, Undelivered};
use crate::net::Reach;
use crate::pile::{Format, Log};
use crate::settings::Settings;
use crate::storage::{Disk, Folder};

/// What each hub was last told. If it is lost, they are told once more.
const PINGS: &str = "publish-pings";
const FORMAT: Format = Format {
    kind: "publish-pings",
    version: 1,
};

/// Pings each hub that has not yet accepted the newest changeset, and gives how that went.
pub fn ping_hubs<'a>(
    disk: &Disk,
    ledger: &Ledger,
    about: &'a About,
) -> Result<Vec<(&'a str, Result<(), Undelivered>)>> {
    let (pile, feed) = (
        Folder::new(disk.clone()),
        about.feed_url().unwrap_or_default(),
    );
    let news = format!("{feed} {}", ledger.urn(ledger.last().counter));
    let mut told: BTreeMap<String, String> = Log::load(&pile, PINGS, FORMAT).unwrap_or_default();
    let mut due = Vec::from_iter(&about.hubs);
    due.retain(|&hub| told.get(hub) != Some(&news));
    if due.is_empty() {
        return Ok(Vec::new());
    }
    let fields = [
        ("hub.mode", "publish"),
        ("hub.url", &feed),
        ("hub.topic", &feed),
    ];
    let form = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .finish();
    let mut courier = Courier::new(disk, &Settings::load(&pile)?.unwrap_or_default())?;
    let mut outcomes = Vec::new();
    for hub in due {
        let media_type = "application/x-www-form-urlencoded";
        // The user named the hub, so it may be on the local network.
        let parcel = Parcel::post(
            Url::parse(hub)?,
            Reach::Any,
            media_type,
            form.clone().into(),
        );
        let outcome = courier.fetch(parcel).and_then(Delivery::success).map(drop);
        if outcome.is_ok() {
            told.insert(hub.clone(), news.clone());
            Log::save(&pile, PINGS, FORMAT, &told)?;
        }
        outcomes.push((hub.as_str(), outcome));
    }
    Ok(outcomes)
}
