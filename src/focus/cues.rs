//! What a link's anchor, surroundings and place say about its target.

use serde::{Deserialize, Serialize};

use crate::lexicon::{self, Probe};
use crate::ontology::Sense;
use crate::page::{Link, Zone};

/// How many words before a link are its context, and how many after it within its block.
const CONTEXT_WORDS: usize = 10;
/// How many of the words before it are weighed by their meaning.
const WEIGHED_WORDS: usize = 4;
const ANCHOR_BYTES: usize = 96;
/// With more links waiting for their context, the oldest is reported with what it has.
const MAX_PENDING_LINKS: usize = 8;
/// What sites call the links through a series of pages. Such a link's name says nothing, but its
/// target tends to be on the same subject as its parent.
#[rustfmt::skip]
const SEQUEL_ANCHORS: [&str; 28] = [
    "next", "next page", "prev", "previous", "previous page", "older posts", "older entries",
    "weiter", "zurück", "nächste", "nächste seite", "vorherige", "vorherige seite",
    "下一页", "上一页", "下一頁", "上一頁", "次へ", "前へ",
    "suivant", "précédent", "siguiente", "anterior", "successivo", "precedente", "próximo", "далее", "назад",
];

/// What one link's place, anchor and context say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cues {
    /// The start of its label, then of its anchor text.
    pub anchor: heapless::String<ANCHOR_BYTES>,
    /// The ids of the lexicon's words around it.
    pub context: heapless::Vec<u32, { WEIGHED_WORDS + CONTEXT_WORDS }>,
    /// The weight of the concepts in the words around it.
    pub context_concepts: f32,
    /// How many of those words share its block.
    pub context_words: u8,
    /// How many links precede it.
    pub place_links: u32,
    /// Whether it leads to the next or the previous page of a series.
    pub is_sequel: bool,
    /// Whether it stands in a menu, banner, sidebar or footer.
    pub in_navigation: bool,
}

impl Cues {
    /// Roughly the cosine between the words around the link and a gist. Most links lead to pages
    /// that are known, so this is left until it is needed.
    pub(super) fn likeness(&self, gist: &Probe) -> f32 {
        let words = self.context.iter().copied();
        let words = words.filter_map(lexicon::Word::from_id);
        words.map(|word| word.dot(gist)).sum::<f32>() / (self.context.len() as f32 + 1.0).sqrt()
    }
}

fn is_sequel(anchor: &str) -> bool {
    let words = anchor.trim_matches(|letter: char| !letter.is_alphabetic());
    let is_same = |known: &&str| match words.is_ascii() {
        true => words.eq_ignore_ascii_case(known),
        false => words.chars().flat_map(char::to_lowercase).eq(known.chars()),
    };
    SEQUEL_ANCHORS
        .iter()
        .filter(|known| known.len() == words.len())
        .any(is_same)
}

#[derive(Default)]
struct Pending {
    href: String,
    label: String,
    zone: Option<Zone>,
    nofollow: bool,
    /// How much of the anchor is the label.
    label_bytes: usize,
    cues: Cues,
    /// The number of the last word of its context, where the page's first is 1.
    last_word: usize,
}

/// A ring of links that wait for the words after them. Its strings are reused.
#[derive(Default)]
pub(super) struct PendingLinks([Pending; MAX_PENDING_LINKS]);

/// Follows one page's words and links.
pub(super) struct LinkWatcher<'a> {
    pending: &'a mut PendingLinks,
    each_link: &'a mut dyn FnMut(Link<'_>, Cues),
    started: usize,
    ended: usize,
    reported: usize,
    words: usize,
    block_start: usize,
    /// A ring, by their numbers, of the last words that end labels, with the labels' weight.
    mentions: [(usize, f32); CONTEXT_WORDS.next_power_of_two()],
    /// The last listed words, the latest first.
    listed: [Option<lexicon::Word>; WEIGHED_WORDS],
}

