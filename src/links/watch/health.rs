//! How the watched links stand, and what has happened to each, as plain data.

use std::io;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::link::{Link, Shelf};
use super::spellings;
use super::store::Store;
use crate::links::{Change, Event, read_events};
use crate::pile::{Format, Log, Position, Row, UrlKey, View};
use crate::storage::{Disk, Folder};

/// The file that each check leaves for those who only read, on a stick too.
pub const HEALTH: &str = "link-health";
const HEALTH_FORMAT: Format = Format {
    kind: "link-health",
    version: 1,
};
/// The most links that [`Health::troubles`] names.
const MAX_TROUBLES: usize = 1000;

/// How one link stands, from the most to the least pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It is missing, and the user is to say whether it has moved to one of its candidates.
    Undecided,
    /// It was not there, but not yet on enough separate days.
    Missing,
    /// It is gone.
    Removed,
    /// It has another address.
    Moved,
    /// It was blocked, throttled or out of reach.
    Unknown,
    /// It has never been asked for.
    Unchecked,
    /// It was there.
    Alive,
}

impl State {
    /// Every state, in order.
    pub const ALL: [Self; 7] = [
        Self::Undecided,
        Self::Missing,
        Self::Removed,
        Self::Moved,
        Self::Unknown,
        Self::Unchecked,
        Self::Alive,
    ];

    /// One word for the state.
    pub fn name(self) -> &'static str {
        match self {
            Self::Undecided => "undecided",
            Self::Missing => "missing",
            Self::Removed => "removed",
            Self::Moved => "moved",
            Self::Unknown => "unknown",
            Self::Unchecked => "unchecked",
            Self::Alive => "alive",
        }
    }

    fn condition(self) -> String {
        let own = match self {
            Self::Undecided => "shelf = 'Missing' AND is_undecided",
            Self::Missing => "shelf = 'Missing' AND NOT is_undecided",
            Self::Removed => "shelf = 'Removed'",
            Self::Moved => "shelf = 'Moved'",
            Self::Unknown => "shelf = 'Current' AND doubt IS NOT NULL",
            Self::Unchecked => "shelf = 'Current' AND doubt IS NULL AND checked = 0",
            Self::Alive => "shelf = 'Current' AND doubt IS NULL AND checked > 0",
        };
        format!("is_watched AND {own}")
    }
}

/// One watched link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// Its address.
    pub url: String,
    /// The title of its last good version; may be empty.
    pub title: String,
    /// How it stands.
    pub state: State,
    /// Why, unless it is alive.
    pub reason: String,
    /// Since when it has been missing, moved or removed, in seconds since 1970.
    pub since: Option<u64>,
    /// When it last gave a definite answer.
    pub checked: Option<u64>,
    /// Where it has moved.
    pub moved_to: Option<String>,
    /// Where it may have moved, best first, each with its similarity from 0 to 1.
    pub candidates: Vec<(String, f32)>,
}

impl Standing {
    fn of(link: Link, state: State) -> Self {
        let is_current = link.shelf == Shelf::Current;
        Self {
            title: link.title().to_owned(),
            url: link.url,
            state,
            reason: link.doubt.filter(|_| is_current).unwrap_or(link.reason),
            since: (!is_current).then_some(link.since),
            checked: Some(link.checked).filter(|&date| date > 0),
            moved_to: link.moved_to,
            candidates: link.candidates,
        }
    }
}

/// How a pile's links stood when a check last stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// When that was, in seconds since 1970.
    pub time: u64,
    /// When the last whole check ended.
    pub finished: Option<u64>,
    /// Whether a check has begun, and not ended.
    pub is_unfinished: bool,
    /// Whether no site answered in the latest check.
    pub is_offline: bool,
    /// When the living link that was asked for longest ago answered.
    pub oldest: u64,
    /// The number of links in each state of [`State::ALL`].
    pub counts: [u64; 7],
    /// Up to 1,000 links that are not alive, the most pressing and the latest first.
    #[serde(skip)]
    pub troubles: Vec<Standing>,
}

impl Health {
    /// The number of links in a state.
    pub fn count(&self, state: State) -> u64 {
        self.counts[state as usize]
    }

    /// The counts in words: `40 alive, 2 moved, 1 missing`.
    pub fn summary(&self) -> String {
        let states = State::ALL
            .into_iter()
            .rev()
            .filter(|&state| self.count(state) > 0);
        let phrase = |state: State| {
            format!(
                "{} {}",
                crate::pile::phrases::grouped(self.count(state)),
                state.name()
            )
        };
        let phrases: Vec<_> = states.map(phrase).collect();
        if phrases.is_empty() {
            "none watched".into()
        } else {
            phrases.join(", ")
        }
    }

    pub(super) fn save(store: &Store, folder: &Folder, time: u64) -> Result<Self> {
        let round = &store.round;
        let oldest = format!(
            "SELECT min(checked) FROM links WHERE {}",
            State::Alive.condition()
        );
        let (oldest,): (Option<i64>,) = store.rows(&oldest, [])?[0];
        let mut health = Self {
            time,
            oldest: oldest.map_or(time, |date| date as u64),
            finished: round.finished,
            is_unfinished: round.is_open,
            is_offline: round.answers == 0 && round.failures > 0,
            ..Self::default()
        };
        for state in State::ALL {
            health.counts[state as usize] = store.count(&state.condition())?;
            let room =
                (MAX_TROUBLES - health.troubles.len()) * usize::from(state < State::Unchecked);
            let latest = format!("{} ORDER BY since DESC, url LIMIT ?", state.condition());
            for id in store.select(&latest, [room as i64])? {
                health.troubles.push(Standing::of(store.link(id)?, state));
            }
        }
        let mut log = Log::draft(folder, HEALTH, HEALTH_FORMAT)?;
        log.write(&health)?;
        health
            .troubles
            .iter()
            .try_for_each(|link| log.write(link))?;
        log.publish(folder, HEALTH)?;
        Ok(health)
    }
}

