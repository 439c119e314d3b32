//! The entry that closes each frame of the catalog: the whole harvest's state at that moment.

use serde::{Deserialize, Serialize};

use super::archive::ArchiveEnd;
use super::tally::Tally;

/// The state of a harvest. Part of the catalog's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// Chosen at random when the pile is made.
    pub pile_id: u32,
    /// Seconds since 1970.
    pub time: u64,
    /// How far the device's clock was behind that, if by more than a day.
    pub clock_error_s: i64,
    /// What the crawler was doing.
    pub phase: Phase,
    /// The totals.
    pub tally: Tally,
    /// Links in the frontier's memory.
    pub waiting: u64,
    /// Whether more links wait on disk.
    pub more_waiting: bool,
    /// The score from which a page is kept; `None` without a topic.
    pub threshold: Option<f32>,
    /// The data spent against the budgets.
    pub ledger: Ledger,
    /// How far the archives are catalogued.
    pub archive: Option<ArchiveEnd>,
    /// Which of the user's wishes have been acted on.
    pub applied: Applied,
}

/// Hashes and offsets that tell what has changed since the crawler last looked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    /// The starting points that were put in the frontier.
    pub seeds: u64,
    /// The settings under which the stored pages were scored and their links followed.
    pub rules: u64,
    /// The terms, examples and marks that the topic was built from.
    pub topic: u64,
    /// The offset in the steering log.
    pub steering: u64,
}

/// Bytes sent and received in the current day and billing month.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The local day.
    pub day: Period,
    /// The billing month.
    pub month: Period,
}

/// An amount that starts again from 0 in each period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Period {
    /// Counts periods from any fixed start.
    pub number: i32,
    /// The amount so far.
    pub spent: u64,
}

impl Period {
    /// The amount in period `number`. A clock that has slipped back a little renews nothing.
    pub fn spent_in(&self, number: i32) -> u64 {
        let is_current = (number..=number + 1).contains(&self.number);
        if is_current { self.spent } else { 0 }
    }

    /// Adds to the amount in period `number`.
    pub fn spend(&mut self, number: i32, amount: u64) {
        if self.spent_in(number) == 0 {
            *self = Self { number, spent: 0 };
        }
        self.spent += amount;
    }
}

/// What a crawler is doing, or why it ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Fetching.
    #[default]
    Working,
    /// Asked to stop, or at the end of its turn.
    Stopped,
    /// The run made all the requests that it was allowed.
    PageLimit,
    /// No link is left to follow.
    OutOfLinks,
    /// The links that are left belong to sites that must rest until this time.
    SitesResting(u64),
    /// The network is at fault.
    Trouble(Trouble),
    /// A budget or the board calls for a pause.
    Paused(Pause),
    /// Only another board of the fleet can bring more to do.
    AwaitingBoards,
}

/// What is wrong on our side of the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trouble {
    /// No site answers.
    Offline,
    /// Sites that were sound now show certificates that are not theirs.
    Certificates,
    /// Certificates are out of date by our clock.
    Clock,
    /// A login page answers in the place of sites.
    Portal,
}

/// Why the crawler is not fetching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pause {
    /// The pile has reached its size budget.
    Storage,
    /// The disk is full, or down to its reserve.
    DiskFull,
    /// The day's data is spent.
    DailyData,
    /// The billing month's data is spent.
    MonthlyData,
    /// It is outside the hours for crawling.
    Hours,
    /// The board is too hot.
    Heat,
    /// The board's supply is too weak.
    Undervoltage,
}
