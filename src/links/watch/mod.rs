//! Watches a pile's pages, lists of URLs and the outgoing links of RDF, after DSNotify (Popitsch and
//! Haslhofer, 2010).
//!
//! ```text
//! sources -> schedule -> visit -> changes -> moves -> health
//!                          |        `-> discovery
//!                          `-> content, description, disguise -> probes
//! ```
//!
//! The pile is committed before the store, and the store before the event log. After a cut the
//! store asks again for what it has not heard of, and the pile takes the same page only once.

mod changes;
mod content;
mod decision;
mod description;
mod discovery;
mod disguise;
mod health;
mod link;
mod moves;
mod names;
mod probes;
mod schedule;
mod sources;
mod store;
#[cfg(test)]
mod tests;
mod visit;

use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

pub use self::decision::{Decision, USERS_WORD, decide};
pub use self::health::{
    HEALTH, Health, LastCopies, Standing, State, each_standing, health, history, standing,
};
use self::link::{Link, Purpose, document_of};
pub use self::schedule::next_check;
pub use self::sources::{predicates, target_of};
pub use self::store::WATCH;
use self::store::{Round, Store};
use crate::crawl::{Courier, Intake, Premises, Undelivered};
use crate::pile::Pause;
use crate::progress::Progress;
use crate::settings::{Settings, parse_address};
use crate::storage::{Disk, Folder};

/// A commit comes after this many answers, or [`COMMIT_INTERVAL`], whichever is first.
const COMMIT_ANSWERS: usize = 64;
const COMMIT_INTERVAL: Duration = Duration::from_secs(30);
/// So many of the queue's first links are looked at when the courier has room.
const QUEUE_WINDOW: i64 = 1024;

/// Why a check ended before it was whole. The next one goes on from there.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Interruption {
    /// The user said so, or another pile's turn came.
    #[error("stopped")]
    Stopped,
    /// It has made the requests that it was allowed.
    #[error("at its limit of requests")]
    PageLimit,
    /// A budget forbids more, for this long at least.
    #[error("paused")]
    Paused(Pause, Duration),
}

/// What one run of a check came to.
#[derive(Clone, Debug)]
pub struct Checked {
    /// Set unless the check is whole.
    pub interruption: Option<Interruption>,
    /// The documents that were asked for.
    pub requests: u64,
    /// The creates, updates, removes and moves that were announced.
    pub events: [u64; 4],
    /// How the links stand now.
    pub health: Health,
}

/// Checks a pile's links, or goes on with a check that was cut short. It asks for no more than
/// `max_pages` documents. An error leaves the pile as a power cut would.
pub fn check(
    disk: &Disk,
    premises: Premises<'_>,
    max_pages: Option<u64>,
    progress: &mut Progress,
) -> Result<Checked> {
    let is_scheduled = premises.turn.is_some();
    let mut check = Check::open(disk, premises, progress)?;
    // A service asks again and again during a pause, and must not wear out the card meanwhile.
    if is_scheduled && let Some((pause, wait)) = check.intake.pause()? {
        check.intake.close()?;
        return Ok(Checked {
            interruption: Some(Interruption::Paused(pause, wait)),
            requests: 0,
            events: [0; 4],
            health: health(&check.folder).ok().flatten().unwrap_or_default(),
        });
    }
    check.max_pages = max_pages.unwrap_or(u64::MAX);
    let interruption = match check.run(is_scheduled) {
        Ok(()) => None,
        Err(error) if matches!(error.downcast_ref(), Some(Undelivered::Stopped)) => {
            Some(Interruption::Stopped)
        }
        Err(error) => Some(error.downcast()?),
    };
    Ok(Checked {
        interruption,
        requests: check.requests,
        events: check.store.announced,
        health: check.close()?,
    })
}

/// An address as it was typed, and as the crawl would spell it.
fn spellings(url: &str) -> impl Iterator<Item = String> {
    let parsed = parse_address(url).ok().map(String::from);
    [url.to_owned()].into_iter().chain(parsed)
}

/// The state of a run. Each file here adds one job to it.
struct Check<'a> {
    folder: Folder,
    settings: &'a Settings,
    intake: Intake<'a>,
    store: Store,
    progress: &'a mut Progress,
    probes: probes::Probes,
    /// The keys of the documents that the courier holds.
    asked: HashSet<i64>,
    requests: u64,
    max_pages: u64,
    /// How many more new pages may wait.
    room_for_pages: u64,
}

impl<'a> Check<'a> {
    fn open<'p: 'a>(
        disk: &Disk,
        premises: Premises<'p>,
        progress: &'a mut Progress,
    ) -> Result<Self> {
        let Premises {
            folder,
            settings,
            courier,
            clock,
            operator,
            manners,
            turn,
        } = premises;
        let store = Store::open(disk)?;
        let waiting = store.count("purpose = 'Found'")?;
        Ok(Self {
            folder: folder.clone(),
            settings,
            intake: Intake::open(Premises {
                folder,
                settings,
                courier,
                clock,
                operator,
                manners,
                turn,
            })?,
            store,
            progress,
            probes: Default::default(),
            asked: HashSet::default(),
            requests: 0,
            max_pages: 0,
            room_for_pages: discovery::MAX_WAITING_PAGES.saturating_sub(waiting),
        })
    }

    fn close(mut self) -> Result<Health> {
        if std::mem::take(&mut self.store.round.has_retired) {
            self.intake.unfold_orphans()?;
        }
        self.commit()?;
        let health = Health::save(&self.store, &self.folder, self.intake.date())?;
        self.intake.close()?;
        self.progress.clear();
        Ok(health)
    }

