//! The hierarchy as nested lists. A large one is sent only as far as it is open.

use maud::{Markup, html};

use crate::ontology::{ConceptId, Ontology};
use crate::pile::phrases::{count, grouped};
use crate::steward::editor::Draft;
use crate::thesaurus::{self, fold_name};

/// A hierarchy of up to so many concepts is shown open.
const SMALL_CONCEPTS: usize = 80;
/// The most concepts in one list; the rest are reached by name.
const MAX_SIBLINGS: usize = 1000;
const MAX_FOUND: usize = 100;
/// Open levels, which bounds the recursion.
const MAX_DEPTH: usize = 40;

/// A draft, with what is needed to show it.
pub struct Tree<'a> {
    pub draft: &'a Draft,
    pub ontology: &'a Ontology,
    keys: Vec<u64>,
    narrower: Vec<Vec<ConceptId>>,
    is_in_branch: Vec<bool>,
}

/// What one drawing of the tree shows open.
struct Opening {
    chosen: Option<ConceptId>,
    /// Each is opened only once, however many broader concepts it has.
    closed_yet: foldhash::HashSet<ConceptId>,
}

impl<'a> Tree<'a> {
    pub fn new(draft: &'a Draft) -> Self {
        let ontology = &draft.ontology;
        let members = thesaurus::members(ontology, &draft.vocabulary.branches);
        Self {
            draft,
            ontology,
            keys: draft.keys(),
            narrower: ontology.narrower(),
            is_in_branch: members.unwrap_or_else(|_| vec![true; ontology.concepts.len()]),
        }
    }

    pub fn key(&self, id: ConceptId) -> u64 {
        self.keys[id.index()]
    }

    pub fn name(&self, id: ConceptId) -> &'a str {
        match self.ontology.name(id) {
            "" => "(no name)",
            name => name,
        }
    }

    pub fn is_in_branch(&self, id: ConceptId) -> bool {
        self.is_in_branch[id.index()]
    }

    pub fn is_in_topic(&self, id: ConceptId) -> bool {
        self.is_in_branch(id) && self.ontology.concepts[id.index()].is_in_topic()
    }

    pub fn subjects(&self) -> impl Iterator<Item = ConceptId> {
        let entries = self.ontology.entries();
        entries.filter_map(|(id, concept)| concept.kind.is_subject().then_some(id))
    }

    /// Those directly below a concept, in order.
    pub fn children(&self, id: ConceptId) -> Vec<ConceptId> {
        let below = self.narrower[id.index()].iter().copied();
        self.sorted(below.filter(|&id| self.is_subject(id)))
    }

    /// A link to a concept, which can be dragged onto another. `above` is what it is shown under.
    pub fn node(&self, id: ConceptId, above: Option<ConceptId>) -> Markup {
        let label = self.ontology.concepts[id.index()].label(&self.ontology.language);
        html! {
            a.concept.aside[!self.is_in_topic(id)] href={ "/ontology?concept=" (self.key(id)) }
                data-concept=(self.key(id)) data-above=[above.map(|above| self.key(above))]
                lang=[label.map(|label| &label.language)] dir="auto" { (self.name(id)) }
        }
    }

    /// The top concepts, and the way down to the chosen one.
    pub fn whole(&self, chosen: Option<ConceptId>) -> Markup {
        let mut open: Vec<_> = self.subjects().take(SMALL_CONCEPTS + 1).collect();
        if open.len() > SMALL_CONCEPTS {
            open = chosen
                .map(|id| self.ontology.lineage(id))
                .unwrap_or_default();
        }
        let closed_yet = open.into_iter().collect();
        html! {
            div.tree #tree {
                a.root href="/ontology" data-concept="" aria-current=[chosen.is_none().then_some("page")] { "All concepts" }
                (self.list(self.tops(), None, 0, &mut Opening { chosen, closed_yet }))
            }
            p.soft.hint { "Drag a concept onto another to move it there. Grey ones are outside the topic." }
        }
    }

    pub fn below(&self, id: ConceptId) -> Markup {
        let mut opening = Opening {
            chosen: None,
            closed_yet: Default::default(),
        };
        self.list(self.children(id), Some(id), 0, &mut opening)
    }

    /// The concepts with a label that holds the text, those that start with it first.
    pub fn matching(&self, typed: &str) -> Vec<ConceptId> {
        let typed = fold_name(typed);
        let rank = |id: ConceptId| {
            let labels = self.ontology.concepts[id.index()].labels.iter();
            let place = labels.filter_map(|label| fold_name(&label.text).find(&typed));
            Some((place.min()? > 0, self.name(id).len(), id))
        };
        let mut ranked: Vec<_> = self.subjects().filter_map(rank).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., id)| id).collect()
    }

    pub fn found(&self, typed: &str) -> Markup {
        let found = self.matching(typed);
        html! {
            div.tree {
                a.root href="/ontology" { "← All concepts" }
                p.soft { (count(found.len() as u64, "concept")) " found" }
                ul { @for &id in found.iter().take(MAX_FOUND) { li { (self.node(id, None)) } } }
            }
        }
    }

    fn is_subject(&self, id: ConceptId) -> bool {
        let concept = self.ontology.concepts.get(id.index());
        concept.is_some_and(|concept| concept.kind.is_subject())
    }

    /// Those with nothing above them, and one of each cycle that they do not lead to.
    fn tops(&self) -> Vec<ConceptId> {
        let has_parent = |id: &ConceptId| {
            let broader = &self.ontology.concepts[id.index()].broader;
            broader.iter().any(|&above| self.is_subject(above))
        };
        let (lower, upper): (Vec<_>, Vec<_>) = self.subjects().partition(has_parent);
        let (mut is_reached, mut tops) = (vec![false; self.keys.len()], Vec::new());
        for start in upper.into_iter().chain(lower) {
            tops.extend((!is_reached[start.index()]).then_some(start));
            let mut waiting = vec![start];
            while let Some(id) = waiting.pop() {
                if self.is_subject(id) && !std::mem::replace(&mut is_reached[id.index()], true) {
                    waiting.extend(&self.narrower[id.index()]);
                }
            }
        }
        self.sorted(tops.into_iter())
    }

    fn sorted(&self, ids: impl Iterator<Item = ConceptId>) -> Vec<ConceptId> {
        let mut ids: Vec<_> = ids.collect();
        ids.sort_by_cached_key(|&id| (!self.is_in_topic(id), self.name(id).to_lowercase()));
        ids
    }

    fn list(
        &self,
        ids: Vec<ConceptId>,
        above: Option<ConceptId>,
        depth: usize,
        opening: &mut Opening,
    ) -> Markup {
        html! {
            ul {
                @for &id in ids.iter().take(MAX_SIBLINGS) {
                    @let below = self.narrower[id.index()].len();
                    @let is_open = below > 0 && depth < MAX_DEPTH && opening.closed_yet.remove(&id);
                    li.chosen[opening.chosen == Some(id)] {
                        @if below > 0 {
                            button.twisty type="button" aria-expanded=(is_open) aria-label={ "Under " (self.name(id)) } {}
                        }
                        (self.node(id, above))
                        @if below > 0 { span.count { (below) } }
                        @if is_open { (self.list(self.children(id), Some(id), depth + 1, opening)) }
                    }
                }
                @if let Some(more @ 1..) = ids.len().checked_sub(MAX_SIBLINGS) {
                    li.soft { "and " (grouped(more as u64)) " more; find them by name" }
                }
            }
        }
    }
}
