//! The summary's tables: misses, cores and programs.

use ergscope_results::{Results, Stats};

use super::WIDTH;
use crate::style::{Ink, Style};
use crate::text::{command_line, cut, grouped, percent, ratio, rounded};

/// Room for a figure such as `8.12 M`.
const FIGURE_WIDTH: usize = 6;
const MAX_CORE_ROWS: usize = 4;
const MAX_PROGRAM_ROWS: usize = 16;
const MAX_CACHE_ROWS: usize = 7;
/// The usual caches, in the order of their rows. Others follow by name.
const USUAL_CACHES: [(&str, &str); 4] =
    [("l1i", "L1 instruction cache"), ("l1d", "L1 data cache"), ("l2", "L2 cache"), ("l3", "L3 cache")];
const TLBS: [(&str, &str); 4] = [
    ("itlb", "Instruction TLB"),
    ("dtlb", "Data TLB"),
    ("l2itlb", "L2 instruction TLB"),
    ("l2tlb", "L2 TLB"),
];
/// The TLB that misses most gets a row, if it misses this often per thousand instructions.
const NOTABLE_TLB_MISSES: f64 = 1.0;

/// A label on the left, and figures aligned on the right.
#[derive(Default)]
pub(super) struct Table {
    pub(super) header: Vec<&'static str>,
    pub(super) rows: Vec<(String, Vec<String>)>,
}

impl Table {
    pub(super) fn lines(&self, style: Style) -> Vec<String> {
        let Some((title, columns)) = self.header.split_first().filter(|_| !self.rows.is_empty()) else {
            return Vec::new();
        };
        let gap = if columns.len() > 4 { 2 } else { 4 };
        let widths: Vec<usize> = columns.iter().map(|name| name.len().max(FIGURE_WIDTH) + gap).collect();
        let label_width = WIDTH - widths.iter().sum::<usize>();
        let line = |label: &str, cells: &[String]| {
            let cells: String =
                cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
            format!("{:<label_width$}{cells}", cut(label, label_width)).trim_end().to_string()
        };
        let columns: Vec<String> = columns.iter().map(|name| name.to_string()).collect();
        let rows = self.rows.iter().map(|(label, cells)| line(label, cells));
        std::iter::once(style.paint(Ink::Faint, &line(title, &columns))).chain(rows).collect()
    }
}

pub(super) fn misses(stats: &Stats) -> Table {
    let per_thousand = |misses: f64| 1000.0 * ratio(misses, stats.get("cpu.instructions").unwrap_or(0.0));
    let row = |label: &str, accesses: f64, misses: f64| {
        let rate = percent(ratio(misses, accesses));
        (
            label.to_string(),
            vec![rounded(accesses), rounded(misses), rate, format!("{:.2}", per_thousand(misses))],
        )
    };
    let counts = |name: &str| {
        Some((stats.get(&format!("mem.{name}.accesses"))?, stats.get(&format!("mem.{name}.misses"))?))
    };
    let is_known = |name: &str| USUAL_CACHES.iter().chain(&TLBS).any(|(known, _)| *known == name);
    let others = stats.under("mem.").filter_map(|(name, _)| name.strip_suffix(".misses"));
    let others = others.filter(|name| !name.contains('.') && !is_known(name)).map(|name| (name, name));

    let mut rows = Vec::new();
    if let (Some(all), Some(wrong)) = (stats.get("cpu.branch.total"), stats.get("cpu.branch.mispredicts")) {
        rows.push(row("Branch predictor", all, wrong));
    }
    let caches =
        USUAL_CACHES.into_iter().chain(others).filter_map(|(name, label)| Some((label, counts(name)?)));
    let tlbs = TLBS.into_iter().filter_map(|(name, label)| Some((label, counts(name)?)));
    let notable = tlbs.filter(|&(_, (_, misses))| per_thousand(misses) >= NOTABLE_TLB_MISSES);
    let worst_tlb = notable.max_by(|(_, (_, a)), (_, (_, b))| a.total_cmp(b));
    rows.extend(
        caches.take(MAX_CACHE_ROWS).chain(worst_tlb).map(|(label, (all, missed))| row(label, all, missed)),
    );
    Table { header: vec!["", "accesses", "misses", "miss rate", "per k instr"], rows }
}

/// The numbers of the cores that ran anything, with their instructions.
pub(super) fn busy_cores(stats: &Stats) -> Vec<(usize, f64)> {
    let core = |(name, count): (&str, f64)| Some((name.strip_suffix(".instructions")?.parse().ok()?, count));
    let mut cores: Vec<(usize, f64)> =
        stats.under("cpu.core").filter_map(core).filter(|core| core.1 > 0.0).collect();
    cores.sort_by_key(|core| core.0);
    cores
}

/// A row for each busy core, or for the two extremes of many.
pub(super) fn cores(stats: &Stats) -> Table {
    let mut busy = busy_cores(stats);
    let row = |label: String, (core, instructions): (usize, f64)| {
        let cycles = stats.get(&format!("cpu.core{core}.cycles"));
        let timing = cycles.map(|cycles| [rounded(cycles), format!("{:.2}", ratio(instructions, cycles))]);
        (label, std::iter::once(rounded(instructions)).chain(timing.into_iter().flatten()).collect())
    };
    let rows = match busy.len() {
        0 | 1 => Vec::new(),
        2..=MAX_CORE_ROWS => busy.iter().map(|&core| row(format!("Core {}", core.0), core)).collect(),
        count => {
            busy.sort_by(|a, b| b.1.total_cmp(&a.1));
            let extremes = [("most", busy[0]), ("least", busy[count - 1])];
            extremes
                .map(|(what, core)| row(format!("Core {}, the {what} of {count} busy", core.0), core))
                .into()
        }
    };
    let is_timed = stats.get("cpu.cycles").is_some();
    Table {
        header: if is_timed { vec!["", "instructions", "cycles", "IPC"] } else { vec!["", "instructions"] },
        rows,
    }
}

/// A row for each program of a mix.
pub(super) fn programs(Results { run, stats }: &Results) -> Table {
    type Column = (&'static str, &'static str, fn(f64) -> String);
    const COLUMNS: [Column; 5] = [
        ("instructions", "instructions", rounded),
        ("ipc", "IPC", |ipc| format!("{ipc:.2}")),
        ("l1d_misses", "L1D misses", rounded),
        ("l2_misses", "L2 misses", rounded),
        ("l3_misses", "L3 misses", rounded),
    ];
    let stat = |program: usize, name: &str| stats.get(&format!("mix.program{program}.{name}"));
    let columns = || COLUMNS.iter().filter(|(name, ..)| stat(0, name).is_some());
    let mut rows = Vec::new();
    for (index, program) in run.programs.iter().enumerate().take(MAX_PROGRAM_ROWS) {
        let cells = columns().map(|(name, _, show)| stat(index, name).map_or(String::new(), show));
        rows.push((format!("{index} {}", command_line(&program.command, WIDTH)), cells.collect()));
    }
    if let more @ 1.. = run.programs.len().saturating_sub(MAX_PROGRAM_ROWS) {
        rows.push((format!("and {} more", grouped(more as f64)), Vec::new()));
    }
    Table { header: std::iter::once("Program").chain(columns().map(|column| column.1)).collect(), rows }
}
