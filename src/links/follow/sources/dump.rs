//! Files that hold a whole data set.

use anyhow::{Context, Result, ensure};

use super::Pull;
use crate::links::follow::Address;
use crate::links::follow::client::{body, opening, unless_same, whole};
use crate::links::follow::mirror::Step;
use crate::links::live::Counter;
use crate::links::{Delivery, triples};
use crate::net::Validators;
use crate::progress::Progress;

/// Downloads the files again if any has changed, and finds the difference.
pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let mut known: Vec<Validators> = pull.mirror.cursor(pull.source)?;
    let dumps = &pull.source.plan.dumps;
    if pull.is_refresh {
        known.clear();
    }
    known.resize(dumps.len(), Validators::default());
    let mut changed = None;
    for (at, (dump, known)) in dumps.iter().zip(&known).enumerate() {
        let reply = pull
            .client
            .fetch(unless_same(pull.client.file_parcel(dump), known))?;
        if reply.status() != 304 {
            changed = Some((at, whole(reply)?));
            break;
        }
    }
    if changed.is_none() {
        return Ok(());
    }
    let mut step = pull.mirror.step(pull.source)?;
    for (at, dump) in dumps.iter().enumerate() {
        let mut reply = match changed.take_if(|(which, _)| *which == at) {
            Some((_, reply)) => reply,
            None => download(pull, dump)?,
        };
        known[at] = reply.reply.head.validators();
        let count = read(&mut reply, pull.progress, |triple| step.stage(triple))?;
        ensure_not_emptied(pull, count)?;
    }
    step.settle(true)?;
    step.declare_filled()?;
    step.commit(&known)
}

/// Brings the mirror to the state of dumps to which changesets will be applied. Gives the
/// changeset that they say they stand at.
pub fn load(
    pull: &mut Pull<'_>,
    step: &mut Step<'_>,
    dumps: &[Address],
) -> Result<Option<Counter>> {
    let mut counter = None;
    for dump in dumps {
        let mut reply = download(pull, dump)?;
        counter = counter_of(&mut reply);
        read(&mut reply, pull.progress, |triple| {
            step.stage_as_it_is(triple)
        })?;
    }
    step.settle(true)?;
    Ok(counter)
}

/// The changeset that a dump of haypile's stands at.
pub fn counter_of(reply: &mut Delivery) -> Option<Counter> {
    Counter::of_dump(opening(reply, 100).lines().next()?)
}

/// An empty answer is more often a fault than a data set that was emptied.
pub fn ensure_not_emptied(pull: &Pull<'_>, triples: u64) -> Result<()> {
    ensure!(
        triples > 0 || pull.source.triples == 0 || pull.is_refresh,
        "it has no triples now, and the mirror is left as it was; --refresh empties that too"
    );
    Ok(())
}

/// Passes on the triples of a reply, and gives their number.
pub fn read(
    reply: &mut Delivery,
    progress: &mut Progress,
    mut each: impl FnMut(oxrdf::TripleRef<'_>) -> Result<()>,
) -> Result<u64> {
    let (base, mut count) = (reply.url.to_string(), 0);
    let read = triples::read(body(reply), &base, |triple| {
        count += 1;
        progress.advance("reading triples", count, None);
        each(triple)
    });
    read.context(base)?;
    Ok(count)
}

fn download(pull: &mut Pull<'_>, dump: &Address) -> Result<Delivery> {
    whole(pull.client.fetch(pull.client.file_parcel(dump))?)
}
