//! The smallest driver of a kernel, for tests and profiling.

use crate::{Ending, Idle, Kernel};

/// Runs the cpus in turn, at one instruction a nanosecond.
#[derive(Debug, Default)]
pub struct RoundRobin {
    /// The time, in nanoseconds.
    pub now: u64,
    /// The instructions executed so far.
    pub instructions: u64,
}

impl RoundRobin {
    /// The instructions that a cpu runs in one turn.
    const TURN: u64 = 10_000;

    /// Runs to the end. A deadlock is an [`Ending::Failed`].
    pub fn run(&mut self, kernel: &mut Kernel) -> Ending {
        loop {
            if let Some(ending) = kernel.ending() {
                return ending.clone();
            }
            let turns = (0..kernel.cpus()).filter_map(|cpu| self.turn(kernel, cpu));
            match turns.max() {
                Some(longest) => self.now += longest.max(1),
                None => match kernel.idle(self.now) {
                    Idle::Until(time) => self.now = time,
                    Idle::Deadlock(report) => return Ending::Failed(report),
                    Idle::Ready | Idle::Finished => {}
                },
            }
            kernel.advance(self.now);
            kernel.take_interrupted(&mut Vec::new());
        }
    }

    /// The length of a cpu's turn, if it has a thread.
    fn turn(&mut self, kernel: &mut Kernel, cpu: usize) -> Option<u64> {
        if kernel.wants_entry(cpu) {
            kernel.enter(cpu, None, self.now);
        }
        kernel.running(cpu)?;
        let outcome = kernel.execute(cpu, Self::TURN);
        self.instructions += outcome.instructions;
        if outcome.trap.is_some() {
            kernel.enter(cpu, outcome.trap, self.now + outcome.instructions);
        }
        Some(outcome.instructions)
    }
}
