//! `haypile paper`, on small papers that each test sets itself.

use std::io::Write;

use serde_json::{Value, json};

use crate::user::User;

const FONTS: &str = "/Font << \
    /R << /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >> \
    /B << /Type /Font /Subtype /Type1 /BaseFont /Times-Bold >> \
    /C << /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /GBK-EUC-H \
        /DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light \
        /W [814 907 500 7716 7716 500] /FontDescriptor << /FontName /STSong-Light /Flags 6 >> \
        /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>] >> >>";

/// A PDF whose pages draw these streams. Readers rebuild a missing cross-reference table.
fn pdf_with(pages: &[&[u8]], stream_keys: &str, trailer_keys: &str) -> Vec<u8> {
    let kids: String = (0..pages.len())
        .map(|page| format!("{} 0 R ", 3 + 2 * page))
        .collect();
    let count = pages.len();
    let mut file = format!(
        "%PDF-1.4\n1 0 obj << /Type /Catalog /Pages 2 0 R >> endobj\n\
        2 0 obj << /Type /Pages /Kids [{kids}] /Count {count} >> endobj\n"
    )
    .into_bytes();
    for (page, content) in (3..).step_by(2).zip(pages) {
        let (stream, length) = (page + 1, content.len());
        write!(
            file,
            "{page} 0 obj << /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] \
            /Resources << {FONTS} >> /Contents {stream} 0 R >> endobj\n\
            {stream} 0 obj << /Length {length} {stream_keys} >> stream\n"
        )
        .unwrap();
        file.extend(*content);
        file.extend(b"\nendstream\rendobj\n");
    }
    write!(file, "trailer << /Root 1 0 R {trailer_keys} >>\n%%EOF\n").unwrap();
    file
}

pub fn pdf(pages: &[String]) -> Vec<u8> {
    pdf_with(
        &pages.iter().map(String::as_bytes).collect::<Vec<_>>(),
        "",
        "",
    )
}

/// Draws `text`'s lines downwards from a point; a leading space indents one.
pub fn block(font: &str, size: u32, left: u32, top: u32, text: &str) -> String {
    let draw = |(row, line): (u32, &str)| {
        let codes = data_encoding::HEXUPPER.encode(&encoding_rs::GBK.encode(line.trim()).0);
        let (x, y) = (
            left + 12 * u32::from(line.starts_with(' ')),
            top - row * size * 6 / 5,
        );
        format!("BT /{font} {size} Tf {x} {y} Td <{codes}> Tj ET\n")
    };
    (0..).zip(text.lines()).map(draw).collect()
}

