//! What a run writes for its figures: samples.csv, accesses.csv and hierarchy.csv.

use ergscope_machine::Machine;
use ergscope_results::{Cell, Table, Writer};
use ergscope_sim::{AccessMap, MapOptions, Observations, Samples};

/// Means are written to this many decimals.
const DECIMALS: f64 = 1e4;

/// Returns warnings.
pub(crate) fn write(
    observed: &Observations,
    machine: &Machine,
    asked: MapOptions,
    writer: &mut Writer,
) -> Vec<String> {
    if observed.samples.seconds.is_empty() {
        let unused = "--map-period and --map-region have no effect, since nothing was timed";
        return Vec::from_iter((asked != MapOptions::default()).then(|| unused.into()));
    }
    let maps = [("cpu", &observed.cpu_accesses), ("gpu", &observed.gpu_accesses)];
    writer.attach("samples.csv", samples(&observed.samples).to_csv());
    writer.attach("accesses.csv", accesses(maps).to_csv());
    writer.attach("hierarchy.csv", hierarchy(machine).to_csv());
    let used = maps.into_iter().filter(|(_, map)| !map.regions.is_empty());
    used.flat_map(|(side, map)| widenings(side, map, asked)).collect()
}

fn widenings(side: &str, map: &AccessMap, asked: MapOptions) -> Vec<String> {
    let sizes = [
        ("period", asked.period, map.period_cycles, "cycles"),
        ("region", asked.region, map.region_bytes, "bytes"),
    ];
    let widened = sizes.into_iter().filter(|&(_, asked, size, _)| asked.is_some_and(|asked| asked != size));
    let side = side.to_uppercase();
    widened
        .map(|(what, _, size, unit)| {
            format!("--map-{what} gave too many {what}s, so in the {side}'s map each has {size} {unit}")
        })
        .collect()
}

fn table(header: &[&str]) -> Table {
    Table::new(header.iter().map(|&name| name.into()).collect())
}

fn samples(samples: &Samples) -> Table {
    let names = samples.columns.iter().map(|(name, _)| name.as_str());
    let mut table = table(&Vec::from_iter(["start_s", "end_s"].into_iter().chain(names)));
    let mut start = 0.0;
    for (row, seconds) in samples.seconds.iter().enumerate() {
        let cells = samples.columns.iter().map(|(name, values)| match values[row] {
            count if count.fract() == 0.0 => Cell::from(count as u64),
            mean if name.ends_with("_k") || name.ends_with("occupancy") => {
                ((mean * DECIMALS).round() / DECIMALS).into()
            }
            amount => amount.into(),
        });
        table.push([start, start + seconds].map(Cell::from).into_iter().chain(cells).collect());
        start += seconds;
    }
    table
}

fn accesses(maps: [(&str, &AccessMap); 2]) -> Table {
    let mut table =
        table(&["side", "region", "address", "bytes", "cycle", "cycles", "seconds", "loads", "stores"]);
    for (side, map) in maps {
        for (address, region) in &map.regions {
            let name = region.name.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("anonymous");
            let place =
                [side.into(), name.into(), Cell::Text(format!("{address:#x}")), map.region_bytes.into()];
            for &(period, [loads, stores]) in &region.periods {
                let time = [
                    (period * map.period_cycles).into(),
                    map.period_cycles.into(),
                    map.period_seconds.into(),
                ];
                table.push([&place[..], &time, &[loads.into(), stores.into()]].concat());
            }
        }
    }
    table
}

fn hierarchy(machine: &Machine) -> Table {
    let mut table = table(&["name", "kind", "instances", "bytes", "banks", "mshrs", "below", "network"]);
    let tiers = match &machine.gpu {
        Some(gpu) => gpu.outline(&machine.mem, &machine.clients()),
        None => machine.mem.outline(&machine.clients()),
    };
    for tier in tiers {
        let kind = match tier.cache {
            Some(_) => "cache",
            None if tier.below.is_empty() => "memory",
            None => "processor",
        };
        let mut cells = vec![Cell::Text(tier.name), kind.into(), (tier.instances as u64).into()];
        cells.extend(tier.cache.unwrap_or_default().map(Cell::from));
        cells.extend([tier.below, tier.network].map(Cell::Text));
        table.push(cells);
    }
    table
}
