//! Small changes to an ontology, as a person makes them. Each leaves all else as it was.

use anyhow::{Context, Result, bail, ensure};

use super::branch::{reach, retain};
use super::names::{Names, fold};
use super::outline::is_language;
use super::ties::{Bond, Tie};
use super::vocabulary::skos;
use crate::ontology::{
    Attribute, Axiom, Concept, ConceptId, ConceptKind, Label, LabelKind, Ontology, Value,
};

const MAX_LABEL_LETTERS: usize = 300;
const MAX_DEFINITION_LETTERS: usize = 10_000;
const MAX_WEIGHT: f32 = 1e6;

/// What a concept means for the topic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// It counts, with this weight.
    Topic(f32),
    /// It has no weight of its own.
    Background,
    /// A page that dwells on it is off topic.
    Against,
}

/// A change to one concept.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Gives it another name, and keeps the old one as a synonym if `true`.
    Rename(String, bool),
    /// Takes it from under one concept, and puts it under another or at the top.
    Move {
        /// `None`: from under its first.
        from: Option<ConceptId>,
        /// `None`: to the top.
        to: Option<ConceptId>,
    },
    /// Adds a synonym in a language, or in that of its name.
    AddLabel(String, Option<String>),
    /// Removes the label at a position.
    RemoveLabel(usize),
    /// Links it to another.
    Tie(Bond, ConceptId),
    /// Removes the link at a position among its [`Tie::all_of`].
    Untie(usize),
    /// Says what it means for the topic.
    Stand(Standing),
    /// Replaces its [`definition`]; an empty one removes it.
    Define(String),
}

impl Standing {
    /// The standing of a concept.
    pub fn of(ontology: &Ontology, id: ConceptId) -> Self {
        match &ontology.concepts[id.index()] {
            concept if !concept.background => Self::Topic(concept.weight),
            _ if ontology.axioms.contains(&against(id)) => Self::Against,
            _ => Self::Background,
        }
    }
}

fn against(by: ConceptId) -> Axiom {
    Axiom::Excludes { concept: None, by }
}

/// A concept's definition, in the main language if it has one in that, and its position.
pub fn definition(ontology: &Ontology, id: ConceptId) -> Option<(usize, &str)> {
    let attributes = ontology.concepts[id.index()].attributes.iter().enumerate();
    let mut texts = attributes.filter_map(|(at, attribute)| match &attribute.value {
        Value::Text { text, language, .. } if attribute.name == skos::DEFINITION => {
            (language.is_empty() || *language == ontology.language).then_some((at, text.as_str()))
        }
        _ => None,
    });
    texts.next()
}

/// A label as it was typed, without stray spaces.
pub fn typed(text: &str) -> Result<String> {
    let words: Vec<_> = text
        .split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let text = words.join(" ");
    ensure!(!text.is_empty(), "a name cannot be empty");
    ensure!(
        text.chars().count() <= MAX_LABEL_LETTERS,
        "a name can have at most {MAX_LABEL_LETTERS} characters"
    );
    Ok(text)
}

fn ensure_is_free(ontology: &Ontology, name: &str, but: Option<ConceptId>) -> Result<()> {
    let wanted = fold(name);
    let is_namesake = |&(id, concept): &(ConceptId, &Concept)| {
        Some(id) != but && concept.kind.is_subject() && fold(ontology.name(id)) == wanted
    };
    ensure!(
        !ontology.entries().any(|entry| is_namesake(&entry)),
        "there is a concept “{name}” already; a qualifier tells two apart, as in “crane (bird)”"
    );
    Ok(())
}

/// Adds a concept that is like its neighbours in kind, scheme and weight.
pub fn add(ontology: &mut Ontology, name: &str, under: Option<ConceptId>) -> Result<ConceptId> {
    let name = typed(name)?;
    ensure_is_free(ontology, &name, None)?;
    let in_topic = ontology.concepts.iter().filter(|it| it.is_in_topic());
    let heaviest = in_topic.map(|concept| concept.weight).reduce(f32::max);
    let mut concept = Concept::new(&name, &ontology.language, heaviest.unwrap_or(1.0));
    let mut standing = Standing::Topic(concept.weight);
    if let Some(under) = under {
        let above = &ontology.concepts[under.index()];
        if above.kind == ConceptKind::Class {
            concept.kind = ConceptKind::Class;
        }
        let is_scheme = |attribute: &&Attribute| {
            [skos::IN_SCHEME, skos::TOP_CONCEPT_OF].contains(&attribute.name.as_str())
        };
        concept.attributes = above.attributes.iter().filter(is_scheme).cloned().collect();
        concept.broader.push(under);
        standing = Standing::of(ontology, under);
    }
    let id = ontology.add(concept);
    if under.is_some() {
        leave_the_top(ontology, id);
    }
    stand(ontology, id, standing)?;
    Ok(id)
}

