//! A folded word and its hash.

/// Longer words are cut to this length.
pub const MAX_WORD_BYTES: usize = 64;
/// Shorter words are hashed in registers.
pub(super) const WINDOW_BYTES: usize = 16;

/// A word in NFKC and lower case, or in simplified Chinese characters.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) hash: u64,
}

impl<'a> Word<'a> {
    /// Wraps text that is already folded.
    pub fn new(folded: &'a str) -> Self {
        Self {
            text: folded,
            hash: hash(folded.as_bytes()),
        }
    }

    /// The word itself.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// A hash that is the same on every machine, since files hold values made from it.
    pub fn hash(&self) -> u64 {
        self.hash
    }
}

pub(super) fn hash(folded: &[u8]) -> u64 {
    if folded.len() >= WINDOW_BYTES {
        return xxhash_rust::xxh3::xxh3_64(folded);
    }
    let append = |window: u128, &byte| window << 8 | u128::from(byte);
    hash_window(folded.iter().rfold(0, append))
}

/// The hash of a short word, whose bytes are followed by zeros.
#[inline]
pub(super) fn hash_window(window: u128) -> u64 {
    mix(window as u64, (window >> 64) as u64)
}

/// Hashes two numbers into one, the same way on every machine. Their order matters.
#[inline]
pub fn mix(first: u64, second: u64) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    // The constants are digits of pi and of the golden ratio.
    let joined = fold(
        first ^ 0x243F_6A88_85A3_08D3,
        second ^ 0xA409_3822_299F_31D1,
    );
    fold(joined, 0x9E37_79B9_7F4A_7C15)
}