/// The health of a pile or of its copy on a stick; `None` if its links have never been checked.
pub fn health(folder: &Folder) -> io::Result<Option<Health>> {
    let Some(log) = Log::read(folder, HEALTH, HEALTH_FORMAT)? else {
        return Ok(None);
    };
    let mut values = log.values(0);
    let first = values
        .read::<Health>()?
        .filter(|_| values.damaged_bytes() == 0);
    let damaged = || {
        io::Error::new(
            io::ErrorKind::InvalidData,
            format!("{} is damaged", folder.describe(HEALTH)),
        )
    };
    let (_, mut health) = first.ok_or_else(damaged)?;
    while let Some((_, link)) = values.read()? {
        health.troubles.push(link);
    }
    Ok(Some(health))
}

/// Calls `each` with every link in these states. A copy of a pile knows only [`Health::troubles`].
pub fn each_standing(
    disk: &Disk,
    states: &[State],
    mut each: impl FnMut(Standing) -> Result<()>,
) -> Result<()> {
    let Some(store) = Store::read(disk)? else {
        let troubles = health(&Folder::new(disk.clone()))?
            .unwrap_or_default()
            .troubles;
        return troubles
            .into_iter()
            .filter(|link| states.contains(&link.state))
            .try_for_each(each);
    };
    // One transaction, so that a running check cannot take a link away in between.
    store.sql.execute_batch("BEGIN")?;
    for &state in states {
        for id in store.select(&format!("{} ORDER BY url", state.condition()), [])? {
            each(Standing::of(store.link(id)?, state))?;
        }
    }
    Ok(())
}

/// How one link stands; `None` if it is not watched.
pub fn standing(disk: &Disk, url: &str) -> Result<Option<Standing>> {
    let Some(store) = Store::read(disk)? else {
        let troubles = health(&Folder::new(disk.clone()))?
            .unwrap_or_default()
            .troubles;
        return Ok(troubles
            .into_iter()
            .find(|link| spellings(url).any(|url| url == link.url)));
    };
    for url in spellings(url) {
        for state in State::ALL {
            if let Some(id) = store
                .select(&format!("url = ? AND {}", state.condition()), [&url])?
                .pop()
            {
                return Ok(Some(Standing::of(store.link(id)?, state)));
            }
        }
    }
    Ok(None)
}

/// What has changed on a page, oldest first, at this address and at those that it has moved from.
pub fn history(folder: &Folder, url: &str) -> io::Result<Vec<Event>> {
    let mut moves = Vec::new();
    read_events(folder, 0, |event| {
        if let (Change::Move, Some(from), Some(to)) = (event.change, event.from, event.to) {
            moves.push((event.sequence, from, to));
        }
        io::Result::Ok(())
    })?;
    // Each address, with the last event at which it was this page's.
    let mut addresses: foldhash::HashMap<_, _> =
        spellings(url).map(|url| (url, u64::MAX)).collect();
    for (sequence, from, to) in moves.into_iter().rev() {
        if addresses.get(&to).is_some_and(|&until| sequence <= until) {
            addresses.entry(from).or_insert(sequence);
        }
    }
    let mut events = Vec::new();
    read_events(folder, 0, |event| {
        let is_ours = |end: &String| {
            addresses
                .get(end)
                .is_some_and(|&until| event.sequence <= until)
        };
        if event.from.iter().chain(&event.to).any(is_ours) {
            events.push(event);
        }
        io::Result::Ok(())
    })?;
    Ok(events)
}

/// The last version of each page that was stored, even if the page has since moved or gone.
pub struct LastCopies {
    /// The pile.
    pub view: View,
    places: foldhash::HashMap<UrlKey, Position>,
    store: Option<Store>,
}

impl LastCopies {
    /// Reads a pile's catalog.
    pub fn of(disk: &Disk, view: View) -> Result<Self> {
        let (mut rows, mut places) = (view.rows(0), foldhash::HashMap::default());
        while let Some((position, row)) = rows.read()? {
            places.extend(row.stored_page().map(|_| (row.key(), position)));
        }
        let store = Store::read(disk)?;
        Ok(Self {
            view,
            places,
            store,
        })
    }

    /// The row of a page's last good copy. That of a DOI, say, is under the address that it led to.
    pub fn row(&self, url: &str) -> Result<Option<Row>> {
        let mut addresses = Vec::new();
        for url in spellings(url) {
            let link = self.store.as_ref().map(|it| it.find(&url)).transpose()?;
            addresses.extend(link.flatten().and_then(|link| link.served_at));
            addresses.push(url);
        }
        let place = addresses
            .iter()
            .find_map(|url| self.places.get(&UrlKey::of(url)));
        Ok(place.map_or(Ok(None), |&place| self.view.row(place))?)
    }
}
