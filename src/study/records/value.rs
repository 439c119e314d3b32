//! The types of fields, and how the text of a page becomes a value of each.

use std::cmp::Ordering;

use jiff::civil::Date;
use unicode_normalization::UnicodeNormalization;

use crate::text::{Language, without_accents};

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One line.
    Text,
    /// Any number of lines.
    List,
    /// A number.
    Number,
    /// `2031`, `2031-03` or `2031-03-04`.
    Date,
    /// An absolute HTTP(S) address.
    Url,
}

impl Kind {
    pub(super) const ALL: [Self; 5] = [Self::Text, Self::List, Self::Number, Self::Date, Self::Url];

    /// The word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::List => "list",
            Self::Number => "number",
            Self::Date => "date",
            Self::Url => "url",
        }
    }

    /// The type of a field that the user has not defined.
    pub(super) fn of(field: &str) -> Self {
        match field {
            "year" | "price" | "rating" | "reviews" => Self::Number,
            "date" | "modified" | "end_date" => Self::Date,
            "url" | "pdf" | "image" => Self::Url,
            "author" | "keyword" => Self::List,
            // What a vocabulary says beyond the common fields keeps that vocabulary's prefix.
            _ if field.contains('.') || field.starts_with("citation_") => Self::List,
            _ => Self::Text,
        }
    }
}

/// One value of a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(f64),
    Text(String),
}

impl Value {
    pub fn json(&self) -> serde_json::Value {
        match *self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (number as i64).into()
            }
            Self::Number(number) => number.into(),
            Self::Text(ref text) => text.as_str().into(),
        }
    }

    /// The form in which values of a field are sorted and grouped. People sort by their last name.
    pub fn key(&self, field: &str) -> Self {
        match self {
            Self::Text(name)
                if field == "author"
                    && !name.contains(',')
                    && let Some((given, last)) = name.rsplit_once(' ') =>
            {
                Self::Text(folded(&format!("{last} {given}")))
            }
            Self::Text(text) => Self::Text(folded(text)),
            number => number.clone(),
        }
    }
}

impl Eq for Value {}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => one.total_cmp(other),
            (Self::Text(one), Self::Text(other)) => one.cmp(other),
            (Self::Number(_), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(_)) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Text without differences of case, accent, width or Chinese script.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = text.nfkc().collect::<String>().to_lowercase();
    fast2s::convert(&without_accents(&lower))
}

/// Whether a page with this language tag writes one and a half as `1,5`.
pub fn has_decimal_comma(tag: &str) -> bool {
    let writes_points = ["en", "zh", "ta", "ar", "und"];
    let region = tag.rsplit(['-', '_']).next().unwrap_or_default();
    let is_excepted = ["CH", "MX"]
        .iter()
        .any(|country| region.eq_ignore_ascii_case(country));
    Language::from_tag(tag).is_some_and(|language| !writes_points.contains(&language.tag()))
        && !is_excepted
}

/// The first number in a text, however its thousands are grouped. Only one like `1,299` leaves
/// doubt, which `has_decimal_comma` settles.
pub fn number(text: &str, has_decimal_comma: bool) -> Option<f64> {
    let text: String = text.nfkc().collect();
    let first = text.find(|letter: char| letter.is_ascii_digit())?;
    let (before, mut rest) = text.split_at(first);
    let (mut groups, mut marks) = (Vec::new(), Vec::new());
    let follows_a_word = |front: &str| front.ends_with(char::is_alphanumeric);
    if before
        .strip_suffix('.')
        .is_some_and(|front| !follows_a_word(front) && !front.ends_with('.'))
    {
        (groups, marks) = (vec!["0"], vec!['.']);
    }
    loop {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let group;
        (group, rest) = rest.split_at(digits(rest));
        groups.push(group);
        let mut after = rest.chars();
        let has_room = group.len() <= 3 && !marks.iter().any(|mark| ".,".contains(*mark));
        match (after.next(), digits(after.as_str())) {
            (Some(mark @ ('.' | ',')), 1..) => marks.push(mark),
            (Some(mark @ (' ' | '\'' | '’')), 3) if has_room => marks.push(mark),
            _ => break,
        }
        rest = after.as_str();
    }
    let has_fraction = match (&marks[..], &groups[..]) {
        ([mark @ ('.' | ',')], [whole, last])
            if last.len() == 3 && whole.len() <= 3 && *whole != "0" =>
        {
            (*mark == ',') == has_decimal_comma
        }
        ([earlier @ .., last @ ('.' | ',')], _) => !earlier.contains(last),
        _ => false,
    };
    let fraction = if has_fraction { groups.pop()? } else { "0" };
    // Not a number, but a version or a date.
    if groups.len() > 1 && groups.last()?.len() != 3 {
        return None;
    }
    let size: f64 = format!("{}.{fraction}", groups.concat()).parse().ok()?;
    let sign = before
        .trim_end_matches(['$', '€', '£', '¥'])
        .strip_suffix(['-', '−']);
    let is_negative = sign.is_some_and(|front| !follows_a_word(front)) && size > 0.0;
    let scale = if rest.starts_with(['万', '萬']) {
        1e4
    } else {
        1.0
    };
    Some(if is_negative { -size } else { size } * scale).filter(|number| number.is_finite())
}

