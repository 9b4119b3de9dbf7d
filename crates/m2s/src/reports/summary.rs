//! The banner and the summary, on standard error.

use super::{Report, gpu, per_second, x86};
use crate::files::gpu::Family;
use crate::flags::Flags;
use crate::run::Outcome;
use crate::setup::Setup;

pub(crate) fn banner() -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "\n; Ergscope {version}, in place of Multi2Sim 4.2\n\
         ; Please use command 'm2s --help' for a list of command-line options.\n\n"
    )
}

pub(crate) fn write(flags: &Flags, setup: &Setup, outcome: &Outcome) -> String {
    let mut report = Report::default();
    report.heading("Simulation Statistics Summary");
    report.section("General");
    report.put("RealTime", format!("{:.2} [s]", outcome.host_seconds));
    report.put("SimEnd", &outcome.end);
    let x86_mhz = setup.x86["General"].count("Frequency");
    let gpu = setup.gpu.as_ref().filter(|(family, _)| flags.is_detailed(family.prefix()));
    let gpu_mhz = gpu.map(|(_, file)| file["Device"].count("Frequency"));
    let modules = setup.reported.iter().flat_map(|scope| &setup.hierarchy.modules[scope.modules.clone()]);
    let clocks = modules.map(|module| module.frequency_mhz).chain(gpu_mhz);
    if let Some(mhz) = clocks.chain(flags.is_detailed("x86").then_some(x86_mhz)).max() {
        time(&mut report, outcome.cycles(mhz), mhz);
    }
    if let Some(family) = outcome.family.filter(|_| outcome.counts.get("gpu.instructions") > 0) {
        device(&mut report, family, outcome, gpu_mhz);
    }
    processor(&mut report, outcome, flags.is_detailed("x86").then_some(x86_mhz));
    format!("\n{}\n", report.0)
}

fn time(report: &mut Report, cycles: u64, mhz: u32) {
    report.put("SimTime", format!("{:.2} [ns]", cycles as f64 * 1e3 / f64::from(mhz)));
    report.put("Frequency", format!("{mhz} [MHz]"));
    report.put("Cycles", cycles);
}

/// The architectures share the host's time.
fn architecture(report: &mut Report, name: &str, instructions: u64, outcome: &Outcome) {
    report.section(name);
    report.put("RealTime", format!("{:.2} [s]", outcome.host_seconds));
    report.put("Instructions", instructions);
    report.put("InstructionsPerSecond", per_second(instructions, outcome.host_seconds));
}

/// `mhz` is given if the architecture is detailed.
fn device(report: &mut Report, family: Family, outcome: &Outcome, mhz: Option<u32>) {
    let counts = outcome.counts.of_part("gpu");
    architecture(report, family.name(), counts.get("instructions"), outcome);
    let mut keys = gpu::device_counts(family, &counts);
    keys.retain(|(key, _)| *key != "Instructions");
    if let Some(classes) = keys.get_mut(2..) {
        classes.sort_unstable();
    }
    keys.into_iter().for_each(|(key, count)| report.put(key, count));
    let Some(mhz) = mhz else { return };
    time(report, counts.get("cycles"), mhz);
    report.put("CyclesPerSecond", per_second(counts.get("cycles"), outcome.host_seconds));
    if family == Family::Evergreen {
        report.put_ratio("IPC", counts.get("instructions"), counts.get("cycles"));
    }
}

fn processor(report: &mut Report, outcome: &Outcome, mhz: Option<u32>) {
    architecture(report, "x86", outcome.instructions, outcome);
    report.put("Contexts", outcome.contexts);
    report.put("Memory", outcome.memory_bytes);
    let Some(mhz) = mhz else { return };
    let (counts, cycles) = (outcome.counts.of_part("cpu"), outcome.cycles(mhz));
    report.put("FastForwardInstructions", outcome.skipped);
    for (name, count) in
        [("Instructions", counts.get("instructions")), ("MicroInstructions", counts.get("uops.committed"))]
    {
        report.put(format!("Committed{name}"), count);
        report.put_ratio(format!("Committed{name}PerCycle"), count, cycles);
    }
    let (branches, mispredicts) = x86::branches(&counts);
    report.put_ratio("BranchPredictionAccuracy", branches - mispredicts, branches);
    time(report, cycles, mhz);
    report.put("CyclesPerSecond", per_second(cycles, outcome.host_seconds));
}
