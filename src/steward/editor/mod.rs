//! Edits a pile's ontology, also while it is crawled.
//!
//! No file is changed. An edit writes a new one into `inputs/`, and then names it in the settings,
//! which is the one step that a power cut leaves done or undone, and that a crawler wakes at. The
//! file's last line says what it was made from, so edits can be taken back.

mod draft;
mod history;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;

pub use self::draft::{Draft, MAX_EDITED_BYTES, version};
pub use self::history::choose_ontology;
use self::history::{EDITED, Step};
use super::lock_steering;
use crate::crawl::try_topic;
use crate::ontology::{ConceptId, Ontology};
use crate::pile::Steering;
use crate::settings::{Settings, Vocabulary, keep_stream};
use crate::storage::{Disk, Folder, Lock};
use crate::thesaurus::edit::{self, Edit};
use crate::thesaurus::{Form, Names};

/// Only the latest are remembered, which is far more than a topic learns from examples.
const MAX_DROPPED_NAMES: usize = 2000;

/// A change to the ontology.
pub enum Change {
    /// Adds a concept with this name, under another or at the top.
    Add(String, Option<ConceptId>),
    /// Changes a concept.
    Edit(ConceptId, Edit),
    /// Deletes a concept, and if `true` those below it.
    Delete(ConceptId, bool),
    /// Lets a deleted name be learned again.
    Readmit(String),
}

/// The sole right to change a pile's ontology.
pub struct Editor {
    folder: Folder,
    settings: Settings,
    _lock: Lock,
}

impl Editor {
    /// Waits for any other writer.
    pub fn open(disk: &Disk) -> Result<Self> {
        let (_lock, folder) = (lock_steering(disk)?, Folder::new(disk.clone()));
        let settings = Settings::load(&folder)?.context("the pile has no settings")?;
        Ok(Self {
            folder,
            settings,
            _lock,
        })
    }

    /// Makes a change to `draft`, which was read since this editor was opened. Gives the new
    /// draft, and the concept in it that the user will want to see.
    pub fn change(self, mut draft: Draft, change: Change) -> Result<(Draft, Option<ConceptId>)> {
        let before = all_names(&draft.ontology);
        let (words, shown) = apply(&mut draft, change)?;
        if self.learns()? {
            let after = all_names(&draft.ontology);
            let dropped = &mut draft.vocabulary.dropped;
            dropped.retain(|name| !after.contains(name));
            let mut gone: Vec<_> = before.difference(&after).cloned().collect();
            gone.sort();
            dropped.extend(gone);
            dropped.drain(..dropped.len().saturating_sub(MAX_DROPPED_NAMES));
        }
        drop(before);
        let shown = shown.map(|id| draft.key(id));
        let draft = self.save(draft, words, None)?;
        let shown = shown.and_then(|key| draft.find(key));
        Ok((draft, shown))
    }

    /// Replaces the ontology with a file in any form, which the pile keeps as it came.
    pub fn import(self, name: &str, content: &mut dyn Read) -> Result<Draft> {
        let known = self.folder.list(crate::settings::INPUTS)?;
        let kept = keep_stream(&self.folder, content, Path::new(name))?;
        let origin = Vocabulary {
            ontology: Some(kept.clone()),
            ..Vocabulary::default()
        };
        let folder = self.folder.clone();
        let saved = Draft::of(&folder, origin.clone())
            .and_then(|draft| self.save(draft, format!("Imported {name}"), Some(origin)));
        if saved.is_err() && !known.iter().any(|old| kept.ends_with(old)) {
            folder.remove(&kept)?;
        }
        saved.map_err(|error| {
            anyhow::anyhow!(format!("{error:#}").replace(&folder.describe(&kept), name))
        })
    }

    /// Takes the last change back.
    pub fn undo(mut self) -> Result<()> {
        let step = Step::last(&self.folder, &self.settings.vocabulary())?;
        let step = step.context("there is nothing to take back")?;
        let is_kept = step.can_be_undone(&self.folder)?;
        ensure!(is_kept, "earlier versions are no longer kept");
        self.settings.set_vocabulary(step.before);
        self.settings.save(&self.folder)
    }

