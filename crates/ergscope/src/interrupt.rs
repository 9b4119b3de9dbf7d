//! Ctrl-C and SIGTERM, which ask for the results so far.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Signal, getpid, kill_process};

const SIGNALS: [Signal; 2] = [Signal::INT, Signal::TERM];
const REPEAT_PERIOD: Duration = Duration::from_millis(100);

/// The number of the signal that came, or zero.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<AtomicUsize>);

impl Interrupt {
    /// Catches the signals from now on.
    pub(crate) fn catch() -> io::Result<Interrupt> {
        let interrupt = Interrupt::default();
        for number in SIGNALS.map(Signal::as_raw) {
            signal_hook::flag::register_usize(number, interrupt.0.clone(), number as usize)?;
        }
        let watched = interrupt.clone();
        thread::Builder::new().spawn(move || watched.repeat())?;
        Ok(interrupt)
    }

    pub(crate) fn signal(&self) -> Option<Signal> {
        let number = self.0.load(Ordering::Relaxed);
        SIGNALS.into_iter().find(|signal| signal.as_raw() as usize == number)
    }

    /// A signal ends a wait for the host's input only if that wait has begun. So it is sent over and over.
    fn repeat(self) {
        loop {
            if let Some(signal) = self.signal() {
                let _ = kill_process(getpid(), signal);
            }
            thread::sleep(REPEAT_PERIOD);
        }
    }
}
