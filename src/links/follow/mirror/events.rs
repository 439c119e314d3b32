//! What a step's changes amount to: resources created, updated, removed and moved.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use oxrdf::{Term, Triple};
use oxttl::NTriplesParser;
use rusqlite::{OptionalExtension, params};

use super::news::DETAIL_BYTES;
use super::step::{Step, Terms};
use crate::links::follow::reasons::FOLLOWED_AT;
use crate::links::follow::{Kind, now};
use crate::links::matching::{Features, Verdict, match_up};
use crate::links::{Change, Event};

/// Leads from an entry or a record to its address on the web.
pub const PAGE: &str = "urn:haypile:terms:address";
/// Say that their subject has moved to their object.
const SUCCESSORS: [&str; 2] = [
    "<http://purl.org/dc/terms/isReplacedBy>",
    "<http://dbpedia.org/ontology/wikiPageRedirects>",
];
/// Says the same if it is all that remains of its subject.
const SAME_AS: &str = "<http://www.w3.org/2002/07/owl#sameAs>";
const TITLES: [&str; 4] = ["/title>", "#label>", "#prefLabel>", "/name>"];
/// Moves are looked for among at most so many removed, and so many new, resources of one step.
const MAX_MATCHED: usize = 20_000;
/// Higher than for a check, since nobody is asked about a doubtful pair, and a step is often small.
const CLEAR_SIMILARITY: f32 = 0.65;
/// The resources that show which values are boilerplate.
const UNMOVED_SAMPLE: usize = 500;
/// A resource is judged by its first triples, of which these many bytes count.
const DESCRIPTION_BYTES: usize = 256 * 1024;

/// What a step did to one subject.
struct Difference {
    subject: String,
    change: Change,
    removed: Vec<Terms>,
    added: Vec<Terms>,
    /// Its triples now.
    held: Vec<Terms>,
    is_cut: bool,
}

