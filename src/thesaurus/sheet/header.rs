//! Finds the header, which also shows what separates the cells.

use csv::{ReaderBuilder, StringRecord};

use crate::thesaurus::names::fold;
use crate::thesaurus::outline::is_language;

/// Titles and remarks may fill this many rows above the header.
const MAX_ROWS_ABOVE: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Term,
    Synonyms,
    Hidden,
    Broader,
    Narrower,
    Related,
    Unless,
    Weight,
    Language,
    Id,
    Definition,
    Note,
    /// Kept as an attribute.
    Other,
}

/// What people and ISO 25964 call each column, without spaces or a plural's ending.
const HEADINGS: [(Field, &str); 12] = [
    (
        Field::Term,
        "term label preflabel preferredlabel preferredterm concept descriptor keyword name subject begriff deskriptor schlagwort 术语 主题词 叙词 关键词",
    ),
    (
        Field::Synonyms,
        "synonym altlabel alternative alternativelabel alternativeterm usedfor usefor uf synonyme bf 同义词 代",
    ),
    (Field::Hidden, "hidden hiddenlabel"),
    (
        Field::Broader,
        "broader broaderterm broaderconcept bt parent oberbegriff ob 上位词 属",
    ),
    (
        Field::Narrower,
        "narrower narrowerterm narrowerconcept nt children unterbegriff unterbegriffe ub 下位词 分",
    ),
    (
        Field::Related,
        "related relatedterm relatedconcept rt seealso verwandt vb 相关词 参",
    ),
    (Field::Unless, "unless"),
    (Field::Weight, "weight gewicht 权重"),
    (Field::Language, "language lang sprache 语言"),
    (Field::Id, "id iri uri identifier notation code"),
    (Field::Definition, "definition 定义"),
    (Field::Note, "note scopenote sn 注释"),
];

pub struct Column {
    pub heading: String,
    pub field: Field,
    /// As in `term@de` or `Synonyms (de)`.
    pub language: Option<String>,
}

impl Column {
    pub fn new(heading: &str) -> Self {
        let folded = fold(heading).replace("(s)", "");
        let name = folded.trim_start_matches("skos:");
        let field = |name: &str| {
            let letters: String = name
                .chars()
                .filter(|letter| letter.is_alphanumeric())
                .collect();
            let is_meant = |names: &str| {
                names
                    .split(' ')
                    .any(|name| name == letters || Some(name) == letters.strip_suffix('s'))
            };
            HEADINGS
                .iter()
                .find(|(_, names)| is_meant(names))
                .map(|&(field, _)| field)
        };
        let tagged = name
            .trim_end_matches([')', ']'])
            .rsplit_once(['@', '(', '[', '_', ' ']);
        // "Term (de)" has a language, but "Used for", "Term ID" and "Term URI" have none.
        let is_tag = |tag: &str| {
            name.contains('@') || is_language(tag) && tag.len() != 3 && !["id", "no"].contains(&tag)
        };
        let tagged = tagged.filter(|(_, tag)| is_tag(tag));
        let identifier = name
            .ends_with("id")
            .then(|| field(&name[..name.len() - 2]))
            .flatten()
            .map(|of| if of == Field::Term { Field::Id } else { of });
        let known = field(tagged.map_or(name, |(name, _)| name)).or(identifier);
        Self {
            heading: heading.trim().to_owned(),
            field: known.unwrap_or(Field::Other),
            language: tagged.map(|(_, tag)| tag.to_owned()),
        }
    }
}

/// The rows of a table, with their cells trimmed.
pub fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .trim(csv::Trim::All);
    // Valid text in memory, with rows of any length, gives no errors.
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

pub struct Header {
    pub separator: u8,
    /// How many records come before the data.
    pub records: usize,
    pub columns: Vec<Column>,
}

impl Header {
    /// The early row that names a term column and most other known ones.
    pub fn find(text: &str) -> Option<Self> {
        let candidates = b",;\t|".iter().flat_map(|&separator| {
            let rows = records(text, separator).take(MAX_ROWS_ABOVE);
            (1..).zip(rows).map(move |(records, row)| Self {
                separator,
                records,
                columns: row.iter().map(Column::new).collect(),
            })
        });
        let named = candidates.filter(|header| {
            header
                .columns
                .iter()
                .any(|column| column.field == Field::Term)
        });
        named.min_by_key(|header| {
            (
                std::cmp::Reverse(header.known()),
                header.records,
                std::cmp::Reverse(header.columns.len()),
            )
        })
    }

    pub fn known(&self) -> usize {
        self.columns
            .iter()
            .filter(|column| column.field != Field::Other)
            .count()
    }
}

/// Whether a file that starts with this line is a table, whatever its name.
pub fn has_header(line: &str) -> bool {
    Header::find(line).is_some_and(|header| header.known() > 1 && header.separator != b'|')
}
