//! Finds pages by their words, by the concepts that they name, and by likeness to a paper.
//!
//! FTS5 finds and weighs each word or phrase. They are combined here, since FTS5's own operators
//! cannot weigh a synonym, negate alone, or mix words with hosts, concepts and records.

mod analysis;
mod directory;
mod extract;
mod filters;
mod full_text;
mod labels;
mod pattern;
mod plan;
mod query;
mod related;
mod subjects;
mod units;

use std::ops::Range;

use anyhow::Result;

pub use super::QueryError;
pub use directory::{Directory, Heading, directory};
pub use extract::{Extract, extract};
pub use related::{Related, examples, related};

use self::extract::Extractor;
use self::full_text::FullText;
use self::labels::Labels;
use self::pattern::Term;
use self::plan::{Found, Plan};
use self::query::Query;
use super::shelf::{Ranked, Shelf};
use super::{Document, Index};
use crate::progress::Progress;

/// A page among the answers.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The page.
    pub document: Document,
    /// How well it answers. Only the scores of one question can be compared.
    pub score: f32,
    /// The passage that shows why.
    pub extract: Extract,
    /// Its copies that are answers too.
    pub duplicates: Vec<Document>,
}

/// The pages that answer a question, best first. None is marked irrelevant or on a blocked host.
pub struct Answers<'a> {
    /// No page had all the words, so these have only some.
    pub is_relaxed: bool,
    /// The ontology's synonyms that were sought too, and that some page has.
    pub synonyms: Vec<String>,
    index: &'a Index,
    ranked: Vec<Ranked>,
    highlighted: Vec<Term>,
}

impl<'a> Answers<'a> {
    fn new(index: &'a Index, ranked: Vec<Ranked>, highlighted: Vec<Term>) -> Self {
        Self {
            is_relaxed: false,
            synonyms: Vec::new(),
            index,
            ranked,
            highlighted,
        }
    }

    /// How many there are, with duplicates counted once.
    pub fn total(&self) -> usize {
        self.ranked.len()
    }

    /// Reads those at some places, counted from 0. The range may reach past the end.
    pub fn hits(&self, places: Range<usize>) -> impl Iterator<Item = Result<Hit>> {
        let mut extractor = Extractor::new(self.highlighted.clone());
        let mut read = move |ranked: &Ranked| {
            // Another process may have replaced the page since.
            let Some(document) = self.index.document_by_id(ranked.id)? else {
                return Ok(None);
            };
            let text = self.index.text(document.id)?;
            let duplicates = ranked
                .duplicates
                .iter()
                .filter_map(|&id| self.index.document_by_id(id).transpose());
            Ok(Some(Hit {
                score: ranked.score,
                extract: extractor.extract(&text, &document.language, &document.description),
                duplicates: duplicates.collect::<Result<_>>()?,
                document,
            }))
        };
        let chosen = self.ranked.iter().take(places.end).skip(places.start);
        chosen.filter_map(move |ranked| read(ranked).transpose())
    }
}

/// Answers a query. One that makes no sense gives a [`QueryError`], which says why.
pub fn search<'a>(index: &'a Index, query: &str, progress: &mut Progress) -> Result<Answers<'a>> {
    let query = Query::parse(query)?;
    let (text, labels) = (
        FullText::open(index, progress)?,
        Labels::open(index, progress)?,
    );
    let shelf = Shelf::of(index)?;
    let mut plan = Plan {
        text,
        labels: &labels,
        progress,
        offered: &shelf.offered,
        found: Found::default(),
    };
    let mut pages = plan.pages(&query)?;
    let is_relaxed = pages.count() == 0 && query.is_plain();
    if is_relaxed {
        pages = plan.pages_with_any()?;
    }
    let ranked = shelf.rank(plan.scores(&pages)?.into_iter());
    let Found {
        mut terms,
        labels,
        synonyms,
        ..
    } = plan.found;
    terms.extend(labels);
    Ok(Answers {
        is_relaxed: is_relaxed && !ranked.is_empty(),
        synonyms,
        ..Answers::new(index, ranked, terms)
    })
}
