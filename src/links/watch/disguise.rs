//! Sees through answers that say 200 and are not the page: bot challenges, logins, error pages and
//! parked domains.
//!
//! The test for an error page is that of Bar-Yossef, Broder, Kumar and Tomkins (2004): ask the
//! same folder for a name that cannot exist, and compare.

use anyhow::Result;
use url::Url;

use super::content::Text;
use super::probes::{Impression, Probes};
use super::visit::Verdict;
use crate::crawl::{Delivery, Intake, looks_like_login, names_front_page};
use crate::pile::HostKey;

/// A page that keeps less than this share of its words may have been replaced by something else.
pub const REPLACED_BELOW: f32 = 0.5;
/// An interstitial has no more words, unless its title gives it away.
const INTERSTITIAL_WORDS: usize = 80;
/// Nor has an error page or a parked one.
const NOTICE_WORDS: usize = 250;
/// A page with more links has its site's menus, which a gate has not.
const BARE_LINKS: u32 = 5;
const DIVERTED: &str = "it is diverted to another site";
pub const AS_MADE_UP: &str = "it answers as a made-up address does";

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
const CLOSURES: [&str; 10] = [
    "down for maintenance",
    "under maintenance",
    "undergoing maintenance",
    "scheduled maintenance",
    "temporarily unavailable",
    "service unavailable",
    "wartungsarbeiten",
    "en maintenance",
    "系统维护",
    "网站维护",
];
/// These may stand beside an error's title, as in "Oops! Page not found".
const APOLOGIES: [&str; 5] = ["", "error", "fehler", "oops", "sorry"];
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

/// A page that is new to us, or has another title or little of the text that was there.
pub struct Stranger<'a> {
    pub asked: &'a Url,
    pub delivery: &'a Delivery,
    pub text: &'a Text,
    /// Whether something else was there before.
    pub has_past: bool,
    /// How alike its words and the earlier ones are, if those are at hand.
    pub kept: Option<f32>,
    pub has_same_title: bool,
    /// Whether it was missing, moved or removed until now.
    pub was_gone: bool,
    /// Whether another site has served it before, as one does for a DOI or a PURL.
    pub is_resolved: bool,
    pub keeps_to_scope: bool,
}

