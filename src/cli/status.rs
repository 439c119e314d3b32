//! `haypile status`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::{Map, Value, json};

use super::output::{Format, Listing, printable, stdout};
use super::phrases::{self, count, grouped, size};
use super::{fleet, piles};
use crate::links::watch::{Health, State, health};
use crate::pile::{Commit, Phase};
use crate::settings::Settings;
use crate::steward::{Condition, Fleet};

const COLUMNS: &[&str] = &[
    "state",
    "running",
    "service",
    "updated",
    "pages",
    "relevant",
    "harvest_rate",
    "stored",
    "duplicates",
    "sites",
    "requests",
    "traffic_bytes",
    "archived_bytes",
    "waiting",
];

/// Say what a harvest is doing, and what it has found.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "status")]
pub struct Status {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Status {
    pub fn run(self) -> Result<()> {
        let (disk, folder) = piles::existing(&self.pile)?;
        let (condition, links) = (Condition::of(&disk)?, health(&folder).ok().flatten());
        let (state, errors) = (&condition.state, &condition.engine_errors);
        let fleet = Fleet::of(&disk, &condition)?;
        if self.format == Format::Table {
            let mut out = stdout();
            let settings = Settings::load(&folder).ok().flatten();
            if settings.is_some_and(|settings| !settings.has_harvest()) {
                writeln!(out, "The pile only watches links.")?;
            } else if condition.is_served {
                let sentence = condition.phrase().1;
                writeln!(
                    out,
                    "{sentence}\nA service looks after the pile, and visits its sources again when they are due."
                )?;
                write_totals(&mut out, state)?;
            } else {
                write_report(&mut out, state, condition.is_running)?;
            }
            links.map_or(Ok(()), |links| write_health(&mut out, &links))?;
            for (index, (engine, error)) in errors.iter().enumerate() {
                let heading = if index == 0 {
                    "\nLast errors of search engines\n"
                } else {
                    ""
                };
                writeln!(
                    out,
                    "{heading}  {}",
                    printable(&format!("{engine}: {error}"))
                )?;
            }
            fleet.map_or(Ok(()), |fleet| fleet::write(&fleet, &mut out))?;
            return Ok(out.flush()?);
        }
        let mut listing = Listing::new(self.format, COLUMNS, COLUMNS)?;
        let mut row = record(&condition);
        row["engine_errors"] = errors.iter().cloned().collect();
        if let Some(fleet) = fleet {
            row["fleet"] = fleet::record(&fleet);
        }
        row["links"] = links.as_ref().map(health_record).into();
        listing.row(&row)?;
        Ok(listing.finish()?)
    }
}

fn health_record(health: &Health) -> Value {
    let mut record = json!({
        "checked": health.finished.map(phrases::moment),
        "unfinished": health.is_unfinished,
        "offline": health.is_offline,
    });
    for state in State::ALL {
        record[state.name()] = health.count(state).into();
    }
    record
}

fn write_health(out: &mut dyn Write, health: &Health) -> io::Result<()> {
    let remark = match health {
        Health {
            is_offline: true, ..
        } => "; offline: no site answered",
        Health {
            is_unfinished: true,
            ..
        } => "; the check is not finished",
        _ => "",
    };
    let (summary, date) = (health.summary(), phrases::date(health.time));
    writeln!(
        out,
        "\nLinks         {summary}\nLast check    {date}{remark}"
    )
}

fn record(condition: &Condition) -> Value {
    let state = &condition.state;
    let (tally, (name, sentence)) = (&state.tally, condition.phrase());
    let skipped = state
        .tally
        .commonest_skips()
        .into_iter()
        .map(|(reason, number)| (reason.names().0.to_owned(), number.into()));
    json!({
        "state": name,
        "message": sentence,
        "running": condition.is_running,
        "service": condition.is_served,
        "updated": phrases::moment(state.time),
        "pages": tally.pages,
        "relevant": tally.relevant,
        "harvest_rate": phrases::rounded(tally.harvest_rate() as f32),
        "threshold": state.threshold.map(phrases::rounded),
        "stored": tally.stored,
        "duplicates": tally.duplicates,
        "redirects": tally.redirects,
        "sites": tally.sites,
        "requests": tally.requests,
        "traffic_bytes": tally.traffic_bytes,
        "archived_bytes": tally.archived_bytes,
        "waiting": state.waiting,
        "more_waiting": state.more_waiting,
        "skipped": skipped.collect::<Map<_, _>>(),
        "traps": tally.traps.iter().map(|trap| trap.as_str()).collect::<Vec<_>>(),
    })
}

/// The status in words.
pub fn write_report(out: &mut dyn Write, state: &Commit, is_running: bool) -> io::Result<()> {
    writeln!(out, "{}", phrases::phase(state.phase, is_running).1)?;
    if !is_running
        && matches!(
            state.phase,
            Phase::Trouble(_) | Phase::Paused(_) | Phase::SitesResting(_)
        )
    {
        writeln!(
            out,
            "No crawler is at work on the pile now; a service or the same crawl command resumes."
        )?;
    }
    write_totals(out, state)
}

fn write_totals(out: &mut dyn Write, state: &Commit) -> io::Result<()> {
    let tally = &state.tally;
    writeln!(
        out,
        "\nRead          {}, in {}",
        count(tally.pages, "page"),
        count(tally.requests, "request")
    )?;
    if let Some(threshold) = state.threshold {
        let (rate, relevant) = (100.0 * tally.harvest_rate(), count(tally.relevant, "page"));
        writeln!(
            out,
            "Harvest rate  {rate:.1}%: {relevant} on topic, at a threshold of {threshold:.3}"
        )?;
    }
    let (stored, sites) = (count(tally.stored, "page"), count(tally.sites, "site"));
    writeln!(
        out,
        "Stored        {stored} from {sites}; {}",
        count(tally.duplicates, "duplicate")
    )?;
    writeln!(
        out,
        "Bytes         {} archived, {} of traffic",
        size(tally.archived_bytes),
        size(tally.traffic_bytes)
    )?;
    let more = if state.more_waiting {
        " in memory, and more on disk"
    } else {
        ""
    };
    writeln!(out, "Waiting       {}{more}", count(state.waiting, "link"))?;
    writeln!(out, "Last saved    {}", phrases::date(state.time))?;
    for (index, (reason, number)) in tally.commonest_skips().into_iter().enumerate() {
        let heading = if index == 0 { "\nSkipped\n" } else { "" };
        writeln!(
            out,
            "{heading}{:>12}  {}",
            grouped(number),
            reason.names().1
        )?;
    }
    for (index, trap) in tally.traps.iter().enumerate() {
        writeln!(
            out,
            "{}  {}",
            if index == 0 { "\nTraps\n" } else { "" },
            printable(trap)
        )?;
    }
    Ok(())
}
