//! Finds the words and phrases that set each group of pages apart from the others.
//!
//! The index holds only the hashes of stems. Their wording comes from the groups' first pages.

use std::cmp::Reverse;
use std::hash::Hash;

use anyhow::Result;
use foldhash::HashMap;

use super::Stem;
use super::reader::{Reader, Token};
use crate::study::{DocumentId, Index};
use crate::text::{fold_words, is_han};

const TERMS_PER_GROUP: usize = 8;
const TERMS_PER_LABEL: usize = 3;
/// Pages of a group whose keywords are counted.
const COUNTED_PAGES: usize = 100;
/// A group's heaviest stems, which are weighed against the other groups.
const CANDIDATES: usize = 200;
/// Pages of a group that are read for its wording, and how much of each.
const QUOTED_PAGES: usize = 10;
const QUOTED_BYTES: usize = 6 * 1024;
/// Added to the share of pages with a stem, so that a rare stem gains little by absence elsewhere.
const BASE_SHARE: f32 = 0.1;
/// Two words are a phrase if they meet this often, and in over half the uses of one.
const LEAST_PHRASE_USES: u32 = 3;

/// For each group, its most telling terms. Groups list their most typical pages first.
pub fn describe(index: &Index, groups: &[&[DocumentId]]) -> Result<Vec<Vec<String>>> {
    let all_pages: usize = groups.iter().map(|group| group.len()).sum();
    let mut pages_with = HashMap::<Stem, f32>::default();
    let mut candidates = Vec::new();
    for group in groups {
        let mut uses = count_stems(index, group)?;
        for (stem, usage) in &uses {
            *pages_with.entry(*stem).or_default() += usage.share * group.len() as f32;
        }
        uses.sort_unstable_by(|a, b| b.1.weight.total_cmp(&a.1.weight).then(a.0.cmp(&b.0)));
        candidates.push(uses[..uses.len().min(CANDIDATES)].to_vec());
    }
    let mut reader = Reader::default();
    let terms = |(group, uses): (&&[DocumentId], Vec<(Stem, Usage)>)| {
        let wording = Wording::read(index, &mut reader, group)?;
        let others = (all_pages - group.len()).max(1) as f32;
        let score = |(stem, usage): (Stem, Usage)| {
            let elsewhere = (pages_with[&stem] - usage.share * group.len() as f32) / others;
            let contrast = ((usage.share + BASE_SHARE) / (elsewhere + BASE_SHARE)).ln();
            let quoted = wording.stems.get(&stem)?;
            Some((stem, usage.weight * contrast * quoted.aptness))
        };
        let mut scored: Vec<_> = uses.into_iter().filter_map(score).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(wording.terms(scored.into_iter().map(|(stem, _)| stem)))
    };
    groups.iter().zip(candidates).map(terms).collect()
}

