//! Nodes that only hold values of another resource, as when `name "Emma"` has become
//! `name :n1 . :n1 value "Emma"`. The resource has then moved to their holder, and not to them.

use foldhash::{HashMap, HashSet};

use super::graph::{Graph, Triple};
use super::moves::Standing;
use super::terms::{Id, Kind, Terms};

/// The properties of a graph that have literals, and those that have IRIs.
#[derive(Default)]
struct Usage {
    with_values: HashSet<Id>,
    with_links: HashSet<Id>,
}

impl Usage {
    fn of(graph: &Graph, terms: &Terms) -> Self {
        let mut usage = Self::default();
        for &[_, predicate, object] in &graph.triples {
            match terms.kind(object) {
                Kind::Literal => usage.with_values.insert(predicate),
                Kind::Iri => usage.with_links.insert(predicate),
                Kind::Blank => false,
            };
        }
        usage
    }
}

/// The parts of each graph, sorted. Each graph comes with its links to open resources.
pub fn find(
    sides: [(&Graph, &[(Id, u32)]); 2],
    terms: &Terms,
    standings: &[Standing],
) -> [Vec<Id>; 2] {
    let found = [0, 1].map(|at| {
        suspects(
            sides[at].0,
            sides[at].1,
            &Usage::of(sides[1 - at].0, terms),
            terms,
            standings,
        )
    });
    [0, 1].map(|at| {
        // Where the whole vocabulary has changed, both graphs have such dead ends, and none is a part.
        let are_parts = found[at].dead_ends.len() > 2 * found[1 - at].dead_ends.len();
        let dead_ends = if are_parts {
            &found[at].dead_ends[..]
        } else {
            &[]
        };
        let mut parts = [&found[at].stand_ins, dead_ends].concat();
        parts.sort_unstable();
        parts
    })
}

#[derive(Default)]
struct Suspects {
    /// Nodes that stand where the other graph has a literal.
    stand_ins: Vec<Id>,
    /// Nodes with one link to them and none onward, whose properties the other graph lacks.
    dead_ends: Vec<Id>,
}

fn suspects(
    graph: &Graph,
    incoming: &[(Id, u32)],
    other: &Usage,
    terms: &Terms,
    standings: &[Standing],
) -> Suspects {
    let is_familiar = |&[_, property, object]: &Triple| match terms.kind(object) {
        Kind::Literal => {
            other.with_values.contains(&property) || other.with_links.contains(&property)
        }
        Kind::Blank => true,
        Kind::Iri => standings[object as usize].is_open(),
    };
    let mut suspects = Suspects::default();
    for links in incoming.chunk_by(|one, other| one.0 == other.0) {
        let node = links[0].0;
        let mut properties = links.iter().map(|link| graph.triples[link.1 as usize][1]);
        if properties
            .clone()
            .any(|property| other.with_links.contains(&property))
        {
            continue;
        }
        if properties.all(|property| other.with_values.contains(&property)) {
            suspects.stand_ins.push(node);
        } else if links.len() == 1 && !graph.first_about(node, usize::MAX).iter().any(is_familiar) {
            suspects.dead_ends.push(node);
        }
    }
    keep_distinct(&mut suspects.dead_ends, graph);
    suspects
}

/// Keeps the nodes that have a property which is mostly theirs. The others are of a kind with the
/// rest of the graph, and only happen to be dead ends.
fn keep_distinct(nodes: &mut Vec<Id>, graph: &Graph) {
    let mut balances = HashMap::<Id, i64>::default();
    for triple in graph.triples.iter().filter(|_| !nodes.is_empty()) {
        *balances.entry(triple[1]).or_default() += if nodes.binary_search(&triple[0]).is_ok() {
            1
        } else {
            -4
        };
    }
    nodes.retain(|&node| {
        graph
            .first_about(node, usize::MAX)
            .iter()
            .any(|triple| balances[&triple[1]] > 0)
    });
}
