//! Makes examples of the top results that fit the topic.
//!
//! This happens once, and each result is judged by the topic that the user gave, never by one that
//! other results have shaped. So the topic cannot drift.

use std::io;

use foldhash::HashSet;

use super::{Crawl, Note, Searching};
use crate::engines::{Hit, Origin};
use crate::pile::{Adopted, Outcome, Row, UrlKey};

/// So many of each query's results are candidates.
const TOP_RESULTS: u32 = 10;
/// A candidate fits if it scores this many times the threshold.
const CLEAR_FIT: f32 = 1.3;
/// So many of the user's own make a topic that search results would only blur.
const ENOUGH_EXAMPLES: usize = 3;
const MAX_ADOPTED: usize = 10;
/// The frontier may never get to poor candidates, so the wait ends after so many pages without a fit.
const PATIENCE_PAGES: u32 = 8;

#[derive(Default)]
pub struct Examples {
    /// Those that have yet to be read.
    candidates: HashSet<UrlKey>,
    fitting: Vec<String>,
    pages_since_fit: u32,
}

impl Examples {
    pub fn nominate(&mut self, key: UrlKey) {
        self.candidates.insert(key);
    }

    pub fn accept(&mut self, url: &str) {
        self.fitting.push(url.to_owned());
        self.pages_since_fit = 0;
    }

    pub fn count_page(&mut self) {
        self.pages_since_fit = self.pages_since_fit.saturating_add(1);
    }
}

impl Searching {
    pub(super) fn weigh_candidate(&mut self, row: &Row, threshold: f32) {
        let examples = &mut self.memory.examples;
        if !examples.candidates.remove(&row.key()) || !self.adopted.is_empty() {
            return;
        }
        if let Outcome::Redirect(target) = &row.outcome {
            self.note(Note::Candidate(UrlKey::of(target)));
        } else if let Some(page) = row.stored_page()
            && page.relevant
            && page.duplicate_of.is_none()
            && page.score >= CLEAR_FIT * threshold
            && examples.fitting.len() < MAX_ADOPTED
            && !examples.fitting.contains(&row.url)
        {
            self.note(Note::Fits(row.url.clone()));
        }
    }
}

impl Crawl<'_> {
    /// Lets a result become an example if its page, which may be `known` already, fits.
    pub(super) fn nominate(
        &self,
        searching: &mut Searching,
        hit: &Hit,
        key: UrlKey,
        known: Option<&Row>,
    ) {
        // An example's own copy would teach nothing, and make the threshold too strict.
        let mut titles = searching
            .search
            .inquiries()
            .iter()
            .filter(|inquiry| inquiry.origin == Origin::Title);
        // On a shard, they would make its topic differ from the others'.
        if self.settings.examples.len() >= ENOUGH_EXAMPLES
            || self.settings.shard.is_some()
            || hit.rank >= TOP_RESULTS
            || titles.any(|inquiry| inquiry.query.opens(&hit.title))
        {
            return;
        }
        let (examples, key) = (&searching.memory.examples, known.map_or(key, Row::key));
        if searching.adopted.is_empty()
            && !examples.candidates.contains(&key)
            && !self.topic.examples.contains(&key)
        {
            searching.note(Note::Candidate(key));
            if let Some(row) = known {
                searching.weigh_candidate(row, self.knowledge.focus.threshold());
            }
        }
    }

    /// Has the topic built anew once enough results fit, or no more seem to come.
    pub(super) fn adopt_examples(&mut self, searching: &mut Searching) -> io::Result<()> {
        let (examples, search) = (&searching.memory.examples, &searching.search);
        let count = examples.fitting.len();
        if !searching.adopted.is_empty() || count == 0 || self.knowledge.focus.topic().is_none() {
            return Ok(());
        }
        let is_asking =
            |engine| search.has_work(engine) && search.free_at(engine, self.moment()).is_some();
        let is_dry = self.frontier.count() == 0 && !search.engines().any(is_asking);
        if count >= MAX_ADOPTED || examples.pages_since_fit >= PATIENCE_PAGES || is_dry {
            self.operator.notice(&format!(
                "search results that now serve as examples: {count}"
            ));
            let adopted = Adopted {
                stamp: searching.stamp,
                urls: examples.fitting.clone(),
            };
            adopted.save(&self.pile.folder)?;
            searching.adopted = adopted.urls;
            self.topic.is_stale = true;
        }
        Ok(())
    }
}
