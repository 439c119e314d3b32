//! Matches the missing against the new, and closes a check: creates, removals and whole sites.

use anyhow::Result;
use foldhash::HashMap;

use super::Check;
use super::link::{DAY_S, Link, Shelf, document_of};
use super::names::{is_namesake, is_next_in_series};
use super::visit::NO_SUCH_HOST;
use crate::links::matching::{Candidate, Features, Verdict, match_up};
use crate::links::{Change, Event, Level};
use crate::pile::HostKey;

/// The most missing links, and the most new ones, that are matched at once; the latest first.
const MAX_MATCHED: i64 = 10_000;
/// So many pages that stay show the matcher what is boilerplate.
const SAMPLED_PAGES: i64 = 2000;
/// For so long a page counts as new.
const NEW_FOR_S: u64 = 30 * DAY_S;
/// For so long an archived link is still asked for, and matched.
pub const ARCHIVE_ATTENTION_S: u64 = 90 * DAY_S;
/// A host with fewer watched links is not spoken of as a whole.
const LINKS_OF_A_SITE: i64 = 3;
/// On one host, a pair that has no rival at all is a move from this similarity.
const UNRIVALLED_SIMILARITY: f32 = 0.4;

/// Why a weak pair that has no rival is a move after all. Pages are often rewritten as they move.
fn corroboration(old: &Link, new: &Link, similarity: f32) -> Option<&'static str> {
    if HostKey::of(&old.url) != HostKey::of(&new.url) || is_next_in_series(old, new) {
        None
    } else if is_namesake(old, new) {
        Some("the name and part of the content match")
    } else {
        (similarity >= UNRIVALLED_SIMILARITY).then_some("nothing else resembles either")
    }
}

