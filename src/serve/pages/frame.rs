//! What surrounds every page, and the small parts that several use.

use maud::{DOCTYPE, Markup, html};

pub use crate::html::{day, figures, legible, outside_link};
use crate::pile::phrases::grouped;
use crate::serve::{Refusal, Request, Response, Site};

/// Entries in one stretch of a long list.
pub const PAGE_LENGTH: usize = 25;

const SECTIONS: &[(&str, &str)] = &[
    ("/", "Status"),
    ("/search", "Search"),
    ("/directory", "Directory"),
    ("/clusters", "Clusters"),
    ("/communities", "Communities"),
    ("/records", "Records"),
    ("/links", "Link health"),
    ("/marks", "Marks"),
    ("/suggestions", "Suggestions"),
    ("/ontology", "Ontology"),
    ("/report", "Report"),
];

/// A whole document that says nothing of the pile.
pub fn document(title: &str, body: Markup) -> Response {
    Response::html(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/browser.css";
                script type="module" src="/assets/browser.js" {}
            }
            body { (body) }
        }
    })
}

/// A page of the pile, under the tab whose path is `section`.
pub fn page(site: &Site, section: &str, title: &str, content: Markup) -> Response {
    page_for_query(site, section, title, "", content)
}

/// The same with a query in the search box.
pub fn page_for_query(
    site: &Site,
    section: &str,
    title: &str,
    query: &str,
    content: Markup,
) -> Response {
    let body = html! {
        a.skip href="#content" { "Skip to the content" }
        header.top {
            a.pile href="/" { img src="/assets/icon.svg" alt="" width="26" height="26"; bdi { (site.name) } }
            form role="search" action="/search" {
                input type="search" name="q" value=(query) dir="auto" aria-label="Search the harvest"
                    placeholder="Search the harvest";
                button { "Search" }
            }
            nav aria-label="Sections" {
                @for (path, name) in SECTIONS {
                    a href=(path) aria-current=[(*path == section).then_some("page")] { (name) }
                }
            }
        }
        main #content { (content) }
    };
    document(&format!("{title} · {}", site.name), body)
}

/// A path of ours with a query.
pub fn address(path: &str, fields: &[(&str, &str)]) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    format!("{path}?{}", query.extend_pairs(fields).finish())
}

/// The request's own address, with one field set, or removed if `value` is empty, and from the start.
pub fn varied(request: &Request, name: &str, value: &str) -> String {
    let fields = request.query.0.iter();
    let others = fields.filter(|(known, _)| known != name && known != "page");
    let mut fields: Vec<_> = others.map(|(name, value)| (&**name, &**value)).collect();
    fields.extend((!value.is_empty()).then_some((name, value)));
    address(request.target.split('?').next().unwrap_or("/"), &fields)
}

/// Sends the browser back to the page that its form was on.
pub fn back(request: &Request) -> Response {
    let referrer = request.header("referer").map(url::Url::parse);
    let own = referrer.and_then(Result::ok).map(|url| {
        let path = url[url::Position::BeforePath..url::Position::AfterQuery].to_owned();
        format!("/{}", path.trim_start_matches(['/', '\\']))
    });
    Response::see_other(own.as_deref().unwrap_or("/"))
}

/// How many entries come before the stretch that a request asks for.
pub fn skipped(request: &Request) -> Result<usize, Refusal> {
    let number: u16 = request.query.parsed("page")?.unwrap_or(1);
    Ok(usize::from(number.saturating_sub(1)) * PAGE_LENGTH)
}

/// Links to the stretches before and after this one.
pub fn pager(request: &Request, skipped: usize, total: usize) -> Markup {
    let (number, count) = (skipped / PAGE_LENGTH + 1, total.div_ceil(PAGE_LENGTH));
    let to = |number: usize| varied(request, "page", &number.to_string());
    html! {
        @if count > 1 || number > 1 {
            nav.pager aria-label="More of the list" {
                @if number > 1 { a rel="prev" href=(to((number - 1).min(count))) { "← Previous" } }
                span { "Page " (number) " of " (grouped(count as u64)) }
                @if number < count { a rel="next" href=(to(number + 1)) { "Next →" } }
            }
        }
    }
}

/// A hidden field.
pub fn hidden(name: &str, value: impl ToString) -> Markup {
    html! { input type="hidden" name=(name) value=(value.to_string()); }
}

/// A message of the kind that commands give, as a sentence.
pub fn sentence(message: &str) -> String {
    let message = message.trim();
    // The name of a file, or an address, keeps its spelling.
    let is_name = message
        .split(' ')
        .next()
        .is_some_and(|word| word.contains(['.', '/']));
    let (first, rest) = message.split_at(message.ceil_char_boundary(usize::from(!is_name)));
    let is_ended = message.ends_with(['.', '?', '…']) || message.contains('\n');
    first.to_uppercase() + rest + if is_ended { "" } else { "." }
}

/// The user's mistake, as a refusal.
pub fn mistake(error: anyhow::Error) -> Refusal {
    Refusal::bad(sentence(&format!("{error:#}")))
}