impl Step<'_> {
    pub(super) fn describe_delta(&mut self) -> Result<()> {
        self.transaction
            .execute("DELETE FROM delta WHERE sign = 0", [])?;
        let moves = self.find_moves()?;
        let arrivals: HashSet<_> = moves.values().map(|(new, _)| new.as_str()).collect();
        let (time, mut after) = (now().unsigned_abs(), String::new());
        while let Some(mut difference) = self.next_difference(&after)? {
            after.clone_from(&difference.subject);
            if arrivals.contains(&*after) || self.announced.contains(iri(&after)) {
                continue;
            }
            if self.has_other_record(&difference)? {
                difference.change = Change::Update;
            }
            let mut event = match moves.get(&after) {
                Some((new, similarity)) => {
                    matched(&difference, &self.difference(new)?, *similarity, time)
                }
                None => difference.event(time),
            };
            event.reason += &format!("{FOLLOWED_AT}{}", self.source.name);
            self.tell(&event)?;
        }
        self.transaction.execute("DELETE FROM delta", [])?;
        Ok(())
    }

    /// Whether the page of a record that comes or goes had another before, or has another still.
    /// It is then neither new nor gone.
    fn has_other_record(&self, difference: &Difference) -> Result<bool> {
        let page = difference.address();
        if difference.change == Change::Update || page == iri(&difference.subject) {
            return Ok(false);
        }
        let other = format!(
            "SELECT EXISTS (SELECT 1 FROM triples AS held WHERE source = ? AND predicate = '<{PAGE}>'
                AND object = ? AND (? OR NOT EXISTS (SELECT 1 FROM delta
                    WHERE (subject, predicate, object) = (held.subject, held.predicate, held.object))))"
        );
        let is_gone = difference.change == Change::Remove;
        let values = params![self.source.id, format!("<{page}>"), is_gone];
        let mut other = self.transaction.prepare_cached(&other)?;
        Ok(other.query_row(values, |row| row.get(0))?)
    }

    /// For each removed subject that is clearly one of the new ones: that one, and how alike they are.
    fn find_moves(&self) -> Result<HashMap<String, (String, f32)>> {
        let has = |sign: i32| -> Result<bool> {
            let any = "SELECT EXISTS (SELECT 1 FROM delta WHERE sign = ?)";
            Ok(self.transaction.query_row(any, [sign], |row| row.get(0))?)
        };
        if self.is_partial || !has(-1)? || !has(1)? {
            return Ok(HashMap::default());
        }
        if matches!(self.source.plan.kind, Kind::Feed | Kind::Oai) {
            return self.find_renamed();
        }
        let (mut gone, mut new) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        let mut after = String::new();
        while let Some(difference) = self.next_difference(&after)? {
            after.clone_from(&difference.subject);
            let ((subjects, all), triples) = match difference.change {
                _ if self.announced.contains(iri(&after)) => continue,
                Change::Remove => (&mut gone, &difference.removed),
                Change::Create => (&mut new, &difference.added),
                _ => continue,
            };
            // Among only some, a pair would seem clear for lack of its rival.
            if subjects.len() == MAX_MATCHED {
                return Ok(HashMap::default());
            }
            all.push(features(&after, triples));
            subjects.push(difference.subject);
        }
        let unmoved = if gone.0.is_empty() {
            Vec::new()
        } else {
            self.unmoved()?
        };
        let verdicts = match_up(&gone.1, &new.1, unmoved);
        let clear = gone
            .0
            .into_iter()
            .zip(verdicts)
            .filter_map(|(old, verdict)| match verdict {
                Verdict::Clear(found) if found.similarity >= CLEAR_SIMILARITY => {
                    Some((old, (new.0[found.index].clone(), found.similarity)))
                }
                _ => None,
            });
        Ok(clear.collect())
    }

    /// Entries and records say where they are, so only one with the same address is the same.
    fn find_renamed(&self) -> Result<HashMap<String, (String, f32)>> {
        let select = "SELECT min(subject) FILTER (WHERE sign < 0), min(subject) FILTER (WHERE sign > 0)
            FROM delta WHERE predicate = ? GROUP BY object HAVING count(*) = 2 AND sum(sign) = 0 LIMIT ?";
        let mut select = self.transaction.prepare_cached(select)?;
        let values = params![format!("<{PAGE}>"), MAX_MATCHED as i64];
        let mut renamed = HashMap::default();
        for pair in select.query_map(values, |row| <(String, String)>::try_from(row))? {
            let (old, new) = pair?;
            let changes = (self.difference(&old)?.change, self.difference(&new)?.change);
            if changes == (Change::Remove, Change::Create) {
                renamed.insert(old, (new, 1.0));
            }
        }
        Ok(renamed)
    }

    fn unmoved(&self) -> Result<Vec<Features>> {
        let select = "SELECT DISTINCT subject FROM triples WHERE source = ?
            AND subject NOT IN (SELECT subject FROM delta) LIMIT ?";
        let mut select = self.transaction.prepare_cached(select)?;
        let subjects =
            select.query_map([self.source.id, UNMOVED_SAMPLE as i64], |row| row.get(0))?;
        let described = subjects.map(|subject| {
            let subject: String = subject?;
            Ok(features(&subject, &self.held(&subject)?.0))
        });
        described.collect()
    }

    /// Blank nodes have no address for an event to name.
    fn next_difference(&self, after: &str) -> Result<Option<Difference>> {
        let next =
            "SELECT subject FROM delta WHERE subject > ? AND subject < '=' ORDER BY 1 LIMIT 1";
        let mut next = self.transaction.prepare_cached(next)?;
        let subject: Option<String> = next.query_row([after], |row| row.get(0)).optional()?;
        subject.map(|subject| self.difference(&subject)).transpose()
    }

    fn difference(&self, subject: &str) -> Result<Difference> {
        let changed = "SELECT subject, predicate, object FROM delta WHERE sign = ? AND subject = ?";
        let (removed, lost_more) = self.first(changed, -1, subject)?;
        let (added, got_more) = self.first(changed, 1, subject)?;
        let (held, _) = self.held(subject)?;
        let older = "SELECT EXISTS (SELECT 1 FROM triples AS held WHERE source = ? AND subject = ? AND NOT EXISTS
            (SELECT 1 FROM delta WHERE (subject, predicate, object) = (held.subject, held.predicate, held.object)))";
        let mut older = self.transaction.prepare_cached(older)?;
        let has_older: bool =
            older.query_row(params![self.source.id, subject], |row| row.get(0))?;
        let change = match () {
            _ if self.is_partial => Change::Update,
            _ if held.is_empty() => Change::Remove,
            _ if removed.is_empty() && !has_older => Change::Create,
            _ => Change::Update,
        };
        Ok(Difference {
            subject: subject.to_owned(),
            change,
            removed,
            added,
            held,
            is_cut: lost_more || got_more,
        })
    }

    fn held(&self, subject: &str) -> Result<(Vec<Terms>, bool)> {
        let held =
            "SELECT subject, predicate, object FROM triples WHERE source = ? AND subject = ?";
        self.first(held, self.source.id, subject)
    }

    /// The triples that fit [`DESCRIPTION_BYTES`], or the first alone; and whether there are more.
    fn first(&self, query: &str, number: i64, subject: &str) -> Result<(Vec<Terms>, bool)> {
        let mut select = self.transaction.prepare_cached(query)?;
        let mut rows = select.query(params![number, subject])?;
        let (mut triples, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.next()? {
            if bytes > DESCRIPTION_BYTES {
                return Ok((triples, true));
            }
            let terms: Terms = [row.get(0)?, row.get(1)?, row.get(2)?];
            bytes += terms.iter().map(String::len).sum::<usize>();
            triples.push(terms);
        }
        Ok((triples, false))
    }
}

