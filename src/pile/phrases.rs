//! Numbers, dates and states in words.

use super::{Pause, Phase, Trouble};

/// A count with its noun: `1 page`, `4,055 pages`.
pub fn count(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(number),
        if number == 1 { "" } else { "s" }
    )
}

/// `4,055`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `37.2 MB`.
pub fn size(bytes: u64) -> String {
    match bytes as f64 {
        small @ ..1e6 => format!("{:.0} kB", small / 1e3),
        medium @ ..1e9 => format!("{:.1} MB", medium / 1e6),
        large => format!("{:.2} GB", large / 1e9),
    }
}

/// Seconds since 1970 as a moment, which prints in RFC 3339.
pub fn moment(seconds: u64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(seconds as i64).unwrap_or_default()
}

/// `2031-03-04 05:06 UTC`.
pub fn date(seconds: u64) -> String {
    moment(seconds).strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// A score with no more digits than mean anything.
pub fn rounded(score: f32) -> f64 {
    (f64::from(score) * 1e4).round() / 1e4
}

/// As [`phase`], for a pile that a service looks after.
pub fn phase_in_service(now: Phase, is_running: bool) -> (&'static str, String) {
    match now {
        Phase::Working | Phase::Stopped | Phase::PageLimit if is_running => {
            phase(Phase::Working, true)
        }
        Phase::Working | Phase::Stopped | Phase::PageLimit => {
            ("queued", "Waiting for its turn.".into())
        }
        _ => phase(now, is_running),
    }
}

/// A phase's name for programs, and a sentence that says what it is and what to do.
pub fn phase(phase: Phase, is_running: bool) -> (&'static str, String) {
    let (name, sentence) = match phase {
        Phase::Working if is_running => ("working", "Working."),
        Phase::Working | Phase::Stopped => ("stopped", "Stopped; the same crawl command resumes."),
        Phase::PageLimit => (
            "finished",
            "Finished: the run reached --max-pages; the same crawl command goes on.",
        ),
        Phase::OutOfLinks => (
            "out_of_links",
            "Finished: out of links; more seeds or examples would let it go on.",
        ),
        Phase::AwaitingBoards if is_running => (
            "awaiting_boards",
            "Waiting for the other boards; `haypile status` shows what each is doing.",
        ),
        Phase::AwaitingBoards => (
            "awaiting_boards",
            "Waiting for the other boards' links, or for the examples on their hosts; when `haypile sync` or the fleet's server has those, the same crawl command goes on.",
        ),
        Phase::SitesResting(until) => {
            let why = "the links that are left are on sites that are down, ask for a pause, or have had their daily cap";
            return ("waiting", format!("Waiting until {}: {why}.", date(until)));
        }
        Phase::Trouble(Trouble::Offline) => (
            "offline",
            "Offline: no site answers, and no link is lost; check the network, any proxy, and the addresses.",
        ),
        Phase::Trouble(Trouble::Portal) => (
            "captive_portal",
            "Behind a captive portal: a login page answers in the place of sites; log in to the network with a browser.",
        ),
        Phase::Trouble(Trouble::Clock) => (
            "wrong_clock",
            "Waiting for the clock: certificates are out of date by it; set it, or let NTP through the firewall.",
        ),
        Phase::Trouble(Trouble::Certificates) => (
            "bad_certificates",
            "Blocked: no site's certificate can be trusted; log in to a captive portal, or name your authority with --ca-file.",
        ),
        Phase::Paused(Pause::Storage) => (
            "storage_budget",
            "Paused: the pile has reached its storage budget; raise --storage-mb, sync it and free the space, or delete any index/ in it.",
        ),
        Phase::Paused(Pause::DiskFull) => (
            "disk_full",
            "Paused: the disk is full; the crawl goes on when there is room.",
        ),
        Phase::Paused(Pause::DailyData) => (
            "daily_data",
            "Paused until midnight: the day's data budget is spent.",
        ),
        Phase::Paused(Pause::MonthlyData) => (
            "monthly_data",
            "Paused until the billing day: the month's data budget is spent.",
        ),
        Phase::Paused(Pause::Hours) => (
            "outside_hours",
            "Paused: it is outside the hours set for crawling.",
        ),
        Phase::Paused(Pause::Heat) => (
            "too_hot",
            "Paused: the board is too hot; the crawl goes on when it has cooled.",
        ),
        Phase::Paused(Pause::Undervoltage) => (
            "undervoltage",
            "Paused: the supply's voltage is too low; check the battery and the cable.",
        ),
    };
    (name, sentence.to_owned())
}