impl Stranger<'_> {
    /// What it stands for, if it is not the page that was asked for.
    pub fn unmask(&self, intake: &mut Intake<'_>, probes: &mut Probes) -> Result<Option<Verdict>> {
        let (asked, landed) = (self.asked, &self.delivery.url);
        let own = Impression::of(landed, self.text);
        if let Some(verdict) = self.by_its_looks(own.words.count) {
            return Ok(Some(verdict));
        }
        let is_elsewhere = HostKey::of(asked.as_str()) != HostKey::of(landed.as_str());
        let is_for_now = matches!(self.delivery.redirects.first(), Some((_, 302 | 307)));
        // A captive portal, or a site's own gate, sends every request to one place too.
        let is_diverted = is_elsewhere && is_for_now;
        let is_short = own.words.count <= NOTICE_WORDS;
        let is_parked = is_short && self.says(&PARKING);
        let is_notice = is_short && self.text.link_count <= BARE_LINKS;
        let is_front = names_front_page(asked);
        if is_parked && names_front_page(landed) {
            return Ok(Some(Verdict::missing("the domain is parked")));
        }
        if !is_parked {
            if is_diverted && self.is_replaced() && !self.is_resolved {
                return Ok(Some(Verdict::unknown(DIVERTED)));
            }
            if !is_front && names_front_page(landed) && !is_elsewhere {
                return Ok(Some(Verdict::missing("it redirects to the home page")));
            }
            let is_trusted = match is_front {
                true => !(is_notice && self.is_replaced()),
                false => asked == landed && !self.has_past && !self.was_gone,
            };
            if is_trusted {
                return Ok(None);
            }
        }
        let mut is_like_that_at = |place: Url| {
            let found = probes.ask(intake, place, self.delivery, self.keeps_to_scope)?;
            let is_same = |it: &Impression| {
                it.url == *landed && landed != asked || it.is_like(&own, self.kept)
            };
            anyhow::Ok(found.map(|found| found.is_some_and(is_same)))
        };
        match is_like_that_at(Probes::made_up(asked, landed)?)? {
            Err(reason) => return Ok(Some(Verdict::Unknown(reason.to_string()))),
            Ok(false) => return Ok(None),
            Ok(true) => {}
        }
        Ok(Some(if is_parked {
            Verdict::missing("the domain is parked")
        } else if is_diverted {
            Verdict::unknown(DIVERTED)
        } else if is_notice && (is_front || is_like_that_at(asked.join("/")?)?.unwrap_or(true)) {
            Verdict::unknown("the whole site shows one notice")
        } else {
            Verdict::missing(AS_MADE_UP)
        }))
    }

    /// Whether another text has taken the place of the old one. Without that, the title must tell.
    fn is_replaced(&self) -> bool {
        let is_other = |kept: f32| kept < REPLACED_BELOW;
        self.has_past && self.kept.map_or(!self.has_same_title, is_other)
    }

    fn says(&self, phrases: &[&str]) -> bool {
        let opening = self.text.opening().to_lowercase();
        phrases.iter().any(|phrase| opening.contains(phrase))
    }

    fn by_its_looks(&self, words: usize) -> Option<Verdict> {
        let (text, delivery) = (self.text, self.delivery);
        let (title, is_replaced) = (text.facts.title.to_lowercase(), self.is_replaced());
        if words <= NOTICE_WORDS && is_error_title(&title) {
            return Some(Verdict::missing("its title says that it is not found"));
        }
        let is_blank = text.passages.is_empty();
        let is_hidden = text.facts.directives.noindex && (is_replaced || is_blank);
        let is_suspect = is_replaced || text.link_count <= BARE_LINKS && !self.has_same_title;
        let is_gate = |phrases: &[&str]| {
            words <= INTERSTITIAL_WORDS && is_suspect && self.says(phrases)
                || words <= NOTICE_WORDS
                    && is_replaced
                    && phrases.iter().any(|phrase| title.contains(phrase))
        };
        if is_replaced && is_gate(&CLOSURES) {
            return Some(Verdict::unknown("the site is closed for now"));
        }
        if words <= INTERSTITIAL_WORDS && is_hidden || is_gate(&CHALLENGES) {
            return Some(Verdict::unknown("blocked by a check for robots"));
        }
        let (count, links) = (words as u32, text.link_count);
        if looks_like_login(&delivery.url, &delivery.reply, &text.facts, count, links) {
            return Some(Verdict::unknown("blocked by a login"));
        }
        (is_blank && self.has_past).then(|| Verdict::unknown("the page has no text now"))
    }
}

/// Whether a part of a title in lower case says "not found", and nothing else.
fn is_error_title(title: &str) -> bool {
    let title = title.replace(" - ", "|").replace(" :: ", "|");
    title.split(['|', '–', '—', '·', '_']).any(|part| {
        let pieces = || part.split(['-', ':', '!', '.', ',']).map(str::trim);
        let is_error = |piece: &str| ERROR_TITLES.contains(&piece);
        // Chinese titles put no spaces around the hyphen before the site's name.
        let is_alone = pieces().all(|piece| is_error(piece) || APOLOGIES.contains(&piece));
        pieces().any(|piece| is_error(piece) && (is_alone || !piece.is_ascii()))
    })
}

#[cfg(test)]
mod tests {
    use super::is_error_title;

    #[test]
    fn a_shelf_mark_or_a_books_title_is_no_error() {
        for title in [
            "library - 404",
            "error 404: page not found",
            "oops! page not found. | library",
            "页面不存在-图书馆",
        ] {
            assert!(is_error_title(title), "{title}");
        }
        for title in ["ms-404 | catalogue", "qa76.404", "not found: a novel", ""] {
            assert!(!is_error_title(title), "{title}");
        }
    }
}
