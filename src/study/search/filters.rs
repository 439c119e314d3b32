//! The fields of a query that ask where a page is from, or what kind it is.

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::QueryError;
use super::full_text::FullText;
use crate::crawl::is_under;
use crate::settings::parse_host;
use crate::study::shelf::PageSet;
use crate::study::{DocumentId, Index};
use crate::text::Language;

/// The pages on a host or under it: `site:example.org`, `site:.edu`, or a pasted address.
pub fn on_site(index: &Index, site: &str) -> Result<Vec<DocumentId>> {
    let name = parse_host(site.trim_start_matches(['*', '.']));
    let name =
        name.map_err(|_| QueryError(format!("site:{site} names no host; try site:example.org")))?;
    let mut pages = Vec::new();
    for host in index.column::<String>("SELECT DISTINCT host FROM documents", [])? {
        if is_under(&host, &name) {
            pages.extend(
                index.column::<DocumentId>("SELECT id FROM documents WHERE host = ?", [host])?,
            );
        }
    }
    Ok(pages)
}

/// The pages whose address contains some text, in whatever case and escaping.
pub fn with_url(index: &Index, part: &str) -> Result<Vec<DocumentId>> {
    let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().to_lowercase();
    let (part, mut pages) = (plain(part), Vec::new());
    let mut statement = index
        .connection()
        .prepare("SELECT id, url FROM documents")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        if plain(row.get_ref(1)?.as_str()?).contains(&part) {
            pages.push(row.get(0)?);
        }
    }
    Ok(pages)
}

/// The pages whose media type contains some text, as in `type:pdf`.
pub fn of_type(index: &Index, part: &str) -> Result<Vec<DocumentId>> {
    index.column(
        "SELECT id FROM documents WHERE instr(media_type, lower(?))",
        [part],
    )
}

/// The pages that declare a language, and those that declare none and are mostly written in it.
pub fn in_language(text: &mut FullText, tag: &str) -> Result<PageSet> {
    let unknown = || {
        QueryError(format!(
            "lang:{tag} names no language; try a code such as lang:en or lang:zh"
        ))
    };
    let language = Language::from_tag(tag).ok_or_else(unknown)?;
    let (mut pages, mut undeclared) = (text.pages_in(language)?, text.nothing.clone());
    undeclared.extend(
        text.index
            .column::<DocumentId>("SELECT id FROM documents WHERE language = ''", [])?,
    );
    pages.combine(&undeclared, |one, other| {
        one && other && language != Language::OTHER
    });
    let sql = "SELECT id FROM documents
        WHERE instr(replace(lower(language), '_', '-') || '-', replace(lower(?), '_', '-') || '-') = 1";
    pages.extend(text.index.column::<DocumentId>(sql, [tag])?);
    Ok(pages)
}
