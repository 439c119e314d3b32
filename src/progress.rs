//! Tells the user how far a long step has come, and says nothing of a quick one.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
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
    /// Takes each line in the place of standard error.
    board: Option<Arc<Mutex<String>>>,
}

impl Progress {
    /// Progress that nobody sees.
    pub fn silent() -> Self {
        Self {
            due: None,
            is_terminal: false,
            has_open_line: false,
            board: None,
        }
    }

    /// Keeps the latest line where another thread can read it.
    pub fn on_board(board: Arc<Mutex<String>>) -> Self {
        let mut progress = Self::silent();
        (progress.due, progress.board) = (Some(Instant::now()), Some(board));
        progress
    }

    /// One changing line on a terminal, or a line now and then in a log.
    pub fn on_stderr() -> Self {
        Self {
            due: Some(Instant::now() + PATIENCE),
            is_terminal: io::stderr().is_terminal(),
            has_open_line: false,
            board: None,
        }
    }

    /// Notes that `step`, such as "indexing pages", has done so many of its items.
    pub fn advance(&mut self, step: &str, done: u64, total: Option<u64>) {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let of = total.map(|total| format!(" of {total}"));
        let line = format!("{step}: {done}{}", of.unwrap_or_default());
        if let Some(board) = &self.board {
            *board.lock().unwrap_or_else(PoisonError::into_inner) = line;
            self.due = Some(Instant::now() + TERMINAL_INTERVAL);
            return;
        }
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
