//! `haypile links`: one file for each of its commands.

mod diff;
mod events;
pub mod publish;
mod repair;

use std::process::ExitCode;

use anyhow::Result;
use argh::FromArgs;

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
    Diff(diff::Diff),
    Events(events::Events),
    Publish(publish::Publish),
    Repair(repair::Repair),
}

impl Links {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Diff(command) => return command.run(),
            Command::Events(command) => command.run(),
            Command::Publish(command) => command.run(),
            Command::Repair(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
