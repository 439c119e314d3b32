//! What is known of a waiting URL, from all the pages that link to it.

use serde::{Deserialize, Serialize};
use url::Url;

use super::address::Address;
use super::name::{Name, Naming};
use super::results::Returns;
use super::score::Topic;
use super::traits::Trait;
use super::{Cues, Focus, Verdict};
use crate::lexicon::Vector;
use crate::ontology::Matcher;
use crate::text::Language;

/// The traits that come from the parent: the page, and the run of links on it.
const PARENT_TRAITS: usize = 2;
const WORD_TRAITS: usize = 4;
/// This many links in a row are taken to belong together.
const RUN_LINKS: u32 = 8;
/// A parent with this many links gives each half the support that a lone link gets.
const HALF_SUPPORT_LINKS: f32 = 18.0;
/// The weight of the concepts around a link at which their sign is one half.
const HALF_SIGN_WEIGHT: f32 = 0.2;

/// What a sighting says, each from 0 to 1. Over several parents, [`Evidence`] has their mean.
#[derive(Clone, Copy)]
pub(super) enum Sign {
    /// How likely the parent is to be on the topic.
    Parent,
    /// How close the meaning of the words around the link is to the topic's.
    Context,
    /// How much of the topic's concepts those words and the ones before hold.
    ContextConcepts,
    /// The link is an item in a list or table, not part of a sentence.
    Alone,
    /// The link is in the main text.
    Main,
    /// The link leads on or back from a page on the topic. One parent is enough for this sign.
    Sequel,
    /// The target is in the parent's folder, or at least on its host.
    Near,
}

pub(super) const SIGNS: usize = Sign::Near as usize + 1;
/// The bits that the brief form has for each sign, and then for the name's concept.
const BRIEF_BITS: [u32; SIGNS + 1] = [4, 4, 3, 3, 1, 2, 2, 3];
const BRIEF_SUPPORT_BITS: u32 = 3;

/// All that is known of one waiting URL. The default is a starting point, of which nothing is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The name from the sighting in which it came closest to the topic.
    pub(super) name: Name,
    /// The parent's traits, the URL's family, and the name's words.
    pub(super) traits: [Trait; PARENT_TRAITS + 1 + WORD_TRAITS],
    /// The sum over all parents of how likely each is to be on the topic, shared among its links.
    pub(super) support: f32,
    pub(super) parents: u16,
    /// These four are in 255ths.
    signs: [u8; SIGNS],
    best_parent: u8,
    name_concept: u8,
    name_fit: u8,
    pub(super) returns: Returns,
}

impl Evidence {
    /// What a URL and a text for it say, and the meaning of the name that they give.
    pub(super) fn named(
        address: &Address<'_>,
        text: &str,
        language: Language,
        topic: &Topic,
        matcher: &mut Matcher,
    ) -> (Self, Vector) {
        let mut naming = Naming::new(topic);
        naming.read(text, language, matcher);
        let from_text = naming.keys.len();
        address
            .texts()
            .for_each(|part| naming.read(&part, language, matcher));
        let (name, meaning) = naming.finish();
        let mut evidence = Self {
            name,
            parents: 1,
            name_concept: byte(naming.concept.sqrt()),
            ..Self::default()
        };
        // A site gives its URLs more regular words than its anchors, so those go first.
        let (of_text, of_url) = naming.keys.split_at(from_text);
        let words = of_url
            .iter()
            .take(WORD_TRAITS / 2)
            .chain(of_text)
            .map(|&key| Trait::new(key.into(), 0));
        let traits = [Trait::new(address.family(), 0)].into_iter().chain(words);
        evidence.traits[PARENT_TRAITS..]
            .iter_mut()
            .zip(traits)
            .for_each(|(slot, each)| *slot = each);
        (evidence, meaning)
    }

    /// Adds another sighting, which may be a second link on the same page.
    pub fn absorb(&mut self, other: &Evidence, same_parent: bool) {
        if self.parents == 0 || other.parents == 0 {
            *self = if self.parents == 0 { *other } else { *self };
            return;
        }
        let named_better = |evidence: &Evidence| (evidence.name_fit, !evidence.name.is_unknown());
        if named_better(other) > named_better(self) {
            (self.name, self.name_fit) = (other.name, other.name_fit);
            self.traits[PARENT_TRAITS..].copy_from_slice(&other.traits[PARENT_TRAITS..]);
        }
        self.name_concept = self.name_concept.max(other.name_concept);
        if !other.returns.is_empty() {
            // A search result is no parent, and must not water down the signs of those that are.
            if !same_parent {
                self.returns.absorb(other.returns);
            }
            return;
        }
        let sequel = self.signs[Sign::Sequel as usize].max(other.signs[Sign::Sequel as usize]);
        self.signs[Sign::Sequel as usize] = sequel;
        if same_parent {
            if self.parents == 1 {
                self.signs = std::array::from_fn(|at| self.signs[at].max(other.signs[at]));
            }
            return;
        }
        if other.best_parent >= self.best_parent {
            self.best_parent = other.best_parent;
            self.traits[..PARENT_TRAITS].copy_from_slice(&other.traits[..PARENT_TRAITS]);
        }
        self.support += other.support;
        self.parents = self.parents.saturating_add(other.parents);
        // Past sixteen parents, the step would be lost in rounding.
        let share = f32::from(other.parents) / f32::from(self.parents.min(16).max(other.parents));
        for (ours, theirs) in self.signs.iter_mut().zip(other.signs) {
            *ours = (f32::from(*ours) * (1.0 - share) + f32::from(theirs) * share + 0.5) as u8;
        }
        self.signs[Sign::Sequel as usize] = sequel;
    }

