//! A sweep's progress: a line for each run that ends, and on a terminal a last line that keeps count.

use std::io;
use std::time::{Duration, Instant};

use ergscope_report::printable;
use ergscope_sweep::{Status, Watcher};

use crate::interrupt::Interrupt;
use crate::terminal;

const PERIOD: Duration = Duration::from_millis(500);
const ERASE_LINE: &str = "\r\x1b[K";

pub(crate) struct SweepProgress {
    interrupt: Interrupt,
    started: Instant,
    done: usize,
    total: usize,
    /// When to draw the last line next; never, unless standard error is a terminal.
    due: Option<Instant>,
}

impl SweepProgress {
    pub(crate) fn new(total: usize, interrupt: Interrupt) -> SweepProgress {
        let started = Instant::now();
        SweepProgress {
            interrupt,
            started,
            done: 0,
            total,
            due: terminal::is_capable(&io::stderr()).then_some(started),
        }
    }

    fn erase(&mut self) {
        if self.due.is_some() {
            terminal::tell(ERASE_LINE);
            self.due = Some(Instant::now());
        }
    }

    fn count(&self, running: usize) -> String {
        let (seconds, done, total) = (self.started.elapsed().as_secs(), self.done as u64, self.total as u64);
        let left =
            (seconds * (total - done)).checked_div(done).map(|left| format!(", about {} left", clock(left)));
        format!("{}  {done} of {total} done, {running} running{}", clock(seconds), left.unwrap_or_default())
    }
}

fn clock(seconds: u64) -> String {
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

impl Watcher for SweepProgress {
    fn go_on(&mut self, running: usize) -> bool {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            terminal::tell(&format!("{ERASE_LINE}{}", self.count(running)));
            self.due = Some(Instant::now() + PERIOD);
        }
        self.interrupt.signal().is_none()
    }

    fn finished(&mut self, label: &str, status: Status, message: &str) {
        self.done += 1;
        let (width, colon) = (self.total.to_string().len(), if message.is_empty() { "" } else { ": " });
        self.note(&format!(
            "[{:width$}/{}] {:7} {label}{colon}{message}",
            self.done,
            self.total,
            status.name()
        ));
    }

    fn note(&mut self, text: &str) {
        self.erase();
        terminal::tell(&format!("{}\n", printable(text)));
    }
}

impl Drop for SweepProgress {
    fn drop(&mut self) {
        self.erase();
    }
}
