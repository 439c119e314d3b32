//! How the reason of an event tells that it is another's word.

use crate::links::Event;

/// Starts the reason of an event from another node. It is not passed on, or two nodes that ask
/// each other would echo it for ever.
pub const TOLD_BY: &str = "told by ";
/// Starts the reason of an event that a source has announced. The source's name follows.
pub const ANNOUNCED_BY: &str = "announced by ";
/// With the source's name, ends the reason of a change in its mirror.
pub const FOLLOWED_AT: &str = "followed at ";

/// Whether an event comes from something that the pile follows, and not from its own checks.
pub fn is_followed(Event { reason, .. }: &Event) -> bool {
    reason.starts_with(TOLD_BY) || reason.starts_with(ANNOUNCED_BY) || reason.contains(FOLLOWED_AT)
}
