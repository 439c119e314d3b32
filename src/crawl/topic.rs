//! Fetches the examples, and builds the topic anew whenever they, the terms or the marks change.

use std::io;

use anyhow::{Context, Result, bail};
use foldhash::HashSet;

use super::Crawl;
use super::reading::unless_our_fault;
use super::resident::release_idle_code;
use super::start::stamp;
use crate::focus::{Focus, Learned};
use crate::learning::{Budget, Learner};
use crate::ontology::{Compiled, MAX_EXAMPLES};
use crate::pile::{Location, Outcome, Proposal, Role, Row, Skip, Steering, Trail, UrlKey};
use crate::settings::{Keep, Vocabulary, is_url};
use crate::storage::Folder;

/// The name of the compiled ontology.
pub const TOPIC: &str = "topic.ontology";

#[derive(Default)]
pub struct TopicState {
    /// The user's ontology, which may be replaced while the crawl runs.
    pub vocabulary: Vocabulary,
    /// A hash of the settings' file when it was last looked at.
    pub settings_seen: Option<u64>,
    /// While set, only examples are fetched.
    pub awaits_examples: bool,
    /// Whether a shard still waits to hear what became of an example.
    pub lacks_lessons: bool,
    /// Whether something that the topic depends on may have changed.
    pub is_stale: bool,
    /// The pages that the examples lead to.
    pub examples: HashSet<UrlKey>,
    /// URLs whose mark has been set or taken back, and which are still to be judged again.
    pub remarked: Vec<String>,
    /// Stands for the user's ontology and its branches.
    pub ontology: Option<u64>,
    /// Stands for the suggestions that the user has accepted; 0 for none, which changes no other stamp.
    pub accepted: u64,
}

/// A stored page that the topic learns from.
struct Lesson {
    key: UrlKey,
    source: Source,
    is_relevant: bool,
}

enum Source {
    Archived(Location),
    /// The fleet's lesson for this URL.
    Shared(String),
}

/// The compiled topic; `None` if it is missing or damaged, and so must be built again.
pub fn load(folder: &Folder) -> io::Result<Option<Compiled>> {
    Ok(folder
        .map(TOPIC)?
        .and_then(|bytes| Compiled::new(bytes).ok()))
}

