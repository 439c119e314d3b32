//! Words by the dozen: cut from ASCII text 64 bytes at a time, and handed on together.
//!
//! A loop that does one thing to many words mispredicts far fewer branches than one that does
//! everything to each.

use super::fold::is_ascii_gap;
use super::word::{WINDOW_BYTES, hash, hash_window};
use super::{MAX_WORD_BYTES, Word, Words};

/// The most words in a [`Passage`], so that one number can have a bit for each.
pub const MAX_PASSAGE_WORDS: usize = u64::BITS as usize;
/// A passage of few words and many blanks ends after about this length.
const MAX_PASSAGE_BYTES: usize = 1 << 20;
const BLOCK_BYTES: usize = u64::BITS as usize;

/// A block, and room to read a window at its last byte.
type Block = [u8; BLOCK_BYTES + WINDOW_BYTES];

#[derive(Clone, Copy)]
struct Span {
    hash: u64,
    start: u32,
    end: u32,
}

/// Some consecutive words.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    /// Folded but for ASCII capitals, with only ASCII between the words.
    text: &'a str,
    spans: &'a [Span],
}

impl Passage<'_> {
    /// Calls `take` with a passage of one word.
    pub fn with_one<T>(word: Word<'_>, take: impl FnOnce(Passage<'_>) -> T) -> T {
        let (text, hash) = (word.text, word.hash);
        let (start, end) = (0, text.len() as u32);
        let spans = &[Span { hash, start, end }];
        take(Passage { text, spans })
    }

    /// The number of its words.
    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// Each word's [hash](Word::hash).
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.spans.iter().map(|span| span.hash)
    }

    /// One word's hash.
    pub fn hash(&self, at: usize) -> u64 {
        self.spans[at].hash
    }

    /// The value of a word that is all digits.
    #[inline]
    pub fn number(&self, at: usize) -> Option<u64> {
        let first = self.text.as_bytes().get(self.spans[at].start as usize);
        first.filter(|first| first.is_ascii_digit())?;
        self.spelling(at).parse().ok()
    }

    /// Calls `take` with one of the words.
    #[inline(never)]
    pub fn with_word<T>(&self, at: usize, take: impl FnOnce(Word<'_>) -> T) -> T {
        let mut folded = heapless::String::<MAX_WORD_BYTES>::new();
        let (mut text, hash) = (self.spelling(at), self.hash(at));
        if text.bytes().any(|byte| byte.is_ascii_uppercase()) && folded.push_str(text).is_ok() {
            folded.make_ascii_lowercase();
            text = &folded;
        }
        take(Word { text, hash })
    }

    fn spelling(&self, at: usize) -> &str {
        let Span { start, end, .. } = self.spans[at];
        &self.text[start as usize..end as usize]
    }

    /// Hands over the words, and the pauses between them, one by one.
    pub(super) fn deliver(&self, words: &mut (impl Words + ?Sized)) {
        let mut done = 0;
        for at in 0..=self.count() {
            let span = self.spans.get(at);
            let start = span.map_or(self.text.len(), |span| span.start as usize);
            let between = self.text.as_bytes()[done..start].iter();
            for _ in between.filter(|&&byte| !is_ascii_gap(byte)) {
                words.pause();
            }
            if let Some(span) = span {
                self.with_word(at, |word| words.word(word));
                done = span.end as usize;
            }
        }
    }
}

/// Where the words of a passage lie.
#[derive(Default)]
pub(super) struct Spans(heapless::Vec<Span, MAX_PASSAGE_WORDS>);

impl Spans {
    pub fn of<'a>(&'a self, text: &'a str) -> Passage<'a> {
        let spans = &self.0;
        Passage { text, spans }
    }

