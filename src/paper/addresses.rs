//! URLs, DOIs and e-mail addresses in running text.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// Without the punctuation of the sentence around it (RFC 3986, appendix C).
fn unwrapped(mut address: &str) -> &str {
    loop {
        address = address.trim_end_matches(['.', ',', ';', ':', '\'', '?', '!', '(', '[']);
        let is_stray = |&(open, close): &(char, char)| {
            address.ends_with(close)
                && address.matches(close).count() > address.matches(open).count()
        };
        if ![('(', ')'), ('[', ']'), ('<', '>')].iter().any(is_stray) {
            return address;
        }
        address = &address[..address.len() - 1];
    }
}

pub fn urls(text: &str) -> Vec<String> {
    if !(text.contains("://") || text.contains("www.")) {
        return Vec::new();
    }
    let found = pattern!(r"(?i)(?:https?://|\bwww\.)[\w-][!#-;=?-Z_a-z~]{3,2000}").find_iter(text);
    found
        .map(|url| unwrapped(url.as_str()))
        .map(|url| {
            if url.starts_with(['w', 'W']) {
                format!("http://{url}")
            } else {
                url.to_owned()
            }
        })
        .collect()
}

/// The first DOI in a text, bare.
pub fn doi(text: &str) -> Option<String> {
    let found = pattern!(r"(?:^|[^\d.]|\D\.)(10\.\d{4,9}(?:/ ?|%2[Ff])[!#-Z_a-z~]{1,300})")
        .captures(text)?;
    let doi = found[1].replace(' ', "");
    Some(
        percent_decode_str(unwrapped(&doi))
            .decode_utf8_lossy()
            .into_owned(),
    )
}

/// Where a DOI leads.
pub fn doi_url(doi: &str) -> String {
    const RESERVED: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'#')
        .add(b'%')
        .add(b'?')
        .add(b'<')
        .add(b'>');
    format!("https://doi.org/{}", utf8_percent_encode(doi, RESERVED))
}

/// Whether `line` carries on an address that ended the line before as `word`.
pub fn continues(word: &str, line: &str) -> bool {
    if !word.contains([':', '.', '@'])
        || !pattern!(r"(?i)(https?:|\bwww\.|\b10\.\d{4,9}/|doi:10\.|^10\.$|\w@)[!-~]*$")
            .is_match(word)
    {
        return false;
    }
    let next = line
        .split(|c: char| !c.is_ascii_graphic())
        .next()
        .unwrap_or_default();
    if next.is_empty()
        || pattern!(r"(?i)^(\[|\(\D|<|https?:|doi\b|pmid|issn|isbn|arxiv:)").is_match(next)
    {
        return false;
    }
    let core = unwrapped(next);
    let is_year = pattern!(r"^\(?(19|20)\d\d\)?$").is_match(core);
    if word.contains('@') {
        return word.ends_with(['@', '-'])
            || word.ends_with('.')
                && pattern!(r"^([a-z]{2,3}|[a-z-]+(\.[a-z]+)+)$").is_match(core);
    }
    match word.chars().next_back() {
        Some('-' | '_' | '=' | '&' | '#' | '~' | '%' | '?' | ':') => true,
        Some(',' | ';' | ']' | '>') => false,
        Some('.' | ')') if is_year => false,
        _ if core.contains(['/', '_', '='])
            || pattern!(r"^[a-z\d.-].*[.\d-]|^\d").is_match(core) =>
        {
            true
        }
        _ => core.starts_with(char::is_lowercase) && (next == line || core.len() < next.len()),
    }
}

/// Authors' e-mail addresses; `{ana,bo}@a.test` gives two.
pub fn emails(text: &str) -> Vec<String> {
    let address = pattern!(
        r"(?:[{(\[]([\w.+,|; -]+)[})\]] ?|(\w[\w.+-]*) ?)@ ?",
        r"((?:[\w-]+\.)+(?:[a-z]{2,}|[A-Z]{2,}\b))"
    );
    let mut emails = Vec::new();
    for found in address.captures_iter(text) {
        let names = found
            .get(1)
            .or(found.get(2))
            .map_or("", |names| names.as_str());
        let is_desk = |name| pattern!("(?i)reprint|permission|subscri|^editor").is_match(name);
        let names = names
            .split([',', '|', ';', ' '])
            .filter(|name| !name.is_empty() && !is_desk(name));
        emails.extend(names.map(|name| format!("{name}@{}", &found[3])));
    }
    emails
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_around_an_address_is_left_behind() {
        let text = "(see http://a.test/ink_(gall)). <https://b.test/x>, www.c.test。";
        assert_eq!(
            urls(text),
            [
                "http://a.test/ink_(gall)",
                "https://b.test/x",
                "http://www.c.test"
            ]
        );
        assert_eq!(
            doi("[doi:10.5555/S01(31)42-7].").unwrap(),
            "10.5555/S01(31)42-7"
        );
        assert_eq!(doi("https://doi.org/10.5555%2Fink").unwrap(), "10.5555/ink");
        assert_eq!(doi("110.5555/3"), None);
    }

    #[test]
    fn grouped_addresses_are_spelled_out() {
        let text = "{ana, bo}@a.test; E-mail:c.d@b.test.Tel 1; reprints@c.test";
        assert_eq!(emails(text), ["ana@a.test", "bo@a.test", "c.d@b.test"]);
    }
}
