//! The layer of the index that finds pages by their words: SQLite's FTS5, fed with our own tokens.

use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;

use super::analysis::{Analyzer, unaccented, with_umlauts};
use super::pattern::{Pattern, Term};
use super::query::Column;
use crate::progress::Progress;
use crate::study::shelf::PageSet;
use crate::study::{Document, DocumentId, Index, Layer};
use crate::text::Language;

/// The column `language` has one token for the page's main language.
const SCHEMA: &str = "
    DROP TABLE IF EXISTS full_text;
    DROP TABLE IF EXISTS forms;
    DROP TABLE IF EXISTS languages;
    CREATE VIRTUAL TABLE full_text USING fts5 (
        title, headings, description, text, language,
        content = '', contentless_delete = 1, tokenize = \"ascii tokenchars '_'\"
    );
    INSERT INTO full_text (full_text, rank) VALUES ('hashsize', 16000000);
    CREATE TABLE forms (word TEXT, token TEXT, PRIMARY KEY (word, token)) WITHOUT ROWID;
    CREATE TABLE languages (tag TEXT PRIMARY KEY, is_main INTEGER) WITHOUT ROWID;";

/// Stands between paragraphs, so that no phrase spans two.
const PARAGRAPH_END: &str = "_ ";

/// BM25 with a word in the title counting five times, and one in a heading or description twice
/// more. With endless weights it gives its ceiling; the ratio is then free of FTS5's own IDF.
const STRENGTHS: &str = "
    SELECT rowid, bm25(full_text, 5, 2, 2, 1),
        CASE rowid WHEN ?3 THEN bm25(full_text, 1e12, 1e12, 1e12, 1e12) END
    FROM full_text WHERE full_text MATCH ?1 AND substr(?2, rowid + 1, 1) = x'01'";

#[derive(Default)]
struct Builder {
    analyzer: Analyzer,
    /// The languages of the page's paragraphs.
    languages: Vec<Language>,
}

impl Builder {
    fn tokens(&mut self, text: &str) -> String {
        let mut tokens = String::with_capacity(text.len());
        for paragraph in text.lines() {
            let language = self.analyzer.language_of(paragraph);
            if !self.languages.contains(&language) {
                self.languages.push(language);
            }
            self.analyzer.tokens(paragraph, language, |token| {
                tokens.push_str(token);
                tokens.push(' ');
            });
            tokens.push_str(PARAGRAPH_END);
        }
        tokens
    }
}

impl Layer for Builder {
    const NAME: &'static str = "full text";

    fn recipe(&self) -> String {
        "1".into()
    }

    fn reset(&mut self, index: &Index) -> Result<()> {
        Ok(index.connection().execute_batch(SCHEMA)?)
    }

    fn add(&mut self, index: &Index, document: &Document) -> Result<()> {
        self.analyzer.start(&document.language);
        let text = self.tokens(&index.text(document.id)?);
        let main = self.analyzer.main_language();
        // Short lines say too little of their own language.
        self.analyzer.start(main.tag());
        let values = (
            document.id,
            self.tokens(&document.title),
            self.tokens(&index.headings(document.id)?),
            self.tokens(&document.description),
            text,
            language_token(main),
        );
        let sql = "INSERT INTO full_text (rowid, title, headings, description, text, language)
            VALUES (?, ?, ?, ?, ?, ?)";
        index.execute(sql, values)?;
        for form in self.analyzer.forms.drain(..) {
            index.execute("INSERT OR IGNORE INTO forms VALUES (?, ?)", form)?;
        }
        for language in self.languages.drain(..).chain([main]) {
            let sql = "INSERT INTO languages VALUES (?1, ?2)
                ON CONFLICT DO UPDATE SET is_main = 1 WHERE ?2 AND NOT is_main";
            index.execute(sql, (language.tag(), language == main))?;
        }
        Ok(())
    }

    fn remove(&mut self, index: &Index, id: DocumentId) -> Result<()> {
        index.execute("DELETE FROM full_text WHERE rowid = ?", [id])
    }
}

fn language_token(language: Language) -> String {
    format!("_{}", language.tag())
}

/// The full text, up to date, for the time of one question.
pub struct FullText<'a> {
    pub index: &'a Index,
    /// Every language in which some paragraph is written.
    pub languages: Vec<Language>,
    /// Those in which some page is mostly written.
    pub main_languages: Vec<Language>,
    /// No pages, with room for all.
    pub nothing: PageSet,
    pages: u64,
    postings: HashMap<Pattern, Rc<[u32]>>,
}

