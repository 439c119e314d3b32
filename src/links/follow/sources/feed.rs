//! Follows a feed: reads back to the last entry that is known, and applies the rest in order.

use anyhow::{Context, Result};
use oxttl::NTriplesParser;
use serde::{Deserialize, Serialize};

use super::changeset::{Changeset, Found, STEP_CHANGESETS};
use super::entry::{Entry, Page};
use super::{Pull, announcement, dump, record};
use crate::links::Delivery;
use crate::links::follow::client::{body, found, origin_of, page, unless_same, whole};
use crate::links::follow::description::{Description, header_link};
use crate::links::follow::graph::Graph;
use crate::links::follow::mirror::{Acquaintance, Mirror, Step};
use crate::links::follow::{Address, Hub, Source};
use crate::links::live::Counter;
use crate::net::Validators;

const ACCEPT: &str =
    "application/atom+xml, application/rss+xml;q=0.9, application/xml;q=0.5, */*;q=0.1";
/// Older pages than so many are not read.
const MAX_PAGES: usize = 2000;
/// The plain entries that are applied in one step.
const STEP_ENTRIES: usize = 1000;
/// So many pulls wait for a change to a dump that cannot be read, before it is left out.
const WAITING_PULLS: u32 = 5;

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    validators: Validators,
    /// Counts the times that the feed was read.
    round: i64,
    hub: Option<Hub>,
    /// The VoID description of a feed of haypile's.
    description: Option<Address>,
    /// Whether the mirror must be brought to the dump's state before any entry is applied.
    needs_dump: bool,
    /// The last changeset that the dump held.
    dump_at: Option<Counter>,
}

pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let mut cursor: Cursor = pull.mirror.cursor(pull.source)?;
    if !pull.is_refresh {
        apply_waiting(pull, &mut cursor)?;
    }
    read_back(pull, &mut cursor)?;
    apply_waiting(pull, &mut cursor)
}

/// The hub that a feed named when it was last read.
pub fn hub_of(mirror: &Mirror, source: &Source) -> Result<Option<Hub>> {
    Ok(mirror.cursor::<Cursor>(source)?.hub)
}

/// Applies a page that a hub has pushed. Says no if the feed must be pulled, as for changesets,
/// of which none may be skipped.
pub fn take_push(pull: &mut Pull<'_>, mut pushed: &[u8]) -> Result<bool> {
    let mut cursor: Cursor = pull.mirror.cursor(pull.source)?;
    let Some(hub) = &cursor.hub else {
        return Ok(false);
    };
    let place = Address {
        reach: hub.address.reach,
        ..pull.source.plan.address.clone()
    };
    let (mut step, mut count, mut are_plain) = (pull.mirror.step(pull.source)?, 0, true);
    let page = Page::read(&mut pushed, place, &mut |entry| {
        are_plain &= entry.changeset.is_none() && entry.linked.is_none() && entry.inline.is_none();
        count += 1;
        meet(&mut step, &entry, None).map(drop)
    });
    if count == 0 || !are_plain || !page.is_ok_and(|page| !page.is_complete()) {
        return Ok(false);
    }
    step.commit(&cursor)?;
    apply_waiting(pull, &mut cursor).map(|()| true)
}

fn meet(step: &mut Step<'_>, entry: &Entry, round: Option<i64>) -> Result<Acquaintance> {
    let acquaintance = step.meet(&entry.id, entry.time, entry.print(), round)?;
    if acquaintance.is_news() {
        step.put_off(entry.time, entry)?;
    }
    Ok(acquaintance)
}

