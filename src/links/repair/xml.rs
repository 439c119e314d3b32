//! RDF/XML: IRIs in attributes, with their entities and bases, and in the names of elements and
//! attributes. Literals, comments and declarations stay as they are.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use oxiri::Iri;
use quick_xml::escape::{escape, resolve_xml_entity, unescape_with};
use quick_xml::events::Event;

use super::html::Tag;
use super::moves::Moves;
use super::names;
use super::text::{Edit, place};
use crate::links::triples::RDF_NAMESPACE;

/// What holds within an element.
#[derive(Clone)]
struct Scope {
    base: Rc<Iri<String>>,
    prefixes: Rc<BTreeMap<String, String>>,
    /// Whether its children are a literal.
    is_literal: bool,
    /// The name that its end tag must get.
    new_name: Option<String>,
}

struct Finder<'a> {
    text: &'a str,
    moves: &'a Moves,
    entities: BTreeMap<String, String>,
    edits: Vec<Edit>,
}

/// The text must have been read as RDF, which limits what its entities expand to.
pub fn edits(text: &str, base: Iri<String>, moves: &Moves) -> Result<Vec<Edit>> {
    let mut finder = Finder {
        text,
        moves,
        entities: BTreeMap::new(),
        edits: Vec::new(),
    };
    let outermost = Scope {
        base: base.into(),
        prefixes: Rc::default(),
        is_literal: false,
        new_name: None,
    };
    let (mut reader, mut scopes) = (quick_xml::Reader::from_str(text), Vec::new());
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event()?;
        let written = text
            .get(start..reader.buffer_position() as usize)
            .unwrap_or_default();
        let tag = || Tag::read(written.trim_start_matches(['<', '/'])).0;
        match event {
            Event::DocType(_) => finder.declare(written)?,
            Event::Start(_) => {
                scopes.push(finder.element(&tag(), scopes.last().unwrap_or(&outermost))?)
            }
            Event::Empty(_) => drop(finder.element(&tag(), scopes.last().unwrap_or(&outermost))?),
            Event::End(_) => {
                if let Some(name) = scopes.pop().and_then(|scope| scope.new_name) {
                    finder.replace(tag().name, name);
                }
            }
            Event::Eof => return Ok(finder.edits),
            _ => {}
        }
    }
}

