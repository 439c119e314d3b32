//! arXiv's query interface, which answers in Atom.

use super::feed::Entries;
use super::{Access, Question, Reader, Request, Sheet};

pub(super) const PAGE_PREPRINTS: u32 = 25;

pub fn request(question: &Question<'_>) -> Request {
    let start = question.offset.to_string();
    question.request(
        "/api/query",
        &[
            ("search_query", question.text),
            ("start", &start),
            ("max_results", &PAGE_PREPRINTS.to_string()),
        ],
    )
}

#[derive(Default)]
pub struct Preprints {
    entries: Entries,
    is_error: bool,
}

impl Reader for Preprints {
    fn leaf(&mut self, sheet: &mut Sheet, path: &str, text: &str) {
        match path {
            "/feed/entry/id" => self.is_error = text.contains("/api/errors"),
            "/feed/entry/summary" if self.is_error => sheet.set_error(text),
            _ => self.entries.leaf(sheet, path, text),
        }
    }

    fn end(&mut self, sheet: &mut Sheet, path: &str) {
        if path == "/feed/entry" && sheet.hit.access == Access::Web {
            sheet.hit.access = Access::Open;
        }
        if !self.is_error {
            self.entries.end(sheet, path);
        }
    }
}
