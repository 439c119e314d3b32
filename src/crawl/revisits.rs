//! Visits starting points, sitemaps and feeds again, more often where they change.

use std::io;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::clock::DAY_S;
use super::pages::Arrival;
use super::start::stamp;
use super::{Crawl, Revisit, each_start};
use crate::focus::Evidence;
use crate::frontier::Lead;
use crate::net::{Head, Validators};
use crate::pile::{MAX_REDIRECTS, Outcome, Page, Role, Row, Skip, Steering, Trail, UrlKey, Watch};

/// The most URLs that are visited again.
const MAX_WATCHES: usize = 3500;
const HOUR_S: u32 = 60 * 60;
const FIRST_INTERVAL_S: u32 = 12 * HOUR_S;
const SHORTEST_INTERVAL_S: u32 = HOUR_S / 2;
const LONGEST_INTERVAL_S: u32 = 30 * 24 * HOUR_S;
/// Sources that are due so soon go along with one that is due, since each turn writes checkpoints.
const EARLY_S: u64 = 15 * 60;

/// Differs when a page's text or links do, whatever happens to the markup around them.
pub fn fingerprint(page: &Page) -> u64 {
    stamp(&(&page.sketch, &page.links))
}

/// The date at which each watched URL is due.
#[derive(Default)]
pub struct Watches {
    due: HashMap<UrlKey, u64>,
    /// No URL is due before this date.
    earliest: u64,
}

