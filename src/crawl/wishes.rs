//! Acts on what the user says while the crawl runs: marks, blocks and seeds.

use std::io;

use foldhash::{HashMap, HashSet};

use super::{Crawl, Scope};
use crate::frontier::Shard;
use crate::pile::{Role, Steering, Trail, UrlKey, Wish, read_steering, sync_steering};
use crate::settings::Settings;
use crate::storage::Folder;

/// The wishes that decide which links are fetched.
pub struct Wishes {
    pub scope: Scope,
    pub marks: HashMap<UrlKey, bool>,
    withdrawn_seeds: HashSet<UrlKey>,
    max_depth: u16,
    shard: Option<Shard>,
    /// The offset in the steering log up to which these were read.
    read_to: u64,
}

impl Wishes {
    pub fn new(folder: &Folder, settings: &Settings, steering: &Steering) -> io::Result<Self> {
        let marks = steering.marks.iter();
        let withdrawn = steering.seeds.iter().filter(|(_, _, holds)| !**holds);
        Ok(Self {
            scope: Scope::new(folder, settings, steering)?,
            marks: marks
                .filter_map(|(url, _, mark)| Some((UrlKey::of(url), (*mark)?)))
                .collect(),
            withdrawn_seeds: withdrawn.map(|(url, ..)| UrlKey::of(url)).collect(),
            max_depth: settings.max_depth.unwrap_or(u16::MAX),
            shard: settings.shard,
            read_to: steering.end,
        })
    }

    /// Whether a waiting link may be fetched. One that may not stays in the backlog, in case
    /// the wish is taken back.
    pub fn admit(&self, url: &str, key: UrlKey, trail: &Trail) -> bool {
        let is_named = trail.role.is_start() && trail.parent.is_none();
        trail
            .depth
            .saturating_add((trail.role == Role::Listing).into())
            <= self.max_depth
            && self.shard.is_none_or(|shard| shard.owns(url))
            && !self.scope.excludes_host(url)
            && self.scope.covers(url, trail.role, is_named)
            && (self.marks.get(&key) != Some(&false) || trail.role == Role::Example)
            && !(trail.role == Role::Seed && self.withdrawn_seeds.contains(&key))
    }
}

impl Crawl<'_> {
    /// Takes up the wishes that have come since the last call.
    pub(super) fn heed_wishes(&mut self) -> io::Result<()> {
        let (folder, applied) = (self.pile.folder.clone(), self.pile.state.applied.steering);
        let mut seeds = Vec::new();
        let end = read_steering(&folder, applied, |steer| {
            match steer.wish {
                Wish::Seed(url, holds) => seeds.push((url, holds)),
                Wish::Mark(url, _) => self.topic.remarked.push(url),
                Wish::Block(..) | Wish::Note(..) | Wish::Suggestion(..) | Wish::ClusterName(..) => {
                }
            }
            Ok(())
        })?;
        if end == applied {
            return Ok(());
        }
        // Wishes that are not yet synced could be lost, and later ones would take their offsets.
        sync_steering(&folder)?;
        if end != self.wishes.read_to {
            let moved_starts = std::mem::take(&mut self.wishes.scope.moved_starts);
            self.wishes = Wishes::new(&folder, self.settings, &Steering::read(&folder)?)?;
            self.wishes.scope.moved_starts = moved_starts;
        }
        for (url, holds) in seeds {
            if holds {
                self.plant(&url, Trail::start(Role::Seed))?;
            } else {
                self.unwatch(UrlKey::of(&url))?;
            }
        }
        // Seeds are planted in the backlog, and marks are found again by the topic's stamp.
        self.pile.state.applied.steering = end;
        self.frontier.reconsider_backlog();
        self.gather_examples()
    }
}
