//! Browsing down the ontology's hierarchy, with the number of pages under each concept.

use anyhow::Result;
use foldhash::HashMap;

use super::Answers;
use super::labels::Labels;
use super::plan::concept_term;
use super::subjects::Subjects;
use crate::progress::Progress;
use crate::study::Index;
use crate::study::shelf::Shelf;

/// A concept as the directory lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    /// No other concept has the same.
    pub name: String,
    /// How many levels it lies below the first that is listed.
    pub depth: usize,
    /// The pages that name it or any concept below it. Duplicates count once.
    pub pages: usize,
    /// The concepts directly below it, with pages or without.
    pub narrower: usize,
}

/// One place in the directory.
pub struct Directory<'a> {
    /// The names from the top down to this concept; empty at the top.
    pub path: Vec<String>,
    /// The concepts below, each followed by those below it. The fullest come first, but at the top
    /// the branches that weigh most in the topic.
    pub headings: Vec<Heading>,
    /// The pages under this concept; none at the top.
    pub answers: Answers<'a>,
}

/// The most headings in one listing of several levels. A concept is listed under each parent.
const MAX_HEADINGS: usize = 200_000;
/// The most levels in one listing.
const MAX_LEVELS: usize = 64;

/// The directory at a concept, given by its name or any label, or at the top; so many levels deep.
///
/// A concept that the topic lacks, or a pile with no topic, gives a [`QueryError`](super::QueryError).
pub fn directory<'a>(
    index: &'a Index,
    concept: Option<&str>,
    levels: usize,
    progress: &mut Progress,
) -> Result<Directory<'a>> {
    let labels = Labels::open(index, progress)?;
    let (subjects, shelf) = (Subjects::open(index, &labels, progress)?, Shelf::of(index)?);
    let concept = concept.map(|name| subjects.find(name)).transpose()?;
    let (top, mut path) = (subjects.top(), Vec::from_iter(concept));
    while let Some(last) = path.last().filter(|last| !top.contains(last))
        && let Some(&above) = subjects.concepts[last]
            .broader
            .iter()
            .find(|id| !path.contains(id))
    {
        path.push(above);
    }
    let name = |id: &u32| subjects.concepts[id].name.clone();
    let mut answers = Answers::new(index, Vec::new(), Vec::new());
    if let Some(concept) = concept {
        let family = subjects.family(concept);
        let ranked = shelf.rank(subjects.pages(&family)?.into_iter());
        answers = Answers::new(index, ranked, vec![concept_term(&labels, &family)?]);
    }
    let first = concept.map_or(top, |concept| subjects.concepts[&concept].narrower.clone());
    let mut listing = Listing {
        counts: counts(&subjects, &shelf, &first, levels)?,
        subjects: &subjects,
        levels: levels.min(MAX_LEVELS),
        trail: Vec::from_iter(concept),
        headings: Vec::new(),
    };
    listing.add(first, 0);
    Ok(Directory {
        path: path.iter().rev().map(name).collect(),
        headings: listing.headings,
        answers,
    })
}

/// The number of pages under each of the concepts that will be listed.
fn counts(
    subjects: &Subjects,
    shelf: &Shelf,
    first: &[u32],
    levels: usize,
) -> Result<HashMap<u32, usize>> {
    let mut listed = first.to_vec();
    if levels > 1 {
        listed = first.iter().flat_map(|&id| subjects.family(id)).collect();
        listed.sort_unstable();
        listed.dedup();
    }
    let mut under = HashMap::<u32, Vec<u32>>::default();
    for (place, &id) in (0..).zip(&listed) {
        subjects
            .family(id)
            .into_iter()
            .for_each(|member| under.entry(member).or_default().push(place));
    }
    // Each count, and the last page in it. Duplicates may differ a little, and lie far apart.
    let mut counts = vec![(0, 0); listed.len()];
    let mut copies = foldhash::HashSet::default();
    subjects.each_page(|id, _, named| {
        let places = named
            .iter()
            .filter_map(|(concept, _)| under.get(concept))
            .flatten();
        let group = shelf.has_copies(id).then(|| shelf.stand_in(id));
        for &place in places.filter(|_| shelf.offered.contains(id)) {
            let (count, last) = &mut counts[place as usize];
            let is_new = std::mem::replace(last, id) != id;
            *count += usize::from(
                is_new && group.is_none_or(|group| copies.insert((group as u32, place))),
            );
        }
    })?;
    Ok(listed
        .into_iter()
        .zip(counts.into_iter().map(|(count, _)| count))
        .collect())
}

struct Listing<'a> {
    subjects: &'a Subjects<'a>,
    counts: HashMap<u32, usize>,
    levels: usize,
    /// The concepts above those being added, which a cycle must not list again.
    trail: Vec<u32>,
    headings: Vec<Heading>,
}

impl Listing<'_> {
    fn add(&mut self, mut concepts: Vec<u32>, depth: usize) {
        let subjects = &self.subjects.concepts;
        concepts.retain(|id| !self.trail.contains(id));
        concepts.sort_by_key(|id| (std::cmp::Reverse(self.counts[id]), &subjects[id].name));
        if depth == 0 && self.trail.is_empty() {
            // In a topic that was learned from examples, the fullest concepts are everyday words.
            let weight = |&id: &u32| {
                self.subjects
                    .family(id)
                    .iter()
                    .map(|id| subjects[id].weight)
                    .sum::<f64>()
            };
            concepts.sort_by_cached_key(|id| std::cmp::Reverse(weight(id).abs().to_bits()));
        }
        for id in concepts {
            let concept = &subjects[&id];
            self.headings.push(Heading {
                name: concept.name.clone(),
                depth,
                pages: self.counts[&id],
                narrower: concept.narrower.len(),
            });
            if depth + 1 < self.levels && self.headings.len() < MAX_HEADINGS {
                self.trail.push(id);
                self.add(concept.narrower.clone(), depth + 1);
                self.trail.pop();
            }
        }
    }
}
