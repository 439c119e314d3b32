//! A changeset that haypile has published: triples of its records, or else events about the links
//! that it watches.

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{Pull, announcement, dump};
use crate::links::follow::Address;
use crate::links::follow::client::{body, opening};
use crate::links::follow::graph::Graph;
use crate::links::follow::mirror::Step;
use crate::links::live::{ADDED, Counter, EVENTS, REMOVED};

/// An edition's events come after its records. Taken in one step, a page that has moved is a move,
/// and not a removal first. A step holds at most so many changesets, so that a failure costs little.
pub const STEP_CHANGESETS: usize = 8;
/// The publication is named within so many bytes of an event set.
const OPENING_BYTES: u64 = 2048;

/// Its files.
#[derive(Serialize, Deserialize)]
pub struct Changeset {
    pub removed: Address,
    pub added: Address,
    pub events: Address,
}

/// What a changeset turned out to be.
#[derive(PartialEq)]
pub enum Found {
    Nothing,
    Records,
    Events,
}

impl Changeset {
    pub fn within(folder: &Address, counter: Counter) -> Self {
        let [removed, added, events] =
            [REMOVED, ADDED, EVENTS].map(|suffix| folder.within(&counter.path(suffix)));
        Self {
            removed,
            added,
            events,
        }
    }

    pub fn counter(&self) -> Option<Counter> {
        let parts = self.added.url.path().strip_suffix(ADDED)?.rsplit('/');
        let mut parts: Vec<_> = parts.take(5).collect();
        parts.reverse();
        parts.join("-").parse().ok()
    }

    /// Files are uploaded in any order, and what leads to them may have come first.
    pub fn missing(&self) -> anyhow::Error {
        let name = self.added.url.as_str().trim_end_matches(ADDED);
        anyhow!("a file of {name} is missing; --refresh starts again from the dump")
    }

    /// The id of the history that it belongs to.
    pub fn publication(&self, pull: &mut Pull<'_>) -> Result<String> {
        let reply = pull.client.file(&self.events)?;
        let start = opening(&mut reply.ok_or_else(|| self.missing())?, OPENING_BYTES);
        let named = start.split_once("<urn:haypile:");
        let id = named.and_then(|(_, rest)| Some(rest.split_once(':')?.0.to_owned()));
        id.with_context(|| format!("{} is not an event set", self.events.url))
    }

    /// Applies its triples, or else takes its events.
    pub fn apply(&self, pull: &mut Pull<'_>, step: &mut Step<'_>) -> Result<Found> {
        let files = (
            pull.client.file(&self.removed)?,
            pull.client.file(&self.added)?,
        );
        let (mut removed, mut added) = match files {
            (Some(removed), Some(added)) => (removed, added),
            (None, None) => return Ok(Found::Nothing),
            _ => return Err(self.missing()),
        };
        let count = dump::read(&mut removed, pull.progress, |triple| step.remove(triple))?;
        if count + dump::read(&mut added, pull.progress, |triple| step.add(triple))? > 0 {
            return Ok(Found::Records);
        }
        self.announce(pull, step)?.ok_or_else(|| self.missing())
    }

    /// Takes its events; `None` if their file is missing.
    pub fn announce(&self, pull: &mut Pull<'_>, step: &mut Step<'_>) -> Result<Option<Found>> {
        let Some(mut reply) = pull.client.file(&self.events)? else {
            return Ok(None);
        };
        let graph = Graph::read(body(&mut reply), self.events.url.as_str())?;
        if announcement::is_of_records(&graph) {
            return Ok(Some(Found::Records));
        }
        // Each of these events has its own time.
        announcement::announce(pull.source, step, &graph, 0)?;
        Ok(Some(Found::Events))
    }
}
