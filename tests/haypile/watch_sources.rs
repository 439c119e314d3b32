//! `haypile links check` on lists of URLs, and on the outgoing links of RDF files and endpoints.

use serde_json::{Value, json};

use crate::oxigraph::Oxigraph;
use crate::server::Response;
use crate::user::User;
use crate::watched::{Site, check, events, page, prose};

const SAME_AS: &str = "<http://www.w3.org/2002/07/owl#sameAs>";

fn turtle(site: &Site, path: &str, text: String) {
    site.answer(path, move |request| match request.header("accept") {
        Some(types) if types.starts_with("text/turtle") => {
            Response::ok("text/turtle", text.clone())
        }
        _ => Response::html(page(1)),
    });
}

fn link_to(site: &Site, user: &User, paths: &[&str]) {
    let line = |path: &&str| format!("<urn:ours> {SAME_AS} <{}> .\n", site.url(path));
    user.write("ours.ttl", String::from_iter(paths.iter().map(line)));
    check(user, &["--rdf", "ours.ttl", "--confirm-days", "1"]);
}

#[test]
fn a_list_makes_a_pile_that_holds_only_what_it_names_until_that_is_forgotten() {
    let (site, user) = (Site::with_pages(3), User::new());
    let list = |paths: &[&str]| {
        let lines = paths.iter().map(|path| site.url(path) + "\r\n");
        user.write(
            "my links.txt",
            format!("\u{FEFF}# Ours\r\nhttp://\r\n{}", String::from_iter(lines)),
        );
        check(&user, &["--urls", "my links.txt"])
    };
    assert!(list(&["/", "/p1", "/dead"]).contains("no events. Links: 2 alive, 1 missing."));
    assert_eq!(user.listed("title"), ["Leaflet 0", "Leaflet 1"]);
    assert!(
        user.run(&["status", "pile"])
            .starts_with("The pile only watches links.")
    );
    site.put("/p1", page(1) + "<main>News <a href=/p3>here</a></main>");
    check(&user, &[]);
    assert_eq!(site.events(&user), ["update /p1"]);
    assert!(list(&["/p1", "/p2"]).contains("Links: 2 alive."));
    assert!(check(&user, &["--forget", "my links.txt"]).contains("none watched"));
    assert!(!site.server.paths().contains(&"/p3".into()));
    user.run(&["verify", "pile"]);
}

#[test]
fn a_listed_page_is_searched_for_in_its_sites_indexes() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    site.put("/docs/ink.html", page(1));
    site.put("/docs/7", page(2));
    check(
        &user,
        &[
            "--url",
            &site.url("/docs/ink.html"),
            "--url",
            &site.url("/docs/7"),
        ],
    );
    site.remove("/docs/ink.html");
    site.remove("/docs/7");
    site.put("/care/ink/", page(1));
    site.put("/care/two", page(2));
    site.put(
        "/docs/",
        "<a href=/care/two>Leaflet 2</a> <a href=/other>Leaflet 3</a>",
    );
    let sitemap = format!(
        "<urlset><url><loc>{}</loc></url></urlset>",
        site.url("/care/ink/")
    );
    site.answer("/sitemap.xml", move |_| {
        Response::ok("text/xml", sitemap.clone())
    });
    assert!(check(&user, &[]).contains("Links: 2 alive, 2 moved."));
    assert_eq!(
        site.events(&user),
        ["move /docs/7 /care/two", "move /docs/ink.html /care/ink/"]
    );
    assert_eq!(
        user.listed("url"),
        [site.url("/care/ink/"), site.url("/care/two")]
    );
    assert!(!site.server.paths().contains(&"/other".into()));
}

#[test]
fn bad_input_is_refused_by_name_and_leaves_no_folder() {
    let user = User::new();
    user.write("empty.txt", "# Nothing yet\n");
    user.write("broken.ttl", "<urn:a> <urn:b> .");
    user.write("closed.ttl", "<urn:a> <urn:b> <urn:c> .");
    for (options, complaint) in [
        ("", "--urls"),
        ("--urls empty.txt", "empty.txt has no web address"),
        ("--urls lost.txt", "cannot read lost.txt"),
        ("--rdf broken.ttl", "cannot read broken.ttl"),
        ("--rdf closed.ttl", "--predicate"),
        ("--sparql ftp://127.0.0.1/", "not an http"),
        ("--predicate sameAs", "not an IRI"),
        ("--forget x", "nothing of that name"),
        ("--confirm-days 0", "at least 1"),
    ] {
        let words = Vec::from_iter(
            ["links", "check", "pile"]
                .into_iter()
                .chain(options.split_whitespace()),
        );
        let said = user.fail(&words);
        assert!(
            said.contains(complaint) && !user.path("pile").exists(),
            "{options}: {said}"
        );
    }
}

