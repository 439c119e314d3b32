use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};
use proptest::prelude::*;

use super::*;

fn moves(pairs: &[(&str, &str)]) -> Moves {
    let mut history = History::default();
    pairs
        .iter()
        .for_each(|(from, to)| history.moved(from, to).unwrap());
    history.finish()
}

fn usual_moves() -> Moves {
    moves(&[
        ("http://a.test/old", "http://a.test/new"),
        ("http://a.test/far", "https://b.test/x_y?a=1&b=2,3"),
        ("http://a.test/q?a=1&b_c=2", "http://a.test/it's_(odd"),
        ("http://a.test/V%C3%B6gel", "http://a.test/Möwen"),
        ("http://a.test/doc#one", "http://a.test/doc#uno"),
        ("http://a.test/doc#two", "http://c.test/terms#dos"),
    ])
}

fn repaired(format: Format, bytes: &[u8]) -> Result<Vec<u8>> {
    let reading = Reading {
        format,
        base: None,
        encoding: None,
    };
    Ok(Repair::new(bytes, reading, &usual_moves())?.repaired)
}

/// In the sample, `«old→new»` marks what must change. It is tried as users may have saved it.
fn check(format: Format, sample: &str) {
    let side = |side: usize| -> String {
        let parts = sample.split(['«', '»']).enumerate();
        parts
            .map(|(at, part)| part.split('→').nth(side * (at % 2)).unwrap())
            .collect()
    };
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    assert_eq!(text(repaired(format, side(0).as_bytes()).unwrap()), side(1));
    let savings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
    ];
    for save in savings {
        assert!(repaired(format, &save(&side(0))).unwrap() == save(&side(1)));
    }
    assert_eq!(text(repaired(format, side(1).as_bytes()).unwrap()), side(1));
}

#[test]
fn turtle() {
    check(
        Format::Rdf,
        r#"@prefix a: <http://a.test/> . PREFIX : <http://a.test/old>
@base <http://a.test/doc> .
# a:old <http://a.test/old> it's
«a:old→a:new» a:p «a:far→<https://b.test/x_y?a=1&b=2,3>», a:older, a:old.x, :er, «:→a:new».
<«old→new»> a:p <«#one→#uno»>, <«#two→http://c.test/terms#dos»>, <http://a.test/old/1>, <http://a.test/old#it> ;
  a:q "a:old \" <http://a.test/old>"@base, '''it's 🦉
  <http://a.test/old>''', "1"^^«a:old→a:new», <«http://a.test/\u006Fld→http://a.test/new»> ;
  a:r («a:q\?a\=1\&b_c\=2→<http://a.test/it's_(odd>» _:old 1.5e3 «a:Vögel→<http://a.test/Möwen>») .
@prefix a: <http://other.test/> .
a:old a a:far .
"#,
    );
}

#[test]
fn rdf_xml() {
    check(
        Format::Rdf,
        r##"<?xml version="1.0"?>
<!DOCTYPE r:RDF [ <!ENTITY a "http://a.test/"> <!ENTITY old "&a;old"> ]>
<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="&a;" xmlns:d="&a;doc#" xml:base="http://a.test/doc">
  <!-- <a:p r:resource="&a;old"/> -->
  <«a:old→a:new» r:about = '«&a;old→&a;new»' a:note="http://a.test/old">
    <a:p r:resource="«&old;→&a;new»"/><a:p r:resource="&old;er"/>
    <a:p r:resource="«far→https://b.test/x_y?a=1&amp;b=2,3»"/>
    <a:p r:resource='«http://a.test/q?a=1&amp;b_c=2→http://a.test/it&apos;s_(odd»'/>
    <«d:two→moved1:dos xmlns:moved1="http://c.test/terms#"»>http://a.test/old</«d:two→moved1:dos»>
    <a:p r:parseType="Literal"><a:old r:about="old"/></a:p>
  </«a:old→a:new» >
  <r:Description r:ID="«one→uno»" «d:one→d:uno»="é"/>
  <r:Description r:«ID→about»="«two→http://c.test/terms#dos»" a:p="x"/>
  <r:Description xml:base="http://other.test/" r:about="old" a:p="x"/>
</r:RDF>"##,
    );
}

#[test]
fn json_ld() {
    check(
        Format::Rdf,
        r#"{"@context": {"a": "http://a.test/", "id": "@id", "kind": "«a:old→a:new»",
    "see": {"@id": "a:see", "@type": "@id"}},
  "id": "«http:\/\/a.test\/old→http://a.test/new»", "@type": ["«a:old→a:new»"], "kind": "{",
  "see": ["«a:far→https://b.test/x_y?a=1&b=2,3»", "a:older"], "a:note": "http://a.test/old",
  "«a:doc#one→a:doc#uno»": {"id": "«a:old→a:new»"}}"#,
    );
}

