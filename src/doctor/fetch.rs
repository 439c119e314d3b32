//! Fetches a site's robots.txt, to tell being offline from a captive portal from a wrong clock.

use std::io;
use std::time::SystemTime;

use url::Url;

use super::clock::{CLOCK_TOLERANCE_S, SET_THE_CLOCK};
use super::{Check, Finding, Verdict};
use crate::crawl::{Scope, each_start, is_diverted, looks_like_login, may_be_forged};
use crate::net::{Event, Failure, Inflater, Network, Reach, Reply, Request};
use crate::page::{Kind, Link, PageReader, Sink, Zone};
use crate::pile::Steering;
use crate::pile::phrases;
use crate::settings::Settings;
use crate::storage::Folder;

/// One site may be down, but hardly so many.
const MAX_SITES: usize = 3;
const MAX_BODY_BYTES: u64 = 64 * 1024;
const CHECK: Check = Check("fetch");
const LOG_IN: &str =
    "Log in to the network with a browser, or ask its owner to let this device through.";

/// A starting point on each of a pile's first few sites.
pub fn first_sites(folder: &Folder, settings: &Settings) -> io::Result<Vec<Url>> {
    let steering = Steering::read(folder)?;
    let (scope, mut sites) = (Scope::new(folder, settings, &steering)?, Vec::<Url>::new());
    each_start(folder, settings, &steering, |start, trail| {
        // They are asked with no guard on their addresses, so only those that the user chose will do.
        if trail.reach == Reach::Any && sites.len() < MAX_SITES && !scope.excludes_host(start) {
            let is_new = |url: &Url| sites.iter().all(|site| site.origin() != url.origin());
            sites.extend(Url::parse(start).ok().filter(is_new));
        }
        Ok(())
    })?;
    Ok(sites)
}

/// Asks one site after another until one answers soundly. `date` is the device's.
pub fn try_sites(network: &mut dyn Network, sites: &[Url], date: u64) -> io::Result<Vec<Finding>> {
    let mut findings: Vec<Finding> = Vec::new();
    for site in sites {
        let mut url = site.clone();
        url.set_path("/robots.txt");
        url.set_query(None);
        url.set_fragment(None);
        let finding = match fetch(network, &url)? {
            Ok(reply) => judge_reply(&url, &reply, date),
            Err(failure) => judge_failure(&url, &failure),
        };
        if finding.verdict < Verdict::Failure {
            // The earlier failures were those sites' own.
            for earlier in &mut findings {
                earlier.verdict = Verdict::Warning;
                earlier.advice = "Another site answers, so check this one's address.".into();
            }
            findings.push(finding);
            break;
        }
        findings.push(finding);
    }
    Ok(findings)
}

fn fetch(network: &mut dyn Network, url: &Url) -> io::Result<Result<Reply, Failure>> {
    let mut request = Request::get(url.clone(), Reach::Any);
    request.body_limit_bytes = MAX_BODY_BYTES;
    network.start(0, request);
    loop {
        match network.wait(None)? {
            Event::Replied(_, reply) => return Ok(Ok(reply)),
            Event::Failed(_, failure) => return Ok(Err(failure)),
            Event::Woken => {}
        }
    }
}

fn judge_failure(url: &Url, failure: &Failure) -> Finding {
    let (diagnosis, advice) = match failure {
        Failure::CertificateTime => ("Wrong clock", SET_THE_CLOCK),
        Failure::Tls(_) => (
            "Untrusted certificate",
            "Log in to any captive portal; if your network inspects HTTPS, give its authority to `crawl` with --ca-file.",
        ),
        Failure::Proxy(_) => ("Offline", "Check the proxy in http_proxy and https_proxy."),
        Failure::NoSuchHost => ("No such site", "Check the address for a typing error."),
        _ => (
            "Offline",
            "Check the address, the cable or Wi-Fi, and whether the network needs a proxy.",
        ),
    };
    let site = url.origin().ascii_serialization();
    CHECK.failure(format!("{diagnosis}: at {site}, {failure}."), advice)
}

fn judge_reply(url: &Url, reply: &Reply, date: u64) -> Finding {
    let site = url.origin().ascii_serialization();
    // RFC 6585 §6.
    if reply.head.status() == 511 || may_be_forged(url) && is_portals(url, reply) {
        return CHECK.failure(
            format!("Captive portal: a login page answers in the place of {site}."),
            LOG_IN,
        );
    }
    let their_date = reply
        .head
        .date()
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    match (their_date.map(|since| since.as_secs()), reply.head.status()) {
        (Some(theirs), _) if theirs.abs_diff(date) > CLOCK_TOLERANCE_S => CHECK.warning(
            format!(
                "Wrong clock, here or at {site}, which shows {}.",
                phrases::date(theirs)
            ),
            SET_THE_CLOCK,
        ),
        (_, status @ (407 | 429 | 500..)) => CHECK.warning(
            format!("{site}, or a proxy before it, answers with status {status}."),
            "Check any proxy's password; a crawl waits until the site's robots.txt can be read.",
        ),
        _ => CHECK.ok(format!("{site} answers.")),
    }
}

fn is_portals(url: &Url, reply: &Reply) -> bool {
    if reply.head.redirect(url).is_some() {
        return is_diverted(url, &reply.head);
    }
    if reply.head.status() != 200 || reply.head.media_type().as_deref() != Some("text/html") {
        return false;
    }
    let (mut inflater, mut counts) = (Inflater::new(), Counts::default());
    let mut body = inflater.decode(&reply.head, reply.body.reader(), MAX_BODY_BYTES);
    let content_type = reply.head.header("content-type");
    let facts = PageReader::new().read(&mut body, Kind::Html, content_type, url, &mut counts);
    looks_like_login(url, reply, &facts, counts.words, counts.links)
}

#[derive(Default)]
struct Counts {
    words: u32,
    links: u32,
}

impl Sink for Counts {
    fn text(&mut self, text: &str, _zone: Zone) {
        self.words += text.split_whitespace().count() as u32;
    }

    fn block_end(&mut self) {}

    fn link_start(&mut self, _link: Link<'_>) {}

    fn link_end(&mut self) {}
}
