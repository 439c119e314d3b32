//! DBpedia Live's layout: changesets in a folder for each hour, numbered from 0 within it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::pile::phrases::moment;

/// The file that names the newest changeset.
pub const LAST_PUBLISHED: &str = "lastPublishedFile.txt";
/// Ends the file of triples whose subjects lose all their triples. It is applied first.
pub const CLEAR: &str = ".clear.nt.gz";
/// Ends the file of triples to remove, which is applied second.
pub const REMOVED: &str = ".removed.nt.gz";
/// Ends the file of triples to add, which is applied third.
pub const ADDED: &str = ".added.nt.gz";
/// Ends the file of triples to put back after a clearing, which is applied last.
pub const REINSERTED: &str = ".reinserted.nt.gz";
/// Ends the file of events that haypile puts beside these.
pub const EVENTS: &str = ".events.ttl";

/// Starts the first line of a dump of ours, which goes on with the changeset that it stands at.
const DUMP_HEADER: &str = "# haypile dump 1 after ";
const HOUR_S: u64 = 3600;
const LAST_NUMBER: u32 = 999_999;

/// Names a changeset, as `2031-03-04-05-000006`. Later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Counter {
    /// Hours since 1970, in UTC.
    pub hour: u64,
    /// The place within the hour, from 0.
    pub number: u32,
}

impl Counter {
    /// The first changeset of the hour that a time in seconds since 1970 falls in.
    pub fn first_at(time: u64) -> Self {
        let hour = time / HOUR_S;
        Self { hour, number: 0 }
    }

    /// The one after this, if its hour has any more.
    pub fn next(self) -> Self {
        match self.number {
            LAST_NUMBER.. => self.next_hour(),
            number => Self {
                number: number + 1,
                ..self
            },
        }
    }

    /// The first changeset of the next hour.
    pub fn next_hour(self) -> Self {
        Self::first_at((self.hour + 1) * HOUR_S)
    }

    /// The name of one of its files, as `2031/03/04/05/000006.added.nt.gz`.
    pub fn path(self, suffix: &str) -> String {
        self.to_string().replace('-', "/") + suffix
    }

    /// The comment that opens a dump which holds this changeset and all before it.
    pub fn dump_header(self) -> String {
        format!("{DUMP_HEADER}{self}\n")
    }

    /// Reads [`Counter::dump_header`].
    pub fn of_dump(first_line: &str) -> Option<Self> {
        first_line.strip_prefix(DUMP_HEADER)?.parse().ok()
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hour = moment(self.hour.saturating_mul(HOUR_S)).strftime("%Y-%m-%d-%H");
        write!(out, "{hour}-{:06}", self.number)
    }
}

impl FromStr for Counter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{FEFF}').trim();
        let read = || {
            let (hour, number) = text.rsplit_once('-')?;
            let hour = DateTime::strptime("%Y-%m-%d-%H", hour).ok()?;
            let time = Offset::UTC.to_timestamp(hour).ok()?.as_second();
            Some(Self {
                number: number.parse().ok().filter(|&at| at <= LAST_NUMBER)?,
                ..Self::first_at(time.try_into().ok()?)
            })
        };
        let shown = &text[..text.floor_char_boundary(40)];
        read().with_context(|| format!("{shown:?} is not a changeset like 2031-03-04-05-000006"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_a_name_and_a_path() {
        let counter: Counter = "2031-12-31-23-000006\r\n".parse().unwrap();
        assert_eq!(counter.path(ADDED), "2031/12/31/23/000006.added.nt.gz");
        assert_eq!(counter.next().to_string(), "2031-12-31-23-000007");
        assert_eq!(counter.next_hour().to_string(), "2032-01-01-00-000000");
        assert_eq!(Counter::of_dump(&counter.dump_header()), Some(counter));
        let last: Counter = "2031-12-31-23-999999".parse().unwrap();
        assert_eq!(last.next(), counter.next_hour());
    }

    #[test]
    fn what_is_no_counter_is_refused() {
        for text in ["", "<html>", "2031-13-01-00-000000", "1969-12-31-23-0"] {
            assert!(text.parse::<Counter>().is_err(), "{text}");
        }
    }
}
