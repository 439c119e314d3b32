use std::collections::BTreeSet;

use super::Provider;
use super::response::{NAMES_PER_REPLY, RECORDS_PER_REPLY};
use crate::links::publish::tests::{Pages, Press, START};
use crate::links::publish::{About, Ledger};

fn ask(press: &Press, query: &str) -> String {
    let provider = Provider {
        ledger: &Ledger::open(&press.0).unwrap().unwrap(),
        about: &About::default(),
        base_url: "http://a.test/oai",
        now: START,
    };
    let arguments = Vec::from_iter(url::form_urlencoded::parse(query.as_bytes()).into_owned());
    provider.answer(&arguments).unwrap()
}

/// The text of each element with this name.
fn texts(xml: &str, name: &str) -> Vec<String> {
    let pattern = regex_lite::Regex::new(&format!("<{name}(?: [^>]*)?>([^<]*)</{name}>")).unwrap();
    pattern
        .captures_iter(xml)
        .map(|found| found[1].to_owned())
        .collect()
}

/// Every reply to a list request, with `between` called after each.
fn list(press: &Press, verb: &str, arguments: &str, mut between: impl FnMut()) -> Vec<String> {
    let mut replies = vec![ask(press, &format!("verb={verb}&{arguments}"))];
    while let Some(token) =
        texts(&replies[replies.len() - 1], "resumptionToken").pop_if(|token| !token.is_empty())
    {
        between();
        replies.push(ask(press, &format!("verb={verb}&resumptionToken={token}")));
    }
    replies
}

/// Pages 0 to 5 on one day; on the next, 0 is removed and 6 is added.
fn two_days() -> Press {
    let press = Press::new();
    press.publish(&Pages::numbered(0..6, "<Tern> &"), START);
    press.publish(&Pages::numbered(1..7, "<Tern> &"), START + 86_400);
    press
}

#[test]
fn each_error_condition_has_its_code() {
    let press = two_days();
    let changed = ask(
        &press,
        "verb=ListIdentifiers&metadataPrefix=oai_dc&from=2031-03-05",
    );
    let deleted = &texts(changed.split_once("\"deleted\"").unwrap().1, "identifier")[0];
    let list = "verb=ListRecords&metadataPrefix=oai_dc";
    for (code, query) in [
        ("badVerb", String::new()),
        ("badVerb", "verb=identify".into()),
        ("badVerb", "verb=Identify&verb=Identify".into()),
        ("badArgument", "verb=Identify&%0B<=1".into()),
        ("badArgument", "verb=ListRecords".into()),
        ("badArgument", "verb=GetRecord&metadataPrefix=oai_dc".into()),
        (
            "badArgument",
            "verb=GetRecord&metadataPrefix=oai_dc&identifier=a\"b".into(),
        ),
        ("badArgument", format!("{list}&metadataPrefix=oai_dc")),
        ("badArgument", format!("{list}&resumptionToken=x")),
        ("badArgument", format!("{list}&set=a b")),
        ("badArgument", format!("{list}&from=2031-02-30")),
        ("badArgument", format!("{list}&from=2031-03-04T05:06:07")),
        (
            "badArgument",
            format!("{list}&from=2031-03-05&until=2031-03-04"),
        ),
        (
            "badArgument",
            format!("{list}&from=2031-03-04&until=2031-03-05T00:00:00Z"),
        ),
        (
            "badResumptionToken",
            "verb=ListRecords&resumptionToken=".into(),
        ),
        (
            "badResumptionToken",
            "verb=ListSets&resumptionToken=ListSets-0.0.1.0.0.".into(),
        ),
        (
            "cannotDisseminateFormat",
            "verb=ListIdentifiers&metadataPrefix=marc21".into(),
        ),
        (
            "cannotDisseminateFormat",
            format!("verb=GetRecord&metadataPrefix=x&identifier={deleted}"),
        ),
        (
            "idDoesNotExist",
            format!("verb=GetRecord&metadataPrefix=oai_dc&identifier=x{deleted}"),
        ),
        (
            "idDoesNotExist",
            "verb=ListMetadataFormats&identifier=oai:a.test:1".into(),
        ),
        (
            "noMetadataFormats",
            format!("verb=ListMetadataFormats&identifier={deleted}"),
        ),
        ("noRecordsMatch", format!("{list}&until=0001-01-01")),
        ("noRecordsMatch", format!("{list}&from=9999-12-31")),
        ("noRecordsMatch", format!("{list}&set=site:h1")),
    ] {
        let reply = ask(&press, &query);
        assert!(
            reply.contains(&format!("<error code=\"{code}\">")),
            "{query}: {reply}"
        );
        assert_eq!(
            reply.contains("<request>"),
            matches!(code, "badVerb" | "badArgument")
        );
        assert!(!reply.contains('\u{b}'));
    }
    let empty = Press::new();
    empty.publish(&Pages::default(), START);
    for query in ["verb=ListSets", &format!("{list}&set=site")] {
        assert!(ask(&empty, query).contains("\"noSetHierarchy\""));
    }
}

