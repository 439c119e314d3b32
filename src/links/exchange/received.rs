//! The links that other data sets have made to this one, as their owners have sent them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use oxrdf::{NamedNodeRef, NamedOrBlankNodeRef, TermRef, TripleRef};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{LINKS, MAX_BODY_BYTES, Rejection, malformed};
use crate::links::database::{Database, begin, copy_rows};
use crate::links::follow::client::body;
use crate::links::follow::wire::accepted;
use crate::links::follow::{Address, Client, now};
use crate::links::{Parcel, triples};
use crate::site::ADDRESS_LIMIT_BYTES;
use crate::storage::Disk;

/// The file.
pub const RECEIVED: Database = Database {
    name: "links/received.sqlite",
    kind: *b"HayR",
    // A sender who has withdrawn keeps its row, so that a merge does not bring its links back.
    tables: "CREATE TABLE senders (name TEXT PRIMARY KEY, changed INTEGER NOT NULL,
            links INTEGER NOT NULL, bytes INTEGER NOT NULL);
        CREATE TABLE links (sender TEXT NOT NULL, target TEXT NOT NULL, subject TEXT NOT NULL,
            predicate TEXT NOT NULL, PRIMARY KEY (sender, target, subject, predicate)) WITHOUT ROWID;",
    is_private: false,
};
const MAX_SENDERS: i64 = 1000;
const MAX_NAME_BYTES: usize = 200;
/// All senders' links together: about two million.
const MAX_KEPT_BYTES: i64 = 256 << 20;

/// What a message does to its sender's links.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Its links are all that there are now.
    Replace,
    /// Its links are further ones.
    Add,
    /// Its links no longer hold.
    Delete,
    /// None holds any more.
    Withdraw,
}

/// Subject, predicate and target.
pub type Link<'a> = [&'a str; 3];

/// The links that have been received.
pub struct Received(Connection);

impl Received {
    /// Opens the file, and makes it if it is missing.
    pub fn open(disk: &Disk) -> Result<Self> {
        RECEIVED.open(disk).map(Self)
    }

    /// Opens the file for reading, if the pile has it.
    pub fn read(disk: &Disk) -> Result<Option<Self>> {
        Ok(RECEIVED.read(disk)?.map(Self))
    }

    /// Takes a message in N-Triples, whole or not at all. Gives the links that its sender now has.
    pub fn take(&self, sender: &str, mode: Mode, message: &[u8]) -> Result<i64> {
        if sender.is_empty() || sender.len() > MAX_NAME_BYTES || sender.contains(char::is_control) {
            return Err(malformed(format!(
                "a sender's name is one line of 1 to {MAX_NAME_BYTES} bytes"
            )));
        }
        let transaction = begin(&self.0)?;
        let tally =
            "SELECT coalesce(sum(links), 0), coalesce(sum(bytes), 0) FROM senders WHERE name = ?";
        let (mut links, mut bytes): (i64, i64) =
            transaction.query_row(tally, [sender], |row| row.try_into())?;
        if matches!(mode, Mode::Replace | Mode::Withdraw) {
            transaction.execute("DELETE FROM links WHERE sender = ?", [sender])?;
            (links, bytes) = (0, 0);
        }
        let (statement, sign) = match mode {
            Mode::Replace | Mode::Add => (
                "INSERT INTO links VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                1,
            ),
            _ => (
                "DELETE FROM links WHERE (sender, target, subject, predicate) = (?, ?, ?, ?)",
                -1,
            ),
        };
        for triple in oxttl::NTriplesParser::new().for_slice(message) {
            let triple = triple.map_err(malformed)?;
            let no_link = || malformed("a link is three IRIs, of at most 8 KiB each");
            let [subject, predicate, target] = link(triple.as_ref()).ok_or_else(no_link)?;
            let values = [sender, target, subject, predicate];
            let change = sign * transaction.prepare_cached(statement)?.execute(values)? as i64;
            (links, bytes) = (
                links + change,
                bytes + change * values.concat().len() as i64,
            );
        }
        transaction.execute(
            "INSERT INTO senders VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET changed = max(?2, changed + 1), links = ?3, bytes = ?4",
            params![sender, now(), links, bytes],
        )?;
        let total = "SELECT count(*), sum(bytes) FROM senders";
        let (senders, kept): (i64, i64) = transaction.query_row(total, [], |row| row.try_into())?;
        if senders > MAX_SENDERS || kept > MAX_KEPT_BYTES && sign > 0 {
            let limits = format!("a node keeps 256 MiB of links, from {MAX_SENDERS} senders");
            return Err(Rejection::Full(limits).into());
        }
        transaction.commit()?;
        Ok(links)
    }

    /// Whether a sender has a link to `target`, or to something that starts with `start`.
    pub(super) fn leads_to(&self, sender: &str, target: &str, start: &str) -> Result<bool> {
        let select = "SELECT EXISTS (SELECT 1 FROM links WHERE sender = ?1 AND target = ?2)
            OR EXISTS (SELECT 1 FROM links WHERE sender = ?1 AND target BETWEEN ?3 AND ?3 || char(1114111))";
        Ok(self
            .0
            .prepare_cached(select)?
            .query_row([sender, target, start], |row| row.get(0))?)
    }

