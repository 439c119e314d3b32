//! The values that several commands' options take.

use encoding_rs::Encoding;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer};

/// A command line that makes no sense, whatever the files hold. The exit code is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Mistake(pub String);

/// Reads one of an enum's names, as `haypile.toml` spells them.
pub fn choice<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    let word = word.to_lowercase();
    let name: StrDeserializer<'_, serde::de::value::Error> = word.as_str().into_deserializer();
    T::deserialize(name).map_err(|error| {
        // The message that this one goes into has named the word.
        let message = error.to_string();
        let start = message.rfind("expected ").unwrap_or(0);
        message[start..].to_owned()
    })
}

/// Reads the name of a text encoding.
pub fn encoding(name: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or_else(|| "it is no encoding that browsers know".to_owned())
}

/// Reads a length of time.
pub fn seconds(text: &str) -> Result<i64, String> {
    let span = text.trim().parse::<jiff::Span>().ok();
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let seconds = span.and_then(|span| Some(span.to_duration(days).ok()?.as_secs()));
    seconds
        .filter(|&seconds| seconds > 0)
        .ok_or_else(|| "give a time such as 30m, 6h or 7d".into())
}
