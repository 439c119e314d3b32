//! The ways in which RDF's syntaxes shorten an IRI.

use std::collections::BTreeMap;

use oxiri::Iri;

/// The new IRI for a reference: relative again, if that was relative and this is on the same host.
pub fn refer(base: &Iri<String>, old_reference: &str, iri: &str) -> String {
    let was_relative = base.resolve_unchecked(old_reference).as_str() != old_reference;
    let relative = base
        .relativize(&Iri::parse_unchecked(iri))
        .ok()
        .map(|it| it.into_inner());
    let fits = |relative: &String| {
        was_relative
            && !relative.starts_with("//")
            && base.resolve_unchecked(relative).as_str() == iri
    };
    relative.filter(fits).unwrap_or_else(|| iri.to_owned())
}

/// Whether the text is a name that needs no escape after a prefix in Turtle.
pub fn is_plain_name(name: &str) -> bool {
    let is_inner = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    !name.is_empty()
        && name.bytes().all(is_inner)
        && !name.starts_with(['-', '.'])
        && !name.ends_with('.')
}

/// A prefix and the rest that together make `iri`: with the prefix `preferred` if that will do, and
/// else with the longest namespace.
pub fn shorten<'a>(
    prefixes: &'a BTreeMap<String, String>,
    preferred: &str,
    iri: &'a str,
    is_name: impl Fn(&str) -> bool,
) -> Option<(&'a str, &'a str)> {
    let split = prefixes
        .iter()
        .filter_map(|(prefix, namespace)| Some((prefix.as_str(), iri.strip_prefix(namespace)?)));
    let usable = split.filter(|&(prefix, rest)| prefix.is_ascii() && is_name(rest));
    usable.min_by_key(|&(prefix, rest)| (prefix != preferred, rest.len()))
}
