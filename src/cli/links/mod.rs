//! `haypile links`: one file for each of its commands.

mod ask;
mod check;
mod decide;
mod diff;
mod events;
mod follow;
mod list;
mod mirror;
mod node;
pub mod publish;
mod received;
mod repair;
mod send;
mod show;
mod subscribers;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

pub use self::node::Logbook;

pub use self::check::summary;
pub use self::decide::announce;

/// The exit code for `--fail-on-change`, which a script can tell from a failure or a usage error.
const CHANGED: u8 = 3;

/// Check, repair, publish and follow links and linked data.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "links")]
pub struct Links {
    #[argh(subcommand)]
    command: Command,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is only one")]
enum Command {
    Check(check::Check),
    Events(events::Events),
    List(list::List),
    Show(show::Show),
    Decide(decide::Decide),
    Diff(diff::Diff),
    Repair(repair::Repair),
    Publish(publish::Publish),
    Follow(follow::Follow),
    Mirror(mirror::Mirror),
    Send(send::Send),
    Received(received::Received),
    Ask(ask::Ask),
    Subscribers(subscribers::Subscribers),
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
            Command::Follow(command) => command.run(),
            Command::Mirror(command) => command.run(),
            Command::Send(command) => command.run(),
            Command::Received(command) => command.run(),
            Command::Ask(command) => command.run(),
            Command::Subscribers(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Why a pile can say nothing of its links.
fn unchecked(pile: &Path) -> String {
    let pile = pile.display();
    format!("the links of {pile} have not been checked; `haypile links check` does that")
}
