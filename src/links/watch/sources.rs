//! Keeps the watched links in step with the pile's pages, and with the lists, RDF and endpoints
//! that the settings name.

use anyhow::{Context, Result, ensure};
use oxrdf::{NamedNodeRef, NamedOrBlankNode, Term, TermRef, TripleRef};
use rusqlite::params;
use url::Url;

use super::Check;
use super::description::line;
use super::link::{Link, Purpose, document_of, watched_trail};
use super::store::Store;
use crate::crawl::{Delivery, Intake, Parcel, Undelivered};
use crate::frontier::{Backlog, Logged};
use crate::links::sparql::Endpoint;
use crate::links::{Change, Event, Level, triples};
use crate::net::{Reach, looks_private};
use crate::pile::{Outcome, Role, Row, UrlKey};
use crate::settings::{Watching, input_name, is_url, read_seeds};

/// The properties that make an outgoing link, unless the user names others.
pub const LINK_PREDICATES: [&str; 24] = [
    "http://www.w3.org/2002/07/owl#sameAs",
    "http://www.w3.org/2002/07/owl#equivalentClass",
    "http://www.w3.org/2002/07/owl#equivalentProperty",
    "http://www.w3.org/2000/01/rdf-schema#seeAlso",
    "http://www.w3.org/2000/01/rdf-schema#isDefinedBy",
    "http://www.w3.org/2004/02/skos/core#exactMatch",
    "http://www.w3.org/2004/02/skos/core#closeMatch",
    "http://www.w3.org/2004/02/skos/core#broadMatch",
    "http://www.w3.org/2004/02/skos/core#narrowMatch",
    "http://www.w3.org/2004/02/skos/core#relatedMatch",
    "http://www.w3.org/ns/prov#wasDerivedFrom",
    "http://purl.org/dc/terms/source",
    "http://purl.org/dc/terms/relation",
    "http://purl.org/dc/terms/references",
    "http://purl.org/dc/terms/subject",
    "http://purl.org/dc/terms/creator",
    "http://xmlns.com/foaf/0.1/page",
    "http://xmlns.com/foaf/0.1/homepage",
    "http://xmlns.com/foaf/0.1/isPrimaryTopicOf",
    "http://xmlns.com/foaf/0.1/focus",
    "http://schema.org/sameAs",
    "http://schema.org/url",
    "https://schema.org/sameAs",
    "https://schema.org/url",
];
/// The most of a dump on the web, as sent and as unpacked.
const MAX_DUMP_BYTES: u64 = 1 << 30;
/// So many rows of the catalog, or events of a source, go between two commits.
const ROWS_PER_STEP: usize = 1024;

#[derive(Clone, Copy)]
enum Kind {
    Urls,
    List,
    Rdf,
    Endpoint,
}

/// The properties that make an outgoing link under some settings.
pub fn predicates(watching: &Watching) -> Vec<&str> {
    match watching.predicates.is_empty() {
        true => LINK_PREDICATES.to_vec(),
        false => watching.predicates.iter().map(String::as_str).collect(),
    }
}

/// The address that a triple links to, if it is an outgoing link.
pub fn target_of<'a>(triple: TripleRef<'a>, predicates: &[&str]) -> Option<&'a str> {
    let TermRef::NamedNode(target) = triple.object else {
        return None;
    };
    let is_link = predicates.contains(&triple.predicate.as_str());
    (is_link && document_of(target.as_str()).is_some()).then_some(target.as_str())
}

/// One reading of a source.
struct Pass<'a> {
    store: &'a mut Store,
    /// An IRI for the source, which stays the same when a file is named again.
    source: &'a str,
    number: i64,
    date: u64,
    has_changed: bool,
    has_links: bool,
}

