//! schema.org's things in JSON-LD, read by their property names.
//!
//! No context is fetched or expanded: that would need the network, and pages use these names as
//! they are.

use foldhash::HashMap;
use serde_json::Value as Json;
use url::Url;

use super::MAX_RECORDS_PER_PAGE;
use super::draft::{Draft, MAX_OTHER_FIELDS};
use crate::paper::{doi, given_name_first, split_keywords};

/// A tree of JSON takes many times the room of its text.
const MAX_JSON_BYTES: usize = 1 << 20;
/// References let a small script name a great many nodes.
const MAX_NODES_PER_STEP: usize = 6000;
/// The room for all the things of one page.
const MAX_RECORDS_BYTES: usize = 8 << 20;

/// Each common field, with the paths of properties that give it.
const FIELDS: [(&str, &[&str]); 26] = [
    ("title", &["headline", "name"]),
    ("description", &["abstract", "description"]),
    (
        "date",
        &[
            "datePublished",
            "startDate",
            "datePosted",
            "uploadDate",
            "dateCreated",
        ],
    ),
    ("modified", &["dateModified"]),
    ("end_date", &["endDate"]),
    (
        "journal",
        &[
            "isPartOf/isPartOf/isPartOf",
            "isPartOf/isPartOf",
            "isPartOf",
        ],
    ),
    ("publisher", &["publisher"]),
    (
        "volume",
        &[
            "volumeNumber",
            "isPartOf/volumeNumber",
            "isPartOf/isPartOf/volumeNumber",
        ],
    ),
    ("issue", &["issueNumber", "isPartOf/issueNumber"]),
    ("first_page", &["pageStart"]),
    ("last_page", &["pageEnd"]),
    ("isbn", &["isbn"]),
    ("issn", &["issn", "isPartOf/issn"]),
    ("language", &["inLanguage"]),
    ("licence", &["license"]),
    ("type", &["@type"]),
    ("image", &["image/url", "image/contentUrl", "image"]),
    (
        "price",
        &[
            "offers/price",
            "offers/lowPrice",
            "offers/priceSpecification/price",
            "hasVariant/offers/price",
            "price",
        ],
    ),
    (
        "currency",
        &[
            "offers/priceCurrency",
            "offers/priceSpecification/priceCurrency",
            "hasVariant/offers/priceCurrency",
            "priceCurrency",
        ],
    ),
    ("availability", &["offers/availability"]),
    ("brand", &["brand", "manufacturer"]),
    ("sku", &["sku"]),
    (
        "rating",
        &["aggregateRating/ratingValue", "reviewRating/ratingValue"],
    ),
    (
        "reviews",
        &["aggregateRating/reviewCount", "aggregateRating/ratingCount"],
    ),
    (
        "place",
        &[
            "location",
            "address/addressLocality",
            "jobLocation/address/addressLocality",
        ],
    ),
    ("url", &["url"]),
];
/// Properties that are read apart from [`FIELDS`], or that repeat the page.
const SPENT: [&str; 6] = [
    "author",
    "creator",
    "keywords",
    "articleBody",
    "text",
    "mainEntityOfPage",
];
/// The ends of the types that describe a site or hold other things, and are not what a page is about.
const FURNITURE: [&str; 10] = [
    "WebSite",
    "List",
    "ListItem",
    "ImageObject",
    "Element",
    "Action",
    "Organization",
    "Person",
    "WPHeader",
    "WPFooter",
];

/// The ends of the types by which a site names its owner on every page.
const OWNERS: [&str; 8] = [
    "Business",
    "Store",
    "Corporation",
    "University",
    "School",
    "Library",
    "Museum",
    "NGO",
];
/// The tables of things beside which any other, such as a video, is an illustration.
const LEADING_TABLES: [&str; 3] = ["paper", "article", "product"];