#[test]
fn linked_data_is_negotiated_and_compared_by_its_triples() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    let person = |born| {
        format!(
            "</id/ada> <urn:born> {born} ; <urn:home> [ <urn:town> 'London' ] . <> <urn:made> {} .",
            fastrand::u32(..)
        )
    };
    site.redirect("/id/ada", 303, "/doc/ada");
    site.redirect("/id/kept", 301, "/doc/kept");
    turtle(&site, "/doc/kept", "</id/kept> <urn:p> 1 .".into());
    turtle(&site, "/doc/ada", person(1816));
    turtle(&site, "/dump", "<urn:a> <urn:p> 1 .".into());
    link_to(&site, &user, &["/id/ada", "/id/kept", "/dump"]);
    turtle(&site, "/doc/ada", person(1816));
    assert!(check(&user, &[]).contains("no events. Links: 3 alive."));
    turtle(&site, "/doc/ada", "</id/ada> <urn:born".into());
    assert!(check(&user, &[]).contains("no events. Links: 2 alive, 1 unknown."));

    turtle(&site, "/doc/ada", person(1815));
    turtle(&site, "/dump", "<urn:a> <urn:p> 1, 2 .".into());
    check(&user, &[]);
    let at = |level| user.rows(&["links", "events", "pile", "--level", level]);
    let born = |year| {
        format!(
            "<{}> <urn:born> \"{year}\"^^<http://www.w3.org/2001/XMLSchema#integer> .",
            site.url("/id/ada")
        )
    };
    let update = at("resource").remove(0);
    assert_eq!(
        json!([update["removed"], update["added"]]),
        json!([[born(1816)], [born(1815)]])
    );
    assert_eq!(
        (at("dataset").remove(0)["to"].clone(), at("triple").len()),
        (json!(site.url("/dump")), 3)
    );
}

#[test]
fn terms_of_one_vocabulary_share_a_request_and_a_renamed_one_is_found() {
    let (site, user) = (Site::on("127.0.0.1"), User::new());
    let terms = |terms: &[(&str, u64)]| {
        let term =
            |(name, number): &(&str, u64)| format!("<#{name}> <urn:note> '{}' .\n", prose(*number));
        turtle(&site, "/terms", String::from_iter(terms.iter().map(term)));
    };
    terms(&[("a", 1), ("b", 2), ("c", 3), ("twin", 3)]);
    link_to(&site, &user, &["/terms#a", "/terms#b", "/terms#c"]);
    assert_eq!(site.server.paths(), ["/robots.txt", "/terms"]);
    terms(&[("a", 1), ("renamed", 2), ("twin", 3)]);
    check(&user, &[]);
    assert_eq!(
        site.events(&user),
        ["move /terms#b /terms#renamed", "remove /terms#c"]
    );
    assert!(check(&user, &[]).contains("no events. Links: 2 alive, 1 moved, 1 removed."));
}

#[test]
fn an_endpoints_links_are_watched_and_outlast_its_failure() {
    let (site, user) = (Site::with_pages(2), User::new());
    let endpoint = Site::on("127.0.0.2");
    let serve = |path: &str| {
        let iri = |iri: &str| json!({"type": "uri", "value": iri});
        let row = json!({"s": iri("urn:ours"), "p": iri(SAME_AS.trim_matches(['<', '>'])), "o": iri(&site.url(path))});
        endpoint.answer("*", move |request| {
            let asked = format!("{}{}", request.path, String::from_utf8_lossy(&request.body));
            // As a store of triples does, which knows no graphs.
            if asked.contains("GRAPH") {
                return Response::status(400);
            }
            let is_first = !asked.contains("OFFSET") || asked.contains("OFFSET+0");
            let rows: Vec<&Value> = is_first.then_some(&row).into_iter().collect();
            let results = json!({"head": {"vars": ["s", "p", "o"]}, "results": {"bindings": rows}});
            Response::ok("application/sparql-results+json", results.to_string())
        });
    };
    serve("/p1");
    assert!(
        check(&user, &["--sparql", &endpoint.url("/sparql")])
            .contains("no events. Links: 1 alive.")
    );
    endpoint.answer("*", |_| Response::status(500));
    assert!(check(&user, &[]).contains("no events. Links: 1 alive."));
    serve("/p2");
    check(&user, &[]);
    let told = Vec::from_iter(
        events(&user)
            .iter()
            .map(|row| json!([row["event"], row["level"]])),
    );
    assert_eq!(
        json!(told),
        json!([
            ["create", "triple"],
            ["remove", "triple"],
            ["update", "dataset"]
        ])
    );
    assert_eq!(
        user.rows(&["links", "list", "pile", "--all"])[0]["url"],
        site.url("/p2")
    );
}

#[test]
#[ignore = "needs oxigraph"]
fn oxigraphs_links_are_watched_in_all_its_graphs_and_repaired_there() {
    let (site, user, oxigraph) = (Site::with_pages(2), User::new(), Oxigraph::start());
    let link = |path| format!("<urn:ours> {SAME_AS} <{}> .", site.url(path));
    let (one, two) = (link("/p1"), link("/p2"));
    oxigraph.update(&format!(
        "INSERT DATA {{ {one} GRAPH <urn:g> {{ {two} }} }}"
    ));
    assert!(
        check(&user, &["--sparql", &oxigraph.endpoint()]).contains("no events. Links: 2 alive.")
    );
    site.redirect("/p2", 301, "/q2");
    site.put("/q2", page(2));
    check(&user, &[]);
    oxigraph.update(&user.run(&["links", "repair", "pile", "--sparql"]));
    assert!(check(&user, &[]).contains("Links: 2 alive."));
    let changed = user.rows(&["links", "events", "pile", "--level", "triple"]);
    assert_eq!(
        json!([changed.len(), changed[0]["added"], changed[1]["removed"]]),
        json!([2, [link("/q2")], [two]])
    );
}
