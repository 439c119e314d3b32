//! `haypile ontology learn`

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use crate::cli::arguments::{Mistake, choice};
use crate::cli::{phrases, piles};
use crate::learning::{Budget, Learner, MAX_DOCUMENTS, MAX_TERMS};
use crate::page::PageReader;
use crate::thesaurus::Form;

/// Learn an ontology from papers, saved pages or a harvest.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "learn")]
pub struct Learn {
    /// papers (PDF, text, BibTeX, RIS), saved pages, or piles
    #[argh(positional, arg_name = "FILE|PILE")]
    sources: Vec<PathBuf>,
    /// the file to write, in the form that its name asks for (standard output)
    #[argh(option, short = 'o', arg_name = "FILE")]
    output: Option<PathBuf>,
    /// the form to write (text)
    #[argh(
        option,
        arg_name = "text|terms|csv|turtle|rdfxml|ntriples|compiled",
        from_str_fn(choice)
    )]
    format: Option<Form>,
    /// how many terms to choose; broader ones that gather them are added (150)
    #[argh(option, arg_name = "N", default = "150")]
    terms: usize,
    /// how many of a pile's pages to read, examples and best ones first (100)
    #[argh(option, arg_name = "N", default = "100")]
    pages: usize,
}

impl Learn {
    pub fn run(self) -> Result<()> {
        ensure!(
            !self.sources.is_empty(),
            Mistake("name the papers, pages or piles to learn from".into())
        );
        ensure!(
            (1..=MAX_TERMS).contains(&self.terms),
            Mistake(format!("--terms must be from 1 to {MAX_TERMS}"))
        );
        let most = |source: &PathBuf| if source.is_dir() { self.pages } else { 1 };
        let documents = self.sources.iter().map(most).fold(0, usize::saturating_add);
        ensure!(
            documents <= MAX_DOCUMENTS,
            "{documents} files and pages are too many to learn from: the limit is {MAX_DOCUMENTS}"
        );
        let output = self
            .output
            .as_ref()
            .and_then(|output| output.canonicalize().ok());
        let is_output = |source: &PathBuf| output.is_some() && source.canonicalize().ok() == output;
        ensure!(
            !self.sources.iter().any(is_output),
            "--output names one of the files to learn from"
        );

        let (mut learner, mut pages) = (Learner::new(Budget::COMMAND), PageReader::new());
        for source in &self.sources {
            if source.is_dir() {
                let view = piles::view(source).context(
                    "a folder must be a pile; for papers, name the files, as in papers/*.pdf",
                )?;
                learner.read_pile(&view, self.pages)?;
                continue;
            }
            let name = source.to_string_lossy();
            let mut file = File::open(source).with_context(|| format!("cannot read {name}"))?;
            let before = learner.documents().0;
            super::warn(match learner.read_file(&name, &mut file, &mut pages) {
                Err(error) => Some(format!("{name} is left out: {error}")),
                Ok(()) if learner.documents().0 == before => {
                    Some(format!("{name} is left out: it has no prose"))
                }
                Ok(()) => None,
            });
        }
        let (read, cut) = learner.documents();
        ensure!(read > 0, "there is no text to learn from");
        super::warn((cut > 0).then(|| {
            let limit = Budget::COMMAND.text_bytes >> 20;
            format!(
                "the text is over {limit} MiB, so only the beginning of {} was read",
                phrases::count(cut as u64, "long document")
            )
        }));
        let ontology = learner
            .ontology(self.terms)
            .context("no term stands out in this text; give more of it")?;
        super::save(&ontology, self.output.as_deref(), self.format, Form::Text)
    }
}
