//! Maps of cores, and of compute units, against time.

use super::timelines::quotients;
use crate::chart::heat::{Band, MAX_COLUMNS, Map, Scale};
use crate::chart::{Axis, largest};
use crate::data::{Data, Samples};
use crate::scene::{Ramp, Scene};

const ROW_HEIGHT: f64 = 14.0;
const HEIGHTS: (f64, f64) = (110.0, 280.0);

/// The numbers of the units that have a statistic, in order.
fn numbers(data: &Data, prefix: &str, suffix: &str) -> Vec<usize> {
    let number = |(name, _): (&str, f64)| name.strip_suffix(suffix)?.parse().ok();
    let mut numbers: Vec<usize> = data.stats.under(prefix).filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

pub(crate) fn cores(scene: &mut Scene, data: &Data) {
    let samples = &data.samples;
    let mut cores = numbers(data, "cpu.core", ".cycles");
    let last_used = cores.iter().rposition(|core| samples.has(&format!("cpu.core{core}.cycles")));
    cores.truncate(last_used.map_or(0, |last| last + 1));
    let row = |core: &usize| {
        even_quotients(samples, &format!("cpu.core{core}.instructions"), &format!("cpu.core{core}.cycles"))
    };
    draw(scene, samples, ["Cores (blank while idle)", "Core", "IPC"], cores.iter().map(row).collect());
}

pub(crate) fn compute_units(scene: &mut Scene, data: &Data) {
    let samples = data.samples.during_kernels();
    let row =
        |unit: usize| even_quotients(&samples, &format!("gpu.unit{unit}.wavefront_cycles"), "gpu.cycles");
    let rows = numbers(data, "gpu.unit", ".wavefront_cycles").into_iter().map(row).collect();
    draw(scene, &samples, ["Compute units (blank while idle)", "Compute unit", "Wavefronts"], rows);
}

fn even_quotients(samples: &Samples, above: &str, below: &str) -> Vec<f64> {
    let [above, below] = [above, below].map(|name| samples.spread(&samples.column(name), MAX_COLUMNS));
    quotients(&above, &below, 1.0)
}

fn draw(
    scene: &mut Scene,
    samples: &Samples,
    [title, rows_label, measure]: [&'static str; 3],
    values: Vec<Vec<f64>>,
) {
    let high = largest(values.iter().flatten().copied());
    if high == 0.0 {
        return;
    }
    let band = |unit: usize| Band {
        rows: unit..unit + 1,
        label: unit.to_string(),
        detail: format!("{rows_label} {unit}"),
    };
    let map = Map {
        title: title.into(),
        time: samples.axis.clone(),
        rows_label,
        bands: (0..values.len()).map(band).collect(),
        ruled: false,
        ramp: Ramp::Load,
        scale: Scale::Linear(Axis::new(measure, 0.0, high).rounded()),
        values,
    };
    map.draw(scene, (ROW_HEIGHT * map.values.len() as f64).clamp(HEIGHTS.0, HEIGHTS.1));
}
