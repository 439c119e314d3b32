//! Finds the words of a text that say something, and their stems.

use super::Stem;
use crate::lexicon;
use crate::ontology::{Rarity, look_up};
use crate::text::{Hint, Language, LanguageGuess, Tokenizer, Word, WordCache, Words, mix};

const CACHED_WORDS: usize = 64 * 1024;
/// That of a word which is used once in a thousand. Commoner ones say nothing of a subject.
const LEAST_RARITY: f32 = 0.29;

/// What is known of a word.
#[derive(Clone, Copy, Default)]
pub struct Term {
    pub stem: Stem,
    pub listed: Option<lexicon::Word>,
    pub rarity: Rarity,
    hint: Option<Hint>,
}

/// One step through a text.
pub enum Token<'a> {
    /// A word that says something.
    Content(Word<'a>, Term),
    /// Any other word, or punctuation.
    Gap,
}

/// Reads one page after another.
pub struct Reader {
    terms: WordCache<Term>,
    guess: LanguageGuess,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            terms: WordCache::new(CACHED_WORDS),
            guess: LanguageGuess::new(Language::ENGLISH),
        }
    }
}

impl Reader {
    /// Starts a page that declares this language tag, which may be empty.
    pub fn start(&mut self, language: &str) {
        self.guess = LanguageGuess::new(Language::ENGLISH);
        self.guess.declare(language);
    }

    /// Reads a part of the page.
    pub fn read(&mut self, text: &str, each: impl FnMut(Token)) {
        let (mut tokenizer, mut reading) = (Tokenizer::default(), Reading(self, each));
        for paragraph in text.lines() {
            tokenizer.feed(paragraph, &mut reading);
            tokenizer.flush(&mut reading);
            reading.pause();
        }
    }
}

struct Reading<'a, F>(&'a mut Reader, F);

impl<F: FnMut(Token)> Words for Reading<'_, F> {
    #[inline]
    fn word(&mut self, word: Word<'_>) {
        let Self(Reader { terms, guess }, each) = self;
        let language = guess.language();
        let term = terms.get(mix(word.hash(), language.code().into()), || {
            let (rarity, listed) = look_up(word, language);
            Term {
                stem: Word::new(&language.stem(word.text())).hash() as Stem,
                listed,
                rarity,
                hint: Some(Hint::of(word, language)),
            }
        });
        guess.observe(word, term.hint.unwrap_or(Hint::Silent));
        each(match term.rarity.value() >= LEAST_RARITY {
            true => Token::Content(word, term),
            false => Token::Gap,
        });
    }

    fn pause(&mut self) {
        (self.1)(Token::Gap);
    }

    fn han_word_bytes(&self, run: &str) -> Option<usize> {
        lexicon::longest_han(run).map(|(bytes, _)| bytes)
    }
}
