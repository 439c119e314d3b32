//! The links that wait to be fetched: the best in a heap of fixed size, and all in a backlog on disk.

mod backlog;
mod heap;
mod lead;
mod overflow;
mod shard;
mod table;

use std::io;

pub use self::backlog::{BACKLOG, BACKLOG_FORMAT, Backlog, Bookmark, Logged};
use self::heap::Heap;
pub use self::heap::Slot;
pub use self::lead::{Lead, Strategy, Urgency};
pub use self::shard::{MAX_BOARDS, Shard};
use self::table::Table;
pub use self::table::Waiting;
use crate::focus::Evidence;
use crate::pile::{HostKey, UrlKey};
use crate::storage::Folder;

/// No longer URL is followed.
pub const MAX_URL_BYTES: usize = 4096;

/// Says how likely a link is to lead to a find.
pub trait Judge {
    /// From 0 to 1.
    fn promise(&self, evidence: &Evidence, host: HostKey) -> f32;
}

/// The frontier. A link that is taken keeps its slot, and gathers evidence, until it is removed.
pub struct Frontier {
    strategy: Strategy,
    table: Table,
    heap: Heap,
    backlog: Backlog,
    /// The highest rank among the links that are on disk only, if there are any.
    best_on_disk: Option<u64>,
    taken_since_refill: u64,
    is_mostly_spent: bool,
}

impl Frontier {
    /// Opens the backlog, with nothing yet in memory.
    pub fn open(folder: &Folder, strategy: Strategy, memory_bytes: usize) -> io::Result<Self> {
        let table = Table::new(memory_bytes);
        Ok(Self {
            strategy,
            heap: Heap::new(table.capacity()),
            table,
            backlog: Backlog::open(folder)?,
            best_on_disk: Some(u64::MAX),
            taken_since_refill: u64::MAX,
            is_mostly_spent: false,
        })
    }

    /// The order of fetching.
    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// The number of links in memory.
    pub fn count(&self) -> usize {
        self.table.len()
    }

    /// The slot of a URL that is in memory.
    pub fn find(&self, key: UrlKey) -> Option<Slot> {
        self.table.find(key)
    }

    /// A slot's URL.
    pub fn url(&self, slot: Slot) -> &str {
        self.table.url(slot)
    }

    /// A slot's link.
    pub fn get(&self, slot: Slot) -> &Waiting {
        &self.table[slot]
    }

    /// A slot's link, which must be taken if its rank is to change.
    pub fn get_mut(&mut self, slot: Slot) -> &mut Waiting {
        &mut self.table[slot]
    }

    /// Adds a link, or adds to what is known of one that is in memory.
    pub fn add(
        &mut self,
        url: &str,
        lead: Lead,
        mut evidence: Evidence,
        judge: &impl Judge,
    ) -> io::Result<()> {
        let key = UrlKey::of(url);
        if let Some(slot) = self.table.find(key) {
            let known = &mut self.table[slot];
            let last_parent = std::mem::replace(&mut known.last_parent, lead.parent_tag());
            known
                .evidence
                .absorb(&evidence, last_parent == lead.parent_tag());
            if !self.improve(slot, &lead, judge) {
                return Ok(());
            }
            evidence = self.table[slot].evidence;
        } else {
            self.insert(url, key, lead, evidence, judge);
        }
        let evidence = evidence.brief();
        self.backlog.add(&Logged {
            url,
            lead,
            evidence,
        })
    }

    fn improve(&mut self, slot: Slot, lead: &Lead, judge: &impl Judge) -> bool {
        let is_better = self.table[slot].lead.improve(lead);
        if self.heap.contains(slot) {
            self.put_back(slot, judge);
        }
        is_better
    }

    fn insert(
        &mut self,
        url: &str,
        key: UrlKey,
        lead: Lead,
        evidence: Evidence,
        judge: &impl Judge,
    ) {
        while !self.table.has_room(url) {
            if self.heap.len() == 0 {
                return self.reconsider_backlog();
            }
            let count = self.heap.len().div_ceil(4);
            let limit = self.heap.shed(count, |slot| self.table.remove(slot));
            self.best_on_disk = self.best_on_disk.max(Some(limit));
        }
        let slot = self.table.insert(url, key, lead, evidence);
        self.put_back(slot, judge);
    }

    /// The best link that is not taken.
    pub fn top(&self) -> Option<Slot> {
        self.heap.top().map(|(slot, _)| slot)
    }

    /// The best link that is not taken and that `accept`s.
    pub fn best(&self, mut accept: impl FnMut(&Waiting) -> bool) -> Option<Slot> {
        self.heap.best(|slot| accept(&self.table[slot]))
    }

    /// Takes a link out of the order while it is fetched.
    pub fn take(&mut self, slot: Slot) {
        self.heap.remove(slot);
        self.taken_since_refill = self.taken_since_refill.saturating_add(1);
    }

    /// Returns a link to the order.
    pub fn put_back(&mut self, slot: Slot, judge: &impl Judge) {
        self.heap
            .set(slot, rank(&self.table[slot], self.strategy, judge));
    }

    /// Forgets a link. Unless the catalog has its row, a refill can bring it back.
    pub fn remove(&mut self, slot: Slot) {
        self.heap.remove(slot);
        self.table.remove(slot);
    }

    /// Ranks every link in memory anew.
    pub fn rescore(&mut self, judge: &impl Judge) {
        if self.strategy == Strategy::Best {
            self.heap
                .rerank(|slot, _| Some(rank(&self.table[slot], self.strategy, judge)));
        }
    }

    /// Gives their places back to a host's links that have stumbled. Each has then had a try.
    pub fn reinstate(&mut self, host: HostKey, judge: &impl Judge) {
        self.heap.rerank(|slot, old_rank| {
            let link = &mut self.table[slot];
            if link.host != host || link.stumbles == 0 {
                return Some(old_rank);
            }
            (link.stumbles, link.tries) = (0, link.tries.max(1));
            Some(rank(link, self.strategy, judge))
        });
    }

    /// Makes every link so far durable.
    pub fn sync(&mut self) -> io::Result<()> {
        self.backlog.sync()
    }
}

fn rank(link: &Waiting, strategy: Strategy, judge: &impl Judge) -> u64 {
    if link.stumbles > 0 {
        return link.lead.rank_after(link.stumbles);
    }
    link.lead
        .rank(strategy, || judge.promise(&link.evidence, link.host))
}
