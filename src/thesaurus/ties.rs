//! The hierarchy, relations and axioms between two concepts, as one kind of thing to add or remove.

use anyhow::{Result, ensure};

use super::branch::reach;
use super::edit::{leave_the_top, typed};
use super::names::fold;
use super::vocabulary::{is_related, related};
use crate::ontology::{Axiom, ConceptId, Ontology, Relation, RelationTypeId};

/// A kind of link.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bond {
    /// The first lies under the second.
    Broader,
    /// `skos:related`.
    Related,
    /// The two mean the same.
    Same,
    /// Nothing is both.
    Disjoint,
    /// The first does not count on pages that dwell on the second.
    Unless,
    /// A relation of the user's own, such as "eats".
    Named(String),
}

/// A link from one concept to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Tie {
    /// The subject.
    pub from: ConceptId,
    /// The kind.
    pub bond: Bond,
    /// The object.
    pub to: ConceptId,
}

impl Bond {
    /// The kinds that every ontology has.
    pub const BUILT_IN: [Self; 5] = [
        Self::Related,
        Self::Broader,
        Self::Same,
        Self::Disjoint,
        Self::Unless,
    ];

    /// The words between the two concepts.
    pub fn words(&self) -> &str {
        match self {
            Self::Broader => "is under",
            Self::Related => "is related to",
            Self::Same => "is the same as",
            Self::Disjoint => "is never",
            Self::Unless => "does not count beside",
            Self::Named(name) => name,
        }
    }

    /// The kind that has these words.
    pub fn typed(words: &str) -> Result<Self> {
        let words = typed(words)?;
        let mut built_in = Self::BUILT_IN.into_iter();
        Ok(match built_in.find(|bond| bond.words() == fold(&words)) {
            Some(bond) => bond,
            None if fold(&words) == "related" => Self::Related,
            None => Self::Named(words),
        })
    }

    fn is_symmetric(&self) -> bool {
        matches!(self, Self::Related | Self::Same | Self::Disjoint)
    }
}

impl Tie {
    pub(super) fn new(from: ConceptId, bond: Bond, to: ConceptId) -> Self {
        Self { from, bond, to }
    }

    /// A concept's links, but for those from below it, in an order that does not depend on the file's.
    pub fn all_of(ontology: &Ontology, id: ConceptId) -> Vec<Self> {
        let above = ontology.concepts[id.index()].broader.iter();
        let relations = ontology.relations.iter();
        let relations = relations.filter(|relation| relation.from == id || relation.to == id);
        let mut ties: Vec<_> = above
            .map(|&to| Self::new(id, Bond::Broader, to))
            .chain(relations.map(|relation| Self::of_relation(ontology, relation)))
            .chain(ontology.axioms.iter().filter_map(Self::of_axiom))
            .filter(|tie| tie.from == id || tie.to == id)
            .filter(|tie| tie.from.max(tie.to).index() < ontology.concepts.len())
            .map(|tie| match tie.bond.is_symmetric() && tie.to == id {
                true => Self::new(id, tie.bond, tie.from),
                false => tie,
            })
            .collect();
        let place = |id| (ontology.name(id), id);
        ties.sort_by_key(|tie| {
            (
                tie.from != id,
                tie.bond.clone(),
                place(tie.from),
                place(tie.to),
            )
        });
        ties.dedup();
        ties
    }

    /// Such as `“jaguar” hunts “capybara”`.
    pub fn sentence(&self, ontology: &Ontology) -> String {
        let (from, to) = (ontology.name(self.from), ontology.name(self.to));
        format!("“{from}” {} “{to}”", self.bond.words())
    }

    pub(super) fn make(&self, ontology: &mut Ontology) -> Result<()> {
        let (from, to) = (self.from, self.to);
        ensure!(from != to, "a concept cannot be linked to itself");
        let is_new = !Self::all_of(ontology, from).contains(self);
        ensure!(
            is_new,
            "the link {} is there already",
            self.sentence(ontology)
        );
        let relation = |kind| Relation {
            from,
            kind,
            to,
            attributes: Vec::new(),
        };
        match &self.bond {
            Bond::Broader => {
                let (lower, upper) = (ontology.name(to), ontology.name(from));
                ensure!(
                    !reach(&ontology.narrower(), vec![from])[to.index()],
                    "“{lower}” lies under “{upper}”, so that would make a cycle"
                );
                ontology.concepts[from.index()].broader.push(to);
                leave_the_top(ontology, from);
            }
            Bond::Related => {
                let kind = related(ontology);
                ontology.relations.push(relation(kind));
            }
            Bond::Named(name) => {
                let mut kinds = ontology.relation_types.iter();
                let known = kinds.position(|kind| fold(&kind.name) == fold(name));
                let kind = known.map(|at| RelationTypeId(at as u32));
                let kind = kind.unwrap_or_else(|| ontology.add_relation_type(name));
                ontology.relations.push(relation(kind));
            }
            Bond::Same => ontology.axioms.push(Axiom::Equivalent(from, to)),
            Bond::Disjoint => ontology.axioms.push(Axiom::Disjoint(from, to)),
            Bond::Unless => ontology.axioms.push(Axiom::Excludes {
                concept: Some(from),
                by: to,
            }),
        }
        Ok(())
    }

    pub(super) fn undo(&self, ontology: &mut Ontology) {
        let mirror = Self::new(self.to, self.bond.clone(), self.from);
        let is_this = |tie: Self| tie == *self || (self.bond.is_symmetric() && tie == mirror);
        if self.bond == Bond::Broader {
            let broader = &mut ontology.concepts[self.from.index()].broader;
            broader.retain(|&above| above != self.to);
        }
        let mut relations = std::mem::take(&mut ontology.relations);
        relations.retain(|relation| !is_this(Self::of_relation(ontology, relation)));
        ontology.relations = relations;
        let axioms = &mut ontology.axioms;
        axioms.retain(|axiom| !Self::of_axiom(axiom).is_some_and(is_this));
    }

    fn of_relation(ontology: &Ontology, relation: &Relation) -> Self {
        let kind = ontology.relation_types.get(relation.kind.0 as usize);
        let bond = match is_related(ontology, relation.kind) {
            true => Bond::Related,
            false => Bond::Named(kind.map(|kind| kind.name.clone()).unwrap_or_default()),
        };
        Self::new(relation.from, bond, relation.to)
    }

    fn of_axiom(axiom: &Axiom) -> Option<Self> {
        match *axiom {
            Axiom::Equivalent(from, to) => Some(Self::new(from, Bond::Same, to)),
            Axiom::Disjoint(from, to) => Some(Self::new(from, Bond::Disjoint, to)),
            Axiom::Excludes { concept, by } => Some(Self::new(concept?, Bond::Unless, by)),
            _ => None,
        }
    }
}
