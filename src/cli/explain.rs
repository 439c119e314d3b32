//! `haypile explain`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::json;
use url::Url;

use super::output::{Format, Listing, printable, stdout};
use super::phrases::{self, count};
use super::{list, piles};
use crate::crawl::{Memories, Scope, refusal, tidy};
use crate::frontier::{Backlog, Logged};
use crate::net::Reach;
use crate::pile::{
    Cut, Edge, HostKey, Likeness, MAX_REDIRECTS, Outcome, Page, Phase, Role, Row, Skip, Steering,
    Trail, UrlKey, View,
};
use crate::settings::{Settings, parse_address};

/// Show why a page scored as it did, or why a URL was not fetched.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "explain")]
pub struct Explain {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// any URL
    #[argh(positional)]
    url: String,
    /// the form of the output (table)
    #[argh(option, default = "Format::Table", arg_name = "table|jsonl|csv")]
    format: Format,
}

/// What the catalog says about one URL.
struct Findings {
    row: Option<Row>,
    /// A page that links or redirects to it, and the link.
    referrer: Option<(Row, Option<Edge>)>,
    scope: Scope,
}

struct Inquiry {
    view: View,
    settings: Settings,
    steering: Steering,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let view = piles::view(&self.pile)?;
        let inquiry = Inquiry {
            settings: Settings::load(&view.folder)?.unwrap_or_default(),
            steering: Steering::read(&view.folder)?,
            view,
        };
        let given = parse_address(&self.url)?;
        // A link loses its tracking parameters, though an address that the user gave keeps them.
        let is_known = |url: &Url| {
            inquiry
                .url_of(UrlKey::of(url.as_str()))
                .is_ok_and(|found| found.is_some())
        };
        let mut next = tidy(given.clone())
            .filter(|tidied| *tidied == given || !is_known(&given))
            .or(Some(given));
        let columns = &["url", "outcome", "score", "explanation"];
        let mut listing = Listing::new(self.format, columns, columns)?;
        let mut text = Vec::new();
        for _ in 0..=MAX_REDIRECTS {
            let Some(url) = next.take() else { break };
            let found = inquiry.find(&url)?;
            let mark = inquiry.steering.marks.get(url.as_str()).copied().flatten();
            let (lines, mut record) = match &found.row {
                Some(row) if row.outcome != Outcome::Waiting => {
                    let note = list::note(&inquiry.steering, row);
                    (
                        inquiry.describe(row, mark, note)?,
                        list::record(row, mark, note),
                    )
                }
                _ => (
                    inquiry.why_not(&url, &found, mark)?,
                    json!({"url": url.as_str(), "outcome": "not_fetched"}),
                ),
            };
            text.push(url.to_string());
            text.extend(lines.iter().map(|line| format!("  {}", printable(line))));
            record["explanation"] = lines.into();
            if self.format != Format::Table {
                listing.row(&record)?;
            }
            if let Some(Outcome::Redirect(target)) = found.row.map(|row| row.outcome) {
                next = Url::parse(&target)
                    .ok()
                    .filter(|target| !text.contains(&target.to_string()));
            }
        }
        listing.finish()?;
        if self.format == Format::Table {
            let mut out = stdout();
            writeln!(out, "{}", text.join("\n"))?;
            out.flush()?;
        }
        Ok(())
    }
}

impl Inquiry {
    fn find(&self, url: &Url) -> io::Result<Findings> {
        let key = UrlKey::of(url.as_str());
        let scope = Scope::new(&self.view.folder, &self.settings, &self.steering)?;
        let mut found = Findings {
            row: None,
            referrer: None,
            scope,
        };
        let mut rows = self.view.rows(0);
        while let Some((_, row)) = rows.read()? {
            found.scope.note(&row);
            let mut edges = row.page().into_iter().flat_map(|page| &page.links);
            let edge = edges
                .find(|edge| edge.target() == Edge::target_of(key))
                .copied();
            let redirects =
                matches!(&row.outcome, Outcome::Redirect(target) if UrlKey::of(target) == key);
            if row.key() == key {
                found.row = Some(row);
            } else if edge.is_some() || redirects {
                found.referrer = Some((row, edge));
            }
        }
        Ok(found)
    }

