//! What `haypile links check` watches besides a pile's pages, and how often.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{is_url, parse_address};

/// The table `[watch]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watching {
    /// Single URLs.
    pub urls: Vec<String>,
    /// Files of URLs, within the pile.
    pub lists: Vec<String>,
    /// RDF whose outgoing links are watched: URLs, or files within the pile.
    pub rdf: Vec<String>,
    /// SPARQL endpoints whose outgoing links are watched.
    pub endpoints: Vec<String>,
    /// If any, these properties make an outgoing link, and not the usual ones.
    pub predicates: Vec<String>,
    /// How often a service checks each link; 0 for never.
    pub every_hours: u32,
    /// On so many separate days a link must be found missing before it counts as removed.
    pub confirm_days: u32,
    /// The most new pages that one check fetches.
    pub new_pages: u32,
}

impl Default for Watching {
    fn default() -> Self {
        Self {
            urls: Vec::new(),
            lists: Vec::new(),
            rdf: Vec::new(),
            endpoints: Vec::new(),
            predicates: Vec::new(),
            every_hours: 7 * 24,
            confirm_days: 2,
            new_pages: 2000,
        }
    }
}

impl Watching {
    /// Whether anything is watched besides the pile's pages.
    pub fn has_sources(&self) -> bool {
        let sources = [&self.urls, &self.lists, &self.rdf, &self.endpoints];
        sources.iter().any(|list| !list.is_empty())
    }

    /// The files within the pile that it names.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        (self.lists.iter().chain(&self.rdf)).filter(|name| !is_url(name))
    }

    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn normalise(&mut self) -> Result<()> {
        let remote = self.rdf.iter_mut().filter(|name| is_url(name));
        for url in remote.chain(&mut self.urls).chain(&mut self.endpoints) {
            *url = parse_address(url)?.into();
        }
        for iri in &self.predicates {
            oxrdf::NamedNode::new(iri).with_context(|| format!("{iri:?} is not an IRI"))?;
        }
        [
            &mut self.urls,
            &mut self.lists,
            &mut self.rdf,
            &mut self.endpoints,
            &mut self.predicates,
        ]
        .into_iter()
        .for_each(super::drop_repeats);
        ensure!(self.confirm_days > 0, "confirm_days must be at least 1");
        Ok(())
    }
}
