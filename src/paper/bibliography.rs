//! BibTeX and RIS files. One entry is a paper; several are a list of references.

use biblatex::{Bibliography, ChunksExt, Entry, ParseError, RawBibliography};
use biblib::{Citation, CitationParser, RisParser};
use regex_lite::Captures;

use super::front::{authors, keywords};
use super::line::{is_han, tidy};
use super::outline::{Outline, Reading};
use super::{Paper, PaperError, references};
use crate::page::Zone;

/// The others may use abbreviations that another file defines.
const BIBTEX_FIELDS: [&str; 8] = [
    "title",
    "author",
    "abstract",
    "keywords",
    "doi",
    "url",
    "howpublished",
    "note",
];

const CAUSE_LIMIT_CHARACTERS: usize = 200;

/// An entry, and the text in which its addresses are.
type Work = (Paper, String);

pub fn read_bibtex(text: &str) -> Result<Reading, PaperError> {
    let damaged = |error: ParseError| {
        let line = text
            .bytes()
            .take(error.span.start)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        damaged(&format!("BibTeX, line {line}"), error.kind)
    };
    let mut raw = RawBibliography::parse(text).map_err(damaged)?;
    // Merged files repeat keys, which matters only to those who cite by them.
    let keys: Vec<String> = (0..raw.entries.len())
        .map(|index| index.to_string())
        .collect();
    for (entry, key) in raw.entries.iter_mut().zip(&keys) {
        entry.v.key.v = key;
        entry.v.fields.retain(|field| {
            BIBTEX_FIELDS
                .iter()
                .any(|name| name.eq_ignore_ascii_case(field.key.v))
        });
    }
    let entries = Bibliography::from_raw(raw).map_err(damaged)?;
    gather(entries.iter().map(bibtex_work).collect(), "BibTeX")
}

fn bibtex_work(entry: &Entry) -> Work {
    let field = |name: &str| {
        let text = entry
            .get(name)
            .map(ChunksExt::format_verbatim)
            .unwrap_or_default();
        // The commands that the parser does not know mostly choose a type face.
        tidy(
            &pattern!(r"\\(?:text[a-z]{2}|emph|url|it|em|bf|rm|sc|mbox)\b ?|[{}]")
                .replace_all(&text, ""),
        )
    };
    let people = entry
        .author()
        .unwrap_or_default()
        .into_iter()
        .filter(|person| person.name != "others");
    let names = people.map(|person| {
        authors::given_name_first(&format!(
            "{} {} {}, {}",
            person.prefix, person.name, person.suffix, person.given_name
        ))
    });
    let paper = Paper {
        title: field("title"),
        authors: names.collect(),
        summary: field("abstract"),
        keywords: keywords::split(&field("keywords")),
        ..Paper::default()
    };
    (
        paper,
        ["doi", "url", "howpublished", "note"]
            .map(field)
            .join(" , ")
            .replace("\\_", "_"),
    )
}

pub fn read_ris(text: &str) -> Result<Reading, PaperError> {
    // A file that passed through an e-mail or a word processor has other spaces and dashes.
    let text = text.replace('\r', "\n");
    let text = pattern!(r"(?m)^([A-Z][A-Z\d])[ \t\xa0]+[-–—][ \xa0]?").replace_all(&text, "$1  - ");
    let text = pattern!(r"(?m)^(A[U1-4]  - )(.*)").replace_all(&text, |line: &Captures| {
        let names: Vec<_> = pattern!(";| & | and ")
            .split(&line[2])
            .map(with_comma)
            .collect();
        format!("{}{}", &line[1], names.join("; "))
    });
    let citations = RisParser::new()
        .parse(&text)
        .map_err(|error| damaged("RIS", error))?;
    gather(citations.into_iter().map(ris_work).collect(), "RIS")
}

/// A name as "family, given". The RIS parser would take the first word of any other for the family's.
fn with_comma(name: &str) -> String {
    let name = tidy(name);
    let are_initials = |word: &str| {
        let letters = word.replace(['.', '-'], "");
        letters.chars().all(char::is_uppercase) && letters.chars().count() <= 3
    };
    let words: Vec<_> = name.split(' ').collect();
    let family_words = words.iter().rposition(|word| !are_initials(word));
    let (family, initials) = words.split_at(family_words.map_or(words.len(), |last| last + 1));
    match name.split(',').collect::<Vec<_>>()[..] {
        [family, given, suffix] => format!("{family} {},{given}", suffix.trim()),
        [_] if !name.is_empty() && !name.contains(is_han) => {
            format!("{}, {}", family.join(" "), initials.join(" "))
        }
        _ => name,
    }
}

fn damaged(place: &str, cause: impl ToString) -> PaperError {
    let cause: String = cause
        .to_string()
        .chars()
        .take(CAUSE_LIMIT_CHARACTERS)
        .collect();
    PaperError::Damaged(format!("{place}: {cause}"))
}

fn ris_work(citation: Citation) -> Work {
    let names = citation.authors.into_iter().map(|author| {
        let given = [author.given_name, author.middle_name]
            .map(Option::unwrap_or_default)
            .join(" ");
        authors::given_name_first(&format!("{}, {given}", author.name))
    });
    let paper = Paper {
        title: tidy(&citation.title),
        authors: names.collect(),
        summary: tidy(&citation.abstract_text.unwrap_or_default()),
        keywords: keywords::split(&citation.keywords.join(";")),
        ..Paper::default()
    };
    (
        paper,
        citation
            .doi
            .into_iter()
            .chain(citation.urls)
            .collect::<Vec<_>>()
            .join(" , "),
    )
}

/// The entries are what the user chose, so their words count as the file's own.
fn gather(mut works: Vec<Work>, format: &str) -> Result<Reading, PaperError> {
    let mut outline = Outline::default();
    let mut references = Vec::new();
    for (paper, places) in &works {
        let title = Some(paper.title.clone()).filter(|title| !title.is_empty());
        let parts = [paper.authors.join(", "), paper.title.clone()];
        let text = parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(". ");
        let reference = references::with_addresses(title, &text, places);
        outline.block(
            &paper.title,
            if works.len() == 1 {
                Zone::Title
            } else {
                Zone::Heading
            },
        );
        paper
            .keywords
            .iter()
            .for_each(|keyword| outline.block(keyword, Zone::Heading));
        outline.block(&paper.summary, Zone::Body);
        outline.reference(&reference);
        references.push(reference);
    }
    let untitled = references
        .iter()
        .filter(|reference| reference.title.is_none())
        .count();
    let warning =
        (untitled > 0).then(|| format!("no title in {untitled} of {} entries", works.len()));
    let paper = match works.len() {
        0 => return Err(PaperError::Damaged(format!("no {format} entry was found"))),
        1 => works.remove(0).0,
        _ => Paper::default(),
    };
    Ok(outline.finish(Paper {
        references,
        warning,
        ..paper
    }))
}
