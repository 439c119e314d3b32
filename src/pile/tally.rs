//! The running totals of a harvest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::row::{Outcome, Row};

/// Why a URL has no page in the pile. Part of the catalog's format: add at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Skip {
    /// robots.txt forbids it.
    Robots,
    /// The page asks not to be indexed or archived.
    NoIndex,
    /// The link is marked `nofollow`.
    NoFollow,
    /// The scope settings leave it out.
    Scope,
    /// It is past the depth limit.
    Depth,
    /// The path to it stayed off topic.
    OffTopicPath,
    /// The path to it kept repeating itself.
    Trap,
    /// A public page pointed to a private address.
    PrivateAddress,
    /// It is not a kind of file that is read.
    FileType,
    /// The URL is too long.
    LongUrl,
    /// Its redirects never end.
    RedirectLoop,
    /// The server says that there is no such page.
    NotFound,
    /// The server answered with another error.
    HttpError,
    /// No answer came.
    Unreachable,
    /// The answer could not be read.
    Unreadable,
    /// The backlog was full, and this was among its least promising links.
    BacklogFull,
    /// Its page had too many links.
    LinkLimit,
    /// Too many sources are already visited again.
    WatchLimit,
    /// The outbox was full, and this was among its least promising links.
    OutboxFull,
}

impl Skip {
    /// A key for programs, and a phrase for people.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Robots => ("robots", "forbidden by robots.txt"),
            Self::NoIndex => ("noindex", "the page asks not to be indexed or archived"),
            Self::NoFollow => ("nofollow", "marked nofollow"),
            Self::Scope => ("scope", "out of scope"),
            Self::Depth => ("depth", "deeper than --max-depth"),
            Self::OffTopicPath => ("off_topic_path", "on a path that stayed off topic"),
            Self::Trap => ("trap", "in a trap that repeats its content"),
            Self::PrivateAddress => ("private_address", "a private address, from a public page"),
            Self::FileType => ("file_type", "not a page or a paper"),
            Self::LongUrl => ("long_url", "the URL is too long"),
            Self::RedirectLoop => ("redirect_loop", "a redirect loop"),
            Self::NotFound => ("not_found", "not found"),
            Self::HttpError => ("http_error", "the server answered with an error"),
            Self::Unreachable => ("unreachable", "no answer"),
            Self::Unreadable => ("unreadable", "the answer could not be read"),
            Self::BacklogFull => ("backlog_full", "dropped because the backlog was full"),
            Self::OutboxFull => (
                "outbox_full",
                "for another board; dropped because the outbox was full",
            ),
            Self::LinkLimit => ("link_limit", "dropped at the limit on one page's links"),
            Self::WatchLimit => ("watch_limit", "not revisited: too many sources"),
        }
    }
}

/// Counts of URLs by their latest row, and of links that were passed over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Pages that were read.
    pub pages: u64,
    /// Pages on topic, leaving out duplicates.
    pub relevant: u64,
    /// Pages in the archives, duplicates included.
    pub stored: u64,
    /// Pages that repeat another.
    pub duplicates: u64,
    /// URLs that lead to another.
    pub redirects: u64,
    /// Hosts with a stored page.
    pub sites: u64,
    /// Page requests, retries and redirects included.
    pub requests: u64,
    /// Bytes sent and received.
    pub traffic_bytes: u64,
    /// Bytes written to the archives.
    pub archived_bytes: u64,
    /// URLs and links without a page, by reason.
    pub skips: BTreeMap<Skip, u64>,
    /// A URL in each of the latest traps.
    pub traps: heapless::Deque<heapless::String<120>, 5>,
}

impl Tally {
    /// The share of the pages read that are on topic.
    pub fn harvest_rate(&self) -> f64 {
        self.relevant as f64 / self.pages.max(1) as f64
    }

    /// The reasons for which anything was skipped, the commonest first.
    pub fn commonest_skips(&self) -> Vec<(Skip, u64)> {
        let all = self.skips.iter().map(|(&reason, &number)| (reason, number));
        let mut skips: Vec<_> = all.filter(|&(_, number)| number > 0).collect();
        skips.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
        skips
    }

    /// Counts links that were passed over.
    pub fn skip(&mut self, reason: Skip, count: u64) {
        if count > 0 {
            *self.skips.entry(reason).or_default() += count;
        }
    }

    /// Counts a row in (`1`), or out (`-1`) when another replaces it.
    pub fn count(&mut self, row: &Row, step: i64) {
        let add = |total: &mut u64, applies: bool| {
            *total = total.saturating_add_signed(if applies { step } else { 0 });
        };
        match &row.outcome {
            Outcome::Page(page) => {
                let is_duplicate = page.duplicate_of.is_some();
                add(&mut self.pages, true);
                add(&mut self.relevant, page.relevant && !is_duplicate);
                add(&mut self.stored, page.copy.is_some());
                add(&mut self.duplicates, is_duplicate);
            }
            Outcome::Redirect(_) => add(&mut self.redirects, true),
            Outcome::Skipped(reason, _) => {
                add(self.skips.entry(*reason).or_default(), true);
                if *reason == Skip::Trap && step > 0 {
                    self.name_trap(&row.url);
                }
            }
            Outcome::Listing(_) | Outcome::Waiting => {}
        }
    }

    fn name_trap(&mut self, url: &str) {
        // Up to the first folder or the query, so that one trap is named once.
        let ends = url.match_indices(['/', '?']).map(|(at, _)| at + 1).nth(3);
        let name = &url[..url.floor_char_boundary(ends.unwrap_or(url.len()).min(120))];
        if let Ok(name) = heapless::String::try_from(name)
            && !self.traps.iter().any(|known| *known == name)
        {
            if self.traps.is_full() {
                self.traps.pop_front();
            }
            self.traps.push_back(name).ok();
        }
    }
}
