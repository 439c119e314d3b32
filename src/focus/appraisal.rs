//! One pass over a page, for its score, its sketch and its links' cues.

use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::address::Address;
use super::background::{Background, Slots};
use super::cues::{Cues, LinkWatcher};
use super::name::Heading;
use super::score::{NAMED_CONCEPTS, Tally, Topic};
use super::skimming::Skimming;
use super::{Evidence, Focus};
use crate::lexicon::Vector;
use crate::ontology::{ConceptId, Gist, Mentions, Reading, Sense, ZoneWeights, emphasis};
use crate::page::{Link, Sink, Zone};
use crate::text::{Language, Passage, Sketch, Sketcher};

/// Fewer words are too little to give up on a page.
const LEAST_WORDS_TO_GIVE_UP: u32 = 1500;
/// Below this share of the threshold, more of the same text will not make a page relevant.
const HOPELESS_SHARE: f32 = 0.4;

/// What a page, or the start of one, turned out to be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// The cosine to the topic, from 0 to 1.
    pub score: f32,
    /// Whether the score reaches the threshold.
    pub relevant: bool,
    /// So much text scored so low that the rest need not be read.
    pub clearly_off_topic: bool,
    /// How many words the page has, apart from navigation.
    pub words: u32,
    /// The fingerprint of those words, unless they are very few.
    pub sketch: Option<Sketch>,
    /// The concepts that add most to the score, greatest first, each with its share.
    pub concepts: heapless::Vec<(ConceptId, f32), NAMED_CONCEPTS>,
    /// What its links inherit, and what the crawl learns from it.
    pub impression: Impression,
}

impl Verdict {
    /// How likely the page is to be on the topic. Where the user has overruled the threshold by
    /// setting [`Verdict::relevant`], that is certain.
    pub(super) fn belief(&self) -> f32 {
        match self.relevant == self.impression.reached_threshold {
            true => self.impression.belief,
            false => f32::from(self.relevant),
        }
    }
}

/// What only [`Focus`] reads of a [`Verdict`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impression {
    belief: f32,
    reached_threshold: bool,
    pub(super) concepts: Slots,
    pub(super) gist: Vector,
    /// What the page's own URL and title say.
    pub(super) own: Evidence,
    /// A hash of the URL.
    pub(super) id: u64,
    pub(super) family: u64,
    pub(super) language: Language,
    /// How many links the main text has.
    pub(super) links: u32,
}

/// A page being read. Give it to the page's reader, then [`finish`](Self::finish) it.
pub struct Appraisal<'a> {
    reading: Reading<'a>,
    page: Page<'a>,
    zones: ZoneWeights,
    url: Url,
    heading: Heading,
    background: &'a Background,
}

struct Page<'a> {
    topic: Option<&'a Topic>,
    tally: &'a mut Tally,
    links: LinkWatcher<'a>,
    sketcher: Sketcher,
    gist: Gist,
    /// The gist's fullness when it was last compared with the topic's, and their cosine.
    likeness: (f32, f32),
    skimming: Skimming,
    main_links: u32,
    zone: Zone,
    /// The weight of `zone`.
    weight: f32,
    /// Whether words count for less as the page goes on. The user's own terms count anywhere.
    fades: bool,
    words: u32,
}

impl<'a> Appraisal<'a> {
    pub(super) fn new(
        focus: &'a mut Focus,
        url: &Url,
        each_link: &'a mut dyn FnMut(Link<'_>, Cues),
    ) -> Self {
        let topic = focus.topic.as_ref();
        let zones = focus.tuning.zones();
        focus.tally.clear();
        Self {
            reading: focus.matcher.read(topic.map(|topic| &topic.compiled)),
            page: Page {
                topic,
                tally: &mut focus.tally,
                links: LinkWatcher::new(&mut focus.pending, each_link),
                gist: Gist::default(),
                likeness: (0.0, 0.0),
                skimming: Skimming::default(),
                main_links: 0,
                sketcher: Sketcher::new(&url[Position::BeforePath..Position::AfterQuery]),
                zone: Zone::Body,
                weight: zones.body,
                fades: topic.is_some_and(|topic| topic.compiled.threshold().is_some()),
                words: 0,
            },
            zones,
            url: url.clone(),
            heading: Heading::default(),
            background: &focus.learned.background,
        }
    }

    /// Reports the last links, and judges what was read.
    pub fn finish(mut self) -> Verdict {
        self.link_end();
        self.block_end();
        let Page {
            topic,
            tally,
            sketcher,
            mut gist,
            main_links,
            words,
            ..
        } = self.page;
        let mut verdict = Verdict {
            relevant: true,
            words,
            sketch: sketcher.finish(),
            ..Verdict::default()
        };
        let Some(topic) = topic else { return verdict };

        let (address, language) = (Address::of(self.url.as_str()), self.reading.language());
        let matcher = self.reading.into_matcher();
        let page = &mut verdict.impression;
        (page.id, page.family) = (xxh3_64(self.url.as_str().as_bytes()), address.family());
        (page.gist, page.language, page.links) = (gist.vector(), language, main_links);
        page.own = Evidence::named(&address, self.heading.name(), language, topic, matcher).0;
        let fit = tally.finish(topic, &page.gist, &mut page.concepts);
        page.belief = self.background.belief(topic, &fit, page);

        verdict.score = fit.score(topic);
        verdict.relevant = verdict.score >= topic.threshold;
        page.reached_threshold = verdict.relevant;
        verdict.clearly_off_topic =
            words >= LEAST_WORDS_TO_GIVE_UP && verdict.score < HOPELESS_SHARE * topic.threshold;
        verdict.concepts = fit.best;
        verdict
    }
}

