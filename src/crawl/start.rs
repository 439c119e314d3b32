//! Opens a pile and takes up the crawl where it stopped, however it stopped.

use std::io;

use anyhow::Result;
use jiff::tz::TimeZone;
use xxhash_rust::xxh3::xxh3_64;

use super::budget::Spending;
use super::clock::Timekeeper;

use super::dispatch::Flights;
use super::hosts::Hosts;
use super::reading::Reader;
use super::robots::RobotsCache;
use super::scope::each_start;
use super::wishes::Wishes;
use super::{Board, Crawl, Knowledge, MemoryPlan, Orders, World, checkpoint, topic};
use crate::focus::{Evidence, Focus};
use crate::frontier::{Backlog, Frontier, Lead, Strategy, Urgency};
use crate::pile::{Applied, Outcome, Phase, Pile, Role, Row, Skip, Steering, Trail, UrlKey};
use crate::settings::{Budget, Settings};

/// Tells whether some settings have changed since the last run. Never 0, which stands for "none yet".
pub(super) fn stamp(settings: &impl serde::Serialize) -> u64 {
    xxh3_64(&postcard::to_stdvec(settings).expect("settings are plain data")).max(1)
}

impl<'a> Crawl<'a> {
    pub(super) fn open<'w: 'a>(
        world: World<'w>,
        settings: &'a Settings,
        orders: Orders,
    ) -> Result<Self> {
        let (folder, plan) = (&world.folder, MemoryPlan::new(settings));
        let mut pile = Pile::open(folder, plan.index_bytes)?;
        pile.archive.segment_bytes = settings.segment_bytes();
        let time = Timekeeper::new(world.clock, &pile.state);
        let compiled = topic::load(folder)?;
        let has_lost_topic = compiled.is_none() && pile.state.threshold.is_some();
        let has_lost_links = Backlog::read(folder)?.is_none();
        if has_lost_links {
            // Its receipts are for links that are gone.
            folder.remove(crate::fleet::LEDGER)?;
        }
        if has_lost_topic || has_lost_links {
            // Everything is then planted, scored and followed again. Say so before a cut can hide it.
            pile.state.applied = Applied::default();
            pile.commit(time.date())?;
        }
        let usual = if settings.has_topic() {
            Strategy::Best
        } else {
            Strategy::Breadth
        };
        // Loading the zone reads many files, and only budgets go by local time.
        let zone = if settings.budget == Budget::default() {
            TimeZone::UTC
        } else {
            time.zone()
        };
        let mut crawl = Self {
            settings,
            orders,
            frontier: Frontier::open(
                folder,
                settings.strategy.unwrap_or(usual),
                plan.frontier_bytes,
            )?,
            knowledge: Knowledge {
                focus: Focus::new(compiled, &settings.topic, checkpoint::load_model(folder)?),
                hosts: Hosts::new(plan.hosts_bytes),
                finds: pile.state.tally.relevant,
            },
            reader: Reader::new(world.spools),
            wishes: Wishes::new(folder, settings, &Steering::read(folder)?)?,
            robots: RobotsCache::new(plan.robots_bytes),
            flights: Flights::new(plan.connections),
            budget: Spending::new(
                Board::new(world.sensors),
                zone,
                world.network.traffic_bytes(),
            ),
            saving: checkpoint::Saving::new(&pile.state),
            connection: Default::default(),
            watches: Default::default(),
            pacing: Default::default(),
            topic: topic::TopicState {
                vocabulary: settings.vocabulary(),
                ..Default::default()
            },
            searching: super::searching::Searching::open(folder, settings, orders.turn.is_none())?,
            duty: None,
            set_aside_until: None,
            shortcuts: Vec::new(),
            network: world.network,
            operator: world.operator,
            time,
            pile,
        };
        crawl.enlist()?;
        Ok(crawl)
    }

