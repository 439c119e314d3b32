//! Text to the tokens of the index, the same way for pages, queries and extracts.
//!
//! A word becomes its stem, marked with its language so that the German stem of "corner" does not
//! find English corn. Chinese has no spaces, so each character starts a token of two, and any
//! word is a phrase of those.

use std::ops::Range;

use foldhash::HashMap;

use crate::text::{
    Hint, Language, LanguageGuess, Tokenizer, Word, Words, fold_words, is_han, is_word_letter, mix,
    without_accents,
};

/// The stems that are remembered before all are forgotten: about 10 MB.
const MAX_CACHED_STEMS: usize = 110_000;

/// The folded words of a text. A run of Chinese characters is one word.
pub fn words(text: &str) -> Vec<String> {
    fold_words(text, |run| Some(run.len()))
}

/// A word without the accents that people leave out. In other scripts the marks are letters.
pub fn unaccented(word: &str) -> String {
    match word.starts_with(|first| first < '\u{400}') {
        true => Some(without_accents(word))
            .filter(|bare| !bare.is_empty())
            .unwrap_or(word.into())
            .into(),
        false => word.to_owned(),
    }
}

/// The German word that this one stands for, if it was typed with "ae", "oe" and "ue".
pub fn with_umlauts(word: &str) -> String {
    // Short words such as "does" and "blue" would find the wrong ones.
    const LEAST_BYTES: usize = 5;
    let (mut spelt, mut before) = (String::new(), [' '; 2]);
    for letter in word.chars() {
        let umlaut = match (before, letter) {
            ([_, 'a'], 'e') => Some('ä'),
            ([_, 'o'], 'e') => Some('ö'),
            ([first, 'u'], 'e') if !"aeq".contains(first) => Some('ü'),
            _ => None,
        };
        let umlaut = umlaut.filter(|_| word.len() >= LEAST_BYTES);
        if umlaut.is_some() {
            spelt.pop();
        }
        spelt.push(umlaut.unwrap_or(letter));
        before = [before[1], letter];
    }
    spelt
}

/// The token of a word that is not Chinese.
pub fn token(word: &str, language: Language) -> String {
    let stem = language.stem(word);
    let stem = unaccented(if stem.is_empty() { word } else { &stem });
    match language.for_word(word) {
        Language::ENGLISH | Language::OTHER => stem,
        _ if word.parse::<u64>().is_ok() => stem,
        language => format!("{stem}_{}", language.tag()),
    }
}

/// One token for each character of a run: itself and the next.
pub fn han_tokens(run: &str) -> impl Iterator<Item = &str> {
    let ends = run
        .char_indices()
        .map(|(at, _)| at)
        .skip(2)
        .chain([run.len(); 2]);
    run.char_indices()
        .zip(ends)
        .map(|((start, _), end)| &run[start..end])
}

/// Reads one page after another, a paragraph at a time.
pub struct Analyzer {
    stems: HashMap<u64, Box<str>>,
    guess: LanguageGuess,
    /// The page's words so far, by language.
    counts: [u32; Language::COUNT],
    /// Words whose token differs from them, each with that token. A word may come again.
    pub forms: Vec<(String, String)>,
}

struct EachWord<F>(F);

impl<F: FnMut(Word<'_>)> Words for EachWord<F> {
    fn word(&mut self, word: Word<'_>) {
        (self.0)(word);
    }

    fn han_word_bytes(&self, run: &str) -> Option<usize> {
        Some(run.len())
    }
}

