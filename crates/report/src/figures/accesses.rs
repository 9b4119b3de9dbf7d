//! Maps of loads and of stores: address against time.

use super::PlotOptions;
use crate::chart::heat::{Band, Map, Scale};
use crate::chart::{largest, surface};
use crate::data::{Accesses, Data};
use crate::scene::{Ramp, Scene};
use crate::text::{bytes, cut, grouped};

/// The place of a kind of access in a region's counts.
pub(crate) const LOADS: usize = 0;
pub(crate) const STORES: usize = 1;
const HEIGHT: f64 = 280.0;
const NAME_LENGTH: usize = 60;

pub(crate) fn draw(scene: &mut Scene, data: &Data, options: &PlotOptions, kind: usize) {
    let wanted = |accesses: &&Accesses| {
        options.only.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(accesses.side))
    };
    for map in data.accesses.iter().filter(wanted).filter_map(|accesses| map(accesses, kind)) {
        if options.surface { surface::draw(scene, &map) } else { map.draw(scene, HEIGHT) }
    }
}

/// A row for each region that had such accesses, the highest address on top.
fn map(accesses: &Accesses, kind: usize) -> Option<Map> {
    let mut regions: Vec<_> = accesses.regions.iter().rev().collect();
    regions.retain(|(_, region)| region.counts[kind].iter().any(|&count| count > 0.0));
    let mut bands: Vec<Band> = Vec::new();
    for same_name in regions.chunk_by(|a, b| a.1.name == b.1.name) {
        let start = bands.last().map_or(0, |band| band.rows.end);
        let ((highest, region), (lowest, _)) = (same_name[0], same_name[same_name.len() - 1]);
        let name = cut(region.name.rsplit('/').next().unwrap_or_default(), NAME_LENGTH);
        let used = bytes(same_name.len() as f64 * accesses.region_bytes as f64);
        let end = highest.saturating_add(accesses.region_bytes);
        let detail = format!("{name}: {used} between {lowest:#x} and {end:#x}");
        bands.push(Band { rows: start..start + same_name.len(), label: format!("{name}, {used}"), detail });
    }
    let values: Vec<Vec<f64>> = regions.iter().map(|(_, region)| region.counts[kind].clone()).collect();
    let (side, noun) = (accesses.side.to_uppercase(), ["loads", "stores"][kind]);
    let (region, period) = (bytes(accesses.region_bytes as f64), grouped(accesses.period_cycles));
    let label = format!("{} per {region} and {period} cycles", ["Loads", "Stores"][kind]);
    (!values.is_empty()).then(|| Map {
        title: format!("{side} {noun}"),
        time: accesses.axis.clone(),
        rows_label: "Address, gaps folded",
        scale: Scale::logarithmic(label, largest(values.iter().flatten().copied())),
        values,
        bands,
        ruled: true,
        ramp: Ramp::Activity,
    })
}
