//! A run in which ChampSim's traces take the place of programs. The kernel then has no guests.

use std::path::PathBuf;

use ergscope_cpu::Executed;
use ergscope_linux::Kernel;
use ergscope_machine::Machine;

use super::{Error, MAX_PROGRAMS, Simulation};
use crate::champsim::Traces;
use crate::software::Software;
use crate::{Mode, Options, TraceFormat, platform};

impl Simulation {
    /// Builds the machine, to replay one of ChampSim's traces on each of its first cores.
    pub fn of_cpu_traces(
        machine: &Machine,
        paths: &[PathBuf],
        format: TraceFormat,
        options: Options,
    ) -> Result<Simulation, Error> {
        if !(1..=MAX_PROGRAMS).contains(&paths.len()) {
            return Err(Error::Programs(paths.len()));
        }
        if options.mode == Mode::Sampled {
            let why = "ChampSim's traces cannot be sampled: choose a part with --skip and --max-instructions";
            return Err(Error::Trace(why.into()));
        }
        let mut software = Software::new(Kernel::new(platform::of(machine))?, machine, paths.len());
        software.traces = Some(Box::new(Traces::open(machine, paths, format).map_err(Error::Trace)?));
        Simulation::of(machine, software, options)
    }
}

impl Software {
    /// The next block of the trace on a cpu.
    #[inline(never)]
    pub(crate) fn replay_block(&mut self, cpu: usize) -> Option<Executed<'_>> {
        let may_run = self.may_run();
        let player = self.traces.as_mut()?.player(cpu).filter(|player| may_run && player.has_more())?;
        let start = player.read_block(self.limit - self.executed, &mut self.trace);
        self.executed += u64::from(self.trace.executed);
        self.blocks += 1;
        if !player.has_more() {
            self.notice_end_of_traces();
        }
        self.maps.count_block(&self.trace, &self.kernel, cpu);
        let code = self.traces.as_ref()?.peek(cpu, start)?;
        Some(Executed { code, trace: &self.trace, mappings: 0, marked: false })
    }

    /// Passes over up to `most` records of each trace, and over as many of each as the phase allows.
    /// Returns each trace's cpu and how many those were.
    pub(crate) fn skip_records(&mut self, most: u64) -> Vec<(usize, u64)> {
        let players = self.traces.as_mut().map_or(&mut [][..], |traces| &mut traces.players);
        let running = players.iter().filter(|player| player.has_more()).count().max(1) as u64;
        let share = ((self.limit - self.executed) / running).clamp(1, most);
        let mut counts = Vec::new();
        for (program, player) in players.iter_mut().enumerate() {
            let skipped = player.skip(share.min(self.limit - self.executed));
            self.executed += skipped;
            self.programs.charge_instructions(program, skipped);
            counts.push((player.cpu, skipped));
        }
        self.notice_end_of_traces();
        counts
    }

    fn notice_end_of_traces(&mut self) {
        if self.traces.as_ref().is_some_and(|traces| traces.ending().is_some()) {
            self.limit = self.executed;
        }
    }
}
