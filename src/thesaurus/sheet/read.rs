//! Reads the rows: first the concepts, then what refers to them.

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use foldhash::{HashMap, HashSet};

use super::FORMULA_STARTS;
use super::header::{Column, Field, Header, records};
use crate::ontology::{
    Attribute, Axiom, Concept, ConceptId, ConceptKind, Label, LabelKind, Ontology, Relation,
};
use crate::thesaurus::names::{Names, fold, main_language};
use crate::thesaurus::outline::{is_language, read_number};
use crate::thesaurus::vocabulary::{related, skos};

#[derive(Default)]
struct Reader {
    ontology: Ontology,
    /// Rows with the same id, or else the same term, describe one concept.
    described: HashMap<String, ConceptId>,
    ids: HashMap<String, ConceptId>,
    labels: HashSet<(ConceptId, String, String)>,
    links: HashSet<(ConceptId, bool, ConceptId)>,
    names: Names,
}

/// Reads CSV with commas, semicolons or tabs. A single column needs no header.
pub fn read(text: &str) -> Result<Ontology> {
    let filled = |row: &StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
    // In a bare list, a later row that says "name" or "concept" is a term like the others.
    let is_header = |header: &Header| header.columns.len() > 1 || header.records == 1;
    let header = match Header::find(text).filter(is_header) {
        Some(header) => header,
        None => {
            let is_list = b",;\t"
                .iter()
                .all(|&separator| records(text, separator).all(|row| filled(&row) <= 1));
            ensure!(
                is_list,
                "it has several columns, but no header that names one `term`; others can be synonyms, broader, related, weight and language"
            );
            Header {
                separator: b',',
                records: 0,
                columns: vec![Column::new("term")],
            }
        }
    };
    let mut reader = Reader::default();
    let mut rows = Vec::new();
    let line =
        |row: &StringRecord| format!("line {}", row.position().map_or(0, csv::Position::line));
    for row in records(text, header.separator).skip(header.records) {
        let is_repeated_header = row
            .iter()
            .eq(header.columns.iter().map(|column| column.heading.as_str()));
        let is_remark = || row[0].starts_with("# ") || row[0].starts_with("sep=");
        if filled(&row) > 0 && !is_repeated_header && !is_remark() {
            let previous = rows.last().map(|&(id, _)| id);
            rows.push((
                reader
                    .concept(&header.columns, &row, previous)
                    .with_context(|| line(&row))?,
                row,
            ));
        }
    }
    reader.ontology.language = main_language(&reader.ontology);
    reader.names = Names::new(&reader.ontology);
    for (id, row) in &rows {
        for (column, cell) in cells(&header.columns, row) {
            reader
                .refer(*id, column.field, cell)
                .with_context(|| line(row))?;
        }
    }
    Ok(reader.ontology)
}

/// The cells that are not empty, without the quote mark that keeps one from being a formula.
fn cells<'a>(
    columns: &'a [Column],
    row: &'a StringRecord,
) -> impl Iterator<Item = (&'a Column, &'a str)> {
    let plain = row.iter().map(|cell| {
        let guarded = cell
            .strip_prefix('\'')
            .filter(|rest| rest.starts_with(FORMULA_STARTS));
        guarded.unwrap_or(cell).trim()
    });
    columns
        .iter()
        .zip(plain)
        .filter(|(_, cell)| !matches!(*cell, "" | "-" | "–" | "n/a" | "N/A" | "#N/A"))
}

