//! Copies the user's marks and blocks onto the documents.

use anyhow::Result;

use super::document::key_of;
use super::{Index, intake};
use crate::crawl::Scope;
use crate::pile::{STEERING, Steering};
use crate::settings::Settings;

const STAMP: &str = "wishes";

/// Changes whenever the wishes do, or the pages and redirects to which they apply.
fn stamp(index: &Index) -> Result<String> {
    let wishes = index.folder.read_all(STEERING)?.unwrap_or_default();
    let wishes = xxhash_rust::xxh3::xxh3_64(&wishes);
    let catalog: i64 = index.recall(intake::FINGERPRINT)?;
    Ok(format!("{wishes} {catalog} {}", index.last_id()?))
}

/// Whether the documents have the latest wishes.
pub fn are_current(index: &Index) -> Result<bool> {
    Ok(index.recall::<String>(STAMP)? == stamp(index)?)
}

/// Sets `mark` and `is_blocked` afresh.
pub fn apply(index: &Index) -> Result<()> {
    let batch = index.begin()?;
    index.remember(STAMP, stamp(index)?)?;
    let steering = Steering::read(&index.folder)?;
    batch.execute(
        "UPDATE documents SET mark = NULL WHERE mark IS NOT NULL",
        [],
    )?;
    let mut marks: Vec<_> = steering
        .marks
        .iter()
        .filter(|(.., mark)| mark.is_some())
        .collect();
    marks.sort_by_key(|&(_, time_ms, _)| time_ms);
    for (url, _, mark) in marks {
        let sql = "UPDATE documents SET mark = ? WHERE key = ?";
        batch
            .prepare_cached(sql)?
            .execute((mark, index.follow(key_of(url))?))?;
    }
    let scope = Scope::new(&index.folder, &Settings::default(), &steering)?;
    let hosts = |sql| index.column::<String>(sql, []);
    let was_blocked = hosts("SELECT DISTINCT host FROM documents WHERE is_blocked")?;
    let mut concerned = hosts("SELECT DISTINCT host FROM documents")?;
    concerned.retain(|host| scope.excludes_host(host));
    for host in concerned.iter().chain(&was_blocked) {
        let sql = "UPDATE documents SET is_blocked = ?1 WHERE host = ?2 AND is_blocked != ?1";
        batch
            .prepare_cached(sql)?
            .execute((scope.excludes_host(host), host))?;
    }
    Ok(batch.commit()?)
}
