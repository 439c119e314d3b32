//! One pile's turn: from taking its lock to deciding when it is due again.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::supervisor::Supervised;
use super::{Service, Turn, soonest};
use crate::crawl::{Ending, Manners, Operator, Orders, Revisit};
use crate::pile::{Commit, LOCK, Phase};
use crate::settings::{SETTINGS, Settings};
use crate::storage::{Disk, Folder};

/// How often the line in `systemctl status` is renewed while a pile works.
const STATUS_INTERVAL: Duration = Duration::from_secs(10);

impl Service<'_> {
    pub(super) fn take_turn(&mut self, disk: &Disk, manners: &mut Manners) {
        match disk.lock(LOCK, Duration::ZERO) {
            // What the turn wrote is noted under the lock, to tell it from what others write next.
            Ok(Some(_lock)) => {
                let ending = self.crawl(disk, manners);
                self.roster.end_turn(Some(ending));
                self.errands.note_turn(disk);
            }
            Ok(None) => self.roster.end_turn(None),
            Err(error) => self
                .roster
                .end_turn(Some(Err(error).context("cannot lock it"))),
        }
    }

    fn crawl(&mut self, disk: &Disk, manners: &mut Manners) -> Result<Ending> {
        let folder = Folder::new(Supervised::new(disk.clone(), Rc::clone(&self.supervisor)));
        let settings = Settings::load(&folder)?.with_context(|| format!("it has no {SETTINGS}"))?;
        let turn = Turn {
            disk,
            folder,
            settings: &settings,
            orders: Orders {
                revisit: Revisit::WhenDue,
                turn: Some(self.turn_length),
                ..Orders::default()
            },
            manners,
            bell: self.roster.lookout.bell()?,
        };
        let workplace = self.workplace;
        let mut foreman = Foreman {
            service: self,
            disk,
            others_wait: false,
            shown: None,
        };
        foreman.look_around();
        super::checks::check_or_crawl(workplace, turn, &mut foreman)
    }
}

/// Watches over a turn, and over everything else meanwhile.
struct Foreman<'a, 'w> {
    service: &'a mut Service<'w>,
    disk: &'a Disk,
    others_wait: bool,
    /// The phase in the supervisor's status line, and since when.
    shown: Option<(Phase, Instant)>,
}

impl Foreman<'_, '_> {
    /// Gives the time until the next look; zero if the crawl must hear of a change.
    fn look_around(&mut self) -> Option<Duration> {
        let wake_in = self.service.attend();
        let due_in = self.service.roster.next_due_in();
        let had_waited = std::mem::replace(&mut self.others_wait, due_in == Some(Duration::ZERO));
        if self.should_stop() || self.others_wait && !had_waited {
            return Some(Duration::ZERO);
        }
        soonest([wake_in, due_in.filter(|_| !self.others_wait)])
    }
}

impl Operator for Foreman<'_, '_> {
    fn notice(&mut self, message: &str) {
        if let Some(charge) = &mut self.service.roster.current {
            charge.pass_on(message);
        }
    }

    fn progress(&mut self, state: &Commit) -> Option<Duration> {
        let is_shown = |(phase, since): (Phase, Instant)| {
            phase == state.phase && since.elapsed() < STATUS_INTERVAL
        };
        if !self.shown.is_some_and(is_shown) {
            self.shown = Some((state.phase, Instant::now()));
            let service = &mut *self.service;
            let line = service.workplace.describe(state);
            service
                .supervisor
                .status(&format!("{}: {line}", self.disk.root().display()));
            if let Some(charge) = &mut service.roster.current {
                charge.note_progress(state);
            }
        }
        self.look_around()
    }

    fn should_stop(&self) -> bool {
        self.service.roster.must_make_way() || self.service.workplace.should_stop()
    }

    fn others_wait(&self) -> bool {
        self.others_wait
    }
}
