//! Meta-search: asks several search engines at once, each in its own syntax and at its own pace.
//!
//! ```text
//! plan -> query -> syntax -> services -> (the network) -> tree -> hit -> merge
//!                     `----- search, desk, station, journal: who is asked what, and when
//! ```
//!
//! A [`Search`] does no input or output. It hands out requests and takes in replies, so a crawl
//! can carry them among its own; [`gather`] does the same for a search on its own.

mod dealing;
mod desk;
mod engine;
mod gather;
mod hit;
mod journal;
mod keys;
mod merge;
mod plan;
mod query;
mod search;
mod services;
mod station;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;

pub use engine::{Engine, Medium, SearchSettings, Service};
pub use gather::{Gathered, Surroundings, gather};
pub use hit::{Access, Hit};
pub use journal::Journal;
pub use keys::Keys;
pub use merge::{Merged, Merger};
pub use plan::{Origin, Plan};
pub use query::Query;
pub use search::{Answer, Inquiry, MAX_PAGES, Search};
pub use station::{Manners, Moment};
