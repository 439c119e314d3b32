//! Finds damage in what a pile has published.

use std::io::{self, BufReader};

use flate2::bufread::GzDecoder;

use super::{LEDGER, Ledger, PUBLISH_SETTINGS, PUBLISHED, Publishing, lasting_files, site};
use crate::storage::Folder;

/// What to say of a file that nothing can make again.
pub(super) const LOST: &str = "is missing or damaged; put back the copy from your last sync, or \
    begin a new history with `haypile links publish --restart`";

/// Each file of a pile's publication that is not as it should be, and what is wrong with it.
pub fn problems(pile: &Folder) -> io::Result<Vec<(String, String)>> {
    let (site, mut problems) = (pile.within(PUBLISHED), Vec::new());
    if let Err(error) = Publishing::load(pile) {
        problems.push((PUBLISH_SETTINGS.into(), error.root_cause().to_string()));
    }
    if site.read(site::DUMP)?.is_some() && !is_sound(&site, site::DUMP)? {
        let advice = "damaged; remove it, and `haypile links publish` writes it again";
        problems.push((format!("{PUBLISHED}/{}", site::DUMP), advice.into()));
    }
    let mut lose = |name: String| problems.push((name, LOST.trim_start_matches("is ").into()));
    match Ledger::open_checked(pile) {
        Ok(Some(ledger)) => {
            // The next run writes the files of an edition that was cut short.
            let written = match site::is_finished(&site, &ledger)? {
                true => ledger.history.len(),
                false => ledger.summary.first_new as usize,
            };
            for name in lasting_files(&ledger.history[..written]) {
                if !is_sound(&site, &name)? {
                    lose(format!("{PUBLISHED}/{name}"));
                }
            }
        }
        Ok(None) if !site::is_announced(&site)? => {}
        Err(error) if error.kind() != io::ErrorKind::InvalidData => return Err(error),
        Ok(None) | Err(_) => lose(LEDGER.into()),
    }
    Ok(problems)
}

/// What to tell the user if a changeset or an archive is gone, and has left followers a gap.
pub fn gap(pile: &Folder, ledger: &Ledger) -> io::Result<Option<String>> {
    let site = pile.within(PUBLISHED);
    for name in lasting_files(&ledger.history) {
        if site.read(&name)?.is_none() {
            return Ok(Some(format!("{} {LOST}", site.describe(&name))));
        }
    }
    Ok(None)
}

/// Whether a published file is there, with the right checksum if it is gzipped, or else as text.
pub fn is_sound(site: &Folder, name: &str) -> io::Result<bool> {
    if !name.ends_with(".gz") {
        let is_text = |bytes: Vec<u8>| {
            bytes.ends_with(b"\n") && !bytes.contains(&0) && str::from_utf8(&bytes).is_ok()
        };
        return Ok(site.read_all(name)?.is_some_and(is_text));
    }
    Ok(site.read(name)?.is_some_and(|file| {
        io::copy(
            &mut GzDecoder::new(BufReader::new(file.reader(0))),
            &mut io::sink(),
        )
        .is_ok()
    }))
}
