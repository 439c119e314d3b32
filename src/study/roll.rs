//! Which stored pages take part in an analysis, and which of them each duplicate stands behind.

use anyhow::Result;
use foldhash::HashMap;

use super::{DocumentId, Index};
use crate::pile::UrlKey;

/// A longer chain of duplicates is taken for a loop.
const MAX_CHAIN_PAGES: usize = 10;

/// The pages of a pile, each counted once.
pub struct Roll {
    /// Those that take part, in the order of their ids.
    pub pages: Vec<(DocumentId, UrlKey)>,
    /// The duplicates of those, each with the id of its original.
    pub duplicates: Vec<(DocumentId, UrlKey, DocumentId)>,
}

impl Roll {
    /// Leaves out the pages that the user has withheld, the duplicates of those marked irrelevant,
    /// and the pages off the topic if asked to.
    pub fn call(index: &Index, is_on_topic_only: bool) -> Result<Self> {
        let (mut all, mut originals) = (Vec::new(), HashMap::default());
        index.each_document(0, |page| {
            let repeated = page.duplicate_of.as_ref().map(|url| index.document(url));
            let original = repeated.transpose()?.flatten();
            let mark = page
                .mark
                .or(original.as_ref().and_then(|original| original.mark));
            if !page.is_withheld() && mark != Some(false) && (page.relevant || !is_on_topic_only) {
                all.push((page.id, UrlKey::of(&page.url)));
            }
            originals.extend(original.map(|original| (page.id, original.id)));
            Ok(())
        })?;
        let (mut pages, mut duplicates) = (Vec::new(), Vec::new());
        let mut stand_ins = HashMap::default();
        for &(id, key) in &all {
            let chain = std::iter::successors(Some(id), |id| originals.get(id).copied());
            let end = chain
                .take(MAX_CHAIN_PAGES)
                .find(|id| !originals.contains_key(id));
            let mut original = end.unwrap_or(id);
            // For an original that takes no part, such as one on a blocked host, a duplicate stands in.
            if all.binary_search_by_key(&original, |page| page.0).is_err() {
                original = *stand_ins.entry(original).or_insert(id);
            }
            match original == id {
                true => pages.push((id, key)),
                false => duplicates.push((id, key, original)),
            }
        }
        Ok(Self { pages, duplicates })
    }
}
