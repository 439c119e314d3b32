//! Decides what a reply or a failure means for its link: a page, a redirect, a retry or the end.

use std::io;
use std::time::{Duration, SystemTime};

use url::Url;

use super::Crawl;
use super::dispatch::{Flight, Job};
use super::hosts::Setback;
use super::listings::is_listing;
use super::pages::Arrival;
use super::pauses::LONG_PAUSE;
use super::portal::{Look, is_diverted, leads_elsewhere, may_be_forged};
use super::reading::{Reading, is_pdf};
use crate::frontier::Slot;
use crate::net::{Ending, Failure, Head, Reply, Ticket};
use crate::pile::{Cut, Outcome, Role, Skip};

/// Requests for one link that may fail through the site's fault.
pub const MAX_TRIES: u8 = 3;
/// The same for requests that the site turns away as too many.
const MAX_THROTTLED_TRIES: u8 = 12;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// RFC 6585 §6: the network wants a login.
const NETWORK_LOGIN: u16 = 511;

impl Crawl<'_> {
    pub(super) fn on_failure(&mut self, ticket: Ticket, failure: Failure) -> io::Result<()> {
        let flight = self.land(ticket);
        if let Failure::Spool(cause) = failure {
            let is_full = self.settings.budget.room_bytes(self.pile.folder.space()?) == 0;
            let kind = if is_full {
                io::ErrorKind::StorageFull
            } else {
                io::ErrorKind::Other
            };
            return Err(io::Error::new(
                kind,
                format!("cannot keep a long page on disk: {cause}"),
            ));
        }
        if self.is_known_to_fail(&flight, &failure) {
            return self.believe_failure(&flight, &failure);
        }
        self.doubt(flight, Err(failure), Look::default());
        Ok(())
    }

    pub(super) fn on_reply(&mut self, ticket: Ticket, mut reply: Reply) -> io::Result<()> {
        let mut reading = None;
        if reply.ending == Ending::Paused {
            let url = self.flights.get(ticket).url.clone();
            if is_success(&reply.head) && is_pdf(&url, &reply.head) {
                // A PDF cannot be read from its start alone.
                self.network.resume(ticket, reply, None);
                return Ok(());
            }
            reading = self.read_success(&url, &reply)?;
            if reading
                .as_ref()
                .is_some_and(|start| !start.verdict.clearly_off_topic)
            {
                let next_look = Some(4 * reply.body.len());
                self.network.resume(ticket, reply, next_look);
                return Ok(());
            }
            self.network.abandon(ticket);
            reply.ending = if reading.is_some() {
                Ending::Paused
            } else {
                Ending::Unwanted
            };
        }
        let flight = self.land(ticket);
        let is_html = reply.head.media_type().as_deref() == Some("text/html");
        let is_link = matches!(flight.job, Job::Link(_));
        if reading.is_none() && (is_html || is_link) {
            reading = self.read_success(&flight.url, &reply)?;
        }
        let look = self.look_of(&flight, &reply, reading.as_ref());
        if self.is_suspect(&flight, &reply, reading.as_ref(), look) {
            self.doubt(flight, Ok(reply), look);
            return Ok(());
        }
        // A page that passes only for being like its site's others vouches for nothing.
        if is_detour(&flight, &reply.head) || is_link && look.has_signs() {
            return self.take_reply(&flight, reply, reading, look);
        }
        self.time.hear(flight.host, reply.head.date());
        self.take_reply(&flight, reply, reading, look)?;
        self.trust_network(&flight)
    }

    /// Reads and scores a reply; `None` unless it is a success, and a page.
    fn read_success(&mut self, url: &Url, reply: &Reply) -> io::Result<Option<Reading>> {
        if !is_success(&reply.head) {
            return Ok(None);
        }
        self.reader
            .read(&mut self.knowledge.focus, url, &reply.head, &reply.body)
    }

    /// Whether a host fails again as it was just shown to. Until its rests grow long, a mistake
    /// costs no link, and so is not worth a probe.
    fn is_known_to_fail(&self, flight: &Flight, failure: &Failure) -> bool {
        let is_hosts = match flight.job {
            Job::Robots { hops: 0, .. } => true,
            Job::Link(_) => matches!(failure, Failure::Refused | Failure::Unreachable),
            _ => false,
        };
        let (host, setback) = (self.knowledge.hosts.get(flight.host), setback_for(failure));
        is_hosts
            && setback != Setback::NoSuchHost
            && self.connection.seems_sound()
            && host.is_some_and(|host| host.history.is_quickly_retried_for(setback))
    }

    fn look_of(&self, flight: &Flight, reply: &Reply, reading: Option<&Reading>) -> Look {
        let can_be_forged = match flight.job {
            // A portal's own page may well be under TLS.
            Job::Robots { slot, .. } => may_be_forged(&self.url_in(slot)),
            _ => may_be_forged(&flight.url),
        };
        let look = |page: &Reading| {
            let (words, links) = (page.verdict.words, page.link_count);
            Look::of(&flight.url, reply, &page.facts, words, links)
        };
        reading
            .filter(|_| can_be_forged)
            .map(look)
            .unwrap_or_default()
    }

    /// Whether the reply may be the work of a captive portal, or of our own link going down.
    fn is_suspect(
        &mut self,
        flight: &Flight,
        reply: &Reply,
        reading: Option<&Reading>,
        look: Look,
    ) -> bool {
        let (url, head) = (&flight.url, &reply.head);
        let is_forged = match flight.job {
            Job::Probe => !self.connection.is_sites_own(flight, reply, look),
            // With no witness to ask, only a plain login page counts, at the end of any diversion.
            Job::Robots { .. } if self.connection.witnesses.is_empty() => look.is_plain,
            Job::Robots { .. } => look.has_signs() || is_diverted(url, head),
            Job::Link(_) | Job::Search(_) => {
                let target = head.redirect(url).and_then(Result::ok);
                let target = target.or_else(|| reading?.refresh.clone());
                let host = self.knowledge.hosts.entry(flight.host, self.time.now());
                let is_own = host.looks.admit(look) && self.connection.seems_sound();
                may_be_forged(url) && target.is_some_and(|to| leads_elsewhere(url, &to))
                    || look.has_signs() && !is_own
            }
        };
        let is_cut = matches!(reply.ending, Ending::TimedOut | Ending::Disconnected);
        is_forged || is_cut || head.status() == NETWORK_LOGIN
    }

    /// Acts on a reply that was in doubt.
    pub(super) fn believe_reply(
        &mut self,
        flight: &Flight,
        reply: Reply,
        look: Look,
    ) -> io::Result<()> {
        let host = self.knowledge.hosts.entry(flight.host, self.time.now());
        host.looks.clear(look);
        let reading = match flight.job {
            Job::Link(_) => self.read_success(&flight.url, &reply)?,
            _ => None,
        };
        self.take_reply(flight, reply, reading, look)
    }

    fn take_reply(
        &mut self,
        flight: &Flight,
        reply: Reply,
        reading: Option<Reading>,
        look: Look,
    ) -> io::Result<()> {
        self.saving.has_news = true;
        match flight.job {
            Job::Probe => {
                self.take_probe(flight, &reply, look);
                Ok(())
            }
            Job::Search(engine) => self.take_search(engine, flight, &reply),
            Job::Robots { slot, hops } => {
                if !is_detour(flight, &reply.head) {
                    self.connection.add_witness(flight, &reply, look);
                    let host = self.knowledge.hosts.entry(flight.host, self.time.now());
                    host.looks.clear(look);
                }
                self.take_robots(flight, slot, hops, &reply)
            }
            Job::Link(slot) => self.take_link(slot, flight, reply, reading),
        }
    }

    fn take_link(
        &mut self,
        slot: Slot,
        flight: &Flight,
        reply: Reply,
        reading: Option<Reading>,
    ) -> io::Result<()> {
        let (status, asked) = (
            reply.head.status(),
            asked_pause(&reply.head, self.time.date()),
        );
        let detail = || format!("status {status}");
        if is_throttling(&reply.head, asked) {
            self.set_back(slot, Setback::Throttled, asked, &detail());
            return self.retry(slot, MAX_THROTTLED_TRIES, Skip::HttpError, detail());
        }
        if status >= 500 {
            return self.take_server_error(slot, detail());
        }
        self.note_recovery(flight.host);
        let is_last_try = self.frontier.get(slot).tries + 1 >= MAX_TRIES;
        let redirect = reply.head.redirect(&flight.url);
        match (status, redirect) {
            (_, Some(Ok(target))) => {
                let arrival = self.arrival(slot, flight.url.clone(), reply);
                self.take_redirect(arrival, target)
            }
            (_, Some(Err(error))) => {
                self.skip(slot, Skip::Unreadable, format!("its redirect: {error}"))
            }
            (304, _) => {
                let arrival = self.arrival(slot, flight.url.clone(), reply);
                self.take_unchanged(arrival)
            }
            (404 | 410, _) => self.skip(slot, Skip::NotFound, detail()),
            (408, _) => self.retry(slot, MAX_TRIES, Skip::HttpError, detail()),
            _ if !is_success(&reply.head) => self.skip(slot, Skip::HttpError, detail()),
            _ if reply.ending == Ending::Disconnected && !is_last_try => {
                self.retry(slot, MAX_TRIES, Skip::Unreachable, String::new())
            }
            _ => {
                let arrival = self.arrival(slot, flight.url.clone(), reply);
                self.take_body(flight, arrival, reading)
            }
        }
    }

    fn take_body(
        &mut self,
        flight: &Flight,
        arrival: Arrival,
        reading: Option<Reading>,
    ) -> io::Result<()> {
        let role = arrival.lead.trail.role;
        if role == Role::Seed && is_listing(&arrival.url, &arrival.head) {
            if flight.is_page {
                self.refund_page();
            }
            return self.take_listing(arrival);
        }
        if role == Role::Listing {
            return self.take_listing(arrival);
        }
        match reading {
            Some(reading) => self.take_page(arrival, reading),
            None => {
                let kind = arrival.head.media_type().unwrap_or_default();
                self.conclude(&arrival, Outcome::Skipped(Skip::FileType, kind))
            }
        }
    }

    /// Acts on a failure that is known not to be ours.
    pub(super) fn believe_failure(&mut self, flight: &Flight, failure: &Failure) -> io::Result<()> {
        if let Job::Search(engine) = flight.job {
            return self.fail_search(engine, failure);
        }
        let (Job::Link(slot) | Job::Robots { slot, .. }) = flight.job else {
            return Ok(());
        };
        self.saving.has_news = true;
        let is_link = flight.job == Job::Link(slot);
        let setback = match failure {
            Failure::PrivateAddress => {
                self.release(flight.job);
                return self.skip(slot, Skip::PrivateAddress, String::new());
            }
            // These may be the fault of the one page, and so are charged to its link.
            Failure::TimedOut | Failure::Disconnected | Failure::Proxy(_) if is_link => {
                return self.retry(slot, MAX_TRIES, Skip::Unreachable, failure.to_string());
            }
            Failure::Protocol(_) if is_link => {
                return self.skip(slot, Skip::Unreadable, failure.to_string());
            }
            _ => setback_for(failure),
        };
        self.set_back(slot, setback, None, &failure.to_string());
        self.release(flight.job);
        Ok(())
    }

    /// Rests the host of the link in `slot`.
    pub(super) fn set_back(
        &mut self,
        slot: Slot,
        setback: Setback,
        asked: Option<Duration>,
        detail: &str,
    ) {
        let (link, now) = (self.frontier.get(slot), self.time.now());
        let host = self.knowledge.hosts.entry(link.host, now);
        if host.history.setback.is_none() && link.lead.trail.role.is_start() {
            let (url, phrase) = (self.frontier.url(slot), setback.phrase());
            self.operator
                .notice(&format!("{url} waits: the site {phrase} ({detail})"));
        }
        host.set_back(setback, asked, now, self.time.date());
        self.saving.has_long_pause |=
            host.free_at > now + LONG_PAUSE && setback == Setback::Throttled;
    }

    fn retry(&mut self, slot: Slot, max_tries: u8, reason: Skip, detail: String) -> io::Result<()> {
        let (link, now) = (self.frontier.get_mut(slot), self.time.now());
        link.tries += 1;
        if link.tries >= max_tries {
            return self.skip(slot, reason, detail);
        }
        let host = self.knowledge.hosts.entry(link.host, now);
        let back_off = Duration::from_secs(link.tries.min(MAX_TRIES - 1).into());
        host.rests_until = host.rests_until.max(now + back_off);
        self.release(Job::Link(slot));
        Ok(())
    }

    /// Takes a link out of the frontier, together with its reply.
    fn arrival(&mut self, slot: Slot, url: Url, reply: Reply) -> Arrival {
        let link = self.frontier.get(slot);
        let arrival = Arrival {
            url,
            time: self.time.date(),
            lead: link.lead,
            evidence: link.evidence,
            cut: cut_of(reply.ending),
            head: reply.head,
            body: reply.body,
            address: reply.address,
            reach: reply.reach.min(link.lead.trail.reach),
            copy: None,
        };
        self.frontier.remove(slot);
        arrival
    }
}