/// Puts every entry that is new on the waiting list, in one step.
fn read_back(pull: &mut Pull<'_>, cursor: &mut Cursor) -> Result<()> {
    let plan = &pull.source.plan;
    let known = if pull.is_refresh {
        Validators::default()
    } else {
        cursor.validators.clone()
    };
    let reply = pull
        .client
        .fetch(unless_same(page(&plan.address, ACCEPT), &known))?;
    if reply.status() == 304 {
        return Ok(());
    }
    let (mut reply, mut step) = (whole(reply)?, pull.mirror.step(pull.source)?);
    if pull.is_refresh {
        step.forget_versions()?;
    }
    cursor.round += 1;
    let (first, mut seen) = read_page(pull, &mut step, &mut reply, cursor.round)?;
    cursor.validators = reply.reply.head.validators();
    cursor.hub = hub(&reply, &first);
    cursor.description = first.link("describedby").filter(|_| seen.has_changesets);
    let (mut older, mut visited) = (
        first.older(),
        foldhash::HashSet::from_iter([reply.url.clone()]),
    );
    drop(reply);
    while let Some(address) = older
        .take()
        .filter(|_| !seen.ends_known && visited.len() < MAX_PAGES)
    {
        if !visited.insert(address.url.clone()) {
            break;
        }
        if let Some(mut reply) = found(pull.client.fetch(page(&address, ACCEPT))?)? {
            let (page, seen_there) = read_page(pull, &mut step, &mut reply, cursor.round)?;
            (older, seen.ends_known) = (page.older(), seen_there.ends_known);
            seen.has_known |= seen_there.has_known;
        }
        pull.progress
            .advance("reading the feed's pages", visited.len() as u64, None);
    }
    if first.is_complete() {
        drop_unseen(&mut step, cursor.round)?;
    } else if seen.has_entries && !seen.has_known || cursor.round == 1 || pull.is_refresh {
        cursor.needs_dump = cursor.description.is_some() || !plan.dumps.is_empty();
        if !cursor.needs_dump && cursor.round > 1 && !pull.is_refresh {
            let warning =
                "no entry of the last pull is left, so some may have been missed; pull more often";
            pull.warnings.add(warning.into());
        }
    }
    step.commit(&cursor)
}

/// What a page's entries were to us.
#[derive(Default)]
struct Seen {
    has_entries: bool,
    has_changesets: bool,
    has_known: bool,
    /// Whether its oldest entry was pulled before, so that older pages hold nothing new. The last
    /// must be too, since an old entry may be pinned to the top.
    ends_known: bool,
}

fn read_page(
    pull: &mut Pull<'_>,
    step: &mut Step<'_>,
    reply: &mut Delivery,
    round: i64,
) -> Result<(Page, Seen)> {
    let (place, mut seen, mut oldest) = (origin_of(reply), Seen::default(), (i64::MAX, false));
    let url = place.url.to_string();
    let page = Page::read(&mut body(reply), place, &mut |entry| {
        let acquaintance = meet(step, &entry, Some(round))?;
        if entry.is_mended && acquaintance.is_news() {
            pull.warnings.add(format!(
                "{} is ill-formed or too large, and was mended",
                entry.id
            ));
        }
        (seen.has_entries, seen.has_changesets) = (true, entry.changeset.is_some());
        seen.has_known |= matches!(acquaintance, Acquaintance::Pulled | Acquaintance::Revised);
        let is_pulled = acquaintance == Acquaintance::Pulled;
        if entry.time <= oldest.0 {
            oldest = (entry.time, is_pulled);
        }
        seen.ends_known = oldest.1 && is_pulled;
        Ok(())
    });
    Ok((page.context(url)?, seen))
}

/// WebSub section 4: headers come before the document's links.
fn hub(reply: &Delivery, page: &Page) -> Option<Hub> {
    let link = |relation| header_link(reply, relation).or_else(|| page.link(relation));
    Some(Hub {
        address: link("hub")?,
        topic: link("self").map_or_else(|| reply.url.to_string(), |own| own.url.into()),
    })
}

fn drop_unseen(step: &mut Step<'_>, round: i64) -> Result<()> {
    let mut after = String::new();
    while let Some(id) = step.unseen(round, &after)? {
        step.forget(&id)?;
        step.replace(&record::subject(&id), &[])?;
        after = id;
    }
    Ok(())
}

