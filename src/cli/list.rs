//! `haypile list`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::choice;
use super::output::{Format, Listing, log, stdout};
use super::{citations, phrases, piles};
use crate::handover::LastSync;
use crate::pile::{Outcome, Position, Row, Steering, UrlKey, View};

const TABLE: &[&str] = &["score", "title", "url"];
const TABLE_OF_ALL: &[&str] = &["score", "outcome", "title", "url"];
const CSV: &[&str] = &[
    "url", "title", "score", "fetched", "language", "words", "concepts", "outcome", "mark", "note",
];

/// The forms of a listing of things that can be cited.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    Table,
    Jsonl,
    Csv,
    Ris,
    Bibtex,
}

/// List the stored pages, best first.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "list")]
pub struct List {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the form of the output (table); only jsonl has a row for each duplicate
    #[argh(
        option,
        default = "Style::Table",
        arg_name = "table|jsonl|csv|ris|bibtex",
        from_str_fn(choice)
    )]
    format: Style,
    /// list only the best so many
    #[argh(option, arg_name = "N")]
    limit: Option<usize>,
    /// list only pages stored since this day or moment, such as 2031-03-04
    #[argh(option, arg_name = "DATE", from_str_fn(parse_date))]
    since: Option<u64>,
    /// list only pages stored since the last sync
    #[argh(switch)]
    new: bool,
    /// list every URL in the catalog: off-topic pages, redirects and skips too
    #[argh(switch)]
    all: bool,
}

pub fn parse_date(text: &str) -> Result<u64, String> {
    let local = || {
        let text = text.trim().replace(['/', '.'], "-");
        // A month, day or hour may lack its leading zero.
        let pad = |part: &str| {
            let digits = part.bytes().take_while(u8::is_ascii_digit).count();
            format!("{}{part}", if digits == 1 { "0" } else { "" })
        };
        let text: String = text.split_inclusive(['-', ' ', 'T']).map(pad).collect();
        let civil = text.parse::<jiff::civil::DateTime>()?;
        civil
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .map(|zoned| zoned.timestamp())
    };
    let moment = text.parse::<jiff::Timestamp>().or_else(|_| local());
    let moment =
        moment.map_err(|_| "write the year first, as in 2031-03-04 or \"2031-03-04 18:00\"")?;
    Ok(moment.as_second().max(0) as u64)
}

/// What decides whether and where a row is listed.
struct Summary {
    score: f32,
    is_duplicate: bool,
}

impl List {
    pub fn run(self) -> Result<()> {
        let view = piles::view(&self.pile)?;
        let steering = Steering::read(&view.folder)?;
        let (positions, marks) = self.choose(&view, &steering)?;
        if positions.is_empty() && self.format == Style::Table {
            log(match self.new {
                true => "No page is new since the last sync.",
                false => "No page to list; `haypile status` says why.",
            });
        }
        let format = match self.format {
            Style::Table => Format::Table,
            Style::Jsonl => Format::Jsonl,
            Style::Csv => Format::Csv,
            Style::Ris | Style::Bibtex => {
                let cite = if self.format == Style::Ris {
                    citations::write_ris
                } else {
                    citations::write_bibtex
                };
                let mut out = stdout();
                view.each_row(&positions, |row| {
                    cite(&mut out, &row, note(&steering, &row))
                })?;
                return Ok(out.flush()?);
            }
        };
        let mut listing = Listing::new(format, if self.all { TABLE_OF_ALL } else { TABLE }, CSV)?;
        view.each_row(&positions, |row| {
            listing.row(&record(
                &row,
                marks.get(&row.key()).copied(),
                note(&steering, &row),
            ))
        })?;
        Ok(listing.finish()?)
    }

