//! Editing the ontology.

use std::fs;

use super::visitor::{Answer, Served};
use super::{THESAURUS, harvest};
use crate::server::{Response, Server};
use crate::texts::{BAKING, BIRDS, article, links, number_in};
use crate::user::{User, wait_until};

const SKOS: &str =
    "@prefix : <http://a.test/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix dct: <http://purl.org/dc/terms/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:all a skos:ConceptScheme ; dct:license <http://b.test/licence> ; skos:hasTopConcept :bird, :fish .
:bird a skos:Concept ; skos:prefLabel 'bird'@en, 'Vogel'@de ; skos:notation '598'^^xsd:token ;
  skos:exactMatch <http://b.test/aves> ; skos:changeNote [ dct:creator 'A. N. Other' ] .
:tern a skos:Concept ; skos:prefLabel 'tern'@en ; skos:hiddenLabel 'turn'@en ; skos:broader :bird .
:fish a skos:Concept ; skos:prefLabel 'fish'@en ; skos:related :tern .
";

fn concept(served: &Served, name: &str) -> Answer {
    served.click(&served.get("/ontology"), name)
}

fn try_edit(served: &Served, page: &Answer, action: &str, typed: &[(&str, &str)]) -> Answer {
    served.submit(&page.form(&format!("[name=do][value={action}]")), typed)
}

fn edit(served: &Served, name: &str, action: &str, typed: &[(&str, &str)]) -> Answer {
    let answer = try_edit(served, &concept(served, name), action, typed);
    assert_eq!(answer.status, 200, "{}", answer.text("[role=alert]"));
    answer
}

fn outline(served: &Served) -> String {
    served.get("/ontology/export/ontology.txt").body
}

fn topic(user: &User) -> Vec<String> {
    let terms = user.run(&["ontology", "export", "pile", "--format", "terms"]);
    terms.lines().map(str::to_owned).collect()
}

#[test]
fn every_kind_of_edit_is_made_and_can_be_taken_back() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let before = outline(&served);
    edit(&served, "birds", "add", &[("text", "  birds of\tprey ")]);
    edit(&served, "falcon", "move", &[("other", "Birds of prey")]);
    edit(
        &served,
        "heron",
        "rename",
        &[("text", "egret | #1"), ("keep", "on")],
    );
    edit(
        &served,
        "sparrow",
        "add-label",
        &[("text", "Spatz"), ("language", "DE")],
    );
    edit(&served, "birds", "remove-label", &[("at", "1")]);
    edit(&served, "sparrow", "untie", &[("at", "1")]);
    edit(
        &served,
        "sparrow",
        "tie",
        &[("bond", "lays"), ("other", "egg")],
    );
    edit(
        &served,
        "sparrow",
        "stand",
        &[("standing", "topic"), ("weight", "2,5")],
    );
    edit(&served, "falcon", "define", &[("text", "Stoops.")]);
    edit(&served, "nests", "delete", &[]);
    let lines: Vec<_> = outline(&served).lines().map(str::to_owned).collect();
    for line in [
        "birds",
        "  birds of prey",
        "    falcon | Falke@de",
        "      @definition Stoops.@en",
        "  \"egret | #1\" | heron",
        "    @definition Wades, and waits.",
        "  sparrow^2.5 | 麻雀@zh | Spatz@de",
        "    @link lays -> egg",
        "egg",
    ] {
        assert!(lines.contains(&line.to_owned()), "{line} in {lines:#?}");
    }
    assert!(!lines.concat().contains("hunts ->") && !lines.concat().contains("nests"));
    for _ in 0..10 {
        served.submit(&served.get("/ontology").form("[name=version]"), &[]);
    }
    assert_eq!(outline(&served), before);
    assert_eq!(served.get("/ontology").text("form.banner"), "");
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let (before, birds) = (outline(&served), concept(&served, "birds"));
    let long = "x".repeat(301);
    for (action, typed, complaint) in [
        ("move", &[("other", "heron")][..], "cycle"),
        ("move", &[("other", "nets")], "did you mean \"nests\""),
        ("rename", &[("text", "EGG")], "already"),
        ("add", &[("text", " ")], "empty"),
        ("add", &[("text", &long)], "at most 300"),
        (
            "add-label",
            &[("text", "x"), ("language", "German")],
            "language tag",
        ),
        ("tie", &[("other", "birds")], "itself"),
        ("untie", &[("at", "9")], "no such link"),
        (
            "stand",
            &[("standing", "topic"), ("weight", "NaN")],
            "not a number",
        ),
    ] {
        let answer = try_edit(&served, &birds, action, typed);
        assert_eq!(answer.status, 400, "{action}");
        assert!(
            answer.text("#problem").contains(complaint),
            "{}",
            answer.text("#problem")
        );
    }
    assert_eq!(outline(&served), before);
}

