//! The reports of the three GPUs, and that of each kernel.

use ergscope_sim::Launched;

use super::Report;
use crate::counts::{Counts, Part};
use crate::files::gpu::Family;
use crate::ini::Settings;

/// A key, and the statistics that add up to it.
type Sum = (&'static str, &'static [&'static str]);

const INSTRUCTIONS: Sum = ("Instructions", &["instructions"]);
const GROUPS: Sum = ("WorkGroupCount", &["groups_mapped"]);
const LAUNCHES: Sum = ("NDRangeCount", &["launches"]);
const BRANCHES: Sum = ("BranchInstructions", &["classes.branch"]);
const SCALAR: Sum = ("ScalarALUInstructions", &["classes.scalar", "classes.internal"]);
const SCALAR_MEMORY: Sum = ("ScalarMemInstructions", &["classes.scalar_memory"]);
const LOCAL: Sum = ("LDSInstructions", &["classes.local"]);
const VECTOR_MEMORY: Sum = ("VectorMemInstructions", &["classes.vector_memory"]);
const VECTOR: &[&str] = &["classes.vector"];
const FERMI: [Sum; 6] = [
    ("ThreadBlockCount", GROUPS.1),
    INSTRUCTIONS,
    BRANCHES,
    ("ALUInstructions", &["classes.vector", "classes.scalar", "classes.internal"]),
    ("SharedMemInstructions", LOCAL.1),
    ("GlobalMemInstructions", &["classes.vector_memory", "classes.scalar_memory"]),
];

pub(crate) fn write(family: Family, file: &Settings, counts: &Counts) -> String {
    let mut report = Report::default();
    report.heading("GPU Configuration");
    for (name, values) in file.sections().filter(|section| !section.0.ends_with("Report")) {
        report.echo(if *name == "LocalDataShare" { "LDS" } else { name }, values);
    }
    report.heading("Simulation Statistics");
    report.section("Device");
    let device = counts.of_part("gpu");
    device_counts(family, &device).into_iter().for_each(|(key, count)| report.put(key, count));
    pace(&mut report, "", device.get("instructions"), device.get("cycles"));
    for unit in 0..file["Device"].count(family.units_key()) {
        let counts = counts.of_part(format!("gpu.unit{unit}"));
        report.section(if family == Family::Fermi {
            format!("SM{unit}")
        } else {
            format!("ComputeUnit {unit}")
        });
        match family {
            Family::SouthernIslands => southern_islands(&mut report, &counts),
            Family::Evergreen => evergreen(&mut report, &counts),
            Family::Fermi => {
                work(&mut report, &FERMI, &counts);
                local_memory(&mut report, "SharedMem", &counts);
            }
        }
    }
    report.0
}

/// A section for each launch. `counts` has the statistics of its own.
pub(crate) fn add_kernel(
    report: &mut Report,
    number: u64,
    family: Family,
    launch: &Launched,
    counts: &Counts,
) {
    report.section(format!("Kernel {number}"));
    report.put("Name", launch.kernel.escape_debug());
    report.put("WorkItemsPerWorkGroup", launch.needs.work_items);
    report.put("WorkGroupsPerComputeUnit", launch.occupancy.groups);
    report.put(GROUPS.0, launch.grid.groups.map(u64::from).iter().product::<u64>());
    let counts = device_counts(family, &counts.of_part("gpu"));
    counts
        .into_iter()
        .skip_while(|(key, _)| *key != INSTRUCTIONS.0)
        .for_each(|(key, count)| report.put(key, count));
}

/// The counts of `[Device]`, which the summary has too.
pub(super) fn device_counts(family: Family, counts: &Part) -> Vec<(&'static str, u64)> {
    let vector = ("VectorALUInstructions", VECTOR);
    let sums = match family {
        Family::SouthernIslands => {
            vec![
                LAUNCHES,
                GROUPS,
                INSTRUCTIONS,
                SCALAR,
                SCALAR_MEMORY,
                BRANCHES,
                vector,
                LOCAL,
                VECTOR_MEMORY,
            ]
        }
        Family::Evergreen => vec![LAUNCHES, INSTRUCTIONS],
        Family::Fermi => [&[("GridCount", LAUNCHES.1)], &FERMI[..]].concat(),
    };
    sums.into_iter().map(|(key, names)| (key, counts.sum(names))).collect()
}

fn put_sums(report: &mut Report, sums: &[Sum], counts: &Part) {
    sums.iter().for_each(|(key, names)| report.put(key, counts.sum(names)));
}

fn pace(report: &mut Report, prefix: &str, instructions: u64, cycles: u64) {
    report.put(format!("{prefix}Cycles"), cycles);
    report.put_ratio(format!("{prefix}InstructionsPerCycle"), instructions, cycles);
}

/// A compute unit's cycles are those in which it had a work-group.
fn work(report: &mut Report, sums: &[Sum], counts: &Part) {
    put_sums(report, sums, counts);
    pace(report, "", counts.get("instructions"), counts.get("active_cycles"));
}

fn southern_islands(report: &mut Report, counts: &Part) {
    let simd = ("SIMDInstructions", VECTOR);
    work(
        report,
        &[GROUPS, INSTRUCTIONS, SCALAR, SCALAR_MEMORY, BRANCHES, simd, VECTOR_MEMORY, LOCAL],
        counts,
    );
    // Scripts find these four by their spelling, with no blank before the sign.
    for key in ["ScalarRegReads", "ScalarRegWrites", "VectorRegReads", "VectorRegWrites"] {
        let count = counts.get(&format!("registers.{}", key.replace("Reg", "_").to_lowercase()));
        report.0 += &format!("{key}= {count}\n");
    }
    local_memory(report, "LDS", counts);
}

fn evergreen(report: &mut Report, counts: &Part) {
    work(report, &[GROUPS, INSTRUCTIONS], counts);
    let control_flow = counts.get("cf_engine.instructions");
    report.put("CFEngine.Instructions", control_flow);
    report.put_ratio("CFEngine.InstructionsPerCycle", control_flow, counts.get("active_cycles"));
    let triggers: [Sum; 7] = [
        ("CFEngine.ALUClauseTriggers", &["control_flow.alu_triggers"]),
        ("CFEngine.TEXClauseTriggers", &["control_flow.tex_triggers"]),
        ("CFEngine.GlobalMemWrites", &["control_flow.global_writes"]),
        ("ALUEngine.WavefrontCount", &["control_flow.alu_triggers"]),
        ("ALUEngine.Instructions", &["alu_engine.instructions"]),
        ("ALUEngine.InstructionSlots", &["vliw.slots"]),
        ("ALUEngine.LocalMemorySlots", &["vliw.local_slots"]),
    ];
    put_sums(report, &triggers, counts);
    let bundles = [1, 2, 3, 4, 5].map(|slots| counts.get(&format!("vliw.bundles_of_{slots}")).to_string());
    report.put("ALUEngine.VLIWOccupancy", bundles.join(" "));
    pace(report, "ALUEngine.", counts.get("alu_engine.instructions"), counts.get("alu_engine.cycles"));
    report.put("TEXEngine.WavefrontCount", counts.get("control_flow.tex_triggers"));
    report.put("TEXEngine.Instructions", counts.get("tex_engine.instructions"));
    pace(report, "TEXEngine.", counts.get("tex_engine.instructions"), counts.get("tex_engine.cycles"));
    local_memory(report, "LocalMemory", counts);
}

/// An access is coalesced if it shares a cycle of the banks with an earlier lane's, and otherwise effective.
fn local_memory(report: &mut Report, prefix: &str, counts: &Part) {
    report.put(format!("{prefix}.Accesses"), counts.sum(&["local.reads", "local.writes"]));
    for (kind, name) in [("Reads", "reads"), ("Writes", "writes")] {
        let [all, coalesced] = ["", "coalesced_"].map(|which| counts.get(&format!("local.{which}{name}")));
        report.put(format!("{prefix}.{kind}"), all);
        report.put(format!("{prefix}.Effective{kind}"), all.saturating_sub(coalesced));
        report.put(format!("{prefix}.Coalesced{kind}"), coalesced);
    }
}
