//! The commands: one file for each, and a few for what they share.

mod arguments;
mod citations;
mod cluster;
mod communities;
mod crawl;
mod directory;
mod doctor;
mod explain;
mod fleet;
mod graph;
mod harvest;
mod links;
mod list;
mod merge;
mod ontology;
mod output;
mod paper;
mod piles;
mod progress;
mod records;
mod related;
mod report;
mod search;
mod seeds;
mod serve;
mod service;
mod signals;
mod status;
mod steer;
mod sync;
mod usage;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use self::arguments::Mistake;
use self::usage::line::{Line, reworded};
use crate::pile::phrases;

/// The exit code for a command line that makes no sense.
const MISTAKEN: u8 = 2;

/// Harvests a topic from the web into WARC files.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    example = "{command_name} crawl birds --example https://en.wikipedia.org/wiki/Bird --max-pages 50",
    example = "{command_name} list birds",
    note = "A pile is the folder that holds one harvest. An option's default is in brackets."
)]
struct Haypile {
    /// print the version
    #[argh(switch, short = 'V')]
    version: bool,
    #[argh(subcommand)]
    command: Option<Command>,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is only one")]
enum Command {
    Crawl(crawl::Crawl),
    Status(status::Status),
    List(list::List),
    Explain(explain::Explain),
    Service(service::Service),
    Mark(steer::Mark),
    Note(steer::Note),
    Block(steer::Block),
    AddSeed(steer::AddSeed),
    Search(search::Search),
    Directory(directory::Directory),
    Related(related::Related),
    Records(records::Records),
    Cluster(cluster::Cluster),
    Communities(communities::Communities),
    Graph(graph::Graph),
    Report(report::Report),
    Serve(serve::Serve),
    Paper(paper::Papers),
    Seeds(seeds::Seeds),
    Ontology(ontology::Ontology),
    Sync(sync::Sync),
    Merge(merge::Merge),
    Verify(verify::Verify),
    Doctor(doctor::Doctor),
    Links(links::Links),
    Manual(usage::manual::Manual),
    Completions(usage::completions::Completions),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Crawl(command) => command.run(),
            Self::Status(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Service(command) => command.run(),
            Self::Mark(command) => command.run(),
            Self::Note(command) => command.run(),
            Self::Block(command) => command.run(),
            Self::AddSeed(command) => command.run(),
            Self::Search(command) => command.run().map_err(crate::study::with_cure),
            Self::Directory(command) => command.run().map_err(crate::study::with_cure),
            Self::Related(command) => command.run().map_err(crate::study::with_cure),
            Self::Records(command) => command.run().map_err(crate::study::with_cure),
            Self::Cluster(command) => command.run().map_err(crate::study::with_cure),
            Self::Communities(command) => command.run().map_err(crate::study::with_cure),
            Self::Graph(command) => command.run(),
            Self::Report(command) => command.run().map_err(crate::study::with_cure),
            Self::Serve(command) => command.run(),
            Self::Paper(command) => command.run(),
            Self::Seeds(command) => command.run(),
            Self::Ontology(command) => return command.run(),
            Self::Sync(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Verify(command) => return command.run(),
            Self::Doctor(command) => return command.run(),
            Self::Links(command) => return command.run(),
            Self::Manual(command) => command.run(),
            Self::Completions(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let words: Result<Vec<_>, _> = std::env::args_os()
        .skip(1)
        .map(|word| word.into_string())
        .collect();
    match words {
        Ok(words) => run(&words),
        Err(word) => {
            complain(&format!("{} is not valid UTF-8", word.display()));
            ExitCode::from(MISTAKEN)
        }
    }
}

/// Runs a command line, given without the program's name. The code is 2 if the line makes no sense.
pub fn run(words: &[impl AsRef<str>]) -> ExitCode {
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    let line = Line::read(&words);
    obey(&line).unwrap_or_else(|error| {
        if output::is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        complain(&format!("{error:#}"));
        if !error.is::<Mistake>() {
            return ExitCode::FAILURE;
        }
        let (name, synopsis) = (&line.usage.name, line.usage.synopsis());
        output::log(&format!("Usage: {synopsis}\n`{name} --help` says more."));
        ExitCode::from(MISTAKEN)
    })
}

fn obey(line: &Line) -> Result<ExitCode> {
    if line.wants_help() {
        return print(&usage::help::help(&line.usage));
    }
    let words = line.spelt_out().map_err(Mistake)?;
    let haypile = Haypile::from_args(&["haypile"], &words);
    let haypile = haypile.map_err(|early| Mistake(reworded(&early.output)))?;
    match haypile.command {
        Some(command) if !haypile.version => command.run(),
        _ => print(concat!("haypile ", env!("CARGO_PKG_VERSION"))),
    }
}

fn print(text: &str) -> Result<ExitCode> {
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

fn complain(message: &str) {
    let lines: Vec<_> = message.lines().map(output::printable).collect();
    output::log(&format!("haypile: {}", lines.join("\n")));
}
