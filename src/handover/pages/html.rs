//! What all the stick's pages share: their frame, their stamp, and escaping.

use std::collections::BTreeSet;
use std::io::{self, Write};

pub use htmlize::escape_all_quotes as escape;
use xxhash_rust::xxh3::xxh3_64;

use crate::handover::copy;
use crate::pile::Row;
use crate::storage::Folder;

pub const INDEX: &str = "index.html";
const STAMP_START: &str = "<!doctype html><!-- haypile page 1 ";

/// The first line of a page whose content has this hash.
pub fn stamp(hash: u64) -> String {
    format!("{STAMP_START}{hash:016x} -->\n")
}

/// All that comes between the stamp and the body. The policy is a second guard: no script is written.
pub fn head(title: &str) -> String {
    format!(
        "<html lang=en><meta charset=utf-8>\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <meta http-equiv=x-dns-prefetch-control content=off><meta name=referrer content=no-referrer>\
         <meta name=viewport content=\"width=device-width\">\n<title>{}</title>\n<style>\n{}{}</style>\n<body>\n",
        escape(title),
        crate::html::STYLE,
        include_str!("style.css")
    )
}

pub fn starts_with(folder: &Folder, name: &str, start: &str) -> io::Result<bool> {
    let mut found = vec![0; start.len()];
    let count = folder
        .read(name)?
        .map_or(Ok(0), |file| file.read_at(0, &mut found))?;
    Ok(found[..count] == *start.as_bytes())
}

/// Writes a page, unless it is there already.
pub fn write(folder: &Folder, name: &str, title: &str, body: &str) -> io::Result<()> {
    let content = head(title) + body;
    let page = stamp(xxh3_64(content.as_bytes())) + &content;
    if starts_with(folder, name, &page)? {
        return Ok(());
    }
    copy::replace(folder, name, |out: &mut dyn Write| {
        out.write_all(page.as_bytes())
    })
}

/// Whether a name is free, or holds a page just as [`write`] left it.
pub fn is_ours(folder: &Folder, name: &str) -> bool {
    let is_unedited = |page: Vec<u8>| {
        let parts = page.split_at_checked(stamp(0).len());
        parts.is_some_and(|(line, content)| line == stamp(xxh3_64(content)).as_bytes())
    };
    match starts_with(folder, name, STAMP_START) {
        Ok(true) => folder
            .read_all(name)
            .is_ok_and(|page| page.is_some_and(is_unedited)),
        Ok(false) => folder.read(name).is_ok_and(|file| file.is_none()),
        Err(_) => false,
    }
}

/// Removes our pages in a folder, but for those whose paths are `wanted`.
pub fn remove_others(copy: &Folder, folder: &str, wanted: &BTreeSet<String>) -> io::Result<()> {
    for name in copy.list(folder)? {
        let path = format!("{folder}/{name}");
        if !wanted.contains(&path) && starts_with(copy, &path, STAMP_START).unwrap_or(false) {
            copy.remove(&path)?;
        }
    }
    Ok(())
}

/// A page's title, or else its address, escaped.
pub fn title(row: &Row) -> String {
    let title = row
        .page()
        .map(|page| page.title.trim())
        .filter(|title| !title.is_empty());
    escape(title.unwrap_or(&row.url)).into_owned()
}

/// A link to a page on the web.
pub fn source_link(url: &str, text: &str) -> String {
    if url.starts_with("http://") || url.starts_with("https://") {
        format!("<a href=\"{}\">{}</a>", escape(url), escape(text))
    } else {
        escape(text).into_owned()
    }
}
