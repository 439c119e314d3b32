//! Fingerprints by which near copies of a text are recognised.
//!
//! One-permutation MinHash over three-word shingles, with four bits kept of each bin. An empty bin
//! borrows from the next full one, so that short texts compare well too.

use serde::{Deserialize, Serialize};

use super::{Passage, Word, mix};

const BINS: usize = 64;
/// Texts that share nine shingles in ten agree in 58 bins on average.
const NEAR_BINS: usize = 57;
/// Fewer words say too little to call two pages copies.
const LEAST_WORDS: u32 = 12;
const MAX_URL_NUMBERS: usize = 8;
/// A calendar page names its own year and those on either side.
const URL_NUMBER_REACH: u64 = 2;

/// The fingerprint of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sketch([u8; BINS / 2]);

impl Sketch {
    /// Keys under which to file the sketch. A near copy very likely shares at least one.
    pub fn band_keys(&self) -> [u64; 4] {
        let (bands, _) = self.0.as_chunks();
        std::array::from_fn(|band| mix(u32::from_le_bytes(bands[band]).into(), band as u64))
    }

    /// Whether the two texts share about nine tenths of their shingles, or more.
    pub fn is_near(&self, other: &Sketch) -> bool {
        self.equal_bins(other) >= NEAR_BINS
    }

    /// Whether the texts differ in no more than a few words of some hundreds.
    pub fn is_very_near(&self, other: &Sketch) -> bool {
        self.equal_bins(other) >= BINS - 2
    }

    fn equal_bins(&self, other: &Sketch) -> usize {
        let differences = self
            .0
            .iter()
            .zip(other.0)
            .map(|(ours, theirs)| ours ^ theirs);
        let equal =
            differences.map(|bits| usize::from(bits & 15 == 0) + usize::from(bits >> 4 == 0));
        equal.sum()
    }
}

/// Makes a [`Sketch`] from a stream of words.
pub struct Sketcher {
    least: [u32; BINS],
    previous: [u64; 2],
    words: u32,
    url_numbers: heapless::Vec<u64, MAX_URL_NUMBERS>,
}

impl Sketcher {
    /// Starts on the page with this path and query. Numbers close to one in there are left out, so
    /// that the pages of an endless calendar are copies of each other.
    pub fn new(path_and_query: &str) -> Self {
        let digits = path_and_query.rsplit(|letter: char| !letter.is_ascii_digit());
        let numbers = digits.filter_map(|digits| digits.parse::<u64>().ok());
        Self {
            least: [u32::MAX; BINS],
            previous: [0; 2],
            words: 0,
            url_numbers: numbers.take(MAX_URL_NUMBERS).collect(),
        }
    }

    /// Takes the next word.
    pub fn add(&mut self, word: Word<'_>) {
        Passage::with_one(word, |passage| self.add_all(passage));
    }

    /// Takes the next words.
    pub fn add_all(&mut self, passage: Passage<'_>) {
        let (mut previous, mut count) = (self.previous, passage.count() as u32);
        let has_numbers = !self.url_numbers.is_empty();
        for (at, hash) in passage.hashes().enumerate() {
            if has_numbers && passage.number(at).is_some_and(|it| self.is_in_url(it)) {
                count -= 1;
                continue;
            }
            let [first, second] = previous;
            let shingle = first.rotate_left(42) ^ second.rotate_left(21) ^ hash;
            let shingle = shingle.wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let least = &mut self.least[(shingle >> 58) as usize];
            *least = (*least).min((shingle >> 26) as u32);
            previous = [second, hash];
        }
        (self.previous, self.words) = (previous, self.words.saturating_add(count));
    }

    fn is_in_url(&self, number: u64) -> bool {
        let is_near = |other: &u64| other.abs_diff(number) <= URL_NUMBER_REACH;
        self.url_numbers.iter().any(is_near)
    }

    /// The sketch, unless the text was too short to have one.
    pub fn finish(&self) -> Option<Sketch> {
        if self.words < LEAST_WORDS {
            return None;
        }
        let nibble = |bin: usize| {
            let onward = (0..BINS).map(|step| self.least[(bin + step) % BINS]);
            let least = onward
                .into_iter()
                .find(|&least| least != u32::MAX)
                .unwrap_or(0);
            (mix(least.into(), bin as u64) >> 60) as u8
        };
        Some(Sketch(std::array::from_fn(|at| {
            nibble(2 * at) | nibble(2 * at + 1) << 4
        })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sketch(path: &str, text: &str) -> Option<Sketch> {
        let mut sketcher = Sketcher::new(path);
        text.split(' ')
            .for_each(|word| sketcher.add(Word::new(word)));
        sketcher.finish()
    }

    fn numbered(words: std::ops::Range<u32>) -> Sketch {
        let words: Vec<_> = words.map(|number| format!("w{number}")).collect();
        sketch("/", &words.join(" ")).unwrap()
    }

    #[test]
    fn small_edits_are_near_and_large_ones_are_not() {
        for start in (0..40).map(|text| text * 10_000) {
            let original = numbered(start..start + 1000);
            let edited = numbered(start..start + 1015);
            assert!(original.is_near(&edited));
            assert!(
                original
                    .band_keys()
                    .iter()
                    .any(|key| edited.band_keys().contains(key))
            );
            assert!(!original.is_near(&numbered(start + 250..start + 1250)));
            assert!(!numbered(start..start + 12).is_near(&numbered(start + 6..start + 18)));
        }
    }

    #[test]
    fn a_calendar_repeats_itself_but_a_table_of_figures_does_not() {
        let page = |year: u32, loans: u32| {
            let text = format!(
                "loans in {year} came to {loans} and {loans} see also {} or {} in the archive of the library",
                year - 1,
                year + 1
            );
            sketch(&format!("/stats?year={year}"), &text).unwrap()
        };
        assert_eq!(page(2030, 0), page(2417, 0));
        assert!(!page(2030, 815).is_near(&page(2031, 977)));
    }

    #[test]
    fn a_few_words_have_no_sketch() {
        assert_eq!(sketch("/", "page not found"), None);
    }
}
