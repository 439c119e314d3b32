//! Finds the concept that a person means by a label or an IRI.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::ontology::{ConceptId, ConceptKind, Label, LabelKind, Ontology};

const MAX_SUGGESTIONS: usize = 5;
/// Names less alike than this, by edit distance, are not suggested.
const LEAST_LIKENESS: f64 = 0.6;
/// Longer names are compared by their start, since edit distance takes quadratic time.
const COMPARED_LETTERS: usize = 60;

/// Why a name stands for no single concept.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// No concept has it; some have names like it.
    #[error("no concept is called {name:?}{}", did_you_mean(.similar))]
    Unknown {
        /// As given.
        name: String,
        /// The closest names first.
        similar: Vec<String>,
    },
    /// Several concepts have it.
    #[error("{name:?} could be any of these; name one by its IRI or another label:\n  {}", .meanings.join("\n  "))]
    Ambiguous {
        /// As given.
        name: String,
        /// A line about each of the first few.
        meanings: Vec<String>,
    },
}

/// The end of a sentence that offers these names, if there are any.
pub(super) fn did_you_mean(similar: &[String]) -> String {
    let quoted: Vec<_> = similar.iter().map(|name| format!("{name:?}")).collect();
    if quoted.is_empty() {
        return String::new();
    }
    format!("; did you mean {}?", quoted.join(" or "))
}

/// The names most like `name`, best first.
pub(super) fn similar<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let start = |name| -> String { fold(name).chars().take(COMPARED_LETTERS).collect() };
    let name = start(name);
    let rank = |other: &'a str| {
        let folded = start(other);
        let likeness = strsim::normalized_damerau_levenshtein(&name, &folded);
        let is_like = likeness >= LEAST_LIKENESS || folded.contains(&name);
        is_like.then_some((((1.0 - likeness) * 1000.0) as u32, other))
    };
    let ranked: std::collections::BTreeSet<_> = names.filter_map(rank).collect();
    let best = ranked.into_iter().take(MAX_SUGGESTIONS);
    best.map(|(_, name)| name.to_owned()).collect()
}

/// A name without the differences of case, width and spacing that a typist does not mean.
pub fn fold(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").nfkc().collect::<String>().to_lowercase()
}

/// The last part of an IRI.
pub(super) fn local_name(iri: &str) -> &str {
    let mut parts = iri.rsplit(['#', '/', ':']);
    parts.find(|part| !part.is_empty()).unwrap_or(iri)
}

/// How well a name fits a concept, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    MainLabel,
    Label(LabelKind),
    LocalName,
}

/// An index of an ontology's labels and IRIs.
#[derive(Default)]
pub struct Names {
    /// The concepts that fit each name best.
    labels: HashMap<String, (Fit, Vec<ConceptId>)>,
    iris: HashMap<String, ConceptId>,
}

impl Names {
    /// Indexes every concept.
    pub fn new(ontology: &Ontology) -> Self {
        let mut names = Self::default();
        for (id, _) in ontology.entries() {
            names.add(ontology, id);
        }
        names
    }

    /// Indexes a concept that has been added since.
    pub fn add(&mut self, ontology: &Ontology, id: ConceptId) {
        let concept = &ontology.concepts[id.index()];
        let fit = |label: &Label| match label.kind {
            LabelKind::Preferred if label.language == ontology.language => Fit::MainLabel,
            kind => Fit::Label(kind),
        };
        let labels = concept.labels.iter();
        let local = concept.iri.as_deref().map(local_name);
        for (name, fit) in labels
            .map(|label| (label.text.as_str(), fit(label)))
            .chain(local.map(|name| (name, Fit::LocalName)))
        {
            let (best, ids) = self.labels.entry(fold(name)).or_insert((fit, Vec::new()));
            if fit < *best {
                (*best, *ids) = (fit, Vec::new());
            }
            if fit == *best && ids.last() != Some(&id) {
                ids.push(id);
            }
        }
        if let Some(iri) = &concept.iri {
            self.iris.entry(iri.clone()).or_insert(id);
        }
    }

    /// The concept that has exactly this IRI.
    pub fn with_iri(&self, iri: &str) -> Option<ConceptId> {
        self.iris.get(iri).copied()
    }

    /// The concepts that the name fits best: as an IRI, a label, or the end of an IRI.
    pub fn meanings(&self, name: &str) -> &[ConceptId] {
        let labelled = || self.labels.get(&fold(name)).map(|(_, ids)| ids.as_slice());
        let identified = self.iris.get(name).map(std::slice::from_ref);
        identified.or_else(labelled).unwrap_or_default()
    }

    /// The one concept that the name stands for.
    pub fn find(&self, ontology: &Ontology, name: &str) -> Result<ConceptId, NameError> {
        let describe = |&id: &ConceptId| {
            let concept = &ontology.concepts[id.index()];
            let iri = concept.iri.as_ref().map(|iri| format!(": {iri}"));
            let place = match concept.broader.first() {
                _ if concept.kind == ConceptKind::Collection => "a collection".to_owned(),
                _ if concept.kind == ConceptKind::Scheme => "a scheme".to_owned(),
                Some(&above) => format!("under {}", ontology.name(above)),
                None => "at the top".to_owned(),
            };
            format!("{}, {place}{}", ontology.name(id), iri.unwrap_or_default())
        };
        match self.meanings(name) {
            [id] => Ok(*id),
            [] => {
                let labels = ontology.concepts.iter().flat_map(|concept| &concept.labels);
                let iris = self.iris.keys().map(|iri| local_name(iri));
                let names = labels.map(|label| label.text.as_str()).chain(iris);
                Err(NameError::Unknown {
                    name: name.to_owned(),
                    similar: similar(name, names),
                })
            }
            several => Err(NameError::Ambiguous {
                name: name.to_owned(),
                meanings: several
                    .iter()
                    .take(4 * MAX_SUGGESTIONS)
                    .map(describe)
                    .collect(),
            }),
        }
    }
}

/// The language that names most concepts, or English if that names nearly as many.
pub(super) fn main_language(ontology: &Ontology) -> String {
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    for label in ontology.concepts.iter().flat_map(|concept| &concept.labels) {
        if label.kind == LabelKind::Preferred {
            *counts.entry(&label.language).or_default() +=
                if label.language == "en" { 11 } else { 10 };
        }
    }
    let most = counts.into_iter().max_by_key(|&(_, count)| count);
    most.unwrap_or_default().0.to_owned()
}