    /// Whether anything besides the ontology adds to the topic.
    fn learns(&self) -> Result<bool> {
        let steering = Steering::read(&self.folder)?;
        Ok(!self.settings.terms.is_empty()
            || !self.settings.examples.is_empty()
            || self.settings.ontology.is_none()
            || steering.marks.iter().next().is_some()
            || steering.decisions().next().is_some())
    }

    fn save(mut self, draft: Draft, change: String, origin: Option<Vocabulary>) -> Result<Draft> {
        let (folder, before) = (&self.folder, self.settings.vocabulary());
        let last = Step::last(folder, &before)?.map(|step| step.origin);
        let step = Step {
            change,
            origin: origin.or(last).unwrap_or_else(|| before.clone()),
            before,
            branches: draft.vocabulary.branches.clone(),
        };
        let is_empty = draft.ontology.concepts.is_empty();
        ensure!(!is_empty, "an ontology needs one concept at least");
        let mut text = Form::Text.encode(&draft.ontology)?;
        text.extend(history::ending(folder, &draft.vocabulary, &step)?.bytes());
        let mut vocabulary = draft.vocabulary.clone();
        drop(draft);
        let name = keep_stream(folder, &mut &text[..], Path::new(EDITED))?;
        drop(text);
        vocabulary.ontology = Some(name.clone());
        let file = folder.describe(&name).into();
        let saved = try_topic(file, &vocabulary, &self.settings.terms)
            .and_then(|_| Draft::of(folder, vocabulary.clone()));
        if saved.is_err() {
            folder.remove(&name)?;
            return saved;
        }
        self.settings.set_vocabulary(vocabulary.clone());
        self.settings.save(folder)?;
        history::forget_old(folder, vocabulary)?;
        saved
    }
}

fn all_names(ontology: &Ontology) -> HashSet<String> {
    let labels = ontology.concepts.iter().flat_map(|concept| &concept.labels);
    labels.map(|label| label.text.clone()).collect()
}

/// Says what was changed, and which concept. The branches go on meaning the same concepts.
fn apply(draft: &mut Draft, change: Change) -> Result<(String, Option<ConceptId>)> {
    let (ontology, vocabulary) = (&mut draft.ontology, &mut draft.vocabulary);
    let mut tops = Vec::new();
    if !vocabulary.branches.is_empty() {
        let names = Names::new(ontology);
        for branch in &vocabulary.branches {
            tops.push(names.find(ontology, branch)?);
        }
    }
    let done = match change {
        Change::Add(name, under) => {
            let id = edit::add(ontology, &name, under)?;
            if under.is_none() && !tops.is_empty() {
                tops.push(id);
                vocabulary.branches.push(ontology.name(id).to_owned());
            }
            (format!("Added “{}”", ontology.name(id)), Some(id))
        }
        Change::Edit(id, edit) => (edit.apply(ontology, id)?, Some(id)),
        Change::Delete(id, with_branch) => {
            let words = format!("Deleted “{}”", ontology.name(id));
            let above = ontology.concepts[id.index()].broader.first().copied();
            let is_kept = edit::delete(ontology, id, with_branch);
            let renumbered = |old: ConceptId| {
                let earlier = is_kept.iter().take(old.index()).filter(|&&kept| kept);
                (*is_kept.get(old.index())?).then(|| ConceptId(earlier.count() as u32))
            };
            let mut places = tops.iter();
            let is_left = |_: &String| places.next().and_then(|&top| renumbered(top)).is_some();
            let had_branches = !tops.is_empty();
            vocabulary.branches.retain(is_left);
            tops = tops.into_iter().filter_map(renumbered).collect();
            ensure!(
                !had_branches || !tops.is_empty(),
                "that is the only branch which the harvest follows; `haypile crawl --branch` names another"
            );
            (words, above.and_then(renumbered))
        }
        Change::Readmit(name) => {
            vocabulary.dropped.retain(|known| *known != name);
            (format!("Allowed “{name}” again"), None)
        }
    };
    let names = (!tops.is_empty()).then(|| Names::new(ontology));
    for (branch, top) in vocabulary.branches.iter_mut().zip(tops) {
        if names
            .as_ref()
            .is_some_and(|it| it.meanings(branch) != [top])
        {
            let iri = ontology.concepts[top.index()].iri.as_deref();
            *branch = iri.unwrap_or(ontology.name(top)).to_owned();
        }
    }
    Ok(done)
}
