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
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use argh::FromArgs;

use crate::pile::phrases;

/// Harvests a topic from the web into WARC files.
#[derive(FromArgs)]
#[argh(
    help_triggers("-h", "--help", "help"),
    example = "{command_name} crawl birds --example https://en.wikipedia.org/wiki/Bird --max-pages 50",
    example = "{command_name} list birds"
)]
struct Haypile {
    /// print the version
    #[argh(switch, short = 'V')]
    version: bool,
    #[argh(subcommand)]
    command: Option<Command>,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Command {
    Crawl(Box<crawl::Crawl>),
    Service(service::Service),
    Doctor(doctor::Doctor),
    Status(status::Status),
    List(list::List),
    Search(search::Search),
    Directory(directory::Directory),
    Related(related::Related),
    Records(records::Records),
    Explain(explain::Explain),
    Graph(graph::Graph),
    Cluster(cluster::Cluster),
    Communities(communities::Communities),
    Links(links::Links),
    Ontology(ontology::Ontology),
    Mark(steer::Mark),
    Note(steer::Note),
    Block(steer::Block),
    AddSeed(steer::AddSeed),
    Report(report::Report),
    Sync(sync::Sync),
    Merge(merge::Merge),
    Verify(verify::Verify),
    Paper(paper::Papers),
    Seeds(seeds::Seeds),
    Serve(serve::Serve),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Crawl(command) => command.run(),
            Self::Service(command) => command.run(),
            Self::Doctor(command) => return command.run(),
            Self::Status(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Search(command) => command.run(),
            Self::Directory(command) => command.run(),
            Self::Related(command) => command.run(),
            Self::Records(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Graph(command) => command.run(),
            Self::Cluster(command) => command.run(),
            Self::Communities(command) => command.run(),
            Self::Links(command) => return command.run(),
            Self::Ontology(command) => return command.run(),
            Self::Mark(command) => command.run(),
            Self::Note(command) => command.run(),
            Self::Block(command) => command.run(),
            Self::AddSeed(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Sync(command) => command.run(),
            Self::Merge(command) => command.run(),
            Self::Verify(command) => return command.run(),
            Self::Paper(command) => command.run(),
            Self::Seeds(command) => command.run(),
            Self::Serve(command) => command.run(),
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
        Err(word) => usage_error(&format!("{} is not valid UTF-8", word.display())),
    }
}

/// Runs a command line, given without the program's name. The code is 2 if the line makes no sense.
pub fn run(words: &[impl AsRef<str>]) -> ExitCode {
    let words = arguments::spell_out(words.iter().map(AsRef::as_ref));
    let done = match Haypile::from_args(&["haypile"], &words) {
        Ok(Haypile { version: true, .. }) => print(concat!("haypile ", env!("CARGO_PKG_VERSION"))),
        Ok(Haypile {
            command: Some(command),
            ..
        }) => command.run(),
        Ok(_) => return run(&["--help"]),
        Err(early) if early.status.is_ok() => print(early.output.trim_end()),
        Err(early) => return usage_error(early.output.trim_end()),
    };
    done.unwrap_or_else(|error| {
        if output::is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        let message = format!("{error:#}");
        let lines: Vec<_> = message.lines().map(output::printable).collect();
        output::log(&format!("haypile: {}", lines.join("\n")));
        ExitCode::FAILURE
    })
}

fn print(text: &str) -> Result<ExitCode> {
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

fn usage_error(message: &str) -> ExitCode {
    output::log(&format!(
        "haypile: {message}\nRun `haypile help` or `haypile COMMAND --help`."
    ));
    ExitCode::from(2)
}
