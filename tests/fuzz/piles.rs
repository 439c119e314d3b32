//! A pile's files, with right checksums around wrong content, given to the crawler and to `verify`.

use std::io::{Read, Write};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use flate2::{Compression, write::GzEncoder};
use haypile::pile::{Format, Log, View};
use haypile::settings::Settings;
use haypile::storage::Folder;
use haypile::verify::{repair, verify};

use crate::card::Image;
use crate::network::{HOUR, Message};
use crate::simulation::device::Device;
use crate::{BREAK, Target, parts};

pub const CHECKPOINT: Target = Target {
    name: "checkpoint",
    run: resume_from_checkpoint,
    seeds: || {
        let seed = |(number, name)| [vec![number], unframe(name)].concat();
        (0..).zip(CHECKPOINTS).map(seed).collect()
    },
};
pub const CATALOG: Target = Target {
    name: "catalog",
    run: open_catalog,
    seeds: || vec![unframe("catalog")],
};
pub const WARC: Target = Target {
    name: "warc",
    run: recover_archive,
    seeds: || vec![unpack_segment()],
};

const CHECKPOINTS: [&str; 5] = [
    "state/model",
    "state/memories",
    "state/frontier",
    "state/backlog",
    "state/pauses",
];
const SEGMENT: &str = "archive/00001-fd4f2078.warc.gz";
/// What the simulated network answers to every request.
const PAGE: &str = "<title>Birds</title>A warbler has a beak and feathers. <a href=/7>bird</a> \
    <a href=/8>flock</a> <a href=http://other.test/>egg</a>";

fn boot(image: Image) -> Device {
    let internet = Rc::new(|_: &_, _: &_| Ok(Message::html(PAGE)));
    let mut device = Device::boot(image, internet, Duration::ZERO);
    device.orders.pages_left = Some(2);
    device.watcher.stop_at = Some(HOUR);
    device
}

/// A small finished harvest.
pub fn sample() -> Image {
    thread_local!(static SAMPLE: Image = {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pile-1");
        let card = boot(Image::default()).card;
        let others = ["catalog", "topic.ontology", "haypile.toml", "steering", SEGMENT];
        for name in CHECKPOINTS.iter().chain(&others) {
            if let Ok(bytes) = std::fs::read(root.join(name)) {
                card.folder().create_parents(name).unwrap();
                card.folder().replace(name, &bytes).unwrap();
            }
        }
        card.state.borrow().image.clone()
    });
    SAMPLE.with(Image::clone)
}

fn format_of(name: &'static str) -> Format {
    let kind = name.trim_start_matches("state/");
    Format { kind, version: 1 }
}

/// The values in each frame of one of the sample's logs.
fn unframe(name: &'static str) -> Vec<u8> {
    let mut frames = Vec::new();
    let folder = boot(sample()).card.folder();
    if let Some(log) = Log::read(&folder, name, format_of(name)).unwrap() {
        let keep = |values: &[u8]| {
            frames.push(values.to_vec());
            Ok(())
        };
        log.each_frame(keep).unwrap();
    }
    frames.join(BREAK)
}

/// Writes a log with a frame for each part. One that starts with `!` goes in bare, as damage.
fn frame(folder: &Folder, name: &'static str, input: &[u8]) {
    let mut log = Log::draft(folder, name, format_of(name)).unwrap();
    let mut damage = Vec::new();
    for part in parts(input) {
        if let Some(bare) = part.strip_prefix(b"!") {
            damage.push((log.end(), bare));
        } else {
            part.iter().for_each(|byte| _ = log.push(byte).unwrap());
            log.seal().unwrap();
        }
    }
    log.publish(folder, name).unwrap();
    for (offset, bytes) in damage {
        folder.write(name).unwrap().write_at(offset, bytes).unwrap();
    }
}

