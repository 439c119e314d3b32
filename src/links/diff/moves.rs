//! Which of the resources that went are among those that came.
//!
//! Matching goes in rounds. Each move makes a link to its resource the same feature on both sides,
//! so its neighbours are easier to recognise in the next round.

use std::mem::take;

use anyhow::Result;
use foldhash::HashMap;

use super::graph::Graph;
use super::labels::Labels;
use super::neighbourhood::Neighbourhood;
use super::parts;
use super::terms::{Id, Kind, Terms};
use crate::links::matching::{self, Builder, Features, Verdict};
use crate::progress::Progress;

const MAX_ROUNDS: usize = 12;
/// The open resources share so many features, and each has at least the second number.
const FEATURE_BUDGET: usize = 2_500_000;
const MIN_FEATURES: usize = 8;
/// So many settled resources show which words are common.
const MAX_SAMPLED_RESOURCES: usize = 4000;
/// A pair that is less alike must not have contradicting names, unless most moves are less alike too.
const INTACT_SIMILARITY: f32 = 0.8;
const MIN_MOVES_TO_LEARN_FROM: usize = 10;

/// What is known of a term as a subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is no resource of either graph.
    Undescribed,
    Kept,
    Missing,
    New,
    MovedAway,
    MovedHere,
}

impl Standing {
    /// Whether it may yet turn out to have moved.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Missing | Self::New)
    }
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: Id,
    pub to: Id,
    pub similarity: f32,
}

/// What became of each resource.
pub struct Fates {
    /// By term.
    pub standings: Vec<Standing>,
    /// By the old resource.
    pub moves: HashMap<Id, Move>,
    /// The best candidate of each missing resource whose match is unclear.
    pub doubts: HashMap<Id, Id>,
}

struct Side<'a> {
    graph: &'a Graph,
    parts: Vec<Id>,
    incoming: Vec<(Id, u32)>,
    open: Vec<Id>,
}

fn sides<'a>(graphs: [&'a Graph; 2], terms: &Terms, standings: &[Standing]) -> [Side<'a>; 2] {
    let is_open = |id: Id| standings[id as usize].is_open();
    let mut incoming = graphs.map(|graph| {
        let links = graph.triples.iter().zip(0..);
        let links =
            links.filter(|(triple, _)| is_open(triple[2]) && terms.kind(triple[0]) == Kind::Iri);
        let mut incoming: Vec<_> = links.map(|(triple, at)| (triple[2], at)).collect();
        incoming.sort_unstable();
        incoming
    });
    let mut parts = parts::find(
        [0, 1].map(|at| (graphs[at], &incoming[at][..])),
        terms,
        standings,
    );
    [0, 1].map(|at| {
        let (graph, parts, incoming) = (graphs[at], take(&mut parts[at]), take(&mut incoming[at]));
        let open = graph
            .resources(terms)
            .filter(|&id| is_open(id) && parts.binary_search(&id).is_err());
        Side {
            graph,
            open: open.collect(),
            parts,
            incoming,
        }
    })
}

/// `class_property`: the number of `rdf:type`.
pub fn find(
    old: &Graph,
    new: &Graph,
    terms: &Terms,
    class_property: Id,
    progress: &mut Progress,
) -> Result<Fates> {
    let mut standings = vec![Standing::Undescribed; terms.len()];
    old.resources(terms)
        .for_each(|id| standings[id as usize] = Standing::Missing);
    for id in new.resources(terms) {
        let standing = &mut standings[id as usize];
        *standing = if *standing == Standing::Missing {
            Standing::Kept
        } else {
            Standing::New
        };
    }
    let sides = sides([old, new], terms, &standings);
    let mut search = Search {
        terms,
        class_property,
        sides,
        standings,
        moves: HashMap::default(),
        doubts: HashMap::default(),
    };
    search.rounds(progress)?;
    let moves = search
        .moves
        .into_values()
        .map(|moved| (moved.from, moved))
        .collect();
    Ok(Fates {
        standings: search.standings,
        moves,
        doubts: search.doubts,
    })
}

