//! What the stick's pages, the report and the browser share.

mod readable;

pub use readable::Readable;

/// Colours, type, tables and the few classes that all our pages use. Each adds its own layout.
pub const STYLE: &str = include_str!("base.css");
