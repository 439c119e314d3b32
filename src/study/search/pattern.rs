//! What is looked for in the index: runs of tokens, and the groups of them that mean one thing.

use super::analysis::{han_tokens, token, words};
use super::query::Column;
use crate::text::{Language, is_han};

/// Tokens in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// `None`: in any column.
    pub column: Option<Column>,
    pub tokens: Vec<String>,
    /// Whether the last token may go on.
    pub is_prefix: bool,
}

impl Pattern {
    /// The pattern of some folded words, in a paragraph in `language`.
    pub fn new(words: &[String], language: Language, column: Option<Column>) -> Self {
        let mut tokens = Vec::new();
        for word in words {
            match word.starts_with(is_han) {
                true => tokens.extend(han_tokens(word).map(str::to_owned)),
                false => tokens.push(token(word, language)),
            }
        }
        // On the page, a last Chinese character is paired with whatever follows it there.
        let last_run = words.last().filter(|word| word.starts_with(is_han));
        let is_prefix = last_run.is_some_and(|run| run.chars().count() == 1);
        if last_run.is_some() && !is_prefix {
            tokens.pop();
        }
        Self {
            column,
            tokens,
            is_prefix,
        }
    }

    /// The pattern in FTS5's query syntax, in which all text is quoted.
    pub fn expression(&self) -> String {
        let column = match self.column {
            None => "",
            Some(Column::Title) => "title : ",
            Some(Column::Headings) => "headings : ",
            Some(Column::Description) => "description : ",
            Some(Column::Text) => "text : ",
        };
        let star = if self.is_prefix { " *" } else { "" };
        format!(
            "{column}\"{}\"{star}",
            self.tokens.join(" ").replace('"', " ")
        )
    }

    /// Whether `token` can stand at this place in the pattern.
    pub fn accepts(&self, place: usize, token: &str) -> bool {
        match self.is_prefix && place + 1 == self.tokens.len() {
            true => token.starts_with(&self.tokens[place]),
            false => token == self.tokens[place],
        }
    }
}

/// One thing that a page can mention, in several ways. It is as rare as all of them together,
/// so that an unusual synonym does not outrank the word that was typed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Term {
    /// Each way, with what a mention counts for.
    pub patterns: Vec<(Pattern, f32)>,
}

impl Term {
    /// Adds a pattern, unless it is empty or there already.
    pub fn add(&mut self, pattern: Pattern, weight: f32) {
        if !pattern.tokens.is_empty() && self.patterns.iter().all(|(known, _)| *known != pattern) {
            self.patterns.push((pattern, weight));
        }
    }

    /// Some folded words in a row, as they would be in each of these languages.
    pub fn of(words: &[String], languages: &[Language], column: Option<Column>) -> Self {
        let mut term = Self::default();
        for &language in languages {
            term.add(Pattern::new(words, language, column), 1.0);
        }
        term
    }

    /// Some words and phrases as written, for finding them in a text of unknown language.
    pub fn in_any_language(labels: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let languages: Vec<_> = Language::all().collect();
        let ways =
            labels.flat_map(|label| Self::of(&words(label.as_ref()), &languages, None).patterns);
        Self {
            patterns: ways.collect(),
        }
    }

    /// The same in titles only. It is empty if the term is for one column already.
    pub fn in_title(&self) -> Self {
        let mut patterns = self.patterns.clone();
        patterns.retain_mut(|(pattern, _)| pattern.column.replace(Column::Title).is_none());
        Self { patterns }
    }

    /// Adds the patterns of another term, at a share of their weight.
    pub fn absorb(&mut self, other: Self, share: f32) {
        for (pattern, weight) in other.patterns {
            self.add(pattern, weight * share);
        }
    }
}
