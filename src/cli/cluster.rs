//! `haypile cluster`

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::arguments::choice;
use super::output::{Format, Listing, log, printable, stdout};
use super::phrases::count;
use super::piles;
use crate::progress::Progress;
use crate::storage::Disk;
use crate::study::cluster::{
    Algorithm, Clustering, Labels, MAX_CLUSTERS, Model, Options, Trial, Ways,
};
use crate::study::{Document, Index};

const MEASURES: &[&str] = &[
    "model",
    "algorithm",
    "k",
    "pages",
    "silhouette",
    "error",
    "precision",
    "recall",
    "f_measure",
    "entropy",
    "jaccard",
    "rand",
    "adjusted_rand",
    "fowlkes_mallows",
];
/// So many of those need no labels.
const PLAIN_MEASURES: usize = 6;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Show {
    Clusters,
    Pages,
    Measures,
}

/// Group the stored pages by subject.
#[derive(FromArgs, ArgsInfo)]
#[argh(
    subcommand,
    name = "cluster",
    example = "haypile cluster birds --name 2=Seabirds",
    example = "haypile cluster birds --compare --k 4-8 --labels subjects.csv"
)]
pub struct Cluster {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// the number of clusters (auto); several, as in 4,6,10-12, are compared
    #[argh(option, arg_name = "N", from_str_fn(parse_ks))]
    k: Option<Box<[Option<usize>]>>,
    /// how to group (neighbours); several, with commas, are compared
    #[argh(
        option,
        arg_name = "neighbours|k-means|k-medoids|agglomerative|ward",
        from_str_fn(choices)
    )]
    algorithm: Option<Box<[Algorithm]>>,
    /// what makes pages alike (meaning); several, with commas, are compared
    #[argh(option, arg_name = "meaning|tf-idf|boolean", from_str_fn(choices))]
    model: Option<Box<[Model]>>,
    /// compare all the algorithms
    #[argh(switch)]
    compare: bool,
    /// measure against a table of URLs and their true subjects
    #[argh(option, arg_name = "FILE")]
    labels: Option<PathBuf>,
    /// leave out the pages that are off the topic
    #[argh(switch)]
    on_topic: bool,
    /// name a cluster for good; nothing after the = takes the name back
    #[argh(option, arg_name = "N=NAME", from_str_fn(parse_name))]
    name: Vec<(usize, String)>,
    /// what to list (clusters in a table, else pages)
    #[argh(option, arg_name = "clusters|pages|measures", from_str_fn(choice))]
    show: Option<Show>,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

fn choices<T: DeserializeOwned>(text: &str) -> Result<Box<[T]>, String> {
    text.split(',').map(|word| choice(word.trim())).collect()
}

fn parse_ks(text: &str) -> Result<Box<[Option<usize>]>, String> {
    let mistake =
        || format!("give numbers from 1 to {MAX_CLUSTERS}, as in 8 or 4,6,10-12, or auto");
    let number = |text: &str| {
        text.trim()
            .parse()
            .ok()
            .filter(|k| (1..=MAX_CLUSTERS).contains(k))
    };
    let mut ks = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match number(first).zip(number(last)) {
            Some((first, last)) if first <= last => ks.extend((first..=last).map(Some)),
            _ if part.trim().eq_ignore_ascii_case("auto") => ks.push(None),
            _ => return Err(mistake()),
        }
    }
    ks.sort_unstable();
    ks.dedup();
    Ok(ks.into())
}

fn parse_name(text: &str) -> Result<(usize, String), String> {
    let parts = text
        .split_once('=')
        .and_then(|(id, name)| Some((id.trim().parse().ok()?, name.to_owned())));
    parts.ok_or_else(|| "give the cluster's number and its name, as in 2=Seabirds".to_owned())
}

impl Cluster {
    pub fn run(self) -> Result<()> {
        let usual_algorithms = &Algorithm::ALL[..if self.compare {
            Algorithm::ALL.len()
        } else {
            1
        }];
        let ways = Ways {
            models: self.model.as_deref().unwrap_or(&[Model::Meaning]),
            algorithms: self.algorithm.as_deref().unwrap_or(usual_algorithms),
            ks: self.k.as_deref().unwrap_or(&[None]),
            is_on_topic_only: self.on_topic,
        };
        let is_one_way = ways.models.len() * ways.algorithms.len() * ways.ks.len() == 1;
        let is_measured = !is_one_way
            || self.compare
            || self.labels.is_some()
            || self.show == Some(Show::Measures);
        ensure!(
            !is_measured
                || self.name.is_empty() && self.show.is_none_or(|show| show == Show::Measures),
            "a comparison shows only measures; to list or name clusters, give one k, algorithm and model, and no labels"
        );
        let (disk, _) = piles::existing(&self.pile)?;
        let progress = &mut Progress::on_stderr();
        let index = Index::open(&disk, progress)?;
        if is_measured {
            let labels = self.read_labels(&index)?;
            return self.list_trials(&ways.compare(&index, &labels, progress)?);
        }
        let options = Options {
            model: ways.models[0],
            algorithm: ways.algorithms[0],
            k: ways.ks[0],
            is_on_topic_only: self.on_topic,
        };
        let clustering = Clustering::of(&index, options, progress)?;
        match clustering.clusters.len() {
            0 => log("No page to cluster; `haypile status` says what the pile holds."),
            found if options.k.is_some_and(|k| found < k) => {
                log(&format!(
                    "There are pages for only {}.",
                    count(found as u64, "cluster")
                ));
            }
            _ => {}
        }
        match (self.show, self.format) {
            _ if !self.name.is_empty() => self.give_names(&disk, &index, &clustering),
            (Some(Show::Clusters), _) | (None, Format::Table) => self.list_clusters(&clustering),
            _ => self.list_pages(&index, &clustering),
        }
    }

