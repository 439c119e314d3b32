mod editing;
mod faults;
mod reading;
mod round_trip;

use std::collections::BTreeSet;

use super::Form;
use super::files::decode;
use crate::ontology::Ontology;

const PREFIXES: &str =
    "@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://a.test/> .
@prefix x: <http://www.w3.org/2008/05/skos-xl#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .";

fn parse(content: impl AsRef<[u8]>, form: Form) -> anyhow::Result<Ontology> {
    decode(content.as_ref().to_vec(), Some(form), encoding_rs::UTF_8)
}

fn text(outline: &str) -> Ontology {
    parse(outline, Form::Text).unwrap()
}

fn turtle(statements: &str) -> Ontology {
    parse(format!("{PREFIXES}{statements}"), Form::Turtle).unwrap()
}

fn refusal(content: impl AsRef<[u8]>, form: Form) -> String {
    format!("{:#}", parse(content, form).unwrap_err())
}

/// The concepts as an outline, without IRIs.
fn outline(mut ontology: Ontology) -> String {
    ontology
        .concepts
        .iter_mut()
        .filter(|concept| !concept.labels.is_empty())
        .for_each(|concept| concept.iri = None);
    let written = String::from_utf8(Form::Text.encode(&ontology).unwrap()).unwrap();
    written.split_once("\n\n").unwrap().1.to_owned()
}

/// All that the model holds, in a shape that does not depend on the order of its lists.
fn facts(ontology: &Ontology) -> BTreeSet<String> {
    use crate::ontology::{Attribute, Axiom, Value};
    use serde_json::{Value as Json, json};

    fn sorted(items: impl Iterator<Item = Json>) -> BTreeSet<String> {
        items.map(|item| item.to_string()).collect()
    }
    let concept = |id: crate::ontology::ConceptId| {
        let concept = &ontology.concepts[id.index()];
        json!([concept.iri, concept.weight]).to_string()
    };
    let kind = |id: crate::ontology::RelationTypeId| {
        let kind = &ontology.relation_types[id.0 as usize];
        json!([kind.iri, kind.name])
    };
    let flat = |Attribute { name, value }: &Attribute| match value {
        Value::Concept(id) => json!([name, concept(*id)]),
        Value::Node(_) => json!([name, "node"]),
        value => json!([name, value]),
    };
    let node = |at: usize| sorted(ontology.nodes[at].iter().map(flat));
    let all = |attributes: &[Attribute]| {
        sorted(attributes.iter().map(|attribute| match attribute.value {
            Value::Node(at) => json!([attribute.name, node(at as usize)]),
            _ => flat(attribute),
        }))
    };
    let either_way = |first, second| BTreeSet::from([concept(first), concept(second)]);
    let header = json!([
        ontology.iri,
        ontology.language,
        ontology.threshold,
        BTreeSet::from_iter(&ontology.prefixes),
        all(&ontology.attributes)
    ]);
    let concepts = ontology.entries().map(|(id, it)| {
        let labels = it.labels.iter().map(|label| {
            json!([
                label.text,
                label.language,
                label.kind,
                all(&label.attributes)
            ])
        });
        let broader: BTreeSet<_> = it.broader.iter().copied().map(concept).collect();
        json!([
            concept(id),
            it.kind,
            it.background,
            sorted(labels),
            broader,
            all(&it.attributes)
        ])
    });
    let kinds = ontology
        .relation_types
        .iter()
        .map(|it| json!([it.iri, it.name, all(&it.attributes)]));
    let relations = ontology.relations.iter().map(|it| {
        match super::vocabulary::is_related(ontology, it.kind) {
            true => json!([either_way(it.from, it.to), all(&it.attributes)]),
            false => json!([
                concept(it.from),
                kind(it.kind),
                concept(it.to),
                all(&it.attributes)
            ]),
        }
    });
    let axioms = ontology.axioms.iter().map(|axiom| match *axiom {
        Axiom::Equivalent(first, second) => json!(["same", either_way(first, second)]),
        Axiom::Disjoint(first, second) => json!(["disjoint", either_way(first, second)]),
        Axiom::Excludes { concept: sense, by } => {
            json!(["unless", sense.map(concept), concept(by)])
        }
        Axiom::Transitive(id) => json!(["transitive", kind(id)]),
        Axiom::Symmetric(id) => json!(["symmetric", kind(id)]),
        Axiom::Inverse(id, other) => json!(["inverse", kind(id), kind(other)]),
        Axiom::Subtype(id, other) => json!(["within", kind(id), kind(other)]),
        Axiom::Domain(id, class) => json!(["domain", kind(id), concept(class)]),
        Axiom::Range(id, class) => json!(["range", kind(id), concept(class)]),
    });
    let nodes = (0..ontology.nodes.len()).map(|at| json!(node(at)));
    sorted(
        [header]
            .into_iter()
            .chain(concepts)
            .chain(kinds)
            .chain(relations)
            .chain(axioms)
            .chain(nodes),
    )
}
