//! Requests to a source, with its token and within its reach.

use std::io::Read;

use anyhow::{Context, Result};
use url::{Origin, Url};

use super::{Address, Secret};
use crate::links::{Courier, Delivery, Parcel};
use crate::net::{Ending, Reach, Validators};
use crate::pile::host_and_port;
use crate::settings::Settings;
use crate::storage::{Disk, Folder};

/// The largest feed or OAI-PMH reply, as it is sent.
const MAX_PAGE_BYTES: u64 = 50 << 20;
/// The largest dump or changeset. It waits on disk.
const MAX_FILE_BYTES: u64 = 256 << 30;
/// The same, of what is followed for others.
const MAX_FILE_FOR_OTHERS_BYTES: u64 = 64 << 20;
/// The time for a file that was still arriving when the pile's deadline passed.
const LONG_DOWNLOAD_S: u32 = 6 * 3600;

/// The private hosts that the operator lets peers name.
#[derive(Clone, Debug, Default)]
pub struct Allowed(pub Vec<String>);

impl Allowed {
    /// What a request that a peer asked for may reach. A host without a port stands for all its ports.
    pub fn reach(&self, url: &Url) -> Reach {
        let host = url.host_str().unwrap_or_default();
        let names = [host, host_and_port(url.as_str())];
        match self.0.iter().any(|allowed| names.contains(&&**allowed)) {
            true => Reach::Any,
            false => Reach::Public,
        }
    }
}

/// A courier, and on whose behalf it asks.
pub struct Client {
    pub(super) courier: Courier,
    disk: Disk,
    pub(super) settings: Settings,
    /// Goes to this origin alone.
    token: Option<(Origin, Secret)>,
    /// Present while it asks for peers.
    pub(super) allowed: Option<Allowed>,
}

impl Client {
    /// A client with a pile's settings.
    pub fn new(disk: &Disk) -> Result<Self> {
        let settings = Settings::load(&Folder::new(disk.clone()))?.unwrap_or_default();
        Ok(Self {
            courier: Courier::new(disk, &settings)?,
            disk: disk.clone(),
            settings,
            token: None,
            allowed: None,
        })
    }

    /// From now on, sends this token, if any, to the origin of `url`.
    pub fn bear(&mut self, url: &Url, token: Option<Secret>) {
        self.token = token.map(|token| (url.origin(), token));
    }

    /// The answer, of any status.
    pub fn fetch(&mut self, mut parcel: Parcel) -> Result<Delivery> {
        let url = parcel.request.url.clone();
        if let Some((_, token)) = self.token.as_ref().filter(|(at, _)| *at == url.origin()) {
            parcel = parcel.header("Authorization", format!("Bearer {}", token.reveal()));
        }
        if let Some(allowed) = &self.allowed {
            parcel.request.reach = allowed.reach(&url);
            // A redirect, that of robots.txt too, would carry the allowance to another host.
            if parcel.request.reach == Reach::Any {
                (parcel.max_redirects, parcel.obeys_robots) = (0, false);
            }
        }
        let again = parcel.clone();
        let delivery = self.courier.fetch(parcel).with_context(|| shown(&url))?;
        let is_slow = delivery.reply.ending == Ending::TimedOut && !delivery.reply.body.is_empty();
        if !is_slow || again.request.body_limit_bytes < MAX_FILE_BYTES {
            return Ok(delivery);
        }
        drop(delivery);
        self.patient_courier()?
            .fetch(again)
            .with_context(|| shown(&url))
    }

    pub(super) fn patient_courier(&self) -> Result<Courier> {
        let mut settings = self.settings.clone();
        settings.timeout_s = LONG_DOWNLOAD_S;
        Courier::new(&self.disk, &settings)
    }

    /// A whole file; `None` only if the server says that there is none.
    pub(super) fn file(&mut self, address: &Address) -> Result<Option<Delivery>> {
        found(self.fetch(self.file_parcel(address))?)
    }

    pub(super) fn file_parcel(&self, address: &Address) -> Parcel {
        let mut parcel = page(address, crate::links::triples::ACCEPT);
        parcel.request.body_limit_bytes = match self.allowed {
            Some(_) => MAX_FILE_FOR_OTHERS_BYTES,
            None => MAX_FILE_BYTES,
        };
        parcel
    }
}

/// A request for a feed, or another document that a crawler might come upon.
pub(super) fn page(address: &Address, accept: &str) -> Parcel {
    let mut parcel = Parcel::get(address.url.clone(), address.reach, accept);
    parcel.request.body_limit_bytes = MAX_PAGE_BYTES;
    parcel
}

/// A request to a service that is made for programs, and that many a robots.txt hides from crawlers.
pub(in crate::links) fn call(address: &Address, accept: &str) -> Parcel {
    Parcel {
        obeys_robots: false,
        ..page(address, accept)
    }
}

/// The same request, if the document has changed.
pub(super) fn unless_same(mut parcel: Parcel, known: &Validators) -> Parcel {
    parcel.request.validators = known.clone();
    parcel
}

/// A whole success, or `None` for 404 and 410.
pub(super) fn found(delivery: Delivery) -> Result<Option<Delivery>> {
    match delivery.status() {
        404 | 410 => Ok(None),
        _ => whole(delivery).map(Some),
    }
}

/// A whole success.
pub(super) fn whole(delivery: Delivery) -> Result<Delivery> {
    let url = shown(&delivery.url);
    let hint = match delivery.status() {
        401 => " (--token-file gives a token)",
        _ => "",
    };
    delivery.success().with_context(|| format!("{url}{hint}"))
}

/// Where a reply came from, and what its links may reach.
pub(super) fn origin_of(delivery: &Delivery) -> Address {
    let (url, reach) = (delivery.url.clone(), delivery.reply.reach);
    Address { url, reach }
}

/// A reply's content. Its readers have their own limits.
pub(in crate::links) fn body(delivery: &mut Delivery) -> impl Read + '_ {
    delivery.content(16 * MAX_FILE_BYTES)
}

/// The start of a reply, unpacked, as text.
pub(in crate::links) fn opening(delivery: &mut Delivery, bytes: u64) -> String {
    let mut start = Vec::new();
    let mut content = body(delivery);
    let text = crate::site::decoded_listing(&mut content);
    text.take(bytes).read_to_end(&mut start).ok();
    String::from_utf8_lossy(&start).into_owned()
}

/// A URL for a message, without its long or secret parameters.
fn shown(url: &Url) -> String {
    url[..url::Position::AfterPath].to_owned()
}
