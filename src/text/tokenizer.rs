//! Cuts a stream of text into folded words.

use super::fold::{Class, classify, fold};
use super::passage::{Passage, Spans, cut_ascii};
use super::{MAX_WORD_BYTES, Word};

/// Chinese text with no punctuation is segmented in pieces of this length.
const MAX_HAN_RUN_BYTES: usize = 768;

/// Receives what a [`Tokenizer`] finds.
pub trait Words {
    /// The next word.
    fn word(&mut self, word: Word<'_>);

    /// The next words, for a receiver that is quicker with many at once.
    fn passage(&mut self, passage: Passage<'_>) {
        passage.deliver(self);
    }

    /// Punctuation that a phrase would not span.
    fn pause(&mut self) {}

    /// An unbroken run of Chinese characters. Its words follow.
    fn han_run(&mut self, _run: &str) {}

    /// The length in bytes of the longest known word that `run` starts with. Where none is known,
    /// one character makes a word.
    fn han_word_bytes(&self, _run: &str) -> Option<usize> {
        None
    }
}

/// Holds the unfinished word between two pieces of text.
#[derive(Default)]
pub struct Tokenizer {
    word: heapless::String<MAX_WORD_BYTES>,
    han: heapless::String<MAX_HAN_RUN_BYTES>,
    /// A line ended after `han`. Chinese wraps anywhere, so the run may go on.
    wrapped: bool,
}

impl Tokenizer {
    /// Reads on. Where the text is cut into pieces makes no difference to the words.
    pub fn feed(&mut self, text: &str, words: &mut impl Words) {
        self.feed_until(text, false, words);
    }

    /// Reads on, and ends the last word.
    pub fn feed_last(&mut self, text: &str, words: &mut impl Words) {
        self.feed_until(text, true, words);
        self.flush(words);
    }

    fn feed_until(&mut self, text: &str, is_last: bool, words: &mut impl Words) {
        let mut at = 0;
        loop {
            if self.word.is_empty() && self.han.is_empty() {
                at += cut_ascii(&text[at..], is_last, words);
                let rest = &text[at..];
                let is_open_word = rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
                if is_open_word && self.word.push_str(rest).is_ok() {
                    return;
                }
            }
            for letter in text[at..].chars() {
                at += letter.len_utf8();
                self.push(letter, words);
                if self.word.is_empty() && self.han.is_empty() {
                    break;
                }
            }
            if at == text.len() {
                return;
            }
        }
    }

    /// Ends the word in progress.
    #[inline]
    pub fn flush(&mut self, words: &mut impl Words) {
        if !self.word.is_empty() {
            self.end_word(words);
        } else if !self.han.is_empty() {
            self.end_han_run(words);
        }
    }

    fn push(&mut self, letter: char, words: &mut impl Words) {
        match classify(letter) {
            Class::Letter => {
                if !self.han.is_empty() {
                    self.end_han_run(words);
                }
                let _cut_when_full = self.word.push(letter);
            }
            Class::Han(letter) => {
                if !self.word.is_empty() || self.han.len() + letter.len_utf8() > MAX_HAN_RUN_BYTES {
                    self.flush(words);
                }
                self.wrapped = false;
                let _has_room = self.han.push(letter);
            }
            Class::Invisible => {}
            Class::Gap
                if !self.han.is_empty() && (self.wrapped || matches!(letter, '\n' | '\r')) =>
            {
                self.wrapped = true;
            }
            Class::Gap => self.flush(words),
            Class::Pause => {
                self.flush(words);
                words.pause();
            }
        }
    }

    fn end_word(&mut self, words: &mut impl Words) {
        if self.word.is_ascii() {
            self.word.make_ascii_lowercase();
            words.word(Word::new(&self.word));
        } else {
            let mut folded = heapless::String::<MAX_WORD_BYTES>::new();
            fold(&self.word, |letter| {
                let _cut_when_full = folded.push(letter);
            });
            words.word(Word::new(&folded));
        }
        self.word.clear();
    }

