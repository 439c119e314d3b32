//! `haypile ontology import`

use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use encoding_rs::Encoding;

use crate::cli::arguments::choice;
use crate::thesaurus::{self, Form};

/// Turn SKOS, OWL, a spreadsheet or a term list into text to edit.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "import")]
pub struct Import {
    /// the file, in any form, gzipped or not
    #[argh(positional)]
    file: PathBuf,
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
    /// the file's encoding, such as windows-1252 or gbk (utf-8)
    #[argh(
        option,
        arg_name = "NAME",
        from_str_fn(crate::cli::arguments::encoding),
        default = "encoding_rs::UTF_8"
    )]
    encoding: &'static Encoding,
}

impl Import {
    pub fn run(self) -> Result<()> {
        let ontology = thesaurus::read_in(&self.file, self.encoding)?;
        super::warn(thesaurus::warning(&ontology));
        super::save(&ontology, self.output.as_deref(), self.format, Form::Text)
    }
}
