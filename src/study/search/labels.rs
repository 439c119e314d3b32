//! The ontology's labels and hierarchy as tables, so that a query need not unpack all of it.

use anyhow::Result;
use petgraph::unionfind::UnionFind;
use xxhash_rust::xxh3::xxh3_64;

use super::analysis::{token, words};
use crate::crawl::load_topic;
use crate::ontology::{Axiom, Compiled, Concept, Ontology};
use crate::progress::Progress;
use crate::study::{Document, DocumentId, Index, Layer};
use crate::text::{Language, is_han};

/// `concepts` has those that the directory shows. Labels of one `sense` are synonyms.
const SCHEMA: &str = "
    DROP TABLE IF EXISTS concepts;
    DROP TABLE IF EXISTS broader_concepts;
    DROP TABLE IF EXISTS labels;
    CREATE TABLE concepts (id INTEGER PRIMARY KEY, name TEXT UNIQUE, weight REAL);
    CREATE TABLE broader_concepts (concept INTEGER, broader INTEGER);
    CREATE TABLE labels (key TEXT, concept INTEGER, sense INTEGER, text TEXT);
    CREATE INDEX labels_by_key ON labels (key);
    CREATE INDEX labels_by_concept ON labels (concept);
    CREATE INDEX labels_by_sense ON labels (sense);";

/// The most synonyms that are sought for one word or phrase.
const MAX_SYNONYMS: usize = 100;

/// The pile's ontology, if it has one.
pub struct Labels<'a> {
    index: &'a Index,
    pub topic: Option<Compiled>,
}

impl Layer for Labels<'_> {
    const NAME: &'static str = "labels";

    fn recipe(&self) -> String {
        format!(
            "2 {}",
            xxh3_64(self.topic.as_ref().map_or(&[], Compiled::bytes))
        )
    }

    fn reset(&mut self, index: &Index) -> Result<()> {
        index.connection().execute_batch(SCHEMA)?;
        match &self.topic {
            Some(topic) => write(index, &topic.decompile()?),
            None => Ok(()),
        }
    }

    fn add(&mut self, _: &Index, _: &Document) -> Result<()> {
        Ok(())
    }

    fn remove(&mut self, _: &Index, _: DocumentId) -> Result<()> {
        Ok(())
    }
}

fn is_shown(concept: &Concept) -> bool {
    concept.kind.is_subject() && !concept.background && concept.weight >= 0.0
}

fn write(index: &Index, ontology: &Ontology) -> Result<()> {
    let mut senses = UnionFind::new(ontology.concepts.len());
    for axiom in &ontology.axioms {
        if let Axiom::Equivalent(one, other) = axiom {
            senses.try_union(one.0, other.0).ok();
        }
    }
    let mut namesakes = foldhash::HashMap::<&str, u32>::default();
    for (id, concept) in ontology.entries().filter(|(_, it)| it.kind.is_subject()) {
        for label in &concept.labels {
            let language = [&label.language, &ontology.language]
                .into_iter()
                .find_map(|tag| Language::from_tag(tag));
            let key = key(&words(label.sought()), language.unwrap_or_default());
            let values = (key, id.0, senses.find(id.0), label.sought());
            index.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", values)?;
        }
        if is_shown(concept) {
            // The directory knows a concept by its name, so namesakes are numbered.
            let name = ontology.name(id);
            let number = namesakes
                .entry(name)
                .and_modify(|seen| *seen += 1)
                .or_insert(1);
            let name = if *number == 1 {
                name.into()
            } else {
                format!("{name} #{number}")
            };
            index.execute(
                "INSERT OR IGNORE INTO concepts VALUES (?, ?, ?)",
                (id.0, name, concept.weight),
            )?;
            for broader in &concept.broader {
                index.execute(
                    "INSERT INTO broader_concepts VALUES (?, ?)",
                    (id.0, broader.0),
                )?;
            }
        }
    }
    Ok(())
}

/// The same for each inflection of some words, and wherever Chinese is cut into them.
fn key(words: &[String], language: Language) -> String {
    let part = |word: &String| match word.starts_with(is_han) {
        true => word.clone(),
        false => format!(" {} ", token(word, language)),
    };
    words.iter().map(part).collect()
}

impl<'a> Labels<'a> {
    pub fn open(index: &'a Index, progress: &mut Progress) -> Result<Self> {
        let topic = load_topic(index.folder())?;
        let mut labels = Self { index, topic };
        index.catch_up(&mut labels, progress)?;
        Ok(labels)
    }

    /// What `sql` gives for the keys that some folded words have in any language.
    fn by_key<T: rusqlite::types::FromSql>(&self, sql: &str, words: &[String]) -> Result<Vec<T>> {
        if self.topic.is_none() {
            return Ok(Vec::new());
        }
        let keys: Vec<_> = Language::all()
            .map(|language| key(words, language))
            .collect();
        let sql = sql.replace("KEYS", "(SELECT value FROM json_each(?))");
        self.index.column(&sql, [serde_json::to_string(&keys)?])
    }

    /// All the labels of the concepts that some folded words name, and of their equivalents.
    pub fn synonyms(&self, words: &[String]) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT DISTINCT text FROM labels
            WHERE sense IN (SELECT sense FROM labels WHERE key IN KEYS) LIMIT {MAX_SYNONYMS}"
        );
        self.by_key(&sql, words)
    }

    /// The concept of the directory that has this name, or else this label.
    pub fn concept(&self, name: &str) -> Result<Option<u32>> {
        let sql = "SELECT id FROM concepts WHERE name = ?1 COLLATE NOCASE ORDER BY name != ?1";
        let mut found = self.index.column(sql, [name.trim()])?;
        let sql = "SELECT concept FROM labels JOIN concepts ON id = concept
            WHERE sense IN (SELECT sense FROM labels WHERE key IN KEYS) ORDER BY concept";
        found.extend(self.by_key::<u32>(sql, &words(name))?);
        Ok(found.first().copied())
    }

    /// The labels of a concept and of its equivalents.
    pub fn of(&self, concept: u32) -> Result<Vec<String>> {
        let sql =
            "SELECT text FROM labels WHERE sense IN (SELECT sense FROM labels WHERE concept = ?)";
        self.index.column(sql, [concept])
    }
}
