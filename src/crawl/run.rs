//! The loop itself: start what can start, sleep until something happens, and know when to end.

use std::time::Duration;

use anyhow::Result;

use super::dispatch::{SHORT_WAIT, sooner};
use super::{Crawl, Ending, Revisit};
use crate::net::Event;
use crate::pile::{Pause, Phase, Trouble};

/// A run ends if no site may be asked for this long.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// The same while another pile waits. Each ending writes checkpoints, so not for every Crawl-delay.
const PATIENCE_IN_TURN: Duration = Duration::from_secs(60);

/// What to do after starting all that can start.
#[derive(Clone, Copy)]
pub(super) enum Next {
    /// Look again at once.
    Again,
    /// Sleep until an event, or this time.
    Wait(Option<Duration>),
    /// End the run; there is more to do at this time.
    End(Phase, Option<Duration>),
}

impl Crawl<'_> {
    pub(super) fn run(&mut self) -> Result<Ending> {
        let turn_ends = self.orders.turn.map(|turn| self.time.now() + turn);
        let mut has_swept = false;
        let (phase, resume_at) = loop {
            self.take_shortcuts()?;
            self.count_traffic();
            self.commit_if_due()?;
            if self.operator.should_stop() {
                break (Phase::Stopped, Some(Duration::ZERO));
            }
            let next = match self.is_joining() {
                true => Next::Wait(None),
                false => self.advance(turn_ends, &mut has_swept)?,
            };
            let wake_at = match self.attend_fleet(next)? {
                Next::Again => continue,
                Next::Wait(wake_at) => sooner(wake_at, self.saving.deadline()),
                Next::End(phase, resume_at) => break (phase, resume_at),
            };
            self.pile.state.waiting = self.frontier.count() as u64;
            let longest = self.operator.progress(&self.pile.state);
            let turn_ends =
                turn_ends.filter(|&time| time > self.time.now() && self.is_in_the_way());
            let timeout =
                sooner(wake_at, turn_ends).map(|time| time.saturating_sub(self.time.now()));
            match self.network.wait(sooner(timeout, longest))? {
                Event::Replied(ticket, reply) => self.on_reply(ticket, reply)?,
                Event::Failed(ticket, failure) => self.on_failure(ticket, failure)?,
                Event::Woken => {
                    self.heed_wishes()?;
                    self.heed_ontology()?;
                    self.take_mail()?;
                }
            }
        };
        self.finish(phase, resume_at)
    }

    fn finish(&mut self, phase: Phase, resume_at: Option<Duration>) -> Result<Ending> {
        self.abandon_flights();
        super::resident::release_idle_code();
        self.pile.state.phase = phase;
        if phase != Phase::Stopped {
            self.refresh_topic()?;
        }
        self.save_all()?;
        self.save_last_pauses()?;
        self.leave_fleet()?;
        if matches!(phase, Phase::OutOfLinks) {
            self.require_topic()?;
        }
        let revisit_at = self
            .next_revisit()
            .filter(|_| self.orders.revisit == Revisit::WhenDue);
        let is_idle = matches!(phase, Phase::OutOfLinks | Phase::SitesResting(_));
        let resume_at = sooner(resume_at, revisit_at.filter(|_| is_idle));
        Ok(Ending {
            state: self.pile.state.clone(),
            resume_in: resume_at.map(|time| time.saturating_sub(self.time.now())),
        })
    }

    fn advance(&mut self, turn_ends: Option<Duration>, has_swept: &mut bool) -> Result<Next> {
        let now = self.time.now();
        if !self.topic.awaits_examples {
            self.refresh_topic()?;
        }
        if self.set_aside_until.is_some_and(|time| time <= now) {
            self.frontier.reconsider_backlog();
        }
        let pause = self.pause()?;
        let is_turn_over = turn_ends.is_some_and(|time| time <= now) && self.is_in_the_way();
        let offline_until = self.connection.resting_until(now);
        let mut link_at = None;
        if pause.is_none() && !is_turn_over && offline_until.is_none() {
            self.offer_revisits()?;
            link_at = self.start_searches_and_links()?;
            if self.topic.awaits_examples {
                if self.has_prompt_examples() && self.go_on_from_examples()? {
                    return Ok(Next::Again);
                }
                link_at = sooner(link_at, self.next_laggard_at());
            }
        }
        if self.is_past_last_page() {
            return Ok(Next::End(Phase::PageLimit, Some(now)));
        }
        let doubt_at = self.resolve_doubts(link_at)?;
        let errand_at = self.start_errands();
        if !self.flights.is_idle() || self.connection.is_in_doubt() {
            *has_swept = false;
            if self.connection.trouble().is_none() && pause.is_none() {
                let is_clock = self.connection.is_clock_to_blame();
                self.enter(if is_clock {
                    Phase::Trouble(Trouble::Clock)
                } else {
                    Phase::Working
                })?;
            }
            return Ok(Next::Wait(sooner(link_at, sooner(doubt_at, errand_at))));
        }

        if let Some((pause, wait)) = pause {
            let is_long = turn_ends.is_some() && wait > PATIENCE;
            let is_final = pause == Pause::Storage || is_long || self.is_in_the_way();
            return self.wait_out(Phase::Paused(pause), now + wait, is_final);
        }
        if let Some((trouble, until)) = self
            .connection
            .trouble()
            .zip(self.connection.resting_until(now))
        {
            let is_hopeless = turn_ends.is_none() && self.connection.has_never_worked();
            let is_final = is_hopeless || self.is_in_the_way();
            return self.wait_out(Phase::Trouble(trouble), until, is_final);
        }
        if is_turn_over {
            return Ok(Next::End(Phase::Working, Some(now)));
        }
        self.when_idle(link_at, has_swept)
    }

    /// Builds the topic from the examples that have come, and lets readers see them at once.
    fn go_on_from_examples(&mut self) -> Result<bool> {
        let has_topic = self.stop_awaiting_examples()?;
        if !self.topic.lacks_lessons {
            self.commit()?;
        }
        Ok(has_topic)
    }

    /// Whether this is a turn, and another pile waits for its own.
    pub(super) fn is_in_the_way(&self) -> bool {
        self.orders.turn.is_some() && self.operator.others_wait()
    }

    fn wait_out(&mut self, phase: Phase, until: Duration, is_final: bool) -> Result<Next> {
        if is_final {
            return Ok(Next::End(phase, Some(until)));
        }
        self.enter(phase)?;
        Ok(Next::Wait(Some(until)))
    }

    /// Nothing is in flight, and nothing can start before `link_at`.
    fn when_idle(&mut self, link_at: Option<Duration>, has_swept: &mut bool) -> Result<Next> {
        let now = self.time.now();
        let soon = now + SHORT_WAIT + Duration::from_millis(self.settings.delay_ms.into());
        if link_at.is_some_and(|time| time <= soon) {
            return Ok(Next::Wait(link_at));
        }
        if self.topic.awaits_examples && self.go_on_from_examples()? {
            return Ok(Next::Again);
        }
        // Memory may be full of links that must wait, while others could go.
        if !std::mem::replace(has_swept, true) {
            self.frontier.reconsider_backlog();
            return Ok(Next::Again);
        }
        let Some(time) = sooner(link_at, self.set_aside_until) else {
            let phase = match self.topic.lacks_lessons {
                true => Phase::AwaitingBoards,
                false => Phase::OutOfLinks,
            };
            return Ok(Next::End(phase, None));
        };
        let patience = if self.is_in_the_way() {
            PATIENCE_IN_TURN
        } else {
            PATIENCE
        };
        if time <= soon + patience {
            if self.connection.is_clock_to_blame() {
                self.enter(Phase::Trouble(Trouble::Clock))?;
            }
            return Ok(Next::Wait(Some(time)));
        }
        let phase = match (
            self.pile.state.phase,
            self.time.date() + time.saturating_sub(now).as_secs(),
        ) {
            _ if self.connection.is_clock_to_blame() => Phase::Trouble(Trouble::Clock),
            // Rounding must not make the same rest look like news.
            (Phase::SitesResting(known), date) if known.abs_diff(date) < 60 => {
                Phase::SitesResting(known)
            }
            (_, date) => Phase::SitesResting(date),
        };
        Ok(Next::End(phase, Some(time)))
    }
}
