//! The crawl as one board of a fleet: posts other boards' links, takes in its own, and stays for
//! as long as more may come.

use std::io;
use std::time::Duration;

use anyhow::Result;
use url::Url;

use super::dispatch::sooner;
use super::run::Next;
use super::start::stamp;
use super::{Crawl, links};
use crate::fleet::{Card, Content, Link, Member, Mood, Parcel, Verdict};
use crate::focus::Evidence;
use crate::frontier::{Backlog, Judge, Lead, Logged, Strategy, Urgency};
use crate::pile::{HostKey, MAX_REDIRECTS, Outcome, Phase, Role, Row, Skip, UrlKey};

/// Raised when boards of two releases could no longer work together.
const PROTOCOL: u32 = 1;
/// So much of the server's mail is worth a commit of its own, since its senders wait for receipts.
const COMMIT_MAIL_BYTES: usize = 512 * 1024;
/// An idle board commits its mail within this part of the time that it has run. The fleet cannot
/// end before that, but a board that is often idle must not wear out its flash.
const IDLE_COMMIT_PARTS: u32 = 64;
/// A shorter wait for the others is not worth a word.
const NOTABLE_IDLE: Duration = Duration::from_secs(5);
/// A service's idle turn gives way after the first, and is due again after the second.
const IDLE_IN_TURN: Duration = Duration::from_secs(1);
const NEXT_TURN: Duration = Duration::from_secs(60);
/// How long a run that ends waits for the server to take its last letters.
const FAREWELL: Duration = Duration::from_secs(5);

/// A board's part in a run.
pub struct Duty {
    pub member: Box<Member>,
    started_at: Duration,
    idle_since: Option<Duration>,
    verdict: Option<Verdict>,
}

