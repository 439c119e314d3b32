//! From a query to the pages that satisfy it, and the terms by which they are ranked.

use anyhow::Result;

use super::analysis::words;
use super::filters;
use super::full_text::FullText;
use super::labels::Labels;
use super::pattern::Term;
use super::query::{Column, Field, Leaf, Query};
use super::subjects::Subjects;
use super::units::{Unit, phrase, units};
use crate::progress::Progress;
use crate::study::shelf::PageSet;
use crate::study::{DocumentId, records};
use crate::text::{Language, Word};

/// What a synonym counts for, against the word that was typed.
const SYNONYM_WEIGHT: f32 = 0.7;
/// What all the words count for when they stand together as typed, on top of each alone.
const PHRASE_WEIGHT: f32 = 0.5;
/// The same for two of them.
const PAIR_WEIGHT: f32 = 0.25;
/// What a word in the title adds, however long the page. BM25 alone lets a long text drown its title.
const TITLE_WEIGHT: f32 = 0.5;
/// No longer run of a query is taken for one of the ontology's labels.
const MAX_LABEL_UNITS: usize = 6;
/// The most labels that an extract is searched for, of a concept and those below it.
const MAX_HIGHLIGHTED_LABELS: usize = 1000;

/// Works out one query.
pub struct Plan<'a, 'b> {
    pub text: FullText<'a>,
    pub labels: &'b Labels<'a>,
    pub progress: &'b mut Progress,
    /// All the pages that may be answers.
    pub offered: &'b PageSet,
    pub found: Found,
}

/// What the parts of a query that are not negated have brought to light.
#[derive(Default)]
pub struct Found {
    /// The words and phrases, which rank pages and are highlighted.
    pub terms: Vec<Term>,
    /// Words in the order typed, which only rank.
    pub bonuses: Vec<Term>,
    /// The labels of concepts, which are only highlighted.
    pub labels: Vec<Term>,
    /// How much pages dwell on those concepts.
    pub strengths: Vec<(DocumentId, f32)>,
    /// The synonyms that some page has.
    pub synonyms: Vec<String>,
}

/// The labels of some concepts, as any page could have them.
pub fn concept_term(labels: &Labels, concepts: &[u32]) -> Result<Term> {
    let mut all = Vec::new();
    for &concept in concepts.iter().take(MAX_HIGHLIGHTED_LABELS) {
        all.extend(labels.of(concept)?);
    }
    Ok(Term::in_any_language(
        all.iter().take(MAX_HIGHLIGHTED_LABELS),
    ))
}

impl Plan<'_, '_> {
    /// The pages that satisfy a query, offered or not.
    pub fn pages(&mut self, query: &Query) -> Result<PageSet> {
        match query {
            Query::Leaf(_) => self.all(std::slice::from_ref(query)),
            Query::All(parts) => self.all(parts),
            Query::Any(choices) => {
                let mut pages = self.text.nothing.clone();
                for choice in choices {
                    pages.combine(&self.pages(choice)?, |one, other| one || other);
                }
                Ok(pages)
            }
            Query::Not(part) => {
                let (mut pages, found) = (self.offered.clone(), std::mem::take(&mut self.found));
                pages.combine(&self.pages(part)?, |is_offered, is_in| is_offered && !is_in);
                self.found = found;
                Ok(pages)
            }
        }
    }

    fn all(&mut self, parts: &[Query]) -> Result<PageSet> {
        fn loose(part: &Query) -> Option<(Option<Column>, &str)> {
            match part {
                Query::Leaf(Leaf {
                    field: Field::Words(column),
                    text,
                    is_quoted: false,
                }) => Some((*column, text)),
                _ => None,
            }
        }
        let column = |part: &Query| loose(part).map(|(column, _)| column);
        let mut pages = self.offered.clone();
        for run in
            parts.chunk_by(|one, other| column(one).is_some() && column(one) == column(other))
        {
            let these = match (column(&run[0]), &run[0]) {
                (Some(column), _) => {
                    let units: Vec<_> = run
                        .iter()
                        .filter_map(loose)
                        .flat_map(|(_, text)| units(text))
                        .collect();
                    self.words(&units, column)?
                }
                (None, Query::Leaf(leaf)) => self.leaf(leaf)?,
                (None, other) => self.pages(other)?,
            };
            pages.combine(&these, |one, other| one && other);
        }
        Ok(pages)
    }