/// The thing that a page is about, and the others that it describes. `is_work`: the page's other
/// markup says that it is a paper, an article or the like.
pub fn things<'a>(
    scripts: &[String],
    base: &'a Url,
    title: &str,
    is_work: bool,
) -> (Option<Draft<'a>>, Vec<Draft<'a>>) {
    let mut room = MAX_JSON_BYTES;
    let fitting = scripts.iter().filter(|script| {
        room.checked_sub(script.len())
            .inspect(|&left| room = left)
            .is_some()
    });
    let roots = Json::Array(fitting.filter_map(|script| parse(script)).collect());
    let mut graph = Graph::default();
    graph.note_ids(&roots);
    let tops: Vec<_> = graph
        .nodes(&roots)
        .into_iter()
        .flat_map(|root| match root.get("@graph") {
            Some(members) => graph.nodes(members),
            None => vec![root],
        })
        .take(MAX_RECORDS_PER_PAGE)
        .collect();
    let mut things = graph.step(&tops, "mainEntity");
    things.retain(|node| !is(node, &["List", "Question"]));
    things.extend(subjects(&tops, is_work));
    let has_own = things.iter().any(|node| types(node).next().is_some());
    let lists = [graph.step(&tops, "mainEntity"), tops.clone()].concat();
    let lists: Vec<_> = lists
        .into_iter()
        .filter(|node| !is(node, &["BreadcrumbList"]))
        .collect();
    let items = graph.step(&lists, "itemListElement");
    let items = [graph.step(&items, "item"), items].concat();
    things.extend(
        items
            .into_iter()
            .filter(|node| !is(node, &["ListItem", "Element"])),
    );
    let mut seen = foldhash::HashSet::default();
    things.retain(|&node| types(node).next().is_some() && seen.insert(std::ptr::from_ref(node)));

    let name = things
        .first()
        .and_then(|node| graph.texts(node, "name").next());
    let mut bytes = 0;
    let drafts = things
        .into_iter()
        .take(MAX_RECORDS_PER_PAGE)
        .map(|node| graph.draft(node, base));
    let mut drafts = drafts.take_while(|draft| {
        bytes += draft.bytes();
        bytes <= MAX_RECORDS_BYTES
    });
    let page = || Some(graph.draft(tops.iter().find(|node| is(node, &["Page"]))?, base));
    let mut own = if has_own { drafts.next() } else { page() };
    // An encyclopedia's `headline` is a gloss, such as "family of birds".
    if let Some(own) = own.as_mut().filter(|_| has_own)
        && let Some(name) = name.filter(|name| !name.is_empty() && title.starts_with(name))
        && !title.contains(&own.texts("title").concat())
    {
        own.fields.retain(|(field, _)| field != "title");
        own.fill("title", [name]);
    }
    (own, drafts.collect())
}

/// Those of the outermost nodes that a page may be about, the likeliest first.
fn subjects<'a>(tops: &[&'a Json], is_work: bool) -> Vec<&'a Json> {
    let mut subjects = tops.to_vec();
    subjects.retain(|node| !is(node, &FURNITURE) && !is(node, &["Page"]));
    let is_other = |node: &&Json| types(node).next().is_some() && !is(node, &OWNERS);
    if is_work || subjects.iter().any(is_other) {
        subjects.retain(is_other);
    }
    let leads = |table: String| LEADING_TABLES.contains(&table.as_str());
    subjects.sort_by_key(|node| !types(node).filter_map(table).any(leads));
    subjects
}

fn is(node: &Json, ends: &[&str]) -> bool {
    types(node).any(|kind| ends.iter().any(|end| kind.ends_with(end)))
}

/// Pages wrap their JSON in comments, end it with a semicolon, and break lines within its strings.
fn parse(script: &str) -> Option<Json> {
    let script = script
        .replace("<![CDATA[", "")
        .replace(|letter: char| letter.is_ascii_control(), " ");
    let json = &script[script.find(['{', '['])?..];
    serde_json::Deserializer::from_str(json)
        .into_iter()
        .next()?
        .ok()
}

/// `Book` of `Book`, `schema:Book` or `https://schema.org/Book`.
fn short(name: &str) -> &str {
    let prefixes = ["https://schema.org/", "http://schema.org/", "schema:"];
    prefixes
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
}

fn types(node: &Json) -> impl Iterator<Item = &str> {
    let kinds = node
        .get("@type")
        .or(node.get("type"))
        .unwrap_or(&Json::Null);
    let kinds = kinds
        .as_array()
        .map_or(std::slice::from_ref(kinds), Vec::as_slice);
    kinds.iter().filter_map(Json::as_str).map(short)
}

/// The table for things of a type; `None` for a web page as such.
fn table(kind: &str) -> Option<String> {
    let kind = kind.rsplit(['/', '#', ':']).next()?.to_lowercase();
    let families = [
        ("scholarlyarticle", "paper"),
        ("thesis", "paper"),
        ("article", "article"),
        ("posting", "article"),
        ("event", "event"),
        ("product", "product"),
        ("productgroup", "product"),
        ("videoobject", "video"),
    ];
    let family = families
        .iter()
        .find(|(end, _)| kind.ends_with(end) && kind != "jobposting");
    (!kind.ends_with("page")).then(|| family.map_or(kind.clone(), |(_, table)| table.to_string()))
}

