//! Prices every part of a chip for its sizes, node and voltage.

use ergscope_engine::ConfigError;

use super::sram::{self, Sram};
use super::{Cache, Expression, Hardware, Sizes};
use crate::config::{Config, Node, PartConfig};
use crate::{ChipConfig, Model};

/// The block that stands for a whole unit, or for the whole die.
pub(crate) const WHOLE: &str = "all";
const PICO: f64 = 1e-12;
/// An array's wires, and so its energy, grow with the root of its size.
const ARRAY_GROWTH: f64 = 0.5;

/// One instance of a part, at the nominal voltage.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub(crate) name: String,
    /// The core or compute unit that it is in.
    pub(crate) unit: Option<String>,
    /// `None` if it is off the die.
    pub(crate) block: Option<String>,
    pub(crate) events: Expression,
    pub(crate) times: Option<[Expression; 2]>,
    /// The joules of an event.
    pub(crate) dynamic_j: f64,
    pub(crate) static_j: f64,
    pub(crate) constant_w: f64,
    /// At 360 K.
    pub(crate) leakage_w: f64,
    pub(crate) mm2: f64,
    pub(crate) background: bool,
}

/// What figures are multiplied by, on the way from one node and voltage to a chip's.
#[derive(Clone, Copy)]
struct Scale {
    energy: f64,
    leakage: f64,
    area: f64,
}

impl Scale {
    const NONE: Scale = Scale { energy: 1.0, leakage: 1.0, area: 1.0 };

    /// Energy goes with the square of the voltage, and leakage with the voltage.
    fn new(from: &Node, from_voltage: f64, to: &Node, to_voltage: f64) -> Scale {
        let overdrive = (to_voltage / to.voltage) / (from_voltage / from.voltage);
        Scale {
            energy: to.energy / from.energy * overdrive * overdrive,
            leakage: to.leakage / from.leakage * overdrive,
            area: to.area / from.area,
        }
    }
}

/// The parts of each unit in turn, then the shared ones. Keys in errors are within the chip's table.
pub(crate) fn parts_of(hardware: &Hardware, config: &Config) -> Result<Vec<Part>, ConfigError> {
    let (chip, technology) = (&hardware.config, &config.technology);
    let (node, sram_node) = (technology.node(chip.node_nm), technology.node(sram::REFERENCE_NM));
    let logic = Scale::new(&technology.node(chip.reference_nm), chip.reference_voltage, &node, chip.voltage);
    let arrays = Scale::new(&sram_node, sram_node.voltage, &node, chip.voltage);

    let units = hardware.units.iter().enumerate().map(|(index, (name, sizes))| (Some((index, name)), sizes));
    let mut parts = Vec::new();
    for (unit, sizes) in units.chain([(None, &hardware.sizes)]) {
        let (owner, unit) = (unit.map(|(index, _)| index), unit.map(|(_, name)| name.clone()));
        let (table, rows) = if unit.is_some() { ("parts", &chip.parts) } else { ("shared", &chip.shared) };
        for (name, row) in rows {
            let blank = Part { name: name.clone(), unit: unit.clone(), ..Part::default() };
            let part = priced(blank, row, sizes, chip, logic, hardware.mhz);
            parts.extend(part.map_err(|error| error.within(name).within(table))?);
        }
        for cache in hardware.caches.iter().filter(|cache| cache.owner == owner) {
            parts.extend(cache_parts(cache, unit.clone(), config, arrays));
        }
    }
    if let Some(model) = &hardware.model {
        for part in &mut parts {
            (part.dynamic_j, part.static_j, part.constant_w, part.leakage_w) = (0.0, 0.0, 0.0, 0.0);
        }
        parts.extend(fitted_parts(model, hardware));
    }
    Ok(parts)
}

fn priced(
    blank: Part,
    row: &PartConfig,
    sizes: &Sizes,
    chip: &ChipConfig,
    scale: Scale,
    mhz: f64,
) -> Result<Option<Part>, ConfigError> {
    let unknown =
        |name| ConfigError::new("size", format!("{name:?} is not a size; docs/power.md lists them"));
    let size = row.size.as_ref().map_or(Ok(&1.0), |name| sizes.get(name).ok_or_else(|| unknown(name)))?;
    if *size == 0.0 {
        return Ok(None);
    }
    let scale = if row.block.is_some() { scale } else { Scale::NONE };
    let relative = row.at.map_or(1.0, |at| size / at);
    let joules =
        row.pj.unwrap_or(0.0) * PICO * libm::pow(relative, row.growth.unwrap_or(ARRAY_GROWTH)) * scale.energy;
    let (mm2, watts) = (row.mm2.unwrap_or(0.0) * relative, row.watts.unwrap_or(0.0) * relative);
    let (constant_w, counted_w) =
        if row.counters.is_some() { (0.0, watts * scale.leakage) } else { (watts, 0.0) };
    let background = row.background.unwrap_or(false);
    let (events, times) = row.expressions(blank.unit.as_deref().unwrap_or(""))?;
    Ok(Some(Part {
        block: row.block.clone(),
        events,
        times,
        dynamic_j: if background { 0.0 } else { joules },
        static_j: counted_w / (mhz * 1e6) + if background { joules } else { 0.0 },
        constant_w,
        leakage_w: mm2 * chip.leakage_mw_per_mm2 / 1000.0 * scale.leakage,
        mm2: mm2 * scale.area,
        background,
        ..blank
    }))
}