impl Crawl<'_> {
    /// Whether pages cannot be judged yet.
    pub(super) fn lacks_topic(&self) -> bool {
        let is_needed = self.settings.keep == Keep::Relevant || self.topic.awaits_examples;
        let is_coming = self.settings.has_topic() && self.pile.state.applied.topic == 0;
        self.knowledge.focus.topic().is_none() && (is_needed || is_coming)
    }

    pub(super) fn require_topic(&self) -> Result<()> {
        if self.lacks_topic() {
            bail!(
                "there is no topic: no example or term says what to look for; give another --example, or a --term"
            );
        }
        Ok(())
    }

    /// The examples' URLs, then the latest marks, as many as a topic is built from.
    fn taught_urls(&self) -> io::Result<Vec<(String, bool)>> {
        let steering = Steering::read(&self.pile.folder)?;
        let marks = steering
            .marks
            .iter()
            .filter_map(|(url, time, mark)| Some((time, url, (*mark)?)));
        let mut marks: Vec<_> = marks.collect();
        marks.sort_unstable_by(|one, other| other.cmp(one));
        marks.truncate(MAX_EXAMPLES - self.settings.examples.len());
        let found = self.searching.iter().flat_map(|it| it.examples());
        let room = MAX_EXAMPLES - self.settings.examples.len() - marks.len();
        let is_unmarked = |url: &&str| marks.iter().all(|(_, marked, _)| marked != url);
        let examples = self
            .settings
            .example_urls()
            .chain(found.take(room).map(String::as_str))
            .filter(is_unmarked)
            .map(|url| (url, true));
        let marks = marks
            .iter()
            .map(|&(_, url, is_relevant)| (url, is_relevant));
        Ok(examples
            .chain(marks)
            .map(|(url, is_relevant)| (url.to_owned(), is_relevant))
            .collect())
    }

    /// Puts first in line the examples and marked pages that the pile does not hold.
    pub(super) fn gather_examples(&mut self) -> io::Result<()> {
        self.topic.is_stale = true;
        let lacks_topic = self.knowledge.focus.topic().is_none();
        for (url, is_relevant) in self.taught_urls()? {
            let trail = Trail::start(Role::Example);
            let mut end = (url, trail);
            let mut row = self.pile.catalog.find(UrlKey::of(&end.0))?;
            for _ in 0..crate::pile::MAX_REDIRECTS {
                let Some(Row {
                    outcome: Outcome::Redirect(target),
                    url,
                    trail: from,
                    ..
                }) = row
                else {
                    break;
                };
                let parent = Some(UrlKey::of(&url));
                // Where a public page redirects to is no more trusted than its links.
                let reach = from.reach.min(crate::net::Reach::Public);
                row = self.pile.catalog.find(UrlKey::of(&target))?;
                end = (
                    target,
                    Trail {
                        parent,
                        reach: row.as_ref().map_or(reach, |row| row.trail.reach),
                        ..trail
                    },
                );
            }
            let (url, trail) = end;
            if self.is_foreign(&url) {
                continue;
            }
            let copy = row.as_ref().and_then(|row| row.page()?.copy);
            match row {
                // A copy that has left for a stick can teach nothing.
                _ if let Some(copy) = copy
                    && self.pile.folder.read(&copy.segment.path())?.is_some() =>
                {
                    continue;
                }
                // A page that was turned down has nothing left to teach by being off topic.
                _ if !is_relevant => continue,
                Some(Row {
                    outcome: Outcome::Skipped(reason, _),
                    trail: tried,
                    ..
                }) if tried.role == Role::Example && !lacks_topic
                    || reason == Skip::RedirectLoop =>
                {
                    continue;
                }
                Some(row) => self.fetch_again(Row { trail, ..row })?,
                None => self.add_start(&url, trail)?,
            }
            self.topic.awaits_examples = true;
        }
        Ok(())
    }

    /// Goes on with the examples that have come, if they make a topic. Says whether they do.
    pub(super) fn stop_awaiting_examples(&mut self) -> Result<bool> {
        self.topic.awaits_examples = false;
        self.topic.is_stale |= self.topic.lacks_lessons;
        self.refresh_topic()?;
        self.topic.awaits_examples |=
            self.settings.keep == Keep::Relevant && self.knowledge.focus.topic().is_none();
        Ok(!self.topic.awaits_examples)
    }

    /// Builds the topic if what it depends on has changed, and judges stored pages again as needed.
    pub(super) fn refresh_topic(&mut self) -> Result<()> {
        if std::mem::take(&mut self.topic.is_stale) {
            let Some(lessons) = self.agreed_lessons()? else {
                self.topic.awaits_examples = true;
                return Ok(());
            };
            let settings = self.settings;
            let taught: Vec<_> = lessons
                .iter()
                .map(|lesson| (lesson.key, lesson.is_relevant))
                .collect();
            self.topic.ontology = self.ontology_stamp()?;
            let steering = Steering::read(&self.pile.folder)?;
            let accepted = steering
                .decisions()
                .filter(|&(_, is_accepted)| is_accepted && settings.shard.is_none());
            let accepted: Vec<_> = accepted.map(|(proposal, _)| proposal.clone()).collect();
            drop(steering);
            self.topic.accepted = accepted.iter().map(stamp).fold(0, crate::text::mix);
            let topic = stamp(&(
                &settings.terms,
                &settings.examples,
                &taught,
                self.topic.ontology,
            ));
            let topic = topic ^ self.topic.accepted;
            let is_new = topic != self.pile.state.applied.topic;
            if is_new {
                release_idle_code();
                self.build_topic(&lessons, accepted)?;
                release_idle_code();
            }
            if self.settings.keep == Keep::Relevant && self.knowledge.focus.topic().is_none() {
                self.topic.awaits_examples = true;
                return Ok(());
            }
            self.declare_topic(topic);
            let focus = &self.knowledge.focus;
            self.pile.state.threshold = focus.topic().map(|_| focus.threshold());
            if self.judge_again(is_new.then_some(&taught))? {
                self.pile.state.applied.topic = topic;
            }
            self.frontier.rescore(&self.knowledge);
        }
        Ok(())
    }

    /// On a shard, only what every board has: the examples, and no marks. `None` until all have come.
    fn agreed_lessons(&mut self) -> io::Result<Option<Vec<Lesson>>> {
        let own = self.lessons()?;
        if self.duty.is_none() {
            return Ok(Some(own));
        }
        let urls = self.shared_examples()?;
        self.topic.lacks_lessons = urls.is_none();
        let lesson = |url: String| Lesson {
            key: UrlKey::of(&url),
            source: Source::Shared(url),
            is_relevant: true,
        };
        let lessons: Option<Vec<_>> = urls.map(|urls| urls.into_iter().map(lesson).collect());
        self.topic
            .examples
            .extend(lessons.iter().flatten().map(|lesson| lesson.key));
        Ok(lessons)
    }

    fn lessons(&mut self) -> io::Result<Vec<Lesson>> {
        let mut lessons: Vec<Lesson> = Vec::new();
        self.topic.examples.clear();
        for (url, is_relevant) in self.taught_urls()? {
            let Some(row) = self.pile.catalog.follow(UrlKey::of(&url))? else {
                continue;
            };
            let key = row.key();
            if self.wishes.marks.contains_key(&UrlKey::of(&url)) {
                self.wishes.marks.insert(key, is_relevant);
            }
            if let Some(copy) = row.page().and_then(|page| page.copy) {
                self.topic.examples.extend(is_relevant.then_some(key));
                lessons.retain(|lesson| lesson.key != key);
                lessons.push(Lesson {
                    key,
                    source: Source::Archived(copy),
                    is_relevant,
                });
            }
        }
        Ok(lessons)
    }

    fn build_topic(&mut self, lessons: &[Lesson], accepted: Vec<Proposal>) -> Result<()> {
        let (settings, folder) = (self.settings, self.pile.folder.clone());
        let is_first = self.knowledge.focus.topic().is_none();
        let learned = if is_first {
            Learned::default()
        } else {
            self.knowledge.focus.learned().clone()
        };
        let mut learner = Learner::new(Budget::CRAWL);
        accepted
            .into_iter()
            .for_each(|proposal| learner.accept(proposal));
        for term in &settings.terms {
            learner
                .add_term(term)
                .with_context(|| format!("the term {term:?}"))?;
        }
        let files: Vec<_> = settings
            .examples
            .iter()
            .filter(|example| !is_url(example))
            .collect();
        for name in &files {
            let file = folder
                .read(name)?
                .with_context(|| format!("{} is missing", folder.describe(name)))?;
            let read = learner.read_file(name, &mut file.reader(0), &mut self.reader.pages);
            if let Err(error) = unless_our_fault(read)? {
                self.operator
                    .notice(&format!("example {}: {error}", folder.describe(name)));
            }
        }
        for lesson in lessons {
            let page = match &lesson.source {
                Source::Archived(copy) => self
                    .recall(*copy)?
                    .map(|(page, _)| (page.url, page.head, page.body)),
                Source::Shared(url) => self.recall_shared(url)?,
            };
            if let Some((url, head, body)) = page {
                self.reader.stream(
                    &url,
                    &head,
                    &body,
                    &mut learner.document("", lesson.is_relevant),
                )?;
            }
        }
        let has_sources = !settings.terms.is_empty()
            || !files.is_empty()
            || lessons.iter().any(|lesson| lesson.is_relevant);
        if let Some(name) = &self.topic.vocabulary.ontology.clone() {
            let examples = files.len() + lessons.iter().filter(|lesson| lesson.is_relevant).count();
            self.compile_with(name, learner.topic(true)?, examples)?;
        } else {
            match learner.topic(false) {
                Ok(ontology) => folder.replace(TOPIC, &ontology.compile())?,
                Err(error) => {
                    if has_sources {
                        self.operator.notice(&error.to_string());
                    }
                    folder.remove(TOPIC)?;
                }
            }
        }
        let compiled = load(&folder)?;
        self.knowledge.focus = Focus::new(compiled, &settings.topic, learned);
        self.saving.has_news = true;
        Ok(())
    }
}
