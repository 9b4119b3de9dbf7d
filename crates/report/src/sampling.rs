//! How a sampled run's figures are marked as estimates.

use ergscope_results::Stats;

use crate::text::{percent, ratio};

/// Whether any of a run's work was not timed. A short run in sampled mode is exact.
pub(crate) fn is_estimated(stats: &Stats) -> bool {
    let signs = ["sampling.skipped_instructions", "sampling.cpi_error", "gpu.sampling.estimated_cycles"];
    signs.iter().any(|name| stats.get(name).is_some_and(|value| value > 0.0))
}

/// Half the 95% interval of `cpi` or `energy`, as a share of it.
fn error(stats: &Stats, name: &str) -> Option<f64> {
    stats.get(&format!("sampling.{name}_error")).filter(|&error| error > 0.0)
}

/// A value, marked if it is an estimate.
pub(crate) fn about(stats: &Stats, value: String) -> String {
    if is_estimated(stats) { format!("≈{value}") } else { value }
}

/// What a reader must know of the estimates, if there are any.
pub(crate) fn notice(stats: &Stats) -> Option<String> {
    let get = |name| stats.get(name).unwrap_or(0.0);
    let timed = percent(1.0 - ratio(get("sampling.skipped_instructions"), get("cpu.instructions")));
    let basis = match (error(stats, "cpi"), error(stats, "energy")) {
        (Some(cpi), energy) => {
            let energy =
                energy.map_or(String::new(), |energy| format!(" and energy within {}", percent(energy)));
            format!(": {timed} were timed. CPI is within {}{energy}, at 95% confidence", percent(cpi))
        }
        _ => String::new(),
    };
    is_estimated(stats).then(|| format!("Sampled, so all but its instructions is estimated{basis}."))
}
