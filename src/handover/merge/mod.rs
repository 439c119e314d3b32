//! Gathers piles into one.
//!
//! Each step adds only what is missing, so a merge that was cut short is finished by the next, and
//! one that is repeated writes nothing.

mod history;
mod rows;
mod segments;

use anyhow::{Context, Result, bail, ensure};
use xxhash_rust::xxh3::xxh3_64;

use self::history::History;
pub(super) use self::history::merged_piles;
pub use self::history::{MERGED, forget_merged_catalog, merged_catalog_bytes};
use super::mail::{self, Board};
use super::manifest::{is_copy, piles_in};
use super::{copy, published, wishes};
use crate::crawl::TOPIC;
use crate::fleet::{Ledger, unless_damaged};
use crate::links::unite_events;
use crate::links::watch::{HEALTH, WATCH, health};
use crate::ontology::Compiled;
use crate::pile::{ADOPTED, Applied, Phase, Pile, Tally, View, phrases};
use crate::settings::{INPUTS, SETTINGS, Settings};
use crate::storage::{Folder, stays_within};

const INDEX_BYTES: usize = 12 << 20;

/// What a merge did.
#[derive(Clone, Debug, Default)]
pub struct Merged {
    /// The piles that were read.
    pub sources: u64,
    /// The stored pages that were added or brought up to date.
    pub pages: u64,
    /// The marks, notes, blocks and seeds that were added.
    pub wishes: u64,
    /// The links between boards that were put in the pile's inbox.
    pub links: u64,
    /// The totals of the pile afterwards.
    pub tally: Tally,
    /// What the user should know.
    pub notices: Vec<String>,
}

/// Adds to `into` the piles that `from` are or hold. The caller holds all its locks.
pub fn merge(into: &Folder, from: &[Folder]) -> Result<Merged> {
    let name = into.describe("");
    ensure!(
        !is_copy(into)?,
        "{name} is a copy that sync keeps; merge into another folder"
    );
    let (mut merged, mut views) = (Merged::default(), Vec::new());
    for folder in from {
        let piles = piles_in(folder)?;
        if piles.is_empty() {
            merged
                .notices
                .push(format!("{} holds no finished sync", folder.describe("")));
        }
        for pile in piles {
            match View::open(&pile)? {
                Some(view) => views.push(view),
                None => merged
                    .notices
                    .push(format!("{} has no catalog", pile.describe(""))),
            }
        }
    }
    let peers = peers_among(into, &views)?;
    let mut pile = Pile::open(into, INDEX_BYTES)?;
    ensure!(
        pile.archive.lost_from().is_none(),
        "{name} is damaged; run `haypile verify --repair` on it first"
    );
    let mut history = History::read(into)?;
    history.pay(&mut pile)?;
    let mut on_topic = Vec::new();
    for (view, peer) in views.iter().zip(&peers) {
        let source = view.folder.describe("");
        let shares_topic = take(&mut pile, view, &mut history, &mut merged)
            .with_context(|| format!("merging {source}"))?;
        on_topic.extend(shares_topic.then_some((view, peer.is_none())));
        merged.sources += 1;
    }
    // Only now is it known which links no board has fetched.
    for (view, takes_outbox) in on_topic {
        merged.links += mail::inherit(&pile, &view.folder, takes_outbox)?;
    }
    let peers: Vec<_> = peers.into_iter().flatten().collect();
    merged.links += mail::deliver(into, &peers, &mut merged.notices)?;
    merged.tally = pile.state.tally.clone();
    Ok(merged)
}

/// If `into` is a shard, the sources that are other boards of its fleet. Refuses those of another.
fn peers_among(into: &Folder, views: &[View]) -> Result<Vec<Option<Board>>> {
    let own = unless_damaged(Ledger::read(into))?;
    let peer = |view| {
        let Some((own, board)) = own.as_ref().zip(Board::of(view)?) else {
            return Ok(None);
        };
        if let Some(refusal) = board.objection(own) {
            bail!("{refusal}. Nothing is merged; a new pile takes any boards");
        }
        Ok(Some(board).filter(|board| board.number() != own.charter.shard.number()))
    };
    views.iter().map(peer).collect()
}

/// Says whether the source has the pile's topic.
fn take(pile: &mut Pile, view: &View, history: &mut History, merged: &mut Merged) -> Result<bool> {
    if pile.catalog.rows(0).read()?.is_none() {
        pile.state.phase = Phase::Stopped;
    }
    let shares_topic = take_settings(pile, view, history, merged)?;
    let (is_news, time) = (history.is_news(view), pile.state.time.max(view.commit.time));
    let places = segments::take(pile, view, &mut merged.notices)?;
    pile.commit(time)?;
    merged.wishes += wishes::unite(&view.folder, &pile.folder)?;
    take_changes(&view.folder, &pile.folder)?;

    let taken = rows::take(pile, view, &places, is_news && shares_topic, time)?;
    merged.pages += taken.pages;
    merged
        .notices
        .extend(published::merge(&view.folder, &pile.folder)?);
    super::followed::merge(&view.folder, &pile.folder, &mut merged.notices);
    let source = view.folder.describe("");
    for (count, what) in [
        (
            taken.elsewhere,
            "listed, but freed to another stick; merge that one too",
        ),
        (taken.lost, "left out, because an archive is missing"),
    ] {
        if count > 0 {
            merged.notices.push(format!(
                "{source}: {} {what}",
                phrases::count(count, "page")
            ));
        }
    }
    if taken.is_damaged {
        merged.notices.push(format!(
            "{source}: part of the catalog is damaged; `haypile verify --repair` on the merged pile finds its pages"
        ));
    }
    history.note(pile, view, &taken.tally)?;
    Ok(shares_topic)
}

