//! Applies changesets in DBpedia Live's layout.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::changeset::{Changeset, Found, STEP_CHANGESETS};
use super::{Pull, dump};
use crate::links::follow::client::{opening, whole};
use crate::links::follow::mirror::Step;
use crate::links::live::{ADDED, CLEAR, Counter, LAST_PUBLISHED, REINSERTED, REMOVED};

/// Numbers can be skipped. After so many in a row, an hour is taken to be over, as DBpedia's own
/// mirror tool does.
const MISSES_OF_ENDED_HOUR: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The next changeset to look for.
    next: Option<Counter>,
    /// If haypile writes them, the id of its history. A new one numbers its changesets anew.
    publication: Option<String>,
}

pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let plan = &pull.source.plan;
    let mut cursor: Cursor = pull.mirror.cursor(pull.source)?;
    let pointer = pull
        .client
        .file_parcel(&plan.address.within(LAST_PUBLISHED));
    let mut pointer = whole(pull.client.fetch(pointer)?)?;
    let last: Counter = opening(&mut pointer, 100).parse().context(LAST_PUBLISHED)?;
    let newest = Changeset::within(&plan.address, last);
    let is_restarted = match &cursor.publication {
        _ if pull.is_refresh => !plan.dumps.is_empty(),
        Some(known) => newest.publication(pull)? != *known,
        None => false,
    };
    let next = match cursor.next.filter(|_| !is_restarted) {
        Some(next) => next,
        None => start(pull, &mut cursor, last)?,
    };
    if next > last.next() {
        pull.warnings.add(format!(
            "its last changeset, {last}, is older than the mirror"
        ));
    }
    match cursor.publication {
        Some(_) => apply_haypiles(pull, &mut cursor, next, last),
        None => apply_others(pull, &mut cursor, next, last),
    }
}

/// haypile skips no number, so the first that is absent ends an hour.
fn apply_haypiles(
    pull: &mut Pull<'_>,
    cursor: &mut Cursor,
    mut next: Counter,
    last: Counter,
) -> Result<()> {
    let mut done = 0;
    while next <= last {
        let mut step = pull.mirror.step(pull.source)?;
        for _ in 0..STEP_CHANGESETS {
            let changeset = Changeset::within(&pull.source.plan.address, next);
            let found = changeset.apply(pull, &mut step)?;
            next = match found {
                Found::Nothing if next.hour == last.hour => return Err(changeset.missing()),
                Found::Nothing => next.next_hour(),
                _ => next.next(),
            };
            done += u64::from(found != Found::Nothing);
            pull.progress.advance("applying changesets", done, None);
            if found != Found::Records || next > last {
                break;
            }
        }
        cursor.next = Some(next);
        step.commit(&cursor)?;
    }
    Ok(())
}

fn apply_others(
    pull: &mut Pull<'_>,
    cursor: &mut Cursor,
    mut next: Counter,
    last: Counter,
) -> Result<()> {
    let (mut misses, mut done) = (0, 0);
    while next <= last {
        let mut step = pull.mirror.step(pull.source)?;
        step.is_partial = pull.source.plan.dumps.is_empty();
        let is_found = apply(pull, &mut step, next)?;
        // The last is named before its files have reached every server.
        if !is_found && next == last {
            break;
        }
        misses = if is_found { 0 } else { misses + 1 };
        let is_hour_over = next.hour < last.hour && misses >= MISSES_OF_ENDED_HOUR;
        (next, misses) = if is_hour_over {
            (next.next_hour(), 0)
        } else {
            (next.next(), misses)
        };
        if is_found || is_hour_over {
            cursor.next = Some(next);
            step.commit(&cursor)?;
        }
        done += u64::from(is_found);
        pull.progress.advance("applying changesets", done, None);
    }
    Ok(())
}

/// Fills the mirror from the dumps, if there are any, and gives the first changeset to apply.
fn start(pull: &mut Pull<'_>, cursor: &mut Cursor, last: Counter) -> Result<Counter> {
    let plan = &pull.source.plan;
    let mut step = pull.mirror.step(pull.source)?;
    let after = if plan.dumps.is_empty() {
        plan.after.unwrap_or(last)
    } else {
        let stated = dump::load(pull, &mut step, &plan.dumps)?;
        let publication = |at| Changeset::within(&plan.address, at).publication(pull);
        cursor.publication = stated.map(publication).transpose()?;
        let unknown = "the dump does not say which changeset it stands at; name that with --after";
        stated.or(plan.after).context(unknown)?
    };
    cursor.next = Some(after.next());
    step.declare_filled()?;
    step.commit(&cursor)?;
    Ok(after.next())
}

/// Says whether the changeset has any file. Only a 404 or a 410 means that one is absent, so an
/// outage skips nothing.
fn apply(pull: &mut Pull<'_>, step: &mut Step<'_>, counter: Counter) -> Result<bool> {
    let mut is_found = false;
    for suffix in [CLEAR, REMOVED, ADDED, REINSERTED] {
        let address = pull.source.plan.address.within(&counter.path(suffix));
        let Some(mut reply) = pull.client.file(&address)? else {
            continue;
        };
        is_found = true;
        dump::read(&mut reply, pull.progress, |triple| match suffix {
            CLEAR => step.clear(&triple.subject.to_string()),
            REMOVED => step.remove(triple),
            _ => step.add(triple),
        })?;
    }
    Ok(is_found)
}
