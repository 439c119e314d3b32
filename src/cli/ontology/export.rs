//! `haypile ontology export`

use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use crate::cli::arguments::choice;
use crate::thesaurus::{self, Form};

/// Write an ontology, or the topic of a pile, for other programs.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "export")]
pub struct Export {
    /// an ontology in any form, or a pile
    #[argh(positional, arg_name = "FILE|PILE")]
    source: PathBuf,
    /// the file to write, in the form that its name asks for (standard output)
    #[argh(option, short = 'o', arg_name = "FILE")]
    output: Option<PathBuf>,
    /// the form to write (turtle)
    #[argh(
        option,
        arg_name = "text|terms|csv|turtle|rdfxml|ntriples|compiled",
        from_str_fn(choice)
    )]
    format: Option<Form>,
    /// write only this concept, named by label or IRI, and those below it
    #[argh(option, arg_name = "CONCEPT")]
    branch: Vec<String>,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let ontology = thesaurus::cut_to_branches(super::load(&self.source)?, &self.branch)?;
        super::save(&ontology, self.output.as_deref(), self.format, Form::Turtle)
    }
}
