//! Answers the six verbs (4) from the ledger.

use anyhow::{Result, ensure};
use maud::{Markup, html};

use super::request::{Fault, OAI_DC, Request, Selection, Verb};
use super::{dublin_core, sets};
use crate::links::publish::{About, Item, Ledger, xml_document};
use crate::pile::phrases::moment;

const NAMESPACE: &str = "http://www.openarchives.org/OAI/2.0/";
/// A list is split at so many records.
pub(super) const RECORDS_PER_REPLY: usize = 200;
/// A list of identifiers or sets is split at so many.
pub(super) const NAMES_PER_REPLY: usize = 1000;
/// The protocol requires an address, and this one can belong to nobody (RFC 2606).
const NO_EMAIL: &str = "unknown@haypile.invalid";

/// A repository, for one request.
pub struct Provider<'a> {
    /// The records.
    pub ledger: &'a Ledger,
    /// Its name, and whom to write to.
    pub about: &'a About,
    /// The address that requests go to.
    pub base_url: &'a str,
    /// Seconds since 1970, from before the ledger was opened.
    pub now: u64,
}

impl Provider<'_> {
    /// The XML for a request. An error condition of the protocol is such a reply too.
    pub fn answer(&self, arguments: &[(String, String)]) -> Result<String> {
        let request = Request::check(arguments);
        // A bad verb or argument is not repeated (3.2).
        let echo = [
            "verb",
            "identifier",
            "metadataPrefix",
            "from",
            "until",
            "set",
            "resumptionToken",
        ];
        let [verb, identifier, prefix, from, until, set, token] =
            echo.map(|name| request.as_ref().ok()?.get(name));
        let answered = request
            .map_err(Into::into)
            .and_then(|request| self.reply_to(&request));
        let body = match answered {
            Ok(body) => body,
            Err(error) => {
                let fault = error.downcast::<Fault>()?;
                html! { error code=(fault.code) { (fault.message) } }
            }
        };
        Ok(xml_document(html! {
            OAI-PMH xmlns=(NAMESPACE) xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
                xsi:schemaLocation={ (NAMESPACE) " " (NAMESPACE) "OAI-PMH.xsd" } {
                responseDate { (moment(self.now)) }
                request verb=[verb] identifier=[identifier] metadataPrefix=[prefix] from=[from]
                    until=[until] set=[set] resumptionToken=[token] { (self.base_url) }
                "\n" (body)
            }
        }))
    }

    fn reply_to(&self, request: &Request) -> Result<Markup> {
        let item = request
            .get("identifier")
            .map(|name| self.find(name))
            .transpose()?;
        ensure!(
            request
                .get("metadataPrefix")
                .is_none_or(|prefix| prefix == OAI_DC),
            Fault::new(
                "cannotDisseminateFormat",
                format!("The only format is {OAI_DC}.")
            )
        );
        let selection = request.selection(self.ledger.summary.id)?;
        Ok(match request.verb {
            Verb::Identify => self.identify(),
            Verb::ListMetadataFormats => formats(item.as_ref())?,
            Verb::GetRecord => {
                html! { GetRecord { @if let Some(item) = item { (self.record(&item)) } } }
            }
            Verb::ListSets => html! { ListSets { (self.sets(&selection)?) } },
            Verb::ListIdentifiers => {
                let headers = self.list(&selection, NAMES_PER_REPLY, Self::header)?;
                html! { ListIdentifiers { (headers) } }
            }
            Verb::ListRecords => {
                let records = self.list(&selection, RECORDS_PER_REPLY, Self::record)?;
                html! { ListRecords { (records) } }
            }
        })
    }

    fn identify(&self) -> Markup {
        html! {
            Identify {
                repositoryName { (self.about.title) }
                baseURL { (self.base_url) }
                protocolVersion { "2.0" }
                adminEmail { (self.about.email.as_deref().unwrap_or(NO_EMAIL)) }
                earliestDatestamp { (moment(self.ledger.history[0].time)) }
                deletedRecord { "persistent" }
                granularity { "YYYY-MM-DDThh:mm:ssZ" }
            }
        }
    }

    fn identifier(&self, key: u64) -> String {
        self.ledger.urn(format_args!("record:{key:016x}"))
    }

    fn find(&self, identifier: &str) -> Result<Item> {
        let digits = identifier.rsplit(':').next().unwrap_or_default();
        let key = u64::from_str_radix(digits, 16).unwrap_or_default();
        let item = self.ledger.items_from(key)?.next().transpose()?;
        let item = item.filter(|item| self.identifier(item.record.key) == identifier);
        Ok(item.ok_or_else(|| Fault::new("idDoesNotExist", "No record has this identifier."))?)
    }

    fn datestamp(&self, item: &Item) -> u64 {
        self.ledger.history[item.changeset as usize].time
    }

    fn header(&self, item: &Item) -> Markup {
        html! {
            header status=[item.record.triples.is_empty().then_some("deleted")] {
                identifier { (self.identifier(item.record.key)) }
                datestamp { (moment(self.datestamp(item))) }
                @for set in &item.record.sets { setSpec { (sets::spec(set)) } }
            }
        }
    }

    fn record(&self, item: &Item) -> Markup {
        html! {
            record {
                (self.header(item))
                @if !item.record.triples.is_empty() {
                    metadata { (dublin_core::metadata(&item.record)) }
                }
            }
        }
    }

    fn require_sets(&self) -> Result<()> {
        let has_sets = self.ledger.sets().next().transpose()?.is_some();
        ensure!(
            has_sets,
            Fault::new("noSetHierarchy", "This repository has no sets.")
        );
        Ok(())
    }

    fn list(
        &self,
        part: &Selection,
        most: usize,
        show: fn(&Self, &Item) -> Markup,
    ) -> Result<Markup> {
        if !part.set.is_empty() {
            self.require_sets()?;
        }
        let is_in_range = |time: u64| (part.from..=part.until).contains(&(time as i64));
        let times = || self.ledger.history.iter().map(|changeset| changeset.time);
        let (mut shown, mut next) = (Vec::new(), None);
        // Most visits find nothing new, and need not read the items.
        if times().any(is_in_range) {
            for item in self.ledger.items_from(part.key)? {
                let item = item?;
                let is_in_set = || {
                    item.record
                        .sets
                        .iter()
                        .any(|set| sets::is_within(set, &part.set))
                };
                if !(is_in_range(self.datestamp(&item)) && (part.set.is_empty() || is_in_set())) {
                    continue;
                }
                if shown.len() == most {
                    next = Some(item.record.key);
                    break;
                }
                shown.push(show(self, &item));
            }
        }
        ensure!(
            !shown.is_empty(),
            Fault::new("noRecordsMatch", "No record fits the arguments.")
        );
        let (summary, is_whole) = (
            &self.ledger.summary,
            part.set.is_empty() && times().all(is_in_range),
        );
        Ok(reply(
            part,
            &shown,
            next,
            is_whole.then_some(summary.records + summary.deleted),
        ))
    }

    fn sets(&self, part: &Selection) -> Result<Markup> {
        self.require_sets()?;
        let (mut shown, mut total, mut field) = (Vec::new(), 0, None);
        let mut offer = |spec: String, name: &str| {
            if total >= part.key && shown.len() < NAMES_PER_REPLY {
                shown.push(html! { set { setSpec { (spec) } setName { (name) } } });
            }
            total += 1;
        };
        for set in self.ledger.sets() {
            let set = set?;
            if field.as_ref() != Some(&set.0) {
                offer(sets::level(&set.0), &format!("By {}", set.0));
            }
            offer(sets::spec(&set), &set.1);
            field = Some(set.0);
        }
        ensure!(!shown.is_empty(), Fault::token());
        let next = Some(part.key + shown.len() as u64).filter(|&next| next < total);
        Ok(reply(part, &shown, next, Some(total)))
    }
}

fn formats(item: Option<&Item>) -> Result<Markup> {
    ensure!(
        item.is_none_or(|item| !item.record.triples.is_empty()),
        Fault::new("noMetadataFormats", "This record is deleted.")
    );
    Ok(html! {
        ListMetadataFormats {
            metadataFormat {
                metadataPrefix { (OAI_DC) }
                schema { (dublin_core::SCHEMA) }
                metadataNamespace { (dublin_core::NAMESPACE) }
            }
        }
    })
}

/// One part of a list. The last of several has an empty token, and a whole list has none (3.5).
fn reply(part: &Selection, shown: &[Markup], next: Option<u64>, total: Option<u64>) -> Markup {
    let token = next.map(|key| {
        let mut rest = part.clone();
        (rest.key, rest.cursor) = (key, part.cursor + shown.len() as u64);
        rest
    });
    html! {
        @for one in shown { (one) "\n" }
        @if token.is_some() || part.cursor > 0 {
            resumptionToken completeListSize=[total] cursor=(part.cursor) {
                @if let Some(token) = token { (token) }
            }
        }
    }
}