/// Deletes a concept. Those below it move up, unless `with_branch` deletes those that lie under
/// nothing else. Gives, for each concept that there was, whether it is kept.
pub fn delete(ontology: &mut Ontology, id: ConceptId, with_branch: bool) -> Vec<bool> {
    let mut is_kept = vec![true; ontology.concepts.len()];
    if with_branch {
        let mut narrower = ontology.narrower();
        let is_below = reach(&narrower, vec![id]);
        narrower[id.index()].clear();
        let outside = ontology.entries().map(|(other, _)| other);
        is_kept = reach(
            &narrower,
            outside.filter(|other| !is_below[other.index()]).collect(),
        );
    } else {
        let above = ontology.concepts[id.index()].broader.clone();
        for (below, concept) in (0..).map(ConceptId).zip(&mut ontology.concepts) {
            if concept.broader.contains(&id) {
                let is_new = |it: &ConceptId| *it != below && !concept.broader.contains(it);
                let inherited: Vec<_> = above.iter().copied().filter(is_new).collect();
                concept.broader.extend(inherited);
            }
        }
    }
    is_kept[id.index()] = false;
    *ontology = retain(std::mem::take(ontology), &is_kept);
    is_kept
}

/// The one subject that a typed name stands for.
pub fn named(ontology: &Ontology, name: &str) -> Result<ConceptId> {
    let id = Names::new(ontology).find(ontology, &typed(name)?)?;
    let is_subject = ontology.concepts[id.index()].kind.is_subject();
    ensure!(is_subject, "“{name}” is a scheme or a collection");
    Ok(id)
}

impl Edit {
    /// Makes the change, and says what it was. After an error the ontology is to be thrown away.
    pub fn apply(self, ontology: &mut Ontology, id: ConceptId) -> Result<String> {
        let name = ontology.name(id).to_owned();
        Ok(match self {
            Self::Rename(text, keeps_old) => {
                rename(ontology, id, typed(&text)?, keeps_old)?;
                format!("Renamed “{name}” to “{}”", ontology.name(id))
            }
            Self::Move { from, to } => {
                let broader = &mut ontology.concepts[id.index()].broader;
                let from = from.or(broader.first().copied());
                broader.retain(|&above| to.is_some() && Some(above) != from && Some(above) != to);
                let Some(to) = to else {
                    return Ok(format!("Moved “{name}” to the top"));
                };
                Tie::new(id, Bond::Broader, to).make(ontology)?;
                ontology.concepts[id.index()].broader.rotate_right(1);
                format!("Moved “{name}” under “{}”", ontology.name(to))
            }
            Self::AddLabel(text, language) => {
                let text = typed(&text)?;
                add_label(ontology, id, &text, language)?;
                format!("Gave “{name}” the synonym “{text}”")
            }
            Self::RemoveLabel(at) => {
                let labels = &mut ontology.concepts[id.index()].labels;
                ensure!(at < labels.len(), "there is no such synonym");
                ensure!(labels.len() > 1, "a concept needs one name");
                format!("Took “{}” from “{name}”", labels.remove(at).text)
            }
            Self::Tie(bond, other) => {
                let tie = Tie::new(id, bond, other);
                tie.make(ontology)?;
                format!("Added the link {}", tie.sentence(ontology))
            }
            Self::Untie(at) => {
                let ties = Tie::all_of(ontology, id);
                let tie = ties.get(at).context("there is no such link")?;
                tie.undo(ontology);
                format!("Removed the link {}", tie.sentence(ontology))
            }
            Self::Stand(standing) => {
                stand(ontology, id, standing)?;
                format!("Changed how “{name}” counts")
            }
            Self::Define(text) => {
                define(ontology, id, text.replace("\r\n", "\n").trim())?;
                format!("Changed the definition of “{name}”")
            }
        })
    }
}

