//! The user's rules for turning a page's fields into triples.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, NamedNodeRef, Term};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::harvest::{PAGE, PAGE_FIELDS};
use super::is_unfit_for_xml;
use super::ledger::Record;
use super::one_or_more::OneOrMore;
use super::privacy::{has_secret, public_iri};
use crate::links::vocabulary::{foaf, prefixes};
use crate::study::records::Row;

/// A longer text is cut.
const MAX_VALUE_BYTES: usize = 8 * 1024;
/// A record's further triples are left out. That is room for a paper with a thousand authors.
const MAX_RECORD_BYTES: usize = 256 * 1024;
/// A record is in no more sets of one field.
const MAX_SETS_PER_FIELD: usize = 16;
/// A longer value names no set.
const MAX_SET_NAME_BYTES: usize = 256;
const MAX_SET_FIELDS: usize = 16;

/// Where a property's values come from, as the user wrote it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    from: OneOrMore<String>,
    value: Option<String>,
    #[serde(default, rename = "as")]
    form: Form,
}

/// What a value becomes. One that is no date or number stays text.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    #[default]
    Text,
    Prose,
    Iri,
    Date,
    Number,
}

/// The rules for one subject, by property, as the user wrote them.
pub type Properties = BTreeMap<String, OneOrMore<Rule>>;

/// How a page becomes triples, and which sets it is in.
pub struct Mapping {
    page: Rules,
    /// For the things that a page lists, by their table.
    parts: BTreeMap<String, Rules>,
    sets: Vec<String>,
}

struct Rules(Vec<(NamedNode, Rule)>);

/// The triples of one record, which take no more than [`MAX_RECORD_BYTES`].
#[derive(Default)]
struct Triples {
    lines: BTreeSet<String>,
    bytes: usize,
}

impl Triples {
    fn add(&mut self, subject: &str, property: impl fmt::Display, object: impl fmt::Display) {
        let line = format!("<{subject}> {property} {object} .");
        if self.bytes + line.len() <= MAX_RECORD_BYTES {
            self.bytes += line.len();
            self.lines.insert(line);
        }
    }
}

impl Rules {
    fn new(properties: Properties, declared: &BTreeMap<String, String>) -> Result<Self> {
        let mut rules = Vec::new();
        for (name, written) in properties {
            for mut rule in written.0 {
                let property = rule.check(declared).and_then(|()| expand(&name, declared));
                rules.push((
                    property.with_context(|| format!("the property {name:?}"))?,
                    rule,
                ));
            }
        }
        Ok(Self(rules))
    }

    fn apply(&self, subject: &str, field: impl Fn(&str) -> Vec<String>, triples: &mut Triples) {
        let language = field("page.language")
            .pop()
            .unwrap_or_default()
            .replace('_', "-");
        let found = self.0.iter().map(|(property, rule)| {
            let first = rule
                .from
                .0
                .iter()
                .map(|name| cleaned(field(name)))
                .find(|found| !found.is_empty());
            (
                property,
                rule.form,
                first.unwrap_or_else(|| Vec::from_iter(rule.value.clone())),
            )
        });
        // If there is too much, it is the longest list that is cut.
        let mut found: Vec<_> = found.collect();
        found.sort_by_key(|(.., texts)| texts.len());
        for (property, form, texts) in found {
            for object in texts.iter().filter_map(|text| form.term(text, &language)) {
                triples.add(subject, property, object);
            }
        }
    }
}

impl Mapping {
    pub(super) fn new(
        declared: &BTreeMap<String, String>,
        properties: Properties,
        parts: BTreeMap<String, Properties>,
        mut sets: Vec<String>,
    ) -> Result<Self> {
        ensure!(
            !properties.is_empty(),
            "it has no [properties]; remove the file to get the default ones"
        );
        ensure!(
            sets.len() <= MAX_SET_FIELDS,
            "sets has more than {MAX_SET_FIELDS} fields"
        );
        sets.iter_mut().try_for_each(check_field).context("sets")?;
        let part = |(table, properties): (String, _)| {
            let rules =
                Rules::new(properties, declared).with_context(|| format!("[parts.{table}]"));
            Ok((table.trim().to_lowercase(), rules?))
        };
        Ok(Self {
            page: Rules::new(properties, declared)?,
            parts: parts.into_iter().map(part).collect::<Result<_>>()?,
            sets,
        })
    }

    /// The fields of records that it uses, as against those that every page has.
    pub(super) fn record_fields(&self) -> BTreeSet<&str> {
        let rules = self
            .parts
            .values()
            .chain([&self.page])
            .flat_map(|rules| &rules.0);
        let all = rules.flat_map(|(_, rule)| &rule.from.0).chain(&self.sets);
        all.map(String::as_str)
            .filter(|name| !name.starts_with(PAGE))
            .collect()
    }

    /// The tables whose records it makes into parts.
    pub(super) fn tables(&self) -> impl Iterator<Item = &str> {
        self.parts.keys().map(String::as_str)
    }

