//! Reads a query: words, "phrases", prefixes, fields, AND, OR, NOT and brackets.
//!
//! Titles get pasted in as they are, so stray quotation marks, brackets and colons are forgiven.

use std::iter::Peekable;

use crate::study::QueryError;
use crate::text::is_word_letter;

/// Room for a pasted abstract.
const MAX_QUERY_BYTES: usize = 4096;
const MAX_NESTING: usize = 32;
const QUOTES: [char; 10] = ['"', '“', '”', '„', '«', '»', '「', '」', '『', '』'];

/// A column of the full text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    Title,
    Headings,
    Description,
    Text,
}

/// What a term is compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    /// The words of one column, or of all.
    Words(Option<Column>),
    Site,
    Url,
    Language,
    MediaType,
    Concept,
    /// A field of the page's records.
    Record(&'static str),
}

const FIELDS: [(&str, Field); 16] = [
    ("title", Field::Words(Some(Column::Title))),
    ("heading", Field::Words(Some(Column::Headings))),
    ("description", Field::Words(Some(Column::Description))),
    ("text", Field::Words(Some(Column::Text))),
    ("site", Field::Site),
    ("host", Field::Site),
    ("url", Field::Url),
    ("lang", Field::Language),
    ("language", Field::Language),
    ("type", Field::MediaType),
    ("concept", Field::Concept),
    ("author", Field::Record("author")),
    ("year", Field::Record("year")),
    ("journal", Field::Record("journal")),
    ("keyword", Field::Record("keyword")),
    ("doi", Field::Record("doi")),
];

/// A word as typed, or what stood between quotation marks.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    pub field: Field,
    pub text: String,
    pub is_quoted: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Leaf(Leaf),
    All(Vec<Query>),
    Any(Vec<Query>),
    Not(Box<Query>),
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, QueryError> {
        if text.len() > MAX_QUERY_BYTES {
            return refuse(&format!("the query is longer than {MAX_QUERY_BYTES} bytes"));
        }
        let text: String = text.chars().map(half_width).collect();
        let tokens = without_idle_brackets(tokens(&text));
        if tokens.is_empty() {
            return refuse("the query has no letters or digits to look for");
        }
        any(&mut tokens.into_iter().peekable(), Field::Words(None), 0)
    }

    /// Whether it is only words, with nothing that insists on any of them.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.field == Field::Words(None) && !leaf.is_quoted,
            Self::All(parts) => parts.iter().all(Self::is_plain),
            _ => false,
        }
    }
}

fn refuse<T>(message: &str) -> Result<T, QueryError> {
    Err(QueryError(message.to_owned()))
}

/// A Chinese keyboard gives brackets, colons and letters in full width.
fn half_width(letter: char) -> char {
    match letter {
        '！'..='～' => char::from((letter as u32 - 0xFEE0) as u8),
        _ => letter,
    }
}

#[derive(Debug, PartialEq)]
enum Token {
    Word(String),
    Phrase(String),
    Field(Field),
    And,
    Or,
    Not,
    Open,
    Close,
}

type Tokens = Peekable<std::vec::IntoIter<Token>>;

fn tokens(text: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (token, after) = next_token(rest, tokens.last());
        tokens.extend(token);
        rest = after.trim_start();
    }
    tokens
}

/// The token that `text` starts with, if that means anything, and what follows it.
fn next_token<'a>(text: &'a str, last: Option<&Token>) -> (Option<Token>, &'a str) {
    let with_letters = |text: &str| text.contains(is_word_letter).then(|| text.to_owned());
    let opens = |next: char| is_word_letter(next) || next == '(' || QUOTES.contains(&next);
    let is_value = matches!(last, Some(Token::Field(_)));
    if let Some(after) = text.strip_prefix('(') {
        return (Some(Token::Open), after);
    } else if let Some(after) = text.strip_prefix(')') {
        return (Some(Token::Close), after);
    } else if let Some(inside) = text.strip_prefix(QUOTES) {
        let (phrase, after) = inside.split_once(QUOTES).unwrap_or((inside, ""));
        return (with_letters(phrase).map(Token::Phrase), after);
    } else if let Some(after) = text.strip_prefix(['-', '−'])
        && after.starts_with(opens)
        && !is_value
    {
        return (Some(Token::Not), after);
    }
    if let Some((name, value)) = text.split_once(':')
        && let Some((_, field)) = FIELDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        && !is_value
        && !value.trim().is_empty()
        // In "natural language: a survey", the colon is only a colon.
        && !(value.starts_with(char::is_whitespace) && matches!(last, Some(Token::Word(_))))
    {
        return (Some(Token::Field(*field)), value);
    }
    let ends =
        |letter: char| letter.is_whitespace() || "()".contains(letter) || QUOTES.contains(&letter);
    let (word, after) = text.split_at(text.find(ends).unwrap_or(text.len()));
    let token = match word {
        "AND" | "&&" if !is_value => Some(Token::And),
        "OR" | "||" if !is_value => Some(Token::Or),
        "NOT" if !is_value => Some(Token::Not),
        _ => with_letters(word).map(Token::Word),
    };
    (token, after)
}

