//! The rules by which letters arrive once and in order, over a carrier that may lose or repeat any.
//!
//! A packet names the letter before it, so its receiver sees a gap, and asks for the rest. A new
//! connection starts from the last receipts, and asks everyone for the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::{Deserialize, Serialize};

use super::lanes::{Lanes, Packet};
use crate::fleet::member::Desk;
use crate::fleet::{Content, Receipt};

/// One entry of a stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    Packet(Packet),
    /// With whether its sender wants all that follows, sent already or not.
    Receipt(Receipt, bool),
}

/// The state of one connection.
pub struct Mail {
    pub lanes: Lanes,
    /// The boards that are owed a receipt now, each with whether to ask for the rest.
    owed: BTreeMap<u16, bool>,
    /// Those that will be at the next checkpoint.
    owed_later: BTreeSet<u16>,
    /// Where each board's last packet began, if it came after a gap.
    gaps: BTreeMap<u16, u64>,
}

impl Mail {
    pub fn new(desk: &Desk) -> Self {
        // A fleet that has run dry has nothing to repeat, and should not be woken.
        let others = desk.outbox.shard().others();
        let greeted = others.filter(|_| !desk.ledger.is_dry);
        Self {
            lanes: Lanes::new(desk),
            owed: greeted.map(|board| (board, true)).collect(),
            owed_later: BTreeSet::new(),
            gaps: BTreeMap::new(),
        }
    }

    /// Whether [`Mail::outgoing`] has nothing more to give.
    pub fn is_drained(&self, desk: &Desk) -> bool {
        self.owed.is_empty() && self.lanes.is_drained(&desk.outbox)
    }

    /// The messages for one call, each with the board that it is for.
    pub fn outgoing(&mut self, desk: &mut Desk) -> io::Result<Vec<(u16, Message)>> {
        let receipt = |(board, wants_rest)| {
            let receipt = desk.ledger.receipt_for(board);
            (board, Message::Receipt(receipt, wants_rest))
        };
        let owed = std::mem::take(&mut self.owed);
        let mut messages: Vec<_> = owed.into_iter().map(receipt).collect();
        let packets = self.lanes.next_packets(&mut desk.outbox)?.into_iter();
        messages.extend(packets.map(|(board, packet)| (board, Message::Packet(packet))));
        Ok(messages)
    }

    /// Takes a message in, and adds what is new in it to `contents`.
    pub fn take(&mut self, desk: &mut Desk, message: Message, contents: &mut Vec<Content>) {
        let shard = desk.outbox.shard();
        let is_other = |board| board != shard.number() && (1..=shard.count()).contains(&board);
        match message {
            Message::Receipt(receipt, wants_rest) if is_other(receipt.from) => {
                desk.heed(&receipt);
                let number = receipt.mark(desk.outbox.id());
                self.lanes.acknowledge(receipt.from, number, wants_rest);
                if wants_rest {
                    // It may be new, and sends little until it has heard from us.
                    self.owed.entry(receipt.from).or_default();
                }
            }
            Message::Packet(packet) if is_other(packet.from) => {
                let Packet { from, after, .. } = packet;
                let last = packet.letters.last().map_or(0, |letter| letter.number);
                if let Some(before) = desk.take(from, packet.outbox, after, last) {
                    let news = packet.letters.into_iter().filter(|it| it.number > before);
                    contents.extend(news.map(|letter| letter.content));
                    self.owed_later.insert(from);
                    self.gaps.remove(&from);
                } else if self.gaps.insert(from, after).is_none_or(|gap| after <= gap) {
                    // The packets that follow this one have the same gap, and need no question.
                    self.owed.insert(from, true);
                }
            }
            _ => {}
        }
    }