    /// The record of the page at `iri`, given the values of each of its fields, and what it lists.
    pub(super) fn record(
        &self,
        iri: String,
        field: impl Fn(&str) -> Vec<String>,
        listed: &[Row],
    ) -> Record {
        let mut triples = Triples::default();
        self.page.apply(&iri, &field, &mut triples);
        // An IRI has room for one fragment.
        for (table, rules) in self.parts.iter().filter(|_| !iri.contains('#')) {
            let rows = listed
                .iter()
                .filter(|row| values(row, "table").contains(table));
            for (number, row) in (1..).zip(rows) {
                let part = format!(
                    "{iri}#{}-{number}",
                    utf8_percent_encode(table, NON_ALPHANUMERIC)
                );
                let of_part = |name: &str| match name.starts_with(PAGE) {
                    true => field(name),
                    false => values(row, name),
                };
                triples.add(
                    &iri,
                    NamedNodeRef::new_unchecked(foaf::TOPIC),
                    format_args!("<{part}>"),
                );
                rules.apply(&part, of_part, &mut triples);
            }
        }
        let sets = self.sets.iter().flat_map(|name| {
            let names = cleaned(field(name))
                .into_iter()
                .filter(|value| value.len() <= MAX_SET_NAME_BYTES);
            let group = name.trim_start_matches(PAGE);
            names
                .take(MAX_SETS_PER_FIELD)
                .map(|value| (group.to_owned(), value))
        });
        Record {
            key: key_of(&iri),
            triples: Vec::from_iter(triples.lines),
            sets: Vec::from_iter(sets.collect::<BTreeSet<_>>()),
            iri,
        }
    }
}

/// The values of a field of an extracted record.
pub fn values(row: &Row, field: &str) -> Vec<String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    match row.get(field) {
        Some(Value::Array(list)) => list.iter().map(text).collect(),
        one => one.into_iter().map(text).collect(),
    }
}

fn cleaned(texts: Vec<String>) -> Vec<String> {
    texts.iter().filter_map(|text| clean(text)).collect()
}

/// The key of the record at an IRI.
pub fn key_of(iri: &str) -> u64 {
    xxh3_64(iri.as_bytes())
}

/// A value on one line and within the limit; `None` if it is blank or holds a secret.
fn clean(text: &str) -> Option<String> {
    let is_gap =
        |letter: char| letter.is_whitespace() || letter.is_control() || is_unfit_for_xml(letter);
    let words = text[..text.floor_char_boundary(MAX_VALUE_BYTES)].split(is_gap);
    let line = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    (!line.is_empty() && !has_secret(text)).then_some(line)
}

impl Form {
    fn term(self, text: &str, language: &str) -> Option<Term> {
        let special = match self {
            Self::Iri => return Some(NamedNode::new_unchecked(public_iri(text)?).into()),
            Self::Text => None,
            Self::Prose => Literal::new_language_tagged_literal(text, language).ok(),
            Self::Date => date(text),
            Self::Number => number(text),
        };
        Some(special.unwrap_or_else(|| text.into()).into())
    }
}

fn date(text: &str) -> Option<Literal> {
    let is_day = |text: &str| text.parse::<jiff::civil::Date>().is_ok();
    let (text, datatype) = match text.len() {
        4 if is_day(&format!("{text}-01-01")) => (text.into(), xsd::G_YEAR),
        7 if is_day(&format!("{text}-01")) => (text.into(), xsd::G_YEAR_MONTH),
        _ if let Ok(moment) = text.parse::<jiff::Timestamp>() => {
            (moment.to_string(), xsd::DATE_TIME)
        }
        _ => (
            text.parse::<jiff::civil::Date>().ok()?.to_string(),
            xsd::DATE,
        ),
    };
    // Many readers of RDF know no year before the first.
    (text.as_str() >= "0001").then(|| Literal::new_typed_literal(text, datatype))
}

fn number(text: &str) -> Option<Literal> {
    if let Ok(whole) = text.parse::<i64>() {
        return Some(whole.into());
    }
    let number = text
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())?;
    Some(Literal::new_typed_literal(number.to_string(), xsd::DECIMAL))
}

impl Rule {
    /// Also spells out a constant's prefix.
    fn check(&mut self, declared: &BTreeMap<String, String>) -> Result<()> {
        ensure!(
            self.from.0.is_empty() == self.value.is_some(),
            "give either `from` or `value`"
        );
        if let Some(value) = &mut self.value {
            *value = clean(value).context("its value is blank, or holds a password")?;
            if self.form == Form::Iri {
                *value = expand(value, declared)?.into_string();
            }
        }
        self.from.0.iter_mut().try_for_each(check_field)
    }
}

/// Also puts the name in lower case, as records have theirs.
fn check_field(name: &mut String) -> Result<()> {
    *name = name.trim().to_lowercase();
    let is_known = |page_field| PAGE_FIELDS.iter().any(|(known, _)| *known == page_field);
    if name.is_empty()
        || name
            .strip_prefix(PAGE)
            .is_some_and(|field| !is_known(field))
    {
        let known = PAGE_FIELDS
            .map(|(known, _)| format!("{PAGE}{known}"))
            .join(", ");
        bail!("there is no field {name:?}; a page has {known}");
    }
    Ok(())
}

/// The IRI that a prefixed name or a whole IRI stands for.
fn expand(name: &str, declared: &BTreeMap<String, String>) -> Result<NamedNode> {
    let name = name.trim().trim_start_matches('<').trim_end_matches('>');
    let (prefix, local) = name
        .split_once(':')
        .context("write a name like dcterms:title, or a whole IRI")?;
    let built_in = prefixes()
        .find(|&(known, _)| known == prefix)
        .map(|(_, iri)| iri);
    let iri = match declared.get(prefix).map(String::as_str).or(built_in) {
        Some(namespace) => format!("{}{local}", namespace.trim().trim_matches(['<', '>'])),
        None if local.starts_with("//") || matches!(prefix, "urn" | "info" | "tag") => name.into(),
        None => bail!("the prefix {prefix:?} is not under [prefixes]"),
    };
    ensure!(!has_secret(&iri), "its IRI holds a password");
    NamedNode::new(&iri).with_context(|| format!("{iri:?} is not an IRI"))
}
