//! The concepts while they are being arranged: how to find them in text, and what they mean.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::candidates::Evidence;
use super::corpus::{Corpus, Span};
use super::form::{Form, Key};
use super::grammar::{Class, MAX_TERM_TOKENS};
use crate::lexicon::Vector;
use crate::ontology::{Concept, ConceptId, Label, LabelKind, Ontology, TopicGist};
use crate::text::Language;

/// A concept collects no more labels than this.
const MAX_LABELS: usize = 8;

/// A subject, the name of a relation, and an object.
pub(super) type Link = (ConceptId, String, ConceptId);

/// Only concepts in favour of the topic take part. One that is merged away has no labels.
pub(super) struct Glossary {
    pub ontology: Ontology,
    /// The links that the text states or bears out, the hierarchy's too.
    pub links: BTreeMap<Link, Evidence>,
    /// The language of labels that have none.
    language: Language,
    owners: HashMap<u64, ConceptId>,
}

impl Glossary {
    pub fn new(ontology: Ontology) -> Self {
        let mut glossary = Self {
            language: Language::from_tag(&ontology.language).unwrap_or_default(),
            ontology,
            links: BTreeMap::new(),
            owners: HashMap::default(),
        };
        for id in glossary.ids().into_iter().rev() {
            let (name, language) = glossary.name(id);
            glossary
                .owners
                .insert(Key::of_label(name, language).hash, id);
        }
        glossary
    }

    /// The concepts that take part, heaviest first.
    pub fn ids(&self) -> Vec<ConceptId> {
        let entries = self.ontology.entries();
        let active = entries.filter(|(_, each)| each.is_in_topic() && !each.labels.is_empty());
        let mut ids: Vec<_> = active.map(|(id, _)| id).collect();
        ids.sort_by(|&a, &b| self.concept(b).weight.total_cmp(&self.concept(a).weight));
        ids
    }

    pub fn concept(&self, id: ConceptId) -> &Concept {
        &self.ontology.concepts[id.index()]
    }

    pub fn name(&self, id: ConceptId) -> (&str, Language) {
        let label = &self.concept(id).labels[0];
        (
            &label.text,
            Language::from_tag(&label.language).unwrap_or(self.language),
        )
    }

    pub fn forms(&self, id: ConceptId) -> Vec<Form> {
        let (name, language) = self.name(id);
        Form::of_label(name, language)
    }

    /// The direction of its name in the lexicon's space; zero if that is unknown.
    pub fn meaning(&self, id: ConceptId) -> Vector {
        let (name, language) = self.name(id);
        meaning(name, language)
    }

    pub fn owner(&self, key: u64) -> Option<ConceptId> {
        self.owners.get(&key).copied()
    }

    /// The concept of the longest phrase that `span` ends with, and that phrase.
    pub fn ending(&self, corpus: &Corpus, span: Span) -> Option<(ConceptId, Span)> {
        let mut endings = span.clone().map(|start| start..span.end);
        endings.find_map(|ending| Some((self.owner(corpus.key(ending.clone()))?, ending)))
    }

    /// The concepts in a stretch, each the longest that starts where it does.
    pub fn mentions(&self, corpus: &Corpus, mut within: Span) -> Vec<(ConceptId, Span)> {
        let mut mentions = Vec::new();
        while let Some(start) = within.find(|&at| corpus.class(at) > Class::Opener) {
            let (mut key, mut longest) = (Key::EMPTY, None);
            for at in (start..within.end).take(MAX_TERM_TOKENS) {
                key = key.then(corpus.form(at).key);
                let owner = self.owner(key.hash).filter(|_| corpus.class(at).is_head());
                longest = owner.map(|id| (id, start..at + 1)).or(longest);
            }
            within.start = longest.as_ref().map_or(start + 1, |(_, span)| span.end);
            mentions.extend(longest);
        }
        mentions
    }

    /// Makes two phrases names of one concept, if either is a concept's. `name` becomes the
    /// preferred one in its language.
    pub fn unite(&mut self, name: (&str, Language), other: (&str, Language)) {
        let keys = [name, other].map(|(text, language)| Key::of_label(text, language).hash);
        let label = |(text, language): (&str, Language)| {
            Label::new(text, language.tag(), LabelKind::Alternative)
        };
        let owners = keys.map(|key| self.owner(key));
        let labels = owners
            .iter()
            .map(|id| id.map_or(1, |id| self.concept(id).labels.len()));
        if owners[0] == owners[1] || labels.sum::<usize>() > MAX_LABELS {
            return;
        }
        // What the user typed has no language, and stays as it is.
        let is_given = |id| self.concept(id).labels[0].language.is_empty();
        let id = match owners {
            [Some(first), Some(second)] => match (is_given(first), is_given(second)) {
                (true, true) => return,
                (false, true) => self.merge(second, first),
                _ => self.merge(first, second),
            },
            [Some(id), None] => {
                self.ontology.concepts[id.index()].labels.push(label(other));
                id
            }
            [None, Some(id)] => {
                let place = usize::from(is_given(id));
                self.ontology.concepts[id.index()]
                    .labels
                    .insert(place, label(name));
                id
            }
            [None, None] => return,
        };
        self.owners.extend(keys.map(|key| (key, id)));
        let mut languages = Vec::new();
        for label in &mut self.ontology.concepts[id.index()].labels {
            let is_first = !languages
                .iter()
                .any(|earlier: &String| earlier.is_empty() || *earlier == label.language);
            label.kind = if is_first {
                LabelKind::Preferred
            } else {
                LabelKind::Alternative
            };
            languages.push(label.language.clone());
        }
    }

    /// Moves the labels and the weight of one concept to another.
    pub fn merge(&mut self, into: ConceptId, from: ConceptId) -> ConceptId {
        let from = std::mem::take(&mut self.ontology.concepts[from.index()]);
        for label in &from.labels {
            let language = Language::from_tag(&label.language).unwrap_or(self.language);
            self.owners
                .insert(Key::of_label(&label.text, language).hash, into);
        }
        let concept = &mut self.ontology.concepts[into.index()];
        // A weight grows with the square root of the mentions, which now add up.
        if !concept.labels[0].language.is_empty() {
            concept.weight = libm::hypotf(concept.weight, from.weight);
        }
        concept.labels.extend(from.labels);
        into
    }

    /// Notes that the text at `span` speaks for a link.
    pub fn witness(&mut self, corpus: &Corpus, link: Link, span: Span) {
        if link.0 != link.2 {
            let document = corpus.sentence_at(span.start).document;
            self.links.entry(link).or_default().add(span, document);
        }
    }

    /// Whether one of the two lies above the other.
    pub fn are_in_line(&self, first: ConceptId, second: ConceptId) -> bool {
        self.ontology.lineage(first).contains(&second)
            || self.ontology.lineage(second).contains(&first)
    }
}

pub(super) fn meaning(name: &str, language: Language) -> Vector {
    TopicGist::of_names([(name, 1.0)].into_iter(), language).direction
}
