//! Piles to USB sticks, steering from them, and many piles into one.
//!
//! ```text
//! STICK/index.html                   leads to the piles, unless the user has a file of that name
//!       haypile/                     marks the stick, and holds the user's instructions
//!       haypile-harvest/NAME-ID/     a copy of a pile, its manifest, and pages for a browser
//! ```
//!
//! A copy's archives and catalog only ever grow. Its manifest says how much of each has been read
//! back, and readers look no further, so a stick that is pulled early keeps its last good state.

mod copy;
mod followed;
mod free;
mod instructions;
mod mail;
mod manifest;
mod merge;
mod pages;
mod published;
mod sync;
mod wishes;

pub use instructions::{Followed, Instructions, MarkedStick};
pub use manifest::{
    HARVEST, MANIFEST, is_copy, is_pile, kept_elsewhere, manifest_problems, piles_in, unfinished_in,
};
pub use merge::{MERGED, Merged, forget_merged_catalog, merge, merged_catalog_bytes};
pub use sync::{LAST_SYNC, LastSync, Reporter, SYNC_LOCK, SyncOrders, Synced, sync};

/// A file of this name in a pile goes onto the stick at every sync, and its index links to it.
pub const REPORT: &str = "report.html";
