//! The summary's lines on energy and temperature.

use ergscope_results::Stats;

use crate::text::{percent, ratio};

const ZERO_CELSIUS: f64 = 273.15;

/// Each line's name, value and note. A run without a power model has none.
pub(super) fn rows(stats: &Stats) -> Vec<(&'static str, String, String)> {
    let (Some(total), Some(peak_k)) = (stats.get("energy.total_j"), stats.get("thermal.peak_k")) else {
        return Vec::new();
    };
    let get = |name| stats.get(name).unwrap_or(0.0);
    let gpu = stats.get("gpu.power.average_w").filter(|&watts| watts > 0.0);
    let further = gpu.map_or(format!("{:.1} W at most", get("power.peak_w")), |watts| {
        format!("GPU {watts:.0} W in kernels")
    });
    let celsius = peak_k - ZERO_CELSIUS;
    let heat = if get("cpu.frozen_cycles") > 0.0 {
        let (frozen, cycles) = (get("cpu.frozen_cycles"), get("cpu.cycles"));
        let ipc = ratio(get("cpu.instructions"), cycles - frozen);
        format!("frozen for {} of cycles, else IPC {ipc:.2}", percent(ratio(frozen, cycles)))
    } else if get("dvfs.changes") > 0.0 {
        format!("at a mean clock of {:.0} MHz", get("dvfs.mean_mhz"))
    } else {
        format!("from {:.1} K at the start", get("thermal.start_k"))
    };
    vec![
        ("Energy", joules(total), format!("{:.1} W on average, {further}", get("power.average_w"))),
        ("Hottest block", format!("{peak_k:.1} K, {celsius:.0} °C"), heat),
    ]
}

fn joules(joules: f64) -> String {
    let units = [(1e6, "MJ"), (1e3, "kJ"), (1.0, "J"), (1e-3, "mJ"), (1e-6, "µJ")];
    let (size, unit) = units.into_iter().find(|&(size, _)| joules >= size).unwrap_or((1e-9, "nJ"));
    format!("{:.2} {unit}", joules / size)
}