fn rows(files: &[(&str, &[u8])], options: &[&str]) -> Vec<Value> {
    let user = User::new();
    let mut words = [&["paper"], options].concat();
    for (name, bytes) in files {
        user.write(name, bytes);
        words.push(name);
    }
    user.rows(&words)
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Value {
    rows(&[(name, bytes.as_ref())], &[]).remove(0)
}

fn cited(row: &Value, key: &str) -> Value {
    row["references"]
        .as_array()
        .unwrap()
        .iter()
        .map(|reference| reference[key].clone())
        .collect()
}

fn assert_ink_paper(row: &Value) {
    assert_eq!(row["error"], Value::Null);
    assert_eq!(row["title"], "How iron gall ink eats through paper");
    assert_eq!(row["authors"], json!(["Ana Ruiz", "Bo van Dijk"]));
    assert_eq!(
        row["abstract"],
        "We measured corrosion in old letters. Acid did the most harm."
    );
    assert_eq!(row["keywords"], json!(["iron gall ink", "paper"]));
}

#[test]
fn a_paper_in_two_columns_is_read_whatever_the_order_of_drawing() {
    let head = block("R", 8, 50, 780, "Ruiz and van Dijk on ink");
    let first = [
        block(
            "R",
            10,
            320,
            560,
            "and the second column goes on\nwith more of the same text\nuntil it too comes to an end.",
        ),
        block(
            "R",
            9,
            50,
            620,
            "Abstract. We measured cor-\nrosion in old letters. Acid did the most harm.",
        ),
        block("R", 9, 50, 590, "Keywords: iron gall ink; paper"),
        block(
            "R",
            10,
            50,
            560,
            "1 Introduction\nThe first column begins here\nand runs down the page",
        ),
        block("B", 20, 50, 750, "Journal of Old Letters"),
        block("B", 16, 50, 710, "How iron gall ink eats\nthrough paper"),
        block("R", 11, 50, 665, "Ana Ruiz* and Bo van Dijk"),
        block("R", 8, 50, 650, "Ink Institute, New Town\n{ana,bo}@a.test"),
    ];
    let second = [
        block(
            "R",
            9,
            320,
            700,
            " sizing. Paper Studies 2: 3-4.\nSato K (2029) Washing as a cure. Ink 1: 5-6.\n doi:10.5555/wash",
        ),
        block(
            "R",
            9,
            50,
            700,
            "References\nLi B, Ito C (2031) Galls of the oak.\n Ink 4: 1-9.\nOkoye D (2030) The role of gelatine",
        ),
    ];
    let row = read(
        "ink.pdf",
        pdf(&[head.clone() + &first.concat(), head + &second.concat()]),
    );
    assert_ink_paper(&row);
    assert_eq!(row["contacts"], json!(["ana@a.test", "bo@a.test"]));
    let titles = [
        "Galls of the oak",
        "The role of gelatine sizing",
        "Washing as a cure",
    ];
    assert_eq!(cited(&row, "title"), json!(titles));
    assert_eq!(cited(&row, "doi"), json!([null, null, "10.5555/wash"]));
}

#[test]
fn wide_spaces_that_line_up_are_no_gutter() {
    let rows = [
        ("[1] Li B. The galls of the", 160, "oak and of"),
        ("other trees in old woods", 163, "and parks."),
        ("Ink Research and Study", 166, "2031;4:1."),
    ];
    let mut page = block("R", 10, 50, 712, "References");
    for (top, (left, x, right)) in [700, 688, 676].into_iter().zip(rows) {
        page += &(block("R", 10, 50, top, left) + &block("R", 10, x, top, right));
    }
    page += &block("R", 10, 400, 30, "A footer far to the right");
    let titles = cited(&read("river.pdf", pdf(&[page])), "title");
    assert_eq!(
        titles,
        json!(["The galls of the oak and of other trees in old woods and parks"])
    );
}

#[test]
fn a_predefined_cmap_needs_no_unicode_map() {
    let page = "BT /C 12 Tf 72 700 Td <B9C5BCAEB1A3BBA4> Tj ET";
    assert_eq!(read("zh.pdf", pdf(&[page.into()]))["title"], "古籍保护");
}

#[test]
fn a_chinese_paper_gives_its_chinese_fields() {
    let page = [
        block("C", 18, 50, 740, "古籍纸张的脱酸方法"),
        block("C", 12, 50, 710, "张　三　李小四"),
        block("C", 9, 50, 690, "（某某大学图书馆，北京）"),
        block("B", 14, 50, 660, "Ways to deacidify old books"),
        block(
            "R",
            9,
            50,
            640,
            "Abstract: We compare three ways.\nKey words: books; acid",
        ),
        block(
            "C",
            9,
            50,
            600,
            "摘　要：本文比较了三种\n脱酸的方法。\n关键词：古籍；脱酸\n中图分类号：Ｇ２５",
        ),
        block(
            "C",
            9,
            50,
            500,
            "参考文献：\n［１］王五，赵六．纸张的老化［Ｊ］．\n 某学报，２０３１（２）：１－９．\n［２］孙七．修复手册［Ｍ］．北京，２０３０．",
        ),
    ];
    let row = read("zh.pdf", pdf(&[page.concat()]));
    assert_eq!(row["title"], "古籍纸张的脱酸方法");
    assert_eq!(row["authors"], json!(["张三", "李小四"]));
    assert_eq!(row["abstract"], "本文比较了三种脱酸的方法。");
    assert_eq!(row["keywords"], json!(["古籍", "脱酸"]));
    assert_eq!(cited(&row, "title"), json!(["纸张的老化", "修复手册"]));
}

#[test]
fn addresses_broken_across_lines_are_whole() {
    let list = "[1] http://a.test/reports/\npaper.html.\n[2] doi:10.5555/ink-2031-\n0042.\n[3] http://b.test/\nSecond edition.";
    for row in [
        read("list.txt", list),
        read("list.pdf", pdf(&[block("R", 10, 50, 700, list)])),
    ] {
        assert_eq!(
            cited(&row, "url"),
            json!(["http://a.test/reports/paper.html", null, "http://b.test/"])
        );
        assert_eq!(
            cited(&row, "doi"),
            json!([null, "10.5555/ink-2031-0042", null])
        );
    }
}

#[test]
fn an_underscore_drawn_as_a_rule_is_read() {
    let page = "BT /R 10 Tf 50 700 Td (bo) Tj ET 60.6 700 3 0.4 re f BT /R 10 Tf 63.6 700 Td (li@a.test) Tj ET";
    assert_eq!(
        read("tex.pdf", pdf(&[page.into()]))["contacts"],
        json!(["bo_li@a.test"])
    );
}

#[test]
fn streams_whose_end_mark_is_cut_short_are_read() {
    let whole = String::from_utf8(pdf(&[block("R", 18, 50, 700, "Old letters")])).unwrap();
    assert_eq!(
        read("cut.pdf", whole.replace("endstream", "endstrea"))["title"],
        "Old letters"
    );
}

/// RC4 with 40 bits (ISO 32000-1, 7.6.3). `user_entry` says which password opens it.
fn encrypted(user_entry: &str) -> Vec<u8> {
    let content =
        b"049350072bc5dbd2bfe6c7dcedb57bb46e546f759c21254dcdd776497d65ea736d6e28e6c6f26b3969";
    let owner_entry = "o".repeat(32);
    let keys = format!(
        "/ID [(id) (id)] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ({owner_entry}) /U <{user_entry}> >>"
    );
    pdf_with(
        &[&data_encoding::HEXLOWER.decode(content).unwrap()],
        "",
        &keys,
    )
}

#[test]
fn the_empty_password_opens_an_encrypted_pdf() {
    let file = encrypted("4b8d152bd247508415c974c378fb41d8aa695269e0df492f90ec44b49adfe0d7");
    assert_eq!(read("open.pdf", file)["title"], "Open to all");
}

#[test]
fn each_unreadable_file_gets_a_row_with_its_reason() {
    let picture = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n".to_owned();
    let stamped = picture.clone() + &block("R", 8, 50, 20, "Downloaded from a library");
    let shifted = block(
        "R",
        10,
        50,
        700,
        &"Lurq jdoo lqn hdwv wkurxjk wkh sdshu\n".repeat(9),
    );
    let cases: [(&str, &[u8], &str); 10] = [
        ("scan.pdf", &pdf(&[picture]), "scan"),
        ("stamped.pdf", &pdf(&[stamped]), "scan"),
        ("locked.pdf", &encrypted(&"00".repeat(32)), "password"),
        ("garbled.pdf", &pdf(&[shifted]), "garbled"),
        ("misnamed.pdf", b"KDH 2.00 Copyright", "CAJ"),
        ("thesis.caj", b"\x01\x02", "CAJ"),
        ("cut.pdf", b"%PDF-1.4\n1 0 obj <<", "cut short"),
        ("login.pdf", b"<html>Please log in", "not a PDF"),
        ("paper.docx", b"PK\x03\x04\x14\0\0\0\x08\0", "save it as"),
        ("empty.txt", b"", "empty"),
    ];
    let rows = rows(
        &cases.map(|(name, bytes, _)| (name, bytes)),
        &["missing.pdf"],
    );
    let reasons = ["No such file"].into_iter().chain(cases.map(|case| case.2));
    assert_eq!(rows.len(), 11);
    for (row, reason) in rows.iter().zip(reasons) {
        assert!(
            row["error"]
                .as_str()
                .is_some_and(|error| error.contains(reason)),
            "{reason}: {row}"
        );
        assert_eq!(
            (&row["title"], &row["references"]),
            (&json!(""), &json!([]))
        );
    }
}

/// A small PDF that unpacks to 300 MiB.
pub fn swollen_pdf() -> Vec<u8> {
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    let spaces = vec![b' '; 1 << 20];
    (0..300).for_each(|_| packer.write_all(&spaces).unwrap());
    pdf_with(&[&packer.finish().unwrap()], "/Filter /FlateDecode", "")
}

#[test]
fn a_pdf_that_needs_too_much_memory_stops_only_its_reader() {
    let swollen = swollen_pdf();
    let rows = rows(
        &[("swollen.pdf", &swollen), ("next.txt", b"Old letters")],
        &[],
    );
    assert!(
        rows[0]["error"]
            .as_str()
            .unwrap()
            .contains("256 MiB of memory"),
        "{}",
        rows[0]
    );
    assert_eq!(rows[1]["title"], "Old letters");
}

const TEXT: &str = "How iron gall ink eats through paper\n\nAna Ruiz, Bo van Dijk\nInk Institute\n\n\
    Abstract\n\nWe measured corrosion in old letters.\nAcid did the most harm.\n\n\
    Keywords: iron gall ink, paper\n\nIntroduction\n\nIt is old.\n\nReferences\n\n\
    Li, B. (2031). Galls of the oak. Ink, 4, 1-9.\nSato, K. (2029). Washing as a cure. Ink, 1, 5-6.\n";

#[test]
fn plain_text_is_read_however_it_was_saved() {
    let wide: Vec<u8> = format!("\u{feff}{TEXT}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for file in [TEXT.into(), TEXT.replace('\n', "\r\n").into_bytes(), wide] {
        let row = read("ink.txt", file);
        assert_ink_paper(&row);
        assert_eq!(
            cited(&row, "title"),
            json!(["Galls of the oak", "Washing as a cure"])
        );
    }
}

#[test]
fn a_page_is_read_from_its_meta_elements_or_else_its_text() {
    let cited_page = "<title>Repository</title><meta name=citation_title content='How iron gall ink eats through paper'>\
        <meta name=citation_author content='Ruiz, Ana'><meta content='Bo van Dijk' name=citation_author>\
        <meta name=DCTERMS.abstract content='We measured corrosion in old letters. Acid did the most harm&#46;'>\
        <meta name=DC.subject content='iron gall ink'><meta name=DC.subject content=paper>\
        <meta name=citation_reference content='citation_title=Galls of the oak; citation_doi=10.5555/g;'><h1>Item 7</h1>";
    let bare_page = "<title>How iron gall ink eats through paper | Site</title><nav><a href=/>Home</a></nav>\
        <h1>How iron gall ink eats through paper</h1><p>Ana Ruiz<sup>1</sup>, Bo van Dijk<sup>2</sup>\
        <h2>Abstract</h2><p>We measured corrosion in old letters. Acid did the most harm.\
        <p><b>Keywords:</b> iron gall ink; paper<h2>References</h2>\
        <ol><li>Li B. Galls of the oak. Ink 2031;4:1. doi:10.5555/g</ol>";
    for page in [cited_page, bare_page] {
        let row = read("ink.html", page);
        assert_ink_paper(&row);
        assert_eq!(cited(&row, "title"), json!(["Galls of the oak"]));
        assert_eq!(cited(&row, "doi"), json!(["10.5555/g"]));
    }
}

const BIBTEX: &str = r"@article{ink, journal = defined_elsewhere,
    title = {How {iron gall} ink eats through \emph{paper}}, author = {Ruiz, Ana and Bo van Dijk and others},
    abstract = {We measured corrosion in old letters. Acid did the most harm.},
    keywords = {iron gall ink, paper}, doi = {10.5555/ink}}
