//! `haypile ontology draw`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use crate::cli::arguments::Mistake;
use crate::thesaurus::{self, Extent};

/// Draw the hierarchy and its relations as SVG.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "draw")]
pub struct Draw {
    /// an ontology in any form, or a pile
    #[argh(positional, arg_name = "FILE|PILE")]
    source: PathBuf,
    /// the SVG file to write (standard output)
    #[argh(option, short = 'o', arg_name = "FILE")]
    output: Option<PathBuf>,
    /// draw only this concept, named by label or IRI, and those below it
    #[argh(option, arg_name = "CONCEPT")]
    branch: Vec<String>,
    /// the most levels
    #[argh(option, arg_name = "N")]
    depth: Option<usize>,
    /// the most concepts (60)
    #[argh(option, arg_name = "N", default = "60")]
    max_concepts: usize,
    /// the language of the labels, such as de or zh (the ontology's own)
    #[argh(option, arg_name = "TAG")]
    language: Option<String>,
}

impl Draw {
    pub fn run(self) -> Result<()> {
        let extent = Extent {
            depth: self.depth.unwrap_or(usize::MAX),
            concepts: self.max_concepts,
        };
        ensure!(
            extent.depth > 0 && extent.concepts > 0,
            Mistake("--depth and --max-concepts must be at least 1".into())
        );
        let ending = self.output.as_ref().and_then(|path| path.extension());
        ensure!(
            ending.is_none_or(|ending| ending.eq_ignore_ascii_case("svg")),
            "the picture is SVG, so its name must end in .svg"
        );
        let mut ontology = thesaurus::cut_to_branches(super::load(&self.source)?, &self.branch)?;
        ontology.language = self.language.unwrap_or(ontology.language);
        let title = self
            .source
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let picture = thesaurus::draw(&ontology, &title, extent);
        match self.output {
            Some(path) => thesaurus::replace(&path, picture.as_bytes())
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(io::stdout().write_all(picture.as_bytes())?),
        }
    }
}
