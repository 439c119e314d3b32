//! Sitemaps and feeds as sources of links.

use std::io;

use url::Url;

use super::Crawl;
use super::dispatch::MAX_LISTING_BYTES;
use super::pages::Arrival;
use super::reading::is_readable;
use crate::focus::Evidence;
use crate::frontier::{Lead, Urgency};
use crate::net::{Head, Reach};
use crate::pile::{Outcome, Role, Skip, Trail, UrlKey};
use crate::site::read_listing;

/// Of the sitemaps that one file names, so many are read at once; the rest when no link is left.
const PROMPT_LISTINGS: usize = 8;
const MAX_NESTING: u8 = 4;

/// Whether a URL's own name says that it is a sitemap or a feed.
pub fn names_listing(url: &Url) -> bool {
    let extension = url.path().rsplit_once('.').map_or("", |(_, it)| it);
    ["xml", "gz", "rss", "atom"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(extension))
}

/// Whether a reply is a sitemap or a feed. Many servers send one with no particular type.
pub fn is_listing(url: &Url, head: &Head) -> bool {
    let is_other = |kind: String| kind.contains("html") || kind.ends_with("pdf");
    has_listing_type(head) || names_listing(url) && !head.media_type().is_some_and(is_other)
}

fn has_listing_type(head: &Head) -> bool {
    let is_one =
        |kind: String| kind.ends_with("xml") && !kind.contains("xhtml") || kind.ends_with("gzip");
    head.media_type().is_some_and(is_one)
}

/// Whether a reply is of a kind that can be read as a page, a sitemap or a feed.
pub fn is_page_or_listing(head: &Head) -> bool {
    is_readable(head) || has_listing_type(head)
}

impl Crawl<'_> {
    fn offer_listing(&mut self, url: Url, trail: Trail, place: usize) -> io::Result<()> {
        let mut lead = Lead::new(
            Trail {
                role: Role::Listing,
                ..trail
            },
            self.pile.state.tally.requests,
        );
        if place >= PROMPT_LISTINGS {
            lead.urgency = Urgency::Idle;
        }
        self.offer(url, lead, Evidence::default())
    }

    /// Adds the sitemaps that a starting host's robots.txt names.
    pub(super) fn offer_sitemaps(
        &mut self,
        host: &Url,
        sitemaps: &[String],
        reach: Reach,
    ) -> io::Result<()> {
        let trail = Trail {
            reach,
            ..Trail::start(Role::Listing)
        };
        let mut urls = sitemaps
            .iter()
            .filter_map(|name| host.join(name).ok())
            .enumerate();
        urls.try_for_each(|(place, url)| self.offer_listing(url, trail, place))
    }

    /// Adds the feeds that a source names.
    pub(super) fn offer_feeds(&mut self, source: &Arrival, feeds: &[Url]) -> io::Result<()> {
        let (parent, reach) = (Some(source.key()), source.reach);
        let trail = Trail {
            parent,
            reach,
            ..Trail::start(Role::Listing)
        };
        feeds
            .iter()
            .try_for_each(|feed| self.offer_listing(feed.clone(), trail, 0))
    }

    pub(super) fn take_listing(&mut self, arrival: Arrival) -> io::Result<()> {
        let own = arrival.lead.trail;
        let nested = Trail {
            parent: Some(arrival.key()),
            hops: own.hops + 1,
            reach: arrival.reach,
            ..own
        };
        let listed = Trail {
            role: Role::Link,
            depth: own.depth + 1,
            hops: 0,
            ..nested
        };
        let mut lead = Lead::new(listed, self.pile.state.tally.requests);
        let (mut count, mut fingerprint, mut offered) = (0, 0u64, Ok(()));
        // The shared inflater is out of reach while the entries are offered.
        let mut inflater = crate::net::Inflater::new();
        let text = inflater.decode(&arrival.head, arrival.body.reader(), MAX_LISTING_BYTES);
        let read = read_listing(text, |entry| {
            let Some(url) = arrival.url.join(entry.url).ok().filter(|_| offered.is_ok()) else {
                return;
            };
            fingerprint = fingerprint.wrapping_add(UrlKey::of(url.as_str()).0);
            if !entry.is_listing {
                let evidence = self.knowledge.focus.listed(&url, entry.title);
                offered = self.offer(url, lead, evidence);
            } else if nested.hops <= MAX_NESTING {
                offered = self.offer_listing(url, nested, count);
            }
            lead.place = lead.place.saturating_add(1);
            count += 1;
        });
        offered?;
        if let Err(error) = read {
            if count == 0 {
                return self.conclude(
                    &arrival,
                    Outcome::Skipped(Skip::Unreadable, error.to_string()),
                );
            }
            self.operator.notice(&format!(
                "{}: read {count} entries, then: {error}",
                arrival.url
            ));
        }
        self.settle(
            arrival.row(Outcome::Listing(count as u32)),
            Some((&arrival.head, fingerprint)),
        )
    }
}
