//! What a user types to search a pile, or to ask search engines.

use std::fs;

use haypile::engines::{Engine, Medium, Query, Service};
use haypile::progress::Progress;
use haypile::storage::Disk;
use haypile::study::search::search;
use haypile::study::{Index, QueryError};
use tempfile::TempDir;

use crate::{Target, piles};

pub const QUERY: Target = Target {
    name: "query",
    run: |input| {
        let query = String::from_utf8_lossy(input);
        ask_engines(&query) | ask_pile(&query)
    },
    seeds: || {
        let lines = include_str!("seeds/queries.txt").lines();
        lines.map(Vec::from).collect()
    },
};

/// One for each syntax.
const SERVICES: [Service; 7] = [
    Service::Searxng,
    Service::OpenAlex,
    Service::Crossref,
    Service::Arxiv,
    Service::MediaWiki,
    Service::Brave,
    Service::OpenSearch,
];

fn ask_engines(text: &str) -> bool {
    let Ok(query) = Query::parse(text) else {
        return false;
    };
    for service in SERVICES {
        let address = "http://engine.test/".parse().unwrap();
        for phrasing in (Engine { service, address }).phrasings(&query, Medium::Any) {
            let count = |sign| phrasing.matches(sign).count();
            let is_balanced = count('"') % 2 == 0 && count('(') == count(')');
            assert!(is_balanced, "{service:?} is sent {phrasing:?}");
            assert!(!phrasing.contains(char::is_control), "{phrasing:?}");
        }
    }
    true
}

fn index_sample() -> (Index, TempDir) {
    let pile = tempfile::tempdir().unwrap();
    for (name, bytes) in piles::sample().contents() {
        let path = pile.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let index = Index::open(&Disk::new(pile.path()), &mut Progress::silent());
    (index.unwrap(), pile)
}

fn ask_pile(text: &str) -> bool {
    thread_local!(static SAMPLE: (Index, TempDir) = index_sample());
    SAMPLE.with(
        |(index, _)| match search(index, text, &mut Progress::silent()) {
            Ok(answers) => answers.hits(0..1).map(Result::unwrap).count() > 0,
            Err(error) => {
                assert!(error.is::<QueryError>(), "{error:#}");
                false
            }
        },
    )
}
