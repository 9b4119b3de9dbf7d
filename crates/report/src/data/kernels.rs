//! The costliest kernels, each with the occupancy curves of one launch.

use ergscope_results::{Error, Folder, KERNELS_FILE, KernelTotal, OCCUPANCY_FILE, Row, Table};

use crate::text::ratio;

/// The launches among which each kernel's longest is looked for.
const LAUNCHES: usize = 5000;
/// What a curve varies, by its name in both files.
const NEEDS: [&str; 3] = ["work_items", "registers", "local_bytes"];

pub(crate) struct Kernel<'a> {
    pub(crate) total: &'a KernelTotal,
    /// That of its longest launch that has curves.
    pub(crate) occupancy: Option<Occupancy>,
}

pub(crate) struct Occupancy {
    /// Work-items in a group, registers and bytes of local memory.
    pub(crate) needs: [f64; 3],
    /// Resident wavefronts at other values of each need.
    pub(crate) curves: [Vec<(f64, f64)>; 3],
    pub(crate) wavefronts: f64,
    pub(crate) limited_by: String,
}

pub(super) fn read(folder: &Folder) -> Result<Vec<Kernel<'_>>, Error> {
    let (launches, curves) = (folder.head(KERNELS_FILE, LAUNCHES)?, folder.table(OCCUPANCY_FILE)?);
    let kernel = |total| Kernel { total, occupancy: occupancy(total, &launches, &curves) };
    Ok(folder.results().run.kernels.iter().map(kernel).collect())
}

fn occupancy(kernel: &KernelTotal, launches: &Table, curves: &Table) -> Option<Occupancy> {
    let points: Vec<Row> = curves.rows().filter(|row| row.text("kernel") == kernel.name).collect();
    let mut drawn: Vec<&str> = points.iter().map(|point| point.text("launch")).collect();
    drawn.dedup();
    let candidates = launches.rows().filter(|row| drawn.contains(&row.text("launch")));
    let launch = candidates.max_by(|a, b| a.number("gpu.cycles").total_cmp(&b.number("gpu.cycles")))?;
    let curve = |need: &str| {
        let own = points
            .iter()
            .filter(|row| row.text("launch") == launch.text("launch") && row.text("axis") == need);
        own.map(|row| (row.number("value"), row.number("wavefronts_per_unit"))).collect()
    };
    Some(Occupancy {
        needs: NEEDS.map(|need| launch.number(need)),
        curves: NEEDS.map(curve),
        wavefronts: launch.number("wavefronts_per_unit"),
        limited_by: match launch.text("limited_by") {
            "wavefronts" => "wavefront slots".into(),
            "work-groups" => "work-group slots".into(),
            other => other.replace('-', " "),
        },
    })
}

impl Kernel<'_> {
    /// Each cause with its share of the wavefronts' cycles, largest first.
    pub(crate) fn stalls(&self) -> Vec<(&str, f64)> {
        let stalls = &self.total.stalls;
        let all = stalls.values().map(|&cycles| cycles as f64).sum();
        let mut shares: Vec<_> =
            stalls.iter().map(|(cause, &cycles)| (cause.as_str(), ratio(cycles as f64, all))).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        shares
    }
}

/// What a wavefront is doing under one of the `gpu.stalls` causes.
pub(crate) fn stall_name(cause: &str) -> String {
    let waiting_for = match cause {
        "executing" => return "executing".into(),
        "fetch" => "instructions",
        "barrier" => "a barrier",
        "simd_busy" => "a SIMD unit",
        "local_busy" => "the local-memory port",
        "memory_busy" => "the global-memory port",
        "arbitration" => "a turn to issue",
        other => other,
    };
    format!("waiting for {}", waiting_for.replace('_', " "))
}
