//! `haypile ontology suggest`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::cli::arguments::Mistake;
use crate::cli::output::{Format, Listing, log, printable};
use crate::cli::piles;
use crate::learning::{MAX_DOCUMENTS, Suggestion};
use crate::pile::{Proposal, Steering, Wish};
use crate::steward::{self, SUGGESTING_PAGES};

const TABLE: &[&str] = &["id", "name", "mentions", "pages", "url", "extract"];
const CSV: &[&str] = &[
    "id", "kind", "name", "term", "relation", "object", "mentions", "pages", "url", "extract",
];
const DECIDED: &[&str] = &["id", "decision", "kind", "name"];

/// List terms and relations that a harvest has and its topic lacks. Accept or reject them.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "suggest")]
pub struct Suggest {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// add this suggestion to the topic, also of a running crawl
    #[argh(option, arg_name = "NAME|ID")]
    accept: Vec<String>,
    /// never offer this suggestion again
    #[argh(option, arg_name = "NAME|ID")]
    reject: Vec<String>,
    /// take back the acceptance or rejection
    #[argh(option, arg_name = "NAME|ID")]
    undo: Vec<String>,
    /// list what has been accepted and rejected
    #[argh(switch)]
    decided: bool,
    /// list at most so many terms, and so many relations (20)
    #[argh(option, arg_name = "N", default = "20")]
    limit: usize,
    /// how many of the best pages to read (100)
    #[argh(option, arg_name = "N", default = "SUGGESTING_PAGES")]
    pages: usize,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Suggest {
    pub fn run(self) -> Result<()> {
        ensure!(
            (1..=MAX_DOCUMENTS).contains(&self.pages),
            Mistake(format!("--pages must be from 1 to {MAX_DOCUMENTS}"))
        );
        let steering = Steering::read(&piles::existing(&self.pile)?.1)?;
        let decided: Vec<_> = steering
            .decisions()
            .map(|(proposal, _)| proposal.clone())
            .collect();
        if [&self.accept, &self.reject, &self.undo]
            .iter()
            .any(|names| !names.is_empty())
        {
            return self.decide(decided);
        }
        if !self.decided {
            return self.list(self.suggestions(&decided)?);
        }
        let mut listing = Listing::new(self.format, DECIDED, DECIDED)?;
        for (proposal, is_accepted) in steering.decisions() {
            let mut row = row(proposal);
            row["decision"] = json!(if is_accepted { "accepted" } else { "rejected" });
            listing.row(&row)?;
        }
        Ok(listing.finish()?)
    }

    fn suggestions(&self, decided: &[Proposal]) -> Result<Vec<Suggestion>> {
        steward::suggestions(&piles::view(&self.pile)?, self.pages, decided)
    }

    fn list(&self, suggestions: Vec<Suggestion>) -> Result<()> {
        if suggestions.is_empty() {
            log("There is nothing to suggest.");
        }
        let (terms, relations): (Vec<_>, Vec<_>) = suggestions
            .iter()
            .partition(|each| each.proposal.relation.is_none());
        let mut listing = Listing::new(self.format, TABLE, CSV)?;
        for suggestion in terms
            .iter()
            .take(self.limit)
            .chain(relations.iter().take(self.limit))
        {
            let mut row = row(&suggestion.proposal);
            row["mentions"] = json!(suggestion.mentions);
            row["pages"] = json!(suggestion.pages);
            row["url"] = json!(suggestion.source);
            row["extract"] = json!(suggestion.extract);
            listing.row(&row)?;
        }
        Ok(listing.finish()?)
    }

    /// Records every decision, or none if one names nothing.
    fn decide(&self, mut known: Vec<Proposal>) -> Result<()> {
        let mut decisions = Vec::new();
        for typed in &self.undo {
            let proposal = find(&known, typed).with_context(|| {
                format!("{typed:?} is neither accepted nor rejected; --decided lists what is")
            })?;
            decisions.push((proposal.clone(), None, "Undecided again"));
        }
        if self
            .accept
            .iter()
            .chain(&self.reject)
            .any(|typed| find(&known, typed).is_none())
        {
            let offered = self.suggestions(&known)?;
            known.extend(offered.into_iter().map(|each| each.proposal));
        }
        for (names, is_accepted, done) in [
            (&self.accept, true, "Accepted"),
            (&self.reject, false, "Rejected"),
        ] {
            for typed in names {
                let proposal = find(&known, typed).with_context(|| format!("{typed:?} is not among the suggestions; a term of your own goes to `haypile crawl --term`"))?;
                let is_torn = decisions
                    .iter()
                    .any(|(other, verdict, _)| other == proposal && *verdict != Some(is_accepted));
                ensure!(
                    !is_torn,
                    "{typed:?} is given to more than one of --accept, --reject and --undo"
                );
                decisions.push((proposal.clone(), Some(is_accepted), done));
            }
        }
        let wishes = decisions
            .iter()
            .map(|(proposal, verdict, _)| Wish::Suggestion(proposal.clone(), *verdict));
        steward::make_wishes(&piles::existing(&self.pile)?.0, wishes.collect())?;
        for (proposal, _, done) in decisions {
            writeln!(io::stdout(), "{done}: {}", printable(&proposal.name()))?;
        }
        Ok(())
    }
}

/// It follows from the name, and so stays the same as the harvest grows. The letter keeps a
/// spreadsheet from reading it as a number.
fn id(proposal: &Proposal) -> String {
    format!("s{:07x}", xxh3_64(plain(&proposal.name()).as_bytes()) >> 36)
}

fn plain(name: &str) -> String {
    name.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}

fn find<'a>(proposals: &'a [Proposal], typed: &str) -> Option<&'a Proposal> {
    let typed = plain(typed);
    proposals
        .iter()
        .find(|each| id(each) == typed || plain(&each.name()) == typed)
}

fn row(proposal: &Proposal) -> Value {
    let (relation, object) = proposal.relation.clone().unzip();
    json!({
        "id": id(proposal),
        "kind": if relation.is_some() { "relation" } else { "term" },
        "name": proposal.name(),
        "term": proposal.term,
        "relation": relation,
        "object": object,
    })
}
