//! Finds an ontology's concepts in a stream of text.

use super::compiled::{Index, MAX_PHRASE_WORDS, PhraseHash};
use super::general::han_word_bytes;
use super::sense::{Labelled, Sense};
use super::{Compiled, ConceptId};
use crate::text::{
    Hint, Language, LanguageGuess, MAX_PASSAGE_WORDS, Passage, Tokenizer, Word, WordCache, Words,
};

/// At 8 bytes each.
const CACHED_WORDS: usize = 48 * 1024;
/// At 12 bytes each.
const CACHED_LABEL_WORDS: usize = 4 * 1024;

/// Receives what a [`Matcher`] finds.
pub trait Mentions {
    /// The next words, each with its sense.
    fn words(&mut self, passage: Passage<'_>, senses: &[Sense]);

    /// A label of this concept ends with the word so far ahead, where the next to come is 1.
    /// Chinese labels come before the words of their run, with 0. Labels may overlap.
    fn concept(&mut self, concept: ConceptId, ahead: usize);

    /// Whether the next words are to be looked up, and not just [passed over](Self::passed_over).
    fn is_heeding(&self) -> bool {
        true
    }

    /// The next words, which were not looked up.
    fn passed_over(&mut self, _passage: Passage<'_>) {}
}

/// Matches text against one ontology, in fixed memory.
pub struct Matcher {
    senses: WordCache<Sense>,
    labelled: WordCache<Labelled>,
    /// The sense of each word of the latest passage, and the language in which it was read.
    passage: ([Sense; MAX_PASSAGE_WORDS], [Language; MAX_PASSAGE_WORDS]),
}

impl Default for Matcher {
    fn default() -> Self {
        Self {
            senses: WordCache::new(CACHED_WORDS),
            labelled: WordCache::new(CACHED_LABEL_WORDS),
            passage: ([Sense::default(); _], [Language::default(); _]),
        }
    }
}

impl Matcher {
    /// Starts on a text. `topic` must be the same each time, since words are remembered.
    pub fn read<'a>(&'a mut self, topic: Option<&'a Compiled>) -> Reading<'a> {
        let language = topic.map(Compiled::language).unwrap_or_default();
        self.start(topic, LanguageGuess::new(language))
    }

    /// Starts on a text whose language is known.
    pub fn read_in<'a>(
        &'a mut self,
        topic: Option<&'a Compiled>,
        language: Language,
    ) -> Reading<'a> {
        self.start(topic, LanguageGuess::known(language))
    }

    fn start<'a>(&'a mut self, topic: Option<&'a Compiled>, guess: LanguageGuess) -> Reading<'a> {
        Reading {
            tokenizer: Tokenizer::default(),
            state: State {
                matcher: self,
                index: topic.and_then(Compiled::index),
                guess,
                recent: [0; MAX_PHRASE_WORDS],
                run: 0,
            },
        }
    }
}

/// One text on its way through a [`Matcher`].
pub struct Reading<'a> {
    tokenizer: Tokenizer,
    state: State<'a>,
}

impl<'a> Reading<'a> {
    /// Ends the reading, so that another can start.
    pub fn into_matcher(self) -> &'a mut Matcher {
        self.state.matcher
    }

    /// The text declares its language with this tag.
    pub fn declare_language(&mut self, tag: &str) {
        self.state.guess.declare(tag);
    }

    /// The language of the latest words.
    pub fn language(&self) -> Language {
        self.state.guess.language()
    }

    /// Reads on. The text may stop in the middle of a word.
    pub fn feed(&mut self, text: &str, mentions: &mut impl Mentions) {
        self.tokenizer.feed(
            text,
            &mut Step {
                state: &mut self.state,
                mentions,
            },
        );
    }

    /// Reads a whole text. That is quicker than to feed it and then end it.
    pub fn read_all(mut self, text: &str, mentions: &mut impl Mentions) {
        let state = &mut self.state;
        self.tokenizer
            .feed_last(text, &mut Step { state, mentions });
    }

    /// Ends the word in progress. A label of several words may go on.
    pub fn end_word(&mut self, mentions: &mut impl Mentions) {
        self.tokenizer.flush(&mut Step {
            state: &mut self.state,
            mentions,
        });
    }

    /// Ends the word in progress, and any label.
    pub fn end_block(&mut self, mentions: &mut impl Mentions) {
        self.end_word(mentions);
        self.state.run = 0;
    }
}

