//! A spreadsheet with a row for each concept, and columns that its header names.

mod header;
mod read;
mod write;

pub use header::{has_header, records};
pub use read::read;
pub use write::write;

/// A spreadsheet would run a cell that starts with one of these.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];
