//! What the boards of a pile's fleet are doing.

use anyhow::Result;

use super::Condition;
use crate::crawl::fetcher;
use crate::fleet::{Card, Roll};
use crate::settings::Settings;
use crate::storage::{Disk, Folder, SpoolPool};

/// Every board, as the server or else the last sticks have told of it.
pub struct Fleet {
    /// The boards.
    pub roll: Roll,
    /// The server's address, which has no password.
    pub server: Option<String>,
    /// Why the server could not tell.
    pub error: Option<String>,
}

impl Fleet {
    /// `None` unless the pile is a shard. This waits for the server.
    pub fn of(disk: &Disk, own: &Condition) -> Result<Option<Self>> {
        let folder = Folder::new(disk.clone());
        let settings = &Settings::load(&folder).ok().flatten().unwrap_or_default();
        let Some(shard) = settings.shard else {
            return Ok(None);
        };
        let mut roll = Roll::read(&folder, shard)?;
        let mut ask = || match settings.server()? {
            Some(server) => {
                let spools = SpoolPool::new(0, disk.root());
                roll.ask(&server, &mut fetcher(&folder, settings, spools)?)
            }
            None => Ok(()),
        };
        let error = ask().err().map(|error| format!("{error:#}"));
        let is_running = own.is_running || own.is_served;
        let this = &mut roll.boards[usize::from(shard.number()) - 1];
        // A running board tells the server more often than it commits.
        if !(is_running && this.is_connected == Some(true)) {
            (this.card, this.is_connected) = (Some(Card::of(&own.state)), Some(is_running));
        }
        let server = settings.fleet.clone();
        Ok(Some(Self {
            roll,
            server,
            error,
        }))
    }

    /// The sum of a figure over the boards that have been heard from.
    pub fn total(&self, figure: fn(&Card) -> u64) -> u64 {
        let cards = self.roll.boards.iter().filter_map(|it| it.card.as_ref());
        cards.map(figure).fold(0, u64::saturating_add)
    }

    /// How the other boards' figures are known, to follow the words "the others".
    pub fn source(&self) -> String {
        match (&self.server, &self.error) {
            (Some(server), None) => format!("from {server}"),
            (Some(server), Some(error)) => format!("as of the last sticks ({server}: {error})"),
            (None, _) => "as of the last sticks".into(),
        }
    }
}
