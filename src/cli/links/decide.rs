//! `haypile links decide`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use argh::{ArgsInfo, FromArgs};

use super::check::Onlooker;
use crate::cli::arguments::Mistake;
use crate::cli::output::printable;
use crate::cli::signals::Stop;
use crate::cli::{harvest, piles};
use crate::links::watch::{Decision, WATCH, decide};
use crate::settings::Settings;
use crate::storage::{Disk, Folder};

/// Say where a missing link has moved, or that it is gone.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "decide",
    example = "{command_name} birds https://example.org/old --moved-to 1"
)]
pub struct Decide {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the link
    #[argh(positional)]
    url: String,
    /// its new address, or the number of a candidate in `haypile links show`
    #[argh(option, arg_name = "URL|N")]
    moved_to: Option<String>,
    /// it is gone
    #[argh(switch)]
    removed: bool,
}

impl Decide {
    pub fn run(self) -> Result<()> {
        let decision = match (self.moved_to, self.removed) {
            (None, true) => Decision::Removed,
            (Some(to), false) if let Ok(number) = to.parse() => Decision::Candidate(number),
            (Some(to), false) => Decision::moved_to(&to)?,
            _ => bail!(Mistake("give either --moved-to or --removed".into())),
        };
        let to = announce(&piles::existing(&self.pile)?.0, &self.url, decision)?;
        let fate = to.map_or("is gone".into(), |to| format!("has moved to {to}"));
        Ok(writeln!(
            io::stdout(),
            "{}",
            printable(&format!("{} {fate}.", self.url))
        )?)
    }
}

/// Takes the pile's lock and announces a decision. That makes no request, so no signal is heeded.
pub fn announce(disk: &Disk, url: &str, decision: Decision) -> Result<Option<String>> {
    let folder = Folder::new(disk.clone());
    ensure!(
        folder.read(WATCH.name)?.is_some(),
        super::unchecked(disk.root())
    );
    let (_lock, stop) = (piles::lock(disk)?, Stop::never()?);
    let settings = Settings::load(&folder)?.unwrap_or_default();
    let (operator, manners) = (&mut Onlooker(stop.clone()), &mut Default::default());
    let turn = harvest::lone_turn(disk, &settings, Default::default(), manners);
    decide(
        disk,
        harvest::premises(turn, &stop, operator)?,
        url,
        decision,
    )
}
