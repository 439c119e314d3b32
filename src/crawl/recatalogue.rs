//! The crawl's part in a repair: reads records again as if they had just come, with no network.

use std::io;
use std::time::Duration;

use anyhow::Result;

use super::{Crawl, Operator, Orders, SystemClock, World};
use crate::net::{Event, Network, Reply, Request, Ticket};
use crate::pile::{Location, Outcome, Phase};
use crate::settings::Settings;
use crate::storage::{Folder, SpoolPool};

/// Gives rows to `records`, returns to the frontier each URL whose row is void, and rebuilds the
/// topic, the indexes and the checkpoints as needed. The caller holds the pile's lock.
pub fn recatalogue(
    folder: &Folder,
    settings: &Settings,
    spools: SpoolPool,
    records: &[Location],
    operator: &mut dyn Operator,
) -> Result<()> {
    let world = World {
        folder: folder.clone(),
        network: &mut Unplugged,
        spools,
        clock: &SystemClock::default(),
        sensors: Default::default(),
        operator,
    };
    let mut crawl = Crawl::open(world, settings, Orders::default())?;
    crawl.restore()?;
    for &record in records {
        crawl.adopt(record)?;
        crawl.operator.progress(&crawl.pile.state);
    }
    crawl.commit()?;
    let mut rows = crawl.pile.catalog.rows(0);
    while let Some((position, row)) = rows.read()? {
        if row.outcome == Outcome::Waiting && crawl.pile.catalog.is_latest(position, &row)? {
            crawl.fetch_again(row)?;
        }
    }
    crawl.catch_up()?;
    if !crawl.topic.awaits_examples {
        crawl.refresh_topic()?;
    }
    crawl.pile.state.phase = Phase::Stopped;
    crawl.saving.has_news = true;
    Ok(crawl.save_all()?)
}

pub struct Unplugged;

impl Network for Unplugged {
    fn start(&mut self, _ticket: Ticket, _request: Request) {}

    fn resume(&mut self, _ticket: Ticket, _reply: Reply, _pause_at_bytes: Option<u64>) {}

    fn abandon(&mut self, _ticket: Ticket) {}

    fn wait(&mut self, _timeout: Option<Duration>) -> io::Result<Event> {
        Err(io::ErrorKind::NetworkDown.into())
    }

    fn traffic_bytes(&self) -> u64 {
        0
    }
}
