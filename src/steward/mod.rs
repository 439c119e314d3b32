//! What a user asks of a pile and says to it. The commands and the browser both go through here.

mod condition;
pub mod editor;
mod fleet;
mod suggestions;
mod wishes;

pub use condition::Condition;
pub use editor::choose_ontology;
pub use fleet::Fleet;
pub use suggestions::{SUGGESTING_PAGES, suggestions};
pub use wishes::{check_wish, lock_steering, make_wishes, now_ms};
