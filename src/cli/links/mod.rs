//! `haypile links`: one file for each of its commands.

mod check;
mod decide;
mod diff;
mod events;
mod list;
pub mod publish;
mod repair;
mod show;

use std::process::ExitCode;

use anyhow::Result;
use argh::FromArgs;

pub use self::check::summary;

/// The exit code for `--fail-on-change`, which a script can tell from a failure or a usage error.
const CHANGED: u8 = 3;

/// Watch pages and linked data, and describe, announce and repair their changes.
#[derive(FromArgs)]
#[argh(subcommand, name = "links", help_triggers("-h", "--help", "help"))]
pub struct Links {
    #[argh(subcommand)]
    command: Command,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Command {
    Check(Box<check::Check>),
    Events(events::Events),
    List(list::List),
    Show(show::Show),
    Decide(decide::Decide),
    Diff(diff::Diff),
    Repair(repair::Repair),
    Publish(publish::Publish),
}

impl Links {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Check(command) => return command.run(),
            Command::Events(command) => command.run(),
            Command::List(command) => command.run(),
            Command::Show(command) => command.run(),
            Command::Decide(command) => command.run(),
            Command::Diff(command) => return command.run(),
            Command::Repair(command) => command.run(),
            Command::Publish(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
