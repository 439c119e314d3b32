//! Turns verdicts into stored pages, moves between the indexes, and events.

use anyhow::Result;
use url::Url;

use super::Check;
use super::content::{Text, difference};
use super::link::{Link, Purpose, Shelf, Snapshot, document_of, watched_trail};
use super::visit::{Body, Verdict, Visit};
use crate::links::{Change, Event, Level};
use crate::net::{Reach, Validators};
use crate::pile::{HostKey, Location, MAX_REDIRECTS, Page, Row, Trail, UrlKey};

/// What was made of a document, for the links in it.
pub struct Sequel {
    /// The address that answered, and those that redirected on the way.
    landed: Url,
    passed: Vec<Url>,
    /// What a request may reach that goes where this one ended.
    reach: Reach,
    validators: Validators,
    body: Body,
    /// The version that was stored before, if it differs.
    old: Option<Text>,
    /// Where the new version is stored.
    copy: Option<Location>,
    /// Whether its text differs from that of a stored version which is no longer at hand.
    has_other_sketch: bool,
}

impl Sequel {
    /// Where a link's document was served, unless at its own address.
    fn served_at(&self, link: &Link) -> Option<String> {
        let is_own = document_of(&link.url).as_ref() == Some(&self.landed);
        (!is_own).then(|| self.landed.to_string())
    }
}

/// An event with what has changed between two versions, as far as that is known.
fn compare(
    event: Event,
    old: Option<&Snapshot>,
    new: &Snapshot,
    texts: Option<(&Text, &Text)>,
) -> Event {
    let mut event = Event {
        title: new.title.clone(),
        ..event
    };
    let has_triples = |it: &&Snapshot| !it.triples.is_empty() && !new.triples.is_empty();
    if let Some(old) = old.filter(has_triples) {
        let [old, new] = [old, new].map(|it| it.triples.iter().map(String::as_str));
        (event.removed, event.added) = difference(old, new);
    } else if let Some((old, new)) = texts.filter(|(_, new)| !new.facts.directives.noarchive) {
        (event.removed_text, event.added_text) = difference(old.lines(), new.lines());
    }
    event
}