    fn url_of(&self, key: UrlKey) -> io::Result<Option<String>> {
        let mut rows = self.view.rows(0);
        while let Some((_, row)) = rows.read()? {
            if row.key() == key {
                return Ok(Some(row.url));
            }
        }
        Ok(None)
    }

    fn origin(&self, trail: &Trail) -> io::Result<String> {
        let parent = trail
            .parent
            .map(|parent| self.url_of(parent))
            .transpose()?
            .flatten();
        Ok(match (parent, trail.role) {
            (Some(parent), _) => format!("Found through {parent}, at depth {}.", trail.depth),
            (None, Role::Example) => "It is an example.".to_owned(),
            (None, Role::Seed) => "It is a seed.".to_owned(),
            (None, Role::Listing) => "It is named in robots.txt.".to_owned(),
            (None, Role::Link) if trail.depth == 0 => {
                "A search engine or a paper's references led to it.".to_owned()
            }
            (None, Role::Link) => format!("Found at depth {}.", trail.depth),
        })
    }

    fn describe(&self, row: &Row, mark: Option<bool>, note: &str) -> io::Result<Vec<String>> {
        let mut lines = match &row.outcome {
            Outcome::Page(page) => self.describe_page(page),
            Outcome::Redirect(target) => vec![format!("It redirects to {target}.")],
            Outcome::Listing(entries) => vec![format!(
                "A sitemap or feed with {}.",
                count((*entries).into(), "link")
            )],
            Outcome::Skipped(reason, detail) if detail.is_empty() => {
                vec![format!("Skipped: {}.", reason.names().1)]
            }
            Outcome::Skipped(reason, detail) => {
                vec![format!("Skipped: {} ({detail}).", reason.names().1)]
            }
            Outcome::Waiting => Vec::new(),
        };
        lines.extend(mark.map(|mark| {
            format!(
                "You marked it {}.",
                if mark { "relevant" } else { "irrelevant" }
            )
        }));
        lines.extend((!note.is_empty()).then(|| format!("Your note: {note}")));
        lines.push(self.origin(&row.trail)?);
        let stored = row.page().and_then(|page| page.copy);
        let place =
            stored.map(|copy| format!(", in {} at byte {}", copy.segment.path(), copy.offset));
        lines.push(format!(
            "Recorded {}{}.",
            phrases::date(row.time),
            place.unwrap_or_default()
        ));
        Ok(lines)
    }

    fn describe_page(&self, page: &Page) -> Vec<String> {
        let mut lines = Vec::from_iter((!page.title.is_empty()).then(|| page.title.clone()));
        let stored = if page.copy.is_some() {
            "Stored"
        } else {
            "Not stored"
        };
        let verdict = if page.relevant {
            "on topic"
        } else {
            "off topic"
        };
        lines.push(match self.view.commit.threshold {
            Some(threshold) => format!(
                "{stored}: {verdict}, with a score of {:.3}; the threshold is {threshold:.3}.",
                phrases::rounded(page.score)
            ),
            None => format!("{stored}; there is no topic to score it by."),
        });
        if !page.concepts.is_empty() {
            let shares: Vec<_> = page
                .concepts
                .iter()
                .map(|(name, share)| format!("{name} {share}%"))
                .collect();
            lines.push(format!("Matching concepts: {}.", shares.join(", ")));
        }
        lines.extend(
            page.duplicate_of
                .as_ref()
                .map(|(url, likeness)| match likeness {
                    Likeness::Canonical => format!("A duplicate of {url}, by its canonical URL."),
                    Likeness::Identical => format!("A duplicate of {url}, byte for byte."),
                    Likeness::Near => format!("A duplicate of {url}: the text is nearly the same."),
                }),
        );
        lines.extend(page.cut.map(|cut| match cut {
            Cut::Length => "It was cut off at the size limit.".to_owned(),
            Cut::Time => "It was cut off at the deadline.".to_owned(),
            Cut::Disconnect => "The server hung up before its end.".to_owned(),
            Cut::OffTopic => {
                "It was not read to its end, since its opening was clearly off topic.".to_owned()
            }
        }));
        lines
    }

