//! Drives a simulation to its end: intervals go to the results, progress and warnings to the terminal.

use std::path::PathBuf;

use ergscope_engine as engine;
use ergscope_results::{Ending, KernelTotal, Stats, Value, Writer};
use ergscope_sim::{self as sim, Simulation};

use crate::interrupt::Interrupt;
use crate::launches::Launches;
use crate::progress::ProgressLine;
use crate::{observations, terminal};

/// stats.json keeps this many warnings.
const KEPT_WARNINGS: usize = 100;

pub(crate) struct Outcome {
    pub(crate) ending: Ending,
    pub(crate) stats: Stats,
    /// Uncounted ones included.
    pub(crate) instructions: u64,
    pub(crate) warnings: Vec<String>,
    pub(crate) kernels: Vec<KernelTotal>,
    pub(crate) input_files: Vec<PathBuf>,
}

/// Runs until the guest ends or a signal asks for the results so far. `goal` is for the progress line.
pub(crate) fn to_the_end(
    mut simulation: Simulation,
    writer: &mut Writer,
    goal: Option<u64>,
) -> anyhow::Result<Outcome> {
    let mut names = names_of(&simulation);
    writer.header(&names)?;
    let interrupt = Interrupt::catch()?;
    let mut line = ProgressLine::new(goal);
    let mut warnings = Vec::new();
    let mut launches = Launches::default();
    let instructions = loop {
        let progress = simulation.advance();
        progress.warnings.iter().for_each(|warning| terminal::warn(warning));
        warnings.extend(progress.warnings);
        warnings.truncate(KEPT_WARNINGS);
        if progress.grown {
            names = names_of(&simulation);
            writer.grow(simulation.machine().to_toml(), &names)?;
        }
        if let Some(values) = progress.interval {
            writer.interval(&convert(values))?;
        }
        for launch in progress.launched {
            launches.add(launch, &simulation, writer)?;
        }
        if progress.finished || interrupt.signal().is_some() {
            break progress.instructions;
        }
        line.update(progress.instructions);
    };
    let (machine, map_options) = (simulation.machine().clone(), simulation.options().map);
    let input_files = simulation.input_files();
    let finished = simulation.finish();
    for warning in observations::write(&finished.observations, &machine, map_options, writer) {
        terminal::warn(&warning);
        warnings.push(warning);
    }
    if let Some(values) = finished.last_interval {
        writer.interval(&convert(values))?;
    }
    finished.profile.warnings.iter().for_each(|warning| terminal::warn(warning));
    warnings.extend(finished.profile.warnings);
    finished.profile.files.into_iter().for_each(|file| writer.attach(&file.name, file.bytes));
    crate::dies::write(finished.dies, writer);
    let ending = match finished.ending {
        sim::Ending::Exited(status) => Ending::Exited { status },
        sim::Ending::Killed { signal, description } => Ending::Killed { signal, description },
        sim::Ending::InstructionLimit => Ending::InstructionLimit,
        sim::Ending::Interrupted => {
            Ending::Interrupted { signal: interrupt.signal().map_or(0, |signal| signal.as_raw() as u8) }
        }
        sim::Ending::Failed(description) => Ending::Failed { description },
    };
    Ok(Outcome {
        ending,
        stats: names.into_iter().zip(convert(finished.totals)).collect(),
        instructions,
        warnings,
        kernels: launches.top_kernels(),
        input_files,
    })
}

fn names_of(simulation: &Simulation) -> Vec<String> {
    simulation.definitions().into_iter().map(|definition| definition.name).collect()
}

pub(crate) fn convert(values: Vec<engine::Value>) -> Vec<Value> {
    let convert_one = |value| match value {
        engine::Value::Count(count) => Value::Count(count),
        engine::Value::Real(real) => Value::Real(real),
    };
    values.into_iter().map(convert_one).collect()
}