#[test]
fn rdf_that_is_broken_or_would_come_out_wrong_is_refused() {
    let error = |text: &str| {
        repaired(Format::Rdf, text.as_bytes())
            .unwrap_err()
            .to_string()
    };
    assert!(error("<http://a.test/old> <urn:p> .").contains("line 1"));
    let scoped = r#"[{"@context": {"a": "http://a.test/"}, "@id": "a:old", "a:p": 1},
        {"@context": {"a": "http://other.test/"}, "@id": "a:old", "a:p": 1}]"#;
    assert!(error(scoped).contains("cannot be changed in place"));
}

#[test]
fn html() {
    check(
        Format::Html,
        r#"<!DOCTYPE html><title><a href="http://a.test/old"></title>
<meta http-equiv=refresh content="5; url=«http://a.test/old→http://a.test/new»">
<script>if (a<b) s = '<a href="http://a.test/old">'</SCRIPT><!-- <a href="http://a.test/old"> -->
<A title="a > b" HREF = " «HTTP://A.test:80/old#top→http://a.test/new#top» ">http://a.test/old</A> 1 < 2
<a download href=«http://a.test/far→https://b.test/x_y?a=1&amp;b=2,3»>é</a><a href="http://a.test/old/1">
<a href='«http://a.test/q?a=1&#38;b_c=2→http://a.test/it&#39;s_(odd»'><a href="http://a.test/old?x">
<img alt="http://a.test/old" srcset="«//a.test/old→http://a.test/new» 1x,«http://a.test/Vögel→http://a.test/Möwen» 2x">
<a href="https://archive.test/2020/http://a.test/old"><a href="old">"#,
    );
    check(
        Format::Html,
        r##"<base href="http://a.test/old"><a href="#x"><a href="«old→http://a.test/new»">"##,
    );
}

