//! Acts on instructions once, however often the stick comes back with them.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Result, anyhow, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::Instructions;
use crate::handover::copy;
use crate::ontology::MAX_EXAMPLES;
use crate::pile::{Format, Log, Wish, steer};
use crate::settings::{Keep, PUBLIC_ONLY, Settings, keep_stream};
use crate::storage::Folder;

const LEDGER: &str = "from-sticks";
const LEDGER_FORMAT: Format = Format {
    kind: "from-sticks",
    version: 1,
};

/// How many instructions were new.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Followed {
    /// URLs and files.
    pub examples: u64,
    /// Words and phrases.
    pub terms: u64,
    /// Starting points.
    pub seeds: u64,
    /// Marks of either kind.
    pub marks: u64,
}

/// What sticks have last said on each subject, so that an old stick undoes no later change.
struct Ledger(BTreeMap<u64, bool>);

impl Ledger {
    fn read(pile: &Folder) -> io::Result<Self> {
        let mut said = BTreeMap::new();
        // Without it, instructions are followed once more, which does little harm.
        if let Ok(Some(log)) = Log::read(pile, LEDGER, LEDGER_FORMAT) {
            let mut values = log.values(0);
            while let Some((_, (subject, value))) = values.read()? {
                said.insert(subject, value);
            }
        }
        Ok(Self(said))
    }

    fn is_news(&mut self, kind: &str, subject: &str, value: bool) -> bool {
        self.0
            .insert(xxh3_64(format!("{kind} {subject}").as_bytes()), value)
            != Some(value)
    }

    fn save(&self, pile: &Folder) -> io::Result<()> {
        let mut log = Log::draft(pile, LEDGER, LEDGER_FORMAT)?;
        self.0.iter().try_for_each(|entry| log.write(&entry))?;
        log.publish(pile, LEDGER)
    }
}

impl Instructions {
    /// Says what is lacking, if these instructions cannot start a pile.
    pub fn check_start(&self) -> Result<()> {
        let settings = self.first_settings();
        let has_page = !self.examples.is_empty() || self.marks.values().any(|&mark| mark);
        ensure!(
            has_page
                || !self.seeds.is_empty()
                || !self.public_seeds.is_empty()
                || !settings.seeds.is_empty()
                || !settings.examples.is_empty()
                || !settings.search.engines.is_empty(),
            "a new harvest needs somewhere to start: put an address in examples.txt or seeds.txt, or name search engines in haypile.toml"
        );
        ensure!(
            has_page
                || !self.terms.is_empty()
                || !self.files.is_empty()
                || self.ontology.is_some()
                || settings.has_topic()
                || settings.keep == Keep::All,
            "a new harvest needs a topic: add examples.txt, terms.txt or a folder of examples"
        );
        Ok(())
    }

    /// The stick's settings, less any names of files, which would be files of the board.
    fn first_settings(&self) -> Settings {
        let mut settings = self.settings.clone().unwrap_or_default();
        settings.retain_files(|_| false);
        if self.ontology.is_none() {
            settings.branches.clear();
        }
        settings
    }

    /// A wish cannot limit a seed's reach, so these become a file of seeds. Gives how many are new.
    fn keep_public_seeds(
        &self,
        pile: &Folder,
        ledger: &mut Ledger,
        settings: &mut Settings,
    ) -> Result<u64> {
        let is_new = |url: &&String| ledger.is_news("public seed", url, true);
        let new = self.public_seeds.iter().filter(is_new);
        let rows: Vec<_> = new.map(|url| format!("{url}  # {PUBLIC_ONLY}\n")).collect();
        if !rows.is_empty() {
            let name = keep_stream(pile, &mut rows.concat().as_bytes(), "seeds.txt".as_ref())?;
            settings.seed_files.push(name);
        }
        Ok(rows.len() as u64)
    }

    /// Adds what is new to a pile's steering log and settings, or starts a pile in an empty folder.
    /// The caller holds the pile's steering lock.
    pub fn follow(&mut self, pile: &Folder, now_ms: u64) -> Result<Followed> {
        let (mut ledger, mut followed) = (Ledger::read(pile)?, Followed::default());
        let stored = Settings::load(pile)?;
        let mut settings = stored.clone().unwrap_or_else(|| self.first_settings());
        if let (None, Some((name, file))) = (&stored, &self.ontology) {
            settings.ontology = Some(keep_stream(pile, &mut file.reader(0), name.as_ref())?);
        }
        let mut wishes = Vec::new();
        for url in self
            .examples
            .iter()
            .filter(|url| ledger.is_news("example", url, true))
        {
            followed.examples += 1;
            // A running crawler reads the steering log but not the settings, and learns from both alike.
            if stored.is_some() || settings.examples.len() >= MAX_EXAMPLES {
                wishes.push(Wish::Mark(url.clone(), Some(true)));
            } else {
                settings.examples.push(url.clone());
            }
        }
        for (name, file) in std::mem::take(&mut self.files) {
            let content = copy::hash(&file, 0..file.size()?)?.to_string();
            if !ledger.is_news("file", &content, true) {
                continue;
            }
            if settings.examples.len() >= MAX_EXAMPLES {
                ledger.is_news("file", &content, false);
                self.complain(
                    &name,
                    &anyhow!("a topic has at most {MAX_EXAMPLES} examples"),
                );
                continue;
            }
            settings
                .examples
                .push(keep_stream(pile, &mut file.reader(0), name.as_ref())?);
            followed.examples += 1;
        }
        for term in self
            .terms
            .iter()
            .filter(|term| ledger.is_news("term", term, true))
        {
            settings.terms.push(term.clone());
            followed.terms += 1;
        }
        for url in self
            .seeds
            .iter()
            .filter(|url| ledger.is_news("seed", url, true))
        {
            wishes.push(Wish::Seed(url.clone(), true));
            followed.seeds += 1;
        }
        followed.seeds += self.keep_public_seeds(pile, &mut ledger, &mut settings)?;
        for (url, &mark) in self
            .marks
            .iter()
            .filter(|(url, mark)| ledger.is_news("mark", url, **mark))
        {
            wishes.push(Wish::Mark(url.clone(), Some(mark)));
            followed.marks += 1;
        }
        if !wishes.is_empty() {
            steer(pile, now_ms, wishes)?;
        }
        // After the wishes, since a service starts on a new pile as soon as it has settings.
        settings.normalise()?;
        settings.save(pile)?;
        if followed != Followed::default() {
            ledger.save(pile)?;
        }
        Ok(followed)
    }
}
