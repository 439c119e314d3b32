//! `publish.toml`: what the data set is called, where it will be, and its mapping.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Value};

use super::mapping::{Mapping, Properties};
use super::one_or_more::OneOrMore;
use super::privacy::public_iri;
use super::site::FEED;
use crate::settings::parse_address;
use crate::storage::Folder;

/// The file's name in a pile.
pub const PUBLISH_SETTINGS: &str = "publish.toml";
pub(super) const TEMPLATE: &str = include_str!("publish.toml");
const FORMAT: i64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What readers are told of the data set.
#[derive(Clone, Debug, Default)]
pub struct About {
    /// Its name.
    pub title: String,
    /// May be empty.
    pub description: String,
    /// Who stands behind it; may be empty.
    pub publisher: String,
    /// Whom harvesters write to.
    pub email: Option<String>,
    /// The IRI of its licence.
    pub license: Option<String>,
    /// The address of the published folder, with a slash at its end.
    pub url: Option<String>,
    /// The WebSub hubs.
    pub hubs: Vec<String>,
}

/// A pile's settings for publishing, checked.
pub struct Publishing {
    /// What readers are told.
    pub about: About,
    /// How a page becomes triples.
    pub mapping: Mapping,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    format: i64,
    title: String,
    description: String,
    publisher: String,
    email: String,
    license: String,
    url: String,
    hubs: OneOrMore<String>,
    sets: OneOrMore<String>,
    prefixes: BTreeMap<String, String>,
    properties: Properties,
    parts: BTreeMap<String, Properties>,
}

impl About {
    /// The name to give as author.
    pub fn author(&self) -> &str {
        match self.publisher.as_str() {
            "" => "haypile",
            name => name,
        }
    }

    /// The feed's address, which is its topic at a hub.
    pub fn feed_url(&self) -> Option<String> {
        self.url.as_ref().map(|folder| format!("{folder}{FEED}"))
    }
}

impl Publishing {
    /// A pile's settings, or the defaults if it has none.
    pub fn load(pile: &Folder) -> Result<Self> {
        let loaded =
            read_text(pile).and_then(|text| Self::parse(text.as_deref().unwrap_or(TEMPLATE)));
        loaded.with_context(|| pile.describe(PUBLISH_SETTINGS))
    }

    /// Sets some texts and the hubs in the file, which keeps its comments. If there is no file, it
    /// is made, with `title` until that is set. Nothing is written unless all is valid.
    pub fn remember(
        pile: &Folder,
        title: &str,
        texts: &[(&str, &str)],
        hubs: Option<&[String]>,
    ) -> Result<Self> {
        let remember = || {
            let stored = read_text(pile)?;
            let mut document: DocumentMut = stored.as_deref().unwrap_or(TEMPLATE).parse()?;
            let first = stored.is_none().then_some(("title", title));
            let texts = first
                .iter()
                .chain(texts)
                .map(|&(key, text)| (key, text.into()));
            let hubs = hubs.map(|hubs| hubs.iter().filter(|hub| !hub.is_empty()));
            let hubs = hubs.map(|hubs| ("hubs", Value::from(Array::from_iter(hubs))));
            let before = document.to_string();
            for (key, mut value) in texts.chain(hubs) {
                if let Some(written) = document.get(key).and_then(Item::as_value) {
                    *value.decor_mut() = written.decor().clone();
                }
                document[key] = value.into();
            }
            let text = document.to_string();
            let settings = Self::parse(&text)?;
            if stored.is_none() || text != before {
                pile.replace(PUBLISH_SETTINGS, text.as_bytes())?;
            }
            anyhow::Ok(settings)
        };
        remember().with_context(|| pile.describe(PUBLISH_SETTINGS))
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let format = text
            .parse::<DocumentMut>()?
            .get("format")
            .and_then(Item::as_integer);
        ensure!(
            format.is_none_or(|format| format <= FORMAT),
            "its format is newer than this haypile, which reads {FORMAT}"
        );
        let written: Written = toml_edit::de::from_str(text)?;
        Ok(Self {
            about: written.about()?,
            mapping: Mapping::new(
                &written.prefixes,
                written.properties,
                written.parts,
                written.sets.0,
            )?,
        })
    }
}

impl Written {
    fn about(&self) -> Result<About> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let address = |key: &str, text: &str| {
            let url = parse_address(text).with_context(|| key.to_owned())?;
            public_iri(url.as_str()).with_context(|| {
                format!("{key}: the address holds a secret, and would be published")
            })
        };
        let url = given(&self.url)
            .map(|text| address("url", &text))
            .transpose()?;
        ensure!(
            url.as_ref().is_none_or(|url| !url.contains('?')),
            "url is to be the address of a folder, with no query"
        );
        let hubs = self.hubs.0.iter().map(|hub| address("hubs", hub));
        let hubs = hubs.collect::<Result<Vec<_>>>()?;
        ensure!(
            hubs.is_empty() || url.is_some(),
            "a hub fetches the feed, so it needs the address of the published folder; give --url"
        );
        let email = given(self.email.trim().trim_start_matches("mailto:"));
        if let Some(email) = &email {
            let has_domain = email
                .split_once('@')
                .is_some_and(|(_, host)| host.contains('.'));
            ensure!(
                has_domain && !email.contains(char::is_whitespace),
                "email: {email:?} is not an e-mail address"
            );
        }
        let license = given(&self.license).map(|text| address("license", &text));
        Ok(About {
            title: given(&self.title).unwrap_or_else(|| "A haypile harvest".into()),
            description: self.description.trim().into(),
            publisher: self.publisher.trim().into(),
            email,
            license: license.transpose()?,
            url: url.map(|url| format!("{}/", url.trim_end_matches(FEED).trim_end_matches('/'))),
            hubs,
        })
    }
}

fn read_text(pile: &Folder) -> Result<Option<String>> {
    let bytes = pile
        .read(PUBLISH_SETTINGS)?
        .map_or(Ok(0), |file| file.size())?;
    ensure!(
        bytes <= MAX_FILE_BYTES,
        "it is larger than {} MiB",
        MAX_FILE_BYTES >> 20
    );
    let Some(bytes) = pile.read_all(PUBLISH_SETTINGS)? else {
        return Ok(None);
    };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not saved as UTF-8");
    Ok(Some(text.into_owned()))
}
