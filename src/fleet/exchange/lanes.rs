//! Which of the outbox's letters go to the server next.
//!
//! Only so much is sent to each board ahead of its receipts, so a board that is away fills the
//! senders' outboxes and not the server's memory.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use crate::fleet::member::Desk;
use crate::fleet::{Letter, Outbox};

/// What all the others together may have under way to one board.
const STREAM_BYTES: usize = 4 << 20;
/// What one may have in any case, and all that it has until the board has been heard from.
const LEAST_WINDOW_BYTES: usize = 64 * 1024;
/// A parcel counts as so much more, which bounds their number too.
const WRAPPING_BYTES: usize = 512;
const FULL_PARCEL_BYTES: usize = 4 * 1024;
const FULL_CALL_BYTES: usize = 48 * 1024;
/// The loop is not kept from its requests for longer than reading so many takes.
const MAX_LETTERS_PER_CALL: usize = 8192;

/// All of one outbox's letters for one board that follow a number, as far as the last one here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    pub from: u16,
    pub outbox: u64,
    pub after: u64,
    pub letters: Vec<Letter>,
}

#[derive(Clone, Copy, Default)]
struct Lane {
    sent: u64,
    under_way_bytes: usize,
    /// A letter, and the bytes that a receipt for it frees.
    milestone: (u64, usize),
    has_answered: bool,
    /// Whether letters have been passed over for want of room.
    is_stalled: bool,
}

pub struct Lanes {
    lanes: BTreeMap<u16, Lane>,
    window_bytes: usize,
    /// Every lane that is not stalled has been given all letters up to this one.
    scanned: u64,
    /// The outbox's edition, and the frame in it that has that letter.
    frame: Option<(u64, u64)>,
}

impl Lanes {
    /// Lanes that start from the last receipts, as they must on every new connection.
    pub fn new(desk: &Desk) -> Self {
        let lane = |board| Lane {
            sent: desk.ledger.acknowledged(board),
            ..Lane::default()
        };
        let others = desk.outbox.shard().others();
        let lanes: BTreeMap<_, _> = others.map(|board| (board, lane(board))).collect();
        Self {
            window_bytes: (STREAM_BYTES / lanes.len().max(1)).max(LEAST_WINDOW_BYTES),
            scanned: lanes
                .values()
                .map(|lane| lane.sent)
                .min()
                .unwrap_or(u64::MAX),
            frame: None,
            lanes,
        }
    }

    /// More entries than a stream has while no board repeats itself.
    pub fn max_entries(&self) -> usize {
        2 * self.lanes.len().max(1) * (self.window_bytes / WRAPPING_BYTES)
    }

    /// Whether all has been sent that there is room for.
    pub fn is_drained(&self, outbox: &Outbox) -> bool {
        self.scanned >= outbox.last()
    }

    /// Takes a board's word that it has our letters up to `number`. `wants_rest`: it lacks the next.
    pub fn acknowledge(&mut self, board: u16, number: u64, wants_rest: bool) {
        let Some(lane) = self.lanes.get_mut(&board) else {
            return;
        };
        if wants_rest || number >= lane.sent {
            (lane.sent, lane.under_way_bytes) = (number, 0);
            lane.milestone = (number, 0);
        } else if number >= lane.milestone.0 {
            lane.under_way_bytes -= lane.milestone.1;
            lane.milestone = (lane.sent, lane.under_way_bytes);
        }
        lane.has_answered = true;
        if (std::mem::take(&mut lane.is_stalled) || wants_rest) && lane.sent < self.scanned {
            (self.scanned, self.frame) = (lane.sent, None);
        }
    }

    /// The packets for one call, each with the board that it is for.
    pub fn next_packets(&mut self, outbox: &mut Outbox) -> io::Result<Vec<(u16, Packet)>> {
        if self.is_drained(outbox) {
            return Ok(Vec::new());
        }
        let frame = match self.frame {
            Some((edition, frame)) if edition == outbox.edition() => frame,
            _ => outbox.frame_before(self.scanned)?,
        };
        let (mut letters, mut batch) = (outbox.letters(frame)?, Batch::default());
        for _ in 0..MAX_LETTERS_PER_CALL {
            let Some((frame, letter)) = letters.read()? else {
                self.scanned = outbox.last();
                break;
            };
            if letter.number > self.scanned && !self.deal(&letter, outbox, &mut batch) {
                break;
            }
            self.scanned = self.scanned.max(letter.number);
            self.frame = Some((outbox.edition(), frame));
        }
        Ok(batch.packets)
    }

    /// Gives a letter to its lanes. Says whether the batch had room for that.
    fn deal(&mut self, letter: &Letter, outbox: &Outbox, batch: &mut Batch) -> bool {
        let boards = letter.to.map_or(0..=u16::MAX, |board| board..=board);
        for (&board, lane) in self.lanes.range_mut(boards) {
            let window_bytes = match lane.has_answered {
                true => self.window_bytes,
                false => LEAST_WINDOW_BYTES,
            };
            if lane.sent >= letter.number {
                continue;
            }
            lane.is_stalled |= lane.under_way_bytes >= window_bytes;
            if lane.is_stalled {
                continue;
            }
            if batch.bytes >= FULL_CALL_BYTES {
                return false;
            }
            let open = batch.open.get(&board);
            let open = open.filter(|&&(_, bytes)| bytes < FULL_PARCEL_BYTES);
            let (at, bytes) = open.copied().unwrap_or_else(|| {
                let packet = Packet {
                    from: outbox.shard().number(),
                    outbox: outbox.id(),
                    after: lane.sent,
                    letters: Vec::new(),
                };
                batch.packets.push((board, packet));
                lane.under_way_bytes += WRAPPING_BYTES;
                (batch.packets.len() - 1, 0)
            });
            batch.packets[at].1.letters.push(letter.clone());
            batch.open.insert(board, (at, bytes + letter.bytes()));
            batch.bytes += letter.bytes();
            lane.under_way_bytes += letter.bytes();
            lane.sent = letter.number;
        }
        true
    }
}

#[derive(Default)]
struct Batch {
    packets: Vec<(u16, Packet)>,
    /// Each board's last packet, and its bytes.
    open: BTreeMap<u16, (usize, usize)>,
    bytes: usize,
}