    /// Brings the frontier, the catalog and the topic in line with the archives and the settings.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.restore()?;
        self.catch_up()
    }

    /// All of recovery that comes after the checkpoint has been loaded.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        self.forget_lost_records()?;
        while let Some(location) = self.pile.next_uncatalogued()? {
            self.adopt(location)?;
            self.operator.progress(&self.pile.state);
        }
        self.deal_backlog()?;
        self.plant_starts()?;
        self.heed_wishes()?;
        self.gather_examples()?;
        self.take_parcels()?;
        self.begin_revisits();
        // A service that finds nothing to do in its turn must write nothing.
        if self.orders.turn.is_none() {
            self.enter(Phase::Working)?;
        } else if let Phase::Trouble(trouble) = self.pile.state.phase {
            self.connection.assume(trouble);
        }
        Ok(())
    }

    /// Fetches again the pages whose records a damaged segment has lost.
    fn forget_lost_records(&mut self) -> io::Result<()> {
        let Some(lost_from) = self.pile.archive.lost_from() else {
            return Ok(());
        };
        let (mut rows, mut count) = (self.pile.catalog.rows(0), 0);
        while let Some((position, row)) = rows.read()? {
            let copy = row.page().and_then(|page| page.copy);
            let is_lost =
                copy.is_some_and(|copy| copy.segment == lost_from.segment && copy >= lost_from);
            if is_lost && self.pile.catalog.is_latest(position, &row)? {
                self.fetch_again(row)?;
                count += 1;
            }
        }
        let name = self.pile.folder.describe(&lost_from.segment.path());
        self.operator.notice(&format!(
            "{name} has lost its end; pages to fetch again: {count}"
        ));
        self.pile.archive.accept_loss();
        self.commit()
    }

    /// Voids a URL's row, and returns it to the frontier.
    pub(super) fn fetch_again(&mut self, row: Row) -> io::Result<()> {
        let urgency = Lead::new(row.trail, 0).urgency;
        self.fetch_again_when(row, urgency)
    }

    pub(super) fn fetch_again_when(&mut self, row: Row, urgency: Urgency) -> io::Result<()> {
        // A forged catalog can hold any text.
        if self.is_foreign(&row.url) || url::Url::parse(&row.url).is_err() {
            return Ok(());
        }
        let lead = Lead {
            urgency,
            ..Lead::new(row.trail, self.pile.state.tally.requests)
        };
        self.frontier.add(
            &row.url,
            lead,
            Evidence::from_brief(row.evidence),
            &self.knowledge,
        )?;
        self.record(&Row {
            outcome: Outcome::Waiting,
            watch: None,
            ..row
        })
    }

    fn plant_starts(&mut self) -> io::Result<()> {
        let settings = self.settings;
        let seeds = stamp(&(&settings.seeds, &settings.seed_files));
        if self.pile.state.applied.seeds != seeds {
            let folder = self.pile.folder.clone();
            each_start(
                &folder,
                settings,
                &Steering::read(&folder)?,
                |url, trail| match trail.role {
                    Role::Example => Ok(()),
                    _ => self.plant(url, trail),
                },
            )?;
            self.pile.state.applied.seeds = seeds;
        } else if self.orders.turn.is_none() && self.orders.pages_left != Some(0) {
            // A user who runs the command again expects a seed that failed to be tried again.
            for url in &settings.seeds {
                if !self.is_foreign(url) {
                    self.plant(url, Trail::start(Role::Seed))?;
                }
            }
        }
        Ok(())
    }

    /// Adds a URL that the user named, after those named before it.
    pub(super) fn add_start(&mut self, url: &str, trail: Trail) -> io::Result<()> {
        let mut lead = Lead::new(trail, self.pile.state.tally.requests);
        lead.place = self.frontier.count().try_into().unwrap_or(u8::MAX);
        self.enqueue(url, lead, Evidence::default())
    }

    /// Adds a starting point, unless it has been one before and its site could answer.
    pub(super) fn plant(&mut self, url: &str, trail: Trail) -> io::Result<()> {
        match self.pile.catalog.find(UrlKey::of(url))? {
            // An off-topic page whose links were not followed is worth more as a seed.
            Some(row) if !row.trail.role.is_start() && row.stored_page().is_none() => {
                self.fetch_again(Row { trail, ..row })
            }
            Some(row) if !row.trail.role.is_start() => self.watch_stored(Row { trail, ..row }),
            Some(
                row @ Row {
                    outcome: Outcome::Skipped(Skip::HttpError | Skip::Unreachable, _),
                    ..
                },
            ) => self.fetch_again(row),
            Some(
                row @ Row {
                    outcome: Outcome::Skipped(Skip::PrivateAddress, _),
                    ..
                },
            ) if trail.reach > row.trail.reach => self.fetch_again(Row { trail, ..row }),
            Some(row) if row.outcome != Outcome::Waiting => Ok(()),
            _ => self.add_start(url, trail),
        }
    }
}
