//! Groups a pile's pages by subject.
//!
//! The algorithms divide a sample of fixed size, and every other page joins the nearest cluster. So
//! time grows with the number of pages, and memory hardly does. Nothing is left to chance: the same
//! pages give the same clusters.

mod agreement;
mod labels;
mod likeness;
mod means;
mod medoids;
mod names;
mod partition;
mod sample;
mod space;
mod tree;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use agreement::Agreement;
pub use labels::Labels;
use partition::Divider;
use sample::{Sample, Spread};

use super::Roll;
use super::{Document, DocumentId, Index, keywords};
use crate::progress::Progress;

/// The most clusters that can be asked for.
pub const MAX_CLUSTERS: usize = 200;

/// How a page becomes a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// TF-IDF, and what the built-in lexicon knows of the words' meanings.
    #[default]
    Meaning,
    /// Words count by their mentions in the page and their rarity in the pile.
    #[serde(alias = "tfidf")]
    TfIdf,
    /// A page has a word or does not.
    Boolean,
}

/// How the vectors are divided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Average linkage of pages blended with their nearest neighbours, and then k-means.
    #[default]
    #[serde(alias = "neighbors")]
    Neighbours,
    /// Spherical k-means.
    #[serde(alias = "kmeans")]
    KMeans,
    /// Clusters around pages of their own.
    #[serde(alias = "kmedoids")]
    KMedoids,
    /// Merges by average linkage.
    Agglomerative,
    /// Merges by Ward's criterion.
    Ward,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: [Self; 5] = [
        Self::Neighbours,
        Self::KMeans,
        Self::KMedoids,
        Self::Agglomerative,
        Self::Ward,
    ];
}

/// One way to cluster a pile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// How pages become vectors.
    pub model: Model,
    /// How those are divided.
    pub algorithm: Algorithm,
    /// The number of clusters; chosen from the pages if `None`.
    pub k: Option<usize>,
    /// Whether to leave out the pages that are off the topic.
    pub is_on_topic_only: bool,
}

/// Pages on one subject.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// Its number, from 1 for the largest.
    pub id: usize,
    /// Its first few terms, as one line.
    pub label: String,
    /// The words and phrases that set it apart, the most telling first.
    pub terms: Vec<String>,
    /// Its most typical page.
    pub representative: Document,
    /// Its pages, the most typical first, without duplicates.
    pub members: Vec<DocumentId>,
    names: Vec<String>,
}

/// A pile's clusters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clustering {
    /// The largest first.
    pub clusters: Vec<Cluster>,
    /// From -1 to 1: how much nearer pages are to their own cluster than to the next. It needs two.
    pub silhouette: Option<f64>,
    /// The sum of the squared distances from pages to the means of their clusters.
    pub error: f64,
    places: HashMap<DocumentId, usize>,
}

impl Clustering {
    /// Clusters a pile.
    pub fn of(index: &Index, options: Options, progress: &mut Progress) -> Result<Self> {
        let Options {
            model,
            algorithm,
            k,
            is_on_topic_only,
        } = options;
        let ways = Ways {
            models: &[model],
            algorithms: &[algorithm],
            ks: &[k],
            is_on_topic_only,
        };
        let mut clustering = Self::default();
        ways.each(index, progress, |_, roll, spread| {
            clustering = Self::describe(index, roll, spread)?;
            Ok(())
        })?;
        Ok(clustering)
    }

    /// The cluster of a page, or of the page that it repeats; `None` if it is left out.
    pub fn cluster_of(&self, page: DocumentId) -> Option<&Cluster> {
        self.clusters.get(*self.places.get(&page)?)
    }

