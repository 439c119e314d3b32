//! Works out what XML entities would expand to, since the RDF parser expands them without limit.

use anyhow::{Result, ensure};
use foldhash::HashMap;

/// Entities abbreviate namespaces. They may add this much to a file, and four times its size.
const ENTITY_ALLOWANCE_BYTES: usize = 1 << 20;

/// The entities of one document, and what their uses have added so far.
#[derive(Default)]
pub struct EntityBudget {
    sizes: HashMap<String, usize>,
    read_bytes: usize,
    added_bytes: usize,
}

impl EntityBudget {
    /// Notes the declarations in `text`.
    pub fn declare(&mut self, text: &str) {
        let tags = text.split('<');
        for declaration in tags.filter_map(|tag| tag.strip_prefix("!ENTITY")) {
            let declaration = declaration.trim_start();
            let declaration = declaration.strip_prefix('%').unwrap_or(declaration);
            let is_space = |letter: char| letter.is_ascii_whitespace();
            if let Some((name, rest)) = declaration.trim_start().split_once(is_space) {
                let value = rest.split('"').nth(1).unwrap_or_default();
                let size = value.len().saturating_add(self.expansion(value));
                let known = self.sizes.entry(name.to_owned()).or_default();
                *known = size.max(*known);
            }
        }
    }

    /// Counts the uses in the next piece of the document, and fails once they add too much.
    pub fn spend(&mut self, text: &str) -> Result<()> {
        self.read_bytes = self.read_bytes.saturating_add(text.len());
        self.added_bytes = self.added_bytes.saturating_add(self.expansion(text));
        let limit = ENTITY_ALLOWANCE_BYTES.saturating_add(self.read_bytes.saturating_mul(4));
        ensure!(
            self.added_bytes <= limit,
            "its XML entities would expand to more than {limit} bytes"
        );
        Ok(())
    }

    fn expansion(&self, text: &str) -> usize {
        let uses = text.split('&').skip(1);
        let sizes = uses.filter_map(|rest| self.sizes.get(rest.split_once(';')?.0));
        sizes.fold(0, |sum, &size| sum.saturating_add(size))
    }
}