/// Drops brackets that are empty, as in `main()`, or that close nothing, as in `1)`.
fn without_idle_brackets(tokens: Vec<Token>) -> Vec<Token> {
    let (mut kept, mut depth) = (Vec::new(), 0_usize);
    for token in tokens {
        match token {
            Token::Close if depth == 0 => continue,
            Token::Close => depth -= 1,
            Token::Open => depth += 1,
            _ => {}
        }
        if token != Token::Close || kept.pop_if(|last| *last == Token::Open).is_none() {
            kept.push(token);
        }
    }
    while kept.pop_if(|last| *last == Token::Open).is_some() {}
    kept
}

fn joined(mut parts: Vec<Query>, join: fn(Vec<Query>) -> Query) -> Query {
    match parts.len() {
        1 => parts.remove(0),
        _ => join(parts),
    }
}

fn any(tokens: &mut Tokens, field: Field, depth: usize) -> Result<Query, QueryError> {
    let mut choices = vec![all(tokens, field, depth)?];
    while tokens.next_if_eq(&Token::Or).is_some() {
        choices.push(all(tokens, field, depth)?);
    }
    Ok(joined(choices, Query::Any))
}

fn all(tokens: &mut Tokens, field: Field, depth: usize) -> Result<Query, QueryError> {
    let mut parts = vec![one(tokens, field, depth)?];
    while !matches!(tokens.peek(), None | Some(Token::Or | Token::Close)) {
        tokens.next_if_eq(&Token::And);
        parts.push(one(tokens, field, depth)?);
    }
    Ok(joined(parts, Query::All))
}

fn one(tokens: &mut Tokens, field: Field, depth: usize) -> Result<Query, QueryError> {
    if depth > MAX_NESTING {
        return refuse(&format!("the query is nested more than {MAX_NESTING} deep"));
    }
    let leaf = |text, is_quoted| {
        Ok(Query::Leaf(Leaf {
            field,
            text,
            is_quoted,
        }))
    };
    match tokens.next() {
        Some(Token::Word(text)) => leaf(text, false),
        Some(Token::Phrase(text)) => leaf(text, true),
        Some(Token::Field(field)) => one(tokens, field, depth + 1),
        Some(Token::Not) => Ok(Query::Not(Box::new(one(tokens, field, depth + 1)?))),
        Some(Token::Open) => {
            let inside = any(tokens, field, depth + 1)?;
            tokens.next_if_eq(&Token::Close);
            Ok(inside)
        }
        Some(Token::And | Token::Or | Token::Close) | None => refuse(
            "a word is missing beside AND, OR, NOT or a field's name; \
             to look for one of those as a word, put it in quotation marks",
        ),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spelt(query: &Query) -> String {
        let list =
            |parts: &[Query], between| parts.iter().map(spelt).collect::<Vec<_>>().join(between);
        match query {
            Query::Leaf(leaf) => {
                let name = FIELDS.iter().find(|(_, field)| *field == leaf.field);
                let name = name.map_or(String::new(), |(name, _)| format!("{name}="));
                let quote = if leaf.is_quoted { "'" } else { "" };
                format!("{name}{quote}{}{quote}", leaf.text)
            }
            Query::All(parts) => format!("[{}]", list(parts, " & ")),
            Query::Any(parts) => format!("[{}]", list(parts, " | ")),
            Query::Not(part) => format!("!{}", spelt(part)),
        }
    }

    #[test]
    fn reads_queries_as_people_type_them() {
        for (typed, meant) in [
            ("a b OR c AND NOT d", "[[a & b] | [c & !d]]"),
            (
                "Title:(a OR “b c”) -site:x.test:81",
                "[[title=a | title='b c'] & !site=x.test:81]",
            ),
            ("title: tern", "title=tern"),
            (
                "ｔｉｔｌｅ：（古籍　OR　「善本」）",
                "[title=古籍 | title='善本']",
            ),
            (
                "natural language: a survey",
                "[natural & language: & a & survey]",
            ),
            (
                "std::vector http://a.test/x",
                "[std::vector & http://a.test/x]",
            ),
            ("1) main() --force - x | y", "[1 & main & --force & x & y]"),
            ("(a OR \"b c", "[a | 'b c']"),
            ("to be or not", "[to & be & or & not]"),
        ] {
            assert_eq!(spelt(&Query::parse(typed).unwrap()), meant, "{typed}");
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (typed, cause) in [
            ("", "no letters"),
            (" \"\" () * ?", "no letters"),
            ("a AND", "missing"),
            ("OR a", "missing"),
            ("(a NOT) b", "missing"),
            (&format!("{}a", "(".repeat(99)), "nested"),
            (&format!("{}a", "NOT ".repeat(99)), "nested"),
            (&"a ".repeat(3000), "longer"),
        ] {
            let QueryError(message) = Query::parse(typed).unwrap_err();
            assert!(message.contains(cause), "{typed}: {message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn without_operators_any_text_with_a_word_is_a_query(text in "[()\"a-c *:「]{0,20}x[()\"a-c *:]{0,20}") {
            prop_assert!(spelt(&Query::parse(&text).unwrap()).contains('x'));
        }
    }
}
