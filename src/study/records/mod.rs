//! Typed records from what pages say about themselves, and from the user's CSS selectors.
//!
//! [`Selection::open`] brings them up to date and chooses a table. A selection is then narrowed,
//! sorted, read, or summed up in [`Groups`].

mod condition;
mod declared;
mod defined;
mod draft;
mod groups;
mod linked_data;
mod markup;
mod of_page;
mod selection;
mod store;
mod value;

pub use condition::Condition;
pub use defined::define;
pub use groups::Groups;
pub use of_page::PageRecords;
pub(super) use selection::pages_with;
pub use selection::{Column, Row, Selection};
pub use value::Kind;

/// The most records of one table or script on one page.
const MAX_RECORDS_PER_PAGE: usize = 10_000;
