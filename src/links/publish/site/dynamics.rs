//! How often and how evenly a data set has been seen to change, in Dady's classes.
//!
//! Dady's bands (daily, weekly to a couple of months, yearly) leave gaps. The limits here lie in
//! those gaps.

use crate::links::vocabulary::dady;

const DAY_S: u64 = 86_400;
const HIGH_BELOW_S: u64 = 3 * DAY_S;
const MID_BELOW_S: u64 = 180 * DAY_S;
/// After so long a silence, a data set is taken to be finished.
const FINISHED_AFTER_S: u64 = 730 * DAY_S;
/// Only so many of the latest intervals count, so that old habits are forgotten.
const RECENT_INTERVALS: usize = 20;
const LEAST_INTERVALS_FOR_REGULARITY: usize = 3;
/// The standard deviation of regular intervals, as a share of their mean. Random ones have 1.
const REGULAR_SPREAD: f64 = 0.5;

/// The classes that changes at these rising times bear out; none before the second change.
pub fn classes(times: &[u64], now: u64) -> Vec<&'static str> {
    let recent = &times[times.len().saturating_sub(RECENT_INTERVALS + 1)..];
    let silence = recent.last().map_or(0, |&last| now.saturating_sub(last));
    if silence > FINISHED_AFTER_S {
        return vec![dady::NO_UPDATES];
    }
    let mut intervals: Vec<_> = recent.windows(2).map(|pair| pair[1] - pair[0]).collect();
    // The silence since the last change is an interval too, once it is the longest.
    match intervals.iter().max() {
        None => return Vec::new(),
        Some(&longest) if silence > longest => intervals.push(silence),
        Some(_) => {}
    }
    let count = intervals.len() as f64;
    let mean = intervals.iter().sum::<u64>() as f64 / count;
    let frequency = match mean as u64 {
        ..HIGH_BELOW_S => dady::HIGH_FREQUENT_UPDATES,
        HIGH_BELOW_S..MID_BELOW_S => dady::MID_FREQUENT_UPDATES,
        MID_BELOW_S.. => dady::LOW_FREQUENT_UPDATES,
    };
    if recent.len() <= LEAST_INTERVALS_FOR_REGULARITY {
        return vec![frequency];
    }
    let squares = intervals.iter().map(|&one| (one as f64 - mean).powi(2));
    match (squares.sum::<f64>() / count).sqrt() <= REGULAR_SPREAD * mean {
        true => vec![frequency, dady::REGULAR_UPDATES],
        false => vec![frequency, dady::IRREGULAR_UPDATES],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_classes_follow_what_was_seen() {
        let monthly_then_daily: Vec<_> = (0..12).map(|month| month * 30).chain(331..360).collect();
        for (days, today, meant) in [
            (&[0][..], 400, ""),
            (&[0], 800, "No"),
            (&[0, 1], 1, "HighFrequent"),
            (&[0, 1, 2, 3], 3, "HighFrequent Regular"),
            (&[0, 1, 2, 3], 100, "MidFrequent Irregular"),
            (&[0, 7, 14, 22], 25, "MidFrequent Regular"),
            (&[0, 1, 40, 42], 42, "MidFrequent Irregular"),
            (&[0, 365, 730, 1095], 1400, "LowFrequent Regular"),
            (&monthly_then_daily, 360, "HighFrequent Regular"),
        ] {
            let times: Vec<_> = days.iter().map(|day| day * DAY_S).collect();
            let found = classes(&times, today * DAY_S).join(" ");
            let found = found.replace("http://purl.org/NET/dady#", "");
            assert_eq!(found.replace("Updates", ""), meant, "{days:?}");
        }
    }
}
