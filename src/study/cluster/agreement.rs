//! How well clusters agree with labels that the user gives.

use std::collections::BTreeMap;

use serde::Serialize;

/// Measures over the pages that have both a cluster and a label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Agreement {
    /// How many pages those are.
    pub labelled: usize,
    /// The share of a label's best cluster that has the label. This and the next two are means
    /// over the labels, weighted by their pages.
    pub precision: f64,
    /// The share of a label's pages that are in its best cluster.
    pub recall: f64,
    /// The harmonic mean of those two, by which the best cluster is chosen.
    pub f_measure: f64,
    /// The bits of doubt about a page's label that remain once its cluster is known.
    pub entropy: f64,
    /// Of the pairs that share a cluster or a label, those that share both.
    pub jaccard: f64,
    /// The share of all pairs on which clusters and labels agree.
    pub rand: f64,
    /// That, on a scale where chance gives 0.
    pub adjusted_rand: f64,
    /// The geometric mean of precision and recall over pairs.
    pub fowlkes_mallows: f64,
}

impl Agreement {
    /// From each page's label and cluster; `None` if there are no pages.
    pub fn of(pages: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        let mut cells = BTreeMap::<_, f64>::new();
        let [mut labels, mut clusters] = [(); 2].map(|()| BTreeMap::<_, f64>::new());
        for (label, cluster) in pages {
            *cells.entry((label, cluster)).or_default() += 1.0;
            *labels.entry(label).or_default() += 1.0;
            *clusters.entry(cluster).or_default() += 1.0;
        }
        let all = labels.values().copied().reduce(|sum, count| sum + count)?;
        let (mut best, mut entropy) = (BTreeMap::<_, [f64; 3]>::new(), 0.0);
        for ((label, cluster), &shared) in &cells {
            let (labelled, clustered) = (labels[label], clusters[cluster]);
            entropy += shared / all * (clustered / shared).log2();
            let scores = [
                2.0 * shared / (labelled + clustered),
                shared / clustered,
                shared / labelled,
            ];
            let known = best.entry(label).or_default();
            if scores > *known {
                *known = scores;
            }
        }
        let mean = |at: usize| {
            best.iter()
                .map(|(label, scores)| labels[label] * scores[at])
                .sum::<f64>()
                / all
        };
        let pairs = |count: &f64| count * (count - 1.0) / 2.0;
        let both: f64 = cells.values().map(pairs).sum();
        let [by_label, by_cluster] =
            [&labels, &clusters].map(|counts| counts.values().map(pairs).sum::<f64>());
        let ratio = |part: f64, whole: f64, otherwise| {
            if whole == 0.0 {
                otherwise
            } else {
                part / whole
            }
        };
        let by_chance = ratio(by_label * by_cluster, pairs(&all), 0.0);
        Some(Self {
            labelled: all as usize,
            precision: mean(1),
            recall: mean(2),
            f_measure: mean(0),
            entropy,
            jaccard: ratio(both, by_label + by_cluster - both, 1.0),
            rand: 1.0 - ratio(by_label + by_cluster - 2.0 * both, pairs(&all), 0.0),
            adjusted_rand: ratio(
                both - by_chance,
                (by_label + by_cluster) / 2.0 - by_chance,
                1.0,
            ),
            fowlkes_mallows: ratio(both, (by_label * by_cluster).sqrt(), 0.0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_case_has_the_values_worked_by_hand() {
        // Of 15 pairs, 6 share a label, 7 a cluster, and 4 both.
        let found = Agreement::of([0, 0, 0, 1, 1, 1].into_iter().zip([0, 0, 1, 1, 1, 1])).unwrap();
        for (found, expected) in [
            (found.precision, (1.0 + 0.75) / 2.0),
            (found.recall, (2.0 / 3.0 + 1.0) / 2.0),
            (found.f_measure, (0.8 + 6.0 / 7.0) / 2.0),
            (found.entropy, (2.0 + 3.0 * (4.0f64 / 3.0).log2()) / 6.0),
            (found.jaccard, 4.0 / 9.0),
            (found.rand, 10.0 / 15.0),
            (found.adjusted_rand, 1.2 / 3.7),
            (found.fowlkes_mallows, 4.0 / 42f64.sqrt()),
        ] {
            assert!(
                (found - expected).abs() < 1e-12,
                "{found} is not {expected}"
            );
        }
    }

    #[test]
    fn one_page_agrees_with_itself_and_none_has_no_measures() {
        let one = Agreement::of([(3, 4)].into_iter()).unwrap();
        assert_eq!(
            [one.f_measure, one.rand, one.jaccard, one.entropy],
            [1.0, 1.0, 1.0, 0.0]
        );
        assert_eq!(Agreement::of([].into_iter()), None);
    }
}
