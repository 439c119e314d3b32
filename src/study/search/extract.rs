//! The passage of a page that best shows why it was found.

use std::ops::Range;

use foldhash::HashMap;
use maud::{Markup, Render, html};

use super::analysis::{Analyzer, spans};
use super::pattern::{Pattern, Term};
use crate::text::is_han;

/// About 45 English words, or 90 Chinese characters.
const EXTRACT_BYTES: usize = 280;
/// The most that is shown before the first match.
const LEAD_BYTES: usize = 90;
/// Matches that lie within so many tokens fit one extract.
const WINDOW_TOKENS: usize = 28;
/// A paragraph of so many tokens is prose, and not a heading or a cell.
const PROSE_TOKENS: usize = 16;
const MAX_MATCHES: usize = 10_000;
const ELLIPSIS: &str = "…";

/// A passage of plain text on one line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extract {
    /// It starts or ends with an ellipsis where a sentence is cut.
    pub text: String,
    /// The bytes of `text` that match, in order and apart.
    pub highlights: Vec<Range<usize>>,
}

impl Extract {
    /// The text in pieces, each with whether it is highlighted.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, bool)> {
        let inner = self
            .highlights
            .iter()
            .flat_map(|range| [range.start, range.end]);
        let ends = [0]
            .into_iter()
            .chain(inner.clone())
            .zip(inner.chain([self.text.len()]));
        let pieces = ends
            .map(|(start, end)| &self.text[start..end])
            .zip([false, true].into_iter().cycle());
        pieces.filter(|(piece, _)| !piece.is_empty())
    }
}

/// Escaped text, with `<mark>` around the matches.
impl Render for Extract {
    fn render(&self) -> Markup {
        html! {
            @for (piece, is_highlighted) in self.pieces() {
                @if is_highlighted { mark { (piece) } } @else { (piece) }
            }
        }
    }
}

/// The passage of `text` that has most of some words and phrases, in any inflection; or else its
/// opening. `language` is the tag that the text declares, and may be empty.
pub fn extract(text: &str, language: &str, sought: &[impl AsRef<str>]) -> Extract {
    let terms = sought
        .iter()
        .map(|label| Term::in_any_language([label].into_iter()));
    Extractor::new(terms.collect()).extract(text, language, "")
}

struct Match {
    paragraph: Range<usize>,
    tokens: Range<usize>,
    term: usize,
}

/// Finds the same terms in one text after another.
pub struct Extractor {
    /// Each pattern with its term's number, by its first token; under "" if that is a prefix.
    patterns: HashMap<String, Vec<(Pattern, usize)>>,
    terms: usize,
    analyzer: Analyzer,
}

impl Extractor {
    pub fn new(terms: Vec<Term>) -> Self {
        let (mut patterns, count) = (HashMap::<_, Vec<_>>::default(), terms.len());
        for (number, term) in terms.into_iter().enumerate() {
            for (pattern, _) in term.patterns {
                let is_open = pattern.is_prefix && pattern.tokens.len() == 1;
                let first = if is_open {
                    String::new()
                } else {
                    pattern.tokens[0].clone()
                };
                patterns.entry(first).or_default().push((pattern, number));
            }
        }
        Self {
            patterns,
            terms: count,
            analyzer: Analyzer::default(),
        }
    }

    /// If the text has no match, the extract is of the description, or else of the text's opening.
    pub fn extract(&mut self, text: &str, language: &str, description: &str) -> Extract {
        let (matches, best) = self.matches(text, language);
        match best {
            Some(best) => {
                let Match {
                    paragraph, tokens, ..
                } = &matches[best];
                let at = paragraph.start + spans(&text[paragraph.clone()])[tokens.start].start;
                cut(text, start_before(text, paragraph.start, at), &matches)
            }
            None if !description.is_empty() => self.extract(description, language, ""),
            None => {
                let prose = text
                    .split_inclusive('\n')
                    .position(|line| line.len() >= LEAD_BYTES);
                let skipped = text.split_inclusive('\n').take(prose.unwrap_or(0));
                cut(text, skipped.map(str::len).sum(), &[])
            }
        }
    }

    /// The matches, at least as far as the best passage reaches, and the first one in that.
    fn matches(&mut self, text: &str, language: &str) -> (Vec<Match>, Option<usize>) {
        self.analyzer.start(language);
        let (mut matches, mut best) = (Vec::<Match>::new(), None::<((usize, bool, usize), usize)>);
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let is_settled = best.is_some_and(|((terms, is_prose, _), at)| {
                terms == self.terms && is_prose && start > matches[at].paragraph.end + EXTRACT_BYTES
            });
            if is_settled || matches.len() >= MAX_MATCHES || self.terms == 0 {
                break;
            }
            let first = matches.len();
            let is_prose = self.scan(text, start..start + line.len(), &mut matches) >= PROSE_TOKENS;
            for at in first..matches.len() {
                let reach = matches[at].tokens.start + WINDOW_TOKENS;
                let near = matches[at..]
                    .iter()
                    .take_while(|other| other.tokens.start < reach);
                let mut terms: Vec<_> = near.map(|other| other.term).collect();
                let times = terms.len();
                terms.sort_unstable();
                terms.dedup();
                let merit = (terms.len(), is_prose, times);
                if best.is_none_or(|(known, _)| merit > known) {
                    best = Some((merit, at));
                }
            }
            start += line.len();
        }
        self.analyzer.forms.clear();
        (matches, best.map(|(_, at)| at))
    }

    /// Adds the matches in a paragraph, and gives the number of its tokens.
    fn scan(&mut self, text: &str, paragraph: Range<usize>, matches: &mut Vec<Match>) -> usize {
        let (mut joined, mut ends) = (String::new(), vec![0]);
        let language = self.analyzer.language_of(&text[paragraph.clone()]);
        self.analyzer
            .tokens(&text[paragraph.clone()], language, |token| {
                joined.push_str(token);
                ends.push(joined.len());
            });
        let (count, token) = (ends.len() - 1, |at: usize| &joined[ends[at]..ends[at + 1]]);
        let open = self.patterns.get("");
        for at in 0..count {
            for (pattern, term) in self
                .patterns
                .get(token(at))
                .into_iter()
                .chain(open)
                .flatten()
            {
                let length = pattern.tokens.len();
                let fits = |place| at + place < count && pattern.accepts(place, token(at + place));
                if (0..length).all(fits) && matches.len() < MAX_MATCHES {
                    // A last pair of Chinese characters reaches into the next token.
                    let overhang = pattern.tokens[length - 1]
                        .chars()
                        .nth(1)
                        .is_some_and(is_han);
                    let tokens = at..at + length + usize::from(overhang);
                    matches.push(Match {
                        paragraph: paragraph.clone(),
                        tokens,
                        term: *term,
                    });
                }
            }
        }
        count
    }
}