#[test]
fn markdown() {
    check(
        Format::Markdown,
        r#"# See «http://a.test/old#x→http://a.test/new#x».

[a `](` *b*](«http://a.test/old→http://a.test/new» "http://a.test/old") [](<«http://a.test/old→http://a.test/new»>)
[![i](«http://a.test/far→https://b.test/x_y?a=1&b=2,3»)](«http://a.test/q?a=1&amp;b\_c=2→http://a.test/it's_%28odd»)
<«http://a.test/old→http://a.test/new»> (or «http://a.test/q?a=1&b_c=2→http://a.test/it's_%28odd»), [r] `http://a.test/old`
http://a.test/older http://a.test/old_(x) http://a.test/old.html <a href="«http://a.test/old→http://a.test/new»">

> [r]:
> «http://a.test/old→http://a.test/new» 'title'

| 见«http://a.test/old→http://a.test/new»。 |
|---|

    http://a.test/old

```
[a](http://a.test/old)
```
"#,
    );
}

#[test]
fn bibtex() {
    check(
        Format::Bibtex,
        r#"% @misc{x, url = {http://a.test/old}}
Written at me@a.test, see http://a.test/old
@comment{ url = {http://a.test/old} }
@Online{a, title = "M{\"o}wen, 100% {"}",
  URL = {«http://a.test/far→https://b.test/x_y?a=1&b=2,3»},
  % url = {http://a.test/old},
  note = {At «http://a.test/far→https://b.test/x\_y?a=1\&b=2,3». Or \url{«http://a.test/far→https://b.test/x_y?a=1&b=2,3»}},
}
@misc(b, url = "«http://a.test/q?a=1\&b\_c=2→http://a.test/it's\_(odd»", pdf = {http://a.test/old.}, x = {http://a.test/old/1})
"#,
    );
}

#[test]
fn tables() {
    check(
        Format::Csv,
        r#"name,link,note
"a, ""b""",«http://a.test/old→http://a.test/new»,"see «http://a.test/far→https://b.test/x_y?a=1&b=2,3»,
or «http://a.test/old→http://a.test/new»|«http://a.test/old→http://a.test/new»"
5" disk,«http://a.test/far→"https://b.test/x_y?a=1&b=2,3"»,"http://a.test/old,1"
c,http://a.test/old;1,http://a.test/old."#,
    );
    check(
        Format::Csv,
        "Preis;Link\n1,5;«http://a.test/far→https://b.test/x_y?a=1&b=2,3»\n2;http://a.test/old,1\n",
    );
    check(
        Format::Csv,
        "a, b\t «http://a.test/old→http://a.test/new» \n",
    );
}

#[test]
fn legacy_encodings_keep_their_bytes_and_get_addresses_in_ascii() {
    for (encoding, word) in [
        (WINDOWS_1252, "Grüße"),
        (GBK, "图书馆"),
        (SHIFT_JIS, "表示"),
    ] {
        for meta in [String::new(), format!("<meta charset={}>", encoding.name())] {
            let page = |link: &str| {
                encoding
                    .encode(&format!("{meta}{word}<a href=\"{link}\">{word}"))
                    .0
                    .into_owned()
            };
            let found = repaired(Format::Html, &page("http://a.test/V%C3%B6gel")).unwrap();
            assert_eq!(found, page("http://a.test/M%C3%B6wen"));
        }
    }
    let xml = |name: &str| {
        let rdf = crate::links::triples::RDF_NAMESPACE;
        let root = format!("<r:Bag xmlns:r='{rdf}' r:about='http://a.test/{name}'/>");
        WINDOWS_1252
            .encode(&format!("<?xml version='1.0' encoding='latin1'?>{root}"))
            .0
            .into_owned()
    };
    assert_eq!(
        repaired(Format::Rdf, &xml("Vögel")).unwrap(),
        xml("M&#246;wen")
    );
}

#[test]
fn chains_lead_to_their_end_and_a_cycle_ends_where_it_last_was() {
    let chain = moves(&[("x:a", "x:b"), ("x:b", "x:c"), ("x:d", "x:b")]);
    assert_eq!(chain.pairs(), [("x:a", "x:c"), ("x:d", "x:b")]);
    let cycle = moves(&[("x:a", "x:b"), ("x:b", "x:c"), ("x:c", "x:a")]);
    assert_eq!(cycle.pairs(), [("x:b", "x:a"), ("x:c", "x:a")]);

    let mut history = History::default();
    history.moved("x:a", "x:b").unwrap();
    history.removed("x:b");
    history.moved("x:c", "x:d").unwrap();
    history.created("x:c");
    assert!(history.moved("x:e", "JavaScript:alert(1)").is_err());
    let moves = history.finish();
    assert_eq!(moves.pairs(), []);
    assert!(moves.take_removed().iter().eq(["x:b"]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn no_history_leads_to_an_address_that_has_moved(steps in prop::collection::vec(("x:[a-e]", "x:[a-e]"), 0..20)) {
        let moves = moves(&steps.iter().map(|(from, to)| (&**from, &**to)).collect::<Vec<_>>());
        prop_assert!(moves.pairs().iter().all(|(_, to)| moves.of_iri(to).is_none()));
    }

    #[test]
    fn any_text_is_left_alone_but_for_its_moved_addresses(
        text in r#"(http://a\.test/old|<a href=|@misc\{|url=|\]\(|\]: |<!--|://|[ -/:-@\[-`{-~é图\n\r]){0,30}"#,
    ) {
        for format in [Format::Html, Format::Markdown, Format::Bibtex, Format::Csv, Format::Rdf] {
            let reading = Reading { format, base: None, encoding: None };
            if let Ok(repair) = Repair::new(text.as_bytes(), reading, &usual_moves()) {
                prop_assert!(repair.edits.iter().all(|edit| text[edit.at.clone()].starts_with("http://a.test/old")));
            }
        }
    }
}

#[test]
fn lists_spaces_typeset_fields_and_inline_html_are_read_as_their_authors_meant() {
    check(
        Format::Csv,
        "id\turl\n1\thttp://a.test/old file.pdf\n2\t«http://a.test/old→http://a.test/new» (mirror)\n\
         3\t«http://a.test/old→http://a.test/new»;«http://a.test/old→http://a.test/new»\n\
         4\thttp://c.test/?u=x,http://a.test/old\n",
    );
    check(
        Format::Bibtex,
        r"@misc{a, publisher = {«http://a.test/far→https://b.test/x\_y?a=1\&b=2,3»},
  note = {\url {«http://a.test/far→https://b.test/x_y?a=1&b=2,3»}}}",
    );
    check(
        Format::Markdown,
        "See <a href=\"«http://a.test/old→http://a.test/new»\">http://a.test/old</a>, \
         <code>http://a.test/old</code> <a id=x> «http://a.test/old→http://a.test/new»\n",
    );
}
