//! `haypile communities`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde::Deserialize;
use serde_json::json;

use super::arguments::choice;
use super::output::{Format, Listing, log, printable, shorten, stdout};
use super::phrases::count;
use super::piles;
use crate::progress::Progress;
use crate::study::Index;
use crate::study::communities::{Analysis, Community, Options, RankedPage, Voters};

/// Rows of a table, unless more are asked for.
const TABLE_ROWS: usize = 20;
/// The pages and the sites that are named for each community.
const LEADERS: usize = 3;
const TITLE_COLUMNS: usize = 50;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Show {
    Communities,
    #[serde(alias = "pagerank")]
    Pages,
    Authorities,
    Hubs,
    Sites,
    Links,
}

/// Find leading pages and sites, and the groups that links form.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "communities",
    example = "haypile communities birds --show authorities"
)]
pub struct Communities {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// what to list (communities in a table, else pages); pages go by PageRank
    #[argh(
        option,
        arg_name = "communities|pages|authorities|hubs|sites|links",
        from_str_fn(choice)
    )]
    show: Option<Show>,
    /// list only the first so many (20 in a table, else all)
    #[argh(option, arg_name = "N")]
    limit: Option<usize>,
    /// which links are votes (between-sites if there are enough of those, else content)
    #[argh(option, arg_name = "between-sites|content|all", from_str_fn(choice))]
    links: Option<Voters>,
    /// higher gives more and smaller communities (1)
    #[argh(option, default = "1.0", arg_name = "X")]
    resolution: f64,
    /// leave out the pages that are off the topic
    #[argh(switch)]
    on_topic: bool,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Communities {
    pub fn run(self) -> Result<()> {
        let progress = &mut Progress::on_stderr();
        let index = Index::open(&piles::existing(&self.pile)?.0, progress)?;
        let options = Options {
            voters: self.links,
            resolution: self.resolution,
            is_on_topic_only: self.on_topic,
        };
        let analysis = Analysis::of(&index, options, progress)?;
        if analysis.edges.is_empty() {
            log(match analysis.voters {
                Voters::All => "No stored page links to another.",
                _ => {
                    "No stored page links to another in its text; `--links all` counts navigation too."
                }
            });
        }
        if analysis.kept_share < 1.0 {
            log(&format!(
                "There are so many links that an even {:.0}% of them are used.",
                100.0 * analysis.kept_share
            ));
        }
        let is_table = self.format == Format::Table;
        let limit = self
            .limit
            .unwrap_or(if is_table { TABLE_ROWS } else { usize::MAX });
        match self.show.unwrap_or(if is_table {
            Show::Communities
        } else {
            Show::Pages
        }) {
            Show::Communities if is_table => write_overview(&analysis, limit),
            Show::Communities => self.list_communities(&analysis, limit),
            Show::Pages => self.list_pages(&analysis, limit, |page| page.pagerank),
            Show::Authorities => self.list_pages(&analysis, limit, |page| page.authority),
            Show::Hubs => self.list_pages(&analysis, limit, |page| page.hub),
            Show::Sites => self.list_sites(&analysis, limit),
            Show::Links => self.list_links(&analysis, limit),
        }
    }

    /// A table has percentages, since shares of a large pile would all round to zero.
    fn scale(&self) -> f64 {
        if self.format == Format::Table {
            100.0
        } else {
            1.0
        }
    }

    fn list_pages(
        &self,
        analysis: &Analysis,
        limit: usize,
        score: fn(&RankedPage) -> f64,
    ) -> Result<()> {
        let table = &[
            "pagerank",
            "authority",
            "hub",
            "votes",
            "community",
            "title",
            "url",
        ];
        let csv = &[
            "url",
            "title",
            "site",
            "pagerank",
            "authority",
            "hub",
            "votes",
            "community",
        ];
        let mut listing = Listing::new(self.format, table, csv)?;
        for page in analysis
            .ranked_by(score)
            .iter()
            .take(limit)
            .map(|&at| &analysis.pages[at])
        {
            listing.row(&json!({
                "url": page.url,
                "title": page.title,
                "site": page.site,
                "pagerank": page.pagerank * self.scale(),
                "authority": page.authority * self.scale(),
                "hub": page.hub * self.scale(),
                "votes": page.votes,
                "community": page.community,
            }))?;
        }
        Ok(listing.finish()?)
    }

    fn list_sites(&self, analysis: &Analysis, limit: usize) -> Result<()> {
        let columns = &["pagerank", "authority", "hub", "pages", "site"];
        let mut listing = Listing::new(self.format, columns, columns)?;
        for site in analysis.sites(0..analysis.pages.len()).iter().take(limit) {
            listing.row(&json!({
                "site": site.name,
                "pages": site.pages,
                "pagerank": site.pagerank * self.scale(),
                "authority": site.authority * self.scale(),
                "hub": site.hub * self.scale(),
            }))?;
        }
        Ok(listing.finish()?)
    }

    fn list_links(&self, analysis: &Analysis, limit: usize) -> Result<()> {
        let columns = &["from", "to", "weight", "vote"];
        let mut listing = Listing::new(self.format, columns, columns)?;
        for link in analysis.edges.iter().take(limit) {
            let [from, to] = [link.from, link.to].map(|at| &analysis.pages[at as usize].url);
            listing.row(
                &json!({"from": from, "to": to, "weight": link.weight, "vote": link.is_vote}),
            )?;
        }
        Ok(listing.finish()?)
    }

    fn list_communities(&self, analysis: &Analysis, limit: usize) -> Result<()> {
        let columns = &[
            "community",
            "pages",
            "description",
            "terms",
            "leading_pages",
            "leading_sites",
        ];
        let mut listing = Listing::new(self.format, columns, columns)?;
        for community in analysis.communities.iter().take(limit) {
            listing.row(&json!({
                "community": community.id,
                "pages": community.pages.len(),
                "description": community.description,
                "terms": community.terms,
                "leading_pages": leaders(analysis, community).map(|page| &page.url).collect::<Vec<_>>(),
                "leading_sites": community.sites.iter().take(LEADERS).map(|site| &site.name).collect::<Vec<_>>(),
            }))?;
        }
        Ok(listing.finish()?)
    }
}