#[test]
fn dates_and_sets_select_records_and_deletions() {
    let press = two_days();
    for (arguments, standing, deleted) in [
        ("", 6, 1),
        ("until=2031-03-04", 5, 0),
        ("from=2031-03-05", 1, 1),
        ("from=2031-03-04T05:06:07Z&until=2031-03-04T05:06:07Z", 5, 0),
        ("from=2031-03-04T05:06:08Z", 1, 1),
        ("set=site", 6, 1),
        ("set=site:h0.test", 2, 1),
        ("set=site:h1.test&from=1900-01-01", 2, 0),
    ] {
        let reply = ask(
            &press,
            &format!("verb=ListRecords&metadataPrefix=oai_dc&{arguments}"),
        );
        let count = |part| reply.matches(part).count();
        assert_eq!(
            (count("<metadata>"), count("\"deleted\"")),
            (standing, deleted),
            "{arguments}"
        );
        assert_eq!(
            count("<dc:title xml:lang=\"en\">&lt;Tern&gt; &amp; "),
            standing
        );
        assert_eq!(count("resumptionToken"), 0);
    }
    let sets = texts(&ask(&press, "verb=ListSets"), "setSpec");
    assert_eq!(
        sets,
        ["site", "site:h0.test", "site:h1.test", "site:h2.test"]
    );
}

#[test]
fn a_list_goes_on_across_editions_with_nothing_missed_or_repeated() {
    let (press, mut first) = (Press::new(), 0);
    let total = 2 * RECORDS_PER_REPLY as u32 + 50;
    press.publish(&Pages::numbered(0..total, "Tern"), START);
    let replies = list(&press, "ListRecords", "metadataPrefix=oai_dc", || {
        first += 20;
        press.publish(&Pages::numbered(first..total, "Tern"), START + 1);
    });
    let identifiers = texts(&replies.concat(), "identifier");
    assert_eq!(identifiers.len(), total as usize);
    assert_eq!(BTreeSet::from_iter(&identifiers).len(), total as usize);
    assert!(
        replies[2].contains(
            "<resumptionToken completeListSize=\"450\" cursor=\"400\"></resumptionToken>"
        )
    );
    let token = &texts(&replies[0], "resumptionToken")[0];
    let again = |verb| ask(&press, &format!("verb={verb}&resumptionToken={token}"));
    assert_eq!(
        texts(&again("ListRecords"), "identifier"),
        texts(&replies[1], "identifier")
    );
    assert!(again("ListSets").contains("badResumptionToken"));
}

#[test]
fn many_sets_come_in_parts_with_names_that_the_schema_allows() {
    let press = Press::new();
    let page = |at| (format!("http://鸟{at}.test:8/"), vec!["Tern".into()]);
    press.publish(
        &Pages((0..NAMES_PER_REPLY).map(page).collect(), Vec::new()),
        START,
    );
    let replies = list(&press, "ListSets", "", || ());
    let specs = texts(&replies.concat(), "setSpec");
    assert_eq!((replies.len(), specs.len()), (2, NAMES_PER_REPLY + 1));
    assert_eq!(specs[1], "site:~E9~B8~9F0.test~3A8");
    let reply = ask(
        &press,
        &format!("verb=ListRecords&metadataPrefix=oai_dc&set={}", specs[1]),
    );
    assert_eq!(texts(&reply, "dc:identifier"), ["http://鸟0.test:8/"]);
}