impl Pass<'_> {
    /// Watches an address. `triple` is the link to it, or empty if a list names it.
    fn name(&mut self, url: &str, triple: &str, reach: Reach) -> Result<()> {
        self.has_links = true;
        let values = params![self.source, url, triple, self.number];
        let renew = "UPDATE named SET pass = ?4 WHERE (source, url, triple) = (?1, ?2, ?3)";
        if self.store.run(renew, values)? > 0 {
            return Ok(());
        }
        self.store
            .run("INSERT INTO named VALUES (?, ?, ?, ?)", values)?;
        if self.number > 1 {
            self.announce(Change::Create, triple)?;
        }
        let new = || Link::new(url, Purpose::Named, watched_trail(reach), self.date);
        let mut link = self.store.find(url)?.unwrap_or_else(new);
        link.root = Some(url.to_owned());
        if link.purpose == Purpose::Harvested || link.is_archived() {
            return self.store.save(&link);
        }
        link.purpose = Purpose::Named;
        // Another representation is no change, so a link keeps the one that it began with.
        link.is_linked_data |= !triple.is_empty() && link.snapshot.is_none();
        self.store.enqueue(&mut link)
    }

    fn take(&mut self, triple: TripleRef<'_>, predicates: &[&str], reach: Reach) -> Result<()> {
        target_of(triple, predicates)
            .map_or(Ok(()), |url| self.name(url, &line(triple, |_| 0), reach))
    }

    /// Takes the links of an endpoint.
    fn ask(&mut self, intake: &mut Intake<'_>, url: Url, predicates: &[&str]) -> Result<()> {
        // What a public endpoint names is no more trusted than a public page's links.
        let reach = if looks_private(&url) {
            Reach::Any
        } else {
            Reach::Public
        };
        let endpoint = Endpoint::new(url, Reach::Any);
        let mut select = |pattern| {
            intake.with_courier_at_length(|courier, show_life| {
                endpoint.select(courier, &links_query(predicates, pattern), |row| {
                    show_life();
                    let (Some(subject), Some(Term::NamedNode(predicate)), Some(object)) =
                        (row.get("s"), row.get("p"), row.get("o"))
                    else {
                        return Ok(());
                    };
                    let subject = NamedOrBlankNode::try_from(subject.clone())?;
                    self.take(
                        TripleRef::new(&subject, predicate, object),
                        predicates,
                        reach,
                    )
                })
            })
        };
        // Many stores leave named graphs out of the default one, and some refuse to hear of them.
        match select("{ ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } }") {
            Err(error) if !error.is::<Undelivered>() => select("?s ?p ?o"),
            result => result,
        }
        .map(drop)
    }

    fn announce(&mut self, change: Change, triple: &str) -> Result<()> {
        if triple.is_empty() {
            return Ok(());
        }
        let mut event = Event::of_triple(self.date, change, triple);
        event.reason = format!("a link in {}", self.source);
        self.has_changed = true;
        self.store.announce(event)
    }

    /// Drops the links that the source no longer has.
    fn finish(mut self) -> Result<()> {
        let drop_some = "DELETE FROM named WHERE (source, url, triple) IN (
            SELECT source, url, triple FROM named WHERE source = ? AND pass < ? LIMIT ?) RETURNING triple";
        loop {
            let values = params![self.source, self.number, ROWS_PER_STEP as i64];
            let dropped: Vec<(String,)> = self.store.rows(drop_some, values)?;
            if dropped.is_empty() {
                break;
            }
            (dropped.iter()).try_for_each(|(triple,)| self.announce(Change::Remove, triple))?;
        }
        if self.has_changed {
            let mut event = Event::at(self.date, Change::Update, self.source);
            (event.level, event.reason) = (Level::DataSet, "its outgoing links differ".into());
            self.store.announce(event)?;
        }
        let values = params![self.source, self.number];
        self.store
            .run("REPLACE INTO sources VALUES (?, ?)", values)
            .map(drop)
    }
}

fn iri_of(kind: Kind, name: &str) -> String {
    let file = input_name(name);
    match kind {
        Kind::Urls => "urls".into(),
        Kind::List => format!("list:{file}"),
        _ if is_url(name) => name.into(),
        _ => format!("{}{file}", triples::FILE_BASE),
    }
}

