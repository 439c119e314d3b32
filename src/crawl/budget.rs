//! Decides when to pause for data, space, the hour or the board's health.

use std::io;
use std::time::Duration;

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};

use super::Crawl;
use super::board::Board;
use crate::pile::phrases::moment;
use crate::pile::{ARCHIVE, INDEX, LINKS, Pause, STATE};
use crate::settings::{Budget, INPUTS};
use crate::storage::Folder;

/// How often the disk and the board are looked at, which no event announces.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);
/// The clock may be set while we sleep, so a wait for a time of day is cut into such pieces.
const LONGEST_CALENDAR_WAIT: Duration = Duration::from_secs(15 * 60);
const COOLING_MARGIN_C: f32 = 5.0;

/// What has been spent, as far as the commit does not hold it.
pub struct Spending {
    board: Board,
    zone: TimeZone,
    counted_traffic: u64,
    next_look: Duration,
    /// The totals of archived bytes at which the disk and the storage budget run out.
    disk_ends_at: u64,
    storage_ends_at: u64,
    board_pause: Option<Pause>,
}

impl Spending {
    pub fn new(board: Board, zone: TimeZone, traffic_so_far: u64) -> Self {
        Self {
            board,
            zone,
            counted_traffic: traffic_so_far,
            next_look: Duration::ZERO,
            disk_ends_at: u64::MAX,
            storage_ends_at: u64::MAX,
            board_pause: None,
        }
    }

    fn look(&mut self, budget: &Budget, folder: &Folder, archived: u64) -> io::Result<()> {
        self.disk_ends_at = archived.saturating_add(budget.room_bytes(folder.space()?));
        if let Some(limit) = budget.storage_mb.map(Budget::bytes) {
            self.storage_ends_at = archived + limit.saturating_sub(pile_bytes(folder)?);
        }
        if budget.max_temperature_c.is_some() || budget.pause_on_undervoltage {
            let reading = self.board.read();
            let margin = if self.board_pause == Some(Pause::Heat) {
                COOLING_MARGIN_C
            } else {
                0.0
            };
            let heat = reading.temperature_c.zip(budget.max_temperature_c);
            let is_hot = heat.is_some_and(|(now, most)| now + margin > f32::from(most));
            let is_weak = budget.pause_on_undervoltage && reading.undervoltage == Some(true);
            self.board_pause = is_hot
                .then_some(Pause::Heat)
                .or(is_weak.then_some(Pause::Undervoltage));
        }
        Ok(())
    }
}

fn pile_bytes(folder: &Folder) -> io::Result<u64> {
    let mut total = folder.size(crate::pile::CATALOG)?;
    for part in [ARCHIVE, STATE, INPUTS, INDEX, LINKS] {
        for name in folder.list(part)? {
            // SQLite's logs are there only while it works.
            if !name.ends_with("-wal") && !name.ends_with("-shm") {
                total += folder.size(&format!("{part}/{name}"))?;
            }
        }
    }
    Ok(total)
}

fn day_number(day: Date) -> i32 {
    (day.duration_since(date(1970, 1, 1)).as_hours() / 24) as i32
}

/// In a month too short for the billing day, its last day serves.
fn billing_month_number(day: Date, billing_day: u8) -> i32 {
    let has_started = day.day() >= (billing_day as i8).min(day.days_in_month());
    i32::from(day.year()) * 12 + i32::from(day.month()) - i32::from(!has_started)
}

impl Crawl<'_> {
    fn local_time(&self) -> ZonedDateTime {
        moment(self.time.date()).to_zoned_datetime(self.budget.zone.clone())
    }

    /// Books the traffic since the last call.
    pub(super) fn count_traffic(&mut self) {
        let total = self.network.traffic_bytes();
        let bytes = total - std::mem::replace(&mut self.budget.counted_traffic, total);
        self.book_traffic(bytes);
    }

    pub(super) fn book_traffic(&mut self, bytes: u64) {
        if bytes > 0 {
            let today = self.local_time().date();
            let month = billing_month_number(today, self.settings.budget.billing_day);
            let state = &mut self.pile.state;
            state.tally.traffic_bytes += bytes;
            state.ledger.day.spend(day_number(today), bytes);
            state.ledger.month.spend(month, bytes);
        }
    }

    /// Why no request may start, if so, and how long until that is worth asking again.
    pub(super) fn pause(&mut self) -> io::Result<Option<(Pause, Duration)>> {
        let (budget, now) = (&self.settings.budget, self.time.now());
        let archived = self.pile.state.tally.archived_bytes;
        if now >= self.budget.next_look {
            self.budget.next_look = now + LOOK_INTERVAL;
            self.budget.look(budget, &self.pile.folder, archived)?;
        }
        let sensed = (archived >= self.budget.storage_ends_at).then_some(Pause::Storage);
        let sensed = sensed.or((archived >= self.budget.disk_ends_at).then_some(Pause::DiskFull));
        let sensed = sensed.or(self.budget.board_pause);
        Ok(sensed
            .map(|pause| (pause, LOOK_INTERVAL))
            .or_else(|| self.calendar_pause()))
    }

    fn calendar_pause(&self) -> Option<(Pause, Duration)> {
        let (budget, ledger) = (&self.settings.budget, &self.pile.state.ledger);
        let local = self.local_time();
        let is_spent =
            |limit: Option<u32>, spent| limit.is_some_and(|mb| spent >= Budget::bytes(mb));
        let month = billing_month_number(local.date(), budget.billing_day);
        let until_midnight = || {
            let midnight = local
                .checked_add(1.day())
                .and_then(|next| next.start_of_day());
            midnight.map_or(Duration::MAX, |midnight| {
                local.duration_until(&midnight).unsigned_abs()
            })
        };
        let (pause, wait) = if is_spent(budget.data_mb_per_month, ledger.month.spent_in(month)) {
            (Pause::MonthlyData, until_midnight())
        } else if is_spent(
            budget.data_mb_per_day,
            ledger.day.spent_in(day_number(local.date())),
        ) {
            (Pause::DailyData, until_midnight())
        } else {
            let minute = local.hour() as u32 * 60 + local.minute() as u32;
            let minutes =
                Some(budget.hours?.minutes_until_start(minute)).filter(|&wait| wait > 0)?;
            (
                Pause::Hours,
                Duration::from_secs(u64::from(minutes) * 60 - local.second() as u64),
            )
        };
        Some((pause, wait.min(LONGEST_CALENDAR_WAIT)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_store_of_links_counts_towards_a_piles_size() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(crate::storage::Disk::new(scratch.path()));
        folder.create_folder(LINKS).unwrap();
        for name in ["links/watch.db", "links/watch.db-wal"] {
            folder.replace(name, &[0; 700]).unwrap();
        }
        assert_eq!(pile_bytes(&folder).unwrap(), 700);
    }

    #[test]
    fn a_billing_month_starts_on_its_day_or_the_last_there_is() {
        let month = |month, day| billing_month_number(date(2031, month, day), 31);
        assert_eq!(month(1, 31), month(2, 27));
        assert_eq!(month(2, 27) + 1, month(2, 28));
        assert_eq!(month(2, 28), month(3, 30));
    }
}