    fn describe(index: &Index, roll: &Roll, spread: Spread) -> Result<Self> {
        let mut places: HashMap<_, _> = placed(&spread).collect();
        for (id, _, original) in &roll.duplicates {
            places.extend(places.get(original).map(|&place| (*id, place)));
        }
        let groups: Vec<_> = spread.members.iter().map(Vec::as_slice).collect();
        let terms = keywords::describe(index, &groups)?;
        let cluster = |((members, terms), id): ((Vec<DocumentId>, Vec<String>), usize)| {
            let representative = index
                .document_by_id(members[0])?
                .context("a page has left the index")?;
            let label = keywords::label(&terms, &representative.url);
            Ok(Cluster {
                id,
                label,
                terms,
                representative,
                members,
                names: Vec::new(),
            })
        };
        let clusters = spread.members.into_iter().zip(terms).zip(1..).map(cluster);
        let mut clustering = Self {
            clusters: clusters.collect::<Result<_>>()?,
            silhouette: spread.silhouette,
            error: spread.error,
            places,
        };
        clustering.attach_names(index)?;
        Ok(clustering)
    }
}

/// Each page with the place of its cluster.
fn placed(spread: &Spread) -> impl Iterator<Item = (DocumentId, usize)> {
    let clusters = spread.members.iter().enumerate();
    clusters.flat_map(|(place, members)| members.iter().map(move |&id| (id, place)))
}

/// Several ways to cluster a pile: every combination of these.
#[derive(Clone, Copy, Debug)]
pub struct Ways<'a> {
    /// The models.
    pub models: &'a [Model],
    /// The algorithms.
    pub algorithms: &'a [Algorithm],
    /// The numbers of clusters; `None` has one chosen.
    pub ks: &'a [Option<usize>],
    /// Whether to leave out the pages that are off the topic.
    pub is_on_topic_only: bool,
}

/// How good one way's clusters are.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// The way.
    pub options: Options,
    /// How many clusters it gave.
    pub clusters: usize,
    /// How many pages they hold.
    pub pages: usize,
    /// As in [`Clustering`].
    pub silhouette: Option<f64>,
    /// As in [`Clustering`].
    pub error: f64,
    /// `None` unless some clustered page has a label.
    pub agreement: Option<Agreement>,
}

impl Ways<'_> {
    /// Measures each way.
    pub fn compare(
        self,
        index: &Index,
        labels: &Labels,
        progress: &mut Progress,
    ) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        self.each(index, progress, |options, roll, spread| {
            let mut of_page = labels.of_page.clone();
            for (id, _, original) in &roll.duplicates {
                if let Some(&label) = labels.of_page.get(id) {
                    of_page.entry(*original).or_insert(label);
                }
            }
            let labelled =
                placed(&spread).filter_map(|(id, place)| Some((*of_page.get(&id)?, place)));
            trials.push(Trial {
                options,
                clusters: spread.members.len(),
                pages: placed(&spread).count(),
                silhouette: spread.silhouette,
                error: spread.error,
                agreement: Agreement::of(labelled),
            });
            Ok(())
        })?;
        Ok(trials)
    }

    fn each(
        self,
        index: &Index,
        progress: &mut Progress,
        mut each: impl FnMut(Options, &Roll, Spread) -> Result<()>,
    ) -> Result<()> {
        let is_possible = |k: &usize| (1..=MAX_CLUSTERS).contains(k);
        ensure!(
            self.ks.iter().flatten().all(is_possible),
            "the number of clusters must be from 1 to {MAX_CLUSTERS}"
        );
        keywords::catch_up(index, progress)?;
        // Another process may change the index between the passes over it.
        let _snapshot = index.connection().unchecked_transaction()?;
        let is_on_topic_only = self.is_on_topic_only;
        let roll = Roll::call(index, is_on_topic_only)?;
        for &model in self.models {
            let sample = Sample::draw(index, &roll, model)?;
            for &algorithm in self.algorithms {
                let divider = Divider::new(&sample.likeness, algorithm);
                for &k in self.ks {
                    let partition =
                        k.map_or_else(|| divider.choose(progress), |k| divider.divide(k));
                    let spread = sample.spread(&partition, progress)?;
                    each(
                        Options {
                            model,
                            algorithm,
                            k,
                            is_on_topic_only,
                        },
                        &roll,
                        spread,
                    )?;
                }
            }
        }
        progress.clear();
        Ok(())
    }
}
