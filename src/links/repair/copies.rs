//! Saved copies of removed pages, as files that links can point to.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use maud::{DOCTYPE, html};
use url::Url;

use crate::net::Inflater;
use crate::pile::{UrlKey, phrases};
use crate::study::{Document, Index};
use crate::thesaurus::replace;

const PDF: &str = "application/pdf";
/// No more of a paper is unpacked.
const MAX_PAPER_BYTES: u64 = 512 << 20;

/// A folder for copies out of a pile.
pub struct Copies {
    index: Index,
    folder: PathBuf,
    address: Url,
}

impl Copies {
    /// `address`: where the folder is on the web; without one, links name its files.
    pub fn new(index: Index, folder: &Path, address: Option<Url>) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let local = || {
            Url::from_file_path(&folder).map_err(|()| anyhow!("{} has no URL", folder.display()))
        };
        let mut address = address.map_or_else(local, Ok)?;
        address.set_path(&format!("{}/", address.path().trim_end_matches('/')));
        Ok(Self {
            index,
            folder,
            address,
        })
    }

    /// The address that the copy of a page gets, if the pile has one. Writes it if `is_wanted`.
    pub fn provide(&self, url: &str, is_wanted: bool) -> Result<Option<String>> {
        let Some(document) = self.index.document(url)? else {
            return Ok(None);
        };
        let paper = if document.media_type == PDF {
            self.paper(&document)?
        } else {
            None
        };
        let name = format!(
            "{:016x}.{}",
            UrlKey::of(url).0,
            if paper.is_some() { "pdf" } else { "html" }
        );
        if is_wanted {
            let bytes = paper.map_or_else(|| self.readable(&document), Ok)?;
            let path = self.folder.join(&name);
            let write = || {
                std::fs::create_dir_all(&self.folder)?;
                replace(&path, &bytes)
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Some(self.address.join(&name)?.into()))
    }

    fn paper(&self, document: &Document) -> io::Result<Option<Vec<u8>>> {
        let (mut body, mut paper) = (Vec::new(), Vec::new());
        let Some((_, head)) = document.copy.read(self.index.folder(), &mut body)? else {
            return Ok(None);
        };
        io::copy(
            &mut Inflater::default().decode(&head, &body[..], MAX_PAPER_BYTES),
            &mut paper,
        )?;
        Ok(Some(paper))
    }

    /// The page's text without its markup, whose scripts must not run on the user's site.
    fn readable(&self, document: &Document) -> Result<Vec<u8>> {
        let (text, day) = (
            self.index.text(document.id)?,
            phrases::date(document.fetched),
        );
        let notice = format!(
            "The text of {}, saved on {day}. The page has since been removed.",
            document.url
        );
        let page = html! {
            (DOCTYPE)
            meta charset="utf-8";
            meta name="viewport" content="width=device-width";
            title { (document.title) }
            p { em { (notice) } }
            main lang=(document.language) { @for paragraph in text.lines() { p { (paragraph) } } }
        };
        Ok(page.into_string().into_bytes())
    }
}
