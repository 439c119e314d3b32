//! What has changed between two versions of a data set.
//!
//! Each file is read once, into twelve bytes a triple; see `terms`. `blanks` finds the blank
//! nodes that are the same, `moves` the resources that have only changed their IRI, and
//! `events` puts the rest into words.

mod blanks;
mod events;
mod graph;
mod labels;
mod moves;
mod neighbourhood;
mod parts;
mod terms;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use oxrdf::vocab::rdf;

pub use self::events::{MAX_EVENT_TRIPLES, Request};
use self::graph::Graph;
use self::terms::{Id, Numbering, Terms};
use super::triples;
use crate::progress::Progress;

/// No file may hold more triples.
pub const MAX_TRIPLES: usize = 1 << 30;

/// Two graphs, compared.
pub struct Diff {
    names: [String; 2],
    terms: Terms,
    class_property: Id,
    old: Graph,
    new: Graph,
}

impl Diff {
    /// Compares two files of RDF.
    pub fn of_files(old: &Path, new: &Path, progress: &mut Progress) -> Result<Self> {
        let names = [old, new].map(|path| path.display().to_string());
        let mut numbering = Numbering::new();
        let class_property = numbering.id(rdf::TYPE.into())?;
        let mut old = load(old, &mut numbering, "reading the old triples", progress)?;
        numbering.start_new_graph();
        let mut new = load(new, &mut numbering, "reading the new triples", progress)?;
        let terms = numbering.into_terms();
        old.cancel(&mut new);
        blanks::cancel(&mut old, &mut new, &terms);
        Ok(Self {
            names,
            terms,
            class_property,
            old,
            new,
        })
    }

    /// How many triples went, and how many came.
    pub fn counts(&self) -> [u64; 2] {
        [&self.old, &self.new].map(|graph| graph.changed().count() as u64)
    }

    /// Writes the triples that went as N-Triples. Blank nodes have the old file's labels.
    pub fn write_removed(&self, out: &mut dyn Write) -> Result<()> {
        self.write(&self.old, out)
    }

    /// Writes the triples that came. Blank nodes have labels that the old file does not use.
    pub fn write_added(&self, out: &mut dyn Write) -> Result<()> {
        self.write(&self.new, out)
    }

    fn write(&self, graph: &Graph, out: &mut dyn Write) -> Result<()> {
        graph
            .changed()
            .try_for_each(|triple| Ok(writeln!(out, "{}", self.terms.line(triple)?)?))
    }
}

fn load(
    path: &Path,
    numbering: &mut Numbering,
    step: &str,
    progress: &mut Progress,
) -> Result<Graph> {
    let mut numbered = Vec::new();
    triples::read_file(path, |triple| {
        if numbered.len() % 4096 == 0 {
            ensure!(
                numbered.len() < MAX_TRIPLES,
                "it has more than {MAX_TRIPLES} triples"
            );
            progress.advance(step, numbered.len() as u64, None);
        }
        let subject = numbering.id(triple.subject.into())?;
        numbered.push([
            subject,
            numbering.id(triple.predicate.into())?,
            numbering.id(triple.object)?,
        ]);
        Ok(())
    })?;
    Ok(Graph::new(numbered))
}
