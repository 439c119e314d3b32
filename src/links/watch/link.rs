//! What is remembered of one watched address.
//!
//! These types are a file format: add variants at the end, and change nothing else without
//! raising the version of the store.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::links::matching::Features;
use crate::net::{Reach, Validators};
use crate::pile::{Location, Role, Trail};

pub const DAY_S: u64 = 24 * 60 * 60;
/// Two sightings are on separate days only if they are also this far apart.
const SIGHTING_GAP_S: u64 = 20 * 60 * 60;
/// After so many answers in a row that say nothing, a site is not asked daily any more.
const PATIENT_REFUSALS: u32 = 3;

/// Why an address is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// It is one of the pile's pages.
    Harvested,
    /// A list or some RDF names it, or an address that has moved to it.
    Named,
    /// It is a starting point that is not stored, and may lead to new pages.
    Hub,
    /// It is a sitemap or a feed, and may too.
    Listing,
    /// A changed page or a listing leads to it, and it is yet to be read.
    Found,
    /// It is an index near a missing page, and is read once.
    Scout,
    /// It is of interest only as the place to which something may have moved.
    Suspect,
}

impl Purpose {
    /// Whether its changes are events.
    pub fn is_watched(self) -> bool {
        matches!(self, Self::Harvested | Self::Named)
    }
}

/// Which of DSNotify's three indexes holds an address. The last two make up the archive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shelf {
    Current,
    Missing,
    Moved,
    Removed,
}

/// The last good version of what is at an address.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub title: String,
    /// Differs when the title, the main text or the triples do.
    pub fingerprint: u64,
    /// Differs when the links do.
    pub links: u64,
    pub features: Features,
    /// What RDF says of it, in order; some may be left out of a large document.
    pub triples: Vec<String>,
    /// Whether those are about the address itself, and not all that its document holds.
    pub is_described: bool,
    pub is_page: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// As the pile or the source spells it, with any fragment.
    #[serde(skip)]
    pub url: String,
    pub purpose: Purpose,
    pub shelf: Shelf,
    /// When it came onto that shelf.
    pub since: u64,
    /// Its place in the queue of the running check.
    #[serde(skip)]
    pub due: Option<i64>,
    /// When it last gave a definite answer; 0 for never.
    pub checked: u64,
    /// Why its last check gave none.
    pub doubt: Option<String>,
    /// The answers since the last definite one, and the date of the latest.
    pub refusals: (u32, u64),
    /// Why it is not current.
    pub reason: String,
    /// The separate days on which it was found missing, and the last of them.
    pub sightings: (u32, u64),
    pub trail: Trail,
    /// Links followed from a changed page, or nested sitemaps.
    pub hops: u8,
    /// Whether RDF is asked for.
    pub is_linked_data: bool,
    /// The named address through which it is watched.
    pub root: Option<String>,
    pub validators: Validators,
    pub snapshot: Option<Snapshot>,
    pub copy: Option<Location>,
    /// Where temporary redirects led to that version; its copy is stored under this address.
    pub served_at: Option<String>,
    /// Set while it is new, and so may be the place to which something has moved.
    pub is_new: bool,
    /// Whether a create event is owed for it, unless it turns out to be such a place.
    pub is_unannounced: bool,
    pub moved_to: Option<String>,
    /// Where it may have moved, each with its similarity, for the user to decide.
    pub candidates: Vec<(String, f32)>,
    /// The number of the check that archived it, or that first met it in the catalog.
    pub shelved_in: u64,
}

impl Link {
    pub fn new(url: &str, purpose: Purpose, trail: Trail, date: u64) -> Self {
        Self {
            url: url.to_owned(),
            purpose,
            shelf: Shelf::Current,
            since: date,
            due: None,
            checked: 0,
            doubt: None,
            refusals: (0, 0),
            reason: String::new(),
            sightings: (0, 0),
            trail,
            hops: 0,
            is_linked_data: false,
            root: None,
            validators: Validators::default(),
            snapshot: None,
            copy: None,
            served_at: None,
            is_new: false,
            is_unannounced: false,
            moved_to: None,
            candidates: Vec::new(),
            shelved_in: 0,
        }
    }

    pub fn title(&self) -> &str {
        self.snapshot.as_ref().map_or("", |known| &known.title)
    }

    pub fn is_archived(&self) -> bool {
        matches!(self.shelf, Shelf::Moved | Shelf::Removed)
    }

    /// Counts an answer from its server, before that is judged.
    pub fn note_answer(&mut self, date: u64) {
        let before = self.doubt.as_ref().map_or(0, |_| self.refusals.0);
        self.refusals = (before.saturating_add(1), date);
    }

    /// When its server last refused it, if it keeps doing so; else 0.
    pub fn refused(&self) -> u64 {
        match (&self.doubt, self.refusals) {
            (Some(_), (PATIENT_REFUSALS.., date)) => date,
            _ => 0,
        }
    }

    pub fn shelve(&mut self, shelf: Shelf, reason: &str, date: u64) {
        if std::mem::replace(&mut self.shelf, shelf) != shelf {
            self.since = date;
            (self.sightings, self.moved_to) = ((0, 0), None);
            self.candidates.clear();
        }
        self.reason = reason.to_owned();
    }

    /// Notes that it is not there. Only once a day does that bring its removal nearer.
    pub fn miss(&mut self, reason: &str, date: u64) {
        (self.checked, self.doubt) = (date, None);
        if self.is_archived() {
            return;
        }
        self.shelve(Shelf::Missing, reason, date);
        let (days, last) = self.sightings;
        if days == 0 || date / DAY_S > last / DAY_S && date >= last + SIGHTING_GAP_S {
            self.sightings = (days + 1, date);
        }
    }
}

/// What is requested for an address; `None` unless it is on the web.
pub fn document_of(address: &str) -> Option<Url> {
    let mut url = Url::parse(address).ok()?;
    url.set_fragment(None);
    let is_web = matches!(url.scheme(), "http" | "https");
    let is_open = url.username().is_empty() && url.password().is_none();
    (is_web && is_open && address.len() <= crate::frontier::MAX_URL_BYTES).then_some(url)
}

/// The trail of a page that is stored only because it is watched. No crawl gives a page this one.
pub fn watched_trail(reach: Reach) -> Trail {
    Trail {
        off_topic: u8::MAX,
        reach,
        ..Trail::start(Role::Link)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_around_midnight_or_by_a_clock_that_went_back_are_not_separate_days() {
        let mut link = Link::new("", Purpose::Named, watched_trail(Reach::Any), 0);
        let midnight = 1000 * DAY_S;
        for (date, days) in [
            (midnight - 60, 1),
            (midnight + 60, 1),
            (midnight - 5 * DAY_S, 1),
            (midnight + DAY_S - 3600, 2),
            (midnight + DAY_S - 60, 2),
        ] {
            link.miss("", date);
            assert_eq!(link.sightings.0, days);
        }
    }
}
