//! The ontology as a tree to edit, with one concept beside it and the consistency check.

mod changes;
mod concept;
mod overview;
mod tree;

use std::sync::MutexGuard;

use anyhow::Result;
use maud::{Markup, html};

pub use self::changes::{change, import, undo};
use self::tree::Tree;
use super::frame::{self, hidden, mistake};
use crate::ontology::ConceptId;
use crate::serve::background::locked;
use crate::serve::{Refusal, Request, Response, Site};
use crate::steward::editor::{self, Draft};
use crate::thesaurus::{self, Extent, Form};

const OFFERED_NAMES: usize = 12;
const DRAWN_CONCEPTS: usize = 150;

/// Takes the site's draft out of its place, after reading it if it is not up to date.
fn take(site: &Site, held: &mut MutexGuard<'_, Option<Draft>>) -> Result<Draft> {
    let (folder, version) = (site.folder(), editor::version(&site.folder())?);
    let kept = held.take().filter(|draft| draft.version == version);
    kept.map_or_else(|| Draft::read(&folder), Ok)
}

fn with_tree<T>(site: &Site, look: impl FnOnce(&Tree) -> Result<T>) -> Result<T> {
    let mut held = locked(&site.draft);
    let draft = take(site, &mut held)?;
    look(&Tree::new(held.insert(draft)))
}

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let key = request.query.parsed("concept")?;
    let sought = request.query.get("find").unwrap_or_default();
    with_tree(site, |tree| {
        let chosen = key.and_then(|key| tree.draft.find(key));
        let is_gone = key.is_some() && chosen.is_none();
        let problem = is_gone.then_some("That concept has been renamed or deleted.");
        Ok(render(site, tree, chosen, sought, problem))
    })
}

fn render(
    site: &Site,
    tree: &Tree,
    chosen: Option<ConceptId>,
    sought: &str,
    problem: Option<&str>,
) -> Response {
    let (draft, findings) = (tree.draft, thesaurus::check(&tree.draft.ontology));
    let content = html! {
        script type="module" src="/assets/editor.js" {}
        div.heading {
            h1 { "Ontology" }
            a.verdict href="/ontology#check" { (overview::verdict(&findings)) }
        }
        p.banner.alarm.message #problem role="alert" hidden[problem.is_none()] { (problem.unwrap_or_default()) }
        @if let Some(change) = &draft.last_change {
            form.banner method="post" action="/ontology/undo" {
                span role="status" { span.soft { "Last change: " } (change) }
                (hidden("version", draft.version))
                button.quiet { "Undo" }
            }
        }
        div.editor.has-choice[chosen.is_some()] {
            section.browse aria-label="Concepts" {
                form.row role="search" action="/ontology" {
                    input type="search" name="find" value=(sought) list="names" autocomplete="off" dir="auto"
                        aria-label="Find a concept" placeholder="Find a concept";
                    button { "Find" }
                }
                @if sought.trim().is_empty() { (tree.whole(chosen)) } @else { (tree.found(sought)) }
            }
            section.panel {
                @match chosen {
                    Some(id) => (concept::panel(tree, id, &findings)),
                    None => (overview::panel(tree, &findings)),
                }
            }
        }
        datalist #names {}
        form #drop method="post" action="/ontology/change" hidden {}
    };
    let name = chosen.map_or("Ontology", |id| draft.ontology.name(id));
    frame::page(site, "/ontology", name, content)
}

/// The concepts under one, for a branch that the user opens.
pub fn below(site: &Site, request: &Request) -> Result<Response> {
    let key = request.query.parsed("concept")?;
    with_tree(site, |tree| {
        let id = key.and_then(|key| tree.draft.find(key));
        let id = id.ok_or(Refusal::not_found("There is no such concept."))?;
        Ok(Response::html(tree.below(id)))
    })
}

/// Names that complete what the user is typing.
pub fn names(site: &Site, request: &Request) -> Result<Response> {
    let typed = request.query.required("find")?;
    with_tree(site, |tree| {
        let ids = tree.matching(typed).into_iter().take(OFFERED_NAMES);
        let options: Markup = html! { @for id in ids { option value=(tree.name(id)) {} } };
        Ok(Response::html(options))
    })
}

pub fn drawing(site: &Site, _: &Request) -> Result<Response> {
    let extent = Extent {
        depth: usize::MAX,
        concepts: DRAWN_CONCEPTS,
    };
    let picture = with_tree(site, |tree| {
        let (whole, branches) = (tree.draft.ontology.clone(), &tree.draft.vocabulary.branches);
        let topic = thesaurus::cut_to_branches(whole, branches)?;
        Ok(thesaurus::draw(&topic, &site.name, extent))
    })?;
    let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
    Ok(Response::new("image/svg+xml", picture).with("content-security-policy", policy))
}

pub fn export(site: &Site, request: &Request) -> Result<Response> {
    let offered = overview::EXPORTS
        .iter()
        .find(|(name, _)| *name == request.rest);
    let form = offered.and_then(|(name, _)| Form::of_name(name.as_ref()));
    let form = form.ok_or(Refusal::not_found("There is no such file."))?;
    let bytes = with_tree(site, |tree| {
        Ok(form.encode(&tree.draft.ontology).map_err(mistake)?)
    })?;
    Ok(Response::new("application/octet-stream", bytes).with("content-disposition", "attachment"))
}
