//! Which URLs the user's settings and blocks let the crawl go to.

use std::collections::BTreeSet;
use std::io;

use xxhash_rust::xxh3::xxh3_64;

use crate::pile::{Outcome, Role, Row, Steering, Trail, host_and_port, without_scheme};
use crate::settings::{Range, Seed, Settings, read_seeds};
use crate::storage::Folder;

/// The most starting points whose redirects widen the scope.
const MAX_MOVED_STARTS: usize = 4096;

/// The scope of a crawl.
#[derive(Default)]
pub struct Scope {
    is_near_starts: bool,
    hosts: Vec<String>,
    excluded_hosts: Vec<String>,
    include: Vec<String>,
    exclude: Vec<String>,
    /// Hashes of the places, such as `a.test/docs/`, under which the starting points lie. Sorted.
    starts: Vec<u64>,
    /// The same for where they redirect to.
    pub(super) moved_starts: BTreeSet<u64>,
}

/// Calls `each` with every starting point that the user has given.
pub fn each_start(
    folder: &Folder,
    settings: &Settings,
    steering: &Steering,
    mut each: impl FnMut(&str, Trail) -> io::Result<()>,
) -> io::Result<()> {
    settings
        .example_urls()
        .try_for_each(|url| each(url, Trail::start(Role::Example)))?;
    let seeds = settings.seeds.iter().map(String::as_str);
    seeds
        .chain(steering.seeds.in_force())
        .try_for_each(|url| each(url, Trail::start(Role::Seed)))?;
    for name in &settings.seed_files {
        let missing = || io::Error::other(format!("{} is missing", folder.describe(name)));
        read_seeds(
            folder.read(name)?.ok_or_else(missing)?.reader(0),
            |_, seed| match seed {
                Ok(Seed { url, reach }) => each(
                    url.as_str(),
                    Trail {
                        reach,
                        ..Trail::start(Role::Seed)
                    },
                ),
                Err(_) => Ok(()),
            },
        )?;
    }
    Ok(())
}

/// A URL without its scheme, `www.` and query.
fn place(url: &str) -> &str {
    let rest = without_scheme(url);
    let rest = rest.strip_prefix("www.").unwrap_or(rest);
    rest.split_once('?').map_or(rest, |(place, _)| place)
}

fn site_of(place: &str) -> &str {
    place.find('/').map_or(place, |at| &place[..at])
}

/// The folder that holds a file, or the place itself if it does not look like one.
fn own_folder(place: &str) -> &str {
    match place.rsplit_once('/') {
        Some((folder, name)) if name.is_empty() || name.contains('.') => folder,
        _ => place,
    }
}

/// Whether a host is the one named or lies under it, on any port unless the name has one.
pub fn is_under(host_and_port: &str, name: &str) -> bool {
    let has_port = name
        .rsplit_once(':')
        .is_some_and(|(_, port)| !port.ends_with(']'));
    let host = match host_and_port.rsplit_once(':') {
        Some((host, port)) if !has_port && !port.ends_with(']') => host,
        _ => host_and_port,
    };
    host.strip_suffix(name)
        .is_some_and(|front| front.is_empty() || front.ends_with('.'))
}

/// Whether the pattern occurs in the URL, with `*` for any run of characters and `$` for the end.
fn has_pattern(url: &str, pattern: &str) -> bool {
    let (mut rest, mut pattern) = (url, pattern);
    if let Some(anchored) = pattern.strip_suffix('$') {
        let (front, last) = anchored.rsplit_once('*').unwrap_or(("", anchored));
        let Some(before) = url.strip_suffix(last) else {
            return false;
        };
        (rest, pattern) = (before, front);
    }
    let after = |rest: &str, piece: &str| Some(rest.find(piece)? + piece.len());
    pattern.split('*').all(|piece| {
        after(rest, piece)
            .inspect(|&at| rest = &rest[at..])
            .is_some()
    })
}

