//! Asks for one document, and decides what its answer means for each address in it.

use std::io;

use anyhow::{Result, bail};
use foldhash::HashSet;
use url::Url;

use super::Check;
use super::content::{Text, fingerprint_of_body, fingerprint_of_head};
use super::description::{Graph, is_rdf, may_be_rdf};
use super::disguise::{AS_MADE_UP, REPLACED_BELOW, Stranger};
use super::link::{Link, Purpose, Shelf, Snapshot};
use super::probes::Probes;
use crate::crawl::{
    Delivery, Parcel, Setback, Undelivered, is_page_or_listing, names_front_page, names_pdf, tidy,
};
use crate::links::triples;
use crate::net::{Ending, Failure, Head, Reach, Validators, looks_private};
use crate::pile::warc::payload_digest;
use crate::pile::{HostKey, MAX_REDIRECTS, Row, UrlKey};

const PAGES_FIRST: &str = "text/html,application/xhtml+xml,*/*;q=0.8";
/// The doubt about a link whose host has no address. It is missing if other hosts answer.
pub const NO_SUCH_HOST: &str = "there is no host of this name";

/// What an answer means for one address.
#[derive(Clone)]
pub enum Verdict {
    /// The server, or the text itself, says that nothing has changed.
    Unchanged,
    /// It is there, and says this.
    There(Box<Snapshot>),
    /// It is now at this address for good.
    Moved(Url),
    Missing(String),
    /// Blocked, throttled or out of reach: no evidence either way.
    Unknown(String),
}

impl Verdict {
    pub fn missing(reason: &str) -> Self {
        Self::Missing(reason.to_owned())
    }

    pub fn unknown(reason: &str) -> Self {
        Self::Unknown(reason.to_owned())
    }
}

/// The body of a successful answer.
pub enum Body {
    Page(Box<Text>),
    Graph(Graph),
    /// Neither, with a fingerprint.
    File(u64),
}

/// A successful answer, read.
pub struct Visit {
    pub asked: Url,
    pub delivery: Delivery,
    pub body: Body,
}

impl Visit {
    /// Where the permanent redirects at the start of its way lead, if it has any.
    fn moved_to(&self) -> Option<Url> {
        moved_to(&self.asked, &self.delivery.redirects, &self.delivery.url)
    }
}

fn moved_to(asked: &Url, redirects: &[(Url, u16)], end: &Url) -> Option<Url> {
    let passing = redirects
        .iter()
        .find(|(_, status)| !matches!(status, 301 | 308));
    // A session's number or a tracker does not make another address.
    let is_other = |url: &Url| url != asked && tidy(url.clone()).as_ref() != Some(asked);
    Some(passing.map_or(end, |(url, _)| url).clone()).filter(is_other)
}

fn is_read(head: &Head) -> bool {
    is_page_or_listing(head) || is_rdf(head)
}

/// Whether a reply is of a type in which gateways and rate limiters say no.
fn is_message(head: &Head) -> bool {
    (head.media_type()).is_none_or(|name| name == "text/plain" || name.ends_with("json"))
}