fn apply_waiting(pull: &mut Pull<'_>, cursor: &mut Cursor) -> Result<()> {
    let (mut done, total) = (0, pull.mirror.waiting(pull.source)?);
    while cursor.round > 0 {
        if cursor.needs_dump {
            load_dump(pull, cursor)?;
        }
        let (mut step, mut changesets) = (pull.mirror.step(pull.source)?, 0);
        for _ in 0..STEP_ENTRIES {
            let Some(entry) = step.take_oldest::<Entry>()? else {
                step.declare_filled()?;
                return step.commit(&cursor);
            };
            done += 1;
            pull.progress.advance("applying entries", done, Some(total));
            if let Some(changeset) = &entry.changeset {
                changesets += 1;
                match apply_changeset(pull, &mut step, changeset, cursor)? {
                    Found::Records if changesets < STEP_CHANGESETS => continue,
                    _ => break,
                }
            }
            if apply_announcement(pull, &mut step, &entry)? {
                break;
            }
            let triples = NTriplesParser::new().for_slice(&entry.triples);
            step.replace(
                &record::subject(&entry.id),
                &triples.collect::<Result<Vec<_>, _>>()?,
            )?;
        }
        step.commit(&cursor)?;
    }
    Ok(())
}

fn load_dump(pull: &mut Pull<'_>, cursor: &mut Cursor) -> Result<()> {
    let mut dumps = pull.source.plan.dumps.clone();
    if let Some(address) = cursor.description.as_ref().filter(|_| dumps.is_empty()) {
        let mut reply = whole(pull.client.fetch(pull.client.file_parcel(address))?)?;
        dumps = Description::read(&mut reply)?.dumps;
        anyhow::ensure!(!dumps.is_empty(), "{} names no dump", address.url);
    }
    let mut step = pull.mirror.step(pull.source)?;
    (cursor.dump_at, cursor.needs_dump) = (dump::load(pull, &mut step, &dumps)?, false);
    if cursor.dump_at.is_some() {
        step.declare_filled()?;
    }
    step.commit(&cursor)
}

/// Of a changeset that the dump held, only the events are news.
fn apply_changeset(
    pull: &mut Pull<'_>,
    step: &mut Step<'_>,
    changeset: &Changeset,
    cursor: &Cursor,
) -> Result<Found> {
    let counters = changeset.counter().zip(cursor.dump_at);
    if counters.is_none_or(|(own, dump)| own > dump) {
        let found = Some(changeset.apply(pull, step)?).filter(|it| *it != Found::Nothing);
        return found.ok_or_else(|| changeset.missing());
    }
    Ok(changeset.announce(pull, step)?.unwrap_or_else(|| {
        let warning = format!("{} is missing", changeset.events.url);
        pull.warnings.add(warning);
        Found::Nothing
    }))
}

/// Says whether the entry has changesets or events, in its content or behind a link.
fn apply_announcement(pull: &mut Pull<'_>, step: &mut Step<'_>, entry: &Entry) -> Result<bool> {
    let graph = match (&entry.inline, &entry.linked) {
        (Some(text), _) => Graph::read(text.as_bytes(), pull.source.plan.address.url.as_str()),
        (None, Some(address)) => match pull.client.file(address) {
            Ok(Some(mut reply)) => Graph::read(body(&mut reply), address.url.as_str()),
            Ok(None) => Err(anyhow::anyhow!("{} is missing", address.url)),
            Err(error) if is_lasting(&error) => Err(error),
            Err(error) => return Err(error),
        },
        (None, None) => return Ok(false),
    };
    // Without one of its changes, a mirror of a dump would be wrong for good.
    let is_awaited = !pull.source.plan.dumps.is_empty() && pull.source.failures < WAITING_PULLS;
    let graph = match graph {
        Ok(graph) => graph,
        Err(error) if is_awaited && entry.inline.is_none() => return Err(error),
        Err(error) => {
            let warning = format!("the RDF of {} is left out: {error:#}", entry.id);
            pull.warnings.add(warning);
            return Ok(false);
        }
    };
    let has_events = announcement::announce(pull.source, step, &graph, entry.time)?;
    let has_changesets =
        announcement::apply_changesets(step, &graph, pull.source.plan.dumps.is_empty())?;
    Ok(has_events || has_changesets)
}

/// Whether asking again would meet the same refusal, and so hold up the feed for good.
fn is_lasting(error: &anyhow::Error) -> bool {
    use crate::links::Undelivered::{Excluded, Failed, Robots, Status, TooLong};
    use crate::net::Failure::PrivateAddress;
    matches!(
        error.downcast_ref(),
        Some(Robots | Excluded | TooLong(_) | Status(400..500) | Failed(PrivateAddress))
    )
}
