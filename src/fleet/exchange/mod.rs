//! Carries letters through a Redis or Valkey server, one call at a time, without ever waiting.
//!
//! A call runs `step.lua`, which posts what the board sends and notes whether it is idle, and then
//! reads the board's stream. Mail for a board ends its idleness in the same step, so when all are
//! idle at once, nothing is under way and the fleet has run dry.

pub(super) mod commands;
mod lanes;
mod mail;
mod vigil;

use std::io;
use std::time::Duration;

use anyhow::{Result, bail};
use redis::{Pipeline, Value};

use self::commands::{ENTRIES_PER_READ, EntryId, Fault, Step};
use self::mail::{Mail, Message};
pub use self::vigil::Verdict;
use self::vigil::{Vigil, Word};
use super::member::Desk;
use super::{Card, Charter, Content};
use crate::net::{Answer, Call, Network, Silence};
use crate::settings::Server;

/// Calls are this far apart while mail moves, and up to the second while none does.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const CARD_INTERVAL: Duration = Duration::from_secs(2);

/// What a board is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    /// It has work.
    Busy,
    /// It has none, at least until this time.
    Idle(Option<Duration>),
    /// Its run ends.
    Leaving {
        /// Whether it has no work.
        is_idle: bool,
        /// Whether it has reached a limit, so that others with a limit need not wait for it.
        is_retiring: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Greeting,
    Joining,
    Joined,
    Leaving,
    Left,
}

pub(super) struct Exchange {
    server: Server,
    pile: u32,
    session: u64,
    vigil: Vigil,
    stage: Stage,
    is_calling: bool,
    has_joined: bool,
    /// Calls that have failed in a row.
    failures: u32,
    /// What was left of another board's lease on our shard.
    rival_lease_ms: Option<i64>,
    script: String,
    mail: Mail,
    read_to: EntryId,
    trim_to: Option<EntryId>,
    unacknowledged_bytes: usize,
    answered_at: Duration,
    pause: Duration,
    /// The last card and ontology that the server was told of, and when.
    shown: Option<(Card, Charter, Duration)>,
    /// Whether the board has been idle, with nothing to send, since the last call began.
    is_settled: bool,
    /// Whether the last call said that the board knows the fleet to be dry.
    was_dry: bool,
    word: Option<Word>,
}

impl Exchange {
    pub fn new(server: Server, desk: &Desk, pile: u32, now: Duration) -> Self {
        Self {
            server,
            pile,
            session: fastrand::u64(..),
            vigil: Vigil::new(now),
            stage: Stage::Greeting,
            is_calling: false,
            has_joined: false,
            failures: 0,
            rival_lease_ms: None,
            script: String::new(),
            mail: Mail::new(desk),
            read_to: EntryId::default(),
            trim_to: None,
            unacknowledged_bytes: 0,
            answered_at: now,
            pause: Duration::ZERO,
            shown: None,
            is_settled: false,
            was_dry: false,
            word: None,
        }
    }

    pub fn is_joining(&self) -> bool {
        !self.has_joined && self.failures == 0 || self.rival_lease_ms.is_some()
    }

    pub fn has_left(&self) -> bool {
        !matches!(self.stage, Stage::Joined | Stage::Leaving)
    }

    pub fn unacknowledged_bytes(&self) -> usize {
        self.unacknowledged_bytes
    }

    /// Lets the server and the senders forget all that has been read.
    pub fn acknowledge(&mut self) {
        if std::mem::take(&mut self.unacknowledged_bytes) > 0 {
            self.trim_to = Some(self.read_to);
        }
        self.mail.acknowledge();
    }

    pub fn verdict(&self, desk: &Desk, now: Duration) -> Option<Verdict> {
        let word = self.word.filter(|_| self.is_at_rest(desk));
        self.vigil.verdict(word, desk.ledger.is_dry, now)
    }

    fn is_at_rest(&self, desk: &Desk) -> bool {
        self.is_settled && self.mail.is_drained(desk)
    }

    pub fn speak(
        &mut self,
        desk: &mut Desk,
        network: &mut dyn Network,
        now: Duration,
        mood: Mood,
        card: Card,
    ) -> io::Result<Option<Duration>> {
        self.is_settled &= mood != Mood::Busy;
        if self.is_calling || self.stage == Stage::Left {
            return Ok(None);
        }
        let pause = match (self.stage, mood) {
            (Stage::Joined, Mood::Busy) if !self.mail.is_drained(desk) => {
                self.pause.min(SHORTEST_PAUSE)
            }
            (Stage::Joined, Mood::Idle(_) | Mood::Leaving { .. }) => Duration::ZERO,
            _ => self.pause,
        };
        if now < self.answered_at + pause {
            return Ok(Some(self.answered_at + pause));
        }
        let commands = match self.stage {
            Stage::Greeting => commands::board_greeting(&self.server),
            Stage::Joining => {
                let name = if self.has_joined { "rejoin" } else { "start" };
                self.shown = None;
                self.step(desk, name, card, now).commands()
            }
            _ => self.turn(desk, mood, card, now)?,
        };
        self.is_calling = true;
        network.call(Call {
            origin: self.server.origin.clone(),
            is_first: self.stage == Stage::Greeting,
            commands,
        });
        Ok(None)
    }

