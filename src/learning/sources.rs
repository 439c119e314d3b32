//! Where documents come from: the user's files, and piles.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use url::Url;

use super::Learner;
use super::form::Key;
use crate::page::{Kind, PageReader};
use crate::paper::{self, PaperError};
use crate::pile::{Role, Row, Steering, StoredText, View};
use crate::settings::{Settings, is_url};
use crate::text::Language;

impl Learner {
    /// Learns from a paper in any form, or from a saved page.
    pub fn read_file(
        &mut self,
        name: &str,
        content: &mut dyn Read,
        pages: &mut PageReader,
    ) -> Result<(), PaperError> {
        let extension = Path::new(name).extension().unwrap_or_default();
        let is_page = extension.to_string_lossy().to_lowercase().contains("htm");
        if is_page && let Ok(nowhere) = Url::parse("file:///") {
            // A saved web page is read as the pages that will be compared with it are.
            pages.read(
                content,
                Kind::Html,
                None,
                &nowhere,
                &mut self.document(name, true),
            );
            return Ok(());
        }
        let paper = paper::read_any(name, content, &mut self.document(name, true))?;
        for language in [Language::ENGLISH, Language::GERMAN] {
            let key = |label: &String| Key::of_label(label, language).hash;
            self.keywords.extend(paper.keywords.iter().map(key));
            self.authors.extend(paper.authors.iter().map(key));
        }
        Ok(())
    }

    /// Learns from a pile's example files, and from up to `pages` of its stored pages: the examples
    /// and those marked relevant, then the best of the rest.
    pub fn read_pile(&mut self, view: &View, pages: usize) -> Result<()> {
        let folder = &view.folder;
        let mut reader = PageReader::new();
        let settings = Settings::load(folder)?.unwrap_or_default();
        for name in settings.examples.iter().filter(|example| !is_url(example)) {
            let file = folder.read(name)?;
            let file = file.with_context(|| format!("{} is missing", folder.describe(name)))?;
            // The crawl has already said which examples cannot be read.
            self.read_file(name, &mut file.reader(0), &mut reader).ok();
        }
        let standing = |row: &Row| {
            let page = row
                .page()
                .filter(|page| page.copy.is_some() && page.duplicate_of.is_none())?;
            Some((row.trail.role == Role::Example, page.score, page.relevant))
        };
        let directory = view.directory(standing)?;
        let marks = directory.marks(&Steering::read(folder)?);
        let has_topic = view.commit.threshold.is_some();
        let ranked = directory
            .rows
            .iter()
            .filter_map(|(key, &(position, standing))| {
                let ((is_example, score, is_relevant), mark) = (standing, marks.get(key).copied());
                let is_taught = mark.unwrap_or(is_example);
                mark.unwrap_or(is_example || is_relevant || !has_topic)
                    .then_some((is_taught, score, position))
            });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        let positions: Vec<_> = ranked.iter().take(pages).map(|each| each.2).collect();
        let mut stored = StoredText::default();
        Ok(view.each_row(&positions, |row| {
            match row.page().and_then(|page| page.copy) {
                Some(copy) => stored
                    .read(folder, &row.url, copy, &mut self.document(&row.url, true))
                    .map(drop),
                None => Ok(()),
            }
        })?)
    }
}
