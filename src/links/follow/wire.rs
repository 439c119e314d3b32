//! Events as they pass between nodes, and to webhooks.

use anyhow::{Result, bail};
use serde::Deserialize;

use super::client::{opening, whole};
use crate::links::{Change, Delivery, Event, Level};

/// A batch ends with the event that takes it past this size.
pub const MAX_BATCH_BYTES: usize = 1 << 20;

/// The events between two cursors.
#[derive(Deserialize)]
pub struct Batch {
    pub after: u64,
    pub cursor: u64,
    pub mark: Option<String>,
    pub more: bool,
    pub events: Vec<Row>,
}

/// What [`Event::row`] writes.
#[derive(Deserialize)]
pub struct Row {
    event: Change,
    from: Option<String>,
    to: Option<String>,
    level: Level,
    sequence: Option<u64>,
    time: jiff::Timestamp,
    confidence: f32,
    title: String,
    reason: String,
    removed: Vec<String>,
    added: Vec<String>,
    removed_text: Vec<String>,
    added_text: Vec<String>,
    abridged: bool,
}

impl Row {
    /// The event, unless it lacks an address that its kind needs.
    pub fn into_event(self) -> Option<Event> {
        let has = (self.from.is_some(), self.to.is_some());
        let needs = (self.event != Change::Create, self.event != Change::Remove);
        (has == needs).then_some(Event {
            sequence: self.sequence.unwrap_or(0),
            time: self.time.as_second().try_into().ok()?,
            change: self.event,
            level: self.level,
            from: self.from,
            to: self.to,
            confidence: self.confidence,
            title: self.title,
            reason: self.reason,
            removed: self.removed,
            added: self.added,
            removed_text: self.removed_text,
            added_text: self.added_text,
            is_abridged: self.abridged,
        })
    }
}

/// A success of a node or a hub; otherwise the error has its words.
pub fn accepted(mut reply: Delivery) -> Result<Delivery> {
    let is_plain = reply
        .reply
        .head
        .media_type()
        .is_some_and(|it| it == "text/plain");
    if let status @ 400.. = reply.status()
        && is_plain
    {
        let hint = if status == 401 {
            " (--token-file gives a token)"
        } else {
            ""
        };
        bail!("status {status}: {}{hint}", opening(&mut reply, 300).trim());
    }
    whole(reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_the_same_after_the_journey() {
        let mut event = Event::new(77, Change::Move, Some("a:b"), Some("a:c"));
        (event.sequence, event.confidence, event.is_abridged) = (3, 0.5, true);
        (event.title, event.reason) = ("宣纸".into(), "why".into());
        (event.removed, event.added) = (vec!["1".into()], vec!["2".into()]);
        (event.removed_text, event.added_text) = (vec!["3".into()], vec!["4".into()]);
        let read = |event: &Event| {
            serde_json::from_value::<Row>(event.row())
                .unwrap()
                .into_event()
        };
        assert_eq!(read(&event), Some(event.clone()));
        event.to = None;
        assert_eq!(read(&event), None);
    }
}
