//! The links that are in memory, in slots that stay put, with their URLs in one arena.

use std::ops::{Index, IndexMut, Range};

use foldhash::HashMap;

use super::heap::{Heap, Slot};
use super::{Lead, MAX_URL_BYTES};
use crate::focus::Evidence;
use crate::pile::{HostKey, UrlKey};

const USUAL_URL_BYTES: usize = 80;

/// A link in memory.
pub struct Waiting {
    /// The key of its URL.
    pub key: UrlKey,
    /// The key of its host.
    pub host: HostKey,
    /// How it was found.
    pub lead: Lead,
    /// What its parents say of it.
    pub evidence: Evidence,
    /// Requests for it that have failed in this run.
    pub tries: u8,
    /// Server errors since its host last answered, which put it behind other links.
    pub stumbles: u8,
    /// Whether robots.txt is known to allow it.
    pub is_cleared: bool,
    /// Tells a second link on one page from a link on another.
    pub(super) last_parent: u32,
    /// Tells a link whose anchor is the last one's, and so says nothing new.
    pub last_anchor: u16,
    url: Range<u32>,
}

pub struct Table {
    slots: Vec<Waiting>,
    free: Vec<u32>,
    by_key: HashMap<UrlKey, u32>,
    urls: Vec<u8>,
    live_url_bytes: usize,
}

impl Table {
    /// A map may have twice the buckets that its capacity needs, and twice that after removals.
    const BYTES_PER_SLOT: usize =
        size_of::<Waiting>() + Heap::BYTES_PER_SLOT + USUAL_URL_BYTES + 8 + 40;

    pub fn new(memory_bytes: usize) -> Self {
        let capacity = (memory_bytes / Self::BYTES_PER_SLOT).max(256);
        let mut by_key = HashMap::default();
        // With room to spare, the map sweeps out removed keys in place instead of growing.
        by_key.reserve(2 * capacity);
        Self {
            slots: Vec::with_capacity(capacity),
            free: Vec::with_capacity(capacity),
            by_key,
            urls: Vec::with_capacity((capacity * USUAL_URL_BYTES).max(16 * MAX_URL_BYTES)),
            live_url_bytes: 0,
        }
    }

    pub fn capacity(&self) -> usize {
        self.slots.capacity()
    }

    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn find(&self, key: UrlKey) -> Option<Slot> {
        self.by_key.get(&key).map(|&slot| slot as Slot)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.slots.len()).filter(|&slot| !self.slots[slot].url.is_empty())
    }

    pub fn url(&self, slot: Slot) -> &str {
        let Range { start, end } = self.slots[slot].url;
        str::from_utf8(&self.urls[start as usize..end as usize]).expect("only text is stored")
    }

    /// Keeps an eighth of the arena spare, so that it is seldom packed.
    pub fn has_room(&self, url: &str) -> bool {
        self.len() < self.capacity()
            && self.live_url_bytes + url.len() <= self.urls.capacity() / 8 * 7
    }

    pub fn insert(&mut self, url: &str, key: UrlKey, lead: Lead, evidence: Evidence) -> Slot {
        if self.urls.len() + url.len() > self.urls.capacity() {
            self.pack_urls();
        }
        let start = self.urls.len() as u32;
        self.urls.extend(url.as_bytes());
        self.live_url_bytes += url.len();
        let waiting = Waiting {
            key,
            host: HostKey::of(url),
            lead,
            evidence,
            tries: 0,
            stumbles: 0,
            is_cleared: false,
            last_parent: lead.parent_tag(),
            last_anchor: 0,
            url: start..self.urls.len() as u32,
        };
        let slot = self
            .free
            .pop()
            .map_or(self.slots.len(), |slot| slot as Slot);
        match self.slots.get_mut(slot) {
            Some(vacant) => *vacant = waiting,
            None => self.slots.push(waiting),
        }
        self.by_key.insert(key, slot as u32);
        slot
    }

    pub fn remove(&mut self, slot: Slot) {
        self.by_key.remove(&self.slots[slot].key);
        self.live_url_bytes -= std::mem::take(&mut self.slots[slot].url).len();
        self.free.push(slot as u32);
    }

    fn pack_urls(&mut self) {
        let mut order: Vec<u32> = self.by_key.values().copied().collect();
        order.sort_unstable_by_key(|&slot| self.slots[slot as Slot].url.start);
        let mut end = 0;
        for slot in order {
            let url = &mut self.slots[slot as Slot].url;
            self.urls
                .copy_within(url.start as usize..url.end as usize, end as usize);
            *url = end..end + url.len() as u32;
            end = url.end;
        }
        self.urls.truncate(end as usize);
    }
}

impl Index<Slot> for Table {
    type Output = Waiting;

    fn index(&self, slot: Slot) -> &Waiting {
        &self.slots[slot]
    }
}

impl IndexMut<Slot> for Table {
    fn index_mut(&mut self, slot: Slot) -> &mut Waiting {
        &mut self.slots[slot]
    }
}
