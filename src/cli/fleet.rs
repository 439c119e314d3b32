//! The fleet, as `haypile status` shows it.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use super::output::printable;
use super::phrases::{self, count, grouped, size};
use crate::crawl::fetcher;
use crate::fleet::{Card, Presence, Roll};
use crate::pile::Commit;
use crate::settings::Settings;
use crate::storage::{Disk, Folder, SpoolPool};

/// Every board, as the server or else the last sticks have told of it.
pub struct Fleet {
    roll: Roll,
    server: Option<String>,
    /// Why the server could not tell.
    error: Option<String>,
}

impl Fleet {
    /// `None` unless the pile is a shard.
    pub fn of(disk: &Disk, own: &Commit, is_running: bool) -> Result<Option<Self>> {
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
        let this = &mut roll.boards[usize::from(shard.number()) - 1];
        // A running board tells the server more often than it commits.
        if !(is_running && this.is_connected == Some(true)) {
            (this.card, this.is_connected) = (Some(Card::of(own)), Some(is_running));
        }
        let server = settings.fleet.clone();
        Ok(Some(Self {
            roll,
            server,
            error,
        }))
    }

    fn total(&self, figure: fn(&Card) -> u64) -> u64 {
        let cards = self.roll.boards.iter().filter_map(|it| it.card.as_ref());
        cards.map(figure).fold(0, u64::saturating_add)
    }

    pub fn record(&self) -> Value {
        let boards = (1..)
            .zip(&self.roll.boards)
            .map(|(number, board): (u16, _)| {
                let card = board.card;
                json!({
                    "shard": number,
                    "state": state(board),
                    "running": board.is_connected,
                    "updated": card.map(|it| phrases::moment(it.time)),
                    "pages": card.map(|it| it.pages),
                    "relevant": card.map(|it| it.relevant),
                    "stored": card.map(|it| it.stored),
                    "archived_bytes": card.map(|it| it.archived_bytes),
                    "waiting": card.map(|it| it.waiting),
                    "outbox": board.links_owed,
                })
            });
        json!({
            "shard": self.roll.shard.to_string(),
            "server": self.server,
            "server_error": self.error,
            "pages": self.total(|it| it.pages),
            "relevant": self.total(|it| it.relevant),
            "stored": self.total(|it| it.stored),
            "archived_bytes": self.total(|it| it.archived_bytes),
            "boards": boards.collect::<Vec<_>>(),
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let source = match (&self.server, &self.error) {
            (Some(server), None) => format!("from {server}"),
            (Some(server), Some(error)) => format!("as of the last sticks ({server}: {error})"),
            (None, _) => "as of the last sticks".into(),
        };
        writeln!(
            out,
            "\nFleet         {} read, {} on topic, {} stored, {}\nThis board    shard {}; the others {}\n",
            count(self.total(|it| it.pages), "page"),
            grouped(self.total(|it| it.relevant)),
            grouped(self.total(|it| it.stored)),
            size(self.total(|it| it.archived_bytes)),
            self.roll.shard,
            printable(&source),
        )?;
        let mut line = |shard: &str, state: &str, figures: [String; 5], date: &str| {
            let figures = figures.map(|figure| format!("{figure:>11}")).concat();
            let line = format!("{shard:>5}  {state:<16}{figures}  {date}");
            writeln!(out, "{}", line.trim_end())
        };
        let headings = ["READ", "ON TOPIC", "STORED", "WAITING", "OUTBOX"];
        line("SHARD", "STATE", headings.map(String::from), "AS OF")?;
        for (number, board) in (1..).zip(&self.roll.boards) {
            let figure = |of: fn(Card) -> u64| board.card.map(of).map(grouped).unwrap_or_default();
            let figures = [
                figure(|it| it.pages),
                figure(|it| it.relevant),
                figure(|it| it.stored),
                figure(|it| it.waiting),
                grouped(board.links_owed),
            ];
            let date = board.card.map(|it| phrases::date(it.time));
            let state = state(board).replace('_', " ");
            line(&grouped(number), &state, figures, &date.unwrap_or_default())?;
        }
        Ok(())
    }
}

fn state(board: &Presence) -> &'static str {
    let is_running = board.is_connected.unwrap_or(true);
    let name = |card: Card| phrases::phase(card.phase, is_running).0;
    board.card.map_or("not_heard_from", name)
}
