//! Where a stick keeps its copies of piles, and how much of each is known to be good.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::copy::{Extent, NOT_KEPT, reopen};
use crate::pile::{CATALOG, Format, Log, STATE, Segment, freed_segments};
use crate::settings::SETTINGS;
use crate::storage::{Folder, stays_within};

/// The folder of a stick that holds the copies.
pub const HARVEST: &str = "haypile-harvest";
/// The file of a copy that says how much of it has been read back.
pub const MANIFEST: &str = "manifest";
const FORMAT: Format = Format {
    kind: "manifest",
    version: 1,
};
const MAX_SLUG_BYTES: usize = 40;

/// One frame of the manifest, which is appended to because a rename on FAT is not atomic.
type Entry = (String, String, Extent);

/// What has been copied and read back.
#[derive(Default)]
pub struct Manifest {
    /// What the pile is called on its board.
    pub pile_name: String,
    pub files: BTreeMap<String, Extent>,
}

impl Manifest {
    /// `None` if the folder is no copy, or has become a pile of its own by being crawled.
    /// A garbled manifest counts as none, so that it hides no archive.
    pub fn read(copy: &Folder) -> io::Result<Option<Self>> {
        let log = match Log::read(copy, MANIFEST, FORMAT) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => None,
            log => log?,
        };
        let Some(log) = log.filter(|_| copy.list(STATE).is_ok_and(|names| names.is_empty())) else {
            return Ok(None);
        };
        let (mut manifest, mut values) = (Self::default(), log.values(0));
        while let Some((_, (pile_name, file, extent))) = values.read::<Entry>()? {
            manifest.pile_name = pile_name;
            manifest.files.insert(file, extent);
        }
        let is_sound =
            values.damaged_bytes() == 0 && manifest.files.keys().all(|name| stays_within(name));
        Ok(is_sound.then_some(manifest))
    }

    pub fn create(copy: &Folder) -> io::Result<()> {
        Log::append(copy, MANIFEST, FORMAT).map(drop)
    }

    /// Durably notes that so much of a file is good.
    pub fn vouch(&mut self, copy: &Folder, file: &str, extent: Extent) -> io::Result<()> {
        let mut log = Log::append(copy, MANIFEST, FORMAT)?;
        log.push(&(&self.pile_name, file, extent))?;
        log.sync()?;
        let end = log.end();
        drop(log);
        let written = reopen(copy, MANIFEST)?;
        if Log::read(copy, MANIFEST, FORMAT)?.is_none_or(|read| read.end() != end) {
            return Err(written.damaged(NOT_KEPT));
        }
        self.files.insert(file.to_owned(), extent);
        Ok(())
    }

    /// The copy in its last good state; `None` before it has had one.
    pub fn good_state(&self, copy: &Folder) -> io::Result<Option<Folder>> {
        let unvouched = Segment::list(copy)?
            .into_iter()
            .map(|segment| (segment.path(), 0));
        let vouched = self
            .files
            .iter()
            .map(|(name, extent)| (name.clone(), extent.bytes));
        let state = copy.with_lengths(unvouched.chain(vouched).collect());
        Ok(self.files.contains_key(CATALOG).then_some(state))
    }
}

/// The `number`th name for a copy of a pile: the same on FAT as anywhere, and no device's name.
pub fn copy_name(pile_name: &str, pile_id: u32, number: u32) -> String {
    let words = pile_name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG_BYTES);
    let slug = if slug.is_empty() { "pile" } else { &slug };
    match number {
        1 => format!("{slug}-{pile_id:08x}"),
        _ => format!("{slug}-{pile_id:08x}-{number}"),
    }
}

/// The names of the real folders within a folder.
pub fn folders_in(folder: &Folder, name: &str) -> io::Result<Vec<String>> {
    let mut names = folder.list(name)?;
    let is_folder = |inner: &String| {
        let path = format!("{name}/{inner}");
        folder.list(path.trim_start_matches('/')).is_ok()
    };
    names.retain(is_folder);
    Ok(names)
}

