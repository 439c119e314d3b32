//! A running board's side of the fleet: what it writes, and what it has been sent.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use anyhow::{Result, bail};

use super::exchange::{Exchange, Mood, Verdict};
use super::sightings::Sightings;
use super::{Card, Charter, Content, Ledger, Link, Outbox, Postmark, Receipt};
use super::{lesson, unless_damaged};
use crate::focus::Evidence;
use crate::frontier::{Lead, Shard};
use crate::net::Network;
use crate::pile::{Commit, UrlKey};
use crate::settings::Settings;
use crate::storage::Folder;

/// The heap that being one of a fleet takes.
pub fn memory_bytes(shard: Shard) -> usize {
    512 * (1024 + usize::from(shard.count()))
}

/// A ledger that lags only costs repeated letters, so it is not worth a write at every commit.
const LEDGER_INTERVAL: Duration = Duration::from_secs(5 * 60);

/// Refuses another shard for a pile that has fetched as one: its receipts would be wrong, and its
/// new hosts' pages would be fetched twice. `requests`: all that the pile has made.
pub fn check_shard(folder: &Folder, wanted: Option<Shard>, requests: u64) -> Result<()> {
    if let Some(outbox) = unless_damaged(Outbox::read(folder))?
        && Some(outbox.shard()) != wanted
        && requests > outbox.requests_before()
    {
        bail!(
            "this pile is shard {}, and cannot become another; to change I or K, \
             `haypile merge` the boards' piles into a new one, and give that the new --shard",
            outbox.shard()
        );
    }
    Ok(())
}

/// A board's outbox and ledger, as the carriers of letters use them.
pub(super) struct Desk {
    pub outbox: Outbox,
    pub ledger: Ledger,
    /// As the ledger's, but with letters that are not yet durable.
    pub taken: BTreeMap<(u16, u64), u64>,
    /// Whether a successor needs letters that the outbox no longer has.
    owes_history: bool,
}

impl Desk {
    pub fn new(outbox: Outbox, ledger: Ledger) -> Self {
        Self {
            taken: ledger.received.clone(),
            outbox,
            ledger,
            owes_history: false,
        }
    }

    pub fn heed(&mut self, receipt: &Receipt) {
        self.owes_history |= self.ledger.heed(receipt) && self.outbox.edition() > 0;
    }

    /// Notes that the letters in a range are taken, and gives the last one before this call.
    /// `None` if some earlier ones are missing.
    pub fn take(&mut self, board: u16, outbox: u64, after: u64, last: u64) -> Option<u64> {
        let taken = self.taken.entry((board, outbox)).or_default();
        let before = Some(*taken).filter(|&before| after <= before)?;
        *taken = before.max(last);
        self.ledger.is_dry &= last <= before;
        Some(before)
    }
}

/// One board of a fleet, at work.
pub struct Member {
    folder: Folder,
    desk: Desk,
    sightings: Sightings,
    exchange: Option<Exchange>,
    /// The ledger as it is on disk, and since when.
    saved: (Option<Ledger>, Duration),
    outbox_limit_bytes: u64,
    /// The size past which the outbox is rewritten: more than its limit only for large examples.
    shrink_at_bytes: u64,
}

impl Member {
    /// `None` unless the settings name a shard. `sources`: a stamp of what the topic is made from.
    pub fn open(
        folder: &Folder,
        settings: &Settings,
        state: &Commit,
        sources: u64,
        now: Duration,
    ) -> Result<Option<Box<Self>>> {
        check_shard(folder, settings.shard, state.tally.requests)?;
        let Some(shard) = settings.shard else {
            folder.remove(super::LEDGER)?;
            folder.remove(super::OUTBOX)?;
            return Ok(None);
        };
        let outbox = match unless_damaged(Outbox::read(folder))? {
            Some(outbox) if outbox.shard() == shard => Outbox::append(folder)?,
            _ => Outbox::create(folder, shard, state.tally.requests)?,
        };
        let saved = unless_damaged(Ledger::read(folder))?;
        let charter = Charter {
            shard,
            sources,
            compiled: None,
        };
        let current = saved.clone().filter(|saved| saved.outbox == outbox.id());
        let has_lost_outbox = saved.is_some() && current.is_none();
        let mut ledger = current.unwrap_or_else(|| Ledger::new(charter, outbox.id()));
        if ledger.charter.sources != sources {
            (ledger.charter, ledger.is_dry) = (charter, false);
        }
        let mut desk = Desk::new(outbox, ledger);
        desk.owes_history = has_lost_outbox;
        let exchange = settings.server()?;
        let limit_bytes = u64::from(settings.outbox_mb()) << 20;
        Ok(Some(Box::new(Self {
            exchange: exchange.map(|server| Exchange::new(server, &desk, state.pile_id, now)),
            folder: folder.clone(),
            desk,
            sightings: Sightings::new(),
            saved: (saved, now),
            outbox_limit_bytes: limit_bytes,
            shrink_at_bytes: limit_bytes,
        })))
    }

    /// This board's place.
    pub fn shard(&self) -> Shard {
        self.desk.ledger.charter.shard
    }

    /// The ledger, which the next checkpoints save.
    pub fn ledger(&mut self) -> &mut Ledger {
        &mut self.desk.ledger
    }

    /// Writes to the owner of a link, unless that would tell it little.
    pub fn post_link(
        &mut self,
        url: &str,
        lead: Lead,
        evidence: Evidence,
        worth: impl FnOnce() -> u8,
        date: u64,
    ) -> io::Result<()> {
        let has_evidence = evidence != Evidence::default();
        if !self
            .sightings
            .is_news(UrlKey::of(url), &lead.trail, has_evidence)
        {
            return Ok(());
        }
        let (to, url) = (self.shard().owner(url), url.to_owned());
        let link = Content::Link(Link {
            url,
            lead,
            evidence,
        });
        self.desk.ledger.is_dry = false;
        self.desk.outbox.post(Some(to), worth(), link, date)
    }