struct State<'a> {
    matcher: &'a mut Matcher,
    index: Option<Index<'a>>,
    guess: LanguageGuess,
    /// A ring of the last words' keys.
    recent: [u32; MAX_PHRASE_WORDS],
    /// How many words in a row occur in labels of several words.
    run: usize,
}

struct Step<'s, 'a, M> {
    state: &'s mut State<'a>,
    mentions: &'s mut M,
}

impl<M: Mentions> Step<'_, '_, M> {
    /// This runs for every word of every page, so it has no branch that is often taken.
    fn find_senses(&mut self, passage: Passage<'_>) {
        let State {
            matcher,
            index,
            guess,
            ..
        } = &mut *self.state;
        let (mut language, mut confirmations) = (guess.language(), 0);
        let keys = passage.hashes().map(|hash| cache_key(hash, language));
        matcher.senses.prefetch(keys);
        let (senses, languages) = &mut matcher.passage;
        for (at, (hash, place)) in passage
            .hashes()
            .zip(senses.iter_mut().zip(languages))
            .enumerate()
        {
            let key = cache_key(hash, language);
            let work_out = |word: Word<'_>| {
                let labelled = Labelled::work_out(word, language, index.as_ref());
                if labelled.is_in_any() {
                    matcher.labelled.get(key, || labelled);
                }
                Sense::work_out(word, language, labelled)
            };
            let sense = matcher.senses.get(key, || passage.with_word(at, work_out));
            (*place.0, *place.1) = (sense, language);
            confirmations += u32::from(sense.confirms_language());
            if sense.doubts_language() {
                guess.confirm(std::mem::take(&mut confirmations));
                passage.with_word(at, |word| guess.observe(word, Hint::Doubts));
                language = guess.language();
            }
        }
        guess.confirm(confirmations);
    }

    fn report_labels(&mut self, passage: Passage<'_>) {
        let senses = self.state.matcher.passage.0[..passage.count()].iter();
        let mut in_labels =
            senses.rfold(0, |bits, sense| bits << 1 | u64::from(sense.is_in_label()));
        let mut next = 0;
        while in_labels != 0 {
            let (at, state) = (in_labels.trailing_zeros() as usize, &mut *self.state);
            in_labels &= in_labels - 1;
            let language = state.matcher.passage.1[at];
            let work_out =
                |word: Word<'_>| Labelled::work_out(word, language, state.index.as_ref());
            let key = cache_key(passage.hash(at), language);
            let cache = &mut state.matcher.labelled;
            let word = cache.get(key, || passage.with_word(at, work_out));
            let before = if at == next { state.run } else { 0 };
            next = at + 1;
            if let Some(concept) = word.concept() {
                self.mentions.concept(concept, next);
            }
            state.recent[before % MAX_PHRASE_WORDS] = word.stem_key;
            state.run = if word.is_in_phrase() { before + 1 } else { 0 };
            if word.ends_phrase() & (state.run > 1) {
                self.report_phrases(next);
            }
        }
        if next < passage.count() {
            self.state.run = 0;
        }
    }

    fn report_phrases(&mut self, ahead: usize) {
        let State {
            index: Some(index),
            recent,
            run,
            ..
        } = &*self.state
        else {
            return;
        };
        let mut hash = PhraseHash::default();
        for words in 1..=MAX_PHRASE_WORDS.min(*run) {
            hash = hash.preceded_by(recent[(run - words) % MAX_PHRASE_WORDS]);
            if words > 1
                && let Some(concept) = index.phrase(hash)
            {
                self.mentions.concept(concept, ahead);
            }
        }
    }
}

#[inline]
fn cache_key(hash: u64, language: Language) -> u64 {
    hash ^ (u64::from(language.code()) * 0x0731_9A4B_6C8D_E5F2)
}

impl<M: Mentions> Words for Step<'_, '_, M> {
    fn word(&mut self, word: Word<'_>) {
        Passage::with_one(word, |passage| self.passage(passage));
    }

    fn passage(&mut self, passage: Passage<'_>) {
        if !self.mentions.is_heeding() {
            self.state.run = 0;
            return self.mentions.passed_over(passage);
        }
        self.find_senses(passage);
        self.report_labels(passage);
        let senses = &self.state.matcher.passage.0[..passage.count()];
        self.mentions.words(passage, senses);
    }

    fn han_run(&mut self, run: &str) {
        if let Some(index) = &self.state.index
            && self.mentions.is_heeding()
        {
            index.han_labels(run, |concept| self.mentions.concept(concept, 0));
        }
    }

    fn han_word_bytes(&self, run: &str) -> Option<usize> {
        han_word_bytes(run)
    }
}
