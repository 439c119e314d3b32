//! Reduces one example, of any length, to its most telling words and phrases.

use foldhash::HashMap;

use super::TopicBuilder;
use crate::lexicon::Vector;
use crate::ontology::general::{han_word_bytes, look_up};
use crate::ontology::weights::LEAST_PAGE_WORDS;
use crate::ontology::{Gist, Rarity, ZoneWeights, emphasis};
use crate::page::{Link, Sink, Zone};
use crate::text::{Hint, Language, LanguageGuess, Tokenizer, Word, Words, is_han, mix};

/// When an example has this many candidate terms, the weaker half is forgotten.
const MAX_CANDIDATES: usize = 6000;
const MAX_TERM_BYTES: usize = 48;
const MAX_PHRASE_WORDS: usize = 3;
/// A change of language within this many content words applies to those before it too.
const OPENING_WORDS: u32 = 60;
/// An example's size is measured in passages of this many content words.
const PASSAGE_WORDS: u32 = 30;

/// A word or phrase of one example.
pub(super) struct Term {
    pub key: u64,
    /// Its plainest form so far.
    pub text: Box<str>,
    /// The language of that form.
    pub language: Language,
    /// Mentions, weighted as in scoring.
    pub mentions: f32,
    pub count: u16,
    pub rarity: Rarity,
    pub is_phrase: bool,
}

impl Term {
    /// Orders the forms of a term: the most usual first, and then the shortest.
    pub fn plainness(&self) -> (Rarity, usize) {
        (self.rarity, self.text.len())
    }

    /// What keeping it is worth. Most phrases are chance neighbours until they recur.
    fn worth(&self) -> f32 {
        let doubt = if self.is_phrase && self.count == 1 {
            0.2
        } else {
            1.0
        };
        self.mentions.sqrt() * self.rarity.value() * doubt
    }
}

pub(super) struct Example {
    pub relevant: bool,
    pub language: Language,
    /// Sorted by key.
    pub terms: Vec<Term>,
    /// The length of its vector as a page.
    pub length: f32,
    pub gist: Vector,
    /// Its size, up to 64.
    pub passages: u32,
}

impl Example {
    pub fn trim(&mut self, terms: usize) {
        keep_best(&mut self.terms, terms);
        self.terms.shrink_to_fit();
        self.terms.sort_unstable_by_key(|term| term.key);
    }

    pub fn term(&self, key: u64) -> Option<&Term> {
        let place = self
            .terms
            .binary_search_by_key(&key, |term| term.key)
            .ok()?;
        Some(&self.terms[place])
    }
}

fn keep_best(terms: &mut Vec<Term>, count: usize) {
    if terms.len() > count {
        terms.select_nth_unstable_by(count, |a, b| {
            b.worth().total_cmp(&a.worth()).then(a.key.cmp(&b.key))
        });
        terms.truncate(count);
    }
}

/// Identifies a term by the hashes of its stems.
pub(super) fn term_key(stems: impl Iterator<Item = u64>) -> u64 {
    stems.fold(0, mix)
}

pub(super) struct ExampleReader<'a> {
    builder: &'a mut TopicBuilder,
    relevant: bool,
    tokenizer: Tokenizer,
    counter: Counter,
}

impl<'a> ExampleReader<'a> {
    pub fn new(builder: &'a mut TopicBuilder, relevant: bool) -> Self {
        let counter = Counter {
            guess: LanguageGuess::new(builder.main_language().unwrap_or_default()),
            zone: Zone::Body,
            recent: heapless::Deque::new(),
            terms: Vec::with_capacity(MAX_CANDIDATES),
            places: HashMap::default(),
            words: 0,
            weight: 0.0,
            content_words: 0,
            by_language: [0; Language::COUNT],
            squares: 0.0,
            gist: Gist::default(),
        };
        Self {
            builder,
            relevant,
            tokenizer: Tokenizer::default(),
            counter,
        }
    }
}

impl Sink for ExampleReader<'_> {
    fn language(&mut self, tag: &str) {
        self.counter.guess.declare(tag);
    }

    fn text(&mut self, text: &str, zone: Zone) {
        if zone != self.counter.zone {
            self.block_end();
            self.counter.zone = zone;
        }
        if zone != Zone::Navigation {
            self.tokenizer.feed(text, &mut self.counter);
        }
    }

    fn block_end(&mut self) {
        self.tokenizer.flush(&mut self.counter);
        self.counter.pause();
    }

    fn link_start(&mut self, _link: Link<'_>) {
        self.tokenizer.flush(&mut self.counter);
    }

    fn link_end(&mut self) {
        self.tokenizer.flush(&mut self.counter);
    }
}

impl Drop for ExampleReader<'_> {
    fn drop(&mut self) {
        self.block_end();
        let counter = &mut self.counter;
        let language = Language::of_most(&counter.by_language);
        // Some words were read before a change of language showed.
        counter.terms.retain(|term| {
            let mut words = term.text.split(' ');
            let ends = [words.next(), words.next_back()];
            !ends
                .into_iter()
                .flatten()
                .any(|word| language.is_stop_word(Word::new(word)))
        });
        if !counter.terms.is_empty() {
            self.builder.keep(Example {
                relevant: self.relevant,
                language,
                terms: std::mem::take(&mut counter.terms),
                length: counter.squares.max(LEAST_PAGE_WORDS).sqrt(),
                gist: std::mem::take(&mut counter.gist).vector(),
                passages: counter.content_words.div_ceil(PASSAGE_WORDS).min(u64::BITS),
            });
        }
    }
}

