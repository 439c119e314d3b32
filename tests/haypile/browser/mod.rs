//! `haypile serve`: its guards and limits, its pages, and all of it in Chromium.

mod chromium;
mod editor;
mod guards;
mod health;
mod pages;
pub mod visitor;

use crate::server::{Response, Server};
use crate::texts::{BIRDS, ENGINES, article, links, number_in};
use crate::user::User;

const THESAURUS: &str = "@language en
# Agreed with the reading room
birds | fowl
  heron   # the grey one above all
    @definition Wades, and waits.
  falcon | Falke@de
    @link hunts -> sparrow
  sparrow | 麻雀@zh
nests
  egg
";

/// Every way that a page has of running code or fetching something. It all points at its own site.
fn lively_page(origin: &str) -> String {
    let markup = format!(
        "<script src='{origin}/fetched/script'></script><script>document.title = 'ran'</script>\
         <img src='{origin}/fetched/image' onerror=\"document.title = 'ran'\">\
         <iframe src='{origin}/fetched/frame'></iframe><link rel=stylesheet href='{origin}/fetched/style'>\
         <p style='background: url({origin}/fetched/background)'>Written out: \
         &lt;img src=\"{origin}/fetched/text\" onerror=\"document.title = 'ran'\"&gt;"
    );
    let title = format!("<title>Heron &lt;img src={origin}/fetched/title&gt; \"'");
    article(BIRDS, 99, &markup).replace("<title>", &title)
}

/// Twelve pages on birds, twelve on engines, and a lively one.
fn site() -> Server {
    Server::start(|request| {
        let origin = format!("http://{}", request.header("host").unwrap());
        let ring = |name: &str, number: u64| {
            links([1, 2, 5].map(|step| format!("/{name}/{}", (number + step) % 12)))
        };
        match (request.path.split('/').nth(1).unwrap(), number_in(&request.path)) {
            ("", _) => Response::html(links(["/birds/0", "/engines/0", "/lively"])),
            ("birds", Some(number)) => Response::html(article(BIRDS, number, &ring("birds", number)).replace(
                "<main>",
                &format!("<meta name=citation_title content='Bird {number}'><meta name=citation_date content={}><main>", 2020 + number % 2),
            )),
            ("engines", Some(number)) => Response::html(article(ENGINES, number, &ring("engines", number))),
            ("lively", _) => Response::html(lively_page(&origin)),
            _ => Response::status(404),
        }
    })
}

/// A user who has harvested all of [`site`], with [`THESAURUS`] as the topic.
fn harvest() -> (User, Server) {
    let (user, site) = (User::new(), site());
    user.write("birds.txt", THESAURUS);
    user.crawl_all(
        &site.url("/"),
        &["--ontology", "birds.txt", "--exclude", "/fetched/"],
    );
    (user, site)
}