    fn step(&mut self, desk: &Desk, name: &'static str, card: Card, now: Duration) -> Step<'_> {
        let charter = desk.ledger.charter;
        let is_news = self.shown.is_none_or(|(shown, terms, time)| {
            let is_due = name != "busy" || now >= time + CARD_INTERVAL;
            terms != charter || shown != card && is_due
        });
        if is_news {
            self.shown = Some((card, charter, now));
        }
        Step {
            script: &self.script,
            charter: Charter {
                compiled: charter.compiled.filter(|_| is_news),
                ..charter
            },
            pile: self.pile,
            session: self.session,
            name,
            ending: "",
            card: is_news.then_some(card),
            trim_to: self.trim_to.take(),
            is_heir: desk.outbox.requests_before() > 0,
            was_dry: desk.ledger.is_dry,
            has_rejoined: self.vigil.has_rejoined(),
            max_entries: self.mail.lanes.max_entries(),
            messages: Vec::new(),
        }
    }

    /// The commands of a board that has joined.
    fn turn(
        &mut self,
        desk: &mut Desk,
        mood: Mood,
        card: Card,
        now: Duration,
    ) -> io::Result<Pipeline> {
        let messages = self.mail.outgoing(desk)?;
        let is_drained = self.mail.is_drained(desk);
        let (is_idle, ending) = match mood {
            _ if !is_drained => (false, ""),
            Mood::Busy => (false, ""),
            Mood::Idle(_) => (true, ""),
            Mood::Leaving {
                is_idle,
                is_retiring,
            } => {
                self.stage = Stage::Leaving;
                self.shown = None;
                (is_idle, if is_retiring { "retire" } else { "leave" })
            }
        };
        // The step's verdict comes only after the read, so the read waits only if none is likely.
        let was_dry = std::mem::replace(&mut self.was_dry, desk.ledger.is_dry);
        let has_news = !messages.is_empty() || self.trim_to.is_some() || was_dry != self.was_dry;
        let wait = match mood {
            Mood::Idle(until) if self.is_settled && is_idle && !has_news => {
                let left = until.map_or(LONGEST_PAUSE, |time| time.saturating_sub(now));
                left.clamp(Duration::from_millis(1), LONGEST_PAUSE)
            }
            _ => Duration::ZERO,
        };
        (self.is_settled, self.word) = (is_idle, None);
        self.pause = match (is_drained, messages.is_empty()) {
            (false, _) => Duration::ZERO,
            (true, false) => SHORTEST_PAUSE,
            (true, true) => (2 * self.pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
        };
        let step = self.step(desk, if is_idle { "idle" } else { "busy" }, card, now);
        let mut commands = Step {
            ending,
            messages,
            ..step
        }
        .commands();
        if !matches!(mood, Mood::Leaving { .. }) {
            let board = desk.outbox.shard().number();
            commands::add_read(&mut commands, board, self.read_to, wait);
        }
        Ok(commands)
    }

    /// Takes in the answer to the last call, and gives its letters. An error is a refusal.
    pub fn hear(
        &mut self,
        desk: &mut Desk,
        answer: Answer,
        now: Duration,
        notice: &mut dyn FnMut(&str),
    ) -> Result<Vec<Content>> {
        if !std::mem::take(&mut self.is_calling) {
            return Ok(Vec::new());
        }
        self.answered_at = now;
        let has_login = self.stage == Stage::Greeting && self.server.login.is_some();
        let checked = |replies: Vec<Value>| commands::check(&replies, has_login).map(|()| replies);
        let replies = match answer.map_err(Fault::from).and_then(checked) {
            Ok(replies) => replies,
            Err(fault) => return self.suffer(&fault, notice).map(|()| Vec::new()),
        };
        if self.stage == Stage::Greeting {
            let name = replies.last().and_then(commands::bytes).unwrap_or_default();
            self.script = String::from_utf8_lossy(name).into_owned();
            (self.stage, self.pause) = (Stage::Joining, Duration::ZERO);
            return Ok(Vec::new());
        }
        let (word, number) = match replies.first().map(commands::items) {
            Some([Value::BulkString(word), Value::Int(number)]) => (word.as_slice(), *number),
            _ => (&b""[..], 0),
        };
        let Some(word) = Word::parse(word) else {
            self.take_objection(desk, word, number, notice)?;
            return Ok(Vec::new());
        };
        match self.stage {
            Stage::Joining => self.join(desk, word, notice),
            Stage::Leaving => self.stage = Stage::Left,
            _ => self.word = Some(word),
        }
        let contents = replies.get(1).map(|read| self.take_entries(desk, read));
        desk.ledger.is_dry |= self.word == Some(Word::Dry) && self.is_at_rest(desk);
        Ok(contents.unwrap_or_default())
    }

    fn join(&mut self, desk: &mut Desk, word: Word, notice: &mut dyn FnMut(&str)) {
        if std::mem::take(&mut self.failures) > 0 {
            notice(&format!(
                "{} answers; waiting links are delivered",
                self.server
            ));
        }
        // The others may have left while this board was away, or before it had heard.
        desk.ledger.is_dry |= word == Word::Dry;
        self.vigil.note_joining(self.has_joined, self.answered_at);
        self.mail = Mail::new(desk);
        (self.read_to, self.trim_to, self.unacknowledged_bytes) = (EntryId::default(), None, 0);
        (self.stage, self.has_joined, self.rival_lease_ms) = (Stage::Joined, true, None);
        (self.pause, self.is_settled, self.word) = (Duration::ZERO, false, None);
    }

    fn take_entries(&mut self, desk: &mut Desk, read: &Value) -> Vec<Content> {
        let (mut contents, mut count) = (Vec::new(), 0);
        for (id, bytes) in commands::entries(read) {
            (self.read_to, count) = (id, count + 1);
            // An entry that is no message only wakes the board.
            if let Ok(message) = postcard::from_bytes(bytes) {
                let is_packet = matches!(message, Message::Packet(_));
                self.unacknowledged_bytes += if is_packet { bytes.len() } else { 0 };
                self.mail.take(desk, message, &mut contents);
                (self.is_settled, self.pause) = (false, self.pause.min(SHORTEST_PAUSE));
            }
            if self.unacknowledged_bytes == 0 {
                self.trim_to = Some(id);
            }
        }
        if count >= ENTRIES_PER_READ {
            self.pause = Duration::ZERO;
        }
        contents
    }

    fn take_objection(
        &mut self,
        desk: &Desk,
        word: &[u8],
        number: i64,
        notice: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let (charter, server) = (desk.ledger.charter, &self.server);
        let shard = charter.shard;
        let objection = match word {
            b"count" => charter.other_count(number),
            b"sources" => Charter::OTHER_SOURCES.into(),
            b"compiled" => Charter::OTHER_ONTOLOGY.into(),
            b"lapsed" | b"taken" => {
                let left_ms = (word == b"taken").then_some(number);
                match (
                    std::mem::replace(&mut self.rival_lease_ms, left_ms),
                    left_ms,
                ) {
                    (Some(before), Some(now)) if now > before => {
                        bail!(
                            "another board is at work as shard {shard} on {server}; each needs its own"
                        )
                    }
                    (None, Some(_)) => notice(&format!(
                        "another board has lately been shard {shard}; waiting to see whether it still is"
                    )),
                    _ => {}
                }
                (self.stage, self.word) = (Stage::Joining, None);
                self.pause = left_ms.map_or(Duration::ZERO, |_| LONGEST_PAUSE / 4);
                return Ok(());
            }
            _ => return self.suffer(&Silence::Gibberish.into(), notice),
        };
        bail!(
            "the fleet on {server} refuses this board: {objection}. \
             Another harvest needs a database of its own, as in redis://HOST:PORT/1"
        )
    }

    /// Starts anew after a pause. A mistake of the user's is an error, unless the board is at work.
    fn suffer(&mut self, fault: &Fault, notice: &mut dyn FnMut(&str)) -> Result<()> {
        let (server, reason) = (&self.server, &fault.reason);
        if fault.is_lasting && self.is_joining() {
            bail!("cannot use {server}: {reason}");
        }
        if self.failures == 0 {
            notice(&format!(
                "{server}: {reason}; the crawl goes on, and links for other boards wait"
            ));
        }
        self.vigil.note_outage(self.has_joined, self.answered_at);
        self.pause = (SHORTEST_PAUSE * (2 << self.failures.min(8))).min(LONGEST_RETRY);
        self.failures = self.failures.saturating_add(1);
        (self.stage, self.rival_lease_ms, self.word) = (Stage::Greeting, None, None);
        Ok(())
    }
}
