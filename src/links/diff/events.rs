//! A comparison as events, at one of three levels.

use anyhow::Result;
use foldhash::HashMap;

use super::Diff;
use super::graph::{Triple, each_in_both};
use super::moves::{self, Fates, Standing};
use super::terms::{Id, Kind};
use crate::links::{Change, Event, Level};
use crate::pile::phrases::{count, grouped};
use crate::progress::Progress;

/// An event about a resource lists no more triples of each kind.
pub const MAX_EVENT_TRIPLES: usize = 10_000;

/// Which events are wanted.
#[derive(Clone, Copy)]
pub struct Request {
    /// What they are to be about.
    pub level: Level,
    /// The time that they get.
    pub time: u64,
    /// Whether events about resources list their triples.
    pub lists_triples: bool,
}

/// What happened to one resource, or to the blank nodes of none.
struct Story {
    from: Option<Id>,
    to: Option<Id>,
    confidence: f32,
    removed: Vec<Triple>,
    added: Vec<Triple>,
}

impl Diff {
    /// Passes on the events: first those of the old file's resources, in its order, then the creates.
    pub fn events(
        &self,
        request: Request,
        progress: &mut Progress,
        mut each: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        if self.counts() == [0, 0] {
            return Ok(());
        }
        let fates = moves::find(
            &self.old,
            &self.new,
            &self.terms,
            self.class_property,
            progress,
        )?;
        progress.clear();
        let teller = Teller {
            diff: self,
            fates,
            request,
        };
        match request.level {
            Level::DataSet => each(teller.data_set_event()?),
            Level::Resource => teller
                .stories()
                .try_for_each(|story| each(teller.resource_event(&story)?)),
            Level::Triple => teller
                .stories()
                .try_for_each(|story| teller.triple_events(story, &mut each)),
        }
    }
}

struct Teller<'a> {
    diff: &'a Diff,
    fates: Fates,
    request: Request,
}

