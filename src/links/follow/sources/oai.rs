//! Harvests an OAI-PMH 2.0 repository.

use anyhow::{Context, Result, bail, ensure};
use oxrdf::vocab::rdf;
use oxrdf::{Literal, NamedNode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::record::{self, Record, seconds};
use super::{Pull, Warnings};
use crate::links::Undelivered;
use crate::links::follow::client::{body, call, whole};
use crate::links::follow::mirror::Step;
use crate::links::follow::source::stamp;
use crate::links::follow::xml::{self, Element};
use crate::links::follow::{Address, Client, now};
use crate::net::Ending;

const DAY_S: i64 = 86_400;
/// How often everything is listed again, if the repository does not promise to report deletions.
const WHOLE_LIST_INTERVAL_S: i64 = 30 * DAY_S;
/// How often in one pull a list is begun again, after its token was refused.
const MAX_RESTARTS: u32 = 3;
/// After so many failed pulls, a token that still fails is taken to have expired.
const PULLS_OF_A_TOKEN: u32 = 3;
/// The pauses after a 503 that names none.
const BUSY_PAUSES_S: [u64; 3] = [2, 10, 30];
const DATESTAMP: &str = "urn:haypile:terms:datestamp";
const SET: &str = "urn:haypile:terms:set";
const METADATA: &str = "urn:haypile:terms:metadata";
const DUBLIN_CORE: &str = "http://purl.org/dc/";

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// When the last complete list began, by the repository's clock.
    since: Option<i64>,
    /// When the last complete list of everything ended, by ours.
    whole_list_at: i64,
    /// Counts the lists of everything.
    round: i64,
    list: Option<List>,
    /// Whether the records that the last round did not list are still to be asked for.
    is_sweeping: bool,
}

/// A list under way.
#[derive(Default, Serialize, Deserialize)]
struct List {
    from: Option<String>,
    token: Option<String>,
    began: Option<i64>,
}

/// A reply, less its records.
struct Answer {
    root: Element,
    /// Of the identifiers that it listed.
    print: u64,
    records: u64,
    sent: Option<i64>,
}

impl Answer {
    fn error(&self) -> Option<&str> {
        Some(
            self.root
                .child("error")?
                .attribute("code")
                .unwrap_or_default(),
        )
    }

    fn ensure_success(&self) -> Result<()> {
        match (self.error(), self.root.field("error")) {
            (Some(code), Some(text)) => bail!("the repository says {code}: {text:.200}"),
            (Some(code), None) => bail!("the repository says {code}"),
            (None, _) => Ok(()),
        }
    }
}

pub fn pull(pull: &mut Pull<'_>) -> Result<()> {
    let mut cursor: Cursor = pull.mirror.cursor(pull.source)?;
    if cursor.list.is_none() || pull.is_refresh {
        let from = next_from(pull, &cursor)?;
        cursor.round += i64::from(from.is_none());
        cursor.list = Some(List {
            from,
            ..List::default()
        });
    }
    let token = |cursor: &Cursor| cursor.list.as_ref().and_then(|list| list.token.clone());
    let stored = token(&cursor).filter(|_| pull.source.failures >= PULLS_OF_A_TOKEN);
    if let Err(error) = list(pull, &mut cursor) {
        // Some answer an expired token with a bare status, and would hold up the list for good.
        let is_refused = matches!(error.downcast_ref(), Some(Undelivered::Status(_)));
        if !is_refused || stored.is_none() || stored != token(&cursor) {
            return Err(error);
        }
        cursor.list.iter_mut().for_each(|list| list.token = None);
        list(pull, &mut cursor)?;
    }
    sweep(pull, &mut cursor)
}

/// The date to list from; none for everything.
fn next_from(pull: &mut Pull<'_>, cursor: &Cursor) -> Result<Option<String>> {
    let Some(since) = cursor.since.filter(|_| !pull.is_refresh) else {
        return Ok(None);
    };
    let address = bare(&pull.source.plan.address).with([("verb", "Identify")]);
    let answer = ask(pull.client, &address, &mut |_| Ok(()))?;
    answer.ensure_success()?;
    let says = |name| answer.root.child("Identify")?.field(name);
    let is_persistent = says("deletedRecord").is_some_and(|policy| policy == "persistent");
    // A repository that was filled anew has forgotten the records that it had.
    let earliest = says("earliestDatestamp").and_then(|date| seconds(&date));
    let is_rebuilt = is_persistent && earliest >= Some(since);
    // Nothing is said of a record that leaves a set.
    let reports_all = is_persistent && pull.source.plan.address.parameter("set").is_none();
    if is_rebuilt || !reports_all && (now() - cursor.whole_list_at).abs() > WHOLE_LIST_INTERVAL_S {
        return Ok(None);
    }
    // One unit of overlap covers a record that was dated before it could be listed.
    Ok(Some(
        match says("granularity").is_some_and(|unit| unit.contains('T')) {
            true => stamp(since - 1),
            false => day(&stamp(since - DAY_S)),
        },
    ))
}

