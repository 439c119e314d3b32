//! A pile's ontology in memory, with names for its concepts that outlast an edit.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::history::Step;
use crate::crawl::TOPIC;
use crate::ontology::{ConceptId, Ontology};
use crate::pile::phrases::grouped;
use crate::settings::{Settings, Vocabulary};
use crate::steward::suggestions::compiled_topic;
use crate::storage::Folder;
use crate::thesaurus::edit::{Standing, definition};
use crate::thesaurus::{self, Form, Tie};

/// No larger file is edited, once unpacked, since all of it is held in memory.
pub const MAX_EDITED_BYTES: usize = 6 << 20;
const MAX_EDITED_CONCEPTS: usize = 25_000;

/// The user's ontology, or the learned topic if the pile has none.
pub struct Draft {
    /// The concepts.
    pub ontology: Ontology,
    /// Where they come from, and how they are used.
    pub vocabulary: Vocabulary,
    /// What [`version`] was when this was read.
    pub version: u64,
    /// The last edit in words, if it can be taken back.
    pub last_change: Option<String>,
}

/// Differs whenever a pile's draft would.
pub fn version(folder: &Folder) -> Result<u64> {
    let settings = Settings::load(folder)?.unwrap_or_default();
    version_of(folder, &settings.vocabulary())
}

fn version_of(folder: &Folder, vocabulary: &Vocabulary) -> Result<u64> {
    let name = vocabulary.ontology.as_deref().unwrap_or(TOPIC);
    let file = std::fs::metadata(folder.describe(name)).ok();
    let stamp = file.map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
    Ok(xxh3_64(&postcard::to_stdvec(&(vocabulary, stamp))?))
}

impl Draft {
    /// Reads a pile's ontology.
    pub fn read(folder: &Folder) -> Result<Self> {
        let settings = Settings::load(folder)?.unwrap_or_default();
        Self::of(folder, settings.vocabulary())
    }

    pub(super) fn of(folder: &Folder, vocabulary: Vocabulary) -> Result<Self> {
        let version = version_of(folder, &vocabulary)?;
        let ontology = match &vocabulary.ontology {
            Some(name) => {
                check_size(folder, name)?;
                thesaurus::read(folder.describe(name).as_ref())?
            }
            None => compiled_topic(folder)?,
        };
        ensure_is_small(0, ontology.concepts.len())?;
        let last_change = match Step::last(folder, &vocabulary)? {
            Some(step) if step.can_be_undone(folder)? => Some(step.change),
            _ => None,
        };
        Ok(Self {
            ontology,
            vocabulary,
            version,
            last_change,
        })
    }

    /// For each concept, a number that stays the same while others come and go. It follows from
    /// the IRI, or else the name.
    pub fn keys(&self) -> Vec<u64> {
        let mut namesakes = HashMap::<u64, u64>::default();
        let key = |(id, concept): (_, &crate::ontology::Concept)| {
            let name = concept.iri.as_deref().unwrap_or(self.ontology.name(id));
            let hash = xxh3_64(name.as_bytes()) >> 12;
            hash + *namesakes.entry(hash).and_modify(|n| *n += 1).or_default()
        };
        self.ontology.entries().map(key).collect()
    }

    /// One of the [`Draft::keys`].
    pub fn key(&self, id: ConceptId) -> u64 {
        self.keys()[id.index()]
    }

    /// The concept that has a key.
    pub fn find(&self, key: u64) -> Option<ConceptId> {
        let at = self.keys().iter().position(|&known| known == key)?;
        Some(ConceptId(at as u32))
    }

    /// Changes with all that an editor shows of a concept, so that an edit of an older state is seen.
    pub fn fingerprint(&self, id: ConceptId) -> u64 {
        let ontology = &self.ontology;
        let ties = Tie::all_of(ontology, id);
        let ties: Vec<_> = ties.iter().map(|tie| tie.sentence(ontology)).collect();
        let labels = ontology.concepts[id.index()].labels.iter();
        let labels: Vec<_> = labels.map(|label| (&label.text, &label.language)).collect();
        let text = definition(ontology, id).map(|(_, text)| text);
        let shown = (labels, ties, text, Standing::of(ontology, id));
        xxh3_64(format!("{shown:?}").as_bytes())
    }
}

fn check_size(folder: &Folder, name: &str) -> Result<()> {
    let file = folder.read(name)?;
    let file = file.with_context(|| format!("{} is missing", folder.describe(name)))?;
    let mut plain = BufReader::new(file.reader(0));
    let content: Box<dyn Read> = match plain.fill_buf()?.starts_with(b"\x1F\x8B") {
        true => Box::new(MultiGzDecoder::new(plain)),
        false => Box::new(plain),
    };
    let mut content = BufReader::new(content.take(MAX_EDITED_BYTES as u64 + 1));
    let (mut line, mut bytes, mut entries) = (Vec::new(), 0, 0);
    // What cannot be unpacked is reported by the reader.
    while let io::Result::Ok(count @ 1..) = content.read_until(b'\n', &mut line) {
        let first = line.trim_ascii_start().first();
        entries += usize::from(first.is_some_and(|first| !b"@#".contains(first)));
        bytes += count;
        line.clear();
    }
    // In a list or a sheet a few bytes make a concept, so those are counted before they are read.
    let form = Form::of_name(name.as_ref());
    let is_list = matches!(form, None | Some(Form::Text | Form::Csv));
    ensure_is_small(bytes, if is_list { entries } else { 0 })
}

fn ensure_is_small(bytes: usize, concepts: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_EDITED_BYTES && concepts <= MAX_EDITED_CONCEPTS,
        "an ontology of more than {} MiB or {} concepts is not edited in the browser; \
         `haypile ontology export --branch` cuts out a part",
        MAX_EDITED_BYTES >> 20,
        grouped(MAX_EDITED_CONCEPTS as u64)
    );
    Ok(())
}
