//! Marks, notes, seeds and blocks: all that the user has said, and the forms that say more.

use anyhow::Result;
use maud::{Markup, html};

use super::entries::{self, mark_buttons};
use super::frame::{self, PAGE_LENGTH, day, hidden, legible, mistake};
use crate::pile::{Steering, Wish};
use crate::serve::http::Fields;
use crate::serve::{Refusal, Request, Response, Site};
use crate::settings::{parse_address, parse_host};
use crate::steward::{check_wish, make_wishes};

pub fn page(site: &Site, request: &Request) -> Result<Response> {
    let (steering, index) = (Steering::read(&site.folder())?, site.index()?);
    let marked = steering.marks.iter().filter(|(_, _, mark)| mark.is_some());
    let noted = steering.notes.iter().filter(|(.., note)| !note.is_empty());
    let mut urls: Vec<_> = (marked.map(|(url, time_ms, _)| (url, time_ms)))
        .chain(noted.map(|(url, time_ms, _)| (url, time_ms)))
        .collect();
    urls.sort_by_key(|&(url, time_ms)| (url, std::cmp::Reverse(time_ms)));
    urls.dedup_by_key(|&mut (url, _)| url);
    urls.sort_by_key(|&(_, time_ms)| std::cmp::Reverse(time_ms));
    let skipped = frame::skipped(request)?;
    let content = html! {
        h1 { "Marks and notes" }
        p.lead { "The topic learns from every mark. A running crawl takes all of this up at once." }
        div.columns {
            section {
                h2 { "Pages" }
                @if urls.is_empty() { p.soft { "Nothing is marked yet. Every page in a list has two buttons for it." } }
                ol.entries {
                    @for &(url, time_ms) in urls.iter().skip(skipped).take(PAGE_LENGTH) {
                        (remark(url, index.document(url)?.map(|it| it.title), time_ms, &steering))
                    }
                }
                (frame::pager(request, skipped, urls.len()))
            }
            aside {
                h2 { "Starting points" }
                (in_force("/seed", "url", "Remove", steering.seeds.in_force()))
                (adding("/seed", "url", "A page, sitemap or feed", "Add"))
                h2 { "Blocked sites" }
                (in_force("/block", "site", "Unblock", steering.blocks.in_force()))
                (adding("/block", "site", "A site’s name", "Block"))
            }
        }
    };
    Ok(frame::page(site, "/marks", "Marks and notes", content))
}

fn remark(url: &str, title: Option<String>, time_ms: u64, steering: &Steering) -> Markup {
    let note = steering.notes.get(url).filter(|note| !note.is_empty());
    html! {
        li {
            p.title { (entries::link(url, title.as_deref().unwrap_or_default(), "")) }
            (mark_buttons(url, steering.marks.get(url).copied().flatten()))
            p.soft.facts {
                span { (day(time_ms / 1000)) }
                span { @if title.is_some() { (legible(url)) } @else { "not stored" } }
            }
            @if let Some(note) = note { p.note dir="auto" { (note) } }
        }
    }
}

fn in_force<'a>(
    action: &str,
    field: &str,
    verb: &str,
    subjects: impl Iterator<Item = &'a str>,
) -> Markup {
    html! {
        @for subject in subjects {
            form.line method="post" action=(action) {
                bdi { (legible(subject)) }
                (hidden(field, subject))
                button.quiet name="undo" value="1" { (verb) }
            }
        }
    }
}

fn adding(action: &str, field: &str, hint: &str, verb: &str) -> Markup {
    html! {
        form.row method="post" action=(action) {
            input name=(field) placeholder=(hint) aria-label=(hint) required;
            button { (verb) }
        }
    }
}

pub fn mark(site: &Site, request: &Request) -> Result<Response> {
    wish(site, request, |form| {
        let mark = match form.required("mark")? {
            "relevant" => Some(true),
            "irrelevant" => Some(false),
            "none" => None,
            _ => return Err(Refusal::bad("A mark is relevant, irrelevant or none.").into()),
        };
        Ok(Wish::Mark(url(form)?, mark))
    })
}

pub fn note(site: &Site, request: &Request) -> Result<Response> {
    wish(site, request, |form| {
        let text = form.required("text")?.trim().replace("\r\n", "\n");
        Ok(Wish::Note(url(form)?, text))
    })
}

pub fn seed(site: &Site, request: &Request) -> Result<Response> {
    wish(site, request, |form| {
        Ok(Wish::Seed(url(form)?, form.get("undo").is_none()))
    })
}

pub fn block(site: &Site, request: &Request) -> Result<Response> {
    wish(site, request, |form| {
        let host = parse_host(form.required("site")?)?;
        Ok(Wish::Block(host, form.get("undo").is_none()))
    })
}

fn url(form: &Fields) -> Result<String> {
    Ok(parse_address(form.required("url")?)?.into())
}

/// Makes the wish that a form stands for, and goes back to the form's page.
pub(super) fn wish(
    site: &Site,
    request: &Request,
    read: impl FnOnce(&Fields) -> Result<Wish>,
) -> Result<Response> {
    site.ensure_is_changeable()?;
    let wish = read(&request.form()?).map_err(mistake)?;
    check_wish(&wish).map_err(mistake)?;
    make_wishes(&site.disk, vec![wish])?;
    Ok(frame::back(request))
}
