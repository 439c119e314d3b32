//! What the links say: which pages lead, and which belong together.

mod gather;
mod votes;

use anyhow::{Result, ensure};
use foldhash::HashMap;

pub use votes::Voters;

use super::Roll;
pub use super::network::Link;
use super::network::{hits, leiden, modularity, pagerank};
use super::{DocumentId, Index, keywords};
use crate::pile::UrlKey;
use crate::progress::Progress;

/// The largest communities are described by their words, and any others by their leading page.
const DESCRIBED_COMMUNITIES: usize = 100;

/// How to analyse the links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// Which links are votes; chosen to suit the pile if `None`.
    pub voters: Option<Voters>,
    /// Higher gives more and smaller communities.
    pub resolution: f64,
    /// Whether to leave out the pages that are off the topic.
    pub is_on_topic_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            voters: None,
            resolution: 1.0,
            is_on_topic_only: false,
        }
    }
}

/// A page, and its standing. Each score sums to 1 over the pages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RankedPage {
    /// Its id in the index.
    pub id: DocumentId,
    /// Its address.
    pub url: String,
    /// Empty if it has none.
    pub title: String,
    /// Its registered domain, or else its host.
    pub site: String,
    /// Its PageRank.
    pub pagerank: f64,
    /// How well it leads to authorities.
    pub hub: f64,
    /// How well hubs lead to it.
    pub authority: f64,
    /// How many pages vote for it.
    pub votes: u32,
    /// The id of its community; `None` if no link ties it to one.
    pub community: Option<usize>,
}

/// A site's part in a community or a pile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    /// Its registered domain, or else its host.
    pub name: String,
    /// How many of its pages are there.
    pub pages: usize,
    /// The sum of their PageRank.
    pub pagerank: f64,
    /// The sum of their scores as hubs.
    pub hub: f64,
    /// The sum of their scores as authorities.
    pub authority: f64,
}

/// Pages that link to each other more than to the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Community {
    /// Its number, from 1 for the largest.
    pub id: usize,
    /// Its first few terms, as one line.
    pub description: String,
    /// The words and phrases that set it apart, the most telling first.
    pub terms: Vec<String>,
    /// Places in [`Analysis::pages`], the highest PageRank first.
    pub pages: Vec<usize>,
    /// The highest PageRank first.
    pub sites: Vec<Site>,
}

/// The result of analysing a pile's links.
#[derive(Clone, Debug, PartialEq)]
pub struct Analysis {
    /// The pages, without duplicates, by site and then by URL.
    pub pages: Vec<RankedPage>,
    /// The largest first. Each has at least two pages.
    pub communities: Vec<Community>,
    /// The links that count. Their ends are places in `pages`.
    pub edges: Vec<Link>,
    /// Which of them are votes.
    pub voters: Voters,
    /// The share of the links that was kept: 1, unless there were too many.
    pub kept_share: f32,
    /// Up to 1: how sharply the links divide the communities.
    pub modularity: f64,
}

impl Analysis {
    /// Analyses a pile.
    pub fn of(index: &Index, options: Options, progress: &mut Progress) -> Result<Self> {
        ensure!(
            (0.01..=100.0).contains(&options.resolution),
            "the resolution must be from 0.01 to 100"
        );
        keywords::catch_up(index, progress)?;
        // Another process may change the index between the passes over it.
        let _snapshot = index.connection().unchecked_transaction()?;
        let roll = Roll::call(index, options.is_on_topic_only)?;
        let mut pages = unranked_pages(index, &roll)?;
        let gather::Gathered {
            links: mut edges,
            kept_share,
            ..
        } = {
            let places = || pages.iter().zip(0..);
            let by_id: HashMap<_, u32> = places().map(|(page, at)| (page.id, at)).collect();
            let by_key = places()
                .map(|(page, at)| (UrlKey::of(&page.url), at))
                .collect();
            let aliases = roll
                .duplicates
                .iter()
                .map(|(_, key, original)| (*key, by_id[original]));
            let has_navigation = options.voters == Some(Voters::All);
            gather::gather(
                index.folder(),
                &by_key,
                &aliases.collect(),
                has_navigation,
                progress,
            )?
        };
        let by_site = pages.chunk_by(|one, other| one.site == other.site).zip(0..);
        let sites: Vec<u32> = by_site
            .flat_map(|(pages, site)| pages.iter().map(move |_| site))
            .collect();
        let voters = votes::weigh(&mut edges, &sites, options.voters, kept_share);

        let ranks = pagerank(pages.len(), &edges, progress);
        let (hubs, authorities) = hits(pages.len(), &edges, progress);
        for (at, page) in pages.iter_mut().enumerate() {
            (page.pagerank, page.hub, page.authority) = (ranks[at], hubs[at], authorities[at]);
        }
        edges
            .iter()
            .for_each(|link| pages[link.to as usize].votes += u32::from(link.is_vote));
        let groups = leiden(pages.len(), &edges, options.resolution, progress);
        let mut analysis = Self {
            modularity: modularity(&edges, &groups, options.resolution),
            pages,
            communities: Vec::new(),
            edges,
            voters,
            kept_share,
        };
        analysis.form_communities(index, &groups)?;
        progress.clear();
        Ok(analysis)
    }

