//! Keeps links alive: detects changes, describes and announces them, follows others', and repairs files.

mod database;
pub mod diff;
mod event;
mod event_log;
pub mod exchange;
pub mod follow;
pub mod live;
pub mod matching;
pub mod oai;
pub mod publish;
pub mod repair;
pub mod sparql;
pub mod triples;
pub mod vocabulary;
pub mod watch;

pub use self::event::{Change, Event, Level};
pub use self::event_log::{
    EVENTS, EVENTS_FORMAT, EVENTS_LOCK, MAX_DETAIL_BYTES, add_events, last_event, lock_events,
    read_events, unite_events,
};
pub use crate::crawl::{Courier, Delivery, Parcel, Undelivered};

/// The SQLite files that a pile may have under `links/`.
pub const DATABASES: [database::Database; 4] = [
    watch::WATCH,
    follow::MIRROR,
    follow::PRIVATE,
    exchange::received::RECEIVED,
];
