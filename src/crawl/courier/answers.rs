//! Decides what a reply or a failure means for a parcel: its answer, a further hop, or a retry.

use std::time::Duration;

use url::Url;

use super::{Courier, Delivery, MAX_SITEMAPS, Round, Undelivered, robots_request};
use crate::crawl::replies::{MAX_TRIES, asked_pause, is_throttling, setback_for};
use crate::crawl::robots::{next_hop, rules_in, setback_of};
use crate::crawl::{Clock, Setback};
use crate::net::{Ending, Failure, Inflater, Reply, Validators};
use crate::pile::{HostKey, Role};

impl Courier {
    pub(super) fn on_failure(&mut self, ticket: usize, failure: Failure) {
        let mut round = self.land(ticket);
        let is_passing = matches!(failure, Failure::TimedOut | Failure::Disconnected);
        match failure {
            Failure::PrivateAddress | Failure::Spool(_) => {}
            // These may be the fault of the one page.
            Failure::TimedOut | Failure::Disconnected | Failure::Protocol(_)
                if round.robots.is_none() => {}
            _ => self.set_back(&round, setback_for(&failure), None),
        }
        // A `POST` that got no answer may still have taken effect.
        if is_passing && round.tries == 0 && round.parcel.request.body.is_none() {
            self.release_host(&mut round);
            return self.retry(round);
        }
        self.finish(round, Err(failure.into()));
    }

    pub(super) fn on_reply(&mut self, ticket: usize, mut reply: Reply) {
        let round = self.land(ticket);
        if round.robots.is_some() {
            return self.take_robots(round, &reply);
        }
        let (request, can_retry) = (&round.parcel.request, round.tries + 1 < MAX_TRIES);
        let asked = asked_pause(&reply.head, self.date());
        if is_throttling(&reply.head, asked) {
            self.set_back(&round, Setback::Throttled, asked);
            return match can_retry {
                true => self.retry(round),
                false => self.finish(round, Err(Undelivered::Resting(Setback::Throttled))),
            };
        }
        self.hosts
            .entry(round.host, self.clock.elapsed())
            .history
            .setback = None;
        reply.reach = reply.reach.min(request.reach);
        let redirect = reply.head.redirect(&request.url);
        let is_out_of_scope = |target: &Url| {
            let (parcel, target) = (&round.parcel, target.as_str());
            parcel.keeps_to_scope && !self.scope.covers(target, Role::Listing, false)
                || parcel.shard.is_some_and(|shard| !shard.owns(target))
        };
        let redirect = redirect.filter(|target| !target.as_ref().is_ok_and(is_out_of_scope));
        match redirect.filter(|_| round.parcel.max_redirects > 0) {
            Some(Ok(target)) if is_followable(&target) => self.redirect(round, target, &reply),
            Some(_) => self.finish(round, Err(Undelivered::BadRedirect)),
            None if reply.ending == Ending::Disconnected && can_retry && request.body.is_none() => {
                self.retry(round)
            }
            None => {
                let delivery = Delivery {
                    url: request.url.clone(),
                    redirects: round.redirects.clone(),
                    reach_asked: round.reach_asked,
                    reply,
                    inflater: None,
                };
                self.finish(round, Ok(delivery));
            }
        }
    }

    fn redirect(&mut self, mut round: Round, target: Url, reply: &Reply) {
        if round.redirects.len() >= round.parcel.max_redirects.into() {
            return self.finish(round, Err(Undelivered::RedirectLoop));
        }
        let (request, status) = (&mut round.parcel.request, reply.head.status());
        if target.origin() != request.url.origin() {
            let is_secret = |name: &str| name.eq_ignore_ascii_case("authorization");
            request.headers.retain(|(name, _)| !is_secret(name));
        }
        // RFC 9110 §15.4: only these two keep the method.
        request.body.take_if(|_| !matches!(status, 307 | 308));
        // Validators belong to one URL, and another's could match by chance.
        (request.validators, request.reach) = (Validators::default(), reply.reach);
        (round.host, round.is_cleared) = (HostKey::of(target.as_str()), false);
        let left = std::mem::replace(&mut request.url, target);
        round.redirects.push((left, status));
        self.waiting.push_front(round);
    }

    fn take_robots(&mut self, mut round: Round, reply: &Reply) {
        let (asked, hops) = round.robots.clone().expect("it asked for robots.txt");
        if let Some(url) = next_hop(&asked.url, reply, hops, &self.scope) {
            let mut request = robots_request(url, &round);
            request.reach = reply.reach.min(asked.reach);
            round.robots = Some((request, hops + 1));
            return self.waiting.push_front(round);
        }
        self.release_host(&mut round);
        let Some(mut rules) = rules_in(reply, &mut Inflater::new()) else {
            let asked = asked_pause(&reply.head, self.date());
            let setback = setback_of(&reply.head, asked);
            self.set_back(&round, setback, asked);
            return match round.tries {
                0 => self.retry(round),
                _ => self.finish(round, Err(Undelivered::Resting(setback))),
            };
        };
        let (now, url) = (self.clock.elapsed(), &round.parcel.request.url);
        self.hosts.entry(round.host, now).obey(&rules, now);
        let reach = reply.reach.min(asked.reach);
        let named = rules.take_sitemaps().into_iter();
        let named = named.filter_map(|name| Some((round.host, url.join(&name).ok()?, reach)));
        (self.sitemaps).extend(named.take(MAX_SITEMAPS - self.sitemaps.len()));
        round.is_cleared = rules.allows(url);
        self.robots.insert(url, rules, now);
        match round.is_cleared {
            true => self.waiting.push_front(round),
            false => self.finish(round, Err(Undelivered::Robots)),
        }
    }

    fn set_back(&mut self, round: &Round, setback: Setback, asked: Option<Duration>) {
        let (now, date) = (self.clock.elapsed(), self.date());
        self.host(round.host).set_back(setback, asked, now, date);
    }

    fn retry(&mut self, mut round: Round) {
        round.tries += 1;
        self.waiting.push_front(round);
    }
}

fn is_followable(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.as_str().len() <= crate::frontier::MAX_URL_BYTES
}
