//! Makes a crawl's topic from the user's ontology: a branch of it, joined with what was learned.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::merge::{exclusions, key, merge};
use super::names::local_name;
use super::vocabulary::owl;
use super::{branch, senses};
use crate::ontology::{
    Axiom, Compiled, Concept, ConceptKind, Credit, Label, LabelKind, Ontology, Value, Weights,
};
use crate::text::Language;

/// The user's ontology counts as much as this many examples.
const WORTH_IN_EXAMPLES: f32 = 3.0;

/// All that a topic is made from.
#[derive(Default, Serialize, Deserialize)]
pub struct Recipe {
    /// An ontology in any form.
    pub file: PathBuf,
    /// The concepts at the top of the topic; none for the whole ontology.
    pub branches: Vec<String>,
    /// What the examples and terms gave.
    pub learned: Ontology,
    /// Names that are to be left out of that.
    pub dropped: Vec<String>,
    /// How many relevant examples there were.
    pub examples: usize,
}

impl Recipe {
    /// The topic, with only what scoring uses, and a warning if the ontology deserves one. This
    /// holds the whole ontology in memory; [`super::child`] keeps that out of a crawl.
    pub fn topic(self) -> Result<(Ontology, Option<String>)> {
        let mut ontology = super::read(&self.file)?;
        let learned = without(self.learned, &self.dropped);
        let warning = super::warning(&ontology);
        let members = branch::members(&ontology, &self.branches)?;
        for (concept, is_member) in ontology.concepts.iter_mut().zip(members) {
            if !concept.kind.is_subject() || is_deprecated(concept) {
                concept.labels.clear();
            } else if concept.labels.is_empty() && concept.kind != ConceptKind::Concept {
                concept
                    .labels
                    .extend(concept.iri.as_deref().map(label_from_iri));
            }
            concept.background |= !is_member || concept.labels.is_empty();
        }
        ontology.for_each_attribute_list(Vec::clear);
        (ontology.nodes, ontology.prefixes, ontology.iri) = Default::default();
        ensure!(
            ontology
                .concepts
                .iter()
                .chain(&learned.concepts)
                .any(Concept::is_in_topic),
            "the topic is empty: no concept of {} has both a label and a weight",
            if self.branches.is_empty() {
                "the ontology"
            } else {
                "the branch"
            }
        );
        senses::separate(&mut ontology);
        let joined = join(ontology, learned, self.examples)?;
        Ok((needed(joined), warning))
    }
}

/// What was learned, less the labels that have one of these names and the concepts that go by one.
fn without(mut learned: Ontology, names: &[String]) -> Ontology {
    if names.is_empty() {
        return learned;
    }
    let language = Language::from_tag(&learned.language).unwrap_or_default();
    let stems = |text: &str| key(&Label::new(text, "", LabelKind::Hidden), language).1;
    let names: HashSet<_> = names.iter().map(|name| stems(name)).collect();
    let is_wanted = |label: &Label| !names.contains(&stems(&label.text));
    let mut is_kept = Vec::new();
    for concept in &mut learned.concepts {
        is_kept.push(concept.labels.first().is_none_or(is_wanted));
        concept.labels.retain(is_wanted);
    }
    let mut learned = branch::retain(learned, &is_kept);
    if !learned.concepts.iter().any(Concept::is_in_topic) {
        learned.threshold = None;
    }
    learned
}

fn is_deprecated(concept: &Concept) -> bool {
    let mut marks = concept
        .attributes
        .iter()
        .filter(|attribute| attribute.name == owl::DEPRECATED);
    marks.any(
        |mark| matches!(&mark.value, Value::Text { text, .. } if text == "true" || text == "1"),
    )
}

/// Many OWL classes have no name but the end of their IRI, such as `SeaBird` or `sea_bird`.
fn label_from_iri(iri: &str) -> Label {
    let name = percent_encoding::percent_decode_str(local_name(iri)).decode_utf8_lossy();
    let mut text = String::new();
    for letter in name.replace('_', " ").chars() {
        text.extend((letter.is_uppercase() && text.ends_with(char::is_lowercase)).then_some(' '));
        text.push(letter);
    }
    Label::new(&text, "", LabelKind::Preferred)
}

/// The length of the vector of weights.
fn length(ontology: &Ontology) -> f32 {
    let weighted = ontology
        .concepts
        .iter()
        .filter(|concept| !concept.background);
    weighted
        .map(|concept| concept.weight.powi(2))
        .sum::<f32>()
        .sqrt()
}

/// The topic's vector is the sum of the two. A page at the threshold of both is at that of the sum.
fn join(mut ontology: Ontology, learned: Ontology, examples: usize) -> Result<Ontology> {
    let Some(learned_threshold) = learned.threshold else {
        merge(&mut ontology, learned);
        return Ok(ontology);
    };
    let mut product = learned_threshold * length(&learned);
    if ontology.concepts.iter().any(Concept::is_in_topic) {
        let alone = Compiled::new(needed(ontology.clone()).compile())?;
        let wanted = length(&learned) * (WORTH_IN_EXAMPLES / examples.max(1) as f32).sqrt();
        let scale = wanted / length(&ontology);
        ontology
            .concepts
            .iter_mut()
            .for_each(|concept| concept.weight *= scale);
        product += Weights::new(&alone, Credit::DEFAULT).threshold() * wanted;
    }
    merge(&mut ontology, learned);
    ontology.threshold = Some(product / length(&ontology));
    Ok(ontology)
}

/// Drops the background, but for what excludes a concept of the topic or lends it synonyms.
fn needed(mut ontology: Ontology) -> Ontology {
    let mut is_kept: Vec<_> = ontology
        .concepts
        .iter()
        .map(|concept| !concept.background)
        .collect();
    let is_inside = is_kept.clone();
    let is_inside = |id: crate::ontology::ConceptId| is_inside.get(id.index()) == Some(&true);
    ontology.axioms.retain(|axiom| match *axiom {
        Axiom::Excludes { concept, .. } => concept.is_none_or(is_inside),
        Axiom::Equivalent(first, second) | Axiom::Disjoint(first, second) => {
            is_inside(first) || is_inside(second)
        }
        _ => true,
    });
    for axiom in &ontology.axioms {
        if let Axiom::Equivalent(first, second) | Axiom::Disjoint(first, second) = *axiom {
            for id in [first, second] {
                is_kept
                    .get_mut(id.index())
                    .into_iter()
                    .for_each(|kept| *kept = true);
            }
        }
    }
    // A preferred label that is the same in the same language marks a synonym; any other is too
    // often a homonym.
    let spelt = |label: &Label| (label.text.to_lowercase(), label.language.clone());
    let topic = ontology
        .concepts
        .iter()
        .filter(|concept| concept.is_in_topic());
    let words: HashSet<_> = topic
        .flat_map(|concept| &concept.labels)
        .map(spelt)
        .collect();
    for ((concept, excludes), kept) in ontology
        .concepts
        .iter()
        .zip(exclusions(&ontology))
        .zip(&mut is_kept)
    {
        let mut names = concept
            .labels
            .iter()
            .filter(|label| label.kind == LabelKind::Preferred);
        *kept = *kept || excludes || names.any(|label| words.contains(&spelt(label)));
    }
    branch::retain(ontology, &is_kept)
}
