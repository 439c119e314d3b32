//! The whole fleet, as one board can know it.

use std::io;

use anyhow::{Result, anyhow, ensure};
use redis::{Pipeline, Value};

use super::exchange::commands::{self, Fault, bytes, items, key};
use super::{Card, Charter, Content, Ledger, Outbox, Parcel, unless_damaged};
use crate::frontier::Shard;
use crate::net::{Call, Network};
use crate::pile::phrases;
use crate::settings::Server;
use crate::storage::Folder;

/// What is known of one board.
#[derive(Clone, Copy, Debug, Default)]
pub struct Presence {
    /// How it was doing when it was last heard of.
    pub card: Option<Card>,
    /// Whether it is in touch with the server now; `None` without a server's word.
    pub is_connected: Option<bool>,
    /// The links for it in this board's outbox that it has not acknowledged.
    pub links_owed: u64,
}

impl Presence {
    /// What it is doing, as a name for programs.
    pub fn state(&self) -> &'static str {
        let is_running = self.is_connected.unwrap_or(true);
        let name = |card: Card| phrases::phase(card.phase, is_running).0;
        self.card.map_or("not_heard_from", name)
    }
}

/// Every board of a fleet.
pub struct Roll {
    /// This board's place.
    pub shard: Shard,
    /// The boards in order, this one among them.
    pub boards: Vec<Presence>,
    sources: Option<u64>,
}

impl Roll {
    /// What a pile knows from sticks.
    pub fn read(folder: &Folder, shard: Shard) -> io::Result<Self> {
        let mut boards = vec![Presence::default(); shard.count().into()];
        let index = |board: u16| usize::from(board).wrapping_sub(1);
        let ledger = unless_damaged(Ledger::read(folder))?;
        let Some(mut ledger) = ledger.filter(|ledger| ledger.charter.shard == shard) else {
            let sources = None;
            return Ok(Self {
                shard,
                boards,
                sources,
            });
        };
        for name in Parcel::names(folder)? {
            let mark = Parcel::open(folder, &name)?.and_then(|parcel| parcel.cover);
            if let Some((receipt, card)) = mark.and_then(|mark| mark.news) {
                ledger.heed(&receipt);
                let known = &mut ledger.peers.entry(receipt.from).or_default().card;
                *known = known.filter(|known| known.time > card.time).or(Some(card));
            }
        }
        for (&number, peer) in &ledger.peers {
            if let Some(board) = boards.get_mut(index(number)) {
                board.card = peer.card;
            }
        }
        if let Some(mut outbox) = unless_damaged(Outbox::read(folder))? {
            let mut letters = outbox.letters(0)?;
            while let Some((_, letter)) = letters.read()? {
                if let (Some(to), Content::Link(_)) = (letter.to, &letter.content)
                    && let Some(board) = boards.get_mut(index(to))
                {
                    board.links_owed += u64::from(!ledger.is_delivered(&letter));
                }
            }
        }
        let sources = Some(ledger.charter.sources);
        Ok(Self {
            shard,
            boards,
            sources,
        })
    }

    /// Adds what the server knows. This waits for it, and writes nothing there.
    pub fn ask(&mut self, server: &Server, network: &mut dyn Network) -> Result<()> {
        call(server, network, commands::greeting(server), true)?;
        let numbers: Vec<_> = (1..=self.shard.count()).collect();
        let lease = |number| key(format_args!("lease:{number}"));
        let mut commands = Pipeline::new();
        commands
            .cmd("HMGET")
            .arg((key("charter"), "count", "sources"));
        commands.cmd("HMGET").arg(key("cards")).arg(&numbers);
        commands
            .cmd("MGET")
            .arg(numbers.iter().map(lease).collect::<Vec<_>>());
        let replies = call(server, network, commands, false)?;
        let field = |reply: usize, at: usize| bytes(items(replies.get(reply)?).get(at)?);
        let term = |at| std::str::from_utf8(field(0, at)?).ok()?.parse::<u64>().ok();
        let count = term(0).unwrap_or(self.shard.count().into());
        ensure!(
            count == u64::from(self.shard.count()),
            "its fleet has {count} shards"
        );
        let sources = term(1).zip(self.sources);
        ensure!(
            sources.is_none_or(|(theirs, ours)| theirs == ours),
            Charter::OTHER_SOURCES
        );
        for (at, board) in self.boards.iter_mut().enumerate() {
            let card = field(1, at).and_then(|card| postcard::from_bytes(card).ok());
            board.card = card.or(board.card);
            board.is_connected = Some(field(2, at).is_some());
        }
        Ok(())
    }
}

fn call(
    server: &Server,
    network: &mut dyn Network,
    commands: Pipeline,
    is_first: bool,
) -> Result<Vec<Value>> {
    network.call(Call {
        origin: server.origin.clone(),
        is_first,
        commands,
    });
    let answer = loop {
        match network.answer() {
            Some(answer) => break answer,
            None => drop(network.wait(None)?),
        }
    };
    let has_login = is_first && server.login.is_some();
    let checked = |replies: Vec<Value>| commands::check(&replies, has_login).map(|()| replies);
    let replies = answer.map_err(Fault::from).and_then(checked);
    replies.map_err(|fault| anyhow!(fault.reason))
}