fn leaders<'a>(
    analysis: &'a Analysis,
    community: &'a Community,
) -> impl Iterator<Item = &'a RankedPage> {
    community
        .pages
        .iter()
        .take(LEADERS)
        .map(|&at| &analysis.pages[at])
}

fn write_overview(analysis: &Analysis, limit: usize) -> Result<()> {
    if analysis.edges.is_empty() {
        return Ok(());
    }
    let mut out = stdout();
    let line = |page: &RankedPage| {
        format!(
            "   {}  {}",
            shorten(&printable(&page.title), TITLE_COLUMNS),
            page.url
        )
    };
    for community in analysis.communities.iter().take(limit) {
        let size = count(community.pages.len() as u64, "page");
        writeln!(
            out,
            "{}. {} ({size})",
            community.id,
            printable(&community.description)
        )?;
        leaders(analysis, community).try_for_each(|page| writeln!(out, "{}", line(page)))?;
        let sites = community
            .sites
            .iter()
            .take(LEADERS)
            .map(|site| format!("{} ({})", site.name, site.pages));
        writeln!(out, "   Sites: {}\n", sites.collect::<Vec<_>>().join(", "))?;
    }
    let scores: [fn(&RankedPage) -> f64; 2] = [|page| page.authority, |page| page.hub];
    for (heading, score) in ["Authorities", "Hubs"].into_iter().zip(scores) {
        let best = analysis
            .ranked_by(score)
            .into_iter()
            .take(LEADERS)
            .map(|at| &analysis.pages[at]);
        let lines: Vec<_> = best.filter(|page| score(page) > 0.0).map(line).collect();
        if !lines.is_empty() {
            writeln!(out, "{heading}\n{}\n", lines.join("\n"))?;
        }
    }
    let voters = match analysis.voters {
        Voters::BetweenSites => "links between sites",
        Voters::Content => "links in the text",
        Voters::All => "all links",
    };
    let (pages, communities) = (
        count(analysis.pages.len() as u64, "page"),
        analysis.communities.len(),
    );
    writeln!(
        out,
        "{pages}, ranked by {voters}. Communities: {communities}, with modularity {:.3}.",
        analysis.modularity
    )?;
    Ok(out.flush()?)
}
