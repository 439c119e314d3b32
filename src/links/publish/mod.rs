//! Describes a harvest and its link events, and announces them as static files.
//!
//! ```text
//! pages, records -> mapping -> edition -> ledger -> site: changesets, dump, feed, VoID -> hub
//!        link events ------------^          `-> OAI-PMH
//! ```

mod audit;
mod edition;
mod harvest;
mod hub;
mod ledger;
mod mapping;
mod one_or_more;
mod privacy;
mod settings;
mod site;
#[cfg(test)]
pub(super) mod tests;

use std::io;

use anyhow::{Result, ensure};

pub use self::audit::{gap, is_sound, problems};
pub use self::edition::Source;
pub use self::harvest::Harvest;
pub use self::hub::ping_hubs;
pub use self::ledger::{Changeset, Item, LEDGER, Ledger, Notice, Record, Summary};
pub use self::mapping::Mapping;
pub(super) use self::privacy::has_secret;
pub use self::settings::{About, PUBLISH_SETTINGS, Publishing};
pub use self::site::{FEED, INDEX, VOID, changing_files, lasting_files};
use crate::progress::Progress;
use crate::storage::Folder;

/// The folder of a pile that holds the static files.
pub const PUBLISHED: &str = "published";
/// The lock in a pile that a publisher holds.
pub const PUBLISH_LOCK: &str = "publish.lock";

/// What a pile has published.
pub struct Published {
    /// The ledger as it is now.
    pub ledger: Ledger,
    /// Whether its newest edition has just been made.
    pub is_new: bool,
}

/// Makes an edition if the source has news, and brings the files up to the ledger.
/// `now` gives seconds since 1970. The caller holds [`PUBLISH_LOCK`].
pub fn publish(
    pile: &Folder,
    source: &impl Source,
    about: &About,
    now: impl Fn() -> u64,
    progress: &mut Progress,
) -> Result<Published> {
    let site = pile.within(PUBLISHED);
    pile.create_folder(PUBLISHED)?;
    // A killed process may have decided an edition, and not lived to make that durable.
    pile.sync_name(LEDGER)?;
    let old = match Ledger::open_checked(pile)? {
        Some(ledger) if !edition::has_news(&ledger, source, progress)? => {
            site::write(&site, &ledger, about, now(), progress)?;
            let is_new = false;
            return Ok(Published { ledger, is_new });
        }
        Some(ledger) => {
            // The next ledger will no longer hold what this edition's files are made from.
            site::write(&site, &ledger, about, now(), progress)?;
            Some(ledger)
        }
        None => {
            ensure!(
                !site::is_announced(&site)?,
                "{} {}",
                pile.describe(LEDGER),
                audit::LOST
            );
            withdraw(pile)?;
            None
        }
    };
    edition::decide(pile, old.as_ref(), source, &now, progress)?;
    let ledger = Ledger::open(pile)?.ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    site::write(&site, &ledger, about, now(), progress)?;
    let is_new = true;
    Ok(Published { ledger, is_new })
}

/// Forgets what a pile or a copy of one has published, and removes the files.
pub fn withdraw(pile: &Folder) -> io::Result<()> {
    pile.remove(LEDGER)?;
    site::remove(&pile.within(PUBLISHED))
}

/// Markup as a document, without the characters that XML 1.0 has no way to write.
pub(super) fn xml_document(root: maud::Markup) -> String {
    let root = root.into_string().replace(is_unfit_for_xml, "\u{FFFD}");
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{root}\n")
}

fn is_unfit_for_xml(letter: char) -> bool {
    letter < ' ' && !matches!(letter, '\t' | '\n' | '\r')
        || matches!(letter, '\u{FFFE}' | '\u{FFFF}')
}
