//! Finds new pages: on changed pages, in sitemaps and feeds, and near the pages that are missing.

use anyhow::Result;
use foldhash::HashSet;
use rusqlite::params;
use url::Url;

use super::Check;
use super::content::Text;
use super::description::Graph;
use super::link::{Link, Purpose, Shelf, document_of};
use super::names::{file_name, key_of};
use super::visit::Verdict;
use crate::crawl::{Delivery, MAX_LISTING_BYTES, is_listing, tidy};
use crate::net::Reach;
use crate::pile::{HostKey, Page, Role, Trail, UrlKey};
use crate::site::read_listing;

/// New pages are followed for so many links from a changed one, and sitemaps nested as deep.
const MAX_HOPS: u8 = 6;
/// The most new pages that wait for later checks.
pub const MAX_WAITING_PAGES: u64 = 100_000;
/// Of one host's sitemaps, and of its folders with missing pages, so many are searched.
const MAX_SCOUTS_PER_HOST: usize = 16;
/// The most missing pages of one host that are searched for.
const MAX_SOUGHT_PER_HOST: i64 = 2000;
/// A larger document is not searched for renamed resources.
const MAX_SUBJECTS: usize = 20_000;

fn trail_from(source: &Link, role: Role, reach: Reach) -> Trail {
    Trail {
        parent: Some(UrlKey::of(&source.url)),
        depth: source
            .trail
            .depth
            .saturating_add((role == Role::Link).into()),
        reach,
        ..Trail::start(role)
    }
}

