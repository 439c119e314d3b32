//! Fuzz targets for the parsers that this project wrote.
//!
//! `tests/fuzz/run` drives them with libFuzzer. `cargo test` replays their seeds, and the inputs in
//! `found`, each of which once showed a fault in the target that its name starts with.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
mod driver;
mod ontologies;
mod piles;
mod queries;
mod web_files;

#[expect(dead_code, reason = "the simulation uses the rest")]
#[path = "../simulation"]
mod simulation {
    pub mod card;
    pub mod cut;
    pub mod device;
    pub mod network;
}
use simulation::{card, network};

/// A parser, with what must hold whatever it is given.
struct Target {
    name: &'static str,
    /// Panics at a fault, and otherwise says whether the input was taken for a sound one.
    run: fn(&[u8]) -> bool,
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: [Target; 9] = [
    web_files::CUTTER,
    web_files::ROBOTS,
    web_files::SITEMAP,
    queries::QUERY,
    ontologies::OUTLINE,
    ontologies::COMPILED,
    piles::CHECKPOINT,
    piles::CATALOG,
    piles::WARC,
];

/// Stands between the parts of an input that a target frames one by one.
const BREAK: &[u8] = b"\n%%\n";

fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, BREAK).chain([input.len()]);
    ends.map(move |end| &input[std::mem::replace(&mut start, end + BREAK.len())..end])
}

/// The seeds in one file.
fn seeds_in(file: &[u8]) -> Vec<Vec<u8>> {
    parts(file).map(Vec::from).collect()
}

fn target(name: &str) -> &'static Target {
    let target = TARGETS.iter().find(|target| target.name == name);
    target.unwrap_or_else(|| panic!("\nno target is called {name:?}"))
}

/// A target that framed its input wrongly would never get past a checksum.
#[test]
fn every_seed_is_taken_for_sound() {
    for Target { name, run, seeds } in TARGETS {
        for (number, seed) in seeds().iter().enumerate() {
            assert!(run(seed), "seed {number} of {name}");
        }
    }
}

#[test]
fn past_findings_stay_mended() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/found");
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        println!("{name}");
        let run = target(name.split('-').next().unwrap()).run;
        run(&std::fs::read(file.path()).unwrap());
    }
}