fn each_word(text: &str, each: impl FnMut(Word<'_>)) {
    let (mut tokenizer, mut each) = (Tokenizer::default(), EachWord(each));
    tokenizer.feed(text, &mut each);
    tokenizer.flush(&mut each);
}

impl Default for Analyzer {
    fn default() -> Self {
        Self {
            stems: HashMap::default(),
            guess: LanguageGuess::new(Language::default()),
            counts: [0; Language::COUNT],
            forms: Vec::new(),
        }
    }
}

impl Analyzer {
    /// Starts on a page that declares this language tag, which may be empty.
    pub fn start(&mut self, tag: &str) {
        self.guess = LanguageGuess::new(Language::default());
        self.guess.declare(tag);
        self.counts.fill(0);
    }

    /// The language of most of the page so far.
    pub fn main_language(&self) -> Language {
        Language::of_most(&self.counts)
    }

    /// The language in which to read the next paragraph. It has only one, so that each phrase in
    /// it can be found by stemming a query in that one.
    pub fn language_of(&mut self, paragraph: &str) -> Language {
        let mut counts = [0_u32; Language::COUNT];
        each_word(paragraph, |word| {
            self.guess
                .observe(word, Hint::of(word, self.guess.language()));
            counts[usize::from(self.guess.language().code())] += 1;
        });
        let count = |language: &Language| counts[usize::from(language.code())];
        let most = Language::all()
            .filter(|language| count(language) > 0)
            .max_by_key(count);
        most.unwrap_or(self.guess.language())
    }

    /// Calls `each` with a paragraph's tokens.
    pub fn tokens(&mut self, paragraph: &str, language: Language, mut each: impl FnMut(&str)) {
        each_word(paragraph, |word| {
            if self.stems.len() >= MAX_CACHED_STEMS {
                self.stems.clear();
            }
            let key = mix(word.hash(), language.code().into());
            if let Some(token) = self.stems.get(&key) {
                self.counts[usize::from(language.for_word(token).code())] += 1;
                return each(token);
            }
            let text = word.text();
            if text.starts_with(is_han) {
                self.counts[usize::from(Language::CHINESE.code())] += text.len() as u32 / 6;
                return han_tokens(text).for_each(&mut each);
            }
            let (form, token) = (unaccented(text), token(text, language));
            self.counts[usize::from(language.for_word(&token).code())] += 1;
            each(&token);
            self.stems.insert(key, token.as_str().into());
            if !token.starts_with(&form) {
                self.forms.push((form, token));
            }
        });
    }
}

/// Where each of a paragraph's tokens stands. That of a Chinese one is its first character.
pub fn spans(paragraph: &str) -> Vec<Range<usize>> {
    let (mut spans, mut letters) = (Vec::new(), Vec::<Range<usize>>::new());
    let mut tokenizer = Tokenizer::default();
    for (at, letter) in paragraph.char_indices().chain([(paragraph.len(), '.')]) {
        let mut place = EachWord(|word: Word<'_>| match &letters[..] {
            _ if word.text().starts_with(is_han) => spans.append(&mut letters),
            [first, .., last] | [first @ last] => {
                spans.push(first.start..last.end);
                letters.clear();
            }
            [] => {}
        });
        tokenizer.feed(letter.encode_utf8(&mut [0; 4]), &mut place);
        if is_word_letter(letter) {
            letters.push(at..at + letter.len_utf8());
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tokens(text: &str, language: Language) -> Vec<String> {
        let mut tokens = Vec::new();
        Analyzer::default().tokens(text, language, |token| tokens.push(token.to_owned()));
        tokens
    }

    #[test]
    fn words_become_stems_and_chinese_becomes_pairs() {
        assert_eq!(tokens("Nesting Terns", Language::ENGLISH), ["nest", "tern"]);
        assert_eq!(tokens("12 Vogels", Language::GERMAN), ["12", "vogel_de"]);
        assert_eq!(
            tokens("圖書館packages", Language::CHINESE),
            ["图书", "书馆", "馆", "packag"]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_token_has_a_span(text in "([a-z]{1,9}|[ ,'图書⼤ä\u{308}\u{AD}]|\\PC){0,40}") {
            prop_assert_eq!(spans(&text).len(), tokens(&text, Language::GERMAN).len());
        }
    }
}
