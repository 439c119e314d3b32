//! Where the map's discs and dots go. Nothing overlaps, and the same input gives the same picture.

use std::f64::consts::{PI, TAU};

/// Dots lie on a spiral whose turns are about so far apart.
pub const SPACING: f64 = 15.0;
/// Between two discs; it holds a label.
const GAP: f64 = 34.0;
const TRIED_ANGLES: u32 = 36;
/// The picture is drawn together more from above than from the sides, to suit a screen.
const FLATNESS: f64 = 1.7;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Disc {
    pub x: f64,
    pub y: f64,
    pub radius: f64,
}

impl Disc {
    /// The place of a dot, from the middle outwards, as seeds lie in a sunflower.
    pub fn dot(&self, number: usize) -> (f64, f64) {
        let golden_angle = PI * (3.0 - 5f64.sqrt());
        let (sin, cos) = (golden_angle * number as f64).sin_cos();
        let distance = SPACING * (number as f64 + 0.5).sqrt();
        (self.x + distance * cos, self.y + distance * sin)
    }

    fn distance(&self, other: &Disc) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }
}

/// A disc for each number of dots. `tie`, from 0 to 1, draws two together.
pub fn place(dots: &[usize], tie: impl Fn(usize, usize) -> f64) -> Vec<Disc> {
    let mut discs: Vec<Disc> = Vec::new();
    for (number, &dots) in dots.iter().enumerate() {
        let radius = SPACING * ((dots as f64).sqrt() + 1.0);
        let beside = |other: &Disc, step: u32| {
            let (sin, cos) = (TAU * f64::from(step) / f64::from(TRIED_ANGLES)).sin_cos();
            let distance = other.radius + radius + GAP + 0.01;
            let (x, y) = (other.x + distance * cos, other.y + distance * sin);
            Disc { x, y, radius }
        };
        let is_free = |disc: &Disc| {
            let is_apart = |other: &Disc| disc.distance(other) >= other.radius + radius + GAP;
            discs.iter().all(is_apart)
        };
        let strain = |disc: &Disc| {
            let pulls = discs.iter().enumerate();
            let pulls = pulls.map(|(other, at)| tie(number, other) * disc.distance(at));
            pulls.sum::<f64>() / 2.0 + disc.x.hypot(FLATNESS * disc.y)
        };
        let places = discs.iter();
        let places =
            places.flat_map(|other| (0..TRIED_ANGLES).map(move |step| beside(other, step)));
        let best = places
            .filter(is_free)
            .min_by(|one, other| strain(one).total_cmp(&strain(other)));
        discs.push(best.unwrap_or(Disc {
            radius,
            ..Disc::default()
        }));
    }
    discs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn discs_are_apart_and_hold_their_dots(dots in prop::collection::vec(1..60usize, 1..12)) {
            let discs = place(&dots, |one, other| (one * other % 3) as f64 / 2.0);
            for (at, disc) in discs.iter().enumerate() {
                let (x, y) = disc.dot(dots[at] - 1);
                prop_assert!((x - disc.x).hypot(y - disc.y) + SPACING <= disc.radius);
                for other in &discs[..at] {
                    prop_assert!(disc.distance(other) >= disc.radius + other.radius + GAP);
                }
            }
        }
    }
}
