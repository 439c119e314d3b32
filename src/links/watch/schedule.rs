//! When a service checks which links.

use std::io;

use anyhow::Result;

use super::Check;
use super::health::{State, health};
use super::link::DAY_S;
use super::moves::ARCHIVE_ATTENTION_S;
use crate::pile::View;
use crate::settings::Settings;
use crate::storage::Folder;

const HOUR_S: u64 = 60 * 60;

fn interval_s(settings: &Settings) -> u64 {
    u64::from(settings.watch.every_hours) * HOUR_S
}

/// The date of a pile's next check; `None` if it is to have none, or has nothing to check yet.
/// Links that are missing or unknown are asked for again the next day.
pub fn next_check(folder: &Folder, settings: &Settings) -> io::Result<Option<u64>> {
    let interval = interval_s(settings);
    if interval == 0 {
        return Ok(None);
    }
    // The next check writes the file anew.
    let Ok(found) = health(folder) else {
        return Ok(Some(0));
    };
    let Some(health) = found else {
        let first = View::open(folder)?
            .map(|view| view.rows(0).read())
            .transpose()?;
        let of_pages = first.flatten().map(|(_, row)| row.time + interval);
        return Ok(settings.watch.has_sources().then_some(0).or(of_pages));
    };
    let is_pressing =
        [State::Missing, State::Unknown, State::Unchecked].map(|state| health.count(state) > 0);
    Ok(Some(
        match health.finished.filter(|_| !health.is_unfinished) {
            None => 0,
            Some(date) if health.is_offline => date + HOUR_S,
            Some(date) if is_pressing.contains(&true) => (date + DAY_S)
                .min(health.oldest + interval)
                .max(date + HOUR_S),
            Some(date) => (health.oldest + interval).clamp(date + HOUR_S, date + interval),
        },
    ))
}

impl Check<'_> {
    /// What was last heard of at this date or before is asked for again.
    pub(super) fn stale_before(&self, is_scheduled: bool) -> u64 {
        match is_scheduled {
            // Links that will soon be due go along, so that checks do not splinter.
            true => (self.intake.date()).saturating_sub(interval_s(self.settings) / 2),
            false => i64::MAX as u64,
        }
    }

    /// Fills the queue, with hosts taking turns and the links longest unheard of first. A service
    /// leaves out the links that have lately been found alive, or been refused yet again.
    pub(super) fn fill_queue(&mut self, is_scheduled: bool) -> Result<()> {
        let (date, stale) = (self.intake.date(), self.stale_before(is_scheduled));
        let known = "UPDATE links SET due = turn FROM (
            SELECT id AS own, row_number() OVER (PARTITION BY host ORDER BY checked, id) AS turn
            FROM links WHERE purpose NOT IN ('Found', 'Suspect') AND refused <= ?1
                AND (checked <= ?1 OR shelf = 'Missing' OR shelf = 'Current' AND doubt IS NOT NULL)
                AND (shelf IN ('Current', 'Missing') OR since > ?2 OR shelf = 'Removed' AND root = url)
            ) WHERE id = own";
        let recent = date.saturating_sub(ARCHIVE_ATTENTION_S);
        let count = self.store.run(known, [stale as i64, recent as i64])? as i64;
        let new = "UPDATE links SET due = ? WHERE id IN (
            SELECT id FROM links WHERE purpose = 'Found' ORDER BY doubt IS NOT NULL, id LIMIT ?)";
        let found = self
            .store
            .run(new, [count + 1, self.settings.watch.new_pages.into()])?;
        (self.store.round.queue_end, self.store.round.found) = (count + 1, found as u32);
        Ok(())
    }
}
