//! Sets in two levels: a field of the mapping, and under it each of its values (2.6).

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// One level of a `setSpec`, which may hold neither a percent sign nor anything but ASCII.
pub fn level(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED)
        .to_string()
        .replace('%', "~")
}

/// The `setSpec` of a field's value.
pub fn spec((field, value): &(String, String)) -> String {
    format!("{}:{}", level(field), level(value))
}

/// Whether a record in `set` belongs to the set that a harvester wants.
pub fn is_within(set: &(String, String), wanted: &str) -> bool {
    level(&set.0) == wanted || spec(set) == wanted
}
