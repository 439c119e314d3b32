//! Which stored pages take part in an analysis, and which of them each duplicate stands behind.

use anyhow::Result;
use foldhash::HashMap;

use super::{DocumentId, Index};
use crate::pile::{MAX_REDIRECTS, UrlKey};

/// The pages of a pile, each counted once.
pub struct Roll {
    /// Those that take part, in the order of their ids.
    pub pages: Vec<(DocumentId, UrlKey)>,
    /// The duplicates of those, each with the id of its original.
    pub duplicates: Vec<(DocumentId, UrlKey, DocumentId)>,
}

impl Roll {
    /// Leaves out the pages that the user has withheld, and those off the topic if asked to.
    pub fn call(index: &Index, is_on_topic_only: bool) -> Result<Self> {
        let (mut all, mut originals) = (Vec::new(), HashMap::default());
        index.each_document(0, |page| {
            if !page.is_withheld() && (page.relevant || !is_on_topic_only) {
                all.push((page.id, UrlKey::of(&page.url)));
                if let Some(url) = &page.duplicate_of {
                    originals.extend(index.document(url)?.map(|original| (page.id, original.id)));
                }
            }
            Ok(())
        })?;
        let (mut pages, mut duplicates) = (Vec::new(), Vec::new());
        for &(id, key) in &all {
            let chain = std::iter::successors(Some(id), |id| originals.get(id).copied());
            let end = chain
                .take(MAX_REDIRECTS as usize)
                .find(|id| !originals.contains_key(id));
            // A duplicate whose original takes no part, or repeats it in turn, stands for itself.
            let takes_part = |end: &_| all.binary_search_by_key(end, |page| page.0).is_ok();
            match end.filter(|end| *end != id && takes_part(end)) {
                Some(original) => duplicates.push((id, key, original)),
                None => pages.push((id, key)),
            }
        }
        Ok(Self { pages, duplicates })
    }
}