impl Finder<'_> {
    fn declare(&mut self, doctype: &str) -> Result<()> {
        for declaration in doctype.split("<!ENTITY").skip(1) {
            let mut parts = declaration.split('"');
            if let (Some(name), Some(value)) = (parts.next(), parts.next()) {
                self.entities
                    .insert(name.trim().to_owned(), self.unescape(value)?);
            }
        }
        Ok(())
    }

    fn unescape(&self, value: &str) -> Result<String> {
        let entity = |name: &str| {
            resolve_xml_entity(name).or_else(|| self.entities.get(name).map(String::as_str))
        };
        Ok(unescape_with(value, entity)?.into_owned())
    }

    fn element(&mut self, tag: &Tag<'_>, outer: &Scope) -> Result<Scope> {
        let mut scope = Scope {
            new_name: None,
            ..outer.clone()
        };
        if scope.is_literal {
            return Ok(scope);
        }
        for &(name, value) in &tag.attributes {
            if name == "xml:base" {
                scope.base = scope.base.resolve_unchecked(&self.unescape(value)?).into();
            } else if let Some(prefix) = name
                .strip_prefix("xmlns:")
                .or((name == "xmlns").then_some(""))
            {
                Rc::make_mut(&mut scope.prefixes).insert(prefix.to_owned(), self.unescape(value)?);
            }
        }
        scope.new_name = self.rename(tag.name, tag, &mut scope)?;
        for &(name, value) in &tag.attributes {
            let Some((prefix, local)) = name.split_once(':') else {
                continue;
            };
            let is_rdf = scope
                .prefixes
                .get(prefix)
                .is_some_and(|it| it == RDF_NAMESPACE);
            match local {
                "about" | "resource" | "datatype" | "type" if is_rdf => {
                    self.reference(value, &scope.base)?
                }
                "parseType" if is_rdf => {
                    scope.is_literal = !["Resource", "Collection"].contains(&value)
                }
                "ID" if is_rdf => self.identifier(local, value, &scope.base),
                _ => drop(self.rename(name, tag, &mut scope)?),
            }
        }
        Ok(scope)
    }

    /// Edits an `rdf:ID`, which becomes `rdf:about` if the resource has left the document.
    fn identifier(&mut self, name: &str, value: &str, base: &Iri<String>) {
        let reference = format!("#{value}");
        let Some(to) = self
            .moves
            .of_iri(base.resolve_unchecked(&reference).as_str())
        else {
            return;
        };
        let to = names::refer(base, &reference, to);
        match to.strip_prefix('#').filter(|id| is_xml_name(id)) {
            Some(id) => self.replace(value, id),
            None => {
                self.replace(name, "about");
                self.replace(value, escape(&to));
            }
        }
    }

    /// Edits an attribute's value. One that began with an entity does so again, if one fits.
    fn reference(&mut self, value: &str, base: &Iri<String>) -> Result<()> {
        let reference = self.unescape(value)?;
        let Some(to) = self
            .moves
            .of_iri(base.resolve_unchecked(&reference).as_str())
        else {
            return Ok(());
        };
        let to = names::refer(base, &reference, to);
        let entity = value
            .strip_prefix('&')
            .and_then(|rest| rest.split_once(';'));
        let written = match entity
            .and_then(|(name, _)| names::shorten(&self.entities, name, &to, |_| true))
        {
            Some((name, rest)) => format!("&{name};{}", escape(rest)),
            None => escape(&to).into_owned(),
        };
        self.replace(value, written);
        Ok(())
    }

    /// Edits the name of a class or property that has moved, and gives the new one. If no prefix
    /// fits, the tag gets the declaration of another.
    fn rename(&mut self, name: &str, tag: &Tag<'_>, scope: &mut Scope) -> Result<Option<String>> {
        let (prefix, local) = name.split_once(':').unwrap_or(("", name));
        let iri = scope
            .prefixes
            .get(prefix)
            .map(|namespace| format!("{namespace}{local}"));
        let Some(to) = iri.and_then(|iri| self.moves.of_iri(&iri)) else {
            return Ok(None);
        };
        // An attribute is never in the default namespace.
        let short = names::shorten(&scope.prefixes, prefix, to, is_xml_name);
        let renamed = match short.filter(|short| !short.0.is_empty() || prefix.is_empty()) {
            Some(("", local)) => local.to_owned(),
            Some((prefix, local)) => format!("{prefix}:{local}"),
            None => {
                let mut cuts = (1..to.len()).filter_map(|at| to.split_at_checked(at));
                let (namespace, local) =
                    cuts.find(|cut| is_xml_name(cut.1)).with_context(|| {
                        format!("RDF/XML cannot name the class or property {to}; use Turtle")
                    })?;
                let mut unused = (1_u32..).map(|number| format!("moved{number}"));
                let prefix = unused
                    .find(|prefix| !scope.prefixes.contains_key(prefix))
                    .unwrap_or_default();
                self.replace(
                    &tag.name[tag.name.len()..],
                    format!(" xmlns:{prefix}=\"{}\"", escape(namespace)),
                );
                Rc::make_mut(&mut scope.prefixes).insert(prefix.clone(), namespace.to_owned());
                format!("{prefix}:{local}")
            }
        };
        self.replace(name, &renamed);
        Ok(Some(renamed))
    }

    fn replace(&mut self, slice: &str, with: impl Into<String>) {
        self.edits.push(Edit::new(place(self.text, slice), with));
    }
}

fn is_xml_name(name: &str) -> bool {
    names::is_plain_name(name) && !name.starts_with(|first: char| first.is_ascii_digit())
}
