//! Reads the links between the pages from the catalog.

use anyhow::Result;
use foldhash::HashMap;
use url::Url;

use crate::pile::{Edge, UrlKey, View, host_and_port};
use crate::progress::Progress;
use crate::storage::Folder;
use crate::study::network::Link;
use crate::text::mix;

/// Of more links than this, an even sample is kept.
const MAX_LINKS: usize = 1_500_000;

/// The site of a URL: its registered domain, or else its host and port.
pub fn site_of(url: &str) -> String {
    let parsed = Url::parse(url).ok();
    let domain = parsed
        .as_ref()
        .and_then(Url::domain)
        .map(|name| name.trim_end_matches('.'));
    domain
        .and_then(psl::domain_str)
        .unwrap_or_else(|| host_and_port(url))
        .to_owned()
}

/// Links, and the share of all the pile's that they are.
pub struct Gathered {
    pub links: Vec<Link>,
    pub kept_share: f32,
    limit: usize,
}

impl Gathered {
    fn new(limit: usize) -> Self {
        Self {
            links: Vec::new(),
            kept_share: 1.0,
            limit,
        }
    }

    /// Whether a link is kept depends on it alone, so the order of the catalog makes no difference.
    fn add(&mut self, link: Link) {
        let lot =
            |link: &Link| (mix(link.from.into(), link.to.into()) >> 40) as f32 / (1 << 24) as f32;
        if lot(&link) < self.kept_share {
            self.links.push(link);
        }
        while self.links.len() > self.limit {
            self.kept_share *= 0.8;
            self.links.retain(|link| lot(link) < self.kept_share);
        }
    }
}

/// The links among `pages`, sorted by target and then by source. A link to a redirect, or to one of
/// the `aliases`, counts for the page behind it.
pub fn gather(
    folder: &Folder,
    pages: &HashMap<UrlKey, u32>,
    aliases: &HashMap<UrlKey, u32>,
    has_navigation: bool,
    progress: &mut Progress,
) -> Result<Gathered> {
    let mut gathered = Gathered::new(MAX_LINKS);
    let Some(view) = View::open(folder)? else {
        return Ok(gathered);
    };
    let page_at = |url| pages.get(&url).or(aliases.get(&url)).copied();
    let directory = view.directory(|row| page_at(row.key()).map(drop))?;
    let target = |(url, end)| Some((Edge::target_of(url), page_at(end)?));
    let targets: HashMap<_, _> = directory.ends().filter_map(target).collect();
    let (mut rows, mut done) = (view.rows(0), 0);
    while let Some((position, row)) = rows.read()? {
        let key = row.key();
        let is_latest = directory
            .rows
            .get(&key)
            .is_some_and(|latest| latest.0 == position);
        let (Some(&from), Some(page), true) = (pages.get(&key), row.page(), is_latest) else {
            continue;
        };
        let counts = |edge: &&Edge| has_navigation || !edge.in_navigation() && !edge.nofollow();
        let ends = page
            .links
            .iter()
            .filter(counts)
            .filter_map(|edge| targets.get(&edge.target()));
        let mut ends: Vec<u32> = ends.copied().filter(|&to| to != from).collect();
        ends.sort_unstable();
        ends.dedup();
        for to in ends {
            gathered.add(Link {
                from,
                to,
                weight: 1.0,
                is_vote: true,
            });
        }
        done += 1;
        progress.advance("reading links of pages", done, Some(pages.len() as u64));
    }
    gathered
        .links
        .sort_unstable_by_key(|link| (link.to, link.from));
    Ok(gathered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_under_one_registered_domain_are_one_site() {
        for (url, site) in [
            ("https://www.library.example.ac.uk/a", "example.ac.uk"),
            ("http://example.org.:8080/", "example.org"),
            ("https://ann.github.io/", "ann.github.io"),
            ("http://127.0.0.1:81/", "127.0.0.1:81"),
            ("http://localhost/", "localhost"),
        ] {
            assert_eq!(site_of(url), site);
        }
    }

    #[test]
    fn too_many_links_are_thinned_alike_in_any_order() {
        let kept = |sources: Vec<u32>| {
            let mut gathered = Gathered::new(100);
            sources.into_iter().for_each(|from| {
                gathered.add(Link {
                    from,
                    to: 0,
                    weight: 1.0,
                    is_vote: true,
                })
            });
            gathered.links.sort_by_key(|link| link.from);
            gathered.links
        };
        let forwards = kept((0..1000).collect());
        assert!((70..=100).contains(&forwards.len()));
        assert_eq!(forwards, kept((0..1000).rev().collect()));
    }
}