/// A few of a group's terms as one line, or else `fallback`.
pub fn label(terms: &[String], fallback: &str) -> String {
    match terms {
        [] => fallback.to_owned(),
        _ => terms[..terms.len().min(TERMS_PER_LABEL)].join(", "),
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Of the group's pages.
    share: f32,
    /// The mean over them.
    weight: f32,
}

fn count_stems(index: &Index, group: &[DocumentId]) -> Result<Vec<(Stem, Usage)>> {
    let counted = group
        .iter()
        .step_by(group.len().div_ceil(COUNTED_PAGES).max(1));
    let part = (counted.len() as f32).recip();
    let mut uses = HashMap::<Stem, Usage>::default();
    for &id in counted {
        super::read(index, id, |keywords| {
            for (stem, weight) in keywords.stems() {
                let usage = uses.entry(stem).or_default();
                usage.share += part;
                usage.weight += part * weight;
            }
        })?;
    }
    Ok(uses.into_iter().collect())
}

/// How some pages write their words.
#[derive(Default)]
struct Wording {
    stems: HashMap<Stem, Quoted>,
    /// The folded forms of each pair of neighbours, with a space between them.
    pairs: HashMap<[Stem; 2], Counts<String>>,
    /// The pages, with their capitals.
    text: String,
}

#[derive(Default)]
struct Quoted {
    forms: Counts<String>,
    /// From 0 to 1: an everyday word, a symbol such as "km", or a lone Chinese character makes a poor label.
    aptness: f32,
}

#[derive(Default)]
struct Counts<T>(HashMap<T, u32>);

impl<T: Hash + Ord> Counts<T> {
    fn add(&mut self, value: T) {
        *self.0.entry(value).or_default() += 1;
    }

    fn total(&self) -> u32 {
        self.0.values().sum()
    }

    fn commonest(&self) -> Option<&T> {
        let best = self.0.iter().max_by_key(|&(value, count)| (count, value));
        best.map(|(value, _)| value)
    }
}

impl Wording {
    fn read(index: &Index, reader: &mut Reader, group: &[DocumentId]) -> Result<Self> {
        let mut wording = Self::default();
        // From the more typical half, but spread out, since the very first are often on one thing.
        let step = (group.len() / 2 / QUOTED_PAGES).max(1);
        for &id in group.iter().step_by(step).take(QUOTED_PAGES) {
            if let Some(document) = index.document_by_id(id)? {
                let text = index.text(id)?;
                reader.start(&document.language);
                wording.add(reader, &text[..text.floor_char_boundary(QUOTED_BYTES)]);
                wording.add(reader, &document.title);
            }
        }
        Ok(wording)
    }

    fn add(&mut self, reader: &mut Reader, text: &str) {
        let mut previous: Option<(Stem, String)> = None;
        reader.read(text, |token| {
            let before = previous.take();
            let Token::Content(word, term) = token else {
                return;
            };
            let form = word.text();
            let quoted = self.stems.entry(term.stem).or_default();
            quoted.forms.add(form.to_owned());
            let is_scrap = form.chars().count() < if form.is_ascii() { 3 } else { 2 };
            quoted.aptness = term.rarity.value().min(if is_scrap { 0.4 } else { 1.0 });
            if let Some((stem, first)) = before.filter(|before| before.0 != term.stem) {
                self.pairs
                    .entry([stem, term.stem])
                    .or_default()
                    .add(format!("{first} {form}"));
            }
            previous = Some((term.stem, form.to_owned()));
        });
        self.text.extend([text, "\n"]);
    }

    /// The first few stems in words, each in its usual phrase if it has one.
    fn terms(&self, stems: impl Iterator<Item = Stem>) -> Vec<String> {
        let (mut terms, mut used) = (Vec::new(), Vec::new());
        for stem in stems {
            if terms.len() == TERMS_PER_GROUP {
                break;
            }
            if used.contains(&stem) {
                continue;
            }
            let mut forms = &self.stems[&stem].forms;
            let pairs = self.pairs.iter().filter(|(pair, _)| pair.contains(&stem));
            if let Some((pair, phrase)) =
                pairs.max_by_key(|&(pair, uses)| (uses.total(), Reverse(pair)))
                && phrase.total() >= LEAST_PHRASE_USES.max(forms.total() / 2 + 1)
            {
                if pair.iter().any(|part| used.contains(part)) {
                    continue;
                }
                used.extend(pair);
                forms = phrase;
            }
            used.push(stem);
            terms.extend(forms.commonest().map(String::as_str));
        }
        self.as_written(&terms)
    }

    /// Gives folded terms their usual capitals back.
    fn as_written(&self, terms: &[&str]) -> Vec<String> {
        let words = terms.iter().flat_map(|term| term.split(' '));
        let mut spellings: HashMap<_, Counts<&str>> =
            words.map(|word| (word, Counts::default())).collect();
        let written = self
            .text
            .split(|letter: char| !letter.is_alphanumeric() || is_han(letter));
        for word in written.filter(|word| !word.is_empty()) {
            let folded = match word.is_ascii() {
                true => word.to_ascii_lowercase(),
                false => fold_words(word, |_| None).concat(),
            };
            if let Some(counts) = spellings.get_mut(folded.as_str()) {
                counts.add(word);
            }
        }
        let respell = |term: &&str| {
            let words = term
                .split(' ')
                .map(|word| *spellings[word].commonest().unwrap_or(&word));
            let is_chinese = term.starts_with(is_han) && term.ends_with(is_han);
            words
                .collect::<Vec<_>>()
                .join(if is_chinese { "" } else { " " })
        };
        terms.iter().map(respell).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str, wanted: &str) -> Vec<String> {
        let (mut reader, mut wording, mut stems) =
            (Reader::default(), Wording::default(), Vec::new());
        wording.add(&mut reader, text);
        reader.read(wanted, |token| {
            if let Token::Content(_, term) = token {
                stems.push(term.stem);
            }
        });
        wording.terms(stems.into_iter())
    }

    #[test]
    fn terms_are_written_as_the_pages_write_them() {
        let text = "Launches by NASA of the Space Shuttle. NASA had launches. \
            The Space Shuttle, a launch. Its Space Shuttle.";
        assert_eq!(
            terms(text, "shuttle, nasa, space, launching"),
            ["Space Shuttle", "NASA", "launches"]
        );
        assert_eq!(terms(&"古籍修复。".repeat(3), "修复"), ["古籍修复"]);
        assert_eq!(terms("Die Straße ist für die Vögel", "strasse"), ["Straße"]);
    }
}
