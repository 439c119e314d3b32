//! JSON-LD: the strings that its contexts make IRIs. All of a file's contexts are read as one; where
//! that is wrong, the check of the repaired graph refuses the file.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use oxiri::Iri;
use serde_json::Value;

use super::moves::Moves;
use super::names;
use super::text::Edit;

struct Context {
    base: Iri<String>,
    /// Terms, prefixes and `@vocab`, with what they stand for.
    terms: BTreeMap<String, String>,
    /// The terms whose values are IRIs.
    coerced: BTreeSet<String>,
}

impl Context {
    fn gather(&mut self, value: &Value, is_context: bool) {
        for item in value.as_array().into_iter().flatten() {
            self.gather(item, is_context);
        }
        for (key, value) in value.as_object().into_iter().flatten() {
            match value
                .as_str()
                .or(value["@id"].as_str())
                .or(value["@reverse"].as_str())
            {
                Some(base) if is_context && key == "@base" => {
                    self.base = self.base.resolve_unchecked(base)
                }
                Some(meaning) if is_context => {
                    drop(self.terms.insert(key.clone(), meaning.to_owned()))
                }
                _ => {}
            }
            if is_context && (value["@type"] == "@id" || value["@type"] == "@vocab") {
                self.coerced.insert(key.clone());
            }
            self.gather(value, key == "@context");
        }
    }

    /// A keyword for its alias.
    fn keyword<'a>(&'a self, key: &'a str) -> &'a str {
        self.terms
            .get(key)
            .filter(|meaning| meaning.starts_with('@'))
            .map_or(key, String::as_str)
    }

    /// The new spelling of an IRI. `is_term`: it is read against `@vocab`, and not the base.
    fn moved(&self, name: &str, is_term: bool, moves: &Moves) -> Option<String> {
        let compact = name
            .split_once(':')
            .filter(|parts| !parts.1.starts_with("//"));
        if let Some((prefix, local)) = compact
            && let Some(namespace) = self.terms.get(prefix)
        {
            let to = moves.of_iri(&format!("{namespace}{local}"))?;
            let local = to
                .strip_prefix(namespace)
                .filter(|local| !local.starts_with("//"));
            return Some(local.map_or(to.to_owned(), |local| format!("{prefix}:{local}")));
        }
        if is_term && !name.contains(':') {
            return moves
                .of_iri(&format!("{}{name}", self.terms.get("@vocab")?))
                .map(str::to_owned);
        }
        let to = moves.of_iri(self.base.resolve_unchecked(name).as_str())?;
        Some(names::refer(&self.base, name, to))
    }

    /// `keys` lead to the string, the innermost last.
    fn string(&self, string: &str, is_key: bool, keys: &[String], moves: &Moves) -> Option<String> {
        let is_defined = self.terms.contains_key(string) || string.starts_with('@');
        let mut keys = keys.iter().rev().map(|key| self.keyword(key));
        if keys.clone().any(|key| key == "@context") {
            // A term's definition follows the move, and a namespace does not.
            let is_setting = keys
                .next()
                .is_some_and(|key| ["@base", "@vocab", "@language"].contains(&key));
            let is_definition =
                !is_key && !is_setting && !is_defined && !string.ends_with(['/', '#']);
            return is_definition.then(|| self.moved(string, true, moves))?;
        }
        match keys.find(|key| !["@list", "@set"].contains(key)) {
            Some("@value") => None,
            key if is_key || key == Some("@type") => {
                (!is_defined).then(|| self.moved(string, true, moves))?
            }
            Some(key) if key == "@id" || self.coerced.contains(key) => {
                self.moved(string, false, moves)
            }
            _ => None,
        }
    }
}

pub fn edits(text: &str, base: Iri<String>, moves: &Moves) -> Result<Vec<Edit>> {
    let mut context = Context {
        base,
        terms: BTreeMap::new(),
        coerced: BTreeSet::new(),
    };
    context.gather(&serde_json::from_str(text)?, false);
    // The latest key of each object that is open.
    let (mut keys, mut edits, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(start) = text[at..].find(['"', '{', '}']).map(|skip| at + skip) {
        at = start + 1;
        match text.as_bytes()[start] {
            b'{' => keys.push(String::new()),
            b'}' => drop(keys.pop()),
            _ => {
                let mut strings = serde_json::Deserializer::from_str(&text[start..]).into_iter();
                let string: String = strings.next().transpose()?.unwrap_or_default();
                at = start + strings.byte_offset();
                let is_key = text[at..].trim_start().starts_with(':');
                let outer = &keys[..keys.len().saturating_sub(is_key.into())];
                edits.extend(
                    context
                        .string(&string, is_key, outer, moves)
                        .map(|to| Edit::new(start + 1..at - 1, to)),
                );
                if let Some(key) = keys.last_mut().filter(|_| is_key) {
                    *key = string;
                }
            }
        }
    }
    Ok(edits)
}
