//! `haypile graph`

use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use foldhash::HashMap;
use serde_json::json;

use super::output::{Format, Listing};
use super::piles;
use crate::pile::Edge;

/// List the links between the stored pages.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "graph")]
pub struct Graph {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

impl Graph {
    pub fn run(self) -> Result<()> {
        let view = piles::view(&self.pile)?;
        let directory = view.directory(|row| row.stored_page().map(|_| row.url.clone()))?;
        piles::warn_of_damage(directory.damaged_bytes);
        let target = |(url, end)| Some((Edge::target_of(url), &directory.rows.get(&end)?.1));
        let targets: HashMap<_, _> = directory.ends().filter_map(target).collect();
        let stored = directory.rows.values();
        let mut positions: Vec<_> = stored.map(|&(position, _)| position).collect();
        positions.sort_unstable();

        let mut listing = Listing::new(
            self.format,
            &["from", "to"],
            &["from", "to", "navigation", "nofollow"],
        )?;
        view.each_row(&positions, |row| {
            let edges = row.page().into_iter().flat_map(|page| &page.links);
            edges.filter_map(|edge| Some((edge, targets.get(&edge.target())?))).try_for_each(|(edge, to)| {
                let (navigation, nofollow) = (edge.in_navigation(), edge.nofollow());
                listing.row(&json!({"from": row.url, "to": to, "navigation": navigation, "nofollow": nofollow}))
            })
        })?;
        Ok(listing.finish()?)
    }
}
