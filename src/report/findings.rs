//! Asks a pile all that a report says of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use super::Options;
use crate::crawl::TOPIC;
use crate::handover::LastSync;
use crate::ontology::Compiled;
use crate::pile::{Steering, View, host_and_port};
use crate::progress::Progress;
use crate::settings::Settings;
use crate::study::cluster::{self, Clustering};
use crate::study::communities::{self, Analysis};
use crate::study::{Document, DocumentId, Index, Roll};

/// A page on the topic that repeats no other.
pub struct Find {
    pub id: DocumentId,
    pub score: f32,
    pub is_new: bool,
    pub is_example: bool,
}

pub struct Findings<'a> {
    pub options: &'a Options,
    pub index: Index,
    pub view: View,
    pub settings: Settings,
    pub steering: Steering,
    pub topic: Option<Compiled>,
    /// The best first.
    pub finds: Vec<Find>,
    /// The finds whose archives were gone before they could be indexed.
    pub textless: u64,
    /// The hosts of the finds with their numbers, the fullest first.
    pub sites: Vec<(String, usize)>,
    /// For each page that was read, in order: when, and whether it was a find.
    pub history: Vec<(u64, bool)>,
    pub clustering: Clustering,
    pub analysis: Analysis,
}

impl<'a> Findings<'a> {
    pub fn gather(
        index: Index,
        last_sync: &LastSync,
        options: &'a Options,
        progress: &mut Progress,
    ) -> Result<Self> {
        let pile = index.folder().clone();
        let view = View::open(&pile)?.context("there is no harvest yet to report on")?;
        let steering = Steering::read(&pile)?;
        let roll = Roll::call(&index, true)?;
        let history = history(&view, &roll)?;
        let by_words = cluster::Options {
            k: options.k,
            is_on_topic_only: true,
            ..Default::default()
        };
        let by_links = communities::Options {
            is_on_topic_only: true,
            ..Default::default()
        };
        let mut found = Self {
            options,
            settings: Settings::load(&pile)?.unwrap_or_default(),
            topic: pile.read_all(TOPIC)?.map(Compiled::new).transpose()?,
            clustering: Clustering::of(&index, by_words, progress)?,
            analysis: Analysis::of(&index, by_links, progress)?,
            finds: Vec::new(),
            textless: 0,
            sites: Vec::new(),
            index,
            view,
            steering,
            history,
        };
        found.rank_finds(&roll, last_sync)?;
        Ok(found)
    }

    fn rank_finds(&mut self, roll: &Roll, last_sync: &LastSync) -> Result<()> {
        let freed = self.index.freed()?;
        self.textless = freed.into_iter().filter(|&id| roll.has(id)).count() as u64;
        let mut examples = HashSet::default();
        for example in &self.settings.examples {
            examples.extend(self.index.document(example)?.map(|page| page.id));
        }
        let mut sites = BTreeMap::<String, usize>::new();
        self.index.each_document(0, |page| {
            if roll.has(page.id) {
                *sites.entry(host_and_port(&page.url).into()).or_default() += 1;
                let is_since = self.options.since.map(|since| page.fetched >= since);
                self.finds.push(Find {
                    id: page.id,
                    score: page.score,
                    is_new: is_since.unwrap_or_else(|| last_sync.is_new(page.copy)),
                    is_example: examples.contains(&page.id),
                });
            }
            Ok(())
        })?;
        // With no topic all scores are 0, and the links decide.
        let ranked = self.analysis.pages.iter();
        let ranks: HashMap<_, _> = ranked.map(|page| (page.id, page.pagerank)).collect();
        let rank = |find: &Find| ranks.get(&find.id).copied().unwrap_or_default();
        self.finds.sort_by(|one, other| {
            let by_score = other.score.total_cmp(&one.score);
            by_score.then_with(|| rank(other).total_cmp(&rank(one)))
        });
        self.sites = sites.into_iter().collect();
        self.sites
            .sort_by_key(|&(_, pages)| std::cmp::Reverse(pages));
        Ok(())
    }

    /// The first so many pages with these ids.
    pub fn pages(
        &self,
        ids: impl Iterator<Item = DocumentId>,
        most: usize,
    ) -> Result<Vec<Document>> {
        let pages = ids.map(|id| self.index.document_by_id(id));
        pages.filter_map(Result::transpose).take(most).collect()
    }
}

fn history(view: &View, roll: &Roll) -> Result<Vec<(u64, bool)>> {
    let finds: HashSet<_> = roll.pages.iter().map(|&(_, key)| key).collect();
    let directory = view.directory(|row| row.page().map(|_| row.time))?;
    let rows = directory.rows.into_iter();
    let mut read: Vec<_> = rows
        .map(|(key, (position, time))| (time, position, finds.contains(&key)))
        .collect();
    read.sort_unstable();
    Ok(read
        .into_iter()
        .map(|(time, _, is_find)| (time, is_find))
        .collect())
}
