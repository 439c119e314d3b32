//! The queries of a search, and which page of which each engine is asked for next.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::desk::{Call, Cursor, Desk, MAX_REPLY_BYTES, without_key};
use super::services::{self, Question};
use super::station::{Manners, Moment, Standing, Station};
use super::{Engine, Hit, Origin, Query, SearchSettings, dealing, syntax};
use crate::frontier::Shard;
use crate::net::{Failure, Reach, Reply, Request};

/// No query is followed further.
pub const MAX_PAGES: u16 = 100;
const MAX_INQUIRIES: usize = 2000;

/// A query that is being asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inquiry {
    /// What is asked.
    pub query: Query,
    /// Why.
    pub origin: Origin,
    /// How many pages of results are wanted from each engine; 0 once it is withdrawn.
    pub pages: u16,
}

/// A page of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// A position in [`Search::inquiries`].
    pub inquiry: usize,
    /// Who gave it.
    pub engine: String,
    /// From 0.
    pub page: u16,
    /// The results.
    pub hits: Vec<Hit>,
    /// What they may reach: private addresses only if the engine is on one.
    pub reach: Reach,
}

/// What a journal holds of a search.
#[derive(Serialize, Deserialize)]
pub(super) enum Change {
    Inquiry(u16, Inquiry),
    /// These two are of the engine with this hash.
    Cursor(u32, Cursor),
    Standing(u32, Standing),
}

/// A meta-search in progress. Engines are numbered from 0, and each has one request at a time.
pub struct Search {
    settings: SearchSettings,
    contact: Option<String>,
    shard: Option<Shard>,
    desks: Vec<Desk>,
    inquiries: Vec<Inquiry>,
    pub(super) changes: Vec<Change>,
}

impl Search {
    /// A search with no queries yet.
    pub fn new(settings: &SearchSettings, manners: &Manners) -> Result<Self> {
        let desk = |engine| Desk {
            station: Station::new(engine, settings, manners),
            cursors: Vec::new(),
            template: None,
            call: None,
            redirect: None,
        };
        Ok(Self {
            desks: settings.engines()?.into_iter().map(desk).collect(),
            settings: settings.clone(),
            contact: manners.contact.clone(),
            shard: manners.shard,
            inquiries: Vec::new(),
            changes: Vec::new(),
        })
    }

    /// The engines' numbers.
    pub fn engines(&self) -> std::ops::Range<usize> {
        0..self.desks.len()
    }

    /// The engine with this number.
    pub fn engine(&self, engine: usize) -> &Engine {
        &self.desks[engine].station.engine
    }

    /// What last went wrong with an engine, unless it has answered since.
    pub fn last_error(&self, engine: usize) -> Option<&str> {
        self.desks[engine].station.standing.error.as_deref()
    }

    /// Every query so far.
    pub fn inquiries(&self) -> &[Inquiry] {
        &self.inquiries
    }

    /// Wants at least so many pages of a query. Says whether that is more than before.
    pub fn ask(&mut self, query: Query, origin: Origin, pages: u16) -> bool {
        let known = self
            .inquiries
            .iter()
            .position(|inquiry| inquiry.query == query);
        let (at, pages) = (known.unwrap_or(self.inquiries.len()), pages.min(MAX_PAGES));
        let is_more = at < MAX_INQUIRIES && known.is_none_or(|at| self.inquiries[at].pages < pages);
        if is_more {
            let origin = known.map_or(origin, |at| origin.min(self.inquiries[at].origin));
            self.set_inquiry(
                at as u16,
                Inquiry {
                    query,
                    origin,
                    pages,
                },
            );
        }
        is_more
    }

    /// Asks no more about the queries that `is_kept` declines.
    pub fn retain(&mut self, is_kept: impl Fn(&Inquiry) -> bool) {
        for at in 0..self.inquiries.len() {
            if self.inquiries[at].pages > 0 && !is_kept(&self.inquiries[at]) {
                self.set_inquiry(
                    at as u16,
                    Inquiry {
                        pages: 0,
                        ..self.inquiries[at].clone()
                    },
                );
            }
        }
    }

    fn set_inquiry(&mut self, at: u16, inquiry: Inquiry) {
        self.changes.push(Change::Inquiry(at, inquiry.clone()));
        self.apply(Change::Inquiry(at, inquiry));
    }

