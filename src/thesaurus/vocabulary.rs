//! The IRIs that SKOS, RDFS and OWL define, and ours for what they lack.

use crate::ontology::{Axiom, LabelKind, Ontology, RelationTypeId};

/// Prefixes that need no declaration.
pub const PREFIXES: [(&str, &str); 8] = [
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
    ("skos", "http://www.w3.org/2004/02/skos/core#"),
    ("skosxl", "http://www.w3.org/2008/05/skos-xl#"),
    ("dcterms", "http://purl.org/dc/terms/"),
    ("haypile", "urn:haypile:terms:"),
];

/// A module of constants, one for each term of a vocabulary.
macro_rules! namespace {
    ($module:ident $iri:literal: $($constant:ident $name:literal),* $(,)?) => {
        #[doc = concat!("Terms of `", $iri, "`.")]
        pub mod $module {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: &str = concat!($iri, $name);)*
        }
    };
}
pub(crate) use namespace;

namespace!(rdf "http://www.w3.org/1999/02/22-rdf-syntax-ns#":
    TYPE "type", PROPERTY "Property", FIRST "first", REST "rest",
);
namespace!(rdfs "http://www.w3.org/2000/01/rdf-schema#":
    CLASS "Class", DATATYPE "Datatype", LABEL "label", SUB_CLASS_OF "subClassOf",
    SUB_PROPERTY_OF "subPropertyOf", DOMAIN "domain", RANGE "range",
);
namespace!(owl "http://www.w3.org/2002/07/owl#":
    ONTOLOGY "Ontology", CLASS "Class", NAMED_INDIVIDUAL "NamedIndividual", DEPRECATED "deprecated",
    EQUIVALENT_CLASS "equivalentClass", SAME_AS "sameAs", DISJOINT_WITH "disjointWith",
    ALL_DISJOINT_CLASSES "AllDisjointClasses", MEMBERS "members", DISJOINT_UNION_OF "disjointUnionOf",
    OBJECT_PROPERTY "ObjectProperty", DATATYPE_PROPERTY "DatatypeProperty",
    ANNOTATION_PROPERTY "AnnotationProperty", TRANSITIVE_PROPERTY "TransitiveProperty",
    SYMMETRIC_PROPERTY "SymmetricProperty", INVERSE_OF "inverseOf",
    RESTRICTION "Restriction", ON_PROPERTY "onProperty", SOME_VALUES_FROM "someValuesFrom",
    AXIOM "Axiom", ANNOTATED_SOURCE "annotatedSource", ANNOTATED_PROPERTY "annotatedProperty",
    ANNOTATED_TARGET "annotatedTarget",
);
namespace!(skos "http://www.w3.org/2004/02/skos/core#":
    CONCEPT "Concept", CONCEPT_SCHEME "ConceptScheme", COLLECTION "Collection",
    ORDERED_COLLECTION "OrderedCollection", MEMBER "member", IN_SCHEME "inScheme",
    HAS_TOP_CONCEPT "hasTopConcept", TOP_CONCEPT_OF "topConceptOf",
    PREF_LABEL "prefLabel", ALT_LABEL "altLabel", HIDDEN_LABEL "hiddenLabel",
    BROADER "broader", NARROWER "narrower", RELATED "related",
    BROADER_TRANSITIVE "broaderTransitive", NARROWER_TRANSITIVE "narrowerTransitive",
    BROAD_MATCH "broadMatch", NARROW_MATCH "narrowMatch", RELATED_MATCH "relatedMatch",
    EXACT_MATCH "exactMatch", CLOSE_MATCH "closeMatch",
    DEFINITION "definition", SCOPE_NOTE "scopeNote", NOTATION "notation",
);
namespace!(skosxl "http://www.w3.org/2008/05/skos-xl#":
    LABEL "Label", LITERAL_FORM "literalForm",
    PREF_LABEL "prefLabel", ALT_LABEL "altLabel", HIDDEN_LABEL "hiddenLabel",
);
namespace!(haypile "urn:haypile:terms:":
    ONTOLOGY "Ontology", OTHER "Other", MISSING "Missing", FORMAT "format", LANGUAGE "language",
    THRESHOLD "threshold", NAMESPACE "namespace", WEIGHT "weight", BACKGROUND "background",
    UNLESS "unless", IRI "iri",
);

/// Each standing of a label, with its property in SKOS and in SKOS-XL.
pub const LABELS: [(LabelKind, &str, &str); 3] = [
    (LabelKind::Preferred, skos::PREF_LABEL, skosxl::PREF_LABEL),
    (LabelKind::Alternative, skos::ALT_LABEL, skosxl::ALT_LABEL),
    (LabelKind::Hidden, skos::HIDDEN_LABEL, skosxl::HIDDEN_LABEL),
];

/// The ontology's prefixes, then the built-in ones that it has not redefined.
pub fn prefixes(ontology: &Ontology) -> impl Iterator<Item = (&str, &str)> {
    let own = ontology.prefixes.iter();
    let is_free = |(name, _): &(&str, &str)| ontology.prefixes.iter().all(|(own, _)| own != name);
    own.map(|(name, iri)| (name.as_str(), iri.as_str()))
        .chain(PREFIXES.into_iter().filter(is_free))
}

/// The ontology's type for `skos:related`, which is added if it has none.
pub fn related(ontology: &mut Ontology) -> RelationTypeId {
    let mut kinds = ontology.relation_types.iter();
    if let Some(at) = kinds.position(|kind| kind.iri.as_deref() == Some(skos::RELATED)) {
        return RelationTypeId(at as u32);
    }
    let id = ontology.add_relation_type("related");
    ontology.relation_types[id.0 as usize].iri = Some(skos::RELATED.to_owned());
    ontology.axioms.push(Axiom::Symmetric(id));
    id
}

/// Whether this is the type that [`related`] gives.
pub fn is_related(ontology: &Ontology, kind: RelationTypeId) -> bool {
    let kind = ontology.relation_types.get(kind.0 as usize);
    kind.is_some_and(|kind| kind.iri.as_deref() == Some(skos::RELATED))
}