impl Check<'_> {
    /// The request for a document, on behalf of all the links that are due in it.
    pub(super) fn parcel(&self, url: Url, links: &[Link]) -> Parcel {
        let first = &links[0];
        let reach = links.iter().map(|link| link.trail.reach).max();
        let mut parcel = Parcel::get(url, reach.unwrap_or(first.trail.reach), PAGES_FIRST);
        if links.iter().any(|link| link.is_linked_data) {
            parcel = parcel.header(
                "Accept",
                format!("{}, text/html;q=0.3, */*;q=0.1", triples::ACCEPT),
            );
        }
        let request = &mut parcel.request;
        request.body_limit_bytes = u64::from(self.settings.max_page_mb) << 20;
        let is_listing = matches!(first.purpose, Purpose::Listing | Purpose::Scout);
        if !is_listing && !first.is_linked_data && !names_pdf(&request.url) {
            request.wants_body = is_read;
        }
        let is_settled =
            |link: &Link| link.shelf == Shelf::Current && link.validators == first.validators;
        if links.iter().all(is_settled) {
            request.validators = first.validators.clone();
        }
        parcel.keeps_to_scope = first.purpose != Purpose::Named;
        parcel.shard = self.intake.shard();
        parcel
    }

    /// Leaves a document to the board that owns it. What the user has named stays, as unknown.
    pub(super) fn leave_to(&mut self, board: u16, url: &Url, links: Vec<Link>) -> Result<()> {
        let verdict = Verdict::Unknown(Undelivered::OtherBoard(board).to_string());
        for mut link in links {
            if link.root.is_some() || link.is_archived() {
                link.due = None;
                self.apply(link, verdict.clone(), None)?;
                continue;
            }
            if !matches!(link.purpose, Purpose::Scout | Purpose::Suspect) {
                self.intake.refer(url, link.trail)?;
            }
            self.store.remove(&link.url)?;
        }
        Ok(())
    }

    /// Tells another board of a page that has moved to its host, with the reach of the redirect.
    fn refer_move(&mut self, links: &[Link], to: &Url, reach: Reach) -> io::Result<()> {
        let page = links.iter().find(|link| link.purpose == Purpose::Harvested);
        let Some(page) = page.filter(|_| self.intake.other_owner(to.as_str()).is_some()) else {
            return Ok(());
        };
        let mut trail = page.trail;
        (trail.parent, trail.reach) = (Some(UrlKey::of(&page.url)), reach);
        self.intake.refer(to, trail)
    }

    /// Acts on the answer for a document.
    pub(super) fn take_answer(
        &mut self,
        asked: Url,
        mut links: Vec<Link>,
        answer: Result<Delivery, Undelivered>,
    ) -> Result<()> {
        links.iter_mut().for_each(|link| link.due = None);
        if answer.is_ok() {
            let date = self.intake.date();
            links.iter_mut().for_each(|link| link.note_answer(date));
        }
        self.store.round.answers += u64::from(answer.is_ok());
        let is_by_name = |it: &Delivery| it.url.domain().is_some() && !looks_private(&it.url);
        self.store.round.has_name_service |= answer.as_ref().is_ok_and(is_by_name);
        let verdict = match answer {
            Ok(delivery) if self.is_stored(&links, &delivery)? => {
                let validators = delivery.reply.head.validators();
                links
                    .iter_mut()
                    .for_each(|link| link.validators = validators.clone());
                Verdict::Unchanged
            }
            Ok(delivery) if matches!(delivery.status(), 200 | 203) => {
                match self.read(asked, &links, delivery)? {
                    Ok(visit) => return self.take_visit(visit, links),
                    Err(verdict) => verdict,
                }
            }
            Ok(delivery)
                if delivery.status() == 304 && links[0].validators != Validators::default() =>
            {
                self.note_revisit(&links[0], delivery)?;
                Verdict::Unchanged
            }
            Ok(delivery) => {
                let mut verdict = verdict_of_status(&asked, &delivery);
                if let Verdict::Moved(to) = verdict {
                    verdict = self.verdict_of_leaving(&asked, to, &delivery)?;
                }
                if let Verdict::Moved(to) = &verdict {
                    self.refer_move(&links, to, delivery.reply.reach)?;
                }
                verdict
            }
            Err(reason) => self.verdict_of_failure(reason)?,
        };
        (links.into_iter()).try_for_each(|link| self.apply(link, verdict.clone(), None))
    }

    /// Whether a reply is, byte for byte, the copy that every link last saw. It is then not read.
    fn is_stored(&mut self, links: &[Link], delivery: &Delivery) -> io::Result<bool> {
        let is_plain = delivery.status() == 200 && delivery.redirects.is_empty();
        let row = self
            .intake
            .catalog()
            .find(UrlKey::of(delivery.url.as_str()))?;
        let Some(page) = row.as_ref().and_then(Row::stored_page).filter(|_| is_plain) else {
            return Ok(false);
        };
        let has_seen = |link: &Link| {
            link.shelf == Shelf::Current && link.snapshot.is_some() && link.copy == page.copy
        };
        Ok(links.iter().all(has_seen)
            && payload_digest(&delivery.reply.body)?.starts_with(&page.digest))
    }

    fn verdict_of_failure(&mut self, reason: Undelivered) -> Result<Verdict> {
        use Undelivered::{Device, Failed, Resting, Stopped};
        let is_silence = matches!(
            reason,
            Failed(_) | Resting(Setback::NoAnswer | Setback::NoSuchHost)
        );
        self.store.round.failures += u64::from(is_silence);
        Ok(match reason {
            Device(_) | Stopped => return Err(reason.into()),
            Failed(Failure::Spool(cause)) => bail!("cannot keep a long page on disk: {cause}"),
            Failed(Failure::NoSuchHost) | Resting(Setback::NoSuchHost) => {
                Verdict::unknown(NO_SUCH_HOST)
            }
            reason => Verdict::Unknown(reason.to_string()),
        })
    }

    /// A redirect out of the scope cannot be followed, and is no move if any address gets it.
    fn verdict_of_leaving(&mut self, asked: &Url, to: Url, delivery: &Delivery) -> Result<Verdict> {
        if names_front_page(&to) {
            return Ok(Verdict::Moved(to));
        }
        let place = Probes::made_up(asked, &to)?;
        Ok(
            match self.probes.ask(&mut self.intake, place, delivery, true)? {
                Err(reason) => Verdict::Unknown(reason.to_string()),
                Ok(Some(it)) if (it.url.host(), it.url.path()) == (to.host(), to.path()) => {
                    Verdict::missing(AS_MADE_UP)
                }
                Ok(_) => Verdict::Moved(to),
            },
        )
    }

    fn note_revisit(&mut self, link: &Link, delivery: Delivery) -> io::Result<()> {
        let key = UrlKey::of(delivery.url.as_str());
        let row = self.intake.catalog().find(key)?;
        // The validators may be those of a later reply, which was not stored as its text was the same.
        let page = (row.as_ref().and_then(|row| row.stored_page()))
            .filter(|page| page.validators == link.validators);
        match page.and_then(|page| page.copy) {
            Some(copy) => {
                (self.intake).store_revisit(&delivery.url, link.trail, delivery.reply, copy)
            }
            None => Ok(()),
        }
    }

    /// Reads a success, following a refresh as the redirect that it stands for.
    fn read(
        &mut self,
        asked: Url,
        links: &[Link],
        mut delivery: Delivery,
    ) -> Result<Result<Visit, Verdict>> {
        loop {
            if matches!(
                delivery.reply.ending,
                Ending::TimedOut | Ending::Disconnected
            ) {
                return Ok(Err(Verdict::Unknown(Undelivered::Cut.to_string())));
            }
            let body = match self.read_body(links, &mut delivery)? {
                Ok(body) => body,
                Err(reason) => return Ok(Err(Verdict::Unknown(reason))),
            };
            let Some((target, status)) = refresh_of(&body, &delivery) else {
                return Ok(Ok(Visit {
                    asked,
                    delivery,
                    body,
                }));
            };
            if let Some(board) = self.intake.other_owner(target.as_str()) {
                let reason = format!("it leads to a site of board {board}");
                return Ok(Err(Verdict::Unknown(reason)));
            }
            let mut parcel = self.parcel(target, links);
            if parcel.keeps_to_scope
                && !self
                    .intake
                    .admits(parcel.request.url.as_str(), &links[0].trail)
            {
                return Ok(Err(Verdict::unknown("it leads out of the scope")));
            }
            parcel.request.validators = Validators::default();
            parcel.request.reach = delivery.reply.reach;
            let mut next = match self.intake.fetch(parcel) {
                Ok(next) => next,
                Err(reason) => return Ok(Err(self.verdict_of_failure(reason)?)),
            };
            delivery.redirects.push((delivery.url, status));
            next.redirects.splice(..0, delivery.redirects);
            next.reach_asked = delivery.reach_asked;
            if next.redirects.len() > MAX_REDIRECTS.into() {
                return Ok(Err(self.verdict_of_failure(Undelivered::RedirectLoop)?));
            }
            if !matches!(next.status(), 200 | 203) {
                return Ok(Err(verdict_of_status(&asked, &next)));
            }
            delivery = next;
        }
    }

    /// The inner error says why the body cannot be trusted.
    fn read_body(
        &mut self,
        links: &[Link],
        delivery: &mut Delivery,
    ) -> Result<Result<Body, String>> {
        let head = &delivery.reply.head;
        let (is_declared, is_asked) = (is_rdf(head), links.iter().any(|link| link.is_linked_data));
        if delivery.reply.ending == Ending::Whole && (is_declared || is_asked && may_be_rdf(head)) {
            let watched: HashSet<_> = links.iter().map(|link| link.url.as_str()).collect();
            match Graph::read(delivery, &watched) {
                Ok(graph) => return Ok(Ok(Body::Graph(graph))),
                Err(error) if is_declared => {
                    return Ok(Err(format!("its RDF cannot be read: {error:#}")));
                }
                Err(_) => {}
            }
        }
        let Delivery { url, reply, .. } = delivery;
        if reply.ending == Ending::Unwanted {
            return Ok(Ok(Body::File(fingerprint_of_head(&reply.head))));
        }
        let Some(text) = Text::read(&mut self.intake, url, &reply.head, &reply.body)? else {
            return Ok(Ok(Body::File(fingerprint_of_body(
                &reply.head,
                &reply.body,
            ))));
        };
        Ok(match &text.facts.cut_short {
            Some(error) if reply.ending == Ending::Whole && !text.is_scan() => {
                Err(format!("it cannot be read: {error}"))
            }
            _ => Ok(Body::Page(Box::new(text))),
        })
    }

    fn take_visit(&mut self, visit: Visit, links: Vec<Link>) -> Result<()> {
        // Judging can be cut short by a stop, and so comes before any change.
        let mut verdicts = Vec::new();
        let mut past = None;
        for link in &links {
            let old = self.old_text(link, &visit)?;
            verdicts.push(self.judge(link, &visit, old.as_ref())?);
            past = past.or(old);
        }
        let sequel = self.follow_up(visit, &links, &verdicts, past)?;
        for (link, verdict) in links.into_iter().zip(verdicts) {
            self.apply(link, verdict, Some(&sequel))?;
        }
        Ok(())
    }

    /// The stored text of a page that has changed since, if it is still at hand.
    fn old_text(&mut self, link: &Link, visit: &Visit) -> Result<Option<Text>> {
        let (Body::Page(new), Some(known)) = (&visit.body, &link.snapshot) else {
            return Ok(None);
        };
        if (known.fingerprint, known.links) == (new.fingerprint, new.links_fingerprint()) {
            return Ok(None);
        }
        self.stored_text(link)
    }

    fn judge(&mut self, link: &Link, visit: &Visit, old: Option<&Text>) -> Result<Verdict> {
        let (known, moved_to) = (link.snapshot.as_ref(), visit.moved_to());
        let snapshot = match &visit.body {
            Body::File(_)
                if is_message(&visit.delivery.reply.head)
                    && moved_to.is_none()
                    && known.is_some_and(|it| it.is_page || it.is_described) =>
            {
                return Ok(Verdict::unknown("it answers with a plain message"));
            }
            &Body::File(fingerprint) => Snapshot {
                fingerprint,
                ..Snapshot::default()
            },
            // An IRI is a name: a redirect to a document that still uses it has not moved it.
            Body::Graph(graph) if graph.describes(&link.url) => {
                return Ok(Verdict::There(Box::new(graph.snapshot(&link.url))));
            }
            Body::Graph(_) if moved_to.is_none() && known.is_some_and(|it| it.is_described) => {
                return Ok(Verdict::missing("its document no longer describes it"));
            }
            Body::Graph(graph) => graph.snapshot(&link.url),
            Body::Page(text) if text.is_scan() && old.is_some_and(|old| !old.is_scan()) => {
                return Ok(Verdict::unknown("the paper has no readable text now"));
            }
            Body::Page(text) => {
                let is_same = known.is_some_and(|known| known.fingerprint == text.fingerprint);
                let host = HostKey::of(visit.asked.as_str());
                let kept = old.map(|old| old.words().likeness(&text.words()));
                let stranger = Stranger {
                    asked: &visit.asked,
                    delivery: &visit.delivery,
                    text,
                    has_past: known.is_some() || link.purpose == Purpose::Harvested,
                    kept,
                    has_same_title: known.is_some_and(|it| it.title == text.facts.title),
                    was_gone: link.shelf != Shelf::Current,
                    is_resolved: link.served_at.iter().any(|url| HostKey::of(url) != host),
                    keeps_to_scope: link.purpose != Purpose::Named,
                };
                // An error page in the site's template keeps most of the words, but not the title.
                let is_akin = stranger.has_same_title && kept >= Some(REPLACED_BELOW);
                if !is_same
                    && !text.is_paper
                    && !is_akin
                    && let Some(verdict) = stranger.unmask(&mut self.intake, &mut self.probes)?
                {
                    return Ok(verdict);
                }
                match known.filter(|_| is_same) {
                    Some(known) => Snapshot {
                        links: text.links_fingerprint(),
                        ..known.clone()
                    },
                    None => text.snapshot(&link.url),
                }
            }
        };
        Ok(moved_to.map_or(Verdict::There(Box::new(snapshot)), Verdict::Moved))
    }
}

