//! Questions put to a harvest, outside the crawl, from indexes that can be made again.

pub mod cluster;
pub mod communities;
mod index;
mod keywords;
mod network;
mod roll;

pub use index::{Document, DocumentId, INDEX, Index, Layer};
