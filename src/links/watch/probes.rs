//! What a site answers at addresses other than the watched one, to compare that one with.

use anyhow::Result;
use foldhash::HashMap;
use url::Url;

use super::content::{Text, Words};
use crate::crawl::{Delivery, Intake, Parcel, Undelivered};
use crate::text::fold_words;

/// Error pages often repeat the address that was asked for, and so differ a little.
const SAME_FROM: f32 = 0.7;
const MAX_PROBES: usize = 256;

/// Where a request ended, and what was there.
pub struct Impression {
    pub url: Url,
    pub words: Words,
    /// Without the words of the address.
    title: Vec<String>,
}

impl Impression {
    pub fn of(url: &Url, text: &Text) -> Self {
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
        let [path, mut title] = [&*path, &text.facts.title].map(|it| fold_words(it, |_| None));
        title.retain(|word| !path.contains(word));
        Self {
            url: url.clone(),
            words: text.words(),
            title,
        }
    }

    /// Whether a page is this one. A site's template can make any two pages alike, so the titles
    /// must agree, and the page must be no closer to its own old version, of which it has `kept`.
    pub fn is_like(&self, page: &Self, kept: Option<f32>) -> bool {
        let least = kept.map_or(SAME_FROM, |kept| kept.max(SAME_FROM));
        self.title == page.title && self.words.likeness(&page.words) >= least
    }
}

/// The answers so far; `None` for one that is no page.
#[derive(Default)]
pub struct Probes(HashMap<Url, Option<Impression>>);

impl Probes {
    /// An address that cannot exist, beside one that was `asked` for and has `landed` somewhere.
    pub fn made_up(asked: &Url, landed: &Url) -> Result<Url> {
        static NAME: std::sync::LazyLock<String> =
            std::sync::LazyLock::new(|| format!("{:016x}", fastrand::u64(..)));
        let mut folder = asked.join(if asked.path().ends_with('/') {
            ".."
        } else {
            "."
        })?;
        // In `/item/12/its-title` the number often says it all, and any name gives the same page.
        let name = folder.path().rsplit('/').nth(1).unwrap_or_default();
        let is_inside = landed.path().starts_with(folder.path()) && landed.path() != folder.path();
        if is_inside && name.contains(|letter: char| letter.is_ascii_digit()) {
            folder = folder.join("..")?;
        }
        Ok(folder.join(&NAME)?)
    }

    /// Asks once for a place, with the reach of an earlier request.
    pub fn ask(
        &mut self,
        intake: &mut Intake<'_>,
        place: Url,
        like: &Delivery,
        keeps_to_scope: bool,
    ) -> Result<Result<Option<&Impression>, Undelivered>> {
        if self.0.len() >= MAX_PROBES {
            self.0.clear();
        }
        if !self.0.contains_key(&place) {
            let mut parcel = Parcel::get(place.clone(), like.reach_asked, "text/html,*/*");
            parcel.keeps_to_scope = keeps_to_scope;
            parcel.shard = intake.shard();
            let found = match intake.fetch(parcel).and_then(Self::unless_failed) {
                Ok(Delivery { url, reply, .. }) => match reply.head.redirect(&url) {
                    // It leads out of the scope, so only its address is known.
                    Some(target) => target.ok().map(|url| Impression {
                        url,
                        words: Words::default(),
                        title: Vec::new(),
                    }),
                    None => Text::read(intake, &url, &reply.head, &reply.body)?
                        .map(|text| Impression::of(&url, &text)),
                },
                Err(Undelivered::Status(_) | Undelivered::Robots | Undelivered::RedirectLoop) => {
                    None
                }
                Err(Undelivered::Stopped) => return Err(Undelivered::Stopped.into()),
                Err(reason) => return Ok(Err(reason)),
            };
            self.0.insert(place.clone(), found);
        }
        Ok(Ok(self.0[&place].as_ref()))
    }

    fn unless_failed(delivery: Delivery) -> Result<Delivery, Undelivered> {
        match delivery.reply.head.redirect(&delivery.url) {
            Some(_) => Ok(delivery),
            None => delivery.success(),
        }
    }
}
