//! `haypile records`

use std::fs;

use serde_json::{Value, json};

use crate::finding::{found, names, site};
use crate::paper::{block, pdf};
use crate::server::{Response, Server};
use crate::user::User;

const CITED: &str = r#"<title>Site | Ink</title>
    <meta name="citation_title" content="Iron &amp; Gall Ink"><meta property="og:title" content="Site">
    <meta name=citation_author content="Ruiz, Ana"><meta name=citation_author content="Bo Chen">
    <meta name=citation_publication_date content="2021/3/4"><meta name=citation_journal_title content="Paper_Studies">
    <meta name=citation_doi content="doi:10.5555/ink"><meta name=citation_pdf_url content="/ink.pdf">
    <meta name=citation_firstpage content=7><meta name=citation_lastpage content=9>
    <!-- <meta name=citation_author content="Nobody"> --><p>Ink."#;
const DUBLIN_CORE: &str = r#"<meta name="DC.Title" content="=Vellum"><meta name="DC.creator" content="ANA RUIZ">
    <meta name="DCTERMS.issued" content="2019"><meta name="DC.identifier" content="https://doi.org/10.5555/vellum">
    <meta name="DC.coverage" content="Spain"><p>Vellum."#;
const GRAPH: &str = r##"<script type="application/ld+json">//<![CDATA[
    {"@context": "https://schema.org", "@graph": [
      {"@type": "WebSite", "name": "Site"}, {"@type": "WebPage", "name": "Site page"},
      {"@type": "BreadcrumbList", "itemListElement": [{"@type": "ListItem", "item": {"@type": "Thing", "name": "Home"}}]},
      {"@type": ["ScholarlyArticle"], "headline": "Rag
        paper", "author": {"@id": "#zoe"}, "datePublished": "2021-11-30T10:00:00Z", "keywords": "rags, pulp",
        "isPartOf": {"@type": "Periodical", "name": "Pulp"}},
      {"@type": "Person", "@id": "#zoe", "name": "Abel, Zoe"}]};
    //]]></script><script type="application/ld+json">{broken</script><p>Rags."##;
