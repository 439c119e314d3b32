//! Stage 3: ranks the candidates, and names the best.
//!
//! A term is frequent outside longer terms (the C-value of Frantzi, Ananiadou and Mima), and rare
//! in the language at large.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::candidates::{Candidate, Evidence, spans};
use super::corpus::{Corpus, Sentence, Span};
use super::grammar::Class;
use crate::ontology::Concept;
use crate::page::Zone;
use crate::text::Language;

/// A phrase is a fragment if one longer phrase has this share of its uses.
const FRAGMENT_SHARE: f32 = 0.85;
/// What the authors' naming a keyword multiplies its score by.
const KEYWORD_BOOST: f32 = 1.5;
/// A phrase with this many uses in sentences has half of the score that it would have with many.
const HALF_CERTAIN_USES: f32 = 3.0;
/// Beyond this rarity a word is no more likely to be a term.
const TELLING_RARITY: f32 = 1.7;
const CONTRAST_POWER: f32 = 0.7;
/// In fewer tokens than this, terms have had no room to recur.
const SHORT_CORPUS_TOKENS: usize = 400;

/// The longer candidates that hold one.
#[derive(Clone, Copy, Default)]
struct Nesting {
    phrases: u32,
    uses: u32,
    most_uses: u32,
}

/// The best `count` terms, heaviest first, each with its evidence.
pub(super) fn select(
    corpus: &Corpus,
    candidates: HashMap<u64, Candidate>,
    keywords: &HashSet<u64>,
    authors: &HashSet<u64>,
    count: usize,
) -> Vec<(Concept, Evidence)> {
    let nestings = nestings(corpus, &candidates);
    let least_count = if corpus.tokens.len() < SHORT_CORPUS_TOKENS {
        1
    } else {
        2
    };
    let scored = candidates.into_iter().filter_map(|(key, candidate)| {
        let nesting = nestings.get(&key).copied().unwrap_or_default();
        let is_sound = candidate.seen.count >= least_count
            && !authors.contains(&key)
            && candidate.edges.iter().all(|&edge| edge > 0)
            && (nesting.most_uses as f32) < FRAGMENT_SHARE * candidate.seen.count as f32;
        let score = if keywords.contains(&key) {
            KEYWORD_BOOST * termhood(corpus, &candidate, Nesting::default())
        } else {
            is_sound.then(|| termhood(corpus, &candidate, nesting))?
        };
        Some((score, key, candidate.seen))
    });
    let mut best: Vec<_> = scored.filter(|(score, ..)| *score > 0.0).collect();
    best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    best.truncate(count);
    let mut names = names(corpus, best.iter().map(|&(_, key, _)| key));
    let concept = |(score, key, seen)| {
        let (name, language): (String, Language) = names.remove(&key)?;
        Some((Concept::new(&name, language.tag(), score), seen))
    };
    best.into_iter().filter_map(concept).collect()
}

fn nestings(corpus: &Corpus, candidates: &HashMap<u64, Candidate>) -> HashMap<u64, Nesting> {
    let mut nestings = HashMap::<u64, Nesting>::default();
    for Candidate { seen, .. } in candidates.values().filter(|each| each.seen.count > 1) {
        for inner in spans(corpus, seen.first.clone()).filter(|inner| *inner != seen.first) {
            let nesting = nestings.entry(corpus.key(inner)).or_default();
            nesting.phrases += 1;
            nesting.uses += seen.count;
            nesting.most_uses = nesting.most_uses.max(seen.count);
        }
    }
    nestings
}

