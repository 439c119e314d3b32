//! HTML bytes to text and links.
//!
//! A page streams through three stages, each with fixed memory:
//!
//! 1. `encoding` finds the character encoding as a browser does, and decodes.
//! 2. `markup` cuts the text into small windows of plain tags, which `tl` parses.
//! 3. `layout` follows the open elements, to tell the page's own text from its navigation.
//!
//! Text and links go to a [`Sink`] as they are found. What the page says about itself comes back
//! as [`Facts`].

mod encoding;
mod facts;
mod layout;
mod markup;
mod plain;
mod reader;
mod refresh;
mod sink;
#[cfg(test)]
mod tests;

pub(crate) use encoding::meta_encoding;
pub use facts::Facts;
pub use reader::{Kind, PageReader};
pub use refresh::{REDIRECT_DELAY_LIMIT_SECONDS, parse_refresh};
pub use sink::{Link, Sink, Zone};
