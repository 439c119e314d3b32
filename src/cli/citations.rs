//! Pages and records as RIS and BibTeX entries, for reference managers.

use std::io::{self, Write};

use serde_json::Value;

use super::output::{plain_text, printable};
use super::phrases::moment;
use crate::pile::Row;
use crate::study::records::Row as Record;

fn title(row: &Row) -> &str {
    row.page()
        .map(|page| page.title.as_str())
        .filter(|title| !title.is_empty())
        .unwrap_or(&row.url)
}

fn keywords(row: &Row) -> impl Iterator<Item = &str> {
    row.page()
        .into_iter()
        .flat_map(|page| &page.concepts)
        .map(|(name, _)| name.as_str())
}

pub fn write_ris(out: &mut dyn Write, row: &Row, note: &str) -> io::Result<()> {
    let accessed = moment(row.time).strftime("%Y/%m/%d").to_string();
    let language = row.page().map_or("", |page| &page.language);
    let fields = [
        ("TY", "ELEC"),
        ("TI", title(row)),
        ("UR", &row.url),
        ("Y2", &accessed),
        ("LA", language),
        ("N1", note),
    ];
    write_ris_entry(
        out,
        fields
            .into_iter()
            .chain(keywords(row).map(|word| ("KW", word))),
    )
}

fn write_ris_entry<'a>(
    out: &mut dyn Write,
    fields: impl Iterator<Item = (&'a str, impl AsRef<str>)>,
) -> io::Result<()> {
    for (tag, value) in fields {
        let value = value.as_ref();
        if !value.is_empty() {
            write!(out, "{tag}  - {}\r\n", printable(value))?;
        }
    }
    write!(out, "ER  - \r\n\r\n")
}

pub fn write_bibtex(out: &mut dyn Write, row: &Row, note: &str) -> io::Result<()> {
    writeln!(out, "@misc{{haypile{:016x},", row.key().0)?;
    // The second braces keep a style from changing the title's case.
    writeln!(out, "  title = {{{{{}}}}},", escape_tex(title(row)))?;
    writeln!(out, "  url = {{{}}},", verbatim(&row.url))?;
    writeln!(
        out,
        "  urldate = {{{}}},",
        moment(row.time).strftime("%Y-%m-%d")
    )?;
    for (name, value) in [
        ("keywords", keywords(row).collect::<Vec<_>>().join(", ")),
        ("annote", note.to_owned()),
    ] {
        if !value.is_empty() {
            writeln!(out, "  {name} = {{{}}},", escape_tex(&value))?;
        }
    }
    writeln!(out, "}}\n")
}

/// A record's kind of entry, in RIS and in BibTeX.
fn entry_types(record: &Record) -> (&'static str, &'static str) {
    match record.get("table").and_then(Value::as_str) {
        _ if record.contains_key("journal") => ("JOUR", "article"),
        Some("book" | "books") => ("BOOK", "book"),
        _ => ("ELEC", "misc"),
    }
}

fn values(record: &Record, field: &str) -> Vec<String> {
    match record.get(field) {
        Some(Value::Array(items)) => items.iter().map(plain_text).collect(),
        other => other.map(plain_text).into_iter().collect(),
    }
}

pub fn write_record_ris(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    const TAGS: [(&str, &str); 18] = [
        ("TI", "title"),
        ("AU", "author"),
        ("PY", "year"),
        ("DA", "date"),
        ("T2", "journal"),
        ("VL", "volume"),
        ("IS", "issue"),
        ("SP", "first_page"),
        ("EP", "last_page"),
        ("PB", "publisher"),
        ("DO", "doi"),
        ("SN", "isbn"),
        ("SN", "issn"),
        ("AB", "description"),
        ("KW", "keyword"),
        ("LA", "language"),
        ("L1", "pdf"),
        ("UR", "url"),
    ];
    let spelt = |tag, value: String| match (tag, value.rsplit_once(' ')) {
        // Reference managers take a name without a comma for that of an institution.
        ("AU", Some((given, last))) if !value.contains(',') => (tag, format!("{last}, {given}")),
        ("DA", _) => (tag, value.replace('-', "/")),
        _ => (tag, value),
    };
    let fields = TAGS.into_iter().flat_map(|(tag, field)| {
        values(record, field)
            .into_iter()
            .map(move |value| spelt(tag, value))
    });
    write_ris_entry(
        out,
        [("TY", entry_types(record).0.into())]
            .into_iter()
            .chain(fields),
    )
}

pub fn write_record_bibtex(out: &mut dyn Write, record: &Record, number: usize) -> io::Result<()> {
    const NAMES: [(&str, &str); 14] = [
        ("title", "title"),
        ("author", "author"),
        ("year", "year"),
        ("journal", "journal"),
        ("volume", "volume"),
        ("number", "issue"),
        ("pages", "first_page"),
        ("publisher", "publisher"),
        ("doi", "doi"),
        ("isbn", "isbn"),
        ("issn", "issn"),
        ("abstract", "description"),
        ("keywords", "keyword"),
        ("url", "url"),
    ];
    writeln!(out, "@{}{{record{number},", entry_types(record).1)?;
    for (name, field) in NAMES {
        let escaped = |field| {
            values(record, field)
                .into_iter()
                .map(|value| escape_tex(&value))
                .collect::<Vec<_>>()
        };
        // Braces keep a name such as "Fish and Wildlife Service" from being taken for two.
        let whole = |name: String| {
            if name.contains(" and ") || name.contains(',') {
                format!("{{{name}}}")
            } else {
                name
            }
        };
        let value = match name {
            _ if !record.contains_key(field) => continue,
            "title" => format!("{{{}}}", escaped(field).concat()),
            "author" => escaped(field)
                .into_iter()
                .map(whole)
                .collect::<Vec<_>>()
                .join(" and "),
            "pages" => [escaped(field), escaped("last_page")].concat().join("--"),
            "doi" | "url" => verbatim(&values(record, field).concat()),
            _ => escaped(field).join(", "),
        };
        writeln!(out, "  {name} = {{{value}}},")?;
    }
    writeln!(out, "}}\n")
}

/// An address, which BibTeX takes as it is, without what would end or command it.
fn verbatim(address: &str) -> String {
    printable(address)
        .replace('{', "%7B")
        .replace('}', "%7D")
        .replace('\\', "%5C")
        .replace('^', "%5E")
}

fn escape_tex(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in printable(text).chars() {
        match letter {
            '#' | '$' | '%' | '&' | '_' => escaped.extend(['\\', letter]),
            // BibTeX counts braces even after a backslash.
            '{' => escaped.push_str("\\textbraceleft{}"),
            '}' => escaped.push_str("\\textbraceright{}"),
            '\\' => escaped.push_str("\\textbackslash{}"),
            '^' => escaped.push_str("\\textasciicircum{}"),
            '~' => escaped.push_str("\\textasciitilde{}"),
            _ => escaped.push(letter),
        }
    }
    escaped
}
