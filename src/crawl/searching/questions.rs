//! Decides what to ask: first about the user's papers and topic, and then, whenever the links at
//! hand promise too little, about the best finds or for more results of the best queries.

use std::io;

use anyhow::Result;

use super::results::Source;
use super::{Crawl, Note, Searching};
use crate::crawl::start::stamp;
use crate::engines::{Origin, Plan, Query};
use crate::frontier::Judge;
use crate::net::Reach;
use crate::paper;
use crate::pile::{Row, UrlKey};
use crate::settings::is_url;

/// No more queries are learned once there are so many in all.
const MAX_QUERIES: usize = 800;
/// The best so many finds wait to be asked about.
const WAITING_FINDS: usize = 32;
/// Pages of results that may be asked for beyond the first ones: at the start, and for each find.
const FREE_PAGES: u64 = 20;
const PAGES_PER_FIND: u64 = 2;
const DEEPEST_PAGE: u16 = 20;
/// While a link promises this much, the crawl is not running dry.
const RICH_PROMISE: f32 = 0.95;
/// A query whose last page was better than this is followed before a new one is asked.
const NEW_QUERY_MERIT: f32 = 0.55;
/// A next page must promise this share of what the best link does.
const WORTHWHILE_SHARE: f32 = 0.3;

#[derive(Default)]
pub struct Questions {
    /// For each query, the share of its last page that was good, in 255ths; 0 while the next is awaited.
    merits: Vec<u8>,
    /// Each with its page's score; the best last.
    finds: Vec<(f32, Query)>,
}

impl Questions {
    pub fn set_merit(&mut self, inquiry: usize, merit: u8) {
        self.merits.resize(self.merits.len().max(inquiry + 1), 0);
        self.merits[inquiry] = merit;
    }

    /// Makes a query of a find's title and of the concepts that made it one.
    pub fn heed(&mut self, row: &Row) {
        let Some(page) = row
            .page()
            .filter(|page| page.relevant && page.duplicate_of.is_none())
        else {
            return;
        };
        let concepts = page.concepts.iter().map(|(name, _)| name);
        let title = [&page.title];
        if let Some(query) =
            Query::of_terms(title.into_iter().chain(concepts)).filter(|_| !page.concepts.is_empty())
        {
            let place = self.finds.partition_point(|(score, _)| *score < page.score);
            self.finds.insert(place, (page.score, query));
            self.finds
                .drain(..self.finds.len().saturating_sub(WAITING_FINDS));
        }
    }
}

impl Crawl<'_> {
    /// Makes the first queries, unless they were made from the same settings before.
    pub(super) fn plan_searches(&mut self, searching: &mut Searching) -> Result<()> {
        let settings = self.settings;
        if searching.stamp == searching.memory.planned {
            return Ok(());
        }
        let mut plan = Plan::new(&settings.search.queries)?;
        self.knowledge
            .focus
            .topic()
            .into_iter()
            .for_each(|topic| plan.add_topic(topic));
        for example in &settings.examples {
            if is_url(example) && settings.shard.is_some() {
                self.shared_title(example)?
                    .iter()
                    .for_each(|title| plan.add_title(title));
            } else if is_url(example) {
                let row = self.pile.catalog.follow(UrlKey::of(example))?;
                row.iter()
                    .filter_map(Row::page)
                    .for_each(|page| plan.add_title(&page.title));
            } else if let Some(file) = self.pile.folder.read(example)? {
                // An unreadable paper was named when the topic was built.
                paper::read_any(example, &mut file.reader(0), &mut ())
                    .iter()
                    .for_each(|paper| plan.add_paper(paper));
            }
        }
        plan.apply(&mut searching.search, 1);
        searching.note(Note::Planned(searching.stamp));
        let papers = Source {
            key: UrlKey(searching.stamp),
            origin: Origin::Reference,
            reach: Reach::Public,
        };
        self.take_hits(searching, plan.cited(), &papers)?;
        self.saving.commit_soon(self.time.now());
        Ok(())
    }

    /// Adds a query or a page if an engine has nothing to do and the frontier could be bettered.
    pub(super) fn ask_more(&mut self, searching: &mut Searching) -> io::Result<()> {
        let (search, questions, moment) = (
            &mut searching.search,
            &mut searching.memory.questions,
            self.moment(),
        );
        let is_idle = |engine| !search.has_work(engine) && search.free_at(engine, moment).is_some();
        if !search.engines().any(is_idle) {
            return Ok(());
        }
        // Each find pays for a few more pages of results, so a crawl that finds nothing soon ends.
        let asked: u64 = search
            .inquiries()
            .iter()
            .map(|inquiry| {
                u64::from(
                    inquiry
                        .pages
                        .saturating_sub((inquiry.origin != Origin::Learned).into()),
                )
            })
            .sum();
        if asked >= FREE_PAGES + PAGES_PER_FIND * self.knowledge.finds {
            return Ok(());
        }
        if self.frontier.is_refill_due() {
            self.refill()?;
        }
        let best = self.frontier.top().map(|slot| self.frontier.get(slot));
        let at_hand = best.map_or(0.0, |link| {
            self.knowledge.promise(&link.evidence, link.host)
        });
        let has_result_next =
            self.is_unsorted() && best.is_some_and(|link| link.lead.trail.depth == 0);
        if at_hand >= RICH_PROMISE || has_result_next {
            return Ok(());
        }
        loop {
            let open = search
                .inquiries()
                .iter()
                .zip(&mut questions.merits)
                .filter(|(inquiry, _)| (1..DEEPEST_PAGE).contains(&inquiry.pages));
            let deeper = open
                .max_by_key(|(_, merit)| **merit)
                .map(|(inquiry, merit)| (inquiry.clone(), merit));
            let can_learn = search.inquiries().len() < MAX_QUERIES && !questions.finds.is_empty();
            let least = if can_learn {
                NEW_QUERY_MERIT
            } else {
                at_hand * WORTHWHILE_SHARE
            };
            if let Some((inquiry, merit)) =
                deeper.filter(|(_, merit)| f32::from(**merit) / 255.0 > least)
            {
                *merit = 0;
                search.ask(inquiry.query, inquiry.origin, inquiry.pages + 1);
            } else if let Some((_, query)) = questions.finds.pop().filter(|_| can_learn) {
                search.ask(query, Origin::Learned, 1);
            } else {
                return Ok(());
            }
            if search.engines().any(|engine| search.has_work(engine)) {
                return Ok(());
            }
        }
    }
}

/// Tells whether what the first queries come from has changed.
pub fn sources_stamp(settings: &crate::settings::Settings) -> u64 {
    stamp(&(
        &settings.examples,
        &settings.terms,
        (&settings.ontology, &settings.branches),
        &settings.search.queries,
        settings.search.publishers,
    ))
}