#[test]
fn the_check_follows_the_edits() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    assert_eq!(served.get("/ontology").text(".verdict"), "Consistent");
    let clash = edit(&served, "heron", "tie", &[("other", "birds")]);
    assert_eq!(clash.text(".verdict"), "1 error");
    assert!(
        served
            .get("/ontology")
            .text("summary")
            .starts_with("Error: relation clash")
    );
    let mended = edit(&served, "heron", "untie", &[("at", "1")]);
    assert_eq!(mended.text(".verdict"), "Consistent");
}

#[test]
fn two_windows_never_overwrite_each_other() {
    let (user, _site) = harvest();
    let (one, other) = (Served::start(&user, &[]), Served::start(&user, &[]));
    let [heron, egg, nests] = ["heron", "egg", "nests"].map(|name| concept(&other, name));
    let first = edit(&one, "heron", "define", &[("text", "First")]);
    let late = try_edit(&other, &heron, "define", &[("text", "Second")]);
    assert_eq!(late.status, 409);
    assert!(late.text("#problem").ends_with("You had typed: Second"));
    assert_eq!(late.text("textarea"), "First");

    assert_eq!(
        try_edit(&other, &egg, "add-label", &[("text", "ovum")]).status,
        200
    );
    assert_eq!(one.submit(&first.form("[name=version]"), &[]).status, 409);
    edit(&one, "nests", "rename", &[("text", "roosts")]);
    assert_eq!(
        try_edit(&other, &nests, "add", &[("text", "burrow")]).status,
        409
    );
    for kept in ["First", "egg | ovum", "roosts"] {
        assert!(outline(&other).contains(kept), "{kept}");
    }
}

#[test]
fn nothing_that_the_file_held_is_lost() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    for number in 0..25 {
        edit(&served, "egg", "define", &[("text", &number.to_string())]);
    }
    let inputs = fs::read_dir(user.path("pile/inputs")).unwrap();
    let mut files: Vec<_> = inputs
        .map(|it| fs::read_to_string(it.unwrap().path()).unwrap())
        .collect();
    files.retain(|file| file != THESAURUS);
    assert_eq!(files.len(), 21);
    for comment in [
        "# Agreed with the reading room\n",
        "# heron: the grey one above all\n",
    ] {
        assert!(files.iter().all(|file| file.matches(comment).count() == 1));
    }
    user.run(&["verify", "pile"]);

    user.write("skos.ttl", SKOS);
    user.crawl(&["--ontology", "skos.ttl", "--branch", "bird"]);
    let statements = |file| {
        let all = user.run(&["ontology", "export", file, "--format", "ntriples"]);
        let mut lines: Vec<_> = all.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    edit(&served, "bird", "rename", &[("text", "fowl")]);
    user.write(
        "edited.ttl",
        served.get("/ontology/export/ontology.ttl").body,
    );
    let renamed = statements("skos.ttl")
        .into_iter()
        .map(|it| it.replace("\"bird\"", "\"fowl\""));
    let mut renamed: Vec<_> = renamed.collect();
    renamed.sort();
    assert_eq!(statements("edited.ttl"), renamed);

    // The same command resumes the crawl, with the edit and on the same branch.
    user.crawl(&["--ontology", "skos.ttl", "--branch", "bird"]);
    assert_eq!(topic(&user), ["fowl", "tern"]);
    let last_branch = try_edit(&served, &concept(&served, "fowl"), "delete", &[]);
    assert!(last_branch.text("#problem").contains("only branch"));
}

