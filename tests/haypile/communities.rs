//! `haypile communities`.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use crate::server::{Response, Server};
use crate::texts::{BIRDS, ENGINES, article, links, number_in};
use crate::user::User;

/// Harvests sites of these sizes. `markup` ends each page, given all URLs and the page's place
/// among them. Even pages are on birds, and odd ones on engines.
fn harvest(sizes: &[usize], markup: fn(&[String], usize) -> String) -> (User, Vec<String>) {
    let urls = Arc::new(OnceLock::<Vec<String>>::new());
    let site = |_| {
        let urls = urls.clone();
        Server::start(move |request| match number_in(&request.path) {
            Some(page) if request.path.starts_with("/old/") => {
                Response::redirect(301, format!("/{page}"))
            }
            Some(page) => {
                let markup = markup(urls.get().unwrap(), page as usize);
                Response::html(article([BIRDS, ENGINES][page as usize % 2], page, &markup))
            }
            None => Response::status(404),
        })
    };
    let servers: Vec<_> = sizes.iter().map(site).collect();
    let homes = servers
        .iter()
        .zip(sizes)
        .flat_map(|(server, &size)| vec![server; size]);
    let urls = urls.get_or_init(|| {
        homes
            .zip(0..)
            .map(|(server, page)| server.url(&format!("/{page}")))
            .collect()
    });
    let user = User::new();
    user.write("seeds.txt", urls.join("\n"));
    user.crawl(&["--keep", "all", "--seeds", "seeds.txt"]);
    (user, urls.clone())
}

fn leading(user: &User, options: &[&str], count: usize) -> Vec<u64> {
    let rows = user.rows(
        &[
            &["communities", "pile", "--limit", &count.to_string()],
            options,
        ]
        .concat(),
    );
    let mut pages: Vec<_> = rows
        .iter()
        .map(|row| number_in(row["url"].as_str().unwrap()).unwrap())
        .collect();
    pages.sort_unstable();
    pages
}

#[test]
fn a_large_site_cannot_vote_for_itself_or_its_sponsor() {
    // Pages 0 to 29 are one site, and the twelve others have a site each.
    let (user, _) = harvest(
        &[30, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1],
        |urls, page| match page {
            ..30 => format!(
                "{}<nav>{}</nav>",
                links([&urls[page % 2], &urls[2], &urls[30]]),
                links([&urls[31]])
            ),
            34 => links(&urls[38..]),
            35..38 => links([&urls[40], &urls[41]]),
            _ => String::new(),
        },
    );
    assert_eq!(leading(&user, &[], 2), [40, 41]);
    assert_eq!(leading(&user, &["--show", "authorities"], 2), [40, 41]);
    assert_eq!(leading(&user, &["--show", "hubs"], 1), [34]);
    assert_eq!(
        leading(&user, &["--show", "authorities", "--links", "all"], 3),
        [2, 30, 31]
    );
}

#[test]
fn one_site_is_ranked_and_divided_by_the_links_in_its_text() {
    let (user, urls) = harvest(&[40], |urls, page| {
        let (template, menu) = (&urls[..2], &urls[if page >= 32 { 32 } else { 40 }..]);
        let alike = [2, 4, 10].map(|step| &urls[2 + (page + step) % 38]);
        let classic = format!("/old/{}", 6 + page % 2);
        format!(
            "{}{}{}{}",
            links(template),
            links(menu),
            links(alike),
            links([classic])
        )
    });
    assert!(matches!(
        leading(&user, &["--show", "authorities"], 1)[..],
        [6 | 7]
    ));
    assert_eq!(leading(&user, &[], 2), [6, 7]);
    let mut found = user.rows(&["communities", "pile", "--show", "communities"]);
    found.sort_by_key(|community| community["description"].to_string());
    assert_eq!(found.len(), 2);
    for (community, (word, leader)) in found.iter().zip([("bird", 6), ("engine", 7)]) {
        assert!(
            community["description"].as_str().unwrap().starts_with(word),
            "{community}"
        );
        assert_eq!(
            (&community["pages"], &community["leading_pages"][0]),
            (&json!(20), &json!(urls[leader]))
        );
    }
    assert!(
        user.run(&["communities", "pile"])
            .contains("40 pages, ranked by links in the text. Communities: 2,")
    );
    assert_eq!(
        user.rows(&["communities", "pile", "--show", "sites"])[0]["pages"],
        40
    );
}

