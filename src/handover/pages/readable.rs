//! Readable copies: the headings and paragraphs of each page.
//!
//! Neighbours in an archive share a file, of which the style sheet shows the one that the link
//! names. A file for each would cost a flush and a cluster of 32 KiB a page on FAT.

use std::collections::BTreeSet;
use std::io;

use xxhash_rust::xxh3::xxh3_64;

use super::html::{self, escape};
use super::lists::Shown;
use crate::handover::copy;
use crate::handover::manifest::folders_in;
use crate::pile::{Location, Row, Segment, StoredText, View, host_and_port, phrases};
use crate::storage::Folder;

const PAGES: &str = "pages";
/// The stretch of a segment that one file covers, which makes 256 files in a segment's folder.
const BUNDLE_BYTES: u64 = 256 * 1024;

/// The files that hold readable copies.
pub struct Readable(BTreeSet<String>);

impl Readable {
    /// The address of a page's copy, from the pile's folder; `None` if this stick has none.
    pub fn link(&self, row: &Row) -> Option<String> {
        let path = self.0.get(&bundle_path(row.page()?.copy?))?;
        Some(format!("{path}#{}", anchor(row)))
    }

    /// Removes the files whose pages are no longer shown.
    pub fn remove_others(&self, copy: &Folder) -> io::Result<()> {
        let tidy = |name: String| html::remove_others(copy, &format!("{PAGES}/{name}"), &self.0);
        folders_in(copy, PAGES)?.into_iter().try_for_each(tidy)
    }
}

fn bundle_folder(segment: Segment) -> String {
    format!("{PAGES}/{:05}-{:08x}", segment.number, segment.tag)
}

fn bundle_path(copy: Location) -> String {
    format!(
        "{}/{:03}.html",
        bundle_folder(copy.segment),
        copy.offset / BUNDLE_BYTES
    )
}

fn anchor(row: &Row) -> String {
    format!("p{:016x}", row.key().0)
}

/// Writes the copies that the stick lacks, from the stick's own archives.
pub fn write(view: &View, copy: &Folder, shown: &mut [Shown], name: &str) -> io::Result<Readable> {
    let (segments, mut paths) = (Segment::list(copy)?, BTreeSet::new());
    let mut stored = StoredText::default();
    shown.sort_unstable_by_key(|page| (page.copy, page.position));
    let bundle_of = |page: &Shown| (page.copy.segment, page.copy.offset / BUNDLE_BYTES);
    for bundle in shown.chunk_by(|one, other| bundle_of(one) == bundle_of(other)) {
        let first = bundle[0].copy;
        if segments.binary_search(&first.segment).is_err() {
            continue;
        }
        let positions: Vec<_> = bundle.iter().map(|page| page.position).collect();
        let (mut rows, head, path) = (Vec::new(), html::head(name), bundle_path(first));
        view.each_row(&positions, |row| {
            rows.push((opening(&row, name), row));
            io::Result::Ok(())
        })?;
        let sources = rows
            .iter()
            .zip(bundle)
            .map(|((opening, _), page)| format!("{opening}{}", page.copy.offset));
        let stamp = html::stamp(xxh3_64((sources.collect::<String>() + &head).as_bytes()));
        if !html::starts_with(copy, &path, &stamp)? {
            copy.create_folder(PAGES)?;
            copy.create_folder(&bundle_folder(first.segment))?;
            copy::replace(copy, &path, |out| {
                write!(out, "{stamp}{head}")?;
                for ((opening, row), page) in rows.iter().zip(bundle) {
                    let text = text(copy, row, page.copy, &mut stored)?;
                    writeln!(out, "{opening}{text}</div></article>")?;
                }
                Ok(())
            })?;
        }
        paths.insert(path);
    }
    Ok(Readable(paths))
}

fn opening(row: &Row, pile_name: &str) -> String {
    let language = escape(row.page().map_or("", |page| &page.language));
    format!(
        "<article id={}><nav><a href=\"../../index.html\">← {}</a></nav>\n\
         <h1 dir=auto lang=\"{language}\">{}</h1>\n\
         <p class=soft>The text of a page on {}, as it was on {}.<br>{}</p>\n\
         <div class=text lang=\"{language}\">\n",
        anchor(row),
        escape(pile_name),
        html::title(row),
        escape(host_and_port(&row.url)),
        phrases::moment(row.time).strftime("%-d %B %Y"),
        html::source_link(&row.url, &row.url),
    )
}

fn text(folder: &Folder, row: &Row, copy: Location, stored: &mut StoredText) -> io::Result<String> {
    let title = row.page().map_or("", |page| &page.title);
    let text = crate::html::Readable::of(folder, &row.url, title, copy, stored)?;
    let Some(remark) = text.remark() else {
        return Ok(text.html);
    };
    let file = copy.segment.path();
    Ok(format!(
        "{}<p class=soft lang=en>{remark} All that was fetched is in {file}.</p>",
        text.html
    ))
}
