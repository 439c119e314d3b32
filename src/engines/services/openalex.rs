//! OpenAlex's `/works`.

use super::{Access, Query, Question, Reader, Request, Sheet};

pub(super) const PAGE_WORKS: u32 = 25;
const FIELDS: &str = "doi,title,locations,abstract_inverted_index";
/// So many words of an abstract are put back in order.
const ABSTRACT_WORDS: usize = 90;
const MAX_WORD_BYTES: usize = 64;
const MAX_ADDRESSES: usize = 16;

pub fn request(question: &Question<'_>) -> Request {
    let size = PAGE_WORKS.to_string();
    let page = (question.page + 1).to_string();
    let mut parameters = vec![
        ("per-page", size.as_str()),
        ("page", &page),
        ("select", FIELDS),
    ];
    let mut filters = Vec::new();
    match question.query {
        Query::Dois(_) => filters.push(format!("doi:{}", question.text)),
        Query::Author(..) => filters.push(format!("raw_author_name.search:{}", question.text)),
        _ => parameters.push(("search", question.text)),
    }
    filters.extend((!question.publishers).then(|| "is_oa:true".to_owned()));
    let filters = filters.join(",");
    parameters.extend((!filters.is_empty()).then_some(("filter", filters.as_str())));
    parameters.extend(question.key.map(|key| ("api_key", key.reveal())));
    question.request("/works", &parameters)
}

#[derive(Clone, Default)]
struct Location {
    is_open: bool,
    is_repository: bool,
    pdf: String,
    page: String,
}

#[derive(Default)]
pub struct Works {
    location: Location,
    locations: Vec<Location>,
    words: Vec<String>,
}

impl Reader for Works {
    fn leaf(&mut self, sheet: &mut Sheet, path: &str, text: &str) {
        let address = || text[..text.floor_char_boundary(4096)].to_owned();
        match path {
            "/meta/count" => sheet.total = text.parse().ok(),
            "/error" | "/message" => sheet.set_error(text),
            "/results/doi" => sheet.hit.set_doi(text),
            "/results/title" => sheet.hit.set_title(text),
            "/results/locations/is_oa" => self.location.is_open = text == "true",
            "/results/locations/source/type" => self.location.is_repository = text == "repository",
            "/results/locations/pdf_url" => self.location.pdf = address(),
            "/results/locations/landing_page_url" => self.location.page = address(),
            _ => {
                if let Some(word) = path.strip_prefix("/results/abstract_inverted_index/")
                    && let Ok(place @ ..ABSTRACT_WORDS) = text.parse()
                    && word.len() <= MAX_WORD_BYTES
                {
                    self.words
                        .resize(self.words.len().max(place + 1), String::new());
                    self.words[place] = word.to_owned();
                }
            }
        }
    }

    fn end(&mut self, sheet: &mut Sheet, path: &str) {
        if path == "/results/locations" {
            self.locations.push(std::mem::take(&mut self.location));
            // A repository is there to be harvested, which a journal's site may not be.
            self.locations
                .sort_by_key(|place| (!place.is_open, !(place.is_open && place.is_repository)));
            self.locations.truncate(MAX_ADDRESSES);
        } else if path == "/results" {
            for Location {
                is_open, pdf, page, ..
            } in self.locations.drain(..)
            {
                if is_open {
                    sheet.offer_copy(&pdf, Access::Open);
                }
                sheet.offer_copy(
                    &page,
                    if is_open {
                        Access::Open
                    } else {
                        Access::Publisher
                    },
                );
            }
            sheet
                .hit
                .set_snippet(&std::mem::take(&mut self.words).join(" "));
            sheet.end_entry();
        }
    }
}