struct Search<'a> {
    terms: &'a Terms,
    class_property: Id,
    sides: [Side<'a>; 2],
    standings: Vec<Standing>,
    /// By the new resource.
    moves: HashMap<Id, Move>,
    doubts: HashMap<Id, Id>,
}

impl Search<'_> {
    fn rounds(&mut self, progress: &mut Progress) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let found = self.moves.len();
            progress.advance("looking for moves", found as u64, None);
            self.doubts.clear();
            if self.sides.iter().all(|side| !side.open.is_empty()) {
                self.round()?;
            }
            if self.moves.len() == found {
                break;
            }
        }
        Ok(())
    }

    /// How much of a resource this change leaves as it was, if enough moves show that.
    fn usual_similarity(&self) -> f32 {
        if self.moves.len() < MIN_MOVES_TO_LEARN_FROM {
            return 1.0;
        }
        let mut similarities: Vec<_> = self.moves.values().map(|moved| moved.similarity).collect();
        *similarities
            .select_nth_unstable_by(self.moves.len() / 4, f32::total_cmp)
            .1
    }

    fn round(&mut self) -> Result<()> {
        let [missing, new, settled] = self.features()?;
        let usual = self.usual_similarity();
        let verdicts = matching::match_calibrated(&missing, &new, &settled, usual);
        let [old, new] = &self.sides;
        for (&from, verdict) in old.open.iter().zip(verdicts) {
            let (found, is_clear) = match verdict {
                Verdict::Clear(found) => (found, true),
                Verdict::Unclear(found) => (found[0], false),
                Verdict::None => continue,
            };
            let (to, similarity) = (new.open[found.index], found.similarity);
            let labels = |id, side: &Side<'_>| Labels::of(id, side.graph, self.terms);
            let is_suspect = similarity < INTACT_SIMILARITY && usual >= INTACT_SIMILARITY;
            if !is_clear || is_suspect && labels(from, old)?.contradict(&labels(to, new)?) {
                self.doubts.insert(from, to);
                continue;
            }
            self.standings[from as usize] = Standing::MovedAway;
            self.standings[to as usize] = Standing::MovedHere;
            self.moves.insert(
                to,
                Move {
                    from,
                    to,
                    similarity,
                },
            );
        }
        for side in &mut self.sides {
            side.open
                .retain(|&id| self.standings[id as usize].is_open());
        }
        Ok(())
    }

    /// Those of the missing resources, of the new ones, and of a sample of the settled ones.
    fn features(&self) -> Result<[Vec<Features>; 3]> {
        let [old, new] = &self.sides;
        let is_settled = |id: &Id| {
            matches!(
                self.standings[*id as usize],
                Standing::Kept | Standing::MovedAway
            )
        };
        let mut uses = vec![0_u8; self.terms.len()];
        for triple in old
            .graph
            .triples
            .iter()
            .filter(|triple| is_settled(&triple[0]))
        {
            uses[triple[2] as usize] = uses[triple[2] as usize].saturating_add(1);
        }
        let settled = || old.graph.resources(self.terms).filter(is_settled);
        let sample: Vec<_> = settled()
            .step_by(settled().count() / MAX_SAMPLED_RESOURCES + 1)
            .collect();
        let limit = (FEATURE_BUDGET / (old.open.len() + new.open.len())).max(MIN_FEATURES);
        let mut builder = Builder::default();
        let mut describe = |side: &Side<'_>, resources: &[Id]| -> Result<Vec<Features>> {
            let neighbourhood = Neighbourhood {
                graph: side.graph,
                terms: self.terms,
                parts: &side.parts,
                standings: &self.standings,
                moves: &self.moves,
                uses: &uses,
                incoming: &side.incoming,
                class_property: self.class_property,
            };
            resources
                .iter()
                .map(|&id| neighbourhood.features(id, &mut builder, limit))
                .collect()
        };
        Ok([
            describe(old, &old.open)?,
            describe(new, &new.open)?,
            describe(old, &sample)?,
        ])
    }
}
