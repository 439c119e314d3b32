//! The pages of the browser: one file for each, and a few for what they share.
//!
//! They are written here, and work without scripts. All text from the web or the user passes
//! through `maud`, which escapes it, and no address of another site is ever loaded.

pub mod assets;
pub mod clusters;
pub mod communities;
pub mod directory;
mod entries;
pub mod events;
mod frame;
pub mod gate;
pub mod health;
pub mod marks;
pub mod ontology;
pub mod original;
pub mod records;
pub mod report;
pub mod saved;
pub mod search;
pub mod status;
pub mod suggestions;

pub use gate::refusal;