impl Difference {
    /// Its reason is the start of one.
    fn event(&self, time: u64) -> Event {
        let mut event = Event::at(time, self.change, self.address());
        self.add_details(&mut event);
        let is_pointer = |[_, predicate, object]: &&Terms| {
            let says_so = SUCCESSORS.contains(&&**predicate);
            let is_stub = predicate == SAME_AS && self.held.len() == 1 && !self.removed.is_empty();
            (says_so || is_stub) && object.starts_with('<') && *object != self.subject
        };
        let pages = only(pages(&self.removed)).zip(only(pages(&self.added)));
        let (from, to, how) = match (only(self.added.iter().filter(is_pointer)), pages) {
            (Some([old, _, new]), _) => (iri(old), iri(new), "it names its successor; "),
            (None, Some((old, new))) => (old, new, "its record gives a new address; "),
            (None, None) => return event,
        };
        (event.change, event.reason) = (Change::Move, how.into());
        (event.from, event.to) = (Some(from.into()), Some(to.into()));
        event
    }

    /// An entry's or a record's page is what others link to.
    fn address(&self) -> &str {
        let described = if self.held.is_empty() {
            &self.removed
        } else {
            &self.held
        };
        only(pages(described)).unwrap_or(iri(&self.subject))
    }

    fn add_details(&self, event: &mut Event) {
        let line = |terms: &Terms| terms.join(" ") + " .";
        event.removed.extend(self.removed.iter().map(line));
        event.added.extend(self.added.iter().map(line));
        event.is_abridged |= self.is_cut;
        event.abridge(DETAIL_BYTES);
        let is_title = |terms: &&Terms| TITLES.iter().any(|end| terms[1].ends_with(end));
        let mut titles = self.held.iter().chain(&self.removed).filter(is_title);
        if let Some(Term::Literal(title)) = titles.find_map(parsed).map(|triple| triple.object) {
            event.title = title.value().chars().take(300).collect();
        }
    }
}

fn matched(old: &Difference, new: &Difference, similarity: f32, time: u64) -> Event {
    let mut event = Event::at(time, Change::Update, new.address());
    if old.address() != new.address() {
        (event.change, event.from) = (Change::Move, Some(old.address().to_owned()));
        (event.confidence, event.reason) = (similarity, "it is described alike; ".into());
    }
    old.add_details(&mut event);
    new.add_details(&mut event);
    event
}

fn pages(triples: &[Terms]) -> impl Iterator<Item = &str> {
    let is_page = |terms: &&Terms| iri(&terms[1]) == PAGE && terms[2].starts_with('<');
    triples.iter().filter(is_page).map(|terms| iri(&terms[2]))
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}

fn iri(term: &str) -> &str {
    term.trim_start_matches('<').trim_end_matches('>')
}

fn parsed(terms: &Terms) -> Option<Triple> {
    let line = terms.join(" ") + " .";
    NTriplesParser::new()
        .lenient()
        .for_slice(&line)
        .next()?
        .ok()
}

fn features(subject: &str, triples: &[Terms]) -> Features {
    let triples: Vec<_> = triples.iter().filter_map(parsed).collect();
    Features::of_resource(iri(subject), &triples)
}
