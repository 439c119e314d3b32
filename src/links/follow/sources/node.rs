//! Asks another haypile for its events.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::Pull;
use crate::links::follow::client::{body, call};
use crate::links::follow::wire::{Batch, MAX_BATCH_BYTES, accepted};

/// Starts the reason of an event from another node. It is not passed on, or two nodes that ask
/// each other would echo it for ever.
pub const TOLD_BY: &str = "told by ";

pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let address = &pull.source.plan.address;
    let cursor: u64 = pull.mirror.cursor(pull.source)?;
    let (mut cursor, mut done) = (if pull.is_refresh { 0 } else { cursor }, 0);
    loop {
        let question = address.with([("after", &*cursor.to_string())]);
        let mut reply = accepted(pull.client.fetch(call(&question, "application/json"))?)?;
        let json = std::io::BufReader::new(body(&mut reply).take(4 * MAX_BATCH_BYTES as u64));
        let batch: Batch = serde_json::from_reader(json).context("the reply is not a node's")?;
        ensure!(
            !batch.more || batch.cursor > batch.after && batch.cursor != cursor,
            "the node's cursor does not advance"
        );
        let mut step = pull.mirror.step(pull.source)?;
        done += batch.events.len() as u64;
        for mut event in batch.events.into_iter().filter_map(|row| row.into_event()) {
            let node = address.url.origin().ascii_serialization();
            event.reason = format!("{TOLD_BY}{node}: {}", event.reason)
                .trim_end_matches(": ")
                .into();
            step.announce(event)?;
        }
        cursor = batch.cursor;
        step.commit(&cursor)?;
        pull.progress.advance("reading events", done, None);
        if !batch.more {
            return Ok(());
        }
    }
}
