//! Reads a folder of instructions.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;

use super::README;
use crate::net::Reach;
use crate::ontology::{Axiom, Label, TopicBuilder};
use crate::settings::{SETTINGS, Settings, read_seeds};
use crate::storage::{File, Folder};
use crate::thesaurus::{self, Recipe};

const MAX_LIST_BYTES: u64 = 16 << 20;
const MAX_EXAMPLE_BYTES: u64 = 256 << 20;
/// So many problems are told.
const MAX_PROBLEMS: usize = 200;
const LIST_TYPES: [&str; 4] = ["", "txt", "csv", "tsv"];
const EXAMPLE_TYPES: [&str; 8] = ["pdf", "html", "htm", "xhtml", "txt", "md", "bib", "ris"];

/// What a stick asks of one pile.
#[derive(Default)]
pub struct Instructions {
    pub(super) examples: Vec<String>,
    pub(super) files: Vec<(String, File)>,
    pub(super) terms: Vec<String>,
    pub(super) seeds: Vec<String>,
    /// Seeds that must not lead to a private address.
    pub(super) public_seeds: Vec<String>,
    pub(super) marks: BTreeMap<String, bool>,
    /// What a new pile starts from.
    pub(super) settings: Option<Settings>,
    /// The file that those settings name as their ontology.
    pub(super) ontology: Option<(String, File)>,
    /// Whether the board is to remove what is safely on the stick.
    pub free: bool,
    /// Each line or file that could not be used, and why.
    pub problems: Vec<String>,
}

/// Whether a file is one that Windows, macOS or Office leaves about.
pub fn is_litter(name: &str) -> bool {
    let names = ["thumbs.db", "desktop.ini", README];
    name.starts_with(['.', '~'])
        || name.ends_with('~')
        || names.iter().any(|known| name.eq_ignore_ascii_case(known))
}

pub fn holds_examples(folder: &str) -> bool {
    kind_of(folder).0 == "example"
}

/// A name's first part, in the singular, and its last extension.
fn kind_of(name: &str) -> (String, String) {
    let name = name.to_lowercase();
    let stem = name
        .split('.')
        .next()
        .unwrap_or_default()
        .trim()
        .trim_end_matches('s');
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    (stem.to_owned(), extension.to_owned())
}

impl Instructions {
    /// Whether nothing is asked that would change a pile's topic or links.
    pub fn is_empty(&self) -> bool {
        let lists = [&self.examples, &self.terms, &self.seeds, &self.public_seeds];
        lists.iter().all(|list| list.is_empty())
            && self.files.is_empty()
            && self.marks.is_empty()
            && self.settings.is_none()
    }

    pub(super) fn complain(&mut self, place: &str, error: &anyhow::Error) {
        match self.problems.len() {
            ..MAX_PROBLEMS => self.problems.push(format!("{place}: {error:#}")),
            MAX_PROBLEMS => self.problems.push("There are more such problems.".into()),
            _ => {}
        }
    }

    /// Adds what a folder asks. `shown` is its name as the user sees it on the stick.
    pub(super) fn read(&mut self, folder: &Folder, shown: &str) -> io::Result<()> {
        let mut names = folder.list("")?;
        if names.iter().any(|name| name == SETTINGS)
            && let Err(error) = self.read_settings(folder, &mut names)
        {
            self.complain(&format!("{shown}/{SETTINGS}"), &error);
        }
        for name in names.iter().filter(|name| !is_litter(name)) {
            let shown = format!("{shown}/{name}");
            let read = match folder.list(name) {
                Ok(files) if holds_examples(name) => {
                    for file in files.iter().filter(|file| !is_litter(file)) {
                        let read = self.read_example(&folder.within(name), file);
                        read.unwrap_or_else(|error| {
                            self.complain(&format!("{shown}/{file}"), &error)
                        });
                    }
                    Ok(())
                }
                Ok(_) => Ok(()),
                Err(_) => self.read_list(folder, name, &shown),
            };
            read.unwrap_or_else(|error| self.complain(&shown, &error));
        }
        Ok(())
    }

    /// Reads the settings and their ontology, and takes both out of the folder's `names`.
    fn read_settings(&mut self, folder: &Folder, names: &mut Vec<String>) -> Result<()> {
        names.retain(|name| name != SETTINGS);
        (self.settings, self.ontology) = (Settings::load(folder)?, None);
        let Some(Settings {
            ontology: Some(wanted),
            branches,
            ..
        }) = &self.settings
        else {
            return Ok(());
        };
        // Only a name in this folder will do: any other could be a file of the board.
        let place = names
            .iter()
            .position(|name| name.to_lowercase() == wanted.to_lowercase());
        let name =
            names
                .remove(place.with_context(|| {
                    format!("the ontology {wanted} must be in the same folder")
                })?);
        let file = open(folder, &name, MAX_EXAMPLE_BYTES)?;
        let recipe = Recipe {
            file: folder.describe(&name).into(),
            branches: branches.clone(),
            ..Recipe::default()
        };
        recipe.topic()?;
        self.ontology = Some((name, file));
        Ok(())
    }

