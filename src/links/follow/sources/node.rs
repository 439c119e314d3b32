//! Asks another haypile for its events.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Pull;
use crate::links::follow::client::{body, call};
use crate::links::follow::reasons::TOLD_BY;
use crate::links::follow::wire::{Batch, MAX_BATCH_BYTES, accepted};

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    after: u64,
    /// Tells the node which event had that number, in case it has another log by now.
    mark: Option<String>,
}

pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let address = &pull.source.plan.address;
    let (mut cursor, mut done) = (Cursor::default(), 0);
    if !pull.is_refresh {
        cursor = pull.mirror.cursor(pull.source)?;
    }
    loop {
        let question = address
            .with([("after", &*cursor.after.to_string())])
            .with(cursor.mark.as_deref().map(|mark| ("mark", mark)));
        let mut reply = accepted(pull.client.fetch(call(&question, "application/json"))?)?;
        let json = std::io::BufReader::new(body(&mut reply).take(4 * MAX_BATCH_BYTES as u64));
        let batch: Batch = serde_json::from_reader(json).context("the reply is not a node's")?;
        ensure!(
            !batch.more || batch.cursor > batch.after && batch.cursor != cursor.after,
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
        (cursor.after, cursor.mark) = (batch.cursor, batch.mark);
        step.commit(&cursor)?;
        pull.progress.advance("reading events", done, None);
        if !batch.more {
            return Ok(());
        }
    }
}