#[test]
fn a_pile_with_only_navigation_has_no_communities() {
    let (user, _) = harvest(&[3], |urls, _| format!("<nav>{}</nav>", links(urls)));
    let rows = user.rows(&["communities", "pile"]);
    assert_eq!(rows.len(), 3);
    assert!(
        rows.iter()
            .all(|row| row["community"].is_null() && row["authority"] == 0.0)
    );
    assert_eq!(
        user.rows(&["communities", "pile", "--links", "all"])[2]["community"],
        1
    );
    assert!(
        user.fail(&["communities", "pile", "--resolution", "nan"])
            .contains("from 0.01 to 100")
    );
}

/// Prints the largest gap in each score, and the modularity of our communities and of Louvain's.
const NETWORKX: &str = r#"
import json, networkx as nx
pages, links = json.load(open("graph.json"))
votes, ties = nx.DiGraph(), nx.MultiGraph()
for graph in votes, ties:
    graph.add_nodes_from(page["url"] for page in pages)
votes.add_weighted_edges_from((link["from"], link["to"], link["weight"]) for link in links if link["vote"])
ties.add_weighted_edges_from((link["from"], link["to"], link["weight"]) for link in links)
roots = nx.create_empty_copy(votes)
roots.add_weighted_edges_from((start, end, weight**0.5) for start, end, weight in votes.edges(data="weight"))
hub, authority = nx.hits(roots, max_iter=1000, tol=1e-12)
# What a page's votes lack of weight 1 goes to all pages alike.
for url, given in list(votes.out_degree(weight="weight")):
    for other in votes if given < 1 else ():
        known = votes.get_edge_data(url, other, {"weight": 0})["weight"]
        votes.add_edge(url, other, weight=known + (1 - given) / len(pages))
scores = {"hub": hub, "authority": authority, "pagerank": nx.pagerank(votes, tol=1e-12, max_iter=1000)}
ours = {}
for page in pages:
    ours.setdefault(page["community"] or page["url"], set()).add(page["url"])
print(json.dumps({
    "gaps": [max(abs(page[name] - scores[name][page["url"]]) for page in pages) for name in scores],
    "ours": nx.community.modularity(ties, ours.values()),
    "louvain": nx.community.modularity(ties, nx.community.louvain_communities(ties, seed=1)),
}))
"#;

#[test]
#[ignore = "needs python3 with networkx and scipy"]
fn ranks_and_communities_agree_with_networkx() {
    let (user, _) = harvest(&[90, 50, 30, 20, 10], |urls, page| {
        let mut random = fastrand::Rng::with_seed(page as u64);
        let mut cited = |at| {
            let other = random.usize(..200).min(random.usize(..200));
            &urls[if at == 2 {
                other
            } else {
                other / 5 * 5 + page % 5
            }]
        };
        links((0..page % 9).map(&mut cited))
    });
    for voters in ["between-sites", "content", "all"] {
        let command = ["communities", "pile", "--links", voters];
        let shown = |what| user.rows(&[&command[..], &["--show", what]].concat());
        user.write(
            "graph.json",
            json!([shown("pages"), shown("links")]).to_string(),
        );
        let found = user.python(NETWORKX);
        let is_small = |gap: &Value| gap.as_f64().unwrap() < 1e-6;
        assert!(
            found["gaps"].as_array().unwrap().iter().all(is_small),
            "{voters}: {found}"
        );
        let [ours, louvain] = ["ours", "louvain"].map(|key| found[key].as_f64().unwrap());
        assert!(ours > louvain - 0.005, "{voters}: {found}");
        assert!(
            user.run(&command)
                .contains(&format!("modularity {ours:.3}"))
        );
    }
}
