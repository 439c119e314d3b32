//! The pages that are related to a paper, in forms that a library catalogue can embed.

use anyhow::{Context, Result};
use foldhash::HashMap;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::full_text::FullText;
use super::pattern::Term;
use super::{Answers, Hit, analysis};
use crate::ontology::{han_word_bytes, look_up};
use crate::pile::{host_and_port, phrases};
use crate::progress::Progress;
use crate::settings::{INPUTS, Settings, is_url};
use crate::study::index::MainText;
use crate::study::shelf::Shelf;
use crate::study::{DocumentId, Index};
use crate::text::{Language, Word, fold_words};

/// The words of a paper that are looked up, and those of them that are then sought.
const CANDIDATE_WORDS: usize = 100;
const SOUGHT_WORDS: usize = 30;
/// A word of the title, abstract or keywords counts for so many in the text.
const FRONT_MENTIONS: u32 = 4;
/// No more of a paper is read.
const MAX_PAPER_BYTES: usize = 512 * 1024;
/// The least likeness of a related page.
const LEAST_LIKENESS: f32 = 0.12;
const SHOWN_WORDS: usize = 6;

/// The pages that are related to one paper.
#[derive(Debug, Default)]
pub struct Related {
    /// Its URL, or its file's name.
    pub paper: String,
    /// Its title, or else the same.
    pub title: String,
    /// Why it could not be read.
    pub error: Option<String>,
    /// Best first, each with the most telling words that it shares. Scores are from 0 to 1.
    pub pages: Vec<(Hit, Vec<String>)>,
}

/// The pile's example papers, as [`related`] takes them.
pub fn examples(index: &Index) -> Result<Vec<String>> {
    Ok(Settings::load(index.folder())?.unwrap_or_default().examples)
}

#[derive(Default)]
struct Source {
    title: String,
    front: String,
    text: String,
    language: String,
    id: Option<DocumentId>,
}

fn read(index: &Index, paper: &str) -> Result<Source> {
    if is_url(paper) {
        let page = index
            .document(paper)?
            .context("the pile has no stored page at this address")?;
        return Ok(Source {
            front: page.description,
            text: index.text(page.id)?,
            title: page.title,
            language: page.language,
            id: Some(page.id),
        });
    }
    let file = index.folder().read(paper)?.context("the file is missing")?;
    let mut text = MainText::new();
    let paper = crate::paper::read_any(paper, &mut file.reader(0), &mut text)?;
    Ok(Source {
        front: format!("{}\n{}", paper.summary, paper.keywords.join("\n")),
        title: paper.title,
        text: text.text,
        ..Source::default()
    })
}

/// The words that the paper uses most, for how rare they are in its language, each with how often.
fn candidates(source: &Source) -> Vec<(String, f32)> {
    let mut analyzer = analysis::Analyzer::default();
    analyzer.start(&source.language);
    let text = &source.text[..source.text.floor_char_boundary(MAX_PAPER_BYTES)];
    let paragraphs = text.lines().map(|paragraph| (paragraph, 1));
    let front = [&source.title, &source.front].map(|part| (part.as_str(), FRONT_MENTIONS));
    let mut words = HashMap::<String, (String, f32, u32)>::default();
    for (paragraph, mentions) in paragraphs.chain(front) {
        let language = analyzer.language_of(paragraph);
        for word in fold_words(paragraph, han_word_bytes) {
            let rarity = look_up(Word::new(&word), language).0.value();
            let is_idle = Language::ENGLISH.is_stop_word(Word::new(&word));
            if rarity > 0.0 && word.chars().nth(1).is_some() && !is_idle {
                let stem = language.stem(&word).into_owned();
                words.entry(stem).or_insert((word, rarity, 0)).2 += mentions;
            }
        }
    }
    let mut words: Vec<_> = words
        .into_values()
        .map(|(word, rarity, times)| (word, rarity, (times as f32).sqrt()))
        .collect();
    words.sort_by(|one, other| {
        (other.1 * other.2)
            .total_cmp(&(one.1 * one.2))
            .then(one.0.cmp(&other.0))
    });
    words
        .into_iter()
        .take(CANDIDATE_WORDS)
        .map(|(word, _, times)| (word, times))
        .collect()
}