impl Crawl<'_> {
    /// Makes the crawl one of a fleet, if the settings say so.
    pub(super) fn enlist(&mut self) -> Result<()> {
        let (settings, now) = (self.settings, self.time.now());
        let ontology = settings.shard.map(|_| self.ontology_stamp()).transpose()?;
        let topic = (&settings.examples, &settings.terms, ontology);
        let sources = stamp(&(PROTOCOL, topic, &settings.topic, settings.keep));
        let member = Member::open(&self.pile.folder, settings, &self.pile.state, sources, now)?;
        self.duty = member.map(|member| Duty {
            member,
            started_at: now,
            idle_since: None,
            verdict: None,
        });
        Ok(())
    }

    /// Whether a URL is for another board to fetch.
    pub(super) fn is_foreign(&self, url: &str) -> bool {
        self.settings.shard.is_some_and(|shard| !shard.owns(url))
    }

    /// Adds a link to the frontier of the board that owns it.
    pub(super) fn enqueue(&mut self, url: &str, lead: Lead, evidence: Evidence) -> io::Result<()> {
        let is_foreign = self.is_foreign(url);
        let Some(duty) = self.duty.as_mut().filter(|_| is_foreign) else {
            return self.frontier.add(url, lead, evidence, &self.knowledge);
        };
        let worth = || match (lead.urgency, self.frontier.strategy()) {
            (Urgency::Idle, _) => 0,
            (Urgency::Normal, Strategy::Best) => {
                1 + (self.knowledge.promise(&evidence, HostKey::of(url)) * 253.0).min(253.0) as u8
            }
            (Urgency::Normal, _) => 254 - lead.trail.depth.min(253) as u8,
            _ => u8::MAX,
        };
        let date = self.time.date();
        duty.member.post_link(url, lead, evidence, worth, date)
    }

    /// Makes durable every link so far, whichever board it is for.
    pub(super) fn sync_links(&mut self) -> io::Result<()> {
        self.frontier.sync()?;
        self.duty.as_mut().map_or(Ok(()), |it| it.member.sync())
    }

    /// Posts the other boards' links that a pile found while it worked alone.
    pub(super) fn deal_backlog(&mut self) -> io::Result<()> {
        let ledger = self.duty.as_mut().map(|duty| duty.member.ledger());
        if ledger.is_none_or(|ledger| ledger.has_dealt_backlog) {
            return Ok(());
        }
        if let Some(mut backlog) = Backlog::read(&self.pile.folder)? {
            let mut links = backlog.links()?;
            while let Some((_, link)) = links.read::<Logged<'_>>()? {
                let key = UrlKey::of(link.url);
                if self.is_foreign(link.url) && self.pile.catalog.wants(key, &link.lead.trail)? {
                    self.enqueue(link.url, link.lead, Evidence::from_brief(link.evidence))?;
                }
            }
        }
        if let Some(duty) = &mut self.duty {
            duty.member.ledger().has_dealt_backlog = true;
        }
        Ok(())
    }

    /// Takes in the parcels that `sync` and `merge` have left.
    pub(super) fn take_parcels(&mut self) -> io::Result<()> {
        let folder = self.pile.folder.clone();
        let names = Parcel::names(&folder)?;
        for name in &names {
            // A damaged one has earned no receipt, and so is brought again.
            let Some(mut parcel) = Parcel::open(&folder, name)? else {
                continue;
            };
            while let Some(content) = parcel.read()? {
                self.take_letter(content)?;
            }
            if let Some((duty, mark)) = self.duty.as_mut().zip(parcel.cover) {
                duty.member.note_parcel(&mark);
            }
        }
        self.repay_history();
        if !names.is_empty() {
            self.commit()?;
            self.save_ledger()?;
        }
        names.iter().try_for_each(|name| folder.remove(name))
    }

    /// Takes in whatever has come from other boards, by stick or from the server.
    pub(super) fn take_mail(&mut self) -> Result<()> {
        let Some(duty) = &mut self.duty else {
            return Ok(());
        };
        let notice = &mut |message: &str| self.operator.notice(message);
        for content in duty.member.listen(self.network, self.time.now(), notice)? {
            self.take_letter(content)?;
        }
        Ok(self.take_parcels()?)
    }

    /// Has the stored pages' links followed again, if the outbox has dropped some that are wanted.
    fn repay_history(&mut self) {
        if self
            .duty
            .as_mut()
            .is_some_and(|it| it.member.owes_history())
        {
            (self.pile.state.applied.rules, self.topic.is_stale) = (0, true);
        }
    }

    fn take_letter(&mut self, content: Content) -> io::Result<()> {
        match content {
            Content::Link(link) => self.take_posted(link),
            Content::Piece(piece) => {
                self.topic.is_stale |= piece.keep(&self.pile.folder)?;
                Ok(())
            }
        }
    }

    fn take_posted(&mut self, link: Link) -> io::Result<()> {
        let is_web = |url: &Url| links::tidy(url.clone()).is_some();
        let Some(url) = Url::parse(&link.url).ok().filter(is_web) else {
            return Ok(());
        };
        let mut lead = link.lead;
        lead.found_at = self.pile.state.tally.requests as u32;
        lead.trail.hops = lead.trail.hops.min(MAX_REDIRECTS);
        let (trail, key) = (lead.trail, UrlKey::of(url.as_str()));
        self.saving.has_news = true;
        if !trail.role.is_start() && !lead.has_cookie {
            return self.offer_as_is(&url, lead, link.evidence);
        }
        if trail.role.is_start() && trail.parent.is_some() {
            self.wishes.scope.note_move(url.as_str());
        }
        self.topic.is_stale |= trail.role == Role::Example;
        let is_worth_more = |row: &Row| match &row.outcome {
            // A way through another board's host has come back with a cookie.
            Outcome::Redirect(_) => lead.has_cookie && trail.hops > row.trail.hops,
            Outcome::Page(page) => page.copy.is_none() && trail.role < row.trail.role,
            _ => false,
        };
        match self.pile.catalog.find(key)?.filter(is_worth_more) {
            Some(row) => self.fetch_again(Row { trail, ..row }),
            None if trail.role == Role::Seed && trail.parent.is_none() => {
                match self.pile.catalog.wants(key, &trail)? {
                    true => self.add_start(url.as_str(), trail),
                    false => Ok(()),
                }
            }
            None => self.offer_as_is(&url, lead, link.evidence),
        }
    }

    /// The fleet's part in a commit, once the frontier and the catalog are durable.
    pub(super) fn acknowledge_mail(&mut self) -> io::Result<()> {
        let Some(duty) = &mut self.duty else {
            return Ok(());
        };
        let dropped = duty.member.checkpoint(self.time.now())?;
        if dropped > 0 {
            self.pile.state.tally.skip(Skip::OutboxFull, dropped);
            self.pile.commit(self.time.date())?;
        }
        Ok(())
    }

    /// Saves the fleet's ledger, straight after a commit.
    pub(super) fn save_ledger(&mut self) -> io::Result<()> {
        let (duty, now) = (self.duty.as_mut(), self.time.now());
        duty.map_or(Ok(()), |duty| duty.member.save_ledger(now))
    }

    /// Whether nothing may be fetched yet, since another board may hold this shard.
    pub(super) fn is_joining(&self) -> bool {
        self.duty.as_ref().is_some_and(|it| it.member.is_joining())
    }

    /// Keeps in touch with the server, and turns an ending for want of work into a wait.
    pub(super) fn attend_fleet(&mut self, next: Next) -> Result<Next> {
        let is_in_the_way = self.duty.is_some() && self.is_in_the_way();
        let Some(duty) = self.duty.as_mut().filter(|_| self.settings.fleet.is_some()) else {
            return Ok(next);
        };
        // The phase to show if the board is idle. One whose few sites are all down is idle too.
        let (idle_phase, wake_at) = match next {
            Next::End(Phase::OutOfLinks | Phase::AwaitingBoards, at) => {
                (Some(Phase::AwaitingBoards), at)
            }
            Next::End(phase @ (Phase::SitesResting(_) | Phase::Trouble(_)), at) => {
                (Some(phase), at)
            }
            Next::Wait(at) => (None, at),
            Next::End(..) | Next::Again => return Ok(next),
        };
        let now = self.time.now();
        duty.idle_since = idle_phase.map(|_| duty.idle_since.unwrap_or(now));
        let idle_for = duty.idle_since.map(|since| now - since);
        // A run with a limit cannot wait for boards that have reached theirs.
        let is_enough = |it: &Verdict| *it == Verdict::Dry || self.orders.pages_left.is_some();
        duty.verdict = idle_phase.and(duty.member.verdict(now)).filter(is_enough);
        if let (Next::End(mut phase, at), Some(idle_phase)) = (next, idle_phase)
            && (duty.verdict.is_some() || is_in_the_way && idle_for >= Some(IDLE_IN_TURN))
        {
            if duty.verdict != Some(Verdict::Dry) {
                phase = idle_phase;
            }
            let next_turn = self.orders.turn.map(|_| now + NEXT_TURN);
            return Ok(Next::End(phase, sooner(at, next_turn)));
        }
        match duty.member.unacknowledged_bytes() {
            0 => {}
            COMMIT_MAIL_BYTES.. => self.saving.commit_before(now),
            _ => {
                self.saving.commit_soon(now);
                if idle_phase.is_some() {
                    let delay = (now - duty.started_at) / IDLE_COMMIT_PARTS;
                    self.saving.commit_before(now + delay);
                }
            }
        }
        let idle = Mood::Idle(sooner(wake_at, self.saving.deadline()));
        let call_at = self.speak(idle_phase.map_or(Mood::Busy, |_| idle))?;
        if let Some(phase) = idle_phase.filter(|_| idle_for >= Some(NOTABLE_IDLE)) {
            self.enter(phase)?;
        }
        Ok(Next::Wait(sooner(wake_at, call_at)))
    }

    fn speak(&mut self, mood: Mood) -> io::Result<Option<Duration>> {
        let Some(duty) = &mut self.duty else {
            return Ok(None);
        };
        let card = Card {
            // By the minute, so that an idle board's card seldom changes.
            time: self.time.date() / 60 * 60,
            ..Card::of(&self.pile.state)
        };
        duty.member.speak(self.network, self.time.now(), mood, card)
    }

    /// Hands the server the last letters and receipts, and gives up the shard. All is saved by now.
    pub(super) fn leave_fleet(&mut self) -> Result<()> {
        let Some(duty) = &self.duty else {
            return Ok(());
        };
        let has_limit = match self.pile.state.phase {
            Phase::PageLimit => self.flights.started > 0,
            Phase::Paused(_) => self.orders.turn.is_none(),
            _ => duty.verdict == Some(Verdict::Retired),
        };
        let mood = Mood::Leaving {
            is_idle: duty.idle_since.is_some(),
            is_retiring: has_limit,
        };
        let deadline = self.time.now() + FAREWELL;
        while self.duty.as_ref().is_some_and(|it| !it.member.has_left())
            && let Some(left) = deadline.checked_sub(self.time.now())
        {
            self.speak(mood)?;
            self.network.wait(Some(left))?;
            if let Some(duty) = &mut self.duty {
                duty.member.overhear(self.network, self.time.now())?;
            }
        }
        Ok(())
    }
}