impl Check<'_> {
    /// Reads every source. One that cannot be read keeps the links that it had. Says whether all
    /// could be.
    pub(super) fn read_sources(&mut self) -> Result<bool> {
        let (watching, mut is_whole) = (&self.settings.watch, true);
        let mut sources = vec![(Kind::Urls, "")];
        for (kind, names) in [
            (Kind::List, &watching.lists),
            (Kind::Rdf, &watching.rdf),
            (Kind::Endpoint, &watching.endpoints),
        ] {
            sources.extend(names.iter().map(|name| (kind, name.as_str())));
        }
        for &(kind, name) in &sources {
            let before = (self.store.round.clone(), self.store.announced);
            self.store.sql.execute_batch("SAVEPOINT source")?;
            if let Err(error) = self.read_source(kind, name) {
                self.store.sql.execute_batch("ROLLBACK TO source")?;
                (self.store.round, self.store.announced) = before;
                if error
                    .chain()
                    .any(|cause| matches!(cause.downcast_ref(), Some(Undelivered::Stopped)))
                {
                    return Err(Undelivered::Stopped.into());
                }
                let notice = format!("cannot read {name}; its links stay as they were: {error:#}");
                self.intake.notice(&notice);
                is_whole = false;
            }
            self.store.sql.execute_batch("RELEASE source")?;
        }
        for (known,) in self
            .store
            .rows::<(String,)>("SELECT name FROM sources", [])?
        {
            if sources
                .iter()
                .all(|&(kind, name)| iri_of(kind, name) != known)
            {
                self.store
                    .run("DELETE FROM named WHERE source = ?", [&known])?;
                self.store
                    .run("DELETE FROM sources WHERE name = ?", [&known])?;
            }
        }
        let unnamed =
            "DELETE FROM links WHERE purpose = 'Named' AND root NOT IN (SELECT url FROM named)";
        self.store.run(unnamed, []).map(|_| is_whole)
    }

    fn read_source(&mut self, kind: Kind, name: &str) -> Result<()> {
        let (source, watching) = (iri_of(kind, name), &self.settings.watch);
        let last: Vec<(i64,)> =
            (self.store).rows("SELECT pass FROM sources WHERE name = ?", [&source])?;
        let mut pass = Pass {
            store: &mut self.store,
            source: &source,
            number: last.first().map_or(1, |(number,)| number + 1),
            date: self.intake.date(),
            has_changed: false,
            has_links: false,
        };
        let (predicates, folder) = (predicates(watching), &self.folder);
        let open = || anyhow::Ok(folder.read(name)?.context("it is missing")?.reader(0));
        match kind {
            Kind::Urls => {
                (watching.urls.iter()).try_for_each(|url| pass.name(url, "", Reach::Any))?
            }
            Kind::List => read_seeds(open()?, |_, seed| {
                let named =
                    seed.map_or(Ok(()), |seed| pass.name(seed.url.as_str(), "", seed.reach));
                named.map_err(std::io::Error::other)
            })?,
            Kind::Rdf if is_url(name) => {
                let mut parcel = Parcel::get(Url::parse(name)?, Reach::Any, triples::ACCEPT);
                parcel.request.body_limit_bytes = MAX_DUMP_BYTES;
                let mut dump = self.intake.fetch(parcel).and_then(Delivery::success)?;
                let (base, reach) = (dump.url.to_string(), dump.reply.reach);
                let take = |triple: TripleRef<'_>| pass.take(triple, &predicates, reach);
                triples::read(dump.content(MAX_DUMP_BYTES), &base, take)?;
            }
            Kind::Rdf => triples::read(open()?, triples::FILE_BASE, |triple| {
                pass.take(triple, &predicates, Reach::Any)
            })?,
            Kind::Endpoint => pass.ask(&mut self.intake, Url::parse(name)?, &predicates)?,
        }
        // A dump that is being rebuilt, or a store that is being loaded, is empty for a while.
        ensure!(pass.has_links || !is_url(name), "it has no outgoing links");
        pass.finish()
    }

    /// Watches the pages, starting points and listings that have joined the catalog.
    pub(super) fn enrol_pages(&mut self) -> Result<()> {
        let (mut rows, mut count) = (self.intake.catalog().rows(0), 0);
        while let Some((position, row)) = rows.read()? {
            if let Some(purpose) = purpose_of(&row)
                && self.intake.other_owner(&row.url).is_none()
                && self.intake.catalog().is_latest(position, &row)?
            {
                self.enrol(&row, purpose)?;
            }
            count += 1;
            self.progress.advance("reading the pile", count, None);
            if self.intake.should_stop() {
                return Err(Undelivered::Stopped.into());
            }
            if count % ROWS_PER_STEP as u64 == 0 {
                self.store.commit()?;
            }
        }
        // A link that waits for the crawl is not new, though the catalog has never heard of it.
        if let Some(mut backlog) = Backlog::read(&self.folder)? {
            let mut links = backlog.links()?;
            while let Some((_, link)) = links.read::<Logged<'_>>()? {
                if (self.intake.catalog()).wants(UrlKey::of(link.url), &link.lead.trail)? {
                    self.store.note_seen(link.url)?;
                }
            }
        }
        Ok(())
    }

    fn enrol(&mut self, row: &Row, purpose: Purpose) -> Result<()> {
        let known = self.store.rows::<(bool, String)>(
            "SELECT is_watched, purpose FROM links WHERE url = ?",
            [&row.url],
        )?;
        let is_known = |(is_watched, was): &(bool, String)| {
            // A new page that is stored, and still due, was caught by a cut.
            *is_watched || was == "Found" || purpose != Purpose::Harvested
        };
        if known.iter().any(is_known) {
            return Ok(());
        }
        let mut link = Link::new(&row.url, purpose, row.trail, self.intake.date());
        if let Some(page) = row.stored_page() {
            (link.checked, link.is_new) = (row.time, self.store.round.number > 0);
            link.shelved_in = self.store.round.number + 1;
            // A part of a page is nothing to compare the whole with.
            link.copy = page.copy.filter(|_| page.cut.is_none());
            link.snapshot = self.stored_text(&link)?.map(|text| text.snapshot(&row.url));
            if link.snapshot.is_some() {
                link.validators = page.validators.clone();
            }
        }
        self.store.save(&link)
    }
}

fn purpose_of(row: &Row) -> Option<Purpose> {
    match &row.outcome {
        _ if row.trail == watched_trail(row.trail.reach) => None,
        Outcome::Page(page) if page.copy.is_some() => Some(Purpose::Harvested),
        Outcome::Page(_) if row.trail.role != Role::Link => Some(Purpose::Hub),
        Outcome::Listing(_) => Some(Purpose::Listing),
        _ => None,
    }
}

fn links_query(predicates: &[&str], pattern: &str) -> String {
    let iri = |iri: &&str| NamedNodeRef::new_unchecked(iri).to_string();
    let values = Vec::from_iter(predicates.iter().map(iri)).join(" ");
    format!(
        "SELECT DISTINCT ?s ?p ?o WHERE {{ VALUES ?p {{ {values} }} {pattern} FILTER(isIRI(?o)) }}"
    )
}