fn list(pull: &mut Pull<'_>, cursor: &mut Cursor) -> Result<()> {
    let (mut restarts, mut done, mut pages) = (0, 0, foldhash::HashSet::default());
    while let Some(list) = &mut cursor.list {
        let mut step = pull.mirror.step(pull.source)?;
        let address = list_address(&pull.source.plan.address, list);
        let (warnings, round) = (&mut pull.warnings, cursor.round);
        let answer = ask(pull.client, &address, &mut |it| {
            take(&mut step, &it, round, warnings)
        })?;
        match answer.error() {
            Some("badResumptionToken" | "badArgument") if list.token.is_some() => {
                restarts += 1;
                ensure!(
                    restarts <= MAX_RESTARTS,
                    "the repository keeps refusing its own resumption tokens"
                );
                (list.token, list.began, done) = (None, None, 0);
                pages.clear();
                continue;
            }
            // Some declare seconds, and take only days.
            Some("badArgument") if list.from.as_ref().is_some_and(|from| from.contains('T')) => {
                list.from = list.from.as_deref().map(day);
                continue;
            }
            Some("noRecordsMatch") => {}
            Some(_) => answer.ensure_success()?,
            None => ensure!(
                answer.root.child("ListRecords").is_some(),
                "the reply has no list of records"
            ),
        }
        if list.token.is_none() {
            let stated = answer
                .root
                .field("responseDate")
                .and_then(|date| seconds(&date));
            list.began = Some(stated.or(answer.sent).unwrap_or_else(now));
        }
        let token = answer
            .root
            .child("ListRecords")
            .and_then(|it| it.child("resumptionToken"));
        list.token = token.map(Element::text).filter(|token| !token.is_empty());
        let page = (
            answer.print,
            list.token
                .as_ref()
                .map(|it| xxhash_rust::xxh3::xxh3_64(it.as_bytes())),
        );
        ensure!(
            pages.insert(page),
            "the repository's resumption tokens lead in a circle"
        );
        done += answer.records;
        let total = token.and_then(|token| token.attribute("completeListSize")?.parse().ok());
        pull.progress.advance("harvesting records", done, total);
        // Records come in no order, so the date moves on only when all have come.
        if let Some(list) = cursor.list.take_if(|list| list.token.is_none()) {
            cursor.since = list.began;
            if list.from.is_none() {
                (cursor.whole_list_at, cursor.is_sweeping) = (now(), true);
            }
            step.declare_filled()?;
        }
        step.commit(&cursor)?;
    }
    Ok(())
}

/// Asks for each record that a whole list left out. A list can skip one that changes meanwhile.
fn sweep(pull: &mut Pull<'_>, cursor: &mut Cursor) -> Result<()> {
    let (address, mut after) = (&pull.source.plan.address, String::new());
    let set = address.parameter("set");
    while cursor.is_sweeping {
        let mut step = pull.mirror.step(pull.source)?;
        let Some(identifier) = step.unseen(cursor.round, &after)? else {
            cursor.is_sweeping = false;
            return step.commit(&cursor);
        };
        let format = format_of(address);
        let question = [
            ("verb", "GetRecord"),
            ("identifier", &identifier),
            ("metadataPrefix", &format),
        ];
        let mut found = None;
        let answer = ask(pull.client, &bare(address).with(question), &mut |record| {
            found = Some(record);
            Ok(())
        })?;
        if !matches!(
            answer.error(),
            Some("idDoesNotExist" | "cannotDisseminateFormat")
        ) {
            answer.ensure_success()?;
        }
        match found.filter(|record| set.as_ref().is_none_or(|set| is_in(record, set))) {
            Some(record) => take(&mut step, &record, cursor.round, &mut pull.warnings)?,
            None => delete(&mut step, &identifier)?,
        }
        step.commit(&cursor)?;
        after = identifier;
    }
    Ok(())
}