    fn leaf(&mut self, leaf: &Leaf) -> Result<PageSet> {
        let mut pages = self.text.nothing.clone();
        match leaf.field {
            Field::Words(column) => return self.seek(self.text.term(&words(&leaf.text), column)?),
            Field::Concept => {
                let subjects = Subjects::open(self.text.index, self.labels, self.progress)?;
                let family = subjects.family(subjects.find(&leaf.text)?);
                let strengths = subjects.pages(&family)?;
                pages.extend(strengths.iter().map(|&(id, _)| id));
                self.found.strengths.extend(strengths);
                self.found.labels.push(concept_term(self.labels, &family)?);
            }
            Field::Record(field) => pages.extend(records::pages_with(
                self.text.index,
                field,
                &leaf.text,
                self.progress,
            )?),
            Field::Site => pages.extend(filters::on_site(self.text.index, &leaf.text)?),
            Field::Url => pages.extend(filters::with_url(self.text.index, &leaf.text)?),
            Field::MediaType => pages.extend(filters::of_type(self.text.index, &leaf.text)?),
            Field::Language => return filters::in_language(&mut self.text, &leaf.text),
        }
        Ok(pages)
    }

    fn seek(&mut self, term: Term) -> Result<PageSet> {
        let pages = self.text.pages(&term)?;
        if !self.found.terms.contains(&term) {
            self.found.terms.push(term);
        }
        Ok(pages)
    }

    /// The pages with all of some words, or with synonyms in their place.
    fn words(&mut self, units: &[Unit], column: Option<Column>) -> Result<PageSet> {
        let says_something = |unit: &Unit| self.stopped_in(unit).is_empty();
        // "The Who" and "to be or not to be" need every word.
        let spares_stop_words = units.iter().any(says_something);
        let (mut pages, mut rest) = (self.offered.clone(), units);
        while !rest.is_empty() {
            let (length, synonyms) = self.longest_label(rest, column)?;
            let label;
            (label, rest) = rest.split_at(length);
            let mut these = self.offered.clone();
            for unit in label {
                let synonyms = synonyms.clone().filter(|_| length == 1);
                let with_unit = self.unit(unit, column, synonyms, spares_stop_words)?;
                these.combine(&with_unit, |one, other| one && other);
            }
            if let Some(synonyms) = synonyms.filter(|_| length > 1) {
                let mut term = self.text.term(&phrase(label), column)?;
                term.absorb(synonyms, SYNONYM_WEIGHT);
                these.combine(&self.seek(term)?, |one, other| one || other);
            }
            pages.combine(&these, |one, other| one && other);
        }
        let is_full = |unit: &Unit| !unit.is_prefix && self.stopped_in(unit).is_empty();
        let pairs = units
            .windows(2)
            .filter(|pair| units.len() > 2 && pair.iter().all(is_full));
        let mut bonuses = Vec::new();
        for (run, weight) in pairs
            .map(|pair| (pair, PAIR_WEIGHT))
            .chain((units.len() > 1).then_some((units, PHRASE_WEIGHT)))
        {
            let mut bonus = Term::default();
            bonus.absorb(self.text.term(&phrase(run), column)?, weight);
            bonuses.push(bonus);
        }
        self.found.bonuses.extend(bonuses);
        Ok(pages)
    }

    /// The pile's languages in which a unit is a stop word.
    fn stopped_in(&self, unit: &Unit) -> Vec<Language> {
        let languages = self.text.main_languages.iter().copied();
        languages
            .filter(|&language| unit.is_stop_word(language))
            .collect()
    }

