//! A record while its fields are gathered.

use url::Url;

use super::value::{self, Kind, Value};
use crate::paper::{Paper, doi, tidy};

/// Room for a long abstract.
const MAX_VALUE_BYTES: usize = 8 * 1024;
/// Room for the authors of a paper in particle physics.
const MAX_VALUES: usize = 6000;
/// Lists end where a record reaches this size.
const MAX_RECORD_BYTES: usize = 512 * 1024;
/// The most fields of one source that are kept beyond the common ones.
pub const MAX_OTHER_FIELDS: usize = 100;
pub const MAX_NAME_BYTES: usize = 80;

/// Of the sources that give a field, the first counts.
pub struct Draft<'a> {
    pub fields: Vec<(String, Vec<Value>)>,
    /// What relative addresses start from.
    base: &'a Url,
    bytes: usize,
    /// Set for text that was written for people.
    pub has_decimal_comma: bool,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a Url) -> Self {
        Self {
            fields: Vec::new(),
            base,
            bytes: 0,
            has_decimal_comma: false,
        }
    }

    /// Roughly the memory that its values take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first of some texts, as far as a record has room for them.
    pub fn within_room(&self, texts: impl Iterator<Item = String>) -> Vec<String> {
        let mut bytes = self.bytes;
        let fits = |text: &String| {
            bytes += text.len() + size_of::<Value>();
            bytes <= MAX_RECORD_BYTES
        };
        texts.take_while(fits).collect()
    }

    pub fn has(&self, field: &str) -> bool {
        self.fields.iter().any(|(name, _)| name == field)
    }

    /// A field's values that are text.
    pub fn texts(&self, field: &str) -> Vec<String> {
        let values = self
            .fields
            .iter()
            .filter(|(name, _)| name == field)
            .flat_map(|(_, values)| values);
        let text = |value: &Value| match value {
            Value::Text(text) => Some(text.clone()),
            Value::Number(_) => None,
        };
        values.filter_map(text).collect()
    }

    /// Gives a built-in field its values, unless it has some.
    pub fn fill(&mut self, field: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        self.fill_as(field, Kind::of(field), texts);
    }

    /// The same for any field. Text that is not of its type is kept as `FIELD_text`.
    pub fn fill_as(
        &mut self,
        field: &str,
        kind: Kind,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        if self.has(field) || field.len() > MAX_NAME_BYTES {
            return;
        }
        let line = |text: &str| tidy(&text[..text.floor_char_boundary(MAX_VALUE_BYTES)]);
        let texts = texts
            .into_iter()
            .take(MAX_VALUES)
            .map(|text| line(text.as_ref().trim()));
        let mut texts = texts.filter(|text| !text.is_empty()).peekable();
        let Some(first) = texts.peek().cloned() else {
            return;
        };
        let values: Vec<_> = match kind {
            Kind::List => {
                let texts = self.within_room(texts);
                self.bytes += texts
                    .iter()
                    .map(|text| text.len() + size_of::<Value>())
                    .sum::<usize>();
                texts.into_iter().map(Value::Text).collect()
            }
            _ => {
                self.bytes += first.len() + size_of::<Value>();
                Vec::from_iter(texts.find_map(|text| self.read(field, kind, text)))
            }
        };
        if !values.is_empty() {
            self.fields.push((field.to_owned(), values));
        } else if kind != Kind::List {
            self.fill_as(&format!("{field}_text"), Kind::Text, [first]);
        }
    }

    fn read(&self, field: &str, kind: Kind, text: String) -> Option<Value> {
        Some(Value::Text(match kind {
            Kind::Number => return value::number(&text, self.has_decimal_comma).map(Value::Number),
            Kind::Date => value::date(&text)?,
            Kind::Url => self
                .base
                .join(&text)
                .ok()
                .filter(|url| ["http", "https"].contains(&url.scheme()))?
                .into(),
            Kind::Text if field == "doi" => doi(&text)?,
            Kind::Text | Kind::List => text,
        }))
    }

    /// Takes a paper's title, authors, abstract and keywords, in the place of any that it has.
    pub fn describe(&mut self, paper: Paper) {
        for (field, texts) in [
            ("title", vec![paper.title]),
            ("author", paper.authors),
            ("description", vec![paper.summary]),
            ("keyword", paper.keywords),
        ] {
            self.fields.retain(|(name, _)| name != field);
            self.fill(field, texts);
        }
    }
}