/// The items in a cell. Bars separate them, or else semicolons and line breaks, or else commas.
fn items(cell: &str) -> impl Iterator<Item = &str> {
    let choices: [&[char]; 3] = [&['|'], &[';', '；', '\n'], &[',', '，', '、']];
    let separators = choices
        .into_iter()
        .find(|&marks| cell.contains(marks))
        .unwrap_or_default();
    cell.split(separators)
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

impl Reader {
    /// A row with no term goes on with the `previous` concept, as merged cells do.
    fn concept(
        &mut self,
        columns: &[Column],
        row: &StringRecord,
        previous: Option<ConceptId>,
    ) -> Result<ConceptId> {
        ensure!(
            row.iter().skip(columns.len()).all(str::is_empty),
            "it has more cells than the header; put quotes around text that holds the separator"
        );
        let first = |field| {
            cells(columns, row)
                .find(|(column, _)| column.field == field)
                .map(|(_, cell)| cell)
        };
        let language = first(Field::Language)
            .unwrap_or_default()
            .replace('_', "-")
            .to_lowercase();
        ensure!(
            language.is_empty() || is_language(&language),
            "{language:?} is not a language tag such as en or zh-Hans"
        );
        let key = first(Field::Id)
            .map(|id| format!("id {id}"))
            .or(first(Field::Term).map(|term| format!("term {}", fold(term))));
        let id = match key {
            Some(key) => *self.described.entry(key).or_insert_with(|| {
                self.ontology.add(Concept {
                    weight: 1.0,
                    ..Concept::default()
                })
            }),
            None => previous.context("it has no term")?,
        };
        for (column, cell) in cells(columns, row) {
            let language = column.language.as_deref().unwrap_or(&language);
            let concept = &mut self.ontology.concepts[id.index()];
            let mut note = |name: &str| {
                concept
                    .attributes
                    .push(Attribute::text(name, cell.replace("\r\n", "\n")))
            };
            match column.field {
                Field::Term => self.term(id, cell, language),
                Field::Synonyms => items(cell)
                    .for_each(|item| self.label(id, item, language, LabelKind::Alternative)),
                Field::Hidden => {
                    items(cell).for_each(|item| self.label(id, item, language, LabelKind::Hidden))
                }
                Field::Weight => concept.weight = read_number(cell).context("the weight")?,
                Field::Id if self.ids.insert(cell.to_owned(), id).is_some() => {}
                Field::Id if cell.contains("://") || cell.starts_with("urn:") => {
                    concept.iri = Some(cell.to_owned())
                }
                Field::Id => note(skos::NOTATION),
                Field::Definition => note(skos::DEFINITION),
                Field::Note => note(skos::SCOPE_NOTE),
                Field::Other if !column.heading.is_empty() => note(&column.heading),
                _ => {}
            }
        }
        Ok(id)
    }

    fn term(&mut self, id: ConceptId, cell: &str, language: &str) {
        let concept = &mut self.ontology.concepts[id.index()];
        let marked = cell.strip_prefix(['-', '~']);
        if marked.is_some()
            && !std::mem::replace(&mut concept.background, true)
            && cell.starts_with('-')
        {
            self.ontology.axioms.push(Axiom::Excludes {
                concept: None,
                by: id,
            });
        }
        let is_named = concept
            .labels
            .iter()
            .any(|label| label.kind == LabelKind::Preferred && label.language == language);
        self.label(
            id,
            marked.unwrap_or(cell),
            language,
            if is_named {
                LabelKind::Alternative
            } else {
                LabelKind::Preferred
            },
        );
    }

    fn label(&mut self, id: ConceptId, text: &str, language: &str, kind: LabelKind) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if self.labels.insert((id, text.clone(), language.to_owned())) {
            self.ontology.concepts[id.index()]
                .labels
                .push(Label::new(&text, language, kind));
        }
    }

    fn refer(&mut self, id: ConceptId, field: Field, cell: &str) -> Result<()> {
        if !matches!(
            field,
            Field::Broader | Field::Narrower | Field::Related | Field::Unless
        ) {
            return Ok(());
        }
        let is_one_name = !self.names.meanings(cell).is_empty();
        for name in if is_one_name {
            vec![cell]
        } else {
            items(cell).collect()
        } {
            let other = self.find(name, field)?;
            let (below, above) = if field == Field::Narrower {
                (other, id)
            } else {
                (id, other)
            };
            match field {
                Field::Unless => self.ontology.axioms.push(Axiom::Excludes {
                    concept: Some(id),
                    by: other,
                }),
                Field::Related if self.links.insert((id.min(other), false, id.max(other))) => {
                    let kind = related(&mut self.ontology);
                    self.ontology.relations.push(Relation {
                        from: id,
                        kind,
                        to: other,
                        attributes: Vec::new(),
                    });
                }
                Field::Broader | Field::Narrower if self.links.insert((below, true, above)) => {
                    self.ontology.concepts[below.index()].broader.push(above);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A name with no row of its own is a term if it is in the hierarchy, and background if it
    /// excludes. A related one may be a slip, and is marked for `check` to find.
    fn find(&mut self, name: &str, field: Field) -> Result<ConceptId> {
        if let Some(&id) = self.ids.get(name) {
            return Ok(id);
        }
        if !self.names.meanings(name).is_empty() {
            return Ok(self.names.find(&self.ontology, name)?);
        }
        let is_doubtful = field == Field::Related;
        let id = self.ontology.add(Concept {
            kind: if is_doubtful {
                ConceptKind::Missing
            } else {
                ConceptKind::Concept
            },
            background: field == Field::Unless,
            ..Concept::new(name, &self.ontology.language, 1.0)
        });
        self.names.add(&self.ontology, id);
        Ok(id)
    }
}
