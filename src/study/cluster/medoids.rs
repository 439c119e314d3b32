//! k-medoids by eager swaps, as in FasterPAM (Schubert and Rousseeuw 2021).

use super::likeness::{Likeness, highest};
use super::means::seeds;

const MAX_PASSES: usize = 20;
/// A smaller gain may be a rounding error.
const LEAST_GAIN: f32 = 1e-4;

/// A page's nearest medoid, and its cosines with that and with the next.
struct Near {
    group: usize,
    first: f32,
    second: f32,
}

/// Each page's group, and each group's medoid. No swap of one medoid would bring the pages nearer.
pub fn k_medoids(likeness: &Likeness, k: usize) -> (Vec<usize>, Vec<usize>) {
    let pages = likeness.pages();
    let mut medoids = seeds(likeness, k, 0);
    let (mut near, mut tried) = (nearest(likeness, &medoids), 0);
    for page in (0..pages).cycle().take(pages * MAX_PASSES) {
        tried += 1;
        if tried > pages {
            break;
        }
        // What the page would gain as one more medoid, and what each other's going would cost.
        let (mut gain, mut losses) = (0.0, vec![0.0; k]);
        for (&cosine, near) in likeness.row(page).iter().zip(&near) {
            gain += (cosine - near.first).max(0.0);
            losses[near.group] += (near.first - cosine.max(near.second)).max(0.0);
        }
        let group = highest(losses.iter().map(|loss| -loss));
        if gain - losses[group] > LEAST_GAIN && !medoids.contains(&page) {
            medoids[group] = page;
            (near, tried) = (nearest(likeness, &medoids), 0);
        }
    }
    let mut groups: Vec<_> = near.iter().map(|near| near.group).collect();
    medoids
        .iter()
        .enumerate()
        .for_each(|(group, &page)| groups[page] = group);
    (groups, medoids)
}

fn nearest(likeness: &Likeness, medoids: &[usize]) -> Vec<Near> {
    let far = |_| Near {
        group: 0,
        first: -1.0,
        second: -1.0,
    };
    let mut all: Vec<_> = (0..likeness.pages()).map(far).collect();
    for (group, &medoid) in medoids.iter().enumerate() {
        for (near, &cosine) in all.iter_mut().zip(likeness.row(medoid)) {
            near.second = near.second.max(cosine.min(near.first));
            if cosine > near.first {
                (near.group, near.first) = (group, cosine);
            }
        }
    }
    all
}