/// Where a page sends its reader on to, and the status of the redirect that this amounts to.
fn refresh_of(body: &Body, delivery: &Delivery) -> Option<(Url, u16)> {
    let Body::Page(text) = body else { return None };
    let mut target = text.facts.refresh.clone()?;
    let is_meant = text.facts.canonical.as_ref() == Some(&target)
        || HostKey::of(target.as_str()) == HostKey::of(delivery.url.as_str());
    target.set_fragment(None);
    Some((target, if is_meant { 301 } else { 302 })).filter(|(url, _)| *url != delivery.url)
}

/// Only 404 and 410 condemn a link. Any other refusal may be meant for robots, or pass.
fn verdict_of_status(asked: &Url, delivery: &Delivery) -> Verdict {
    let status = delivery.status();
    let reason = format!("status {status}");
    if let Some(Ok(target)) = delivery.reply.head.redirect(&delivery.url) {
        let mut redirects = delivery.redirects.clone();
        redirects.push((delivery.url.clone(), status));
        let is_credible = |to: &Url| names_front_page(asked) || !names_front_page(to);
        let moved = moved_to(asked, &redirects, &target).filter(is_credible);
        return moved.map_or(
            Verdict::unknown("it leads out of the scope"),
            Verdict::Moved,
        );
    }
    match status {
        404 | 410 => Verdict::Missing(reason),
        401 | 403 | 407 | 451 | 511 => Verdict::Unknown(format!("blocked, with {reason}")),
        _ => Verdict::Unknown(reason),
    }
}
