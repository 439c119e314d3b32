//! `haypile ontology`: one file for each of its commands.

mod check;
mod draw;
mod export;
mod import;
mod learn;
mod suggest;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::output::{log, printable};
use super::{phrases, piles};
use crate::crawl::TOPIC;
use crate::ontology;
use crate::settings::Settings;
use crate::storage::Folder;
use crate::thesaurus::{self, Form, child};

/// Work with ontologies, thesauri and term lists.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "ontology")]
pub struct Ontology {
    /// compile a topic for a crawl
    #[argh(switch, hidden_help)]
    as_child: bool,
    #[argh(subcommand)]
    command: Option<Command>,
}

#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand)]
enum Command {
    Learn(learn::Learn),
    Suggest(suggest::Suggest),
    Import(import::Import),
    Export(export::Export),
    Check(check::Check),
    Draw(draw::Draw),
}

impl Ontology {
    pub fn run(self) -> Result<ExitCode> {
        let command = match self.command {
            Some(command) => command,
            None if self.as_child => return child::serve().map(|()| ExitCode::SUCCESS),
            None => return Ok(super::run(&["ontology", "--help"])),
        };
        match command {
            Command::Learn(command) => command.run(),
            Command::Suggest(command) => command.run(),
            Command::Import(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Check(command) => return command.run(),
            Command::Draw(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The ontology in a file, or the topic of a pile.
pub(super) fn load(path: &Path) -> Result<ontology::Ontology> {
    if !path.is_dir() {
        return thesaurus::read(path);
    }
    piles::existing(path)?;
    let topic = path.join(TOPIC);
    ensure!(
        topic.exists(),
        "{} has no topic yet; `haypile crawl` makes it",
        path.display()
    );
    thesaurus::read(&topic)
}

/// Writes an ontology to `--output`, or else to standard output, where it is text by default.
fn save(
    ontology: &ontology::Ontology,
    output: Option<&Path>,
    form: Option<Form>,
    usual: Form,
) -> Result<()> {
    let Some(path) = output else {
        return Ok(io::stdout().write_all(&form.unwrap_or(usual).encode(ontology)?)?);
    };
    let form = form.or(Form::of_name(path));
    ensure!(
        form.is_some() || path.extension().is_none(),
        "{} asks for a form that is not written; end the name in .ttl, .rdf, .nt, .csv, .txt or .ontology, or give --format",
        path.display()
    );
    thesaurus::write(ontology, path, form.or(Some(usual)))?;
    log(&format!(
        "Wrote {} to {}.",
        concept_count(ontology),
        path.display()
    ));
    Ok(())
}

fn concept_count(ontology: &ontology::Ontology) -> String {
    let subjects = ontology
        .concepts
        .iter()
        .filter(|concept| concept.kind.is_subject());
    phrases::count(subjects.count() as u64, "concept")
}

fn warn(warning: Option<String>) {
    if let Some(warning) = warning {
        log(&format!("haypile: {}", printable(&warning)));
    }
}

/// Fails if a crawl with these settings could make no topic of its ontology: the `given` file, or
/// else the pile's copy.
pub(super) fn try_topic(settings: &Settings, given: Option<&Path>, pile: &Folder) -> Result<()> {
    let name = settings
        .ontology
        .as_ref()
        .context("--branch names a part of an ontology; give --ontology too")?;
    let file = given.map_or_else(|| pile.describe(name).into(), Path::to_owned);
    ensure!(
        file.is_file(),
        "--ontology {}: there is no such file",
        file.display()
    );
    crate::crawl::try_topic(file, &settings.vocabulary(), &settings.terms).map(warn)
}
