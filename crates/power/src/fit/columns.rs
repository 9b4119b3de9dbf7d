//! The names of columns: AccelWattch's, and our own statistics.

pub(super) const CYCLES: &str = "Elapsed_Cycles";
pub(super) const DUTY: &str = "Pipeline_Duty";
pub(super) const IDLE_UNITS: &str = "Num_Idle_SMs";
pub(super) const VOLTAGE: &str = "Chip Voltage";
/// A model's term for the units that are not idle.
pub(super) const ACTIVE_UNITS: &str = "Num_Active_SMs";
pub(super) const SECONDS: &str = "time.seconds";

/// What counts may be divided by, the best first.
pub(super) const DURATIONS: [&str; 4] = [CYCLES, "gpu.cycles", SECONDS, "cpu.cycles"];

/// The counts of hw_perf.csv.
pub(super) const COUNTS: [&str; 13] = [
    "L1_RH", "L1_RM", "L1_WH", "L1_WM", "CC_ACC", "SHRD_ACC", "DRAM_Rd", "DRAM_Wr", "L2_RH", "L2_RM",
    "L2_WH", "L2_WM", "NOC",
];

/// The components whose statistics are activity. Those of power and heat would give the answer away.
const COMPONENTS: [&str; 7] = ["cpu", "gpu", "mem", "noc", "dram", "os", "activity"];

/// Whether two names differ only in case, spaces and underscores.
pub(super) fn same(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| c.is_whitespace() || c == '_', "");
    letters(a) == letters(b)
}

/// Whether a name has the form of one of our statistics of activity.
pub(super) fn is_activity(name: &str) -> bool {
    let parts: Vec<&str> = name.split('.').collect();
    parts.len() > 1
        && COMPONENTS.contains(&parts[0])
        && !parts.iter().any(|part| matches!(*part, "energy" | "power" | "thermal"))
}
