//! When an idle board may stop waiting for mail, though the server can forget anything at any time.

use std::time::Duration;

use super::commands::LEASE;

/// A board that starts in a dry fleet gives others so long to bring new work.
const DRY_START: Duration = Duration::from_secs(2);
/// A board that knows the fleet to be dry waits so long for a lost server, to tell the others.
const DRY_OUTAGE: Duration = Duration::from_secs(5 * 60);

/// Why no more mail will come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// Every board is out of links.
    Dry,
    /// Every board is out of links or has reached a limit.
    Retired,
}

/// What `step.lua` says of the fleet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    /// There is work, or may be.
    On,
    /// All boards are idle, and some do not know that yet.
    Dry,
    /// All are idle, and those that are still there know it.
    Over,
    /// All are idle or have reached a limit.
    Retired,
    /// Those that are there are idle, and nothing is known of the rest.
    Quiet,
}

impl Word {
    pub fn parse(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"on" => Self::On,
            b"dry" => Self::Dry,
            b"over" => Self::Over,
            b"retired" => Self::Retired,
            b"quiet" => Self::Quiet,
            _ => return None,
        })
    }
}

pub struct Vigil {
    started_at: Duration,
    /// While the server is unreachable: when a dry board gives it up.
    gives_up_at: Option<Duration>,
    rejoined_at: Option<Duration>,
}

impl Vigil {
    pub fn new(now: Duration) -> Self {
        Self {
            started_at: now,
            gives_up_at: None,
            rejoined_at: None,
        }
    }

    pub fn has_rejoined(&self) -> bool {
        self.rejoined_at.is_some()
    }

    pub fn note_joining(&mut self, had_joined: bool, now: Duration) {
        (self.gives_up_at, self.rejoined_at) = (None, had_joined.then_some(now));
    }

    /// No other board can be counting on one that has not joined.
    pub fn note_outage(&mut self, had_joined: bool, now: Duration) {
        let time = if had_joined { now + DRY_OUTAGE } else { now };
        self.gives_up_at.get_or_insert(time);
    }

    /// `word`: the server's last, if the board has been idle since. `is_dry`: as in its ledger.
    pub fn verdict(&self, word: Option<Word>, is_dry: bool, now: Duration) -> Option<Verdict> {
        if let Some(time) = self.gives_up_at {
            return (is_dry && now >= time).then_some(Verdict::Dry);
        }
        // Within a lease, every board that still runs has found the server again.
        let are_all_back = self.rejoined_at.is_none_or(|time| now >= time + LEASE);
        match word? {
            _ if is_dry && now < self.started_at + DRY_START => None,
            Word::Over => Some(Verdict::Dry),
            Word::Quiet if are_all_back && is_dry => Some(Verdict::Dry),
            Word::Quiet if are_all_back => Some(Verdict::Retired),
            Word::Retired => Some(Verdict::Retired),
            Word::On | Word::Dry | Word::Quiet => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LATER: Duration = Duration::from_secs(1000);

    #[test]
    fn a_dry_board_waits_a_while_for_a_server_that_it_has_lost() {
        let mut vigil = Vigil::new(Duration::ZERO);
        vigil.note_outage(true, LATER);
        vigil.note_outage(true, LATER + DRY_OUTAGE / 2);
        assert_eq!(vigil.verdict(None, true, LATER + DRY_OUTAGE / 2), None);
        let verdict = |is_dry| vigil.verdict(None, is_dry, LATER + DRY_OUTAGE);
        assert_eq!((verdict(true), verdict(false)), (Some(Verdict::Dry), None));

        let mut vigil = Vigil::new(LATER);
        vigil.note_outage(false, LATER);
        assert_eq!(vigil.verdict(None, true, LATER), Some(Verdict::Dry));
    }

    #[test]
    fn a_quiet_server_is_believed_once_the_others_could_be_back() {
        let mut vigil = Vigil::new(Duration::ZERO);
        vigil.note_outage(true, LATER);
        vigil.note_joining(true, LATER);
        let verdict = |is_dry, wait| vigil.verdict(Some(Word::Quiet), is_dry, LATER + wait);
        assert_eq!(verdict(true, LEASE / 2), None);
        assert_eq!(verdict(true, LEASE), Some(Verdict::Dry));
        assert_eq!(verdict(false, LEASE), Some(Verdict::Retired));
    }
}
