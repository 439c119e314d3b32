//! `haypile doctor`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::output::{Format, Listing, printable, stdout};
use super::piles;
use crate::crawl::{Clock, MemoryPlan, SystemClock};
use crate::doctor::{self, Device, Finding, Ground, Verdict};
use crate::net::Proxies;
use crate::settings::{Settings, parse_address};
use crate::storage::{Folder, SpoolPool};

/// Where the packaged service keeps its piles.
const SERVICE_FOLDER: &str = "var/lib/haypile";
const COLUMNS: &[&str] = &["check", "result", "message", "advice"];
/// Somebody is waiting for the answer.
const LONGEST_FETCH_S: u32 = 20;

/// Check the clock, the network, the storage and the power. Exits with 1 if any fails.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "doctor")]
pub struct Doctor {
    /// a harvest to check too; one of its starting sites is asked for robots.txt
    #[argh(positional)]
    pile: Option<PathBuf>,
    /// ask this site instead; with neither, nothing is sent
    #[argh(option, arg_name = "URL")]
    url: Option<String>,
    /// where the system's proc, sys, etc and run are (/)
    #[argh(option, default = "\"/\".into()", arg_name = "FOLDER")]
    root: PathBuf,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let findings = self.examine()?;
        if self.format == Format::Table {
            write_lines(&findings)?;
        } else {
            let mut listing = Listing::new(self.format, COLUMNS, COLUMNS)?;
            for finding in &findings {
                listing.row(&json!({
                    "check": finding.check,
                    "result": name(finding.verdict),
                    "message": finding.seen,
                    "advice": Some(&finding.advice).filter(|advice| !advice.is_empty()),
                }))?;
            }
            listing.finish()?;
        }
        let has_failed = findings
            .iter()
            .any(|finding| finding.verdict == Verdict::Failure);
        Ok(ExitCode::from(u8::from(has_failed)))
    }

    fn examine(&self) -> Result<Vec<Finding>> {
        let device = Device {
            root: self.root.clone(),
            date: SystemClock::default().wall(),
            proxies: Proxies::from_environment(),
        };
        let usual = Some(self.root.join(SERVICE_FOLDER)).filter(|folder| folder.is_dir());
        let place = self
            .pile
            .clone()
            .or(usual)
            .map_or_else(std::env::current_dir, Ok)?;
        let (of_pile, settings, saved_at) = match &self.pile {
            Some(pile) => {
                let (finding, settings, saved_at) = doctor::examine_pile(&piles::existing(pile)?.0);
                (Some(finding), settings, saved_at)
            }
            None => (None, None, 0),
        };
        let mut settings = settings.unwrap_or_default();
        settings.timeout_s = settings.timeout_s.min(LONGEST_FETCH_S);
        let fetches = self.fetch(&place, &settings, device.date)?;
        let has_reached_site = fetches
            .iter()
            .any(|finding| finding.verdict < Verdict::Failure);
        let ground = Ground {
            folder: place,
            budget: settings.budget,
            saved_at,
        };
        let mut findings = device.examine(&ground, has_reached_site);
        findings.extend(of_pile.into_iter().chain(fetches));
        Ok(findings)
    }

    fn fetch(&self, place: &Path, settings: &Settings, date: u64) -> Result<Vec<Finding>> {
        let folder = Folder::new(crate::storage::Disk::new(place));
        let sites = match (&self.url, &self.pile) {
            (Some(url), _) => vec![parse_address(url).context("--url")?],
            (None, Some(_)) => doctor::first_sites(&folder, settings)?,
            (None, None) => Vec::new(),
        };
        // Made even with no site to ask, since that checks the proxy's setting.
        let spools = SpoolPool::new(MemoryPlan::new(settings).spool_bytes, std::env::temp_dir());
        let mut network = crate::crawl::fetcher(&folder, settings, spools)?;
        Ok(doctor::try_sites(&mut network, &sites, date)?)
    }
}

fn name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Warning => "warning",
        Verdict::Failure => "failure",
    }
}

fn write_lines(findings: &[Finding]) -> Result<()> {
    let mut out = stdout();
    for finding in findings {
        let (result, check) = (name(finding.verdict), finding.check.replace('_', " "));
        let line = format!("{result:9}{check:14}{} {}", finding.seen, finding.advice);
        writeln!(out, "{}", printable(line.trim_end()))?;
    }
    Ok(out.flush()?)
}
