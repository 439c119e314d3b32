//! Sees through answers that say 200 and are not the page: bot challenges, logins, error pages and
//! parked domains.
//!
//! The test for an error page is that of Bar-Yossef, Broder, Kumar and Tomkins (2004): ask the
//! same folder for a name that cannot exist, and compare.

use anyhow::Result;
use foldhash::HashMap;
use url::Url;

use super::content::{Text, Words};
use super::visit::Verdict;
use crate::crawl::{Delivery, Intake, Parcel, Undelivered, looks_like_login, names_front_page};
use crate::pile::HostKey;

/// A page that keeps less than this share of its words may have been replaced by something else.
pub const REPLACED_BELOW: f32 = 0.5;
/// Error pages often repeat the address that was asked for, and so differ a little.
const SAME_FROM: f32 = 0.7;
/// An interstitial has no more words.
const INTERSTITIAL_WORDS: usize = 80;
/// Nor has an error page or a parked one.
const NOTICE_WORDS: usize = 250;
const MAX_PROBES: usize = 256;

const CHALLENGES: [&str; 14] = [
    "checking your browser",
    "just a moment",
    "attention required",
    "access denied",
    "are you a robot",
    "not a robot",
    "not a bot",
    "you are human",
    "captcha",
    "security check",
    "unusual traffic",
    "too many requests",
    "安全验证",
    "人机验证",
];
/// Each must be a whole part of a title, such as "Page not found | Library".
const ERROR_TITLES: [&str; 12] = [
    "404",
    "not found",
    "404 not found",
    "error 404",
    "404 error",
    "page not found",
    "404 page not found",
    "file not found",
    "seite nicht gefunden",
    "page introuvable",
    "页面不存在",
    "页面未找到",
];
const PARKING: [&str; 8] = [
    "domain is for sale",
    "domain may be for sale",
    "buy this domain",
    "domain is parked",
    "domain has expired",
    "domain steht zum verkauf",
    "域名出售",
    "域名已过期",
];

/// What each folder answers for a name that cannot exist; `None` if that is no page.
#[derive(Default)]
pub struct Probes(HashMap<Url, Option<(Url, Words)>>);

/// A page that is new to us, or little like what was there.
pub struct Stranger<'a> {
    pub asked: &'a Url,
    pub delivery: &'a Delivery,
    pub text: &'a Text,
    /// Whether something else was there before.
    pub has_past: bool,
}

impl Stranger<'_> {
    /// What it stands for, if it is not the page that was asked for.
    pub fn unmask(&self, intake: &mut Intake<'_>, probes: &mut Probes) -> Result<Option<Verdict>> {
        let words = self.text.words();
        if let Some(verdict) = self.by_its_looks(&words) {
            return Ok(Some(verdict));
        }
        let (asked, landed) = (self.asked, &self.delivery.url);
        let is_elsewhere = HostKey::of(asked.as_str()) != HostKey::of(landed.as_str());
        let is_for_now = matches!(self.delivery.redirects.first(), Some((_, 302 | 307)));
        // A captive portal, or a site's own gate, sends every request to one place too.
        let is_diverted = is_elsewhere && is_for_now;
        if is_diverted && self.has_past {
            return Ok(Some(Verdict::unknown("it is diverted to another site")));
        }
        if names_front_page(asked) || asked == landed && !self.has_past {
            return Ok(None);
        }
        if names_front_page(landed) && !is_elsewhere {
            return Ok(Some(Verdict::missing("it redirects to the home page")));
        }
        let is_same = |(url, theirs): &(Url, Words)| {
            url == landed && url != asked || words.likeness(theirs) >= SAME_FROM
        };
        Ok(match probes.ask(intake, asked, self.delivery)? {
            Err(reason) => Some(Verdict::Unknown(reason.to_string())),
            Ok(found) if !found.as_ref().is_some_and(is_same) => None,
            Ok(_) if is_diverted => Some(Verdict::unknown("it is diverted to another site")),
            Ok(_) => Some(Verdict::missing("it answers as a made-up address does")),
        })
    }

    fn by_its_looks(&self, words: &Words) -> Option<Verdict> {
        let (text, delivery) = (self.text, self.delivery);
        let (opening, title) = (
            text.opening().to_lowercase(),
            text.facts.title.to_lowercase(),
        );
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| opening.contains(phrase));
        let mut parts = title.split(['|', '-', '–', '—', ':', '·', '_', '!', '.']);
        if words.count <= NOTICE_WORDS && says(&PARKING) {
            return Some(Verdict::missing("the domain is parked"));
        }
        if words.count <= NOTICE_WORDS && parts.any(|part| ERROR_TITLES.contains(&part.trim())) {
            return Some(Verdict::missing("its title says that it is not found"));
        }
        let is_blank = text.passages.is_empty();
        let is_hidden = text.facts.directives.noindex && (self.has_past || is_blank);
        if words.count <= INTERSTITIAL_WORDS && (is_hidden || says(&CHALLENGES)) {
            return Some(Verdict::unknown("blocked by a check for robots"));
        }
        let (count, links) = (words.count as u32, text.link_count);
        if looks_like_login(&delivery.url, &delivery.reply, &text.facts, count, links) {
            return Some(Verdict::unknown("blocked by a login"));
        }
        (is_blank && self.has_past).then(|| Verdict::unknown("the page has no text now"))
    }
}

impl Probes {
    fn ask(
        &mut self,
        intake: &mut Intake<'_>,
        beside: &Url,
        like: &Delivery,
    ) -> Result<Result<&Option<(Url, Words)>, Undelivered>> {
        let parent = if beside.path().ends_with('/') {
            ".."
        } else {
            "."
        };
        let folder = beside.join(parent)?;
        if self.0.len() >= MAX_PROBES {
            self.0.clear();
        }
        if !self.0.contains_key(&folder) {
            let name = format!("{:016x}", fastrand::u64(..));
            let mut parcel = Parcel::get(folder.join(&name)?, like.reach_asked, "text/html,*/*");
            parcel.keeps_to_scope = like.url.origin() == beside.origin();
            parcel.shard = intake.shard();
            let found = match intake.fetch(parcel).and_then(Delivery::success) {
                Ok(Delivery { url, reply, .. }) => {
                    let text = Text::read(intake, &url, &reply.head, &reply.body)?;
                    text.map(|text| (url, text.words()))
                }
                Err(Undelivered::Status(_) | Undelivered::Robots | Undelivered::RedirectLoop) => {
                    None
                }
                Err(Undelivered::Stopped) => return Err(Undelivered::Stopped.into()),
                Err(reason) => return Ok(Err(reason)),
            };
            self.0.insert(folder.clone(), found);
        }
        Ok(Ok(&self.0[&folder]))
    }
}
