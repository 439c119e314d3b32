//! Brings a stick's copy of a pile up to the pile's last commit.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Context, Result, bail, ensure};

use super::copy::{self, Checked, Extent};
use super::manifest::{HARVEST, Manifest, copy_name, folders_in};
use super::{MERGED, REPORT, free, mail, pages, published, wishes};
use crate::crawl::TOPIC;
use crate::links::watch::HEALTH;
use crate::links::{EVENTS, last_event, unite_events};
use crate::pile::{
    ADOPTED, ARCHIVE, CATALOG, FREED, Format, Location, Log, STEERING, Segment, Steering, Survey,
    View, phrases,
};
use crate::settings::{ExposedPassword, INPUTS, SETTINGS, Settings};
use crate::storage::{File, Folder};

/// The lock in a pile that a sync holds.
pub const SYNC_LOCK: &str = "sync.lock";
/// The file in a pile that says how far the last sync came.
pub const LAST_SYNC: &str = "last-sync";
const LAST_SYNC_FORMAT: Format = Format {
    kind: "last-sync",
    version: 1,
};
/// The files that are replaced whole, and so travel whole.
const WHOLE_FILES: &[&str] = &[TOPIC, ADOPTED, FREED, MERGED, SETTINGS, HEALTH];

/// Renews the pile's report or the copy's. Says whether it was the copy's, which then stays.
pub type Reporter<'a> = &'a dyn Fn(&mut Synced) -> bool;

/// What a sync is to do.
#[derive(Clone, Copy, Default)]
pub struct SyncOrders<'a> {
    /// What the pile is called.
    pub name: &'a str,
    /// Whether a crawler or a service is at work on it, for the status on the stick.
    pub is_running: bool,
    /// Also reads back all that earlier syncs copied, and copies again what is damaged.
    pub recheck: bool,
    /// Rechecks, and then removes from the pile the segments that it can spare.
    pub free: bool,
    /// Called once the harvest is safe on the stick, since it may take long, and before any is freed.
    pub reporter: Option<Reporter<'a>>,
}

/// What a sync did.
#[derive(Clone, Debug, Default)]
pub struct Synced {
    /// The copy's folder within the stick.
    pub folder: String,
    /// The stored pages that the copy's catalog lists.
    pub pages: u64,
    /// Bytes of archives and catalog that were written.
    pub copied_bytes: u64,
    /// Bytes that were removed from the pile.
    pub freed_bytes: u64,
    /// For a shard, the links that other boards have sent it.
    pub links: Option<u64>,
    /// What the user should know.
    pub notices: Vec<String>,
}

/// How much of each segment the last sync handed over.
#[derive(Default)]
pub struct LastSync(BTreeMap<Segment, u64>);

impl LastSync {
    /// A pile's last sync; if it has had none, everything is new.
    pub fn read(pile: &Folder) -> io::Result<Self> {
        Log::load(pile, LAST_SYNC, LAST_SYNC_FORMAT).map(Self)
    }

    /// Whether a record was stored after it.
    pub fn is_new(&self, record: Location) -> bool {
        self.0
            .get(&record.segment)
            .is_none_or(|&end| record.offset >= end)
    }

    fn note(pile: &Folder, segments: &[(Segment, u64)]) -> io::Result<()> {
        let before = Self::read(pile).map_or_else(|_| BTreeMap::new(), |last| last.0);
        let mut after = before.clone();
        after.extend(segments.iter().copied());
        if after == before {
            return Ok(());
        }
        Log::save(pile, LAST_SYNC, LAST_SYNC_FORMAT, &after)
    }
}

/// The committed part of an append-only file of the pile.
struct Part {
    name: String,
    bytes: u64,
}