fn rename(ontology: &mut Ontology, id: ConceptId, text: String, keeps_old: bool) -> Result<()> {
    ensure_is_free(ontology, &text, Some(id))?;
    let (main, concept) = (&ontology.language, &mut ontology.concepts[id.index()]);
    let old = concept.label(main).cloned();
    let at = concept
        .labels
        .iter()
        .position(|it| Some(it) == old.as_ref());
    let (Some(at), Some(old)) = (at, old) else {
        concept.labels = vec![Label::new(&text, main, LabelKind::Preferred)];
        return Ok(());
    };
    // A synonym that becomes the name brings along what is known of it.
    let is_new_name = |label: &Label| label.language == old.language && label.text == text;
    let mut label = concept.labels.remove(at);
    if let Some(synonym) = concept.labels.iter().position(is_new_name) {
        label = concept.labels.remove(synonym);
    } else if keeps_old {
        label.attributes.clear();
    }
    if keeps_old && fold(&old.text) != fold(&text) {
        let kind = LabelKind::Alternative;
        concept.labels.push(Label { kind, ..old });
    }
    (label.text, label.kind) = (text, LabelKind::Preferred);
    concept.labels.insert(0, label);
    Ok(())
}

fn add_label(
    ontology: &mut Ontology,
    id: ConceptId,
    text: &str,
    language: Option<String>,
) -> Result<()> {
    let (main, concept) = (&ontology.language, &mut ontology.concepts[id.index()]);
    let usual = concept.label(main).map_or(main, |name| &name.language);
    let language = match language {
        Some(tag) if is_language(&tag) => tag.to_lowercase(),
        Some(tag) => bail!("“{tag}” is not a language tag such as en, de or zh"),
        None => usual.clone(),
    };
    let in_language = || concept.labels.iter().filter(|it| it.language == language);
    ensure!(
        in_language().all(|label| fold(&label.text) != fold(text)),
        "the concept has the label “{text}” already"
    );
    let is_named = in_language().any(|label| label.kind == LabelKind::Preferred);
    let kind = match is_named {
        true => LabelKind::Alternative,
        false => LabelKind::Preferred,
    };
    concept.labels.push(Label::new(text, &language, kind));
    Ok(())
}

fn stand(ontology: &mut Ontology, id: ConceptId, standing: Standing) -> Result<()> {
    ontology.axioms.retain(|axiom| *axiom != against(id));
    let concept = &mut ontology.concepts[id.index()];
    concept.background = !matches!(standing, Standing::Topic(_));
    match standing {
        Standing::Topic(weight) => {
            ensure!(
                weight.abs() <= MAX_WEIGHT,
                "a weight can be at most {MAX_WEIGHT}"
            );
            concept.weight = weight;
        }
        Standing::Against => {
            concept.weight = 0.0;
            ontology.axioms.push(against(id));
        }
        Standing::Background => {}
    }
    Ok(())
}

fn define(ontology: &mut Ontology, id: ConceptId, text: &str) -> Result<()> {
    ensure!(
        text.chars().count() <= MAX_DEFINITION_LETTERS,
        "a definition can have at most {MAX_DEFINITION_LETTERS} characters"
    );
    let at = definition(ontology, id).map(|(at, _)| at);
    let attributes = &mut ontology.concepts[id.index()].attributes;
    let new = (!text.is_empty()).then(|| Attribute {
        name: skos::DEFINITION.to_owned(),
        value: Value::Text {
            text: text.to_owned(),
            language: ontology.language.clone(),
            datatype: String::new(),
        },
    });
    let end = attributes.len();
    attributes.splice(at.map_or(end..end, |at| at..at + 1), new);
    Ok(())
}

/// A concept that gets a broader one stays in its schemes, but is no longer a top of them.
pub(super) fn leave_the_top(ontology: &mut Ontology, id: ConceptId) {
    let is_claim =
        |it: &Attribute| it.name == skos::HAS_TOP_CONCEPT && it.value == Value::Concept(id);
    ontology.for_each_attribute_list(|list| list.retain(|attribute| !is_claim(attribute)));
    let attributes = &mut ontology.concepts[id.index()].attributes;
    let tops = attributes.extract_if(.., |attribute| attribute.name == skos::TOP_CONCEPT_OF);
    for Attribute { value, .. } in tops.collect::<Vec<_>>() {
        let name = skos::IN_SCHEME.to_owned();
        let member = Attribute { name, value };
        if !attributes.contains(&member) {
            attributes.push(member);
        }
    }
}