    /// The form that goes to flash: two words of the name and the signs, coarsely, but no traits.
    pub fn brief(&self) -> [u8; 8] {
        if self.parents == 0 {
            return [0; 8];
        }
        let values = self
            .signs
            .iter()
            .chain([&self.name_concept])
            .map(|&value| share(value));
        let fields = values.zip(BRIEF_BITS).chain([(
            (self.support + self.returns.votes()).min(1.0),
            BRIEF_SUPPORT_BITS,
        )]);
        let brief = fields.fold(1, |brief, (value, bits)| {
            brief << bits | (value * most(bits) + 0.5) as u64
        });
        (brief << Name::BRIEF_BITS | self.name.brief()).to_le_bytes()
    }

    /// Reads what [`Evidence::brief`] wrote.
    pub fn from_brief(brief: [u8; 8]) -> Self {
        let brief = u64::from_le_bytes(brief);
        if brief == 0 {
            return Self::default();
        }
        let mut rest = brief >> Name::BRIEF_BITS;
        let mut take = |bits: u32| {
            let value = (rest & ((1 << bits) - 1)) as f32 / most(bits);
            rest >>= bits;
            value
        };
        let support = take(BRIEF_SUPPORT_BITS);
        let mut values = [0; SIGNS + 1];
        for (value, bits) in values.iter_mut().zip(BRIEF_BITS).rev() {
            *value = byte(take(bits));
        }
        let [signs @ .., name_concept] = values;
        Self {
            name: Name::from_brief(brief),
            support,
            parents: 1,
            signs,
            best_parent: signs[Sign::Parent as usize],
            name_concept,
            ..Self::default()
        }
    }

    fn set(&mut self, signs: impl IntoIterator<Item = (Sign, f32)>) {
        for (sign, value) in signs {
            self.signs[sign as usize] = byte(value);
        }
        self.best_parent = self.signs[Sign::Parent as usize];
    }

    pub(super) fn signs(&self) -> [f32; SIGNS] {
        self.signs.map(share)
    }

    pub(super) fn best_parent(&self) -> f32 {
        share(self.best_parent)
    }

    /// The weight of the heaviest concept in any of its names.
    pub(super) fn name_concept(&self) -> f32 {
        share(self.name_concept)
    }

    /// How many of its parents were off the topic.
    pub(super) fn poor_parents(&self) -> f32 {
        f32::from(self.parents) * (1.0 - share(self.signs[Sign::Parent as usize]))
    }
}

const _: () = assert!(size_of::<Evidence>() <= 64);

pub(super) fn byte(share: f32) -> u8 {
    (share * 255.0 + 0.5) as u8
}

pub(super) fn share(byte: u8) -> f32 {
    f32::from(byte) * (1.0 / 255.0)
}

fn most(bits: u32) -> f32 {
    ((1 << bits) - 1) as f32
}

impl Focus {
    /// What one link on the page judged by `parent` says of its target. `is_name_known`: the result
    /// is for adding to evidence that came with the same anchor, so it need not have a name.
    pub fn sighting(
        &mut self,
        target: &str,
        cues: &Cues,
        parent: &Verdict,
        same_host: bool,
        is_name_known: bool,
    ) -> Evidence {
        let Some(topic) = &self.topic else {
            return Evidence::default();
        };
        let context = cues.likeness(&topic.probe);
        let (address, page) = (Address::of(target), &parent.impression);
        let mut evidence = match is_name_known {
            true => Evidence::default(),
            false => self.named(&address, &cues.anchor, page.language),
        };
        evidence.parents = 1;
        let belief = parent.belief();
        let concepts = cues.context_concepts.max(0.0);
        let near = f32::from(same_host).midpoint(f32::from(address.family() == page.family));
        evidence.set([
            (Sign::Parent, belief),
            (Sign::Context, context),
            (
                Sign::ContextConcepts,
                concepts / (concepts + HALF_SIGN_WEIGHT),
            ),
            (Sign::Alone, 1.0 / (1.0 + f32::from(cues.context_words))),
            (Sign::Main, f32::from(!cues.in_navigation)),
            (Sign::Sequel, belief * f32::from(cues.is_sequel)),
            (Sign::Near, near),
        ]);
        evidence.support = belief / (1.0 + 3.0 * page.links as f32 / HALF_SUPPORT_LINKS).sqrt();
        let run = cues.place_links / RUN_LINKS;
        evidence.traits[..PARENT_TRAITS]
            .copy_from_slice(&[u64::MAX, run.into()].map(|part| Trait::new(page.id, part)));
        evidence
    }

    /// What an entry in a sitemap, a feed or a list of search results says of its target.
    pub fn listed(&mut self, target: &Url, title: &str) -> Evidence {
        let language = self
            .topic()
            .map(|topic| topic.language())
            .unwrap_or_default();
        let mut evidence = self.named(&Address::of(target.as_str()), title, language);
        // A listing is no page, and counts as a middling one.
        evidence.set([(Sign::Parent, 0.5), (Sign::Alone, 1.0), (Sign::Main, 1.0)]);
        evidence
    }

    fn named(&mut self, address: &Address<'_>, text: &str, language: Language) -> Evidence {
        let Some(topic) = &self.topic else {
            return Evidence::default();
        };
        let (evidence, meaning) =
            Evidence::named(address, text, language, topic, &mut self.matcher);
        Evidence {
            name_fit: byte(0.5 + meaning.dot(&self.aim.names) / 2.0),
            ..evidence
        }
    }
}
