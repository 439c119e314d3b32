//! Divides the sample by one of the algorithms, and chooses the number of clusters.

use kodama::Method;

use super::Algorithm;
use super::likeness::Likeness;
use super::means::{k_means, settle};
use super::medoids::k_medoids;
use super::tree::Tree;
use crate::progress::Progress;
use crate::study::network::modularity;

/// The most clusters that are chosen unasked.
const MAX_CHOSEN_CLUSTERS: usize = 40;
/// The search ends once so many more clusters have brought no gain.
const PATIENCE_CLUSTERS: usize = 12;
/// A branch with less than this share of the mean cluster's pages is taken for strays.
const STRAY_SHARE: f32 = 0.12;
/// Below 1, since plain modularity splits a large subject into parts of the size of the others.
const RESOLUTION: f64 = 0.75;
/// The neighbours by which a page judges the clusters. With fewer, any subject seems to have parts.
const JUDGING_NEIGHBOURS: usize = 20;

/// The sample's clusters.
#[derive(Default)]
pub struct Partition {
    /// How many there are. None is empty.
    pub k: usize,
    /// Each page's cluster.
    pub groups: Vec<usize>,
    /// Each cluster's medoid, if the algorithm has those.
    pub medoids: Vec<usize>,
}

/// One algorithm, ready for any number of clusters.
pub struct Divider<'a> {
    likeness: &'a Likeness,
    algorithm: Algorithm,
    tree: Option<Tree>,
}

impl<'a> Divider<'a> {
    /// Does the work that does not depend on the number.
    pub fn new(likeness: &'a Likeness, algorithm: Algorithm) -> Self {
        let grow = |distances, method| Some(Tree::grow(distances, likeness.pages(), method));
        let tree = match algorithm {
            Algorithm::Neighbours => grow(likeness.blended_distances(), Method::Average),
            Algorithm::Agglomerative => grow(likeness.distances(), Method::Average),
            Algorithm::Ward => grow(
                likeness.distances().into_iter().map(f32::sqrt).collect(),
                Method::Ward,
            ),
            Algorithm::KMeans | Algorithm::KMedoids => None,
        };
        Self {
            likeness,
            algorithm,
            tree,
        }
    }

    /// `k` clusters, or one for each page if there are fewer pages.
    pub fn divide(&self, k: usize) -> Partition {
        let (likeness, pages) = (self.likeness, self.likeness.pages());
        let k = k.min(pages);
        let (groups, medoids) = match (self.algorithm, &self.tree) {
            _ if k == 0 => Default::default(),
            (Algorithm::Neighbours, Some(tree)) => {
                let least = (STRAY_SHARE * pages as f32 / k as f32).ceil() as usize;
                (settle(likeness, k, tree.cut(k, least)).0, Vec::new())
            }
            (_, Some(tree)) => (tree.cut(k, 1).into_iter().flatten().collect(), Vec::new()),
            (Algorithm::KMedoids, None) => k_medoids(likeness, k),
            (_, None) => (k_means(likeness, k), Vec::new()),
        };
        Partition { k, groups, medoids }
    }

    /// The clusters that best keep each page with its nearest neighbours.
    pub fn choose(&self, progress: &mut Progress) -> Partition {
        let pages = self.likeness.pages();
        let neighbours = self
            .likeness
            .neighbours((pages / 4).clamp(1, JUDGING_NEIGHBOURS));
        let most = (pages / 2).min(MAX_CHOSEN_CLUSTERS);
        let mut best = (f64::NEG_INFINITY, self.divide(1));
        for k in 2..=most {
            progress.advance("trying numbers of clusters", k as u64, Some(most as u64));
            let partition = self.divide(k);
            let score = modularity(&neighbours, &partition.groups, RESOLUTION);
            if score > best.0 {
                best = (score, partition);
            } else if k >= best.1.k + PATIENCE_CLUSTERS {
                break;
            }
        }
        best.1
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::super::space::Point;
    use super::*;

    fn likeness(pages: &[BTreeSet<u32>]) -> Likeness {
        let point = |words: &BTreeSet<u32>| Point {
            words: words
                .iter()
                .map(|&word| (word, (words.len() as f32).sqrt().recip()))
                .collect(),
            meaning: Vec::new(),
        };
        Likeness::of(&pages.iter().map(point).collect::<Vec<_>>(), 100)
    }

    #[test]
    fn every_algorithm_finds_three_subjects_of_unequal_size() {
        let subjects: Vec<u32> = [[0; 30].as_slice(), &[1; 15], &[2; 8]].concat();
        let mut random = fastrand::Rng::with_seed(1);
        let page = |subject: &u32| (0..20).map(|_| subject * 20 + random.u32(..24)).collect();
        let likeness = likeness(&subjects.iter().map(page).collect::<Vec<_>>());
        for algorithm in Algorithm::ALL {
            let found = Divider::new(&likeness, algorithm).choose(&mut Progress::silent());
            let pairs: BTreeSet<_> = subjects.iter().zip(&found.groups).collect();
            assert_eq!((found.k, pairs.len()), (3, 3), "{algorithm:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// So few words make many pages the same.
        #[test]
        fn every_page_has_a_cluster_and_every_cluster_a_page(
            pages in prop::collection::vec(prop::collection::btree_set(0..5u32, 1..4), 0..40),
            k in 1..12usize,
        ) {
            let likeness = likeness(&pages);
            for algorithm in Algorithm::ALL {
                let groups = Divider::new(&likeness, algorithm).divide(k).groups;
                prop_assert_eq!(groups.len(), pages.len());
                prop_assert_eq!(BTreeSet::from_iter(groups), (0..k.min(pages.len())).collect());
            }
        }

        #[test]
        fn no_swap_improves_the_medoids(
            pages in prop::collection::vec(prop::collection::btree_set(0..20u32, 1..8), 3..20),
        ) {
            let likeness = likeness(&pages);
            let fit = |medoids: &[usize]| -> f32 {
                let nearest = |page| medoids.iter().map(|&at| likeness.row(page)[at]).fold(0.0, f32::max);
                (0..pages.len()).map(nearest).sum()
            };
            let medoids = k_medoids(&likeness, 3).1;
            for (group, page) in (0..3).flat_map(|group| (0..pages.len()).map(move |page| (group, page))) {
                let mut swapped = medoids.clone();
                swapped[group] = page;
                prop_assert!(fit(&swapped) <= fit(&medoids) + 1e-3);
            }
        }
    }
}