/// Crawls on from a new seed, so that what was loaded is used too.
fn resume(device: &mut Device) -> anyhow::Result<()> {
    let mut settings = Settings::load(&device.card.folder())?.unwrap();
    settings.seeds.push("http://127.0.2.9:9/new".into());
    (settings.strategy, settings.memory_mb) = (None, 4);
    device.try_crawl(&settings).map(drop)
}

fn is_sound(folder: &Folder) -> bool {
    verify(folder).unwrap().problems.is_empty()
}

fn resume_from_checkpoint(input: &[u8]) -> bool {
    let Some((&number, values)) = input.split_first() else {
        return false;
    };
    let name = CHECKPOINTS[usize::from(number) % CHECKPOINTS.len()];
    let mut device = boot(sample());
    frame(&device.card.folder(), name, values);
    let resumed = resume(&mut device);
    // Only the backlog holds work. The others must never stop a crawl.
    assert!(resumed.is_ok() || name == "state/backlog", "{resumed:?}");
    resumed.is_ok() && !device.watcher.outcomes.is_empty()
}

fn open_catalog(input: &[u8]) -> bool {
    let mut device = boot(sample());
    let folder = device.card.folder();
    frame(&folder, "catalog", input);
    let findings = verify(&folder).unwrap();
    if resume(&mut device).is_err() {
        assert!(!findings.problems.is_empty(), "only the crawler objects");
        let (findings, spools) = (verify(&folder).unwrap(), device.link.spools.clone());
        repair(&folder, &findings, spools, &mut device.watcher).expect("it cannot be repaired");
        resume(&mut device).expect("the repair did not help");
    }
    findings.problems.is_empty()
}

/// Two bytes for how much is torn off the end, then the sample's records without their lengths.
fn unpack_segment() -> Vec<u8> {
    let packed = boot(sample()).card.folder().read_all(SEGMENT).unwrap();
    let mut text = String::new();
    let mut unpacked = MultiGzDecoder::new(packed.as_deref().unwrap());
    unpacked.read_to_string(&mut text).unwrap();
    let records = text.split("WARC/1.1\r\n").skip(1).take(3).map(|record| {
        let (fields, rest) = record.split_once("Content-Length: ").unwrap();
        let block = rest.split_once("\r\n").unwrap().1;
        format!("{fields}{}", block.strip_suffix("\r\n\r\n").unwrap()).into_bytes()
    });
    [vec![0, 0], records.collect::<Vec<_>>().join(BREAK)].concat()
}

fn pack_record(record: &[u8], segment: &mut Vec<u8>) {
    let head_end = memchr::memmem::find(record, b"\r\n\r\n").map_or(0, |at| at + 4);
    let opening = format!(
        "WARC/1.1\r\nContent-Length: {}\r\n",
        record.len() - head_end
    );
    // Recovery looks for the very header that this level gives.
    let mut member = GzEncoder::new(segment, Compression::new(2));
    let whole = [opening.as_bytes(), record, b"\r\n\r\n"].concat();
    member.write_all(&whole).unwrap();
    member.finish().unwrap();
}

/// The pile has lost its catalog, so every record must be read again.
fn recover_archive(input: &[u8]) -> bool {
    let Some((&torn_bytes, records)) = input.split_first_chunk() else {
        return false;
    };
    // A PDF is read by starting the program again, which here is the fuzzer.
    if memchr::memmem::find(records, b"%PDF").is_some() {
        return false;
    }
    let mut segment = Vec::new();
    parts(records).for_each(|record| pack_record(record, &mut segment));
    segment.truncate(segment.len() - usize::from(u16::from_le_bytes(torn_bytes)) % segment.len());
    let mut device = boot(sample());
    let folder = device.card.folder();
    folder.replace(SEGMENT, &segment).unwrap();
    for name in CHECKPOINTS.iter().chain(&["catalog"]) {
        folder.remove(name).unwrap();
    }
    device.orders.pages_left = Some(0);
    resume(&mut device).expect("recovery failed");
    is_sound(&folder) && View::open(&folder).unwrap().unwrap().commit.tally.stored > 0
}
