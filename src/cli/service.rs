//! `haypile service`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::arguments::Mistake;
use super::output::{log, printable};
use super::progress::summary;
use super::signals::Stop;
use super::{harvest, phrases};
use crate::crawl::{Ending, Operator};
use crate::links::watch::{self, Checked};
use crate::pile::Commit;
use crate::progress::Progress;
use crate::service::{self, Turn, Workplace};

/// Keep harvesting, for months. Takes piles in turn, visits their sources again, and checks their links.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "service")]
pub struct Service {
    /// piles, or folders in which every pile is taken, new ones too
    #[argh(positional, arg_name = "FOLDER")]
    places: Vec<PathBuf>,
    /// how long a pile may work while another waits (600)
    #[argh(option, default = "600", arg_name = "N")]
    turn_s: u32,
}

impl Service {
    pub fn run(self) -> Result<()> {
        ensure!(
            !self.places.is_empty(),
            Mistake("name a pile, or a folder of piles".into())
        );
        ensure!(
            self.turn_s > 0,
            Mistake("--turn-s must be at least 1".into())
        );
        let stop = Stop::on_signals()?;
        let (turn_length, bell) = (Duration::from_secs(self.turn_s.into()), stop.bell()?);
        service::serve(&self.places, turn_length, &Process { stop }, bell)
    }
}

struct Process {
    stop: Stop,
}

impl Workplace for Process {
    fn crawl(&self, turn: Turn<'_>, operator: &mut dyn Operator) -> Result<Ending> {
        harvest::take_turn(turn, &self.stop, operator)
    }

    fn check(&self, turn: Turn<'_>, operator: &mut dyn Operator) -> Result<Checked> {
        let disk = turn.disk;
        let premises = harvest::premises(turn, &self.stop, operator)?;
        let checked = watch::check(disk, premises, None, &mut Progress::silent())?;
        if checked.requests > 0 {
            self.report(disk.root(), &super::links::summary(&checked));
        }
        Ok(checked)
    }

    fn describe(&self, state: &Commit) -> String {
        let sentence = phrases::phase_in_service(state.phase, true).1;
        format!("{sentence} {}.", summary(state))
    }

    fn report(&self, about: &Path, message: &str) {
        log(&printable(&format!("{}: {message}", about.display())));
    }

    fn should_stop(&self) -> bool {
        self.stop.is_asked()
    }
}
