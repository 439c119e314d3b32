//! Decides which links recommend a page, and how much each counts.
//!
//! Links in marked menus never get here. What a site repeats on most of its pages is navigation too,
//! and so are the links among pages that all point at each other.

use serde::{Deserialize, Serialize};

use crate::study::network::Link;

/// It takes so many pages of one site to make a link look like navigation.
const LEAST_REPEATS: usize = 5;
/// A link on more than this share of a site's pages is part of its template.
const TEMPLATE_SHARE: f32 = 2.0 / 3.0;
/// A page that links back to this share of its own site's pages that link to it is in their menu.
const MENU_SHARE: f32 = 0.5;
/// Votes between sites suffice once they reach this share of the pages, among so many sites.
const CONNECTED_SHARE: f32 = 0.25;
const LEAST_SITES: usize = 3;
/// What a link that is no vote counts for in finding communities.
const TIE_WEIGHT: f32 = 0.1;

/// Which links are votes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Voters {
    /// Links in the text that lead to another site.
    BetweenSites,
    /// Links in the text, within a site too.
    Content,
    /// Every link, navigation included, all with the same weight.
    All,
}

/// Weighs the links, drops those of templates, and says which are votes.
///
/// The links are sorted by target and then by source, and `sites` has each page's site in rising
/// order. `kept_share` of the pile's links are here.
pub fn weigh(
    links: &mut Vec<Link>,
    sites: &[u32],
    wanted: Option<Voters>,
    kept_share: f32,
) -> Voters {
    if wanted == Some(Voters::All) {
        return Voters::All;
    }
    let site = |page: u32| sites[page as usize];
    let voters = wanted.unwrap_or_else(|| suitable(links, sites));
    let key = |link: &Link| (link.to, link.from);
    let is_returned = |link: &Link| {
        links
            .binary_search_by_key(&(link.from, link.to), key)
            .is_ok()
    };
    let returned: Vec<_> = links
        .iter()
        .map(|link| site(link.from) == site(link.to) && is_returned(link))
        .collect();
    let mut returned = &returned[..];
    for run in links.chunk_by_mut(|a, b| a.to == b.to && site(a.from) == site(b.from)) {
        let (source, count) = (site(run[0].from), run.len() as f32);
        let these;
        (these, returned) = returned.split_at(run.len());
        let site_pages =
            sites.partition_point(|&at| at <= source) - sites.partition_point(|&at| at < source);
        let is_repeated = run.len() >= LEAST_REPEATS;
        let is_template = is_repeated && count > TEMPLATE_SHARE * kept_share * site_pages as f32;
        let returns = these.iter().filter(|&&is_returned| is_returned).count();
        let is_menu = is_repeated && returns as f32 >= MENU_SHARE * kept_share * count;
        let is_inner = source == site(run[0].to);
        for (link, &is_returned) in run.iter_mut().zip(these) {
            (link.weight, link.is_vote) = match (is_inner, voters) {
                (true, _) if is_template => (0.0, false),
                (true, Voters::BetweenSites) => (TIE_WEIGHT, false),
                (true, _) if is_menu && is_returned => (TIE_WEIGHT, false),
                // One site is one opinion, however often it is repeated (Bharat and Henzinger 1998).
                (false, _) if is_template => (count.recip(), true),
                (false, Voters::BetweenSites) => (count.sqrt().recip(), true),
                _ => (1.0, true),
            };
        }
    }
    links.retain(|link| link.weight > 0.0);
    voters
}

/// Votes from other sites are the better evidence, if there are enough of them.
fn suitable(links: &[Link], sites: &[u32]) -> Voters {
    let mut is_reached = vec![false; sites.len()];
    for link in links {
        let [from, to] = [link.from, link.to].map(|page| page as usize);
        if sites[from] != sites[to] {
            (is_reached[from], is_reached[to]) = (true, true);
        }
    }
    let mut reached: Vec<_> = sites
        .iter()
        .zip(is_reached)
        .filter(|(_, is_reached)| *is_reached)
        .collect();
    let is_connected = reached.len() as f32 >= CONNECTED_SHARE * sites.len() as f32;
    reached.dedup();
    match is_connected && reached.len() >= LEAST_SITES {
        true => Voters::BetweenSites,
        false => Voters::Content,
    }
}
