//! A pile's events, in the order in which they were noticed.

use std::io;
use std::time::Duration;

use super::Event;
use crate::pile::{Format, Log};
use crate::storage::{Disk, Folder, Lock};

/// The file's name.
pub const EVENTS: &str = "events";
/// The file's format.
pub const EVENTS_FORMAT: Format = Format {
    kind: "events",
    version: 1,
};
/// The lock that whoever adds events holds.
pub const EVENTS_LOCK: &str = "events.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
/// The most that is kept of each of an event's four lists, so that it fits a frame of the log.
pub const MAX_DETAIL_BYTES: usize = 256 * 1024;

/// The sequence numbers of the first and the last event in the log's last frame.
fn last_frame(log: &Log) -> io::Result<(u64, u64)> {
    let (mut values, mut range) = (log.values(log.last_frame().unwrap_or(0)), None);
    while let Some((_, event)) = values.read::<Event>()? {
        range.get_or_insert((event.sequence, 0)).1 = event.sequence;
    }
    Ok(range.unwrap_or_default())
}

/// The sequence number of a pile's last event; 0 if it has none.
pub fn last_event(folder: &Folder) -> io::Result<u64> {
    let log = Log::read(folder, EVENTS, EVENTS_FORMAT)?;
    log.map_or(Ok(0), |log| Ok(last_frame(&log)?.1))
}

/// Calls `each` with the events whose sequence number is above `cursor` (0 for all), and gives
/// the cursor for the next call.
pub fn read_events<E: From<io::Error>>(
    folder: &Folder,
    mut cursor: u64,
    mut each: impl FnMut(Event) -> Result<(), E>,
) -> Result<u64, E> {
    let Some(log) = Log::read(folder, EVENTS, EVENTS_FORMAT)? else {
        return Ok(cursor);
    };
    let is_recent = last_frame(&log)?.0 <= cursor.saturating_add(1);
    let mut values = log.values(log.last_frame().filter(|_| is_recent).unwrap_or(0));
    while let Some((_, event)) = values.read::<Event>()? {
        if event.sequence > cursor {
            cursor = event.sequence;
            each(event)?;
        }
    }
    Ok(cursor)
}

/// Numbers events and adds them durably. Gives the sequence number of the log's last.
pub fn add_events(disk: &Disk, events: impl IntoIterator<Item = Event>) -> io::Result<u64> {
    let _lock = lock_events(disk)?;
    append(&Folder::new(disk.clone()), events.into_iter().map(Ok))
}

/// The right to add to a pile's events.
pub fn lock_events(disk: &Disk) -> io::Result<Lock> {
    let busy = || io::Error::other("another haypile has been adding events for 30 seconds");
    disk.lock(EVENTS_LOCK, LOCK_PATIENCE)?.ok_or_else(busy)
}

/// Adds to `into` the events that only `from` has, in their order, and counts them. The caller has
/// the right to add to `into`.
pub fn unite_events(from: &Folder, into: &Folder) -> io::Result<u64> {
    let Some(theirs) = Log::read(from, EVENTS, EVENTS_FORMAT)? else {
        return Ok(0);
    };
    let mut ours = foldhash::HashSet::default();
    let before = read_events(into, 0, |event| {
        ours.insert(event.id());
        io::Result::Ok(())
    })?;
    let mut values = theirs.values(0);
    let all = std::iter::from_fn(|| values.read::<Event>().transpose());
    let events = all.map(|read| read.map(|(_, event)| event));
    let is_ours =
        |event: &io::Result<Event>| event.as_ref().is_ok_and(|it| ours.contains(&it.id()));
    Ok(append(into, events.filter(|event| !is_ours(event)))? - before)
}

fn append(folder: &Folder, events: impl Iterator<Item = io::Result<Event>>) -> io::Result<u64> {
    let mut log = Log::append(folder, EVENTS, EVENTS_FORMAT)?;
    let (_, mut sequence) = last_frame(&log)?;
    for event in events {
        let mut event = event?;
        sequence += 1;
        event.sequence = sequence;
        event.abridge(MAX_DETAIL_BYTES);
        log.write(&event)?;
    }
    log.sync()?;
    Ok(sequence)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::links::Change;

    #[test]
    fn a_cursor_gives_each_event_once_and_a_huge_one_is_abridged() {
        let scratch = tempfile::tempdir().unwrap();
        let disk = Disk::new(scratch.path());
        let event = |time| Event::at(time, Change::Update, "http://a.test/");
        let huge = Event {
            added: vec!["x".repeat(1000); 5000],
            ..event(4)
        };
        assert_eq!(add_events(&disk, (1..=3).map(event)).unwrap(), 3);
        assert_eq!(add_events(&disk, [huge, event(5)]).unwrap(), 5);
        for cursor in 0..=5 {
            let mut seen = Vec::new();
            let end = read_events(&Folder::new(disk.clone()), cursor, |event| {
                assert_eq!(event.is_abridged, event.sequence == 4);
                seen.push(event.time);
                io::Result::Ok(())
            });
            assert_eq!((end.unwrap(), seen), (5, (cursor + 1..=5).collect()));
        }
    }
}