    fn read_example(&mut self, folder: &Folder, name: &str) -> Result<()> {
        let extension = kind_of(name).1;
        // A browser saves a page's pictures in a folder beside it.
        if name.ends_with("_files") {
            return Ok(());
        }
        ensure!(
            extension == "url" || EXAMPLE_TYPES.contains(&extension.as_str()),
            "an example must be a PDF, HTML, text, BibTeX or RIS file"
        );
        let file = open(folder, name, MAX_EXAMPLE_BYTES)?;
        if extension != "url" {
            self.files.push((name.to_owned(), file));
            return Ok(());
        }
        // What Windows makes of a link that is dragged from a browser.
        let mut address = None;
        read_seeds(file.reader(0), |_, seed| {
            address = address.take().or(seed.ok().map(|seed| seed.url));
            Ok(())
        })?;
        self.examples
            .push(address.context("the shortcut has no web address")?.into());
        Ok(())
    }

    fn read_list(&mut self, folder: &Folder, name: &str, shown: &str) -> Result<()> {
        let (kind, extension) = kind_of(name);
        let add: fn(&mut Self, String) -> Result<()> = match kind.as_str() {
            "example" => |all, url| push(&mut all.examples, url),
            "seed" => |all, url| push(&mut all.seeds, url),
            "term" => |all, term| {
                ensure!(!term.contains('\u{FFFD}'), "save the file as UTF-8");
                TopicBuilder::new().add_term(&term)?;
                push(&mut all.terms, term)
            },
            "relevant" => |all, url| all.mark(url, true),
            "irrelevant" => |all, url| all.mark(url, false),
            "free" => {
                self.free = true;
                return Ok(());
            }
            _ => bail!(
                "not read; the names are examples.txt, terms.txt, seeds.txt, relevant.txt and \
                 irrelevant.txt, and papers go in a folder named examples"
            ),
        };
        ensure!(
            LIST_TYPES.contains(&extension.as_str()),
            "not read; save it as plain text (.txt)"
        );
        let list = open(folder, name, MAX_LIST_BYTES)?.reader(0);
        let place = |number: usize| format!("{shown}, line {number}");
        if kind != "term" {
            return Ok(read_seeds(list, |number, seed| {
                let added = seed.and_then(|seed| match seed.reach {
                    Reach::Public if kind == "seed" => {
                        push(&mut self.public_seeds, seed.url.into())
                    }
                    _ => add(self, seed.url.into()),
                });
                added.unwrap_or_else(|error| self.complain(&place(number), &error));
                Ok(())
            })?);
        }
        if extension.ends_with("sv") {
            for term in terms_in_sheet(folder, name)? {
                add(self, term).unwrap_or_else(|error| self.complain(shown, &error));
            }
            return Ok(());
        }
        let mut text = Vec::new();
        DecodeReaderBytes::new(list).read_to_end(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.trim_start_matches('\u{FEFF}').split(['\n', '\r'])) {
            let term = line.trim().trim_end_matches([',', ';']);
            if !term.is_empty() && !term.starts_with('#') {
                add(self, term.to_owned())
                    .unwrap_or_else(|error| self.complain(&place(number), &error));
            }
        }
        Ok(())
    }

    fn mark(&mut self, url: String, is_relevant: bool) -> Result<()> {
        let first = *self.marks.entry(url).or_insert(is_relevant);
        let verdict = if first { "relevant" } else { "irrelevant" };
        ensure!(
            first == is_relevant,
            "the address is in both lists, and counts as {verdict}"
        );
        Ok(())
    }
}

/// Each term and synonym of a spreadsheet, with its row's weight or sign.
fn terms_in_sheet(folder: &Folder, name: &str) -> Result<Vec<String>> {
    let (sheet, mut terms) = (thesaurus::read(folder.describe(name).as_ref())?, Vec::new());
    let against = sheet.axioms.iter().filter_map(|axiom| match *axiom {
        Axiom::Excludes { concept: None, by } => Some(by),
        _ => None,
    });
    let against: BTreeSet<_> = against.collect();
    for (id, concept) in sheet.entries() {
        for Label { text, .. } in &concept.labels {
            match concept.weight {
                _ if against.contains(&id) => terms.push(format!("-{text}")),
                _ if !concept.is_in_topic() => {}
                1.0 => terms.push(text.clone()),
                weight => terms.push(format!("{text}^{weight}")),
            }
        }
    }
    Ok(terms)
}

fn push(list: &mut Vec<String>, entry: String) -> Result<()> {
    list.push(entry);
    Ok(())
}

fn open(folder: &Folder, name: &str, max_bytes: u64) -> Result<File> {
    let file = folder
        .read(name)?
        .context("it cannot be opened; give it a plainer name")?;
    ensure!(
        file.size()? <= max_bytes,
        "it is larger than {} MiB",
        max_bytes >> 20
    );
    Ok(file)
}
