//! Carries a fleet's letters: onto a stick with their pile, and from other piles into an inbox.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Result, bail};

use super::copy;
use super::manifest::piles_in;
use super::merge::merged_piles;
use crate::fleet::{
    Card, Content, INBOX, LEDGER, LESSONS, Ledger, Lesson, OUTBOX, Outbox, Parcel, Postmark,
    unless_damaged,
};
use crate::pile::{Pile, UrlKey, View};
use crate::storage::Folder;

/// A pile that has run as a shard.
pub struct Board {
    folder: Folder,
    ledger: Ledger,
    card: Card,
    pile_id: u32,
}

impl Board {
    pub fn of(view: &View) -> io::Result<Option<Self>> {
        Ok(
            unless_damaged(Ledger::read(&view.folder))?.map(|ledger| Self {
                folder: view.folder.clone(),
                ledger,
                card: Card::of(&view.commit),
                pile_id: view.commit.pile_id,
            }),
        )
    }

    pub fn number(&self) -> u16 {
        self.ledger.charter.shard.number()
    }

    /// Why this board is not of the fleet that a ledger belongs to, if it is not.
    pub fn objection(&self, own: &Ledger) -> Option<String> {
        let objection = own.charter.objection(self.ledger.charter)?;
        let (name, shard) = (self.folder.describe(""), self.ledger.charter.shard);
        Some(format!("{name} (shard {shard}) is refused: {objection}"))
    }
}

/// Puts on a stick's copy what other boards, and a successor, need of a pile.
pub fn mirror(pile: &Folder, copy: &Folder) -> io::Result<()> {
    // A lesson is written before its letters, so those in the copy's outbox all have theirs.
    copy::mirror(pile, copy, OUTBOX)?;
    copy::mirror_all(pile, copy, LESSONS)?;
    copy::mirror(pile, copy, LEDGER)?;
    let parcels = Parcel::names(pile)?;
    for name in &parcels {
        if Parcel::open(pile, name)?.is_some_and(|parcel| parcel.cover.is_none()) {
            copy.create_folder(INBOX)?;
            copy::mirror(pile, copy, name)?;
        }
    }
    let mut taken = Parcel::names(copy)?;
    taken.retain(|name| !parcels.contains(name));
    taken.iter().try_for_each(|name| copy.remove(name))
}

/// Brings a board the letters that a stick has for it, and counts the links; `None` if it is no
/// board. A stick that has only boards of other fleets is an error.
pub fn collect(view: &View, stick: &Folder, notices: &mut Vec<String>) -> Result<Option<u64>> {
    let Some(own) = Board::of(view)? else {
        return Ok(None);
    };
    let (mut peers, mut refusals, merged) = (Vec::new(), Vec::new(), merged_piles(&view.folder)?);
    for copy in piles_in(stick)? {
        let board = View::open(&copy).and_then(|view| view.as_ref().map(Board::of).transpose());
        let board = match board {
            Ok(board) => board.flatten(),
            Err(error) => {
                notices.push(format!("no links can be taken from {error}"));
                None
            }
        };
        let Some(board) = board.filter(|it| it.pile_id != own.pile_id) else {
            continue;
        };
        let (shard, is_merged) = (board.ledger.charter.shard, merged.contains(&board.pile_id));
        match board.objection(&own.ledger) {
            None if shard != own.ledger.charter.shard => peers.push(board),
            // This pile has taken its place.
            _ if is_merged => {}
            None => notices.push(format!(
                "{} is shard {shard} too; only one of the two may go on crawling",
                copy.describe("")
            )),
            // It is the same board's, for another harvest.
            Some(_) if shard == own.ledger.charter.shard => {}
            Some(refusal) => refusals.push(refusal),
        }
    }
    if peers.is_empty() && !refusals.is_empty() {
        bail!(
            "the pages are copied, but no links are exchanged: {}",
            refusals.join("; ")
        );
    }
    notices.append(&mut refusals);
    Ok(Some(deliver(&view.folder, &peers, notices)?))
}

