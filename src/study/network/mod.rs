//! Algorithms on weighted links between numbered nodes.

mod leiden;
mod ranks;

pub use leiden::leiden;
pub use ranks::{hits, pagerank};

/// A link from one node to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// Where it starts.
    pub from: u32,
    /// Where it leads.
    pub to: u32,
    /// Above 0, and at most 1.
    pub weight: f32,
    /// Whether it recommends its target. Any other only ties the two together.
    pub is_vote: bool,
}

/// The share of the weight that stays within groups, less `resolution` times what chance would
/// give (Newman and Girvan 2004). Direction is ignored, and groups are numbered below their nodes' count.
pub fn modularity(links: &[Link], groups: &[usize], resolution: f64) -> f64 {
    let (mut inner, mut all, mut degrees) = (0.0, 0.0, vec![0.0; groups.len()]);
    for link in links {
        let [from, to] = [link.from, link.to].map(|node| groups[node as usize]);
        let weight = f64::from(link.weight);
        degrees[from] += weight;
        degrees[to] += weight;
        inner += if from == to { weight } else { 0.0 };
        all += weight;
    }
    if all == 0.0 {
        return 0.0;
    }
    let by_chance: f64 = degrees
        .iter()
        .map(|degree| (degree / 2.0 / all).powi(2))
        .sum();
    inner / all - resolution * by_chance
}

#[cfg(test)]
fn votes(pairs: &[(u32, u32)]) -> Vec<Link> {
    let vote = |&(from, to)| Link {
        from,
        to,
        weight: 1.0,
        is_vote: true,
    };
    pairs.iter().map(vote).collect()
}
