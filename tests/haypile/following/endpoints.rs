//! Mirroring SPARQL endpoints.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{events, field, follow, follow_fails, mirror, reader};
use crate::oxigraph::Oxigraph;
use crate::server::{Response, Server};
use crate::user::User;

/// What an endpoint holds, and how it misbehaves.
#[derive(Default)]
struct Store {
    subjects: Vec<u32>,
    held_back: usize,
    ignores_offset: bool,
    is_out_of_time: bool,
}

/// Gives at most three rows at once, and does not say so.
fn endpoint(subjects: std::ops::Range<u32>) -> (Server, Arc<Mutex<Store>>) {
    let store = Arc::new(Mutex::new(Store {
        subjects: subjects.collect(),
        ..Store::default()
    }));
    let served = store.clone();
    let server = Server::start(move |request| {
        let (Some(query), store) = (field(&request.path, "query"), served.lock().unwrap()) else {
            return Response::status(400);
        };
        let offset = query
            .split_once("OFFSET ")
            .filter(|_| !store.ignores_offset);
        let offset = offset.map_or(0, |(_, rest)| rest.trim().parse().unwrap());
        let iri = |name: String| json!({ "type": "uri", "value": name });
        let row = |at| json!({ "s": iri(format!("urn:{at}")), "p": iri("urn:p".into()), "o": iri(format!("urn:o{at}")) });
        let count =
            json!({ "count": { "type": "literal", "value": store.subjects.len().to_string() } });
        let (names, rows) = match query.contains("COUNT") {
            true => (vec!["count"], vec![count]),
            false => (
                vec!["s", "p", "o"],
                store.subjects[store.held_back..]
                    .iter()
                    .skip(offset)
                    .take(3)
                    .map(row)
                    .collect(),
            ),
        };
        let results = json!({ "head": { "vars": names }, "results": { "bindings": rows } });
        let state = if store.is_out_of_time {
            "S1TAT"
        } else {
            "00000"
        };
        Response::ok("application/sparql-results+json", results.to_string())
            .header("X-SQL-State", state)
    });
    (server, store)
}

#[test]
fn an_endpoint_with_a_silent_cap_is_read_whole() {
    let (user, (server, store)) = (reader(), endpoint(0..9));
    assert_eq!(follow(&user, &[&server.url("/sparql")])["added"], 9);
    store.lock().unwrap().subjects.remove(4);
    follow(&user, &[]);
    assert_eq!(
        (mirror(&user).len(), events(&user)),
        (8, vec!["remove urn:4".into()])
    );
}

#[test]
fn part_of_an_answer_removes_nothing() {
    let (user, (server, store)) = (reader(), endpoint(0..8));
    follow(&user, &[&server.url("/sparql")]);
    store.lock().unwrap().held_back = 2;
    assert!(
        follow(&user, &[])["warnings"][0]
            .as_str()
            .unwrap()
            .contains("nothing is removed")
    );
    store.lock().unwrap().ignores_offset = true;
    assert!(follow_fails(&user, &[]).contains("ignores OFFSET"));
    store.lock().unwrap().is_out_of_time = true;
    assert!(follow_fails(&user, &[]).contains("out of time"));
    assert_eq!((mirror(&user).len(), events(&user).len()), (8, 0));
}

#[test]
#[ignore = "needs oxigraph"]
fn oxigraph_is_mirrored_whole_and_by_query() {
    let oxigraph = Oxigraph::start();
    let bulk: String = (0..12_000)
        .map(|at| format!("<urn:item:{at}> <urn:number> {at} . "))
        .collect();
    let tern =
        |iri| format!("<{iri}> <urn:label> ' Küsten\\n\"seeschwalbe\" '@de, 'Sterna paradisaea' .");
    oxigraph.update(&format!(
        "INSERT DATA {{ {bulk} {} <urn:b> <urn:has> [ <urn:label> 'x' ] }}",
        tern("urn:old")
    ));

    let url = oxigraph.endpoint();
    // The comment makes the query too long for a URL.
    let select = format!("# {}\nSELECT * WHERE {{ ?s ?p ?o }}", "x".repeat(3000));
    let construct = "CONSTRUCT { ?s <urn:n> ?o } WHERE { ?s <urn:number> ?o FILTER (?o < 2500) }";
    let users: [User; 3] = std::array::from_fn(|_| reader());
    users[1].write("all.rq", select);
    for (user, options, triples) in [
        (&users[0], &[][..], 12_004),
        (&users[1], &["--query", "all.rq"], 12_004),
        (&users[2], &["--query", construct], 2500),
    ] {
        let row = follow(user, &[&[&*url], options].concat());
        assert_eq!(
            (&row["kind"], &row["added"]),
            (&"sparql".into(), &triples.into())
        );
    }
    assert_eq!(mirror(&users[0]), mirror(&users[1]));
    assert!(
        mirror(&users[0]).contains(r#"<urn:old> <urn:label> " Küsten\n\"seeschwalbe\" "@de ."#)
    );

    let (old, new) = (tern("urn:old"), tern("urn:new"));
    oxigraph.update(&format!(
        "DELETE DATA {{ {old} <urn:item:7> <urn:number> 7 }}; INSERT DATA {{ {new} }}"
    ));
    for (user, count) in users.iter().zip([2, 2, 1]) {
        follow(user, &[]);
        assert_eq!(
            events(user),
            ["remove urn:item:7", "move urn:old urn:new"][..count]
        );
    }
    assert!(follow_fails(&reader(), &[&url, "--query", "SELECT * { ?s"]).contains("status 400: "));
}
