//! Terms and relations that a harvest has and its topic lacks.

use anyhow::Result;

use crate::crawl::TOPIC;
use crate::learning::{self, Budget, Learner, Suggestion};
use crate::ontology::Ontology;
use crate::pile::{Proposal, View};
use crate::settings::Settings;
use crate::storage::Folder;
use crate::thesaurus;

/// How many of the best pages are read, unless the user says otherwise.
pub const SUGGESTING_PAGES: usize = 100;

/// The topic that the crawler last compiled; empty if there is none.
pub(super) fn compiled_topic(folder: &Folder) -> Result<Ontology> {
    match folder.read(TOPIC)? {
        Some(_) => thesaurus::read(folder.describe(TOPIC).as_ref()),
        None => Ok(Ontology::default()),
    }
}

/// What the best `pages` suggest, less what is `decided` or has been deleted from the ontology.
pub fn suggestions(view: &View, pages: usize, decided: &[Proposal]) -> Result<Vec<Suggestion>> {
    let mut learner = Learner::new(Budget::COMMAND);
    learner.read_pile(view, pages)?;
    let dropped = Settings::load(&view.folder)?.unwrap_or_default().dropped;
    let dropped = dropped.into_iter().map(|term| Proposal {
        term,
        relation: None,
    });
    let unwanted: Vec<_> = decided.iter().cloned().chain(dropped).collect();
    let topic = compiled_topic(&view.folder)?;
    Ok(learning::suggest(learner, &topic, &unwanted))
}
