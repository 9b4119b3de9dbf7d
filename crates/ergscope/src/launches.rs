//! What a run writes about its kernel launches: kernels.csv, occupancy.csv, and each kernel's totals.

use std::collections::BTreeMap;

use ergscope_gpu::{self as gpu, Axis, Needs, Occupancy};
use ergscope_results::{Cell, Error, KERNELS_FILE, KernelTotal, OCCUPANCY_FILE, Writer};
use ergscope_sim::{Launched, Simulation};

use crate::drive::convert;

/// occupancy.csv has the curves of this many different kernels and needs.
const MAX_CURVES: usize = 100;
/// stats.json has the totals of this many kernels.
const TOP_KERNELS: usize = 20;
const STALLS: &str = "gpu.stalls.";
const COLUMNS: [&str; 12] = [
    "launch",
    "kernel",
    "start_s",
    "end_s",
    "work_groups",
    "work_items",
    "registers",
    "scalar_registers",
    "local_bytes",
    "groups_per_unit",
    "wavefronts_per_unit",
    "limited_by",
];
const CURVE_COLUMNS: [&str; 6] =
    ["launch", "kernel", "axis", "value", "groups_per_unit", "wavefronts_per_unit"];

#[derive(Default)]
pub(crate) struct Launches {
    count: u64,
    /// The names of a launch's statistics.
    names: Vec<String>,
    /// The kernels and needs whose curves have been written.
    curves: Vec<(String, Needs)>,
    totals: BTreeMap<String, KernelTotal>,
}

impl Launches {
    pub(crate) fn add(
        &mut self,
        launch: Launched,
        simulation: &Simulation,
        writer: &mut Writer,
    ) -> Result<(), Error> {
        if self.count == 0 {
            self.names =
                simulation.launch_definitions().into_iter().map(|definition| definition.name).collect();
            let header = COLUMNS.iter().map(|&name| name.into()).chain(self.names.iter().cloned());
            writer.begin(KERNELS_FILE, header.collect())?;
            writer.begin(OCCUPANCY_FILE, CURVE_COLUMNS.map(String::from).into())?;
        }
        let subject = (launch.kernel.clone(), launch.needs);
        if let Some(config) = &simulation.machine().gpu
            && self.curves.len() < MAX_CURVES
            && !self.curves.contains(&subject)
        {
            self.curves.push(subject);
            curves(config, self.count, &launch).try_for_each(|row| writer.append(OCCUPANCY_FILE, row))?;
        }
        self.add_to_total(&launch);
        writer.append(KERNELS_FILE, row(self.count, launch))?;
        self.count += 1;
        Ok(())
    }

    fn add_to_total(&mut self, launch: &Launched) {
        let total = self.totals.entry(launch.kernel.clone()).or_default();
        total.launches += 1;
        for (name, value) in self.names.iter().zip(&launch.statistics) {
            let sum = match (name.as_str(), name.strip_prefix(STALLS)) {
                ("gpu.instructions", _) => &mut total.instructions,
                ("gpu.cycles", _) => &mut total.cycles,
                (_, Some(cause)) => total.stalls.entry(cause.into()).or_default(),
                _ => continue,
            };
            *sum += value.as_f64() as u64;
        }
    }

    /// The kernels that took the most cycles or, without timing, the most instructions.
    pub(crate) fn top_kernels(self) -> Vec<KernelTotal> {
        let mut kernels: Vec<_> =
            self.totals.into_iter().map(|(name, total)| KernelTotal { name, ..total }).collect();
        kernels.sort_by_key(|kernel| std::cmp::Reverse((kernel.cycles, kernel.instructions)));
        kernels.truncate(TOP_KERNELS);
        kernels
    }
}

fn row(number: u64, launch: Launched) -> Vec<Cell> {
    let Launched { kernel, grid, needs, occupancy, nanos, statistics, .. } = launch;
    let mut cells = vec![number.into(), Cell::Text(kernel)];
    cells.extend(nanos.map(|nanos| Cell::from(nanos as f64 / 1e9)));
    cells.push(grid.groups.map(u64::from).iter().product::<u64>().into());
    let Needs { work_items, registers, scalar_registers, local_bytes } = needs;
    let counts =
        [work_items, registers, scalar_registers, local_bytes, occupancy.groups, occupancy.wavefronts];
    cells.extend(counts.map(|count| Cell::from(u64::from(count))));
    cells.push(occupancy.limited_by.name().into());
    cells.extend(convert(statistics).into_iter().map(Cell::Number));
    cells
}

fn curves(config: &gpu::Config, number: u64, launch: &Launched) -> impl Iterator<Item = Vec<Cell>> {
    Axis::ALL.into_iter().flat_map(move |axis| {
        Occupancy::curve(config, launch.needs, axis).into_iter().map(move |(value, held)| {
            let labels = [number.into(), launch.kernel.as_str().into(), axis.name().into()];
            let counts = [value, held.groups, held.wavefronts].map(|count| Cell::from(u64::from(count)));
            labels.into_iter().chain(counts).collect()
        })
    })
}
