//! Saved copies of removed pages, as files that links can point to.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use maud::{DOCTYPE, html};
use url::Url;

use crate::crawl::is_pdf;
use crate::links::watch::LastCopies;
use crate::net::Inflater;
use crate::pile::{Location, Page, Row, StoredText, UrlKey, phrases};
use crate::study::MainText;
use crate::thesaurus::replace;

/// No more of a paper is unpacked.
const MAX_PAPER_BYTES: u64 = 512 << 20;

/// A folder for copies out of a pile.
pub struct Copies {
    stored: LastCopies,
    folder: PathBuf,
    address: Url,
}

impl Copies {
    /// `address`: where the folder is on the web; without one, links name its files.
    pub fn new(stored: LastCopies, folder: &Path, address: Option<Url>) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let local = || {
            Url::from_file_path(&folder).map_err(|()| anyhow!("{} has no URL", folder.display()))
        };
        let mut address = address.map_or_else(local, Ok)?;
        address.set_path(&format!("{}/", address.path().trim_end_matches('/')));
        Ok(Self {
            stored,
            folder,
            address,
        })
    }

    /// The address that the copy of a page gets, if the pile has one. Writes it if `is_wanted`.
    pub fn provide(&self, url: &str, is_wanted: bool) -> Result<Option<String>> {
        let row = self.stored.row(url)?;
        let found = row
            .as_ref()
            .and_then(|row| Some((row, row.page()?, row.page()?.copy?)));
        let Some((row, page, copy)) = found else {
            return Ok(None);
        };
        // Its archive may have been freed to a stick.
        if self
            .stored
            .view
            .folder
            .read(&copy.segment.path())?
            .is_none()
        {
            return Ok(None);
        }
        // Half a paper cannot be opened, but its text can be read.
        let paper = match page.cut {
            None => self.paper(&row.url, copy)?,
            Some(_) => None,
        };
        let name = format!(
            "{:016x}.{}",
            UrlKey::of(url).0,
            if paper.is_some() { "pdf" } else { "html" }
        );
        if is_wanted {
            let bytes = paper.map_or_else(|| self.readable(row, page, copy), Ok)?;
            let path = self.folder.join(&name);
            let write = || {
                std::fs::create_dir_all(&self.folder)?;
                replace(&path, &bytes)
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Some(self.address.join(&name)?.into()))
    }

    fn paper(&self, url: &str, copy: Location) -> Result<Option<Vec<u8>>> {
        let (mut body, mut paper) = (Vec::new(), Vec::new());
        let Some((_, head)) = copy.read(&self.stored.view.folder, &mut body)? else {
            return Ok(None);
        };
        if !is_pdf(&Url::parse(url)?, &head) {
            return Ok(None);
        }
        io::copy(
            &mut Inflater::default().decode(&head, &body[..], MAX_PAPER_BYTES),
            &mut paper,
        )?;
        Ok(Some(paper))
    }

    /// The page's text without its markup, whose scripts must not run on the user's site.
    fn readable(&self, row: &Row, page: &Page, copy: Location) -> io::Result<Vec<u8>> {
        let (mut main, day) = (MainText::new(), phrases::date(row.time));
        StoredText::default().read(&self.stored.view.folder, &row.url, copy, &mut main)?;
        let notice = format!(
            "The text of {}, saved on {day}. The page has since been removed.",
            row.url
        );
        let page = html! {
            (DOCTYPE)
            meta charset="utf-8";
            meta name="viewport" content="width=device-width";
            title { (page.title) }
            p { em { (notice) } }
            main lang=(page.language) { @for paragraph in main.text.lines() { p { (paragraph) } } }
        };
        Ok(page.into_string().into_bytes())
    }
}
