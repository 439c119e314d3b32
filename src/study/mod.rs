//! Questions put to a harvest, outside the crawl, from indexes that can be made again.

mod index;

pub use index::{Document, DocumentId, INDEX, Index, Layer};