impl Check<'_> {
    /// Queues the links of a page that its `old` version did not have. `stored` is its new row.
    pub(super) fn look_through_page(
        &mut self,
        source: &Link,
        landed: &Url,
        reach: Reach,
        text: &Text,
        old: Option<&Text>,
        stored: Option<&Page>,
    ) -> Result<()> {
        let trail = trail_from(source, Role::Link, reach);
        let is_new = source.purpose == Purpose::Found;
        match source.purpose {
            Purpose::Scout => {
                let sought = self.sought(&source.url)?;
                return (text.links()).try_for_each(|(url, title)| {
                    self.suspect(source, &sought, &url, title, reach)
                });
            }
            Purpose::Found if !self.leads_on(source, stored)? => return Ok(()),
            Purpose::Harvested | Purpose::Hub | Purpose::Found => {}
            Purpose::Named | Purpose::Listing | Purpose::Suspect => return Ok(()),
        }
        if (source.snapshot.as_ref()).is_some_and(|known| known.links == text.links_fingerprint()) {
            return Ok(());
        }
        let keys =
            |text: &Text| Vec::from_iter(text.links().map(|(url, _)| UrlKey::of(url.as_str())));
        let before: HashSet<_> = old.into_iter().flat_map(keys).collect();
        for (url, _) in text.links() {
            let is_near = !is_new || url.host() == landed.host();
            if is_near && !before.contains(&UrlKey::of(url.as_str())) {
                let hops = if is_new { source.hops + 1 } else { 0 };
                if !self.discover(&url, trail, hops)? && old.is_some() {
                    self.credit_crawl(&url)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a new page's links are followed. A copy of a page that is still there may be a trap.
    fn leads_on(&self, source: &Link, stored: Option<&Page>) -> Result<bool> {
        let Some(page) = stored.filter(|_| source.hops < MAX_HOPS) else {
            return Ok(false);
        };
        let original = page
            .duplicate_of
            .as_ref()
            .map(|(url, _)| self.store.find(url));
        let is_there = |link: Link| link.shelf == Shelf::Current && link.due.is_none();
        Ok(!original.transpose()?.flatten().is_some_and(is_there))
    }

    /// Queues a URL that is news to the crawl and to earlier checks. Says whether it is.
    fn discover(&mut self, url: &Url, trail: Trail, hops: u8) -> Result<bool> {
        if self.intake.other_owner(url.as_str()).is_some() {
            if self.store.note_seen(url.as_str())? {
                self.intake.refer(url, trail)?;
            }
            return Ok(false);
        }
        let is_news = self.room_for_pages > 0
            && self.intake.would_follow(url, &trail)?
            && self.store.find(url.as_str())?.is_none()
            && self.store.note_seen(url.as_str())?;
        if is_news {
            let mut link = Link::new(url.as_str(), Purpose::Found, trail, self.intake.date());
            link.hops = hops;
            self.room_for_pages -= 1;
            self.enqueue_new(link)?;
        }
        Ok(is_news)
    }

    fn enqueue_new(&mut self, mut link: Link) -> Result<()> {
        if self.store.round.found >= self.settings.watch.new_pages {
            return self.store.save(&link);
        }
        self.store.round.found += 1;
        self.store.enqueue(&mut link)
    }

    /// Announces a page with a new link to it, which the crawl has reached since the last check.
    fn credit_crawl(&mut self, url: &Url) -> Result<()> {
        let is_owed = |link: &Link| {
            link.is_new
                && link.purpose == Purpose::Harvested
                && link.shelved_in == self.store.round.number
        };
        match self.store.find(url.as_str())?.filter(is_owed) {
            Some(link) => self.store.save(&Link {
                is_unannounced: true,
                ..link
            }),
            None => Ok(()),
        }
    }

    /// Follows a permanent redirect of something that is not watched itself.
    pub(super) fn redirect(&mut self, mut link: Link, to: &Url) -> Result<()> {
        self.store.remove(&link.url)?;
        self.store.note_seen(&link.url)?;
        let trail = self.heir(&link, to.as_str())?.trail;
        if link.purpose == Purpose::Found {
            return self.discover(to, trail, link.hops).map(drop);
        }
        if self.store.find(to.as_str())?.is_some() || link.hops >= MAX_HOPS {
            return Ok(());
        }
        (link.url, link.trail, link.hops) = (to.to_string(), trail, link.hops + 1);
        self.store.enqueue(&mut link)
    }

    /// Queues the new entries of a sitemap or a feed. Says whether there was room for all.
    pub(super) fn look_through_listing(
        &mut self,
        source: &Link,
        delivery: &mut Delivery,
    ) -> Result<bool> {
        let is_scout = source.purpose == Purpose::Scout;
        let is_wanted = source.purpose == Purpose::Listing
            || is_scout && is_listing(&delivery.url, &delivery.reply.head);
        if !is_wanted {
            return Ok(true);
        }
        let (base, reach) = (delivery.url.clone(), delivery.reply.reach);
        let sought = if is_scout {
            self.sought(&source.url)?
        } else {
            HashSet::default()
        };
        let (mut taken, mut nested) = (Ok(()), 0);
        // The entries before a fault in the file are still good.
        let _ = read_listing(delivery.content(MAX_LISTING_BYTES), |entry| {
            let Some(url) = base
                .join(entry.url)
                .ok()
                .and_then(tidy)
                .filter(|_| taken.is_ok())
            else {
                return;
            };
            nested += usize::from(entry.is_listing);
            taken = match (entry.is_listing, is_scout) {
                (true, _)
                    if source.hops >= MAX_HOPS || is_scout && nested > MAX_SCOUTS_PER_HOST =>
                {
                    Ok(())
                }
                (true, _) => {
                    let trail = trail_from(source, Role::Listing, reach);
                    self.add_listing(&url, source.purpose, trail, source.hops + 1)
                }
                (false, true) => self.suspect(source, &sought, &url, entry.title, reach),
                (false, false) => {
                    (self.discover(&url, trail_from(source, Role::Link, reach), 0)).map(drop)
                }
            };
        });
        taken.map(|()| self.room_for_pages > 0)
    }

    /// Queues a listing or a scout, unless its address is known.
    fn add_listing(&mut self, url: &Url, purpose: Purpose, trail: Trail, hops: u8) -> Result<()> {
        let mut url = url.clone();
        if purpose == Purpose::Scout {
            // The fragment sets it apart from any link to the same page, and is not sent.
            url.set_fragment(Some("index"));
        }
        let is_nested_scout = purpose == Purpose::Scout && hops > 0;
        let is_spent = is_nested_scout && self.store.round.found >= self.settings.watch.new_pages;
        if is_spent
            || self.store.find(url.as_str())?.is_some()
            || document_of(url.as_str()).is_none()
        {
            return Ok(());
        }
        self.store.round.found += u32::from(is_nested_scout);
        let mut link = Link::new(url.as_str(), purpose, trail, self.intake.date());
        link.hops = hops;
        self.store.enqueue(&mut link)
    }

    /// Watches the sitemaps of the crawl's own sites, and notes those of others for a search.
    pub(super) fn note_sitemaps(&mut self) -> Result<()> {
        for (host, url, reach) in self.intake.take_sitemaps() {
            if self.intake.is_start_host(host) {
                let trail = Trail {
                    reach,
                    ..Trail::start(Role::Listing)
                };
                self.add_listing(&url, Purpose::Listing, trail, 0)?;
            }
            let values = params![host.0 as i64, url.as_str(), reach == Reach::Any];
            self.store
                .run("INSERT OR IGNORE INTO sitemaps VALUES (?, ?, ?)", values)?;
        }
        Ok(())
    }

    fn missing_on(&self, host: i64) -> Result<Vec<i64>> {
        let condition = "host = ? AND shelf = 'Missing' ORDER BY since DESC LIMIT ?";
        self.store.select(condition, [host, MAX_SOUGHT_PER_HOST])
    }

    /// Queues the sitemaps, the home page and the folders' indexes of each host with missing pages.
    pub(super) fn send_scouts(&mut self) -> Result<()> {
        let hosts = "SELECT DISTINCT host FROM links WHERE shelf = 'Missing' AND doubt IS NULL";
        for (host,) in self.store.rows::<(i64,)>(hosts, [])? {
            let named = "SELECT url, is_private FROM sitemaps WHERE host = ? LIMIT ?";
            let named: Vec<(String, bool)> =
                self.store.rows(named, [host, MAX_SCOUTS_PER_HOST as i64])?;
            let reach = |is_private| {
                if is_private {
                    Reach::Any
                } else {
                    Reach::Public
                }
            };
            let mut places: Vec<_> = (named.iter())
                .filter_map(|(url, is_private)| Some((document_of(url)?, reach(*is_private))))
                .filter(|(url, _)| HostKey::of(url.as_str()).0 as i64 == host)
                .collect();
            let usual = ["/sitemap.xml", "/", ".", ".."];
            let usual = &usual[usize::from(!places.is_empty())..];
            for id in self.missing_on(host)? {
                let link = self.store.link(id)?;
                // Without a trace of what was there, nothing could be recognised.
                let is_known = link
                    .snapshot
                    .is_some_and(|known| !known.features.is_empty());
                let url = document_of(&link.url).filter(|_| is_known);
                for place in usual
                    .iter()
                    .filter_map(|step| url.as_ref()?.join(step).ok())
                {
                    if places.len() < 2 * MAX_SCOUTS_PER_HOST
                        && places.iter().all(|it| it.0 != place)
                    {
                        places.push((place, link.trail.reach));
                    }
                }
            }
            for (url, reach) in places {
                self.add_listing(
                    &url,
                    Purpose::Scout,
                    Trail {
                        reach,
                        ..Trail::start(Role::Seed)
                    },
                    0,
                )?;
            }
        }
        Ok(())
    }

    /// The keys of the titles and names of the pages that are missing on a URL's host, and for
    /// each of linked data its complement too.
    fn sought(&self, url: &str) -> Result<HashSet<u64>> {
        let mut keys = HashSet::default();
        for id in self.missing_on(HostKey::of(url).0 as i64)? {
            let link = self.store.link(id)?;
            let own = [key_of(link.title()), key_of(&file_name(&link.url))];
            keys.extend(
                own.into_iter()
                    .flatten()
                    .map(|key| if link.is_linked_data { !key } else { key }),
            );
        }
        Ok(keys)
    }

    /// Queues a link on a scout's host that has the title or the name of a missing page.
    fn suspect(
        &mut self,
        scout: &Link,
        sought: &HashSet<u64>,
        url: &Url,
        title: &str,
        reach: Reach,
    ) -> Result<()> {
        let keys = [key_of(title), key_of(&file_name(url.as_str()))];
        let has = |flip: u64| {
            keys.iter()
                .flatten()
                .any(|key| sought.contains(&(key ^ flip)))
        };
        let (is_page, is_linked_data) = (has(0), has(u64::MAX));
        let is_near = HostKey::of(url.as_str()) == HostKey::of(&scout.url);
        let has_room = self.store.round.found < self.settings.watch.new_pages;
        if !(is_page || is_linked_data)
            || !is_near
            || !has_room
            || self.store.find(url.as_str())?.is_some()
        {
            return Ok(());
        }
        let trail = trail_from(scout, Role::Link, reach);
        let mut link = Link::new(url.as_str(), Purpose::Suspect, trail, self.intake.date());
        (link.is_new, link.is_linked_data) = (true, is_linked_data);
        self.enqueue_new(link)
    }

    /// Notes the resources that are new in a document from which a watched one is missing.
    pub(super) fn look_through_graph(
        &mut self,
        asked: &Url,
        links: &[Link],
        verdicts: &[Verdict],
        graph: &Graph,
    ) -> Result<()> {
        let is_missing = verdicts.iter().any(|it| matches!(it, Verdict::Missing(_)));
        let is_inside = |iri: &&str| iri.contains('#') && document_of(iri).as_ref() == Some(asked);
        for iri in graph.subjects().filter(is_inside).take(MAX_SUBJECTS) {
            if self.store.note_seen(iri)? && is_missing && self.store.find(iri)?.is_none() {
                let mut link = Link::new(iri, Purpose::Suspect, links[0].trail, self.intake.date());
                (link.is_new, link.is_linked_data) = (true, true);
                (link.checked, link.snapshot) = (link.since, Some(graph.snapshot(iri)));
                self.store.save(&link)?;
            }
        }
        Ok(())
    }
}
