//! Follows the language of a text by its stop words. Half-translated pages are common, so the
//! guess may change from one paragraph to the next.

use super::language::stop_word_languages;
use super::{Language, Word};

/// By how many stop words another language must lead to replace a mere assumption.
const LEAD_OVER_ASSUMED: u32 = 2;
/// By how many it must lead once a language is declared or borne out. Foreign names and titles
/// bring a few.
const LEAD_OVER_KNOWN: u32 = 4;

/// What one word says of the language assumed for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Nothing.
    Silent,
    /// It is one of that language's stop words.
    Confirms,
    /// It is a stop word only in other languages.
    Doubts,
}

impl Hint {
    /// The hint that `word` gives in a text taken to be in `language`. It may be cached.
    pub fn of(word: Word<'_>, language: Language) -> Hint {
        // Lone letters are stop words in many languages, and initials or symbols in all.
        if stop_word_languages(word) == 0 || word.text().len() == 1 {
            Hint::Silent
        } else if language.is_stop_word(word) {
            Hint::Confirms
        } else {
            Hint::Doubts
        }
    }
}

/// The language of the latest words of a text.
#[derive(Clone)]
pub struct LanguageGuess {
    language: Language,
    /// The declared or first assumed language, to which the text returns easily.
    home: Language,
    is_known: bool,
    /// By how many stop words each language leads the current one, before `confirmations`.
    leads: [u32; Language::COUNT],
    confirmations: u32,
    last_doubt: u64,
}

impl LanguageGuess {
    /// Starts a text that is assumed to be in `language`.
    pub fn new(language: Language) -> Self {
        Self {
            language,
            home: language,
            is_known: false,
            leads: [0; Language::COUNT],
            confirmations: 0,
            last_doubt: 0,
        }
    }

    /// The text declares its language with this tag.
    pub fn declare(&mut self, tag: &str) {
        if let Some(language) = Language::from_tag(tag) {
            *self = Self::known(language);
        }
    }

    /// Starts a text that is known to be in `language`.
    pub fn known(language: Language) -> Self {
        Self {
            is_known: true,
            ..Self::new(language)
        }
    }

    /// The language in which to read the next word.
    #[inline]
    pub fn language(&self) -> Language {
        self.language
    }

    /// Takes into account so many words with [`Hint::Confirms`].
    pub fn confirm(&mut self, words: u32) {
        self.confirmations = self.confirmations.wrapping_add(words);
    }

    /// Takes a word into account, with its hint about [`language`](Self::language).
    pub fn observe(&mut self, word: Word<'_>, hint: Hint) {
        self.confirm(u32::from(hint == Hint::Confirms));
        if hint == Hint::Doubts {
            self.doubt(word);
        }
    }

    fn doubt(&mut self, word: Word<'_>) {
        // One word over and over is the subject, as in a list of wars.
        if std::mem::replace(&mut self.last_doubt, word.hash()) == word.hash() {
            return;
        }
        let confirmations = std::mem::take(&mut self.confirmations);
        self.is_known |= confirmations >= LEAD_OVER_ASSUMED;
        let voters = stop_word_languages(word);
        for (code, lead) in self.leads.iter_mut().enumerate() {
            *lead = lead.saturating_sub(confirmations) + (voters >> code & 1);
        }
        let has_won = |language: &Language| {
            let is_easy = !self.is_known || *language == self.home;
            self.leads[usize::from(language.code())]
                >= if is_easy {
                    LEAD_OVER_ASSUMED
                } else {
                    LEAD_OVER_KNOWN
                }
        };
        if let Some(winner) = Language::all().find(has_won) {
            self.language = winner;
            self.leads.fill(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::fold_words;

    const GERMAN: &str = "Die Pakete werden mit einem Werkzeug verwaltet, das sie auch prüft. ";

    fn guess(declared: &str, text: &str) -> &'static str {
        let mut guess = LanguageGuess::new(Language::ENGLISH);
        guess.declare(declared);
        for word in fold_words(text, |_| None)
            .iter()
            .map(|word| Word::new(word))
        {
            guess.observe(word, Hint::of(word, guess.language()));
        }
        guess.language().tag()
    }

    #[test]
    fn stop_words_reveal_the_language() {
        assert_eq!(guess("", GERMAN), "de");
        assert_eq!(guess("", "Les oiseaux sont dans le jardin avec nous"), "fr");
        assert_eq!(guess("", "The war in Los Angeles was over"), "en");
        assert_eq!(guess("", "War, war, war, war, war"), "en");
    }

    #[test]
    fn a_declaration_outlasts_a_name_but_not_a_paragraph() {
        assert_eq!(guess("en", "Der Spiegel und die Zeit"), "en");
        assert_eq!(guess("en", GERMAN), "de");
    }

    #[test]
    fn a_half_translated_text_is_followed_both_ways() {
        let english = "The packages are kept by a tool, which checks them too. ";
        assert_eq!(guess("de", &(GERMAN.repeat(50) + english)), "en");
        assert_eq!(guess("de", &(english.repeat(50) + GERMAN)), "de");
    }
}