    /// Lets the receipts go for all that has been taken, which the ledger now has.
    pub fn acknowledge(&mut self) {
        for board in std::mem::take(&mut self.owed_later) {
            self.owed.entry(board).or_default();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;

    use super::*;
    use crate::fleet::{Charter, Ledger, Outbox};
    use crate::storage::{Disk, Folder};

    /// A board whose `kept` letters are durable, and whose `held` ones are not yet.
    struct Board {
        desk: Desk,
        mail: Mail,
        stream: VecDeque<Message>,
        held: Vec<Content>,
        kept: Vec<Content>,
        expected: Vec<Content>,
        _scratch: tempfile::TempDir,
    }

    impl Board {
        fn new(number: usize) -> Self {
            let scratch = tempfile::tempdir().unwrap();
            let shard = format!("{number}/3").parse().unwrap();
            let outbox = Outbox::create(&Folder::new(Disk::new(scratch.path())), shard, 0).unwrap();
            let charter = Charter {
                shard,
                sources: 0,
                compiled: None,
            };
            let ledger = Ledger::new(charter, outbox.id());
            let desk = Desk::new(outbox, ledger);
            Self {
                mail: Mail::new(&desk),
                desk,
                stream: VecDeque::new(),
                held: Vec::new(),
                kept: Vec::new(),
                expected: Vec::new(),
                _scratch: scratch,
            }
        }

        fn receive(&mut self, count: usize) {
            for message in self.stream.drain(..count.min(self.stream.len())) {
                self.mail.take(&mut self.desk, message, &mut self.held);
            }
        }

        fn checkpoint(&mut self) {
            self.kept.append(&mut self.held);
            self.desk.ledger.received = self.desk.taken.clone();
            self.mail.acknowledge();
        }

        fn crash(&mut self) {
            self.held.clear();
            self.desk.taken = self.desk.ledger.received.clone();
            self.mail = Mail::new(&self.desk);
        }
    }

    fn send(boards: &mut [Board], from: usize) {
        let Board { mail, desk, .. } = &mut boards[from];
        for (to, message) in mail.outgoing(desk).unwrap() {
            boards[usize::from(to) - 1].stream.push_back(message);
        }
    }

    fn post(boards: &mut [Board], from: usize, to: usize, numbers: std::ops::Range<u64>) {
        for content in numbers.map(Content::sample) {
            boards[to].expected.push(content.clone());
            let outbox = &mut boards[from].desk.outbox;
            outbox.post(Some(to as u16 + 1), 0, content, 0).unwrap();
        }
    }

    fn urls(contents: &[Content]) -> Vec<&str> {
        let urls = contents.iter().filter_map(|content| match content {
            Content::Link(link) => Some(link.url.as_str()),
            Content::Piece(_) => None,
        });
        let mut urls: Vec<_> = urls.collect();
        urls.sort_unstable();
        urls
    }

    #[test]
    fn little_is_sent_to_a_board_that_is_away() {
        let mut boards = [1, 2, 3].map(Board::new);
        post(&mut boards, 0, 1, 0..5000);
        (0..20).for_each(|_| send(&mut boards, 0));
        boards[1].receive(usize::MAX);
        assert!((100..600).contains(&boards[1].held.len()));
        assert!(boards[0].mail.is_drained(&boards[0].desk));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_letter_is_kept_once_whatever_is_lost(
            steps in prop::collection::vec((0..12u8, 0..3usize, 1..400u64), 0..60),
        ) {
            let mut boards = [1, 2, 3].map(Board::new);
            for (at, (step, board, amount)) in (0..).step_by(400).zip(steps) {
                match step {
                    0..3 => post(&mut boards, board, (board + 1 + amount as usize % 2) % 3, at..at + amount),
                    3..6 => send(&mut boards, board),
                    6..8 => boards[board].receive(amount as usize % 20),
                    8 => boards[board].checkpoint(),
                    9 => boards[board].crash(),
                    // The server restarts with a part of what it had.
                    10 => for board in &mut boards {
                        let mut random = fastrand::Rng::with_seed(at + amount);
                        board.stream.retain(|_| random.bool());
                        board.mail = Mail::new(&board.desk);
                    },
                    // A successor starts from nothing.
                    _ => {
                        let board = &mut boards[board];
                        board.kept.clear();
                        board.desk.ledger = Ledger::new(board.desk.ledger.charter, board.desk.outbox.id());
                        board.crash();
                    }
                }
            }
            let is_settled = |board: &Board| board.stream.is_empty() && board.mail.is_drained(&board.desk);
            for round in 0.. {
                prop_assert!(round < 200, "the boards never fall silent");
                for board in 0..3 {
                    boards[board].receive(usize::MAX);
                    boards[board].checkpoint();
                    send(&mut boards, board);
                }
                if boards.iter().all(is_settled) {
                    break;
                }
            }
            for board in &boards {
                prop_assert_eq!(urls(&board.kept), urls(&board.expected));
            }
        }
    }
}
