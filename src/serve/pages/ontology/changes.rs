//! The forms that change the ontology.
//!
//! A change is made to the ontology as it is now, so two windows can work on different concepts.
//! One that was made on an older state of its own concept is refused.

use anyhow::{Result, bail};

use super::{render, take, with_tree};
use crate::ontology::ConceptId;
use crate::serve::background::locked;
use crate::serve::http::{Fields, StatusCode};
use crate::serve::pages::frame::{self, mistake};
use crate::serve::{Refusal, Request, Response, Site};
use crate::steward::editor::{self, Change, Draft, Editor};
use crate::thesaurus::edit::{self, Edit, Standing};
use crate::thesaurus::{Bond, read_number};

fn conflict(what: &str) -> Refusal {
    let message = format!("{what} in another window, so nothing was saved. This is how it is now.");
    Refusal::new(StatusCode::CONFLICT, message)
}

pub fn change(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let form = request.form()?;
    let attempt = || -> Result<_> {
        let mut held = locked(&site.draft);
        let editor = Editor::open(&site.disk)?;
        let draft = take(site, &mut held)?;
        let change = read(&draft, &form)?;
        let (draft, shown) = editor.change(draft, change)?;
        Ok(shown.map(|id| held.insert(draft).key(id)))
    };
    match attempt() {
        Ok(Some(key)) => Ok(Response::see_other(&format!("/ontology?concept={key}"))),
        Ok(None) => Ok(Response::see_other("/ontology")),
        Err(error) => refused(site, &form, error),
    }
}

/// The editor again, with the reason and with what the user had typed.
fn refused(site: &Site, form: &Fields, error: anyhow::Error) -> Result<Response> {
    let refusal = error.downcast().unwrap_or_else(mistake);
    let mut message = refusal.message.clone();
    if let Some(text) = form
        .get("text")
        .filter(|_| refusal.status == StatusCode::CONFLICT)
    {
        message += &format!("\nYou had typed: {text}");
    }
    let key = form.parsed("concept").unwrap_or_default();
    with_tree(site, |tree| {
        let chosen = key.and_then(|key| tree.draft.find(key));
        Ok(refusal.shown_as(render(site, tree, chosen, "", Some(&message))))
    })
}

/// The concept whose key is in a field, if there is a key.
fn concept(draft: &Draft, form: &Fields, field: &str) -> Result<Option<ConceptId>, Refusal> {
    let gone = || conflict("That concept was renamed or deleted");
    let key = form.parsed(field)?;
    key.map(|key| draft.find(key).ok_or_else(gone)).transpose()
}

fn read(draft: &Draft, form: &Fields) -> Result<Change> {
    let (ontology, chosen) = (&draft.ontology, concept(draft, form, "concept")?);
    let text = || form.required("text").map(str::to_owned);
    let given = |field| form.get(field).map(str::trim).filter(|it| !it.is_empty());
    let id = match (form.required("do")?, chosen) {
        ("add", _) => return Ok(Change::Add(text()?, chosen)),
        ("readmit", _) => return Ok(Change::Readmit(text()?)),
        ("drop", Some(id)) => return dropped(draft, form, id),
        (_, Some(id)) if form.parsed("seen")? == Some(draft.fingerprint(id)) => id,
        (_, Some(id)) => bail!(conflict(&format!("“{}” was changed", ontology.name(id)))),
        (_, None) => bail!("no concept is named"),
    };
    let at = || Ok::<_, Refusal>(form.parsed("at")?.unwrap_or(usize::MAX));
    let other = || given("other").map(|name| edit::named(ontology, name));
    let edit = match form.required("do")? {
        "delete" => return Ok(Change::Delete(id, form.get("branch").is_some())),
        "rename" => Edit::Rename(text()?, form.get("keep").is_some()),
        "move" => Edit::Move {
            from: None,
            to: other().transpose()?,
        },
        "add-label" => Edit::AddLabel(text()?, given("language").map(str::to_owned)),
        "remove-label" => Edit::RemoveLabel(at()?),
        "tie" => Edit::Tie(
            given("bond").map_or(Ok(Bond::Related), Bond::typed)?,
            edit::named(ontology, form.required("other")?)?,
        ),
        "untie" => Edit::Untie(at()?),
        "stand" => Edit::Stand(match form.required("standing")? {
            "topic" => Standing::Topic(read_number(form.required("weight")?)?),
            "background" => Standing::Background,
            "against" => Standing::Against,
            other => bail!("a concept cannot count as “{other}”"),
        }),
        "define" => Edit::Define(text()?),
        other => bail!("there is no change “{other}”"),
    };
    Ok(Change::Edit(id, edit))
}

/// A concept was dragged from under `from`, or from the top, onto `to`.
fn dropped(draft: &Draft, form: &Fields, id: ConceptId) -> Result<Change> {
    let (from, to) = (concept(draft, form, "from")?, concept(draft, form, "to")?);
    let concepts = &draft.ontology.concepts;
    let broader = &concepts[id.index()].broader;
    let is_shown = |above: &ConceptId| concepts[above.index()].kind.is_subject();
    let is_still_there = match from {
        Some(from) => broader.contains(&from),
        None => !broader.iter().any(is_shown) || form.get("from").is_none(),
    };
    if !is_still_there {
        bail!(conflict(&format!(
            "“{}” was moved",
            draft.ontology.name(id)
        )));
    }
    Ok(Change::Edit(id, Edit::Move { from, to }))
}

/// The right to change the whole ontology, if it is still the one that the user saw.
fn editor_at(site: &Site, fields: &Fields) -> Result<Editor> {
    let editor = Editor::open(&site.disk)?;
    if fields.parsed("version")? != Some(editor::version(&site.folder())?) {
        bail!(conflict("The ontology was changed"));
    }
    Ok(editor)
}

pub fn undo(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let form = request.form()?;
    match editor_at(site, &form).and_then(Editor::undo) {
        Ok(()) => Ok(Response::see_other("/ontology")),
        Err(error) => refused(site, &form, error),
    }
}

/// The body is the file itself.
pub fn import(site: &Site, request: &Request) -> Result<Response> {
    site.ensure_is_changeable()?;
    let mut held = locked(&site.draft);
    let (editor, name) = (
        editor_at(site, &request.query)?,
        request.query.required("name")?,
    );
    *held = None;
    *held = Some(
        editor
            .import(name, &mut &request.body[..])
            .map_err(frame::mistake)?,
    );
    Ok(Response::see_other("/ontology"))
}