    /// Places in [`Analysis::pages`], from the highest score to the lowest.
    pub fn ranked_by(&self, score: impl Fn(&RankedPage) -> f64) -> Vec<usize> {
        let mut places: Vec<_> = (0..self.pages.len()).collect();
        places
            .sort_by(|&one, &other| score(&self.pages[other]).total_cmp(&score(&self.pages[one])));
        places
    }

    /// The sites of some pages, the highest PageRank first.
    pub fn sites(&self, places: impl IntoIterator<Item = usize>) -> Vec<Site> {
        let mut sites = std::collections::BTreeMap::<_, Site>::new();
        for page in places.into_iter().map(|at| &self.pages[at]) {
            let site = sites.entry(&page.site).or_default();
            site.pages += 1;
            site.pagerank += page.pagerank;
            site.hub += page.hub;
            site.authority += page.authority;
        }
        let named = |(name, site): (&String, Site)| Site {
            name: name.clone(),
            ..site
        };
        let mut sites: Vec<_> = sites.into_iter().map(named).collect();
        sites.sort_by(|one, other| other.pagerank.total_cmp(&one.pagerank));
        sites
    }

    fn form_communities(&mut self, index: &Index, groups: &[usize]) -> Result<()> {
        let mut members = vec![Vec::new(); groups.len()];
        for at in self.ranked_by(|page| page.pagerank) {
            members[groups[at]].push(at);
        }
        members.retain(|pages| pages.len() > 1);
        members.sort_by_key(|pages| std::cmp::Reverse(pages.len()));
        let ids = |pages: &Vec<usize>| pages.iter().map(|&at| self.pages[at].id).collect();
        let ids: Vec<Vec<_>> = members
            .iter()
            .take(DESCRIBED_COMMUNITIES)
            .map(ids)
            .collect();
        let mut terms =
            keywords::describe(index, &ids.iter().map(Vec::as_slice).collect::<Vec<_>>())?
                .into_iter();
        for (pages, id) in members.into_iter().zip(1..) {
            pages
                .iter()
                .for_each(|&at| self.pages[at].community = Some(id));
            let (terms, leader) = (terms.next().unwrap_or_default(), &self.pages[pages[0]]);
            let fallback = if leader.title.is_empty() {
                &leader.url
            } else {
                &leader.title
            };
            self.communities.push(Community {
                id,
                description: keywords::label(&terms, fallback),
                terms,
                sites: self.sites(pages.iter().copied()),
                pages,
            });
        }
        Ok(())
    }
}

fn unranked_pages(index: &Index, roll: &Roll) -> Result<Vec<RankedPage>> {
    let mut pages = Vec::with_capacity(roll.pages.len());
    index.each_document(0, |page| {
        if roll.has(page.id) {
            pages.push(RankedPage {
                id: page.id,
                url: page.url.clone(),
                title: page.title.clone(),
                site: gather::site_of(&page.url),
                ..RankedPage::default()
            });
        }
        Ok(())
    })?;
    pages.sort_unstable_by(|one, other| (&one.site, &one.url).cmp(&(&other.site, &other.url)));
    Ok(pages)
}
