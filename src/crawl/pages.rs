//! Turns a reply into a record in the archives and a row in the catalog.

use std::io;
use std::net::IpAddr;

use url::Url;

use super::Crawl;
use super::reading::{Reading, is_pdf};
use crate::focus::Evidence;
use crate::frontier::{Lead, Slot};
use crate::net::{Head, Reach};
use crate::pile::warc::{Capture, Digest, payload_digest};
use crate::pile::{
    Cut, HostKey, Likeness, Location, Outcome, Page, Role, Row, Skip, Trail, UrlKey,
};
use crate::settings::Keep;
use crate::storage::Spool;

/// A reply for a link, from the network or from the archives.
pub struct Arrival {
    pub url: Url,
    pub time: u64,
    pub lead: Lead,
    pub evidence: Evidence,
    pub head: Head,
    pub body: Spool,
    pub cut: Option<Cut>,
    pub address: Option<IpAddr>,
    /// What its links may reach.
    pub reach: Reach,
    /// Where its body is, if it is in the archives already.
    pub copy: Option<Location>,
}

impl Arrival {
    pub fn key(&self) -> UrlKey {
        UrlKey::of(self.url.as_str())
    }

    pub fn row(&self, outcome: Outcome) -> Row {
        Row {
            url: self.url.to_string(),
            time: self.time,
            trail: self.lead.trail,
            evidence: self.evidence.brief(),
            outcome,
            watch: None,
        }
    }
}