    fn choose(
        &self,
        view: &View,
        steering: &Steering,
    ) -> Result<(Vec<Position>, HashMap<UrlKey, bool>)> {
        let last_sync = self.new.then(|| LastSync::read(&view.folder)).transpose()?;
        let is_unsynced = |row: &Row, last: &LastSync| {
            row.page()
                .and_then(|page| page.copy)
                .is_some_and(|copy| last.is_new(copy))
        };
        let directory = view.directory(|row| {
            let is_duplicate = row.page().is_some_and(|page| page.duplicate_of.is_some());
            let is_folded = is_duplicate && self.format != Style::Jsonl;
            let is_recent = self.since.is_none_or(|since| row.time >= since)
                && last_sync.as_ref().is_none_or(|last| is_unsynced(row, last));
            let is_listed = self.all || row.stored_page().is_some() && !is_folded;
            let score = row.page().map_or(-1.0, |page| page.score);
            (is_recent && is_listed).then_some(Summary {
                score,
                is_duplicate,
            })
        })?;
        piles::warn_of_damage(directory.damaged_bytes);
        let marks = directory.marks(steering);
        let mut chosen: Vec<_> = directory
            .rows
            .into_iter()
            .filter(|(key, _)| self.all || marks.get(key) != Some(&false))
            .collect();
        chosen.sort_unstable_by(|(_, (at, one)), (_, (other_at, other))| {
            let by_score = other.score.total_cmp(&one.score);
            by_score
                .then(one.is_duplicate.cmp(&other.is_duplicate))
                .then(at.cmp(other_at))
        });
        let positions = chosen.into_iter().map(|(_, (position, _))| position);
        Ok((
            positions.take(self.limit.unwrap_or(usize::MAX)).collect(),
            marks,
        ))
    }
}

/// The user's note on a row's URL; empty if there is none.
pub fn note<'a>(steering: &'a Steering, row: &Row) -> &'a str {
    steering.notes.get(&row.url).map_or("", String::as_str)
}

/// A row as JSON Lines shows it.
pub fn record(row: &Row, mark: Option<bool>, note: &str) -> Value {
    let page = row.page();
    let (outcome, duplicate_of, detail) = match &row.outcome {
        Outcome::Page(page) => {
            let outcome = if page.copy.is_some() {
                "stored"
            } else {
                "off_topic"
            };
            (
                outcome,
                page.duplicate_of.as_ref().map(|(url, _)| url),
                None,
            )
        }
        Outcome::Redirect(target) => ("redirect", Some(target), None),
        Outcome::Listing(_) => ("listing", None, None),
        Outcome::Skipped(reason, detail) => (
            reason.names().0,
            None,
            Some(detail).filter(|text| !text.is_empty()),
        ),
        Outcome::Waiting => ("waiting", None, None),
    };
    let copy = page.and_then(|page| page.copy);
    json!({
        "url": row.url,
        "title": page.map_or("", |page| &page.title),
        "score": page.map(|page| phrases::rounded(page.score)),
        "relevant": mark.or(page.map(|page| page.relevant)),
        "duplicate_of": duplicate_of,
        "fetched": phrases::moment(row.time),
        "depth": row.trail.depth,
        "language": page.map(|page| &page.language).filter(|tag| !tag.is_empty()),
        "words": page.map(|page| page.words),
        "concepts": page.iter().flat_map(|page| &page.concepts).map(|(name, _)| name).collect::<Vec<_>>(),
        "truncated": page.and_then(|page| page.cut).map(|cut| cut.name()),
        "warc": copy.map(|copy| copy.segment.path()),
        "offset": copy.map(|copy| copy.offset),
        "outcome": outcome,
        "detail": detail,
        "mark": mark.map(|is_relevant| if is_relevant { "relevant" } else { "irrelevant" }),
        "note": Some(note).filter(|note| !note.is_empty()),
    })
}

#[cfg(test)]
mod tests {
    use super::parse_date;

    #[test]
    fn a_date_needs_no_leading_zeros() {
        for (typed, full) in [
            ("2027-1-2", "2027-01-02"),
            ("2027/1/2 8:05", "2027-01-02 08:05"),
        ] {
            assert_eq!(parse_date(typed).unwrap(), parse_date(full).unwrap());
        }
        assert!(parse_date("2-1-2027").is_err());
    }
}