    fn unit(
        &mut self,
        unit: &Unit,
        column: Option<Column>,
        synonyms: Option<Term>,
        spares_stop_words: bool,
    ) -> Result<PageSet> {
        let stopped_in = if spares_stop_words {
            self.stopped_in(unit)
        } else {
            Vec::new()
        };
        if !stopped_in.is_empty() && stopped_in == self.text.main_languages {
            return Ok(self.offered.clone());
        }
        if let (true, [before @ .., last]) = (unit.is_prefix, &unit.words[..]) {
            let mut pages = self.seek(self.text.prefix(last, column)?)?;
            if !before.is_empty() {
                pages.combine(
                    &self.seek(self.text.term(before, column)?)?,
                    |one, other| one && other,
                );
            }
            return Ok(pages);
        }
        let mut term = self.text.term(&unit.words, column)?;
        term.absorb(synonyms.unwrap_or_default(), SYNONYM_WEIGHT);
        // "war" is a word on English pages, and a stop word on German ones.
        let mut pages = self.text.pages(&term)?;
        let idle = Term::of(&unit.words, &stopped_in, column);
        term.patterns
            .retain(|pattern| !idle.patterns.contains(pattern));
        for language in stopped_in {
            pages.combine(&self.text.pages_in(language)?, |one, other| one || other);
        }
        self.seek(term)?;
        Ok(pages)
    }

    /// How many of the first units make a label of the ontology, or else 1; and its synonyms.
    fn longest_label(
        &mut self,
        units: &[Unit],
        column: Option<Column>,
    ) -> Result<(usize, Option<Term>)> {
        for length in (1..=units.len().min(MAX_LABEL_UNITS)).rev() {
            let run = &units[..length];
            let is_idle = |unit| !self.stopped_in(unit).is_empty();
            if run.iter().any(|unit| unit.is_prefix) || run.iter().all(is_idle) {
                continue;
            }
            let typed = self.text.term(&phrase(run), column)?;
            let mut synonyms = Term::default();
            for label in self.labels.synonyms(&phrase(run))? {
                let words = words(&label);
                let is_stop = |language: &Language| matches!(&words[..], [word] if language.is_stop_word(Word::new(word)));
                // The label "WHO" would find every "who".
                if self.text.main_languages.iter().any(is_stop) {
                    continue;
                }
                let mut term = self.text.term(&words, column)?;
                term.patterns
                    .retain(|pattern| !typed.patterns.contains(pattern));
                if self.text.pages(&term)?.count() > 0 && !self.found.synonyms.contains(&label) {
                    self.found.synonyms.push(label);
                }
                synonyms.absorb(term, 1.0);
            }
            if !synonyms.patterns.is_empty() {
                return Ok((length, Some(synonyms)));
            }
        }
        Ok((1, None))
    }

    /// The pages with any of the terms that were sought.
    pub fn pages_with_any(&mut self) -> Result<PageSet> {
        let mut pages = self.text.nothing.clone();
        for term in &self.found.terms {
            pages.combine(&self.text.pages(term)?, |one, other| one || other);
        }
        pages.combine(self.offered, |one, other| one && other);
        Ok(pages)
    }

    /// The score of each of some pages. With nothing to rank them by, it is that for the topic.
    pub fn scores(&mut self, pages: &PageSet) -> Result<Vec<(DocumentId, f32)>> {
        let mut parts = std::mem::take(&mut self.found.strengths);
        if parts.is_empty() && self.found.terms.is_empty() {
            parts = self
                .text
                .index
                .pairs("SELECT id, score FROM documents", [])?;
        }
        let mut scores = vec![0.0; pages.as_bytes().len()];
        let mut add = |parts: Vec<(DocumentId, f32)>, weight: f32| {
            for (id, part) in parts.into_iter().filter(|&(id, _)| pages.contains(id)) {
                scores[id as usize] += part * weight;
            }
        };
        add(parts, 1.0);
        for term in self.found.terms.iter().chain(&self.found.bonuses) {
            add(self.text.strengths(term, pages)?, self.text.rarity(term)?);
        }
        for term in &self.found.terms {
            let titled = self.text.pages(&term.in_title())?;
            add(
                titled.iter().map(|id| (id, TITLE_WEIGHT)).collect(),
                self.text.rarity(term)?,
            );
        }
        Ok(pages.iter().map(|id| (id, scores[id as usize])).collect())
    }
}
