//! Makes the topic from the user's ontology, without ever holding that in this process.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Crawl;
use super::topic::TOPIC;
use crate::ontology::{Ontology, TopicBuilder};
use crate::settings::{SETTINGS, Settings, Vocabulary};
use crate::storage::File;
use crate::thesaurus::{Recipe, child};

/// Writes a file from its start.
struct Filling<'a>(&'a File, u64);

impl Write for Filling<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_at(self.1, bytes)?;
        self.1 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Fails if a crawl with these terms could make no topic of the ontology in `file`. Gives a warning
/// about it, if it deserves one.
pub fn try_topic(
    file: PathBuf,
    vocabulary: &Vocabulary,
    terms: &[String],
) -> Result<Option<String>> {
    let mut builder = TopicBuilder::new();
    terms.iter().try_for_each(|term| builder.add_term(term))?;
    let recipe = recipe(file, vocabulary, builder.build_addition()?, 0);
    child::compile(&recipe, &mut io::sink())
}

fn recipe(file: PathBuf, vocabulary: &Vocabulary, learned: Ontology, examples: usize) -> Recipe {
    Recipe {
        file,
        branches: vocabulary.branches.clone(),
        learned,
        dropped: vocabulary.dropped.clone(),
        examples,
    }
}

impl Crawl<'_> {
    /// Takes up the ontology that the settings' file names now, if it is another and makes a topic.
    pub(super) fn heed_ontology(&mut self) -> io::Result<()> {
        // A shard's topic changes only at a start, where it is compared with the other boards'.
        if self.settings.shard.is_some() {
            return Ok(());
        }
        let folder = &self.pile.folder;
        let seen = folder.read_all(SETTINGS)?.map(|text| xxh3_64(&text));
        if std::mem::replace(&mut self.topic.settings_seen, seen) == seen {
            return Ok(());
        }
        // The file may be half edited.
        let Ok(Some(wanted)) = Settings::load(folder).map(|it| it.map(|it| it.vocabulary())) else {
            return Ok(());
        };
        if wanted == self.topic.vocabulary {
            return Ok(());
        }
        let file = wanted.ontology.as_ref().map(|name| folder.describe(name));
        match file.map(|file| try_topic(file.into(), &wanted, &self.settings.terms)) {
            Some(Err(error)) => {
                let notice = format!("the new ontology is not taken up: {error:#}");
                self.operator.notice(&notice);
            }
            _ => (self.topic.vocabulary, self.topic.is_stale) = (wanted, true),
        }
        Ok(())
    }

    /// Changes with the branches, and with the content of the pile's copy, which the user may edit.
    pub(super) fn ontology_stamp(&self) -> Result<Option<u64>> {
        let (vocabulary, folder) = (&self.topic.vocabulary, &self.pile.folder);
        let Some(name) = &vocabulary.ontology else {
            return Ok(None);
        };
        let file = folder.read(name)?.with_context(|| {
            format!(
                "{} is missing; give --ontology again",
                folder.describe(name)
            )
        })?;
        let mut hasher = Xxh3::with_seed(super::start::stamp(&vocabulary.branches));
        hasher.update(vocabulary.dropped.join("\n").as_bytes());
        io::copy(&mut file.reader(0), &mut hasher)?;
        Ok(Some(hasher.digest()))
    }

    /// Replaces the compiled topic with the ontology `name`, joined with what was learned.
    pub(super) fn compile_with(
        &mut self,
        name: &str,
        learned: Ontology,
        examples: usize,
    ) -> Result<()> {
        let folder = &self.pile.folder;
        let file = folder.describe(name).into();
        let recipe = recipe(file, &self.topic.vocabulary, learned, examples);
        let draft = folder.draft(TOPIC)?;
        child::compile(&recipe, &mut Filling(&draft, 0))?;
        Ok(folder.publish(TOPIC, &draft)?)
    }
}
