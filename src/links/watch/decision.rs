//! The user's word on a link that is missing.

use anyhow::{Context, Result, ensure};

use super::link::{Shelf, document_of};
use super::{Check, spellings};
use crate::crawl::Premises;
use crate::net::Reach;
use crate::progress::Progress;
use crate::settings::{is_url, parse_address};
use crate::storage::Disk;

/// The reason of an event that the user has decided.
pub const USERS_WORD: &str = "the user's decision";

/// What became of a missing link.
#[derive(Clone, Debug)]
pub enum Decision {
    /// It has moved to its candidate with this number, from 1.
    Candidate(usize),
    /// It has moved to this address.
    MovedTo(String),
    /// It is gone.
    Removed,
}

impl Decision {
    /// A move to an address as the user typed it. An IRI keeps its fragment.
    pub fn moved_to(typed: &str) -> Result<Self> {
        Ok(Self::MovedTo(match is_url(typed) && typed.contains('#') {
            true => typed.to_owned(),
            false => parse_address(typed)?.into(),
        }))
    }
}

/// Announces a move or a removal at once, with no request. Gives the new address, if there is one.
pub fn decide(
    disk: &Disk,
    premises: Premises<'_>,
    url: &str,
    decision: Decision,
) -> Result<Option<String>> {
    let mut progress = Progress::silent();
    let mut check = Check::open(disk, premises, &mut progress)?;
    let mut found = spellings(url).map(|url| check.store.find(&url));
    let link = found.find_map(Result::transpose).transpose()?;
    let link = (link.filter(|link| link.purpose.is_watched()))
        .with_context(|| format!("{url} is not watched"))?;
    let to = match decision {
        Decision::Removed => None,
        Decision::MovedTo(to) => Some(to),
        Decision::Candidate(number) => {
            let candidate = link.candidates.get(number.wrapping_sub(1));
            Some(
                candidate
                    .with_context(|| format!("{url} has no candidate {number}"))?
                    .0
                    .clone(),
            )
        }
    };
    ensure!(
        link.shelf != Shelf::Current || link.doubt.is_some(),
        "{url} was there at the last check"
    );
    ensure!(
        !link.is_archived() || link.moved_to != to,
        "that is already what has become of {url}"
    );
    match &to {
        None => check.take_removal(link, USERS_WORD)?,
        Some(to) => {
            ensure!(document_of(to).is_some(), "{to} is not a web address");
            ensure!(*to != link.url, "{to} cannot have moved to itself");
            let mut heir = check.heir(&link, to)?;
            ensure!(heir.shelf == Shelf::Current, "{to} is missing too");
            if heir.checked == 0 {
                heir.trail.reach = Reach::Any;
            }
            check.take_move(link, heir, 1.0, USERS_WORD)?;
        }
    }
    check.close()?;
    Ok(to)
}
