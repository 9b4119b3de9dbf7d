//! The summary's table of kernels.

use ergscope_results::{KernelTotal, Results, Stats};

use super::tables::Table;
use crate::text::{duration, grouped, percent, ratio, rounded};

const MAX_ROWS: usize = 4;

/// The name, the value and the note of each first line, for a run in which only the GPU worked.
pub(super) fn headline(stats: &Stats) -> Vec<(&'static str, String, String)> {
    let instructions = stats.get("gpu.instructions").unwrap_or(0.0);
    let mut rows = vec![("Instructions", grouped(instructions), "on the GPU, each for a wavefront".into())];
    if let (Some(seconds), Some(cycles)) = (stats.get("time.seconds"), stats.get("gpu.cycles")) {
        rows.push((
            "Simulated time",
            duration(seconds),
            format!("{} GPU cycles in kernels", grouped(cycles)),
        ));
        rows.push(("IPC", format!("{:.2}", ratio(instructions, cycles)), "over the whole GPU".into()));
    }
    rows
}

/// A row for each of the kernels that took the longest.
pub(super) fn table(Results { run, stats }: &Results) -> Table {
    let is_timed = stats.get("gpu.cycles").is_some();
    let row = |kernel: &KernelTotal| {
        let (instructions, cycles) = (kernel.instructions as f64, kernel.cycles as f64);
        let mut cells = vec![grouped(kernel.launches as f64), rounded(instructions)];
        if is_timed {
            cells.extend([
                rounded(cycles),
                format!("{:.1}", ratio(instructions, cycles)),
                main_stall(kernel),
            ]);
        }
        (kernel.name.clone(), cells)
    };
    let mut rows: Vec<_> = run.kernels.iter().take(MAX_ROWS).map(row).collect();
    if run.kernels.len() > MAX_ROWS {
        rows.push(("more in kernels.csv".into(), Vec::new()));
    }
    let header = ["GPU kernel", "launches", "instr.", "cycles", "IPC", "  wavefronts' time"];
    Table { header: header[..if is_timed { header.len() } else { 3 }].into(), rows }
}

/// What a kernel's wavefronts spent most of their cycles on.
fn main_stall(kernel: &KernelTotal) -> String {
    let all: f64 = kernel.stalls.values().map(|&cycles| cycles as f64).sum();
    let most = kernel.stalls.iter().max_by_key(|&(_, cycles)| cycles);
    most.map_or(String::new(), |(cause, &cycles)| {
        format!("{} {}", cause.replace('_', " "), percent(ratio(cycles as f64, all)))
    })
}
