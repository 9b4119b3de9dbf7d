//! Gives parts their blocks, on a generated floorplan or on the user's.

use std::collections::BTreeMap;

use crate::energy::{Part, WHOLE};
use crate::thermal::{Floorplan, Tile};

/// A smaller block would be a sliver, which makes every step slower and says nothing more.
const LEAST_BLOCK_MM2: f64 = 0.04;
const M2_PER_MM2: f64 = 1e-6;

fn full_name(unit: Option<&str>, block: &str) -> String {
    unit.map_or(block.into(), |unit| format!("{unit}_{block}"))
}

/// A group of blocks for each unit. The shared blocks lie between the two halves of the units.
pub(super) fn generate(parts: &[Part]) -> Floorplan {
    let mut units: Vec<(&str, BTreeMap<&str, f64>)> = Vec::new();
    let mut shared = BTreeMap::new();
    let (inside, outside): (Vec<&Part>, Vec<&Part>) = parts.iter().partition(|part| part.unit.is_some());
    for part in inside.into_iter().chain(outside) {
        let Some(block) = part.block.as_deref().filter(|&block| block != WHOLE) else { continue };
        if let Some(unit) = part.unit.as_deref() {
            if units.last().is_none_or(|&(last, _)| last != unit) {
                units.push((unit, BTreeMap::new()));
            }
            *units.last_mut().expect("one was just added").1.entry(block).or_insert(0.0) += part.mm2;
            continue;
        }
        // A shared part that names a block of the units is divided among them.
        let homes: Vec<&mut f64> = units.iter_mut().filter_map(|(_, blocks)| blocks.get_mut(block)).collect();
        let share = part.mm2 / homes.len() as f64;
        if homes.is_empty() {
            *shared.entry(block).or_insert(0.0) += part.mm2;
        }
        homes.into_iter().for_each(|area| *area += share);
    }
    let tiles = |unit, blocks: &BTreeMap<&str, f64>| -> Vec<Tile> {
        let tile = |(block, mm2): (&&str, &f64)| {
            Tile::Block(full_name(unit, block), mm2.max(LEAST_BLOCK_MM2) * M2_PER_MM2)
        };
        blocks.iter().map(tile).collect()
    };
    let mut all: Vec<Tile> =
        units.iter().map(|(unit, blocks)| Tile::Group(tiles(Some(unit), blocks))).collect();
    let middle = all.len() / 2;
    all.splice(middle..middle, tiles(None, &shared));
    if all.is_empty() {
        all.push(Tile::Block("die".into(), M2_PER_MM2));
    }
    Floorplan::generate(&all)
}

/// Finds blocks by name, in any case.
pub(super) struct Finder<'a> {
    floorplan: &'a Floorplan,
    places: BTreeMap<String, usize>,
    aliases: &'a BTreeMap<String, String>,
    units: Vec<&'a str>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(
        floorplan: &'a Floorplan,
        aliases: &'a BTreeMap<String, String>,
        parts: &'a [Part],
    ) -> Finder<'a> {
        let places =
            floorplan.blocks().iter().enumerate().map(|(place, block)| (block.name.to_lowercase(), place));
        let mut units: Vec<&str> = parts.iter().filter_map(|part| part.unit.as_deref()).collect();
        units.dedup();
        Finder { floorplan, places: places.collect(), aliases, units }
    }

    /// The block `name`, and its pieces such as `name_left`.
    fn named(&self, name: &str) -> Vec<usize> {
        let name = self.aliases.get(name).map_or(name, String::as_str).to_lowercase();
        let after_pieces = format!("{name}`");
        let pieces = self.places.range(format!("{name}_")..after_pieces).map(|(_, place)| place);
        self.places.get(&name).into_iter().chain(pieces).copied().collect()
    }

    /// The blocks that a part heats, each with its share, and whether the floorplan lacks a place for it.
    pub(super) fn heats(&self, part: &Part) -> (Vec<(usize, f64)>, bool) {
        let Some(block) = part.block.as_deref() else { return (Vec::new(), false) };
        let choices = match part.unit.as_deref() {
            Some(unit) => [self.named(&full_name(Some(unit), block)), self.named(block), self.named(unit)],
            None => {
                let in_units = self.units.iter().flat_map(|unit| self.named(&full_name(Some(unit), block)));
                let kind = block.split_once('_').map_or(block, |(kind, _)| kind);
                [self.named(block), in_units.collect(), self.named(kind)]
            }
        };
        let found = choices.into_iter().find(|blocks| !blocks.is_empty());
        let is_homeless = found.is_none() && block != WHOLE;
        let all = self.floorplan.blocks();
        let blocks = found.unwrap_or_else(|| (0..all.len()).collect());
        let area: f64 = blocks.iter().map(|&block| all[block].area()).sum();
        (blocks.into_iter().map(|block| (block, all[block].area() / area)).collect(), is_homeless)
    }
}
