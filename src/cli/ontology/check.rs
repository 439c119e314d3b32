//! `haypile ontology check`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};

use crate::cli::output::{Format, Listing, printable, stdout};
use crate::cli::phrases::{count, grouped};
use crate::ontology::Ontology;
use crate::thesaurus::{self, Fault, Finding};

/// So many of each kind are shown to a person, unless all are asked for.
const SHOWN_ERRORS: usize = 10;
const SHOWN_WARNINGS: usize = 3;
const COLUMNS: &[&str] = &["severity", "fault", "concepts", "iris", "message"];

/// Find cycles, orphans, clashes and other faults. These include dangling references and broken axioms. Exits with 1 on errors.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "check")]
pub struct Check {
    /// an ontology in any form, or a pile
    #[argh(positional, arg_name = "FILE|PILE")]
    source: PathBuf,
    /// show every finding, not just the first of each kind
    #[argh(switch)]
    all: bool,
    /// the form of the output (table); the others have every finding
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let ontology = super::load(&self.source)?;
        let findings = thesaurus::check(&ontology);
        let errors = findings.partition_point(|finding| finding.fault.is_error());
        let written = if self.format == Format::Table {
            self.report(&ontology, &findings, errors)
        } else {
            let mut listing = Listing::new(self.format, COLUMNS, COLUMNS)?;
            findings
                .iter()
                .try_for_each(|finding| listing.row(&row(&ontology, finding)))
                .and_then(|()| listing.finish())
        };
        // The verdict stands even if the reader has stopped reading.
        if errors > 0 {
            return Ok(ExitCode::FAILURE);
        }
        written?;
        Ok(ExitCode::SUCCESS)
    }

    fn report(
        &self,
        ontology: &Ontology,
        findings: &[Finding],
        errors: usize,
    ) -> std::io::Result<()> {
        let mut out = stdout();
        for kind in findings.chunk_by(|one, other| one.fault == other.fault) {
            let fault = kind[0].fault;
            let number = grouped(kind.len() as u64);
            writeln!(out, "{}: {} ({number})", severity(fault), fault.words())?;
            let usual = if kind[0].fault.is_error() {
                SHOWN_ERRORS
            } else {
                SHOWN_WARNINGS
            };
            let shown = if self.all {
                kind.len()
            } else {
                usual.min(kind.len())
            };
            for finding in &kind[..shown] {
                writeln!(out, "  {}", printable(&finding.message))?;
            }
            if shown < kind.len() {
                writeln!(
                    out,
                    "  and {} more; --all shows them",
                    grouped((kind.len() - shown) as u64)
                )?;
            }
        }
        let (errors, warnings) = (errors as u64, (findings.len() - errors) as u64);
        writeln!(
            out,
            "{}: {}, {}.",
            super::concept_count(ontology),
            count(errors, "error"),
            count(warnings, "warning")
        )?;
        out.flush()
    }
}

fn severity(fault: Fault) -> &'static str {
    if fault.is_error() { "error" } else { "warning" }
}

fn row(ontology: &Ontology, finding: &Finding) -> Value {
    let ids = || finding.concepts.iter();
    json!({
        "severity": severity(finding.fault),
        "fault": finding.fault,
        "concepts": ids().map(|&id| ontology.name(id)).collect::<Vec<_>>(),
        "iris": ids().map(|id| ontology.concepts.get(id.index())?.iri.as_deref()).collect::<Vec<_>>(),
        "message": finding.message,
    })
}
