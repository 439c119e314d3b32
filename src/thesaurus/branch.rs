//! Finds the concepts of a branch, and cuts an ontology down to some of its concepts.

use foldhash::HashMap;

use super::names::{NameError, Names};
use super::vocabulary::skos;
use crate::ontology::{Attribute, Axiom, ConceptId, Ontology, Value};

/// The named concepts and all below them, with the members of a collection or a scheme. With no
/// names, the whole ontology.
pub fn cut_to_branches(ontology: Ontology, names: &[String]) -> Result<Ontology, NameError> {
    if names.is_empty() {
        return Ok(ontology);
    }
    let members = members(&ontology, names)?;
    Ok(retain(ontology, &members))
}

/// For each concept, whether it is in one of the branches.
pub fn members(ontology: &Ontology, names: &[String]) -> Result<Vec<bool>, NameError> {
    if names.is_empty() {
        return Ok(vec![true; ontology.concepts.len()]);
    }
    let index = Names::new(ontology);
    let tops: Result<_, _> = names
        .iter()
        .map(|name| index.find(ontology, name))
        .collect();
    Ok(reach(&contents(ontology), tops?))
}

/// For each concept, those directly below it or listed in it.
pub(super) fn contents(ontology: &Ontology) -> Vec<Vec<ConceptId>> {
    let mut contents = ontology.narrower();
    for (id, concept) in ontology.entries() {
        for Attribute { name, value } in &concept.attributes {
            let (whole, part) = match (name.as_str(), value) {
                (skos::MEMBER | skos::HAS_TOP_CONCEPT, &Value::Concept(part)) => (id, part),
                (skos::IN_SCHEME | skos::TOP_CONCEPT_OF, &Value::Concept(whole)) => (whole, id),
                _ => continue,
            };
            if whole.max(part).index() < contents.len() {
                contents[whole.index()].push(part);
            }
        }
    }
    contents
}

/// For each concept, whether it is among `waiting` or can be reached from there.
pub(super) fn reach(next: &[Vec<ConceptId>], mut waiting: Vec<ConceptId>) -> Vec<bool> {
    let mut is_reached = vec![false; next.len()];
    while let Some(id) = waiting.pop() {
        if let Some(reached @ false) = is_reached.get_mut(id.index()) {
            *reached = true;
            waiting.extend(&next[id.index()]);
        }
    }
    is_reached
}

/// The ontology without the other concepts, and without all that refers to them.
pub fn retain(mut ontology: Ontology, is_kept: &[bool]) -> Ontology {
    let mut numbers = (0..).map(ConceptId);
    let new_ids: Vec<_> = is_kept
        .iter()
        .map(|&kept| kept.then(|| numbers.next()).flatten())
        .collect();
    let mut is_kept = is_kept.iter();
    ontology.concepts.retain(|_| is_kept.next() == Some(&true));
    renumber(&mut ontology, &new_ids);
    ontology
}

/// Changes every reference to a concept, or drops it. Nodes that nothing leads to go too.
pub(super) fn renumber(ontology: &mut Ontology, new_ids: &[Option<ConceptId>]) {
    let update = |id: &mut ConceptId| {
        let new = new_ids.get(id.index()).copied().flatten();
        new.map(|new| *id = new).is_some()
    };
    ontology
        .relations
        .retain_mut(|relation| update(&mut relation.from) && update(&mut relation.to));
    ontology.axioms.retain_mut(|axiom| match axiom {
        Axiom::Equivalent(first, second) | Axiom::Disjoint(first, second) => {
            update(first) && update(second)
        }
        Axiom::Excludes { concept, by } => concept.as_mut().is_none_or(update) && update(by),
        Axiom::Domain(_, class) | Axiom::Range(_, class) => update(class),
        _ => true,
    });
    let (mut old_nodes, mut numbers, mut used) = (
        std::mem::take(&mut ontology.nodes),
        HashMap::default(),
        Vec::new(),
    );
    let mut mend = |attributes: &mut Vec<Attribute>, used: &mut Vec<u32>| {
        attributes.retain_mut(|attribute| match &mut attribute.value {
            Value::Concept(id) => update(id),
            Value::Node(node) => {
                *node = *numbers.entry(*node).or_insert_with(|| {
                    used.push(*node);
                    used.len() as u32 - 1
                });
                true
            }
            _ => true,
        });
    };
    ontology
        .concepts
        .iter_mut()
        .for_each(|concept| concept.broader.retain_mut(update));
    ontology.for_each_attribute_list(|attributes| mend(attributes, &mut used));
    while let Some(&old) = used.get(ontology.nodes.len()) {
        let mut node = old_nodes
            .get_mut(old as usize)
            .map(std::mem::take)
            .unwrap_or_default();
        mend(&mut node, &mut used);
        ontology.nodes.push(node);
    }
}
