//! The pages that the algorithms work on, and the way from their clusters to those of all pages.

use anyhow::Result;
use foldhash::HashMap;

use super::Model;
use super::likeness::{Likeness, highest};
use super::partition::Partition;
use super::space::{Point, Space, Sums};
use crate::progress::Progress;
use crate::study::Roll;
use crate::study::{DocumentId, Index};

/// The most pages whose every pair is compared. That takes 9 MB.
const SAMPLE_PAGES: usize = 1500;

/// Some or all of a pile's pages, as points.
pub struct Sample<'a> {
    index: &'a Index,
    roll: &'a Roll,
    space: Space,
    /// For each sampled page, its place among the points.
    places: HashMap<DocumentId, usize>,
    points: Vec<Point>,
    /// The cosines of the points.
    pub likeness: Likeness,
}

/// The clusters of all pages.
pub struct Spread {
    /// Each cluster's pages, the most typical first. The largest cluster is the first.
    pub members: Vec<Vec<DocumentId>>,
    /// The mean silhouette, if there are two clusters or more.
    pub silhouette: Option<f64>,
    /// The sum of the squared distances from pages to the means of their clusters.
    pub error: f64,
}

impl<'a> Sample<'a> {
    /// Takes the pages by the hashes of their URLs: evenly, whatever the order of the crawl, and
    /// mostly the same ones as the pile grows.
    pub fn draw(index: &'a Index, roll: &'a Roll, model: Model) -> Result<Self> {
        let mut drawn = roll.pages.clone();
        drawn.sort_unstable_by_key(|(_, key)| key.0);
        let ids: Vec<_> = drawn
            .into_iter()
            .take(SAMPLE_PAGES)
            .map(|(id, _)| id)
            .collect();
        let space = Space::fit(index, &ids, model)?;
        let (mut places, mut points) = (HashMap::default(), Vec::new());
        for id in ids {
            if let Some(point) = space.point(index, id)? {
                places.insert(id, points.len());
                points.push(point);
            }
        }
        let likeness = Likeness::of(&points, space.width());
        Ok(Self {
            index,
            roll,
            space,
            places,
            points,
            likeness,
        })
    }

    /// Gives each page outside the sample to the nearest centre or medoid, and measures the result.
    pub fn spread(&self, partition: &Partition, progress: &mut Progress) -> Result<Spread> {
        let mut centres = Sums::new(&self.space, partition.k);
        for (at, (point, &group)) in self.points.iter().zip(&partition.groups).enumerate() {
            if partition
                .medoids
                .get(group)
                .is_none_or(|&medoid| medoid == at)
            {
                centres.add(group, point);
            }
        }
        let lengths: Vec<_> = centres
            .squares()
            .iter()
            .map(|square| square.sqrt() as f32)
            .collect();
        let (mut sums, mut placed) = (Sums::new(&self.space, partition.k), Vec::new());
        let pages = if partition.k == 0 {
            &[][..]
        } else {
            &self.roll.pages
        };
        for (done, &(id, key)) in (0..).zip(pages) {
            progress.advance("placing pages", done, Some(pages.len() as u64));
            if let Some(point) = self.space.point(self.index, id)? {
                let group = match self.places.get(&id) {
                    Some(&at) => partition.groups[at],
                    None => highest(
                        centres
                            .dots(&point)
                            .iter()
                            .zip(&lengths)
                            .map(|(dot, length)| dot / length),
                    ),
                };
                sums.add(group, &point);
                placed.push((id, key.0, group));
            }
        }
        drop(centres);

        let (mut ranked, mut silhouettes) = (vec![Vec::new(); partition.k], 0.0);
        for (done, &(id, key, group)) in (0..).zip(&placed) {
            progress.advance("measuring clusters", done, Some(placed.len() as u64));
            if let Some(point) = self.space.point(self.index, id)? {
                let dots = sums.dots(&point);
                silhouettes += silhouette(&dots, &sums.sizes, group);
                let medoid = partition.medoids.get(group);
                let is_medoid = medoid.is_some() && medoid == self.places.get(&id);
                // Rounded, since the last digits depend on the order in which the sums were made.
                let typicality = (dots[group] / sums.sizes[group] as f32 * 1e4) as i32;
                ranked[group].push((!is_medoid, -typicality, key, id));
            }
        }
        ranked.iter_mut().for_each(|pages| pages.sort_unstable());
        ranked.sort_by_key(|pages| (std::cmp::Reverse(pages.len()), pages.first().copied()));
        let error = |(square, &size): (f64, &usize)| (size as f64 - square / size as f64).max(0.0);
        Ok(Spread {
            members: ranked
                .iter()
                .map(|pages| pages.iter().map(|page| page.3).collect())
                .collect(),
            silhouette: (partition.k > 1).then(|| silhouettes / placed.len() as f64),
            error: sums
                .squares()
                .into_iter()
                .zip(&sums.sizes)
                .map(error)
                .fold(0.0, |sum, part| sum + part),
        })
    }
}

/// A page's silhouette (Rousseeuw 1987) by cosine distance. Its mean distance to a cluster follows
/// from its dot product with the cluster's sum, so no pairs are needed.
fn silhouette(dots: &[f32], sizes: &[usize], own: usize) -> f64 {
    if sizes[own] == 1 || sizes.len() == 1 {
        return 0.0;
    }
    let distance = |dot: f32, pages: usize| (1.0 - f64::from(dot) / pages as f64).max(0.0);
    let within = distance(dots[own] - 1.0, sizes[own] - 1);
    let others = (0..sizes.len()).filter(|&group| group != own);
    let between = others
        .map(|group| distance(dots[group], sizes[group]))
        .fold(f64::MAX, f64::min);
    (between - within) / between.max(within).max(1e-3)
}
