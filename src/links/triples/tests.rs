use std::io::Write;

use proptest::prelude::*;

use super::*;

const XML: &str = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE rdf:RDF [<!ENTITY e "http://e.org/">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="&e;">
<rdf:Description rdf:about="&e;a"><e:p xml:lang="de">Vögel &amp; Co</e:p></rdf:Description>
</rdf:RDF>"#;

fn lines(body: impl AsRef<[u8]>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    read(body.as_ref(), "http://e.org/", |triple| {
        lines.push(triple.to_string());
        Ok(())
    })?;
    Ok(lines)
}

#[test]
fn every_syntax_encoding_and_packing_gives_the_same_triple() {
    let expected = [r#"<http://e.org/a> <http://e.org/p> "Vögel & Co"@de"#];
    let texts = [
        r#"<http://e.org/a> <http://e.org/p> "Vögel & Co"@de ."#,
        "# note\r\n<http://e.org/a> <http://e.org/p> \"V\\u00F6gel & Co\"@de <http://e.org/g> .\r\n",
        "@prefix e: <http://e.org/> .\n<a> e:p 'Vögel & Co'@de .",
        "PREFIX e: <http://e.org/>\ne:g { e:a e:p 'Vögel & Co'@de }",
        r#"{"@id": "a", "http://e.org/p": {"@value": "Vögel & Co", "@language": "de"}}"#,
        &XML.replace("ISO-8859-1", "UTF-8"),
    ];
    for text in texts {
        let wide = format!("\u{FEFF}{text}");
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packer.write_all(text.as_bytes()).unwrap();
        let utf16 = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for body in [
            text.into(),
            utf16,
            wide.into_bytes(),
            packer.finish().unwrap(),
        ] {
            assert_eq!(lines(body).unwrap(), expected, "{text}");
        }
    }
    assert_eq!(
        lines(encoding_rs::WINDOWS_1252.encode(XML).0).unwrap(),
        expected
    );
}

#[test]
fn what_is_not_whole_rdf_is_refused_by_name() {
    let levels =
        (1..12).map(|at| format!("<!ENTITY e{at} \"{}\">", format!("&e{};", at - 1).repeat(9)));
    let bomb = format!(
        "<!DOCTYPE r [<!ENTITY e0 \"ha\">{}]><r/>",
        levels.collect::<String>()
    );
    let cases = [
        (XML.trim_end_matches("</rdf:RDF>"), "cut short"),
        (&bomb, "entities would expand"),
        ("<!DOCTYPE html><title>Sign in</title>", "web page"),
        ("<?xml version='1.0'?><feed xmlns='urn:x'/>", "not RDF/XML"),
        ("<urn:a> <urn:p> <urn:b> .\n\n<urn:a> <urn:p> .\n", "line 3"),
        (
            r#"{"@context": "urn:context", "name": "x"}"#,
            "is not fetched",
        ),
    ];
    for (text, cause) in cases {
        let error = format!("{:#}", lines(text).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn lines_read_in_place_agree_with_the_parser(
        subject in "<(urn:|http://e[.]org/|)[a-cé]{1,3}>|_:[a-z][0-9]",
        object in r#"<urn:[a-c]>|_:b|"([a-c <>#.é]|\\n|\\"){0,6}"(@en|@en-gb|\^\^<urn:t>|)"#,
        end in "( |\t)\\.( # c|\r|)",
    ) {
        let line = format!("{subject} <urn:p> {object}{end}\n");
        let by_parser = lines(format!("@base <http://e.org/> .\n{line}")).unwrap();
        prop_assert_eq!(lines(line).unwrap(), by_parser);
    }
}
