//! Crossref's `/works`. It knows only publishers' copies, of which some have an open licence.

use super::{Access, Query, Question, Reader, Request, Sheet};

pub(super) const PAGE_WORKS: u32 = 20;
const FIELDS: &str = "DOI,URL,title,abstract,license,resource";

pub fn request(question: &Question<'_>) -> Request {
    let size = PAGE_WORKS.to_string();
    let field = match question.query {
        Query::Author(..) => "query.author",
        _ => "query.bibliographic",
    };
    let offset = question.offset.to_string();
    let mut parameters = vec![
        (field, question.text),
        ("rows", size.as_str()),
        ("offset", &offset),
        ("select", FIELDS),
    ];
    let mail = question
        .contact
        .filter(|contact| contact.contains('@') && !contact.contains('/'));
    parameters.extend(mail.map(|mail| ("mailto", mail.trim_start_matches("mailto:"))));
    question.request("/works", &parameters)
}

#[derive(Default)]
pub struct Works {
    page: String,
    resolver: String,
    is_open: bool,
}

impl Reader for Works {
    fn leaf(&mut self, sheet: &mut Sheet, path: &str, text: &str) {
        match path {
            "/message/total-results" => sheet.total = text.parse().ok(),
            "/message/message" => sheet.set_error(text),
            "/message/items/DOI" => sheet.hit.set_doi(text),
            "/message/items/title" => sheet.hit.set_title(text),
            "/message/items/abstract" => sheet.hit.set_snippet(text),
            "/message/items/URL" => self.resolver = text.to_owned(),
            "/message/items/resource/primary/URL" => self.page = text.to_owned(),
            "/message/items/license/URL" => self.is_open |= text.contains("creativecommons.org/"),
            _ => {}
        }
    }

    fn end(&mut self, sheet: &mut Sheet, path: &str) {
        if path == "/message/items" {
            let Self {
                page,
                resolver,
                is_open,
            } = std::mem::take(self);
            sheet.offer_copy(
                &page,
                if is_open {
                    Access::Open
                } else {
                    Access::Publisher
                },
            );
            sheet.offer_copy(&resolver, Access::Publisher);
            sheet.end_entry();
        }
    }
}
