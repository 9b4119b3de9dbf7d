//! Functional mode: the cpus take turns, and an instruction takes one cycle of the guest's clock.

use ergscope_engine::{Clock, Group, Recorder, Time, counters};
use ergscope_linux::Idle;
use ergscope_machine::Machine;

use crate::software::{Pause, Software};

/// The instructions in a turn, when several cpus are busy. It bounds how far threads drift apart.
const TURN: u64 = 10_000;
/// The fewest cycles that a turn of the GPU stands for, so that no kernel seems to take no time.
const LEAST_GPU_TURN: u64 = 100;
/// The instructions after which the caller gets control back.
const CHUNK: u64 = 1_000_000;

counters! {
    struct Counters {
        /// Instructions committed. A `rep` instruction is one.
        instructions: "instructions",
    }
}

pub(crate) struct Functional {
    clock: Clock,
    /// The guest's clock: whole nanoseconds, and the rest.
    nanos: u64,
    pub(crate) fraction: Time,
    /// The cycles in which any cpu was busy.
    pub(crate) cycles: u64,
    /// The cpus that have a thread or want one, in order.
    busy: Vec<usize>,
    /// Each cpu's name among the statistics, and its counts.
    cpus: Vec<(String, Counters)>,
}

impl Functional {
    pub(crate) fn new(machine: &Machine) -> Functional {
        let names = (0..machine.cores()).flat_map(|core| {
            let threads = machine.cpus_of(core).len();
            (0..threads).map(move |thread| {
                if threads > 1 { format!("core{core}.thread{thread}") } else { format!("core{core}") }
            })
        });
        let cpus: Vec<_> = names.map(|name| (name, Counters::default())).collect();
        let clock = Clock::from_mhz(machine.cpu.frequency_mhz);
        Functional { clock, nanos: 0, fraction: Time::ZERO, cycles: 0, busy: (0..cpus.len()).collect(), cpus }
    }

    /// The guest's clock, in nanoseconds.
    pub(crate) fn now(&self) -> u64 {
        self.nanos
    }

    /// Takes over from detailed mode when the guest's clock reads `nanos`.
    pub(crate) fn resume(&mut self, nanos: u64) {
        self.nanos = self.nanos.max(nanos);
        self.busy = (0..self.cpus.len()).collect();
    }

    /// Runs for a while, stopping once [`Functional::cycles`] has reached `until`.
    pub(crate) fn run(&mut self, software: &mut Software, until: u64) -> Pause {
        let stop = software.executed.saturating_add(CHUNK);
        let mut rounds = 0..CHUNK / 100;
        while software.may_run() {
            if self.cycles >= until || software.executed >= stop || rounds.next().is_none() {
                return Pause::Yield;
            }
            if software.traces.is_some() {
                self.round_of_traces(software, until);
                continue;
            }
            if software.accelerator.is_unbuilt() {
                return Pause::Yield;
            }
            software.kernel.advance(self.nanos);
            software.accelerator.exchange_untimed(&mut software.kernel, self.nanos, true);
            self.find_busy_cpus(software);
            if software.accelerator.is_busy_untimed() {
                self.round_with_gpu(software);
                return Pause::Yield;
            }
            if !self.busy.is_empty() {
                self.round(software, until);
                continue;
            }
            match software.kernel.idle(self.nanos) {
                Idle::Until(deadline) => self.nanos = deadline,
                Idle::Ready => return Pause::Yield,
                Idle::Deadlock(report) => return Pause::Stuck(report),
                Idle::Finished => break,
            }
        }
        // A kernel that began without timing ends without it.
        if software.kernel.ending().is_none() && software.accelerator.is_busy_untimed() {
            self.round_with_gpu(software);
            return Pause::Yield;
        }
        Pause::PhaseOver
    }

    /// Gives the GPU a turn, and then the cpus. The GPU's turn moves the clock too, so that timers fire.
    fn round_with_gpu(&mut self, software: &mut Software) {
        let cycles = software.accelerator.run_untimed(&mut software.kernel).max(LEAST_GPU_TURN);
        self.cycles += cycles;
        (self.nanos, self.fraction) = self.after(cycles);
        software.accelerator.exchange_untimed(&mut software.kernel, self.nanos, false);
        self.round(software, self.cycles + TURN);
    }

    fn round_of_traces(&mut self, software: &mut Software, until: u64) {
        let turns = software.skip_records(TURN.min(until - self.cycles));
        turns.iter().for_each(|&(cpu, instructions)| self.cpus[cpu].1.instructions += instructions);
        self.cycles += turns.iter().map(|&(_, instructions)| instructions).max().unwrap_or(0);
    }

    fn find_busy_cpus(&mut self, software: &mut Software) {
        let kernel = &mut software.kernel;
        kernel.take_interrupted(&mut self.busy);
        self.busy.sort_unstable();
        self.busy.dedup();
        self.busy.retain(|&cpu| kernel.running(cpu).is_some() || kernel.wants_entry(cpu));
    }

    /// Gives each busy cpu a turn. The turns are simultaneous, so the longest moves the clock.
    fn round(&mut self, software: &mut Software, until: u64) {
        // `until` may cut a turn short only where that cannot change how threads interleave.
        let alone = self.busy.len() == 1;
        let mut length = if alone { CHUNK.min(until - self.cycles) } else { TURN };
        if let Some(deadline) = software.kernel.next_deadline() {
            let wait = Time::from_nanos(deadline.saturating_sub(self.nanos)) - self.fraction;
            length = length.min(self.clock.next_cycle(wait).max(1));
        }
        let longest =
            (0..self.busy.len()).map(|turn| self.turn(software, self.busy[turn], length, alone)).max();
        let cycles = longest.unwrap_or(0);
        self.cycles += cycles;
        (self.nanos, self.fraction) = self.after(cycles);
    }

    /// Returns the instructions run. A cpu that is `alone` stops at any trap, which may wake another.
    fn turn(&mut self, software: &mut Software, cpu: usize, length: u64, alone: bool) -> u64 {
        let mut done = 0;
        while done < length && software.may_run() {
            if software.kernel.wants_entry(cpu) {
                software.kernel.enter(cpu, None, self.after(done).0);
            }
            let Some(program) = software.kernel.program_of(cpu) else { break };
            let outcome = software.run(cpu, length - done);
            done += outcome.instructions;
            self.cpus[cpu].1.instructions += outcome.instructions;
            software.programs.charge_instructions(program, outcome.instructions);
            if outcome.trap.is_some() {
                software.enter(cpu, outcome.trap, self.after(done).0);
                if alone || outcome.instructions == 0 {
                    break;
                }
            }
        }
        done
    }

    /// The guest's clock after `cycles` more.
    fn after(&self, cycles: u64) -> (u64, Time) {
        let elapsed = self.fraction + self.clock.time(cycles);
        (self.nanos.saturating_add(elapsed.nanos()), elapsed - Time::from_nanos(elapsed.nanos()))
    }

    pub(crate) fn record(&self, recorder: &mut Recorder, software: &Software) {
        for (name, counters) in &self.cpus {
            recorder.record(Group::new("cpu").unit(name), counters);
        }
        software.programs.record(recorder, |_| None);
        software.accelerator.record_untimed(recorder);
    }
}