impl Check<'_> {
    /// The text of a link's last good version, if its copy is still at hand.
    pub(super) fn stored_text(&mut self, link: &Link) -> Result<Option<Text>> {
        let found = link.copy.map(|copy| self.intake.recall(copy)).transpose()?;
        let (Some((head, body)), Some(url)) = (found.flatten(), document_of(&link.url)) else {
            return Ok(None);
        };
        let text = Text::read(&mut self.intake, &url, &head, &body)?;
        // A repair may have put another record in that place.
        let known = link.snapshot.as_ref().map(|known| known.fingerprint);
        Ok(text.filter(|text| known.is_none_or(|known| known == text.fingerprint)))
    }

    /// Does what is done once for a document: follows its links, and stores it if it is news.
    pub(super) fn follow_up(
        &mut self,
        mut visit: Visit,
        links: &[Link],
        verdicts: &[Verdict],
        old: Option<Text>,
    ) -> Result<Sequel> {
        let is_news = |(link, verdict): &(&Link, &Verdict)| match verdict {
            Verdict::There(now) if link.purpose.is_watched() => {
                let known = link.snapshot.as_ref().filter(|_| link.copy.is_some());
                link.is_archived() || known.is_none_or(|known| known.fingerprint != now.fingerprint)
            }
            Verdict::There(_) => link.purpose == Purpose::Found,
            Verdict::Moved(_) => link.purpose.is_watched() && !link.is_archived(),
            _ => false,
        };
        let pairs = || links.iter().zip(verdicts);
        let news = pairs()
            .filter(is_news)
            .min_by_key(|(link, _)| link.purpose as u8);
        if let Body::Graph(graph) = &visit.body {
            self.look_through_graph(&visit.asked, links, verdicts, graph)?;
        }
        let source =
            pairs().find(|(_, verdict)| matches!(verdict, Verdict::There(_) | Verdict::Moved(_)));
        let mut is_drained = true;
        if let Some((link, _)) = source {
            is_drained = self.look_through_listing(link, &mut visit.delivery)?;
        }
        let Visit {
            asked,
            delivery,
            body,
        } = visit;
        let (landed, reach) = (delivery.url, delivery.reply.reach);
        let is_direct = landed == asked && is_drained;
        let validators = Some(delivery.reply.head.validators()).filter(|_| is_direct);
        let (mut before, mut after) = (None, None);
        if let (Some((link, verdict)), Body::Page(_)) = (news, &body) {
            let is_own = landed == asked || matches!(verdict, Verdict::Moved(to) if *to == landed);
            let trail = match link.purpose {
                Purpose::Named => watched_trail(reach),
                _ if landed == asked => link.trail,
                _ if is_own => Trail {
                    parent: Some(UrlKey::of(asked.as_str())),
                    reach,
                    ..link.trail
                },
                _ => watched_trail(reach),
            };
            before = self.intake.catalog().find(UrlKey::of(landed.as_str()))?;
            let is_harvested = |row: &&Row| row.stored_page().is_some();
            let trail = before
                .as_ref()
                .filter(is_harvested)
                .map_or(trail, |row| row.trail);
            after =
                (self.intake).store(&landed, trail, delivery.reply, link.purpose.is_watched())?;
        }
        let [before, after] = [&before, &after].map(|row| row.as_ref().and_then(Row::stored_page));
        if let (Some((link, _)), Body::Page(text)) = (source, &body) {
            self.look_through_page(link, &landed, reach, text, old.as_ref(), after)?;
        }
        let differ = |(before, after): (&Page, &Page)| {
            before.cut.is_none() && (before.sketch, &before.title) != (after.sketch, &after.title)
        };
        Ok(Sequel {
            landed,
            passed: delivery.redirects.into_iter().map(|(url, _)| url).collect(),
            validators: validators.unwrap_or_default(),
            copy: after.and_then(|page| page.copy),
            has_other_sketch: before.zip(after).is_some_and(differ),
            reach,
            body,
            old,
        })
    }

    /// Acts on the verdict for one address.
    pub(super) fn apply(
        &mut self,
        mut link: Link,
        verdict: Verdict,
        sequel: Option<&Sequel>,
    ) -> Result<()> {
        let date = self.intake.date();
        let is_passing = matches!(
            link.purpose,
            Purpose::Found | Purpose::Scout | Purpose::Suspect
        );
        match (verdict, sequel) {
            _ if link.purpose == Purpose::Scout => return self.store.remove(&link.url),
            (Verdict::Unknown(reason), _) => link.doubt = Some(reason),
            (Verdict::Moved(to), _) if !link.purpose.is_watched() => {
                return self.redirect(link, &to);
            }
            (Verdict::Moved(to), _) => return self.take_redirect(link, to, sequel),
            (Verdict::Missing(_), _) if is_passing => {
                self.store.note_seen(&link.url)?;
                return self.store.remove(&link.url);
            }
            (Verdict::Missing(reason), _) if link.purpose.is_watched() => link.miss(&reason, date),
            (Verdict::There(now), Some(sequel)) => self.take_version(&mut link, *now, sequel)?,
            _ => (link.checked, link.doubt) = (date, None),
        }
        self.store.save(&link)
    }

    fn take_version(&mut self, link: &mut Link, now: Snapshot, sequel: &Sequel) -> Result<()> {
        let (date, known) = (self.intake.date(), link.snapshot.as_ref());
        let is_changed = known.map_or(sequel.has_other_sketch, |known| {
            known.fingerprint != now.fingerprint
        });
        if link.purpose == Purpose::Found {
            link.is_unannounced = sequel.copy.is_some();
            link.purpose = if link.is_unannounced {
                Purpose::Harvested
            } else {
                Purpose::Suspect
            };
            (link.is_new, link.since) = (true, date);
        } else if link.purpose.is_watched() && link.is_archived() {
            (link.is_new, link.is_unannounced) = (true, true);
        } else if link.purpose.is_watched() && is_changed {
            let texts = match (&sequel.old, &sequel.body) {
                (Some(old), Body::Page(new)) => Some((old, &**new)),
                _ => None,
            };
            let mut event = compare(
                Event::at(date, Change::Update, &link.url),
                known,
                &now,
                texts,
            );
            if matches!(sequel.body, Body::Graph(_)) && !now.is_described {
                event.level = Level::DataSet;
            }
            self.store.announce(event)?;
        }
        link.shelve(Shelf::Current, "", date);
        if sequel.copy.is_some() || link.copy.is_none() {
            (link.copy, link.served_at) = (sequel.copy, sequel.served_at(link));
        }
        link.validators = sequel.validators.clone();
        (link.checked, link.doubt, link.snapshot) = (date, None, Some(now));
        Ok(())
    }

    /// Takes a site's own word for a move.
    fn take_redirect(&mut self, mut link: Link, to: Url, sequel: Option<&Sequel>) -> Result<()> {
        let date = self.intake.date();
        (link.checked, link.doubt) = (date, None);
        // RFC 9110 §10.2.2: a fragment goes along.
        let fragment = link.url.find('#').map_or("", |at| &link.url[at..]);
        let address = format!("{to}{fragment}");
        if self.is_known_move(&link, &address, sequel)? {
            return self.store.save(&link);
        }
        let mut heir = self.heir(&link, &address)?;
        match sequel {
            Some(sequel) if heir.snapshot.is_none() || heir.is_archived() => {
                heir.snapshot = match &sequel.body {
                    Body::Page(text) => Some(text.snapshot(&address)),
                    Body::Graph(graph) => Some(graph.snapshot(&address)),
                    Body::File(_) => None,
                };
                heir.trail.reach = heir.trail.reach.max(sequel.reach);
                heir.checked = date;
                (heir.copy, heir.served_at) = (sequel.copy, sequel.served_at(&heir));
                heir.validators = Validators::default();
            }
            _ => {}
        }
        self.take_move(link, heir, 1.0, "a permanent redirect")
    }

    /// Whether a link's redirect says no more than the moves that have been announced.
    fn is_known_move(&self, link: &Link, address: &str, sequel: Option<&Sequel>) -> Result<bool> {
        let mut next = link.moved_to.clone();
        for _ in 0..MAX_REDIRECTS {
            let Some(known) = next else { break };
            let is_passed =
                |it: &Sequel| document_of(&known).is_some_and(|url| it.passed.contains(&url));
            if known == address || sequel.is_some_and(is_passed) {
                return Ok(true);
            }
            let Some(heir) = self.store.find(&known)? else {
                break;
            };
            // Some sites put a new token in the query of each redirect.
            if let (Some(old), Some(Body::Page(new))) = (&heir.snapshot, sequel.map(|it| &it.body))
                && heir.shelf == Shelf::Current
                && old.fingerprint == new.fingerprint
                && known.split('?').next() == address.split('?').next()
            {
                return Ok(true);
            }
            next = heir.moved_to;
        }
        Ok(false)
    }

    /// The link for the address to which another has moved.
    pub(super) fn heir(&mut self, link: &Link, address: &str) -> Result<Link> {
        let is_same_host = HostKey::of(address) == HostKey::of(&link.url);
        let trail = Trail {
            parent: Some(UrlKey::of(&link.url)),
            reach: if is_same_host {
                link.trail.reach
            } else {
                Reach::Public
            },
            ..link.trail
        };
        let new = || Link::new(address, Purpose::Suspect, trail, self.intake.date());
        Ok(self.store.find(address)?.unwrap_or_else(new))
    }

    /// Archives a link as moved, and watches its heir in its place.
    pub(super) fn take_move(
        &mut self,
        mut link: Link,
        mut heir: Link,
        confidence: f32,
        reason: &str,
    ) -> Result<()> {
        let date = self.intake.date();
        let mut event = Event::new(date, Change::Move, Some(&link.url), Some(&heir.url));
        (event.confidence, event.reason) = (confidence, reason.to_owned());
        event.title = link.title().to_owned();
        if let (Some(old), Some(new)) = (&link.snapshot, &heir.snapshot)
            && old.fingerprint != new.fingerprint
        {
            let texts = self.stored_text(&link)?.zip(self.stored_text(&heir)?);
            event = compare(
                event,
                Some(old),
                new,
                texts.as_ref().map(|(old, new)| (old, new)),
            );
        }
        self.store.announce(event)?;
        self.archive(&mut link, Some(&heir.url), reason)?;

        if heir.purpose != Purpose::Harvested {
            heir.purpose = link.purpose;
        }
        heir.root = heir.root.or(link.root);
        heir.is_linked_data |= link.is_linked_data;
        (heir.is_new, heir.is_unannounced) = (false, false);
        if heir.is_archived() {
            heir.shelve(Shelf::Current, "", date);
        }
        let lacks_copy = heir
            .snapshot
            .as_ref()
            .is_none_or(|it| it.is_page && heir.copy.is_none());
        if lacks_copy && heir.due.is_none() {
            heir.validators = Validators::default();
            return self.store.enqueue(&mut heir);
        }
        self.store.save(&heir)
    }

    /// Archives a link as removed. Its last good copy stays in the pile's archives.
    pub(super) fn take_removal(&mut self, mut link: Link, reason: &str) -> Result<()> {
        let mut event = Event::at(self.intake.date(), Change::Remove, &link.url);
        (event.title, event.reason) = (link.title().to_owned(), reason.to_owned());
        if let Some(known) = &link.snapshot {
            event.removed.clone_from(&known.triples);
            if !known.is_described && !known.triples.is_empty() {
                event.level = Level::DataSet;
            }
        }
        self.store.announce(event)?;
        self.archive(&mut link, None, reason)
    }

    fn archive(&mut self, link: &mut Link, to: Option<&str>, reason: &str) -> Result<()> {
        let shelf = if to.is_some() {
            Shelf::Moved
        } else {
            Shelf::Removed
        };
        link.shelve(shelf, reason, self.intake.date());
        (link.moved_to, link.shelved_in) = (to.map(str::to_owned), self.store.round.number);
        (link.is_new, link.is_unannounced) = (false, false);
        self.store.round.has_retired = true;
        // An address with a fragment has no row, and its document may well be there.
        self.intake.retire(&link.url, to)?;
        self.store.save(link)
    }
}