    /// Takes up a change from the journal. One that follows a lost part of it is passed over.
    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::Inquiry(at, inquiry) if usize::from(at) == self.inquiries.len() => {
                for desk in &mut self.desks {
                    let count =
                        syntax::phrasings(desk.station.engine.service, &inquiry.query).len();
                    desk.cursors.extend((0..count as u8).map(|phrasing| Cursor {
                        inquiry: at,
                        phrasing,
                        ..Cursor::default()
                    }));
                }
                self.inquiries.push(inquiry);
            }
            Change::Inquiry(at, inquiry) => {
                if let Some(known) = self
                    .inquiries
                    .get_mut(usize::from(at))
                    .filter(|known| known.query == inquiry.query)
                {
                    *known = inquiry;
                }
            }
            Change::Cursor(name, saved) => {
                let place = |cursor: &Cursor| (cursor.inquiry, cursor.phrasing);
                for desk in self
                    .desks
                    .iter_mut()
                    .filter(|desk| desk.names(&self.settings)[0] == name)
                {
                    if let Ok(at) = desk.cursors.binary_search_by_key(&place(&saved), place) {
                        desk.cursors[at] = saved;
                    }
                }
            }
            Change::Standing(name, standing) => {
                for desk in self
                    .desks
                    .iter_mut()
                    .filter(|desk| desk.names(&self.settings)[1] == name)
                {
                    desk.station.standing = standing.clone();
                }
            }
        }
    }

    /// Gives engines that had failed another try at once.
    pub fn forgive(&mut self) {
        self.desks
            .iter_mut()
            .for_each(|desk| desk.station.forgive());
    }

    /// What the user should be told, since the last call.
    pub fn notices(&mut self) -> impl Iterator<Item = String> {
        self.desks
            .iter_mut()
            .flat_map(|desk| desk.station.notices.drain(..))
    }

    /// When an engine could be asked, whether or not there is anything to ask; `None` if it has failed.
    pub fn free_at(&self, engine: usize, moment: Moment) -> Option<Duration> {
        self.desks[engine].station.ready_at(moment)
    }

    /// Whether an engine has a request under way, or pages still to be asked for.
    pub fn has_work(&self, engine: usize) -> bool {
        let desk = &self.desks[engine];
        desk.call.is_some()
            || desk.redirect.is_some()
            || desk.next_cursor(&self.inquiries).is_some()
    }

    /// When [`Search::start`] will give a request; `None` if only a reply or a new query can bring that about.
    pub fn ready_at(&self, engine: usize, moment: Moment) -> Option<Duration> {
        let is_waiting = self.desks[engine].call.is_none() && self.has_work(engine);
        self.free_at(engine, moment).filter(|_| is_waiting)
    }

    /// The engine's next request, if one is due. It may hold a key, and so is not for showing.
    /// One of [`Search::take_reply`], [`Search::take_failure`] and [`Search::cancel`] must follow.
    pub fn start(&mut self, engine: usize, moment: Moment) -> Option<Request> {
        self.ready_at(engine, moment)
            .filter(|&time| time <= moment.now)?;
        let desk = &mut self.desks[engine];
        let (cursor, redirects, mut request) = loop {
            if let Some(call) = desk.redirect.take() {
                break (
                    call.cursor,
                    call.redirects,
                    Request::get(call.url, call.reach),
                );
            }
            let at = desk.next_cursor(&self.inquiries)?;
            let (cursor, station) = (&mut desk.cursors[at], &desk.station);
            let inquiry = &self.inquiries[usize::from(cursor.inquiry)];
            let (query, service, had) = (&inquiry.query, station.engine.service, cursor.pages);
            let dealt = |shard| dealing::page(shard, service, inquiry, had);
            let Some(page) = self.shard.map_or(Some(had.into()), dealt) else {
                cursor.has_ended = true;
                continue;
            };
            if page != u32::from(had) {
                cursor.results = page * services::page_results(service);
            }
            let question = Question {
                engine: &station.engine,
                query,
                text: &syntax::phrasings(station.engine.service, query)
                    [usize::from(cursor.phrasing)],
                medium: self.settings.kind,
                page,
                offset: cursor.results,
                publishers: self.settings.publishers,
                contact: self.contact.as_deref(),
                key: station.key.as_ref(),
            };
            match services::request(&question, desk.template.as_ref()) {
                Some(request) => break (at, 0, request),
                None => cursor.has_ended = true,
            }
        };
        request.body_limit_bytes = MAX_REPLY_BYTES;
        desk.station.count_request(moment);
        let (url, reach) = (without_key(&request.url, &desk.station), request.reach);
        desk.call = Some(Call {
            cursor,
            url,
            reach,
            redirects,
        });
        Some(request)
    }

    /// Forgets a request that failed through no fault of the engine's. It is made again after `rest`.
    pub fn cancel(&mut self, engine: usize, rest: Duration, moment: Moment) {
        let desk = &mut self.desks[engine];
        if desk.call.take().is_some() {
            desk.station.refund(rest, moment);
        }
    }

    /// Takes in that an engine gave no reply.
    pub fn take_failure(&mut self, engine: usize, failure: &Failure, moment: Moment) {
        let desk = &mut self.desks[engine];
        let Some(call) = desk.call.take() else { return };
        desk.station.land(None, moment);
        match failure {
            Failure::PrivateAddress | Failure::NoSuchHost | Failure::Tls(_) => {
                desk.station.fail(&failure.to_string(), moment)
            }
            _ => desk.station.stumble(&failure.to_string(), moment),
        }
        self.note(engine, call.cursor);
    }

    /// Takes in an engine's reply, and gives its results if it has any.
    pub fn take_reply(&mut self, engine: usize, reply: &Reply, moment: Moment) -> Option<Answer> {
        let desk = &mut self.desks[engine];
        let call = desk.call.take()?;
        let (at, before) = (call.cursor, desk.cursors[call.cursor]);
        let reach = reply.reach.min(call.reach);
        desk.station.land(Some(&reply.head), moment);
        let sheet = desk.read(call, reply).unwrap_or_else(|fault| {
            desk.suffer(at, fault, reply, moment);
            None
        });
        let answer = sheet.map(|mut sheet| {
            desk.station.succeed();
            desk.cursors[at].advance(&mut sheet);
            let query = &self.inquiries[usize::from(before.inquiry)].query;
            sheet
                .hits
                .retain(|hit| !query.rules_out(&format!("{} {}", hit.title, hit.snippet)));
            let engine = desk.station.engine.to_string();
            Answer {
                inquiry: before.inquiry.into(),
                engine,
                page: before.pages,
                hits: sheet.hits,
                reach,
            }
        });
        self.note(engine, at);
        answer
    }

    fn note(&mut self, engine: usize, cursor: usize) {
        let desk = &self.desks[engine];
        let [search, engine] = desk.names(&self.settings);
        self.changes
            .retain(|change| !matches!(change, Change::Standing(name, _) if *name == engine));
        self.changes.extend([
            Change::Cursor(search, desk.cursors[cursor]),
            Change::Standing(engine, desk.station.standing.clone()),
        ]);
    }
}
