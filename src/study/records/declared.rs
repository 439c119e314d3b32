//! The records that a page declares: `citation_*`, Dublin Core, JSON-LD and OpenGraph.
//!
//! Where they disagree, they count in that order.

use scraper::Html;
use url::Url;

use super::draft::{Draft, MAX_OTHER_FIELDS};
use super::linked_data;
use crate::paper::{Declared, Paper};

/// Each common field, with the `<meta>` names that overrule JSON-LD and those that yield to it.
const FIELDS: [(&str, &[&str], &[&str]); 21] = [
    (
        "date",
        &[
            "citation_publication_date",
            "citation_date",
            "citation_cover_date",
            "citation_online_date",
            "citation_year",
            "dc.issued",
            "dc.date.issued",
            "dc.date",
            "dc.created",
            "dc.date.created",
        ],
        &["article.published_time", "book.release_date"],
    ),
    (
        "modified",
        &["dc.modified", "dc.date.modified"],
        &["article.modified_time", "og.updated_time"],
    ),
    (
        "journal",
        &[
            "citation_journal_title",
            "citation_conference_title",
            "citation_inbook_title",
        ],
        &[],
    ),
    (
        "publisher",
        &[
            "citation_publisher",
            "citation_dissertation_institution",
            "citation_technical_report_institution",
            "dc.publisher",
        ],
        &["og.site_name"],
    ),
    ("volume", &["citation_volume", "dc.source.volume"], &[]),
    ("issue", &["citation_issue", "dc.source.issue"], &[]),
    ("first_page", &["citation_firstpage"], &[]),
    ("last_page", &["citation_lastpage"], &[]),
    ("doi", &["citation_doi", "dc.identifier.doi"], &[]),
    ("isbn", &["citation_isbn"], &["book.isbn"]),
    ("issn", &["citation_issn", "dc.source.issn"], &[]),
    ("pdf", &["citation_pdf_url"], &[]),
    (
        "language",
        &["citation_language", "dc.language"],
        &["og.locale"],
    ),
    ("licence", &["dc.license", "dc.rights"], &[]),
    ("type", &["dc.type"], &["og.type"]),
    ("image", &[], &["og.image", "og.image.url"]),
    ("price", &[], &["product.price.amount", "og.price.amount"]),
    (
        "currency",
        &[],
        &["product.price.currency", "og.price.currency"],
    ),
    ("brand", &[], &["product.brand", "og.brand"]),
    (
        "availability",
        &[],
        &["product.availability", "og.availability"],
    ),
    ("keyword", &[], &["article.tag", "book.tag"]),
];

/// What a repository's `DC.type` has in it for a paper, in lower case.
const SCHOLARLY_TYPES: [&str; 6] = [
    "journal",
    "thesis",
    "dissertation",
    "preprint",
    "conference",
    "semantics/article",
];
/// The starts of the names in the four vocabularies.
const PREFIXES: [&str; 6] = ["citation_", "dc.", "og.", "article.", "book.", "product."];
/// The names that [`Declared::amend`] makes into common fields.
const DESCRIPTIVE: [&str; 10] = [
    "citation_title",
    "citation_author",
    "citation_authors",
    "citation_abstract",
    "citation_keywords",
    "dc.title",
    "dc.creator",
    "dc.subject",
    "og.title",
    "og.description",
];

