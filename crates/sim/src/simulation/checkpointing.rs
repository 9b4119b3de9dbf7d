//! Saving a run, and going on from a checkpoint. Only software is saved: caches and predictors start cold.

use std::io::{self, Read};
use std::path::Path;

use ergscope_engine::Time;
use ergscope_linux::{Kernel, Surroundings};
use ergscope_machine::Machine;

use super::{Ending, Error, MAX_PROGRAMS, Simulation};
use crate::checkpoint::{INSTRUCTION_SET, Past, State, container, read_section, write_section};
use crate::programs::Programs;
use crate::software::Software;
use crate::{CheckpointHeader, Options, platform};

impl Simulation {
    /// Builds the machine, and gives it the programs of a checkpoint. Instructions count from there.
    pub fn restore(
        machine: &Machine,
        path: &Path,
        around: &Surroundings,
        options: Options,
    ) -> Result<Simulation, Error> {
        let mut software = Software::new(Kernel::new(platform::of(machine))?, machine, 1);
        let restored = software.restore(path, around);
        let (nanos, fraction) =
            restored.map_err(|error| Error::Checkpoint(format!("{}: {error}", path.display())))?;
        let mut simulation = Simulation::of(machine, software, options)?;
        simulation.functional.resume(nanos);
        simulation.functional.fraction = fraction;
        Ok(simulation)
    }

    /// Tells, before a long run, whether [`Simulation::save`] could write to `path`.
    pub fn check_destination(path: &Path) -> Result<(), Error> {
        container::stage(path).map(drop).map_err(|error| not_saved(path, &error))
    }

    /// Writes a checkpoint of where the programs are. That ends the run: only [`Simulation::finish`] may follow.
    pub fn save(&mut self, path: &Path) -> Result<CheckpointHeader, Error> {
        self.write_checkpoint(path).map_err(|error| not_saved(path, &error))
    }

    fn write_checkpoint(&mut self, path: &Path) -> io::Result<CheckpointHeader> {
        let timed = self.detailed.as_ref().map_or(0, |detailed| detailed.timeline.guest());
        let clock_ns = self.functional.now().max(timed);
        let software = &mut self.software;
        for cpu in 0..software.kernel.cpus() {
            if let Some(trap) = software.take_trap(cpu) {
                software.enter(cpu, Some(trap), clock_ns);
            }
        }
        let ended = software.kernel.ending().map_or(Ending::Interrupted, |ending| ending.clone().into());
        let ending = self.ending.get_or_insert(ended);
        if let Some(obstacle) = software.obstacle_to_saving(ending) {
            return Err(io::Error::other(obstacle));
        }
        let snapshot = software.kernel.snapshot()?;
        let header = CheckpointHeader {
            version: env!("CARGO_PKG_VERSION").into(),
            instruction_set: INSTRUCTION_SET.into(),
            machine: software.accelerator.machine.name.clone(),
            instructions: software.past.instructions.saturating_add(software.executed),
            programs: snapshot.state().commands(),
        };
        if header.programs.is_empty() {
            return Err(io::Error::other("a trace has no program to save"));
        }
        let (clock_fs, markers) = (self.functional.fraction.0 as u32, software.profiler.save_markers());
        container::write(path, |output| {
            write_section(output, &header)?;
            write_section(output, &State { clock_ns, clock_fs, markers, kernel: snapshot.state() })?;
            snapshot.write_data(output)
        })?;
        Ok(header)
    }
}

impl Software {
    fn obstacle_to_saving(&self, ending: &Ending) -> Option<String> {
        let when = format!("after {} instructions", self.executed);
        match ending {
            Ending::Exited(status) => Some(format!("the program exited with status {status} {when}")),
            Ending::Killed { description, .. } => {
                Some(format!("the program was killed {when}: {description}"))
            }
            Ending::Failed(reason) => Some(format!("the run failed {when}: {reason}")),
            Ending::InstructionLimit | Ending::Interrupted => self.accelerator.is_open().then(|| {
                "the program has opened the GPU through OpenCL or CUDA, and a GPU context cannot be saved"
                    .into()
            }),
        }
    }

    /// Returns the guest's clock.
    fn restore(&mut self, path: &Path, around: &Surroundings) -> io::Result<(u64, Time)> {
        let mut content = container::open(path)?;
        let header: CheckpointHeader = read_section(&mut content)?;
        if header.instruction_set != INSTRUCTION_SET {
            let foreign = header.instruction_set.escape_debug();
            return Err(io::Error::other(format!(
                "it is for {foreign}, and the machine is {INSTRUCTION_SET}"
            )));
        }
        let State { clock_ns, clock_fs, markers, kernel }: State = read_section(&mut content)?;
        let programs = kernel.commands().len();
        if programs > MAX_PROGRAMS {
            return Err(io::Error::other(Error::Programs(programs).to_string()));
        }
        self.kernel.restore(&kernel, &mut content, around)?;
        // Reading to the end has zstd check its own sum.
        if content.read(&mut [0])? > 0 {
            return Err(io::Error::other("it holds more data than its state describes"));
        }
        self.programs = Programs::new(programs);
        self.past = Past { instructions: header.instructions, markers };
        Ok((clock_ns, Time(clock_fs.into())))
    }

    /// Tells a new profiler of the markers before the checkpoint.
    pub(super) fn restore_markers(&mut self) {
        self.profiler.restore_markers(&self.past.markers);
    }
}

fn not_saved(path: &Path, cause: &io::Error) -> Error {
    Error::Checkpoint(format!("{} was not written: {cause}", path.display()))
}
