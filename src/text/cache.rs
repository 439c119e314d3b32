//! Remembers what was worked out about frequent words.

const WAYS: usize = 4;
/// In a tag: the word has come again since it entered, or since all in its set last had.
const IN_USE: u32 = 1;
/// In every tag but that of an empty way.
const TAKEN: u32 = 2;

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Set<T> {
    tags: [u32; WAYS],
    values: [T; WAYS],
}

/// A fixed table from a word's hash to a value that is slow to compute.
///
/// Half of a text's distinct words occur once. So a new word takes the place of one that has not
/// come again: rare words evict each other, and leave the frequent ones be.
pub struct WordCache<T> {
    sets: Box<[Set<T>]>,
}

impl<T: Copy + Default> WordCache<T> {
    /// Makes room for about this many words.
    pub fn new(words: usize) -> Self {
        Self {
            sets: vec![Set::default(); words.div_ceil(WAYS).max(1)].into(),
        }
    }

    /// Brings the places of some words into the processor's cache. Alone in a loop, the waits for
    /// memory overlap.
    #[inline]
    pub fn prefetch(&self, hashes: impl Iterator<Item = u64>) {
        let tags = hashes.map(|hash| self.sets[self.place(hash)].tags[0]);
        std::hint::black_box(tags.fold(0, |all, tag| all ^ tag));
    }

    #[inline]
    fn place(&self, hash: u64) -> usize {
        (((hash >> 32) * self.sets.len() as u64) >> 32) as usize
    }

    /// The value for a well-mixed `hash`, from `compute` unless it is remembered.
    #[inline(always)]
    pub fn get(&mut self, hash: u64, compute: impl FnOnce() -> T) -> T {
        let set = &mut self.sets[self.place(hash)];
        let tag = hash as u32 | TAKEN | IN_USE;
        // Sums in place of branches: which way holds a word is as good as random.
        let is_in = |way: usize| set.tags[way] | IN_USE == tag;
        let ways = (1..WAYS).map(|way| way * usize::from(is_in(way)));
        let way = ways.sum::<usize>() % WAYS;
        if is_in(way) {
            // A store to a place that a load decides would hold up the loads of later words.
            set.tags = set.tags.map(|old| old | u32::from(old | IN_USE == tag));
            return set.values[way];
        }
        set.admit(tag, compute())
    }
}

impl<T: Copy> Set<T> {
    fn admit(&mut self, tag: u32, value: T) -> T {
        let first = (tag >> 2) as usize;
        let ways = (first..first + WAYS).map(|way| way % WAYS);
        let worth = |&way: &usize| self.tags[way] & (TAKEN | IN_USE);
        let way = ways.min_by_key(worth).unwrap_or_default();
        if self.tags[way] & IN_USE != 0 {
            self.tags = self.tags.map(|tag| tag & !IN_USE);
        }
        (self.tags[way], self.values[way]) = (tag & !IN_USE, value);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::mix;

    #[test]
    fn a_flood_of_rare_words_does_not_evict_a_frequent_one() {
        let mut cache = WordCache::new(16);
        for word in [7, 7].into_iter().chain(100..10_000) {
            assert_eq!(cache.get(mix(word, 0), || word), word);
        }
        assert_eq!(cache.get(mix(7, 0), || 0), 7);
    }
}