/// Writes into a board's inbox what is new from other boards of its fleet, and counts the links.
pub fn deliver(pile: &Folder, peers: &[Board], notices: &mut Vec<String>) -> io::Result<u64> {
    // The crawler saves the ledger before it removes a parcel, so the ledger is read second.
    let mut marks = Vec::new();
    for name in Parcel::names(pile)? {
        marks.extend(Parcel::open(pile, &name)?.and_then(|parcel| parcel.cover));
    }
    let Some(own) = unless_damaged(Ledger::read(pile))? else {
        return Ok(0);
    };
    let (to, mut links) = (own.charter.shard, 0);
    let mut by_age: Vec<_> = peers.iter().collect();
    by_age.sort_by_key(|peer| (peer.card.time, peer.card.pages));
    let latest: BTreeMap<_, _> = by_age.iter().map(|it| (it.number(), it.card)).collect();
    for peer in by_age {
        let Some(mut outbox) = unless_damaged(Outbox::read(&peer.folder))? else {
            notices.push(damage_notice(peer));
            continue;
        };
        let (from, id) = (peer.number(), outbox.id());
        let mut after = own.received(from, id);
        for mark in marks.iter().filter(|it| (it.to, it.outbox) == (to, id)) {
            after = if mark.after <= after {
                after.max(mark.last)
            } else {
                after
            };
        }
        let news = (peer.ledger.receipt_for(to.number()), peer.card);
        let is_told = own.knows(&news.0, news.1)
            || marks.iter().any(|mark| mark.news.as_ref() == Some(&news));
        let news = (!is_told && latest[&from] == peer.card).then_some(news);
        if outbox.last() <= after && news.is_none() {
            continue;
        }
        let frame = outbox.frame_before(after)?;
        let last = last_before_damage(&mut outbox, frame, after)?;
        if last < outbox.last() {
            notices.push(damage_notice(peer));
        }
        let mark = Postmark {
            to,
            from,
            outbox: id,
            after,
            last,
            news,
        };
        let mut letters = outbox.letters(frame)?;
        links += Parcel::write(
            pile,
            &Parcel::name(id, last, true),
            &Some(mark.clone()),
            || {
                while let Some((_, letter)) = letters.read()? {
                    if letter.number > after && letter.is_for(to.number()) {
                        return Ok(Some(letter.content));
                    }
                }
                Ok(None)
            },
        )?;
        marks.push(mark);
    }
    Ok(links)
}

fn damage_notice(peer: &Board) -> String {
    format!(
        "{} is damaged. Sync that board again; if that does not mend it, run `haypile verify --repair` there",
        peer.folder.describe(OUTBOX)
    )
}

/// How far a receipt may go: a worn stick must not cost a link.
fn last_before_damage(outbox: &mut Outbox, frame: u64, after: u64) -> io::Result<u64> {
    let (mut letters, mut last, mut was_damaged) = (outbox.letters(frame)?, after, false);
    while let Some((_, letter)) = letters.read()? {
        let is_damaged = letters.has_met_damage();
        if is_damaged && !was_damaged && letter.number > after {
            return Ok(last);
        }
        (last, was_damaged) = (last.max(letter.number), is_damaged);
    }
    Ok(outbox.last().max(after))
}

/// Gives a merged pile a source's lessons, and counts the links that it leaves in its inbox: those
/// of the source's inbox and, with `takes_outbox`, of its outbox that the pile has yet to fetch.
pub fn inherit(pile: &Pile, source: &Folder, takes_outbox: bool) -> io::Result<u64> {
    let into = &pile.folder;
    for name in Lesson::names(source)? {
        let is_known = Lesson::is_final(Lesson::in_file(into, &name)?.as_ref());
        if !is_known && Lesson::in_file(source, &name)?.is_some() {
            into.create_folder(LESSONS)?;
            copy::mirror(source, into, &name)?;
        }
    }
    let keep = |name: &str, next: &mut dyn FnMut() -> io::Result<Option<Content>>| {
        if into.read(name)?.is_some() {
            return Ok(0);
        }
        Parcel::write(into, name, &None, || {
            while let Some(content) = next()? {
                if let Content::Link(link) = &content
                    && pile
                        .catalog
                        .wants(UrlKey::of(&link.url), &link.lead.trail)?
                {
                    return Ok(Some(content));
                }
            }
            Ok(None)
        })
    };
    let mut links = 0;
    for name in Parcel::names(source)? {
        if let Some(mut parcel) = Parcel::open(source, &name)?.filter(|it| it.cover.is_none()) {
            links += keep(&name, &mut || parcel.read())?;
        }
    }
    if let Some(mut outbox) = unless_damaged(Outbox::read(source))?.filter(|_| takes_outbox) {
        let (id, mut letters) = (outbox.id(), outbox.letters(0)?);
        let name = Parcel::name(id, outbox.last(), false);
        links += keep(&name, &mut || Ok(letters.read()?.map(|(_, it)| it.content)))?;
    }
    Ok(links)
}
