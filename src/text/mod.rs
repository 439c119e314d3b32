//! Words, stems and fingerprints.
//!
//! A [`Tokenizer`] cuts text into folded [`Word`]s, the same way for every command. A [`Language`]
//! stems them and knows its stop words, and a [`LanguageGuess`] finds that language as the words
//! go by. A [`WordCache`] spares frequent words those costs. A [`Sketcher`] sums up a text in a
//! [`Sketch`], by which near copies are recognised.

mod cache;
mod fold;
mod guess;
mod language;
mod passage;
mod sketch;
mod tokenizer;
mod word;

pub use cache::WordCache;
pub use fold::{is_han, is_word_letter, without_accents};
pub use guess::{Hint, LanguageGuess};
pub use language::Language;
pub use passage::{MAX_PASSAGE_WORDS, Passage};
pub use sketch::{Sketch, Sketcher};
pub use tokenizer::{Tokenizer, Words, fold_words};
pub use word::{MAX_WORD_BYTES, Word, mix};
