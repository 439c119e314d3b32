//! Tests of a field, such as `year>=2020`, `price=10..20` or `author~ruiz`.

use std::cmp::Ordering;

use super::value::{self, Kind, Value, folded};
use crate::study::QueryError;
use crate::text::fold_words;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Exists,
    Contains,
    HasWords,
    /// The field's value may be less than, equal to, or greater than the operand.
    Is(bool, bool, bool),
}

type Test = Box<dyn Fn(&Value) -> bool>;

const EQUAL: Operator = Operator::Is(false, true, false);
/// Each with whether it negates. Longer signs come first.
const SIGNS: [(&str, Operator, bool); 9] = [
    ("<=", Operator::Is(true, true, false), false),
    (">=", Operator::Is(false, true, true), false),
    ("!=", EQUAL, true),
    ("!~", Operator::Contains, true),
    ("==", EQUAL, false),
    ("=", EQUAL, false),
    ("<", Operator::Is(true, false, false), false),
    (">", Operator::Is(false, false, true), false),
    ("~", Operator::Contains, false),
];

/// What a record must, or must not, have among the values of a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub(super) field: String,
    pub(super) is_negated: bool,
    operator: Operator,
    operand: String,
}

impl Condition {
    /// Reads `FIELD`, `!FIELD`, or `FIELD` with `=`, `!=`, `<`, `<=`, `>`, `>=`, `~` or `!~` and a value.
    pub fn parse(text: &str) -> Result<Self, QueryError> {
        let text = text.trim();
        let signed = text.char_indices().find_map(|(at, _)| {
            let &(sign, operator, is_negated) = SIGNS
                .iter()
                .find(|(sign, ..)| text[at..].starts_with(sign))?;
            Some((
                &text[..at],
                operator,
                is_negated,
                text[at + sign.len()..].trim(),
            ))
        });
        let bare = (
            text.trim_start_matches('!'),
            Operator::Exists,
            text.starts_with('!'),
            "",
        );
        let (field, operator, is_negated, operand) = signed.unwrap_or(bare);
        let operand = operand.trim_matches(['"', '\'', '“', '”']).to_owned();
        if field.trim().is_empty() || signed.is_some() && operand.is_empty() {
            return Err(QueryError(format!(
                "`{text}` needs a field and a value, as in year>=2020"
            )));
        }
        Ok(Self {
            field: field.trim().to_lowercase(),
            is_negated,
            operator,
            operand,
        })
    }

    /// A field of a search: a number or a range of them, or else whole words in any order.
    pub(in crate::study) fn of_search(field: &str, operand: &str) -> Self {
        let operator = if Kind::of(field) == Kind::Number {
            EQUAL
        } else {
            Operator::HasWords
        };
        Self {
            field: field.into(),
            is_negated: false,
            operator,
            operand: operand.into(),
        }
    }

    /// The test of one value of a field of this kind.
    pub(super) fn test(&self, kind: Kind) -> Result<Test, QueryError> {
        let text = |value: &Value| match value {
            Value::Text(text) => folded(text),
            Value::Number(number) => number.to_string(),
        };
        let sought = folded(&self.operand);
        let range = self
            .operand
            .split_once("..")
            .filter(|_| matches!(kind, Kind::Number | Kind::Date));
        let bounds = match (self.operator, range) {
            (Operator::Exists, _) => return Ok(Box::new(|_| true)),
            (Operator::Contains, _) => {
                return Ok(Box::new(move |value| text(value).contains(&sought)));
            }
            (Operator::HasWords, _) => {
                let sought = fold_words(&sought, |_| None);
                return Ok(Box::new(move |value| {
                    let words = fold_words(&text(value), |_| None);
                    sought.iter().all(|word| words.contains(word))
                }));
            }
            (EQUAL, Some((least, most))) => {
                vec![(least, [false, true, true]), (most, [true, true, false])]
            }
            (Operator::Is(less, equal, greater), _) => {
                vec![(self.operand.as_str(), [less, equal, greater])]
            }
        };
        let bounds = bounds
            .into_iter()
            .filter(|(bound, _)| !bound.trim().is_empty());
        let bounds = bounds.map(|(bound, allowed)| Ok((self.bound(bound, kind)?, allowed)));
        let bounds = bounds.collect::<Result<Vec<_>, QueryError>>()?;
        Ok(Box::new(move |value| {
            let holds = |(bound, allowed): &(Value, [bool; 3])| {
                compare(value, bound, kind).is_some_and(|order| allowed[(order as i8 + 1) as usize])
            };
            bounds.iter().all(holds)
        }))
    }

    fn bound(&self, text: &str, kind: Kind) -> Result<Value, QueryError> {
        let bound = match kind {
            // "2010-2020" must not pass for 2010.
            Kind::Number
                if text
                    .trim()
                    .chars()
                    .skip(1)
                    .any(|letter| "-–".contains(letter)) =>
            {
                None
            }
            Kind::Number => value::number(text, false).map(Value::Number),
            Kind::Date => value::date(text).map(Value::Text),
            _ => Some(Value::Text(folded(text))),
        };
        let (field, kind) = (&self.field, kind.name());
        bound.ok_or_else(|| {
            QueryError(format!(
                "{field} is a {kind}, and `{text}` is none; write a range as 2010..2020"
            ))
        })
    }
}

/// A date is equal to the year or month that it lies in.
fn compare(value: &Value, bound: &Value, kind: Kind) -> Option<Ordering> {
    match (value, bound) {
        (Value::Number(_), Value::Number(_)) => Some(value.cmp(bound)),
        (Value::Text(date), Value::Text(bound)) if kind == Kind::Date => {
            Some(date.get(..bound.len()).unwrap_or(date).cmp(bound))
        }
        (Value::Text(text), Value::Text(bound)) => Some(folded(text).cmp(bound)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(typed: &str, value: Value) -> bool {
        let condition = Condition::parse(typed).unwrap();
        condition.test(Kind::of(&condition.field)).unwrap()(&value) != condition.is_negated
    }

    #[test]
    fn each_type_compares_in_its_own_way() {
        let text = |text: &str| Value::Text(text.into());
        assert!(holds("price < 10", Value::Number(9.5)));
        assert!(holds("Price=9..€10", Value::Number(10.0)));
        assert!(!holds("year=2020..", Value::Number(2019.0)));
        assert!(holds("date<=2020", text("2020-12-31")));
        assert!(!holds("date>March 2020", text("2020-03-31")));
        assert!(holds("author='ana NÚÑEZ'", text("Ana Nunez")));
        assert!(holds("title~图书", text("圖書館 a=b")));
        assert!(!holds("title!~a=b", text("圖書館 a=b")));
    }

    #[test]
    fn a_value_of_the_wrong_type_is_refused() {
        for typed in ["year=2010-2020", "year>recent"] {
            assert!(
                Condition::parse(typed).unwrap().test(Kind::Number).is_err(),
                "{typed}"
            );
        }
        assert!(Condition::parse("year>").is_err() && Condition::parse("=3").is_err());
    }
}
