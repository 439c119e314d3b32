use url::Url;

use super::{facts, read_as, record};
use crate::page::{Facts, Kind, Zone};

fn resolve(facts: &Facts, href: &str) -> Option<String> {
    facts.resolve(href).map(String::from)
}

#[test]
fn links_resolve_as_in_a_browser() {
    let facts = facts("<meta charset=utf-8>");
    for (href, expected) in [
        (
            "\n\t  http://b.test/ma\nps.html \n",
            "http://b.test/maps.html",
        ),
        ("", "http://a.test/dir/page?q"),
        ("#top", "http://a.test/dir/page?q"),
        ("a #b#c", "http://a.test/dir/a%20"),
        ("..\\up", "http://a.test/up"),
        ("//B.test:80", "http://b.test/"),
        ("http:next", "http://a.test/dir/next"),
        (
            "https://bücher.test/ü?ü",
            "https://xn--bcher-kva.test/%C3%BC?%C3%BC",
        ),
    ] {
        assert_eq!(resolve(&facts, href).unwrap(), expected);
    }
    for href in [
        "mailto:a@b.test",
        " Java\nScript:go()",
        "ftp://b.test/",
        "http://[",
        "data:,#",
    ] {
        assert_eq!(resolve(&facts, href), None);
    }
}

#[test]
fn only_the_query_is_in_the_pages_encoding() {
    let expected = "http://a.test/%E5%8F%A4?q=%B9%C5%26%23128038%3B";
    assert_eq!(
        resolve(&facts("<meta charset=gbk>"), "/古?q=古🐦").unwrap(),
        expected
    );
}

#[test]
fn the_first_base_with_an_address_counts_wherever_it_stands() {
    for (html, expected) in [
        (
            "<a href=x></a><base target=t><base href=/one/><base href=/two/>",
            "http://a.test/one/x",
        ),
        (
            "<template><base href=/t/></template><svg><base href=/s/ /></svg>",
            "http://a.test/dir/x",
        ),
        (
            "<base href='http://['><base href=/two/>",
            "http://a.test/dir/x",
        ),
        ("<base href='javascript:0'>", "http://a.test/dir/x"),
    ] {
        assert_eq!(resolve(&facts(html), "x").unwrap(), expected, "{html}");
    }
}

#[test]
fn the_head_is_gathered() {
    let (record, facts) = read_as(
        "text/html",
        "<html lang=de_AT><title>\n A &amp;\x1F <b>B </title><title>Second</title>\
         <meta name=Description content=' one\ntwo '><meta property=og:description content=no>\
         <meta name=robots content=noindex><link rel='x Canonical' href='c?a&amp;b#f'>\
         <link rel=alternate type=application/atom+xml href=feed><link rel=alternate href=en>\
         <base href=/base/><form><input type=PASSWORD><html lang=fr>",
    );
    assert_eq!([&facts.title, &facts.description], ["A & <b>B", "one two"]);
    assert_eq!([&facts.language, &record.language], ["de-AT"; 2]);
    assert_eq!(record.main_text(), "");
    assert_eq!(
        facts.canonical.unwrap().as_str(),
        "http://a.test/base/c?a&b"
    );
    assert_eq!(
        facts.feeds,
        [Url::parse("http://a.test/base/feed").unwrap()]
    );
    assert!(facts.directives.noindex && !facts.directives.nofollow);
    assert!(facts.has_form && facts.has_password_field);
}

#[test]
fn a_form_for_searching_or_in_the_navigation_does_not_count() {
    for (html, counts) in [
        ("<form action=/search><input name=x></form>", false),
        ("<form role=search><input></form>", false),
        ("<form><input type=search></form>", false),
        ("<form><input name=q><input type=submit></form>", false),
        ("<nav><form><input name=email></form></nav>", false),
        ("<form><input name=voucher></form>", true),
        ("<form><button>OK</button></form><form><input name=q>", true),
    ] {
        assert_eq!(read_as("text/html", html).1.has_form, counts, "{html}");
    }
}

#[test]
fn a_drawings_title_is_not_the_pages() {
    let (record, facts) = read_as(
        "text/html",
        "<a href=x><svg><title>Icon</title></svg></a><title>Page</title>",
    );
    assert_eq!([facts.title, record.text_in(&[Zone::Title])], ["Page"; 2]);
    assert_eq!(
        (record.links[0].anchor.trim(), record.main_text().as_str()),
        ("Icon", "")
    );
}

#[test]
fn only_a_prompt_refresh_to_another_page_is_a_redirect() {
    let meta = |content| format!("<meta http-equiv=Refresh content='{content}'>");
    let target = |html: String| facts(html).refresh.map(String::from);
    let moved = Some("http://a.test/new".to_owned());
    assert_eq!(target(meta("0; URL=/new") + &meta("0;/other")), moved);
    assert_eq!(target(meta("soon") + &meta("10;/new")), moved);
    for content in [
        "0",
        "5; url=page?q#top",
        "60; url=/new",
        "0; url=javascript:0",
    ] {
        assert_eq!(target(meta(content)), None, "{content}");
    }
    assert_eq!(record(&meta("60; url=/new")).hrefs(), ["/new"]);

    let without_scripts = format!("<noscript>{}</noscript>", meta("0;/new"));
    assert_eq!(target(without_scripts.clone()), moved);
    assert_eq!(target(without_scripts + &"An article. ".repeat(100)), None);
}

#[test]
fn facts_are_bounded() {
    let long = "古".repeat(20_000);
    let feeds = "<link rel=alternate type=application/rss+xml href=f>".repeat(100);
    let facts = facts(format!(
        "<html lang={long}><meta name=description content={long}><link rel=canonical href={long}>{feeds}<title>{long}"
    ));
    assert_eq!([facts.title.len(), facts.description.len()], [1023; 2]);
    assert_eq!(
        (facts.language.len(), facts.canonical, facts.feeds.len()),
        (0, None, 8)
    );
}

#[test]
fn media_types_have_kinds() {
    assert_eq!(Kind::of(None), Some(Kind::Html));
    assert_eq!(Kind::of(Some("application/xhtml+xml")), Some(Kind::Html));
    assert_eq!(Kind::of(Some("text/plain")), Some(Kind::PlainText));
    assert_eq!(Kind::of(Some("text/css")), None);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 4000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn a_plain_reading_that_is_a_url_is_the_right_one(
        base in "https?://a[.]test(:81)?/(d/|e|[?]q/){0,3}",
        href in "(http://b[.]test|https?:|//b[.]test|[/?#:. \\\\\t]|[.][.]|x|%2e|é){0,6}",
    ) {
        let facts = crate::page::Facts::new(&url::Url::parse(&base).unwrap());
        let mut plain = String::new();
        facts.resolve_plainly(&href, &mut plain);
        let is_web = |url: &url::Url| url.as_str() == plain && plain.starts_with("http");
        if let Some(url) = url::Url::parse(&plain).ok().filter(|url| is_web(url) && url.has_host()) {
            proptest::prop_assert_eq!(facts.resolve(&href), Some(url));
        }
    }
}
