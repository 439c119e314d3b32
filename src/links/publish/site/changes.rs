//! The four files of a changeset: removed and added triples, an event set, and Talis Changesets.

use std::io;

use oxrdf::vocab::rdf;
use oxrdf::{BlankNode, Literal};
use oxttl::NTriplesParser;

use super::turtle::{A, Turtle, link, node, text, time};
use super::{EVENTS, Packed, TALIS, path};
use crate::links::publish::ledger::{Changeset, Filed, Item, Ledger, Place};
use crate::links::publish::settings::About;
use crate::links::vocabulary::{cs, dcterms, evset, lode, void};
use crate::links::{Change, live};
use crate::progress::Progress;
use crate::storage::Folder;

/// Writes the changesets of the newest edition.
pub fn write(
    site: &Folder,
    ledger: &Ledger,
    about: &About,
    progress: &mut Progress,
) -> io::Result<()> {
    let first = ledger.summary.first_new;
    let if_new = |item: Item| (item.changeset >= first).then(|| item.filed());
    let of_records = ledger
        .items()
        .filter_map(|item| item.map(if_new).transpose());
    let mut events = of_records.chain(ledger.notices()).peekable();
    for index in first..ledger.history.len() as u32 {
        let mut files = Files::open(site, ledger, index as usize)?;
        let is_within = |event: &io::Result<Filed>| match event {
            Ok(event) => event.changeset == index,
            Err(_) => true,
        };
        while let Some(event) = events.next_if(is_within) {
            files.add(&event?, about)?;
        }
        files.publish(site)?;
        let total = ledger.newest().len() as u64;
        progress.advance("writing changesets", (index - first).into(), Some(total));
    }
    Ok(())
}

struct Files<'a> {
    ledger: &'a Ledger,
    changeset: &'a Changeset,
    removed: Packed,
    added: Packed,
    events: Turtle<Vec<u8>>,
    talis: Turtle<Packed>,
    statements: u64,
}

impl<'a> Files<'a> {
    fn open(site: &Folder, ledger: &'a Ledger, index: usize) -> io::Result<Self> {
        let changeset = &ledger.history[index];
        let packed = |suffix| Packed::new(site, path(changeset.counter, suffix));
        site.create_parents(&path(changeset.counter, EVENTS))?;
        let used = ["dcterms", "evset", "lode", "void", "xsd"];
        let mut files = Self {
            ledger,
            changeset,
            removed: packed(live::REMOVED)?,
            added: packed(live::ADDED)?,
            events: Turtle::new(Vec::new(), "events", &used)?,
            talis: Turtle::new(packed(TALIS)?, "talis", &["cs", "dcterms", "rdf", "xsd"])?,
            statements: 0,
        };
        files.describe_set(&ledger.history[..index])?;
        Ok(files)
    }

    /// An event set leads from one state of a data set to the next.
    fn describe_set(&mut self, earlier: &[Changeset]) -> io::Result<()> {
        let (ledger, changeset) = (self.ledger, self.changeset);
        let data_set = ledger.urn(if changeset.is_of_links {
            "links"
        } else {
            "records"
        });
        let is_alike = |other: &&Changeset| other.is_of_links == changeset.is_of_links;
        let [source, target] = [earlier.iter().rfind(is_alike), Some(changeset)].map(|step| {
            let state = step.map_or("start".into(), |step| step.counter.to_string());
            format!("{data_set}:{state}")
        });
        for state in [&source, &target] {
            let facts = [
                (A, link(void::DATASET)),
                (dcterms::IS_VERSION_OF, link(&data_set)),
            ];
            self.events.say(node(state), facts)?;
        }
        let facts = [
            (A, link(evset::EVENTSET)),
            (evset::SOURCE_DATASET, link(source)),
            (evset::TARGET_DATASET, link(target)),
        ];
        self.events.say(node(ledger.urn(changeset.counter)), facts)
    }

