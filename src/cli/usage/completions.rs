//! `haypile completions`
//!
//! Each shell's script hands the words typed so far back to this command, so that the line is read
//! as it will be when it is run. Where nothing is offered, the shell completes file names.

use std::io::Write;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde::Deserialize;

use super::line::Line;
use super::{choices, value_name};
use crate::cli::{arguments, output};

/// Write a shell's script for completing commands and options.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "completions",
    example = "source <({command_name} bash)",
    example = "{command_name} fish > ~/.config/fish/completions/haypile.fish"
)]
pub struct Completions {
    /// the shell; zsh needs `compinit` first
    #[argh(positional, arg_name = "bash|zsh|fish", from_str_fn(arguments::choice))]
    shell: Shell,
    /// list what may take the place of the last of these words
    #[argh(positional, hidden_help)]
    words: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut out = output::stdout();
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let Some((begun, before)) = words.split_last() else {
            out.write_all(match self.shell {
                Shell::Bash => include_bytes!("scripts/haypile.bash"),
                Shell::Zsh => include_bytes!("scripts/haypile.zsh"),
                Shell::Fish => include_bytes!("scripts/haypile.fish"),
            })?;
            return Ok(out.flush()?);
        };
        for (word, purpose) in offers(before, begun) {
            match self.shell {
                // To bash, an equals sign ends a word.
                Shell::Bash => writeln!(out, "{}", word.rsplit('=').next().unwrap_or(&word)),
                Shell::Zsh if purpose.is_empty() => writeln!(out, "{word}"),
                Shell::Zsh => writeln!(out, "{word}:{purpose}"),
                Shell::Fish => writeln!(out, "{word}\t{purpose}"),
            }?;
        }
        Ok(out.flush()?)
    }
}

/// The words that start with `begun` and may follow `before`, each with what it is for.
fn offers(before: &[&str], begun: &str) -> Vec<(String, &'static str)> {
    let line = Line::read(before);
    let values = |start: &str, name: Option<&str>| {
        let names = name.into_iter().flat_map(choices);
        names.map(|word| (format!("{start}{word}"), "")).collect()
    };
    let mut offers: Vec<_> = if let Some(flag) = line.unfinished {
        values("", value_name(flag))
    } else if let Some((name, _)) = begun.split_once('=') {
        values(&format!("{name}="), line.flag(name).and_then(value_name))
    } else if begun.starts_with('-') {
        let options = line.usage.options();
        let options = options.map(|flag| (flag.long.to_owned(), flag.description));
        options
            .chain([("--help".into(), "say how it is used")])
            .collect()
    } else if line.usage.is_group() {
        let commands = line.usage.commands();
        commands
            .map(|one| (one.info.name.into(), one.summary()))
            .collect()
    } else {
        values("", line.next_argument())
    };
    offers.retain(|(word, _)| word.starts_with(begun));
    offers
}