impl Check<'_> {
    fn features(&self, ids: &[i64]) -> Result<Vec<Features>> {
        let features = |&id| Ok(self.store.link(id)?.snapshot.unwrap_or_default().features);
        ids.iter().map(features).collect()
    }

    /// Takes the clear moves, and leaves the unclear ones for the user.
    pub(super) fn match_moves(&mut self) -> Result<()> {
        let recent = self.intake.date().saturating_sub(ARCHIVE_ATTENTION_S) as i64;
        let gone = "is_watched AND (shelf = 'Missing' OR shelf = 'Removed' AND since > ?)
                    ORDER BY shelf, since DESC LIMIT ?";
        let missing = self.store.select(gone, [recent, MAX_MATCHED])?;
        if missing.is_empty() {
            return Ok(());
        }
        let new = "is_new AND shelf = 'Current' AND checked > 0 ORDER BY since DESC LIMIT ?";
        let new = self.store.select(new, [MAX_MATCHED])?;
        // Keys are hashes, so their order is a fair sample.
        let staying = "is_watched AND NOT is_new AND shelf = 'Current' ORDER BY document LIMIT ?";
        let staying = self.store.select(staying, [SAMPLED_PAGES])?;
        let verdicts = match_up(
            &self.features(&missing)?,
            &self.features(&new)?,
            self.features(&staying)?,
        );
        let mut claims = HashMap::<_, usize>::default();
        for verdict in &verdicts {
            if let Verdict::Unclear(found) = verdict {
                found
                    .iter()
                    .for_each(|it| *claims.entry(it.index).or_default() += 1);
            }
        }
        for (&id, verdict) in missing.iter().zip(verdicts) {
            let mut link = self.store.link(id)?;
            let candidates = match verdict {
                // The user has said that it is gone, whatever resembles it.
                _ if link.reason == super::decision::USERS_WORD => continue,
                Verdict::Clear(found) => {
                    let heir = self.store.link(new[found.index])?;
                    if !is_next_in_series(&link, &heir) {
                        self.take_move(link, heir, found.similarity, "the content matches")?;
                        continue;
                    }
                    Vec::from_iter((link.shelf == Shelf::Missing).then_some(found))
                }
                Verdict::Unclear(found)
                    if let [only] = found[..]
                        && claims[&only.index] == 1
                        && let heir = self.store.link(new[only.index])?
                        && let Some(reason) = corroboration(&link, &heir, only.similarity) =>
                {
                    self.take_move(link, heir, only.similarity, reason)?;
                    continue;
                }
                Verdict::Unclear(found) if link.shelf == Shelf::Missing => found,
                _ => Vec::new(),
            };
            let named =
                |found: &Candidate| Ok((self.store.link(new[found.index])?.url, found.similarity));
            let candidates: Vec<_> = candidates.iter().map(named).collect::<Result<_>>()?;
            if candidates != link.candidates {
                link.candidates = candidates;
                self.store.save(&link)?;
            }
        }
        Ok(())
    }

    /// A host that has no address is gone only if others have answered: else we may be cut off.
    pub(super) fn settle_vanished_hosts(&mut self) -> Result<()> {
        if !self.store.round.has_name_service {
            return Ok(());
        }
        for id in self
            .store
            .select("is_watched AND doubt = ?", [NO_SUCH_HOST])?
        {
            let mut link = self.store.link(id)?;
            link.miss(NO_SUCH_HOST, self.intake.date());
            self.store.save(&link)?;
        }
        Ok(())
    }

    /// Announces what is left when all matching is done, and forgets what is no longer new.
    pub(super) fn conclude(&mut self) -> Result<()> {
        let date = self.intake.date();
        for id in self.store.select("is_unannounced ORDER BY id", [])? {
            let mut link = self.store.link(id)?;
            let mut event = Event::at(date, Change::Create, &link.url);
            event.title = link.title().to_owned();
            event.added = link
                .snapshot
                .as_ref()
                .map(|it| it.triples.clone())
                .unwrap_or_default();
            self.store.announce(event)?;
            link.is_unannounced = false;
            self.store.save(&link)?;
        }
        // A missing page may be among the new ones on its host that are still to be fetched.
        let settled = "shelf = 'Missing' AND NOT is_undecided AND host NOT IN (
            SELECT host FROM links WHERE purpose = 'Found' AND doubt IS NULL) ORDER BY id";
        for id in self.store.select(settled, [])? {
            let link = self.store.link(id)?;
            if link.sightings.0 >= self.settings.watch.confirm_days {
                let reason = link.reason.clone();
                self.take_removal(link, &reason)?;
            }
        }
        self.announce_sites()?;
        self.forget_the_old(date)
    }

    fn forget_the_old(&mut self, date: u64) -> Result<()> {
        let stale = date.saturating_sub(NEW_FOR_S) as i64;
        // Those that the user may yet choose stay.
        let awaited = "host NOT IN (SELECT host FROM links WHERE is_undecided)";
        let passing = format!(
            "DELETE FROM links WHERE purpose IN ('Found', 'Suspect') AND since < ? AND {awaited}"
        );
        self.store.run(&passing, [stale])?;
        for id in self
            .store
            .select(&format!("is_new AND since < ? AND {awaited}"), [stale])?
        {
            self.store.save(&Link {
                is_new: false,
                ..self.store.link(id)?
            })?;
        }
        Ok(())
    }

    /// Announces each site whose last watched links have left in this check.
    fn announce_sites(&mut self) -> Result<()> {
        let deserted = "SELECT host FROM links WHERE is_watched GROUP BY host
            HAVING count(*) >= ? AND sum(shelf IN ('Current', 'Missing')) = 0 AND max(shelved_in) = ?";
        let values = [LINKS_OF_A_SITE, self.store.round.number as i64];
        for (host,) in self.store.rows::<(i64,)>(deserted, values)? {
            let site_of = |url: &str| Some(document_of(url)?.join("/").ok()?.to_string());
            let (mut from, mut ends) = (None, HashMap::<_, usize>::default());
            let links = self.store.select("host = ? AND is_watched", [host])?;
            for &id in &links {
                let link = self.store.link(id)?;
                from = site_of(&link.url);
                *ends
                    .entry(link.moved_to.as_deref().and_then(site_of))
                    .or_default() += 1;
            }
            let Some((to, _)) = ends.iter().find(|(_, count)| 2 * **count > links.len()) else {
                continue;
            };
            let change = if to.is_some() {
                Change::Move
            } else {
                Change::Remove
            };
            let mut event = Event::new(self.intake.date(), change, from.as_deref(), to.as_deref());
            event.level = Level::DataSet;
            event.confidence = ends[to] as f32 / links.len() as f32;
            event.reason = format!("{} of its {} watched links did so", ends[to], links.len());
            self.store.announce(event)?;
        }
        Ok(())
    }
}
