//! Decides which of a page's links join the frontier.

use std::io;

use url::{Host, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::hosts::History;
use super::pages::Arrival;
use super::reading::{Found, Reading};
use super::{Crawl, Revisit, Scope, pacing};
use crate::focus::Evidence;
use crate::frontier::{Judge, Lead, MAX_URL_BYTES, Urgency};
use crate::net::{Reach, is_public};
use crate::pile::{Edge, HostKey, Likeness, Page, Role, Skip, Trail, UrlKey, host_and_port};
use crate::settings::{Keep, Settings};

/// A path is a trap at this staleness: after four duplicates in a row, or a thousand pages with no text.
const TRAP_STALENESS: u16 = 1000;
const DUPLICATE_STALENESS: u16 = 250;
/// Duplicates in a row on one host, each found on another, after which such links are all traps.
const TRAP_REPEATS: u8 = 16;
/// A stale path goes on while fewer of its host's stale links than this, in a row, led to nothing new.
const FRUITLESS_REPEATS: u8 = 3;
/// The most links of a page that the link graph keeps.
const MAX_EDGES: usize = 2000;
/// The most refused links that the row of a page which is not stored keeps.
const MAX_REFUSED_EDGES: usize = 16;

const UNREAD_EXTENSIONS: &str = "7z avi avif bmp bz2 deb dmg doc docx eps epub exe flac gif gz ico iso jpeg jpg \
    m4a mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg ogv png ppt pptx rar rpm svg tar tgz tif tiff ttf wav \
    webm webp whl wmv woff woff2 xls xlsx xz zip";
/// Query parameters that say who is asking, not what for.
const TRACKERS: [&str; 6] = [
    "utm_",
    "fbclid=",
    "gclid=",
    "msclkid=",
    "phpsessid=",
    "jsessionid=",
];

/// Where a link's target stands.
enum Standing {
    /// It has been dealt with.
    Done,
    /// It is not followed, whatever it promises.
    Refused(Skip),
    /// It is new, or waiting.
    Open,
}

/// Why a link is not followed whatever it promises, if so.
pub fn refusal(url: &Url, trail: &Trail, settings: &Settings, scope: &Scope) -> Option<Skip> {
    let is_private = match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        _ => false,
    };
    let is_unread = |extension: &str| {
        extension.len() <= 5
            && UNREAD_EXTENSIONS
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(extension))
    };
    let extension = url.path().rsplit_once('.').map(|(_, extension)| extension);
    if url.as_str().len() > MAX_URL_BYTES {
        Some(Skip::LongUrl)
    } else if is_private && trail.reach == Reach::Public {
        Some(Skip::PrivateAddress)
    } else if !scope.covers(url.as_str(), trail.role, false) {
        Some(Skip::Scope)
    } else if trail.role == Role::Link && extension.is_some_and(is_unread) {
        Some(Skip::FileType)
    } else {
        settings
            .max_depth
            .is_some_and(|most| trail.depth > most)
            .then_some(Skip::Depth)
    }
}

