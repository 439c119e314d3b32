//! What a reply says, in the form in which versions are compared.

use std::io;

use foldhash::HashSet;
use url::Url;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::link::Snapshot;
use crate::crawl::{Intake, is_pdf, tidy};
use crate::links::matching::Features;
use crate::net::{Head, Inflater};
use crate::page::{Facts, Link, Sink, Zone};
use crate::site::AGENT;
use crate::storage::Spool;
use crate::text::fold_words;

/// Text past this still counts for whether a page has changed, but not for how.
const MAX_TEXT_BYTES: usize = 512 * 1024;
/// A longer paragraph is compared in pieces of about this size.
const MAX_PASSAGE_BYTES: usize = 8 * 1024;
/// The most of a page's links, with their anchor texts, that is looked at.
const MAX_LINK_BYTES: usize = 2 << 20;
const MAX_ANCHOR_BYTES: usize = 256;
const MAX_HASHED_BYTES: u64 = 256 << 20;
/// Two texts are compared for likeness by no more than their first so many bytes.
const COMPARED_BYTES: usize = 32 * 1024;

/// A link of a page.
pub struct Anchor {
    href: String,
    pub text: String,
}

/// A page's main text and links. Menus, banners and footers change without the page changing.
#[derive(Default)]
struct Gathered {
    passages: Vec<String>,
    open: String,
    text_bytes: usize,
    fingerprint: u64,
    anchors: Vec<Anchor>,
    link_bytes: usize,
    link_count: u32,
    is_in_anchor: bool,
}

impl Sink for Gathered {
    fn text(&mut self, text: &str, zone: Zone) {
        if let (true, Some(anchor)) = (self.is_in_anchor, self.anchors.last_mut()) {
            let room = MAX_ANCHOR_BYTES.saturating_sub(anchor.text.len());
            let text = &text[..text.floor_char_boundary(room)];
            self.link_bytes += text.len();
            anchor.text.push_str(text);
        }
        if !matches!(zone, Zone::Heading | Zone::Body) {
            return;
        }
        // By the letter, so that the result does not depend on how the text arrives.
        for letter in text.chars() {
            if self.open.len() >= MAX_PASSAGE_BYTES {
                self.block_end();
            }
            if !letter.is_whitespace() {
                self.open.push(letter);
            } else if !self.open.is_empty() && !self.open.ends_with(' ') {
                self.open.push(' ');
            }
        }
    }

    fn block_end(&mut self) {
        let passage = self.open.trim_end();
        if !passage.is_empty() {
            self.fingerprint = xxh3_64_with_seed(passage.as_bytes(), self.fingerprint);
            self.text_bytes += passage.len() + size_of::<String>();
            if self.text_bytes <= MAX_TEXT_BYTES {
                self.passages.push(passage.to_owned());
            }
        }
        self.open.clear();
    }

    fn link_start(&mut self, link: Link<'_>) {
        self.link_count += 1;
        self.is_in_anchor = !link.nofollow && self.link_bytes < MAX_LINK_BYTES;
        if self.is_in_anchor {
            self.link_bytes += link.href.len() + size_of::<Anchor>();
            let (href, text) = (link.href.to_owned(), String::new());
            self.anchors.push(Anchor { href, text });
        }
    }

    fn link_end(&mut self) {
        self.is_in_anchor = false;
    }
}

/// A web page or a PDF that has been read.
pub struct Text {
    pub facts: Facts,
    pub passages: Vec<String>,
    pub link_count: u32,
    pub is_paper: bool,
    /// Differs when the title or the main text does.
    pub fingerprint: u64,
    anchors: Vec<Anchor>,
}

impl Text {
    /// Reads a reply; `None` if it is no page.
    pub fn read(
        intake: &mut Intake<'_>,
        url: &Url,
        head: &Head,
        body: &Spool,
    ) -> io::Result<Option<Self>> {
        let mut gathered = Gathered::default();
        let Some(mut facts) = intake.stream(url, head, body, &mut gathered)? else {
            return Ok(None);
        };
        gathered.block_end();
        for value in head.headers("x-robots-tag") {
            facts.directives.add_header(value, AGENT);
        }
        let is_paper = is_pdf(url, head);
        if is_paper && gathered.passages.is_empty() {
            gathered.fingerprint = fingerprint_of_body(head, body);
        }
        Ok(Some(Self {
            is_paper,
            fingerprint: xxh3_64_with_seed(facts.title.as_bytes(), gathered.fingerprint),
            facts,
            passages: gathered.passages,
            link_count: gathered.link_count,
            anchors: gathered.anchors,
        }))
    }

    /// Whether it is a PDF with no text that can be read.
    pub fn is_scan(&self) -> bool {
        self.is_paper && self.passages.is_empty()
    }