/// Takes the events of links, and their health unless this pile's own checks say more.
fn take_changes(from: &Folder, into: &Folder) -> Result<()> {
    unite_events(from, into)?;
    let time = |folder| health(folder).ok().flatten().map(|health| health.time);
    if into.read(WATCH.name)?.is_none() && time(from) > time(into) {
        copy::mirror(from, into, HEALTH)?;
    }
    Ok(())
}

/// Stands for what the user has said of the topic, the content of the pile's ontology included.
fn topic_stamp(folder: &Folder, settings: &Settings) -> Result<u64> {
    let mut lists = [&settings.examples, &settings.terms, &settings.branches].map(Vec::clone);
    lists.iter_mut().for_each(|list| list.sort());
    let file = settings.ontology.as_ref().map(|name| folder.read(name));
    let content = match file.transpose()?.flatten() {
        Some(file) => Some(copy::hash(&file, 0..file.size()?)?),
        None => None,
    };
    Ok(xxh3_64(&postcard::to_stdvec(&(
        lists,
        &settings.ontology,
        content,
    ))?))
}

/// Compiles a source's topic anew, since a forged word index would crash the crawler that used it.
/// A damaged topic is left behind, and the next crawl builds it again.
fn take_topic(from: &Folder, into: &Folder) -> Result<()> {
    let ours = into.read_all(TOPIC)?;
    let Some(theirs) = from
        .map(TOPIC)?
        .filter(|theirs| Some(theirs.as_ref()) != ours.as_deref())
    else {
        return Ok(());
    };
    match Compiled::new(theirs)
        .and_then(|topic| topic.decompile())
        .map(|topic| topic.compile())
    {
        Ok(topic) if ours.as_ref() == Some(&topic) => {}
        Ok(topic) => into.replace(TOPIC, &topic)?,
        Err(_) => into.remove(TOPIC)?,
    }
    Ok(())
}

/// A name that leads out of another's pile would be a file of this machine. Says whether there was none.
fn drop_outside_files(from: &Folder, settings: &mut Settings, notices: &mut Vec<String>) -> bool {
    let before = notices.len();
    settings.retain_files(|name| {
        let place = from.describe(SETTINGS);
        let notice =
            || format!("{place} names {name:?}, which is outside the pile and is left out");
        notices.extend((!stays_within(name)).then(notice));
        stays_within(name)
    });
    if settings.ontology.is_none() {
        settings.branches.clear();
    }
    notices.len() == before
}

/// The first source gives the pile its settings, and leads its topic until the user changes that
/// here. Sources with its topic add their starting points. Says whether this is one of them.
fn take_settings(
    pile: &mut Pile,
    view: &View,
    history: &mut History,
    merged: &mut Merged,
) -> Result<bool> {
    let (from, into, id) = (&view.folder, pile.folder.clone(), view.commit.pile_id);
    let Some(mut theirs) = Settings::load(from)? else {
        return Ok(true);
    };
    let is_unchanged = drop_outside_files(from, &mut theirs, &mut merged.notices);
    let (mut ours, their_topic) = (Settings::load(&into)?, topic_stamp(from, &theirs)?);
    if let Some(ours) = &mut ours {
        for (name, table) in &theirs.records {
            ours.records
                .entry(name.clone())
                .or_insert_with(|| table.clone());
        }
        ours.save(&into)?;
    }
    if let Some(ours) = &ours {
        let our_topic = topic_stamp(&into, ours)?;
        if our_topic != their_topic && !history.follows(id, our_topic) {
            merged.notices.push(format!(
                "{} has a different topic, and the merged pile keeps its own. New pages keep their \
                 scores, until `haypile crawl --max-pages 0` on the merged pile scores them by its topic",
                from.describe("")
            ));
            return Ok(false);
        }
        if !history.is_news(view) {
            return Ok(true);
        }
    } else {
        history.follow(&into, id, their_topic)?;
    }
    copy::mirror_all(from, &into, INPUTS)?;
    if history.is_led_by(id) || into.read(TOPIC)?.is_none() {
        copy::mirror(from, &into, ADOPTED)?;
        take_topic(from, &into)?;
        pile.state.threshold = view.commit.threshold;
        pile.state.applied = Applied::default();
    }
    let Some(mut ours) = ours else {
        match theirs.shard {
            None if is_unchanged => copy::mirror(from, &into, SETTINGS)?,
            // What is merged from boards is one whole pile.
            _ => Settings {
                shard: None,
                fleet: None,
                ..theirs
            }
            .save(&into)?,
        }
        return Ok(true);
    };
    let vocabulary = theirs.vocabulary();
    ours.seeds.extend(theirs.seeds);
    ours.seed_files.extend(theirs.seed_files);
    if history.is_led_by(id) {
        ours.set_vocabulary(vocabulary);
        (ours.examples, ours.terms) = (theirs.examples, theirs.terms);
    }
    ours.normalise()?;
    ours.save(&into)?;
    if history.is_led_by(id) {
        history.follow(&into, id, their_topic)?;
    }
    Ok(true)
}
