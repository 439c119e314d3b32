//! Gives every board of a fleet the same examples, of which each is fetched once.

use std::io;

use url::Url;

use super::Crawl;
use crate::fleet::Lesson;
use crate::net::Head;
use crate::pile::{HostKey, MAX_REDIRECTS, Outcome, UrlKey};
use crate::storage::Spool;

impl Crawl<'_> {
    /// The URLs of the pages that the examples lead to; `None` while a lesson has yet to come.
    /// Sends out those of this board's hosts.
    pub(super) fn shared_examples(&mut self) -> io::Result<Option<Vec<String>>> {
        let (mut pages, mut is_whole) = (Vec::new(), true);
        for example in self.settings.example_urls() {
            let mut url = example.to_owned();
            for _ in 0..=MAX_REDIRECTS {
                match self.share(&url)? {
                    Some(Lesson::Redirect(target)) => {
                        url = target;
                        continue;
                    }
                    Some(Lesson::Page { .. }) if !pages.contains(&url) => pages.push(url),
                    Some(_) => {}
                    None => is_whole = false,
                }
                break;
            }
        }
        Ok(is_whole.then_some(pages))
    }

    fn share(&mut self, url: &str) -> io::Result<Option<Lesson>> {
        let (key, is_own) = (UrlKey::of(url), !self.is_foreign(url));
        let mut known = Lesson::read(&self.pile.folder, key)?;
        if !Lesson::is_final(known.as_ref())
            && let Some((lesson, body)) = self.lesson_in_pile(url)?
            && (is_own || lesson != Lesson::Failed)
            && known.as_ref() != Some(&lesson)
        {
            lesson.save(&self.pile.folder, key, body.as_ref())?;
            known = Some(lesson);
        }
        if let Some((duty, lesson)) = self.duty.as_mut().zip(known.as_ref()).filter(|_| is_own) {
            let has_failed = *lesson == Lesson::Failed;
            duty.member.publish(key, has_failed, self.time.date())?;
        }
        Ok(known)
    }

    /// What the pile itself can say of an example, which after a merge may be any board's.
    fn lesson_in_pile(&mut self, url: &str) -> io::Result<Option<(Lesson, Option<Spool>)>> {
        let key = UrlKey::of(url);
        let outcome = self.pile.catalog.find(key)?.map(|row| row.outcome);
        let host = self.knowledge.hosts.get(HostKey::of(url));
        let is_coming = self.frontier.find(key).is_some() || self.frontier.has_overflowed();
        // One site that is down must not hold up the fleet.
        let is_failing = host.is_some_and(|host| host.history.is_failing());
        let failed = Some((Lesson::Failed, None));
        Ok(match outcome {
            Some(Outcome::Redirect(target)) => Some((Lesson::Redirect(target), None)),
            Some(Outcome::Page(page)) if let Some(copy) = page.copy => match self.recall(copy)? {
                Some((stored, _)) => {
                    let head = stored.head.for_archive(stored.body.len()).into_owned();
                    let title = page.title;
                    Some((Lesson::Page { title, head }, Some(stored.body)))
                }
                None => failed,
            },
            None | Some(Outcome::Waiting) => failed.filter(|_| is_failing || !is_coming),
            Some(_) => failed,
        })
    }

    /// The reply in the lesson of one of [`Self::shared_examples`].
    pub(super) fn recall_shared(&mut self, url: &str) -> io::Result<Option<(Url, Head, Spool)>> {
        let (key, mut body) = (UrlKey::of(url), self.reader.spools.spool());
        let Some(Lesson::Page { head, .. }) = Lesson::read(&self.pile.folder, key)? else {
            return Ok(None);
        };
        Lesson::read_body(&self.pile.folder, key, &mut body)?;
        let page = Url::parse(url).ok().zip(Head::parse(&head));
        Ok(page.map(|(url, head)| (url, head, body)))
    }

    /// The title of the page that an example leads to, by its lessons.
    pub(super) fn shared_title(&self, example: &str) -> io::Result<Option<String>> {
        let mut key = UrlKey::of(example);
        for _ in 0..=MAX_REDIRECTS {
            match Lesson::read(&self.pile.folder, key)? {
                Some(Lesson::Redirect(target)) => key = UrlKey::of(&target),
                Some(Lesson::Page { title, .. }) => return Ok(Some(title)),
                _ => break,
            }
        }
        Ok(None)
    }

    /// Lets the others check that they have compiled the same from the lessons with this stamp.
    pub(super) fn declare_topic(&mut self, lessons: u64) {
        if let Some(duty) = &mut self.duty {
            let topic = self.knowledge.focus.topic();
            duty.member.ledger().charter.compiled = topic.map(|it| (lessons, it.fingerprint()));
        }
    }
}