/// Whether a URL has any of the patterns, as it is sent or as a browser shows it.
pub fn has_any(url: &str, patterns: &[String]) -> bool {
    let shown = || percent_encoding::percent_decode_str(url).decode_utf8_lossy();
    patterns
        .iter()
        .any(|pattern| has_pattern(url, pattern) || has_pattern(&shown(), pattern))
}

impl Scope {
    /// The scope under a pile's settings and the user's wishes.
    pub fn new(folder: &Folder, settings: &Settings, steering: &Steering) -> io::Result<Self> {
        let mut starts = Vec::new();
        if settings.scope != Range::Web {
            each_start(folder, settings, steering, |url, _| {
                let under = if settings.scope == Range::Site {
                    site_of
                } else {
                    own_folder
                };
                starts.push(xxh3_64(under(place(url)).as_bytes()));
                starts.dedup();
                Ok(())
            })?;
            starts.sort_unstable();
        }
        let blocked = steering.blocks.in_force().map(str::to_owned);
        Ok(Self {
            is_near_starts: settings.scope != Range::Web,
            hosts: settings.hosts.clone(),
            excluded_hosts: settings
                .exclude_hosts
                .iter()
                .cloned()
                .chain(blocked)
                .collect(),
            include: settings.include.clone(),
            exclude: settings.exclude.clone(),
            starts,
            moved_starts: BTreeSet::new(),
        })
    }

    /// Follows a starting point that redirects: to its new place, never to a whole platform.
    pub fn note(&mut self, row: &Row) {
        match &row.outcome {
            _ if !row.trail.role.is_start() => {}
            Outcome::Redirect(target) => self.note_move(target),
            // The redirect's own row may be on another board.
            _ if row.trail.hops > 0 => self.note_move(&row.url),
            _ => {}
        }
    }

    /// Notes that a starting point redirects to a URL.
    pub(super) fn note_move(&mut self, target: &str) {
        if self.moved_starts.len() < MAX_MOVED_STARTS {
            self.moved_starts
                .insert(xxh3_64(own_folder(place(target)).as_bytes()));
        }
    }

    /// Whether a URL's host is excluded or blocked.
    pub fn excludes_host(&self, url: &str) -> bool {
        let host = host_and_port(url);
        self.excluded_hosts.iter().any(|name| is_under(host, name))
    }

    /// Whether a URL may be fetched, leaving aside excluded hosts, whose links wait for a change of mind.
    /// `is_named`: the user gave this very URL.
    pub fn covers(&self, url: &str, role: Role, is_named: bool) -> bool {
        let is_on_hosts = || {
            let host = host_and_port(url);
            self.hosts.is_empty() || self.hosts.iter().any(|name| is_under(host, name))
        };
        let is_chosen =
            || self.is_near_start(url) && (self.include.is_empty() || has_any(url, &self.include));
        is_named
            || is_on_hosts() && !has_any(url, &self.exclude) && (role != Role::Link || is_chosen())
    }

    fn is_near_start(&self, url: &str) -> bool {
        if !self.is_near_starts {
            return true;
        }
        let place = place(url);
        let mut ends = place
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([place.len()]);
        ends.any(|end| {
            let hash = xxh3_64(&place.as_bytes()[..end]);
            self.starts.binary_search(&hash).is_ok() || self.moved_starts.contains(&hash)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_covers_those_under_it_on_any_port_unless_it_names_one() {
        assert!(is_under("www.a.test:81", "a.test"));
        assert!(is_under("[::1]:81", "[::1]"));
        assert!(!is_under("ba.test", "a.test"));
        assert!(!is_under("a.test:82", "a.test:81"));
    }

    #[test]
    fn patterns_match_anywhere_in_either_spelling() {
        let has = |pattern: &str| has_any("http://a.test/b%C3%BCcher/1.ris?v=2", &[pattern.into()]);
        for pattern in ["/bücher/", "%C3%BC", "a.test/*.ris?", "v=2$", "/b*=2$"] {
            assert!(has(pattern), "{pattern}");
        }
        for pattern in [".ris$", "ris*cher", "/books/"] {
            assert!(!has(pattern), "{pattern}");
        }
    }
}