    /// Where the last word ends.
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |span| span.end as usize)
    }

    pub fn is_full(&self) -> bool {
        self.0.is_full()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds the word that follows the last one directly in a folded text.
    pub fn push_next(&mut self, text: &str, bytes: usize) {
        let start = self.end();
        self.push(hash(&text.as_bytes()[start..][..bytes]), start, bytes);
    }

    #[inline(always)]
    fn push(&mut self, hash: u64, start: usize, bytes: usize) {
        let (start, end) = (start as u32, (start + bytes) as u32);
        let _has_room = self.0.push(Span { hash, start, end });
    }

    /// Adds the complete words among a block's first `length` bytes, which are ASCII and lie at
    /// `offset` in the passage. Gives the number of bytes before any incomplete word.
    #[inline(always)]
    fn push_block(&mut self, block: &Block, length: usize, offset: usize) -> usize {
        let within = !u64::MAX.unbounded_shl(length as u32);
        let letters = alphanumerics(block) & within;
        let (mut starts, mut ends) = (letters & !(letters << 1), !letters & letters << 1 & within);
        while ends != 0 {
            let start = starts.trailing_zeros() as usize % BLOCK_BYTES;
            let bytes = ends.trailing_zeros() as usize - start;
            self.push(hash_ascii(&block[start..], bytes), offset + start, bytes);
            (starts, ends) = (starts & (starts - 1), ends & (ends - 1));
        }
        length.min(starts.trailing_zeros() as usize)
    }
}

/// Delivers the complete ASCII words that `text` starts with, and gives the length of what comes
/// before the first thing that needs more care. `is_last`: no word goes on after it.
pub(super) fn cut_ascii(text: &str, is_last: bool, words: &mut impl Words) -> usize {
    let (mut spans, mut rest, mut at) = (Spans::default(), text, 0);
    let mut goes_on = text.as_bytes().first().is_some_and(u8::is_ascii);
    while goes_on {
        let (ahead, mut padded) = (&rest.as_bytes()[at..], None);
        let block = ahead.first_chunk().unwrap_or_else(|| {
            // Padding that is not ASCII sends a word at the end of the text down the careful path.
            let block: &mut Block = padded.insert([0x80; _]);
            block[..ahead.len()].copy_from_slice(ahead);
            block[ahead.len()] = if is_last { b' ' } else { 0x80 };
            block
        });
        let length = leading_ascii(block);
        let used = spans.push_block(block, length, at).min(ahead.len());
        at += used;
        goes_on = length == BLOCK_BYTES && used > 0;
        let has_room = spans.0.len() + BLOCK_BYTES / 2 <= MAX_PASSAGE_WORDS;
        if at > 0 && !(goes_on && has_room && at < MAX_PASSAGE_BYTES) {
            words.passage(spans.of(&rest[..at]));
            spans.clear();
            (rest, at) = (&rest[at..], 0);
        }
    }
    text.len() - rest.len()
}

#[inline(always)]
fn leading_ascii(block: &Block) -> usize {
    let mut eighths = block[..BLOCK_BYTES].as_chunks().0.iter().enumerate();
    let other = eighths.find_map(|(at, &bytes)| {
        let high = u64::from_le_bytes(bytes) & u64::from_le_bytes([0x80; 8]);
        (high != 0).then(|| 8 * at + high.trailing_zeros() as usize / 8)
    });
    other.unwrap_or(BLOCK_BYTES)
}

/// One bit for each of a block's ASCII letters and digits.
#[inline(always)]
fn alphanumerics(block: &Block) -> u64 {
    // This compiles to vector instructions, on NEON as on x86.
    let mut flags = [0; BLOCK_BYTES];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(byte.is_ascii_alphanumeric());
    }
    // The product has the lowest bit of each byte in its highest byte.
    let gather = |bytes| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let eighths = flags.as_chunks().0.iter();
    eighths.rfold(0, |bits, &bytes| bits << 8 | gather(bytes))
}

/// The hash of the word of `bytes` letters and digits that `text` starts with.
#[inline(always)]
fn hash_ascii(text: &[u8], bytes: usize) -> u64 {
    static MASKS: [u128; WINDOW_BYTES] = {
        let (mut masks, mut bytes) = ([0; WINDOW_BYTES], 1);
        while bytes < WINDOW_BYTES {
            masks[bytes] = masks[bytes - 1] << 8 | 0xFF;
            bytes += 1;
        }
        masks
    };
    // Setting bit 5 lowers a letter and leaves a digit as it is.
    const LOWER: u128 = u128::from_le_bytes([0x20; WINDOW_BYTES]);
    match (text.first_chunk(), MASKS.get(bytes)) {
        (Some(window), Some(mask)) => hash_window((u128::from_le_bytes(*window) | LOWER) & mask),
        _ => hash_long(&text[..bytes]),
    }
}

#[cold]
fn hash_long(word: &[u8]) -> u64 {
    let folded = &mut [0; BLOCK_BYTES][..word.len()];
    folded.copy_from_slice(word);
    folded.make_ascii_lowercase();
    hash(folded)
}