    fn add(&mut self, filed: &Filed, about: &About) -> io::Result<()> {
        let (notice, is_ours) = (&filed.notice, !self.changeset.is_of_links);
        // Triples of a watched resource are no part of the dump.
        if is_ours {
            self.removed.lines(&notice.removed)?;
            self.added.lines(&notice.added)?;
        }
        let has_triples = is_ours || !(notice.removed.is_empty() && notice.added.is_empty());
        let talis = has_triples.then(|| self.talis_iri((filed.changeset, notice.id)));
        let set = self.ledger.urn(self.changeset.counter);
        let event = format!("{set}:event:{:016x}", notice.id);
        let class = match notice.change {
            Change::Create => evset::CREATE_EVENT,
            Change::Update => evset::UPDATE_EVENT,
            Change::Remove => evset::REMOVE_EVENT,
            Change::Move => evset::MOVE_EVENT,
        };
        let doubt = (notice.confidence < 1.0).then(|| Literal::from(notice.confidence).into());
        let facts = [
            (A, link(class)),
            (
                evset::SOURCE_RESOURCE,
                notice.moved_from.as_ref().and_then(link),
            ),
            (evset::TARGET_RESOURCE, link(&notice.resource)),
            (
                lode::AT_TIME,
                time(notice.time.unwrap_or(self.changeset.time)),
            ),
            (evset::HAS_CONFIDENCE, doubt),
            (evset::HAS_AFFECTED_TRIPLES, talis.as_ref().and_then(link)),
        ];
        self.events
            .say(node(set), [(evset::HAS_EVENT, link(&event))])?;
        self.events.say(node(event), facts)?;
        talis.map_or(Ok(()), |iri| self.add_talis(&iri, filed, about))
    }

    fn add_talis(&mut self, iri: &str, filed: &Filed, about: &About) -> io::Result<()> {
        let (notice, mut statements) = (&filed.notice, Vec::new());
        for (property, lines) in [
            (cs::REMOVAL, &notice.removed),
            (cs::ADDITION, &notice.added),
        ] {
            // Each line was checked before it entered the ledger.
            let parse = |line| NTriplesParser::new().lenient().for_slice(line);
            for triple in lines.iter().flat_map(parse) {
                self.statements += 1;
                let name = BlankNode::new_unchecked(format!("statement-{}", self.statements));
                statements.push((property, name, triple?));
            }
        }
        let reason = match self.changeset.is_of_links {
            true => format!("A watched resource was {}", past(notice.change)),
            false => format!("A page's record was {}", past(notice.change)),
        };
        let preceding = filed.preceding.map(|place| self.talis_iri(place));
        let facts = [
            (A, link(cs::CHANGE_SET)),
            (cs::SUBJECT_OF_CHANGE, link(&notice.resource)),
            (cs::CREATED_DATE, time(self.changeset.time)),
            (cs::CREATOR_NAME, text(about.author())),
            (cs::CHANGE_REASON, text(&reason)),
            (cs::PRECEDING_CHANGE_SET, preceding.and_then(link)),
        ];
        let named = statements.iter();
        let named = named.map(|(property, name, _)| (*property, Some(name.clone().into())));
        self.talis.say(node(iri), facts.into_iter().chain(named))?;
        for (_, name, triple) in statements {
            let facts = [
                (A, link(rdf::STATEMENT.as_str())),
                (rdf::SUBJECT.as_str(), Some(triple.subject.into())),
                (rdf::PREDICATE.as_str(), Some(triple.predicate.into())),
                (rdf::OBJECT.as_str(), Some(triple.object)),
            ];
            self.talis.say(name, facts)?;
        }
        Ok(())
    }

    fn talis_iri(&self, (index, id): Place) -> String {
        let counter = self.ledger.history[index as usize].counter;
        self.ledger.urn(format_args!("{counter}:talis:{id:016x}"))
    }

    fn publish(self, site: &Folder) -> io::Result<()> {
        self.removed.publish(site)?;
        self.added.publish(site)?;
        self.talis.finish()?.publish(site)?;
        site.replace(
            &path(self.changeset.counter, EVENTS),
            &self.events.finish()?,
        )
    }
}

/// "created", and so on.
pub fn past(change: Change) -> &'static str {
    match change {
        Change::Create => "created",
        Change::Update => "updated",
        Change::Remove => "removed",
        Change::Move => "moved",
    }
}
