//! The cosine of every pair of sampled pages, which is all that the algorithms look at.

use super::space::{Point, dot};
use crate::study::network::Link;

/// The neighbours that a page is blended with. In a small sample they are fewer.
const BLENDED_NEIGHBOURS: usize = 12;
/// Even the least alike of a page's neighbours counts for this much.
const LEAST_WEIGHT: f32 = 1e-3;
/// Rows that are worked on together, so that they stay in the processor's cache.
const BLOCK_ROWS: usize = 16;

/// A symmetric matrix with ones on its diagonal.
pub struct Likeness {
    pages: usize,
    cosines: Vec<f32>,
}

impl Likeness {
    /// That of points whose words have `width` columns.
    pub fn of(points: &[Point], width: usize) -> Self {
        let pages = points.len();
        let mut cosines = vec![0.0; pages * pages];
        let mut holders = vec![Vec::<(u32, f32)>::new(); width];
        for (page, point) in points.iter().enumerate() {
            let row = &mut cosines[page * pages..];
            for &(column, value) in &point.words {
                let earlier = &mut holders[column as usize];
                earlier
                    .iter()
                    .for_each(|&(other, theirs)| row[other as usize] += value * theirs);
                earlier.push((page as u32, value));
            }
            row[page] = 1.0;
        }
        for start in (0..pages).step_by(BLOCK_ROWS) {
            let end = pages.min(start + BLOCK_ROWS);
            for (other, theirs) in points[..end].iter().enumerate() {
                for page in start.max(other + 1)..end {
                    cosines[page * pages + other] += dot(&points[page].meaning, &theirs.meaning);
                    cosines[other * pages + page] = cosines[page * pages + other];
                }
            }
        }
        Self { pages, cosines }
    }

    /// How many pages there are.
    pub fn pages(&self) -> usize {
        self.pages
    }

    /// One page's cosine with each.
    pub fn row(&self, page: usize) -> &[f32] {
        &self.cosines[page * self.pages..][..self.pages]
    }

    /// Links from each page to the `count` most like it, page by page and the nearest first.
    pub fn neighbours(&self, count: usize) -> Vec<Link> {
        let mut links = Vec::new();
        for from in 0..self.pages as u32 {
            let mut nearest: Vec<(u32, f32)> = Vec::new();
            for (to, &cosine) in (0..).zip(self.row(from as usize)) {
                if to != from && nearest.get(count - 1).is_none_or(|last| cosine > last.1) {
                    nearest.insert(
                        nearest.partition_point(|near| near.1 >= cosine),
                        (to, cosine),
                    );
                    nearest.truncate(count);
                }
            }
            links.extend(nearest.into_iter().map(|(to, cosine)| Link {
                from,
                to,
                weight: cosine.max(LEAST_WEIGHT),
                is_vote: false,
            }));
        }
        links
    }

    /// The distance of each pair, as the upper triangle row by row.
    pub fn distances(&self) -> Vec<f32> {
        let later = (0..self.pages).flat_map(|page| &self.row(page)[page + 1..]);
        let mut distances = Vec::with_capacity(self.cosines.len() / 2);
        distances.extend(later.map(|cosine| (1.0 - cosine).max(0.0)));
        distances
    }

    /// The distances once each page is blended with its neighbours. What is peculiar to a page
    /// then fades, and what its subject shares remains.
    pub fn blended_distances(&self) -> Vec<f32> {
        let count = (0.7 * (self.pages as f32).sqrt()) as usize;
        let neighbours = self.neighbours(count.clamp(1, BLENDED_NEIGHBOURS));
        let blend = |links: &[Link]| {
            let others = links.iter().map(|link| (link.to as usize, link.weight));
            others
                .chain([(links[0].from as usize, links[0].weight)])
                .collect()
        };
        let mut blends: Vec<Vec<_>> = neighbours
            .chunk_by(|a, b| a.from == b.from)
            .map(blend)
            .collect();
        let with = |row: &[f32], blend: &[(usize, f32)]| -> f32 {
            blend.iter().map(|&(page, weight)| weight * row[page]).sum()
        };
        for blend in &mut blends {
            let square: f32 = blend
                .iter()
                .map(|&(page, weight)| weight * with(self.row(page), blend))
                .sum();
            let length = square.max(f32::EPSILON).sqrt();
            blend.iter_mut().for_each(|(_, weight)| *weight /= length);
        }
        let mut distances = Vec::with_capacity(self.cosines.len() / 2);
        for (page, blend) in blends.iter().enumerate() {
            let mut row = vec![0.0; self.pages];
            blend
                .iter()
                .for_each(|&(part, weight)| add(&mut row, self.row(part), weight));
            distances.extend(
                blends[page + 1..]
                    .iter()
                    .map(|other| (1.0 - with(&row, other)).max(0.0)),
            );
        }
        distances
    }
}

/// Adds a multiple of a row to a sum.
pub fn add(sum: &mut [f32], row: &[f32], weight: f32) {
    sum.iter_mut()
        .zip(row)
        .for_each(|(sum, value)| *sum += weight * value);
}

/// Where the first of the highest values is.
pub fn highest(values: impl Iterator<Item = f32>) -> usize {
    let higher = |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
    values.enumerate().fold((0, f32::NEG_INFINITY), higher).0
}