impl<'a> LinkWatcher<'a> {
    pub fn new(
        pending: &'a mut PendingLinks,
        each_link: &'a mut dyn FnMut(Link<'_>, Cues),
    ) -> Self {
        Self {
            pending,
            each_link,
            started: 0,
            ended: 0,
            reported: 0,
            words: 0,
            block_start: 0,
            mentions: Default::default(),
            listed: Default::default(),
        }
    }

    pub fn is_in_anchor(&self) -> bool {
        self.started > self.ended
    }

    /// Takes the next words. `listed` gives a content word's entry in the lexicon.
    pub fn words(&mut self, senses: &[Sense], listed: impl Fn(&Sense) -> Option<lexicon::Word>) {
        for link in self.reported..self.ended {
            let link = &mut self.pending.0[link % MAX_PENDING_LINKS];
            let near = &senses[..senses.len().min(link.last_word - self.words)];
            let ids = near.iter().filter_map(&listed).map(lexicon::Word::id);
            link.cues.context.extend(ids);
        }
        let latest = senses.iter().rev().filter_map(&listed);
        let mut latest = latest.chain(self.listed.into_iter().flatten());
        self.listed = std::array::from_fn(|_| latest.next());
        self.advance(senses.len());
    }

    /// Counts the next words, of which nothing is known.
    pub fn pass_over(&mut self, words: usize) {
        self.listed = Default::default();
        self.advance(words);
    }

    fn advance(&mut self, words: usize) {
        for link in self.reported..self.ended {
            let link = &mut self.pending.0[link % MAX_PENDING_LINKS];
            link.cues.context_words += words.min(link.last_word - self.words) as u8;
        }
        self.words += words;
        while self.reported < self.ended
            && self.pending.0[self.reported % MAX_PENDING_LINKS].last_word <= self.words
        {
            self.report_oldest();
        }
    }

    /// Takes a label that ends with the word so far ahead, where the next is 1.
    pub fn mention(&mut self, weight: f32, ahead: usize) {
        let word = self.words + ahead;
        let (known, sum) = &mut self.mentions[word % CONTEXT_WORDS.next_power_of_two()];
        (*known, *sum) = (word, weight + if *known == word { *sum } else { 0.0 });
        for link in self.reported..self.ended {
            let link = &mut self.pending.0[link % MAX_PENDING_LINKS];
            if word <= link.last_word {
                link.cues.context_concepts += weight;
            }
        }
    }

    /// Takes a piece of the open link's text.
    pub fn anchor_text(&mut self, text: &str) {
        let anchor = &mut self.pending.0[self.ended % MAX_PENDING_LINKS].cues.anchor;
        // Indented markup must not fill the anchor with blanks.
        for letter in text.chars() {
            let is_blank = letter.is_whitespace();
            let is_spare = is_blank && anchor.as_bytes().last().is_none_or(|&last| last == b' ');
            if !is_spare && anchor.push(if is_blank { ' ' } else { letter }).is_err() {
                return;
            }
        }
    }

    pub fn link_start(&mut self, link: Link<'_>) {
        self.link_end();
        if self.started - self.reported == MAX_PENDING_LINKS {
            self.report_oldest();
        }
        let before = if link.zone == Zone::Navigation {
            Cues::default()
        } else {
            self.before()
        };
        let slot = &mut self.pending.0[self.started % MAX_PENDING_LINKS];
        link.href.clone_into(&mut slot.href);
        link.label.clone_into(&mut slot.label);
        (slot.zone, slot.nofollow) = (Some(link.zone), link.nofollow);
        slot.cues = Cues {
            place_links: self.started as u32,
            in_navigation: link.zone == Zone::Navigation,
            ..before
        };
        self.started += 1;
        self.anchor_text(&link.label[..link.label.floor_char_boundary(ANCHOR_BYTES / 2)]);
        self.anchor_text(" ");
        let slot = &mut self.pending.0[self.ended % MAX_PENDING_LINKS];
        slot.label_bytes = slot.cues.anchor.len();
    }

    /// The words just read. They may be in earlier blocks: a heading, or the items above in a list.
    fn before(&self) -> Cues {
        let first = self.words.saturating_sub(CONTEXT_WORDS);
        let near = self.mentions.iter().filter(|&&(word, _)| word > first);
        Cues {
            context: self.listed.iter().flatten().map(|word| word.id()).collect(),
            context_concepts: near.map(|(_, weight)| weight).sum(),
            context_words: (self.words - first.max(self.block_start)) as u8,
            ..Cues::default()
        }
    }

    pub fn link_end(&mut self) {
        if self.is_in_anchor() {
            self.pending.0[self.ended % MAX_PENDING_LINKS].last_word = self.words + CONTEXT_WORDS;
            self.ended += 1;
        }
    }

    pub fn block_end(&mut self) {
        if self.is_in_anchor() {
            self.anchor_text(" ");
        }
        while self.reported < self.ended {
            self.report_oldest();
        }
        self.block_start = self.words;
    }

    fn report_oldest(&mut self) {
        let slot = &mut self.pending.0[self.reported % MAX_PENDING_LINKS];
        let cues = Cues {
            is_sequel: is_sequel(&slot.cues.anchor[slot.label_bytes..]),
            ..std::mem::take(&mut slot.cues)
        };
        let link = Link {
            href: &slot.href,
            zone: slot.zone.unwrap_or(Zone::Body),
            nofollow: slot.nofollow,
            label: &slot.label,
        };
        (self.each_link)(link, cues);
        self.reported += 1;
    }
}
