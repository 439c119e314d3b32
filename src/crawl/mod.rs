//! The loop that joins the other parts: take the best link, fetch it, judge the page, store it,
//! and add its links.
//!
//! [`Crawl`] holds all the state of a run, and each file here adds one job to it:
//!
//! ```text
//! start -> run -> dispatch -> replies -> pages -> links
//!           |        `-> robots  `-> connection
//!           `-> topic, searching, wishes, revisits, checkpoint, fleet, sharing
//! ```

mod board;
mod budget;
mod checkpoint;
mod clock;
mod connection;
mod courier;
mod dispatch;
mod fleet;
mod hosts;
mod intake;
mod laggards;
mod links;
mod listings;
mod manners;
mod memory;
mod pacing;
mod pages;
mod pauses;
mod portal;
mod reading;
mod recatalogue;
mod redirects;
mod replies;
mod rescoring;
mod resident;
mod revisits;
mod robots;
mod run;
mod scope;
mod searching;
mod server_errors;
mod sharing;
mod start;
mod thesaurus;
mod topic;
mod wiring;
mod wishes;

use std::path::PathBuf;
use std::time::Duration;

pub use self::board::{Board, Reading as BoardReading};
pub use self::checkpoint::{Memories, unsound_checkpoints};
pub use self::clock::{Clock, EARLIEST_TIME, SystemClock};

pub use self::courier::{Courier, Delivery, Parcel, Undelivered};
pub use self::dispatch::MAX_LISTING_BYTES;
pub use self::hosts::Setback;
pub use self::intake::{Intake, Premises};
pub use self::links::{refusal, tidy};
pub use self::listings::{is_listing, is_page_or_listing};
pub use self::manners::Manners;
pub use self::memory::MemoryPlan;
pub use self::pages::names_front_page;
pub use self::portal::{is_diverted, looks_like_login, may_be_forged};
pub use self::reading::{is_pdf, names_pdf};
pub use self::recatalogue::recatalogue;
pub use self::resident::release_idle_code;
pub use self::scope::{Scope, each_start, has_any, is_under};
pub use self::searching::search_errors;
pub use self::thesaurus::try_topic;
pub use self::topic::{TOPIC, load as load_topic};
pub use self::wiring::fetcher;
use crate::focus::{Evidence, Focus};
use crate::frontier::{Frontier, Judge};
use crate::net::Network;
use crate::pile::{Commit, HostKey, Phase, Pile, Row};
use crate::settings::Settings;
use crate::storage::{Folder, SpoolPool};

/// Whoever runs the crawl: is told how it goes, and can stop it.
pub trait Operator {
    /// Something that the user should know.
    fn notice(&mut self, message: &str);
    /// A URL's outcome.
    fn outcome(&mut self, _row: &Row) {}
    /// Called at each turn of the loop. Gives the longest that the loop may sleep before the next.
    fn progress(&mut self, _state: &Commit) -> Option<Duration> {
        None
    }
    /// Whether to save everything and end the run.
    fn should_stop(&self) -> bool;
    /// Whether another pile is waiting for its turn. While none is, a turn goes on.
    fn others_wait(&self) -> bool {
        true
    }
}

/// All that a crawl touches, passed in so that tests need no sleeping and can cut the power.
pub struct World<'a> {
    /// The pile, whose lock the caller holds.
    pub folder: Folder,
    /// The network.
    pub network: &'a mut dyn Network,
    /// The pool that the network's bodies come from.
    pub spools: SpoolPool,
    /// The time.
    pub clock: &'a dyn Clock,
    /// Where the kernel shows the board's sensors: `/sys`.
    pub sensors: PathBuf,
    /// The user.
    pub operator: &'a mut dyn Operator,
}

/// What one run is to do. Unlike settings, this is not remembered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orders {
    /// The most page requests; counts down as they are made.
    pub pages_left: Option<u64>,
    /// Which sources to visit again.
    pub revisit: Revisit,
    /// Makes the run one turn of a service: it ends when it would have to wait for long, or after
    /// this time if others wait.
    pub turn: Option<Duration>,
}

/// Which starting points, sitemaps and feeds are visited again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Revisit {
    /// None.
    #[default]
    Never,
    /// Each when its schedule says.
    WhenDue,
    /// All, once.
    Now,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Ending {
    /// The last commit, whose phase says why.
    pub state: Commit,
    /// When there will be more to do; `None` if only the user can bring that about.
    pub resume_in: Option<Duration>,
}

/// Crawls until there is nothing to do, a limit is reached, or the operator says stop.
///
/// An error leaves the pile as a power cut would, so calling this again is always safe.
pub fn crawl(world: World<'_>, settings: &Settings, orders: &mut Orders) -> anyhow::Result<Ending> {
    crawl_after(&mut Manners::default(), world, settings, orders)
}

/// As [`crawl`], but owing to each host what earlier runs on the same clock have left owed.
pub fn crawl_after(
    manners: &mut Manners,
    world: World<'_>,
    settings: &Settings,
    orders: &mut Orders,
) -> anyhow::Result<Ending> {
    let mut crawl = Crawl::open(world, settings, *orders)?;
    crawl.take_over(manners);
    resident::release_idle_code();
    let ending = crawl.recover().and_then(|()| crawl.run());
    crawl.abandon_flights();
    *orders = crawl.orders;
    crawl.hand_over(manners);
    ending
}

struct Crawl<'a> {
    settings: &'a Settings,
    orders: Orders,
    network: &'a mut dyn Network,
    operator: &'a mut dyn Operator,
    time: clock::Timekeeper<'a>,
    pile: Pile,
    frontier: Frontier,
    knowledge: Knowledge,
    reader: reading::Reader,
    wishes: wishes::Wishes,
    robots: robots::RobotsCache,
    flights: dispatch::Flights,
    connection: connection::Connection,
    budget: budget::Spending,
    watches: revisits::Watches,
    saving: checkpoint::Saving,
    pacing: pacing::Pacing,
    topic: topic::TopicState,
    searching: Option<Box<searching::Searching>>,
    /// Set for one board of a fleet.
    duty: Option<fleet::Duty>,
    /// When links that were put out of memory for their host's sake can be fetched.
    set_aside_until: Option<Duration>,
    /// Finished URLs that a shorter path has reached, each with its new depth.
    shortcuts: Vec<(crate::pile::UrlKey, u16)>,
}

/// What a link's promise depends on, besides its own evidence.
struct Knowledge {
    focus: Focus,
    hosts: hosts::Hosts,
    /// Pages on topic so far, on all hosts.
    finds: u64,
}

impl Judge for Knowledge {
    fn promise(&self, evidence: &Evidence, host: HostKey) -> f32 {
        let record = self.hosts.record(host);
        self.focus.promise(evidence, record) * pacing::room_for_site(record, self.finds)
    }
}

impl Crawl<'_> {
    fn enter(&mut self, phase: Phase) -> std::io::Result<()> {
        if std::mem::replace(&mut self.pile.state.phase, phase) == phase {
            return Ok(());
        }
        self.commit()
    }
}