/// Whether a folder is a copy that [`sync`](super::sync) keeps up, and no pile in its own right.
pub fn is_copy(folder: &Folder) -> io::Result<bool> {
    Ok(Manifest::read(folder)?.is_some())
}

/// The freed segments that a pile or copy is not expected to hold: a copy answers for all that
/// its manifest lists.
pub fn kept_elsewhere(folder: &Folder) -> io::Result<BTreeSet<Segment>> {
    let listed = Manifest::read(folder)?.unwrap_or_default().files;
    let mut freed = freed_segments(folder)?;
    freed.retain(|segment| !listed.contains_key(&segment.path()));
    Ok(freed)
}

/// Each file of a copy that is not as its manifest says, and what is wrong with it.
pub fn manifest_problems(copy: &Folder) -> io::Result<Vec<(String, &'static str)>> {
    let Some(manifest) = Manifest::read(copy)? else {
        let is_garbled = copy.read(MANIFEST)?.is_some() && copy.list(STATE)?.is_empty();
        let what = "damaged, so the folder is read as it is";
        return Ok(Vec::from_iter(
            is_garbled.then(|| (MANIFEST.to_owned(), what)),
        ));
    };
    let mut problems = Vec::new();
    if Log::read(copy, MANIFEST, FORMAT)?.map_or(Ok(0), |log| log.damaged_bytes())? > 0 {
        let what = "its end is damaged or was cut short, so the last sync does not count";
        problems.push((MANIFEST.to_owned(), what));
    }
    for (name, extent) in manifest.files {
        if !extent.is_kept(copy, &name)? {
            problems.push((
                name,
                "was copied to this stick, and is now missing or damaged",
            ));
        }
    }
    Ok(problems)
}

/// The piles that a folder is or holds. A copy on a stick is given in its last good state, and is
/// left out if its first sync did not finish.
pub fn piles_in(folder: &Folder) -> io::Result<Vec<Folder>> {
    let all = pile_folders(folder)?;
    all.iter()
        .filter_map(|pile| as_pile(pile).transpose())
        .collect()
}

/// The copies that [`piles_in`] leaves out.
pub fn unfinished_in(folder: &Folder) -> io::Result<Vec<Folder>> {
    let mut all = pile_folders(folder)?;
    all.retain(|pile| matches!(as_pile(pile), Ok(None)));
    Ok(all)
}

fn pile_folders(folder: &Folder) -> io::Result<Vec<Folder>> {
    if is_pile(folder)? {
        return Ok(vec![folder.clone()]);
    }
    let is_stick = folder
        .list("")?
        .iter()
        .any(|name| name.eq_ignore_ascii_case(HARVEST));
    let harvest = if is_stick {
        &folder.within(HARVEST)
    } else {
        folder
    };
    let mut piles = Vec::new();
    for name in folders_in(harvest, "")? {
        let inner = harvest.within(&name);
        if is_pile(&inner)? {
            piles.push(inner);
        }
    }
    Ok(piles)
}

/// Whether a folder has what is left of a pile, or of a copy of one.
pub fn is_pile(folder: &Folder) -> io::Result<bool> {
    let names = folder.list("")?;
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    Ok(has(CATALOG)
        || has(SETTINGS)
        || Segment::list(folder).is_ok_and(|segments| !segments.is_empty()))
}

fn as_pile(folder: &Folder) -> io::Result<Option<Folder>> {
    match Manifest::read(folder)? {
        Some(manifest) => manifest.good_state(folder),
        None => Ok(Some(folder.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_one_that_fat_and_windows_take() {
        assert_eq!(copy_name("Maps: 1850?.", 0xAB, 1), "maps-1850-000000ab");
        assert_eq!(copy_name("鸟类", 1, 2), "pile-00000001-2");
        assert_eq!(copy_name(&"x".repeat(300), 1, 1).len(), MAX_SLUG_BYTES + 9);
    }
}