    fn commit(&mut self) -> Result<()> {
        self.intake.commit()?;
        self.store.commit()
    }

    fn run(&mut self, is_scheduled: bool) -> Result<()> {
        if !self.store.round.is_open {
            self.enrol_pages()?;
            let Round {
                number,
                finished,
                logged,
                has_retired,
                sources,
                sources_read,
                ..
            } = self.store.round;
            // A service returns daily for a few links, which is no reason to fetch a dump again.
            let is_fresh =
                (self.stale_before(is_scheduled)..=self.intake.date()).contains(&sources_read);
            self.store.round = Round {
                number: number + 1,
                is_open: true,
                finished,
                logged,
                has_retired,
                sources: if is_fresh { sources } else { 0 },
                sources_read,
                ..Round::default()
            };
            self.fill_queue(is_scheduled)?;
        }
        self.heed_limits(true)?;
        let sources = xxh3_64(&postcard::to_stdvec(&self.settings.watch)?).max(1);
        if self.store.round.sources != sources {
            let is_whole = self.read_sources()?;
            self.store.round.sources_read = if is_whole { self.intake.date() } else { 0 };
            self.store.round.sources = sources;
        }
        loop {
            self.work_through_queue()?;
            self.settle_vanished_hosts()?;
            self.match_moves()?;
            if !std::mem::replace(&mut self.store.round.has_scouted, true) {
                self.send_scouts()?;
            }
            if self.store.is_queue_empty()? {
                break;
            }
        }
        self.conclude()?;
        (self.store.round.is_open, self.store.round.finished) = (false, Some(self.intake.date()));
        Ok(())
    }

    /// Fails with an [`Interruption`] if the run must end, and else says whether it may ask for more.
    /// The limit of requests ends it only once it `is_idle`.
    fn heed_limits(&mut self, is_idle: bool) -> Result<bool> {
        if self.intake.should_stop() {
            return Err(Interruption::Stopped.into());
        }
        let pause = self
            .intake
            .pause()?
            .map(|(pause, wait)| Interruption::Paused(pause, wait));
        match pause.or((self.requests >= self.max_pages).then_some(Interruption::PageLimit)) {
            Some(limit @ Interruption::Paused(..)) => Err(limit.into()),
            Some(limit) if is_idle => Err(limit.into()),
            limit => Ok(limit.is_none()),
        }
    }

    fn work_through_queue(&mut self) -> Result<()> {
        let (mut answers, mut committed_at) = (0, Instant::now());
        let total = self.requests + self.store.count("due IS NOT NULL")?;
        let queue_end = self.store.round.queue_end;
        loop {
            let is_late = answers > 0 && committed_at.elapsed() >= COMMIT_INTERVAL;
            if self.asked.is_empty() || answers >= COMMIT_ANSWERS || is_late {
                // A new page must be known to be due before the pile can have it, or a cut would
                // leave it stored and never announced.
                self.commit()?;
                (answers, committed_at) = (0, Instant::now());
                if self.asked.is_empty() && self.store.is_queue_empty()? {
                    return Ok(());
                }
                if self.heed_limits(self.asked.is_empty())? {
                    self.send_requests()?;
                }
                if self.asked.is_empty() {
                    continue;
                }
            }
            if let Some((document, answer)) = self.intake.receive()? {
                self.asked.remove(&(document as i64));
                self.note_sitemaps()?;
                if let Some((url, links)) = self.due_in(document as i64)? {
                    self.take_answer(url, links, answer)?;
                }
                answers += 1;
            }
            self.heed_limits(false)?;
            let done = self.requests - self.asked.len() as u64;
            let found = (self.store.round.queue_end - queue_end) as u64;
            self.progress
                .advance("checking links", done, Some(total + found));
        }
    }

    fn send_requests(&mut self) -> Result<()> {
        let first = "SELECT document FROM links WHERE due IS NOT NULL ORDER BY due LIMIT ?";
        for (document,) in self.store.rows::<(i64,)>(first, [QUEUE_WINDOW])? {
            if self.requests >= self.max_pages
                || !self.intake.with_courier(|it: &mut Courier| it.has_room())
            {
                break;
            }
            if self.asked.contains(&document) {
                continue;
            }
            let Some((url, links)) = self.due_in(document)? else {
                continue;
            };
            if let Some(board) = self.intake.other_owner(url.as_str()) {
                self.leave_to(board, &url, links)?;
                continue;
            }
            let is_allowed = |link: &Link| {
                matches!(link.purpose, Purpose::Named)
                    || self.intake.admits(url.as_str(), &link.trail)
            };
            if !links.iter().any(is_allowed) {
                self.take_answer(url, links, Err(Undelivered::Excluded))?;
                continue;
            }
            let parcel = self.parcel(url, &links);
            self.intake
                .with_courier(|courier| courier.send(document as u64, parcel));
            self.asked.insert(document);
            self.requests += 1;
        }
        Ok(())
    }

    /// A document's URL and the links in it that are due, if any are.
    fn due_in(&mut self, document: i64) -> Result<Option<(url::Url, Vec<Link>)>> {
        let ids = self.store.select(
            "document = ? AND due IS NOT NULL ORDER BY is_watched DESC, id",
            [document],
        )?;
        let links: Vec<_> = ids
            .into_iter()
            .map(|id| self.store.link(id))
            .collect::<Result<_>>()?;
        let url = links.first().and_then(|link| document_of(&link.url));
        if url.is_none() {
            links
                .iter()
                .try_for_each(|link| self.store.remove(&link.url))?;
        }
        Ok(url.map(|url| (url, links)))
    }
}
