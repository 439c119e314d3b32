//! Questions put to a harvest, outside the crawl, from indexes that can be made again.

pub mod cluster;
pub mod communities;
mod index;
mod keywords;
mod network;
pub mod records;
pub mod search;
mod shelf;

pub(crate) use index::MainText;
pub use index::{Document, DocumentId, Index, Layer, with_cure};
pub(crate) use shelf::Roll;

/// What is wrong with a question, in words for the person who asked it.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct QueryError(pub String);
