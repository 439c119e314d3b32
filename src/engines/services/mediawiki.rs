//! MediaWiki's `list=search`, with the site's own pattern for the addresses of its pages.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Access, Hit, MAX_HITS, Medium, Question, Reader, Request, Sheet};

pub(super) const PAGE_ARTICLES: u32 = 20;
const FILE_NAMESPACE: &str = "6";
/// What MediaWiki's own links escape, so that a result and a link to it are the same URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b';')
    .remove(b'@')
    .remove(b'$')
    .remove(b'!')
    .remove(b'*')
    .remove(b'(')
    .remove(b')')
    .remove(b',')
    .remove(b'/')
    .remove(b'~')
    .remove(b':');

pub fn request(question: &Question<'_>) -> Request {
    let size = PAGE_ARTICLES.to_string();
    let file_type = match question.medium {
        Medium::Any | Medium::Pages => "",
        Medium::Documents => " filetype:office",
        Medium::Images => " filetype:bitmap",
        Medium::Video => " filetype:video",
    };
    let (text, offset) = (
        format!("{}{file_type}", question.text),
        question.offset.to_string(),
    );
    let mut parameters = vec![
        ("action", "query"),
        ("format", "json"),
        ("meta", "siteinfo"),
        ("list", "search"),
        ("srsearch", &text),
        ("srprop", "snippet"),
        ("srlimit", size.as_str()),
        ("sroffset", &offset),
    ];
    parameters.extend((!file_type.is_empty()).then_some(("srnamespace", FILE_NAMESPACE)));
    let mut request = question.request("/api.php", &parameters);
    let given = question.engine.address.path();
    if given == "/" || given.starts_with("/wiki/") && !given.ends_with(".php") {
        request.url.set_path("/w/api.php");
    }
    request
}

#[derive(Default)]
pub struct Pages {
    /// Each with its title as a path.
    found: Vec<(Hit, String)>,
    name: String,
    article_path: Option<String>,
    has_more: bool,
}

impl Reader for Pages {
    fn leaf(&mut self, sheet: &mut Sheet, path: &str, text: &str) {
        match path {
            "/error/info" => sheet.set_error(text),
            "/continue/sroffset" | "/query-continue/search/sroffset" => self.has_more = true,
            "/query/general/articlepath" => self.article_path = Some(text.to_owned()),
            "/query/search/snippet" => sheet.hit.set_snippet(text),
            // No title is longer than 255 bytes and its namespace.
            "/query/search/title" if text.len() < 400 => {
                sheet.hit.set_title(text);
                self.name = utf8_percent_encode(&text.replace(' ', "_"), ESCAPED).to_string();
            }
            _ => {}
        }
    }

    fn end(&mut self, sheet: &mut Sheet, path: &str) {
        if path == "/query/search" && self.found.len() < MAX_HITS {
            self.found.push((
                std::mem::take(&mut sheet.hit),
                std::mem::take(&mut self.name),
            ));
        } else if path.is_empty() {
            let pattern = self.article_path.as_deref().unwrap_or("/wiki/$1");
            for (hit, name) in self.found.drain(..) {
                sheet.hit = hit;
                sheet.offer_copy(&pattern.replacen("$1", &name, 1), Access::Web);
                sheet.end_entry();
            }
            sheet.is_last = !self.has_more;
        }
    }
}
