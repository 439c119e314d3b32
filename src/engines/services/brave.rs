//! The Brave Search API, for the web, images and videos.

use super::{Access, Medium, Question, Reader, Request, Sheet};

pub(super) const PAGE_RESULTS: u32 = 20;
/// `offset` counts pages, as far as this.
const LAST_PAGE: u32 = 9;
/// The service takes 50 words and 400 characters, of which a file type needs some.
const MAX_WORDS: usize = 49;
const MAX_CHARACTERS: usize = 386;

pub fn request(question: &Question<'_>) -> Option<Request> {
    let mut characters = 0;
    let fits = |word: &&str| {
        characters += word.chars().count() + 1;
        characters <= MAX_CHARACTERS
    };
    let mut words: Vec<_> = question
        .text
        .split(' ')
        .take(MAX_WORDS)
        .take_while(fits)
        .collect();
    words.extend((question.medium == Medium::Documents).then_some("filetype:pdf"));
    let (text, page) = (words.join(" "), question.page.to_string());
    let parameters = [
        ("q", text.as_str()),
        ("count", &PAGE_RESULTS.to_string()),
        ("offset", &page),
    ];
    let mut request = match (question.medium, question.page) {
        (Medium::Images, 0) => question.request("/res/v1/images/search", &parameters[..2]),
        (Medium::Video, ..=LAST_PAGE) => question.request("/res/v1/videos/search", &parameters),
        (Medium::Any | Medium::Pages | Medium::Documents, ..=LAST_PAGE) => {
            question.request("/res/v1/web/search", &parameters)
        }
        _ => return None,
    };
    // The service refuses any other value.
    request.headers = vec![("Accept", "application/json".into())];
    request.headers.extend(
        question
            .key
            .map(|key| ("X-Subscription-Token", key.reveal().to_owned())),
    );
    Some(request)
}

#[derive(Default)]
pub struct Results;

impl Reader for Results {
    fn leaf(&mut self, sheet: &mut Sheet, path: &str, text: &str) {
        match path.strip_prefix("/web").unwrap_or(path) {
            "/results/url" => sheet.offer_copy(text, Access::Web),
            "/results/title" => sheet.hit.set_title(text),
            "/results/description" => sheet.hit.set_snippet(text),
            "/results/properties/url" => sheet.hit.set_media(text),
            "/query/more_results_available" => sheet.is_last = text == "false",
            "/error/detail" => sheet.set_error(text),
            _ => {}
        }
    }

    fn end(&mut self, sheet: &mut Sheet, path: &str) {
        if matches!(path, "/web/results" | "/results") {
            sheet.end_entry();
        }
    }
}
