//! `haypile manual`

use std::io::{self, Write};

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use roff::{Roff, bold, roman};

use super::Usage;

const EXIT_CODES: &[(&str, &str)] = &[
    ("0", "The command did its job, whatever it found."),
    (
        "1",
        "An error, or a fault that verify, doctor or ontology check has found.",
    ),
    ("2", "The command line makes no sense."),
    (
        "3",
        "Something has changed, and --fail-on-change was given.",
    ),
];
const VARIABLES: &[(&str, &str)] = &[
    (
        "http_proxy, https_proxy, all_proxy, no_proxy",
        "The proxy for requests, and the hosts that need none.",
    ),
    (
        "HAYPILE_ENGINE_KEY, HAYPILE_ENGINE_KEY_FILE",
        "A search engine's key, or a file that holds it, as in HAYPILE_BRAVE_KEY.",
    ),
    ("HAYPILE_FLEET", "The address of --fleet with its password."),
    ("NO_COLOR", "Search results have no highlights."),
    (
        "XDG_CACHE_HOME",
        "Where the index of a pile that cannot be written is kept.",
    ),
];
const FILES: &[(&str, &str)] = &[
    (
        "PILE/haypile.toml",
        "The settings that crawl has been given; it may be edited.",
    ),
    ("PILE/archive/", "The stored pages, as WARC files."),
    (
        "PILE/state/, PILE/index/",
        "Checkpoints and indexes, which are made again if they are deleted.",
    ),
    (
        "/usr/share/doc/haypile/",
        "The Debian package's guide, with a page on each topic.",
    ),
];

/// Write the manual page, for man.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "manual", example = "{command_name} | man -l -")]
pub struct Manual {}

impl Manual {
    pub fn run(self) -> Result<()> {
        let (program, mut page) = (Usage::of_program(), Roff::new());
        let source = concat!("haypile ", env!("CARGO_PKG_VERSION"));
        page.control("TH", ["HAYPILE", "1", "\"\"", source]);
        // An option that is split or stretched is hard to read and to search for.
        page.control("nh", []).control("ad", ["l"]);
        page.control("SH", ["NAME"]);
        page.text([roman(format!("haypile - {}", program.summary()))]);
        page.control("SH", ["SYNOPSIS"]);
        page.text([bold(program.synopsis())]);
        page.control("SH", ["DESCRIPTION"]);
        describe(&mut page, &program);
        page.control("SH", ["COMMANDS"]);
        for command in &program.family()[1..] {
            page.control("SS", [command.name.as_str()]);
            page.text([bold(command.synopsis())]).control("PP", []);
            describe(&mut page, command);
        }
        for (heading, entries) in [
            ("EXIT STATUS", EXIT_CODES),
            ("ENVIRONMENT", VARIABLES),
            ("FILES", FILES),
        ] {
            page.control("SH", [heading]);
            list(&mut page, entries);
        }
        Ok(io::stdout().write_all(page.render().as_bytes())?)
    }
}

fn describe(page: &mut Roff, usage: &Usage) {
    page.text([roman(usage.info.description)]);
    for paragraph in usage.info.notes.iter().flat_map(|note| note.lines()) {
        page.control("PP", []).text([roman(paragraph)]);
    }
    for section in usage.sections() {
        page.control("PP", []);
        page.text([roman(format!("{}:", section.heading))]);
        page.control("RS", ["2"]);
        list(page, &section.entries);
        page.control("RE", []);
    }
    if !usage.info.examples.is_empty() {
        page.control("PP", []).text([roman("Examples:")]);
        for example in usage.examples() {
            page.control("IP", ["\"\"", "2"]).text([bold(example)]);
        }
    }
}

fn list(page: &mut Roff, entries: &[(impl AsRef<str>, &str)]) {
    for (name, purpose) in entries {
        page.control("TP", ["14"]).text([bold(name.as_ref())]);
        page.text([roman(*purpose)]);
    }
}