    fn waiting_trail(&self, key: UrlKey) -> io::Result<Option<Trail>> {
        let Some(mut backlog) = Backlog::read(&self.view.folder)? else {
            return Ok(None);
        };
        let (mut links, mut best) = (backlog.links()?, None::<Trail>);
        while let Some((_, link)) = links.read::<Logged<'_>>()? {
            if UrlKey::of(link.url) == key {
                best.get_or_insert(link.lead.trail)
                    .shorten(&link.lead.trail);
            }
        }
        Ok(best)
    }

    fn why_not(&self, url: &Url, found: &Findings, mark: Option<bool>) -> io::Result<Vec<String>> {
        let waiting = self.waiting_trail(UrlKey::of(url.as_str()))?;
        let linked = found.referrer.as_ref().map(|(row, edge)| Trail {
            role: if edge.is_some() {
                Role::Link
            } else {
                row.trail.role
            },
            parent: Some(row.key()),
            depth: row.trail.depth.saturating_add(edge.is_some().into()),
            ..row.trail
        });
        let trail = waiting.or(linked);
        let as_link = trail.unwrap_or(Trail::start(Role::Link));
        let is_named = as_link.role.is_start() && as_link.parent.is_none();
        let refused = refusal(url, &as_link, &self.settings, &found.scope).filter(|_| !is_named);
        let is_nofollow = found
            .referrer
            .as_ref()
            .is_some_and(|(_, edge)| edge.is_some_and(Edge::nofollow));
        let from_public = Trail {
            reach: Reach::Public,
            ..as_link
        };
        let reason = match refused {
            _ if found.scope.excludes_host(url.as_str()) => {
                "its site is blocked or excluded".to_owned()
            }
            _ if mark == Some(false) => "you marked it irrelevant".to_owned(),
            Some(reason) => reason.names().1.to_owned(),
            None if let Some(shard) = self.settings.shard.filter(|it| !it.owns(url.as_str())) => {
                format!(
                    "its site belongs to shard {}/{}",
                    shard.owner(url.as_str()),
                    shard.count()
                )
            }
            None if waiting.is_some() => self.why_waiting(url)?,
            None if is_nofollow => Skip::NoFollow.names().1.to_owned(),
            None if found
                .referrer
                .as_ref()
                .is_some_and(|(row, _)| row.page().is_some_and(|page| !page.relevant)) =>
            {
                Skip::OffTopicPath.names().1.to_owned()
            }
            None if trail.is_none() => "no link to it is known".to_owned(),
            None => refusal(url, &from_public, &self.settings, &found.scope)
                .unwrap_or(Skip::BacklogFull)
                .names()
                .1
                .to_owned(),
        };
        let origin = trail.map(|trail| self.origin(&trail)).transpose()?;
        Ok([format!("Not fetched: {reason}.")]
            .into_iter()
            .chain(origin)
            .collect())
    }

    fn why_waiting(&self, url: &Url) -> io::Result<String> {
        let host =
            Memories::of_host(&self.view.folder, HostKey::of(url.as_str()))?.unwrap_or_default();
        Ok(match host.setback {
            Some((setback, _)) => format!("it is waiting, since the site {}", setback.phrase()),
            None if host.requests_on(self.view.commit.time) >= self.settings.daily_cap.into() => {
                "it is waiting, since the site has had its daily cap of requests".to_owned()
            }
            None if matches!(self.view.commit.phase, Phase::Trouble(_)) => {
                let (_, trouble) = crate::pile::phrases::phase(self.view.commit.phase, false);
                format!("it is waiting. {}", trouble.trim_end_matches('.'))
            }
            None => "it is waiting for its turn".to_owned(),
        })
    }
}