/// Copies what is new to a stick, reads it back, and updates the stick's pages. A crawler may be
/// at work on the pile. The caller holds [`SYNC_LOCK`].
pub fn sync(pile: &Folder, stick: &Folder, orders: SyncOrders) -> Result<Synced> {
    let nothing_yet = || {
        format!(
            "{} has no catalog yet; `haypile crawl` makes it",
            orders.name
        )
    };
    let view = View::open(pile)?.with_context(nothing_yet)?;
    if let Err(error) = Settings::load(pile)
        && error.is::<ExposedPassword>()
    {
        return Err(error);
    }
    // The crawler may have written the last commit and not synced it yet. A pile that cannot be
    // synced is on a read-only medium, where no crawler is at work.
    open(pile, CATALOG)?.sync().ok();
    let segments = view.segments()?;
    let archives = segments
        .iter()
        .map(|&(segment, bytes)| (segment.path(), bytes));
    let parts = archives.chain([(CATALOG.to_owned(), view.end())]);
    let parts: Vec<_> = parts.map(|(name, bytes)| Part { name, bytes }).collect();

    let mut synced = Synced {
        pages: view.commit.tally.stored,
        ..Synced::default()
    };
    hand_over(&view, &parts, stick, orders, &mut synced).map_err(|error| {
        let is_full = |cause: &io::Error| cause.kind() == io::ErrorKind::StorageFull;
        match error.downcast_ref().is_some_and(is_full) {
            true => error.context("the stick is full; what it held is intact"),
            false => error,
        }
    })?;
    if orders.free {
        free::free(&view, &segments, &mut synced)?;
    }
    if let Err(error) = LastSync::note(pile, &segments) {
        synced
            .notices
            .push(format!("`list --new` will not know of this sync: {error}"));
    }
    synced.links = mail::collect(&view, stick, &mut synced.notices)?;
    Ok(synced)
}

fn hand_over(
    view: &View,
    parts: &[Part],
    stick: &Folder,
    orders: SyncOrders,
    synced: &mut Synced,
) -> Result<()> {
    let pile = &view.folder;
    let mut manifest = choose_copy(view, stick, orders.name, synced)?;
    manifest.pile_name = orders.name.to_owned();
    let copy = stick.within(&synced.folder);
    check_room(&copy, parts, stick)?;
    stick.create_folder(HARVEST)?;
    stick.create_folder(&synced.folder)?;
    Manifest::create(&copy)?;
    copy.create_folder(ARCHIVE)?;

    copy::mirror_all(pile, &copy, INPUTS)?;
    for name in WHOLE_FILES {
        copy::mirror(pile, &copy, name)?;
    }
    mail::mirror(pile, &copy)?;
    let is_header_lost = |error: &io::Error| error.kind() == io::ErrorKind::InvalidData;
    if Steering::read(&copy).is_err_and(|error| is_header_lost(&error)) {
        copy.remove(STEERING)?;
    }
    wishes::unite(pile, &copy)?;
    if last_event(&copy).is_err_and(|error| is_header_lost(&error)) {
        copy.remove(EVENTS)?;
    }
    unite_events(pile, &copy)?;
    // The catalog comes last, so that it never names a record which the stick lacks.
    for part in parts {
        let original = open(pile, &part.name)?;
        let vouched = manifest.files.get(&part.name).copied();
        let good = good_bytes(view, &copy, part, vouched, orders.recheck || orders.free)?;
        if good < vouched.map_or(0, |extent| extent.bytes) {
            let name = copy.describe(&part.name);
            synced.notices.push(format!(
                "{name} was missing or damaged, and is copied again"
            ));
        }
        if good < part.bytes {
            let mut out = Checked::open(&copy, &part.name, good)?;
            out.copy(&original, good..part.bytes)?;
            out.finish()?;
            copy.sync_name(&part.name)?;
            manifest.vouch(&copy, &part.name, Extent::of(&original, part.bytes)?)?;
            synced.copied_bytes += part.bytes - good;
        }
    }
    let recheck = orders.recheck || orders.free;
    synced
        .notices
        .extend(published::sync(pile, &copy, recheck)?);
    super::followed::sync(pile, &copy, &mut synced.notices);
    if !orders.reporter.is_some_and(|renew| renew(synced)) {
        copy::mirror(pile, &copy, REPORT)?;
    }
    pages::write_pile(view, &copy, orders)?;
    pages::write_overviews(stick, &mut synced.notices)?;
    let lost = free::lost_archives(pile, &copy, &manifest, recheck)?;
    if !lost.is_empty() {
        let loss = format!(
            "the new pages are copied, but the stick has lost all or part of what the pile no \
             longer has: {}. Put back a copy if you have one; otherwise merge the stick into a pile, \
             run `haypile verify --repair` on that, and then remove {} from the stick",
            lost.join(", "),
            synced.folder
        );
        ensure!(!recheck, loss);
        synced.notices.push(loss);
    }
    Ok(())
}