";
const RIS: &str = "TY  - JOUR\nTI  - How iron gall ink eats through paper\nAU  - Ruiz, Ana\nAU  - van Dijk, Bo\n\
    AB  - We measured corrosion in old letters. Acid did the most harm.\n\
    KW  - iron gall ink\nKW  - paper\nDO  - 10.5555/ink\nER  - \n";

#[test]
fn one_entry_is_a_paper_and_several_are_references() {
    for (name, entry) in [
        ("ink.bib", BIBTEX),
        ("ink.ris", RIS),
        ("bib.txt", BIBTEX),
        ("ris.txt", RIS),
    ] {
        assert_ink_paper(&read(name, entry));
        let row = read(name, entry.repeat(2));
        assert_eq!(row["title"], "");
        assert_eq!(cited(&row, "doi"), json!(["10.5555/ink", "10.5555/ink"]));
    }
}

#[test]
fn a_ris_author_is_read_in_any_order() {
    for (typed, names) in [
        ("Ana Ruiz", json!(["Ana Ruiz"])),
        ("Bo van Dijk; A. B. Li", json!(["Bo van Dijk", "A. B. Li"])),
        (
            "van Dijk BJ and Li A. B.",
            json!(["BJ van Dijk", "A. B. Li"]),
        ),
        ("Ruiz, Ana, Jr.", json!(["Ana Ruiz Jr."])),
        (
            "World Health Organization",
            json!(["World Health Organization"]),
        ),
        ("王 小明", json!(["王小明"])),
    ] {
        let entry = format!("TY  - JOUR\nTI  - Ink\nAU  - {typed}\nER  - \n");
        assert_eq!(read("ink.ris", entry)["authors"], names);
    }
}