fn termhood(corpus: &Corpus, candidate: &Candidate, nesting: Nesting) -> f32 {
    let (span, count) = (candidate.seen.first.clone(), candidate.seen.count as f32);
    let unnested = 1.0 - nesting.uses as f32 / nesting.phrases.max(1) as f32 / count;
    // A word that seldom ends a phrase is an adjective or a verb, whatever it looks like.
    let [opens, closes] = candidate
        .edges
        .map(|edge| (edge as f32 + 0.5) / (count + 0.5));
    let wholeness = (closes * opens.sqrt()).sqrt();
    let length = libm::log2f(1.0 + words(corpus, span.clone()));
    // Headings and lists are full of phrases that are no terms.
    let uses = candidate.in_prose as f32 + 0.2;
    let certainty = uses / (uses + HALF_CERTAIN_USES);
    candidate.presence()
        * (unnested * length * certainty).max(0.0).sqrt()
        * wholeness
        * libm::powf(contrast(corpus, span.clone()), CONTRAST_POWER)
        * excess(corpus, span, count)
}

/// The length of a phrase in words, of which Chinese has one to two characters.
fn words(corpus: &Corpus, span: Span) -> f32 {
    let word = |at| match corpus.form(at) {
        form if form.is_han() => form.text.chars().count() as f32 / 2.0,
        _ => 1.0,
    };
    span.map(word).sum::<f32>().min(3.0)
}

/// How rare a phrase is in general language: as its rarest word, and more so for each other.
fn contrast(corpus: &Corpus, span: Span) -> f32 {
    let rarity = |at| {
        corpus.form(at).rarity.value().min(TELLING_RARITY)
            * if corpus.class(at) == Class::Vague {
                0.5
            } else {
                1.0
            }
    };
    let rarest = span.clone().map(rarity).fold(0.0, f32::max);
    rarest + 0.5 * (span.map(rarity).sum::<f32>() - rarest).min(TELLING_RARITY)
}

/// 1 for a word that the documents use ten times as often as general language does, and less below that.
fn excess(corpus: &Corpus, span: Span, count: f32) -> f32 {
    let zipf = libm::log10f(count / corpus.tokens.len() as f32) + 9.0;
    let listed = corpus.form(span.start).listed.filter(|_| span.len() == 1);
    listed.map_or(1.0, |word| (zipf - word.zipf()).clamp(0.1, 1.0))
}

/// The usual spelling of each key, by preference in the singular and from within a sentence.
fn names(corpus: &Corpus, keys: impl Iterator<Item = u64>) -> HashMap<u64, (String, Language)> {
    let mut votes: HashMap<_, _> = keys.map(|key| (key, BTreeMap::new())).collect();
    for sentence in &corpus.sentences {
        for span in spans(corpus, sentence.span()) {
            if let Some(votes) = votes.get_mut(&corpus.key(span.clone())) {
                let language = corpus.language(span.clone());
                let vote = vote(corpus, sentence, span.clone());
                *votes.entry((corpus.spelt(span), language)).or_insert(0.0) += vote;
            }
        }
    }
    let winner = |(key, votes): (u64, BTreeMap<_, f32>)| {
        Some((key, votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0))
    };
    votes.into_iter().filter_map(winner).collect()
}

/// How far one use speaks for its spelling as the term's name.
fn vote(corpus: &Corpus, sentence: &Sentence, span: Span) -> f32 {
    let inflection = |at| {
        let (word, language) = (corpus.word(at), corpus.form(at).language);
        match language {
            // "Lokales Netzwerk" can stand alone, and "[das] lokale Netzwerk" cannot.
            Language::GERMAN if !corpus.class(at).is_head() => {
                3 * usize::from(
                    word.ends_with(['n', 'm'])
                        || corpus.word(span.start - 1).starts_with('d')
                            && corpus.class(span.start - 1) == Class::Opener,
                )
            }
            Language::GERMAN => word.len().saturating_sub(language.stem(word).len()),
            _ => usize::from(word.ends_with('s')),
        }
    };
    let has_own_case = sentence.zone == Zone::Body && span.start > sentence.span().start;
    let doubts = span.clone().map(inflection).sum::<usize>()
        + 2 * usize::from(!has_own_case)
        + 5 * usize::from(sentence.is_foreign);
    libm::powf(0.1, doubts as f32)
}