#[test]
fn what_is_deleted_from_a_learned_topic_is_not_learned_again() {
    let (user, site) = (User::new(), super::site());
    user.crawl(&[
        "--example",
        &site.url("/birds/1"),
        "--term",
        "heron",
        "--max-pages",
        "3",
    ]);
    let served = Served::start(&user, &[]);
    let has = |name: &str| topic(&user).contains(&name.to_owned());
    assert!(has("heron") && has("feather"));
    for name in ["heron", "feather"] {
        let found = served.get(&format!("/ontology?find={name}"));
        assert_eq!(
            try_edit(&served, &served.click(&found, name), "delete", &[]).status,
            200
        );
    }
    user.crawl(&["--max-pages", "1"]);
    assert!(!has("heron") && !has("feather") && has("nest"));
    try_edit(
        &served,
        &served.get("/ontology"),
        "readmit",
        &[("text", "heron")],
    );
    user.crawl(&["--max-pages", "1"]);
    assert!(has("heron") && !has("feather"));
}

#[test]
fn a_running_crawl_takes_up_each_edit() {
    let site = Server::start(|request| match number_in(&request.path) {
        Some(number) => {
            let subject = if number % 2 == 0 { BIRDS } else { BAKING };
            Response::html(article(
                subject,
                number,
                &links([1, 2].map(|step| format!("/{}", number + step))),
            ))
        }
        None => Response::status(404),
    });
    for runner in ["crawl", "service"] {
        let user = User::new();
        user.crawl(&[
            "--term",
            "bird",
            "--term",
            "nest",
            "--seed",
            &site.url("/0"),
            "--max-pages",
            "1",
        ]);
        user.run(&[
            "crawl",
            "pile",
            "--delay-ms",
            "30",
            "--daily-cap",
            "1000000",
            "--max-pages",
            "0",
        ]);
        let (mut running, served) = (user.start(&[runner, "pile"]), Served::start(&user, &[]));
        let has_bread = || {
            user.listed("title")
                .iter()
                .any(|title| title.starts_with("bread"))
        };
        wait_until("it has passed over some bread", || {
            user.status()["pages"].as_u64() > Some(3)
        });
        assert!(!has_bread());
        for name in ["bread", "dough"] {
            let page = served.get("/ontology");
            assert_eq!(
                served
                    .submit(&page.form("[value=add]"), &[("do", "add"), ("text", name)])
                    .status,
                200
            );
        }
        wait_until("the topic has changed", || {
            topic(&user).contains(&"dough".to_owned())
        });
        wait_until("bread is kept", has_bread);
        served.submit(&served.get("/ontology").form("[name=version]"), &[]);
        wait_until("the topic has changed back", || {
            !topic(&user).contains(&"dough".to_owned())
        });
        assert!(running.child.try_wait().unwrap().is_none());
    }
}

#[test]
fn a_file_is_imported_as_it_was_saved_unless_it_is_too_large() {
    let (user, _site) = harvest();
    let served = Served::start(&user, &[]);
    let import = |name: &str, content: &str| {
        let page = served.get("/ontology").body;
        let version = page
            .split("data-version=\"")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        let query = super::visitor::encoded(&[("name", name), ("version", version)]);
        served.ask(
            &format!("POST /ontology/import?{query}"),
            &[("Origin", &served.url(""))],
            content,
        )
    };
    let long: String = (0..25_001)
        .map(|number| format!("term {number}\n"))
        .collect();
    assert!(import("long.txt", &long).body.contains("25,000 concepts"));
    assert!(
        import("empty.txt", "")
            .body
            .contains("empty.txt holds no concepts")
    );
    assert_eq!(fs::read_dir(user.path("pile/inputs")).unwrap().count(), 1);
    let sheet = "\u{FEFF}Term;Broader\r\nquill;pen\r\n";
    assert_eq!(import("../My pens.CSV", sheet).status, 303);
    assert!(outline(&served).contains("pen\n  quill"));
}