impl Sink for Appraisal<'_> {
    fn language(&mut self, tag: &str) {
        self.reading.declare_language(tag);
    }

    fn text(&mut self, text: &str, zone: Zone) {
        if zone != self.page.zone {
            self.reading.end_block(&mut self.page);
            (self.page.zone, self.page.weight) = (zone, self.zones.of(zone));
        }
        if self.page.links.is_in_anchor() {
            self.page.links.anchor_text(text);
        }
        if zone != Zone::Navigation {
            self.heading.text(text, zone);
            self.reading.feed(text, &mut self.page);
        }
    }

    fn block_end(&mut self) {
        self.reading.end_block(&mut self.page);
        self.page.links.block_end();
        self.heading.block_end();
    }

    fn link_start(&mut self, link: Link<'_>) {
        self.reading.end_word(&mut self.page);
        self.page.main_links = self
            .page
            .main_links
            .saturating_add((link.zone != Zone::Navigation).into());
        self.page.links.link_start(link);
    }

    fn link_end(&mut self) {
        self.reading.end_word(&mut self.page);
        self.page.links.link_end();
    }
}

impl Page<'_> {
    /// For how many mentions the word counts that is so far ahead, where the next is 1.
    #[inline]
    fn mentions(&self, ahead: usize) -> f32 {
        if self.fades {
            self.weight * self.stands_for() * emphasis(self.words.saturating_add(ahead as u32))
        } else {
            self.weight
        }
    }

    /// For how many words the next counts. Headings are few, and never skimmed.
    #[inline]
    fn stands_for(&self) -> f32 {
        match self.zone {
            Zone::Body => self.skimming.stands_for(),
            _ => 1.0,
        }
    }

    fn count(&mut self, passage: Passage<'_>) {
        self.sketcher.add_all(passage);
        self.words = self.words.saturating_add(passage.count() as u32);
        let Some(topic) = self.topic else { return };
        // One mention of a term that the user gave can decide, wherever it is.
        if self.fades {
            let fullness = self.gist.fullness();
            self.skimming.advance(self.words, fullness, || {
                if self.likeness.0 < fullness {
                    self.likeness = (fullness, self.gist.vector().dot(&topic.gist.direction));
                }
                self.tally.score_so_far(topic, self.likeness.1) / topic.threshold
            });
        }
    }
}

impl Mentions for Page<'_> {
    fn words(&mut self, passage: Passage<'_>, senses: &[Sense]) {
        let topic = self.topic;
        let listed = |sense: &Sense| topic?.gist.heed(sense.listed());
        self.links.words(senses, listed);
        for sense in senses {
            if self.gist.is_complete() {
                break;
            }
            self.gist.add(listed(sense), sense.rarity(), self.weight);
        }
        let square = |(at, sense): (usize, &Sense)| {
            Tally::square(sense.rarity_unless_concept(), self.mentions(at + 1))
        };
        let squares = senses.iter().enumerate().map(square).sum();
        self.tally.add_squares(squares);
        self.count(passage);
    }

    fn is_heeding(&self) -> bool {
        self.topic.is_some() && self.stands_for() > 0.0
    }

    fn passed_over(&mut self, passage: Passage<'_>) {
        self.links.pass_over(passage.count());
        self.count(passage);
    }

    fn concept(&mut self, concept: ConceptId, ahead: usize) {
        if let Some(topic) = self.topic {
            self.links.mention(topic.weights.of(concept), ahead);
            self.tally.add_concept(topic, concept, self.mentions(ahead));
        }
    }
}