fn open(folder: &Folder, name: &str) -> Result<File> {
    let file = folder.read(name)?;
    file.with_context(|| format!("{} is missing", folder.describe(name)))
}

/// Finds the copy that the pile continues, or else a free name for a new one. A pile that was
/// repaired or cloned with its card continues none, and must not overwrite what is there.
fn choose_copy(view: &View, stick: &Folder, name: &str, synced: &mut Synced) -> Result<Manifest> {
    let id = view.commit.pile_id;
    let mut taken = folders_in(stick, HARVEST)?;
    taken.retain(|name| name.contains(&format!("-{id:08x}")));
    let mut unusable = Vec::new();
    for name in taken {
        synced.folder = format!("{HARVEST}/{name}");
        let copy = stick.within(&synced.folder);
        match Manifest::read(&copy)? {
            Some(manifest) if continues(view, &manifest)? => return Ok(manifest),
            None if copy.read(CATALOG)?.is_none() && copy.list(ARCHIVE)?.is_empty() => {
                return Ok(Manifest::default());
            }
            _ => unusable.push(name),
        }
    }
    let mut names = (1..).map(|number| copy_name(name, id, number));
    let name = names
        .find(|name| !unusable.contains(name))
        .expect("numbers do not run out");
    if let Some(other) = unusable.first() {
        synced.notices.push(format!(
            "the stick's {other} has a damaged manifest or another history, as after a repair or on \
             a cloned card; it is kept, and the pile goes to {name}"
        ));
    }
    synced.folder = format!("{HARVEST}/{name}");
    Ok(Manifest::default())
}

fn continues(view: &View, manifest: &Manifest) -> io::Result<bool> {
    for (name, extent) in &manifest.files {
        if let Some(file) = view.folder.read(name)?
            && !extent.begins(&file)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn check_room(copy: &Folder, parts: &[Part], stick: &Folder) -> Result<()> {
    let mut needed = 0;
    for part in parts {
        let present = copy.read(&part.name)?.map_or(Ok(0), |file| file.size())?;
        needed += part.bytes.saturating_sub(present);
    }
    // Some network and FUSE file systems give no size at all.
    let space = stick.space()?;
    ensure!(
        needed <= space.free_bytes || space.total_bytes == 0,
        "the stick is full: the new pages need {}, and it has {} free; what it holds is intact",
        phrases::size(needed),
        phrases::size(space.free_bytes)
    );
    Ok(())
}

/// How much of a part is on the stick already.
fn good_bytes(
    view: &View,
    copy: &Folder,
    part: &Part,
    vouched: Option<Extent>,
    recheck: bool,
) -> Result<u64> {
    let original = open(&view.folder, &part.name)?;
    let mut is_sound = original.size()? >= part.bytes;
    if let (true, Some(extent), Some(file)) = (is_sound, vouched, copy.read(&part.name)?) {
        if extent.begins(&file)? && (!recheck || copy::agrees(&original, &file, extent.bytes)?) {
            return Ok(extent.bytes);
        }
        // The stick's may be the good one of the two.
        is_sound = match part.name.as_str() {
            CATALOG => view.directory(|_| None::<()>)?.damaged_bytes == 0,
            _ => Survey::of(&original, 0..part.bytes, |_, _| Ok(()))?
                .gaps
                .is_empty(),
        };
    }
    if !is_sound {
        let name = view.folder.describe(&part.name);
        bail!(
            "{name} is damaged, so the stick's copy is left as it is; run `haypile verify --repair`"
        );
    }
    Ok(0)
}