impl<'a> FullText<'a> {
    pub fn open(index: &'a Index, progress: &mut Progress) -> Result<Self> {
        index.catch_up(&mut Builder::default(), progress)?;
        let languages = |least: bool| -> Result<Vec<Language>> {
            let sql = "SELECT tag FROM languages WHERE is_main >= ?";
            let tags: Vec<String> = index.column(sql, [least])?;
            Ok(Language::all()
                .filter(|it| tags.iter().any(|tag| tag == it.tag()))
                .collect())
        };
        Ok(Self {
            index,
            languages: languages(false)?,
            main_languages: languages(true)?,
            nothing: PageSet::new(index)?,
            pages: index.column::<i64>("SELECT count(*) FROM documents", [])?[0] as u64,
            postings: HashMap::default(),
        })
    }

    /// Some folded words in a row. A single one is also found where it has accents that it lacks here.
    pub fn term(&self, words: &[String], column: Option<Column>) -> Result<Term> {
        let mut term = Term::of(words, &self.languages, column);
        if self.languages.contains(&Language::GERMAN) {
            let spelt: Vec<_> = words.iter().map(|word| with_umlauts(word)).collect();
            term.add(Pattern::new(&spelt, Language::GERMAN, column), 1.0);
        }
        if let [word] = words {
            let sql = "SELECT token FROM forms WHERE word = ?";
            self.add_forms(&mut term, sql, word, column)?;
        }
        Ok(term)
    }

    /// The words that start with some letters.
    pub fn prefix(&self, letters: &str, column: Option<Column>) -> Result<Term> {
        let mut term = Term::default();
        let tokens = vec![unaccented(letters)];
        term.add(
            Pattern {
                column,
                tokens,
                is_prefix: true,
            },
            1.0,
        );
        // The letters may reach past the stem, as in "migrati*".
        let sql = "SELECT DISTINCT token FROM forms WHERE word >= ?1 AND word < ?1 || x'F5'
            AND substr(token, 1, length(?1)) != ?1";
        self.add_forms(&mut term, sql, letters, column)?;
        Ok(term)
    }

    fn add_forms(
        &self,
        term: &mut Term,
        sql: &str,
        word: &str,
        column: Option<Column>,
    ) -> Result<()> {
        for token in self.index.column(sql, [unaccented(word)])? {
            let tokens = vec![token];
            term.add(
                Pattern {
                    column,
                    tokens,
                    is_prefix: false,
                },
                1.0,
            );
        }
        Ok(())
    }

    fn postings(&mut self, pattern: &Pattern) -> Result<Rc<[u32]>> {
        if !self.postings.contains_key(pattern) {
            let sql = "SELECT rowid FROM full_text WHERE full_text MATCH ?";
            let ids = self.index.column(sql, [pattern.expression()])?;
            self.postings.insert(pattern.clone(), ids.into());
        }
        Ok(self.postings[pattern].clone())
    }

    /// The pages that mention a term.
    pub fn pages(&mut self, term: &Term) -> Result<PageSet> {
        let mut pages = self.nothing.clone();
        for (pattern, _) in &term.patterns {
            pages.extend(self.postings(pattern)?.iter().map(|&id| id.into()));
        }
        Ok(pages)
    }

    /// The pages that are mostly in a language.
    pub fn pages_in(&mut self, language: Language) -> Result<PageSet> {
        let tokens = vec![language_token(language)];
        let patterns = vec![(
            Pattern {
                column: None,
                tokens,
                is_prefix: false,
            },
            1.0,
        )];
        self.pages(&Term { patterns })
    }

    /// How rare a term is: the inverse document frequency of BM25, in its form that stays above 0.
    pub fn rarity(&mut self, term: &Term) -> Result<f32> {
        let (with, all) = (self.pages(term)?.count() as f32, self.pages as f32);
        Ok(((all.max(with) + 1.0) / (with + 0.5)).ln())
    }

    /// How much each of the pages `among` dwells on a term, from 0 to 1.
    pub fn strengths(&mut self, term: &Term, among: &PageSet) -> Result<Vec<(DocumentId, f32)>> {
        let mut strengths = Vec::new();
        for (pattern, weight) in &term.patterns {
            let postings = self.postings(pattern)?;
            let Some(first) = postings.iter().find(|&&id| among.contains(id.into())) else {
                continue;
            };
            let mut statement = self.index.connection().prepare_cached(STRENGTHS)?;
            let mut rows = statement.query((pattern.expression(), among.as_bytes(), first))?;
            let mut ceiling = f64::INFINITY;
            while let Some(row) = rows.next()? {
                ceiling = row.get::<_, Option<f64>>(2)?.unwrap_or(ceiling);
                strengths.push((
                    row.get(0)?,
                    (row.get::<_, f64>(1)? / ceiling) as f32 * weight,
                ));
            }
        }
        // A page that has the term in several ways gets the best of them.
        strengths.sort_by(|one: &(DocumentId, f32), other| {
            one.0.cmp(&other.0).then(other.1.total_cmp(&one.1))
        });
        strengths.dedup_by_key(|&mut (id, _)| id);
        Ok(strengths)
    }
}