impl Teller<'_> {
    fn stories(&self) -> impl Iterator<Item = Story> {
        let Diff {
            old, new, terms, ..
        } = self.diff;
        let standing = |id: Id| self.fates.standings[id as usize];
        let known = old
            .resources(terms)
            .map(move |id| match self.fates.moves.get(&id) {
                Some(moved) => (Some(id), Some(moved.to), moved.similarity),
                None => (
                    Some(id),
                    (standing(id) == Standing::Kept).then_some(id),
                    1.0,
                ),
            });
        let created = new
            .resources(terms)
            .filter(move |&id| standing(id) == Standing::New);
        let ends = known
            .chain(created.map(|id| (None, Some(id), 1.0)))
            .chain([(None, None, 1.0)]);
        let stories = ends.map(|(from, to, confidence)| {
            let changes = |graph: &super::Graph, end: Option<Id>| match end.is_some() || from == to
            {
                true => graph.changes_of(end),
                false => Vec::new(),
            };
            Story {
                from,
                to,
                confidence,
                removed: changes(old, from),
                added: changes(new, to),
            }
        });
        stories.filter(|story| !story.removed.is_empty() || !story.added.is_empty())
    }

    fn event(&self, change: Change, from: Option<Id>, to: Option<Id>) -> Result<Event> {
        let terms = &self.diff.terms;
        let name = |id: Id| match terms.kind(id) {
            Kind::Blank => terms.text(id).map(|label| format!("_:{label}")),
            _ => terms.text(id),
        };
        let (from, to) = (from.map(name).transpose()?, to.map(name).transpose()?);
        Ok(Event {
            from,
            to,
            level: self.request.level,
            ..Event::new(self.request.time, change, None, None)
        })
    }

    fn lines(&self, triples: &[Triple]) -> Result<Vec<String>> {
        let listed = triples.iter().take(MAX_EVENT_TRIPLES);
        listed.map(|&triple| self.diff.terms.line(triple)).collect()
    }

    fn resource_event(&self, story: &Story) -> Result<Event> {
        let mut event = match (story.from, story.to) {
            (None, None) => self.about_files(Change::Update),
            (None, to) => self.event(Change::Create, None, to)?,
            (from, None) => self.event(Change::Remove, from, None)?,
            (from, to) if from == to => self.event(Change::Update, from, to)?,
            (from, to) => self.event(Change::Move, from, to)?,
        };
        event.confidence = story.confidence;
        event.reason = match story.from.and_then(|from| self.fates.doubts.get(&from)) {
            Some(&candidate) => format!(
                "unclear whether it moved to {}",
                self.diff.terms.text(candidate)?
            ),
            None if event.change == Change::Move => {
                format!("{:.0}% alike", story.confidence * 100.0)
            }
            None => tally([story.removed.len() as u64, story.added.len() as u64]),
        };
        if self.request.lists_triples {
            (event.removed, event.added) = (self.lines(&story.removed)?, self.lines(&story.added)?);
            event.is_abridged = story.removed.len().max(story.added.len()) > MAX_EVENT_TRIPLES;
        }
        Ok(event)
    }

    /// A triple moved if only moved resources make it differ, and was updated if it was the one
    /// changed value of its property.
    fn triple_events(
        &self,
        story: Story,
        each: &mut impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let mut tell = |change, old: Option<Triple>, new: Option<Triple>| {
            let mut event = self.event(change, old.map(|it| it[0]), new.map(|it| it[0]))?;
            (event.removed, event.added) =
                (self.lines(old.as_slice())?, self.lines(new.as_slice())?);
            let mut ids = old.into_iter().flatten().filter(|_| new.is_some());
            let moved = ids.find_map(|id| self.fates.moves.get(&id));
            event.confidence = moved.map_or(1.0, |moved| moved.similarity);
            each(event)
        };
        let renamed = |id: Id| self.fates.moves.get(&id).map_or(id, |moved| moved.to);
        // Each triple as it reads after the moves, and as it is.
        let mut old: Vec<_> = story
            .removed
            .iter()
            .map(|&it| (it.map(renamed), Some(it)))
            .collect();
        let mut new: Vec<_> = story.added.iter().map(|&it| (it, Some(it))).collect();
        old.sort_unstable();
        new.sort_unstable();
        for (change, terms) in [(Change::Move, 3), (Change::Update, 2)] {
            let key = |entry: &(Triple, _)| entry.0[..terms].to_vec();
            let is_alone = |list: &[(Triple, _)], at: usize| {
                [at.wrapping_sub(1), at + 1]
                    .iter()
                    .all(|&near| list.get(near).map(key) != Some(key(&list[at])))
            };
            let mut pairs = Vec::new();
            each_in_both(&old, &new, key, |here, there| pairs.push((here, there)));
            pairs.retain(|&(here, there)| is_alone(&old, here) && is_alone(&new, there));
            for (here, there) in pairs {
                tell(change, old[here].1.take(), new[there].1.take())?;
            }
            old.retain(|entry| entry.1.is_some());
            new.retain(|entry| entry.1.is_some());
        }
        old.iter()
            .try_for_each(|entry| tell(Change::Remove, entry.1, None))?;
        new.iter()
            .try_for_each(|entry| tell(Change::Create, None, entry.1))
    }

    fn about_files(&self, change: Change) -> Event {
        let [old, new] = &self.diff.names;
        let from = (change != Change::Create).then_some(old.as_str());
        let to = (change != Change::Remove).then_some(new.as_str());
        Event {
            level: Level::DataSet,
            ..Event::new(self.request.time, change, from, to)
        }
    }

    fn data_set_event(&self) -> Result<Event> {
        let Diff {
            old, new, terms, ..
        } = self.diff;
        let mut event = self.about_files(match (old.triples.len(), new.triples.len()) {
            (0, _) => Change::Create,
            (_, 0) => Change::Remove,
            _ => Change::Update,
        });
        let mut shifts = HashMap::<_, usize>::default();
        for moved in self.fates.moves.values() {
            if let Some(shift) = namespaces(&terms.text(moved.from)?, &terms.text(moved.to)?) {
                *shifts.entry(shift).or_default() += 1;
            }
        }
        let resources = old.resources(terms).count();
        if let Some(((from, to), moved)) = shifts
            .into_iter()
            .find(|shift| shift.1 > (resources / 2).max(1))
        {
            (event.change, event.from, event.to) = (Change::Move, Some(from), Some(to));
            event.confidence = moved as f32 / resources as f32;
        }
        let moves = count(self.fates.moves.len() as u64, "resource");
        event.reason = format!("{}; {moves} moved", tally(self.diff.counts()));
        Ok(event)
    }
}

/// What is left of two IRIs without the whole segments in which both end.
fn namespaces(from: &str, to: &str) -> Option<(String, String)> {
    let cuts = from
        .match_indices(['/', '#', ':'])
        .map(|(at, _)| from.split_at(at + 1));
    // The slashes after a scheme do not end a namespace.
    let mut cuts = cuts
        .filter(|(head, tail)| !head.ends_with("//") && !tail.is_empty() && !tail.starts_with('/'));
    cuts.find_map(|(head, tail)| {
        let other = to
            .strip_suffix(tail)
            .filter(|other| other.ends_with(['/', '#', ':']))?;
        Some((head.to_owned(), other.to_owned()))
    })
}

fn tally(counts: [u64; 2]) -> String {
    match counts {
        [0, added] => format!("{} added", count(added, "triple")),
        [removed, 0] => format!("{} removed", count(removed, "triple")),
        [removed, added] => format!(
            "{} removed, {} added",
            count(removed, "triple"),
            grouped(added)
        ),
    }
}
