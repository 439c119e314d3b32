//! Finds out how a URL can be followed.

use anyhow::{Context, Result, bail};

use super::client::{body, call, opening, origin_of, page, whole};
use super::description::{Description, header_link};
use super::{Address, Client, Kind, Plan, xml};
use crate::links::live::{Counter, LAST_PUBLISHED};
use crate::links::sparql::Endpoint;
use crate::links::{Delivery, triples};
use crate::page::{self, Link, PageReader, Sink, Zone};

const ACCEPT: &str =
    "application/atom+xml, text/turtle;q=0.9, application/rdf+xml;q=0.8, */*;q=0.5";
/// A longer reply is no description, and its start says what it is.
const LOOK_BYTES: u64 = 4 << 20;

/// A plan, and how often the source suggests to be pulled.
pub struct Found {
    pub plan: Plan,
    pub interval_s: Option<i64>,
}

impl From<Plan> for Found {
    fn from(plan: Plan) -> Self {
        Self {
            plan,
            interval_s: None,
        }
    }
}

/// The way to follow what is at `address`, or what it leads to; of one kind, if that is given.
pub fn discover(client: &mut Client, address: &Address, kind: Option<Kind>) -> Result<Found> {
    let plain = |kind| Ok(Plan::new(kind, address.clone()).into());
    let path = address.url.path();
    let is_oai = ["verb", "metadataPrefix"]
        .iter()
        .any(|name| address.parameter(name).is_some());
    match kind {
        Some(kind @ (Kind::Oai | Kind::Node)) => return plain(kind),
        None if is_oai => return plain(Kind::Oai),
        None | Some(Kind::Live) if path.ends_with(LAST_PUBLISHED) => {
            let folder = address.join(".").context("it is in no folder")?;
            return Ok(live(client, folder).into());
        }
        _ => {}
    }
    let mut search = Search { client, kind };
    let (first, problem) = match search.look(address, true) {
        Ok(found) => (found, None),
        Err(error) => (None, Some(error)),
    };
    if let Some(found) = first.or_else(|| search.guess(address)) {
        return Ok(found);
    }
    match problem {
        Some(error) => Err(error),
        None => bail!(
            "found nothing to follow at {}: no feed, VoID description, OAI-PMH repository, \
             changesets, SPARQL endpoint or RDF",
            address.url
        ),
    }
}

struct Search<'a> {
    client: &'a mut Client,
    kind: Option<Kind>,
}