/// The currency that a price names. `$` and `¥` each stand for several, and so stay as they are.
pub fn currency(price: &str) -> Option<&str> {
    const CODES: [&str; 10] = [
        "USD", "EUR", "GBP", "CNY", "JPY", "CHF", "CAD", "AUD", "HKD", "INR",
    ];
    const SIGNS: [(char, &str); 6] = [
        ('€', "EUR"),
        ('£', "GBP"),
        ('₹', "INR"),
        ('$', "$"),
        ('¥', "¥"),
        ('￥', "¥"),
    ];
    let signed = || {
        SIGNS
            .iter()
            .find(|(sign, _)| price.contains(*sign))
            .map(|(_, name)| *name)
    };
    CODES
        .into_iter()
        .find(|code| price.contains(code))
        .or_else(signed)
}

fn month(word: &str) -> Option<i16> {
    const NAMES: [&str; 12] = [
        "january januar",
        "february februar",
        "march märz",
        "april",
        "may mai",
        "june juni",
        "july juli",
        "august",
        "september",
        "october oktober",
        "november",
        "december dezember",
    ];
    let is_named =
        |names: &&str| word.len() >= 3 && names.split(' ').any(|name| name.starts_with(word));
    Some(NAMES.iter().position(is_named)? as i16 + 1)
}

/// As much of a date as is certain, in ISO 8601: `3/4/2031` gives only its year.
pub fn date(text: &str) -> Option<String> {
    let mut text = text.nfkc().collect::<String>().to_lowercase();
    if text.bytes().take_while(u8::is_ascii_digit).count() == 8 {
        text = format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..8]);
    }
    let runs: Vec<_> = text
        .split(|letter: char| !letter.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .collect();
    let place = runs
        .iter()
        .position(|run| run.len() == 4 && !run.starts_with('0'))?;
    let small = |run: &&str| run.parse::<i16>().ok().filter(|_| run.len() <= 2);
    let before: Vec<_> = runs[..place]
        .iter()
        .rev()
        .map_while(small)
        .take(2)
        .collect();
    let after: Vec<_> = runs[place + 1..].iter().map_while(small).take(2).collect();
    let named = text
        .split(|letter: char| !letter.is_alphabetic())
        .find_map(month);
    let year: i16 = runs[place].parse().ok()?;
    let (month, day) = match (named, &before[..], &after[..]) {
        (Some(month), [day, ..], _) | (Some(month), [], [day]) => (month, *day),
        (Some(month), ..) => (month, 0),
        (None, &[second, first], _) if first > 12 || first == second || text.contains('.') => {
            (second, first)
        }
        (None, &[second, first], _) if second > 12 => (first, second),
        (None, &[month], _) | (None, [], &[month]) => (month, 0),
        (None, [], &[month, day]) => (month, day),
        _ => (0, 0),
    };
    let exists = |day: i16| Date::new(year, month as i8, day as i8).is_ok();
    Some(match (exists(1), exists(day)) {
        (true, true) => format!("{year}-{month:02}-{day:02}"),
        (true, false) => format!("{year}-{month:02}"),
        _ => year.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_are_read_as_shops_write_them() {
        for (text, language, value) in [
            ("£1,299.50", "de", Some(1299.5)),
            ("1.299,50 €", "en", Some(1299.5)),
            ("1,299", "en", Some(1299.0)),
            ("1,299", "de-AT", Some(1.299)),
            ("1.299,-", "de", Some(1299.0)),
            ("0.125", "de", Some(0.125)),
            ("12,5 kg", "", Some(12.5)),
            ("1\u{202F}299,5", "fr", Some(1299.5)),
            ("CHF 1’299.00", "de-CH", Some(1299.0)),
            ("Rs.1,20,000", "en", Some(120_000.0)),
            ("￥１２．５万", "zh", Some(125_000.0)),
            ("$.99", "en", Some(0.99)),
            ("−4 °C", "en", Some(-4.0)),
            ("A-4", "en", Some(4.0)),
            ("4.5 120 reviews", "en", Some(4.5)),
            ("3.11.2", "en", None),
            ("on request", "en", None),
        ] {
            assert_eq!(number(text, has_decimal_comma(language)), value, "{text}");
        }
    }

    #[test]
    fn dates_keep_what_is_certain() {
        for (text, iso) in [
            ("2031-03-04T23:30:00-05:00", "2031-03-04"),
            ("2031/3", "2031-03"),
            ("20310304", "2031-03-04"),
            ("2031年3月4日", "2031-03-04"),
            ("Tue, 04 Mar 2031 10:00:00 GMT", "2031-03-04"),
            ("Sept. 4th, 2031", "2031-09-04"),
            ("2031 Mar 4", "2031-03-04"),
            ("4. März 2031", "2031-03-04"),
            ("4.3.2031", "2031-03-04"),
            ("3/24/2031", "2031-03-24"),
            ("3/4/2031", "2031"),
            ("2031-02-30", "2031-02"),
            ("c. 1887-1890", "1887"),
        ] {
            assert_eq!(date(text).as_deref(), Some(iso), "{text}");
        }
        assert_eq!(date("n.d."), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_was_read_reads_the_same_again(text in "([0-9]{1,4}|[-.,/ ]|may|\\PC){0,12}") {
            if let Some(iso) = date(&text) {
                prop_assert_eq!(date(&iso), Some(iso));
            }
            if let Some(value) = number(&text, true) {
                prop_assert_eq!(number(&value.to_string(), false), Some(value));
            }
        }
    }
}