/// Up to `limit` pages that share the telling words of a paper: one of [`examples`], or the URL of
/// any stored page. The paper itself and its copies are left out.
pub fn related(
    index: &Index,
    paper: &str,
    limit: usize,
    progress: &mut Progress,
) -> Result<Related> {
    let name = Related::file_name(paper).unwrap_or(paper).to_owned();
    let mut related = Related {
        paper: name.clone(),
        title: name,
        ..Related::default()
    };
    let source = match read(index, paper) {
        Ok(source) => source,
        Err(error) => {
            return Ok(Related {
                error: Some(format!("{error:#}")),
                ..related
            });
        }
    };
    let (mut text, shelf) = (FullText::open(index, progress)?, Shelf::of(index)?);
    let mut others = shelf.offered.clone();
    for id in shelf
        .offered
        .iter()
        .filter(|&id| source.id.map(|own| shelf.stand_in(own)) == Some(shelf.stand_in(id)))
    {
        others.set(id, false);
    }
    let mut sought: Vec<(String, Term, f32)> = Vec::new();
    for (word, times) in candidates(&source) {
        let term = text.term(std::slice::from_ref(&word), None)?;
        // A word that no other page has would only lower every likeness.
        if text.pages(&term)?.iter().any(|id| others.contains(id)) {
            let weight = times * text.rarity(&term)?;
            sought.push((word, term, weight));
        }
    }
    sought.sort_by(|one, other| other.2.total_cmp(&one.2));
    sought.truncate(SOUGHT_WORDS);
    let total: f32 = sought.iter().map(|(.., weight)| weight).sum();
    let mut likeness = HashMap::<DocumentId, (f32, u32)>::default();
    for (place, (_, term, weight)) in sought.iter().enumerate() {
        for (id, strength) in text.strengths(term, &others)? {
            let (sum, shared) = likeness.entry(id).or_default();
            (*sum, *shared) = (*sum + strength * weight / total, *shared | 1 << place);
        }
    }
    let scored = likeness.iter().map(|(&id, &(sum, _))| (id, sum));
    let ranked = shelf.rank(scored.filter(|&(_, sum)| sum >= LEAST_LIKENESS));
    let terms = sought
        .iter()
        .take(SHOWN_WORDS * 2)
        .map(|(_, term, _)| term.clone())
        .collect();
    for hit in Answers::new(index, ranked, terms).hits(0..limit) {
        let hit = hit?;
        let shared = (0..)
            .zip(&sought)
            .filter(|(place, _)| likeness[&hit.document.id].1 >> place & 1 == 1);
        let words = shared
            .take(SHOWN_WORDS)
            .map(|(_, (word, ..))| word.clone())
            .collect();
        related.pages.push((hit, words));
    }
    if !source.title.is_empty() {
        related.title = source.title;
    }
    Ok(related)
}

impl Related {
    /// The name that an example had before it was copied into the pile; `None` for a URL.
    pub fn file_name(example: &str) -> Option<&str> {
        Some(example.strip_prefix(INPUTS)?.split_once('-')?.1)
    }

    /// The paper and its pages as one JSON object.
    pub fn json(&self) -> Value {
        let page = |(hit, words): &(Hit, Vec<String>)| {
            json!({
                "url": hit.document.url,
                "title": hit.document.title,
                "score": phrases::rounded(hit.score),
                "extract": hit.extract.text,
                "shared_words": words,
                "fetched": phrases::moment(hit.document.fetched),
            })
        };
        json!({
            "format": 1,
            "paper": self.paper,
            "title": self.title,
            "error": self.error,
            "pages": self.pages.iter().map(page).collect::<Vec<_>>(),
        })
    }

    /// A section with no script, style or id, which takes on the look of the page around it.
    pub fn html(&self) -> Markup {
        html! {
            section.haypile-related data-format="1" data-paper=(self.paper) {
                h2 { "Pages related to " cite dir="auto" { (self.title) } }
                @if self.pages.is_empty() {
                    p { "None has been found yet." }
                } @else {
                    ol {
                        @for (Hit { document, extract, .. }, _) in &self.pages {
                            li lang=[Some(&document.language).filter(|tag| !tag.is_empty())] {
                                a href=(document.url) rel="nofollow noreferrer" dir="auto" { (document.name()) }
                                " " small { (host_and_port(&document.url)) }
                                p dir="auto" { (extract.text) }
                            }
                        }
                    }
                }
            }
        }
    }
}