    fn read_labels(&self, index: &Index) -> Result<Labels> {
        let Some(path) = &self.labels else {
            return Ok(Labels::default());
        };
        let read = || Labels::read(index, File::open(path)?);
        let labels =
            read().with_context(|| format!("cannot use the labels in {}", path.display()))?;
        if labels.unknown > 0 {
            log(&format!(
                "Not in the pile, and so not counted: {}.",
                count(labels.unknown as u64, "labelled URL")
            ));
        }
        Ok(labels)
    }

    fn give_names(&self, disk: &Disk, index: &Index, clustering: &Clustering) -> Result<()> {
        let (mut wishes, mut lines) = (Vec::new(), Vec::new());
        for (id, name) in &self.name {
            let cluster = clustering.clusters.iter().find(|cluster| cluster.id == *id);
            let cluster = cluster.with_context(|| {
                format!(
                    "there is no cluster {id}; these options give {}",
                    clustering.clusters.len()
                )
            })?;
            wishes.extend(cluster.rename(index, name)?);
            lines.push(match name.trim() {
                "" => format!("Cluster {id} ({}) has no name now.", cluster.label),
                name => format!("Cluster {id} ({}) is now called {name}.", cluster.heading()),
            });
        }
        // All withdrawals go first, so that two clusters can swap their names.
        wishes.sort_by_key(
            |wish| matches!(wish, crate::pile::Wish::ClusterName(_, pages) if !pages.is_empty()),
        );
        crate::steward::make_wishes(disk, wishes)?;
        let mut out = stdout();
        lines
            .iter()
            .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
        Ok(out.flush()?)
    }

    fn list_clusters(&self, clustering: &Clustering) -> Result<()> {
        let csv = &[
            "cluster",
            "pages",
            "name",
            "label",
            "terms",
            "representative",
            "url",
        ];
        let mut listing = Listing::new(
            self.format,
            &["cluster", "pages", "subject", "representative", "url"],
            csv,
        )?;
        for cluster in &clustering.clusters {
            listing.row(&json!({
                "cluster": cluster.id,
                "pages": cluster.members.len(),
                "subject": cluster.heading(),
                "name": cluster.name(),
                "label": cluster.label,
                "terms": cluster.terms,
                "representative": cluster.representative.title,
                "url": cluster.representative.url,
            }))?;
        }
        listing.finish()?;
        if let (Format::Table, Some(silhouette)) = (self.format, clustering.silhouette) {
            let pages = clustering
                .clusters
                .iter()
                .map(|cluster| cluster.members.len() as u64);
            let (pages, error) = (count(pages.sum(), "page"), clustering.error);
            writeln!(
                std::io::stdout(),
                "\n{pages}; silhouette {silhouette:.3}, within-cluster error {error:.1}"
            )?;
        }
        Ok(())
    }

    /// Cluster by cluster with the most typical first, and then duplicates and pages left out.
    fn list_pages(&self, index: &Index, clustering: &Clustering) -> Result<()> {
        let csv = &["url", "title", "cluster", "name", "label", "representative"];
        let mut listing = Listing::new(self.format, &["cluster", "title", "url"], csv)?;
        let mut write = |page: &Document| {
            let cluster = clustering.cluster_of(page.id);
            listing.row(&json!({
                "url": page.url,
                "title": page.title,
                "cluster": cluster.map(|cluster| cluster.id),
                "name": cluster.and_then(|cluster| cluster.name()),
                "label": cluster.map(|cluster| &cluster.label),
                "representative": cluster.is_some_and(|cluster| cluster.representative.id == page.id),
                "duplicate_of": page.duplicate_of,
            }))
        };
        let mut listed = foldhash::HashSet::default();
        for &id in clustering
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.members)
        {
            index.document_by_id(id)?.iter().try_for_each(&mut write)?;
            listed.insert(id);
        }
        index.each_document(0, |page| {
            let is_folded = page.duplicate_of.is_some() && self.format != Format::Jsonl;
            if !is_folded && !listed.contains(&page.id) {
                write(page)?;
            }
            Ok(())
        })?;
        Ok(listing.finish()?)
    }

    fn list_trials(&self, trials: &[Trial]) -> Result<()> {
        let columns = if self.labels.is_some() {
            MEASURES
        } else {
            &MEASURES[..PLAIN_MEASURES]
        };
        let mut listing = Listing::new(self.format, columns, columns)?;
        for trial in trials {
            let mut row = json!({
                "model": trial.options.model,
                "algorithm": trial.options.algorithm,
                "k": trial.clusters,
                "k_chosen": trial.options.k.is_none(),
                "pages": trial.pages,
                "silhouette": trial.silhouette,
                "error": trial.error,
            });
            for (name, value) in json!(trial.agreement).as_object().into_iter().flatten() {
                row[name] = value.clone();
            }
            listing.row(&row)?;
        }
        Ok(listing.finish()?)
    }
}
