//! The user's rules for turning a page's fields into triples.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::marker::PhantomData;

use anyhow::{Context, Result, bail, ensure};
use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, Term};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer};
use xxhash_rust::xxh3::xxh3_64;

use super::harvest::PAGE_FIELDS;
use super::is_unfit_for_xml;
use super::ledger::Record;
use super::privacy::{has_secret, public_iri};
use crate::links::vocabulary::prefixes;

/// A longer text is cut.
const MAX_VALUE_BYTES: usize = 8 * 1024;
/// A record's further triples are left out. That is room for a paper with a thousand authors.
const MAX_RECORD_BYTES: usize = 256 * 1024;
/// A record is in no more sets of one field.
const MAX_SETS_PER_FIELD: usize = 16;
/// A longer value names no set.
const MAX_SET_NAME_BYTES: usize = 256;
const MAX_SET_FIELDS: usize = 16;

/// A list, which may be written as its only member.
pub struct OneOrMore<T>(pub Vec<T>);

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

/// How a page becomes triples, and which sets it is in.
pub struct Mapping {
    rules: Vec<(NamedNode, Rule)>,
    sets: Vec<String>,
}

impl Mapping {
    pub(super) fn new(
        declared: &BTreeMap<String, String>,
        properties: BTreeMap<String, OneOrMore<Rule>>,
        sets: &[String],
    ) -> Result<Self> {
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
        ensure!(
            !rules.is_empty(),
            "it has no [properties]; remove the file to get the default ones"
        );
        ensure!(
            sets.len() <= MAX_SET_FIELDS,
            "sets has more than {MAX_SET_FIELDS} fields"
        );
        sets.iter()
            .try_for_each(|field| check_field(field))
            .context("sets")?;
        let sets = sets.to_vec();
        Ok(Self { rules, sets })
    }

    /// The record of the page at `iri`, given the values of each of its fields.
    pub(super) fn record(&self, iri: String, field: impl Fn(&str) -> Vec<String>) -> Record {
        let values = |name: &str| Vec::from_iter(field(name).iter().filter_map(|text| clean(text)));
        let language = values("page.language")
            .pop()
            .unwrap_or_default()
            .replace('_', "-");
        let found = self.rules.iter().map(|(property, rule)| {
            let first = rule
                .from
                .0
                .iter()
                .map(|name| values(name))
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
        let (mut triples, mut bytes) = (BTreeSet::new(), 0);
        for (property, form, texts) in found {
            for object in texts.iter().filter_map(|text| form.term(text, &language)) {
                let line = format!("<{iri}> {property} {object} .");
                if bytes + line.len() <= MAX_RECORD_BYTES {
                    bytes += line.len();
                    triples.insert(line);
                }
            }
        }
        let sets = self.sets.iter().flat_map(|name| {
            let names = values(name)
                .into_iter()
                .filter(|value| value.len() <= MAX_SET_NAME_BYTES);
            let group = name.trim_start_matches("page.");
            names
                .take(MAX_SETS_PER_FIELD)
                .map(|value| (group.to_owned(), value))
        });
        Record {
            key: key_of(&iri),
            triples: Vec::from_iter(triples),
            sets: Vec::from_iter(sets.collect::<BTreeSet<_>>()),
            iri,
        }
    }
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
        self.from.0.iter().try_for_each(|field| check_field(field))
    }
}

fn check_field(name: &str) -> Result<()> {
    let is_known = |page_field| PAGE_FIELDS.iter().any(|(known, _)| *known == page_field);
    if name.is_empty()
        || name
            .strip_prefix("page.")
            .is_some_and(|field| !is_known(field))
    {
        let known = PAGE_FIELDS
            .map(|(known, _)| format!("page.{known}"))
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

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

// An untagged enum would do what this visitor does, but hide what is wrong within a member.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a text in quotes, a table, or a list of them")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                T::deserialize(text.into_deserializer()).map(|one| vec![one])
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Vec<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(table)).map(|one| vec![one])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }
        }

        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}
