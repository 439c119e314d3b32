//! The chain from an edited ontology back to the file that the user gave.

use std::io::{self, Read};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};

use crate::settings::{INPUTS, Settings, Vocabulary};
use crate::storage::Folder;
use crate::thesaurus::{self, Form};

/// Ends the name of every version.
pub const EDITED: &str = "edited-ontology.txt";
/// Starts a version's last line; the digit is the format of the JSON that follows.
const STEP_START: &str = "# haypile edit 1 ";
/// So many edits can be taken back.
const KEPT_VERSIONS: usize = 20;

/// How a version came about.
#[derive(Serialize, Deserialize)]
pub struct Step {
    /// Such as `Added “tern”`.
    pub change: String,
    pub before: Vocabulary,
    /// The branches as the edit left them.
    pub branches: Vec<String>,
    /// What the user gave, before any edit.
    pub origin: Vocabulary,
}

impl Step {
    /// The step that led to this ontology, if it is an edited one that is still there.
    pub fn last(folder: &Folder, vocabulary: &Vocabulary) -> io::Result<Option<Self>> {
        let name = vocabulary.ontology.iter().find(|it| it.ends_with(EDITED));
        let text = name.map(|name| folder.read_all(name)).transpose()?;
        let text = text.flatten().unwrap_or_default();
        let start = memchr::memmem::rfind(&text, format!("\n{STEP_START}").as_bytes());
        let json = start.map(|start| &text[start + 1 + STEP_START.len()..]);
        let line = json.and_then(|json| json.split(|&byte| byte == b'\n').next());
        let mut step: Option<Self> = line.and_then(|line| serde_json::from_slice(line).ok());
        if let Some(step) = step
            .as_mut()
            .filter(|it| it.branches != vocabulary.branches)
        {
            // The user has given other branches since.
            step.origin.branches = vocabulary.branches.clone();
        }
        Ok(step)
    }

    pub fn can_be_undone(&self, folder: &Folder) -> io::Result<bool> {
        let file = self.before.ontology.as_ref().map(|name| folder.read(name));
        Ok(file.transpose()?.is_none_or(|file| file.is_some()))
    }
}

/// What follows the concepts in a new version: the comments of the outline it comes from, and its step.
pub fn ending(folder: &Folder, from: &Vocabulary, step: &Step) -> Result<String> {
    let mut text = String::new();
    if let Some(name) = &from.ontology
        && Form::of_name(name.as_ref()) == Some(Form::Text)
        && !name.ends_with(".gz")
        && let Some(file) = folder.read(name)?
    {
        DecodeReaderBytes::new(file.reader(0)).read_to_string(&mut text)?;
    }
    let comments = thesaurus::comments(&text).filter(|line| !line.starts_with(STEP_START));
    let comments: String = comments.map(|line| line + "\n").collect();
    let step = serde_json::to_string(step)?;
    Ok(format!("\n{comments}{STEP_START}{step}\n"))
}

/// Removes the versions that lie too far behind this one, or that were taken back. Those that
/// came from another of the user's files stay.
pub fn forget_old(folder: &Folder, mut vocabulary: Vocabulary) -> io::Result<()> {
    let (mut kept, mut origin) = (Vec::new(), None);
    while kept.len() <= KEPT_VERSIONS
        && let Some(step) = Step::last(folder, &vocabulary)?
    {
        kept.push(std::mem::replace(&mut vocabulary, step.before).ontology);
        origin.get_or_insert(step.origin.ontology);
    }
    for name in folder.list(INPUTS)? {
        let name = format!("{INPUTS}/{name}");
        vocabulary.ontology = Some(name.clone());
        if !kept.contains(&vocabulary.ontology)
            && let Some(step) = Step::last(folder, &vocabulary)?
            && Some(step.origin.ontology) == origin
        {
            folder.remove(&name)?;
        }
    }
    Ok(())
}

/// Heeds `--ontology` and `--branch`. The same command resumes a crawl, so naming again the file
/// that was edited since does not throw the edits away.
pub fn choose_ontology(
    folder: &Folder,
    settings: &mut Settings,
    file: Option<String>,
    branches: &[String],
    warn: &mut dyn FnMut(&str),
) -> io::Result<()> {
    let origin = Step::last(folder, &settings.vocabulary())?.map(|step| step.origin);
    match origin {
        Some(origin) if file.is_none() || origin.ontology == file => {
            if origin.branches != branches {
                settings.branches = branches.to_vec();
            }
            if file.is_some() {
                warn("The ontology has been edited since this file was given; the edits stay.");
            }
        }
        _ if file.is_none() => settings.branches = branches.to_vec(),
        _ => settings.set_vocabulary(Vocabulary {
            ontology: file,
            branches: branches.to_vec(),
            dropped: Vec::new(),
        }),
    }
    Ok(())
}