const LISTING: &str = r#"<script type="application/ld+json">{"@type": "ItemList", "itemListElement": [
    {"@type": "ListItem", "item": {"@type": "Product", "name": "Quill", "url": "/quill", "brand": {"name": "Goose"},
      "offers": {"price": 9.5, "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}}},
    {"@type": "Product", "name": "Press", "url": "/press", "offers": [{"lowPrice": "1200", "priceCurrency": "EUR"}]},
    {"@type": "Product", "name": "Type", "url": "/type", "offers": {"price": "on request"}}]}</script><p>Shop."#;
const OPEN_GRAPH: &str = r#"<meta property="og:type" content="product"><meta property="og:title" content="Nib">
    <meta property="og:image" content="javascript:alert(1)">
    <meta property="product:price:amount" content="10"><meta property="product:price:currency" content="USD"><p>Nib."#;

fn harvest() -> (User, Server) {
    let pages = [
        ("ink", CITED),
        ("vellum", DUBLIN_CORE),
        ("rags", GRAPH),
        ("shop", LISTING),
        ("nib", OPEN_GRAPH),
    ];
    let (user, site) = (
        User::new(),
        site(
            "127.0.0.1",
            pages.map(|(name, markup)| (name, markup.into())).into(),
        ),
    );
    user.crawl_all(&site.url("/"), &[]);
    (user, site)
}

fn records(user: &User, options: &str) -> Vec<Value> {
    user.rows(
        &["records", "pile"]
            .into_iter()
            .chain(options.split_whitespace())
            .collect::<Vec<_>>(),
    )
}

fn assert_has(row: &Value, fields: Value) {
    for (field, value) in fields.as_object().unwrap() {
        assert_eq!(&row[field], value, "{field} of {row}");
    }
}

#[test]
fn four_vocabularies_fill_the_same_typed_fields() {
    let (user, site) = harvest();
    let rows = records(&user, "--sort title");
    assert_eq!(
        names(&rows),
        ["vellum", "ink", "nib", "press", "quill", "rags", "type"]
    );
    assert_has(
        &rows[0],
        json!({"table": "page", "year": 2019, "doi": "10.5555/vellum", "dc.coverage": ["Spain"]}),
    );
    assert_has(
        &rows[1],
        json!({"table": "paper", "title": "Iron & Gall Ink", "author": ["Ana Ruiz", "Bo Chen"],
        "date": "2021-03-04", "doi": "10.5555/ink", "pdf": site.url("/ink.pdf")}),
    );
    assert_has(
        &rows[2],
        json!({"table": "product", "price": 10, "currency": "USD", "image": null}),
    );
    assert_has(
        &rows[4],
        json!({"price": 9.5, "brand": "Goose", "availability": "InStock", "page": site.url("/shop")}),
    );
    assert_has(
        &rows[5],
        json!({"table": "paper", "title": "Rag paper", "author": ["Zoe Abel"], "journal": "Pulp", "keyword": ["rags", "pulp"]}),
    );
    assert_has(&rows[6], json!({"price": null, "price_text": "on request"}));
    assert!(
        records(&user, "--tables").contains(
            &json!({"table": "product", "field": "price", "type": "number", "records": 3})
        )
    );
}

#[test]
fn records_are_filtered_sorted_grouped_and_compared() {
    let (user, site) = harvest();
    for (options, expected) in [
        (
            "products --sort price",
            &["quill", "nib", "press", "type"][..],
        ),
        ("product --sort -price --limit 2", &["press", "nib"]),
        (
            "product --where price=10..2000 --where currency!=usd",
            &["press"],
        ),
        ("product --where !price", &["type"]),
        (
            "--where year --sort -year,authors",
            &["rags", "ink", "vellum"],
        ),
        (
            "--where author~ruiz --where date<2021-04 --sort date",
            &["vellum", "ink"],
        ),
    ] {
        assert_eq!(names(&records(&user, options)), expected, "{options}");
    }
    let by_author = records(
        &user,
        "--where author --group author --compare date --sort -records",
    );
    assert_has(
        &by_author[0],
        json!({"records": 2, "date_min": "2019", "date_max": "2021-03-04"}),
    );
    assert_eq!(by_author.len(), 3);
    assert_eq!(
        records(&user, "paper --group year,author")[0],
        json!({"year": 2021, "author": "Zoe Abel", "records": 1})
    );
    let prices = records(&user, "product --compare price");
    assert_has(
        &prices[0],
        json!({"currency": "EUR", "records": 2, "price_min": 9.5, "price_median": 604.75, "price_max": 1200}),
    );
    assert_has(
        &prices[2],
        json!({"currency": null, "records": 1, "price_mean": null}),
    );

    assert_eq!(found(&user, "author:\"ruiz, ana\" year:2020.."), "ink");
    assert_eq!(
        found(&user, "doi:10.5555/vellum OR journal:pulp"),
        "rags vellum"
    );
    user.run(&["mark", "pile", &site.url("/ink"), "irrelevant"]);
    assert_eq!(names(&records(&user, "paper")), ["rags"]);
    for (options, cause) in [
        (&["cars"][..], "has page, paper, product"),
        (&["--sort", "prise"], "no record has a field `prise`"),
        (&["--where", "price>cheap"], "is a number"),
        (&["--compare", "title"], "only numbers and dates"),
    ] {
        let message = user.fail(&[&["records", "pile"], options].concat());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn exports_are_read_by_spreadsheets_and_reference_managers() {
    let (user, _site) = harvest();
    let export = |format| {
        user.run(&[
            "records", "pile", "--where", "doi", "--sort", "-year", "--format", format,
        ])
    };
    let csv = export("csv");
    assert!(
        csv.starts_with("\u{FEFF}table,title,author,year,")
            && csv.contains("page,'=Vellum,ANA RUIZ,2019,"),
        "{csv}"
    );
    assert!(export("ris").starts_with(
        "TY  - JOUR\r\nTI  - Iron & Gall Ink\r\nAU  - Ruiz, Ana\r\nAU  - Chen, Bo\r\nPY  - 2021\r\n"
    ));
    user.write("export.bib", export("bibtex"));
    let entries = &user.rows(&["paper", "export.bib"])[0]["references"];
    assert_has(
        &entries[0],
        json!({"text": "Ana Ruiz, Bo Chen. Iron & Gall Ink", "doi": "10.5555/ink"}),
    );
}

#[test]
fn the_users_selectors_make_a_table_that_is_remembered_and_travels() {
    let shop = "<html lang=de><ul><li class=buch data-id=7><h3><a href=eins>Bücher<br>eins</a></h3><b>1.299 €</b>\
        <i>A</i><i>B</i><time>4. März 2021</time><li class=buch data-id=8><h3><a href=zwei>Zwei</a></h3><b>7,50 €</b></ul>";
    let site = Server::start(move |request| match &*request.path {
        "/shop" => Response::ok(
            "text/html; charset=latin1",
            encoding_rs::WINDOWS_1252.encode(shop).0,
        ),
        _ => Response::status(404),
    });
    let user = User::new();
    user.crawl_all(&site.url("/shop"), &[]);
    let fields = "--define title=h3 --define url=h3>a --define price=b --define tags:list=i --define date=time --define id:number=@data-id";
    let rows = records(&user, &format!("Books --each li.buch {fields}"));
    assert_has(
        &rows[0],
        json!({"title": "Bücher eins", "url": site.url("/eins"), "price": 1299, "currency": "EUR",
        "tags": ["A", "B"], "date": "2021-03-04", "year": 2021, "id": 7}),
    );
    assert_eq!(
        names(&records(&user, "books --where id>7 --where price<8")),
        ["zwei"]
    );
    assert_eq!(
        records(&user, "books --define title=i:last-of-type")[0]["title"],
        "B"
    );

    let saved = fs::read(user.path("pile/haypile.toml")).unwrap();
    for (field, cause) in [
        ("title=h3[", "not a CSS selector"),
        ("a:money=b", "the types are"),
        ("h3", "NAME=SELECTOR"),
    ] {
        assert!(
            user.fail(&["records", "pile", "books", "--define", field])
                .contains(cause),
            "{field}"
        );
    }
    assert_eq!(fs::read(user.path("pile/haypile.toml")).unwrap(), saved);

    fs::create_dir(user.path("stick")).unwrap();
    user.run(&["sync", "pile", "stick"]);
    user.run(&[
        "crawl",
        "desk",
        "--term",
        "ink",
        "--seed",
        &site.url("/none"),
        "--max-pages",
        "0",
    ]);
    user.run(&["merge", "desk", "stick"]);
    assert_eq!(
        user.rows(&["records", "desk", "books"]),
        records(&user, "books")
    );
    assert!(records(&user, "books --include /elsewhere/").is_empty());
    user.run(&["records", "pile", "books", "--forget"]);
    assert!(records(&user, "").is_empty());
}

#[test]
fn a_pdf_is_a_paper_and_can_be_searched() {
    let text = "Iron gall ink eats through the paper on which it was written.\n".repeat(12);
    let body =
        pdf(&[block("R", 20, 72, 720, "The Corrosion of Manuscripts")
            + &block("R", 10, 72, 600, &text)]);
    let (user, site) = (
        User::new(),
        Server::start(move |_| Response::ok("application/pdf", body.clone())),
    );
    user.crawl_all(&site.url("/ink.pdf"), &[]);
    assert_has(
        &records(&user, "paper")[0],
        json!({"title": "The Corrosion of Manuscripts", "pdf": site.url("/ink.pdf")}),
    );
    assert_eq!(found(&user, "type:pdf \"gall inks\""), "ink.pdf");
}

#[test]
fn a_page_s_own_record_is_that_of_its_subject_as_common_platforms_mark_it_up() {
    let data = |json: &str| format!("<script type=application/ld+json>{json}</script>");
    let cases = [
        (
            "university",
            r#"<meta name=citation_title content=Puffins><meta name=citation_authors content="Smith JA;de Vries B;">"#.to_owned()
                + &data(r#"{"@type": "CollegeOrUniversity", "name": "U", "description": "Fine", "url": "/"}"#),
            json!({"table": "paper", "title": "Puffins", "description": null, "author": ["JA Smith", "B de Vries"]}),
        ),
        (
            "shop",
            data(r#"[{"@type": "OnlineStore", "name": "Shop"}, {"@type": "ProductGroup", "name": "Coat",
                "hasVariant": [{"@type": "Product", "offers": {"price": 39.5, "priceCurrency": "USD"}}]}]"#),
            json!({"table": "product", "title": "Coat", "price": 39.5, "currency": "USD"}),
        ),
        (
            "museum",
            data(r#"{"@type": "Museum", "name": "Egg House"}"#),
            json!({"table": "museum", "title": "Egg House"}),
        ),
        (
            "news",
            data(r#"[{"@type": "VideoObject", "name": "Clip"}, {"@type": "NewsArticle", "headline": "Story"}]"#),
            json!({"table": "article", "title": "Story"}),
        ),
        (
            "encyclopedia",
            "<title>Tern - Encyclopedia</title>".to_owned()
                + &data(r#"{"@type": "Article", "name": "Tern", "headline": "family of birds"}"#),
            json!({"title": "Tern"}),
        ),
        (
            "journal",
            r#"<meta name=DC.Title content=Auks><meta name=DC.Type content=Text.Serial.Journal>
            <meta name=DC.Source content=Ibis><meta name=DC.Source.Volume content=3>
            <meta name=DC.Creator content="King, Martin, Jr."><meta name=DC.Creator content="Al Kay">"#.to_owned(),
            json!({"table": "paper", "journal": "Ibis", "volume": "3"}),
        ),
    ];
    let pages = cases
        .iter()
        .map(|(name, markup, _)| (*name, format!("{markup}<p>{name}")));
    let (user, site) = (User::new(), site("127.0.0.1", pages.collect()));
    user.crawl_all(&site.url("/"), &[]);
    let rows = records(&user, "--where !listed");
    for (name, _, fields) in cases {
        let own = rows
            .iter()
            .find(|row| row["url"] == site.url(&format!("/{name}")));
        assert_has(own.expect(name), fields);
    }
    assert_eq!(records(&user, "--where listed").len(), 1, "the video alone");
    let authors = records(&user, "--where journal --group author");
    assert_eq!(authors[0]["author"], "Al Kay");
}
