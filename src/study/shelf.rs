//! Sets of pages, and which pages are offered as answers: none that the user has turned down, and
//! one for each group of duplicates.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use super::{DocumentId, Index};
use crate::pile::UrlKey;

/// A byte for each id, so that SQL can look one up. Ids that came after it was made are never in it.
#[derive(Clone, Debug)]
pub struct PageSet(Vec<u8>);

impl PageSet {
    /// No pages.
    pub fn new(index: &Index) -> Result<Self> {
        Ok(Self(vec![0; index.last_id()? as usize + 1]))
    }

    pub fn set(&mut self, id: DocumentId, is_in: bool) {
        if let Some(byte) = self.0.get_mut(id as usize) {
            *byte = is_in.into();
        }
    }

    pub fn contains(&self, id: DocumentId) -> bool {
        self.0.get(id as usize) == Some(&1)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|&byte| usize::from(byte)).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = DocumentId> {
        (0..)
            .zip(&self.0)
            .filter(|(_, byte)| **byte == 1)
            .map(|(id, _)| id)
    }

    /// Sets each page by whether it is in this set and in the other.
    pub fn combine(&mut self, other: &Self, is_in: impl Fn(bool, bool) -> bool) {
        for (ours, theirs) in self
            .0
            .iter_mut()
            .zip(other.0.iter().chain(std::iter::repeat(&0)))
        {
            *ours = is_in(*ours == 1, *theirs == 1).into();
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Extend<DocumentId> for PageSet {
    fn extend<T: IntoIterator<Item = DocumentId>>(&mut self, ids: T) {
        ids.into_iter().for_each(|id| self.set(id, true));
    }
}

/// A page among the answers.
pub struct Ranked {
    pub id: DocumentId,
    pub score: f32,
    /// The other answers that it stands for.
    pub duplicates: Vec<DocumentId>,
}

/// The pages that may be offered.
pub struct Shelf {
    /// With their duplicates.
    pub offered: PageSet,
    /// For each page in a group of duplicates, the one that stands for all: the original, if offered.
    stand_ins: HashMap<DocumentId, DocumentId>,
}

impl Shelf {
    pub fn of(index: &Index) -> Result<Self> {
        let mut offered = PageSet::new(index)?;
        let sql = "SELECT id FROM documents INDEXED BY documents_by_host";
        offered.extend(index.column::<DocumentId>(sql, [])?);
        // A copy of an irrelevant page is irrelevant too, unless the user says otherwise.
        let sql = "SELECT id FROM documents WHERE mark = 0
            UNION ALL SELECT id FROM documents WHERE is_blocked
            UNION ALL SELECT id FROM documents WHERE +mark IS NULL
                AND original_key IN (SELECT key FROM documents WHERE mark = 0)";
        for id in index.column(sql, [])? {
            offered.set(id, false);
        }
        let sql = "SELECT copy.id, original.id FROM documents copy INDEXED BY duplicates
            JOIN documents original ON original.key = ifnull(
                (SELECT target FROM redirects WHERE key = copy.original_key), copy.original_key)
            WHERE copy.original_key IS NOT NULL";
        // An original may later turn out to repeat another page in turn.
        let mut groups = UnionFind::<usize>::new(offered.0.len());
        let (mut members, mut copies) = (Vec::new(), HashSet::default());
        for (copy, original) in index.pairs::<DocumentId, DocumentId>(sql, [])? {
            if groups.try_union(copy as usize, original as usize).is_ok() {
                members.extend(
                    [copy, original]
                        .into_iter()
                        .filter(|&id| offered.contains(id)),
                );
                copies.insert(copy);
            }
        }
        members.sort_unstable_by_key(|id| (copies.contains(id), *id));
        let mut firsts = HashMap::default();
        let with_stand_in = |id| {
            (
                id,
                *firsts.entry(groups.find_mut(id as usize)).or_insert(id),
            )
        };
        let stand_ins = members.into_iter().map(with_stand_in).collect();
        Ok(Self { offered, stand_ins })
    }

    /// The page that stands for this one, which is itself unless it is a duplicate.
    pub fn stand_in(&self, id: DocumentId) -> DocumentId {
        self.stand_ins.get(&id).copied().unwrap_or(id)
    }

    /// Whether a page is in a group of duplicates.
    pub fn has_copies(&self, id: DocumentId) -> bool {
        self.stand_ins.contains_key(&id)
    }

    /// The offered ones of some scored pages, best first, with their duplicates folded.
    pub fn rank(&self, scored: impl Iterator<Item = (DocumentId, f32)>) -> Vec<Ranked> {
        let scored = scored.filter(|&(id, _)| self.offered.contains(id));
        let mut grouped: Vec<_> = scored
            .map(|(id, score)| (self.stand_in(id), id, score))
            .collect();
        grouped.sort_by_key(|&(stand_in, id, _)| (stand_in, id != stand_in, id));
        let fold = |group: &[(DocumentId, DocumentId, f32)]| Ranked {
            id: group[0].1,
            score: group.iter().map(|member| member.2).fold(f32::MIN, f32::max),
            duplicates: group[1..].iter().map(|member| member.1).collect(),
        };
        let mut ranked: Vec<_> = grouped
            .chunk_by(|one, other| one.0 == other.0)
            .map(fold)
            .collect();
        ranked.sort_unstable_by(|one, other| {
            other
                .score
                .total_cmp(&one.score)
                .then(one.id.cmp(&other.id))
        });
        ranked
    }
}

/// The offered pages as an analysis takes them: each counted once.
pub struct Roll {
    /// Those that take part, in the order of their ids.
    pub pages: Vec<(DocumentId, UrlKey)>,
    /// The duplicates of those, each with the id of the page that stands for it.
    pub duplicates: Vec<(DocumentId, UrlKey, DocumentId)>,
}

impl Roll {
    /// Leaves out the pages off the topic too, if asked to.
    pub fn call(index: &Index, is_on_topic_only: bool) -> Result<Self> {
        let shelf = Shelf::of(index)?;
        let sql = "SELECT id, key FROM documents WHERE NOT ? OR ifnull(mark, relevant) ORDER BY id";
        let mut all: Vec<(DocumentId, i64)> = index.pairs(sql, [is_on_topic_only])?;
        all.retain(|&(id, _)| shelf.offered.contains(id));
        let (mut pages, mut duplicates) = (Vec::new(), Vec::new());
        let mut deputies = HashMap::default();
        for &(id, key) in &all {
            let mut original = shelf.stand_in(id);
            // A near copy can be on the topic where its original is not.
            if all.binary_search_by_key(&original, |page| page.0).is_err() {
                original = *deputies.entry(original).or_insert(id);
            }
            match original == id {
                true => pages.push((id, UrlKey(key as u64))),
                false => duplicates.push((id, UrlKey(key as u64), original)),
            }
        }
        Ok(Self { pages, duplicates })
    }

    /// Whether a page takes part, and not as a duplicate.
    pub fn has(&self, id: DocumentId) -> bool {
        self.pages.binary_search_by_key(&id, |page| page.0).is_ok()
    }
}