#[test]
fn faults_in_a_bibliography_are_named() {
    let row = read("ink.bib", format!("{BIBTEX}@book{{open, title = = }}"));
    assert!(
        row["error"].as_str().unwrap().contains("BibTeX, line 5"),
        "{row}"
    );
    let row = read(
        "ink.ris",
        format!(
            "TY  - JOUR\nAU  - Li, B\nER  - \n{}",
            RIS.replace("  - ", "\u{a0} – ")
        ),
    );
    assert_eq!(row["warning"], "no title in 1 of 2 entries");
    let row = read("ink.ris", "Ink");
    assert!(
        row["error"].as_str().unwrap().contains("no RIS entry"),
        "{row}"
    );
}

#[test]
fn what_papers_share_is_listed() {
    let other = "Iron gall inks in maps\n\nA. Ruiz, Cy Ito\n\nReferences\n[1] B. Li, “Galls of the Oak,” Ink, 2031.";
    let rows = rows(
        &[("a.txt", TEXT.as_bytes()), ("b.txt", other.as_bytes())],
        &["--shared"],
    );
    let shared: Vec<_> = rows
        .iter()
        .map(|row| json!([row["kind"], row["value"]]))
        .collect();
    for expected in [
        ["term", "iron gall ink"],
        ["author", "Ana Ruiz"],
        ["reference", "Galls of the oak"],
    ] {
        assert!(
            shared.contains(&json!(expected)),
            "{expected:?} in {shared:?}"
        );
    }
    assert!(!shared.contains(&json!(["author", "Bo van Dijk"])));
    assert_eq!(rows[0]["files"], json!(["a.txt", "b.txt"]));
}

#[test]
fn an_abstract_ends_at_the_references() {
    let text = "How ink eats paper\n\nAbstract\nWe measured corrosion in old letters.\nReferences\n\
        1. Li B. Galls of the oak. Ink 2031;4:1.\n";
    assert_eq!(
        read("ink.txt", text)["abstract"],
        "We measured corrosion in old letters."
    );
}
