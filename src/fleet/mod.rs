//! Several boards that share one harvest, with no coordinator.
//!
//! Each board fetches only the hosts of its [`Shard`](crate::frontier::Shard). What it finds for
//! other boards becomes numbered letters in its outbox. Sticks and a Redis server only carry copies
//! of those, and a receipt says how far a board has them on its own flash, so a carrier can lose
//! anything at any time.
//!
//! ```text
//! crawl -> outbox -> sync -> stick -> sync -> inbox -> crawl
//!             `-> exchange -> stream -> exchange -------^
//! ```

mod exchange;
mod inbox;
mod ledger;
mod lesson;
mod letter;
mod member;
mod outbox;
mod roll;
mod sightings;

pub use exchange::{Mood, Verdict};
pub use inbox::{Cover, INBOX, Parcel, Postmark};
pub use ledger::{Card, Charter, LEDGER, Ledger, Receipt};
pub use lesson::{LESSONS, Lesson};
pub use letter::{Content, Letter, Link};
pub use member::{Member, check_shard, memory_bytes};
pub use outbox::{OUTBOX, OUTBOX_FORMAT, Outbox};
pub use roll::{Presence, Roll};

/// Takes a file whose start or content is damaged for a missing one.
pub fn unless_damaged<T>(read: std::io::Result<Option<T>>) -> std::io::Result<Option<T>> {
    match read {
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => Ok(None),
        read => read,
    }
}
