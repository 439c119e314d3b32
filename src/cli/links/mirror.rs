//! `haypile links mirror`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use url::Url;

use super::node::address;
use crate::cli::{output, piles};
use crate::links::follow;
use crate::progress::Progress;

/// Write the mirror of what a pile follows as N-Triples.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "mirror")]
pub struct Mirror {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// one source, as `haypile links follow --list` shows it; all, if none is named
    #[argh(positional, from_str_fn(address))]
    url: Option<Url>,
}

impl Mirror {
    pub fn run(self) -> Result<()> {
        let nothing = || format!("{} follows nothing yet", self.pile.display());
        let mirror =
            follow::Mirror::read(&piles::existing(&self.pile)?.0)?.with_context(nothing)?;
        let mut sources = mirror.sources()?;
        sources.retain(|source| !source.is_for_others);
        if let Some(url) = &self.url {
            sources.retain(|source| source.name == url.as_str());
            ensure!(
                !sources.is_empty(),
                "{url} is not followed; `haypile links follow --list` shows what is"
            );
        }
        let mut out = output::stdout();
        mirror.export(&sources, &mut out, &mut Progress::on_stderr())?;
        Ok(out.flush()?)
    }
}
