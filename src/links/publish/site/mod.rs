//! The static files, made from the ledger.
//!
//! Each appears whole, and only after all that it leads to. Whatever a power cut leaves is
//! therefore a sound publication, of this edition or the one before.

mod changes;
mod dynamics;
mod feed;
mod index;
mod turtle;
mod void;

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

pub use self::feed::{FEED, FEED_ENTRIES};
pub use self::index::INDEX;
pub use self::void::VOID;
use super::ledger::{Changeset, Ledger};
use super::settings::About;
use crate::links::live::{self, Counter, EVENTS};
use crate::progress::Progress;
use crate::storage::{File, FileWriter, Folder};

/// Every triple.
pub const DUMP: &str = "dump.nt.gz";
/// The folder in DBpedia Live's layout.
pub const CHANGESETS: &str = "changesets";
const TALIS: &str = ".talis.ttl.gz";
const BUFFER_BYTES: usize = 64 * 1024;
/// Higher levels take twice the time to save a tenth of the size.
const LEVEL: Compression = Compression::new(3);

fn path(counter: Counter, suffix: &str) -> String {
    format!("{CHANGESETS}/{}", counter.path(suffix))
}

fn pointer() -> String {
    format!("{CHANGESETS}/{}", live::LAST_PUBLISHED)
}

fn files_of(changeset: &Changeset) -> [String; 4] {
    [live::REMOVED, live::ADDED, EVENTS, TALIS].map(|suffix| path(changeset.counter, suffix))
}

/// The files of a history that never change once they are written, oldest first.
pub fn lasting_files(history: &[Changeset]) -> impl Iterator<Item = String> {
    let archives = (1..=history.len() / FEED_ENTRIES).map(feed::archive_name);
    history.iter().flat_map(files_of).chain(archives)
}

/// The files that are replaced, each before those that lead to it.
pub fn changing_files() -> [String; 5] {
    [
        DUMP.into(),
        pointer(),
        FEED.into(),
        VOID.into(),
        INDEX.into(),
    ]
}

/// Whether followers can have found any changeset.
pub fn is_announced(site: &Folder) -> io::Result<bool> {
    Ok(site.read(&pointer())?.is_some())
}

/// Whether the dump and the lasting files of the newest edition have been written.
pub fn is_finished(site: &Folder, ledger: &Ledger) -> io::Result<bool> {
    let line = site.read_all(&pointer())?.unwrap_or_default();
    Ok(line == format!("{}\n", ledger.last().counter).as_bytes())
}

/// Removes the files, each after those that lead to it.
pub fn remove(site: &Folder) -> io::Result<()> {
    changing_files()
        .iter()
        .rev()
        .try_for_each(|name| site.remove(name))?;
    let mut waiting = vec![CHANGESETS.to_owned(), feed::ARCHIVES.to_owned()];
    while let Some(folder) = waiting.pop() {
        // The folder may be a web server's, so only numbered folders and files are taken for ours.
        for name in site.list(&folder)? {
            let path = format!("{folder}/{name}");
            match name.trim_start_matches(|letter: char| letter.is_ascii_digit()) {
                "" => waiting.push(path),
                rest if rest.starts_with('.') && rest != name => site.remove(&path)?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// Writes whatever is missing or out of date, and nothing else.
pub fn write(
    site: &Folder,
    ledger: &Ledger,
    about: &About,
    now: u64,
    progress: &mut Progress,
) -> io::Result<()> {
    let is_finished = is_finished(site, ledger)?;
    // Until then, a file that a killed process has left may not be durable.
    let is_due = |name: &str| io::Result::Ok(!is_finished || site.read(name)?.is_none());
    for name in ledger.newest().iter().flat_map(files_of) {
        if is_due(&name)? {
            changes::write(site, ledger, about, progress)?;
            break;
        }
    }
    for number in 1..=ledger.history.len() / FEED_ENTRIES {
        let name = feed::archive_name(number);
        let is_new = number * FEED_ENTRIES > ledger.summary.first_new as usize;
        if site.read(&name)?.is_none() || is_new && !is_finished {
            site.create_parents(&name)?;
            site.replace(&name, feed::archive(ledger, about, number).as_bytes())?;
        }
    }
    if is_due(DUMP)? {
        write_dump(site, ledger, progress)?;
    }
    for (name, text) in [
        (&*pointer(), format!("{}\n", ledger.last().counter)),
        (FEED, feed::current(ledger, about)),
        (VOID, void::describe(ledger, about, now)?),
        (INDEX, index::page(ledger, about)),
    ] {
        if site.read_all(name)?.as_deref() != Some(text.as_bytes()) {
            site.replace(name, text.as_bytes())?;
        }
    }
    Ok(())
}

fn write_dump(site: &Folder, ledger: &Ledger, progress: &mut Progress) -> io::Result<()> {
    let mut dump = Packed::new(site, DUMP.into())?;
    dump.write_all(ledger.last().counter.dump_header().as_bytes())?;
    let total = ledger.summary.records + ledger.summary.deleted;
    for (done, item) in ledger.items().enumerate() {
        dump.lines(&item?.record.triples)?;
        progress.advance("writing the dump", done as u64, Some(total));
    }
    dump.publish(site)
}

/// A gzipped file that appears when it is whole.
struct Packed {
    name: String,
    draft: File,
    out: BufWriter<GzEncoder<FileWriter>>,
}

impl Packed {
    fn new(site: &Folder, name: String) -> io::Result<Self> {
        let draft = site.draft(&name)?;
        let out = BufWriter::with_capacity(BUFFER_BYTES, GzEncoder::new(draft.writer(0), LEVEL));
        Ok(Self { name, draft, out })
    }

    fn lines(&mut self, lines: &[String]) -> io::Result<()> {
        lines
            .iter()
            .try_for_each(|line| writeln!(self.out, "{line}"))
    }

    fn publish(self, site: &Folder) -> io::Result<()> {
        self.out.into_inner()?.finish()?;
        site.publish(&self.name, &self.draft)
    }
}

impl Write for Packed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
