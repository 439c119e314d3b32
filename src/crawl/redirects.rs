//! Follows a redirect of any kind as one more link, so that it passes the same checks.

use std::io;

use url::Url;

use super::Crawl;
use super::links::tidy;
use super::pages::Arrival;
use crate::frontier::{Lead, MAX_URL_BYTES, Urgency};
use crate::pile::warc::payload_digest;
use crate::pile::{MAX_REDIRECTS, Outcome, Role, Row, Skip, Trail, UrlKey};

impl Crawl<'_> {
    /// Records a redirect, and puts its target next in line.
    pub(super) fn take_redirect(&mut self, arrival: Arrival, mut target: Url) -> io::Result<()> {
        // A site may insist on a parameter that links are spared.
        target.set_fragment(None);
        let tidied = tidy(target.clone())
            .filter(|tidied| *tidied != arrival.url || !target.username().is_empty());
        let target = tidied.unwrap_or(target);
        if !matches!(target.scheme(), "http" | "https") || target.as_str().len() > MAX_URL_BYTES {
            return self.conclude(
                &arrival,
                Outcome::Skipped(Skip::Unreadable, "it redirects to no web address".into()),
            );
        }
        let (own, target_key) = (arrival.lead, UrlKey::of(target.as_str()));
        let has_cookie = own.has_cookie || arrival.head.header("set-cookie").is_some();
        let returns = target_key == arrival.key() || self.leads_to(target_key, arrival.key())?;
        if own.trail.hops >= MAX_REDIRECTS || returns && !has_cookie {
            return self.conclude(
                &arrival,
                Outcome::Skipped(Skip::RedirectLoop, String::new()),
            );
        }
        if arrival.copy.is_none() && own.trail.role != Role::Listing && !returns {
            self.archive(&arrival, payload_digest(&arrival.body)?, None)?;
        }
        let trail = Trail {
            parent: Some(arrival.key()),
            hops: own.trail.hops + 1,
            reach: arrival.reach,
            ..own.trail
        };
        let lead = Lead {
            trail,
            urgency: own.urgency.max(Urgency::Prompt),
            has_cookie,
            ..own
        };
        if returns && !self.is_foreign(target.as_str()) {
            // With the cookie, the URL that sent us away may now answer.
            self.frontier
                .add(target.as_str(), lead, arrival.evidence, &self.knowledge)?;
            return self.record_together(|crawl| {
                if target_key != arrival.key() {
                    crawl.conclude(&arrival, Outcome::Redirect(target.to_string()))?;
                }
                let waiting = arrival.row(Outcome::Waiting);
                crawl.settle(
                    Row {
                        url: target.into(),
                        ..waiting
                    },
                    None,
                )
            });
        }
        self.offer_as_is(&target, lead, arrival.evidence)?;
        self.conclude(&arrival, Outcome::Redirect(target.into()))
    }

    /// Whether the redirects that are known from one URL come to another.
    fn leads_to(&mut self, mut from: UrlKey, to: UrlKey) -> io::Result<bool> {
        for _ in 0..MAX_REDIRECTS {
            match self.pile.catalog.find(from)?.map(|row| row.outcome) {
                Some(Outcome::Redirect(target)) if UrlKey::of(&target) == to => return Ok(true),
                Some(Outcome::Redirect(target)) => from = UrlKey::of(&target),
                _ => break,
            }
        }
        Ok(false)
    }
}
