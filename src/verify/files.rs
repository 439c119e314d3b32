//! Checks the files of a pile besides its archives and its catalog.

use std::io;

use super::Findings;
use crate::crawl::TOPIC;
use crate::fleet::{LEDGER, Ledger, Lesson, OUTBOX, OUTBOX_FORMAT, Outbox, Parcel};
use crate::frontier::{BACKLOG, BACKLOG_FORMAT, Backlog};
use crate::handover::{LAST_SYNC, LastSync};
use crate::links::watch::{HEALTH, health};
use crate::links::{DATABASES, EVENTS, EVENTS_FORMAT};
use crate::ontology::Compiled;
use crate::pile::{ADOPTED, Adopted, Format, Log, STEERING, STEERING_FORMAT, Segment};
use crate::settings::{SETTINGS, Settings, is_url};
use crate::storage::{Disk, Folder};

pub fn check(folder: &Folder, findings: &mut Findings) -> io::Result<()> {
    match Settings::load(folder) {
        Ok(Some(_)) if has_blank_settings(folder)? && !Segment::list(folder)?.is_empty() => {
            findings.add(SETTINGS, "empty");
        }
        Ok(Some(settings)) => {
            let examples = settings.examples.iter().filter(|example| !is_url(example));
            let others = settings
                .ca_file
                .iter()
                .chain(&settings.ontology)
                .chain(settings.watch.files());
            for name in examples.chain(&settings.seed_files).chain(others) {
                if folder.read(name)?.is_none() {
                    findings.add(
                        name,
                        format!("missing; put it back, or take it out of {SETTINGS}"),
                    );
                }
            }
        }
        Ok(None) if !Segment::list(folder)?.is_empty() => findings.add(SETTINGS, "missing"),
        Ok(None) => {}
        Err(error) => findings.add(SETTINGS, error.root_cause().to_string()),
    }
    if folder
        .read_all(TOPIC)?
        .is_some_and(|bytes| Compiled::new(bytes).is_err())
    {
        findings.add(TOPIC, "damaged");
    }
    if let Some(bytes @ 1..) =
        findings.read(STEERING, hole_bytes(folder, STEERING, STEERING_FORMAT))?
    {
        findings.add(
            STEERING,
            format!("{bytes} bytes are damaged; the marks or notes there are lost"),
        );
    }
    if folder.read(BACKLOG)?.is_some() && Backlog::read(folder)?.is_none() {
        findings.add(BACKLOG, "damaged at its start");
    } else if let bytes @ 1.. = hole_bytes(folder, BACKLOG, BACKLOG_FORMAT)? {
        // Several of its frames can be unsynced at once, so a power cut can leave this too.
        findings.notes.push(format!(
            "{bytes} bytes of {BACKLOG} cannot be read; a power cut does that to links which are found \
             again anyway, and --repair looks for any others"
        ));
    }
    for (file, what) in crate::links::publish::problems(folder)? {
        findings.add(&file, what);
    }
    check_watch(folder, findings)?;
    findings.read(ADOPTED, Adopted::read(folder))?;
    findings.read(LAST_SYNC, LastSync::read(folder))?;
    check_fleet(folder, findings)
}

fn check_fleet(folder: &Folder, findings: &mut Findings) -> io::Result<()> {
    findings.read(LEDGER, Ledger::read(folder))?;
    if findings.read(OUTBOX, Outbox::read(folder))?.is_some()
        && let bytes @ 1.. = hole_bytes(folder, OUTBOX, OUTBOX_FORMAT)?
    {
        // As in the backlog, a power cut can leave this.
        findings.notes.push(format!(
            "{bytes} bytes of {OUTBOX} cannot be read; --repair has the stored pages' links sent again"
        ));
    }
    for name in Lesson::names(folder)? {
        if Lesson::in_file(folder, &name)?.is_none() {
            findings.add(&name, "damaged");
        }
    }
    for name in Parcel::names(folder)? {
        if Parcel::open(folder, &name)?.is_none() && folder.read(&name)?.is_some() {
            findings.add(&name, "damaged");
        }
    }
    Ok(())
}

fn check_watch(folder: &Folder, findings: &mut Findings) -> io::Result<()> {
    if let Some(bytes @ 1..) = findings.read(EVENTS, hole_bytes(folder, EVENTS, EVENTS_FORMAT))? {
        findings.add(
            EVENTS,
            format!("{bytes} bytes are damaged; the events there are lost"),
        );
    }
    findings.read(HEALTH, health(folder))?;
    for database in DATABASES {
        if folder.read(database.name)?.is_some()
            && let Err(error) = database.check(&Disk::new(folder.describe("")))
        {
            findings.add(database.name, error.root_cause().to_string());
        }
    }
    Ok(())
}

/// Whether the settings have been emptied, as by an editor that lost power.
pub fn has_blank_settings(folder: &Folder) -> io::Result<bool> {
    let text = folder.read_all(SETTINGS)?;
    Ok(text.is_some_and(|text| {
        String::from_utf8_lossy(&text)
            .trim_start_matches('\u{FEFF}')
            .trim()
            .is_empty()
    }))
}

/// How much of a log is damaged, leaving out a torn tail.
pub fn hole_bytes(folder: &Folder, name: &str, format: Format) -> io::Result<u64> {
    Log::read(folder, name, format)?.map_or(Ok(0), |log| log.each_frame(|_| Ok(())))
}