impl Search<'_> {
    fn wants(&self, kind: Kind) -> bool {
        self.kind.is_none_or(|wanted| wanted == kind)
    }

    /// Judges by what is at the address. One that the user named may be a page, or plain RDF.
    fn look(&mut self, address: &Address, is_named: bool) -> Result<Option<Found>> {
        let mut parcel = page(address, ACCEPT);
        parcel.request.body_limit_bytes = LOOK_BYTES;
        let mut reply = self.client.fetch(parcel)?;
        let plain = |kind| Some(Plan::new(kind, address.clone()).into());
        let root = xml::root_name(&mut body(&mut reply)).unwrap_or_default();
        if root == "OAI-PMH" && self.wants(Kind::Oai) {
            return Ok(plain(Kind::Oai));
        }
        if reply.status() >= 300 {
            return whole(reply).map(|_| None);
        }
        let start = opening(&mut reply, 4096);
        let is_feed = matches!(&*root, "feed" | "rss")
            || root == "RDF" && start.contains("purl.org/rss/1.0/");
        if is_feed {
            return Ok(plain(Kind::Feed).filter(|_| self.wants(Kind::Feed)));
        }
        if root.eq_ignore_ascii_case("html")
            || reply
                .reply
                .head
                .media_type()
                .is_some_and(|it| it == "text/html")
        {
            let leads = if is_named {
                leads_of(&mut reply)
            } else {
                Vec::new()
            };
            return Ok(leads.iter().find_map(|lead| self.look(lead, false).ok()?));
        }
        if let Some(found) = Description::read(&mut reply)
            .ok()
            .and_then(|it| self.choose(it))
        {
            return Ok(Some(found));
        }
        // An endpoint describes itself in RDF when it is asked nothing.
        let is_service = start.contains("sparql-service-description");
        let is_dump = is_named && self.wants(Kind::Dump) && !is_service && has_triple(&mut reply);
        Ok(is_dump.then(|| {
            let dumps = vec![address.clone()];
            Plan {
                dumps,
                ..Plan::new(Kind::Dump, address.clone())
            }
            .into()
        }))
    }

    fn choose(&self, description: Description) -> Option<Found> {
        let Description {
            feed,
            changesets,
            endpoint,
            dumps,
            ..
        } = description;
        let ways = [
            (Kind::Feed, feed),
            (Kind::Live, changesets),
            (Kind::Dump, dumps.first().cloned()),
            (Kind::Sparql, endpoint),
        ];
        let mut ways = ways.into_iter().filter(|&(kind, _)| self.wants(kind));
        let mut plan = ways.find_map(|(kind, address)| Some(Plan::new(kind, address?)))?;
        if matches!(plan.kind, Kind::Live | Kind::Dump)
            || plan.kind == Kind::Feed && description.has_changeset_feed
        {
            plan.dumps = dumps;
        }
        Some(Found {
            plan,
            interval_s: description.interval_s,
        })
    }

    /// Tries the places and the questions that each protocol has.
    fn guess(&mut self, address: &Address) -> Option<Found> {
        let plain = |kind| Some(Plan::new(kind, address.clone()).into());
        if self.wants(Kind::Live)
            && (self.start_of(&address.within(LAST_PUBLISHED)))
                .is_some_and(|it| it.parse::<Counter>().is_ok())
        {
            return Some(live(self.client, address.clone()).into());
        }
        if self.wants(Kind::Oai)
            && (self.start_of(&address.with([("verb", "Identify")])))
                .is_some_and(|it| it.contains("<OAI-PMH"))
        {
            return plain(Kind::Oai);
        }
        if self.wants(Kind::Sparql) {
            let bare = address.without(&["query"]);
            let (endpoint, query) = (
                Endpoint::new(bare.url, bare.reach),
                "SELECT * WHERE { ?s ?p ?o } LIMIT 1",
            );
            if endpoint
                .select_once(&mut self.client.courier, query, |_| Ok(()))
                .is_ok()
            {
                return plain(Kind::Sparql);
            }
        }
        let places = [
            Some(address.within("void.ttl")),
            address.join("/.well-known/void"),
        ];
        places
            .iter()
            .flatten()
            .find_map(|place| self.look(place, false).ok()?)
    }

    fn start_of(&mut self, address: &Address) -> Option<String> {
        let mut reply = whole(self.client.fetch(call(address, "*/*")).ok()?).ok()?;
        Some(opening(&mut reply, 1024))
    }
}

/// A folder of changesets. Beside one of haypile's lies the dump to start from.
fn live(client: &mut Client, folder: Address) -> Plan {
    let dump = folder.within("").join("../dump.nt.gz").filter(|dump| {
        let mut parcel = page(dump, triples::ACCEPT);
        parcel.request.body_limit_bytes = 64 * 1024;
        let start = client
            .fetch(parcel)
            .map(|mut reply| opening(&mut reply, 100));
        start.is_ok_and(|start| start.lines().next().and_then(Counter::of_dump).is_some())
    });
    Plan {
        dumps: Vec::from_iter(dump),
        ..Plan::new(Kind::Live, folder)
    }
}

fn has_triple(reply: &mut Delivery) -> bool {
    let (base, mut has_triple) = (reply.url.to_string(), false);
    let first = triples::read(body(reply), &base, |_| {
        has_triple = true;
        bail!("one is enough")
    });
    first.is_err() && has_triple
}

/// The feeds that a page names, and its description.
fn leads_of(reply: &mut Delivery) -> Vec<Address> {
    struct Deaf;
    impl Sink for Deaf {
        fn text(&mut self, _: &str, _: Zone) {}
        fn block_end(&mut self) {}
        fn link_start(&mut self, _: Link<'_>) {}
        fn link_end(&mut self) {}
    }
    let (place, described) = (origin_of(reply), header_link(reply, "describedby"));
    let facts = PageReader::new().read(
        &mut body(reply),
        page::Kind::Html,
        None,
        &place.url,
        &mut Deaf,
    );
    let feeds = facts
        .feeds
        .into_iter()
        .filter_map(|feed| place.beside(feed));
    feeds.chain(described).collect()
}