/// The start of the paragraph or sentence in which `at` lies, if that is near, or else of a word.
fn start_before(text: &str, paragraph_start: usize, at: usize) -> usize {
    let earliest = text.ceil_char_boundary(at.saturating_sub(LEAD_BYTES));
    if earliest <= paragraph_start {
        return paragraph_start;
    }
    let after = |mark: &&str| Some(earliest + text[earliest..at].find(mark)? + mark.len());
    [". ", "。", " "].iter().find_map(after).unwrap_or(earliest)
}

fn cut(text: &str, start: usize, matches: &[Match]) -> Extract {
    let ends_sentence = |at: usize| {
        text[..at]
            .trim_end_matches(' ')
            .ends_with(['\n', '.', '?', '!', '。', '？', '！'])
    };
    let mut end = text.floor_char_boundary(start + EXTRACT_BYTES);
    if end < text.len() {
        let earliest = text.ceil_char_boundary(end - LEAD_BYTES);
        let last = |marks: &[&str]| {
            marks
                .iter()
                .filter_map(|mark| Some(text[earliest..end].rfind(mark)? + mark.trim_end().len()))
                .max()
        };
        end = last(&[". ", ".\n", "。"])
            .or(last(&[" ", "\n"]))
            .map_or(end, |at| earliest + at);
    }
    let opening = if start == 0 || ends_sentence(start) {
        ""
    } else {
        ELLIPSIS
    };
    let closing = if end == text.len() || ends_sentence(end) {
        ""
    } else {
        ELLIPSIS
    };
    let mut highlights: Vec<Range<usize>> = Vec::new();
    for group in matches.chunk_by(|one, other| one.paragraph == other.paragraph) {
        let paragraph = &group[0].paragraph;
        if paragraph.end <= start || paragraph.start >= end {
            continue;
        }
        let spans = spans(&text[paragraph.clone()]);
        let shown = |at: usize| (paragraph.start + at).clamp(start, end) - start + opening.len();
        for Match { tokens, .. } in group {
            let range = shown(spans[tokens.start].start)..shown(spans[tokens.end - 1].end);
            match highlights.last_mut() {
                _ if range.is_empty() => {}
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => highlights.push(range),
            }
        }
    }
    let text = format!("{opening}{}{closing}", text[start..end].replace('\n', " "));
    Extract { text, highlights }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn marked(text: &str, sought: &[&str]) -> String {
        extract(text, "", sought).render().into_string()
    }

    #[test]
    fn marks_inflections_phrases_and_either_script() {
        assert_eq!(
            marked("A <b> Tern nested by sea-birds.", &["terns", "sea bird"]),
            "A &lt;b&gt; <mark>Tern</mark> nested by <mark>sea-birds</mark>."
        );
        assert_eq!(
            marked("國家圖書館的鳥類", &["图书馆", "鸟"]),
            "國家<mark>圖書館</mark>的<mark>鳥</mark>類"
        );
    }

    #[test]
    fn takes_the_sentence_with_most_of_the_terms() {
        let filler = "Nothing much is said in this one. ".repeat(20);
        let text = format!("Terns\n{filler}A tern. {filler}A puffin met a tern. {filler}");
        let shown = marked(&text, &["tern", "puffin"]);
        assert!(
            shown.starts_with("Nothing") && shown.ends_with("one."),
            "{shown}"
        );
        assert!(
            shown.contains("<mark>puffin</mark> met a <mark>tern</mark>"),
            "{shown}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_part_of_a_chinese_text_is_found(parts in prop::array::uniform3("[图書馆鸟类]{1,5}(，[古籍]{1,2})?")) {
            let extract = extract(&parts.concat(), "", &[&parts[1]]);
            let (start, end) = (parts[0].len(), parts[0].len() + parts[1].len());
            prop_assert!(extract.highlights.iter().any(|range| range.start <= start && end <= range.end));
        }

        #[test]
        fn a_word_that_is_there_is_highlighted(before in "[a-c图書 .。\n]{0,400}", after in "(\\PC|[ \n]){0,300}") {
            let extract = extract(&format!("{before} Tern {after}"), "", &["tern"]);
            prop_assert!(extract.pieces().any(|piece| piece == ("Tern", true)), "{:?}", extract);
            prop_assert!(extract.text.len() <= EXTRACT_BYTES + 2 * ELLIPSIS.len());
        }
    }
}