/// The nodes that others can refer to by `@id`.
#[derive(Default)]
struct Graph<'a>(HashMap<&'a str, &'a Json>);

impl<'a> Graph<'a> {
    /// The parser has bounded the depth.
    fn note_ids(&mut self, json: &'a Json) {
        match json {
            Json::Array(items) => items.iter().for_each(|item| self.note_ids(item)),
            Json::Object(properties) => {
                if let Some(id) = json["@id"].as_str().filter(|_| properties.len() > 1) {
                    self.0.entry(id).or_insert(json);
                }
                properties.values().for_each(|value| self.note_ids(value));
            }
            _ => {}
        }
    }

    /// The values that a property's JSON stands for.
    fn nodes(&self, json: &'a Json) -> Vec<&'a Json> {
        match json {
            Json::Null => Vec::new(),
            Json::Array(items) => items.iter().flat_map(|item| self.nodes(item)).collect(),
            Json::Object(properties) => {
                match properties.get("@list").or(properties.get("@value")) {
                    Some(inner) => self.nodes(inner),
                    None => {
                        let id = json["@id"].as_str().filter(|_| properties.len() == 1);
                        vec![id.and_then(|id| self.0.get(id).copied()).unwrap_or(json)]
                    }
                }
            }
            _ => vec![json],
        }
    }

    fn step(&self, nodes: &[&'a Json], property: &str) -> Vec<&'a Json> {
        let prefixed = format!("schema:{property}");
        let values = nodes
            .iter()
            .filter_map(|node| node.get(property).or_else(|| node.get(&prefixed)));
        values
            .flat_map(|value| self.nodes(value))
            .take(MAX_NODES_PER_STEP)
            .collect()
    }

    /// A value as text: a thing by its name.
    fn text(&self, node: &'a Json) -> Option<String> {
        let literal = |node: &Json| match node {
            Json::String(text) => Some(htmlize::unescape(short(text)).into_owned()),
            Json::Number(_) | Json::Bool(_) => Some(node.to_string()),
            _ => None,
        };
        let under = |property| literal(self.step(&[node], property).first()?);
        literal(node)
            .or_else(|| under("name"))
            .or_else(|| under("value"))
            .or_else(|| {
                Some(format!(
                    "{} {}",
                    under("givenName").unwrap_or_default(),
                    under("familyName")?
                ))
            })
    }

    fn texts(&self, node: &'a Json, path: &str) -> impl Iterator<Item = String> {
        let ends = path
            .split('/')
            .fold(vec![node], |nodes, property| self.step(&nodes, property));
        ends.into_iter().filter_map(|end| self.text(end))
    }

    fn draft<'b>(&self, node: &'a Json, base: &'b Url) -> Draft<'b> {
        let mut draft = Draft::new(base);
        draft.fill("table", types(node).filter_map(table));
        // Anything else is part of a page or a site, which is no journal.
        let is_paper = draft.texts("table") == ["paper"];
        for (field, paths) in FIELDS
            .iter()
            .filter(|(field, _)| is_paper || *field != "journal")
        {
            paths
                .iter()
                .for_each(|path| draft.fill(field, self.texts(node, path)));
        }
        let name = |author: &'a Json| match types(author).any(|kind| kind == "Person") {
            true => Some(given_name_first(&self.text(author)?)),
            false => self.text(author),
        };
        for property in ["author", "creator"] {
            draft.fill(
                "author",
                self.step(&[node], property).into_iter().filter_map(name),
            );
        }
        draft.fill(
            "keyword",
            split_keywords(&draft.within_room(self.texts(node, "keywords")).join(";")),
        );
        let identifiers = ["identifier", "@id", "sameAs"]
            .into_iter()
            .flat_map(|path| self.texts(node, path));
        draft.fill("doi", identifiers.filter_map(|identifier| doi(&identifier)));

        let is_used = |key: &str| {
            key.starts_with('@')
                || SPENT.contains(&key)
                || FIELDS.iter().any(|(_, paths)| paths.contains(&key))
        };
        let keys = node
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys());
        for key in keys
            .map(|key| short(key))
            .filter(|key| !is_used(key))
            .take(MAX_OTHER_FIELDS)
        {
            draft.fill(
                &format!("schema.{}", key.to_lowercase()),
                self.texts(node, key),
            );
        }
        draft
    }
}
