//! Which events a peer wants, and the next batch of them.

use anyhow::Result;
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::malformed;
use super::received::Received;
use crate::links::follow::wire::MAX_BATCH_BYTES;
use crate::links::follow::{Mirror, TOLD_BY, is_followed};
use crate::links::publish::has_secret;
use crate::links::{Event, Level, last_event, read_events};
use crate::settings::parse_address;
use crate::storage::{Disk, Folder};

/// A longer list is sent as links.
const MAX_RESOURCES: usize = 100;

/// The parameters of a request for changes, less its cursor.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// All that the node has noticed.
    Everything,
    /// What concerns these resources.
    About(Vec<String>),
    /// What concerns the targets of the links that were sent under this name.
    Links(String),
    /// What a feed announces, which the node watches as long as anybody subscribes to it.
    Feed(Url),
}

/// The events of a scope between two cursors.
#[derive(Default)]
pub struct Batch {
    after: u64,
    /// What to ask after next.
    pub cursor: u64,
    more: bool,
    events: Vec<Value>,
    bytes: usize,
}

impl Scope {
    /// The scope that a URL's query names.
    pub fn of_query(query: &str) -> Result<Self> {
        let mut scope = Self::Everything;
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            match (&*name, &mut scope) {
                ("after" | "mark", _) => {}
                ("about", Self::About(all)) if all.len() < MAX_RESOURCES => all.push(value.into()),
                ("about", Self::About(_)) => {
                    return Err(malformed(format!(
                        "name at most {MAX_RESOURCES} resources, or send links to them"
                    )));
                }
                ("about", Self::Everything) => scope = Self::About(vec![value.into()]),
                ("links", Self::Everything) => scope = Self::Links(value.into()),
                ("feed", Self::Everything) => {
                    scope = Self::Feed(parse_address(&value).map_err(malformed)?)
                }
                _ => return Err(malformed("the scope is one of about, links and feed")),
            }
        }
        Ok(scope)
    }

    /// The query that names it.
    pub fn query(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        match self {
            Self::Everything => &mut query,
            Self::About(resources) => query.extend_pairs(resources.iter().map(|it| ("about", it))),
            Self::Links(name) => query.append_pair("links", name),
            Self::Feed(url) => query.append_pair("feed", url.as_str()),
        }
        .finish()
    }

    /// The cursor after which nothing has happened yet.
    pub fn end(&self, disk: &Disk) -> Result<u64> {
        match self {
            Self::Feed(_) => Mirror::read(disk)?.map_or(Ok(0), |mirror| mirror.last_news()),
            _ => Ok(last_event(&Folder::new(disk.clone()))?),
        }
    }

    /// Stands for the event at a cursor. A log that was put back or merged has another there.
    pub fn mark(&self, disk: &Disk, cursor: u64) -> Result<Option<String>> {
        let mut mark = None;
        if let Some(before) = cursor
            .checked_sub(1)
            .filter(|_| !matches!(self, Self::Feed(_)))
        {
            let read = read_events(&Folder::new(disk.clone()), before, |event| {
                mark = Some(format!("{:016x}", event.id() as u64));
                Err(anyhow::anyhow!("one is enough"))
            });
            if mark.is_none() {
                read?;
            }
        }
        Ok(mark)
    }

    /// The first events after a cursor. One from beyond the end is of an earlier log, and starts
    /// this one from its beginning.
    pub fn batch(&self, disk: &Disk, after: u64) -> Result<Batch> {
        let end = self.end(disk)?;
        let after = if after > end { 0 } else { after };
        let mut batch = Batch {
            after,
            cursor: after,
            ..Batch::default()
        };
        match self {
            _ if after == end => {}
            Self::Feed(url) => {
                if let Some(mirror) = Mirror::read(disk)?
                    && let Some(source) = mirror.source(url.as_str(), true)?
                {
                    mirror.read_news(&source, after, &mut |event| batch.take(&event))?;
                }
            }
            _ => self.read_log(disk, &mut batch)?,
        }
        if !batch.more {
            batch.cursor = batch.cursor.max(end);
        }
        Ok(batch)
    }

    fn read_log(&self, disk: &Disk, batch: &mut Batch) -> Result<()> {
        let received = Received::read(disk)?;
        let read = read_events(&Folder::new(disk.clone()), batch.after, |event| {
            if let Some(event) = for_peers(event)
                && self.covers(&event, received.as_ref())?
            {
                anyhow::ensure!(batch.take(&event), "the batch is full");
            }
            Ok(())
        });
        if batch.more { Ok(()) } else { read.map(drop) }
    }

    /// A change to a document concerns the resources within it, and so does one to a data set.
    fn covers(&self, event: &Event, received: Option<&Received>) -> Result<bool> {
        for address in event.from.iter().chain(&event.to) {
            let within = if event.level == Level::DataSet {
                address.clone()
            } else {
                format!("{address}#")
            };
            let is_covered = match (self, received) {
                (Self::About(all), _) => all
                    .iter()
                    .any(|it| it == address || it.starts_with(&within)),
                (Self::Links(name), Some(received)) => received.leads_to(name, address, &within)?,
                (Self::Links(_), None) => false,
                _ => true,
            };
            if is_covered {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An event without what opens doors; `None` if it is not to be passed on.
fn for_peers(mut event: Event) -> Option<Event> {
    let is_secret = event.from.iter().chain(&event.to).any(|it| has_secret(it));
    if is_secret || event.reason.starts_with(TOLD_BY) {
        return None;
    }
    // The address of a private feed is its password.
    if is_followed(&event) {
        event.reason = "a source that it follows".into();
    }
    for lines in [
        &mut event.removed,
        &mut event.added,
        &mut event.removed_text,
        &mut event.added_text,
    ] {
        event.is_abridged |= lines.extract_if(.., |line| has_secret(line)).count() > 0;
    }
    Some(event)
}

impl Batch {
    /// Says whether there was room.
    fn take(&mut self, event: &Event) -> bool {
        self.more = self.bytes >= MAX_BATCH_BYTES;
        if !self.more {
            let row = event.row();
            (self.cursor, self.bytes) = (event.sequence, self.bytes + row.to_string().len());
            self.events.push(row);
        }
        !self.more
    }

    /// Whether it has no events.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// The batch as it is sent.
    pub fn json(&self, scope: &Scope) -> Value {
        json!({
            "format": 1,
            "scope": scope.query(),
            "after": self.after,
            "cursor": self.cursor,
            "more": self.more,
            "events": self.events,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::links::{Change, add_events};

    #[test]
    fn a_scope_is_read_as_it_was_written() {
        for scope in [
            Scope::Everything,
            Scope::About(vec!["http://a.test/?x=1&y#z".into(), "urn:b".into()]),
            Scope::Links("宣纸 & ink".into()),
            Scope::Feed("http://a.test/feed?a=b&after=3".parse().unwrap()),
        ] {
            assert_eq!(Scope::of_query(&scope.query()).unwrap(), scope);
        }
        for query in [
            "links=a&about=b",
            "feed=file:///x",
            "link=a",
            &"about=a&".repeat(101),
        ] {
            assert!(Scope::of_query(query).is_err(), "{query}");
        }
    }

    #[test]
    fn batches_give_each_event_once() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Disk::new(folder.path());
        let event = |at: u64| Event {
            added_text: vec!["x".repeat(100_000)],
            ..Event::at(at, Change::Update, &format!("http://a.test/{}", at % 2))
        };
        add_events(&disk, (0..60).map(event)).unwrap();
        let scope = Scope::About(vec!["http://a.test/0#it".into(), "http://a.test/10".into()]);
        let (mut cursor, mut sizes) = (0, Vec::new());
        while cursor < 60 {
            let batch = scope.batch(&disk, cursor).unwrap();
            sizes.push((batch.events.len(), batch.more));
            cursor = batch.cursor;
        }
        assert_eq!(sizes, [(11, true), (11, true), (8, false)]);
        assert_eq!(scope.batch(&disk, 61).unwrap().after, 0);
    }
}
