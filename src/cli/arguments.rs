//! The spellings of options that users expect and `argh` does not read.

use encoding_rs::Encoding;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer};

/// Options that take all the words that follow, so that `--example *.pdf` works.
const LIST_OPTIONS: [&str; 3] = ["--example", "--seed", "--term"];

/// Splits `--name=value`, and repeats a list option before each of its values.
pub fn spell_out<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut spelt: Vec<&str> = Vec::new();
    let (mut list, mut is_literal) = (None, false);
    for word in words {
        is_literal |= word == "--";
        if is_literal {
            spelt.push(word);
        } else if word.starts_with("--") {
            let (name, value) = word
                .split_once('=')
                .map_or((word, None), |(name, value)| (name, Some(value)));
            // Were the pile still to come, it could not be told from one more value.
            let has_pile = spelt.get(1).is_some_and(|second| !second.starts_with('-'));
            list = Some(name).filter(|name| has_pile && LIST_OPTIONS.contains(name));
            spelt.extend([name].into_iter().chain(value));
        } else {
            spelt.extend(list.filter(|name| spelt.last() != Some(name)));
            spelt.push(if word == "-h" { "--help" } else { word });
        }
    }
    spelt
}

/// Reads one of an enum's names, as `haypile.toml` spells them.
pub fn choice<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    let word = word.to_lowercase();
    let name: StrDeserializer<'_, serde::de::value::Error> = word.as_str().into_deserializer();
    T::deserialize(name).map_err(|error| error.to_string().replace("variant", "choice"))
}

/// Reads the name of a text encoding.
pub fn encoding(name: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or_else(|| "it is no encoding that browsers know".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_equals_signs_are_spelt_out() {
        let spelt = |line: &'static str| spell_out(line.split(' ')).join(" ");
        assert_eq!(
            spelt("crawl pile --example a b --keep=all --seed=http://a.test/?x=1 c"),
            "crawl pile --example a --example b --keep all --seed http://a.test/?x=1 --seed c"
        );
        assert_eq!(spelt("crawl --example a pile"), "crawl --example a pile");
    }
}
