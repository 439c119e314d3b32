//! Brings a source's rows into a pile: for each URL the better row, with duplicates folded.

use std::io;

use foldhash::HashSet;

use super::segments::Places;
use crate::links::{Change, Level, read_events};
use crate::pile::{Likeness, MAX_REDIRECTS, Outcome, Page, Pile, Row, Skip, Tally, UrlKey, View};
use crate::storage::Folder;

#[derive(Default)]
pub struct Taken {
    /// Stored pages that were recorded.
    pub pages: u64,
    /// The source's stored pages whose segments are freed, and are missing.
    pub elsewhere: u64,
    pub lost: u64,
    /// What all the source's rows add up to.
    pub tally: Tally,
    pub is_damaged: bool,
}

/// `is_news`: the source's word on a page that both have, such as its score, is the later one.
pub fn take(
    pile: &mut Pile,
    source: &View,
    places: &Places,
    is_news: bool,
    time: u64,
) -> io::Result<Taken> {
    let is_duplicate = |row: &Row| row.page().is_some_and(|page| page.duplicate_of.is_some());
    let directory = source.directory(|row| Some(is_duplicate(row)))?;
    let mut taken = Taken {
        is_damaged: directory.damaged_bytes > 0,
        ..Taken::default()
    };
    let retired = retired_pages(&pile.folder)?;
    // Originals go first, so that their duplicates find them.
    let mut order: Vec<_> = directory.rows.into_values().collect();
    order.sort_unstable_by_key(|&(position, is_duplicate)| (is_duplicate, position));
    let positions: Vec<_> = order.into_iter().map(|(position, _)| position).collect();
    source.each_row(&positions, |mut row| {
        taken.tally.count(&row, 1);
        if let Outcome::Page(page) = &mut row.outcome
            && let Some(copy) = &mut page.copy
        {
            match places.here.get(&copy.segment) {
                Some(&place) => copy.segment = place,
                None if places.elsewhere.contains(&copy.segment) => taken.elsewhere += 1,
                None => {
                    taken.lost += 1;
                    return Ok(());
                }
            }
        }
        let known = pile.catalog.find(row.key())?;
        if row.outcome != Outcome::Waiting
            && known.is_none_or(|known| beats(&row, &known, is_news, retired.contains(&row.key())))
        {
            taken.pages += u64::from(row.stored_page().is_some());
            // The next crawl then scores the pages alike, and follows their links.
            pile.state.applied.rules = 0;
            record(pile, row)?;
        }
        if pile.catalog.is_full() {
            pile.commit(time)
        } else {
            Ok(())
        }
    })?;
    pile.commit(time)?;
    Ok(taken)
}

/// The pages that a check has seen move or go.
fn retired_pages(folder: &Folder) -> io::Result<HashSet<UrlKey>> {
    let mut retired = HashSet::default();
    read_events(folder, 0, |event| {
        if matches!(event.change, Change::Move | Change::Remove) && event.level == Level::Resource {
            retired.extend(event.from.as_deref().map(UrlKey::of));
        }
        io::Result::Ok(())
    })?;
    Ok(retired)
}

/// `is_retired`: a check vouches that the page has left, so that a later row outweighs its copy.
fn beats(row: &Row, known: &Row, is_news: bool, is_retired: bool) -> bool {
    let rank = |row: &Row| {
        let worth = match &row.outcome {
            Outcome::Redirect(_) | Outcome::Skipped(Skip::NotFound, _) if is_retired => 3,
            Outcome::Waiting => 0,
            Outcome::Skipped(..) => 1,
            _ => 2 + u8::from(row.stored_page().is_some()),
        };
        (worth, row.time, row.page().is_none() && is_retired)
    };
    // Of two versions from the same second, the later one lies further on in the archives.
    let versions = row.stored_page().zip(known.stored_page());
    if let Some((ours, theirs)) = versions
        && row.time == known.time
        && ours.digest != theirs.digest
    {
        return ours.copy > theirs.copy;
    }
    let is_rejudged = row
        .stored_page()
        .zip(known.stored_page())
        .is_some_and(|(page, known)| {
            page.copy == known.copy && (page.score, page.relevant) != (known.score, known.relevant)
        });
    rank(row) > rank(known) || rank(row) == rank(known) && is_news && is_rejudged
}

fn record(pile: &mut Pile, mut row: Row) -> io::Result<()> {
    let (key, mut variant) = (row.key(), None);
    if let Outcome::Page(page) = &mut row.outcome
        && page.copy.is_some()
    {
        if page.duplicate_of.is_none() {
            variant = pile.catalog.find_original(key, page, true)?;
        }
        page.duplicate_of = root(pile, key, page)?;
    }
    pile.record(&row)?;
    let demoted = pile.catalog.demoted(variant, &row.url)?;
    demoted.map_or(Ok(()), |row| pile.record(&row))
}

/// The stored page that stands for this one. Two piles may each have taken the other's original
/// for the duplicate, and one of the two must stay in view.
fn root(pile: &mut Pile, key: UrlKey, page: &Page) -> io::Result<Option<(String, Likeness)>> {
    let Some((mut url, likeness)) = page.duplicate_of.clone() else {
        return Ok(None);
    };
    for _ in 0..MAX_REDIRECTS {
        let row = pile
            .catalog
            .find(UrlKey::of(&url))?
            .filter(|row| row.key() != key);
        match row
            .as_ref()
            .and_then(Row::stored_page)
            .map(|page| &page.duplicate_of)
        {
            None => break,
            Some(None) => return Ok(Some((url, likeness))),
            Some(Some((next, _))) => url = next.clone(),
        }
    }
    Ok(None)
}
