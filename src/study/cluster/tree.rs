//! Agglomerative clustering: the tree of merges, and cuts through it.

use kodama::{Dendrogram, Method};

/// A cut may break off so many small pieces for each cluster that it looks for.
const PIECES_PER_CLUSTER: usize = 6;

/// The merges that lead from single pages to one cluster.
pub struct Tree(Dendrogram<f32>);

impl Tree {
    /// From the distances of the upper triangle.
    pub fn grow(mut distances: Vec<f32>, pages: usize, method: Method) -> Self {
        Self(kodama::linkage(&mut distances, pages, method))
    }

    /// Undoes the last merges until `k` groups have at least `least` pages each, or fewer pages if
    /// that cannot be had. The pages of smaller pieces are in no group.
    pub fn cut(&self, k: usize, least: usize) -> Vec<Option<usize>> {
        let (steps, pages) = (self.0.steps(), self.0.steps().len() + 1);
        let is_large = |node: &usize| self.0.cluster_size(*node) >= least;
        let (mut tops, mut kept) = (vec![pages + steps.len() - 1], steps.len());
        while tops.len() < k {
            if least > 1 && (kept == 0 || steps.len() - kept > PIECES_PER_CLUSTER * k) {
                return self.cut(k, least / 2);
            }
            kept -= 1;
            tops.retain(|&node| node != pages + kept);
            tops.extend(
                [steps[kept].cluster1, steps[kept].cluster2]
                    .into_iter()
                    .filter(is_large),
            );
        }
        let mut groups = vec![None; pages + steps.len()];
        tops.iter()
            .enumerate()
            .for_each(|(group, &node)| groups[node] = Some(group));
        for (at, step) in steps[..kept].iter().enumerate().rev() {
            groups[step.cluster1] = groups[pages + at];
            groups[step.cluster2] = groups[pages + at];
        }
        groups.truncate(pages);
        groups
    }
}
