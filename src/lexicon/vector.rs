//! Meanings as vectors, and the 32-byte form in which the tables hold them.
//!
//! That form is product quantisation: each byte picks one of 256 centroids for a run of eight
//! dimensions. The codebook is `HPCB`, the format version, and the centroids as signed bytes.

use serde::{Deserialize, Serialize};

use super::table::VERSION;

/// How many numbers a [`Vector`] has.
pub const DIMENSIONS: usize = PARTS * PART_DIMENSIONS;
const PARTS: usize = 32;
const PART_DIMENSIONS: usize = 8;
const CENTROIDS: usize = 256;
const STEPS_PER_UNIT: f32 = 400.0;

/// A stored vector.
pub(super) type Code = [u8; PARTS];

static CODEBOOK: &[[[u8; PART_DIMENSIONS]; CENTROIDS]; PARTS] = {
    let (header, centroids) = include_bytes!("data/codebook.bin").split_at(8);
    let header: &[[u8; 4]] = header.as_chunks().0;
    assert!(matches!(&header[0], b"HPCB") && u32::from_le_bytes(header[1]) == VERSION);
    centroids.as_chunks().0.as_chunks().0.first_chunk().unwrap()
};

/// A meaning. All three languages share the space, and text about nothing in particular sums to
/// about zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vector([[f32; PART_DIMENSIONS]; PARTS]);

impl Vector {
    /// Its coordinates.
    pub fn values(&self) -> &[f32] {
        self.0.as_flattened()
    }

    /// The dot product.
    pub fn dot(&self, other: &Vector) -> f32 {
        // A sum for each lane lets the compiler use vector instructions.
        let mut sums = [0.0; PART_DIMENSIONS];
        for (ours, theirs) in self.0.iter().zip(&other.0) {
            sums = std::array::from_fn(|lane| sums[lane] + ours[lane] * theirs[lane]);
        }
        sums.iter().sum()
    }

    /// The Euclidean length.
    pub fn length(&self) -> f32 {
        self.dot(self).sqrt()
    }

    /// Adds a multiple of another vector.
    pub fn add(&mut self, other: &Vector, weight: f32) {
        for (ours, theirs) in self.0.as_flattened_mut().iter_mut().zip(other.values()) {
            *ours += weight * theirs;
        }
    }

    /// Multiplies it by a number.
    pub fn scale(&mut self, factor: f32) {
        self.0
            .as_flattened_mut()
            .iter_mut()
            .for_each(|value| *value *= factor);
    }

    /// The same direction at length 1. Zero stays zero.
    pub fn unit(mut self) -> Vector {
        self.scale(self.length().max(f32::EPSILON).recip());
        self
    }

    pub(super) fn add_code(&mut self, code: &Code, weight: f32) {
        let weight = weight / STEPS_PER_UNIT;
        with_wide_vectors(
            #[inline(always)]
            || {
                let (sums, steps) = (self.0.as_flattened_mut(), steps(code));
                for (sum, &step) in sums.iter_mut().zip(steps.as_flattened()) {
                    *sum += weight * f32::from(step as i8);
                }
            },
        );
    }
}

/// A vector in whole numbers, which is several times as quick to compare with many words.
#[derive(Clone, Debug)]
pub struct Probe {
    steps: [i16; DIMENSIONS],
    /// What 1 stands for in a product of its steps and a word's.
    unit: f32,
}

impl Default for Probe {
    fn default() -> Self {
        Self::of(&Vector::default())
    }
}

impl Probe {
    /// Keeps about four digits of each coordinate.
    pub fn of(vector: &Vector) -> Self {
        let step = vector.length().max(f32::EPSILON) / f32::from(i16::MAX);
        let (values, per_unit) = (vector.values(), step.recip());
        Self {
            steps: std::array::from_fn(|at| (values[at] * per_unit) as i16),
            unit: step / STEPS_PER_UNIT,
        }
    }

    pub(super) fn dot_code(&self, code: &Code) -> f32 {
        let product = |(&ours, &theirs): (&i16, &u8)| i32::from(ours) * i32::from(theirs as i8);
        let sum: i32 = with_wide_vectors(
            #[inline(always)]
            || {
                let theirs = steps(code);
                let pairs = self.steps.iter().zip(theirs.as_flattened());
                pairs.map(product).sum()
            },
        );
        sum as f32 * self.unit
    }
}

/// A code's centroids, side by side: one flat loop over them is what compiles to vector instructions.
#[inline(always)]
fn steps(code: &Code) -> [[u8; PART_DIMENSIONS]; PARTS] {
    let mut steps = [[0; PART_DIMENSIONS]; PARTS];
    for part in 0..PARTS {
        steps[part] = CODEBOOK[part][usize::from(code[part])];
    }
    steps
}

/// Compiles `work` a second time for AVX2, since plain x86-64 cannot widen bytes in one step as NEON
/// can. The results are the same to the bit.
#[inline(always)]
#[allow(unsafe_code)]
fn with_wide_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has the feature.
        return unsafe { wide(work) };
    }
    work()
}