impl Crawl<'_> {
    /// Ends a link without a page.
    pub(super) fn skip(&mut self, slot: Slot, reason: Skip, detail: String) -> io::Result<()> {
        let link = self.frontier.get(slot);
        let row = Row {
            url: self.frontier.url(slot).to_owned(),
            time: self.time.date(),
            trail: link.lead.trail,
            evidence: link.evidence.brief(),
            outcome: Outcome::Skipped(reason, detail),
            watch: None,
        };
        self.frontier.remove(slot);
        self.settle(row, None)
    }

    /// Records what became of a reply.
    pub(super) fn conclude(&mut self, arrival: &Arrival, outcome: Outcome) -> io::Result<()> {
        self.settle(arrival.row(outcome), None)
    }

    /// Records a visit. `seen` is the reply's head and a hash of its content, if it had any.
    pub(super) fn settle(&mut self, row: Row, seen: Option<(&Head, u64)>) -> io::Result<()> {
        if row.trail.role.is_start()
            && let Outcome::Skipped(reason, detail) = &row.outcome
        {
            let (role, phrase) = (row.trail.role.name(), reason.names().1);
            let detail = if detail.is_empty() {
                String::new()
            } else {
                format!(" ({detail})")
            };
            self.operator
                .notice(&format!("{role} {}: {phrase}{detail}", row.url));
        }
        self.topic.is_stale |= row.trail.role == Role::Example;
        if row.trail.role == Role::Example && self.duty.is_some() {
            // A marked page makes no new topic on a shard, and its links must be followed all the same.
            self.topic.remarked.push(row.url.clone());
        }
        self.operator.outcome(&row);
        if let Some(searching) = &mut self.searching {
            searching.heed(&row, self.knowledge.focus.threshold());
        }
        let row = self.with_schedule(row, seen)?;
        self.record(&row)
    }

    /// Appends a reply to the archives. With an `original`, only its head is stored.
    pub(super) fn archive(
        &mut self,
        arrival: &Arrival,
        digest: Digest,
        original: Option<Capture>,
    ) -> io::Result<Location> {
        let capture = Capture {
            url: arrival.url.to_string(),
            time: arrival.time,
            address: arrival.address,
            digest,
            cut: arrival.cut,
            role: arrival.lead.trail.role,
            depth: arrival.lead.trail.depth,
            reach: arrival.reach,
            original: original.map(|original| (original.url, original.time)),
        };
        self.pile.store(&capture, &arrival.head, &arrival.body)
    }

    /// What the record at `copy` says, if it is still there.
    pub(super) fn capture_at(&self, copy: Option<Location>) -> io::Result<Option<Capture>> {
        let found = copy
            .map(|copy| copy.read(&self.pile.folder, &mut io::sink()))
            .transpose()?;
        Ok(found.flatten().map(|(capture, _)| capture))
    }

    pub(super) fn take_page(&mut self, arrival: Arrival, mut reading: Reading) -> io::Result<()> {
        let (key, role) = (arrival.key(), arrival.lead.trail.role);
        // A scan is still a document, to someone who keeps everything.
        let is_pdf = is_pdf(&arrival.url, &arrival.head);
        let is_fault = |_: &&io::Error| {
            if is_pdf {
                self.settings.keep != Keep::All || role == Role::Example
            } else {
                arrival.cut.is_none()
            }
        };
        if let Some(error) = reading.facts.cut_short.as_ref().filter(is_fault)
            && (reading.verdict.words == 0 || error.kind() == io::ErrorKind::FileTooLarge)
        {
            return self.conclude(
                &arrival,
                Outcome::Skipped(Skip::Unreadable, error.to_string()),
            );
        }
        if let Some(target) = reading.refresh.take() {
            self.follow_links(&arrival, &reading, &mut Page::default(), true)?;
            return self.take_redirect(arrival, target);
        }
        let digest = payload_digest(&arrival.body)?;
        let mut page = describe(&arrival, &reading, digest);
        let can_judge = role != Role::Example && !self.lacks_topic();
        self.judge(key, &mut reading, &mut page);
        let directives = reading.facts.directives;
        let is_forbidden = (directives.noindex || directives.noarchive) && role != Role::Example;
        let is_kept = page.relevant || self.settings.keep == Keep::All || role == Role::Example;
        let is_kept = is_kept && !is_forbidden || arrival.copy.is_some();
        let original = self.pile.catalog.find_original(key, &mut page, is_kept)?;
        // An example waits for the topic that it helps to make.
        let mut links = Vec::new();
        if can_judge {
            self.learn(&arrival, &reading, &page);
            links = self.follow_links(&arrival, &reading, &mut page, true)?;
        }
        if is_forbidden && !is_kept {
            return self.conclude(&arrival, Outcome::Skipped(Skip::NoIndex, String::new()));
        }
        let fingerprint = super::revisits::fingerprint(&page);
        if is_kept {
            page.copy = Some(self.keep(&arrival, digest, &page, original.as_ref())?);
        } else {
            let Page {
                title,
                score,
                words,
                concepts,
                cut,
                duplicate_of,
                ..
            } = page;
            page = Page {
                title,
                score,
                words,
                concepts,
                cut,
                duplicate_of,
                links,
                ..Page::default()
            };
        }
        let row = arrival.row(Outcome::Page(Box::new(page)));
        self.record_together(|crawl| {
            crawl.settle(row, Some((&arrival.head, fingerprint)))?;
            let demoted = crawl.pile.catalog.demoted(original, arrival.url.as_str())?;
            demoted.map_or(Ok(()), |row| crawl.record(&row))
        })
    }

    /// Stores a page, and gives the place of its body: an earlier record's, if that has the same.
    fn keep(
        &mut self,
        arrival: &Arrival,
        digest: Digest,
        page: &Page,
        like: Option<&Row>,
    ) -> io::Result<Location> {
        if let Some(copy) = arrival.copy {
            return Ok(copy);
        }
        let is_identical = matches!(page.duplicate_of, Some((_, Likeness::Identical)));
        let earlier = match like.filter(|_| is_identical) {
            Some(original) => original.page().and_then(|page| page.copy),
            None => {
                let own = self.pile.catalog.find(arrival.key())?;
                own.and_then(|row| row.page().filter(|own| own.digest == page.digest)?.copy)
            }
        };
        let original = self
            .capture_at(earlier)?
            .filter(|original| original.digest == digest);
        let is_revisit = original.is_some();
        let location = self.archive(arrival, digest, original)?;
        Ok(earlier.filter(|_| is_revisit).unwrap_or(location))
    }

    /// Gives a page its score, and lets the user's word overrule the threshold.
    pub(super) fn judge(&self, key: UrlKey, reading: &mut Reading, page: &mut Page) {
        let (verdict, focus) = (&mut reading.verdict, &self.knowledge.focus);
        let is_example = self.topic.examples.contains(&key);
        let word = self
            .wishes
            .marks
            .get(&key)
            .copied()
            .or(is_example.then_some(true));
        verdict.relevant = word.unwrap_or(verdict.relevant);
        (page.score, page.relevant) = (verdict.score, verdict.relevant);
        let named = |&(concept, share): &(_, f32)| {
            Some((
                focus.topic()?.name(concept).to_owned(),
                (share * 100.0).round() as u8,
            ))
        };
        let shown = if page.relevant {
            verdict.concepts.len()
        } else {
            3
        };
        page.concepts = verdict
            .concepts
            .iter()
            .take(shown)
            .filter_map(named)
            .collect();
    }

    fn learn(&mut self, arrival: &Arrival, reading: &Reading, page: &Page) {
        let (host, trail) = (HostKey::of(arrival.url.as_str()), arrival.lead.trail);
        let history = &mut self.knowledge.hosts.entry(host, self.time.now()).history;
        let (record, is_repeat) = (history.record, page.duplicate_of.is_some());
        history.record.fetched += 1;
        history.record.relevant += u32::from(page.relevant && !is_repeat);
        super::links::count_repeat(&trail, page, history);
        if !is_repeat && self.knowledge.focus.topic().is_some() {
            self.knowledge
                .focus
                .learn(&arrival.evidence, record, &reading.verdict, false);
            if self.pacing.is_rescoring_due(self.pile.state.tally.pages) {
                self.frontier.rescore(&self.knowledge);
            }
        }
    }

    /// Reads a reply back from the archives; `None` if it is gone.
    pub(super) fn recall(&mut self, copy: Location) -> io::Result<Option<(Arrival, Capture)>> {
        let mut body = self.reader.spools.spool();
        let Some((capture, head)) = copy.read(&self.pile.folder, &mut body)? else {
            return Ok(None);
        };
        let Ok(url) = Url::parse(&capture.url) else {
            return Ok(None);
        };
        let reach = capture.reach;
        let trail = Trail {
            depth: capture.depth,
            reach,
            ..Trail::start(capture.role)
        };
        let arrival = Arrival {
            url,
            time: capture.time,
            lead: Lead::new(trail, self.pile.state.tally.requests),
            evidence: Evidence::default(),
            head,
            body,
            cut: capture.cut,
            address: capture.address,
            reach,
            copy: Some(copy),
        };
        Ok(Some((arrival, capture)))
    }

    /// Catalogues a record that a cut or a lost catalog has left without a row.
    pub(super) fn adopt(&mut self, location: Location) -> io::Result<()> {
        let Some((mut arrival, capture)) = self.recall(location)? else {
            return Ok(());
        };
        if let Some((url, _)) = &capture.original {
            let original = self
                .pile
                .catalog
                .find(UrlKey::of(url))?
                .filter(|_| *url != capture.url);
            let copy = original.and_then(|row| row.page()?.copy);
            let Some((stored, _)) = copy.map(|copy| self.recall(copy)).transpose()?.flatten()
            else {
                return Ok(());
            };
            (arrival.body, arrival.copy) = (stored.body, stored.copy);
        }
        if let Some(slot) = self.frontier.find(arrival.key()) {
            let link = self.frontier.get(slot);
            (arrival.lead, arrival.evidence) = (link.lead, link.evidence);
            self.frontier.remove(slot);
        }
        if let Some(Ok(target)) = arrival.head.redirect(&arrival.url) {
            return self.take_redirect(arrival, target);
        }
        match self.reader.read(
            &mut self.knowledge.focus,
            &arrival.url,
            &arrival.head,
            &arrival.body,
        )? {
            Some(reading) => self.take_page(arrival, reading),
            None => Ok(()),
        }
    }
}

/// Whether a URL is that of its site's front page.
pub fn names_front_page(url: &Url) -> bool {
    let name = url.path().split('.').next().unwrap_or_default();
    let is_front = |front: &&str| name.eq_ignore_ascii_case(front);
    ["/", "/index", "/default", "/home"].iter().any(is_front) && url.query().is_none()
}

fn describe(arrival: &Arrival, reading: &Reading, digest: Digest) -> Page {
    let facts = &reading.facts;
    // Many sites name their front page as the canonical URL of every page.
    let is_credible = |canonical: &&Url| !names_front_page(canonical);
    let canonical = facts
        .canonical
        .as_ref()
        .filter(is_credible)
        .map(|url| UrlKey::of(url.as_str()));
    Page {
        title: facts.title.clone(),
        language: facts.language.clone(),
        media_type: arrival.head.media_type().unwrap_or_default(),
        words: reading.verdict.words,
        cut: arrival.cut,
        digest: *digest.first_chunk().expect("a digest has 20 bytes"),
        sketch: reading.verdict.sketch,
        validators: arrival.head.validators(),
        canonical: canonical.filter(|&canonical| canonical != arrival.key()),
        ..Page::default()
    }
}
