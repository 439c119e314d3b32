//! Pages as vectors of length 1, and sums of them.

use anyhow::Result;
use foldhash::HashMap;

use super::Model;
use crate::lexicon::DIMENSIONS;
use crate::study::keywords::{self, Keywords, Stem};
use crate::study::{DocumentId, Index};

/// The commonest stems are the dimensions.
const MAX_STEMS: usize = 20_000;
/// With so many pages, a stem that only one of them has is noise.
const PRUNED_FROM_PAGES: usize = 20;
/// The part of two pages' likeness that comes from the meaning of their words.
const MEANING_SHARE: f32 = 0.2;
const LANES: usize = 16;

/// A page's place.
pub struct Point {
    /// Its columns, each with its coordinate.
    pub words: Vec<(u32, f32)>,
    /// Empty if the model or the page has none.
    pub meaning: Vec<f32>,
}

/// Turns keywords into points.
pub struct Space {
    model: Model,
    /// For each stem, its column and its inverse document frequency.
    columns: HashMap<Stem, (u32, f32)>,
    /// What all pages mean, which tells none apart.
    mean: [f32; DIMENSIONS],
}

impl Space {
    /// Learns the dimensions and their weights from some pages.
    pub fn fit(index: &Index, pages: &[DocumentId], model: Model) -> Result<Self> {
        let (mut counts, mut mean) = (HashMap::<Stem, usize>::default(), [0.0; DIMENSIONS]);
        let mut with_meaning = 0.0f32;
        for &id in pages {
            keywords::read(index, id, |keywords| {
                keywords
                    .stems()
                    .for_each(|(stem, _)| *counts.entry(stem).or_default() += 1);
                let mut meaning = keywords.meaning();
                if stretch(&mut meaning, 1.0) {
                    mean.iter_mut()
                        .zip(meaning)
                        .for_each(|(sum, value)| *sum += value);
                    with_meaning += 1.0;
                }
            })?;
        }
        let least = if pages.len() < PRUNED_FROM_PAGES {
            1
        } else {
            2
        };
        let mut stems: Vec<_> = counts
            .into_iter()
            .filter(|&(_, count)| count >= least)
            .collect();
        stems.sort_unstable_by_key(|&(stem, count)| (std::cmp::Reverse(count), stem));
        // The root keeps weight on the words that a whole subject shares.
        let rarity = |count| {
            ((1 + pages.len()) as f32 / (1 + count) as f32 + 0.1)
                .ln()
                .sqrt()
        };
        let column = |((stem, count), column)| (stem, (column, rarity(count)));
        Ok(Self {
            model,
            columns: stems
                .into_iter()
                .take(MAX_STEMS)
                .zip(0..)
                .map(column)
                .collect(),
            mean: mean.map(|sum| sum / (with_meaning + 1.0)),
        })
    }

    /// How many columns the words have.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// A page's point; `None` if it has no word that counts.
    pub fn point(&self, index: &Index, id: DocumentId) -> Result<Option<Point>> {
        Ok(keywords::read(index, id, |keywords| self.place(keywords))?.flatten())
    }

    fn place(&self, keywords: Keywords) -> Option<Point> {
        let coordinate = |(stem, weight): (Stem, f32)| {
            let &(column, rarity) = self.columns.get(&stem)?;
            Some((
                column,
                if self.model == Model::Boolean {
                    1.0
                } else {
                    weight * rarity
                },
            ))
        };
        let mut words: Vec<_> = keywords.stems().filter_map(coordinate).collect();
        let mut meaning = keywords.meaning().to_vec();
        let mut share = if words.is_empty() { 1.0 } else { MEANING_SHARE };
        let has_meaning = self.model == Model::Meaning && stretch(&mut meaning, 1.0) && {
            meaning
                .iter_mut()
                .zip(&self.mean)
                .for_each(|(value, mean)| *value -= mean);
            stretch(&mut meaning, share)
        };
        if !has_meaning {
            (meaning, share) = (Vec::new(), 0.0);
        }
        let square: f32 = words.iter().map(|(_, value)| value * value).sum();
        let scale = ((1.0 - share) / square).sqrt();
        words.iter_mut().for_each(|(_, value)| *value *= scale);
        (has_meaning || !words.is_empty()).then_some(Point { words, meaning })
    }
}

/// Gives a vector this squared length, and says whether it could.
fn stretch(vector: &mut [f32], square: f32) -> bool {
    let now = dot(vector, vector);
    let scale = (square / now.max(f32::EPSILON)).sqrt();
    vector.iter_mut().for_each(|value| *value *= scale);
    now > f32::EPSILON
}

/// The dot product of two meanings. A sum for each lane lets the compiler use vector instructions.
#[inline]
pub fn dot(one: &[f32], other: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (one, other) in one
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(other.as_chunks::<LANES>().0)
    {
        sums = std::array::from_fn(|lane| sums[lane] + one[lane] * other[lane]);
    }
    sums.iter().sum()
}

/// For each cluster, the sum of its points.
pub struct Sums {
    /// How many points each cluster has.
    pub sizes: Vec<usize>,
    /// A column's values for all clusters lie together.
    words: Vec<f32>,
    meanings: Vec<[f32; DIMENSIONS]>,
}

impl Sums {
    /// Sums of no points.
    pub fn new(space: &Space, clusters: usize) -> Self {
        Self {
            sizes: vec![0; clusters],
            words: vec![0.0; space.width() * clusters],
            meanings: vec![[0.0; DIMENSIONS]; clusters],
        }
    }

    /// Adds a point to a cluster.
    pub fn add(&mut self, cluster: usize, point: &Point) {
        self.sizes[cluster] += 1;
        for &(column, value) in &point.words {
            self.words[column as usize * self.sizes.len() + cluster] += value;
        }
        let sums = self.meanings[cluster].iter_mut();
        sums.zip(&point.meaning)
            .for_each(|(sum, value)| *sum += value);
    }

    /// A point's dot product with each sum.
    pub fn dots(&self, point: &Point) -> Vec<f32> {
        let mut dots: Vec<_> = self
            .meanings
            .iter()
            .map(|sum| dot(sum, &point.meaning))
            .collect();
        for &(column, value) in &point.words {
            let sums = &self.words[column as usize * dots.len()..];
            dots.iter_mut()
                .zip(sums)
                .for_each(|(dot, sum)| *dot += value * sum);
        }
        dots
    }

    /// Each sum's squared length.
    pub fn squares(&self) -> Vec<f64> {
        let mut squares: Vec<_> = self
            .meanings
            .iter()
            .map(|sum| f64::from(dot(sum, sum)))
            .collect();
        for (at, &sum) in self.words.iter().enumerate() {
            squares[at % self.sizes.len()] += f64::from(sum).powi(2);
        }
        squares
    }
}
