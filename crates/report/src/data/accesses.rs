//! accesses.csv: loads and stores by region and period.

use std::collections::BTreeMap;

use ergscope_results::{Row, Table};

use crate::chart::Axis;

/// A file with more periods than a run writes is read with neighbours joined.
const MAX_PERIODS: f64 = 1024.0;
const MAX_REGIONS: usize = 4096;

/// The accesses of one processor.
pub(crate) struct Accesses {
    /// `cpu` or `gpu`.
    pub(crate) side: &'static str,
    pub(crate) axis: Axis,
    pub(crate) period_cycles: f64,
    pub(crate) region_bytes: u64,
    /// By first address. Only regions that were used are here.
    pub(crate) regions: BTreeMap<u64, Region>,
}

pub(crate) struct Region {
    pub(crate) name: String,
    /// The loads of each period, and the stores.
    pub(crate) counts: [Vec<f64>; 2],
}

impl Accesses {
    pub(super) fn of(table: &Table) -> Vec<Accesses> {
        let of_side = |side| {
            Accesses::of_side(side, &Vec::from_iter(table.rows().filter(|row| row.text("side") == side)))
        };
        ["cpu", "gpu"].into_iter().filter_map(of_side).collect()
    }

    fn of_side(side: &'static str, rows: &[Row]) -> Option<Accesses> {
        let first = rows.first()?;
        let period_cycles = first.number("cycles").max(1.0);
        let period_of = |row: &Row| (row.number("cycle") / period_cycles).max(0.0).floor();
        let periods = rows.iter().map(period_of).fold(0.0, f64::max) + 1.0;
        let joined = (periods / MAX_PERIODS).ceil();
        let mut regions = BTreeMap::new();
        for row in rows {
            let Ok(address) = u64::from_str_radix(row.text("address").trim_start_matches("0x"), 16) else {
                continue;
            };
            let zeros = || vec![0.0; (periods / joined) as usize + usize::from(periods % joined > 0.0)];
            let new = || Region { name: row.text("region").into(), counts: [zeros(), zeros()] };
            if regions.len() < MAX_REGIONS || regions.contains_key(&address) {
                for (counts, column) in
                    regions.entry(address).or_insert_with(new).counts.iter_mut().zip(["loads", "stores"])
                {
                    let place = ((period_of(row) / joined) as usize).min(counts.len() - 1);
                    counts[place] += row.number(column);
                }
            }
        }
        let axis = match side {
            "gpu" => Axis::gpu_time(periods * period_cycles),
            _ => Axis::time(periods * first.number("seconds")),
        };
        Some(Accesses {
            side,
            axis,
            period_cycles: period_cycles * joined,
            region_bytes: first.number("bytes") as u64,
            regions,
        })
    }
}
