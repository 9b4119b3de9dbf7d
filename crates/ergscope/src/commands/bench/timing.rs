//! Ergscope's own rates, in instructions per CPU second, building the machine included.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::bail;
use ergscope_linux::Launch;
use ergscope_machine::Machine;
use ergscope_sim::{Ending, Mode, Options, Simulation, TraceFormat};

use super::workloads::Workload;
use crate::guest::GuestArgs;
use crate::stopwatch::Stopwatch;

/// The side of a tile of the GPU's matrices.
const TILE: u64 = 16;
const LONGEST_SIDE: u64 = 4096;

pub(super) struct Timer<'a> {
    pub(super) machine: &'a Machine,
    pub(super) guest: &'a GuestArgs,
}

struct Timed {
    instructions: u64,
    gpu_instructions: f64,
    seconds: f64,
}

impl Timer<'_> {
    /// The rate over a workload's first `instructions`.
    pub(super) fn rate(&self, workload: &Workload, mode: Mode, instructions: u64) -> anyhow::Result<f64> {
        let timed = self.time(workload, u64::MAX, mode, Some(instructions))?;
        Ok(timed.instructions as f64 / timed.seconds)
    }

    /// The instructions of a workload, up to `most`.
    pub(super) fn count(&self, workload: &Workload, rounds: u64, most: Option<u64>) -> anyhow::Result<u64> {
        Ok(self.time(workload, rounds, Mode::Functional, most)?.instructions)
    }

    /// A GPU's functional and detailed rates, on a product that costs about as much as `instructions` of the CPU.
    pub(super) fn gpu_rates(&self, program: &Path, instructions: u64) -> anyhow::Result<[f64; 2]> {
        let rate = |mode, side: u64| -> anyhow::Result<f64> {
            let command = Workload::Command(vec![program.into(), side.to_string().into()]);
            let timed = self.time(&command, 0, mode, None)?;
            Ok(timed.gpu_instructions / timed.seconds)
        };
        // This fills the cache of compiled kernels.
        rate(Mode::Functional, TILE)?;
        let side = ((5.0 * instructions as f64).cbrt() as u64).next_multiple_of(TILE).min(LONGEST_SIDE);
        Ok([rate(Mode::Functional, side)?, rate(Mode::Detailed, side)?])
    }

    /// How a guest starts, with no input unless the user gave one, and no output.
    pub(super) fn launch(&self, command: &[OsString]) -> Launch {
        let (launch, null) = (self.guest.launch(command, &[]), || Some(PathBuf::from("/dev/null")));
        Launch { stdin: launch.stdin.or_else(null), stdout: null(), ..launch }
    }

    fn time(&self, workload: &Workload, rounds: u64, mode: Mode, most: Option<u64>) -> anyhow::Result<Timed> {
        let stopwatch = Stopwatch::start();
        let options = Options { mode, max_instructions: most, ..Options::default() };
        let profile = ergscope_profile::Options { functions: mode == Mode::Detailed, ..Default::default() };
        let mut simulation = match workload {
            Workload::Trace(path) => Simulation::of_cpu_traces(
                self.machine,
                slice::from_ref(path),
                TraceFormat::Standard,
                options,
            )?,
            _ => Simulation::new(self.machine, &[self.launch(&workload.command(rounds))], options)?
                .with_profile(profile),
        };
        let instructions = loop {
            let progress = simulation.advance();
            if progress.finished {
                break progress.instructions;
            }
        };
        let place =
            simulation.definitions().iter().position(|statistic| statistic.name == "gpu.instructions");
        let (finished, name) = (simulation.finish(), workload.name());
        match finished.ending {
            Ending::Killed { description, .. } | Ending::Failed(description) => {
                bail!("{name}: {description}")
            }
            Ending::Exited(status @ 1..) => bail!("{name} exited with status {status}"),
            _ => Ok(Timed {
                instructions,
                gpu_instructions: place.map_or(0.0, |place| finished.totals[place].as_f64()),
                seconds: stopwatch.read(instructions).cpu_seconds,
            }),
        }
    }
}
