//! Tells the user how far a long step has come, and says nothing of a quick one.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// A step that ends sooner is never mentioned.
const PATIENCE: Duration = Duration::from_secs(1);
const TERMINAL_INTERVAL: Duration = Duration::from_millis(200);
const LOG_INTERVAL: Duration = Duration::from_secs(5);
const ERASE_LINE: &str = "\r\x1b[K";

/// Where progress goes.
pub struct Progress {
    /// When the next line may be written; never, if `None`.
    due: Option<Instant>,
    is_terminal: bool,
    has_open_line: bool,
}

impl Progress {
    /// Progress that nobody sees.
    pub fn silent() -> Self {
        Self {
            due: None,
            is_terminal: false,
            has_open_line: false,
        }
    }

    /// One changing line on a terminal, or a line now and then in a log.
    pub fn on_stderr() -> Self {
        Self {
            due: Some(Instant::now() + PATIENCE),
            is_terminal: io::stderr().is_terminal(),
            has_open_line: false,
        }
    }

    /// Notes that `step`, such as "indexing pages", has done so many of its items.
    pub fn advance(&mut self, step: &str, done: u64, total: Option<u64>) {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let of = total.map(|total| format!(" of {total}"));
        let line = format!("{step}: {done}{}", of.unwrap_or_default());
        let (text, interval) = match self.is_terminal {
            true => (format!("{ERASE_LINE}{line}"), TERMINAL_INTERVAL),
            false => (format!("{line}\n"), LOG_INTERVAL),
        };
        io::stderr().write_all(text.as_bytes()).ok();
        self.has_open_line = self.is_terminal;
        self.due = Some(Instant::now() + interval);
    }

    /// Takes the line off the terminal, to make way for other output.
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.has_open_line) {
            io::stderr().write_all(ERASE_LINE.as_bytes()).ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
