//! Gives a pile's turn to a check of its links, when one is due.

use std::time::Duration;

use anyhow::Result;

use super::{Turn, Workplace, soonest};
use crate::crawl::{Clock, Ending, Operator, SystemClock};
use crate::links::watch::{Interruption, next_check};
use crate::pile::{Phase, View};

/// The time until a pile's next check.
fn check_in(turn: &Turn<'_>) -> Result<Option<Duration>> {
    let state = View::open(&turn.folder)?
        .map(|view| view.commit)
        .unwrap_or_default();
    let date = (SystemClock::default().wall()).saturating_add_signed(state.clock_error_s);
    let due = next_check(&turn.folder, turn.settings)?;
    Ok(due.map(|due| Duration::from_secs(due.saturating_sub(date))))
}

/// Checks links if that is due, and else crawls. A check goes first, since a crawl may never end.
pub fn check_or_crawl(
    workplace: &dyn Workplace,
    mut turn: Turn<'_>,
    operator: &mut dyn Operator,
) -> Result<Ending> {
    let (wait, has_harvest) = (check_in(&turn)?, turn.settings.has_harvest());
    if has_harvest && wait != Some(Duration::ZERO) {
        let mut ending = workplace.crawl(turn.again()?, &mut Punctual::new(operator, wait))?;
        // A check would meet the same trouble.
        if !matches!(ending.state.phase, Phase::Trouble(_) | Phase::Paused(_)) {
            ending.resume_in = soonest([ending.resume_in, check_in(&turn)?]);
        }
        return Ok(ending);
    }
    let interruption = match wait {
        Some(Duration::ZERO) => workplace.check(turn.again()?, operator)?.interruption,
        _ => None,
    };
    let mut state = View::open(&turn.folder)?
        .map(|view| view.commit)
        .unwrap_or_default();
    let resume_in = match interruption {
        Some(Interruption::Paused(pause, wait)) => {
            state.phase = Phase::Paused(pause);
            Some(wait)
        }
        _ => {
            state.phase = Phase::Stopped;
            has_harvest.then_some(Duration::ZERO).or(check_in(&turn)?)
        }
    };
    Ok(Ending { state, resume_in })
}

/// Has a crawl give up its turn when a check falls due, as it would for another pile.
struct Punctual<'a> {
    operator: &'a mut dyn Operator,
    due: Option<std::time::Instant>,
}

impl<'a> Punctual<'a> {
    fn new(operator: &'a mut dyn Operator, wait: Option<Duration>) -> Self {
        let due = wait.and_then(|wait| std::time::Instant::now().checked_add(wait));
        Self { operator, due }
    }
}

impl Operator for Punctual<'_> {
    fn notice(&mut self, message: &str) {
        self.operator.notice(message);
    }

    fn progress(&mut self, state: &crate::pile::Commit) -> Option<Duration> {
        self.operator.progress(state)
    }

    fn should_stop(&self) -> bool {
        self.operator.should_stop()
    }

    fn others_wait(&self) -> bool {
        self.operator.others_wait() || self.due.is_some_and(|due| due <= std::time::Instant::now())
    }
}