struct Recent {
    text: heapless::String<MAX_TERM_BYTES>,
    stem: u64,
    rarity: Rarity,
}

struct Counter {
    guess: LanguageGuess,
    zone: Zone,
    /// The last words since any punctuation.
    recent: heapless::Deque<Recent, MAX_PHRASE_WORDS>,
    terms: Vec<Term>,
    /// From a term's key to its position in `terms`.
    places: HashMap<u64, u16>,
    words: u32,
    /// For how many mentions the latest word counts.
    weight: f32,
    content_words: u32,
    by_language: [u32; Language::COUNT],
    squares: f32,
    gist: Gist,
}

impl Counter {
    /// The title and first words were read in the wrong language, and they matter most.
    fn reread_opening(&mut self) {
        let language = self.guess.language();
        self.recent.clear();
        for term in self
            .terms
            .iter_mut()
            .filter(|term| !term.text.starts_with(is_han))
        {
            let words = || term.text.split(' ');
            term.key = term_key(words().map(|word| Word::new(&language.stem(word)).hash()));
            let rarities = words().map(|word| look_up(Word::new(word), language).0);
            term.rarity = rarities.fold(Rarity::SLIGHT, Rarity::max);
            term.language = language.for_word(&term.text);
        }
        self.terms.sort_by_key(|term| term.key);
        self.terms.dedup_by(|other, term| {
            let is_same = other.key == term.key;
            if is_same {
                term.mentions += other.mentions;
                term.count += other.count;
            }
            is_same
        });
        self.index_terms();
    }

    fn index_terms(&mut self) {
        self.places.clear();
        self.places
            .extend(self.terms.iter().map(|term| term.key).zip(0..));
    }

    /// Counts the last `length` words as one term, if they could be one: "bird of prey", but not
    /// "of prey", and not a lone Chinese character, which occurs in too many other words.
    fn count_last(&mut self, length: usize) {
        let words = || self.recent.iter().skip(self.recent.len() - length);
        let is_chinese = |word: &Recent| word.text.starts_with(is_han);
        let chinese = words().all(is_chinese);
        let mut text = heapless::String::<MAX_TERM_BYTES>::new();
        for (position, word) in words().enumerate() {
            let may_be_empty = position > 0 && !chinese;
            let gap = if may_be_empty { " " } else { "" };
            if (word.rarity == Rarity::NONE && !may_be_empty)
                || is_chinese(word) != chinese
                || text
                    .push_str(gap)
                    .and_then(|()| text.push_str(&word.text))
                    .is_err()
            {
                return;
            }
        }
        if text.chars().nth(1).is_some() {
            let key = term_key(words().map(|word| word.stem));
            let rarity = words()
                .map(|word| word.rarity)
                .fold(Rarity::SLIGHT, Rarity::max);
            self.count(key, &text, rarity, length > 1);
        }
    }

    fn count(&mut self, key: u64, text: &str, rarity: Rarity, is_phrase: bool) {
        if self.terms.len() == MAX_CANDIDATES {
            keep_best(&mut self.terms, MAX_CANDIDATES / 2);
            self.index_terms();
        }
        let language = self.guess.language().for_word(text);
        let place = *self.places.entry(key).or_insert_with(|| {
            self.terms.push(Term {
                key,
                text: text.into(),
                language,
                mentions: 0.0,
                count: 0,
                rarity,
                is_phrase,
            });
            self.terms.len() as u16 - 1
        });
        let term = &mut self.terms[usize::from(place)];
        if (rarity, text.len()) < term.plainness() {
            (term.text, term.language, term.rarity) = (text.into(), language, rarity);
        }
        term.mentions += self.weight;
        term.count = term.count.saturating_add(1);
    }
}

impl Words for Counter {
    fn word(&mut self, word: Word<'_>) {
        let language = self.guess.language();
        self.guess.observe(word, Hint::of(word, language));
        if self.guess.language() != language && self.content_words < OPENING_WORDS {
            self.reread_opening();
        }
        let language = self.guess.language();
        let (rarity, listed) = look_up(word, language);
        self.gist
            .add(listed, rarity, ZoneWeights::DEFAULT.of(self.zone));
        self.weight = ZoneWeights::DEFAULT.of(self.zone) * emphasis(self.words);
        self.words = self.words.saturating_add(1);
        self.squares += self.weight * rarity.value().powi(2);
        let Ok(text) = heapless::String::try_from(word.text()) else {
            return self.pause();
        };
        if self.recent.is_full() {
            self.recent.pop_front();
        }
        let stem = Word::new(&language.stem(&text)).hash();
        let _has_room = self.recent.push_back(Recent { text, stem, rarity });
        if rarity != Rarity::NONE {
            (1..=self.recent.len()).for_each(|length| self.count_last(length));
            let in_language =
                &mut self.by_language[usize::from(language.for_word(word.text()).code())];
            *in_language = in_language.saturating_add(1);
            self.content_words = self.content_words.saturating_add(1);
        }
    }

    fn pause(&mut self) {
        self.recent.clear();
    }

    fn han_word_bytes(&self, run: &str) -> Option<usize> {
        han_word_bytes(run)
    }
}
