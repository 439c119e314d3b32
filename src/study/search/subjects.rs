//! Which concepts each page names, and the hierarchy under which that files it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::QueryError;
use super::labels::Labels;
use crate::ontology::{ConceptId, Matcher, Mentions, Sense};
use crate::progress::Progress;
use crate::study::{Document, DocumentId, Index, Layer};
use crate::text::Passage;

/// A mention in the title counts for so many in the text.
const TITLE_MENTIONS: u32 = 5;
/// The mentions that make a page of [`TYPICAL_WORDS`] half as much about a concept as any can be.
const HALF_MENTIONS: f32 = 5.0;
const TYPICAL_WORDS: f32 = 800.0;

/// A page's words, and how often it names each concept.
type Named = (u32, Vec<(u32, u32)>);

struct Builder<'a> {
    labels: &'a Labels<'a>,
    matcher: Option<Matcher>,
}

#[derive(Default)]
struct Tally {
    mentions: BTreeMap<u32, u32>,
    weight: u32,
}

impl Mentions for Tally {
    fn words(&mut self, _: Passage<'_>, _: &[Sense]) {}

    fn concept(&mut self, concept: ConceptId, _: usize) {
        *self.mentions.entry(concept.0).or_default() += self.weight;
    }
}

impl Layer for Builder<'_> {
    const NAME: &'static str = "subjects";

    fn recipe(&self) -> String {
        self.labels.recipe()
    }

    fn reset(&mut self, index: &Index) -> Result<()> {
        Ok(index.connection().execute_batch(
            "DROP TABLE IF EXISTS subjects;
            CREATE TABLE subjects (id INTEGER PRIMARY KEY, named BLOB);",
        )?)
    }

    fn add(&mut self, index: &Index, document: &Document) -> Result<()> {
        let mut reading = self
            .matcher
            .get_or_insert_default()
            .read(self.labels.topic.as_ref());
        reading.declare_language(&document.language);
        let (mut tally, text) = (Tally::default(), index.text(document.id)?);
        let paragraphs = text.lines().map(|paragraph| (paragraph, 1));
        for (paragraph, weight) in [(&document.title[..], TITLE_MENTIONS)]
            .into_iter()
            .chain(paragraphs)
        {
            tally.weight = weight;
            reading.feed(paragraph, &mut tally);
            reading.end_block(&mut tally);
        }
        let named: Named = (document.words, tally.mentions.into_iter().collect());
        index.execute(
            "INSERT INTO subjects VALUES (?, ?)",
            (document.id, postcard::to_stdvec(&named)?),
        )
    }

    fn remove(&mut self, index: &Index, id: DocumentId) -> Result<()> {
        index.execute("DELETE FROM subjects WHERE id = ?", [id])
    }
}

/// A concept of the directory.
#[derive(Default)]
pub struct Subject {
    pub name: String,
    pub weight: f64,
    pub broader: Vec<u32>,
    pub narrower: Vec<u32>,
}

/// The directory's concepts and the pages that name them, up to date.
pub struct Subjects<'a> {
    index: &'a Index,
    labels: &'a Labels<'a>,
    pub concepts: BTreeMap<u32, Subject>,
}

impl<'a> Subjects<'a> {
    pub fn open(index: &'a Index, labels: &'a Labels<'a>, progress: &mut Progress) -> Result<Self> {
        if labels.topic.is_none() {
            let message = "the pile has no topic, and so no concepts; \
                `haypile crawl` makes one from --ontology, --term or --example";
            return Err(QueryError(message.into()).into());
        }
        index.catch_up(
            &mut Builder {
                labels,
                matcher: None,
            },
            progress,
        )?;
        let mut concepts = BTreeMap::new();
        for (id, name) in index.pairs("SELECT id, name FROM concepts", [])? {
            concepts.insert(
                id,
                Subject {
                    name,
                    ..Subject::default()
                },
            );
        }
        for (id, weight) in index.pairs("SELECT id, weight FROM concepts", [])? {
            concepts.entry(id).or_default().weight = weight;
        }
        let sql = "SELECT DISTINCT concept, broader FROM broader_concepts WHERE concept != broader
            AND concept IN (SELECT id FROM concepts) AND broader IN (SELECT id FROM concepts)";
        for (concept, broader) in index.pairs(sql, [])? {
            concepts.entry(concept).or_default().broader.push(broader);
            concepts.entry(broader).or_default().narrower.push(concept);
        }
        Ok(Self {
            index,
            labels,
            concepts,
        })
    }

    /// The concept with this name or label.
    pub fn find(&self, name: &str) -> Result<u32> {
        let found = self
            .labels
            .concept(name)?
            .filter(|id| self.concepts.contains_key(id));
        let missing = || {
            let wanted = name.to_lowercase();
            let likeness = |known: &&Subject| {
                (strsim::jaro_winkler(&known.name.to_lowercase(), &wanted) * 100.0) as u32
            };
            let nearest = self
                .concepts
                .values()
                .max_by_key(likeness)
                .filter(|known| likeness(known) >= 85);
            let hint = nearest.map(|known| format!("; the nearest is \"{}\"", known.name));
            QueryError(format!(
                "the topic has no concept \"{name}\"{}",
                hint.unwrap_or_default()
            ))
        };
        Ok(found.ok_or_else(missing)?)
    }

    /// A concept and all below it, nearest first. Hierarchies may have cycles.
    pub fn family(&self, concept: u32) -> Vec<u32> {
        let (mut family, mut seen) = (vec![concept], foldhash::HashSet::from_iter([concept]));
        let mut next = 0;
        while let Some(member) = family.get(next) {
            family.extend(
                self.concepts[member]
                    .narrower
                    .iter()
                    .filter(|&&id| seen.insert(id)),
            );
            next += 1;
        }
        family
    }

    /// The concepts with none above them, and one of each cycle that cannot be reached from those.
    pub fn top(&self) -> Vec<u32> {
        let mut candidates: Vec<_> = self.concepts.iter().collect();
        candidates
            .sort_by_key(|(_, concept)| (!concept.broader.is_empty(), concept.narrower.is_empty()));
        let (mut top, mut reached) = (Vec::new(), foldhash::HashSet::default());
        for (&id, _) in candidates {
            if !reached.contains(&id) {
                top.push(id);
                reached.extend(self.family(id));
            }
        }
        top
    }

    /// Calls `each` with every page, its words, and the concepts that it names, each with how often.
    pub fn each_page(&self, mut each: impl FnMut(DocumentId, u32, &[(u32, u32)])) -> Result<()> {
        let mut statement = self
            .index
            .connection()
            .prepare("SELECT id, named FROM subjects")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let (words, named): Named = postcard::from_bytes(row.get_ref(1)?.as_blob()?)?;
            each(row.get(0)?, words, &named);
        }
        Ok(())
    }

    /// The pages that name any of some concepts, each with how much it dwells on them, from 0 to 1.
    pub fn pages(&self, family: &[u32]) -> Result<Vec<(DocumentId, f32)>> {
        let (family, mut pages) = (foldhash::HashSet::from_iter(family), Vec::new());
        self.each_page(|id, words, named| {
            let within = named.iter().filter(|(concept, _)| family.contains(concept));
            let mentions: f32 = within.map(|&(_, times)| times as f32).sum();
            let half = HALF_MENTIONS * (0.25 + 0.75 * words as f32 / TYPICAL_WORDS);
            pages.extend((mentions > 0.0).then(|| (id, mentions / (mentions + half))));
        })?;
        Ok(pages)
    }
}
