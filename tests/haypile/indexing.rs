//! The derived index follows the catalog, whatever happens to either.

use std::fs;

use anyhow::Result;
use haypile::progress::Progress;
use haypile::storage::Disk;
use haypile::study::{Document, DocumentId, Index, Layer};

use crate::finding::found;
use crate::server::{Response, Server};
use crate::texts::{BIRDS, article, links, number_in};
use crate::user::{User, wait_until};

fn chain(pages: u64) -> Server {
    Server::start(move |request| match number_in(&request.path) {
        _ if request.path == "/old" => Response::redirect(301, "/1"),
        Some(number) if number < pages => {
            let next = links([format!("/{}", number + 1), "/old".into()]);
            Response::html(article(
                BIRDS,
                number,
                &format!("<nav>Menu</nav>page{number} {next}"),
            ))
        }
        _ => Response::status(404),
    })
}

fn open(user: &User) -> Index {
    Index::open(&Disk::new(user.path("pile")), &mut Progress::silent()).unwrap()
}

/// Notes what it is told.
#[derive(Default)]
struct Diary(Vec<String>);

impl Layer for Diary {
    const NAME: &'static str = "diary";

    fn recipe(&self) -> String {
        "1".into()
    }

    fn reset(&mut self, _: &Index) -> Result<()> {
        self.0.push("reset".into());
        Ok(())
    }

    fn add(&mut self, _: &Index, document: &Document) -> Result<()> {
        self.0.push(document.title.clone());
        Ok(())
    }

    fn remove(&mut self, _: &Index, id: DocumentId) -> Result<()> {
        self.0.push(format!("remove {id}"));
        Ok(())
    }
}

fn news(user: &User) -> Vec<String> {
    let mut diary = Diary::default();
    open(user)
        .catch_up(&mut diary, &mut Progress::silent())
        .unwrap();
    diary.0
}

#[test]
fn a_layer_hears_of_each_page_once() {
    let (user, site) = (User::new(), chain(3));
    user.crawl_all(&site.url("/0"), &["--max-pages", "1"]);
    assert_eq!(news(&user), ["reset", "bird 0"]);
    assert!(news(&user).is_empty());
    user.crawl(&[]);
    assert_eq!(news(&user), ["bird 1", "bird 2"]);

    let index = open(&user);
    let page = index.document(&site.url("/old")).unwrap().unwrap();
    let text = index.text(page.id).unwrap();
    assert!(text.contains("page1") && !text.contains("Menu"), "{text}");
}

#[test]
fn marks_follow_redirects_and_blocks_can_be_undone() {
    let (user, site) = (User::new(), chain(3));
    user.crawl_all(&site.url("/0"), &[]);
    let withheld = || {
        let all = open(&user).documents().unwrap();
        all.iter().map(Document::is_withheld).collect::<Vec<_>>()
    };
    assert_eq!(withheld(), [false; 3]);
    user.run(&["mark", "pile", &site.url("/old"), "irrelevant"]);
    assert_eq!(withheld(), [false, true, false]);
    user.run(&["block", "pile", "127.0.0.1"]);
    assert_eq!(withheld(), [true; 3]);
    user.run(&["block", "pile", "127.0.0.1", "--undo"]);
    assert_eq!(withheld(), [false, true, false]);
}

#[test]
fn a_rebuilt_catalog_drops_only_the_pages_that_were_lost() {
    let (user, site) = (User::new(), chain(4));
    user.crawl_all(&site.url("/0"), &[]);
    news(&user);
    assert_eq!(found(&user, "page2 OR page3"), "2 3");
    let lost = open(&user).document(&site.url("/2")).unwrap().unwrap();
    let mut archive = fs::read(&user.segments()[0]).unwrap();
    archive[lost.copy.offset as usize + 100] ^= 0xFF;
    fs::write(&user.segments()[0], archive).unwrap();
    user.start(&["verify", "pile", "--repair"]).finish();

    assert_eq!(news(&user), [format!("remove {}", lost.id)]);
    assert_eq!(found(&user, "page2 OR page3"), "3");
    let last = open(&user).document(&site.url("/3")).unwrap().unwrap();
    assert_eq!(last.copy.offset, lost.copy.offset);
}

#[test]
fn a_page_whose_archive_is_away_gets_its_text_when_that_is_back() {
    let (user, site) = (User::new(), chain(1));
    user.crawl_all(&site.url("/0"), &[]);
    let text = || {
        let index = open(&user);
        index.text(index.documents().unwrap()[0].id).unwrap()
    };
    let (here, away) = (user.segments().remove(0), user.path("away"));
    fs::rename(&here, &away).unwrap();
    assert_eq!(text(), "");
    fs::rename(&away, &here).unwrap();
    assert!(text().contains("page0"));
    fs::rename(&here, &away).unwrap();
    assert!(text().contains("page0"));
}

#[test]
fn a_damaged_index_or_one_of_another_version_is_made_again() {
    let (user, site) = (User::new(), chain(2));
    user.crawl_all(&site.url("/0"), &[]);
    open(&user)
        .connection()
        .execute_batch("PRAGMA user_version = 99; DROP TABLE texts")
        .unwrap();
    assert_eq!(news(&user).len(), 3);
    user.write("pile/index/pages.sqlite", "hay".repeat(4000));
    assert_eq!(news(&user).len(), 3);
}

#[test]
fn an_index_that_was_built_beside_a_running_crawl_ends_with_every_page_once() {
    let (user, site) = (User::new(), chain(u64::MAX));
    user.crawl_all(&site.url("/0"), &["--max-pages", "1"]);
    let mut crawl = user.start(&["crawl", "pile", "--delay-ms", "100"]);
    let indexed = || user.rows(&["search", "pile", "page*"]).len();
    let mut before = 1;
    for _ in 0..2 {
        wait_until("the index has grown", || indexed() > before);
        before = indexed();
    }
    assert!(crawl.child.try_wait().unwrap().is_none());
    crawl.signal(rustix::process::Signal::TERM);
    crawl.finish();
    assert_eq!(indexed(), user.list().len());
    assert_eq!(open(&user).last_id().unwrap() as usize, user.list().len());
}

#[test]
fn the_index_counts_against_the_storage_budget() {
    let (user, site) = (User::new(), chain(3));
    user.crawl_all(&site.url("/0"), &["--max-pages", "1", "--storage-mb", "1"]);
    let ballast = "CREATE TABLE ballast AS SELECT zeroblob(1000000)";
    open(&user).connection().execute_batch(ballast).unwrap();
    user.crawl(&[]);
    assert_eq!(user.list().len(), 1);
    fs::remove_dir_all(user.path("pile/index")).unwrap();
    user.crawl(&[]);
    assert_eq!(user.list().len(), 3);
}