/// Drops what does not belong in an archive or would make one page many. `None`: not a web URL.
pub fn tidy(mut url: Url) -> Option<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None)
            .and_then(|()| url.set_username(""))
            .ok()?;
    }
    if let Some((path, parameter)) = url.path().rsplit_once(';')
        && parameter
            .get(..11)
            .is_some_and(|name| name.eq_ignore_ascii_case("jsessionid="))
    {
        let path = path.to_owned();
        url.set_path(&path);
    }
    let is_tracker = |pair: &str| {
        let starts_with = |name: &&str| {
            pair.get(..name.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        TRACKERS.iter().any(starts_with)
    };
    if let Some(query) = url.query().filter(|query| query.split('&').any(is_tracker)) {
        let rest = query
            .split('&')
            .filter(|pair| !is_tracker(pair))
            .collect::<Vec<_>>()
            .join("&");
        url.set_query(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
    }
    Some(url)
}

fn repeats_text(page: &Page) -> bool {
    matches!(
        page.duplicate_of,
        Some((_, Likeness::Identical | Likeness::Near))
    )
}

pub(super) fn is_trapped(trail: &Trail, host: &History) -> bool {
    trail.staleness >= TRAP_STALENESS && host.repeats >= FRUITLESS_REPEATS
        || trail.staleness >= DUPLICATE_STALENESS && host.repeats >= TRAP_REPEATS
}

/// Counts a host's run of duplicates that came from duplicates, which ends a trap that branches.
pub(super) fn count_repeat(trail: &Trail, page: &Page, host: &mut History) {
    if trail.staleness >= DUPLICATE_STALENESS {
        host.repeats = if repeats_text(page) || page.sketch.is_none() {
            host.repeats.saturating_add(1)
        } else {
            0
        };
    } else if page.duplicate_of.is_none() && host.record.fetched.is_multiple_of(16) {
        // New pages slowly earn the host another chance.
        host.repeats = host.repeats.saturating_sub(1);
    }
}

/// The trail of a page's links.
fn trail_from(arrival: &Arrival, page: &Page) -> Trail {
    let own = arrival.lead.trail;
    let staleness = match page.sketch {
        _ if repeats_text(page) => own.staleness.saturating_add(DUPLICATE_STALENESS),
        None => own.staleness.saturating_add(1),
        Some(_) => 0,
    };
    Trail {
        role: Role::Link,
        parent: Some(arrival.key()),
        depth: own.depth.saturating_add(1),
        off_topic: if page.relevant {
            0
        } else {
            own.off_topic.saturating_add(1)
        },
        staleness,
        hops: 0,
        reach: arrival.reach,
    }
}

impl Crawl<'_> {
    /// Adds a page's links to the frontier and to its row. `is_first`: count those passed over.
    /// Gives some of those that other settings would have followed.
    pub(super) fn follow_links(
        &mut self,
        arrival: &Arrival,
        reading: &Reading,
        page: &mut Page,
        is_first: bool,
    ) -> io::Result<Vec<Edge>> {
        let mut refused = Vec::new();
        let mut lead = Lead::new(trail_from(arrival, page), self.pile.state.tally.requests);
        if lead.trail.staleness >= TRAP_STALENESS {
            // The path's earlier links go first, and show whether it leads to anything new.
            lead.urgency = Urgency::Idle;
        }
        let skips_before = (!is_first).then(|| self.pile.state.tally.skips.clone());
        page.links.clear();
        let mut url = String::new();
        reading.each_link(|found| {
            let Some((key, standing)) = self.resolve(reading, found.href, &lead.trail, &mut url)?
            else {
                return Ok(());
            };
            if Some(key) == lead.trail.parent {
                return Ok(());
            }
            let nofollow = found.nofollow || reading.facts.directives.nofollow;
            let edge = Edge::new(key, found.in_navigation, nofollow);
            if page.links.len() < MAX_EDGES {
                page.links.push(edge);
            }
            let reason = match standing {
                Standing::Done => None,
                Standing::Refused(reason) => Some(reason),
                _ if nofollow => Some(Skip::NoFollow),
                Standing::Open => self.offer_link(arrival, reading, &url, &found, lead)?,
            };
            if let Some(reason) = reason {
                self.pile.state.tally.skip(reason, 1);
                let may_change = matches!(reason, Skip::Scope | Skip::Depth | Skip::OffTopicPath);
                refused.extend((may_change && refused.len() < MAX_REFUSED_EDGES).then_some(edge));
            }
            lead.place = lead.place.saturating_add(1);
            Ok(())
        })?;
        // Of several links to one page, the order keeps one from the main text if there is one.
        page.links.sort_unstable();
        page.links.dedup_by_key(|edge| edge.target());
        if let Some(canonical) = reading
            .facts
            .canonical
            .clone()
            .filter(|_| page.canonical.is_some() && page.relevant)
        {
            let trail = Trail {
                depth: arrival.lead.trail.depth.max(1),
                ..lead.trail
            };
            self.offer(canonical, Lead { trail, ..lead }, arrival.evidence)?;
        }
        if arrival.lead.trail.role.is_start() && self.orders.revisit != Revisit::Never {
            self.offer_feeds(arrival, &reading.facts.feeds)?;
        }
        let tally = &mut self.pile.state.tally;
        tally.skip(Skip::LongUrl, reading.long_links);
        tally.skip(Skip::LinkLimit, reading.surplus_links());
        if let Some(skips) = skips_before {
            tally.skips = skips;
        }
        Ok(refused)
    }

    /// Writes where a link leads to `url`. `None`: not to the web.
    fn resolve(
        &mut self,
        reading: &Reading,
        href: &str,
        trail: &Trail,
        url: &mut String,
    ) -> io::Result<Option<(UrlKey, Standing)>> {
        // Most links lead to URLs that are known, and parsing costs more than all the rest.
        reading.facts.resolve_plainly(href, url);
        let plain = UrlKey::of(url);
        if !self.is_open(plain, trail)? {
            return Ok(Some((plain, Standing::Done)));
        }
        // The user may have named a URL that no link is allowed to lead to.
        let waiting = self
            .frontier
            .find(plain)
            .map(|slot| self.frontier.get(slot));
        if waiting.is_some_and(|link| link.lead.trail.role == Role::Link) {
            return Ok(Some((plain, Standing::Open)));
        }
        let Some(parsed) = reading.facts.resolve(href).and_then(tidy) else {
            return Ok(None);
        };
        parsed.as_str().clone_into(url);
        let key = UrlKey::of(url);
        let standing = if key == plain || self.is_open(key, trail)? {
            refusal(&parsed, trail, self.settings, &self.wishes.scope)
                .map_or(Standing::Open, Standing::Refused)
        } else {
            Standing::Done
        };
        Ok(Some((key, standing)))
    }

    /// Whether a URL is waiting, or has yet to be dealt with. Notes a shorter path to one that is done.
    fn is_open(&mut self, key: UrlKey, trail: &Trail) -> io::Result<bool> {
        let is_open = self.frontier.find(key).is_some() || self.pile.catalog.wants(key, trail)?;
        if !is_open
            && self.settings.max_depth.is_some()
            && self.pile.catalog.is_deeper(key, trail.depth)?
        {
            self.shortcuts.push((key, trail.depth));
        }
        Ok(is_open)
    }

    /// Adds a link, or says why not.
    fn offer_link(
        &mut self,
        parent: &Arrival,
        reading: &Reading,
        url: &str,
        found: &Found<'_>,
        lead: Lead,
    ) -> io::Result<Option<Skip>> {
        let same_host = host_and_port(url) == host_and_port(parent.url.as_str());
        let waiting = self.frontier.find(UrlKey::of(url));
        let anchor = xxh3_64(found.cues.anchor.as_bytes()) as u16 | 1;
        let is_name_known = waiting.is_some_and(|slot| {
            std::mem::replace(&mut self.frontier.get_mut(slot).last_anchor, anchor) == anchor
        });
        let (focus, verdict) = (&mut self.knowledge.focus, &reading.verdict);
        let evidence = focus.sighting(url, &found.cues, verdict, same_host, is_name_known);
        let promise = || self.knowledge.promise(&evidence, HostKey::of(url));
        // A link that is waiting already is told of a poor parent too.
        let is_followed = self.settings.keep == Keep::All
            || waiting.is_some()
            || pacing::is_worth_following(lead.trail.off_topic, promise);
        if !is_followed {
            return Ok(Some(Skip::OffTopicPath));
        }
        self.enqueue(url, lead, evidence)?;
        Ok(None)
    }

    /// Adds a URL that came by other means than a link, after the same checks.
    pub(super) fn offer(&mut self, url: Url, lead: Lead, evidence: Evidence) -> io::Result<()> {
        tidy(url).map_or(Ok(()), |url| self.offer_as_is(&url, lead, evidence))
    }

    pub(super) fn offer_as_is(
        &mut self,
        url: &Url,
        lead: Lead,
        evidence: Evidence,
    ) -> io::Result<()> {
        if !self.is_open(UrlKey::of(url.as_str()), &lead.trail)? {
            return Ok(());
        }
        match refusal(url, &lead.trail, self.settings, &self.wishes.scope) {
            Some(reason) => self.pile.state.tally.skip(reason, 1),
            None => self.enqueue(url.as_str(), lead, evidence)?,
        }
        Ok(())
    }
}
