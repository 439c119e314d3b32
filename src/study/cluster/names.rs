//! The user's names for clusters.
//!
//! Clusters are made afresh each time, so a name is kept with some typical pages of its cluster, in
//! the steering log. It then belongs to whichever cluster has most of those.

use anyhow::{Result, ensure};

use super::{Cluster, Clustering};
use crate::pile::{Steering, Wish};
use crate::study::Index;

const ANCHOR_PAGES: usize = 32;
const MAX_NAME_CHARS: usize = 200;

impl Clustering {
    /// Gives each name to the cluster that has the most of its pages.
    pub fn attach_names(&mut self, index: &Index) -> Result<()> {
        self.clusters.iter_mut().for_each(|it| it.names.clear());
        for (name, _, anchors) in Steering::read(index.folder())?.cluster_names.iter() {
            let mut votes = vec![0; self.clusters.len()];
            for url in anchors {
                if let Some(cluster) = index
                    .document(url)?
                    .and_then(|page| self.cluster_of(page.id))
                {
                    votes[cluster.id - 1] += 1;
                }
            }
            // Of equals the last is taken, and that is the smallest.
            let best = self
                .clusters
                .iter_mut()
                .zip(votes)
                .max_by_key(|(_, votes)| *votes);
            if let Some((cluster, 1..)) = best {
                cluster.names.push(name.to_owned());
            }
        }
        Ok(())
    }
}

impl Cluster {
    /// The user's name for it. If clusters that had names have joined, it has them all.
    pub fn name(&self) -> Option<String> {
        (!self.names.is_empty()).then(|| self.names.join(" / "))
    }

    /// Its name, or else its label.
    pub fn heading(&self) -> String {
        self.name().unwrap_or_else(|| self.label.clone())
    }

    /// The wishes that replace its names with this one, or with none if it is empty.
    pub fn rename(&self, index: &Index, name: &str) -> Result<Vec<Wish>> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(
            name.chars().count() <= MAX_NAME_CHARS,
            "a name can have at most {MAX_NAME_CHARS} characters"
        );
        let withdraw = |old: &String| Wish::ClusterName(old.clone(), Vec::new());
        let mut wishes: Vec<_> = self.names.iter().map(withdraw).collect();
        if !name.is_empty() {
            let typical = &self.members[..self.members.len().div_ceil(2)];
            let mut anchors = Vec::new();
            for &id in typical.iter().step_by(typical.len().div_ceil(ANCHOR_PAGES)) {
                anchors.extend(index.document_by_id(id)?.map(|page| page.url));
            }
            wishes.push(Wish::ClusterName(name, anchors));
        }
        Ok(wishes)
    }
}
