//! One file for each protocol. Each reads its cursor, asks for what is newer, and commits steps.

mod announcement;
mod changeset;
mod dump;
mod endpoint;
mod entry;
mod feed;
mod live;
mod node;
mod oai;
mod record;

use anyhow::Result;

pub(super) use self::feed::{hub_of, take_push};
use super::mirror::Mirror;
use super::{Client, Kind, Source};
use crate::progress::Progress;

/// Further warnings of one pull are only counted.
const MAX_WARNINGS: usize = 20;

/// One visit to one source.
pub(super) struct Pull<'a> {
    pub client: &'a mut Client,
    pub mirror: &'a Mirror,
    pub source: &'a Source,
    pub progress: &'a mut Progress,
    /// Whether to read everything again, and not only what the cursor has not passed.
    pub is_refresh: bool,
    pub warnings: Warnings,
}

/// What went wrong without stopping a pull.
#[derive(Default)]
pub(super) struct Warnings {
    said: Vec<String>,
    unsaid: u64,
}

impl Warnings {
    fn add(&mut self, mut warning: String) {
        warning.truncate(warning.floor_char_boundary(400));
        match self.said.len() {
            MAX_WARNINGS => self.unsaid += 1,
            _ => self.said.push(warning),
        }
    }

    pub fn into_lines(mut self) -> Vec<String> {
        let more = format!("and {} more warnings", self.unsaid);
        self.said.extend((self.unsaid > 0).then_some(more));
        self.said
    }
}

impl Pull<'_> {
    pub fn run(&mut self) -> Result<()> {
        match self.source.plan.kind {
            Kind::Feed => feed::pull(self),
            Kind::Oai => oai::pull(self),
            Kind::Live => live::pull(self),
            Kind::Sparql => endpoint::pull(self),
            Kind::Dump => dump::pull(self),
            Kind::Node => node::pull(self),
        }
    }
}