    /// Passes on every link with its sender.
    pub fn each(&self, mut each: impl FnMut(&str, Link<'_>) -> Result<()>) -> Result<()> {
        let mut select = self
            .0
            .prepare("SELECT sender, subject, predicate, target FROM links")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let text = |column| anyhow::Ok(row.get_ref(column)?.as_str()?);
            each(text(0)?, [text(1)?, text(2)?, text(3)?])?;
        }
        Ok(())
    }

    /// Takes from another pile the links of each sender that it has heard from more recently.
    pub fn absorb(&self, other: &Self) -> Result<()> {
        let (_one_state, transaction) = (other.0.unchecked_transaction()?, begin(&self.0)?);
        let mut senders = other
            .0
            .prepare("SELECT rowid, name, changed FROM senders")?;
        for sender in senders.query_map([], |row| <(i64, String, i64)>::try_from(row))? {
            let (id, name, changed) = sender?;
            let known = "SELECT EXISTS (SELECT 1 FROM senders WHERE name = ? AND changed >= ?)";
            if transaction.query_row(known, params![name, changed], |row| row.get(0))? {
                continue;
            }
            transaction.execute("DELETE FROM links WHERE sender = ?", [&name])?;
            let row = format!("FROM senders WHERE rowid = {id}");
            copy_rows(
                &other.0,
                &format!("SELECT * {row}"),
                &self.0,
                "REPLACE INTO senders VALUES (?, ?, ?, ?)",
            )?;
            let links = format!("SELECT * FROM links WHERE sender = (SELECT name {row})");
            copy_rows(
                &other.0,
                &links,
                &self.0,
                "INSERT INTO links VALUES (?, ?, ?, ?)",
            )?;
        }
        Ok(transaction.commit()?)
    }
}

fn link(triple: TripleRef<'_>) -> Option<Link<'_>> {
    let (NamedOrBlankNodeRef::NamedNode(subject), TermRef::NamedNode(target)) =
        (triple.subject, triple.object)
    else {
        return None;
    };
    let iris = [subject, triple.predicate, target].map(NamedNodeRef::as_str);
    iris.iter()
        .all(|iri| iri.len() <= ADDRESS_LIMIT_BYTES)
        .then_some(iris)
}

/// A link as a line of N-Triples.
pub fn line([subject, predicate, target]: Link<'_>) -> String {
    format!("<{subject}> <{predicate}> <{target}> .\n")
}

/// Our links on their way to the node that holds their targets.
pub struct Sending<'a> {
    /// Bears the node's token.
    pub client: &'a mut Client,
    /// The node.
    pub node: Address,
    /// The name under which it keeps them.
    pub name: &'a str,
    /// What they do there.
    pub mode: Mode,
}

impl Sending<'_> {
    /// Sends the links of an RDF file whose targets start with one of `starts`, or all of them.
    /// Gives how many it sent, and how many the node now has of ours.
    pub fn send_file(&mut self, path: &Path, starts: &[String]) -> Result<(u64, u64)> {
        let each_link = |each: &mut dyn FnMut(Link<'_>) -> Result<()>| {
            triples::read_file(path, |triple| {
                let is_wanted = |link: &Link<'_>| {
                    let is_sound = link.iter().all(|iri| NamedNodeRef::new(iri).is_ok());
                    let is_aimed =
                        starts.is_empty() || starts.iter().any(|start| link[2].starts_with(start));
                    is_sound && is_aimed && triple.predicate != oxrdf::vocab::rdf::TYPE
                };
                link(triple).filter(is_wanted).map_or(Ok(()), &mut *each)
            })
        };
        // A file that turns out to be broken must not have replaced anything.
        let mut count = 0;
        each_link(&mut |_| {
            count += 1;
            Ok(())
        })?;
        ensure!(count > 0, "{} has no links to send", path.display());
        let mut message = String::new();
        each_link(&mut |link| {
            if message.len() + 4 * ADDRESS_LIMIT_BYTES > MAX_BODY_BYTES {
                self.send(std::mem::take(&mut message))?;
            }
            message += &line(link);
            Ok(())
        })?;
        Ok((count, self.send(message)?))
    }

    /// Sends one message, and gives the links that the node now has of ours.
    pub fn send(&mut self, message: String) -> Result<u64> {
        let mode = serde_json::to_value(self.mode)?;
        let parameters = [
            ("sender", self.name),
            ("mode", mode.as_str().unwrap_or_default()),
        ];
        let address = self.node.within(&LINKS[1..]).with(parameters);
        let parcel = Parcel::post(
            address.url,
            address.reach,
            "application/n-triples",
            message.into(),
        );
        let mut reply = accepted(self.client.fetch(parcel)?)?;
        if self.mode == Mode::Replace {
            self.mode = Mode::Add;
        }
        let answer: Option<serde_json::Value> =
            serde_json::from_reader(std::io::Read::take(body(&mut reply), 4096)).ok();
        answer
            .and_then(|it| it["links"].as_u64())
            .context("the reply is not a node's")
    }
}