impl Watches {
    pub fn contains(&self, key: UrlKey) -> bool {
        self.due.contains_key(&key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (UrlKey, u64)> {
        self.due.iter().map(|(&key, &date)| (key, date))
    }

    pub fn extend(&mut self, watches: Vec<(UrlKey, u64)>) {
        self.due.extend(watches);
    }

    /// Follows a row's schedule. Says whether there was room for it.
    pub fn note(&mut self, row: &Row) -> bool {
        let Some(watch) = &row.watch else {
            if row.trail.role != Role::Link {
                self.due.remove(&row.key());
            }
            return true;
        };
        let has_room = self.due.len() < MAX_WATCHES || self.contains(row.key());
        if has_room {
            let date = watch.checked + u64::from(watch.interval_s);
            self.due.insert(row.key(), date);
            self.earliest = self.earliest.min(date);
        }
        has_room
    }
}

impl Crawl<'_> {
    pub(super) fn watch(&mut self, row: &Row) {
        if !self.watches.note(row) {
            self.pile.state.tally.skip(Skip::WatchLimit, 1);
        }
    }

    /// Makes a source of a page that was stored as an ordinary one.
    pub(super) fn watch_stored(&mut self, row: Row) -> io::Result<()> {
        let watch = row.page().map(|page| Watch {
            checked: row.time,
            interval_s: FIRST_INTERVAL_S,
            validators: page.validators.clone(),
            fingerprint: fingerprint(page),
        });
        self.record(&Row { watch, ..row })
    }

    pub(super) fn unwatch(&mut self, key: UrlKey) -> io::Result<()> {
        match self.pile.catalog.follow(key)? {
            Some(row) if row.watch.is_some() => self.record(&Row { watch: None, ..row }),
            _ => Ok(()),
        }
    }

    /// Gives a source's row its next visit. A visit that brought no page leaves the stored one in place.
    pub(super) fn with_schedule(
        &mut self,
        mut row: Row,
        seen: Option<(&Head, u64)>,
    ) -> io::Result<Row> {
        if row.trail.role == Role::Link {
            return Ok(row);
        }
        let (checked, earlier) = (row.time, self.pile.catalog.find(row.key())?);
        let before = earlier.as_ref().and_then(|earlier| earlier.watch.clone());
        let is_changed = seen
            .zip(before.as_ref())
            .is_some_and(|((_, now), then)| now != then.fingerprint);
        let interval_s = before.as_ref().map_or(FIRST_INTERVAL_S, |before| {
            let interval_s = if is_changed {
                before.interval_s / 2
            } else {
                before.interval_s / 2 * 3
            };
            interval_s.clamp(SHORTEST_INTERVAL_S, LONGEST_INTERVAL_S)
        });
        let known = before
            .map(|before| (before.validators, before.fingerprint))
            .unwrap_or_default();
        let (mut validators, fingerprint) =
            seen.map_or(known, |(head, content)| (head.validators(), content));
        let copy = |row: &Row| row.page().and_then(|page| page.copy);
        match earlier.filter(|earlier| copy(earlier).is_some()) {
            Some(earlier) if copy(&row).is_none() => row = earlier,
            Some(earlier) if copy(&row) == copy(&earlier) => row.time = earlier.time,
            _ => {}
        }
        // A 304 would leave an error standing, or the feeds of a page that is not stored unfound.
        let is_unsearched = self.orders.revisit == Revisit::Never && row.page().is_some();
        if copy(&row).is_none() && (is_unsearched || matches!(row.outcome, Outcome::Skipped(..))) {
            validators = Validators::default();
        }
        if row.outcome != Outcome::Waiting {
            row.watch = Some(Watch {
                checked,
                interval_s,
                validators,
                fingerprint,
            });
        }
        Ok(row)
    }

    pub(super) fn validators_for(&mut self, key: UrlKey) -> io::Result<Validators> {
        let watch = self.pile.catalog.find(key)?.and_then(|row| row.watch);
        Ok(watch.map(|watch| watch.validators).unwrap_or_default())
    }

    /// Takes a 304.
    pub(super) fn take_unchanged(&mut self, arrival: Arrival) -> io::Result<()> {
        let Some(mut row) = self
            .pile
            .catalog
            .find(arrival.key())?
            .filter(|row| row.watch.is_some())
        else {
            return self.conclude(
                &arrival,
                Outcome::Skipped(Skip::HttpError, "status 304, unasked".into()),
            );
        };
        if let Some(original) = self.capture_at(row.page().and_then(|page| page.copy))? {
            self.archive(&arrival, original.digest, Some(original))?;
            // Its feeds were not looked for if no run so far has revisited.
            self.rescore(&mut row, false)?;
        }
        let time = std::mem::replace(&mut row.time, arrival.time);
        let row = self.with_schedule(row, None)?;
        self.record(&Row { time, ..row })
    }

    pub(super) fn begin_revisits(&mut self) {
        // A date further off than any interval was set by a wrong clock.
        let latest = self.time.date() + u64::from(LONGEST_INTERVAL_S) + DAY_S;
        for due in self.watches.due.values_mut() {
            if self.orders.revisit == Revisit::Now || *due > latest {
                *due = 0;
            }
        }
        self.watches.earliest = 0;
    }

    /// Returns to the frontier the sources that are due.
    pub(super) fn offer_revisits(&mut self) -> io::Result<()> {
        let date = self.time.date();
        if self.orders.revisit == Revisit::Never || date < self.watches.earliest {
            return Ok(());
        }
        let due = self
            .watches
            .iter()
            .filter(|&(_, due)| due <= date + EARLY_S);
        let due: Vec<_> = due.map(|(key, _)| key).collect();
        let named = if due.is_empty() {
            HashSet::default()
        } else {
            self.named_sources()?
        };
        for key in due {
            match self.pile.catalog.find(key)? {
                Some(row) => self.offer_revisit(&row, &named)?,
                None => drop(self.watches.due.remove(&key)),
            }
        }
        self.watches.earliest = self
            .watches
            .iter()
            .map(|(_, due)| due)
            .min()
            .unwrap_or(u64::MAX);
        Ok(())
    }

    fn offer_revisit(&mut self, row: &Row, named: &HashSet<UrlKey>) -> io::Result<()> {
        let key = row.key();
        let is_learned = row.trail.role == Role::Example && self.topic.examples.contains(&key);
        let trail = Trail {
            role: if is_learned {
                Role::Seed
            } else {
                row.trail.role
            },
            hops: 0,
            ..row.trail
        };
        let is_wanted = self.wishes.admit(&row.url, key, &trail) && self.stems_from(named, row)?;
        // A visit's row sets the real date; this one serves if there is no visit.
        let passed_over = row.watch.as_ref().filter(|_| !is_wanted);
        let wait_s = passed_over.map_or(SHORTEST_INTERVAL_S, |watch| watch.interval_s);
        self.watches
            .due
            .insert(key, self.time.date() + u64::from(wait_s));
        if !is_wanted {
            return Ok(());
        }
        let lead = Lead::new(trail, self.pile.state.tally.requests);
        if url::Url::parse(&row.url).is_err() {
            return Ok(());
        }
        self.frontier
            .add(&row.url, lead, Evidence::default(), &self.knowledge)
    }

    /// The watched URLs that the user names now, as starting points or by a mark.
    fn named_sources(&self) -> io::Result<HashSet<UrlKey>> {
        let folder = &self.pile.folder;
        let marked = self
            .wishes
            .marks
            .iter()
            .filter(|&(_, &is_relevant)| is_relevant);
        let mut named: HashSet<_> = marked.map(|(&key, _)| key).collect();
        each_start(folder, self.settings, &Steering::read(folder)?, |url, _| {
            named.extend(Some(UrlKey::of(url)).filter(|&key| self.watches.contains(key)));
            Ok(())
        })?;
        Ok(named)
    }

    /// Whether a source is named, is a site's own sitemap, or was led to by such a one.
    fn stems_from(&mut self, named: &HashSet<UrlKey>, source: &Row) -> io::Result<bool> {
        let (mut key, mut trail) = (source.key(), source.trail);
        for _ in 0..2 * MAX_REDIRECTS {
            if named.contains(&key) {
                return Ok(true);
            }
            let parent = trail.parent.map(|parent| self.pile.catalog.find(parent));
            let Some(parent) = parent.transpose()?.flatten() else {
                return Ok(trail.role == Role::Listing);
            };
            (key, trail) = (parent.key(), parent.trail);
        }
        // A redirect that came back with a cookie has made a ring.
        Ok(true)
    }

    /// When the next source is due.
    pub(super) fn next_revisit(&self) -> Option<Duration> {
        let date = self.watches.iter().map(|(_, due)| due).min()?;
        Some(self.time.now() + Duration::from_secs(date.saturating_sub(self.time.date())))
    }
}
