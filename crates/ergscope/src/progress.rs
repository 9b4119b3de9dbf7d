//! The progress line.
//!
//! The guest writes to the same terminal whenever it likes. So the line takes the bottom row, and the rows
//! above it scroll on their own.

use std::io;
use std::time::{Duration, Instant};

use ergscope_report::rounded;
use rustix::{process, termios};

use crate::terminal;

/// A shorter run shows no progress.
const FIRST_DELAY: Duration = Duration::from_millis(500);
const PERIOD: Duration = Duration::from_millis(200);
/// Rows and columns of a terminal that does not tell its size.
const USUAL_SIZE: (u16, u16) = (24, 80);

const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
const SCROLL_ALL_ROWS: &str = "\x1b[r";
const ERASE_BELOW: &str = "\x1b[J";
/// Down and up again, which scrolls a cursor off the bottom row.
const LEAVE_BOTTOM_ROW: &str = "\x1bD\x1b[A";

pub(crate) struct ProgressLine {
    started: Instant,
    /// When to draw next; never, unless standard error is a terminal.
    due: Option<Instant>,
    /// The row that the line has taken.
    row: Option<u16>,
    /// The instructions after which the run stops, if that is known.
    goal: Option<u64>,
    advice: &'static str,
}

impl ProgressLine {
    pub(crate) fn new(goal: Option<u64>) -> ProgressLine {
        let started = Instant::now();
        let due = terminal::is_capable(&io::stderr()).then(|| started + FIRST_DELAY);
        ProgressLine { started, due, row: None, goal, advice: " Ctrl-C stops and keeps the results." }
    }

    /// For a run that Ctrl-C leaves nothing of.
    pub(crate) fn without_results(mut self) -> ProgressLine {
        self.advice = "";
        self
    }

    pub(crate) fn update(&mut self, instructions: u64) {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        self.due = Some(Instant::now() + PERIOD);
        if termios::tcgetpgrp(io::stderr()).is_ok_and(|foreground| foreground != process::getpgrp()) {
            return self.clear();
        }
        let size = termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_row > 2 && size.ws_col > 1);
        let (rows, columns) = size.map_or(USUAL_SIZE, |size| (size.ws_row, size.ws_col));
        if self.row != Some(rows) {
            self.clear();
            terminal::tell(&format!("{LEAVE_BOTTOM_ROW}{SAVE_CURSOR}\x1b[1;{}r{RESTORE_CURSOR}", rows - 1));
            self.row = Some(rows);
        }
        let text: String = self.text(instructions).chars().take(usize::from(columns) - 1).collect();
        terminal::tell(&format!("{SAVE_CURSOR}\x1b[{rows};1H{text}{ERASE_BELOW}{RESTORE_CURSOR}"));
    }

    fn text(&self, instructions: u64) -> String {
        let (done, elapsed) = (instructions as f64, self.started.elapsed());
        let share = self.goal.map_or(String::new(), |goal| format!(" ({:.0}%)", 100.0 * done / goal as f64));
        let (rate, seconds) = (rounded(done / elapsed.as_secs_f64()), elapsed.as_secs());
        let clock = format!("{}:{:02}", seconds / 60, seconds % 60);
        format!("{clock}  {} instructions{share}, {rate}/s.{}", rounded(done), self.advice)
    }

    /// Gives the row back.
    fn clear(&mut self) {
        if self.row.take().is_some() {
            terminal::tell(&format!("{SAVE_CURSOR}{SCROLL_ALL_ROWS}{RESTORE_CURSOR}{ERASE_BELOW}"));
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.clear();
    }
}
