//! The IRIs with which changes and data sets are described.

use crate::thesaurus::namespace;

/// The prefixes of our own documents, which a mapping need not declare either.
pub fn prefixes() -> impl Iterator<Item = (&'static str, &'static str)> {
    crate::thesaurus::PREFIXES.into_iter().chain([
        ("bibo", "http://purl.org/ontology/bibo/"),
        ("cs", "http://purl.org/vocab/changeset/schema#"),
        ("dady", "http://purl.org/NET/dady#"),
        ("dc", "http://purl.org/dc/elements/1.1/"),
        ("evset", "http://purl.org/dsnotify/vocab/eventset/"),
        ("foaf", "http://xmlns.com/foaf/0.1/"),
        ("lode", "http://linkedevents.org/ontology/"),
        ("schema", "http://schema.org/"),
        ("void", "http://rdfs.org/ns/void#"),
    ])
}

/// The namespace of the first edition of [`evset`], which others may still write.
pub const EVSET_FIRST_EDITION: &str = "http://dsnotify.org/vocab/eventset/0.1/";

namespace!(cs "http://purl.org/vocab/changeset/schema#":
    CHANGE_SET "ChangeSet", SUBJECT_OF_CHANGE "subjectOfChange", ADDITION "addition",
    REMOVAL "removal", CREATED_DATE "createdDate", CREATOR_NAME "creatorName",
    CHANGE_REASON "changeReason", PRECEDING_CHANGE_SET "precedingChangeSet",
);
namespace!(evset "http://purl.org/dsnotify/vocab/eventset/":
    EVENTSET "Eventset", HAS_EVENT "hasEvent", SOURCE_DATASET "sourceDataset",
    TARGET_DATASET "targetDataset", CREATE_EVENT "CreateEvent", UPDATE_EVENT "UpdateEvent",
    REMOVE_EVENT "RemoveEvent", MOVE_EVENT "MoveEvent", SOURCE_RESOURCE "sourceResource",
    TARGET_RESOURCE "targetResource", HAS_AFFECTED_TRIPLES "hasAffectedTriples",
    HAS_CONFIDENCE "hasConfidence",
);
namespace!(lode "http://linkedevents.org/ontology/": AT_TIME "atTime");
namespace!(dady "http://purl.org/NET/dady#":
    DYNAMICS "dynamics", UPDATE "update", NOTIFICATION "notification",
    UPDATE_DYNAMICS "UpdateDynamics", NO_UPDATES "NoUpdates",
    LOW_FREQUENT_UPDATES "LowFrequentUpdates", MID_FREQUENT_UPDATES "MidFrequentUpdates",
    HIGH_FREQUENT_UPDATES "HighFrequentUpdates", REGULAR_UPDATES "RegularUpdates",
    IRREGULAR_UPDATES "IrregularUpdates", ATOM_UPDATE_SOURCE "AtomUpdateSource",
);
namespace!(void "http://rdfs.org/ns/void#":
    DATASET "Dataset", DATASET_DESCRIPTION "DatasetDescription", DATA_DUMP "dataDump",
    FEATURE "feature", VOCABULARY "vocabulary", EXAMPLE_RESOURCE "exampleResource",
    TRIPLES "triples", ENTITIES "entities", PROPERTIES "properties",
    PROPERTY_PARTITION "propertyPartition", PROPERTY "property",
);
namespace!(dcterms "http://purl.org/dc/terms/":
    TITLE "title", DESCRIPTION "description", PUBLISHER "publisher", LICENSE "license",
    CREATED "created", MODIFIED "modified", IS_VERSION_OF "isVersionOf",
);
namespace!(foaf "http://xmlns.com/foaf/0.1/":
    PRIMARY_TOPIC "primaryTopic", TOPIC "topic",
    HOMEPAGE "homepage", ORGANIZATION "Organization", NAME "name",
);
// Ours, for what the others lack. `changesets` leads from a data set to its folder in DBpedia
// Live's layout. The next four are relations of the links in an Atom entry.
namespace!(haypile "urn:haypile:terms:":
    CHANGESETS "changesets",
    REMOVED "removed", ADDED "added", EVENTS "events", TALIS "talis",
);
