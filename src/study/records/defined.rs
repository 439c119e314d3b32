//! The tables that the user defines with CSS selectors.

use anyhow::{Context, Result, anyhow, ensure};
use scraper::{ElementRef, Html, Node, Selector};
use url::Url;

use super::MAX_RECORDS_PER_PAGE;
use super::draft::{Draft, MAX_NAME_BYTES, MAX_OTHER_FIELDS};
use super::value::{self, Kind};
use crate::settings::{RecordTable, Settings};

const MAX_SELECTOR_BYTES: usize = 1000;
/// The parser of selectors calls itself for each bracket.
const MAX_SELECTOR_BRACKETS: usize = 20;
/// The fields that every record gets.
const RESERVED: [&str; 4] = ["table", "page", "site", "records"];
/// Elements within which a word can go on.
const INLINE: [&str; 14] = [
    "a", "abbr", "b", "bdi", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub",
    "sup",
];

/// A table's definition, checked.
pub struct Definition {
    pub name: String,
    pub pages: Vec<String>,
    each: Option<Selector>,
    pub fields: Vec<Field>,
}

/// `NAME[:TYPE] = SELECTOR [@ATTRIBUTE]`
pub struct Field {
    pub name: String,
    pub kind: Kind,
    /// `None`: the record's own element.
    selector: Option<Selector>,
    attribute: Option<String>,
}

fn selector(text: &str) -> Result<Selector> {
    ensure!(
        text.len() <= MAX_SELECTOR_BYTES
            && text.matches(['(', '[', '{']).count() <= MAX_SELECTOR_BRACKETS,
        "a selector may have {MAX_SELECTOR_BYTES} bytes and {MAX_SELECTOR_BRACKETS} brackets"
    );
    Selector::parse(text).map_err(|_| {
        anyhow!("`{text}` is not a CSS selector, or has a pseudo-class that needs a browser")
    })
}

/// A name as it is stored and compared.
pub fn checked_name(typed: &str) -> Result<String> {
    let name = typed.trim().to_lowercase();
    let is_plain = name
        .chars()
        .all(|letter| letter.is_alphanumeric() || letter == '_');
    ensure!(
        is_plain && (1..=MAX_NAME_BYTES / 2).contains(&name.len()),
        "the name `{name}` must have only letters, digits and _, in at most {} bytes",
        MAX_NAME_BYTES / 2
    );
    Ok(name)
}

/// Adds fields to one of the user's tables, or replaces those of the same name, and checks it.
pub fn define(settings: &mut Settings, table: &str, change: RecordTable) -> Result<()> {
    let name = checked_name(table)?;
    let mut table = settings.records.get(&name).cloned().unwrap_or_default();
    table.each = change
        .each
        .or(table.each)
        .filter(|each| !each.trim().is_empty());
    if !change.pages.is_empty() {
        table.pages = change.pages;
    }
    for text in change.fields {
        let new = Field::parse(&text).with_context(|| format!("the field `{text}`"))?;
        let is_replaced =
            |old: &&mut String| Field::parse(old).is_ok_and(|old| old.name == new.name);
        match table.fields.iter_mut().find(is_replaced) {
            Some(old) => *old = text,
            None => table.fields.push(text),
        }
    }
    Definition::parse(&name, &table)?;
    settings.records.insert(name, table);
    Ok(())
}

impl Field {
    pub fn parse(text: &str) -> Result<Self> {
        let (left, right) = text
            .split_once('=')
            .context("write it as NAME=SELECTOR, such as price:number=.cost")?;
        let (name, kind) = left
            .split_once(':')
            .map_or((left, None), |(name, kind)| (name, Some(kind.trim())));
        let name = checked_name(name)?;
        ensure!(
            !RESERVED.contains(&name.as_str()),
            "the name `{name}` is taken"
        );
        let named = |word: &str| {
            Kind::ALL
                .into_iter()
                .find(|kind| kind.name().eq_ignore_ascii_case(word))
        };
        let kind = kind
            .map_or(Some(Kind::of(&name)), named)
            .context("the types are text, list, number, date and url")?;
        let is_name = |text: &str| {
            text.chars()
                .all(|letter| letter.is_alphanumeric() || "-_:".contains(letter))
        };
        let (right, attribute) = match right.trim().rsplit_once('@') {
            Some((front, attribute)) if is_name(attribute) && !attribute.is_empty() => {
                (front.trim(), Some(attribute.to_lowercase()))
            }
            _ => (right.trim(), None),
        };
        let selector = (!right.is_empty()).then(|| selector(right)).transpose()?;
        Ok(Self {
            name,
            kind,
            selector,
            attribute,
        })
    }