/// The pause that a reply asks for with `Retry-After`.
pub fn asked_pause(head: &Head, date: u64) -> Option<Duration> {
    let asked = head.retry_after(SystemTime::UNIX_EPOCH + Duration::from_secs(date))?;
    Some(asked.clamp(Duration::from_secs(1), LONGEST_RETRY_AFTER))
}

/// Whether a reply that asks for this pause turns the request away as one too many.
pub fn is_throttling(head: &Head, asked: Option<Duration>) -> bool {
    head.status() == 429 || head.status() == 503 && asked.is_some()
}

/// Why a body that ends so is not whole, if it is not.
pub fn cut_of(ending: Ending) -> Option<Cut> {
    match ending {
        Ending::Whole | Ending::Unwanted => None,
        Ending::Paused => Some(Cut::OffTopic),
        Ending::TooLong => Some(Cut::Length),
        Ending::TimedOut => Some(Cut::Time),
        Ending::Disconnected => Some(Cut::Disconnect),
    }
}

pub fn setback_for(failure: &Failure) -> Setback {
    match failure {
        Failure::NoSuchHost => Setback::NoSuchHost,
        Failure::CertificateTime | Failure::Tls(_) => Setback::Certificate,
        _ => Setback::NoAnswer,
    }
}

/// Whether a reply only leads further along a way to robots.txt that may end at a portal, and so
/// proves nothing.
fn is_detour(flight: &Flight, head: &Head) -> bool {
    match flight.job {
        Job::Robots { hops: 0, .. } => is_diverted(&flight.url, head),
        Job::Robots { .. } => head.redirect(&flight.url).is_some(),
        Job::Link(_) | Job::Probe | Job::Search(_) => false,
    }
}

fn is_success(head: &Head) -> bool {
    matches!(head.status(), 200 | 203)
}