/// A part for the reads, which also holds the area, and one for the writes.
fn cache_parts(cache: &Cache, unit: Option<String>, config: &Config, scale: Scale) -> [Part; 2] {
    let (sram, copies) = (Sram::of(cache, &config.sram), f64::from(cache.copies));
    // A shared cache's block is named for its instance: `l3_group0`.
    let instance = cache.statistics.split_once(&format!(".{}.", cache.name)).filter(|_| unit.is_none());
    let block = instance.map_or(cache.name.clone(), |(_, instance)| format!("{}_{instance}", cache.name));
    let block = if cache.copies == 0 { WHOLE.into() } else { block };
    let part = |events: &str, pj: f64| Part {
        name: cache.name.clone(),
        unit: unit.clone(),
        block: Some(block.clone()),
        events: Expression::parse(events, &cache.statistics).expect("the settings were checked"),
        dynamic_j: pj * PICO * scale.energy,
        ..Part::default()
    };
    let reads = Part {
        leakage_w: copies * sram.leakage_mw / 1000.0 * scale.leakage,
        mm2: copies * sram.mm2 * scale.area,
        ..part(&config.sram.reads, sram.read_pj)
    };
    [reads, part(&config.sram.writes, sram.write_pj)]
}

/// A fitted model does not say where its watts arise, so they heat the die evenly.
fn fitted_parts(model: &Model, hardware: &Hardware) -> Vec<Part> {
    let blank = Part { name: "fitted".into(), block: Some(WHOLE.into()), ..Part::default() };
    let seconds = if model.is_per_second() { 1.0 } else { 1.0 / (hardware.mhz * 1e6) };
    let term = |(name, coefficient): (&String, &f64)| Part {
        events: Expression(vec![statistic_for(name, hardware)]),
        dynamic_j: coefficient * seconds,
        ..blank.clone()
    };
    model
        .coefficients
        .iter()
        .map(term)
        .chain([Part { constant_w: model.constant_w, ..blank.clone() }])
        .collect()
}

/// Our statistic for a column of AccelWattch's, which counts 32-byte sectors, and its weight.
fn statistic_for(column: &str, hardware: &Hardware) -> (String, f64) {
    let sectors = |name: &str| {
        hardware.caches.iter().find(|cache| cache.name == name).map_or(1.0, |cache| cache.block as f64 / 32.0)
    };
    let (l1, l2) = (sectors("l1d"), sectors("l2"));
    // The duty is the share of issue slots in use. AMD's SIMD units hold each instruction for just one such slot.
    let duty =
        if hardware.sizes.contains_key("nvidia.max_registers") { "instructions" } else { "simd_cycles" };
    let (name, weight) = match column {
        "L1_RH" => ("mem.l1d.read_hits", l1),
        "L1_RM" => ("mem.l1d.read_misses", l1),
        "L1_WH" => ("mem.l1d.write_hits", l1),
        "L1_WM" => ("mem.l1d.write_misses", l1),
        "L2_RH" => ("mem.l2.read_hits", l2),
        "L2_RM" => ("mem.l2.read_misses", l2),
        "L2_WH" => ("mem.l2.write_hits", l2),
        "L2_WM" => ("mem.l2.write_misses", l2),
        "NOC" => ("mem.l2.accesses", 2.0 * l2),
        "DRAM_Rd" => ("mem.main.reads", l2),
        "DRAM_Wr" => ("mem.main.writes", l2),
        "CC_ACC" => ("mem.constant.accesses", 1.0),
        "SHRD_ACC" => ("classes.local", 1.0),
        "Num_Active_SMs" => ("active_cycles", 1.0),
        "Pipeline_Duty" => (duty, 1.0 / hardware.sizes.get("schedulers").unwrap_or(&1.0)),
        own => return (own.into(), 1.0),
    };
    (format!("gpu.{name}"), weight)
}