    /// What an element says: an attribute that holds its value, or else its text.
    fn text_of(&self, element: ElementRef) -> Option<String> {
        let usual: &[&str] = match self.kind {
            Kind::Url => &["href", "src", "content"],
            Kind::Date => &["datetime", "content"],
            _ => &["content"],
        };
        match &self.attribute {
            Some(name) => element.attr(name).map(str::to_owned),
            None => Some(
                usual
                    .iter()
                    .find_map(|name| element.attr(name))
                    .map_or_else(|| visible_text(element), str::to_owned),
            ),
        }
    }
}

/// The depth of a page's tree is bounded.
fn visible_text(element: ElementRef) -> String {
    let mut text = String::new();
    for child in element.children() {
        match (child.value(), ElementRef::wrap(child)) {
            (Node::Text(piece), _) => text.push_str(piece),
            (Node::Element(tag), Some(inner))
                if !["script", "style", "template"].contains(&tag.name()) =>
            {
                let gap = if INLINE.contains(&tag.name()) {
                    ""
                } else {
                    " "
                };
                text.extend([gap, &visible_text(inner), gap]);
            }
            _ => {}
        }
    }
    text
}

impl Definition {
    pub fn parse(name: &str, table: &RecordTable) -> Result<Self> {
        let parse = || {
            ensure!(
                (1..=MAX_OTHER_FIELDS).contains(&table.fields.len()),
                "it needs from 1 to {MAX_OTHER_FIELDS} fields"
            );
            let field =
                |text: &String| Field::parse(text).with_context(|| format!("the field `{text}`"));
            Ok(Self {
                name: checked_name(name)?,
                pages: table.pages.clone(),
                each: table.each.as_deref().map(selector).transpose()?,
                fields: table.fields.iter().map(field).collect::<Result<_>>()?,
            })
        };
        parse().with_context(|| format!("the table `{name}`"))
    }

    /// The page's records that have any of the fields.
    pub fn records<'a>(
        &self,
        html: &Html,
        base: &'a Url,
        language: &str,
    ) -> impl Iterator<Item = Draft<'a>> {
        let scopes: Vec<_> = match &self.each {
            Some(each) => html
                .root_element()
                .select(each)
                .take(MAX_RECORDS_PER_PAGE)
                .collect(),
            None => vec![html.root_element()],
        };
        scopes.into_iter().filter_map(move |scope| {
            let mut record = Draft::new(base);
            for field in &self.fields {
                let selected = field
                    .selector
                    .iter()
                    .flat_map(|selector| scope.select(selector));
                let mut elements = selected
                    .chain(field.selector.is_none().then_some(scope))
                    .peekable();
                // An attribute is written for machines, whatever the page's language.
                let is_for_machines = field.attribute.is_some()
                    || elements
                        .peek()
                        .is_some_and(|it| it.attr("content").is_some());
                record.has_decimal_comma = value::has_decimal_comma(language) && !is_for_machines;
                let mut texts = elements
                    .filter_map(|element| field.text_of(element))
                    .peekable();
                if field.name == "price" && self.fields.iter().all(|other| other.name != "currency")
                {
                    record.fill(
                        "currency",
                        texts.peek().and_then(|price| value::currency(price)),
                    );
                }
                record.fill_as(&field.name, field.kind, texts);
            }
            record.fill("table", (!record.fields.is_empty()).then_some(&self.name));
            Some(record).filter(|record| !record.fields.is_empty())
        })
    }
}
