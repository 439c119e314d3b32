//! Takes piles in turn, for months.
//!
//! ```text
//! lookout -> roster -> turn -> crawl
//!            (a charge   `-> supervisor
//!             per pile)
//! ```
//!
//! Only the pile whose turn it is has its memory and its lock. Nothing is kept on disk about the
//! service itself: after a power cut every pile is due, and each knows where it stopped.

mod charge;
mod checks;
mod errands;
mod lookout;
mod roster;
mod supervisor;
mod turn;

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use self::errands::Errands;
use self::lookout::Lookout;
use self::roster::Roster;
use self::supervisor::Supervisor;
use crate::crawl::{Ending, Manners, Operator, Orders};
use crate::links::watch::Checked;
use crate::pile::Commit;
use crate::settings::Settings;
use crate::storage::{Disk, Folder};

/// One run of the crawler on a pile whose lock is held.
pub struct Turn<'a> {
    /// Where the pile is.
    pub disk: &'a Disk,
    /// The way to its files.
    pub folder: Folder,
    /// Its settings.
    pub settings: &'a Settings,
    /// What the run is to do.
    pub orders: Orders,
    /// What earlier runs have left.
    pub manners: &'a mut Manners,
    /// Must wake the crawler when it becomes readable, and be left unread.
    pub bell: Option<OwnedFd>,
}

impl Turn<'_> {
    /// The same turn, for a run after which the caller still has a use for this one.
    fn again(&mut self) -> std::io::Result<Turn<'_>> {
        Ok(Turn {
            folder: self.folder.clone(),
            manners: self.manners,
            bell: self.bell.as_ref().map(OwnedFd::try_clone).transpose()?,
            ..*self
        })
    }
}

/// What a service needs from the program around it.
pub trait Workplace {
    /// Crawls for one turn.
    fn crawl(&self, turn: Turn<'_>, operator: &mut dyn Operator) -> Result<Ending>;
    /// Checks links for one turn.
    fn check(&self, turn: Turn<'_>, operator: &mut dyn Operator) -> Result<Checked>;
    /// A harvest's state in one line.
    fn describe(&self, state: &Commit) -> String;
    /// Tells the user something about a pile or a folder of piles.
    fn report(&self, about: &Path, message: &str);
    /// Whether to save everything and end.
    fn should_stop(&self) -> bool;
}

/// Looks after `places`, each a pile or a folder of piles, until the workplace says stop.
/// `stop_bell` becomes readable when it does.
pub fn serve(
    places: &[PathBuf],
    turn_length: Duration,
    workplace: &dyn Workplace,
    stop_bell: OwnedFd,
) -> Result<()> {
    let mut service = Service {
        roster: Roster::new(places, Lookout::new(stop_bell)?, workplace)?,
        supervisor: Rc::new(Supervisor::of_environment()),
        errands: Errands::default(),
        turn_length,
        workplace,
    };
    let mut manners = Manners::default();
    service.supervisor.ready();
    while !workplace.should_stop() {
        let wake_in = service.attend();
        if let Some(disk) = service.roster.begin_turn() {
            service.take_turn(&disk, &mut manners);
        } else {
            service.supervisor.status(&service.roster.idle_status());
            let timeout = soonest([wake_in, service.roster.next_due_in()]);
            service.roster.lookout.sleep(timeout)?;
        }
    }
    service.supervisor.stopping();
    Ok(())
}

struct Service<'a> {
    roster: Roster<'a>,
    supervisor: Rc<Supervisor>,
    errands: Errands,
    turn_length: Duration,
    workplace: &'a dyn Workplace,
}

impl Service<'_> {
    /// Does what cannot wait for a turn to end. Gives the time until it must be called again.
    fn attend(&mut self) -> Option<Duration> {
        let look_in = self.roster.keep_up();
        let is_news = std::mem::take(&mut self.roster.has_looked);
        let errand_in = (self.errands).keep_up(self.roster.piles(), is_news, self.workplace);
        soonest([look_in, errand_in, self.supervisor.show_life()])
    }
}

fn soonest(waits: impl IntoIterator<Item = Option<Duration>>) -> Option<Duration> {
    waits.into_iter().flatten().min()
}
