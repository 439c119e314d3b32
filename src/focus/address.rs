//! What a URL says about its page.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use xxhash_rust::xxh3::xxh3_64;

/// No more of a segment or a query is read.
const READ_BYTES: usize = 200;
/// Longer endings after a dot are words, not file types.
const EXTENSION_BYTES: usize = 5;

/// A URL, cut into the folder that holds the page and the page's own part.
pub(super) struct Address<'a> {
    folder: &'a str,
    leaf: &'a str,
    query: &'a str,
}

impl<'a> Address<'a> {
    /// `url` is as the `url` crate writes it.
    pub fn of(url: &'a str) -> Self {
        let rest = split_at_first(url, b'/').1.trim_start_matches('/');
        let (path, query) = split_at_first(split_at_first(rest, b'#').0, b'?');
        let is_extension = |end: &str| {
            (2..=EXTENSION_BYTES).contains(&end.len())
                && end.bytes().all(|byte| byte.is_ascii_lowercase())
        };
        let split = split_at_last(path, b'.').filter(|(_, end)| is_extension(end));
        let path = split.map_or(path, |(path, _)| path);
        let path = path
            .strip_suffix("/index")
            .unwrap_or(path)
            .trim_end_matches('/');
        let (folder, leaf) = split_at_last(path, b'/').unwrap_or((path, ""));
        Self {
            folder,
            leaf,
            query,
        }
    }

    /// The same for pages of one kind: those in one folder whose queries start with the same key.
    pub fn family(&self) -> u64 {
        let key = self.query.split_once('=').map_or("", |(key, _)| key);
        xxh3_64(self.folder.as_bytes()) ^ xxh3_64(key.as_bytes()).rotate_left(1)
    }

    /// The parts that may hold the page's name: the last segment, and the query's first value.
    pub fn texts(&self) -> impl Iterator<Item = Cow<'a, str>> {
        let first = self.query.split('&').next().unwrap_or_default();
        let parts = [
            self.leaf,
            first.split_once('=').map_or(first, |(_, value)| value),
        ];
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        parts.map(|part| {
            percent_decode_str(&part[..part.floor_char_boundary(READ_BYTES)]).decode_utf8_lossy()
        })
    }
}

fn split_at_first(text: &str, mark: u8) -> (&str, &str) {
    memchr::memchr(mark, text.as_bytes()).map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

fn split_at_last(text: &str, mark: u8) -> Option<(&str, &str)> {
    memchr::memrchr(mark, text.as_bytes()).map(|at| (&text[..at], &text[at + 1..]))
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;

    fn url(path: &str) -> String {
        Url::parse("http://a.test/")
            .unwrap()
            .join(path)
            .unwrap()
            .into()
    }

    #[test]
    fn the_name_is_in_the_last_segment_or_the_query() {
        for (path, texts) in [
            ("/birds/sea-eagle.html", "sea-eagle"),
            ("/birds/tern/", "tern"),
            ("/birds/tern/index.php", "tern"),
            ("/wiki/St._Kilda", "St._Kilda"),
            ("/show?title=%E9%B8%9F&page=2", "show|鸟"),
            ("/", ""),
        ] {
            assert_eq!(
                Address::of(&url(path))
                    .texts()
                    .collect::<Vec<_>>()
                    .join("|"),
                texts
            );
        }
    }

    #[test]
    fn a_family_is_a_folder_and_a_kind_of_query() {
        let family = |path| Address::of(&url(path)).family();
        assert_eq!(family("/birds/tern.html"), family("/birds/gull/"));
        assert_eq!(family("/birds/tern?edit=1"), family("/birds/gull?edit=2"));
        assert_ne!(family("/birds/tern"), family("/birds/tern?edit=1"));
        assert_ne!(family("/birds/tern"), family("/fish/tern"));
        assert_ne!(family("/birds/tern"), family("//b.test/birds/tern"));
    }
}
