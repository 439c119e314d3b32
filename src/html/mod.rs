//! What the stick's pages, the report and the browser share.

mod parts;
mod readable;

pub use parts::{day, figures, legible, outside_link};
pub use readable::Readable;

/// Colours, type, tables and the few classes that all our pages use. Each adds its own layout.
pub const STYLE: &str = include_str!("base.css");