    /// Sends an example's lesson to every board, unless that has been done.
    pub fn publish(&mut self, example: UrlKey, has_failed: bool, date: u64) -> io::Result<()> {
        let Desk { outbox, ledger, .. } = &mut self.desk;
        if !ledger.published.insert((example.0, has_failed)) {
            return Ok(());
        }
        ledger.is_dry = false;
        lesson::cut(&self.folder, example, |piece| {
            outbox.post(None, u8::MAX, Content::Piece(piece), date)
        })
    }

    /// Notes that the letters of a parcel from a stick are in the frontier.
    pub fn note_parcel(&mut self, mark: &Postmark) {
        if mark.to != self.shard() {
            return;
        }
        self.desk
            .take(mark.from, mark.outbox, mark.after, mark.last);
        if let Some((receipt, card)) = &mark.news {
            self.desk.heed(receipt);
            self.desk.ledger.peers.entry(mark.from).or_default().card = Some(*card);
        }
    }

    /// Whether the stored pages' links must be posted anew, for a board that has lost them. Says so once.
    pub fn owes_history(&mut self) -> bool {
        let owes = std::mem::take(&mut self.desk.owes_history);
        if owes {
            self.sightings.forget();
            self.desk.ledger.published.clear();
        }
        owes
    }

    /// Makes every letter that the board has written durable.
    pub fn sync(&mut self) -> io::Result<()> {
        self.desk.outbox.sync()
    }

    /// Acknowledges the letters that were taken, now that a commit has made them durable. Gives the
    /// number of links that a full outbox has dropped.
    pub fn checkpoint(&mut self, now: Duration) -> io::Result<u64> {
        let Desk { ledger, taken, .. } = &mut self.desk;
        ledger.received.clone_from(taken);
        self.exchange.iter_mut().for_each(Exchange::acknowledge);
        let terms = |ledger: &Ledger| (ledger.charter, ledger.outbox, ledger.is_dry);
        let is_urgent = self.saved.0.as_ref().map(terms) != Some(terms(ledger));
        let is_full = self.desk.outbox.size_bytes() > self.shrink_at_bytes;
        // Which boards had letters must be known for as long as those are gone.
        if is_urgent || is_full || now >= self.saved.1 + LEDGER_INTERVAL {
            self.save_ledger(now)?;
        }
        if !is_full {
            return Ok(0);
        }
        let Desk { outbox, ledger, .. } = &mut self.desk;
        let bytes = self.outbox_limit_bytes / 2;
        let dropped = outbox.shrink(&self.folder, bytes, |letter| ledger.is_delivered(letter))?;
        self.shrink_at_bytes = self.outbox_limit_bytes.max(outbox.size_bytes() + bytes / 2);
        if dropped > 0 {
            self.sightings.forget();
        }
        Ok(dropped)
    }

    /// Saves the ledger if it has changed. The outbox must be synced.
    pub fn save_ledger(&mut self, now: Duration) -> io::Result<()> {
        if self.saved.0.as_ref() != Some(&self.desk.ledger) {
            self.desk.ledger.save(&self.folder)?;
            self.saved = (Some(self.desk.ledger.clone()), now);
        }
        Ok(())
    }

    /// Whether there is a server, and the board may yet hear from it that it is refused.
    pub fn is_joining(&self) -> bool {
        self.exchange.as_ref().is_some_and(Exchange::is_joining)
    }

    /// How many bytes of the server's letters wait for a checkpoint.
    pub fn unacknowledged_bytes(&self) -> usize {
        let exchange = self.exchange.as_ref();
        exchange.map_or(0, Exchange::unacknowledged_bytes)
    }

    /// Takes in the server's answer, if one has come, and gives its letters. An error is a refusal.
    pub fn listen(
        &mut self,
        network: &mut dyn Network,
        now: Duration,
        notice: &mut dyn FnMut(&str),
    ) -> Result<Vec<Content>> {
        match (&mut self.exchange, network.answer()) {
            (Some(exchange), Some(answer)) => exchange.hear(&mut self.desk, answer, now, notice),
            _ => Ok(Vec::new()),
        }
    }

    /// As [`Member::listen`], for a board that is leaving: its mail stays on the server.
    pub fn overhear(&mut self, network: &mut dyn Network, now: Duration) -> Result<()> {
        if let (Some(exchange), Some(mut answer)) = (&mut self.exchange, network.answer()) {
            answer.iter_mut().for_each(|replies| replies.truncate(1));
            exchange.hear(&mut self.desk, answer, now, &mut |_| ())?;
        }
        Ok(())
    }

    /// Calls the server if that is due. Gives the time at which it will be, unless a call is under way.
    pub fn speak(
        &mut self,
        network: &mut dyn Network,
        now: Duration,
        mood: Mood,
        card: Card,
    ) -> io::Result<Option<Duration>> {
        match &mut self.exchange {
            Some(exchange) => exchange.speak(&mut self.desk, network, now, mood, card),
            None => Ok(None),
        }
    }

    /// What the server has said of the whole fleet, if this board has been idle since.
    pub fn verdict(&self, now: Duration) -> Option<Verdict> {
        self.exchange.as_ref()?.verdict(&self.desk, now)
    }

    /// Whether nothing more is to be said to a server.
    pub fn has_left(&self) -> bool {
        self.exchange.as_ref().is_none_or(Exchange::has_left)
    }
}
