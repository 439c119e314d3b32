//! The `citation_*` and Dublin Core `<meta>` elements with which repositories describe a paper.

use crate::paper::front::{authors, keywords};
use crate::paper::line::tidy;
use crate::paper::{Paper, Reference, addresses, references};

/// Names in lower case, each with its content.
pub struct Declared(Vec<(String, String)>);

impl Declared {
    /// The elements in a page's markup.
    pub fn of(html: &str) -> Self {
        let elements = pattern!(r#"(?i)<meta\s(?:[^>"']|"[^"]*"|'[^']*')*>"#).find_iter(html);
        let pairs = elements.filter_map(|element| {
            let attribute = |wanted: &str| {
                let mut attributes =
                    pattern!(r#"([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#)
                        .captures_iter(element.as_str());
                let found = attributes.find(|found| found[1].eq_ignore_ascii_case(wanted))?;
                Some(htmlize::unescape_attribute(
                    found.iter().skip(2).flatten().next()?.as_str(),
                ))
            };
            Some((
                attribute("name").or_else(|| attribute("property"))?,
                attribute("content")?,
            ))
        });
        Self::new(pairs)
    }

    /// From each element's name and content. `DC:Title` and `dcterms.title` become `dc.title`.
    pub fn new(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let plain = |name: &str| {
            let name = name.trim().to_ascii_lowercase();
            name.trim_start_matches("bepress_")
                .replace("dcterms", "dc")
                .replace(':', ".")
        };
        let pairs = pairs
            .into_iter()
            .map(|(name, content)| (plain(name.as_ref()), tidy(content.as_ref())));
        Self(pairs.filter(|(_, content)| !content.is_empty()).collect())
    }

    /// The name of each element.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The contents under the first of these names that the page uses.
    pub fn all(&self, names: &[&str]) -> Vec<&str> {
        let under = |wanted: &&str| -> Vec<&str> {
            self.0
                .iter()
                .filter(|(name, _)| name == wanted)
                .map(|(_, content)| content.as_str())
                .collect()
        };
        names
            .iter()
            .map(under)
            .find(|contents| !contents.is_empty())
            .unwrap_or_default()
    }

    /// Scholarly elements overrule the text. General ones, often the whole site's, only fill gaps.
    pub fn amend(&self, paper: &mut Paper) {
        let pick = |scholarly: &[&str], general: &str, is_missing: bool| {
            let names: Vec<&str> = scholarly
                .iter()
                .copied()
                .chain(is_missing.then_some(general))
                .collect();
            Some(self.all(&names)).filter(|contents| !contents.is_empty())
        };
        if let Some(titles) = pick(
            &["citation_title", "dc.title"],
            "og.title",
            paper.title.is_empty(),
        ) {
            paper.title = titles[0].to_owned();
        }
        let names = [
            "citation_author",
            "citation_authors",
            "dc.creator",
            "dc.creator.personalname",
            "dc.contributor",
        ];
        if let Some(lists) = pick(&names, "author", paper.authors.is_empty()) {
            let names = lists
                .iter()
                .flat_map(|list| list.split([';', '；']))
                .filter(|name| !name.trim().is_empty());
            // One list of all the authors comes in MEDLINE's style: "Smith JA;Jones B".
            let is_medline = lists == self.all(&["citation_authors"]);
            let medline = pattern!(r"^([^,]*[^,A-Z]) ([A-Z]{1,3})\s*$");
            let turned = |name| match is_medline {
                true => authors::given_name_first(&medline.replace(name, "$1, $2")),
                false => authors::given_name_first(name),
            };
            paper.authors = names.map(turned).collect();
        }
        if let Some(summaries) = pick(
            &["citation_abstract", "dc.abstract", "dc.description"],
            "description",
            paper.summary.is_empty(),
        ) {
            paper.summary = tidy(&pattern!(r"</?[a-z][\w:]*>").replace_all(summaries[0], " "));
        }
        if let Some(lists) = pick(
            &["citation_keywords", "citation_keyword", "dc.subject"],
            "keywords",
            paper.keywords.is_empty(),
        ) {
            paper.keywords = keywords::split(&lists.join(";"));
        }
        if let Some(emails) = pick(&["citation_author_email"], "", false) {
            paper.contacts = addresses::emails(&emails.join(" , "));
        }
        let cited = self.all(&["citation_reference"]);
        if !cited.is_empty() {
            paper.references =
                references::parse_all(cited.into_iter().map(str::to_owned).collect());
            paper.references.iter_mut().for_each(read_fields);
        }
    }
}

/// A reference may come as `citation_title=…; citation_doi=…`.
fn read_fields(reference: &mut Reference) {
    if reference.text.starts_with("citation_") {
        let mut fields = reference
            .text
            .split("citation_")
            .map(|field| field.trim_end_matches([';', ' ']));
        reference.title = fields
            .clone()
            .find_map(|field| field.strip_prefix("title="))
            .map(str::to_owned);
        reference.doi = fields.find_map(addresses::doi);
    }
}