/// The page's own record, if it declares one, and then those of the things that it lists.
pub fn records<'a>(html: &Html, base: &'a Url, title: &str) -> Vec<Draft<'a>> {
    let (mut pairs, mut scripts) = (Vec::new(), Vec::new());
    for element in html.root_element().descendent_elements() {
        let is_json = |kind: &str| {
            kind.trim()
                .to_ascii_lowercase()
                .starts_with("application/ld+json")
        };
        match element.value().name() {
            "meta" => {
                let names = ["name", "property"]
                    .into_iter()
                    .filter_map(|key| element.attr(key));
                // A page may give one element both, as `name=description property=og:description`.
                let mut names: Vec<_> =
                    names.filter(|&name| name != "citation_reference").collect();
                names.dedup();
                pairs.extend(
                    names
                        .into_iter()
                        .filter_map(|name| Some((name, element.attr("content")?))),
                );
            }
            "script" if element.attr("type").is_some_and(is_json) => {
                scripts.push(element.text().collect())
            }
            _ => {}
        }
    }
    let declared = Declared::new(pairs);
    let is_work = is_paper(&declared) || open_graph_table(&declared).is_some();
    let (own, mut listed) = linked_data::things(&scripts, base, title, is_work);
    listed
        .iter_mut()
        .for_each(|thing| thing.fill("listed", ["yes"]));
    let has_elements = declared.names().any(is_in_a_vocabulary);
    let mut own = (has_elements || own.is_some()).then(|| own_record(&declared, own, base));
    own.iter_mut().for_each(|own| own.fill("title", [title]));
    own.into_iter().chain(listed).collect()
}

fn is_in_a_vocabulary(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn is_paper(declared: &Declared) -> bool {
    let kinds = declared.all(&["dc.type"]).join(" ").to_lowercase();
    declared.names().any(|name| name.starts_with("citation_"))
        || SCHOLARLY_TYPES.iter().any(|kind| kinds.contains(kind))
}

fn open_graph_table(declared: &Declared) -> Option<&'static str> {
    declared.all(&["og.type"]).into_iter().find_map(|kind| {
        let family = kind.trim_start_matches("og:").split('.').next()?;
        let mut tables = ["article", "book", "product", "video", "music"].into_iter();
        tables.find(|table| table.eq_ignore_ascii_case(family))
    })
}

fn own_record<'a>(declared: &Declared, thing: Option<Draft>, base: &'a Url) -> Draft<'a> {
    let mut record = Draft::new(base);
    record.fill("table", is_paper(declared).then_some("paper"));
    for (field, names, _) in FIELDS {
        record.fill(field, declared.all(names));
    }
    // Only with a volume or an ISSN is the source a journal.
    if record.has("volume") || record.has("issn") {
        record.fill("journal", declared.all(&["dc.source"]));
    }
    let identifiers = declared.all(&["dc.identifier"]);
    record.fill("doi", identifiers.into_iter().filter_map(crate::paper::doi));
    for (field, values) in thing.into_iter().flat_map(|thing| thing.fields) {
        if !record.has(&field) {
            record.fields.push((field, values));
        }
    }
    for (field, _, names) in FIELDS {
        record.fill(field, declared.all(names));
    }
    record.fill("description", declared.all(&["og.description"]));
    let mut paper = Paper {
        title: record.texts("title").concat(),
        authors: record.texts("author"),
        summary: record.texts("description").concat(),
        keywords: record.texts("keyword"),
        ..Paper::default()
    };
    declared.amend(&mut paper);
    record.describe(paper);
    // OpenGraph's authors are often the addresses of profiles.
    let authors = declared.all(&["article.author", "book.author"]);
    record.fill(
        "author",
        authors.into_iter().filter(|author| !author.contains("://")),
    );

    let priced = record.has("price").then_some("product");
    record.fill("table", open_graph_table(declared).or(priced));

    let is_used = |name: &str| {
        let sources = FIELDS
            .iter()
            .flat_map(|(_, first, last)| first.iter().chain(*last));
        DESCRIPTIVE.contains(&name) || sources.into_iter().any(|&source| source == name)
    };
    let mut others: Vec<_> = declared
        .names()
        .filter(|name| is_in_a_vocabulary(name) && !is_used(name))
        .collect();
    others.sort_unstable();
    others.dedup();
    for name in others.into_iter().take(MAX_OTHER_FIELDS) {
        record.fill(name, declared.all(&[name]));
    }
    record
}