    fn end_han_run(&mut self, words: &mut impl Words) {
        let run = fast2s::convert(&self.han);
        self.han.clear();
        words.han_run(&run);
        let (mut spans, mut rest) = (Spans::default(), run.as_str());
        while let Some(first) = rest[spans.end()..].chars().next() {
            let known = words.han_word_bytes(&rest[spans.end()..]);
            let bytes = known.filter(|&bytes| bytes > 0).unwrap_or(first.len_utf8());
            spans.push_next(rest, bytes);
            if spans.is_full() || spans.end() == rest.len() {
                let passage;
                (passage, rest) = rest.split_at(spans.end());
                words.passage(spans.of(passage));
                spans.clear();
            }
        }
    }
}

/// The words of a short text. `han_word_bytes` is as in [`Words::han_word_bytes`].
pub fn fold_words(text: &str, han_word_bytes: fn(&str) -> Option<usize>) -> Vec<String> {
    struct Collected(Vec<String>, fn(&str) -> Option<usize>);
    impl Words for Collected {
        fn word(&mut self, word: Word<'_>) {
            self.0.push(word.text().to_owned());
        }
        fn han_word_bytes(&self, run: &str) -> Option<usize> {
            (self.1)(run)
        }
    }
    let mut collected = Collected(Vec::new(), han_word_bytes);
    let mut tokenizer = Tokenizer::default();
    tokenizer.feed_last(text, &mut collected);
    collected.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(text: &str) -> String {
        let known = |run: &str| {
            ["图书馆", "图书", "古籍"]
                .iter()
                .find(|word| run.starts_with(**word))
                .map(|word| word.len())
        };
        fold_words(text, known).join("|")
    }

    #[test]
    fn folds_case_width_and_composition() {
        assert_eq!(
            words("The Bird's-eye view, 2nd ed."),
            "the|bird|s|eye|view|2nd|ed"
        );
        assert_eq!(
            words("ＤＥＢＩＡＮ１２ ﬁsh Vo\u{308}GEL Straße"),
            "debian12|fish|vögel|strasse"
        );
        assert_eq!(
            words("Paket\u{AD}verwaltung\u{A0}CO₂ note¹"),
            "paketverwaltung|co2|note"
        );
        assert_eq!(
            words("БИБЛИОТЕКА ΛΌΓΟΣ λόγος நூலகம்"),
            "библиотека|λόγοσ|λόγοσ|நூலகம்"
        );
    }

    #[test]
    fn segments_both_chinese_scripts_alike() {
        assert_eq!(words("图书馆的古籍apt图书。"), "图书馆|的|古籍|apt|图书");
        assert_eq!(words("圖書館的古籍apt圖書。"), "图书馆|的|古籍|apt|图书");
        assert_eq!(words("⼤"), "大");
    }

    #[test]
    fn a_wrapped_line_does_not_split_a_chinese_word() {
        assert_eq!(words("图书\r\n   馆 古 籍\nbird"), "图书馆|古|籍|bird");
    }

    #[test]
    fn endless_words_and_runs_are_bounded() {
        assert_eq!(words(&"a".repeat(5000)).len(), MAX_WORD_BYTES);
        assert_eq!(fold_words(&"鸟".repeat(5000), |_| None).len(), 5000);
    }

    #[derive(Debug, Default, PartialEq)]
    struct Events(Vec<(String, u64)>);

    impl Words for Events {
        fn word(&mut self, word: Word<'_>) {
            self.0.push((word.text().to_owned(), word.hash()));
        }
        fn pause(&mut self) {
            self.0.push((String::new(), 0));
        }
        fn han_run(&mut self, run: &str) {
            self.0.push((run.to_owned(), 1));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// Single characters never take the fast path, so this also checks one path by the other.
        #[test]
        fn pieces_make_no_difference(text in "([a-zA-Z0-9]{1,20}|[A-z]{60,70}|([a-z] ){60}|[\\x00-\\x7F]| |[图書ä\u{308}ß\n]|\\PC){0,40}") {
            let (mut whole, mut pieces) = (Events::default(), Events::default());
            let mut tokenizer = Tokenizer::default();
            tokenizer.feed(&text, &mut whole);
            tokenizer.flush(&mut whole);
            for letter in text.chars() {
                tokenizer.feed(letter.encode_utf8(&mut [0; 4]), &mut pieces);
            }
            tokenizer.flush(&mut pieces);
            prop_assert_eq!(whole, pieces);
        }
    }
}