fn ask(
    client: &mut Client,
    address: &Address,
    each: &mut dyn FnMut(Element) -> Result<()>,
) -> Result<Answer> {
    let mut pauses = BUSY_PAUSES_S.into_iter();
    let mut reply = loop {
        let reply = client.fetch(call(address, "text/xml, application/xml"))?;
        match pauses.next().filter(|_| reply.status() == 503) {
            Some(pause) => std::thread::sleep(std::time::Duration::from_secs(pause)),
            None => break reply,
        }
    };
    // Errors of the protocol come with any status, such as Zenodo's 422.
    let is_oai = xml::root_name(&mut body(&mut reply)).is_some_and(|root| root == "OAI-PMH");
    if !is_oai || reply.reply.ending != Ending::Whole {
        reply = whole(reply)?;
    }
    ensure!(is_oai, "the reply is not OAI-PMH");
    let (mut print, mut records) = (Xxh3Default::new(), 0);
    let root = xml::read(&mut body(&mut reply), &["record"], &mut |record| {
        print.update(identifier(&record).unwrap_or_default().as_bytes());
        records += 1;
        each(record)
    });
    let sent = reply
        .reply
        .head
        .date()
        .and_then(|date| jiff::Timestamp::try_from(date).ok());
    Ok(Answer {
        root: root.context("the repository's reply")?,
        print: print.digest(),
        records,
        sent: sent.map(jiff::Timestamp::as_second),
    })
}

fn take(step: &mut Step<'_>, element: &Element, round: i64, warnings: &mut Warnings) -> Result<()> {
    let Some((identifier, header)) = identifier(element).zip(element.child("header")) else {
        warnings.add("a record has no identifier, and is left out".into());
        return Ok(());
    };
    if header.attribute("status") == Some("deleted") {
        return delete(step, &identifier);
    }
    if element.is_cut {
        warnings.add(format!("{identifier} is larger than 8 MiB, and is cut"));
    } else if element.is_mended {
        warnings.add(format!(
            "{identifier} is not well-formed XML, and was mended"
        ));
    }
    let mut record = Record::new(&identifier);
    header
        .all("datestamp")
        .for_each(|date| record.add_text(DATESTAMP, date));
    header
        .all("setSpec")
        .for_each(|set| record.add_text(SET, set));
    for metadata in element.all("metadata").flat_map(Element::children) {
        describe(&mut record, metadata);
    }
    step.see(&identifier, round)?;
    step.replace(&record.subject, &record.triples)
}

/// Each field of Dublin Core is a triple. Any other format is kept whole.
fn describe(record: &mut Record, metadata: &Element) {
    let mut is_all_described = true;
    for field in metadata.children() {
        let property = NamedNode::new(format!("{}{}", field.namespace, field.name));
        match property
            .ok()
            .filter(|_| field.namespace.starts_with(DUBLIN_CORE))
        {
            Some(property) => record.add_text(property.as_str(), field),
            None => is_all_described = false,
        }
        if field.name == "identifier" {
            record.add_page(&field.text());
        }
    }
    if !is_all_described {
        record.add(
            METADATA,
            Literal::new_typed_literal(metadata.to_xml(), rdf::XML_LITERAL),
        );
    }
}

fn delete(step: &mut Step<'_>, identifier: &str) -> Result<()> {
    step.forget(identifier)?;
    step.replace(&record::subject(identifier), &[])
}

fn identifier(record: &Element) -> Option<String> {
    record.child("header")?.field("identifier")
}

/// A set holds the records of those below it (section 2.6).
fn is_in(record: &Element, set: &str) -> bool {
    let mut sets = record
        .all("header")
        .flat_map(|header| header.all("setSpec"));
    sets.any(|own| format!("{}:", own.text()).starts_with(&format!("{set}:")))
}

fn list_address(address: &Address, list: &List) -> Address {
    let start = bare(address).with([("verb", "ListRecords")]);
    // A token stands for all other arguments (section 3.5).
    if let Some(token) = &list.token {
        return start.with([("resumptionToken", &**token)]);
    }
    let (format, set) = (Some(format_of(address)), address.parameter("set"));
    let arguments = [
        ("metadataPrefix", &format),
        ("set", &set),
        ("from", &list.from),
    ];
    start.with(
        arguments
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.as_deref()?))),
    )
}

/// The repository's base URL, which people paste with a request on its end.
fn bare(address: &Address) -> Address {
    address.without(&[
        "verb",
        "metadataPrefix",
        "set",
        "from",
        "until",
        "identifier",
        "resumptionToken",
    ])
}

fn format_of(address: &Address) -> String {
    address
        .parameter("metadataPrefix")
        .unwrap_or("oai_dc".into())
}

fn day(time: &str) -> String {
    time.split('T').next().unwrap_or(time).to_owned()
}