    /// Differs when the links do.
    pub fn links_fingerprint(&self) -> u64 {
        let hashes = self.anchors.iter().map(|it| xxh3_64(it.href.as_bytes()));
        hashes.fold(0, u64::wrapping_add)
    }

    pub fn snapshot(&self, url: &str) -> Snapshot {
        Snapshot {
            title: self.facts.title.clone(),
            fingerprint: self.fingerprint,
            links: self.links_fingerprint(),
            features: Features::of_page(url, &self.facts.title, &self.passages.join("\n")),
            is_page: true,
            ..Snapshot::default()
        }
    }

    /// The links that robots may follow, each with its anchor text.
    pub fn links(&self) -> impl Iterator<Item = (Url, &str)> {
        let anchors = (self.anchors.iter()).filter(|_| !self.facts.directives.nofollow);
        anchors.filter_map(|it| Some((tidy(self.facts.resolve(&it.href)?)?, it.text.trim())))
    }

    /// The title and the passages.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let title = Some(self.facts.title.as_str()).filter(|title| !title.is_empty());
        title
            .into_iter()
            .chain(self.passages.iter().map(String::as_str))
    }

    /// The title and the start of the text.
    pub fn opening(&self) -> String {
        let mut opening = String::new();
        for line in self.lines() {
            if opening.len() < COMPARED_BYTES {
                opening.extend([line, "\n"]);
            }
        }
        opening
    }

    pub fn words(&self) -> Words {
        let words = fold_words(&self.opening(), |_| None);
        let hashes = words.iter().map(|word| xxh3_64(word.as_bytes()) as u32);
        Words {
            count: words.len(),
            distinct: hashes.collect(),
        }
    }
}

/// The words of a text's opening.
#[derive(Default)]
pub struct Words {
    pub count: usize,
    distinct: HashSet<u32>,
}

impl Words {
    /// Jaccard's index.
    pub fn likeness(&self, other: &Self) -> f32 {
        let shared = self.distinct.intersection(&other.distinct).count();
        match self.distinct.len() + other.distinct.len() - shared {
            0 => 1.0,
            all => shared as f32 / all as f32,
        }
    }
}

/// The fingerprint of a file that is not downloaded, such as an image. Servers behind one name often
/// differ in their `ETag`s, so those do not count.
pub fn fingerprint_of_head(head: &Head) -> u64 {
    let values = ["content-length", "last-modified"].map(|name| head.header(name));
    let mix = |hash, value: &[u8]| xxh3_64_with_seed(value, hash);
    values.into_iter().flatten().fold(0, mix)
}

/// The fingerprint of a body that has no text, as far as it can be unpacked.
pub fn fingerprint_of_body(head: &Head, body: &Spool) -> u64 {
    let (mut inflater, mut hasher) = (Inflater::new(), Xxh3::new());
    io::copy(
        &mut inflater.decode(head, body.reader(), MAX_HASHED_BYTES),
        &mut hasher,
    )
    .ok();
    hasher.digest()
}

/// The lines that only the old version has, and those that only the new one has.
pub fn difference<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> (Vec<String>, Vec<String>) {
    let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
    let only_in = |one: &[&str], other: &[&str]| {
        let mut spare = foldhash::HashMap::<&str, usize>::default();
        other
            .iter()
            .for_each(|line| *spare.entry(line).or_default() += 1);
        let is_unmatched = |line: &&&str| match spare.get_mut(**line) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        };
        one.iter()
            .filter(is_unmatched)
            .map(|&line| line.to_owned())
            .collect()
    };
    (only_in(&old, &new), only_in(&new, &old))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_difference_turns_the_old_lines_into_the_new(old in "[a-d ]{0,20}", new in "[a-d ]{0,20}") {
            let (removed, added) = difference(old.split(' '), new.split(' '));
            prop_assert!(!removed.iter().any(|line| added.contains(line)));
            let mut before: Vec<_> = old.split(' ').chain(added.iter().map(String::as_str)).collect();
            let mut after: Vec<_> = new.split(' ').chain(removed.iter().map(String::as_str)).collect();
            before.sort_unstable();
            after.sort_unstable();
            prop_assert_eq!(before, after);
        }

        #[test]
        fn a_fingerprint_ignores_spacing_and_how_the_text_arrives(text in "[aé \n]{0,40}", cut in 0usize..40) {
            let fingerprint = |pieces: &[&str]| {
                let mut gathered = Gathered::default();
                pieces.iter().for_each(|piece| gathered.text(piece, Zone::Body));
                gathered.block_end();
                gathered.fingerprint
            };
            let (front, back) = text.split_at(text.floor_char_boundary(cut));
            let tidy = Vec::from_iter(text.split_whitespace()).join(" ");
            prop_assert_eq!(fingerprint(&[front, back]), fingerprint(&[&tidy]));
        }
    }
}
