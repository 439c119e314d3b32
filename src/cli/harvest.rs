//! Runs a crawl in the real world: on disk, over sockets, by the system's clock.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;

use super::signals::{self, Stop};
use crate::crawl::{
    self, Courier, Ending, Manners, MemoryPlan, Operator, Orders, Premises, SystemClock, World,
};
use crate::net::Network;
use crate::pile::{Commit, Pause, Phase, Row};
use crate::service::Turn;
use crate::settings::Settings;
use crate::storage::{Disk, Folder, SpoolPool};

const FULL_DISK_WAIT: Duration = Duration::from_secs(5);

/// Crawls a pile whose lock the caller holds. A write that finds the disk full is treated as a
/// power cut: the crawl resumes once there is room, or ends its turn if it has one.
pub fn harvest(
    disk: &Disk,
    settings: &Settings,
    orders: Orders,
    stop: &Stop,
    operator: &mut dyn Operator,
) -> Result<Ending> {
    let manners = &mut Manners::default();
    take_turn(lone_turn(disk, settings, orders, manners), stop, operator)
}

/// A run that no service has a part in.
pub fn lone_turn<'a>(
    disk: &'a Disk,
    settings: &'a Settings,
    orders: Orders,
    manners: &'a mut Manners,
) -> Turn<'a> {
    Turn {
        disk,
        folder: Folder::new(disk.clone()),
        settings,
        orders,
        manners,
        bell: None,
    }
}

/// What a check of links needs for a turn.
pub fn premises<'a>(
    turn: Turn<'a>,
    stop: &Stop,
    operator: &'a mut dyn Operator,
) -> Result<Premises<'a>> {
    static CLOCK: LazyLock<SystemClock> = LazyLock::new(SystemClock::default);
    let (mut courier, asked) = (Courier::new(turn.disk, turn.settings)?, stop.clone());
    stop.wake(courier.network())?;
    (turn.bell).map_or(Ok(()), |bell| courier.network().wake_on_unread(bell))?;
    courier.stop_when(move || asked.is_asked());
    Ok(Premises {
        folder: turn.folder,
        settings: turn.settings,
        courier,
        clock: &*CLOCK,
        operator,
        manners: turn.manners,
        turn: turn.orders.turn,
    })
}

/// As [`harvest`], for a run that is one of several.
pub fn take_turn(turn: Turn<'_>, stop: &Stop, operator: &mut dyn Operator) -> Result<Ending> {
    let Turn {
        disk,
        folder,
        settings,
        mut orders,
        manners,
        bell,
    } = turn;
    let clock = SystemClock::default();
    let spools = SpoolPool::new(MemoryPlan::new(settings).spool_bytes, disk.root());
    let mut network = crawl::fetcher(&folder, settings, spools.clone())?;
    stop.wake(&mut network)?;
    bell.map_or(Ok(()), |bell| network.wake_on_unread(bell))?;
    let interval = signals::wake_on_wishes(disk.root(), &mut network);
    let operator = &mut Attentive { operator, interval };
    loop {
        let world = World {
            folder: folder.clone(),
            network: &mut network,
            spools: spools.clone(),
            clock: &clock,
            sensors: "/sys".into(),
            operator,
        };
        match crawl::crawl_after(manners, world, settings, &mut orders) {
            Err(error)
                if error
                    .chain()
                    .filter_map(|cause| cause.downcast_ref())
                    .any(is_full) => {}
            ended => return ended,
        }
        let mut state = crate::pile::View::open(&folder)?
            .map(|view| view.commit)
            .unwrap_or_default();
        state.phase = Phase::Paused(Pause::DiskFull);
        loop {
            let longest = operator.progress(&state).unwrap_or(FULL_DISK_WAIT);
            if orders.turn.is_some() || operator.should_stop() {
                let resume_in = Some(FULL_DISK_WAIT);
                return Ok(Ending { state, resume_in });
            }
            network.wait(Some(longest.min(FULL_DISK_WAIT)))?;
            if settings.budget.room_bytes(folder.space()?) > 0 {
                break;
            }
        }
    }
}

fn is_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// Has the crawl wake at an interval, where nothing can tell it of the user's new wishes.
struct Attentive<'a> {
    operator: &'a mut dyn Operator,
    interval: Option<Duration>,
}

impl Operator for Attentive<'_> {
    fn notice(&mut self, message: &str) {
        self.operator.notice(message);
    }

    fn outcome(&mut self, row: &Row) {
        self.operator.outcome(row);
    }

    fn progress(&mut self, state: &Commit) -> Option<Duration> {
        self.operator
            .progress(state)
            .into_iter()
            .chain(self.interval)
            .min()
    }

    fn should_stop(&self) -> bool {
        self.operator.should_stop()
    }

    fn others_wait(&self) -> bool {
        self.operator.others_wait()
    }
}
