//! What a board knows of its fleet: the terms that all must share, and how far the mail has come.
//!
//! It may lag behind, or be lost: letters are then only delivered again.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::{Deserialize, Serialize};

use super::Letter;
use crate::frontier::Shard;
use crate::pile::{Commit, Format, Log, Phase};
use crate::storage::Folder;

/// The file's name.
pub const LEDGER: &str = "fleet";
const FORMAT: Format = Format {
    kind: "fleet",
    version: 1,
};

/// What boards must agree on before they exchange anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charter {
    /// This board's place.
    pub shard: Shard,
    /// Stands for all that the user has said of the topic.
    pub sources: u64,
    /// Once there is a topic: a stamp of the examples that had come, and the compiled ontology's hash.
    pub compiled: Option<(u64, u64)>,
}

impl Charter {
    pub(super) const OTHER_SOURCES: &str = "it has another topic; every board needs the same examples, terms, ontology and scoring settings";
    pub(super) const OTHER_ONTOLOGY: &str = "it has compiled another ontology from the same topic; \
        every board needs the same release of haypile, and the same files in `lessons`";

    pub(super) fn other_count(self, count: impl std::fmt::Display) -> String {
        format!(
            "it has {count} shards, but this board is shard {}; K is changed through a merge",
            self.shard
        )
    }

    /// Why a board with the other charter is not of this fleet, if it is not.
    pub fn objection(self, other: Self) -> Option<String> {
        let compiled = self.compiled.zip(other.compiled);
        if other.shard.count() != self.shard.count() {
            Some(self.other_count(other.shard.count()))
        } else if other.sources != self.sources {
            Some(Self::OTHER_SOURCES.into())
        } else {
            let differs = compiled.is_some_and(|(own, other)| own.0 == other.0 && own.1 != other.1);
            differs.then(|| Self::OTHER_ONTOLOGY.into())
        }
    }
}

/// How a board is doing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// When this was so, in seconds since 1970.
    pub time: u64,
    /// What it was doing.
    pub phase: Phase,
    /// The pages that it has read.
    pub pages: u64,
    /// Those on topic.
    pub relevant: u64,
    /// Those that it has stored.
    pub stored: u64,
    /// The size of its archives.
    pub archived_bytes: u64,
    /// The links in its frontier's memory.
    pub waiting: u64,
}

impl Card {
    /// The card of a pile in this state.
    pub fn of(state: &Commit) -> Self {
        Self {
            time: state.time,
            phase: state.phase,
            pages: state.tally.pages,
            relevant: state.tally.relevant,
            stored: state.tally.stored,
            archived_bytes: state.tally.archived_bytes,
            waiting: state.waiting,
        }
    }
}

/// Says how far a board has another's letters on its flash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The board that has them.
    pub(super) from: u16,
    pub(super) tenure: u64,
    /// The last number from each outbox that the other's shard has had.
    pub(super) marks: Vec<(u64, u64)>,
}

impl Receipt {
    pub(super) fn mark(&self, outbox: u64) -> u64 {
        let found = self.marks.iter().find(|&&(id, _)| id == outbox);
        found.map_or(0, |&(_, number)| number)
    }
}

/// What is known of another board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Peer {
    pub tenure: u64,
    /// The last of our letters that it has.
    pub acknowledged: u64,
    /// As of the last stick.
    pub card: Option<Card>,
}

/// A board's ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The board's terms, as of its last run.
    pub charter: Charter,
    /// The outbox that the peers' numbers belong to.
    pub(super) outbox: u64,
    /// Chosen at random with the ledger. A new one tells the others that their letters are wanted again.
    pub(super) tenure: u64,
    /// By board and outbox, the last letter that is in the backlog.
    pub(super) received: BTreeMap<(u16, u64), u64>,
    pub(super) peers: BTreeMap<u16, Peer>,
    /// The lessons that are in the outbox, each with whether its example had failed.
    pub(super) published: BTreeSet<(u64, bool)>,
    /// Whether the links that waited before the pile became a shard have been handed out.
    pub has_dealt_backlog: bool,
    /// Whether the fleet has run dry, and no letter has been written or received since.
    pub(super) is_dry: bool,
}

impl Ledger {
    pub(super) fn new(charter: Charter, outbox: u64) -> Self {
        Self {
            charter,
            outbox,
            tenure: fastrand::u64(1..),
            received: BTreeMap::new(),
            peers: BTreeMap::new(),
            published: BTreeSet::new(),
            has_dealt_backlog: false,
            is_dry: false,
        }
    }

    /// A pile's ledger, if it has run as a shard.
    pub fn read(folder: &Folder) -> io::Result<Option<Self>> {
        Log::load(folder, LEDGER, FORMAT)
    }

    pub(super) fn save(&self, folder: &Folder) -> io::Result<()> {
        Log::save(folder, LEDGER, FORMAT, &Some(self))
    }

    /// The last letter that the board has from an outbox of another's.
    pub fn received(&self, board: u16, outbox: u64) -> u64 {
        self.received.get(&(board, outbox)).copied().unwrap_or(0)
    }

    /// The receipt for another board.
    pub fn receipt_for(&self, board: u16) -> Receipt {
        let marks = self.received.range((board, 0)..=(board, u64::MAX));
        Receipt {
            from: self.charter.shard.number(),
            tenure: self.tenure,
            marks: marks.map(|(&(_, id), &number)| (id, number)).collect(),
        }
    }

    /// Whether a receipt and a card would tell the board nothing.
    pub fn knows(&self, receipt: &Receipt, card: Card) -> bool {
        self.peers.get(&receipt.from).is_some_and(|peer| {
            let is_same = peer.tenure == receipt.tenure && peer.card == Some(card);
            is_same && peer.acknowledged >= receipt.mark(self.outbox)
        })
    }

    /// Takes a receipt in. Says whether it is from the successor of a board that had letters.
    pub(super) fn heed(&mut self, receipt: &Receipt) -> bool {
        let peer = self.peers.entry(receipt.from).or_default();
        let is_new = std::mem::replace(&mut peer.tenure, receipt.tenure) != receipt.tenure;
        let is_successor = is_new && std::mem::take(&mut peer.acknowledged) > 0;
        peer.acknowledged = peer.acknowledged.max(receipt.mark(self.outbox));
        is_successor
    }

    pub(super) fn acknowledged(&self, board: u16) -> u64 {
        self.peers.get(&board).map_or(0, |peer| peer.acknowledged)
    }

    /// Whether all for whom one of the board's letters is meant have it.
    pub(super) fn is_delivered(&self, letter: &Letter) -> bool {
        let has_it = |board| self.acknowledged(board) >= letter.number;
        let have_all = || self.charter.shard.others().all(has_it);
        letter.to.map_or_else(have_all, has_it)
    }
}
